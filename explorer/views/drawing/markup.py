"""Escaping, and the pieces of static HTML.

An untrusted notebook loses `<svg>`, `<style>` and CSS variables, so these use only images and
inline styles. Text takes the notebook's own colour, and lines are a grey that suits both themes.
A parameter named `html` is trusted; every other string is escaped here.
"""

from __future__ import annotations

import base64
import html as _html
import re
from collections.abc import Iterable
from functools import cache
from importlib import resources

from explorer.errors import counted

MONO = "font-family:Menlo,Consolas,monospace"
MUTED = "opacity:0.72"
RULE = "1px solid rgba(128,128,128,0.3)"
WARNING = "#d55e00"
MAX_NOTES = 12


def printable(text: object) -> str:
    """Text with control characters spelled out, since they would act on a terminal or break XML."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, most: int) -> str:
    """Printable text of at most `most` characters."""
    text = printable(text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def escape(text: object) -> str:
    """Text made safe for HTML or SVG, in content or in a quoted attribute."""
    return _html.escape(printable(text))


def prose(text: str) -> str:
    """A sentence as HTML, with its `quoted` names in the code font."""
    return re.sub(r"`([^`]*)`", lambda match: _code(match[1]), escape(text))


def _code(html: str) -> str:
    return f'<code style="{MONO};font-size:0.95em;background:none;padding:0">{html}</code>'


def code(text: object) -> str:
    """Text in the code font."""
    return _code(escape(text))


def preformatted(text: str) -> str:
    """Lines of text as they are."""
    lines = "\n".join(map(escape, text.rstrip("\n").split("\n")))
    return f'<pre style="{MONO};font-size:12px;line-height:1.45;margin:4px 0">{lines}</pre>'


def heading(title: str, detail: str = "") -> str:
    """A bold title, then quieter detail on the same line."""
    return (
        f'<div style="margin:6px 0"><b>{escape(title)}</b>'
        f'<span style="margin-left:10px;{MUTED}">{prose(detail)}</span></div>'
    )


def caption(text: str) -> str:
    """A quiet line under or over something. Without text there is none."""
    return f'<div style="margin:6px 0;font-size:12px;{MUTED}">{prose(text)}</div>' if text else ""


def paragraph(text: str) -> str:
    """A sentence or two, no wider than is easy to read."""
    return f'<div style="margin:4px 0;max-width:90ch">{prose(text)}</div>'


def folded(hidden: int, noun: str) -> list[str]:
    """The line that ends a list which has been cut short, if it has."""
    return [f"… {counted(hidden, f'more {noun}')} folded"] if hidden > 0 else []


def warnings(messages: Iterable[str]) -> str:
    """Warnings, a line each."""
    style = f"margin:6px 0;padding:2px 10px;border-left:3px solid {WARNING}"
    return "".join(
        f'<div style="{style}"><b>Warning:</b> {prose(message)}</div>'
        for message in capped(messages)
    )


def capped(messages: Iterable[str]) -> list[str]:
    """The first few messages, and a count of the rest."""
    listed = list(messages)
    rest = [f"and {len(listed) - MAX_NOTES:,} more"] if len(listed) > MAX_NOTES else []
    return listed[:MAX_NOTES] + rest


def details(summary: str, html: str, open: bool = False) -> str:
    """A section that folds without JavaScript."""
    return (
        f'<details{" open" if open else ""} style="margin:6px 0">'
        f'<summary style="cursor:pointer;{MUTED}">{escape(summary)}</summary>{html}</details>'
    )


def side_by_side(*html: str) -> str:
    """Panels in a row, which wraps in a narrow window."""
    panels = "".join(f'<div style="min-width:0;max-width:100%">{each}</div>' for each in html)
    return f'<div style="display:flex;flex-wrap:wrap;column-gap:24px">{panels}</div>'


def panel(*html: str) -> str:
    """The outermost element of a static view."""
    # Without these classes, names that hold dollar signs would be typeset as mathematics.
    classes = "ex-view mathjax_ignore tex2jax_ignore"
    return f'<div class="{classes}" style="font-size:13px;line-height:1.4">{"".join(html)}</div>'


@cache
def _dark_theme() -> str:
    css = (resources.files(__package__) / "figure.css").read_text(encoding="utf-8")
    return re.sub(r"/\*.*?\*/|\s\s+|\n", "", css, flags=re.DOTALL)


def picture(svg: str, description: str) -> str:
    """Raw SVG as an image, which an untrusted notebook keeps. It follows the notebook's theme."""
    themed = svg.replace(">", f"><style>{_dark_theme()}</style>", 1)
    source = "data:image/svg+xml;base64," + base64.b64encode(themed.encode()).decode()
    style = "display:block;max-width:100%;height:auto;margin:6px 0"
    return f'<img src="{source}" alt="{escape(description)}" style="{style}">'


def page(title: str, html: str) -> str:
    """A whole HTML document that needs nothing else."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta name="color-scheme" content="light dark"><title>{escape(title)}</title></head>'
        f'<body style="font-family:system-ui,sans-serif;margin:24px">{html}</body></html>\n'
    )
