"""The widget of a debugged call."""

from __future__ import annotations

import weakref

from IPython.core.getipython import get_ipython

from explorer.debugging import Run
from explorer.views import to_html, to_text
from explorer.views.drawing import Markup
from explorer.widgets.board import Board
from explorer.widgets.panes.debug import RunPane

_debuggers: weakref.WeakSet[Debugger] = weakref.WeakSet()


class Debugger(Board):
    """The Debug pane by itself. Its buttons move the very run that Python has."""

    kind = "debugger"

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.pane = RunPane(self)
        self.pane.open(run)
        self.mount([self.pane])
        _debuggers.add(self)

    def still(self) -> Markup:
        return to_html(self.pane.run)

    def __repr__(self) -> str:
        return to_text(self.pane.run)


def _after_cell(_: object) -> None:
    """A cell may have moved a run that is on show."""
    for debugger in list(_debuggers):
        if debugger.pane.is_behind:
            debugger.redraw_from_job(debugger.pane)


if shell := get_ipython():
    shell.events.register("post_run_cell", _after_cell)
