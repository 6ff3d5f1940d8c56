"""The accesses that a trace has kept, as columns, and the questions that can be put to them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.backend import reported_as
from explorer.errors import ArgumentError, Span, did_you_mean
from explorer.layouts import indexed, written
from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.tracing.access_recorder import Batch, Loops, Point, Recorder, Subject
from explorer.typeir import f64, i64, u64

KINDS = ("read", "write", "atomic", "activate", "deactivate")
READ, WRITE, ATOMIC, ACTIVATE, DEACTIVATE = range(len(KINDS))


def turn_of(iteration: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in iteration)


class Event(NamedTuple):
    """One access of a trace.

    `step` is its position in the trace, and `iteration` has the loops' counters. For a sparse
    node, `before` and `after` are 0 or 1, or a list's lengths, and `allocated` is the bytes that it
    took or, if negative, gave back.
    """

    step: int
    kind: str
    field: str
    index: tuple[int, ...]  # type: ignore[assignment]
    before: Any
    after: Any
    active: bool
    address: int
    missed: int
    allocated: int
    kernel: str
    iteration: tuple[tuple[str, int], ...]
    span: Span
    launch: int
    selectors: tuple[str, ...]

    @property
    def cell(self) -> str:
        """The element or block in words, such as "x[1, 2]"."""
        return indexed(self.field, self.index)

    @property
    def element(self) -> str:
        """The same as a kernel would write it, such as "v[1, 2][0]"."""
        return written(self.selectors, self.index)

    @property
    def line(self) -> int:
        """The number of the source line that made the access."""
        return self.span.line

    @property
    def turn(self) -> str:
        """The iteration in words, such as "i = 1, j = 2"."""
        return turn_of(self.iteration)

    def __repr__(self) -> str:
        change = self.after if self.kind == "read" else f"{self.before!s} → {self.after!s}"
        where = ", ".join(filter(None, [f"{self.kernel} line {self.line}", self.turn]))
        return f"#{self.step} {self.kind} {self.cell}: {change!s} ({where})"


class Log:
    """Each array has an entry for each access. `subject` is a position in `subjects`.

    A log may begin in the middle of a step, after `start` accesses. An event's `step` counts those.
    """

    def __init__(
        self, points: Sequence[Point], loops: Sequence[Loops], kept: list[tuple[Batch, Array]]
    ) -> None:
        self.start = kept[0][0].start if kept else 0
        self.points = points
        self.loops = loops
        self.subjects = list(dict.fromkeys(point.subject for point in points))
        self.numbers = {subject: number for number, subject in enumerate(self.subjects)}

        count = sum(len(missed) for _, missed in kept)
        rank = max((batch.rank for batch, _ in kept), default=0)
        depth = max((batch.counters.shape[1] for batch, _ in kept), default=0)
        self.words = np.zeros((count, Word.INDEX), np.int64)
        self.index = np.zeros((count, rank), np.int32)
        self.counters = np.zeros((count, depth), np.int32)
        self.launch = np.zeros(count, np.int32)
        self.missed = np.zeros(count, np.uint8)
        while kept:  # Letting each batch go as it is copied halves the memory needed.
            batch, missed = kept.pop()
            rows = slice(count - len(missed), count)
            self.words[rows] = batch.rows[:, : Word.INDEX]
            self.index[rows, : batch.rank] = batch.indices
            self.counters[rows, : batch.counters.shape[1]] = batch.counters
            self.launch[rows], self.missed[rows], count = batch.launch, missed, rows.start

        self.point = self.words[:, Word.PROBE]
        self.nest = self.words[:, Word.NEST]
        self.address = self.words[:, Word.ADDRESS]
        self.active = self.words[:, Word.ACTIVE] != 0
        self.kind = self.by_point((KINDS.index(point.kind) for point in points), np.uint8)
        self.subject = self.by_point((self.numbers[point.subject] for point in points), np.int32)

    def __len__(self) -> int:
        return len(self.words)

    def has(self, step: int) -> bool:
        """Whether it lists an access, by its position in the whole step."""
        return self.start <= step < self.start + len(self)

    def by_point(self, values: Iterable[Any], dtype: Any) -> Array:
        """A column, from a value for each point."""
        column: Array = np.array(list(values), dtype)[self.point]
        return column

    def __getitem__(self, step: int) -> Event:
        point, loops = self.points[self.point[step]], self.loops[self.nest[step]]
        subject = point.subject
        before, after = self.value(step, Word.BEFORE), self.value(step, Word.AFTER)
        return Event(
            self.start + int(step),
            point.kind,
            subject.name,
            tuple(self.index[step, : len(subject.shape)].tolist()),
            before,
            after,
            bool(self.active[step]),
            int(self.address[step]),
            int(self.missed[step]),
            _held(subject, int(after)) - _held(subject, int(before)) if subject.is_node else 0,
            point.kernel,
            tuple(zip(loops.names, self.counters[step].tolist(), strict=False)),
            point.span,
            int(self.launch[step]),
            subject.selectors,
        )

    def value(self, step: int, word: Word) -> Any:
        """The exact value before or after an access, in the field's own type."""
        dtype = self.subjects[self.subject[step]].dtype
        return self.words[step, word].view(reported_as(dtype).numpy).astype(dtype.numpy)

    def structured(self) -> Array:
        """The log as one structured array, with names in place of numbers."""
        points = self.points
        columns = {
            "kind": np.array(KINDS)[self.kind],
            "field": self.by_point((point.subject.name for point in points), str),
            "index": self.index,
            "address": self.address.astype(np.uint64),
            "before": self._as_floats(Word.BEFORE),
            "after": self._as_floats(Word.AFTER),
            "active": self.active,
            "missed": self.missed,
            "launch": self.launch,
            "kernel": self.by_point((point.kernel for point in points), str),
            "line": self.by_point((point.span.line for point in points), np.int32),
            "iteration": self.counters,
        }
        table = np.zeros(len(self), [(k, v.dtype, v.shape[1:]) for k, v in columns.items()])
        for name, column in columns.items():
            table[name] = column
        return table

    def _as_floats(self, word: Word) -> Array:
        floats = np.zeros(len(self))
        types = [reported_as(point.subject.dtype) for point in self.points]
        for type in (f64, i64, u64):
            chosen = self.by_point((each is type for each in types), bool)
            floats[chosen] = self.words[chosen, word].view(type.numpy)
        return floats

    def subjects_named(self, name: str) -> list[Subject]:
        """The scalar or node of this name, or else every scalar of the field."""
        found = [each for each in self.subjects if each.name == name]
        if not found:  # The field may be a struct, and `name` one that it is a member of.
            places = (each for each in self.subjects if not each.is_node)
            found = [each for each in places if f"{each.field}.".startswith(f"{name}.")]
        if not found:
            names = [each.name for each in self.subjects]
            raise ArgumentError(f"the step did not use `{name}`", help=did_you_mean(name, names))
        return found

    def steps_of(self, subject: Subject) -> Array:
        """The steps that access a subject, in order."""
        return np.flatnonzero(self.subject == self.numbers[subject])

    def nodes_above(self, subject: Subject) -> list[Subject]:
        """The sparse nodes on a subject's path that the step could switch, outermost first."""
        path = subject.site.path if subject.site else ()
        nodes = [each for each in self.subjects if each.is_node and each.layout is subject.layout]
        return [each for site in path for each in nodes if each.site is site]

    def history(self, subject: Subject, cell: Sequence[int]) -> Array:
        """The steps at which a cell was accessed, or a block that holds it was switched."""
        found = []
        for each in dict.fromkeys([*self.nodes_above(subject), subject]):
            steps = self.steps_of(each)
            for axis, entry in enumerate(cell_of(each, subject, cell)):
                start, stop = self.entries(steps, each, axis)
                steps = steps[(start <= entry) & (entry < stop)]
            found.append(steps)
        return np.sort(np.concatenate(found))

    def entries(self, steps: Array, subject: Subject, axis: int) -> tuple[Array, Array]:
        """Where on an axis each step starts and stops. Only a list's can span several entries."""
        first = self.index[steps, axis]
        if axis == subject.list_axis:  # It reaches to the longer of the old and new lengths.
            return first, self.words[steps, Word.BEFORE : Word.INDEX].max(axis=1)
        return first, first.astype(np.int64) + 1


def event_in(recorder: Recorder, batch: Batch, row: int) -> Event:
    """One record of a batch, which no cache model has seen."""
    rows = batch.rows[row : row + 1].copy()
    point, rows[0, Word.PROBE] = recorder.points[rows[0, Word.PROBE]], 0
    alone = batch._replace(rows=rows, start=batch.start + int(row))
    return Log([point], recorder.loops, [(alone, np.zeros(1, np.uint8))])[0]


def cell_of(node: Subject, subject: Subject, index: Sequence[int]) -> tuple[int, ...]:
    """The cell of a node that holds an element of a subject at or below it."""
    if node is subject or not node.site or not subject.site:
        return tuple(index)
    below = subject.site
    from_zero = dict(zip(below.axes, map(operator.sub, index, below.origin), strict=True))
    extents = node.site.extents
    return tuple(from_zero[a] // (below.extents[a] // extents[a]) for a in node.site.axes)


def _held(node: Subject, state: int) -> int:
    """The bytes of heap that a node's cell holds when it is on or off, or a list of this length."""
    assert node.layout and node.site
    blocks = -(-state // node.site.node.chunk_cells) if node.site.kind == "dynamic" else state
    return blocks * (node.layout[node.site].alloc_size or 0)
