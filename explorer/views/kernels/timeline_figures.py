"""The two kinds of picture in a timeline: a page of a field's indices, and some cache lines.

A cell's key is "c", its subject's number and its index, such as "c0:3,4", in both.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.layouts import element_name, indexed
from explorer.tracing import Cell, Index, Moments, Subject
from explorer.trees import SPARSE_KINDS
from explorer.views.drawing import CHAR_WIDTH, HATCHED, Markup, room_in
from explorer.views.drawing.markup import shortened
from explorer.views.drawing.palette import BOOKKEEPING
from explorer.views.drawing.plots import Plot
from explorer.views.drawing.quantities import number_within
from explorer.views.kernels.cache_views import palette_of
from explorer.views.kernels.traced_cells import Chosen

# For each kind of access. They are darker than the fields' tints, which the bytes also show.
COLOURS = ("#0072b2", "#d55e00", "#9c4f96", "#008060", "#60676f")
_EARLIER, _UNTOUCHED, _INACTIVE = "55", "#8080801c", HATCHED
_ROWS, _COLUMNS, _WRAPPED = 8, 8, 32
_CELL_WIDTH, _CELL_HEIGHT, _LINE_WIDTH, _LINE_HEIGHT = 42, 22, 704, 42
_MOST_LINES = 12


class Moment(NamedTuple):
    """The `step` that is shown, the first step of its iteration, and the cell that is followed."""

    step: int
    since: int
    chosen: Chosen | None


def page_of(entry: int, low: int, size: int, most: int) -> range:
    """The stretch of an axis that holds an entry. It moves a page at a time, to stay legible."""
    most = size if size <= 1.25 * most else most
    start = low + (entry - low) // most * most
    return range(start, min(start + most, low + size))


def window_of(subject: Subject, focus: Index) -> list[range]:
    """The indices drawn round a cell: a page of the last two axes, and a slice of the others."""
    sizes = [_WRAPPED] if len(focus) == 1 else [*[1] * len(focus), _ROWS, _COLUMNS][2:]
    axes = zip(focus, subject.origin, subject.shape, sizes, strict=True)
    return [page_of(*axis) for axis in axes]


class Painter:
    """Draws the cells of one trace, each in the colour of its latest access."""

    def __init__(self, moments: Moments, is_cut: bool) -> None:
        self.moments, self.log, self.is_cut = moments, moments.log, is_cut
        self.palette = palette_of(moments.log)

    def key(self, subject: Subject, index: Index) -> str:
        return f"c{self.log.numbers[subject]}:{','.join(map(str, index))}"

    def colour(self, subject: Subject) -> str:
        site = subject.site
        return self.palette[site.label] if site and not subject.is_node else BOOKKEEPING

    def _paint(self, latest: int | None, since: int) -> tuple[str, str]:
        """The fill and the ink for what was last accessed at a step."""
        if latest is None:
            return _UNTOUCHED, "muted"
        colour = COLOURS[self.log.kind[latest]]
        return (colour, "on dark") if latest >= since else (colour + _EARLIER, "ink")

    def grid(self, subject: Subject, window: Sequence[range], moment: Moment) -> Markup:
        """The cells of a window, with their values."""
        (step, since, chosen), rank = moment, len(window)
        cells = self.moments.cells(subject, window, step)
        columns = len(window[-1]) if rank > 1 else min(len(cells), _COLUMNS)
        rows = -(-len(cells) // columns)
        indices = list(cells)
        labels = [str(index[-min(rank, 2)]) if rank else "" for index in indices[::columns]]
        tops = [str(index[-1]) if rank > 1 else "" for index in indices[:columns]]
        if rank == 1:  # A single axis wraps round.
            tops = [f"+{column}" for column in range(columns)]
        width = max(_CELL_WIDTH, CHAR_WIDTH * max(map(len, tops)) + 4) if rank else 2 * _CELL_WIDTH
        plot = Plot(
            10 + CHAR_WIDTH * max(map(len, labels)), 18, columns * width, rows * _CELL_HEIGHT
        )
        for column, text in enumerate(tops):
            plot.text(plot.left + (column + 0.5) * width, 8, text, "muted")
        for row, text in enumerate(labels):
            plot.text(plot.left - 5, plot.top + (row + 0.5) * _CELL_HEIGHT, text, "muted", "end")

        outlines = []
        for position, (index, cell) in enumerate(cells.items()):
            row, column = divmod(position, columns)
            x, y = plot.left + column * width, plot.top + row * _CELL_HEIGHT
            fill, ink = self._paint(cell.step, since)
            text, exact = self._cell_text(subject, cell, width)
            with plot.group(self.key(subject, index), f"{Chosen(subject, index).name} {exact}"):
                plot.box(x + 1, y + 1, width - 2, _CELL_HEIGHT - 2, fill, 2)
                if not cell.active:
                    plot.box(x + 1, y + 1, width - 2, _CELL_HEIGHT - 2, _INACTIVE, 2)
                plot.text(x + width / 2, y + _CELL_HEIGHT / 2, text, ink)
            kinds = _outlines(cell.step == step, chosen == (subject, index))
            outlines += [(x, y, kind) for kind in kinds]
        if rank > 1:
            _rule_blocks(plot, subject, window[-2:], width)
        for x, y, kind in outlines:
            plot.outline(x, y, width, _CELL_HEIGHT, kind=kind)
        return plot.finish(plot.left + plot.width + 3, plot.top + plot.height + 3).to_svg()

    def _cell_text(self, subject: Subject, cell: Cell, width: float) -> tuple[str, str]:
        """What fits in a cell, and what its tooltip says."""
        if not cell.active:
            return "", "is inactive"
        if cell.value is None:
            return "", "is not in the listed accesses" if self.is_cut else "is not accessed"
        if subject.is_node:
            return "on", "is active"
        return number_within(cell.value, room_in(width + 2)), f"= {cell.value!s}"

    def lines(self, moment: Moment) -> Markup:
        """The latest cache lines, each under the names of its first and last scalars."""
        step, since, chosen = moment
        moments, scale = self.moments, _LINE_WIDTH / self.moments.line
        shown = [(at, *moments.contents(at)) for at in moments.recent_lines(step, _MOST_LINES)]
        plot = Plot(2, 32, _LINE_WIDTH, len(shown) * _LINE_HEIGHT)
        for byte in range(0, moments.line, max(moments.line // 8, 4)):
            plot.text(plot.left + byte * scale, 8, f"+{byte}", "muted", "start")
        outlines = []
        for row, (at, label, pieces) in enumerate(shown):
            y, owner = plot.top + row * _LINE_HEIGHT, self.log.subjects[self.log.subject[at]]
            latest = moments.latest_in_line(int(moments.lines[at]), step)
            named = {
                each.site.label if each.site else each.name: each
                for each in moments.steps
                if each.layout is owner.layout
            }
            names = []
            for piece in pieces:
                x, width = plot.left + piece.start * scale, piece.size * scale
                subject, text = named.get(piece.name), _name(owner, piece.name, piece.index)
                fill, ink = self._paint(latest.get(piece.start), since)
                is_field = piece.kind == "field"
                with plot.group(self.key(subject, piece.index) if subject else "", text):
                    if piece.kind == "padding":
                        plot.box(x, y, width - 1, 22, HATCHED)
                        continue
                    plot.box(x, y, width - 1, 18, fill)
                    strip = self.palette[piece.name] if is_field and owner.site else BOOKKEEPING
                    plot.box(x, y + 18, width - 1, 4, strip)
                    shorter = _endings(piece.index) if is_field else [piece.name]
                    plot.text(x + width / 2, y + 9, _whole(width, text, *shorter), ink)
                names.append(text)
                kinds = _outlines(latest.get(piece.start) == step, chosen == (subject, piece.index))
                outlines += [(x, y, width, kind) for kind in kinds]
            reach = " to ".join(dict.fromkeys([*names[:1], *names[-1:]]))
            plot.text(plot.left, y - 9, shortened(f"{label}: {reach}", 104), "muted", "start")
        for x, y, width, kind in outlines:
            plot.outline(x - 0.5, y, width, 22, kind=kind)
        return plot.finish(plot.left + _LINE_WIDTH + 3, plot.top + plot.height - 16).to_svg()


def _name(beside: Subject, name: str, index: Index) -> str:
    """What is in the same cache line as a subject, by name. The trace need not have touched it."""
    site = beside.layout.tree.places.get(name) if beside.layout else None
    return element_name(site, index) if site else indexed(name, index)


def _endings(index: Index) -> list[str]:
    """An index, and then less and less of its start, which neighbours in memory mostly share."""
    entries = list(map(str, index))
    ends = ["…" + ",".join(["", *entries[skipped:]]) for skipped in range(1, len(entries))]
    return [",".join(entries), *ends, *entries[-1:]]


def _whole(width: float, *labels: str) -> str:
    """The first label that fits. One that was cut short would read the same as its neighbours."""
    return next((label for label in labels if 0 < len(label) <= room_in(width + 6)), "")


def _outlines(is_current: bool, is_chosen: bool) -> list[str]:
    """The classes of the outlines round a cell. They are drawn last, over its neighbours."""
    return [kind for kind, is_on in (("ex-current", is_current), ("ex-chosen", is_chosen)) if is_on]


def _rule_blocks(plot: Plot, subject: Subject, window: Sequence[range], width: float) -> None:
    """Lines between the blocks that are activated together."""
    site = subject.site
    nodes = [step for step in site.path if step.kind in SPARSE_KINDS] if site else []
    if not site or not nodes or subject.is_node:
        return
    for axis, entries, low in zip(site.axes[-2:], window, site.origin[-2:], strict=True):
        size = site.extents[axis] // nodes[0].extents.get(axis, 1)
        for at, entry in enumerate(entries):
            if at and size > 1 and (entry - low) % size == 0:
                x, y = plot.left + at * width, plot.top + at * _CELL_HEIGHT
                across = [(plot.left, y), (plot.left + plot.width, y)]
                down = [(x, plot.top), (x, plot.top + plot.height)]
                plot.line(down if axis == site.axes[-1] else across)
