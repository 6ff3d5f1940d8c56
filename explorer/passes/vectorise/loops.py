"""Chooses the loops to vectorise and their widths, and gives every parallel loop a verdict."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import PTR, Const, Op, Program, Region, Value, const, ops, walk
from explorer.passes import cost
from explorer.passes.facts import facts_of
from explorer.passes.reductions import identity
from explorer.passes.rewriter import Results, Rewriter, is_parallel, used_values
from explorer.passes.split_parallel import WIDEST_VECTOR
from explorer.passes.target import Target
from explorer.passes.vectorise.control import Vectoriser
from explorer.passes.vectorise.divergence import steering, varying_values
from explorer.passes.vectorise.lanes import Ramp
from explorer.typeir import Float
from explorer.typeir.scalars import i32

_NARROWEST = 4
_LANES_IN_A_REGISTER = 8
_LARGEST_BODY = 6000
# Each lane's update costs this much, so a loop with less other work between them gains nothing.
_WORK_FOR_AN_UPDATE = 60
_OBSTACLES = {
    ops.PRINT: "it prints",
    ops.CALL: "it calls a real_func",
    ops.ALLOCATE: "it may activate cells",
    ops.RELEASE: "it deactivates cells",
    ops.ZERO: "it deactivates cells",
    ops.SLOT: "it indexes a local vector at run time",
    ops.SET: "it assigns to a variable that all iterations share",
    ops.COMBINE: "it updates a shared variable and uses the old value",
}
_SCALAR_ONLY = {op for op in ops.TABLE.values() if op.effect != "pure"} - {
    *(ops.IF, ops.FOR, ops.WHILE, ops.LOAD, ops.STORE, ops.MODIFY, ops.CHECK, ops.POLL, ops.GET)
}


def vectorise(program: Program, target: Target) -> Program:
    """The innermost parallel loop runs several iterations at once, one in each lane of a vector.
    Branches and inner loops run under a mask, and what is left over runs one at a time."""
    body = _Driver(program.kernel.body).function(program.kernel)
    return program._replace(kernel=program.kernel._replace(body=body))


def _obstacle(inside: Sequence[Op], varying: set[Value]) -> str | None:
    if len(inside) > _LARGEST_BODY:
        return "its body is too large"
    for op in inside:
        if op.kind in _SCALAR_ONLY:
            return _OBSTACLES.get(op.kind, f"`{op.kind}` has no vector form")
        if op.kind is ops.GET and op.result in varying:
            return _OBSTACLES[ops.SLOT]
        if any(value.type is PTR and value in varying for value in op.results):
            return "each iteration follows a pointer of its own"
        if op.kind is ops.WHILE and not varying.isdisjoint(steering(op)):
            test = op.regions[0]
            if not set(test.params).issuperset(test.yields[1:]):
                return "the test of an inner loop changes a variable"
    return None


def _width(inside: Sequence[Op], varying: set[Value], count: int | None) -> int:
    """Several registers at a time hide latency, if the body is small enough not to run out."""
    values = [value for op in inside for value in op.results if value in varying]
    floats = [value.type.bits for value in values if isinstance(value.type, Float)]
    width = WIDEST_VECTOR if len(floats) <= 4 else 16 if len(floats) <= 60 else 8
    if len(values) > 4 * len(floats) + 24:
        width = min(width, 16 if len(values) < 100 else 8)
    if max(floats, default=32) == 64:
        width //= 2
    if count is not None:
        while width > _NARROWEST and (width > count or (count % width and count < 4 * width)):
            width //= 2
    return width


def _vector_cost(region: Region) -> float:
    total = 0.0
    for op, times in cost.frequencies(region, usual_only=True):
        lanes = max((value.lanes for value in (*op.results, *op.operands)), default=1)
        if op.kind in (ops.GATHER, ops.SCATTER):
            total += times * 3 * lanes
        elif op.kind in (ops.PACK, ops.LANE):
            total += times * (len(op.operands) if op.kind is ops.PACK else 1)
        elif op.kind in (ops.QUOT, ops.REM, ops.FLOORDIV, ops.MOD) and not isinstance(
            op.operands[1], Const
        ):
            total += times * 2 * lanes
        elif lanes > 1 and not op.regions:
            bits = max(
                32, *(value.type.bits for value in op.results or op.operands[2:3] or op.operands)
            )
            total += times * max(1.0, lanes * bits / 32 / _LANES_IN_A_REGISTER)
        else:
            total += times * _scalar_cost(op)
    return total


def _scalar_cost(op: Op) -> int:
    """As `cost.own_cost`, but the processor does address arithmetic for nothing."""
    is_address = op.kind in (ops.WIDEN, ops.ADD, ops.MUL) and op.result.type.name == "i64"
    return 0 if is_address else 4 if op.kind in (ops.DIV, ops.SQRT) else cost.own_cost(op)


class _Driver(Rewriter):
    def __init__(self, body: Region) -> None:
        super().__init__()
        self.facts = facts_of(body)
        self.chunks: dict[Value, Op] = {}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS:
            self.chunks[op.regions[0].params[0]] = op
        if not is_parallel(op):
            return None
        (body,) = op.regions
        inside = list(walk(body))
        if any(map(is_parallel, inside)):
            return None
        whole = self.chunks.get(op.operands[0], op)
        count, varying = cost.trips(whole), varying_values(body)
        reason = _obstacle(inside, varying)
        usual = list(cost.frequencies(body, usual_only=True))
        work = sum(_scalar_cost(each) * times for each, times in usual)
        if count is not None and count < _NARROWEST:
            reason = "it is too short"
        elif not reason and work < _WORK_FOR_AN_UPDATE * sum(
            n for each, n in usual if each.kind is ops.MODIFY
        ):
            reason = "it is mostly updates of elements that lanes might share"
        if not reason:
            width = _width(inside, varying, count)
            # Every chunk starts a whole number of vectors after the loop does, if its grain is one.
            is_even = whole is op or whole.attr.grain % width == 0
            first = whole.operands[0] if is_even else op.operands[0]
            lanes = self.widened(op, width, varying, first, count == width and whole is op)
            if _vector_cost(lanes) < 0.8 * width * work:
                return self.with_remainder(
                    op, lanes, width, is_even and count is not None and not count % width
                )
            reason = "its lanes' elements are too far apart in memory for it to pay"
        return self.add(op._replace(attr=op.attr._replace(verdict=f"not vectorised: {reason}")))

    def widened(
        self, loop: Op, width: int, varying: set[Value], first: Value, runs_once: bool
    ) -> Region:
        (body,) = loop.regions
        b = Vectoriser(width, self.facts, varying, used_values(body))
        b.made.update(self.replaced)
        b.span = loop.span

        def iteration(counter: Value, *carried: Value) -> list[Value]:
            index = Ramp(counter, tuple(range(width)))
            if isinstance(first, Const) and runs_once and abs(first.value) < 1 << 20:
                index = Ramp(const(0, i32), tuple(range(first.value, first.value + width)), 0)
            elif isinstance(first, Const) and abs(first.value) < 1 << 30:
                skew = first.value % width
                index = Ramp(b.plus(counter, -skew), tuple(range(skew, skew + width)), width)
            b.run(body, (index, *carried), None)
            return b.vectors(body.yields)

        return b.region([body.params[0].twin(), *b.fresh(body.params[1:])], iteration)

    def with_remainder(self, loop: Op, lanes: Region, width: int, is_exact: bool) -> Results:
        begin, end, *starts = loop.operands
        reductions = loop.attr.reductions
        middle = end
        if not is_exact:
            spare = self.op(ops.AND, self.op(ops.SUB, end, begin), width - 1)
            middle = self.op(
                ops.SELECT, self.op(ops.LT, begin, end), self.op(ops.SUB, end, spare), begin
            )
        blanks = [
            const((identity(name, v.type).value,) * width, v.type)
            for name, v in zip(reductions, starts, strict=True)
        ]
        attr = loop.attr._replace(lanes=width, verdict=f"vectorised, {width} iterations at a time")
        partials = self.emit(
            ops.FOR, (begin, middle, *blanks), [v.twin() for v in blanks], attr, [lanes]
        )
        totals = [
            self.op(ops.TABLE[name], start, self.value(ops.REDUCE, [partial], start.type, name))
            for name, start, partial in zip(reductions, starts, partials, strict=True)
        ]
        if is_exact:
            return totals
        attr = loop.attr._replace(
            verdict="not vectorised: it runs what the vector loop leaves over"
        )
        return self.keep(loop._replace(operands=(middle, end, *totals), attr=attr))
