"""Measures a step on scratch copies, and says whether two times really differ."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ArgumentError, RunError
from explorer.runtime.scratch import Scratch

Step = Callable[[], Any]
# Times that are closer than this are a tie, however narrow their spreads.
NOISE = 0.05
_ROUNDS, _LONGEST_TURN = 16, 0.05
_MOST_RUNS, _FEWEST_ROUNDS, _BRIEF = 2000, 5, 1e-5


class Timing(NamedTuple):
    """Seconds for one step: the median, and the quartiles that hold half of all `runs`.

    If it took turns with others, `rounds` has its median in each round.
    """

    median: float
    low: float
    high: float
    runs: int
    rounds: tuple[float, ...] = ()

    @classmethod
    def of(cls, samples: Sequence[float], rounds: Sequence[float] = ()) -> Timing:
        median, low, high = map(float, np.percentile(samples, (50, 25, 75)))
        return cls(median, low, high, len(samples), tuple(rounds))

    def beats(self, other: Timing, margin: float = NOISE) -> bool:
        """Whether this is faster by the margin, and by more than noise."""
        # A busy spell widens both spreads, but does not change who wins a round.
        wins = [ours < theirs for ours, theirs in zip(self.rounds, other.rounds, strict=False)]
        is_steady = len(wins) >= _FEWEST_ROUNDS and sum(wins) > 0.8 * len(wins)
        return self.median * (1 + margin) < other.median and (is_steady or self.high < other.low)


def as_step(step: Any, args: Sequence[Any], caller: str) -> Step:
    """A step that takes nothing, once it is seen to be callable."""
    if not callable(step):
        raise ArgumentError(
            f"`{caller}` takes a kernel, or a function that launches kernels, "
            f"not a value of type `{type(step).__name__}`",
            help=f"write `ex.{caller}(step)`, not `ex.{caller}(step())`",
        )
    return partial(step, *args)


def brevity_note(timing: Timing) -> list[str]:
    note = "The step is so short that launching it is much of its time; try larger fields."
    return [note] * (timing.median < _BRIEF)


def no_kernel(caller: str) -> ArgumentError:
    return ArgumentError(
        f"the step launched no kernel that uses a field, so there is nothing to {caller}",
        help="give a function that calls your kernels; the layout of an array cannot be changed",
    )


class _Muted:
    """A stream that drops what one thread writes."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.thread: int | None = threading.get_ident()

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() == self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """What a step prints is not wanted a hundred times over."""
    muted = _Muted(sys.stdout)
    try:
        sys.stdout = muted
        yield
    finally:
        muted.thread = None
        if sys.stdout is muted:
            sys.stdout = muted.stream


class Stopwatch:
    """Times a step on one scratch, in rounds, so that several can take turns."""

    def __init__(self, step: Step, scratch: Scratch) -> None:
        self.step = step
        self.scratch = scratch
        self.samples: list[float] = []
        self._rewinds_each_run = False

    def round(self, seconds: float, at_least: int = 2) -> None:
        """Run the step again and again, as a simulation would, starting from the user's values."""
        # Which pages a tree happens to get can change its time, so each round has others.
        self.scratch.relocate()
        with self.scratch as scratch, quietly():
            scratch.rewind()
            self._run(is_first=True)  # This one compiles, and fills the caches.
            if not self.samples:
                # What is active decides how much work there is, so that must not drift.
                self._rewinds_each_run = scratch.has_changed_activity()
                # Each first touch of a storage makes the kernels before it compile again.
                if len(scratch.copies) > 1:
                    self._run()
            deadline = time.perf_counter() + seconds
            for count in range(1, _MOST_RUNS + 1):
                self.samples.append(self._run())
                if count >= at_least and time.perf_counter() > deadline:
                    break

    def _run(self, is_first: bool = False) -> float:
        scratch = self.scratch
        if self._rewinds_each_run and not is_first:
            scratch.rewind()
        overhead, start = scratch.overhead, time.perf_counter()
        try:
            self.step()
        except (RunError, AssertionError):
            if is_first or self._rewinds_each_run:
                raise
            self._rewinds_each_run = True  # It cannot be run on its own results.
            return self._run()
        return max(time.perf_counter() - start - (scratch.overhead - overhead), 1e-9)

    @property
    def timing(self) -> Timing:
        return Timing.of(self.samples)


def race(watches: Sequence[Stopwatch], seconds: float) -> list[Timing]:
    """Time several in many short turns for about this long, so that a busy spell slows them all."""
    start, turn = time.perf_counter(), min(seconds / _ROUNDS / len(watches) / 2, _LONGEST_TURN)
    rounds: dict[Stopwatch, list[list[float]]] = {watch: [] for watch in watches}
    for number in range(1, _ROUNDS + 1):
        for watch in watches if number % 2 else reversed(watches):
            first = len(watch.samples)
            watch.round(turn)
            rounds[watch].append(watch.samples[first:])
        spent = time.perf_counter() - start
        if number > 1 and spent + spent / number > seconds:
            break
    return [
        Timing.of(np.concatenate(each).tolist(), [float(np.median(times)) for times in each])
        for each in rounds.values()
    ]
