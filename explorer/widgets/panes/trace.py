"""A trace to step through: by itself, or of the workbench's kernel."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, ClassVar

from explorer.analysis.replay import Replay
from explorer.analysis.tracing import Trace, trace
from explorer.errors import ArgumentError
from explorer.views import cache_views, markup, trace_views
from explorer.views.timeline_views import Chosen, Frames
from explorer.widgets import controls
from explorer.widgets.board import Board, Selection
from explorer.widgets.pane import Pane
from explorer.widgets.runner import Run

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench

_MOST_FINDINGS, _WIDEST_LINE = 4, 128
_CACHES = {
    "this machine's caches": None,
    "2 lines, direct-mapped": [(128, 1, 64)],
    "4 lines, 2-way": [(256, 2, 64)],
    "16 lines, 2-way": [(1024, 2, 64)],
    "16 lines, any way": [(1024, 16, 64)],
    "16 lines of 16 bytes": [(256, 2, 16)],
}


class TimelinePane(Pane[Any]):
    """It opens at the last access, where every cell's history is complete."""

    name, title = "trace", "Trace"
    follows: ClassVar[tuple[str, ...]] = ("selection",)

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.trace: Trace | None = None
        self.frames: Frames | None = None
        self.chosen: Chosen | None = None
        self.step = 0
        self._drawn: tuple[Trace, str] | None = None  # The cache view, which no step changes.

    def open(self, trace: Trace) -> None:
        log, line = trace._log, min(trace.cache.levels[0].line, _WIDEST_LINE)
        self.frames = Frames(Replay(log, line)) if len(log) else None
        self.trace, self.chosen, self.step = trace, None, len(log) - 1

    def lead(self) -> list[str]:
        """Controls that come before the timeline's own."""
        return []

    def render(self) -> str:
        assert self.trace
        views = [
            controls.switch("trace view", name, name, data_first=name == "Timeline")
            for name in ("Timeline", "Cache")
        ]
        timeline = self.frames.html(self.step, self.chosen) if self.frames else ""
        return controls.bar(
            *self.lead(), controls.joined(*views), *self._stepper()
        ) + controls.scrolling(
            trace_views.failure_html(self.trace),
            f'<div class="ex-timeline"{controls.when("trace view", "Timeline")}>',
            self._findings(),
            timeline or controls.empty("No access is listed."),
            *map(markup.caption, trace_views.cut_note(self.trace)),
            f"</div><div{controls.when('trace view', 'Cache')}>",
            self._cache_html(),
            "</div>",
        )

    def _cache_html(self) -> str:
        assert self.trace
        if self._drawn is None or self._drawn[0] is not self.trace:
            head = markup.heading(*trace_views.summary(self.trace))
            self._drawn = self.trace, head + cache_views.cache_html(self.trace)
        return self._drawn[1]

    def _stepper(self) -> list[str]:
        if not self.frames:
            return []
        last = len(self.frames.log) - 1
        moves = (
            ("|◂", "First access", -last),
            ("◂", "Previous access", -1),
            ("▸", "Next access", 1),
            ("▸|", "Last access", last),
        )
        buttons = [controls.button(text, "move", label, by=by) for text, label, by in moves]
        cell = self.frames.name(self.chosen) if self.chosen else ""
        position = f"#{self.step:,}".rjust(len(f"#{last:,}"), "\N{FIGURE SPACE}")
        return [
            controls.joined(*buttons),
            controls.slider("Access", "scrub", self.step, 0, last, 1),
            f'<span class="ex-quiet ex-position">{position} of 0–{last:,}</span>',
            controls.labelled("cell", controls.text_box("Cell to follow", "find", cell, 8)),
        ]

    def _findings(self) -> str:
        assert self.trace
        found = trace_views.findings(self.trace)
        rows = [
            f'<div class="ex-finding"><span>{markup.prose(text)}</span>'
            f"{controls.button('Show', 'visit', 'Show this access', step=event.step)}</div>"
            for text, event in found[:_MOST_FINDINGS]
        ]
        more = len(found) - len(rows)
        return "".join(rows) + markup.caption(f"and {more:,} more") * bool(more)

    def notice(self, topic: str) -> None:
        if topic != "selection" or not self.frames:
            return
        key = next(iter(self.board.selection.keys), "")
        if re.fullmatch(r"t\d+", key):  # A row of a cell's history.
            self.on_scrub(int(key[1:]))
            self.board.selection = Selection(
                (self.frames.key(*self.chosen),) if self.chosen else ()
            )
        else:
            self.chosen = self.frames.chosen(key)

    def _choose(self, chosen: Chosen | None) -> None:
        assert self.frames
        self.board.select(Selection((self.frames.key(*chosen),) if chosen else ()))
        self.chosen = chosen

    def on_scrub(self, value: int) -> None:
        if self.frames:
            self.step = min(max(int(value), 0), len(self.frames.log) - 1)

    def on_move(self, by: int) -> None:
        self.on_scrub(self.step + by)

    def on_visit(self, step: int) -> None:
        assert self.frames
        log = self.frames.log
        self.on_scrub(step)
        self._choose(Chosen(log.subjects[log.subject[self.step]], log[self.step].index))

    def on_find(self, value: str) -> None:
        assert self.frames
        if not value.strip():
            return self._choose(None)
        name, _, index = value.replace("None", "").strip().removesuffix("]").partition("[")
        subject = self.frames.log.subjects_named(name.strip())[0]
        chosen = self.frames.chosen(f"c{self.frames.log.numbers[subject]}:{index.strip()}")
        if not chosen:
            raise ArgumentError(
                f"the trace has no cell `{value[:40]}`",
                help=f"`{subject.name}` has shape {subject.shape}",
            )
        self._choose(chosen)


