"""The arrangements that are worth a try."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial

from explorer.tuning.arranging import Design, Group, Space
from explorer.tuning.branches import connected

# The loops that use each place, which is known by its tree's number and its name.
Uses = Mapping[tuple[int, str], frozenset[int]]
Moves = Callable[[Space, Design, Uses], Iterator[Design]]
_TILES = {1: (8, 16, 64), 2: (4, 8, 16, 32, 64), 3: (4, 8, 16)}


def groupings(space: Space, current: Design, uses: Uses) -> list[Design]:
    """Ways to share cells. In each, the places for which some key is equal lie together."""

    def regrouped(key: Callable[[Group, str], Hashable]) -> Design:
        groups: dict[Hashable, Group] = {}
        for group in current:
            for name in group.places:
                label = group.slot, key(group, name)
                found = groups.get(label) or Group(group.slot, (), group.order)
                groups[label] = found._replace(places=(*found.places, name))
        return tuple(groups.values())

    designs = [
        regrouped(lambda group, name: name),  # SoA
        regrouped(lambda group, name: None),  # AoS
        regrouped(lambda group, name: uses.get((group.slot.tree, name))),  # By loop
        regrouped(lambda group, name: (group.slot.tree, name) in uses),  # Used apart from unused
        regrouped(lambda group, name: space.place(group, name).field_name),  # By field
        regrouped(lambda group, name: group.places),  # As now
    ]
    return list(dict.fromkeys(designs))


def _orders(axes: str) -> list[str]:
    """Every order of a few axes. Of many, the reverse and those that move one axis innermost."""
    if len(axes) <= 3:
        return ["".join(order) for order in itertools.permutations(axes)]
    return [axes[::-1], *(axes.replace(axis, "") + axis for axis in axes)]


def _by_field(space: Space, design: Design, uses: Uses) -> list[list[Group]]:
    """The groups in use, with those that start with parts of the same field together."""
    fields: dict[Hashable, list[Group]] = {}
    for group in design:
        if any((group.slot.tree, name) in uses for name in group.places):
            key = group.slot, space.place(group, group.places[0]).field_name
            fields.setdefault(key, []).append(group)
    return list(fields.values())


def _used(space: Space, design: Design, uses: Uses) -> list[Group]:
    return [group for groups in _by_field(space, design, uses) for group in groups]


def _changed(design: Design, groups: list[Group], change: Callable[[Group], Group]) -> Design:
    return tuple(change(group) if group in groups else group for group in design)


def reorderings(space: Space, design: Design, uses: Uses) -> Iterator[Design]:
    """The design with another order of axes, for all fields over those axes or for one."""
    fields = _by_field(space, design, uses)
    for axes in dict.fromkeys(group.slot.axes for group in design):
        chosen = [groups for groups in fields if groups[0].slot.axes == axes]
        for groups in [[group for each in chosen for group in each], *chosen]:
            for order in _orders(axes):
                yield _changed(design, groups, partial(Group._replace, order=order))


def splittings(space: Space, design: Design, uses: Uses) -> Iterator[Design]:
    """The design with an array for each member of one group."""
    for at, group in enumerate(design):
        if len(group.places) > 1 and group in _used(space, design, uses):
            apart = (Group(group.slot, (name,), group.order) for name in group.places)
            yield (*design[:at], *apart, *design[at + 1 :])


def _largest_divisor(extent: int, most: int) -> int:
    return next(size for size in range(most, 0, -1) if extent % size == 0)


def _tiled(size: int, split: bool, rows_only: bool = False) -> Callable[[Group], Group]:
    """A change to tiles of this side, which leaves alone a group that they would not suit."""

    def change(group: Group) -> Group:
        slot = group.slot
        if (split and len(group.places) == 1) or (len(slot.axes) == 1 and not split):
            return group
        if not rows_only and size not in _TILES.get(len(slot.axes), ()):
            return group
        tile = tuple(
            1 if rows_only and axis != group.order[-1] else _largest_divisor(extent, size)
            for axis, extent in zip(slot.axes, slot.extents, strict=True)
        )
        if max(tile) == 1 or tile == slot.extents:
            return group
        return group._replace(tile=tile, split=split, pads_rows=False)

    return change


def tilings(space: Space, design: Design, uses: Uses) -> Iterator[Design]:
    """The design in tiles of each size, and with its members taking turns in blocks."""
    return _tilings(design, _used(space, design, uses))


def _tilings(design: Design, chosen: list[Group]) -> Iterator[Design]:
    for size in (8, 16, 4, 32, 64):
        yield _changed(design, chosen, _tiled(size, split=False))
        if size in _TILES[1]:
            yield _changed(design, chosen, _tiled(size, split=True, rows_only=True))
            yield _changed(design, chosen, _tiled(size, split=True))


def neighbours(space: Space, design: Design, uses: Uses) -> Iterator[Design]:
    """Designs that differ in one thing: padding, member order, axis order or tiles."""
    fields, first_use = _by_field(space, design, uses), {home: n for n, home in enumerate(uses)}
    used = _used(space, design, uses)

    def with_padded_rows(group: Group) -> Group:
        return group._replace(pads_rows=len(group.order) > 1 and not group.tile)

    def widest_first(group: Group) -> Group:
        places = sorted(group.places, key=lambda name: -space.place(group, name).dtype.width)
        return group._replace(places=tuple(places))

    def in_order_of_use(group: Group) -> Group:
        places = sorted(group.places, key=lambda n: first_use.get((group.slot.tree, n), len(uses)))
        return group._replace(places=tuple(places))

    def untiled(group: Group) -> Group:
        return group._replace(tile=(), split=False)

    for change in (with_padded_rows, widest_first, in_order_of_use, untiled):
        yield _changed(design, used, change)
    yield _changed(design, used[:-1], lambda group: group._replace(pads_end=True))
    yield from reorderings(space, design, uses)
    yield from _tilings(design, used)
    yield from splittings(space, design, uses)
    for groups in fields if 1 < len(fields) <= 4 else ():
        yield _changed(design, groups, with_padded_rows)
        yield from _tilings(design, groups)


def reversions(space: Space, design: Design, current: Design) -> Iterator[Design]:
    """The design with one of its changes undone: some fields lie again as they do now."""

    def homes(group: Group) -> set[tuple[int, str]]:
        fields = (space.place(group, name).field_name for name in group.places)
        return {(group.slot.tree, field.partition(".")[0]) for field in fields}

    for fields in connected(map(homes, (*current, *design))):
        kept = [group for group in design if not homes(group) <= fields]
        undone = [group for group in current if homes(group) <= fields]
        if {*kept, *undone} != set(design):
            yield (*kept, *undone)
