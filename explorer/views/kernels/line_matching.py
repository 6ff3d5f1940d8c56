"""Which lines two listings share, quickly enough for listings of any length.

`difflib` finds the most natural match, but its time grows with the square of the length or worse.
So long listings are first cut at anchors, as in the patience diff: lines that occur equally often
on both sides, and so can be paired off in order.
"""

from __future__ import annotations

import bisect
import difflib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

# The most pairs of lines that `difflib` is given.
_SMALL = 200 * 200


class Match(NamedTuple):
    """`length` equal lines, from these positions."""

    old: int
    new: int
    length: int


def matching_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Match]:
    """The shared stretches in order, and then an empty one at the end of both."""
    found: list[Match] = []
    for match in _matches(old, new):
        last = found[-1] if found else None
        if last and (last.old + last.length, last.new + last.length) == (match.old, match.new):
            found[-1] = last._replace(length=last.length + match.length)
        elif match.length:
            found.append(match)
    return [*found, Match(len(old), len(new), 0)]


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Match]:
    if len(old) * len(new) <= _SMALL:
        if old and new:
            blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
            yield from map(Match._make, blocks)
        return
    anchors = _anchors(old, new)
    if not anchors:
        return
    old_start = new_start = 0
    for old_at, new_at in [*anchors, (len(old), len(new))]:
        for match in _matches(old[old_start:old_at], new[new_start:new_at]):
            yield Match(old_start + match.old, new_start + match.new, match.length)
        if old_at < len(old):
            yield Match(old_at, new_at, 1)
        old_start, new_start = old_at + 1, new_at + 1


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Positions of equal lines that rise on both sides."""
    places: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((old, new)):
        for position, line in enumerate(lines):
            places[line][side].append(position)
    sure = [both for both in places.values() if len(both[0]) == len(both[1])]
    # Failing those, the nth copy of a line is taken for the nth.
    pairs = [pair for both in sure or places.values() for pair in zip(*both, strict=False)]
    return _longest_rising(sorted(pairs))


def _longest_rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs, taken in order, whose second numbers rise."""
    ends: list[int] = []  # For each length, the pair that ends the lowest run of that length.
    before: list[int | None] = []
    for number, (_, value) in enumerate(pairs):
        length = bisect.bisect(ends, value, key=lambda end: pairs[end][1])
        before.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [number]
    run, at = [], ends[-1] if ends else None
    while at is not None:
        run.append(pairs[at])
        at = before[at]
    return run[::-1]
