"""A model of the data caches: set-associative levels that drop the least recently used line.

Every access goes to the first level, and to each further one only if it missed the one before.
Reads and writes are alike. There is one core and no prefetcher. The inner loops are kernels.
"""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, valid-type, no-any-return, operator, call-overload"

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.kernels import kernel
from explorer.language import ArrayType, MatrixType, Template, func
from explorer.language.functions import cast, select
from explorer.language.iteration import loop_config, static
from explorer.math import popcnt
from explorer.runtime import memory
from explorer.runtime.memory import Array
from explorer.tracing.cache_levels import MAX_WAYS, Level
from explorer.tracing.unchecked import unchecked
from explorer.typeir import i32, i64, u1, u64

_SLOT_BITS = (MAX_WAYS - 1).bit_length()
_MOST_UNROLLED = 16  # Ways.
_AHEAD = 64  # Misses whose sets are fetched together.
_MISSES = ArrayType(MatrixType((3,), i64))


@func
def _set_of(tags: ArrayType, line: i64) -> i32:
    sets = tags.shape[0]
    number = cast(line & (sets - 1), i32)
    if sets & (sets - 1):
        number = cast(line % sets, i32)
    return number


@func
def _touch(tags: ArrayType, ways: Template, line: i64) -> tuple[i32, i32, u1]:
    """Move a line to the front of its set. Gives the set, the line's slot in it, and if it missed.

    An entry is a line's number plus one, over the bits of a slot that it keeps as it moves.
    """
    number = _set_of(tags, line)
    moving = tags[number, 0]
    is_miss = moving >> _SLOT_BITS != line + 1
    if is_miss:
        if static(ways <= _MOST_UNROLLED):  # With no branch to mispredict.
            for way in static(range(1, ways)):
                there = tags[number, way]
                tags[number, way] = select(is_miss, moving, there)
                moving = select(is_miss, there, moving)
                is_miss = is_miss & (there >> _SLOT_BITS != line + 1)
        else:
            for way in range(1, ways):
                moving, tags[number, way] = tags[number, way], moving
                is_miss = moving >> _SLOT_BITS != line + 1
                if not is_miss:
                    break
        tags[number, 0] = (line + 1) << _SLOT_BITS | moving & (MAX_WAYS - 1)
    return number, cast(moving & (MAX_WAYS - 1), i32), is_miss


@func
def _note_line(seen: ArrayType, line: i64) -> None:
    """Put a line in the set of all those touched: a hash table of masks, 64 lines to a row."""
    key = (line >> 6) + 1
    row = cast((key * 0x61C88647 >> 20) & (seen.shape[0] - 1), i32)
    while seen[row, 0] != 0 and seen[row, 0] != key:
        row = (row + 1) & (seen.shape[0] - 1)
    seen[row, 0] = key
    seen[row, 1] = seen[row, 1] | cast(1, i64) << (line & 63)


@kernel
def _rehash(old: ArrayType, new: ArrayType) -> None:
    loop_config(serialize=True)
    for row in range(old.shape[0]):
        for bit in range(64 * (old[row, 0] != 0)):
            if old[row, 1] >> bit & 1:
                _note_line(new, ((old[row, 0] - 1) << 6) + bit)


@unchecked
def _first_level(
    points: ArrayType,
    addresses: ArrayType,
    widths: ArrayType,
    shift: Template,
    tags: ArrayType,
    ways: Template,
    used: ArrayType,  # For each slot, a mask of the parts of its line used since the line came.
    misses: _MISSES,  # Gets a row for each miss: the line, the access and its point.
    accesses: ArrayType,
    totals: ArrayType,  # Gets the number of misses, and of parts used for the first time.
) -> None:
    count, fresh = cast(0, i32), cast(0, i64)
    part = static(max(shift - 6, 0))
    loop_config(serialize=True)
    for n in range(points.shape[0]):
        point, at = cast(points[n], i32), addresses[n]
        accesses[point] += 1
        end = at + select(at != 0, widths[point], 0)
        while at < end:  # More than once, if the scalar straddles lines.
            line = at >> shift
            start = line << shift
            number, slot, is_miss = _touch(tags, ways, line)
            misses[count] = line, n, point
            count += cast(is_miss, i32)
            stop = min(end, start + (1 << shift))
            low, high = cast((at - start) >> part, u64), cast((stop - 1 - start) >> part, u64)
            parts = (cast(2, u64) << high) - (cast(1, u64) << low)
            mask = select(is_miss, cast(0, u64), used[number, slot])
            fresh += cast(popcnt(parts & ~mask), i64)
            used[number, slot] = mask | parts
            at = stop
    totals[0], totals[1] = count, fresh


