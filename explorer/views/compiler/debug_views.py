"""A debugged call as it stands: where it is, its variables, its values and the bytes it touches."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from explorer.debugging import Call, Lanes, Run, Touch
from explorer.errors import Span, counted
from explorer.ir import PTR, print_lines
from explorer.language import Grid, Struct
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Palette, Table, TableRow, markup, tag
from explorer.views.kernels.listing_views import listing_html, listing_text
from explorer.views.kernels.listings import ListingRow, Listings

MOST_CALLS = 12
_AROUND = 6  # Lines on each side of the next op, in a static view.
_MOST_ENTRIES = 64
LOST = "not kept at this stage"


def value_text(value: Any) -> str:
    """A value of any kind, with no more digits than a float has."""
    if isinstance(value, Lanes):
        return f"<{' '.join(map(value_text, value))}>"
    if isinstance(value, Grid):
        return value_text(value.to_list())
    if isinstance(value, Struct):
        members = (f"{name}: {value_text(each)}" for name, each in vars(value).items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list):
        rest = [f"… {len(value) - _MOST_ENTRIES:,} more"] if len(value) > _MOST_ENTRIES else []
        return f"[{', '.join([*map(value_text, value[:_MOST_ENTRIES]), *rest])}]"
    with np.errstate(over="ignore"):
        is_single = isinstance(value, float) and float(np.float32(value)) == value
    return str(np.float32(value) if is_single else value)


def index_text(index: Sequence[Any]) -> str:
    entries = (f"{each[0]} to {each[-1]}" if isinstance(each, Lanes) else each for each in index)
    return ", ".join(map(str, entries))


def status(run: Run) -> str:
    """Where a run is, in a sentence."""
    after = f"after {counted(run.clock, 'op')}"
    if run.op is None:
        return (
            f"Returned {value_text(run.result)} {after}"
            if run.result is not None
            else f"Ended {after}"
        )
    place = f"line {run.line}" if run.line else f"`{run.op.kind}`"
    iteration = f" in iteration {index_text(run.iteration)}" if run.iteration else ""
    return f"{'Failed at' if run.error else 'At'} {place}{iteration}, {after}"


# Code


class Code:
    """A run's source and IR as rows, and the row that each op and each line has."""

    def __init__(self, run: Run) -> None:
        self.listings = Listings(run.compilation)
        self.source = [row._replace(instructions=()) for row in self.listings.source()]
        printed = print_lines(run.stage.program)
        width = len(str(len(printed)))
        self.ir = [
            row._replace(role="code", gutter=str(number).rjust(width))
            for number, row in enumerate(self.listings.ir(run.stage.program), 1)
        ]
        self.row_of_op = {id(line.op): number for number, line in enumerate(printed) if line.op}
        self.line_of_row: list[Any] = []  # A source and a number, or None between two sources.
        for source in run.compilation.sources:
            self.line_of_row += [(source, source.first_line + n) for n in range(len(source.lines))]
            self.line_of_row.append(None)

    def source_rows(self, span: Span | None) -> list[int]:
        """The rows of a span's line, and then of the lines whose calls led there."""
        lines = [(each.source, each.line) for each in span.user_chain()] if span else []
        return [self.line_of_row.index(line) for line in lines if line in self.line_of_row]

    def now(self, run: Run) -> tuple[list[int], int | None]:
        """The rows of the source, and the row of the IR, that are about to run."""
        return self.source_rows(run.op.span if run.op else None), self.row_of_op.get(id(run.op))


def _excerpt(rows: Sequence[ListingRow], now: int | None) -> list[ListingRow]:
    if now is None:
        return []
    first = max(now - _AROUND, 0)
    return [
        row._replace(text=("→ " if number == now else "  ") + row.text)
        for number, row in enumerate(rows[first : now + _AROUND + 1], first)
    ]


def _excerpts(run: Run) -> list[list[ListingRow]]:
    code = Code(run)
    in_source, in_ir = code.now(run)
    both = _excerpt(code.source, next(iter(in_source), None)), _excerpt(code.ir, in_ir)
    return [rows for rows in both if rows]


# Tables


def shown_calls(run: Run) -> tuple[list[Call], bool]:
    """The innermost calls, and whether there are more."""
    calls = list(itertools.islice(run.calls(), MOST_CALLS + 1))
    return calls[:MOST_CALLS], len(calls) > MOST_CALLS


