"""The hook by which a value finds its view without importing it.

`explorer.views` is loaded on first display, so that computing never pays for drawing.
"""

from __future__ import annotations

import importlib


class Displayable:
    """A value that shows itself as HTML in a notebook and as text in a terminal."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(importlib.import_module("explorer.views").to_html(self))

    def __repr__(self) -> str:
        return str(importlib.import_module("explorer.views").to_text(self))
