"""Finds the run of items that a sequence repeats."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple


class Repeat(NamedTuple):
    """The `length` items from `start`, which come `times` times in a row."""

    start: int
    length: int
    times: int

    @property
    def covered(self) -> int:
        return self.length * self.times


def _matches(items: Sequence[Hashable]) -> list[int]:
    """For each position, how many items from there on are the same as the first ones."""
    found = [len(items)] * len(items)
    left = right = 0  # The match that reaches furthest. Inside it, the answer is known already.
    for position in range(1, len(items)):
        count = min(right - position, found[position - left]) if position < right else 0
        while position + count < len(items) and items[count] == items[position + count]:
            count += 1
        found[position] = count
        if position + count > right:
            left, right = position, position + count
    return found


def repeat_at_start(items: Sequence[Hashable]) -> Repeat | None:
    """Of the runs that the items begin by repeating, the shortest that covers most."""
    matches = _matches(items)
    runs = (Repeat(0, n, 1 + matches[n] // n) for n in range(1, len(items)) if matches[n] >= n)
    return max(runs, key=lambda run: run.length + matches[run.length], default=None)


def last_repeat(items: Sequence[Hashable], most_after: int = 64) -> Repeat | None:
    """The last round of the run that covers most, with at most so many items after it."""
    best, backwards = None, items[::-1]
    for after in range(min(most_after + 1, len(items))):
        run = repeat_at_start(backwards[after:])
        if run and (best is None or run.covered > best.covered):
            best = run._replace(start=len(items) - after - run.length)
        if best and best.covered >= len(items) - after:
            break
    return best


def start_of(items: Sequence[Hashable], run: Repeat) -> int:
    """Where the items begin to repeat with a run's period, which is where its rounds begin."""
    start = run.start
    while start and items[start - 1] == items[start - 1 + run.length]:
        start -= 1
    return start
