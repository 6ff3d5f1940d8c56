"""What is asked of a trace, as tables: its races, its inactive reads, and one cell's history."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from explorer.errors import counted
from explorer.tracing import Event, History, InactiveReads, Races
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, markup
from explorer.views.kernels.trace_views import events_table

_MOST_EVENTS, _MOST_FOLDED, _LONGEST_SOURCE = 40, 200, 60
_CUT = "The trace is cut, so this covers only the accesses that it lists."


class _Report(NamedTuple):
    title: str
    table: Table
    notes: list[str]


def _source(event: Event) -> list[str]:
    """Where an event's line is, and its text."""
    source = event.span.source
    text = markup.shortened(source.line(event.line).strip(), _LONGEST_SOURCE)
    return [f"{source.function}:{event.line}", text]


def _races(races: Races) -> _Report:
    rows = []
    for race in races:
        write, other = race.write, race.other
        remark = "all write the same value" if race.harmless else ""
        rows += [
            TableRow([write.cell, write.kind, write.turn, *_source(write), race.cells, remark]),
            TableRow(["against", other.kind, other.turn, *_source(other), "", ""], depth=1),
        ]
    titles = ("cell", "access", "iteration", "line", "source")
    columns = [*map(Column, titles), Column("cells", "number"), Column("", "prose")]
    note = "One example is shown for each pair of lines. `cells` is how many they race on."
    title = counted(len(races), "race") if races else "No races"
    return _Report(title, Table(columns, rows), [note] if races else [])


def _inactive_reads(found: InactiveReads) -> _Report:
    rows = [TableRow([*_source(first), reads, first.cell, first.turn]) for first, reads in found]
    columns = [Column("line"), Column("source"), Column("reads", "number")]
    table = Table([*columns, Column("first cell"), Column("iteration")], rows)
    if not found:
        return _Report("No reads of inactive cells", table, [])
    reads = counted(sum(each.reads for each in found), "read")
    return _Report(f"{reads} of inactive cells", table, ["An inactive cell reads as 0."])


def _history(history: History) -> _Report:
    title = f"{history.cell}: {counted(len(history), 'access', 'accesses')}"
    if len(history) <= _MOST_EVENTS:
        return _Report(title, events_table(history), [])
    half = _MOST_EVENTS // 2
    columns, rows = events_table([*history[:half], *history[-half:]])
    between = history[half : min(len(history) - half, half + _MOST_FOLDED)]
    notes = [f"The first and last {half} are shown. Index it or slice it for any other."]
    gap = TableRow(["…", f"the next {len(between)}", *[""] * (len(columns) - 2)], fold="shut")
    folded = [row._replace(depth=1) for row in events_table(between).rows]
    return _Report(title, Table(columns, [*rows[:half], gap, *folded, *rows[half:]]), notes)


def _register(kind: type, report_of: Callable[[Any], _Report]) -> None:
    def report(value: Any) -> _Report:
        found = report_of(value)
        return found._replace(notes=[*found.notes, _CUT]) if value.is_cut else found

    def html(value: Any) -> Markup:
        title, table, notes = report(value)
        captions = map(markup.caption, notes)
        return markup.panel(markup.heading(title), table.to_html() if value else "", captions)

    def text(value: Any) -> str:
        title, table, notes = report(value)
        rows = [table.to_text()] if value else []
        return "\n".join([markup.printable(title), *rows, *notes])

    to_html.register(kind, html)
    to_text.register(kind, text)


_register(Races, _races)
_register(InactiveReads, _inactive_reads)
_register(History, _history)
