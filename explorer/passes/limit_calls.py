"""Guards the machine's stack against runaway recursion."""

from __future__ import annotations

from explorer.ir import Function, Op, Program, Region, Value, const, failures, ops, walk
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir.scalars import i32

MAX_CALL_DEPTH = 10_000
_STACK_BUDGET = 4 << 20


def limit_calls(program: Program, target: Target) -> Program:
    """Every `real_func` is told how deep it is, and fails before the stack could overflow."""
    if not program.functions:
        return program
    largest = max(_frame_bytes(function.body) for function in program.functions)
    limit = max(1, min(MAX_CALL_DEPTH, _STACK_BUDGET // largest))
    return program.rewritten(lambda each: _Limiter(limit, each is program.kernel).function(each))


def _frame_bytes(body: Region) -> int:
    """More than the function's frame can take: every value spilled, and every local array."""
    return 384 + sum(
        8 * (op.attr.size if op.kind is ops.SLOT else len(op.results)) for op in walk(body)
    )


class _Limiter(Rewriter):
    def __init__(self, limit: int, is_kernel: bool) -> None:
        super().__init__()
        self.limit = limit
        self.depth: Value = const(0, i32) if is_kernel else Value(i32, "depth")
        self.extra_params = () if is_kernel else (self.depth,)

    def function(self, function: Function) -> Region:
        body = super().function(function)
        return body._replace(params=(*body.params, *self.extra_params))

    def visit(self, op: Op) -> Results:
        if op.kind is not ops.CALL:
            return None
        failure = failures.too_deep(op.attr.partition(".")[0], self.limit)
        self.check(self.op(ops.LT, self.depth, self.limit), failure)
        return self.add(op._replace(operands=(*op.operands, self.plus(self.depth, 1))))
