"""A trace to step through: by itself, or of the workbench's kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from explorer.tracing import Finding, Index, Moments, Subject, Trace, trace
from explorer.views import Chosen, Frames, Turn, cache_views, trace_views, typed_cell
from explorer.views.drawing import Content, Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane
from explorer.widgets.panes.measuring import Measuring
from explorer.widgets.selections import Selection

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench

_MOST_FINDINGS, _WIDEST_LINE = 4, 128
_VIEWS = ("Timeline", "Cache")
_CACHES = {
    "this machine's caches": None,
    "2 lines, direct-mapped": [(128, 1, 64)],
    "4 lines, 2-way": [(256, 2, 64)],
    "16 lines, 2-way": [(1024, 2, 64)],
    "16 lines, any way": [(1024, 16, 64)],
    "16 lines of 16 bytes": [(256, 2, 16)],
}


class TimelinePane(Pane[Any]):
    """A trace, step by step. It opens at the last access, where each history is complete."""

    name, title = "trace", "Trace"
    follows: ClassVar[tuple[str, ...]] = ("selection",)
    source_lines = 18

    def __init__(self, board: Any) -> None:
        super().__init__(board)
        self.trace: Trace | None = None
        self.frames: Frames | None = None
        self.chosen: Chosen | None = None
        self.step = 0  # Among those that the trace lists.
        self.findings: Sequence[Finding] = ()
        self.visited: Finding | None = None
        self.pages: dict[Subject, Index] = {}  # A cell of each page that was turned to by hand.
        self._cache_html = Markup()  # No step changes it, so it is drawn once.

    def open(self, trace: Trace) -> None:
        log, line = trace.log, min(trace.cache.levels[0].line, _WIDEST_LINE)
        self.frames = Frames(Moments(log, line), trace.is_cut, self._pager) if len(log) else None
        self.pages.clear()
        self.trace, self.chosen, self.step = trace, None, len(log) - 1
        self.findings = trace.findings
        heading = markup.heading(*trace_views.summary(trace))
        self._cache_html = heading + cache_views.cache_html(trace)

    def render(self) -> Markup:
        return self.trace_html()

    def trace_html(self, lead: Content = "", cache_controls: Content = "") -> Markup:
        """The timeline and the cache model, each under its own controls."""
        assert self.trace
        on_timeline, on_cache = (controls.when("trace view", name) for name in _VIEWS)
        views = [controls.switch("trace view", n, n, data_first=n == _VIEWS[0]) for n in _VIEWS]
        bar = controls.bar(
            lead,
            controls.joined(*views),
            controls.group(self._stepper(), **on_timeline),
            controls.group(cache_controls, **on_cache),
        )
        frame = controls.empty("No access is listed.")
        if self.frames:
            frame = self.frames.html(self.step, self.chosen, self.source_lines, self.pages)
        notes = map(markup.caption, trace_views.cut_note(self.trace))
        timeline = notes, markup.caption(self._why_here()), self.findings_html(), frame
        return bar + controls.scrolling(
            trace_views.failure_html(self.trace),
            tag("div", timeline, class_="ex-timeline", **on_timeline),
            tag("div", self._cache_html, **on_cache),
        )

    def _why_here(self) -> str:
        """Some findings have no access of their own to show."""
        finding = self.visited
        if not (finding and self.frames and finding.moment == self.frames.log.start + self.step):
            return ""
        return finding.why_before and f"{finding.why_before}, so this is the access before it."

    def _stepper(self) -> list[Markup]:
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
        cell = self.chosen.name if self.chosen else ""
        now, end = (f"{self.frames.log.start + each:,}" for each in (self.step, last))
        padding = Markup("&numsp;") * (len(end) - len(now))
        return [
            controls.joined(*buttons),
            controls.slider("Access", "scrub", self.step, 0, last, 1),
            tag("span", padding, f"#{now} / {end}", class_="ex-quiet ex-position"),
            controls.labelled("cell", controls.text_box("Cell to follow", "find", cell, 8)),
        ]

    def _pager(self, turn: Turn) -> Markup:
        assert self.frames
        buttons = []
        for arrow, word, cell in (("◂", "Previous", turn.back), ("▸", "Next", turn.on)):
            key, label = self.frames.key(*cell) if cell else "", f"{word} page along {turn.axis}"
            buttons.append(controls.button(arrow, "page", label, enabled=bool(cell), key=key))
        return tag("span", controls.quiet(turn.axis), controls.joined(*buttons))

    def findings_html(self, most: int = _MOST_FINDINGS) -> Markup:
        rows = []
        for number, finding in enumerate(self.findings):
            show = controls.button("Show", "visit", "Show this access", number=number)
            text = tag("span", markup.prose(finding.sentence))
            rows.append(tag("div", text, show, class_="ex-finding"))
        return markup.first_few(rows, "finding", most)

    def notice(self, topic: str) -> None:
        if topic != "selection" or not self.frames:
            return
        key = next(iter(self.board.selection.keys), "")
        if re.fullmatch(r"t\d+", key):  # A row of a cell's history.
            self.on_scrub(int(key[1:]) - self.frames.log.start)
            self._choose(self.chosen)
        else:
            self._follow(self.frames.chosen(key))

    def _follow(self, chosen: Chosen | None) -> None:
        self.chosen = chosen
        if chosen:
            self.pages.pop(chosen.subject, None)

    def _choose(self, chosen: Chosen | None) -> None:
        assert self.frames
        self.board.select(Selection((self.frames.key(*chosen),) if chosen else ()))
        self._follow(chosen)

    def on_scrub(self, value: int) -> None:
        if self.frames:
            self.step = min(max(int(value), 0), len(self.frames.log) - 1)
            self.pages.clear()

    def on_move(self, by: int) -> None:
        self.on_scrub(self.step + by)

    def on_visit(self, number: int) -> None:
        finding = self.findings[number]
        if self.trace and self.trace.log.has(finding.moment):
            self.show(finding, self.trace)
        else:
            self.replay_to(finding)

    def replay_to(self, finding: Finding) -> None:
        self.show(finding, finding.trace_around(finding.moment))

    def show(self, finding: Finding, trace: Trace) -> None:
        if trace is not self.trace:
            self.open(trace)
        self.visited = finding
        if self.frames:
            self.on_scrub(finding.moment - trace.log.start)
            self._choose(self.frames.cell_of(self.frames.log[self.step]))

    def on_find(self, value: str) -> None:
        assert self.frames
        moments = self.frames.moments
        self._choose(typed_cell(value, moments, self.step, self.chosen) if value.strip() else None)

    def on_page(self, key: str) -> None:
        assert self.frames
        if cell := self.frames.chosen(key):
            self.pages[cell.subject] = cell.cell


class MeasuredTimeline(TimelinePane, Measuring):
    """A timeline of the workbench's step. Its cells select elements in the other panes."""

    area = "results"
    follows = ("selection", "run", "tree", "kernel", "values")
    source_lines = 1  # The editor has the rest.
    board: Workbench

    is_old = False

    def footnote(self) -> Markup:
        note = controls.quiet(f"The code, tree or values have changed since this {self.name}.")
        return tag("div", note, class_="ex-footnote") if self.is_old else Markup()

    def replay_to(self, finding: Finding) -> None:
        work = partial(finding.trace_around, finding.moment)
        self.start_work("Replaying the step up to there…", work, partial(self.show, finding))

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.trace = self.frames = None
        elif topic in ("tree", "kernel", "values"):
            self.is_old = True
        super().notice(topic)
        if topic != "selection" or not self.frames or self.is_old:
            return
        # A cell here and an element in the other panes are one selection.
        keys, place, at = self.board.selection
        if at is not None:
            found = (each for each in self.frames.moments.steps if each.name == place)
            self._follow(next((cell for each in found if (cell := Chosen(each, at)).exists), None))
        elif self.chosen and (site := self.board.tree.places.get(self.chosen.subject.name)):
            self.board.select(Selection((*keys, site.key), site.label, self.chosen.cell))


class TracePane(MeasuredTimeline):
    """A trace of one run, made when asked."""

    cache = next(iter(_CACHES))

    def render(self) -> Markup:
        if self.progress:
            return self.progress_html()
        if not self.trace:
            hint = "Trace one run to step through its reads and writes. Values stay as they are."
            button = controls.button("Trace", "trace", "Trace one run", primary=True)
            return controls.bar(button) + controls.empty(hint)
        again = controls.button("Trace again", "trace", primary=self.is_old)
        caches = controls.select("Cache to model", "cache", list(_CACHES), self.cache)
        return self.trace_html(again, controls.labelled("model", caches)) + self.footnote()

    def on_trace(self) -> None:
        def show(found: Trace) -> None:
            self.open(found)
            self.is_old = False

        self.start("Tracing…", lambda step: trace(step, cache=_CACHES[self.cache]), show)

    def on_cache(self, value: str) -> None:
        self.cache = value
        self.on_trace()
