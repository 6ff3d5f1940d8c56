"""Polls that take nothing on trust: not the polls that are there, nor the size of a chunk."""

from __future__ import annotations

from explorer.ir import Op, Region, ops
from explorer.passes.analyses import cost

# Work that is certain to be less than this needs no poll of its own.
_UNPOLLED_WORK = 1 << 16
_MOST_FOR_A_POLL = 1 << 19
_WORK_OF_A_HOOK = 1000


def with_polls(body: Region, is_kernel: bool) -> Region:
    """A function's body, in which nothing runs for long without asking whether to stop."""
    body, work = _polled(body)
    return body if is_kernel else _starting_with_poll(body, work, None)


def _poll(work: int, near: Op | None) -> Op:
    return Op(ops.POLL, (), (), min(work, _MOST_FOR_A_POLL), (), near.span if near else None)


def _starting_with_poll(region: Region, work: int, near: Op | None) -> Region:
    return region._replace(ops=(_poll(work, near), *region.ops))


def _polled(region: Region) -> tuple[Region, int]:
    """The region with its polls, and the work in it that none of them counts."""
    done, total = [], 1
    for op in region.ops:
        if op.kind is ops.POLL:
            continue
        pairs = [_polled(inner) for inner in op.regions]
        regions, work = [inner for inner, _ in pairs], sum(work for _, work in pairs)
        if op.kind in ops.LOOPS:
            count = cost.trips(op)
            if count is not None and count * work <= _UNPOLLED_WORK:
                work *= count
            else:
                regions[-1] = _starting_with_poll(regions[-1], work, op)
        elif op.kind is ops.CHUNKS:
            work = _UNPOLLED_WORK  # Each chunk counts for itself, from nothing.
        work += _WORK_OF_A_HOOK if op.kind in (ops.SCRATCH, ops.ALLOCATE) else cost.own_cost(op)
        done.append(op._replace(regions=tuple(regions)))
        total += work
        if op.kind is ops.ZERO and work > _UNPOLLED_WORK:
            done.append(_poll(work, op))
    return region._replace(ops=tuple(done)), total
