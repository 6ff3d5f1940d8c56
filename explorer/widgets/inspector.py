"""The widget that a compilation becomes in a notebook."""

from __future__ import annotations

from collections.abc import Collection

from explorer.analysis.inspection import Compilation
from explorer.views import to_html, to_text
from explorer.views.drawing import Markup
from explorer.widgets.board import Board
from explorer.widgets.panes.compiler import CodePane, GraphsPane, PassesPane


class Inspector(Board):
    """The compiler's panes by themselves."""

    kind = "inspector"

    def __init__(self, compilation: Compilation) -> None:
        super().__init__()
        self._compilation = compilation
        self.mount([CodePane(self), PassesPane(self), GraphsPane(self)])

    def compilation(self) -> Compilation:
        return self._compilation

    def switch_off(self, passes: Collection[str]) -> None:
        self._compilation = self._compilation.without(*passes)
        self.changed("kernel")

    def still(self) -> Markup:
        return to_html(self._compilation)

    def __repr__(self) -> str:
        return to_text(self._compilation)
