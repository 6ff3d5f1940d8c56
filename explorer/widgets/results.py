"""The widgets of a compilation and of a trace, and the function that finds a value's widget."""

from __future__ import annotations

from collections.abc import Collection

from explorer.debugging import Run
from explorer.inspection import Compilation
from explorer.tracing import Finding, Trace
from explorer.views import to_html, to_text
from explorer.views.drawing import Markup
from explorer.widgets.board import Board
from explorer.widgets.debugger import Debugger
from explorer.widgets.panes.code_graphs import GraphsPane
from explorer.widgets.panes.compiler import CodePane
from explorer.widgets.panes.passes import PassesPane
from explorer.widgets.panes.stage_editor import StageEditor
from explorer.widgets.panes.trace import TimelinePane


class _ResultBoard(Board):
    """A board about one result, whose static view stands in for it."""

    result: object

    def still(self) -> Markup:
        return to_html(self.result)

    def __repr__(self) -> str:
        return to_text(self.result)


class Inspector(_ResultBoard):
    """The compiler's panes by themselves."""

    kind = "inspector"
    kernel_names = ()  # There is only one.
    result: Compilation

    def __init__(self, compilation: Compilation, draw: bool = True) -> None:
        super().__init__()
        self.result, self.ir_editor = compilation, StageEditor()
        self.mount([CodePane(self), PassesPane(self), GraphsPane(self)], draw)

    def compilation(self) -> Compilation:
        return self.result

    def switch_off(self, passes: Collection[str]) -> None:
        self.result = Compilation.without(self.result, *passes)
        self.changed("kernel")

    def edit_ir(self, compilation: Compilation) -> None:
        self.result = compilation
        self.changed("kernel")


class Inspected(Compilation, Inspector):
    """A compilation that is its own widget, so that it can go in a box. It is drawn when shown."""

    def __init__(self, compilation: Compilation) -> None:
        rest = compilation.origin, compilation.edit
        Compilation.__init__(self, compilation.plan, compilation.passes, compilation.off, *rest)
        Inspector.__init__(self, self, draw=False)

    def without(self, *names: str) -> Inspected:
        return Inspected(super().without(*names))

    def edited(self, stage: str, text: str) -> Inspected:
        return Inspected(super().edited(stage, text))

    _ipython_display_ = Board._ipython_display_
    # marimo would show what this returns, in place of the widget itself.
    _display_ = None  # type: ignore[assignment]


class Timeline(_ResultBoard):
    """The trace pane by itself."""

    kind = "timeline"

    def __init__(self, shown: Trace | Finding) -> None:
        super().__init__()
        trace = shown if isinstance(shown, Trace) else shown.trace_around(shown.moment)
        self.result, pane = trace, TimelinePane(self)
        pane.open(trace)
        if isinstance(shown, Finding):
            pane.show(shown, trace)
        self.mount([pane])


def to_widget(value: Compilation | Trace | Finding | Run) -> Board:
    """A new widget that shows a value."""
    if isinstance(value, Run):
        return Debugger(value)
    return Inspector(value) if isinstance(value, Compilation) else Timeline(value)
