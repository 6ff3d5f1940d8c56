"""Findings of each kind as tables, and one cell's history."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from explorer.errors import counted
from explorer.tracing import Event, History, InactiveReads, OutOfBoundsLines, Races
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import MAX_ROWS, Column, Markup, Table, TableRow, markup
from explorer.views.drawing.quantities import shape_text
from explorer.views.kernels.trace_views import events_table

_MOST_EVENTS, _MOST_FOLDED, _LONGEST_SOURCE = 40, 200, 60
_CUT = "The trace is cut, so this covers only the accesses that it lists."


class Report(NamedTuple):
    title: str
    table: Table
    notes: list[str]

    def to_html(self, most_rows: int = MAX_ROWS) -> Markup:
        table = self.table.to_html(most_rows) if self.table.rows else ""
        return markup.fragment(markup.heading(self.title), table, map(markup.caption, self.notes))

    def to_text(self) -> str:
        rows = [self.table.to_text()] if self.table.rows else []
        return "\n".join([markup.printable(self.title), *rows, *self.notes])


def _source(event: Event) -> list[str]:
    """Where an event's line is, and its text."""
    source = event.span.source
    text = markup.shortened(source.line(event.line).strip(), _LONGEST_SOURCE)
    return [f"{source.function}:{event.line}", text]


def _races(races: Races) -> Report:
    rows = []
    for race in races:
        write, other = race.write, race.other
        remark = "all write the same value" if race.harmless else ""
        rows += [
            TableRow([write.element, write.kind, write.turn, *_source(write), race.cells, remark]),
            TableRow(["against", other.kind, other.turn, *_source(other), "", ""], depth=1),
        ]
    titles = ("cell", "access", "iteration", "line", "source")
    columns = [*map(Column, titles), Column("cells", "number"), Column("", "prose")]
    note = "One example is shown for each pair of lines. `cells` is how many they race on."
    title = counted(len(races), "race") if races else "No races"
    if harmless := sum(race.harmless for race in races):
        title += f", {harmless} harmless" if len(races) > 1 else ", which is harmless"
    return Report(title, Table(columns, rows), [note] if races else [])


def _inactive_reads(found: InactiveReads) -> Report:
    rows = [TableRow([*_source(first), reads, first.element, first.turn]) for first, reads in found]
    columns = [Column("line"), Column("source"), Column("reads", "number")]
    table = Table([*columns, Column("first cell"), Column("iteration")], rows)
    if not found:
        return Report("No reads of inactive cells", table, [])
    reads = counted(sum(each.reads for each in found), "read")
    return Report(f"{reads} of inactive cells", table, ["An inactive cell reads as 0."])


def _out_of_bounds(found: OutOfBoundsLines) -> Report:
    rows = [
        TableRow(
            [*_source(e.first), e.accesses, e.first.element, shape_text(e.shape), e.first.turn]
        )
        for e in found
    ]
    columns = [Column("line"), Column("source"), Column("accesses", "number")]
    table = Table([*columns, *map(Column, ("first index", "shape", "iteration"))], rows)
    if not found:
        return Report("No indices out of bounds", table, [])
    accesses = counted(sum(each.accesses for each in found), "access", "accesses")
    note = "To go on, each such read gave 0 and each write was dropped."
    return Report(f"{accesses} out of bounds", table, [note])


def _history(history: History) -> Report:
    cut = [_CUT] if history.is_cut else []
    title = f"{history.cell}: {counted(len(history), 'access', 'accesses')}"
    if len(history) <= _MOST_EVENTS:
        return Report(title, events_table(history), cut)
    half = _MOST_EVENTS // 2
    columns, rows = events_table([*history[:half], *history[-half:]])
    between = history[half : min(len(history) - half, half + _MOST_FOLDED)]
    notes = [f"The first and last {half} are shown. Index it or slice it for any other.", *cut]
    gap = TableRow(["…", f"the next {len(between)}", *[""] * (len(columns) - 2)], fold="shut")
    folded = [row._replace(depth=1) for row in events_table(between).rows]
    return Report(title, Table(columns, [*rows[:half], gap, *folded, *rows[half:]]), notes)


@functools.singledispatch
def report_of(found: object) -> Report:
    raise NotImplementedError


def _register(kind: type, report: Callable[[Any], Report]) -> None:
    report_of.register(kind, report)
    to_html.register(kind, lambda value: markup.panel(report(value).to_html()))
    to_text.register(kind, lambda value: report(value).to_text())


_register(Races, _races)
_register(InactiveReads, _inactive_reads)
_register(OutOfBoundsLines, _out_of_bounds)
_register(History, _history)
