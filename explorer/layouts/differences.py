"""Layouts side by side: do they put the same members in the same bytes?

Members are matched by name and compared by where their scalars lie, not by how they are spelled.
So a shader's `vec3` agrees with a host's `float[3]`, and with a struct of three floats.
"""

from __future__ import annotations

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import LayoutError
from explorer.layouts.base import BaseLayout
from explorer.layouts.choose import layout
from explorer.layouts.regions import Region
from explorer.layouts.rows import Placed, Row
from explorer.layouts.tree_layout import TreeLayout
from explorer.layouts.type_layout import TypeLayout

_FILLER = re.compile(r"(.*[._])?_*(pad|padding|reserved|unused|spare)_*\d*_*", re.IGNORECASE)
# What `to_c` and `to_numpy_dtype` add to the path of a padded array's elements.
_WRITERS_MARKS = re.compile(r"\[0\]|\.value\b|(_last)+\b")
_MOST_LISTED = 1 << 20
HARMLESS = ("same", "renamed", "filler", "alias")

# How often something recurs and how many bits apart, outermost first.
_Loops = tuple[tuple[int, int], ...]
# A scalar's kind, its bits, and whether it is big-endian.
_Scalar = tuple[str, int, bool]


class Change(NamedTuple):
    """One member across the layouts: its row in each (None if absent) and how it differs.

    `verdicts` has a word for each layout, against the first: "same", "moved", "stride", "type",
    "missing", "added", or the harmless "renamed", "filler" (hand-written padding) and "alias"
    (another name for bytes that agree, as in a union).
    """

    name: str
    rows: tuple[Row | None, ...]
    verdicts: tuple[str, ...]

    @property
    def differs(self) -> bool:
        """Whether any verdict is not harmless."""
        return any(verdict not in HARMLESS for verdict in self.verdicts)


@dataclass(frozen=True, repr=False)
class Diff(Displayable):
    """Two or more layouts compared, with a `Change` in `rows` for every member."""

    layouts: tuple[BaseLayout, ...]
    rows: tuple[Change, ...]

    @property
    def mismatches(self) -> tuple[Change, ...]:
        """The members that do not lie in the same bytes everywhere."""
        return tuple(row for row in self.rows if row.differs)

    @property
    def matches(self) -> bool:
        """Whether a buffer written through one layout reads correctly through the others."""
        return not self.mismatches and self.sizes_agree

    @property
    def sizes_agree(self) -> bool:
        """Whether the sizes are equal, or are all set at run time."""
        return len({None if _is_open_ended(each) else each.size for each in self.layouts}) == 1

    def to_json(self) -> dict[str, Any]:
        """The verdict, the layouts' sizes, and each member's offsets."""
        return {
            "matches": self.matches,
            "layouts": [{"name": a.name, "rules": a.rules, "size": a.size} for a in self.layouts],
            "members": [
                {
                    "name": change.name,
                    "offsets": [row and row.offset for row in change.rows],
                    "verdicts": list(change.verdicts),
                }
                for change in self.rows
            ],
        }


class _Footprint(NamedTuple):
    """Where a member's scalars lie. `outer` repeats the member; `inner` is within it."""

    row: Row
    start: int
    end: int
    outer: _Loops
    inner: _Loops
    scalar: _Scalar


def diff(*things: object) -> Diff:
    """Compare layouts with the first. Anything else that `layout` takes gets its default rules."""
    if len(things) < 2:
        raise LayoutError("`diff` needs at least two layouts")
    layouts = tuple(thing if isinstance(thing, BaseLayout) else layout(thing) for thing in things)
    first, *others = members = [_footprints(each, layouts) for each in layouts]
    excuses = [dict.fromkeys(_match_renamed(first, other), "renamed") for other in others]
    for other, of, excused in zip(others, layouts[1:], excuses, strict=True):
        aliases = _aliases(layouts[0], first, other) + _aliases(of, other, first)
        excused |= dict.fromkeys(aliases + _written_in_parts(first, other), "alias")
    changes = []
    for name in dict.fromkeys(name for each in members for name in each):
        verdicts = [
            excused.get(name) or _verdict(name, first.get(name), other.get(name))
            for other, excused in zip(others, excuses, strict=True)
        ]
        rows = tuple(each[name].row if name in each else None for each in members)
        changes.append(Change(name, rows, ("same", *verdicts)))
    return Diff(layouts, tuple(changes))


