"""Makes bounds checks explicit.

Usually a wild index stops the kernel. Under `init(check_out_of_bound="warn")` the access is
skipped instead, so that a read gives zero and a write changes nothing:

    %v = read x[%i]     %ok = within %i, 0, 8      %ok = within %i, 0, 8
                        check %ok                  warn unless %ok
                        %v = read x[%i]            %v = if %ok: read x[%i], else: 0

The second form is an ordinary `if`, which later passes prove, split off or mask like any other.
"""

from __future__ import annotations

from functools import reduce

from explorer.ir import ArrayAxis, ArraySymbol, Builder, Op, Program, Value, const, failures, ops
from explorer.ir.queries import index_of
from explorer.passes.rewriter import Numbering, Results
from explorer.passes.target import Target
from explorer.typeir import i32


def check_bounds(program: Program, target: Target) -> Program:
    """Every access is preceded by a check of its index. Repeated arithmetic is shared, so that
    one index is checked once. Later passes remove the checks that they can prove."""
    if not target.check_bounds:
        return program
    return program.rewritten(lambda function: _Checker(target).function(function))


def bounds_test(builder: Builder, op: Op) -> tuple[Value, list[Value]]:
    """Whether a logical op's index is in bounds and, if it is into an array, that array's sizes."""
    symbol, index, b = op.attr.target, index_of(op), builder
    sizes: list[Value] = []
    if isinstance(symbol, ArraySymbol):
        sizes = [b.value(ops.SIZE, (), i32, ArrayAxis(symbol, axis)) for axis in range(len(index))]
        tests = [
            b.op(ops.WITHIN, entry, 0, b.cast(size, entry.type))
            for entry, size in zip(index, sizes, strict=True)
        ]
    else:
        tests = [
            b.op(ops.WITHIN, entry, low, low + size)
            for entry, low, size in zip(index, symbol.origin, symbol.shape, strict=True)
        ]
    return reduce(lambda left, right: b.op(ops.AND, left, right), tests), sizes


class _Checker(Numbering):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self.when_wild = target.when_wild

    def visit(self, op: Op) -> Results:
        if op.kind not in ops.LOGICAL or not (index := index_of(op)):
            return None
        symbol = op.attr.target
        inside, sizes = bounds_test(self, op)
        if self.when_wild == "raise":
            self.check(inside, failures.stopped_at_bounds(symbol), *index, *sizes)
            return None
        if self.when_wild == "warn":
            self.emit(ops.WARN, (inside, *index, *sizes), (), failures.skipped_at_bounds(symbol))
        zeros = [const(0, value.type) for value in op.results]
        return self.branch(inside, lambda: self.add(op), lambda: zeros)
