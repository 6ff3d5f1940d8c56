"""The one hook by which a value finds its view or its widget without importing them.

They are loaded on first display, so that computing never pays for drawing.
"""

from __future__ import annotations

import importlib
from typing import Any


class Displayable:
    """A value that shows itself as HTML in a notebook and as text in a terminal."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(importlib.import_module("explorer.views").to_html(self))

    def __repr__(self) -> str:
        return str(importlib.import_module("explorer.views").to_text(self))


def widget_of(value: Displayable) -> Any:
    """A new widget in which to explore a value, for the kinds of value that have one."""
    return importlib.import_module("explorer.widgets.results").to_widget(value)
