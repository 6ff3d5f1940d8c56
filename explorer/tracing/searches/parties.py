"""Works out, before a launch runs, which of its points could race with which."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from explorer.errors import Source
from explorer.tracing.access_recorder import Point, Subject
from explorer.tracing.searches.shadows import (
    MASK_BITS,
    OFFSET,
    OWNER,
    PARTY,
    POINT_COLUMNS,
    SHIFT,
    TILE_BITS,
    UNITS,
    WRITES,
)


class Party(NamedTuple):
    """One line's reads, writes, or updates of one kind, of one field."""

    source: Source
    line: int
    kind: str
    combine: str | None
    field: str
    tree: int  # Tells apart fields that share a name.


def party_of(point: Point) -> Party:
    span, subject = point.span, point.subject
    return Party(span.source, span.line, point.kind, point.combine, subject.field, subject.tree)


def can_race(one: Party, other: Party) -> bool:
    """Whether their order on one cell can matter. Updates of the same kind commute."""
    if one.kind == other.kind == "atomic":
        return _family(one) != _family(other)
    return not one.kind == other.kind == "read"


def _family(update: Party) -> str | None:
    return "add" if update.combine == "sub" else update.combine


class Tables:
    """What `shadows.search` is told of a launch's points. `number_of` gives a pair its number."""

    def __init__(
        self, points: Sequence[Point], rank: int, number_of: Callable[[Party, Party], int]
    ) -> None:
        groups = [(group, parties) for group in _groups(points) if (parties := _parties(group))]
        self.is_empty = not groups
        most = max((len(parties) for _, parties in groups), default=1)
        self.masks = -(-most // MASK_BITS)
        self.points = np.zeros((len(points), len(POINT_COLUMNS)), np.int64)
        self.points[:, PARTY] = -1
        self.axes = np.zeros((len(points), rank, 3), np.int64)
        self.pair_of = np.full((len(points), self.masks * MASK_BITS), -1, np.int32)
        self._owners: dict[Subject, int] = {}  # The first point of each.
        for group, parties in groups:
            unit = min(point.subject.dtype.width for point in group.values())
            pairs = {
                one: [number_of(one, other) if can_race(one, other) else -1 for other in parties]
                for one in parties
            }
            for number, point in group.items():
                if (party := party_of(point)) in pairs:
                    self.pair_of[number, : len(parties)] = pairs[party]
                    self._describe(number, point, parties.index(party), unit)
        bits = np.packbits(self.pair_of >= 0, axis=1, bitorder="little")
        self.rivals = bits.view("<i4")

    def _describe(self, number: int, point: Point, party: int, unit: int) -> None:
        row, subject = self.points[number], point.subject
        row[[PARTY, WRITES, UNITS]] = party, point.kind != "read", 1
        if subject.site:
            row[OWNER] = first = self._owners.setdefault(subject, number)
            for axis, tiling in enumerate(
                _tiling(subject) if first == number else self.axes[first]
            ):
                self.axes[number, axis] = tiling
        else:
            units, shift = subject.dtype.width // unit, unit.bit_length() - 1
            row[[OWNER, SHIFT, UNITS, OFFSET]] = -1, shift, units, subject.offset


def _groups(points: Sequence[Point]) -> list[dict[int, Point]]:
    """The points that could meet: those on the same memory in the same parallel loop."""
    in_any_loop = {point.memory for point in points if point.loop is None}
    groups: dict[Hashable, dict[int, Point]] = defaultdict(dict)
    for number, point in enumerate(points):
        if point.loop != 0:
            groups[point.memory, None if point.memory in in_any_loop else point.loop][number] = (
                point
            )
    return list(groups.values())


def _parties(group: dict[int, Point]) -> list[Party]:
    """Those that have a rival."""
    every = list(dict.fromkeys(map(party_of, group.values())))
    return [one for one in every if any(can_race(one, other) for other in every)]


def _tiling(subject: Subject) -> list[tuple[int, int, int]]:
    """A dense field's tiles are runs of cells. A sparse field's are cubes, as its blocks are."""
    assert subject.layout
    room = [(size - 1).bit_length() for size in subject.shape]
    turns = [(bit, axis) for axis in reversed(range(len(room))) for bit in range(room[axis])]
    # An element is counted by its number, which must be the same for all of its components.
    places = subject.layout.tree.places.values()
    if any(
        each.is_sparse and getattr(each.node, "field_name", "") == subject.field for each in places
    ):
        turns.sort(key=lambda turn: turn[0])
    bits = [sum(turn[1] == axis for turn in turns[:TILE_BITS]) for axis in range(len(room))]
    shifts = itertools.accumulate(bits, initial=0)
    # An offset can make an axis reach into one more tile.
    tiles = [(size >> each) + 2 for size, each in zip(subject.shape, bits, strict=True)]
    strides = np.cumprod([1, *tiles], dtype=np.int64).tolist()  # It may wrap, as a hash does.
    return list(zip(bits, shifts, strides, strict=False))
