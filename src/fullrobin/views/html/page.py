"""Rendering a template. A page extends templates/page.html, and draws on templates/macros.html."""

import base64
import hashlib
import shlex
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from fullrobin.common import VERSION
from fullrobin.common.cache_folder import cache_folder
from fullrobin.common.text import printable
from fullrobin.views import wording
from fullrobin.views.sharing import shared_command, without_folders

if TYPE_CHECKING:
    from jinja2 import Environment

HERE = Path(__file__).parent
WORDING = (
    "change",
    "count",
    "counted",
    "duration",
    "named",
    "number",
    "percent",
    "percent_range",
    "shortened",
    "span",
)
"""The functions of `wording` that templates have as filters."""


def render(template: str, **context: object) -> str:
    """A page's scripts find `data` in DATA. It may hold dataclasses, and NaN and infinity become null."""
    return _environment().get_template(template).render(context)


@cache
def _environment() -> "Environment":
    import jinja2  # Only what renders a page pays for it.
    from jinja2.bccache import Bucket

    class BytecodeCache(jinja2.FileSystemBytecodeCache):
        """Compiling takes far longer than rendering. A full or read-only home must not cost the report."""

        def load_bytecode(self, bucket: Bucket) -> None:
            with suppress(OSError):
                super().load_bytecode(bucket)

        def dump_bytecode(self, bucket: Bucket) -> None:
            with suppress(OSError):
                super().dump_bytecode(bucket)

    compiled = None
    with suppress(OSError):
        compiled = BytecodeCache(str(cache_folder(f"templates-{VERSION}")))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        bytecode_cache=compiled,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = VERSION
    environment.filters |= {name: getattr(wording, name) for name in WORDING}
    environment.filters |= {
        "asset": _asset,
        "digest": _digest,
        "json": _json,
        "zip": zip,
        "quoted": shlex.quote,
    }
    environment.filters |= {"shared_command": shared_command, "without_folders": without_folders}
    return environment


def _printable(value: object) -> object:
    """Escaping leaves control characters alone. Markup, a subclass of str, keeps its line breaks."""
    return printable(value) if type(value) is str else value


def _asset(name: str) -> str:
    return (HERE / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _json(data: object) -> str:
    # Without a "<", no name can close the element or open a comment.
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")
