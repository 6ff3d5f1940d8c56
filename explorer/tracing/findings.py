"""What may be a bug in a trace: races, and reads of cells that are not active."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from explorer.display import Displayable
from explorer.errors import counted
from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.tracing.log import ATOMIC, READ, WRITE, Event, Log

Finding = TypeVar("Finding")


class Race(NamedTuple):
    """A `write` and an `other` iteration's access to its cell, or an update and another's read.

    `cells` is on how many cells these two lines meet. The race is `harmless` if, on each of them,
    every access wrote the same value.
    """

    write: Event
    other: Event
    cells: int
    harmless: bool

    def __repr__(self) -> str:
        write, other = self.write, self.other
        verbs = {"read": "reads", "write": "writes", "atomic": "updates"}
        return (
            f"Race on `{write.cell}` in `{write.kernel}`: line {write.line} {verbs[write.kind]} "
            f"it at {write.turn}, and line {other.line} {verbs[other.kind]} it at {other.turn}"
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


class Findings(Displayable, list[Finding]):
    """A list that shows as a table. If it `is_cut`, only the start of the step was searched."""

    def __init__(self, found: Iterable[Finding], is_cut: bool) -> None:
        super().__init__(found)
        self.is_cut = is_cut


class Races(Findings[Race]):
    """The races of a trace."""


class InactiveReads(Findings[InactiveRead]):
    """The lines of a trace that read inactive cells."""


def inactive_reads(log: Log) -> list[InactiveRead]:
    """One for each line and field, in order of appearance."""
    steps = np.flatnonzero((log.kind == READ) & ~log.active)
    lines = _lines_and_fields(log)[steps]
    _, firsts, counts = np.unique(lines, return_index=True, return_counts=True)
    return [
        InactiveRead(log[steps[at]], int(n)) for at, n in sorted(zip(firsts, counts, strict=True))
    ]


def races(log: Log) -> list[Race]:
    """One race for each pair of lines that meet on a field, in order of appearance."""
    parallel = np.array([loops.parallel for loops in log.loops], np.int32)[log.nest]
    steps = np.flatnonzero((parallel > 0) & (log.kind <= ATOMIC))
    if not (log.kind[steps] != READ).any():
        return []
    writes, others, is_harmless = _racy_cells(log, *_by_cell(log, steps, parallel[steps]))

    lines = _lines_and_fields(log)
    _, firsts, pair, counts = np.unique(
        lines[writes] * len(log.points) + lines[others],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    harmful = np.bincount(pair, ~is_harmless, len(firsts))
    return [
        Race(log[writes[at]], log[others[at]], int(count), not harm)
        for at, count, harm in sorted(zip(firsts, counts, harmful, strict=True))
    ]


def _by_cell(log: Log, steps: Array, parallel: Array) -> tuple[Array, Array, Array]:
    """The steps sorted by cell, with a number for each one's iteration and one for its cell.

    `parallel` is how many of each step's counters are a parallel loop's. A cell gets a new number
    in each run of a loop, since one loop ends before the next begins.
    """
    # The trace is in order, so a new loop or iteration starts wherever its description changes.
    loop = np.array([loops.number for loops in log.loops])[log.nest[steps]]
    run = _numbered(np.column_stack([log.launch[steps], loop]))
    counters = log.counters[steps] * (np.arange(log.counters.shape[1]) < parallel[:, None])
    iteration = _numbered(np.column_stack([run, counters]))

    # Arrays may be views of one another, so theirs are known by address. A sparse cell has no
    # address until it is active, so a field's are known by index.
    in_array = log.by_point((point.subject.site is None for point in log.points), bool)[steps]
    owner = np.where(in_array, log.address[steps], log.subject[steps])
    cells = np.column_stack([run, owner, log.index[steps] * ~in_array[:, None]])
    order = np.lexsort(cells.T)
    return steps[order], iteration[order], _numbered(cells[order])


def _racy_cells(
    log: Log, steps: Array, iteration: Array, cell: Array
) -> tuple[Array, Array, Array]:
    """For each cell with a race: a write, another iteration's access, and if it is harmless."""
    starts, none = np.flatnonzero(np.diff(cell, prepend=-1)), len(steps)

    def first(chosen: Array) -> Array:
        """For each cell, the position of its first chosen access, or `none`."""
        return np.minimum.reduceat(np.where(chosen, np.arange(len(steps)), none), starts)

    def of_own_cell(positions: Array) -> Array:
        """For each access, the position that was found for its cell."""
        return np.minimum(positions, none - 1)[cell]

    kinds, values = log.kind[steps], log.words[steps, Word.AFTER]
    # Updates do not race with each other. So without a plain write, it takes an update and a read.
    is_read, is_update = kinds == READ, kinds == ATOMIC
    plain, read = first(kinds == WRITE), first(is_read)
    update = first(is_update & (iteration != iteration[of_own_cell(read)]))
    update = np.where(update != none, update, first(is_update))
    write = np.where(plain != none, plain, update)
    can_clash = is_read | (plain != none)[cell]
    other = first(can_clash & (iteration != iteration[of_own_cell(write)]))
    is_harmless = first((kinds != WRITE) | (values != values[of_own_cell(write)])) == none
    racy = np.flatnonzero((write != none) & (other != none))
    racy = racy[np.argsort(steps[write[racy]])]
    return steps[write[racy]], steps[other[racy]], is_harmless[racy]


def _numbered(rows: Array) -> Array:
    """0 for the first run of equal rows, 1 for the next, and so on."""
    return np.concatenate([[0], np.cumsum((rows[1:] != rows[:-1]).any(axis=1))])


def _lines_and_fields(log: Log) -> Array:
    """A column that is equal where one line does one kind of thing to one field."""
    numbers: dict[object, int] = {}
    keys = ((p.span.source, p.span.line, p.kind, p.subject.field) for p in log.points)
    return log.by_point((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
