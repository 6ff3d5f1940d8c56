"""Pairs the members of two layouts, and says of each pair whether it agrees."""

from __future__ import annotations

import bisect
import math
import re
from collections import defaultdict

from explorer.layouts.base import BaseLayout
from explorer.layouts.footprints import FILLER, Bits, Footprint, Loops, folded
from explorer.layouts.type_layout import TypeLayout

# What `to_c` and `to_numpy_dtype` add to the path of a padded array's elements.
_WRITERS_MARKS = re.compile(r"\[0\]|\.value\b|(_last)+\b")
_MOST_LISTED = 1 << 20


def excuses(
    layouts: tuple[BaseLayout, BaseLayout], first: dict[str, Footprint], other: dict[str, Footprint]
) -> dict[str, str]:
    """Harmless verdicts on names that one side lacks. Renamed members of `other` are refiled."""
    renamed = _match_renamed(first, other)
    aliases = _aliases(layouts[0], first, other) + _aliases(layouts[1], other, first)
    aliases += _written_in_parts(first, other)
    return dict.fromkeys(renamed, "renamed") | dict.fromkeys(aliases, "alias")


def verdict_on(name: str, old: Footprint | None, new: Footprint | None) -> str:
    if old is None and new is None:
        return "same"
    verdict = _difference(old, new)
    return "filler" if verdict != "same" and FILLER.fullmatch(name) else verdict


def _difference(old: Footprint | None, new: Footprint | None) -> str:
    if old is None or new is None:
        return "added" if old is None else "missing"
    if old.start != new.start:
        return "moved"
    orders = {"row-major" in row.type for row in (old.row, new.row) if row.type.startswith("mat")}
    halves = old.holds_halves or new.holds_halves
    if old.scalar_beside(halves) != new.scalar_beside(halves) or len(orders) > 1:
        return "type"
    if old.inner != new.inner and not (_holds_padded(old, new) or _holds_padded(new, old)):
        return "stride" if _count(old.inner) == _count(new.inner) else "type"
    return "same" if old.outer == new.outer else "stride"


def _count(loops: Loops) -> int:
    return math.prod(count for count, _ in loops)


def _holds_padded(host: Footprint, shader: Footprint) -> bool:
    """Whether `host` spells out the padding, as `float[3][4]` does for a std140 `mat3`."""
    width = host.scalar[1]
    if len(host.inner) != 1 or host.inner[0][1] != width or not shader.inner:
        return False
    count, stride = shader.inner[0]
    if shader.inner == ((3, width),) and 8 * (shader.row.align or 0) == 4 * width:
        count = 4
    return host.inner[0][0] * width == count * stride


def _match_renamed(first: dict[str, Footprint], other: dict[str, Footprint]) -> set[str]:
    """File each member of `other` that goes by another name under its name in `first`.

    The names differ only in style, or else the members differ only in name. The result has those
    that agree in all but name.
    """

    def unmatched() -> list[str]:
        return [name for name in other if name not in first and not FILLER.fullmatch(name)]

    renamed = set()
    by_style = {folded(name): name for name in unmatched()}
    for name, old in first.items():
        if name not in other and (twin := by_style.pop(folded(name), None)):
            other[name] = other.pop(twin)
            if verdict_on(name, old, other[name]) == "same":
                renamed.add(name)
    by_start = {other[name].start: name for name in unmatched()}
    for name, old in first.items():
        twin = by_start.get(old.start)
        if name not in other and twin in other and verdict_on(name, old, other[twin]) == "same":
            other[name] = other.pop(twin)
            renamed.add(name)
    return renamed


def _aliases(of: BaseLayout, own: dict[str, Footprint], other: dict[str, Footprint]) -> list[str]:
    """The members that `other` lacks, but whose every bit belongs to members that it has."""
    if not isinstance(of, TypeLayout):
        return []  # A tree has no unions, and each of its blocks counts offsets from 0.
    starts: list[int] = []
    ends: list[int] = []
    for start, end in sorted((each.start, each.end) for name, each in own.items() if name in other):
        if ends and start <= ends[-1]:
            ends[-1] = max(ends[-1], end)
        else:
            starts.append(start)
            ends.append(end)

    def is_covered(member: Footprint) -> bool:
        run = bisect.bisect(starts, member.start) - 1
        return run >= 0 and member.start < member.end <= ends[run]

    return [name for name, member in own.items() if name not in other and is_covered(member)]


def _written_in_parts(first: dict[str, Footprint], other: dict[str, Footprint]) -> list[str]:
    """The names of arrays that agree, but that one side splits up, as into `w` and `w_last`."""
    families: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((first, other)):
        for name in members:
            families[_WRITERS_MARKS.sub("", name)][side].append(name)
    agreeing = []
    for ours, theirs in families.values():
        if ours and theirs and ours != theirs:
            left, right = [first[name] for name in ours], [other[name] for name in theirs]
            halves = any(member.holds_halves for member in left + right)
            if (scalars := _scalars(left, halves)) and scalars == _scalars(right, halves):
                agreeing += ours + theirs
    return agreeing


def _scalars(members: list[Footprint], halves: bool) -> set[tuple[int, Bits]] | None:
    """Where each scalar of some members starts, and its type, unless they are too many to list."""
    if sum(_count(member.outer + member.inner) for member in members) > _MOST_LISTED:
        return None
    found = set()
    for member in members:
        starts = [member.start]
        for count, stride in member.outer + member.inner:
            starts = [start + step * stride for start in starts for step in range(count)]
        found |= {(start, member.scalar_beside(halves)) for start in starts}
    return found
