"""One moment of a trace: the source, the index grids and the bytes, painted alike.

A cell's key is "c", its subject's number and its index, such as "c0:3,4", in grids and bytes both.
"""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.errors import counted
from explorer.layouts import indexed
from explorer.tracing import ACTIVATE, DEACTIVATE, KINDS, READ, Cell, Event, Index, Moments, Subject
from explorer.trees import SPARSE_KINDS
from explorer.views.drawing import (
    CHAR_WIDTH,
    HATCHED,
    MARK,
    Markup,
    fitting,
    fragment,
    highlighted,
    markup,
    room_in,
    swatch,
    tag,
)
from explorer.views.drawing.palette import BOOKKEEPING
from explorer.views.drawing.plots import Plot
from explorer.views.drawing.quantities import number_within, shape_text
from explorer.views.kernels.cache_views import palette_of
from explorer.views.kernels.trace_views import change, events_table

# For each kind of access. They are darker than the fields' tints, which the bytes also show.
COLOURS = ("#0072b2", "#d55e00", "#9c4f96", "#008060", "#60676f")
_EARLIER, _UNTOUCHED, _INACTIVE = "55", "#8080801c", HATCHED
_SWITCHED = {ACTIVATE: "activated", DEACTIVATE: "deactivated"}
_ROWS, _COLUMNS, _WRAPPED = 8, 8, 32
_CELL_WIDTH, _CELL_HEIGHT, _LINE_WIDTH, _LINE_HEIGHT = 42, 22, 640, 26
_MOST_GRIDS, _MOST_LINES, _MOST_EVENTS = 6, 12, 10


class Chosen(NamedTuple):
    subject: Subject
    cell: Index


def _page(entry: int, low: int, size: int, most: int) -> range:
    """The stretch of an axis that holds an entry. It moves a page at a time, to stay legible."""
    most = size if size <= 1.25 * most else most
    start = low + (entry - low) // most * most
    return range(start, min(start + most, low + size))


def _window(subject: Subject, focus: Index) -> list[range]:
    """The indices drawn round a cell: a page of the last two axes, and a slice of the others."""
    sizes = [_WRAPPED] if len(focus) == 1 else [*[1] * len(focus), _ROWS, _COLUMNS][2:]
    axes = zip(focus, subject.origin, subject.shape, sizes, strict=True)
    return [_page(*axis) for axis in axes]


