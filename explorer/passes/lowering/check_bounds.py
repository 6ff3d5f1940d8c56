"""Bounds check insertion.

Before each access goes a test of its index and a `check`, which stops the kernel if the test fails.
The pass does not try to be clever. It checks everything, and leaves it to `simplify_indices` to
remove the checks that can be proved. It does share repeated arithmetic, so that one index is
checked once.

Under `init(check_out_of_bound="warn")` the access goes inside an `if` instead, so that a wild read
gives zero and a wild write changes nothing. Later passes treat that like any other `if`.

It is safe because a check that passes does nothing. And a check counts as an effect, so no later
pass drops one that it has not proved.

Before:

    field x[8]: i32

    kernel double(%i: i32):
      %old: i32 = read x[%i]
      %new: i32 = mul %old, 2
      write x[%i], %new

After:

    field x[8]: i32

    kernel double(%i: i32):
      %0: u1 = within %i, 0, 8
      check %0 else "bounds of x"(%i)
      %old: i32 = read x[%i]
      %new: i32 = mul %old, 2
      write x[%i], %new

    error "bounds of x": BoundsError "`x[{}]` is out of bounds: `x` has shape (8,)"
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
        super().__init__(target.log)
        self.when_wild = target.when_wild

    def visit(self, op: Op) -> Results:
        if op.kind not in ops.LOGICAL or not (index := index_of(op)):
            return None
        symbol = op.attr.target
        if self.when_wild == "raise":
            reason = "The kernel must stop here if the index is outside `{}`."
            self.because(op, "check_index", reason, symbol.name)
            inside, sizes = self.once((id(symbol), index), lambda: bounds_test(self, op))
            count = len(self.ops)
            self.check(inside, failures.stopped_at_bounds(symbol), *index, *sizes)
            if len(self.ops) == count:
                self.log.left_alone(op, "checked_already", "{} has checked this index.", inside)
            return None
        reason = "If the index is outside `{}` the access is skipped, and a read gives zero."
        self.because(op, "skip_if_wild", reason, symbol.name)
        inside, sizes = bounds_test(self, op)
        if self.when_wild == "warn":
            self.emit(ops.WARN, (inside, *index, *sizes), (), failures.skipped_at_bounds(symbol))
        zeros = [const(0, value.type) for value in op.results]
        return self.branch(inside, lambda: self.add(op), lambda: zeros)
