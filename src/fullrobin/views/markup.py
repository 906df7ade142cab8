"""The pieces that pages are built from. Whatever is not already `Markup` is shown as text."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from markupsafe import Markup, escape

from fullrobin.common.text import printable
from fullrobin.views.text.summary import Remark

Content: TypeAlias = str | None
"""None is left out, which suits the parts that only some runs have."""


def joined(parts: Iterable[Content]) -> Markup:
    return Markup().join(part if isinstance(part, Markup) else printable(part) for part in parts if part)


def element(tag: str, /, *children: Content, **attributes: Content) -> Markup:
    """In an attribute's name, `class_` stands for class and `aria_label` for aria-label."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(printable(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    end = "" if tag == "input" else f"{joined(children)}</{tag}>"
    return Markup(f"<{tag}{written}>{end}")


def paragraph(*text: Content) -> Markup:
    return element("p", *text)


def note(*text: Content) -> Markup:
    """Small print."""
    return element("p", *text, class_="note")


def opening(subject: str, headline: str, *parts: Content) -> Markup:
    """The top of a page: what it is about, and the answer in a sentence."""
    return element("header", element("p", subject, class_="subject"), element("h1", headline), *parts)


def section(name: str, title: str, *parts: Content) -> Markup:
    return element("section", element("h2", title), *parts, id=name)


def remark_list(remarks: Iterable[Remark]) -> Markup:
    rows = (
        element(
            "div", element("dt", each.label), element("dd", each.text), class_="warns" if each.warns else None
        )
        for each in remarks
    )
    return element("dl", *rows, class_="remarks")


def chart(name: str, description: str) -> Markup:
    """The place where a script's `drawChart(name, ...)` draws. The description is for screen readers."""
    return element("div", id=name, class_="chart", role="img", aria_label=description)


def legend(*keys: tuple[str, str]) -> Markup:
    """Each key is a swatch's classes, such as "line dashed grey" (see page.css), and its meaning."""
    items = (element("li", element("i", class_=f"swatch {looks}"), meaning) for looks, meaning in keys)
    return element("ul", *items, class_="legend")


def table(head: Sequence[str], rows: Iterable[Sequence[Content]], words: int = 1) -> Markup:
    """The first `words` columns hold words, and the rest figures."""

    def line(tag: str, cells: Sequence[Content]) -> Markup:
        kinds = ["words"] * words + [None] * len(cells)
        return element(
            "tr", *(element(tag, cell, class_=kind) for cell, kind in zip(cells, kinds, strict=False))
        )

    body = element("tbody", *(line("td", row) for row in rows))
    return element("div", element("table", element("thead", line("th", head)), body), class_="scrolls")


def folded(title: str, *parts: Content) -> Markup:
    """Detail that the reader can open."""
    return element("details", element("summary", title), *parts)


def command_block(command: str) -> Markup:
    """Each word is kept whole, since a browser would otherwise break lines after an option's dashes."""
    return element(
        "pre", element("code", Markup(" ").join(element("span", word) for word in command.split(" ")))
    )


def figure_cell(value: float | None, written: Callable[[float], str], small_print: Content = None) -> Markup:
    """A table's figure, perhaps with its interval under it, or a dash where there is none."""
    if value is None:
        return Markup("&ndash;")
    return joined([written(value), small_print and element("small", small_print)])
