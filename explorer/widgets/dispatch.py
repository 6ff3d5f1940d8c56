"""The function that finds a value's widget, as `views.to_html` finds its view."""

from __future__ import annotations

from functools import singledispatch

from explorer.analysis.inspection import Compilation
from explorer.analysis.tracing import Trace
from explorer.widgets.board import Board
from explorer.widgets.inspector import Inspector
from explorer.widgets.timeline import Timeline


@singledispatch
def to_widget(value: object) -> Board:
    """A new widget that shows a value."""
    raise TypeError(f"a {type(value).__name__} has no widget")


to_widget.register(Compilation, Inspector)
to_widget.register(Trace, Timeline)
