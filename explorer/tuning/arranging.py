"""Builds other trees for the fields that a step uses. Sparse nodes always stay as they are."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.errors import ArgumentError, TreeError, did_you_mean
from explorer.fields import Storage, live_storages
from explorer.fields.rebinding import PADDING, padding_in
from explorer.sandbox import Arrangement, Recording
from explorer.trees import PACKED_KINDS, Node, Place, Site, Tree
from explorer.tuning.branches import Child, anchor_of, branch_of, digits_of
from explorer.typeir import i32

Storages = tuple[Storage, ...]
_GAP_BYTES = 64  # A cache line.


def _edited(site: Site, gone: Collection[str], added: Mapping[int, list[Child]]) -> list[Child]:
    """A node without some places, and with more nodes before some sites. It goes too if empty."""
    if isinstance(site.node, Place):
        return [] if site.node.name in gone else [site.node]
    children: list[Child] = []
    for child in site.children:
        children += added.get(child.id, []) + _edited(child, gone, added)
    return [dataclasses.replace(site.node, children=tuple(children))] if children else []


def without(tree: Tree, gone: Collection[str]) -> Tree:
    """A tree less some places, and less the nodes that held only those."""
    return _tree(_branches(tree, gone))


def _branches(tree: Tree, gone: Collection[str]) -> list[Child]:
    """The children of a tree's root, without some places."""
    return [kept for top in tree.sites[0].children for kept in _edited(top, gone, {})]


def _tree(branches: Sequence[Child]) -> Tree:
    return Tree(Node("root", children=tuple(branches)))


def joined(storages: Storages) -> Tree:
    """One tree with the branches of all these, less their padding."""
    return _tree([b for each in storages for b in _branches(each.tree, padding_in(each))])


def storages_used(recording: Recording, caller: str) -> list[Storage]:
    """The user's storages that a step used. There must be some, and it must not have failed."""
    if recording.error:
        raise recording.error
    if not recording.storages:
        raise ArgumentError(
            f"the step launched no kernel that uses a field, so there is nothing to {caller}",
            help="the layout of an array cannot be changed",
        )
    return list(recording.storages)


def overlaid(tree: Tree, used: Sequence[Storage]) -> Arrangement:
    """The fields that `tree` names arranged as it says, and the others as they are."""
    tree = tree.with_places(lambda place: place.stored_as or place)
    names = {name for name in tree.places if not name.startswith(PADDING)}
    group = tuple(storage for storage in used if not names.isdisjoint(storage.tree.places))
    known = [name for storage in (*used, *live_storages()) for name in storage.tree.places]
    if name := min(names.difference(known), default=None):
        raise TreeError(
            f"the tree has a field `{name}`, but no field in use has that name",
            help=did_you_mean(name, known) or "trees are matched by name; see `name=` of `field`",
        )
    if not group:
        raise TreeError("the tree has none of the fields that the step uses")
    held = [name for each in group for name in each.tree.places.keys() - padding_in(each)]
    if name := min((name for name, count in Counter(held).items() if count > 1), default=None):
        raise TreeError(
            f"the step uses two fields called `{name}`", help="tell them apart with `name=`"
        )
    rest = [b for each in group for b in _branches(each.tree, {*tree.places, *padding_in(each)})]
    return {group: _tree([*_branches(tree, names.difference(held)), *rest])}


class Slot(NamedTuple):
    """Places can share cells if they have the same extents inside the same sparse node or root."""

    tree: int
    anchor: int
    axes: str
    extents: tuple[int, ...]


class Group(NamedTuple):
    """Places that share cells, and how those cells are ordered.

    `order` has the outermost axis first, and `tile` a size for each axis. With `split`
    the places take turns tile by tile. A padded group has a cache line after each row or after all.
    """

    slot: Slot
    places: tuple[str, ...]
    order: str
    tile: tuple[int, ...] = ()
    split: bool = False
    pads_rows: bool = False
    pads_end: bool = False


Design = tuple[Group, ...]


def is_plain(design: Design) -> bool:
    """Whether it has no tiles and no padding."""
    return not any(group.tile or group.pads_rows or group.pads_end for group in design)