def variables_table(run: Run) -> Table:
    rows, (calls, has_more) = [], shown_calls(run)
    for call in calls:
        rows.append(TableRow([f"{call.function}, line {call.line}", ""], muted=True))
        rows += [TableRow([n, value_text(value)], depth=1) for n, value in call.variables.items()]
        rows += [TableRow([name, LOST], depth=1, muted=True) for name in call.lost]
    if has_more:
        rows.append(TableRow(["…", "`run.calls()` has the rest"], muted=True))
    return Table([Column("variable"), Column("value")], rows)


def ssa_rows(run: Run) -> Iterator[tuple[str, str, Any]]:
    """The name, type and number of each SSA value, the latest first."""
    for value, number in reversed(run.ssa().items()):
        type = value.type.name + (f"x{value.lanes}" if value.lanes > 1 else "")
        if isinstance(number, list):
            type, number = "slot", number if len(number) > 1 else number[0]
        elif value.type is PTR:
            number = "an address" if number else "null"
        yield run.names[value], type, number


def counts_table(run: Run) -> Table:
    rows = [TableRow([name, f"{count:,}"]) for name, count in run.counts.items()]
    return Table([Column("op"), Column("executed", "number")], rows)


def accesses(run: Run) -> list[list[Touch]]:
    """The touches of each op, the latest first."""
    groups = itertools.groupby(run.touches, lambda touch: touch.clock)
    return [list(group) for _, group in groups][::-1]


def touched_values(touches: Sequence[Touch], which: str) -> Any:
    values = [getattr(touch, which) for touch in touches]
    if touches[0].type is PTR:
        values = ["an address" if each else "null" for each in values]
    return Lanes(values) if len(values) > 1 else values[0]


def touch_cells(touches: Sequence[Touch]) -> tuple[str, str]:
    """The element that an op touches and its offset, or those of the first of its lanes."""
    first, more = touches[0], f" +{len(touches) - 1}" if len(touches) > 1 else ""
    return first.text + more, "" if first.offset is None else f"{first.offset:,}"


def palette_of(run: Run) -> Palette:
    return Palette(*run.compilation.plan.target.layouts)


def touches_table(run: Run) -> Table:
    rows, palette = [], palette_of(run)
    for touches in accesses(run):
        first = touches[0]
        old, new = (value_text(touched_values(touches, which)) for which in ("old", "new"))
        text, offset = touch_cells(touches)
        verb = first.op + (" (next)" if first.clock == run.clock else "")
        cells = [text, verb, old if first.is_read else f"{old} → {new}", offset, first.block]
        rows.append(TableRow(cells, colour=palette[first.field] if first.field else None))
    titles = Column("element"), Column("op"), Column("value"), Column("byte", "number")
    return Table([*titles, Column("of", "prose")], rows)


def _title(run: Run) -> str:
    stage = run.stage.name
    return (
        f"{run.compilation.name}, {'after ' + stage if run.stage.before else 'from the ' + stage}"
    )


@to_text.register
def _run_text(run: Run) -> str:
    parts = [f"{markup.printable(_title(run))}: {status(run)}"]
    parts += ["\n".join(map(markup.printable, str(run.error).splitlines()))] if run.error else []
    for rows in _excerpts(run):
        parts.append(listing_text([row._replace(text=markup.printable(row.text)) for row in rows]))
    parts += [table.to_text() for table in (variables_table(run), touches_table(run)) if table.rows]
    return "\n\n".join(parts)


@to_html.register
def _run_html(run: Run) -> Markup:
    code = (tag("div", listing_html(rows), style="overflow-x:auto") for rows in _excerpts(run))
    values = [TableRow([name, type, value_text(number)]) for name, type, number in ssa_rows(run)]
    ssa = Table([Column("value"), Column("type"), Column("number")], values)
    tables = (each.to_html() for each in (variables_table(run), touches_table(run)) if each.rows)
    return markup.panel(
        markup.heading(_title(run), status(run)),
        markup.preformatted(str(run.error)) if run.error else "",
        markup.side_by_side(*code),
        markup.side_by_side(*tables),
        markup.details(counted(len(values), "SSA value"), ssa.to_html()) if values else "",
        markup.details("Ops executed", counts_table(run).to_html()) if run.clock else "",
        markup.details("Printed", markup.preformatted(run.printed[-4000:])) if run.printed else "",
    )
