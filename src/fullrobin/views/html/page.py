"""The shell of every report: one file that holds all it needs, and cannot reach the network."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from markupsafe import Markup

from fullrobin.common import VERSION
from fullrobin.views.markup import element

SHARED_SCRIPTS = ("d3.min.js", "plot.umd.min.js", "page.js")

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
{title}
<style>
{styles}</style>
</head>
<body>
<main>
{body}
<noscript><p class="note">The charts need JavaScript.</p></noscript>
<footer>Made by fullrobin {version}. Charts by Observable Plot and D3.</footer>
</main>
<script type="application/json" id="data">{data}</script>
{scripts}
<!--
{licences}-->
</body>
</html>
"""


def page_html(
    title: str, body: Markup, data: object, scripts: Sequence[str], styles: Sequence[str] = ()
) -> str:
    """`scripts` and `styles` are files in assets/. Scripts run after page.js, and find `data` in DATA.

    `data` may hold dataclasses, dicts, lists and plain values. NaN and infinity become null.
    """
    sources = [asset(name) for name in (*SHARED_SCRIPTS, *scripts)]
    # Only these very scripts may run, whatever else should find its way into the page.
    allowed = " ".join(f"'sha256-{_digest(source)}'" for source in sources)
    return _PAGE.format(
        policy=f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        title=element("title", title),
        styles="".join(map(asset, ("page.css", *styles))),
        body=body,
        version=VERSION,
        # Without a "<", no name can close the element or open a comment.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{source}</script>" for source in sources),
        licences=asset("LICENSES.txt"),
    )


def asset(name: str) -> str:
    return (Path(__file__).parent / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
