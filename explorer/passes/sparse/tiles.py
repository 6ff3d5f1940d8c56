"""Emits the tiles of a block: local arrays that hold its cells, and those of its halo."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product

from explorer.ir import Const, Local, Loop, Value, const, ops
from explorer.passes.analyses.facts import number
from explorer.passes.lowering.cell_loops import Index
from explorer.passes.lowering.tree_walk import Address, TreeWalk
from explorer.passes.sparse.halos import Halo, block_depth, block_shape
from explorer.passes.target import Binding
from explorer.typeir import i32, u8, u32

_SHORTEST_VECTOR = 4
Bounds = tuple[Value, Value]


class Tiles:
    """The tiles of one halo, for the block whose first cell is at `start`, counted from zero."""

    def __init__(self, halo: Halo, tree: TreeWalk, start: Index) -> None:
        self.halo = halo
        self.tree = tree
        self.b = tree.b
        self.start = start
        self.size, self.reach, self.shape = block_shape(halo.leaf), halo.reach, halo.shape
        # A variable starts as zeros, which is what a missing neighbour holds.
        self.slots = {
            place: self.b.variable("tile", Local(type, (math.prod(self.shape),)))
            for place, type in halo.places.items()
        }

    def position(self, index: Index) -> Value:
        """Where in a tile the cell with this index is."""
        b = self.b
        return self.flat([b.op(ops.SUB, *pair) for pair in zip(index, self.start, strict=True)])

    def flat(self, from_start: Sequence[Value]) -> Value:
        b = self.b
        position: Value = const(0, i32)
        for entry, size, (low, _) in zip(from_start, self.shape, self.reach, strict=True):
            position = b.plus(b.times(position, size), b.plus(entry, -low))
        return position

    def fill(self) -> None:
        """Copy from each neighbour. This is one loop, since code takes time to compile."""
        wanted = self.halo.neighbours()
        ranges = [range(min(row), max(row) + 1) for row in zip(*wanted, strict=True)]
        bounds = [(const(each.start, i32), const(each.stop, i32)) for each in ranges]
        self.nest(bounds, partial(self.copy_if_wanted, wanted, ranges), "side")

    def nest(
        self, bounds: Sequence[Bounds], body: Callable[[Index], None], name: str, outer: Index = ()
    ) -> None:
        """A loop for each pair of bounds, unless it has one turn."""
        if not bounds:
            body(outer)
            return
        (begin, end), rest = bounds[0], bounds[1:]
        if isinstance(begin, Const) and number(end) == begin.value + 1:
            self.nest(rest, body, name, (*outer, begin))
        else:
            self.b.loop(begin, end, lambda at: self.nest(rest, body, name, (*outer, at)), name=name)

    def copy_if_wanted(
        self, wanted: set[tuple[int, ...]], ranges: Sequence[range], sides: Index
    ) -> None:
        """Find the neighbour so many blocks away along each axis, if it is in bounds and read."""
        b, tree, leaf = self.b, self.tree, self.halo.leaf
        shifts = [b.times(side, size) for side, size in zip(sides, self.size, strict=True)]
        first = [b.plus(*pair) for pair in zip(self.start, shifts, strict=True)]
        tests = [b.op(ops.WITHIN, entry, 0, n) for entry, n in zip(first, leaf.shape, strict=True)]
        every = list(product(*ranges))
        if len(wanted) < len(every):
            count: Value = const(0, i32)
            for side, numbers in zip(sides, ranges, strict=True):
                count = b.plus(b.times(count, len(numbers)), b.plus(side, -numbers.start))
            bits = const(sum(1 << every.index(each) for each in wanted), u32)
            tests.append(b.op(ops.NE, b.op(ops.AND, b.op(ops.SHR, bits, b.cast(count, u32)), 1), 0))

        def find() -> None:
            levels, copy = leaf.levels[: block_depth(leaf)], partial(self.copy, shifts, ranges[-1])
            tree.find(leaf, levels, first, tree.root(), copy)

        b.when(reduce(partial(b.op, ops.AND), tests), find)

    def copy(self, shifts: Sequence[Value], row_sides: range, block: Address) -> Sequence[Value]:
        """Copy the part of a neighbour that lies in the tile. It is `shifts` cells away."""
        b = self.b
        *rows, (begin, end) = (self.overlap(axis, shift) for axis, shift in enumerate(shifts))
        # A row is of one of a few lengths, and each gets a loop, so that it can be a vector.
        size, (low, high) = self.size[-1], self.reach[-1]
        lengths = {min(size + high - n * size, size) - max(low - n * size, 0) for n in row_sides}

        def copy_cell(within: Index) -> None:
            position = self.flat([b.plus(*pair) for pair in zip(shifts, within, strict=True)])
            for place, slot in self.slots.items():
                b.emit(ops.SET, (slot, position, self.fetch(place, within, block)))

        def copy_row(choices: Sequence[int], row: Index) -> None:
            length, *others = choices
            if others:
                is_this = b.op(ops.EQ, b.op(ops.SUB, end, begin), length)
                b.branch(is_this, lambda: copy_row([length], row), lambda: copy_row(others, row))
            elif length == 1:
                copy_cell((*row, begin))
            else:
                first = const(0, i32) if length == size else begin
                loop = Loop(parallel=length >= _SHORTEST_VECTOR)
                b.loop(0, length, lambda at: copy_cell((*row, b.plus(first, at))), (), loop, "at")

        self.nest(rows, partial(copy_row, sorted(lengths, reverse=True)), "at")
        return ()

    def fetch(self, place: Binding, within: Index, block: Address) -> Value:
        """A place's value in a cell of a block, or whether a node's cell is active."""
        b, tree, site = self.b, self.tree, self.tree.layout.tree.sites[place.site]
        levels = site.levels[block_depth(site) :]
        if site.kind == "place":
            address = tree.inside(site, levels, within, block)
            return tree.load(site, address, self.halo.places[place])
        # Unlike shifts, these divisions can be undone, and then a row of eight loads one byte.
        cell = tree.cell_number(levels[0], within, site)
        mask = tree.table(site, tree.container(site, block))
        byte = tree.load(site, tree.step(mask, b.op(ops.FLOORDIV, cell, 8), 1), u8)
        bits = b.op(ops.SHR, b.cast(byte, u32), b.cast(b.op(ops.MOD, cell, 8), u32))
        return b.op(ops.NE, b.op(ops.AND, bits, 1), 0)

    def overlap(self, axis: int, shift: Value) -> Bounds:
        """The cells along an axis that are in the tile, of a block that is `shift` cells away."""
        b, size, (low, high) = self.b, self.size[axis], self.reach[axis]
        if isinstance(shift, Const):
            first, last = max(low - shift.value, 0), min(size + high - shift.value, size)
            return const(first, i32), const(last, i32)
        begin, end = b.op(ops.SUB, low, shift), b.op(ops.SUB, size + high, shift)
        return b.op(ops.MAX, begin, 0), b.op(ops.MIN, end, size)
