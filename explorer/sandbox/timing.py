"""Measures replays of a step, and says whether two times really differ."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.errors import RunError
from explorer.sandbox.replays import Replay

# Times that are closer than this are a tie, however narrow their spreads.
NOISE = 0.05
_ROUNDS = 16  # In a race.
_FEWEST_ROUNDS = 5  # For counting who won them.
_MOST_RUNS = 2000  # In one turn.
_LONGEST_TURN = 0.05
_BRIEF_STEP = 1e-5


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

    def beats(self, other: Timing) -> bool:
        """Whether this is the faster of the two, and it is no tie."""
        return self.median * (1 + NOISE) < other.median and self.stays_ahead(other, by=0)

    def stays_ahead(self, other: Timing, by: float) -> bool:
        """Whether this is faster by a share of its time, not just on average but nearly always."""
        # A busy spell widens both spreads, but seldom changes who wins a round.
        pairs = zip(self.rounds, other.rounds, strict=False)
        wins = [ours * (1 + by) < theirs for ours, theirs in pairs]
        is_steady = len(wins) >= _FEWEST_ROUNDS and sum(wins) > 0.8 * len(wins)
        return is_steady or self.high * (1 + by) < other.low


def brevity_note(timing: Timing) -> list[str]:
    """A warning if the step is too short to say much about its layout, or else nothing."""
    note = "The step is so short that launching it is much of its time; try larger fields."
    return [note] if timing.median < _BRIEF_STEP else []


class Stopwatch:
    """Times one replay, in rounds, so that several can take turns."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.samples: list[float] = []
        self._rewinds_each_run = False

    def round(self, seconds: float, at_least: int = 2) -> None:
        """Run the step again and again, as a simulation would, starting from the user's values."""
        with self.replay as replay:
            self._run(is_first=True)  # This one compiles, and fills the caches.
            if not self.samples:
                # What is active decides how much work there is, so that must not drift.
                self._rewinds_each_run = replay.sandbox.has_changed_activity()
            deadline = time.perf_counter() + seconds
            for count in range(1, _MOST_RUNS + 1):
                self.samples.append(self._run())
                if count >= at_least and time.perf_counter() > deadline:
                    break
        # Which pages a tree gets can change its time by a tenth. The system hands out those that
        # were freed last, so giving them up now means that whoever is next runs on the same ones.
        replay.sandbox.relocate()

    def _run(self, is_first: bool = False) -> float:
        if self._rewinds_each_run and not is_first:
            self.replay.rewind()
        start = time.perf_counter()
        try:
            self.replay.run()
        except RunError:
            if is_first or self._rewinds_each_run:
                raise
            self._rewinds_each_run = True  # It cannot be run on its own results.
            return self._run()
        return max(time.perf_counter() - start, 1e-9)

    @property
    def timing(self) -> Timing:
        return Timing.of(self.samples)


class Contest:
    """Stopwatches that take many short turns, so that a busy spell slows them all."""

    def __init__(self, watches: Sequence[Stopwatch]) -> None:
        self._rounds: dict[Stopwatch, list[list[float]]] = {watch: [] for watch in watches}

    def race(self, seconds: float) -> list[Timing]:
        """Take turns for about this long. Each one's time covers the earlier races too."""
        start, watches = time.perf_counter(), list(self._rounds)
        # Half of a turn is allowed for copying and warming up.
        turn = min(seconds / _ROUNDS / len(watches) / 2, _LONGEST_TURN)
        for number in range(1, _ROUNDS + 1):
            for watch in watches if number % 2 else reversed(watches):
                first = len(watch.samples)
                watch.round(turn)
                self._rounds[watch].append(watch.samples[first:])
            spent = time.perf_counter() - start
            if number > 1 and spent + spent / number > seconds:
                break
        return [
            Timing.of(np.concatenate(rounds).tolist(), [float(np.median(each)) for each in rounds])
            for rounds in self._rounds.values()
        ]