def _is_open_ended(of: BaseLayout) -> bool:
    return isinstance(of, TypeLayout) and of.box.ends_at_run_time


def _folded(name: str) -> str:
    """What `uvScale`, `UVScale` and `uv_scale` have in common."""
    return name.replace("_", "").lower()


def _counterparts(of: BaseLayout, layouts: Sequence[BaseLayout]) -> dict[str, Region]:
    """For each struct or union, the member of another layout that is plain numbers in its place.

    That member has its name or, if neither name is on the other side, exactly its bytes.
    """
    found: dict[str, Region] = {}
    own = {_folded(row.name) for row in of.rows}
    for other in layouts:
        names = {_folded(row.name) for row in other.rows}
        fields = [at for at in other.placed if at.region.kind == "field" and other is not of]
        by_name = {_folded(at.path): at.region for at in fields}
        by_bits = {
            (at.start, at.region.length): at.region
            for at in fields
            if _folded(at.path) not in own and not _FILLER.fullmatch(at.path)
        }
        for at in of.placed:
            name = _folded(at.path)
            twin = by_name.get(name)
            if name not in names and of.nested_names and at.region.name:
                twin = by_bits.get((at.start, at.region.length))
            if twin is not None and at.region.kind == "group":
                found.setdefault(at.path, twin)
    return found


def _footprints(of: BaseLayout, layouts: Sequence[BaseLayout]) -> dict[str, _Footprint]:
    """Each member that holds scalars. A uniform struct counts as one if it is one elsewhere."""
    counterparts = _counterparts(of, layouts)
    has_c = any(each.rules == "c" for each in layouts)
    if isinstance(of, TypeLayout) and _is_open_ended(of):
        # Two elements are enough to show a stride.
        of = of.with_length(2)
    found: dict[str, _Footprint] = {}
    inside = None
    for at, row in zip(of.placed, of.rows, strict=True):
        if inside is not None and row.depth > inside:
            continue
        inside = None
        twin = counterparts.get(row.name)
        if row.kind != "field" and twin is None:
            continue
        wanted = _items(twin) if twin else None
        if items := _items(at.region, wanted[1] if wanted else None):
            inner, (kind, bits, big_endian) = items
            # C has no f16, so a host keeps one in a `uint16_t`.
            scalar = ("u" if has_c and (kind, bits) == ("f", 16) else kind, bits, big_endian)
            end = at.start + at.region.length
            found[row.name] = _Footprint(row, at.start, end, _outer_loops(of, at), inner, scalar)
            inside = row.depth
    return found


def _outer_loops(of: BaseLayout, at: Placed) -> _Loops:
    if not isinstance(of, TreeLayout):
        return _merged(tuple((loop.cells, loop.stride) for loop in at.loops))
    # Rows and columns cover the same bytes, so a tree's loops are taken axis by axis.
    site, loops = of.tree.place(at.path), []
    for position in range(len(site.shape)):
        for level in site.levels:
            # A step to another allocation has no fixed distance, and is written as 0.
            fixed = level.site.kind != "pointer" or of.rules != "cpu"
            cell = (8 * of[level.site].cell_size or at.region.length) * fixed
            loops += [(d.extent, d.stride * cell) for d in level.digits if d.position == position]
    return _merged(tuple(loops))


def _items(region: Region, wanted: _Scalar | None = None) -> tuple[_Loops, _Scalar] | None:
    """The loops and the scalar of a region that holds one kind of scalar at regular steps.

    A union is read as one of its longest members: one that holds the `wanted` scalar, if any does.
    """
    if region.scalar is not None:
        # A truth value is stored as an unsigned integer, and the length tells the width.
        return (), (region.scalar.name.rstrip("0123456789"), region.length, region.big_endian)
    parts = [child for child in region.children if child.kind != "padding"]
    if len(parts) > 1 and not any(part.start for part in parts):
        longest = max(part.length for part in parts)
        views = [_items(part, wanted) for part in parts if part.length == longest]
        return max(filter(None, views), key=lambda view: view[1] == wanted, default=None)
    found = {_items(part, wanted) for part in parts}
    if len(found) > 1:
        parts = [part for part in parts if not _FILLER.fullmatch(part.name)]
        found = {_items(part, wanted) for part in parts}
    if len(found) != 1 or (items := found.pop()) is None:
        return None
    if any(part.start != position * parts[0].length for position, part in enumerate(parts)):
        return None
    repeats = ((region.shape[0], region.stride),) if region.repeats else ()
    return _merged((*repeats, (len(parts), parts[0].length), *items[0])), items[1]


