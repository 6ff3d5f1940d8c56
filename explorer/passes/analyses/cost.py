"""A rough measure of work, in simple instructions, for sizing chunks and spacing polls."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.ir import Const, Op, Region, Value, ops

_GUESSED_TRIPS = 64
LIBRARY_CALLS = frozenset(
    ops.TABLE[name] for name in "sin cos tan asin acos tanh exp log pow atan2".split()
)
_SLOW = dict.fromkeys(LIBRARY_CALLS, 20) | {
    ops.MODIFY: 6,
    ops.SWAP: 6,
    ops.CALL: 200,
    ops.PRINT: 5000,
    ops.ALLOCATE: 4,
}


def trips(loop: Op) -> int | None:
    """How often a loop runs, if that is known at compile time."""
    if loop.kind is ops.FOR or loop.kind is ops.CHUNKS:
        begin, end = loop.operands[:2]
        if isinstance(begin, Const) and isinstance(end, Const):
            return int(max(0, end.value - begin.value))
    return None


class Clamps:
    """What `min` and `max` with a constant, among the ops noted so far, say of loops' bounds."""

    def __init__(self) -> None:
        self.limits: dict[tuple[Value, object], int] = {}

    def note(self, op: Op) -> None:
        if (op.kind is ops.MIN or op.kind is ops.MAX) and isinstance(op.operands[1], Const):
            self.limits[op.result, op.kind] = op.operands[1].value

    def most_trips(self, loop: Op) -> int | None:
        """The most often that a loop can run, if there is a limit."""
        if loop.kind is not ops.FOR:
            return None
        begin, end = (
            bound.value if isinstance(bound, Const) else self.limits.get((bound, kind))
            for bound, kind in zip(loop.operands, (ops.MAX, ops.MIN), strict=False)
        )
        return None if begin is None or end is None else max(0, end - begin)


def own_cost(op: Op) -> int:
    """The cost of an op apart from its regions."""
    if op.kind is ops.ZERO and isinstance(op.operands[2], Const):
        return int(1 + op.operands[2].value // 16)
    return _SLOW.get(op.kind, 1)


def frequencies(
    region: Region, times: int = 1, usual_only: bool = False, clamps: Clamps | None = None
) -> Iterator[tuple[Op, int]]:
    """Every op, with a guess at how often it runs when the region runs `times`."""
    clamps = clamps or Clamps()
    for op in region.ops:
        yield op, times
        clamps.note(op)
        if op.regions:
            known = trips(op) if op.kind in ops.LOOPS else 1
            if known is None:
                known = min(clamps.most_trips(op) or _GUESSED_TRIPS, _GUESSED_TRIPS)
            skips_then = usual_only and op.attr == ops.RARELY
            for inner in op.regions[1:] if skips_then else op.regions:
                yield from frequencies(inner, times * known, usual_only, clamps)


def estimate(region: Region) -> int:
    return max(1, sum(own_cost(op) * times for op, times in frequencies(region)))
