"""One moment of a trace: the source, the index grids and the bytes, painted alike."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.errors import counted
from explorer.tracing import ACTIVATE, DEACTIVATE, KINDS, READ, Event, Index, Moments, Subject
from explorer.trees import AXES
from explorer.views.drawing import MARK, Content, Markup, fragment, highlighted, markup, swatch, tag
from explorer.views.drawing.quantities import shape_text
from explorer.views.kernels.timeline_figures import COLOURS, Moment, Painter, page_of, window_of
from explorer.views.kernels.trace_views import change, events_table
from explorer.views.kernels.traced_cells import Chosen

_SWITCHED = {ACTIVATE: "activated", DEACTIVATE: "deactivated"}
_MOST_GRIDS, _MOST_EVENTS = 6, 10


class Turn(NamedTuple):
    """A cell on each page beside a grid's along one axis, where there is such a page."""

    axis: str
    back: Chosen | None
    on: Chosen | None


class Frames:
    """The pictures of one trace, for any step of it. `pager` makes a grid's page buttons."""

    def __init__(
        self, moments: Moments, is_cut: bool = False, pager: Callable[[Turn], Content] | None = None
    ) -> None:
        self.moments, self.log, self.is_cut, self.pager = moments, moments.log, is_cut, pager
        self.painter = Painter(moments, is_cut)
        self.key = self.painter.key

    def chosen(self, key: str) -> Chosen | None:
        """The cell that a key names, if there is one."""
        try:
            head, entries = key.removeprefix("c").split(":")
            subject = self.log.subjects[int(head)]
            found = Chosen(subject, tuple(map(int, filter(None, entries.split(",")))))
        except (ValueError, IndexError):
            return None
        return found if found.exists and subject in self.moments.steps else None

    def cell_of(self, event: Event) -> Chosen:
        return Chosen(self.log.subjects[self.log.subject[event.step - self.log.start]], event.index)

    def html(
        self,
        step: int,
        chosen: Chosen | None,
        source_lines: int = 18,
        pages: Mapping[Subject, Index] | None = None,
    ) -> Markup:
        """The state just after an access, with the history of the `chosen` cell.

        A grid shows its cell in `pages`, or else the chosen one, or else the latest accessed.
        """
        event, moment = self.log[step], Moment(step, self.moments.iteration_start(step), chosen)
        focus = {**dict([chosen] if chosen else []), **(pages or {})}
        nearest = list(dict.fromkeys([*focus, *self.moments.nearest(step)]))
        grids = [
            self.grid(each, focus.get(each) or self.moments.index_at(each, step), moment)
            for each in sorted(
                nearest[:_MOST_GRIDS], key=lambda s: (s.is_node, self.log.numbers[s])
            )
        ]
        others = ", ".join(f"`{''.join(each.selectors)}`" for each in nearest[_MOST_GRIDS:])
        answer, history = self.history(step, chosen)
        return fragment(
            tag("div", tag("div", self.headline(event)), answer, class_="ex-now"),
            tag("div", self.source(event, source_lines), grids, class_="ex-beside"),
            markup.caption(others and f"Type a name in the cell box to see another: {others}."),
            _legend(),
            tag("div", history, class_="ex-history"),
            markup.caption("The same accesses in memory, a cache line to a row"),
            tag("div", self.painter.lines(moment), class_="ex-bytes"),
        )

    def headline(self, event: Event) -> Markup:
        colour = COLOURS[KINDS.index(event.kind)]
        function = event.span.source.function
        line = f"line {event.line}" + (f" of {function}" if function != event.kernel else "")
        facts = [f"launch {event.launch + 1:,}, {event.kernel}", line, event.turn]
        if event.address and KINDS.index(event.kind) < ACTIVATE:
            outcome = f"misses L{event.missed}" if event.missed else "hits L1"
            facts += [f"{outcome} in the model", f"at {event.address:#x}"]
        kind = tag("span", event.kind, class_="ex-kind", style=f"background:{colour}")
        cell, value = tag("b", markup.code(event.element)), markup.code(change(event))
        where = tag("span", " · ".join(filter(None, facts)), style=markup.MUTED)
        return Markup(" ").join([kind, cell, value, where])

    def source(self, event: Event, most_lines: int) -> Markup:
        source = event.span.source
        lines = textwrap.dedent("\n".join(t.rstrip("\r\n") for t in source.lines)).split("\n")
        rows = []
        for line in page_of(event.line, source.first_line, len(lines), most_lines):
            text = highlighted(lines[line - source.first_line].expandtabs(4))
            lit = {"class": "ex-lit", "style": f"background:{MARK}"} if line == event.line else {}
            rows.append(tag("div", tag("span", f"{line:>3} ", style="opacity:0.6"), text, **lit))
        return tag("div", rows, class_="ex-source", style=markup.MONO)

    def grid(self, subject: Subject, focus: Index, moment: Moment) -> Markup:
        """The page of a subject's cells that holds one, under its name and its turns."""
        window = window_of(subject, focus)
        is_part = tuple(map(len, window)) != subject.shape
        parts = [f"{r.start}:{r.stop}" if len(r) > 1 else str(r.start) for r in window]
        detail = f"[{', '.join(parts)}]" if is_part else ""
        name, *within = subject.selectors
        title = f"{name}{detail or ('[…]' if within else '')}{''.join(within)}"
        notes = [f"of {shape_text(subject.shape)}"] if is_part else []
        notes += [f"{subject.site.kind} cells"] if subject.site and subject.is_node else []
        heading = tag(
            "span",
            swatch(self.painter.colour(subject)),
            tag("b", markup.code(title)),
            tag("span", " ", " ".join(notes), style=markup.MUTED),
        )
        turns = map(self.pager, _turns(subject, window)) if self.pager else ()
        header = tag("div", heading, turns, class_="ex-pages")
        return tag("div", header, self.painter.grid(subject, window, moment), class_="ex-grid")

    def history(self, step: int, chosen: Chosen | None) -> tuple[Markup, Markup]:
        """A sentence on who last changed a cell, and a table of its accesses."""
        if not chosen:
            hint = "Click a cell to see who wrote it"
            has_blocks = any(each.is_node for each in self.moments.steps)
            hint += ", or a block to see who activated it." if has_blocks else "."
            return tag("div", hint, style=markup.MUTED), Markup()
        log, steps = self.log, self.log.history(*chosen)
        past, name = steps[steps <= step], chosen.name
        own = past[(log.subject[past] == log.numbers[chosen.subject]) & (log.kind[past] != READ)]
        if len(own):
            last = log[own[-1]]
            verb = _SWITCHED.get(log.kind[own[-1]], "written")
            line = f"line {last.line}, `{last.span.source.line(last.line).strip()}`"
            turn = f", at {last.turn}" if last.turn else ""
            sentence = f"`{name}` was last {verb} by {line}{turn}: {change(last)}."
        else:
            verb = "switched" if chosen.subject.is_node else "written"
            sentence = f"Nothing has {verb} `{name}` up to this step."
            if self.is_cut:
                so_far = counted(step + 1, "access", "accesses")
                sentence = f"`{name}` is not {verb} in the first {so_far}."
            if log.start:
                sentence = f"`{name}` is not {verb} between #{log.start:,} and here."
        if self.is_cut and not log.start:
            sentence += f" The list is cut after {len(log):,}, and later ones may change it."
        first = int(np.clip(len(past) - _MOST_EVENTS + 2, 0, max(len(steps) - _MOST_EVENTS, 0)))
        near = steps[first : first + _MOST_EVENTS]
        note = f"The {len(near)} nearest of {len(steps):,} accesses. Click one to go on from there."
        events = [log[at] for at in near]
        listed = events_table(events, log.start + step, lambda event: event.element)
        table = listed.to_html() if events else Markup()
        table += markup.caption(note) if len(near) < len(steps) else ""
        return tag("div", markup.prose(sentence), class_="ex-who"), table


def _turns(subject: Subject, window: Sequence[range]) -> Iterator[Turn]:
    corner = [entries.start for entries in window]
    letters = subject.site.axes if subject.site else AXES
    for axis, entries in enumerate(window):
        ends = (entries.start - 1, entries.stop)
        cells = [Chosen(subject, (*corner[:axis], end, *corner[axis + 1 :])) for end in ends]
        back, on = (cell if cell.exists else None for cell in cells)
        if back or on:
            yield Turn(letters[axis], back, on)


def _legend() -> Markup:
    kinds = (tag("span", swatch(colour), kind) for colour, kind in zip(COLOURS, KINDS, strict=True))
    note = "Solid: this iteration. Faint: earlier. Hatched: inactive. Blank: unused."
    return tag("div", kinds, tag("span", note), class_="ex-legend")
