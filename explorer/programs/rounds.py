"""`Rounds`: finds the launches that a program repeats, which stand for frames if it has none."""

from __future__ import annotations

import time
from collections.abc import Hashable

from explorer.programs.repeats import Repeat, last_repeat, start_of

# A program is in its main loop once it has launched nothing new for this long.
_SECONDS_TO_SETTLE = 2.0
_MOST_KEYS = 80_000


class Rounds:
    """Is told of each launch by a key, which is equal for the same step of a loop."""

    def __init__(self) -> None:
        self._keys: list[Hashable] = []
        self._next_look = time.monotonic() + _SECONDS_TO_SETTLE
        self._awaited: tuple[int, Repeat] | None = None  # Where a run's next round will begin.

    def unsettle(self) -> None:
        """Hear that a kernel is launched for the first time."""
        self._next_look, self._awaited = time.monotonic() + _SECONDS_TO_SETTLE, None

    def add(self, key: Hashable) -> None:
        if len(self._keys) > _MOST_KEYS and not self._awaited:
            # Whole rounds go, so that those that are left still begin where they did.
            run = last_repeat(self._keys, most_after=0)
            first, length = (start_of(self._keys, run), run.length) if run else (0, 1)
            del self._keys[: first + max(_MOST_KEYS // 2 - first, 0) // length * length]
        self._keys.append(key)

    def beginning_now(self, is_urgent: bool) -> Repeat | None:
        """Now and then, if the next launch begins a round: the run that it belongs to."""
        now, count = time.monotonic(), len(self._keys)
        if self._awaited is None and (is_urgent or now > self._next_look):
            self._next_look = now + _SECONDS_TO_SETTLE
            if run := last_repeat(self._keys, most_after=0):
                self._awaited = count + (start_of(self._keys, run) - count) % run.length, run
        if self._awaited is None or self._awaited[0] > count:
            return None
        (_, run), self._awaited = self._awaited, None
        return run

    def last(self, within: int) -> list[range]:
        """The last three whole rounds among the last `within` launches, by their numbers there."""
        run = last_repeat(self._keys)
        if run is None:
            return []
        first, end = start_of(self._keys, run), run.start + run.length
        end -= (end - first) % run.length
        skipped = len(self._keys) - within
        starts = [end - back * run.length for back in (3, 2, 1)]
        kept = [start - skipped for start in starts if start >= max(first, skipped)]
        return [range(start, start + run.length) for start in kept]
