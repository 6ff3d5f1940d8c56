"""What code is expected to cost on a processor, in simple instructions.

Scalar and vector code are priced by the same rules. What sets them apart is how often their parts
run: a scalar takes one arm of a branch and may mispredict it, whereas lanes that disagree take
both arms, and go round a loop until the slowest of them is done.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from explorer.ir import Const, Op, Region, Value, ops, walk
from explorer.ir.queries import steering
from explorer.passes.analyses import cost
from explorer.passes.vectorise.lanes import TURNS
from explorer.passes.vectorise.processors import Processor
from explorer.typeir import Float, Int, i64

# Guesses at how often a loop runs: one of the compiler's own, one over a list, and so on.
_OWN_TRIPS, _LIST_TRIPS, _POOL_TRIPS, _WHILE_TRIPS, _TRIPS = 2, 6, 48, 5, 64
# How much longer the slowest lane takes than the average one.
_SLOWEST_LANE, _LONGEST_LIST = 1.5, 1.7
_GOES_ON = 0.85  # How often a `break` is not taken.
_RUNNING_LANES = 5  # Under a mask.
_MISPREDICTED = 40
_BRANCH = 5  # One in eight is taken to be mispredicted.
# The commonest ops. The type of the result settles the price, so that is worked out only once.
_PLAIN = frozenset({ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.WIDEN, ops.SELECT, ops.SPLAT})
_DIVISIONS = (ops.QUOT, ops.REM, ops.FLOORDIV, ops.MOD)
_SCALAR = {
    ops.GET: 0.5,
    ops.DIV: 10,
    ops.SQRT: 12,
    ops.STORE: 1.5,
    ops.SET: 1.5,
    ops.MODIFY: 3,
    ops.POLL: 2,
}
_FOR_A_REGISTER = {ops.DIV: 12, ops.SQRT: 14, ops.STORE: 2.5, ops.SET: 2.5, ops.SHUFFLE: 1.5}
# About how many instructions a function of floats takes, as a polynomial or in the library.
FUNCTIONS = dict.fromkeys(cost.LIBRARY_CALLS, 30) | {ops.POW: 80}


def list_lengths(body: Region) -> dict[int, int]:
    """By number, a guess for each loop whose bounds are looked up, like one over a list."""
    guesses: dict[Value, int] = {}
    found = {}
    for op in walk(body):
        guess = (
            max([guesses.get(value, 0) for value in op.operands[:2]], default=0) if guesses else 0
        )
        if op.kind is ops.FOR and guess and op.attr.number:
            found[op.attr.number] = guess
        if op.kind is ops.IF or (op.kind is ops.LOAD and not isinstance(op.operands[1], Const)):
            guess = _LIST_TRIPS
        elif op.kind is ops.GET:
            guess = _POOL_TRIPS
        if guess:
            made = (*op.results, *(value for inner in op.regions for value in inner.params))
            guesses.update(dict.fromkeys(made, guess))
    return found


class Prices:
    """`known` has the price of a turn of some loops, by their counters, to use instead."""

    def __init__(
        self,
        processor: Processor,
        lists: Mapping[int, int],
        known: Mapping[Value, float] | None = None,
    ) -> None:
        self.processor = processor
        self.lists = lists
        self.known = known or {}
        self.plain: dict[Hashable, float] = {}
        self.whiles = 0  # How many are around the op that is being priced.

    def of(self, region: Region) -> float:
        """The price of running a region once. Dead code is free, since `tidy_up` will remove it."""
        return self.region(region, set())

    def region(self, region: Region, needed: set[Value]) -> float:
        needed.update(region.yields)
        reductions = {op.result: op.attr for op in region.ops if op.kind is ops.REDUCE}
        total = 0.0
        for op in reversed(region.ops):
            if op.regions:
                total += self.nested(op, reductions, needed)
            elif op.kind.effect == "write" or not needed.isdisjoint(op.results):
                total += self.own(op)
            else:
                continue
            # The index of a variable is folded into the instruction that uses it.
            needed.update(op.operands[:1] if op.kind is ops.GET else op.operands)
        return total

    def nested(self, op: Op, reductions: Mapping[Value, str], needed: set[Value]) -> float:
        """`reductions` has the values that sum up all the lanes, by which divergence is told."""
        self.whiles += op.kind is ops.WHILE
        inner = [self.region(region, needed) for region in op.regions]
        self.whiles -= op.kind is ops.WHILE
        if op.kind is ops.IF:
            if op.attr == ops.RARELY:
                return 1 + inner[1]
            if reductions.get(op.operands[0]) == "or":  # Some lane nearly always wants the arm.
                return _BRANCH + inner[0]
            if sum(inner) <= 2:
                return sum(inner)
            if self.whiles and min(inner) == 0:  # It probably guards what follows a `break`.
                return _BRANCH + _GOES_ON * max(inner)
            return _BRANCH + sum(inner) / 2
        if op.kind is ops.WHILE and op.attr == TURNS:
            return _RUNNING_LANES * sum(inner) + _MISPREDICTED / 2
        if op.kind is ops.WHILE:
            trips = _WHILE_TRIPS if op.attr.number else _OWN_TRIPS
            diverges = any(each.kind is ops.REDUCE for each in op.regions[0].ops)
            return trips * (_SLOWEST_LANE if diverges else 1) * (sum(inner) + 1)
        if op.kind is not ops.FOR:
            return sum(inner)
        turn = self.known.get(op.regions[0].params[0], inner[0] + 1)
        diverges = steering(op)[1] in reductions
        is_list = cost.trips(op) is None and op.attr.number in self.lists
        turns = self.trips(op) * (_LONGEST_LIST if diverges else 1)
        if is_list and op.regions[0].params[0] not in self.known:
            return turns * turn + _MISPREDICTED
        return turns * turn

    def trips(self, loop: Op) -> int:
        if (count := cost.trips(loop)) is not None:
            return count
        if not loop.attr.number:
            return _OWN_TRIPS
        return self.lists.get(loop.attr.number, _TRIPS)

    def own(self, op: Op) -> float:
        if op.kind not in _PLAIN:
            return self.worked_out(op)
        result = op.results[0]
        key = op.kind, id(result.type), result.lanes
        if key not in self.plain:
            self.plain[key] = self.worked_out(op)
        return self.plain[key]

    def worked_out(self, op: Op) -> float:
        values = (*op.results, *op.operands)
        lanes = max([value.lanes for value in values], default=1)
        if op.kind in FUNCTIONS:
            return FUNCTIONS[op.kind] * self.registers(op.result) * op.result.type.bits / 32
        if op.kind in _DIVISIONS:
            return self.division(op)
        if op.kind is ops.CAST and isinstance(values[1].type, Float):
            if isinstance(op.result.type, Int):  # It saturates.
                return 6 * self.registers(values[1])
        if lanes == 3 and op.kind in (ops.LOAD, ops.STORE):  # It takes two instructions.
            return 2 * _FOR_A_REGISTER.get(op.kind, 1.2)
        if lanes > 1:
            return self.of_vectors(op, lanes, max(map(self.registers, values)))
        if op.kind in (ops.WIDEN, ops.ADD, ops.MUL) and op.result.type is i64:
            return 0.3  # The processor does most address arithmetic for nothing.
        if op.kind is ops.MODIFY and op.attr.atomic:
            return 40
        return _SCALAR.get(op.kind, 1)

    def registers(self, value: Value) -> float:
        return max(1, value.lanes * max(32, value.type.bits) / self.processor.register_bits)

    def division(self, op: Op) -> float:
        divisor = op.operands[1]
        if not isinstance(divisor, Const) or isinstance(divisor.type, Float):
            return 20 * divisor.lanes
        number = divisor.value[0] if divisor.lanes > 1 else divisor.value
        return self.registers(divisor) * (1 if number.bit_count() == 1 else 8)

    def of_vectors(self, op: Op, lanes: int, registers: float) -> float:
        processor = self.processor
        if op.kind is ops.GATHER:
            return 2 * lanes
        if op.kind is ops.SCATTER:
            return 5 * lanes
        if op.kind is ops.PACK:
            return 0.7 * lanes
        if op.kind is ops.LANE:
            return 2.5 if isinstance(op.operands[1], Const) else 3 + registers
        if op.kind is ops.REDUCE:
            return registers + (1 if op.result.type.bits == 1 else 6)
        if op.kind is ops.MASKED_LOAD:
            return registers * processor.masked_load
        if op.kind is ops.MASKED_STORE:
            return registers * 4
        if op.kind is ops.SHUFFLE and op.result.lanes <= 4:
            return 0.5  # Most are part of a load or a store.
        if op.kind is ops.MUL and op.result.type is i64:
            return 4 * registers
        return registers * _FOR_A_REGISTER.get(op.kind, 1.2)