class TracePane(TimelinePane):
    """Traces one run of the workbench's kernel, when asked. Its cells select elements."""

    area = "results"
    follows = ("selection", "run", "tree", "kernel", "values")
    board: Workbench

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.cache = next(iter(_CACHES))
        self.is_old = self.is_running = False

    def applies(self) -> bool:
        return not self.board.shows_struct

    def lead(self) -> list[str]:
        if self.is_running:
            return [controls.button("■ Stop", "stop", "Stop tracing", primary=True)]
        is_wanted = self.is_old or not self.trace
        return [controls.button("Trace", "trace", "Trace one run", primary=is_wanted)]

    def render(self) -> str:
        if self.trace:
            note = "The code, tree or values have changed since this trace."
            return super().render() + controls.bar(controls.quiet(note)) * self.is_old
        hint = "Trace one run to step through its reads and writes. The values stay as they are."
        return controls.bar(*self.lead()) + controls.empty("Tracing…" if self.is_running else hint)

    def _cache_html(self) -> str:
        choice = controls.select("Cache to model", "cache", list(_CACHES), self.cache)
        return controls.labelled("model", choice) + super()._cache_html()

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.trace = self.frames = None
        self.is_old |= topic in ("tree", "kernel", "values")
        super().notice(topic)
        if topic != "selection" or not self.frames or self.is_old:
            return
        # A cell here and an element in the other panes are one selection.
        keys, place, at = self.board.selection
        if at is not None:
            found = (each for each in self.frames.replay.steps if each.name == place)
            self.chosen = next(
                (Chosen(each, at) for each in found if len(each.shape) == len(at)), None
            )
        elif self.chosen and (site := self.board.tree.places.get(self.chosen.subject.name)):
            self.board.selection = Selection((*keys, site.key), site.label, self.chosen.cell)

    def on_trace(self) -> None:
        experiment, cache = self.board.experiment, _CACHES[self.cache]

        def job() -> Trace:
            experiment.load()
            return trace(experiment.step(), cache=cache)

        def done(run: Run) -> None:
            self.is_running = False
            self.error = None if isinstance(run.error, KeyboardInterrupt) else run.error
            if run.error is None:
                self.open(run.result)
                self.is_old = False

        self.board.halt()
        self.is_running = True
        self.board.run(job, done)

    def on_cache(self, value: str) -> None:
        self.cache = value
        self.on_trace()

    def on_stop(self) -> None:
        self.board.halt()
