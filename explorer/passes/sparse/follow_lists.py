"""Strength reduction, for the walk along a list.

A dynamic node keeps its cells in a chain of chunks, so finding cell `k` takes `k // size` steps
from the head. A loop that reads a list in order would take all those steps again for each cell.
Here the loop becomes two (strip-mining). The outer one carries the address of a chunk, and takes
one step a turn. The inner one runs along the chunk, where the cells are side by side. In the
example, a chunk of `x` has two cells.

It is safe because the iterations are the same, in the same order, and nothing in the loop can
change the chain. The list is looked up before the loop has checked its index, so that is tested
first. A list that is out of bounds, or has run out of chunks, has a null address and reads as
zeros.

Before:

    field x[8]: i32

    kernel total(%n: i32) -> i32:
      %total: i32 = for %k in 0..%n with %sum = 0:
        %value: i32 = read x[%k]
        %next: i32 = add %sum, %value
        yield %next
      return %total

After:

    field x[8]: i32  {layout="3831ade4"}
    area dynamic: tree 0, site 1, align 4
    area x: tree 0, site 2, align 4

    kernel total(%n: i32) -> i32:  {threads=4}
      %0: i32 = floordiv 0, 2
      %1: i32 = max %n, 0
      %2: i32 = add %1, -1
      %3: i32 = floordiv %2, 2
      %4: u1 = within 0, 0, 8
      %5: ptr = if %4:
        %6: ptr = tree 0
        %7: ptr = load dynamic [%6 + 8]
        %8: ptr, %9: i32 = while with %10 = %7, %11 = %0:  {loop=0}
          %12: u1 = gt %11, 0
          %13: u1 = ne %10, null
          %14: u1 = and %12, %13
          continue if %14, %10, %11
        do with %15, %16:
          %17: ptr = load dynamic [%15 + 0]
          %18: i32 = add %16, -1
          yield %17, %18
        yield %8
      else:
        yield null
      %19: i32 = add %3, 1
      %20: ptr, %21: i32 = for %chunk in %0..%19 with %22 = %5, %23 = 0:
        %24: i32 = mul %chunk, 2
        %25: i32 = sub %n, %24
        %26: i32 = min %25, 2
        %27: i32 = for %cell in 0..%26 with %28 = %23:  {loop=1}
          %29: i32 = add %24, %cell
          %30: u1 = ne %22, null
          %31: i32 = if %30:
            %32: i64 = widen %cell
            %33: i64 = mul %32, 4
            %34: i64 = add %33, 8
            %35: i32 = load x [%22 + %34]
            yield %35
          else:
            yield 0
          %next: i32 = add %28, %31
          yield %next
        %36: u1 = ne %22, null
        %37: ptr = if %36:
          %38: ptr = load dynamic [%22 + 0]
          yield %38
        else:
          yield null
        yield %37, %27
      return %21
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.ir import Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import defined_values, index_of
from explorer.layouts import CHUNK_CELLS_OFFSET
from explorer.passes.analyses.effects import may_deactivate
from explorer.passes.analyses.facts import facts_of
from explorer.passes.lowering.check_bounds import bounds_test
from explorer.passes.lowering.lower_access import Lowering, marked
from explorer.passes.lowering.tree_walk import NULL, Address
from explorer.passes.rewriter import Results
from explorer.passes.sparse.changes import place_of, sites_written, uses_kind
from explorer.passes.target import Target
from explorer.trees import Site
from explorer.typeir import i32


def follow_lists(program: Program, target: Target) -> Program:
    """A loop that reads a dynamic list in order finds the list once, and each chunk once."""
    if not uses_kind(target, "dynamic"):
        return program
    followers = {each.name: _Follower(each.body, target) for each in program.all_functions}
    followed = program.rewritten(lambda function: followers[function.name].function(function))
    return marked(followed, target) if any(each.cells for each in followers.values()) else program


class _List(NamedTuple):
    """One list of a dynamic `node`. The index that is `given` has zero on the list's own axis."""

    tree: int
    node: Site
    given: tuple[Value, ...]
    origin: tuple[int, ...]