class Space:
    """The trees that can be made of some storages by moving the dense places that a step uses.

    Storages under `root` become one tree, so that fields declared apart can come together.
    """

    def __init__(self, used: Sequence[Storage]) -> None:
        self.groups: list[Storages] = []
        for storage in sorted(used, key=lambda each: each.number):
            for number, group in enumerate(self.groups):
                if all(_can_merge(storage, other) for other in group):
                    self.groups[number] = (*group, storage)
                    break
            else:
                self.groups.append((storage,))
        self.trees = [joined(group) for group in self.groups]

    def current(self, touched: Collection[tuple[int, str]]) -> Design:
        """As near as a design can say it, how the touched places and their neighbours lie now."""
        design = []
        for number, tree in enumerate(self.trees):
            cells: dict[Site, list[Site]] = {}
            for site in tree.places.values():
                assert site.parent
                if site.parent.kind not in PACKED_KINDS:
                    cells.setdefault(site.parent, []).append(site)
            # Places that lie between touched ones must be free to move out of the way.
            branch = {site: branch_of(site) for site in tree.places.values()}
            busy = {branch[site] for site in branch if (number, site.label) in touched}
            for sites in cells.values():
                if branch[sites[0]] in busy and (group := _as_group(number, sites)):
                    design.append(group)
        return tuple(design)

    def place(self, group: Group, name: str) -> Place:
        place = self.trees[group.slot.tree].places[name].node
        assert isinstance(place, Place)
        return place

    def build(self, design: Design) -> Arrangement:
        """The space's trees, with the places that a design names moved as it says."""
        arrangement = {}
        taken = {name for tree in self.trees for name in tree.places}
        spare = (name for n in itertools.count() if (name := f"{PADDING}{n}") not in taken)
        for number, (storages, tree) in enumerate(zip(self.groups, self.trees, strict=True)):
            added: dict[int, list[Child]] = {}
            groups = [group for group in design if group.slot.tree == number]
            for group in groups:
                # It goes where its first place was, as it will when the source is edited.
                first = min(branch_of(tree.places[name]).id for name in group.places)
                added.setdefault(first, []).extend(self._nodes(group, spare))
            (root,) = _edited(tree.sites[0], {n for group in groups for n in group.places}, added)
            arrangement[storages] = _tree(root.children)
        return arrangement

    def _nodes(self, group: Group, spare: Iterator[str]) -> list[Child]:
        axes, order = group.slot.axes, group.order
        whole = dict(zip(axes, group.slot.extents, strict=True))
        cells: list[Child] = [self.place(group, name) for name in group.places]

        def gap() -> Child:
            return Node("dense", order[-1], (_GAP_BYTES // i32.width,), (Place(next(spare), i32),))

        if group.tile:
            tile = dict(zip(axes, group.tile, strict=True))
            parts = [[cell] for cell in cells] if group.split else [cells]
            tiles = [_dense(order, tile, part) for part in parts]
            branch = _dense(order, {axis: whole[axis] // tile[axis] for axis in axes}, tiles)
        elif group.pads_rows:
            branch = _dense(order[:-1], whole, [_dense(order[-1], whole, cells), gap()])
        else:
            branch = _dense(order, whole, cells)
        return [branch, gap()] if group.pads_end else [branch]


def _can_merge(one: Storage, other: Storage) -> bool:
    """Whether both are under `root`, and no field of one has the name of a field of the other."""
    families = [
        {name.partition(".")[0] for name in each.tree.places.keys() - padding_in(each)}
        for each in (one, other)
    ]
    return one.under_root and other.under_root and families[0].isdisjoint(families[1])


def _dense(order: str, extents: Mapping[str, int], children: list[Child]) -> Child:
    # Within one node the axes always run in alphabetical order.
    for axes in reversed([order] if list(order) == sorted(order) else list(order)):
        children = [Node("dense", axes, tuple(extents[axis] for axis in axes), tuple(children))]
    return children[0]


def _as_group(tree: int, sites: list[Site]) -> Group | None:
    """The group for the places of one node. There is none if they have a single cell."""
    site, anchor = sites[0], anchor_of(sites[0])
    digits = digits_of(site)
    axes = "".join(sorted({axis for axis, _ in digits}))
    extents = tuple(math.prod(n for a, n in digits if a == axis) for axis in axes)
    if math.prod(extents) == 1:
        return None
    innermost = tuple(dict(digits)[axis] for axis in axes)
    # An axis that is split goes where its innermost digit is.
    order = "".join(dict.fromkeys(axis for axis, _ in reversed(digits)))[::-1]
    names = tuple(each.label for each in sites)
    slot = Slot(tree, anchor.id, axes, extents)
    return Group(slot, names, order, () if innermost == extents else innermost)
