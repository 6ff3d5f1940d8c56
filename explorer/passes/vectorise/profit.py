"""How wide a vector loop should be, and whether it would beat the scalar one."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Const, Op, Region, Value, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.analyses import cost
from explorer.passes.analyses.facts import Facts
from explorer.passes.parallel.split_parallel import WIDEST_VECTOR
from explorer.passes.vectorise.divergence import varying_values
from explorer.typeir import Float, i64

_NARROWEST = 4
_LANES_IN_A_REGISTER = 8
# Lanes take turns at an update, so a loop with less other work for each gains nothing.
_WORK_FOR_AN_UPDATE = 60
_DIVISIONS = (ops.QUOT, ops.REM, ops.FLOORDIV, ops.MOD)


def why_not_try(body: Region, count: int | None) -> str | None:
    if count is not None and count < _NARROWEST:
        return "it is too short"
    updates = sum(n for op, n in cost.frequencies(body, usual_only=True) if op.kind is ops.MODIFY)
    if updates and _cost(body) < _WORK_FOR_AN_UPDATE * updates:
        return "it is mostly updates of elements that lanes might share"
    return None


def width(
    inside: Sequence[Op],
    varying: set[Value],
    count: int | None,
    is_outermost: bool,
    may_overlap: bool,
) -> int:
    """Several registers at a time hide latency, if the body is small enough not to run out."""
    # Reading a partial result takes no register besides the one that holds it.
    computed = (value for op in inside if op.kind is not ops.GET for value in op.results)
    values = [value for value in computed if value in varying]
    floats = [value.type.bits for value in values if isinstance(value.type, Float)]
    lanes = WIDEST_VECTOR
    if len(floats) > 4:
        lanes = 16 if len(floats) <= 60 else 8
    if len(values) > 4 * len(floats) + 24:
        lanes = min(lanes, 16 if len(values) < 100 else 8)
    if max(floats, default=32) == 64:
        lanes //= 2
    if count is None:
        # A row of unknown length leaves iterations over each time round.
        return lanes if is_outermost else min(lanes, _LANES_IN_A_REGISTER)

    def time(lanes: int) -> float:
        per_vector = max(1, lanes / _LANES_IN_A_REGISTER) + 0.25
        whole, left = divmod(count, lanes)
        return whole * per_vector + (per_vector if left and may_overlap else left)

    return min((n for n in (32, 16, 8, _NARROWEST) if n <= min(lanes, count)), key=time)


def pays(scalar: Region, vector: Region, lanes: int) -> bool:
    return _cost(vector) < 0.8 * lanes * _cost(scalar)


def why_it_does_not_pay(inside: Sequence[Op], varying: set[Value]) -> str:
    for op in inside:
        if op.kind is ops.STORE and op.operands[1] not in varying and op.operands[2] in varying:
            return "its lanes would all write to one element"
    return "its lanes' elements are too far apart in memory for it to pay"


def is_scattered(vector: Region) -> bool:
    """Whether an inner loop has to fetch its lanes one by one."""
    loops = (op for op in walk(vector) if op.kind is ops.FOR)
    return any(op.kind in (ops.PACK, ops.GATHER) for loop in loops for op in walk(*loop.regions))


def runs_along_memory(body: Region, facts: Facts) -> bool:
    """Whether the parallel loops in a body are long, and each load steps one scalar or stays."""
    for loop in filter(is_parallel, walk(body)):
        counter, varying = loop.regions[0].params[0], varying_values(loop.regions[0])
        if (cost.trips(loop) or WIDEST_VECTOR) < WIDEST_VECTOR:
            return False
        for load in (op for op in walk(*loop.regions) if op.kind is ops.LOAD):
            terms = facts.linear(load.operands[1]).terms.items()
            steps = [(facts.definitions.get(v), factor) for v, factor in terms if v in varying]
            for maker, factor in steps:
                if not maker or maker.operands != (counter,) or factor != load.result.type.width:
                    return False
    return True


def _cost(region: Region) -> float:
    return sum(_op_cost(op) * times for op, times in cost.frequencies(region, usual_only=True))


def _op_cost(op: Op) -> float:
    values = op.results or op.operands[2:3] or op.operands
    lanes = max((value.lanes for value in (*op.results, *op.operands)), default=1)
    if op.kind in (ops.GATHER, ops.SCATTER):
        return 3 * lanes
    if op.kind is ops.PACK or op.kind is ops.LANE:
        return op.result.lanes
    if op.kind in _DIVISIONS and not isinstance(op.operands[1], Const):
        return 2 * lanes
    if lanes > 1 and not op.regions:
        bits = max(32, *(value.type.bits for value in values))
        return max(1, lanes * bits / 32 / _LANES_IN_A_REGISTER)
    if op.kind in (ops.WIDEN, ops.ADD, ops.MUL) and op.result.type is i64:
        return 0  # The processor does address arithmetic for nothing.
    return 4 if op.kind in (ops.DIV, ops.SQRT) else cost.own_cost(op)
