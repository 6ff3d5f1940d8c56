"""The workbench's kernel on other layouts: a few common ones, or as many as `tune` can try."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from explorer.sandbox import Recording
from explorer.trees import Tree
from explorer.tuning import Comparison, Tuning, compare, tune
from explorer.views import to_html
from explorer.views.drawing import Markup, markup
from explorer.widgets import controls
from explorer.widgets.model.arrangements import common_layouts, have_same_fields
from explorer.widgets.panes.measuring import Measuring


class _Finding(NamedTuple):
    """A result, and those of its trees that can be taken up."""

    result: Comparison | Tuning
    trees: dict[str, Tree]


class ComparePane(Measuring):
    name, title, area = "compare", "Compare", "layout"
    follows = ("run", "tree", "kernel")

    found: _Finding | None = None
    measured: tuple[Tree, str]  # The tree and the code that it was found for.

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.found = None

    def render(self) -> Markup:
        if self.progress:
            return self.progress_html()
        buttons = [
            controls.button("Compare", "compare", "Compare common layouts", primary=not self.found),
            controls.button("Tune", "tune", "search for the fastest layout"),
        ]
        if not self.found:
            hint = "Compare times the kernel on common layouts and the pinned one. Tune searches."
            return controls.bar(*buttons) + controls.empty(hint)
        bar = controls.bar(*buttons, controls.SPRING, self._offer(self.found.trees))
        return bar + controls.scrolling(to_html(self.found.result))

    def _offer(self, trees: dict[str, Tree]) -> Markup:
        (tree, text), now = self.measured, self.board.tree
        if text != self.board.experiment.text or now not in (tree, *trees.values()):
            return controls.quiet("The code or the tree has changed since.")
        uses = [
            controls.button(
                markup.shortened(name, 30), "use", f"Use {name}", pressed=each == now, name=name
            )
            for name, each in trees.items()
        ]
        return controls.group(controls.quiet("use"), controls.joined(*uses)) if uses else Markup()

    def _measure(self, doing: str, job: Callable[[Recording], _Finding]) -> None:
        measured = self.board.tree, self.board.experiment.text

        def keep(found: _Finding) -> None:
            self.found, self.measured = found, measured

        self.start(doing, job, keep)

    def on_compare(self) -> None:
        trees = common_layouts(self.board.tree)
        pinned = getattr(self.board.pinned, "tree", None)
        if pinned and pinned not in trees.values() and have_same_fields(pinned, self.board.tree):
            trees["pinned"] = pinned
        doing = f"Measuring {', '.join(trees)}…"
        self._measure(doing, lambda step: _Finding(compare(step, trees), trees))

    def on_tune(self) -> None:
        def job(step: Recording) -> _Finding:
            tuning = tune(step, progress=self.tell)
            best = tuning.best
            return _Finding(tuning, {} if best is tuning.current else {best.name: best.trees[0]})

        self._measure("Tuning…", job)

    def on_use(self, name: str) -> None:
        assert self.found
        self.board.edit(self.found.trees[name])
