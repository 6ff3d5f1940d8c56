"""Lowering to address arithmetic.

Until now an access names a field and an index, and would suit any layout. Here it becomes a walk
from the root of the field's tree down to one cell. A dense node adds the cell's number times the
size of a cell. A pointer node loads an address, which a read tests for null and a write allocates
if it must. What is left is integer arithmetic, loads and stores.

A loop over a field becomes a nest of loops, one for each axis of each node, so that it visits the
cells in the order in which they lie in memory and skips those that are inactive.

It is safe because the indices have been checked, and every offset and size is read off the one
layout that the rest of the program uses too. A read need not test whether its cell is active, since
an inactive cell holds only zeros.

Before:

    field x[4, 8]: f32

    kernel fill():
      parallel for %i, %j in x:
        write x[%i, %j], 1.0

After:

    field x[4, 8]: f32  {layout="955176a9"}
    area x: tree 0, site 2, align 4

    kernel fill():  {threads=4}
      %0: ptr = tree 0
      parallel for %i in 0..4:
        %1: i64 = widen %i
        %2: i64 = mul %1, 8
        parallel for %j in 0..8:  {loop=1}
          %3: i64 = widen %j
          %4: i64 = add %2, %3
          %5: i64 = mul %4, 4
          store x [%0 + %5], 1.0
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import counted
from explorer.ir import (
    ArraySymbol,
    BitField,
    Bits,
    Loop,
    Memory,
    Op,
    Program,
    Value,
    const,
    failures,
    layout_mark,
    ops,
    walk,
)
from explorer.ir.queries import index_of, values_of
from explorer.layouts import LIST_LENGTH_OFFSET
from explorer.passes.analyses.effects import may_deactivate
from explorer.passes.lowering.access_reasons import path_to, reason_for
from explorer.passes.lowering.arrays import array_element
from explorer.passes.lowering.cell_loops import CellLoops, Cells, Index
from explorer.passes.lowering.deactivation import deactivate
from explorer.passes.lowering.tree_walk import Address, TreeWalk
from explorer.passes.rewriter import Numbering, Results
from explorer.passes.target import Binding, Target
from explorer.trees import SPARSE_KINDS, Level, Site
from explorer.typeir import SCALARS, i32, u1, u64

_CHANGING = (ops.WRITE, ops.UPDATE, ops.ACTIVATE, ops.DEACTIVATE, ops.APPEND)
_ON_BITS = {ops.READ: ops.READ_BITS, ops.WRITE: ops.WRITE_BITS, ops.UPDATE: ops.UPDATE_BITS}


def lower_access(program: Program, target: Target) -> Program:
    """Field access becomes integer arithmetic, loads and stores, read off the layout, and a loop
    over a field becomes a nest of loops in memory order."""
    return marked(program.rewritten(lambda each: Lowering(target).function(each)), target)


def marked(lowered: Program, target: Target) -> Program:
    """A program in which some access has been lowered, saying what it is now good for."""
    if lowered.threads != target.threads:
        reason, threads = (
            "From here on, the code is made for {}.",
            counted(target.threads, "thread"),
        )
        target.log.because(lowered.kernel, "mark_threads", reason, threads)
    marks = tuple(layout_mark(target.layouts, row) for row in target.bindings)
    return lowered._replace(layouts=marks, threads=target.threads)


class _Visiting(NamedTuple):
    """The cell that the enclosing loop over a sparse field has reached."""

    tree: int
    site: Site
    given: Index
    cells: Cells


def same_indexing(left: Site, right: Site) -> bool:
    return left.extents == right.extents and left.origin == right.origin


class Lowering(Numbering):
    """A rewriter that lowers every access. The passes of `sparse/` use it for a chosen few."""

    def __init__(self, target: Target) -> None:
        super().__init__(target.log)
        self.target = target
        self.walks = [
            TreeWalk(self, tree, layout, target.threads > 1)
            for tree, layout in enumerate(target.layouts)
        ]
        self.visiting: _Visiting | None = None

    def visit(self, op: Op) -> Results:
        if op.kind is ops.EACH:
            self.each(op)
            return ()
        if op.kind not in ops.LOGICAL:
            return None
        if self.log.listens:
            self.because(op, *reason_for(op, self.target))
        symbol = op.attr.target
        if isinstance(symbol, ArraySymbol):
            return self.touch(op, *array_element(self, op, symbol))
        bindings = self.target.bound(symbol)
        if op.kind not in ops.ON_ELEMENTS:
            return self.node_op(op, bindings[0])
        if len(values := values_of(op)) > 1:
            self.whole_element(op, bindings, values)
            return ()
        # The components may live anywhere, so one that is picked at run time needs a search.
        components = range(len(bindings))
        return self.switch(
            op.operands[0], components, lambda n: self.element(op, [bindings[n]], values)
        )

    # Loops

    def each(self, op: Op) -> None:
        binding = self.target.bound(op.attr.target)[0]
        site, (body,) = self.target.site(binding), op.regions

        def iteration(index: Index, cells: Cells) -> None:
            given = tuple(self.plus(i, low) for i, low in zip(index, site.origin, strict=True))
            self.visiting = _Visiting(binding.tree, site, given, cells) if site.is_sparse else None
            self.inline(body, given)
            self.visiting, self.span = None, op.span

        loops = self.cell_loops(self.walks[binding.tree], site, op.attr._replace(target=None))
        if changing := self.changing_nodes(op, binding.tree, site):
            reason = "The body may change which cells are active, so they are listed first."
            self.because(op, "list_cells", reason)
            if any(map(may_deactivate, walk(body))):
                loops.from_snapshot(iteration)
            else:
                loops.from_growing(iteration, max(step.depth for step in changing))
        else:
            reason = "The loops follow the tree, so they go through memory in order: {}."
            self.because(op, "loop_nest", reason, path_to(site))
            loops.direct(iteration)

    def cell_loops(self, tree: TreeWalk, site: Site, loop: Loop) -> CellLoops:
        return CellLoops(tree, site, loop)

    def changing_nodes(self, loop: Op, tree: int, site: Site) -> set[Site]:
        """The nodes on a loop's own path whose cells its body may switch on or off."""
        sparse, changing = {step for step in site.path if step.kind in SPARSE_KINDS}, set[Site]()
        for op in walk(*loop.regions) if sparse else ():
            if op.kind is ops.CALL:
                return sparse
            if op.kind in (ops.ALLOCATE, ops.MODIFY):  # An earlier pass has lowered this write.
                changing |= {step for step in sparse if op.attr.area == (tree, step.id)}
            if op.kind not in _CHANGING or isinstance(op.attr.target, ArraySymbol):
                continue
            own_index = op.kind in ops.ON_ELEMENTS and index_of(op) == loop.regions[0].params
            for binding in self.target.bound(op.attr.target):
                other = self.target.site(binding)
                if binding.tree == tree and not (own_index and same_indexing(site, other)):
                    changing |= sparse.intersection(other.path)
        return changing

    # Fields

    def from_zero(self, given: Index, site: Site) -> Index:
        rows = zip(given, site.origin, strict=True)
        return tuple(self.plus(self.cast(entry, i32), -low) for entry, low in rows)

    def start(self, op: Op, binding: Binding) -> tuple[Address, Sequence[Level], Index]:
        """Where a walk starts, the levels left to descend, and the index counted from zero."""
        site, given = self.target.site(binding), index_of(op)
        index, at = self.from_zero(given, site), self.visiting
        if at and (at.tree, at.given) == (binding.tree, given) and same_indexing(at.site, site):
            # The loop has already found this cell, and knows that it is active.
            for depth in reversed(range(len(site.path) - 1)):
                if site.path[depth].id in at.cells:
                    return at.cells[site.path[depth].id], site.levels[depth + 1 :], index
        return self.walks[binding.tree].root(), site.levels, index

    def whole_element(self, op: Op, bindings: Sequence[Binding], values: Sequence[Value]) -> None:
        """Write all the components of a quantised element, a word at a time."""
        words: dict[tuple[int, Site | None], dict[Binding, Value]] = defaultdict(dict)
        for binding, value in zip(bindings, values, strict=True):
            words[binding.tree, self.target.site(binding).word][binding] = value
        for given in words.values():
            self.element(op, list(given), list(given.values()))

    def element(
        self, op: Op, places: Sequence[Binding], values: Sequence[Value]
    ) -> Sequence[Value]:
        """An access to one place, or a write to several places of one word."""
        tree, site = self.walks[places[0].tree], self.target.site(places[0])
        start, levels, index = self.start(op, places[0])

        def touch(address: Address) -> Sequence[Value]:
            if site.word and op.kind is not ops.ADDRESS:
                operands = (*tree.operands(address), self.slice_start(tree, site, index), *values)
                results = [value.twin() for value in op.results]
                return self.emit(_ON_BITS[op.kind], operands, results, self.bits(op, tree, places))
            return self.touch(op, tree.operands(address), tree.memory(site))

        if op.kind in (ops.READ, ops.ADDRESS):
            return tree.find(site, levels, index, start, touch, [const(0, op.result.type)])
        return touch(tree.activate(site, levels, index, start))

    def touch(self, op: Op, address: tuple[Value, Value], memory: Memory) -> Sequence[Value]:
        """The load or store that an access comes down to."""
        results = [value.twin() for value in op.results]
        if op.kind is ops.ADDRESS:
            return [self.op(ops.ADD, *(self.cast(part, u64) for part in address))]
        if op.kind is ops.READ:
            return self.emit(ops.LOAD, address, results, memory)
        value = op.operands[-1]
        if op.kind is ops.UPDATE and not op.attr.exclusive:
            memory = memory._replace(combine=op.attr.combine, atomic=op.attr.atomic)
            return self.emit(ops.MODIFY, (*address, value), results, memory)
        if op.kind is ops.UPDATE:
            (old,) = self.emit(ops.LOAD, address, results, memory)
            value = self.op(ops.TABLE[op.attr.combine], old, value)
        self.emit(ops.STORE, (*address, value), (), memory)
        return results

    # Packed words. The next pass does the shifting and masking.

    def slice_start(self, tree: TreeWalk, site: Site, index: Index) -> Value:
        """The first bit of the word's cell that an index falls in. A `bit_struct` has one cell."""
        cell = tree.cell_number(site.levels[-2], index, site)
        return self.times(self.cast(cell, i32), site.group_types[0].bits)

    def bits(self, op: Op, tree: TreeWalk, places: Sequence[Binding]) -> Bits:
        (symbol, *how), sites = op.attr, [self.target.site(place) for place in places]
        fields = []
        for site in sites:
            # The symbol has the last word on the type, so a float can be copied as plain bits.
            group = site.group if symbol.stored.exponent else (site,)
            types = site.group_types if symbol.stored.exponent else (symbol.stored,)
            first_bit = tree.layout[group[0]].first_bit or 0
            fields.append(BitField(site.label, first_bit, types, group.index(site)))
        word = SCALARS[f"u{8 * tree.layout[sites[0].path[-2]].container_size}"]
        return Bits(tree.memory(sites[0]), word, tuple(fields), *how)

    # Nodes

    def node_op(self, op: Op, binding: Binding) -> Sequence[Value]:
        tree, site = self.walks[binding.tree], self.target.site(binding)
        start, levels, index = tree.root(), site.levels, self.start(op, binding)[2]
        if op.kind is ops.ACTIVATE:
            tree.activate(site, levels, index, start)
            return ()
        if op.kind is ops.APPEND:
            container = tree.container(site, tree.activate(site, levels[:-1], index, start))
            return [self.append(op, tree, site, container)]
        if op.kind is ops.IS_ACTIVE:
            # Below the last sparse node, every cell is as active as its parent.
            while levels and levels[-1].site.kind not in SPARSE_KINDS:
                levels = levels[:-1]
            if not levels:
                return [const(1, u1)]
        last = levels[-1]

        def at_parent(cell: Address) -> Sequence[Value]:
            container = tree.container(last.site, cell)
            if op.kind is ops.LENGTH:
                return [tree.length(site, container)]
            number = tree.cell_number(last, index, site)
            if op.kind is ops.IS_ACTIVE:
                return [tree.is_active(last.site, container, number)]
            deactivate(tree, site, container, number)
            return ()

        missing = [const(0, value.type) for value in op.results]
        return tree.find(site, levels[:-1], index, start, at_parent, missing)

    def append(self, op: Op, tree: TreeWalk, site: Site, container: Address) -> Value:
        length, capacity = container.moved(LIST_LENGTH_OFFSET), site.node.cells
        position = tree.modify(site, length, "add", const(1, i32))
        fits = self.op(ops.WITHIN, position, 0, capacity)
        self.when(self.op(ops.NOT, fits), lambda: tree.modify(site, length, "add", const(-1, i32)))
        self.check(fits, failures.list_full(op.attr.target, capacity))
        tree.activate_cell(site, container, tree.widen(position))
        return position
