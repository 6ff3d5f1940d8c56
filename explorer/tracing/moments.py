"""A trace at one of its steps: what each cell held then, and what lay in each cache line."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.tracing.access_recorder import Subject
from explorer.tracing.log import ACTIVATE, DEACTIVATE, READ, Log, cell_of
from explorer.trees import SPARSE_KINDS

Index = tuple[int, ...]
Around = tuple[int | None, int | None]  # The latest step so far, and the next.
_NEVER = (None, None)
_LOOKING_BACK = 4096


class Cell(NamedTuple):
    """`step` is its latest access, if it has had one. `value` is None if the trace never saw it."""

    step: int | None = None
    value: Any = None
    active: bool = True


_INACTIVE = Cell(active=False)


class Piece(NamedTuple):
    """Bytes of a cache line: a scalar of `name`, padding, or bookkeeping."""

    start: int
    size: int
    kind: str
    name: str
    index: Index  # type: ignore[assignment]


class Moments:
    """Answers questions about any step of a log. `line` is the bytes in a cache line."""

    def __init__(self, log: Log, line: int) -> None:
        self.log = log
        self.line = line
        self.steps = {each: steps for each in log.subjects if len(steps := log.steps_of(each))}
        is_memory = (log.kind < ACTIVATE) & (log.address != 0)
        self.lines = np.where(is_memory, log.address // line, 0)
        found, firsts = np.unique(self.lines, return_index=True)
        self.first_steps = firsts[found != 0]  # For each line, in order of address.

    def index_at(self, subject: Subject, step: int) -> Index:
        """Where a subject was last accessed or, failing that, where it first will be."""
        steps = self.steps[subject]
        at = steps[max(int(np.searchsorted(steps, step, "right")) - 1, 0)]
        return tuple(self.log.index[at, : len(subject.shape)].tolist())

    def nearest(self, step: int) -> list[Subject]:
        """The subjects, with those that are used closest to a step first."""

        def distance(subject: Subject) -> int:
            steps = self.steps[subject]
            at = int(np.searchsorted(steps, step))
            return int(np.abs(steps[max(at - 1, 0) : at + 1] - step).min())

        return sorted(self.steps, key=distance)

    def iteration_start(self, step: int) -> int:
        """The first step of the turn of the outermost loops that a step is part of."""
        log, low = self.log, max(step - _LOOKING_BACK, 0)
        loops = log.loops[log.nest[step]]
        depth = loops.parallel or 1
        same = (log.counters[low:step, :depth] == log.counters[step, :depth]).all(axis=1)
        same &= log.launch[low:step] == log.launch[step]
        same &= np.array([each.number == loops.number for each in log.loops])[log.nest[low:step]]
        others = np.flatnonzero(~same)
        return low + int(others[-1]) + 1 if len(others) else low

    # Cells

    def cells(self, subject: Subject, window: Sequence[range], step: int) -> dict[Index, Cell]:
        """Each cell of a window, as it was just after a step."""
        own, site = self._around(subject, window, step), subject.site
        nodes = {node.site: node for node in self.log.nodes_above(subject) if node in self.steps}
        above: list[tuple[Subject, dict[Index, Around]]] = []
        for level in site.path[:-1] if site else ():
            if node := nodes.get(level):
                lows, highs = (cell_of(node, subject, [r[end] for r in window]) for end in (0, -1))
                blocks = [range(low, high + 1) for low, high in zip(lows, highs, strict=True)]
                above.append((node, self._around(node, blocks, step)))
            elif level.kind in SPARSE_KINDS:
                above.append((subject, {}))  # The step never switches it.
        return {
            index: self._cell(
                subject,
                own.get(index, _NEVER),
                [switches.get(cell_of(node, subject, index), _NEVER) for node, switches in above],
            )
            for index in itertools.product(*window)
        }

    def _cell(self, subject: Subject, own: Around, blocks: list[Around]) -> Cell:
        """A cell, from its own accesses and the switching of the blocks that hold it."""
        log, (last, following) = self.log, own
        if last is not None and all((switched or 0) <= last for switched, _ in blocks):
            is_on = log.kind[last] != DEACTIVATE and (log.kind[last] != READ or log.active[last])
            return Cell(last, log.value(last, Word.AFTER), bool(is_on))
        # When a block around it was last made anew, and when one will next be cleared.
        made, cleared = -1, len(log)
        for switched, coming in blocks:
            if switched is not None and switched > made:
                if log.kind[switched] == DEACTIVATE:
                    return _INACTIVE
                made = switched
            elif made >= 0:
                return _INACTIVE
            elif coming is not None and coming < cleared and log.kind[coming] == ACTIVATE:
                return _INACTIVE
            cleared = min(cleared, cleared if coming is None else coming)
        if made >= 0:
            return _INACTIVE if subject.is_node else Cell(value=0)
        if following is not None and following < cleared:
            return Cell(None, log.value(following, Word.BEFORE), bool(log.active[following]))
        return Cell()

    def _around(self, subject: Subject, window: Sequence[range], step: int) -> dict[Index, Around]:
        """For each cell that is ever accessed, its latest access up to a step, and its next."""
        log, steps, list_axis = self.log, self.steps[subject], subject.list_axis
        for axis, entries in enumerate(window):
            start, stop = log.entries(steps, subject, axis)
            steps = steps[(start < entries.stop) & (stop > entries.start)]

        def covered(at: int) -> Iterator[Index]:
            index = tuple(log.index[at, : len(window)].tolist())
            if list_axis is None:
                yield index
                return
            entries, length = window[list_axis], log.words[at, Word.BEFORE : Word.INDEX].max()
            for entry in range(max(index[list_axis], entries.start), min(length, entries.stop)):
                yield (*index[:list_axis], entry, *index[list_axis + 1 :])

        def firsts(ordered: Array) -> dict[Index, int]:
            if list_axis is None:  # Thin them out first: a cell may be accessed a million times.
                numbers = np.zeros(len(ordered), np.int64)
                for axis, entries in enumerate(window):
                    numbers = numbers * len(entries) + log.index[ordered, axis] - entries.start
                ordered = ordered[np.unique(numbers, return_index=True)[1]]
            return {index: at for at in ordered[::-1].tolist() for index in covered(at)}

        past, future = firsts(steps[steps <= step][::-1]), firsts(steps[steps > step])
        return {index: (past.get(index), future.get(index)) for index in {*past, *future}}

    # Bytes

    def recent_lines(self, step: int, most: int) -> list[int]:
        """A step in each of the lines to show, in order of address: all, or the latest few."""
        if len(self.first_steps) <= most:
            return list(self.first_steps.tolist())
        latest: dict[int, int] = {}
        for at in range(step, max(step - _LOOKING_BACK, -1), -1):
            if self.lines[at] and len(latest) < most:
                latest.setdefault(int(self.lines[at]), at)
        return [latest[line] for line in sorted(latest)]

    def latest_in_line(self, line: int, step: int) -> dict[int, int]:
        """For each byte of a line at which a scalar has been accessed, the latest such step."""
        steps = np.flatnonzero(self.lines[: step + 1] == line)[::-1]
        starts, at = np.unique(self.log.address[steps] % self.line, return_index=True)
        return dict(zip(starts.tolist(), steps[at].tolist(), strict=True))

    def contents(self, step: int) -> tuple[str, list[Piece]]:
        """Where the line that a step touched lies, in words, and all that is in it."""
        event, subject = self.log[step], self.log.subjects[self.log.subject[step]]
        within = event.address % self.line
        if not subject.layout or not subject.site:
            pieces = []
            for start, at in self.latest_in_line(int(self.lines[step]), len(self.log)).items():
                other, width = self.log[at], self.log.points[self.log.point[at]].width
                pieces.append(Piece(start, width, "field", other.field, other.index))
            return f"{subject.field} {event.address - within - subject.address:+,}", pieces

        layout = subject.layout
        location = layout.locate(subject.site.label, event.index)
        first, block, pieces = location.offset - within, location.block, []
        at, size = max(first, 0), (layout[block.site].alloc_size or 0) if block else layout.size
        while at < min(first + self.line, size):
            found = layout.at(at, block=block)
            stop = min(max(found.offset + found.bits // 8, at + 1), first + self.line)
            pieces.append(Piece(at - first, stop - at, found.kind, found.name, found.index))
            at = stop
        if not block:
            return f"byte {first:,}", pieces
        word = "chunk" if block.site.kind == "dynamic" else "block"
        return f"{word} {'.'.join(map(str, block.cells))}" + f" +{first:,}" * (first > 0), pieces
