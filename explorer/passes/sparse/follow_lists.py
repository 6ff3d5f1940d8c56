"""Strength reduction, for the walk along a list.

A dynamic node keeps its cells in a chain of chunks, so finding cell `k` takes `k // size` steps from
the head. A loop that reads a list in order would take all those steps again for each cell. Here the
loop becomes two (strip-mining). The outer one carries the address of a chunk, and takes one step a
turn. The inner one runs along the chunk, where the cells are side by side.

It is safe because the iterations are the same, in the same order, and nothing in the loop can change
the chain. The list is looked up before the loop has checked its index, so that is tested first. A
list that is out of bounds, or has run out of chunks, has a null address and reads as zeros.

Before:

    field x[8]: i32

    kernel total(%n: i32) -> i32:
      %total: i32 = for %k in 0..%n with %sum = 0:
        %value: i32 = read x[%k]
        %next: i32 = add %sum, %value
        yield %next
      return %total

After:

"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.ir import Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import defined_values, index_of
from explorer.layouts import CHUNK_CELLS_OFFSET
from explorer.passes.analyses.facts import facts_of
from explorer.passes.lowering.check_bounds import bounds_test
from explorer.passes.lowering.lower_access import Lowering, marked
from explorer.passes.lowering.tree_walk import NULL, Address
from explorer.passes.rewriter import Results
from explorer.passes.sparse.changes import may_deactivate, place_of, sites_written, uses_kind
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
    """One list of a dynamic `node`. Its `index` has zero on the list's own axis."""

    tree: int
    node: Site
    index: tuple[Value, ...]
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
        given = tuple(self.replaced.get(entry, entry) for entry in which.index)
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
