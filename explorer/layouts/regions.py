"""A layout as nested regions, which account for every bit without listing every cell.

Types and trees are both turned into regions. Tables, byte maps, `at`, the writers and `diff` read
only these, so each is written once. Everything here counts bits.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from explorer.errors import counted
from explorer.typeir import Scalar

Kind = Literal["field", "group", "padding", "bookkeeping"]


class Totals(NamedTuple):
    """The bits of a region that are not padding."""

    payload: int
    bookkeeping: int


@dataclass(frozen=True, eq=False)
class Region:
    """A stretch of memory that begins `start` bits into its parent's cell.

    If it `repeats`, its children describe one cell and recur every `stride` bits up to `length`;
    otherwise they describe all of it. Children come in order of `start` and leave no gaps.
    """

    kind: Kind
    key: str
    start: int
    length: int
    children: tuple[Region, ...] = ()
    # Its name as a member, its name in a table, and the field whose colour it takes.
    name: str = ""
    label: str = ""
    owner: str = ""
    type: str = ""
    reason: str = ""
    align: int | None = None
    shape: tuple[int, ...] = ()
    stride: int = 0
    repeats: bool = False
    scalar: Scalar | None = None
    big_endian: bool = False
    is_bit_field: bool = False
    # Needs no row of its own, like the element of an array.
    silent: bool = False
    # Is drawn as one box, like a vector.
    whole: bool = False
    # Shares its bits with a sibling that is drawn and counted instead, as in a union.
    overlaid: bool = False
    # What each cell of a pointer node, or each chunk of a list, allocates elsewhere.
    block: Region | None = field(default=None, repr=False)

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def cells(self) -> int:
        """How often the children occur. The last time may be cut short, by padding only."""
        if not self.repeats:
            return 1
        return -(-self.length // self.stride) if self.stride else 0

    @cached_property
    def cover(self) -> tuple[Region, ...]:
        """The children that tile a cell."""
        return tuple(child for child in self.children if child.length and not child.overlaid)

    @cached_property
    def totals(self) -> Totals:
        if self.kind == "bookkeeping":
            return Totals(0, self.length)
        if not self.children:
            return Totals(self.length if self.kind == "field" else 0, 0)
        return Totals(
            self.cells * sum(child.totals.payload for child in self.cover),
            self.cells * sum(child.totals.bookkeeping for child in self.cover),
        )

    @property
    def padding(self) -> int:
        return self.length - sum(self.totals)


class Span(NamedTuple):
    """One occurrence of a region. `trail` has each region above it, with the cell taken there."""

    region: Region
    start: int
    end: int
    trail: tuple[tuple[Region, int], ...]


def spans(
    top: Region,
    start: int,
    stop: int,
    enter: Callable[[Region], bool] = lambda region: True,
    overlaid: bool = False,
) -> Iterator[Span]:
    """The innermost regions that touch bits `start` to `stop`, in order.

    A region that `enter` turns down comes whole. With `overlaid`, every member of a union comes.
    """

    def walk(span: Span) -> Iterator[Span]:
        region = span.region
        if not region.children or not enter(region):
            yield span
            return
        stride = region.stride if region.repeats else region.length
        children = region.children if overlaid else region.cover
        low, high = max(start, span.start), min(stop, span.end)
        for cell in range((low - span.start) // stride, -((span.start - high) // stride)):
            base = span.start + cell * stride
            trail = (*span.trail, (region, cell))
            first = 0 if overlaid else bisect.bisect(children, low - base, key=lambda c: c.end)
            for position in range(first, len(children)):
                child = children[position]
                if base + child.start >= high:
                    break
                end = min(base + child.end, span.end)
                if child.length and end > low:
                    yield from walk(Span(child, base + child.start, end, trail))

    if max(start, 0) < min(stop, top.length):
        yield from walk(Span(top, 0, top.length, ()))


def padding(key: str, start: int, end: int, reason: str) -> Region:
    """The gap from bit `start` to bit `end`."""
    return Region("padding", key, start, end - start, label="padding", reason=reason)


def tiled(
    key: str, children: Iterable[Region], length: int, why: Callable[[Region | None, int], str]
) -> tuple[Region, ...]:
    """The children in memory order, with the gaps between them filled and overlaps marked.

    `why` explains a gap, given the region after it (None at the end) and the gap's length.
    """
    regions: list[Region] = []
    end = 0
    ordered = list(children)
    if any(a.end > b.start for a, b in itertools.pairwise(ordered)):
        ordered.sort(key=lambda child: (child.start, -child.length, -child.totals.payload))
    for child in ordered:
        if child.start > end:
            gap = why(child, child.start - end)
            regions.append(padding(f"{child.key}.gap", end, child.start, gap))
        if child.start < end and child.length:
            regions.append(replace(child, overlaid=True))
            if child.end > end:
                rest = Region("field", child.key, end, child.end - end, silent=True)
                regions.append(replace(rest, name=child.name, owner=child.owner))
        else:
            regions.append(child)
        end = max(end, child.end)
    if end < length:
        regions.append(padding(f"{key}.tail", end, length, why(None, length - end)))
    return tuple(sorted(regions, key=lambda region: region.start))


def in_bytes(bits: int) -> int | float:
    """Bits as bytes: a whole number unless bit-fields make it otherwise."""
    return bits / 8 if bits % 8 else bits // 8


def amount(bits: int) -> str:
    """A length in words, as in "12 bytes" or "3 bits"."""
    return counted(bits, "bit") if bits % 8 else counted(bits // 8, "byte")


def follows(before: str, align: int, after_gap: bool) -> str:
    """Why a member with this alignment starts where it does, after the one called `before`."""
    if after_gap:
        return f"it is at the next multiple of {align} after {before}"
    if align == 1:
        return f"it needs no alignment, so it follows {before} directly"
    return f"{before} ends on a multiple of {align}, so it follows directly"


def are(bits: int, participle: str) -> str:
    """A clause such as "12 bytes are skipped" or "1 byte is added"."""
    return f"{amount(bits)} {'is' if bits in (1, 8) else 'are'} {participle}"
