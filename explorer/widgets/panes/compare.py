"""The workbench's kernel on other layouts: a few common ones, or as many as `tune` can try."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from explorer.analysis.comparing import Comparison, compare
from explorer.analysis.steps import Step
from explorer.analysis.tuning import Tuning, tune
from explorer.errors import TreeError
from explorer.trees import Tree
from explorer.views import markup, to_html
from explorer.widgets import controls
from explorer.widgets.pane import Pane
from explorer.widgets.runner import Run

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench


def common_layouts(tree: Tree) -> dict[str, Tree]:
    """The usual arrangements of a tree's fields, less those that do not apply or change nothing."""
    makers: dict[str, Callable[[], Tree]] = {
        "AoS": tree.aos,
        "SoA": tree.soa,
        "blocks of 8": lambda: tree.blocked(8, split=True),
    }
    for axes in sorted({site.axes for site in tree.places.values() if len(site.axes) > 1}):
        for order in (axes, axes[::-1]):
            makers[f"order {order}"] = lambda order=order: tree.ordered(order)  # type: ignore[misc]
    found = {_places(tree): ("current", tree)}
    for name, make in makers.items():
        with contextlib.suppress(TreeError):
            other = make()
            found.setdefault(_places(other), (name, other))
    return dict(found.values())


def _places(tree: Tree) -> Any:
    """Equal for trees that differ only in how their dense axes are spread over nodes."""
    return tuple(
        (
            name,
            tuple(sibling.label for sibling in site.parent.children) if site.parent else (),
            tuple(digit[:3] for level in site.levels for digit in level.digits if digit.extent > 1),
        )
        for name, site in tree.places.items()
    )


class ComparePane(Pane["Workbench"]):
    name, title, area = "compare", "Compare", "layout"
    follows = ("run", "tree", "kernel")

    def __init__(self, board: Workbench) -> None:
        super().__init__(board)
        self.result: Comparison | Tuning | None = None
        self.trees: dict[str, Tree] = {}  # Those of the result that can be taken up.
        self.progress: tuple[float | None, str] | None = None
        self.measured: Any = None

    def applies(self) -> bool:
        return not self.board.shows_struct

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.result, self.trees = None, {}

    def _is_current(self) -> bool:
        tree, text = self.measured
        return text == self.board.experiment.text and self.board.tree in (
            tree,
            *self.trees.values(),
        )

    def render(self) -> str:
        if self.progress:
            fraction, text = self.progress
            meter = (
                f"<progress{controls.attributes(value=fraction, aria_label='Progress')}></progress>"
            )
            stop = controls.button("■ Stop", "stop", "Stop measuring", primary=True)
            return controls.bar(stop, meter, controls.quiet(text))
        buttons = [
            controls.button(
                "Compare", "compare", "Compare common layouts", primary=not self.result
            ),
            controls.button("Tune", "tune", "Search for the fastest layout"),
        ]
        if not self.result:
            hint = "Compare times the kernel on common layouts and the pinned one. Tune searches."
            return controls.bar(*buttons) + controls.empty(hint)
        if not self._is_current():
            buttons.append(controls.quiet("The code or the tree has changed since."))
        elif self.trees:
            uses = [
                controls.button(
                    markup.shortened(name, 30),
                    "use",
                    f"Use {name}",
                    pressed=tree == self.board.tree,
                    name=name,
                )
                for name, tree in self.trees.items()
            ]
            buttons += [
                '<span class="ex-spring"></span>',
                controls.quiet("use"),
                controls.joined(*uses),
            ]
        return controls.bar(*buttons) + controls.scrolling(to_html(self.result))

    def _start(self, job: Callable[[Step], tuple[Any, dict[str, Tree]]], text: str) -> None:
        experiment = self.board.experiment
        measured = experiment.tree, experiment.text

        def work() -> tuple[Any, dict[str, Tree]]:
            experiment.load()
            return job(experiment.step())

        def done(run: Run) -> None:
            self.progress = None
            self.error = None if isinstance(run.error, KeyboardInterrupt) else run.error
            if run.error is None:
                (self.result, self.trees), self.measured = run.result, measured

        self.board.halt()
        self.progress = None, text
        self.board.run(work, done)

    def on_compare(self) -> None:
        trees = common_layouts(self.board.tree)
        pinned = getattr(self.board.pinned, "tree", None)
        if pinned and pinned not in trees.values() and _fields(pinned) == _fields(self.board.tree):
            trees["pinned"] = pinned
        self._start(lambda step: (compare(step, trees), trees), f"measuring {', '.join(trees)}")

    def on_tune(self) -> None:
        def job(step: Step) -> tuple[Tuning, dict[str, Tree]]:
            found = tune(step, progress=self._tell)
            is_better = found.best is not found.current
            return found, {found.best.name: found.best.trees[0]} if is_better else {}

        self._start(job, "tuning")

    def _tell(self, fraction: float, text: str) -> None:
        # Whoever holds the lock may be waiting for this very job to stop.
        if self.board._lock.acquire(blocking=False):
            try:
                self.progress = round(fraction, 2), text
                self.board.redraw(self)
                self.board.refresh()
            finally:
                self.board._lock.release()

    def on_use(self, name: str) -> None:
        self.board.edit(self.trees[name])

    def on_stop(self) -> None:
        self.board.halt()


def _fields(tree: Tree) -> dict[str, Any]:
    return {name: (site.node, site.shape) for name, site in tree.places.items()}
