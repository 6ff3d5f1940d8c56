"""A layout as source code: one table of writers, each of which turns a layout into lines.

`parts` joins the type IR to the numbers that a layout decided, `declarations` keeps one of each
set of types that come out alike, and `spirv` and `llvm` spell them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from explorer.errors import LayoutError, did_you_mean
from explorer.layouts import c_writer
from explorer.layouts.writers import llvm, spirv
from explorer.layouts.writers.declarations import SourceLine

if TYPE_CHECKING:
    from explorer.layouts.base import BaseLayout


def _write_c(layout: BaseLayout, name: str) -> list[SourceLine]:
    header = c_writer.write(layout.region, name, layout.align, layout.rules)
    return [SourceLine(text) for text in header.splitlines()]


WRITERS: dict[str, Callable[[BaseLayout, str], list[SourceLine]]] = {
    "c": _write_c,
    "llvm": llvm.write,
    "spirv": spirv.write,
}


def write(layout: BaseLayout, language: str, name: str | None) -> list[SourceLine]:
    """The lines that declare a layout, in a language of `WRITERS`."""
    if not isinstance(language, str) or language not in WRITERS:
        asked = str(language)[:60]
        raise LayoutError(
            f"a layout cannot be written as `{asked}`",
            help=did_you_mean(asked.lower(), WRITERS) or f"choose one of {', '.join(WRITERS)}",
        )
    if not isinstance(name, str | None):
        raise LayoutError(f"a struct's name is text, not `{type(name).__name__}`")
    if not name:
        name = "Layout" if layout.name in ("struct", "union") else layout.name
    return WRITERS[language](layout, name)
