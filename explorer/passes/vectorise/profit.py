"""How wide a vector loop should be, and whether it would beat the scalar one."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import PTR, Op, Region, Value, ops, walk
from explorer.ir.queries import steering
from explorer.passes.analyses import cost
from explorer.passes.analyses.facts import Facts
from explorer.passes.parallel.split_parallel import WIDEST_VECTOR
from explorer.passes.vectorise.fission import Fission
from explorer.passes.vectorise.prices import FUNCTIONS, Prices
from explorer.passes.vectorise.processors import Processor
from explorer.passes.vectorise.records import moved_by
from explorer.typeir import Float

_NARROWEST = 4
USUAL_WIDTH = 8
# Prices are rough, so vectors must promise to save this much.
_MARGIN = 0.15


def why_not_try(body: Region, count: int | None, fission: Fission, prices: Prices) -> str | None:
    """What can be told without the trouble of making the vector loop."""
    if count is not None and count < _NARROWEST:
        return "it is too short"
    if (stretches := fission.stretches.get(id(body))) is None:
        return None
    early = {id(op) for stretch in stretches for op in stretch.early}
    in_turn = [op for s in stretches for op in body.ops[s.start : s.end] if id(op) not in early]
    results = tuple(value for stretch in stretches for value in stretch.results)
    if pays(prices.of(body), 1.1 * prices.of(Region((), tuple(in_turn), results))):
        return None
    return why_lanes_take_turns(list(walk(body)))


def why_lanes_take_turns(inside: Sequence[Op]) -> str:
    if any(op.kind is ops.LOAD and op.result.type is PTR for op in inside):
        return "each iteration follows a pointer of its own"
    return "it is mostly updates of elements that lanes might share"


def widest(body: Region, varying: set[Value], facts: Facts, processor: Processor) -> int:
    """Several registers at a time hide latency, if the body is small enough not to run out."""
    # Reading a partial result takes no register besides the one that holds it.
    computed = (value for op in walk(body) if op.kind is not ops.GET for value in op.results)
    values = [value for value in computed if value in varying]
    floats = [value.type.bits for value in values if isinstance(value.type, Float)]
    for op in walk(body):
        if op.kind in FUNCTIONS and op.result in varying:
            floats += [op.result.type.bits] * 12  # What its polynomial keeps live.
    lanes = WIDEST_VECTOR
    if len(floats) > 4:
        lanes = 16 if len(floats) <= 60 else 8
    if len(values) > 4 * len(floats) + 24:
        lanes = min(lanes, 16 if len(values) < 100 else 8)
    if max(floats, default=32) == 64 and processor.register_bits < 512:
        lanes //= 2
    return min(lanes, USUAL_WIDTH) if _is_mostly_fetching(body, varying, facts) else lanes


def _is_mostly_fetching(body: Region, varying: set[Value], facts: Facts) -> bool:
    """Whether much of the work is on elements that lie apart, which more lanes would not speed."""
    apart = total = 0
    for op, times in cost.frequencies(body, usual_only=True):
        total += times
        if op.kind in (ops.LOAD, ops.STORE, ops.MODIFY):
            terms = facts.linear(op.operands[1]).terms.items()
            size = moved_by(op).type.width
            apart += times * any(term in varying and factor != size for term, factor in terms)
    return 40 * apart > total


def width(lanes: int, count: int | None, is_outermost: bool, may_overlap: bool) -> int:
    """The best width up to `lanes` for a loop of `count` iterations."""
    if count is None:
        # A row of unknown length leaves iterations over each time round.
        return lanes if is_outermost else min(lanes, USUAL_WIDTH)

    def time(lanes: int) -> float:
        per_vector = max(1, lanes / USUAL_WIDTH) + 0.25
        whole, left = divmod(count, lanes)
        return whole * per_vector + (per_vector if left and may_overlap else left)

    return min((n for n in (32, 16, 8, _NARROWEST) if n <= min(lanes, count)), key=time)


def pays(scalar: float, vector: float) -> bool:
    """Given the price of an iteration in each kind of loop."""
    return vector < (1 - _MARGIN) * scalar


def prefers_sums(in_lanes: float, with_sums: float) -> bool:
    """Given the price of an iteration if the loop has the lanes, and if its inner sums do."""
    return with_sums < in_lanes


def why_it_does_not_pay(inside: Sequence[Op], varying: set[Value], fission: Fission) -> str:
    if fission.stretches:
        return why_lanes_take_turns(inside)
    for op in inside:
        if op.kind is ops.STORE and op.operands[1] not in varying and op.operands[2] in varying:
            return "its lanes would all write to one element"
    if any(op.kind in ops.LOOPS and not varying.isdisjoint(steering(op)) for op in inside):
        return "its lanes would spend too long waiting for one another"
    return "its lanes' elements are too far apart in memory for it to pay"
