"""Replays a recording to count what its kernels do, and then again and again to time them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from explorer.errors import RunError
from explorer.kernels import Translated
from explorer.profiling.metered import Action, Metered
from explorer.runtime.diversions import outside
from explorer.runtime.memory import Array
from explorer.sandbox import Launched, Recording, Replay, Timing, Written

_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 0.4, 3, 2000
# A step this long gains nothing from finding its data in the caches and the threads awake.
_LONG_STEP = 0.2
_RUNS_IN_A_ROUND = 16
_DRIFT = 0.05
_WRITES = {
    "write": "writing elements",
    "write_where": "writing elements",
    "write_all": "writing whole fields",
    "copy_values": "copying fields",
}


class Measured(NamedTuple):
    """Seconds in a step: for the events of each `part_of`, and on each kernel's clocks."""

    timing: Timing
    parts: dict[Hashable, float]
    clocks: dict[Metered, Array]
    counts: dict[Metered, list[int]]
    heaps: dict[Metered, list[int]]  # The bytes in the blocks of each of its trees, afterwards.
    forms: dict[Hashable, Metered]  # By part. Loaded kernels and writes have none.


def part_of(event: Launched | Written) -> Hashable:
    """What the events that are timed together have in common."""
    if isinstance(event, Launched):
        return event.source, event.outer
    return _WRITES.get(name := event.action.func.__name__, name)


def measure(recording: Recording) -> Measured:
    replay = Replay(recording)
    try:
        with replay:
            return _Measurer(replay).measure()
    finally:
        replay.close()


class _Measurer:
    def __init__(self, replay: Replay) -> None:
        self.replay, self.forms = replay, dict[Hashable, Metered]()
        self.failing = {each.source for each in replay.recording.launches if each.error}
        self.counting = replay.actions(partial(self.action, is_timed=False))
        self.timing = replay.actions(partial(self.action, is_timed=True))

    def action(self, event: Launched, is_timed: bool) -> Action | None:
        if not isinstance(event.source, Translated):
            return None
        if (part := part_of(event)) not in self.forms:
            self.forms[part] = Metered(event.source, may_fail=event.source in self.failing)
        return self.forms[part].timing(event) if is_timed else self.forms[part].counting(event)

    def measure(self) -> Measured:
        forms, counts = list(self.forms.values()), self.count()
        heaps = {form: [each.memory.reserved for each in form.storages] for form in forms}
        self.replay.rewind()
        first = outside(self.time)  # It may compile for a write from Python, so it is not kept.
        is_short = first[0].sum() < _LONG_STEP
        runs = outside(self.sample, is_short and self.can_repeat(counts))
        totals = np.array([events.sum() for events, _ in runs])
        # The means of the middle runs add up, as medians would not, and ignore a busy spell.
        quarter = (len(runs) + 1) // 4
        middle = [runs[n] for n in np.argsort(totals)[quarter : len(runs) - quarter]]
        parts = dict.fromkeys(map(part_of, self.replay.recording.events), 0.0)
        means = np.mean([events for events, _ in middle], axis=0)
        for event, seconds in zip(self.replay.recording.events, means.tolist(), strict=True):
            parts[part_of(event)] += seconds
        clocks = {
            form: np.mean([laps[n] for _, laps in middle], axis=0) / 1e9
            for n, form in enumerate(forms)
        }
        return Measured(Timing.of(totals.tolist()), parts, clocks, counts, heaps, self.forms)

    def count(self) -> dict[Metered, list[int]]:
        for form in self.forms.values():
            form.counts.fill(0)
        for action in self.counting:
            action()
        return {form: form.counts.tolist() for form in self.forms.values()}

    def can_repeat(self, first: dict[Metered, list[int]]) -> bool:
        """Whether the step does the same work on its own results, and is safe to run on them."""
        if not all(form.target.check_bounds for form in first):
            return False
        try:
            again = self.count()
        except RunError:
            return False
        changes = {form: np.abs(np.subtract(again[form], first[form])).sum() for form in first}
        return all(changes[form] <= _DRIFT * sum(first[form]) for form in first)

    def sample(self, repeats: bool) -> Sequence[tuple[Array, list[Array]]]:
        """Runs from the first values or, if it `repeats`, a few in a row as a simulation's are."""
        runs: list[tuple[Array, list[Array]]] = []
        deadline = perf_counter() + _SECONDS
        while len(runs) < _FEWEST_RUNS or (perf_counter() < deadline and len(runs) < _MOST_RUNS):
            self.replay.rewind()
            first = self.time()
            if not repeats:
                runs.append(first)
                continue
            try:
                for _ in range(_RUNS_IN_A_ROUND):
                    runs.append(self.time())
                    if perf_counter() > deadline and len(runs) >= _FEWEST_RUNS:
                        break
            except RunError:
                repeats = False
        return runs

    def time(self) -> tuple[Array, list[Array]]:
        """One run: the seconds of each event, and the nanoseconds on each kernel's clocks."""
        for form in self.forms.values():
            form.nanoseconds.fill(0)
        moments = [perf_counter()]
        for action in self.timing:
            action()
            moments.append(perf_counter())
        return np.diff(moments), [form.nanoseconds.copy() for form in self.forms.values()]
