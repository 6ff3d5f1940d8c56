"""The workbench's kernel on other layouts: a few common ones, or as many as `tune` can try."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from explorer.sandbox import Recording
from explorer.trees import Tree
from explorer.tuning import Comparison, Tuning, compare, name_of, tune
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
    follows = ("run", "tree", "kernel", "arguments")

    found: _Finding | None = None
    measured: tuple[Tree, str]  # The tree and the `_question` that it was found for.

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
        (tree, question), now, trees = self.measured, self.board.tree, self.found.trees
        result = to_html(self.found.result)
        if question != self._question() or now not in (tree, *trees.values()):
            said = markup.paragraph(
                "The code, its arguments or the tree have changed. Measure again."
            )
            earlier = markup.details("What was measured before", result)
            return controls.bar(*buttons) + controls.scrolling(markup.panel(said, earlier))
        if now != tree:
            name = next(name for name, each in trees.items() if each == now)
            said = markup.paragraph(f"The tree is now `{name}`.")
            earlier = markup.details("What was measured, against the tree before", result)
            result = markup.panel(said, earlier)
        bar = controls.bar(*buttons, controls.SPRING, self._offer(trees))
        return bar + controls.scrolling(result)

    def _question(self) -> str:
        """All but the tree that a measurement depends on."""
        experiment = self.board.experiment
        given = [
            experiment.argument(each)
            if each.kind == "value"
            else list(experiment.choices(each))[:1]
            for each in experiment.parameters()
        ]
        passes = [step.name for step in experiment.kernel.passes] if experiment.kernel else []
        return repr([experiment.text, experiment.entry, given, passes])

    def _offer(self, trees: dict[str, Tree]) -> Markup:
        now = self.board.tree
        uses = [
            controls.button(
                markup.shortened(name, 30), "use", f"Use {name}", pressed=each == now, name=name
            )
            for name, each in trees.items()
        ]
        return controls.group(controls.quiet("use"), controls.joined(*uses)) if uses else Markup()

    def _measure(self, doing: str, job: Callable[[Recording], _Finding]) -> None:
        def measure(step: Recording) -> tuple[tuple[Tree, str], _Finding]:
            return (self.board.tree, self._question()), job(step)

        def keep(result: tuple[tuple[Tree, str], _Finding]) -> None:
            self.measured, self.found = result

        self.start(doing, measure, keep)

    def on_compare(self) -> None:
        trees = common_layouts(self.board.tree)
        pinned = getattr(self.board.pinned, "tree", None)
        if pinned and pinned not in trees.values() and have_same_fields(pinned, self.board.tree):
            trees["pinned"] = pinned
        doing = f"Measuring {', '.join(trees)}…"
        explained = {self._explained(name, tree): tree for name, tree in trees.items()}
        self._measure(doing, lambda step: _Finding(compare(step, explained), trees))

    def _explained(self, name: str, tree: Tree) -> str:
        """The short name that its button has, and what it changes."""
        now = self.board.tree
        return (
            name if tree == now else f"{name}: {name_of([now], [tree]).replace(f' ({name})', '')}"
        )

    def on_tune(self) -> None:
        def job(step: Recording) -> _Finding:
            tuning = tune(step, progress=self.tell)
            best = tuning.best
            return _Finding(tuning, {} if best is tuning.current else {"tuned": best.trees[0]})

        self._measure("Tuning…", job)

    def on_use(self, name: str) -> None:
        assert self.found
        self.board.edit(self.found.trees[name])
