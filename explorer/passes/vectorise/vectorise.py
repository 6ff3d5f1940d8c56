"""Loop vectorisation.

The innermost parallel loop runs several iterations at once, one in each lane of a vector. A value
that is the same in every iteration stays a scalar, and the rest become vectors. Where the lanes'
elements are side by side in memory, one load or store serves them all. Where each lane has a few
scalars side by side, as in an array of structures, whole records are moved and then shuffled.
Otherwise they are gathered one by one, which is why the layout decides the speed.

Where the lanes may disagree about a branch, both arms run, each under a mask of the lanes that take
it (if-conversion). At what has no vector form, such as an update of an element that lanes might
share, the loop is split (fission): the lanes take turns at that stretch, and do the arithmetic
around it together. Iterations that do not fill a vector are left to the old loop, or run under a
mask. An inner loop that only adds things up may get the lanes instead. A cost model prices each
choice for the processor, and keeps the old loop if vectors would not pay.

It is safe because `keep_order` has shown that the iterations may be interleaved, a lane that is off
neither stores nor fails a check, and no store touches a byte that its lane did not. A loop with an
op such as a `print` is left as it is, and its verdict says why.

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
from typing import NamedTuple

from explorer.ir import Const, Local, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.analyses import cost
from explorer.passes.analyses.effects import areas_written
from explorer.passes.analyses.facts import facts_of
from explorer.passes.log import SILENT
from explorer.passes.parallel.privatise_reductions import identity
from explorer.passes.rewriter import Results, Rewriter, clone, with_loop_attrs
from explorer.passes.target import Target
from explorer.passes.vectorise import profit
from explorer.passes.vectorise.control import Vectoriser
from explorer.passes.vectorise.divergence import varying_values
from explorer.passes.vectorise.fission import Fission
from explorer.passes.vectorise.inner_sums import free_sums
from explorer.passes.vectorise.lanes import Ramp
from explorer.passes.vectorise.obstacles import obstacle
from explorer.passes.vectorise.pack_components import packed
from explorer.passes.vectorise.prices import Prices, list_lengths
from explorer.typeir import i32, u32

_NEAR_ZERO = 1 << 20
# A second copy of a body with more ops than this would take too long to compile.
_TOO_LARGE_TO_COPY = 300
_COMBINING_LANES = 8  # The price of making one sum of the lanes' sums.


def vectorise(program: Program, target: Target) -> Program:
    """The innermost parallel loop runs several iterations at once, one in each lane of a vector.
    Branches and inner loops run under a mask, and what is left over runs one at a time."""
    body = _Driver(program.kernel.body, target).function(program.kernel)
    return program.with_kernel_body(body)


class _Offer(NamedTuple):
    """A way to run a loop: the `price` of an iteration, and how to `emit` it."""

    price: float
    emit: Callable[[], Results]


def _can_repeat(loop: Op, inside: Sequence[Op]) -> bool:
    """Whether running an iteration twice is the same as running it once."""
    read = {op.attr.area for op in inside if op.kind in (ops.LOAD, ops.MODIFY)}
    accumulates = bool(loop.results) or any(op.kind is ops.SET for op in inside)
    return not accumulates and read.isdisjoint(areas_written(inside))


def _run_in_order(b: Vectoriser, loop: Op, first: Value, count: Value) -> None:
    """Run one vector's iterations of an inner sum by themselves, for the sake of their checks."""
    reason = "Another check may fail in an earlier lane, so these iterations are tried in order."
    copy = b.log.copied(clone(loop.regions[0]), "in_order", reason)
    zeros = [const(0, value.type) for value in loop.results]

    def iteration(counter: Value) -> None:
        b.inline(copy, (counter, *zeros))

    b.loop(first, b.plus(first, count), iteration)


