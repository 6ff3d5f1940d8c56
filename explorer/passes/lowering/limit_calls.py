"""Stack overflow checking.

Runaway recursion would overflow the machine's stack and end the whole process. So every function is
given one more argument, its depth, and each call first checks that against a limit. The limit is
the size of the stack divided by a generous estimate of the largest frame. Local arrays too large
for the stack are refused at compile time.

It is safe because the depth feeds nothing but these checks. A kernel that stays within the limit
computes what it did before, and one that does not stops with an error that names the function.

Before:

    kernel start(%n: i32):
      call count_down, %n

    func count_down(%n: i32):
      %more: u1 = gt %n, 0
      if %more:
        %less: i32 = sub %n, 1
        call count_down, %less

After:

    kernel start(%n: i32):
      %0: u1 = lt 0, 10000
      check %0 else "call depth"
      call count_down, %n, 1

    func count_down(%n: i32, %depth: i32):
      %more: u1 = gt %n, 0
      if %more:
        %less: i32 = sub %n, 1
        %0: u1 = lt %depth, 10000
        check %0 else "call depth"
        %1: i32 = add %depth, 1
        call count_down, %less, %1

    error "call depth": RecursionLimitError "calls of `count_down` nest more than 10,000 deep"
"""

from __future__ import annotations

from explorer.errors import CompileError
from explorer.ir import Function, Op, Program, Region, Value, const, failures, ops, walk
from explorer.passes.log import Log
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import i32

MAX_CALL_DEPTH = 10_000
MAX_LOCAL_BYTES = 1 << 20
# Any thread has this much stack to spare.
_LITTLE_STACK = 8 << 10


def limit_calls(program: Program, target: Target) -> Program:
    """Every `real_func` is told how deep it is, and fails before the stack could overflow."""
    most_local = min(MAX_LOCAL_BYTES, target.stack_bytes // 2)
    for function in program.all_functions:
        if _local_bytes(function.body) > most_local:
            raise CompileError(
                f"the local arrays of `{function.name}` need more than {most_local:,} bytes",
                span=function.span,
                help="keep large arrays in a field",
            )
    if not program.functions:
        return program
    room = target.stack_bytes - _local_bytes(program.kernel.body)
    largest = max(_frame_bytes(function.body) for function in program.functions)
    limit = max(1, min(MAX_CALL_DEPTH, room // largest))
    return program.rewritten(
        lambda each: _Limiter(limit, each is program.kernel, target.log).function(each)
    )


def depends_on_stack(program: Program, target: Target) -> bool:
    """Whether a small stack could change how this program is compiled."""
    loops = (op.attr.target for op in program.kernel.body.ops if op.kind is ops.EACH)
    if any(target.site(target.bound(symbol)[0]).is_sparse for symbol in loops):
        return True  # `tile_blocks` may give it local arrays.
    return bool(program.functions) or _local_bytes(program.kernel.body) > _LITTLE_STACK


def _local_bytes(body: Region) -> int:
    return sum(op.attr.size * op.attr.dtype.width for op in walk(body) if op.kind is ops.SLOT)


def _frame_bytes(body: Region) -> int:
    """More than the function's frame can take: every value spilled, and every local array."""
    words = 48
    for op in walk(body):
        words += op.attr.size if op.kind is ops.SLOT else sum(value.lanes for value in op.results)
        if op.kind is ops.PRINT or op.kind is ops.CALL:
            words += len(op.operands)  # These may be passed on the stack.
    return 8 * words


class _Limiter(Rewriter):
    def __init__(self, limit: int, is_kernel: bool, log: Log) -> None:
        super().__init__(log)
        self.limit = limit
        self.depth: Value = const(0, i32) if is_kernel else Value(i32, "depth")
        self.extra_params = () if is_kernel else (self.depth,)

    def function(self, function: Function) -> Region:
        if self.extra_params:
            self.because(function, "take_depth", "{} says how deep the calls are.", self.depth)
        body = super().function(function)
        return body._replace(params=(*body.params, *self.extra_params))

    def visit(self, op: Op) -> Results:
        if op.kind is not ops.CALL:
            return None
        reason = "The stack is sure to hold {} calls, so the depth is checked and passed on."
        self.because(op, "check_depth", reason, self.limit)
        failure = failures.too_deep(op.attr.partition(".")[0], self.limit)
        self.check(self.op(ops.LT, self.depth, self.limit), failure)
        return self.add(op._replace(operands=(*op.operands, self.plus(self.depth, 1))))
