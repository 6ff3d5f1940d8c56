"""`RaceSearch`: finds every pair of lines that race, in memory that follows the data.

It hears a step twice. The first time finds the pairs, and where the later access of an example is.
The second, which is needed only if there is a race, picks out both accesses of each example.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.tracing.access_recorder import Batch, Recorder, Stop
from explorer.tracing.log import Event, event_in
from explorer.tracing.searches import shadows
from explorer.tracing.searches.findings import Race
from explorer.tracing.searches.pages import Pages
from explorer.tracing.searches.parties import Party, Tables, party_of
from explorer.tracing.searches.shadows import CELLS, EXAMPLE, IS_HARMFUL, ITS_ITERATION, ITS_LOOP

_MOST_UNITS = 8  # The bytes of the widest scalar.
_ORDER_OF_KINDS = ("write", "atomic", "read")


@dataclass
class _Example:
    """The `later` access of a pair's example: its event, its record, and the other party."""

    later: Event
    row: Array
    rival: Party
    earlier: Event | None = None


class RaceSearch:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._numbers: dict[frozenset[Party], int] = {}
        self._pairs: Array = np.zeros((0, len(shadows.PAIR_COLUMNS)), np.int64)
        self._examples: dict[int, _Example] = {}
        self._tables: dict[range, Tables] = {}
        self._nests: Array = np.zeros((0, 2), np.int64)
        self._shadows: dict[int, Pages] = {}  # By the number of masks that a shadow has.
        self._met = Pages(shadows.TILE // shadows.MASK_BITS)
        self._launch, self._now = -1, np.zeros(0, np.int64)

    def _number_of(self, one: Party, other: Party) -> int:
        return self._numbers.setdefault(frozenset((one, other)), len(self._numbers))

    def _tables_of(self, batch: Batch) -> Tables:
        if batch.points not in self._tables:
            points = self.recorder.points[batch.points.start : batch.points.stop]
            self._tables[batch.points] = Tables(points, batch.rank, self._number_of)
            added = np.zeros(
                (len(self._numbers) - len(self._pairs), self._pairs.shape[1]), np.int64
            )
            # Only two writes can be harmless.
            for row, pair in zip(added[::-1], reversed(self._numbers), strict=False):
                row[IS_HARMFUL] = any(party.kind != "write" for party in pair)
            self._pairs = np.concatenate([self._pairs, added])
            nests = [
                (each.number, each.parallel) for each in self.recorder.loops[len(self._nests) :]
            ]
            self._nests = np.concatenate([self._nests, np.array(nests, np.int64).reshape(-1, 2)])
        return self._tables[batch.points]

    # The first hearing

    def listen(self, batch: Batch) -> None:
        tables = self._tables_of(batch)
        if tables.is_empty:
            return
        if batch.launch != self._launch:
            self._launch = batch.launch
            self._now = np.full(shadows.COUNTERS + batch.counters.shape[1], -1, np.int64)
        if tables.masks not in self._shadows:
            self._shadows[tables.masks] = Pages(shadows.TILE * (1 + 2 * tables.masks))
        pages, done = self._shadows[tables.masks], 0
        while done < len(batch.rows):
            pages.make_room(_MOST_UNITS)
            self._met.make_room(tables.pair_of.shape[1])
            done = shadows.search(
                *(batch.rows, done, batch.start, batch.points.start),
                *(tables.points, tables.axes, tables.rivals, tables.pair_of),
                *(self._nests, self._now, self._pairs, *pages.arrays, *self._met.arrays),
            )
        is_new = (self._pairs[:, CELLS] > 0) & (self._pairs[:, EXAMPLE] >= batch.start)
        for number in np.flatnonzero(is_new).tolist():
            row = int(self._pairs[number, EXAMPLE]) - batch.start
            party = party_of(self.recorder.points[batch.rows[row, Word.PROBE]])
            (rival,) = list(self._numbers)[number] - {party} or {party}
            later = event_in(self.recorder, batch, row)
            self._examples[number] = _Example(later, batch.rows[row].copy(), rival)

    # The second

    def races(self) -> list[Race]:
        """In the order in which their examples happen."""
        self._shadows.clear()
        if self._examples:
            self.recorder.listener = self._find_earlier
            self.recorder.run()
        found = []
        for number, example in sorted(self._examples.items(), key=lambda item: item[1].later.step):
            assert example.earlier
            events = [example.earlier, example.later]
            write, other = sorted(events, key=lambda each: _ORDER_OF_KINDS.index(each.kind))
            cells, is_harmful = self._pairs[number, [CELLS, IS_HARMFUL]].tolist()
            found.append(Race(write, other, cells, not is_harmful))
        return found

    def _find_earlier(self, batch: Batch) -> None:
        for number, example in self._examples.items():
            begin, end = (self._pairs[number, [ITS_LOOP, ITS_ITERATION]] - batch.start).tolist()
            begin = max(begin, 0)
            if example.earlier is None and begin < min(end, len(batch.rows)):
                found = np.flatnonzero(self._matches(example, batch, batch.rows[begin:end]))
                if len(found):
                    example.earlier = event_in(self.recorder, batch, begin + found[0])
        if all(example.earlier for example in self._examples.values()):
            raise Stop

    def _matches(self, example: _Example, batch: Batch, rows: Array) -> Array:
        """For each row, whether it is the rival's access to the example's cell."""
        points, row = self.recorder.points, example.row
        own = points[row[Word.PROBE]]
        if own.subject.site:
            index = slice(Word.INDEX, Word.INDEX + batch.rank)
            near = np.flatnonzero((rows[:, index] == row[index]).all(axis=1))
        else:
            near = np.flatnonzero(abs(rows[:, Word.ADDRESS] - row[Word.ADDRESS]) < _MOST_UNITS)
        matches = np.zeros(len(rows), bool)
        for number in np.unique(rows[near, Word.PROBE]):
            point, at = points[number], near[rows[near, Word.PROBE] == number]
            if party_of(point) != example.rival:
                continue
            if own.subject.site:
                matches[at] = point.subject is own.subject
            else:
                gap = rows[at, Word.ADDRESS] - row[Word.ADDRESS]
                matches[at] = (-point.width < gap) & (gap < own.width)
        return matches
