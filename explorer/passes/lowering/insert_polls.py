"""Makes long loops interruptible."""

from __future__ import annotations

from explorer.ir import Op, Program, Region, ops
from explorer.passes.analyses import cost
from explorer.passes.target import Target

# A loop that is certain to do less work than this needs no poll of its own.
_UNPOLLED_WORK = 1 << 16


def insert_polls(program: Program, target: Target) -> Program:
    """A loop that may run long counts its work and now and then asks whether to stop, so that the
    notebook's stop button works. Chunks are polled by whoever hands them out."""

    def rewrite(body: Region, is_kernel: bool) -> Region:
        body, work = _polled(body)
        return body if is_kernel else _with_poll(body, work, body.ops[0] if body.ops else None)

    return program.rewritten(lambda each: rewrite(each.body, each is program.kernel))


def _with_poll(region: Region, work: int, near: Op | None) -> Region:
    poll = Op(ops.POLL, (), (), min(work, 1 << 30), (), near.span if near else None)
    return region._replace(ops=(poll, *region.ops))


def _polled(region: Region, is_chunk: bool = False) -> tuple[Region, int]:
    """The region with its polls, and the work in it that no poll inside counts."""
    done, total = [], 1
    for op in region.ops:
        total += cost.own_cost(op)
        if op.kind is ops.TRY:
            # The cleanup must run to its end, so it never polls.
            body, work = _polled(op.regions[0], is_chunk)
            op, total = op._replace(regions=(body, op.regions[1])), total + work
        elif op.regions:
            pairs = [_polled(inner, op.kind is ops.CHUNKS) for inner in op.regions]
            regions, work = [pair[0] for pair in pairs], sum(pair[1] for pair in pairs)
            count = cost.trips(op) if op.kind in ops.LOOPS else 1
            if count is not None and count * work <= _UNPOLLED_WORK:
                total += count * work
            elif op.kind not in ops.LOOPS or (is_chunk and _is_short_chunk(op, work)):
                total += work
            else:
                regions[-1] = _with_poll(regions[-1], work, op)
                total += work  # A loop polls only on its way back to the top.
            op = op._replace(regions=tuple(regions))
        done.append(op)
    return region._replace(ops=tuple(done)), total


def _is_short_chunk(loop: Op, work: int) -> bool:
    """Whether the estimate that sized this chunk was certain and small."""
    return work <= _UNPOLLED_WORK and cost.estimate(loop.regions[0]) <= work
