"""The geometry of a stack of caches: this machine's, or one that the user gives."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from explorer import platform
from explorer.errors import ArgumentError

MAX_LEVELS, MAX_WAYS, MAX_LINES = 4, 4096, 1 << 24


class Level(NamedTuple):
    """`size` bytes in lines of `line` bytes, of which each set holds `ways`."""

    size: int
    ways: int
    line: int = 64

    @property
    def sets(self) -> int:
        """How many sets the lines are shared between."""
        return self.size // (self.ways * self.line)


TYPICAL = (Level(32 << 10, 8), Level(1 << 20, 16), Level(16 << 20, 16))


@cache
def machine_levels() -> tuple[Level, ...]:
    """This machine's data caches, or typical ones if the system does not say."""
    with contextlib.suppress(OSError, ValueError):
        return checked_levels(platform.data_caches())
    return TYPICAL


def checked_levels(given: object) -> tuple[Level, ...]:
    """Levels from a list of (size, ways) or (size, ways, line)."""

    def refuse(problem: str) -> ArgumentError:
        help = "give (bytes, ways, bytes in a line) for each level, as in `cache=[(1024, 2, 64)]`"
        return ArgumentError(problem, help=help)

    if not isinstance(given, Sequence) or not 1 <= len(given) <= MAX_LEVELS:
        raise refuse(f"a cache is a list of 1 to {MAX_LEVELS} levels")
    levels = []
    for entry in given:
        is_list = isinstance(entry, Sequence) and len(entry) in (2, 3)
        if not is_list or not all(isinstance(n, numbers.Integral) and int(n) > 0 for n in entry):
            raise refuse(f"{entry!r} is not a level of a cache")
        level = Level(*map(int, entry))
        if level.line.bit_count() != 1 or not 4 <= level.line <= 4096:
            raise refuse(f"a line is a power of two from 4 to 4,096 bytes, not {level.line}")
        if level.size % (level.ways * level.line):
            raise refuse(
                f"{level.size:,} bytes are no whole number of sets, "
                f"each of {level.ways} lines of {level.line} bytes"
            )
        if level.ways > MAX_WAYS or level.size > MAX_LINES * level.line:
            raise refuse(f"a level has at most {MAX_WAYS:,} ways and {MAX_LINES:,} lines")
        levels.append(level)
    if len({level.line for level in levels}) > 1:
        raise refuse("every level must have lines of one size")
    return tuple(levels)
