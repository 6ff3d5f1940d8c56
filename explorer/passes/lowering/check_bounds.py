"""Makes bounds checks explicit."""

from __future__ import annotations

from functools import reduce

from explorer.ir import ArrayAxis, ArraySymbol, Op, Program, Value, failures, ops
from explorer.ir.queries import index_of
from explorer.passes.rewriter import Numbering, Results
from explorer.passes.target import Target
from explorer.typeir import i32


def check_bounds(program: Program, target: Target) -> Program:
    """Every access is preceded by a check of its index. Repeated arithmetic is shared, so that
    one index is checked once. Later passes remove the checks that they can prove."""
    if not target.check_bounds:
        return program
    return program.rewritten(lambda function: _Checker().function(function))


class _Checker(Numbering):
    def visit(self, op: Op) -> Results:
        if op.kind not in ops.LOGICAL or not (index := index_of(op)):
            return None
        symbol = op.attr.target
        sizes: list[Value] = []
        if isinstance(symbol, ArraySymbol):
            sizes = [self.value(ops.SIZE, (), i32, ArrayAxis(symbol, a)) for a in range(len(index))]
            tests = [
                self.op(ops.WITHIN, entry, 0, self.cast(size, entry.type))
                for entry, size in zip(index, sizes, strict=True)
            ]
        else:
            tests = [
                self.op(ops.WITHIN, entry, low, low + size)
                for entry, low, size in zip(index, symbol.origin, symbol.shape, strict=True)
            ]
        inside = reduce(lambda left, right: self.op(ops.AND, left, right), tests)
        self.check(inside, failures.out_of_bounds(symbol), *index, *sizes)
        return None