def _merged(loops: _Loops) -> _Loops:
    """The same steps in the fewest loops: four runs of four floats are sixteen floats."""
    merged: list[tuple[int, int]] = []
    for count, stride in loops:
        if merged and stride and merged[-1][1] == count * stride:
            merged[-1] = (merged[-1][0] * count, stride)
        elif count != 1:
            merged.append((count, stride))
    return tuple(merged)


def _verdict(name: str, old: _Footprint | None, new: _Footprint | None) -> str:
    if old is None and new is None:
        return "same"
    verdict = _difference(old, new)
    return "filler" if verdict != "same" and _FILLER.fullmatch(name) else verdict


def _difference(old: _Footprint | None, new: _Footprint | None) -> str:
    if old is None or new is None:
        return "added" if old is None else "missing"
    if old.start != new.start:
        return "moved"
    orders = {"row-major" in row.type for row in (old.row, new.row) if row.type.startswith("mat")}
    if old.scalar != new.scalar or len(orders) > 1:
        return "type"
    if old.inner != new.inner and not (_holds_padded(old, new) or _holds_padded(new, old)):
        return "stride" if _count(old.inner) == _count(new.inner) else "type"
    return "same" if old.outer == new.outer else "stride"


def _count(loops: _Loops) -> int:
    return math.prod(count for count, _ in loops)


def _holds_padded(host: _Footprint, shader: _Footprint) -> bool:
    """Whether `host` spells out the padding, as `float[3][4]` does for a std140 `mat3`."""
    width = host.scalar[1]
    if len(host.inner) != 1 or host.inner[0][1] != width or not shader.inner:
        return False
    count, stride = shader.inner[0]
    if shader.inner == ((3, width),) and 8 * (shader.row.align or 0) == 4 * width:
        count = 4
    return host.inner[0][0] * width == count * stride


def _match_renamed(first: dict[str, _Footprint], other: dict[str, _Footprint]) -> set[str]:
    """File each member of `other` that goes by another name under its name in `first`.

    The names differ only in style, or else the members differ only in name. The result has those
    that agree in all but name.
    """

    def unmatched() -> list[str]:
        return [name for name in other if name not in first and not _FILLER.fullmatch(name)]

    renamed = set()
    by_style = {_folded(name): name for name in unmatched()}
    for name, old in first.items():
        if name not in other and (twin := by_style.pop(_folded(name), None)):
            other[name] = other.pop(twin)
            if _verdict(name, old, other[name]) == "same":
                renamed.add(name)
    by_start = {other[name].start: name for name in unmatched()}
    for name, old in first.items():
        twin = by_start.get(old.start)
        if name not in other and twin in other and _verdict(name, old, other[twin]) == "same":
            other[name] = other.pop(twin)
            renamed.add(name)
    return renamed


def _aliases(of: BaseLayout, own: dict[str, _Footprint], other: dict[str, _Footprint]) -> list[str]:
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

    def is_covered(member: _Footprint) -> bool:
        run = bisect.bisect(starts, member.start) - 1
        return run >= 0 and member.start < member.end <= ends[run]

    return [name for name, member in own.items() if name not in other and is_covered(member)]


def _written_in_parts(first: dict[str, _Footprint], other: dict[str, _Footprint]) -> list[str]:
    """The names of arrays that agree, but that one side splits up, as into `w` and `w_last`."""
    families: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((first, other)):
        for name in members:
            families[_WRITERS_MARKS.sub("", name)][side].append(name)
    agreeing = []
    for ours, theirs in families.values():
        if ours and theirs and ours != theirs:
            scalars = _scalars([first[name] for name in ours])
            if scalars and scalars == _scalars([other[name] for name in theirs]):
                agreeing += ours + theirs
    return agreeing


def _scalars(members: list[_Footprint]) -> set[tuple[int, _Scalar]] | None:
    """Where each scalar of some members starts, and its type, unless they are too many to list."""
    if sum(_count(member.outer + member.inner) for member in members) > _MOST_LISTED:
        return None
    found = set()
    for member in members:
        starts = [member.start]
        for count, stride in member.outer + member.inner:
            starts = [start + step * stride for start in starts for step in range(count)]
        found |= {(start, member.scalar) for start in starts}
    return found
