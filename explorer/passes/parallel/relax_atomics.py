"""Decides which updates really need to be atomic."""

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
        super().__init__()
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
        if op.kind not in (ops.UPDATE, ops.COMBINE) and not (
            op.kind is ops.WRITE and is_quantised(op)
        ):
            return None
        exclusive = self.is_kernel and (not self.in_parallel or self.owns(op))
        atomic = not exclusive and self.target.threads > 1
        return self.add(op._replace(attr=op.attr._replace(atomic=atomic, exclusive=exclusive)))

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

    def owns(self, op: Op) -> bool:
        """Whether no other iteration can write the element that this op updates."""
        if op.kind is ops.COMBINE or self.has_calls:
            return False
        symbol = op.attr.target
        if is_quantised(op) and any(self.target.site(w).node.cells > 1 for w in self.areas(op)):
            return False  # Neighbouring elements of a `quant_array` are in one word.
        return (
            set(index_of(op)).issuperset(self.counters)
            and (not isinstance(symbol, ArraySymbol) or symbol.packed)
            and all(len(self.writers[area]) == 1 for area in self.areas(op))
        )
