"""Partial redundancy elimination, for the walks down a pointer tree.

Left to itself, each access walks from the root: once for each component of a vector, and again for
the next field of the same cell. Here the accesses to one cell share a walk, and its reads share one
test for null.

Nearby cells share too. If cells span no more than a block along an axis, each lies in the block of
the first or in that of the last, and a `select` says which. So the 27 cells round a particle take
the 8 walks to their corners. The walk to a last cell is made early, before its index is checked, so
that index is clamped. In the example, `x` is in blocks of four cells.

It is safe because a block keeps its address until it is deactivated, and no walk is shared across
an op that could deactivate it, nor a read's across a write that could fill it. A block is activated
early only if the kernel is sure to get there: the cells come in order, only their own checks lie
between them, and a clamped index falls in a block that is active already.

Before:

    field x[16]: f32

    kernel spread(%i: i32):
      %left: i32 = add %i, 2
      %middle: i32 = add %i, 3
      %right: i32 = add %i, 4
      %a: f32 = read x[%left]
      %b: f32 = read x[%middle]
      %c: f32 = read x[%right]
      print "{} {} {}", %a, %b, %c

After:

    field x[16]: f32  {layout="3d57f262"}
    area pointer: tree 0, site 1, align 4
    area x: tree 0, site 3, align 4

    kernel spread(%i: i32):  {threads=4}
      %left: i32 = add %i, 2
      %middle: i32 = add %i, 3
      %right: i32 = add %i, 4
      %0: ptr = tree 0
      %1: i32 = floordiv %left, 4
      %2: i64 = widen %1
      %3: i64 = mul %2, 8
      %4: i64 = add %3, 32
      %5: ptr = load pointer [%0 + %4]
      %6: i32 = mod %left, 4
      %7: i64 = widen %6
      %8: i64 = mul %7, 4
      %9: u1 = ne %5, null
      %10: f32 = if %9:
        %11: f32 = load x [%5 + %8]
        yield %11
      else:
        yield 0.0
      %12: i32 = min %left, 13
      %13: i32 = add %12, 2
      %14: i32 = floordiv %13, 4
      %15: i64 = widen %14
      %16: i64 = mul %15, 8
      %17: i64 = add %16, 32
      %18: ptr = load pointer [%0 + %17]
      %19: u1 = lt %6, 3
      %20: ptr = select %19, %5, %18
      %21: i32 = mod %middle, 4
      %22: i64 = widen %21
      %23: i64 = mul %22, 4
      %24: u1 = ne %20, null
      %25: f32 = if %24:
        %26: f32 = load x [%20 + %23]
        yield %26
      else:
        yield 0.0
      %27: i32 = mod %right, 4
      %28: i64 = widen %27
      %29: i64 = mul %28, 4
      %30: u1 = ne %18, null
      %31: f32 = if %30:
        %32: f32 = load x [%18 + %29]
        yield %32
      else:
        yield 0.0
      print "{} {} {}", %10, %25, %31
"""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Op, Program, Region, Value, const, ops
from explorer.ir.queries import index_of
from explorer.passes.analyses.facts import facts_of
from explorer.passes.lowering.cell_loops import Index
from explorer.passes.lowering.lower_access import Lowering, marked
from explorer.passes.lowering.tree_walk import Address, TreeWalk
from explorer.passes.rewriter import Results
from explorer.passes.sparse.changes import place_of, uses_kind
from explorer.passes.sparse.neighbourhoods import Cell, Finder, Member, Neighbourhood
from explorer.passes.target import Binding, Target
from explorer.trees import Site


def share_walks(program: Program, target: Target) -> Program:
    """The components and fields of a cell share one walk down a pointer tree, and the cells of a
    small box share the walks to its corners."""
    if not uses_kind(target, "pointer"):
        return program
    sharers = {each.name: _Sharer(each.body, target) for each in program.all_functions}
    shared = program.rewritten(lambda function: sharers[function.name].function(function))
    return marked(shared, target) if any(each.blocks for each in sharers.values()) else program


