"""What may be a bug in a trace: races, and reads of cells that are not active."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from explorer.analysis.log import ATOMIC, READ, WRITE, Event, Log
from explorer.errors import counted
from explorer.passes.instrument import Word
from explorer.runtime.storage import Array


class Race(NamedTuple):
    """A plain write and another iteration's access to the same cell, and on how many `cells` these
    two lines meet. It is `harmless` if, on each of them, every access wrote the same value."""

    write: Event
    other: Event
    cells: int
    harmless: bool

    def __repr__(self) -> str:
        write, other = self.write, self.other
        verb = {"read": "reads", "write": "writes", "atomic": "updates"}[other.kind]
        return (
            f"Race on `{write.cell}` in `{write.kernel}`: line {write.line} writes it at "
            f"{write.turn}, and line {other.line} {verb} it at {other.turn}"
            + f" ({self.cells:,} cells are alike)" * (self.cells > 1)
            + ("; all write the same value." if self.harmless else ".")
        )


class InactiveRead(NamedTuple):
    """The `first` of the `reads` by which one line got zero from inactive cells of one field."""

    first: Event
    reads: int

    def __repr__(self) -> str:
        first = self.first
        return (
            f"Line {first.line} of `{first.span.source.function}` makes "
            f"{counted(self.reads, 'read')} of inactive cells, which give 0. "
            f"The first is of `{first.cell}`."
        )


def inactive_reads(log: Log) -> list[InactiveRead]:
    steps = np.flatnonzero((log.kind == READ) & ~log.active)
    groups = np.unique(_lines_and_fields(log)[steps], return_index=True, return_counts=True)
    return [InactiveRead(log[steps[at]], int(n)) for at, n in sorted(zip(*groups[1:], strict=True))]


def races(log: Log) -> list[Race]:
    """One race for each pair of lines that meet on a field, in order of appearance."""
    parallel = np.array([loops.parallel for loops in log.loops], np.int32)[log.nest]
    steps = np.flatnonzero((parallel > 0) & (log.kind <= ATOMIC))
    if not (log.kind[steps] == WRITE).any():
        return []

    # The trace is in order, so a new loop or iteration starts wherever its description changes.
    loop = np.array([loops.number for loops in log.loops])[log.nest[steps]]
    run = _numbered(np.column_stack([log.launch[steps], loop]))
    counters = log.counters[steps] * (np.arange(log.counters.shape[1]) < parallel[steps, None])
    iteration = _numbered(np.column_stack([run, counters]))

    # Arrays may be views of one another, so theirs are known by address. A sparse cell has no
    # address until it is active, so a field's are known by index.
    in_array = log.by_point((point.subject.site is None for point in log.points), bool)[steps]
    owner = np.where(in_array, log.address[steps], log.subject[steps])
    cells = np.column_stack([run, owner, log.index[steps] * ~in_array[:, None]])
    order = np.lexsort(cells.T)
    steps, iteration, cell = steps[order], iteration[order], _numbered(cells[order])
    starts = np.flatnonzero(np.diff(cell, prepend=-1))

    def first(chosen: Array) -> Array:
        """For each cell, the position of its first chosen access, or one past the end."""
        found: Array = np.minimum.reduceat(
            np.where(chosen, np.arange(len(steps)), len(steps)), starts
        )
        return found

    is_write = log.kind[steps] == WRITE
    write = first(is_write)
    model = np.minimum(write, len(steps) - 1)[cell]
    other = first(iteration != iteration[model])
    values = log.words[steps, Word.AFTER]
    is_uniform = first(~is_write | (values != values[model])) == len(steps)
    racy = np.flatnonzero((write < len(steps)) & (other < len(steps)))
    racy = racy[np.argsort(steps[write[racy]])]

    writes, others, lines = steps[write[racy]], steps[other[racy]], _lines_and_fields(log)
    pairs = lines[writes] * len(log.points) + lines[others]
    _, firsts, pair, counts = np.unique(pairs, True, True, True)
    harmful = np.bincount(pair, ~is_uniform[racy], len(firsts))
    return [
        Race(log[writes[at]], log[others[at]], int(count), not harm)
        for at, count, harm in sorted(zip(firsts, counts, harmful, strict=True))
    ]


def _numbered(rows: Array) -> Array:
    """0 for the first run of equal rows, 1 for the next, and so on."""
    return np.concatenate([[0], np.cumsum((rows[1:] != rows[:-1]).any(axis=1))])


def _lines_and_fields(log: Log) -> Array:
    """A column that is equal where one line does one kind of thing to one field."""
    numbers: dict[object, int] = {}
    keys = ((p.span.source, p.span.line, p.kind, p.subject.field) for p in log.points)
    return log.by_point((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
