"""A rough measure of work, in simple instructions, for sizing chunks and spacing polls."""

from __future__ import annotations

from explorer.ir import Const, Op, Region, ops

_GUESSED_TRIPS = 64
_SLOW = dict.fromkeys(
    (ops.SIN, ops.COS, ops.TAN, ops.ASIN, ops.ACOS, ops.TANH, ops.EXP, ops.LOG, ops.POW, ops.ATAN2),
    20,
) | {ops.MODIFY: 6, ops.CALL: 200, ops.PRINT: 5000, ops.ALLOCATE: 4}


def trips(loop: Op) -> int | None:
    """How often a loop runs, if that is known at compile time."""
    if loop.kind is ops.FOR:
        begin, end = loop.operands[:2]
        if isinstance(begin, Const) and isinstance(end, Const):
            return int(max(0, end.value - begin.value))
    return None


def own_cost(op: Op) -> int:
    """The cost of an op apart from its regions."""
    if op.kind is ops.ZERO and isinstance(op.operands[2], Const):
        return int(1 + op.operands[2].value // 16)
    return _SLOW.get(op.kind, 1)


def estimate(region: Region) -> int:
    total = 0
    for op in region.ops:
        total += own_cost(op)
        if op.regions:
            known = trips(op) if op.kind in ops.LOOPS else 1
            total += sum(map(estimate, op.regions)) * (_GUESSED_TRIPS if known is None else known)
    return max(total, 1)
