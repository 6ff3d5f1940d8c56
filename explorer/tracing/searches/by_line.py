"""Counts, line by line, the reads of inactive cells and the accesses that are out of bounds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

import numpy as np

from explorer.passes.instrument import Word
from explorer.passes.watch_numbers import Note
from explorer.runtime.memory import Array
from explorer.tracing.access_recorder import Batch, Recorder
from explorer.tracing.log import Event, event_in
from explorer.tracing.searches.findings import InactiveRead, OutOfBounds
from explorer.tracing.searches.parties import Party, party_of


class _Tally:
    """For each line and field: how many records there were, and the first, with its shape."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.counts: Counter[Hashable] = Counter()
        self.firsts: dict[Hashable, tuple[Event, tuple[int, ...]]] = {}

    def add(self, batch: Batch, rows: Array, positions: Array, kind: str | None = None) -> None:
        """Count these rows of a batch, or those of one kind. `positions` are in the whole trace."""
        probes = batch.rows[rows, Word.PROBE]
        counts = np.bincount(probes - batch.points.start)
        new = []
        for number in np.flatnonzero(counts).tolist():
            point = self.recorder.points[batch.points[number]]
            if kind in (None, point.kind):
                self.counts[party_of(point)] += int(counts[number])
                if party_of(point) not in self.firsts:
                    new.append((int(np.argmax(probes == batch.points[number])), point))
        for at, point in sorted(new, key=lambda pair: pair[0]):
            if party_of(point) not in self.firsts:
                event = event_in(self.recorder, batch, rows[at])._replace(step=int(positions[at]))
                self.firsts[party_of(point)] = event, point.subject.shape


class InactiveSearch(_Tally):
    def listen(self, batch: Batch) -> None:
        if len(rows := np.flatnonzero(batch.rows[:, Word.ACTIVE] == 0)):
            self.add(batch, rows, batch.start + rows, "read")

    def found(self) -> list[InactiveRead]:
        return [InactiveRead(first, self.counts[key]) for key, (first, _) in self.firsts.items()]


class BoundsSearch(_Tally):
    def listen(self, batch: Batch) -> None:
        if batch.notes and (is_wild := batch.notes.rows[:, Word.PROBE] == Note.WILD).any():
            rows = batch.notes.rows[is_wild]
            rows[:, Word.PROBE], rows[:, Word.ADDRESS] = (
                batch.points.start + rows[:, Word.ADDRESS],
                0,
            )
            positions = batch.start + batch.notes.before[is_wild]
            self.add(batch._replace(rows=rows), np.arange(len(rows)), positions)

    def found(self) -> list[OutOfBounds]:
        return [
            OutOfBounds(self._of_whole(key, first), self.counts[key], shape)
            for key, (first, shape) in self.firsts.items()
        ]

    def _of_whole(self, key: Hashable, event: Event) -> Event:
        """An index is out of bounds for every component alike."""
        assert isinstance(key, Party)
        return event._replace(field=key.field, selectors=(key.field,))