class _Driver(Rewriter):
    def __init__(self, body: Region, target: Target) -> None:
        super().__init__(target.log)
        self.target = target
        self.facts = facts_of(body)
        self.prices = Prices(target.processor, list_lengths(body))
        self.chunks: dict[Value, Op] = {}
        self.locals = {op.result: op.attr for op in walk(body) if op.kind is ops.SLOT}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS:
            self.chunks[op.regions[0].params[0]] = op  # By the value that a chunk begins at.
        if not is_parallel(op):
            return None
        if any(map(is_parallel, walk(*op.regions))):
            self.log.left_alone(op, "not_innermost", "Only an innermost parallel loop gets lanes.")
            return None
        return self.innermost(op)

    def innermost(self, loop: Op) -> Results:
        """The lanes go to the loop itself, or to the sums inside it, or to neither."""
        (body,) = loop.regions
        if sums := self.inner_sums(body):
            prices = {each.regions[0].params[0]: price for each, price in sums}
            with_sums = Prices(self.target.processor, self.prices.lists, prices).of(body)
            # Lanes that each go down a list of their own seldom do better, so are not even tried.
            has_lists = all(each.attr.number in self.prices.lists for each, _ in sums)
            is_settled = has_lists and profit.prefers_sums(0.85 * self.prices.of(body), with_sums)
            offer = "" if is_settled else self.offer(loop)
            if isinstance(offer, str) or profit.prefers_sums(offer.price, with_sums):
                marks = {each.regions[0].params: each.attr for each, _ in sums}
                offer = "the sum inside it suits the layout better"
                body = with_loop_attrs(body, lambda op: marks.get(op.regions[0].params, op.attr))
        else:
            offer = self.offer(loop)
        if isinstance(offer, _Offer):
            return offer.emit()
        self.because(loop, "not_vectorised", "It runs one iteration at a time: {}.", offer)
        attr = loop.attr._replace(verdict=f"not vectorised: {offer}")
        return self.keep(loop._replace(attr=attr, regions=(body,)))

    def inner_sums(self, body: Region) -> list[tuple[Op, float]]:
        """The inner loops that would gain from lanes, with the price of an iteration."""
        offers = [(loop, self.offer(loop)) for loop in free_sums(body, self.target.fast_math)]
        return [(loop, offer.price) for loop, offer in offers if isinstance(offer, _Offer)]

    def offer(self, loop: Op) -> _Offer | str:
        """The vector loop, or why not: may it have lanes, is it worth trying, and did it pay?"""
        (body,), inside = loop.regions, list(walk(*loop.regions))
        whole = self.chunks.get(loop.operands[0], loop)  # What has the loop's real bounds.
        slots = [op.operands[0] for op in inside if op.kind is ops.SET]
        wide = {s: s.twin() for s in slots if s in self.locals and self.locals[s].reduces}
        varying = varying_values(body, wide)
        if reason := obstacle(loop, inside, varying):
            return reason
        fission = Fission(body, varying, self.facts, self.target)
        if reason := profit.why_not_try(body, cost.trips(whole), fission, self.prices):
            return reason
        b, lanes, covers_all = self.vector_body(loop, whole, inside, fission, wide)
        scalar, vector = self.prices.of(body) + 1, self.prices.of(lanes) + 1
        if 2 * vector > b.width * scalar:  # It is close enough for `pack_components` to matter.
            silently = self.target._replace(log=SILENT)
            scalar = self.prices.of(packed(body, silently, True)) + 1
            vector = self.prices.of(packed(lanes, silently, False)) + 1
        price = vector / b.width
        if loop.results:  # An inner sum may well be short, so its two ends matter.
            trips = max(self.prices.trips(loop), 1)
            if b.overhangs:
                total = vector * (trips / b.width + 0.5)
            else:
                total = vector * (trips // b.width) + scalar * (trips % b.width)
            price = (total + _COMBINING_LANES * len(loop.results)) / trips
        if not profit.pays(scalar, price):
            return profit.why_it_does_not_pay(inside, varying, fission)
        emit = partial(self.with_remainder, loop, b, lanes, covers_all)
        return _Offer(
            price, partial(self.with_wide_partials, loop, wide, b.width, emit) if wide else emit
        )

    def vector_body(
        self, loop: Op, whole: Op, inside: Sequence[Op], fission: Fission, wide: dict[Value, Value]
    ) -> tuple[Vectoriser, Region, bool]:
        """The body for several lanes, its builder, and whether it leaves no iterations over.

        It keeps each partial result in the variable that `wide` gives.
        """
        (body,), count, is_chunk = loop.regions, cost.trips(whole), whole is not loop
        may_overlap = not is_chunk and _can_repeat(loop, inside)
        widest = profit.widest(body, fission.varying, self.facts, self.target.processor)
        is_list = bool(loop.results) and count is None and loop.attr.number in self.prices.lists
        width = profit.width(widest, count, is_chunk, may_overlap)
        if is_list:
            width = profit.USUAL_WIDTH
        # Every chunk starts a whole number of vectors after the loop does, if its grain is one.
        is_even = not is_chunk or whole.attr.grain % width == 0
        is_exact = is_even and count is not None and count % width == 0
        overlaps = may_overlap and count is not None and not is_exact
        first = whole.operands[0] if is_even and not overlaps else None
        b = Vectoriser(body, width, fission, {s: local.size for s, local in self.locals.items()})
        b.made.update(self.replaced | wide)
        b.replaced.update(self.replaced)
        is_large = bool(fission.stretches) and len(inside) > _TOO_LARGE_TO_COPY
        b.overhangs = is_list or (is_large and not is_exact and not overlaps)
        if loop.results or not loop.attr.number:  # The source did not have it as parallel.
            b.out_of_order = {id(op) for op in [op for op in inside if op.kind is ops.CHECK][:-1]}
        return b, self.widened(b, loop, first, overlaps), is_exact or overlaps or b.overhangs

    def widened(self, b: Vectoriser, loop: Op, first: Value | None, overlaps: bool) -> Region:
        """The loop's body for several iterations. The counter steps from `first`, if that is given.

        If it `overlaps`, the last vector starts early instead of leaving iterations over.
        """
        (body,), width, end = loop.regions, b.width, loop.operands[1]
        b.span = loop.span

        def iteration(counter: Value, *carried: Value) -> list[Value]:
            if overlaps:
                counter = b.op(ops.MIN, counter, b.plus(end, -width))
            index = Ramp(counter, tuple(range(width)))
            if isinstance(first, Const) and abs(first.value) < _NEAR_ZERO:
                if cost.trips(loop) == width:
                    index = Ramp(const(0, i32), tuple(range(first.value, first.value + width)), 0)
                else:
                    skew = first.value % width
                    index = Ramp(b.plus(counter, -skew), tuple(range(skew, skew + width)), width)
            count: Value = const(width, i32)
            mask = None
            if b.overhangs:
                left = b.cast(b.op(ops.SUB, end, counter), u32)  # It may not fit in an i32.
                count = b.cast(b.op(ops.MIN, left, width), i32)
                mask = b.op(ops.LT, const(tuple(range(width)), i32), b.vector(count))
            b.run_in_order = partial(_run_in_order, b, loop, counter, count)
            b.run(body, (index, *carried), mask)
            sums = b.vectors(body.yields)
            return b.kept(mask, sums, carried, [True] * len(sums)) if mask else sums

        return b.region([body.params[0].twin(), *b.fresh(body.params[1:])], iteration)

    def with_wide_partials(
        self, loop: Op, wide: dict[Value, Value], width: int, emit_loop: Callable[[], Results]
    ) -> Results:
        reason = "Each lane has its own partial results, which are combined however the loop ends."
        self.span = self.log.besides(loop, "combine_lanes", reason)
        for slot, lanes in wide.items():
            type, _, combine = self.locals[slot]
            self.emit(ops.SLOT, (), [lanes], Local(type, (width,)))
            self.write_variable(lanes, const((identity(combine, type).value,) * width, type))

        def combine_lanes() -> None:
            for slot, lanes in wide.items():
                type, _, combine = self.locals[slot]
                vector = self.value(ops.GET, (lanes, const(0, i32)), type, lanes=width)
                total = self.value(ops.REDUCE, [vector], type, combine)
                so_far = self.read_variable(slot, type)
                self.write_variable(slot, self.op(ops.TABLE[combine], so_far, total))

        self.try_finally(emit_loop, combine_lanes)
        return ()

    def with_remainder(self, loop: Op, b: Vectoriser, lanes: Region, covers_all: bool) -> Results:
        width = b.width
        self.because(
            loop, "vector_loop", "It runs {} iterations at a time, one in each lane.", width
        )
        for slot, local in b.variables.items():
            self.emit(ops.SLOT, (), [slot], local)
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
