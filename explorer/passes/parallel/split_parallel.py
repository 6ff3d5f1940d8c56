"""Loop parallelisation, by chunking and outlining.

Handing work to another thread costs far more than one iteration does, so threads take a parallel
loop in chunks. The loop is wrapped in a `chunks` op, whose body runs one piece of the range and
which the back end outlines as a function. The grain, the least size of a chunk, comes from an
estimate of an iteration's work. Of a nest, the outermost level with enough iterations is shared.

It is safe because the chunks cover the range exactly once, and `keep_order` has already made serial
any loop whose iterations are known to meet. A loop that prints, deactivates cells or updates
something misaligned keeps to one thread.

Before:

    field x[64]: i32
    area x: tree 0, site 2, align 4

    kernel fill():
      %tree: ptr = tree 0
      parallel for %i in 0..64:
        %wide: i64 = widen %i
        %offset: i64 = mul %wide, 4
        store x [%tree + %offset], %i

After:

    field x[64]: i32
    area x: tree 0, site 2, align 4

    kernel fill():
      %tree: ptr = tree 0
      chunks %begin, %end of 0..64 on thread %thread:  {grain=43712}
        parallel for %i in %begin..%end:
          %wide: i64 = widen %i
          %offset: i64 = mul %wide, 4
          store x [%tree + %offset], %i
"""

from __future__ import annotations

import math

from explorer.errors import counted
from explorer.ir import Chunks, Op, Program, Region, Value, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.analyses import cost
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import i32

# Less work than this is quicker to do than to hand to another thread.
_WORK_IN_A_GRAIN = 1 << 17
# Chunks of an innermost loop are whole numbers of the widest vector.
WIDEST_VECTOR = 32
# A loop with fewer grains than this stays on the calling thread.
GRAINS_WORTH_SHARING = 4
_TOO_FEW_TO_SHARE = 8


def split_parallel(program: Program, target: Target) -> Program:
    """The outermost worthwhile level of each parallel loop becomes a function over a range, whose
    chunks the threads take in turn."""
    return program.with_kernel_body(_Splitter(program, target).function(program.kernel))


def _inner_parallel(region: Region) -> Op | None:
    return next(filter(is_parallel, walk(region)), None)


class _Splitter(Rewriter):
    def __init__(self, program: Program, target: Target) -> None:
        super().__init__(target.log)
        self.callees = list(program.callees.values())

    def visit(self, op: Op) -> Results:
        if not is_parallel(op):
            return None
        (body,) = op.regions
        count, inner, work = cost.trips(op), _inner_parallel(body), cost.estimate(body)
        if not op.attr.number and count is not None and count * work < _WORK_IN_A_GRAIN:
            self.log.left_alone(op, "only_for_lanes", "It is a short loop of the compiler's own.")
            return self.add(op)
        if inner and count is not None and count < _TOO_FEW_TO_SHARE and work > _WORK_IN_A_GRAIN:
            reason = "Its {} long iterations are too few to share, so the loop inside is shared."
            self.because(op, "share_inner", reason, count)
            return self.keep(op._replace(attr=op.attr._replace(parallel=False)))
        grain = math.ceil(_WORK_IN_A_GRAIN / work)
        if not inner and (count is None or count > _TOO_FEW_TO_SHARE * WIDEST_VECTOR or grain > 1):
            grain = math.ceil(grain / WIDEST_VECTOR) * WIDEST_VECTOR
        if serial_because := self.why_serial(body):
            self.because(op, "one_thread", "Its chunks stay on one thread: {}.", serial_because)
        else:
            reason = "An iteration costs about {}, so threads take {} at a time."
            self.because(op, "share_chunks", reason, counted(work, "instruction"), grain)
        begin, end = Value(i32, "begin"), Value(i32, "end")
        chunk = Region(
            (begin, end, Value(i32, "thread")), (op._replace(operands=(begin, end)),), ()
        )
        return self.emit(ops.CHUNKS, op.operands, (), Chunks(grain, serial_because), [chunk])

    def why_serial(self, body: Region) -> str:
        calls = any(op.kind is ops.CALL for op in walk(body))
        for op in walk(body, *(self.callees if calls else ())):
            if op.kind is ops.PRINT:
                return "it prints, and lines should come out in order"
            if op.kind in (ops.RELEASE, ops.ZERO):
                return "it deactivates cells, which other threads might be using"
            if op.kind in (ops.MODIFY, ops.SWAP) and op.attr.align < op.result.type.width:
                return f"it updates `{op.attr.label}`, which may be misaligned"
        return ""