class _Follower(Lowering):
    def __init__(self, body: Region, target: Target) -> None:
        super().__init__(target)
        self.facts = facts_of(body)
        # For the result of each read that follows its list: the chunk, and the cell within it.
        self.cells: dict[Value, tuple[Value, Value]] = {}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.READ and op.result in self.cells:
            return self.read(op, *self.cells[op.result])
        if op.kind is not ops.FOR or not (lists := self.lists_read(op)):
            return None
        if obstacle := self.obstacle(op, lists):
            self.log.left_alone(op, "cannot_follow", "Each read finds its own chunk: {}.", obstacle)
            return None
        return self.by_chunks(op, lists)

    def lists_read(self, loop: Op) -> dict[_List, list[Op]]:
        """The lists that stay the same in a loop and are read at its counter, with those reads."""
        (body,), found = loop.regions, dict[_List, list[Op]]()
        counter, inside = body.params[0], defined_values(body)
        for op in walk(body):
            if op.kind is not ops.READ or not (place := place_of(op, self.target)):
                continue
            leaf, index = self.target.site(place), index_of(op)
            node = leaf.parent
            if node is None or node.kind != "dynamic":
                continue
            axis = leaf.axes.index(node.node.axes)
            fixed = (*index[:axis], const(0, i32), *index[axis + 1 :])
            has_own_axis = leaf.shape[axis] == node.node.cells and leaf.origin[axis] == 0
            if has_own_axis and index[axis] is counter and inside.isdisjoint(fixed):
                found.setdefault(_List(place.tree, node, fixed, leaf.origin), []).append(op)
        return found

    def obstacle(self, loop: Op, lists: dict[_List, list[Op]]) -> str | None:
        if loop.attr.parallel:
            return "the iterations have no order"
        if self.facts.range(loop.operands[0])[0] < 0:
            return "the counter may be negative"
        if len({each.node.node.chunk_cells for each in lists}) > 1:
            return "the lists' chunks are of different sizes"
        nodes = {(each.tree, each.node.id) for each in lists}
        for op in walk(*loop.regions):
            if may_deactivate(op) or not nodes.isdisjoint(sites_written(op, self.target)):
                return "the loop may change a list"
        return None

    def by_chunks(self, loop: Op, lists: dict[_List, list[Op]]) -> Results:
        (body,), (begin, end, *starts) = loop.regions, loop.operands
        size = next(iter(lists)).node.node.chunk_cells
        reason = "It reads a list in order, so it goes from one chunk of {} cells to the next."
        self.because(loop, "by_chunks", reason, size)
        first = self.op(ops.FLOORDIV, begin, size)
        last = self.op(ops.FLOORDIV, self.plus(self.op(ops.MAX, end, 0), -1), size)
        heads = [self.find_chunk(each, reads[0], first) for each, reads in lists.items()]

        def over_chunk(number: Value, *carried: Value) -> list[Value]:
            chunks, start = carried[: len(lists)], self.times(number, size)

            def over_cell(cell: Value, *values: Value) -> Sequence[Value]:
                for chunk, reads in zip(chunks, lists.values(), strict=True):
                    self.cells.update({read.result: (chunk, cell) for read in reads})
                return self.inline(body, (self.plus(start, cell), *values))

            low: Value = const(0, i32)
            if self.facts.range(begin) != (0, 0):
                low = self.op(ops.MAX, self.op(ops.SUB, begin, start), 0)
            high = self.op(ops.MIN, self.op(ops.SUB, end, start), size)
            results = self.loop(low, high, over_cell, carried[len(lists) :], loop.attr, "cell")
            return [*map(self.next_chunk, lists, chunks), *results]

        ends = self.loop(first, self.plus(last, 1), over_chunk, heads + starts, loop.attr, "chunk")
        return ends[len(lists) :]

    def find_chunk(self, which: _List, read: Op, number: Value) -> Value:
        tree, node = self.walks[which.tree], which.node
        given = tuple(self.replaced.get(entry, entry) for entry in which.given)
        inside, _ = bounds_test(self, read._replace(operands=(read.operands[0], *given)))
        rows = zip(given, which.origin, strict=True)
        index = [self.plus(self.cast(entry, i32), -low) for entry, low in rows]

        def at_parent(cell: Address) -> list[Value]:
            return [tree.find_chunk(node, tree.container(node, cell), number)]

        def find() -> Sequence[Value]:
            return tree.find(node, node.levels[:-1], index, tree.root(), at_parent, [NULL])

        return self.branch(inside, find, lambda: [NULL])[0]

    def next_chunk(self, which: _List, chunk: Value) -> Value:
        tree = self.walks[which.tree]
        return tree.unless_null(chunk, lambda at: [tree.load(which.node, at, NULL.type)], [NULL])[0]

    def read(self, op: Op, chunk: Value, cell: Value) -> Results:
        self.because(op, "in_chunk", "It is in the chunk that the loop has reached.")
        place = place_of(op, self.target)
        assert place
        tree, leaf = self.walks[place.tree], self.target.site(place)

        def load(found: Address) -> list[Value]:
            at = tree.cell(leaf.path[-2], found.moved(CHUNK_CELLS_OFFSET), tree.widen(cell))
            return [tree.load(leaf, tree.container(leaf, at), op.result.type)]

        return tree.unless_null(chunk, load, [const(0, op.result.type)])