class _Blocks:
    """An emitter of the addresses of a neighbourhood's blocks. `index` is its first cell's."""

    def __init__(self, group: Neighbourhood, tree: TreeWalk, index: Index) -> None:
        self.group = group
        self.tree = tree
        self.b = tree.b
        self.index = index
        self.first = next(iter(group.cells))
        self.ends = group.ends()
        self.found: dict[Cell, Value] = {}
        self.values: dict[tuple[Cell, Binding], Value] = {}  # What has been read.
        self.activated: dict[tuple[Cell, Site | None], Address] = {}  # By the node above a place.

    def middle_axis(self, cell: Cell) -> int | None:
        """An axis on which a cell lies between two others that stand for it."""
        return next((axis for axis, ends in self.ends.items() if cell[axis] not in ends), None)

    def of(self, cell: Cell) -> Value:
        if cell not in self.found:
            axis = self.middle_axis(cell)
            self.found[cell] = self.walk_to(cell) if axis is None else self.choose(cell, axis)
        return self.found[cell]

    def choose(self, cell: Cell, axis: int) -> Value:
        b, size = self.b, self.group.block_size(axis)
        first, last = (self.of((*cell[:axis], end, *cell[axis + 1 :])) for end in self.ends[axis])
        within = b.op(ops.MOD, self.index[axis], size)
        is_in_first = b.op(ops.LT, within, size - (cell[axis] - self.first[axis]))
        return b.op(ops.SELECT, is_in_first, first, last)

    def walk_to(self, cell: Cell) -> Value:
        b, leaf, index = self.b, self.group.leaf, []
        for axis, entry in enumerate(self.index):
            distance = cell[axis] - self.first[axis]
            if distance and axis in self.ends:
                entry = b.op(ops.MIN, entry, leaf.shape[axis] - 1 - distance)
            index.append(b.plus(entry, distance))
        levels = leaf.levels[: self.group.pointer.depth]
        if self.group.activates:
            return self.tree.activate(leaf, levels, index, self.tree.root()).base
        return self.tree.find_block(leaf, levels, index)


class _Sharer(Lowering):
    def __init__(self, body: Region, target: Target) -> None:
        super().__init__(target)
        self.finder = Finder(facts_of(body), target)
        self.field_loop: Op | None = None  # The `each` that we are in.
        self.member: Member | None = None  # What the op that is visited next is one of.
        self.blocks: dict[Neighbourhood, _Blocks] = {}

    def rewrite(self, region: Region) -> Region:
        members = self.finder.members(region, self.field_loop)

        def one_by_one(*_: Value) -> Sequence[Value]:
            for position, op in enumerate(region.ops):
                self.member = members.get(position)
                self.inline(Region((), (op,), ()))
            return self.inline(region._replace(ops=()))

        return self.region(region.params, one_by_one) if members else super().rewrite(region)

    def visit(self, op: Op) -> Results:
        member, self.member = self.member, None
        if op.kind is ops.EACH:
            self.field_loop = op
            results = self.keep(op)
            self.field_loop = None
            return results
        if member is None:
            return None
        group, cell = member
        self.explain(op, member)
        index = self.from_zero(index_of(op), group.leaf)
        if group not in self.blocks:
            self.blocks[group] = _Blocks(group, self.walks[group.tree], index)
        blocks = self.blocks[group]
        if group.activates:
            return self.write(op, blocks, cell, index)
        if (cell, self.place(op)) not in blocks.values:
            self.read_all(blocks, cell, index)
        return [blocks.values[cell, self.place(op)]]

    def explain(self, op: Op, member: Member) -> None:
        blocks, cell = self.blocks.get(member.group), member.cell
        if blocks and cell in blocks.found:
            self.because(op, "same_block", "Its block has been found already.")
        elif blocks and blocks.middle_axis(cell) is not None:
            reason = "It lies between two other cells, so its block is one of theirs."
            self.because(op, "between_cells", reason)
        else:
            reason = "It walks down to a block of `{}`, for other accesses to use too."
            self.because(op, "walk_to_block", reason, member.group.pointer.label)

    def place(self, op: Op) -> Binding:
        place = place_of(op, self.target)
        assert place
        return place

    def read_all(self, blocks: _Blocks, cell: Cell, index: Index) -> None:
        """The first read of a cell loads what all of its reads want."""
        tree, depth = blocks.tree, blocks.group.pointer.depth
        wanted = {self.place(each): each.result.type for each in blocks.group.cells[cell]}
        block, sites = blocks.of(cell), [self.target.site(place) for place in wanted]
        # The offsets are worked out before the test, so that nearby cells can share their parts.
        found = [tree.inside(site, site.levels[depth:], index, Address(block)) for site in sites]
        rows = list(zip(sites, map(tree.operands, found), wanted.values(), strict=True))

        def load(_: Address) -> list[Value]:
            return [self.value(ops.LOAD, at, type, tree.memory(site)) for site, at, type in rows]

        loaded = tree.unless_null(block, load, [const(0, type) for type in wanted.values()])
        blocks.values.update(zip([(cell, place) for place in wanted], loaded, strict=True))

    def write(self, op: Op, blocks: _Blocks, cell: Cell, index: Index) -> Results:
        tree, site = blocks.tree, self.target.site(self.place(op))
        depth, key = blocks.group.pointer.depth, (cell, site.parent)
        if op.kind is ops.ACTIVATE:
            tree.activate(site, site.levels[depth:], index, Address(blocks.of(cell)))
            return ()
        if key not in blocks.activated:
            levels = site.levels[depth:-1]
            blocks.activated[key] = tree.activate(site, levels, index, Address(blocks.of(cell)))
        address = tree.container(site, blocks.activated[key])
        return self.touch(op, tree.operands(address), tree.memory(site))
