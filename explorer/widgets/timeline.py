"""The widget in which a trace is stepped through."""

from __future__ import annotations

from explorer.analysis.tracing import Trace
from explorer.views import to_html, to_text
from explorer.views.drawing import Markup
from explorer.widgets.board import Board
from explorer.widgets.panes.trace import TimelinePane


class Timeline(Board):
    """The trace pane by itself."""

    kind = "timeline"

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace, pane = trace, TimelinePane(self)
        pane.open(trace)
        self.mount([pane])

    def still(self) -> Markup:
        return to_html(self._trace)

    def __repr__(self) -> str:
        return to_text(self._trace)
