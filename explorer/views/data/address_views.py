"""Addresses: one worked out level by level, what lies at one, and the order of them all."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.layouts import Location, MemoryOrder, Occupant, amount, indexed
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    CHAR_WIDTH,
    Canvas,
    Column,
    Figure,
    Markup,
    Table,
    TableRow,
    markup,
)

MAX_NUMBERED, MAX_SAMPLED = 16, 32
# Longer numbers do not fit in a cell, so the cells shown are then numbered among themselves.
MAX_RANK_SHOWN = 10_000
# From early in memory to late: lightness falls steadily, so it reads without colour too.
_RAMP = ((253, 246, 200), (150, 214, 185), (62, 160, 196), (38, 62, 140))


def location_table(location: Location) -> Table:
    """A row for each level on the way to an element."""
    rows = []
    for depth, step in enumerate(location.steps):
        rows.append(TableRow([step.site.label, step.choice, step.arithmetic], step.site.key, depth))
        if step.note:
            rows.append(TableRow(["", step.note, ""], step.site.key, muted=True))
    return Table([Column("node"), Column("cell"), Column("byte")], rows)


def block_phrase(location: Location) -> str:
    """What an offset is counted from, unless that is the start of the buffer."""
    if location.block is None:
        return ""
    return " of its chunk" if location.block.site.kind == "dynamic" else " of its block"


def byte_phrase(location: Location) -> str:
    """Such as "byte 4" or, for a bit-field, "byte 4, bit 3"."""
    bit = f", bit {location.first_bit}" if location.first_bit or location.bits % 8 else ""
    return f"byte {location.offset:,}{bit}"


def _address(location: Location) -> str:
    return f"{byte_phrase(location)}{block_phrase(location)}, in cache line {location.cache_line:,}"


@to_html.register
def _location_html(location: Location) -> Markup:
    heading = markup.heading(indexed(location.field, location.index), f"is at {_address(location)}")
    return markup.panel(heading, location_table(location).to_html())


@to_text.register
def _location_text(location: Location) -> str:
    name = markup.printable(indexed(location.field, location.index))
    return f"{name} is at {_address(location)}\n{location_table(location).to_text()}"


def _extent(found: Occupant) -> str:
    bit = f", bit {found.first_bit}" if found.first_bit else ""
    why = f": {found.reason}" if found.kind != "field" and found.reason else ""
    return f"{amount(found.bits)} at byte {found.offset:,}{bit}{why}"


@to_html.register
def _occupant_html(found: Occupant) -> Markup:
    return markup.panel(markup.heading(found.text, _extent(found)))


@to_text.register
def _occupant_text(found: Occupant) -> str:
    return markup.printable(f"{found.text}, {_extent(found)}")


def _plane(order: MemoryOrder) -> tuple[int, int]:
    """The extents of the last two axes, which are the ones drawn."""
    rows, columns = (1, 1, *order.site.shape)[-2:]
    return rows, columns


def _ranks(order: MemoryOrder, rows: Sequence[int], columns: Sequence[int]) -> list[list[int]]:
    axes = len(order.site.shape)
    return [[order.rank(((0,) * axes + (i, j))[2:]) for j in columns] for i in rows]


def _colour(fraction: float) -> str:
    position = fraction * (len(_RAMP) - 1)
    stop = min(int(position), len(_RAMP) - 2)
    mixed = zip(_RAMP[stop], _RAMP[stop + 1], strict=True)
    return "#" + "".join(f"{round(a + (b - a) * (position - stop)):02x}" for a, b in mixed)


def _drawn_along(extent: int, whole: bool) -> list[int]:
    """Positions spread over the `whole` of an axis, or else its first few."""
    count = min(extent, MAX_SAMPLED if whole else MAX_NUMBERED)
    return [n * extent // count if whole else n for n in range(count)]


def order_figure(order: MemoryOrder, whole: bool = False) -> Figure:
    """A grid of indices shaded by memory order: a numbered corner, or the `whole` field sampled."""
    rows, columns = (_drawn_along(extent, whole) for extent in _plane(order))
    ranks = _ranks(order, rows, columns)
    places = {rank: n for n, rank in enumerate(sorted(rank for row in ranks for rank in row))}
    labels = {rank: rank if max(places) < MAX_RANK_SHOWN else n for rank, n in places.items()}
    digits = len(str(max(labels.values())))
    width, height, gap = (10.0, 10, 0) if whole else (max(28, CHAR_WIDTH * digits + 6), 24, 1)
    first_row, first_column = (0, 0, *order.site.origin)[-2:]
    row_axis, column_axis = ["", "", *order.site.axes][-2:]
    left, top = 30 + round(CHAR_WIDTH * max(len(str(first_row + row)) for row in rows)), 36

    canvas = Canvas()
    canvas.text(left, 9, f"{column_axis} →" if column_axis else "", "muted", "start")
    canvas.text(7, top + height / 2, row_axis, "muted")
    canvas.text(7, top + height / 2 + 14, "↓" if row_axis and len(rows) > 1 else "", "muted")
    label_width = CHAR_WIDTH * max(len(str(first_column + column)) for column in columns) + 14
    every = 1 << int(label_width / width).bit_length()
    for n, column in list(enumerate(columns))[::every]:
        canvas.text(left + (n + 0.5) * width, top - 10, str(first_column + column), "muted")
    with canvas.group(order.site.key):
        for m, row in enumerate(ranks):
            y = top + m * height
            if row_axis and (not whole or m % 4 == 0):
                canvas.text(left - 6, y + height / 2, str(first_row + rows[m]), "muted", "end")
            for n, rank in enumerate(row):
                shade, x = places[rank] / max(len(places) - 1, 1), left + n * width
                canvas.box(x, y, width - gap, height - gap, _colour(shade))
                if not whole:
                    ink = "on dark" if shade > 0.72 else "on colour"
                    canvas.text(x + width / 2, y + height / 2, str(labels[rank]), ink)
    return canvas.finish(left + len(columns) * width + 16, top + len(rows) * height + 4)


def _order_note(order: MemoryOrder) -> str:
    site = order.site
    fixed = [f"{axis} = {at}" for axis, at in zip(site.axes[:-2], site.origin, strict=False)]
    return "each element's position in memory" + (f", where {', '.join(fixed)}" if fixed else "")


@to_html.register
def _order_html(order: MemoryOrder) -> Markup:
    figures = [order_figure(order).to_html("Indices numbered in memory order")]
    if max(_plane(order)) > MAX_NUMBERED:
        sampled = order_figure(order, whole=True).to_html("The field shaded in memory order")
        last = _ranks(order, *([min(extent, MAX_NUMBERED) - 1] for extent in _plane(order)))[0][0]
        among = ", numbered among themselves" if last >= MAX_RANK_SHOWN else ""
        figures = [
            markup.caption(f"The first indices{among}") + figures[0],
            markup.caption("The whole field, sampled") + sampled,
        ]
    heading = markup.heading(order.site.label, f"{_order_note(order)}; light comes first")
    return markup.panel(heading, markup.side_by_side(*figures))


@to_text.register
def _order_text(order: MemoryOrder) -> str:
    rows, columns = (_drawn_along(extent, whole=False) for extent in _plane(order))
    ranks = _ranks(order, rows, columns)
    width = len(str(max(map(max, ranks))))
    corner = " (the first corner)" if max(_plane(order)) > MAX_NUMBERED else ""
    lines = [" ".join(str(rank).rjust(width) for rank in row) for row in ranks]
    return "\n".join(
        [f"{markup.printable(order.site.label)}: {_order_note(order)}{corner}", *lines]
    )
