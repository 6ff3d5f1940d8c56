"""A trace within a time limit, which counts every access but looks at only some of each loop's."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from explorer.analysis.recorder import Batch, Recorder
from explorer.analysis.steps import Step, quietly
from explorer.passes.instrument import Word
from explorer.runtime.kernels import Plan
from explorer.runtime.launch import Launch
from explorer.runtime.scratch import Scratch
from explorer.runtime.storage import Array, Storage


class _OutOfTime(BaseException):
    """Not an `Exception`, so that a step's own handlers let it by."""


class Survey:
    """Gives batches to `take` until it has had about `in_a_loop` records of each loop."""

    def __init__(self, scratch: Scratch, in_a_loop: int, take: Callable[[Batch], int]) -> None:
        self.recorder = Recorder(scratch, self._listen)
        self.in_a_loop = in_a_loop
        self.take = take  # It returns how many of the records it took.
        self.counts: Array = np.zeros(0, np.int64)  # For each of the recorder's points.
        self.plans: dict[Hashable, Plan] = {}  # One for each kernel that was compiled.
        self.is_whole = False  # Whether the step ended before the time did.
        self._taken: Counter[int] = Counter()
        self._deadline = 0.0

    def run(self, step: Step, seconds: float) -> None:
        scratch = self.recorder.scratch
        with scratch, quietly(), contextlib.suppress(_OutOfTime):
            scratch.rewind()
            self._deadline = time.perf_counter() + seconds
            try:
                scratch.interceptor = self._intercept
                step()
            finally:
                scratch.interceptor = None
            self.is_whole = True

    def _intercept(self, plan: Plan, storages: Sequence[Storage], plain: Launch) -> Launch:
        launch = self.recorder.intercept(plan, storages, plain)
        if launch is not plain:
            self.plans[plain.code.library] = plan
        return launch

    def _listen(self, batch: Batch) -> None:
        counts = np.bincount(batch.rows[:, Word.PROBE], minlength=len(self.recorder.points))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        nests = np.flatnonzero(np.bincount(batch.rows[:, Word.NEST]))
        loops = {self.recorder.loops[nest].number for nest in nests}
        if any(self._taken[loop] < self.in_a_loop for loop in loops):
            self._taken.update(dict.fromkeys(loops, self.take(batch) // len(loops)))
        if time.perf_counter() > self._deadline:
            raise _OutOfTime
