"""Synchronisation elimination.

In a kernel `x[i] += 1` is atomic, since another thread may be updating the same element. An atomic
update is many times slower than a plain one, and has no vector form. This pass finds the updates
that cannot race, and makes them plain.

It is safe where no other thread can write the element: outside any parallel loop, when there is
only one thread, or when the index holds all of the loop's counters and every write to that field in
the loop uses that same index. Different iterations then have different elements.

Before:

    field x[8]: i32
    field total[]: i32

    kernel f():
      parallel for %i in x:
        %old: i32 = atomic update add x[%i], 1
        %sum: i32 = atomic update add total[], 1

After:

    field x[8]: i32
    field total[]: i32

    kernel f():
      parallel for %i in x:
        %old: i32 = exclusive update add x[%i], 1
        %sum: i32 = atomic update add total[], 1
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from explorer.ir import ARRAYS, ArraySymbol, Op, Program, Value, ops, walk
from explorer.ir.queries import index_of, is_parallel, is_quantised
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target


def relax_atomics(program: Program, target: Target) -> Program:
    """An update need not be atomic outside a parallel loop, on one thread, or when each iteration
    updates only the element at its own index."""
    return program.rewritten(lambda each: _Relaxer(target, each is program.kernel).function(each))


class _Relaxer(Rewriter):
    def __init__(self, target: Target, is_kernel: bool) -> None:
        super().__init__(target.log)
        self.target = target
        self.is_kernel = is_kernel
        self.counters: tuple[Value, ...] = ()
        self.in_parallel = False
        # For each area, the different ways in which the parallel loop's writes name an element.
        self.writers: dict[Any, set[Any]] = {}
        self.has_calls = False

    def visit(self, op: Op) -> Results:
        if is_parallel(op):
            outer = self.counters, self.in_parallel
            if not self.in_parallel:
                self.find_writers(op)
            self.counters, self.in_parallel = (*self.counters, *op.regions[0].params), True
            results = self.keep(op)
            self.counters, self.in_parallel = outer
            return results
        # To write a quantised number is to update the word that it shares with others.
        if op.kind in (ops.UPDATE, ops.COMBINE) or (op.kind is ops.WRITE and is_quantised(op)):
            exclusive, atomic = self.judge(op)
            return self.add(op._replace(attr=op.attr._replace(atomic=atomic, exclusive=exclusive)))
        return None

    def judge(self, op: Op) -> tuple[bool, bool]:
        """Whether an update has its element to itself, and whether it must be atomic."""
        if self.is_kernel and not self.in_parallel:
            self.because(op, "not_parallel", "Outside a parallel loop, only one thread is running.")
            return True, False
        sharing = self.why_shared(op)
        if sharing is None:
            self.because(op, "own_element", "Each iteration updates only the element at its index.")
            return True, False
        if self.target.threads == 1:
            self.because(op, "one_thread", "There is only one thread, so nothing can race with it.")
            return False, False
        say = self.log.left_alone if op.attr.atomic else self.log.because
        say(op, "may_race", "It must be atomic: {}.", sharing)
        return False, True

    def find_writers(self, loop: Op) -> None:
        self.writers, self.has_calls = defaultdict(set), False
        for op in walk(*loop.regions):
            self.has_calls |= op.kind is ops.CALL
            if op.kind in (ops.WRITE, ops.UPDATE):
                symbol = op.attr.target
                # Two arrays may be shifted views of one buffer, and two fields in one word may
                # have different origins, so that is part of the name.
                start = symbol.position if isinstance(symbol, ArraySymbol) else symbol.origin
                for area in self.areas(op):
                    self.writers[area].add((start, index_of(op)))

    def areas(self, op: Op) -> Iterable[tuple[int, int]]:
        symbol = op.attr.target
        if isinstance(symbol, ArraySymbol):
            return [ARRAYS]
        sites = [(each.tree, self.target.site(each)) for each in self.target.bound(symbol)]
        return [(tree, (site.word or site).id) for tree, site in sites]

    def why_shared(self, op: Op) -> str | None:
        """Why another iteration might write the element that this op updates, if one might."""
        if not self.is_kernel:
            return "any number of threads may be in this function"
        if op.kind is ops.COMBINE:
            return "all the iterations share this variable"
        if self.has_calls:
            return "the loop calls a function, which might write anywhere"
        symbol = op.attr.target
        if is_quantised(op) and any(self.target.site(w).node.cells > 1 for w in self.areas(op)):
            return "neighbouring elements are in one word"
        if not set(index_of(op)).issuperset(self.counters):
            return "its index is not the loop's own, so two iterations may have the same one"
        if isinstance(symbol, ArraySymbol) and not symbol.packed:
            return "the array has strides of its own, so two indices may name one element"
        if any(len(self.writers[area]) > 1 for area in self.areas(op)):
            return "the loop may also write the same memory by another index"
        return None
