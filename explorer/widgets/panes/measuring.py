"""What the panes that measure share: a job on the kernel's step that can be stopped."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from explorer.errors import ExplorerError
from explorer.sandbox import Recording
from explorer.views.drawing import Markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane
from explorer.widgets.runner import Run

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401

T = TypeVar("T")
_STOPPED = ExplorerError(
    "Stopped before it had finished.",
    help="An edit or a run stops it, and so may a cell while the step is being recorded.",
)


class Measuring(Pane["Workbench"]):
    needs_tree = True
    # While a job runs: the fraction done, if that is known, and what it is doing.
    progress: tuple[float | None, str] | None = None

    def start(self, text: str, job: Callable[[Recording], T], then: Callable[[T], None]) -> None:
        """Give the step to `job` and, unless that fails or is stopped, its result to `then`."""
        experiment = self.board.experiment

        def work() -> T:
            experiment.load()
            return job(experiment.record(self.name))

        self.start_work(text, work, then)

    def start_work(self, text: str, work: Callable[[], T], then: Callable[[T], None]) -> None:
        def done(run: Run) -> None:
            self.progress = None
            self.error = _STOPPED if isinstance(run.error, KeyboardInterrupt) else run.error
            if run.error is None:
                then(run.result)

        self.board.halt()
        self.board.compiler.note_stop(False)  # A compile that only made way may start again.
        self.progress = None, text
        self.board.run(work, done)

    def tell(self, fraction: float, text: str) -> None:
        """Show how far the job has come."""
        self.progress = round(fraction, 2), text
        self.board.redraw_from_job(self)

    def progress_html(self) -> Markup:
        """All that the pane shows while a job runs."""
        assert self.progress
        fraction, text = self.progress
        stop = controls.button("■ Stop", "stop", "Stop measuring", primary=True)
        meter = tag("progress", value=fraction, aria_label="Progress")
        return controls.bar(stop, meter) + controls.empty(text)

    def on_stop(self) -> None:
        self.board.halt()
