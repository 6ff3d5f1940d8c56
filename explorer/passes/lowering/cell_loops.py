"""Emits a loop over a tree's active cells as a nest in memory order."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from explorer.ir import PTR, SCRATCH, Local, Loop, Memory, Value, const, failures, ops
from explorer.layouts import CHUNK_CELLS_OFFSET
from explorer.passes.lowering.tree_walk import NULL, Address, TreeWalk
from explorer.trees import SPARSE_KINDS, Level, Site
from explorer.typeir import i32, i64, u32, u64

Index = tuple[Value, ...]
# The address of the current cell of each node on the way down, by site id.
Cells = dict[int, Address]
Visit = Callable[[Index, Cells], None]
_ZERO = const(0, i32)


class CellLoops:
    """An emitter of loops over the cells of `site`. The body gets an index counted from zero."""

    def __init__(self, walk: TreeWalk, site: Site, loop: Loop) -> None:
        self.walk = walk
        self.b = walk.b
        self.site = site
        self.loop = loop

    def direct(self, body: Visit) -> None:
        """Visit each active cell as it is found."""
        self.descend(self.site.levels, self.walk.root(), (_ZERO,) * len(self.site.axes), {}, body)

    def from_snapshot(self, body: Visit) -> None:
        """List the active cells first, for a body that may deactivate any of them."""
        levels = self.site.levels
        depth = max(level.site.depth for level in levels if level.site.kind in SPARSE_KINDS)

        def visit(index: Index) -> None:
            # Only dense levels are left, and the body is not told of their addresses.
            self.descend(levels[depth:], Address(NULL), index, {}, lambda at, _: body(at, {}))

        self.over_listed(depth, visit)

    def from_growing(self, body: Visit, depth: int) -> None:
        """The same, for a body that only activates cells, and only in the top `depth` levels.

        What lies below those stays put, so it is visited directly.
        """
        walk, levels = self.walk, self.site.levels

        def visit(index: Index) -> None:
            def below(cell: Address) -> Sequence[Value]:
                self.descend(levels[depth:], cell, index, {levels[depth - 1].site.id: cell}, body)
                return ()

            walk.find(self.site, levels[:depth], index, walk.root(), below)

        self.over_listed(depth, visit)

    def over_listed(self, split: int, visit: Callable[[Index], None]) -> None:
        """List the active cells of the top `split` levels, and visit the first index of each."""
        b, levels, rank = self.b, self.site.levels, len(self.site.axes)
        above = levels[split - 1].site.extents
        sizes = [self.site.extents[axis] // above.get(axis, 1) for axis in self.site.axes]
        memory = Memory("snapshot", SCRATCH, 4)

        def entry(row: Value, axis: int) -> Value:
            return b.plus(b.times(self.walk.widen(row), 4 * rank), 4 * axis)

        def count_while(action: Callable[[Value, Index], None]) -> Value:
            counter = b.variable("count", Local(i32))

            def found(index: Index, cells: Cells) -> None:
                row = b.read_variable(counter, i32)
                action(row, index)
                b.write_variable(counter, b.plus(row, 1))

            serial = CellLoops(self.walk, self.site, Loop())
            serial.descend(levels[:split], self.walk.root(), (_ZERO,) * rank, {}, found)
            return b.read_variable(counter, i32)

        def record(row: Value, index: Index) -> None:
            def store() -> None:
                for axis, (value, size) in enumerate(zip(index, sizes, strict=True)):
                    coordinate = b.op(ops.FLOORDIV, value, size) if size > 1 else value
                    b.emit(ops.STORE, (table, entry(row, axis), coordinate), (), memory)

            # A kernel on another Python thread may have activated more since they were counted.
            b.when(b.op(ops.LT, row, count), store)

        def first_entry(row: Value, axis: int) -> Value:
            # The clamp changes nothing, but shows later passes the range of the index.
            listed = b.value(ops.LOAD, (table, entry(row, axis)), i32, memory)
            last = self.site.shape[axis] // sizes[axis] - 1
            return b.times(b.op(ops.MIN, b.op(ops.MAX, listed, 0), last), sizes[axis])

        def replay(row: Value) -> None:
            visit(tuple(first_entry(row, axis) for axis in range(rank)))

        count = count_while(lambda row, index: None)
        table = b.value(ops.SCRATCH, [b.plus(entry(count, 0), 4)], PTR)
        b.check(b.op(ops.NE, table, NULL), failures.out_of_memory("list the active cells"))
        count_while(record)
        b.loop(0, count, replay, attr=self.loop)

    def descend(
        self, levels: Sequence[Level], cell: Address, index: Index, cells: Cells, body: Visit
    ) -> None:
        if not levels or levels[0].site.kind == "place":
            body(index, cells)
            return
        level, walk = levels[0], self.walk
        site, container = level.site, walk.container(level.site, cell)

        def below(inner: Address, at: Index) -> Sequence[Value]:
            self.descend(levels[1:], inner, at, {**cells, site.id: inner}, body)
            return ()

        def at_number(number: Value, at: Index) -> None:
            if site.kind == "pointer":
                block = walk.load(site, walk.pointer_slot(site, container, number), PTR)
                walk.unless_null(block, lambda inner: below(inner, at), ())
            else:
                below(walk.cell(site, container, number), at)

        if site.kind == "dynamic":
            self.over_list(level, container, index, below)
        elif site.kind == "bitmasked":
            self.over_mask(level, container, index, at_number)
        else:
            self.over_digits(level, 0, const(0, i64), index, at_number)

    def advanced(self, index: Index, position: int, coordinate: Value, divisor: int) -> Index:
        entry = self.b.plus(index[position], self.b.times(coordinate, divisor))
        return (*index[:position], entry, *index[position + 1 :])

    def over_digits(
        self, level: Level, first: int, number: Value, index: Index, then: Callable[..., None]
    ) -> None:
        """One loop for each axis of a level, so that no index has to be divided."""
        if first == len(level.digits):
            then(number, index)
            return
        b, digit = self.b, level.digits[first]

        def iteration(coordinate: Value) -> None:
            further = b.plus(number, b.times(self.walk.widen(coordinate), digit.stride))
            at = self.advanced(index, digit.position, coordinate, digit.divisor)
            self.over_digits(level, first + 1, further, at, then)

        if digit.extent == 1:
            iteration(_ZERO)
        else:
            b.loop(0, digit.extent, iteration, attr=self.loop, name=self.site.axes[digit.position])

    def over_mask(
        self, level: Level, container: Address, index: Index, then: Callable[..., None]
    ) -> None:
        """Scan the mask a word at a time, going straight from one set bit to the next."""
        b, walk, site = self.b, self.walk, level.site
        words32 = -(-site.node.cells // 32)
        type, words = (u32, words32) if words32 % 2 else (u64, words32 // 2)

        def scan(word_number: Value) -> None:
            wide = walk.widen(word_number)

            def lowest_bit(word: Value) -> list[Value]:
                number = b.plus(b.times(wide, type.bits), b.cast(b.op(ops.CTZ, word), i64))
                at = index
                for digit in level.digits:
                    local = b.op(ops.MOD, b.op(ops.FLOORDIV, number, digit.stride), digit.extent)
                    at = self.advanced(at, digit.position, b.cast(local, i32), digit.divisor)
                then(number, at)
                return [b.op(ops.AND, word, b.op(ops.SUB, word, 1))]

            address = walk.step(walk.table(site, container), wide, type.width)
            bits, in_turn = walk.load(site, address, type), self.loop._replace(parallel=False)
            b.repeat(lambda word: b.op(ops.NE, word, 0), lowest_bit, [bits], in_turn)

        if words == 1:
            scan(_ZERO)
        else:
            b.loop(0, words, scan, attr=self.loop, name="word")

    def over_list(
        self, level: Level, container: Address, index: Index, then: Callable[..., object]
    ) -> None:
        b, walk, site = self.b, self.walk, level.site
        size, (digit,) = min(site.node.chunk_cells, site.node.cells), level.digits
        length = walk.length(site, container)

        def over_chunk(chunk: Value) -> None:
            first = b.times(chunk, size)

            def over_cells(found: Address) -> Sequence[Value]:
                def iteration(within: Value) -> None:
                    cell = walk.cell(site, found.moved(CHUNK_CELLS_OFFSET), walk.widen(within))
                    coordinate = b.plus(first, within)
                    then(cell, self.advanced(index, digit.position, coordinate, digit.divisor))

                count = b.op(ops.MIN, b.op(ops.SUB, length, first), size)
                return b.loop(0, count, iteration, attr=self.loop, name=site.node.axes)

            walk.unless_null(walk.find_chunk(site, container, chunk), over_cells, ())

        if size == site.node.cells:
            over_chunk(_ZERO)
        else:
            chunks = b.plus(b.op(ops.FLOORDIV, b.plus(length, -1), size), 1)
            b.loop(0, chunks, over_chunk, attr=self.loop, name="chunk")
