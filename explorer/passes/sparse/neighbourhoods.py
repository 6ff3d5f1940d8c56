"""Finds the accesses of one region whose cells are a constant way apart in one pointer tree."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from explorer.ir import Op, Region, Value, const, ops
from explorer.ir.queries import index_of
from explorer.passes.analyses.effects import may_deactivate
from explorer.passes.analyses.facts import Facts
from explorer.passes.sparse.changes import (
    last_of_kind,
    place_of,
    sites_written,
    with_inner_ops,
)
from explorer.passes.target import Binding, Target
from explorer.trees import Site
from explorer.typeir import i32

Cell = tuple[int, ...]  # The constant part of each entry of an index.
# What could stop the kernel between two writes, or see that a block was activated early.
_ONLOOKERS = (ops.CHECK, ops.APPEND, ops.IS_ACTIVE, ops.ADDRESS, ops.WHILE)


@dataclass(eq=False)
class Neighbourhood:
    """Reads, or else writes, of `cells` in the blocks of one `pointer` node, in order of first use.

    `leaf` is one of their places; all are indexed alike. Writes are `watched` if anything between
    them could tell that a block was activated before its turn.
    """

    tree: int
    pointer: Site
    leaf: Site
    activates: bool
    cells: dict[Cell, list[Op]] = field(default_factory=dict)
    watched: bool = False
    tests: set[Hashable] = field(default_factory=set)  # The bounds tests of its cells so far.
    awaited: list[Hashable] = field(default_factory=list)  # What has been checked since the last.

    def block_size(self, axis: int) -> int:
        name = self.leaf.axes[axis]
        return self.leaf.extents[name] // self.pointer.extents.get(name, 1)

    def ends(self) -> dict[int, tuple[int, int]]:
        """The first and last offset along each axis on which those two stand for the rest.

        The cells must fill a box, and come as they would from a nest of loops that count upward.
        """
        cells = list(self.cells)
        offsets = [sorted(set(column)) for column in zip(*cells, strict=True)]
        if self.watched or len(cells) != math.prod(map(len, offsets)):
            return {}
        # The slowest axis is the one that stays longest at its first offset.
        axes = sorted(range(len(offsets)), key=lambda axis: [cell[axis] for cell in cells])
        in_order = product(*(offsets[axis] for axis in axes))
        if [tuple(cell[axis] for axis in axes) for cell in cells] != list(in_order):
            return {}
        return {
            axis: (row[0], row[-1])
            for axis, row in enumerate(offsets)
            if len(row) > 2 and row[-1] - row[0] <= self.block_size(axis)
        }


class Member(NamedTuple):
    group: Neighbourhood
    cell: Cell


class Finder:
    """A search of one region at a time."""

    def __init__(self, facts: Facts, target: Target) -> None:
        self.facts = facts
        self.target = target
        self.open: dict[Hashable, Neighbourhood] = {}

    def members(self, region: Region, loop: Op | None) -> dict[int, Member]:
        """The accesses that have company, by their position. The region may be in an `each`."""
        self.open, found = {}, {}
        for position, op in enumerate(region.ops):
            if op.kind.effect == "pure":
                continue
            place = place_of(op, self.target)
            if place and op.kind is not ops.IS_ACTIVE and (member := self.join(op, place, loop)):
                found[position] = member
            for inner in with_inner_ops(op) if self.open else ():
                self.pass_by(inner, is_nested=inner is not op)
        return {
            position: member
            for position, member in found.items()
            if len(member.group.cells) > 1 or len(member.group.cells[member.cell]) > 1
        }

    def join(self, op: Op, place: Binding, loop: Op | None) -> Member | None:
        leaf, index = self.target.site(place), index_of(op)
        pointer = last_of_kind(leaf, "pointer")
        if not pointer or last_of_kind(leaf, "dynamic") or any(v.type is not i32 for v in index):
            return None
        if loop and index == loop.regions[0].params:
            visited = self.target.bound(loop.attr.target)[0]
            if visited.tree == place.tree and pointer in self.target.site(visited).path:
                return None  # The loop has found this block already.
        forms, activates = [self.facts.linear(entry) for entry in index], op.kind is not ops.READ
        terms = tuple(frozenset(form.terms.items()) for form in forms)
        key = (place.tree, pointer, leaf.axes, leaf.shape, leaf.origin, terms, activates)
        if key not in self.open:
            self.open[key] = Neighbourhood(place.tree, pointer, leaf, activates)
        group, cell = self.open[key], tuple(form.constant for form in forms)
        group.cells.setdefault(cell, []).append(op)
        for entry, low, size in zip(index, leaf.origin, leaf.shape, strict=True):
            group.tests.add((entry, const(low, i32), const(low + size, i32)))
        if not group.tests.issuperset(group.awaited):
            group.watched = True
        group.awaited.clear()
        return Member(group, cell)

    def pass_by(self, op: Op, is_nested: bool) -> None:
        """Close the neighbourhoods whose blocks an op may change, and note what it may see."""
        if may_deactivate(op):
            self.open = {}
        written = set(sites_written(op, self.target))
        for key, group in list(self.open.items()):
            if not group.activates:
                if (group.tree, group.pointer.id) in written:
                    del self.open[key]
            elif op.kind is ops.CHECK and not is_nested:
                group.awaited += map(self.bounds_tested, self.facts.conjuncts(op.operands[0]))
            elif op.kind in _ONLOOKERS:
                group.awaited.append(None)

    def bounds_tested(self, test: Value) -> Hashable:
        op = self.facts.definitions.get(test)
        return op.operands if op and op.kind is ops.WITHIN else None
