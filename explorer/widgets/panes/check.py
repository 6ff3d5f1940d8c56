"""The races, NaNs and wild indices of the workbench's step, each with its timeline."""

from __future__ import annotations

from explorer.tracing import Check, search, steps_of
from explorer.views import check_views
from explorer.views.drawing import Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.panes.trace import MeasuredTimeline

_STEPS = ("1", "10", "100", "1000")


class CheckPane(MeasuredTimeline):
    """A search of some steps, made when asked."""

    name, title = "check", "Check"

    found: Check | None = None
    steps = _STEPS[0]

    def render(self) -> Markup:
        if self.progress:
            return self.progress_html()
        if self.trace:
            back = controls.button("◂ Findings", "back", "Back to the findings")
            return self.trace_html(back) + self.footnote()
        menu = controls.labelled("steps", controls.select("Steps", "steps", _STEPS, self.steps))
        if not self.found:
            hint = "Search for races, NaNs and indices out of bounds. Values stay as they are."
            button = controls.button("Check", "check", "Check the step", primary=True)
            return controls.bar(button, menu) + controls.empty(hint)
        bar = controls.bar(controls.button("Check again", "check", primary=self.is_old), menu)
        failure = check_views.failure(self.found)
        body = controls.scrolling(
            markup.heading(*check_views.headline(self.found)),
            markup.preformatted(failure) if failure else "",
            tag("div", self.findings_html(most=len(self.findings)), class_="ex-timeline"),
        )
        return bar + body + self.footnote()

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.found = None
        super().notice(topic)

    def on_steps(self, value: str) -> None:
        self.steps = value if value in _STEPS else self.steps

    def on_back(self) -> None:
        self.trace = self.frames = None

    def on_check(self) -> None:
        def show(found: Check) -> None:
            self.on_back()
            self.found, self.findings, self.is_old = found, found.findings, False

        def work() -> Check:
            experiment = self.board.experiment
            experiment.load()
            return search(experiment.give_step_to(lambda step: steps_of(step, int(self.steps))))

        self.start_work("Checking…", work, show)
