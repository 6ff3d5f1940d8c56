"""A memref descriptor as its bytes, and the elements of its buffer that it reaches."""

from __future__ import annotations

import math
from typing import NamedTuple

from explorer.aot.descriptors import Descriptor
from explorer.errors import counted
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    CHAR_WIDTH,
    HATCHED,
    Canvas,
    Column,
    Figure,
    Markup,
    Table,
    TableRow,
    markup,
)
from explorer.views.drawing.palette import FIELD_COLOURS

MAX_CELLS = 192
MAX_ROWS, MAX_COLUMNS = 12, 16
MAX_LISTED = 24
_ROW = 26


class Cells(NamedTuple):
    """What a picture needs of a descriptor, or of any strided array. It counts in cells."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    extent: int


def _words_table(memref: Descriptor) -> Table:
    members: list[tuple[str, object]] = [
        ("allocated", hex(memref.allocated)),
        ("aligned", hex(memref.aligned)),
        ("offset", memref.offset),
        *((f"sizes[{axis}]", size) for axis, size in enumerate(memref.sizes)),
        *((f"strides[{axis}]", stride) for axis, stride in enumerate(memref.strides)),
    ]
    data = bytes(memref)
    rows = [
        TableRow([name, 8 * n, data[8 * n : 8 * n + 8].hex(" "), value])
        for n, (name, value) in enumerate(members)
    ]
    columns = [Column("member"), Column("at", "number"), Column("bytes"), Column("value", "number")]
    return Table(columns, rows)


def _lowest(memref: Descriptor | Cells) -> int:
    axes = zip(memref.sizes, memref.strides, strict=True)
    return memref.offset + sum(min(stride, 0) * max(size - 1, 0) for size, stride in axes)


def reached(memref: Descriptor | Cells, stop: int) -> dict[int, tuple[int, ...]]:
    """For each element before `stop` that a descriptor reaches, an index that reaches it."""
    found: dict[int, tuple[int, ...]] = {_lowest(memref): ()}
    for size, stride in zip(memref.sizes, memref.strides, strict=True):
        found = {
            at + step * abs(stride): (*index, size - 1 - step if stride < 0 else step)
            for at, index in reversed(found.items())
            for step in range(min(size, MAX_CELLS if stride else 1))
            if at + step * abs(stride) < stop
        }
    return found


def _window(memref: Descriptor | Cells) -> tuple[range, int]:
    """The elements to draw, and how many go in a row: a row of the buffer, if that is short."""
    rows = [abs(stride) for stride in memref.strides if 3 <= abs(stride) <= MAX_COLUMNS]
    columns = max(rows, default=12)
    start = 0 if memref.extent <= MAX_CELLS else _lowest(memref) // columns * columns
    count = min(MAX_CELLS // columns, MAX_ROWS) * columns
    return range(start, min(memref.extent, start + count)), columns


def buffer_figure(memref: Descriptor | Cells) -> Figure:
    """The buffer's elements in memory order, each labelled with the index that reaches it."""
    window, columns = _window(memref)
    labels = {
        at: ",".join(
            str(i) if stride or size == 1 else "*"
            for i, size, stride in zip(index, memref.sizes, memref.strides, strict=True)
        )
        for at, index in reached(memref, window.stop).items()
    }
    width = max(30, CHAR_WIDTH * max(map(len, labels.values()), default=0) + 12)
    left, canvas = 14 + CHAR_WIDTH * len(str(window.stop)), Canvas()
    for number, at in enumerate(window):
        x, y = left + number % columns * width, 4 + number // columns * _ROW
        if number % columns == 0:
            canvas.text(left - 7, y + _ROW / 2 - 1, str(at), "muted", "end")
        colour = FIELD_COLOURS[1] if at == memref.offset else FIELD_COLOURS[0]
        canvas.box(x, y, width - 2, _ROW - 2, colour if at in labels else HATCHED)
        canvas.text(x + width / 2 - 1, y + _ROW / 2 - 1, labels.get(at, ""), "on colour")
    height = 6 + math.ceil(len(window) / columns) * _ROW
    return canvas.finish(left + min(columns, len(window)) * width + 4, height)


def _title(memref: Descriptor) -> str:
    shape = "".join(f"{size}x" for size in memref.sizes)
    return (
        f"memref<{shape}{memref.dtype}, strided<{list(memref.strides)}, offset: {memref.offset}>>"
    )


def _summary(memref: Descriptor) -> str:
    return f"{len(bytes(memref))} bytes, over a buffer of {counted(memref.extent, 'element')}"


@to_text.register
def _memref_text(memref: Descriptor) -> str:
    count = math.prod(memref.sizes)
    places = []
    for number in range(min(count, MAX_LISTED)):
        at = memref.offset
        for size, stride in zip(memref.sizes[::-1], memref.strides[::-1], strict=True):
            number, index = divmod(number, size)
            at += index * stride
        places.append(str(at))
    listed = " ".join([*places, "…"] if count > MAX_LISTED else places) or "nothing"
    table = _words_table(memref).to_text()
    return f"{_title(memref)}: {_summary(memref)}\n{table}\nIn index order it reaches {listed}"


def buffer_html(memref: Descriptor | Cells, noun: str = "Elements") -> Markup:
    """The figure with its caption."""
    if not all(memref.sizes):
        return markup.caption("It reaches no elements.")
    window, _ = _window(memref)
    part = f" {window.start:,} to {window.stop - 1:,}" if len(window) < memref.extent else ""
    axes = zip(memref.sizes, memref.strides, strict=True)
    star = "; * is any index" if any(size > 1 and not stride for size, stride in axes) else ""
    figure = buffer_figure(memref).to_html("The elements that the view reaches")
    return figure + markup.caption(
        f"{noun}{part} of the buffer, with the index that reaches each{star}"
    )


@to_html.register
def _memref_html(memref: Descriptor) -> Markup:
    return markup.panel(
        markup.heading(_title(memref), _summary(memref)),
        markup.side_by_side(_words_table(memref).to_html(), buffer_html(memref)),
    )
