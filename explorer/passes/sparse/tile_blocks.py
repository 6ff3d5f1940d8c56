"""Tiling with ghost cells, for stencils on sparse grids.

In a loop over a sparse field, `u[i - 1, j]` is usually in the same block as `u[i, j]`, but not
always. So each such read walks from the root, and no two lanes of a vector could share the walk.

Here each block is first copied into a local array, its tile, with a halo of the cells round it that
the loop reads. That takes one walk for each neighbouring block. A read is then a fixed distance from
the loop's own cell in the tile, with no test and no division, and a row of the block vectorises as
a dense one does. A bitmasked block is visited by rows too, under its mask.

It is safe because the tile holds what the field does. It starts as zeros, as a neighbour that is
missing would be, and activating that neighbour changes no value. The loop may write to a tiled
field only at its own cell, and that write goes to both. The checks of the indices all stay.

Before:

    field u[8]: f32
    field slope[8]: f32

    kernel differences():
      parallel for %i in u:
        %next: i32 = add %i, 1
        %right: i32 = min %next, 7
        %a: f32 = read u[%i]
        %b: f32 = read u[%right]
        %rise: f32 = sub %b, %a
        write slope[%i], %rise

After:

"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from explorer.ir import Loop, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import index_of
from explorer.passes.analyses.facts import facts_of
from explorer.passes.lowering.cell_loops import CellLoops, Cells, Index, Visit
from explorer.passes.lowering.lower_access import Lowering, marked
from explorer.passes.lowering.tree_walk import Address, TreeWalk
from explorer.passes.rewriter import Results
from explorer.passes.sparse.changes import may_deactivate, place_of
from explorer.passes.sparse.halos import Halo, block_depth, halos_of, has_blocks
from explorer.passes.sparse.tiles import Tiles
from explorer.passes.target import Binding, Target
from explorer.trees import Level, Site
from explorer.typeir import i64, u32

# The tiles of a loop should stay in the nearest cache, and those of a kernel must fit on the stack.
_MOST_BYTES = 48 << 10
_SHARE_OF_STACK = 8


def tile_blocks(program: Program, target: Target) -> Program:
    """A stencil on a sparse grid copies each block, with a halo from its neighbours, into a local
    array. The neighbours are found once a block, and the rows of the block can be vectorised."""
    body = program.kernel.body
    if not any(op.kind is ops.EACH and has_blocks(_visited(op, target)) for op in body.ops):
        return program
    # `limit_calls` has given the whole stack to any functions.
    tiler = _Tiler(body, target, 0 if program.functions else target.stack_bytes // _SHARE_OF_STACK)
    tiled = program.with_kernel_body(tiler.function(program.kernel))
    return marked(tiled, target) if tiler.has_tiled else program


def _visited(loop: Op, target: Target) -> Site:
    return target.site(target.bound(loop.attr.target)[0])


class _BlockLoops(CellLoops):
    """Loops that call `enter` at the start of each block, and go through a mask by rows."""

    def __init__(
        self, walk: TreeWalk, site: Site, loop: Loop, enter: Callable[[Index], None]
    ) -> None:
        super().__init__(walk, site, loop)
        self.enter = enter
        self.block = site.levels[block_depth(site)]

    def descend(
        self, levels: Sequence[Level], cell: Address, index: Index, cells: Cells, body: Visit
    ) -> None:
        if levels and levels[0] is self.block:
            self.enter(index)
        super().descend(levels, cell, index, cells, body)

    def over_mask(
        self, level: Level, container: Address, index: Index, then: Callable[..., None]
    ) -> None:
        if level is not self.block:
            super().over_mask(level, container, index, then)
            return
        b, walk, site, row = self.b, self.walk, level.site, level.digits[-1]

        def if_active(number: Value, at: Index) -> None:
            b.when(walk.is_active(site, container, number), lambda: then(number, at))

        def over_row(first: Value, start: Index) -> None:
            word = walk.step(walk.table(site, container), b.op(ops.SHR, first, 5), u32.width)
            bits = b.op(ops.SHR, walk.load(site, word, u32), b.cast(b.op(ops.AND, first, 31), u32))

            def cell(counter: Value) -> None:
                bit = b.op(ops.AND, b.op(ops.SHR, bits, b.cast(counter, u32)), 1)
                at = self.advanced(start, row.position, counter, row.divisor)
                b.when(b.op(ops.NE, bit, 0), lambda: then(b.plus(first, walk.widen(counter)), at))

            name = self.site.axes[row.position]
            has_cells = b.op(ops.NE, b.op(ops.AND, bits, (1 << row.extent) - 1), 0)
            b.when(has_cells, lambda: b.loop(0, row.extent, cell, attr=self.loop, name=name))

        if u32.bits % row.extent:  # A row may straddle two words.
            self.over_digits(level, 0, const(0, i64), index, if_active)
        else:
            rows = level._replace(digits=level.digits[:-1])
            self.over_digits(rows, 0, const(0, i64), index, over_row)


class _Tiler(Lowering):
    tiling: Op  # The loop that we are in.

    def __init__(self, body: Region, target: Target, room: int) -> None:
        super().__init__(target)
        self.facts = facts_of(body)
        self.room = room
        self.has_tiled = False
        self.halos: list[Halo] = []
        self.tiles: dict[Binding, Tiles] = {}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.EACH:
            return self.tiled(op)
        if not self.halos or op.kind not in ops.ON_ELEMENTS:
            return None
        place = place_of(op, self.target)
        tiles = self.tiles.get(place) if place else None
        if place and tiles and op.kind is not ops.READ:
            return self.write_through(op, tiles, place)
        if place and tiles and op.result in tiles.halo.reads:
            self.because(op, "read_tile", "It is near the loop's own cell, so it is in the tile.")
            return [self.value(ops.GET, self.in_tile(op, tiles, place), op.result.type)]
        # Only now is the loop's own cell at hand. Other accesses are left to the later passes.
        return super().visit(op) if self.visiting and index_of(op) == self.visiting.given else None

    def tiled(self, loop: Op) -> Results:
        self.halos = self.chosen_halos(loop)
        if not self.halos:
            return None
        self.tiling, self.has_tiled = loop, True
        self.each(loop)
        self.halos, self.tiles = [], {}
        return ()

    def chosen_halos(self, loop: Op) -> list[Halo]:
        tree, site = self.target.bound(loop.attr.target)[0].tree, _visited(loop, self.target)
        halos = list(halos_of(loop, self.facts, self.target)) if has_blocks(site) else []
        if not halos:
            return []
        chosen, room = [], min(self.room, _MOST_BYTES)
        for halo in halos:
            if halo.pays() and halo.bytes <= room:
                chosen.append(halo)
                room -= halo.bytes
        is_masked = site.levels[block_depth(site)].site.kind == "bitmasked"
        if any(map(may_deactivate, walk(*loop.regions))):
            why = "the loop may deactivate cells"
        elif is_masked and self.changes_activity(loop, tree, site):
            why = "the loop may change its own masks, so it lists its cells one by one"
        elif not chosen:
            why = "a tile would be too large, or cost more than the walks do"
        else:
            self.room -= sum(halo.bytes for halo in chosen)
            return chosen
        self.log.left_alone(loop, "not_tiled", "Its blocks are not copied: {}.", why)
        return []

    def cell_loops(self, tree: TreeWalk, site: Site, loop: Loop) -> CellLoops:
        return _BlockLoops(tree, site, loop, self.enter_block)

    def enter_block(self, start: Index) -> None:
        span = self.span
        for halo in self.halos:
            reason = "Each block of `{}` is copied, with its halo, into a tile of {} cells."
            shape = " by ".join(map(str, halo.shape))
            self.span = self.log.besides(self.tiling, "fill_tile", reason, halo.leaf.label, shape)
            tiles = Tiles(halo, self.walks[halo.tree], start)
            tiles.fill()
            self.tiles.update(dict.fromkeys(halo.places, tiles))
        self.span = span

    def in_tile(self, op: Op, tiles: Tiles, place: Binding) -> tuple[Value, Value]:
        return tiles.slots[place], tiles.position(self.from_zero(index_of(op), tiles.halo.leaf))

    def write_through(self, op: Op, tiles: Tiles, place: Binding) -> Results:
        results, value = super().visit(op), op.operands[-1]
        self.span = self.log.besides(op, "write_through", "The tile is kept the same as the field.")
        if results:
            value = self.op(ops.TABLE[op.attr.combine], results[0], value)
        self.emit(ops.SET, (*self.in_tile(op, tiles, place), value))
        return results
