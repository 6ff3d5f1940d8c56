"""Tiling with ghost cells, for stencils on sparse grids.

In a loop over a sparse field, `u[i - 1, j]` is usually in the same block as `u[i, j]`, but not
always. So each such read walks from the root, and no two lanes of a vector could share the walk.

Here each block is first copied into a local array, its tile, with a halo of the cells round it that
the loop reads. That takes one walk for each neighbouring block. A read is then a fixed distance
from the loop's own cell in the tile, with no test and no division, and a row of the block
vectorises as a dense one does. A bitmasked block is visited by rows too, under its mask. In the
example, `u` and `slope` share two blocks of 16 cells.

It is safe because the tile holds what the field does. It starts as zeros, as a neighbour that is
missing would be, and activating that neighbour changes no value. The loop may write to a tiled
field only at its own cell, and that write goes to both. A read of the tile is never wild, so the
checks of its index can wait until just before the next effect, and only a block at the edge of the
field need make them.

Before:

    field u[32]: f32
    field slope[32]: f32

    kernel differences():
      parallel for %i in u:
        %next: i32 = add %i, 1
        %right: i32 = min %next, 31
        %a: f32 = read u[%i]
        %b: f32 = read u[%right]
        %rise: f32 = sub %b, %a
        write slope[%i], %rise

After:

    field u[32]: f32  {layout="4390cab1"}
    field slope[32]: f32  {layout="60e7eea1"}
    area pointer: tree 0, site 1, align 4
    area u: tree 0, site 3, align 4
    area slope: tree 0, site 4, align 4

    kernel differences():  {threads=4}
      %0: ptr = tree 0
      parallel for %i in 0..2:
        %1: i64 = widen %i
        %2: i32 = mul %i, 16
        %3: i64 = mul %1, 8
        %4: i64 = add %3, 16
        %5: ptr = load pointer [%0 + %4]
        %6: u1 = ne %5, null
        if %6:
          %tile = slot f32[17]
          for %side in 0..2:  {loop=0}
            %7: i32 = mul %side, 16
            %8: i32 = add %2, %7
            %9: u1 = within %8, 0, 32
            if %9:
              %10: i32 = floordiv %8, 16
              %11: i64 = widen %10
              %12: i64 = mul %11, 8
              %13: i64 = add %12, 16
              %14: ptr = load pointer [%0 + %13]
              %15: u1 = ne %14, null
              if %15:
                %16: i32 = sub 0, %7
                %17: i32 = sub 17, %7
                %18: i32 = max %16, 0
                %19: i32 = min %17, 16
                %20: i32 = sub %19, %18
                %21: u1 = eq %20, 16
                if %21:
                  parallel for %at in 0..16:  {loop=0}
                    %22: i32 = add %7, %at
                    %23: i32 = mod %at, 16
                    %24: i64 = widen %23
                    %25: i64 = mul %24, 8
                    %26: f32 = load u [%14 + %25]
                    set %tile[%22], %26
                else:
                  %27: i32 = add %7, %18
                  %28: i32 = mod %18, 16
                  %29: i64 = widen %28
                  %30: i64 = mul %29, 8
                  %31: f32 = load u [%14 + %30]
                  set %tile[%27], %31
          parallel for %i'1 in 0..16:  {loop=1}
            %32: i64 = widen %i'1
            %33: i32 = add %2, %i'1
            %34: i64 = mul %32, 8
            %next: i32 = add %33, 1
            %right: i32 = min %next, 31
            %35: i32 = sub %33, %2
            %36: f32 = get %tile[%35]
            %37: i32 = sub %right, %2
            %38: f32 = get %tile[%37]
            %rise: f32 = sub %38, %36
            %39: i64 = add %34, 4
            store slope [%5 + %39], %rise
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from explorer.ir import Loop, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import index_of
from explorer.passes.analyses.effects import may_deactivate
from explorer.passes.analyses.facts import facts_of
from explorer.passes.lowering.cell_loops import CellLoops, Cells, Index, Visit
from explorer.passes.lowering.lower_access import Lowering, marked
from explorer.passes.lowering.tree_walk import Address, TreeWalk
from explorer.passes.rewriter import Results
from explorer.passes.sparse.changes import place_of
from explorer.passes.sparse.edge_checks import EdgeChecks
from explorer.passes.sparse.halos import ASKING, Halo, block_depth, halos_of, has_blocks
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
    # The loop that we are in, and the first cell of its block.
    tiling: Op
    checks: EdgeChecks
    first: Index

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
        if not self.halos or op.kind.effect == "pure":
            return None
        place = place_of(op, self.target)
        tiles = self.tiles.get(place) if place else None
        if place and tiles and op.kind in ASKING and op.result in tiles.halo.reads:
            self.because(op, "read_tile", "It is near the loop's own cell, so it is in the tile.")
            return [self.value(ops.GET, self.in_tile(op, tiles, place), op.result.type)]
        if op.kind is ops.CHECK and self.checks.can_wait(op):
            self.because(op, "edge_check", "It can fail only in a block at the field's edge.")
            self.checks.waiting.append(op._replace(span=self.span))
            return ()
        self.catch_up()
        if op.kind not in ops.ON_ELEMENTS:
            return None
        if place and tiles and op.kind is not ops.READ:
            return self.write_through(op, tiles, place)
        # Only now is the loop's own cell at hand. Other accesses are left to the later passes.
        return super().visit(op) if self.visiting and index_of(op) == self.visiting.given else None

    def inline(self, region: Region, arguments: Sequence[Value] = ()) -> tuple[Value, ...]:
        yields = super().inline(region, arguments)
        if self.halos:
            self.catch_up()
        return yields

    def catch_up(self) -> None:
        if self.checks.waiting:
            reason = "Before anything that has an effect, a block at the edge makes its checks."
            span, self.span = self.span, self.log.besides(self.tiling, "at_the_edge", reason)
            self.checks.catch_up(self.first)
            self.span = span

    def tiled(self, loop: Op) -> Results:
        self.halos = self.chosen_halos(loop)
        if not self.halos:
            return None
        self.tiling, self.has_tiled = loop, True
        site, counters = _visited(loop, self.target), loop.regions[0].params
        self.checks = EdgeChecks(self, self.facts, site, counters)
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
        if any(map(may_deactivate, walk(*loop.regions))):
            why = "the loop may deactivate cells"
        elif site.path[block_depth(site)] in self.changing_nodes(loop, tree, site):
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
        span, self.first = self.span, start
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
