"""Safepoint insertion.

Machine code does not notice that the stop button has been pressed, unless it asks. So a `poll` goes
at the top of each loop that may run long, and of each function, since recursion can run long too. A
poll only subtracts its iteration's work from a count, and asks when the count runs out. A loop that
is sure to be short has none, and its work is counted by the loop around it.

It is safe because a poll changes no data: the kernel either carries on, or stops as it would at a
failed check. The cleanup of a `try` never polls, since it must run to its end.

Before:

    kernel triangle(%n: i32) -> i32:
      %total: i32 = for %i in 0..%n with %sum = 0:
        %next: i32 = add %sum, %i
        yield %next
      return %total

After:

    kernel triangle(%n: i32) -> i32:
      %total: i32 = for %i in 0..%n with %sum = 0:
        poll 2
        %next: i32 = add %sum, %i
        yield %next
      return %total
"""

from __future__ import annotations

from explorer.errors import Span
from explorer.ir import Function, Op, Program, Region, ops
from explorer.passes.analyses import cost
from explorer.passes.log import Log
from explorer.passes.target import Target

# A loop that is certain to do less work than this needs no poll of its own.
_UNPOLLED_WORK = 1 << 16


def insert_polls(program: Program, target: Target) -> Program:
    """A loop that may run long counts its work and now and then asks whether to stop, so that the
    notebook's stop button works. Chunks are polled by whoever hands them out."""
    return program.rewritten(lambda each: _body(each, each is program.kernel, target.log))


def _body(function: Function, is_kernel: bool, log: Log) -> Region:
    body, work = _polled(function.body, log, cost.Clamps())
    if is_kernel:
        return body
    reason = "Recursion can run as long as a loop, so each call counts its work, about {}."
    first = body.ops[0] if body.ops else function
    return _with_poll(body, work, log.because(first, "poll_call", reason, work))


def _with_poll(region: Region, work: int, span: Span | None) -> Region:
    poll = Op(ops.POLL, (), (), min(work, 1 << 30), (), span)
    return region._replace(ops=(poll, *region.ops))


def _polled(
    region: Region, log: Log, clamps: cost.Clamps, is_chunk: bool = False
) -> tuple[Region, int]:
    """The region with its polls, and the work in it that no poll inside counts."""
    done, total = [], 1
    for op in region.ops:
        total += cost.own_cost(op)
        clamps.note(op)
        if op.regions:
            op, work = _polled_inside(op, log, clamps, is_chunk)
            total += work
        done.append(op)
    return region._replace(ops=tuple(done)), total


def _polled_inside(op: Op, log: Log, clamps: cost.Clamps, is_chunk: bool) -> tuple[Op, int]:
    """The same for the regions of one op."""
    if op.kind is ops.TRY:
        # The cleanup must run to its end, so it never polls.
        body, work = _polled(op.regions[0], log, clamps, is_chunk)
        return op._replace(regions=(body, op.regions[1])), work
    polled = [_polled(inner, log, clamps, is_chunk=op.kind is ops.CHUNKS) for inner in op.regions]
    regions, work = [region for region, _ in polled], sum(work for _, work in polled)
    if op.kind in ops.LOOPS:
        count = clamps.most_trips(op)
        if count is not None and count * work <= _UNPOLLED_WORK:
            work *= count
            log.left_alone(op, "short_loop", "It ends within about {} instructions.", work)
        elif is_chunk and _is_short_chunk(op, work):
            log.left_alone(
                op, "short_chunk", "A chunk is short, and there is a poll between chunks."
            )
        else:
            reason = "The loop may run long, so each iteration counts its work, about {}."
            regions[-1] = _with_poll(regions[-1], work, log.because(op, "poll_loop", reason, work))
    return op._replace(regions=tuple(regions)), work


def _is_short_chunk(loop: Op, work: int) -> bool:
    """Whether the estimate that sized this chunk was certain and small."""
    return work <= _UNPOLLED_WORK and cost.estimate(loop.regions[0]) <= work
