"""Reads the notes that `passes/watch_numbers.py` makes, for the first NaN or infinity."""

from __future__ import annotations

import numpy as np

from explorer.ir import ops
from explorer.passes.instrument import Word
from explorer.passes.watch_numbers import OP_BITS, Note
from explorer.runtime.memory import Array
from explorer.tracing.access_recorder import Batch, Recorder
from explorer.tracing.log import Event, event_in
from explorer.tracing.searches.findings import NotFinite, OlderNaN
from explorer.typeir import Float

_ORIGIN, _VALUE, _OPERANDS = Word.ADDRESS, Word.ACTIVE, slice(Word.BEFORE, Word.INDEX)
# A number may be stored long after it was made, as a sum is. So many notes of a launch are kept.
_MOST_KEPT = 1 << 18


class NumberSearch:
    """Finds the `first` made, the first that is `stored` or returned, and an `older` NaN."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.first: NotFinite | None = None
        self.stored: NotFinite | None = None
        self.older: OlderNaN | None = None
        self._first_origin = 0
        self._launch = -1
        self._made: list[tuple[Array, Array]] = []  # This launch's notes, and their positions.
        self._last: Batch | None = None  # The access before the next batch.
        self._is_float = np.zeros(0, bool)  # For each point.

    def listen(self, batch: Batch) -> None:
        if batch.launch != self._launch:
            self._launch, self._made = batch.launch, []
        # The first can land only in its own launch.
        is_open = self.stored is None or (self.first and self.first.launch == batch.launch)
        had_stored = self.stored is not None
        if batch.notes and is_open:
            self._read_notes(batch)
        if not had_stored and self.older is None:
            self._look_for_older(batch)
        if is_open and len(batch.rows):
            last = len(batch.rows) - 1
            self._last = batch._replace(rows=batch.rows[last:].copy(), start=batch.start + last)

    def _read_notes(self, batch: Batch) -> None:
        assert batch.notes
        rows, before = batch.notes.rows, batch.notes.before
        if (is_made := rows[:, Word.PROBE] == Note.MADE).any():
            self._keep(rows[is_made], batch.start + before[is_made])
            if self.first is None:
                self._first_origin = int(rows[is_made][0, _ORIGIN])
                self.first = self._finding(batch, self._first_origin)
        landings = np.flatnonzero(np.isin(rows[:, Word.PROBE], (Note.LANDED, Note.RETURNED)))
        first = self.first
        if first and first.launch == batch.launch and not (first.landing or first.is_returned):
            for at in landings[rows[landings, _ORIGIN] == self._first_origin][:1]:
                self._land(first, batch, at)
        if self.stored is None and len(landings):
            origin = int(rows[landings[0], _ORIGIN])
            is_first = first and first.launch == batch.launch and origin == self._first_origin
            self.stored = first if first and is_first else self._finding(batch, origin)
            self._land(self.stored, batch, landings[0])

    def _keep(self, rows: Array, positions: Array) -> None:
        self._made.append((rows, positions))
        if sum(len(each) for each, _ in self._made[1:-1]) > _MOST_KEPT:
            # Of the oldest, only each op's first is kept.
            rows, positions = (np.concatenate(parts) for parts in zip(*self._made[:2], strict=True))
            _, at = np.unique(rows[:, _ORIGIN] % (1 << OP_BITS), return_index=True)
            self._made[:2] = [(rows[at], positions[at])]

    def _finding(self, batch: Batch, origin: int) -> NotFinite:
        assert batch.notes
        rows, positions = (np.concatenate(parts) for parts in zip(*self._made, strict=True))
        number = origin % (1 << OP_BITS)
        of_op = np.flatnonzero(rows[:, _ORIGIN] % (1 << OP_BITS) == number)
        at = of_op[np.argmax(rows[of_op, _ORIGIN] == origin)]  # Or, if that has gone, the first.
        op, row = batch.notes.makers[number], rows[at]
        numbers = zip(op.operands, row[_OPERANDS].view(np.float64), strict=False)
        names, counters = self.recorder.loops[row[Word.NEST]].names, row[Word.INDEX + batch.rank :]
        assert op.span
        return NotFinite(
            float(row[_VALUE].view(np.float64)),
            str(op.result.type) if op.kind is ops.CAST else op.kind.name,
            tuple(number.astype(operand.type.numpy) for operand, number in numbers),
            op.span,
            batch.notes.kernel,
            tuple(zip(names, counters.tolist(), strict=False)),
            batch.launch,
            int(positions[at]),
        )

    def _land(self, finding: NotFinite, batch: Batch, at: int) -> None:
        assert batch.notes
        if batch.notes.rows[at, Word.PROBE] == Note.RETURNED:
            finding.is_returned = True
        else:
            finding.landing = self._access_before(batch, int(batch.notes.before[at]))

    def _access_before(self, batch: Batch, row: int) -> Event:
        if row:
            return event_in(self.recorder, batch, row - 1)
        assert self._last
        return event_in(self.recorder, self._last, 0)

    def _look_for_older(self, batch: Batch) -> None:
        points, rows = self.recorder.points, batch.rows
        if added := points[len(self._is_float) :]:
            is_float = [isinstance(point.subject.dtype, Float) for point in added]
            self._is_float = np.concatenate([self._is_float, is_float])
        found = np.flatnonzero(np.isnan(rows[:, Word.AFTER].view(np.float64)))
        found = found[self._is_float[rows[found, Word.PROBE]]]  # An integer's bits may look so.
        if not len(found):
            return
        first, stored = event_in(self.recorder, batch, found[0]), self.stored
        # An update that stores a new NaN may have found an older one in its cell.
        had_nan = first.kind == "atomic" and np.isnan(rows[found[0], Word.BEFORE].view(np.float64))
        if not stored or first.step < stored.moment or (first.step == stored.moment and had_nan):
            self.older = OlderNaN(first)
