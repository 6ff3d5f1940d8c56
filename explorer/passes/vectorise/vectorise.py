"""Loop vectorisation.

The innermost parallel loop runs several iterations at once, one in each lane of a vector. A value
that is the same in every iteration stays a scalar, and the rest become vectors. Where the lanes'
elements are side by side in memory, one load or store serves them all. Otherwise they are gathered
one by one, which is why the layout decides the speed.

Where the lanes may disagree about a branch, both arms run, each under a mask of the lanes that take
it (if-conversion). Iterations that do not fill a vector are left to the old loop. A cost model
picks the width, and keeps the old loop if vectors would not pay.

It is safe because `keep_order` has shown that the iterations may be interleaved, and a lane that is
off neither stores nor fails a check. A loop with an op that has no vector form, such as a `print`,
is left as it is, and its verdict says why.

Before:

    field x[8]: f32
    area x: tree 0, site 2, align 4

    kernel scale(%factor: f32):
      %tree: ptr = tree 0
      parallel for %i in 0..8:
        %wide: i64 = widen %i
        %offset: i64 = mul %wide, 4
        %old: f32 = load x [%tree + %offset]
        %new: f32 = mul %old, %factor
        store x [%tree + %offset], %new

After:

    field x[8]: f32
    area x: tree 0, site 2, align 4

    kernel scale(%factor: f32):
      %tree: ptr = tree 0
      parallel for %i in 0..8 step 8:  {verdict="vectorised, 8 iterations at a time"}
        %old: f32x8 = load x [%tree + 0]
        %0: f32x8 = splat %factor
        %new: f32x8 = mul %old, %0
        store x [%tree + 0], %new
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from explorer.ir import PTR, Const, Local, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import is_parallel, steering, uses
from explorer.passes.analyses import cost
from explorer.passes.analyses.effects import areas_written
from explorer.passes.analyses.facts import facts_of
from explorer.passes.parallel.privatise_reductions import identity
from explorer.passes.parallel.split_parallel import WIDEST_VECTOR
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.passes.vectorise import profit
from explorer.passes.vectorise.control import Vectoriser
from explorer.passes.vectorise.divergence import varying_values
from explorer.passes.vectorise.inner_sums import with_free_sums
from explorer.passes.vectorise.lanes import Ramp
from explorer.typeir import i32

_LARGEST_BODY = 6000
_NEAR_ZERO = 1 << 20
_OBSTACLES = {
    ops.PRINT: "it prints",
    ops.CALL: "it calls a real_func",
    ops.ALLOCATE: "it may activate cells",
    ops.RELEASE: "it deactivates cells",
    ops.ZERO: "it deactivates cells",
    ops.SWAP: "it writes part of a word that other iterations may write too",
    ops.SLOT: "it indexes a long local vector at run time",
    ops.SET: "it assigns to a variable that all iterations share",
    ops.COMBINE: "it updates a shared variable and uses the old value",
}
_SCALAR_ONLY = {op for op in ops.TABLE.values() if op.effect != "pure"} - {
    *(ops.IF, ops.FOR, ops.WHILE, ops.LOAD, ops.STORE, ops.MODIFY, ops.GET),
    *(ops.CHECK, ops.WARN, ops.POLL),
}

# The variables that hold a loop's partial results.
Partials = dict[Value, Local]


def vectorise(program: Program, target: Target) -> Program:
    """The innermost parallel loop runs several iterations at once, one in each lane of a vector.
    Branches and inner loops run under a mask, and what is left over runs one at a time."""
    body = _Driver(program.kernel.body, target).function(program.kernel)
    return program.with_kernel_body(body)


def _obstacle(inside: Sequence[Op], varying: set[Value], partials: Partials) -> str | None:
    if len(inside) > _LARGEST_BODY:
        return "its body is too large"
    for op in inside:
        if op.kind in ops.ON_VARIABLES and op.operands[0] in partials:
            continue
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


def _dependence(loop: Op) -> str | None:
    dependence = loop.attr.dependence
    return dependence.reason if dependence and not dependence.allows_lanes else None


def _can_repeat(loop: Op, inside: Sequence[Op]) -> bool:
    """Whether running an iteration twice is the same as running it once."""
    read = {op.attr.area for op in inside if op.kind in (ops.LOAD, ops.MODIFY)}
    accumulates = bool(loop.results) or any(op.kind is ops.SET for op in inside)
    return not accumulates and read.isdisjoint(areas_written(inside))


def _is_partial_result(op: Op) -> bool:
    return op.kind is ops.SLOT and bool(op.attr.reduces)


class _Driver(Rewriter):
    def __init__(self, body: Region, target: Target) -> None:
        super().__init__(target.log)
        self.fast_math = target.fast_math
        self.facts = facts_of(body)
        self.chunks: dict[Value, Op] = {}
        self.reducing = {op.result: op.attr for op in walk(body) if _is_partial_result(op)}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS:
            self.chunks[op.regions[0].params[0]] = op  # By the value that a chunk begins at.
        if not is_parallel(op):
            return None
        inside = list(walk(*op.regions))
        if any(map(is_parallel, inside)):
            self.log.left_alone(op, "not_innermost", "Only an innermost parallel loop gets lanes.")
            return None
        return self.innermost(op, inside)

    def innermost(self, loop: Op, inside: Sequence[Op]) -> Results:
        """Three questions decide: may it have lanes, is it worth trying, and did it pay?"""
        (body,) = loop.regions
        whole = self.chunks.get(loop.operands[0], loop)  # What has the loop's real bounds.
        slots = (each.operands[0] for each in inside if each.kind is ops.SET)
        partials = {slot: self.reducing[slot] for slot in slots if slot in self.reducing}
        varying = varying_values(body, partials)
        sums = self.with_inner_sums(body)
        reason = (
            self.near_the_limit(loop)
            or _obstacle(inside, varying, partials)
            or _dependence(loop)
            or profit.why_not_try(body, cost.trips(whole))
        )
        if not reason:
            wide = {slot: slot.twin() for slot in partials}
            lanes, width, covers_all = self.vector_body(loop, whole, inside, varying, wide)
            sums_are_better = sums is not None and profit.is_scattered(lanes)
            if profit.pays(body, lanes, width) and not sums_are_better:
                emit = partial(self.with_remainder, loop, lanes, width, covers_all)
                return self.with_wide_partials(loop, wide, width, emit) if wide else emit()
            reason = profit.why_it_does_not_pay(inside, varying)
        if sums:
            body, reason = sums, "the sum inside it suits the layout better"
        self.because(loop, "not_vectorised", "It runs one iteration at a time: {}.", reason)
        attr = loop.attr._replace(verdict=f"not vectorised: {reason}")
        return self.keep(loop._replace(attr=attr, regions=(body,)))

    def with_inner_sums(self, body: Region) -> Region | None:
        """The other choice: the body with its inner sums marked for lanes, if those would suit."""
        sums = with_free_sums(body, self.fast_math)
        return sums if sums and profit.runs_along_memory(sums, self.facts) else None

    def vector_body(
        self,
        loop: Op,
        whole: Op,
        inside: Sequence[Op],
        varying: set[Value],
        wide: dict[Value, Value],
    ) -> tuple[Region, int, bool]:
        """The body for several lanes, how many, and whether it leaves no iterations over.

        It keeps each partial result in the variable that `wide` gives.
        """
        count, is_chunk = cost.trips(whole), whole is not loop
        may_overlap = not is_chunk and _can_repeat(loop, inside)
        width = profit.width(inside, varying, count, is_chunk, may_overlap)
        # Every chunk starts a whole number of vectors after the loop does, if its grain is one.
        is_even = not is_chunk or whole.attr.grain % width == 0
        is_exact = is_even and count is not None and count % width == 0
        overlaps = may_overlap and count is not None and not is_exact
        first = whole.operands[0] if is_even and not overlaps else None
        b = Vectoriser(width, self.facts, varying, set(uses(loop.regions[0])), self.log)
        b.made.update(self.replaced | wide)
        return self.widened(b, loop, first, overlaps), width, is_exact or overlaps

    def near_the_limit(self, loop: Op) -> str | None:
        end = loop.operands[1]
        is_near = isinstance(end, Const) and end.value > i32.max - WIDEST_VECTOR
        return "its counter would step past 32 bits" if is_near else None

    def widened(self, b: Vectoriser, loop: Op, first: Value | None, overlaps: bool) -> Region:
        """The loop's body for several iterations. The counter steps from `first`, if that is given.

        If it `overlaps`, the last vector starts early instead of leaving iterations over.
        """
        (body,), width = loop.regions, b.width
        b.span = loop.span

        def iteration(counter: Value, *carried: Value) -> list[Value]:
            if overlaps:
                counter = b.op(ops.MIN, counter, b.plus(loop.operands[1], -width))
            index = Ramp(counter, tuple(range(width)))
            if isinstance(first, Const) and abs(first.value) < _NEAR_ZERO:
                if cost.trips(loop) == width:
                    index = Ramp(const(0, i32), tuple(range(first.value, first.value + width)), 0)
                else:
                    skew = first.value % width
                    index = Ramp(b.plus(counter, -skew), tuple(range(skew, skew + width)), width)
            b.run(body, (index, *carried), None)
            return b.vectors(body.yields)

        return b.region([body.params[0].twin(), *b.fresh(body.params[1:])], iteration)

    def with_wide_partials(
        self, loop: Op, wide: dict[Value, Value], width: int, emit_loop: Callable[[], Results]
    ) -> Results:
        reason = "Each lane has its own partial results, which are combined however the loop ends."
        self.span = self.log.besides(loop, "combine_lanes", reason)
        for slot, lanes in wide.items():
            type, _, combine = self.reducing[slot]
            self.emit(ops.SLOT, (), [lanes], Local(type, (width,)))
            self.write_variable(lanes, const((identity(combine, type).value,) * width, type))

        def combine_lanes() -> None:
            for slot, lanes in wide.items():
                type, _, combine = self.reducing[slot]
                vector = self.value(ops.GET, (lanes, const(0, i32)), type, lanes=width)
                total = self.value(ops.REDUCE, [vector], type, combine)
                so_far = self.read_variable(slot, type)
                self.write_variable(slot, self.op(ops.TABLE[combine], so_far, total))

        self.try_finally(emit_loop, combine_lanes)
        return ()

    def with_remainder(self, loop: Op, lanes: Region, width: int, covers_all: bool) -> Results:
        self.because(
            loop, "vector_loop", "It runs {} iterations at a time, one in each lane.", width
        )
        begin, end, *starts = loop.operands
        reductions = loop.attr.reductions
        middle = end
        if not covers_all:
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
        if covers_all:
            return totals
        attr = loop.attr._replace(
            verdict="not vectorised: it runs what the vector loop leaves over"
        )
        reason = "The old loop stays, for iterations that do not fill a vector of {}."
        span = self.log.besides(loop, "remainder", reason, width)
        return self.keep(loop._replace(operands=(middle, end, *totals), attr=attr, span=span))
