"""A kernel's finished code in two more forms: one with clocks in it, and one with counts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import TypeVar

import numpy as np

from explorer.backend.interface import Context
from explorer.inspection import Compilation, verdicts
from explorer.ir import Program
from explorer.kernels import Executable, Launch, Plan, Translated, rehearsal
from explorer.language import worlds
from explorer.passes import PIPELINE, meters, run_pipeline
from explorer.runtime.diversions import outside
from explorer.sandbox import Launched

T = TypeVar("T")
Action = Callable[[], object]


class Metered:
    """One compiled form of a kernel, on the copies of the replay in whose sandbox it is made."""

    def __init__(self, source: Translated, may_fail: bool) -> None:
        self.source = source
        (written, target), self.storages = source.plan()
        self.target = target._replace(check_bounds=True) if may_fail else target
        self.compilation = Compilation(Plan(written, self.target), source.passes)
        start = perf_counter()
        *_, last = run_pipeline(written, self.target, source.passes, verify_each=False)
        self.compile_seconds = source.seconds + perf_counter() - start

        self.loops = meters.TopLoops(written)
        self.verdicts = verdicts(written, last.program, self.target)
        clocked = self._compile(meters.with_clocks(last.program, self.loops))
        self.compile_seconds += clocked.compile_seconds
        self.nanoseconds = np.zeros(meters.FIRST_LOOP + len(self.loops.spans), np.int64)
        self._clocked = self._launch(clocked, {Context.TRACE: self.nanoseconds.ctypes.data})

        self.counted, size = meters.with_counts(last.program)
        self.counts = np.zeros(size, np.int64)
        words = {Context.TRACE: self.counts.ctypes.data, Context.THREADS: 1}
        self._counting = self._launch(self._compile(self.counted), words)

        memories = [storage.memory for storage in self.storages]
        self._rehearsal = self._in_world(outside, rehearsal, source, clocked, memories)

    def _compile(self, finished: Program) -> Executable:
        # All that is left is to tidy up, which finds nothing to do.
        return self.source.compile(Plan(finished, self.target), PIPELINE[-1:])

    def _launch(self, executable: Executable, words: dict[Context, int]) -> Launch:
        memories = [storage.memory for storage in self.storages]
        return self._in_world(Launch, executable, memories, lambda site, values: None, words)

    def _in_world(self, function: Callable[..., T], *args: object) -> T:
        """A launch takes its number of threads from the options of the kernel's own program."""
        return worlds.call_in(self.source.kernel.world, function, *args)

    def counting(self, event: Launched) -> Action:
        """A launch that adds to `counts`."""
        return partial(self._counting.run, self._counting.frame(event.call), event.call)

    def timing(self, event: Launched) -> Action:
        """A launch that adds to `nanoseconds`, and costs what a call from Python does."""
        launch, rehearse = self._clocked, outside(self._rehearsal, event.call)
        enter, frame = launch.enter, launch.frame(event.call)

        def call() -> None:
            rehearse()
            if report := enter(frame):
                launch.outcome(report)

        return call