class Frames:
    """The pictures of one trace, for any step of it."""

    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        self.log = moments.log
        self.palette = palette_of(moments.log)

    def key(self, subject: Subject, index: Index) -> str:
        return f"c{self.log.numbers[subject]}:{','.join(map(str, index))}"

    def name(self, chosen: Chosen) -> str:
        return indexed(chosen.subject.name, chosen.cell)

    def chosen(self, key: str) -> Chosen | None:
        """The cell that a key names, if there is one."""
        try:
            head, entries = key.removeprefix("c").split(":")
            subject = self.log.subjects[int(head)]
            index = tuple(map(int, filter(None, entries.split(","))))
            bounds = list(zip(index, subject.origin, subject.shape, strict=True))
        except (ValueError, IndexError):
            return None
        is_inside = all(0 <= entry - low < size for entry, low, size in bounds)
        return Chosen(subject, index) if is_inside and subject in self.moments.steps else None

    def html(self, step: int, chosen: Chosen | None, source_lines: int = 18) -> Markup:
        """The state just after an access, with the history of the `chosen` cell."""
        event, since = self.log[step], self.moments.iteration_start(step)
        wanted = [chosen.subject] if chosen else []
        wanted = list(dict.fromkeys([*wanted, *self.moments.nearest(step)]))[:_MOST_GRIDS]
        wanted.sort(key=lambda each: (each.is_node, self.log.numbers[each]))
        grids = [self.grid(each, step, since, chosen) for each in wanted]
        answer, history = self.history(step, chosen)
        return fragment(
            tag("div", tag("div", self.headline(event)), answer, class_="ex-now"),
            tag("div", self.source(event, source_lines), grids, class_="ex-beside"),
            _legend(),
            tag("div", history, class_="ex-history"),
            markup.caption("The same accesses in memory, a cache line to a row"),
            tag("div", self.lines(step, since, chosen), class_="ex-bytes"),
        )

    def headline(self, event: Event) -> Markup:
        colour = COLOURS[KINDS.index(event.kind)]
        facts = [f"line {event.line} of {event.span.source.function}", event.turn]
        if event.address and KINDS.index(event.kind) < ACTIVATE:
            outcome = f"misses L{event.missed}" if event.missed else "hits L1"
            facts += [f"{outcome} in the model", f"at {event.address:#x}"]
        kind = tag("span", event.kind, class_="ex-kind", style=f"background:{colour}")
        cell, value = tag("b", markup.code(event.cell)), markup.code(change(event))
        where = tag("span", " · ".join(filter(None, facts)), style=markup.MUTED)
        return Markup(" ").join([kind, cell, value, where])

    def source(self, event: Event, most_lines: int) -> Markup:
        source = event.span.source
        lines = textwrap.dedent("\n".join(t.rstrip("\r\n") for t in source.lines)).split("\n")
        rows = []
        for line in _page(event.line, source.first_line, len(lines), most_lines):
            text = highlighted(lines[line - source.first_line].expandtabs(4)[:200])
            lit = {"class": "ex-lit", "style": f"background:{MARK}"} if line == event.line else {}
            rows.append(tag("div", tag("span", f"{line:>3} ", style="opacity:0.6"), text, **lit))
        return tag("div", rows, class_="ex-source", style=markup.MONO)

    def _paint(self, latest: int | None, since: int) -> tuple[str, str]:
        """The fill and the ink for what was last accessed at a step."""
        if latest is None:
            return _UNTOUCHED, "muted"
        colour = COLOURS[self.log.kind[latest]]
        return (colour, "on dark") if latest >= since else (colour + _EARLIER, "ink")

    # Index grids

    def grid(self, subject: Subject, step: int, since: int, chosen: Chosen | None) -> Markup:
        is_chosen = chosen is not None and chosen.subject is subject
        focus = chosen.cell if chosen and is_chosen else self.moments.index_at(subject, step)
        rank, window = len(focus), _window(subject, focus)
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
            text, exact = _cell_text(subject, cell, width)
            with plot.group(self.key(subject, index), f"{indexed(subject.name, index)} {exact}"):
                plot.box(x + 1, y + 1, width - 2, _CELL_HEIGHT - 2, fill, 2)
                if not cell.active:
                    plot.box(x + 1, y + 1, width - 2, _CELL_HEIGHT - 2, _INACTIVE, 2)
                plot.text(x + width / 2, y + _CELL_HEIGHT / 2, text, ink)
            kinds = _outlines(cell.step == step, is_chosen and index == focus)
            outlines += [(x, y, kind) for kind in kinds]
        if rank > 1:
            _rule_blocks(plot, subject, window[-2:], width)
        for x, y, kind in outlines:
            plot.outline(x, y, width, _CELL_HEIGHT, kind=kind)
        figure = plot.finish(plot.left + plot.width + 3, plot.top + plot.height + 3)
        return tag("div", self._title(subject, window), figure.to_svg(), class_="ex-grid")

    def _title(self, subject: Subject, window: Sequence[range]) -> Markup:
        is_part = tuple(map(len, window)) != subject.shape
        parts = [f"{r.start}:{r.stop}" if len(r) > 1 else str(r.start) for r in window]
        detail = f"[{', '.join(parts)}] of {shape_text(subject.shape)}" if is_part else ""
        kind = f" {subject.site.kind} cells" if subject.site and subject.is_node else ""
        colour = swatch(self._colour(subject.site.label if subject.site else "", subject))
        name = tag("b", markup.code(subject.name))
        return tag("div", colour, name, tag("span", detail + kind, style=markup.MUTED))

    def _colour(self, place: str, subject: Subject) -> str:
        return self.palette[place] if subject.site and not subject.is_node else BOOKKEEPING

    # Bytes

    def lines(self, step: int, since: int, chosen: Chosen | None) -> Markup:
        moments, scale = self.moments, _LINE_WIDTH / self.moments.line
        shown = [(at, *moments.contents(at)) for at in moments.recent_lines(step, _MOST_LINES)]
        left = 12 + CHAR_WIDTH * max([11, *(len(label) for _, label, _ in shown)])
        plot = Plot(left, 18, _LINE_WIDTH, len(shown) * _LINE_HEIGHT)
        for byte in range(0, moments.line, max(moments.line // 8, 4)):
            plot.text(left + byte * scale, 8, f"+{byte}", "muted", "start")
        outlines = []
        for row, (at, label, pieces) in enumerate(shown):
            y, owner = plot.top + row * _LINE_HEIGHT, self.log.subjects[self.log.subject[at]]
            latest = moments.latest_in_line(int(moments.lines[at]), step)
            named = {
                each.site.label if each.site else each.name: each
                for each in moments.steps
                if each.layout is owner.layout
            }
            plot.text(left - 8, y + 11, label, "muted", "end")
            for piece in pieces:
                x, width = left + piece.start * scale, piece.size * scale
                subject, text = named.get(piece.name), indexed(piece.name, piece.index)
                fill, ink = self._paint(latest.get(piece.start), since)
                strip = self._colour(piece.name, owner) if piece.kind == "field" else BOOKKEEPING
                with plot.group(self.key(subject, piece.index) if subject else "", text):
                    if piece.kind == "padding":
                        plot.box(x, y, width - 1, 22, HATCHED)
                        continue
                    plot.box(x, y, width - 1, 18, fill)
                    plot.box(x, y + 18, width - 1, 4, strip)
                    short = ",".join(map(str, piece.index)) if piece.kind == "field" else piece.name
                    plot.text(x + width / 2, y + 9, fitting(width + 4, text, short or text), ink)
                kinds = _outlines(latest.get(piece.start) == step, chosen == (subject, piece.index))
                outlines += [(x, y, width, kind) for kind in kinds]
        for x, y, width, kind in outlines:
            plot.outline(x - 0.5, y, width, 22, kind=kind)
        return plot.finish(left + _LINE_WIDTH + 3, plot.top + plot.height).to_svg()

    # One cell

    def history(self, step: int, chosen: Chosen | None) -> tuple[Markup, Markup]:
        """A sentence on who last changed a cell, and a table of its accesses."""
        if not chosen:
            hint = "Click a cell to see who wrote it"
            has_blocks = any(each.is_node for each in self.moments.steps)
            hint += ", or a block to see who activated it." if has_blocks else "."
            return tag("div", hint, style=markup.MUTED), Markup()
        log, steps = self.log, self.log.history(*chosen)
        past, name = steps[steps <= step], self.name(chosen)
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
        first = int(np.clip(len(past) - _MOST_EVENTS + 2, 0, max(len(steps) - _MOST_EVENTS, 0)))
        near = steps[first : first + _MOST_EVENTS]
        note = f"The {len(near)} nearest of {counted(len(steps), 'access', 'accesses')}."
        table = events_table(map(log.__getitem__, near), step).to_html() if len(near) else Markup()
        table += markup.caption(note) if len(near) < len(steps) else ""
        return tag("div", markup.prose(sentence), class_="ex-who"), table


def _outlines(is_current: bool, is_chosen: bool) -> list[str]:
    """The classes of the outlines round a cell. They are drawn last, over its neighbours."""
    return [kind for kind, is_on in (("ex-current", is_current), ("ex-chosen", is_chosen)) if is_on]


def _cell_text(subject: Subject, cell: Cell, width: float) -> tuple[str, str]:
    """What fits in a cell, and what its tooltip says."""
    if not cell.active:
        return "", "is inactive"
    if cell.value is None:
        return "", "is not accessed"
    if subject.is_node:
        return "on", "is active"
    return number_within(cell.value, room_in(width + 2)), f"= {cell.value!s}"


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


def _legend() -> Markup:
    kinds = (tag("span", swatch(colour), kind) for colour, kind in zip(COLOURS, KINDS, strict=True))
    note = "Solid: this iteration. Faint: earlier. Hatched: inactive. Blank: unused."
    return tag("div", kinds, tag("span", note), class_="ex-legend")
