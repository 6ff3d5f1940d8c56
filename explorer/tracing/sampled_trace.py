"""A trace within a time limit, which counts every access but looks at only some of each loop's."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.sandbox import Replay
from explorer.tracing.access_recorder import Batch, Recorder, Stop


class SampledTrace:
    """Gives batches to `take` until it has had about `in_a_loop` records of each loop."""

    def __init__(self, replay: Replay, in_a_loop: int, take: Callable[[Batch], int]) -> None:
        self.recorder = Recorder(replay, self._listen)
        self.in_a_loop = in_a_loop
        self.take = take  # It returns how many of the records it took.
        self.counts: Array = np.zeros(0, np.int64)  # For each of the recorder's points.
        self.is_whole = False  # Whether the step ended before the time did.
        self._taken: Counter[int] = Counter()
        self._deadline = 0.0

    def run(self, seconds: float) -> None:
        self._deadline = time.perf_counter() + seconds
        self.is_whole = True
        self.recorder.run()

    def _listen(self, batch: Batch) -> None:
        counts = np.bincount(batch.rows[:, Word.PROBE], minlength=len(self.recorder.points))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        nests = np.flatnonzero(np.bincount(batch.rows[:, Word.NEST]))
        loops = {self.recorder.loops[nest].number for nest in nests}
        if any(self._taken[loop] < self.in_a_loop for loop in loops):
            self._taken.update(dict.fromkeys(loops, self.take(batch) // len(loops)))
        if time.perf_counter() > self._deadline:
            self.is_whole = False
            raise Stop