@unchecked
def _next_level(tags: ArrayType, ways: Template, misses: _MISSES) -> i32:
    """Keep, at the start of `misses`, those that miss here too. Gives how many they are."""
    count, fetched = cast(0, i32), cast(0, i64)
    loop_config(serialize=True)
    for n in range(misses.shape[0]):
        # The model of a large cache misses in the real one. Fetching many sets at once hides that.
        if n % _AHEAD == 0:
            for ahead in range(n, min(n + _AHEAD, misses.shape[0])):
                number = _set_of(tags, misses[ahead][0])
                fetched |= tags[number, 0] | tags[number, ways - 1]
        misses[count] = misses[n]
        count += cast(_touch(tags, ways, misses[n][0])[2], i32)
    return count + (fetched < 0)  # Never so, but it keeps the fetches from being optimised away.


@unchecked
def _tally(misses: _MISSES, level: i32, counts: ArrayType, missed: ArrayType) -> None:
    loop_config(serialize=True)
    for n in range(misses.shape[0]):
        missed[cast(misses[n][1], i32)] = level + 1
        counts[cast(misses[n][2], i32), level] += 1


@kernel
def _note_lines(seen: ArrayType, misses: _MISSES) -> None:
    loop_config(serialize=True)
    for n in range(misses.shape[0]):
        _note_line(seen, misses[n][0])


def _empty_sets(level: Level) -> Array:
    """Entries that have their slots, and no lines yet."""
    tags = memory.zeros(8 * level.sets * level.ways, "the cache model").view(np.int64)
    tags = tags.reshape(level.sets, level.ways)
    tags[:] = np.arange(level.ways)
    return tags


class CacheModel:
    """Caches that start empty. Its memory grows with the data touched, not with the accesses.

    `accesses` has a count for each point, and `misses` a row, with a count for each level.
    """

    def __init__(self, levels: Sequence[Level]) -> None:
        self.levels = tuple(levels)
        self.accesses: Array = np.zeros(0, np.int64)
        self.misses: Array = np.zeros((0, len(levels)), np.int64)
        self.useful_bytes = 0  # Those used while their line was in the first level, in all fetches.
        self._shift = levels[0].line.bit_length() - 1
        self._tags = [_empty_sets(level) for level in levels]
        self._pending: Array = np.zeros((0, 3), np.int64)
        self._used = np.zeros(self._tags[0].shape, np.uint64)
        self._seen = np.zeros((1 << 10, 2), np.int64)
        self._most_rows = 0  # No fewer than the rows of `_seen` that are taken.

    def feed(self, points: Array, addresses: Array, widths: Array) -> Array:
        """Make accesses, each of `widths[point]` bytes. Gives how many levels each one missed."""
        if more := len(widths) - len(self.accesses):
            self.accesses = np.pad(self.accesses, (0, more))
            self.misses = np.pad(self.misses, ((0, more), (0, 0)))
        missed, totals = np.zeros(len(points), np.uint8), np.zeros(2, np.int64)
        if len(self._pending) <= 3 * len(points):  # A scalar lies in three lines at most.
            self._pending = np.empty((3 * len(points) + 1, 3), np.int64)
        misses = self._pending
        # A level at a time: in such short loops the processor overlaps its own cache misses.
        for number, (level, tags) in enumerate(zip(self.levels, self._tags, strict=True)):
            if number:
                misses = misses[: _next_level(tags, level.ways, misses)]
            else:
                state = (self._shift, tags, level.ways, self._used)
                _first_level(points, addresses, widths, *state, misses, self.accesses, totals)
                misses = misses[: totals[0]]
                self.useful_bytes += int(totals[1]) << max(self._shift - 6, 0)
            _tally(misses, number, self.misses, missed)
        self._make_room(len(misses))
        _note_lines(self._seen, misses)
        self._most_rows += len(misses)
        return missed

    def _make_room(self, rows: int) -> None:
        """See that the table of lines could take this many more rows, and not be crowded."""
        if self._most_rows + rows < 0.75 * len(self._seen):
            return
        self._most_rows = int(np.count_nonzero(self._seen[:, 0]))
        wanted = 1 << (2 * (self._most_rows + rows)).bit_length()
        if wanted > len(self._seen):
            larger = np.zeros((wanted, 2), np.int64)
            _rehash(self._seen, larger)
            self._seen = larger

    @property
    def lines_touched(self) -> int:
        """How many different lines have been accessed."""
        return int(np.bitwise_count(self._seen[:, 1].view(np.uint64)).sum())
