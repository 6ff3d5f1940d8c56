"""Rebuilds a loop's body for many lanes. Where they part ways, both ways are taken under a mask."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from explorer.ir import Op, Region, Value, const, ops
from explorer.ir.queries import steering, uses
from explorer.passes.vectorise import records
from explorer.passes.vectorise.fission import Fission
from explorer.passes.vectorise.lanes import Lanes, is_call, is_uniform
from explorer.passes.vectorise.turns import Turns
from explorer.passes.vectorise.variables import VariableBuilder
from explorer.typeir import i32, u1

# An arm with no more than this to compute is quicker to run than to test for.
_CHEAP_ARM = 16
# Whether any of a few neighbours passes a test is hard to predict, and is known late.
_CHEAP_ARM_IN_A_LIST = 64


class Vectoriser(VariableBuilder):
    """A rebuilder of a loop's body for many lanes. `sizes` has that of each outer variable.

    Before a check that is `out_of_order` reports a lane, `run_in_order` finds any earlier failure.
    """

    def __init__(
        self, body: Region, width: int, fission: Fission, sizes: Mapping[Value, int]
    ) -> None:
        super().__init__(width, fission.facts, fission.varying, fission.target)
        self.used = set(uses(body))
        self.stretches = fission.stretches
        self.sizes = sizes
        self.out_of_order: set[int] = set()
        self.run_in_order: Callable[[], object] = lambda: None

    def shaped_like(self, values: Sequence[Value], models: Sequence[Value]) -> list[Value]:
        """What has been made of `values`, as vectors where the models vary."""
        return [
            self.vector(self.get(value)) if model in self.varying else self.scalar(value)
            for value, model in zip(values, models, strict=True)
        ]

    def fresh(self, models: Sequence[Value]) -> list[Value]:
        return [Value(v.type, v.name, self.width if v in self.varying else 1) for v in models]

    def run(self, region: Region, arguments: Sequence[Lanes], mask: Value | None) -> None:
        outer = self.mask, self.span
        self.mask = mask
        self.made.update(zip(region.params, arguments, strict=True))
        done = 0
        for stretch in self.stretches.get(id(region), ()):
            self.run_ops(region.ops[done : stretch.start])
            Turns(self, region, stretch, self.run_ops).emit()
            done = stretch.end
        self.run_ops(region.ops[done:])
        self.mask, self.span = outer

    def run_ops(self, run: Sequence[Op]) -> None:
        """Loads are done with the first of their record, and stores wait for the last of theirs."""
        later = records.later_loads(run, self.facts)
        waiting: list[records.Member] = []
        for op in run:
            is_in_lanes = op.kind in (ops.LOAD, ops.STORE) and not self.is_uniform(op)
            if is_in_lanes and op.kind is ops.LOAD:
                members = [each for each in later[op.result] if each.op.result not in self.made]
            else:
                members = [records.member(op, self.facts)] if is_in_lanes else []
            if waiting and _must_follow(op, members, waiting):
                self.store(waiting)
                waiting = []
            self.span = op.span
            if not is_in_lanes:
                self.made.update(zip(op.results, self.widened(op), strict=True))
            elif op.kind is ops.STORE:
                waiting += members
            elif op.result not in self.made:
                self.load(members)
        self.store(waiting)

    def is_uniform(self, op: Op) -> bool:
        return all(is_uniform(self.get(value)) for value in op.operands)

    def widened(self, op: Op) -> Sequence[Lanes]:
        if op.regions:
            if self.varying.isdisjoint(steering(op)):
                return self.uniform_control(op)
            divergent = {
                ops.IF: self.divergent_if,
                ops.FOR: self.divergent_for,
                ops.WHILE: self.divergent_while,
            }
            return divergent[op.kind](op)
        operands = [self.get(value) for value in op.operands]
        if self.is_partial(op):
            return self.partial_result(op)
        if self.is_uniform(op) and id(op) not in self.out_of_order:
            self.because(op, "uniform", "It is the same in every lane, so it is done once.")
            scalars = [self.scalar(value) for value in op.operands]
            return self.emit(op.kind, scalars, [value.twin() for value in op.results], op.attr)
        if op.kind is ops.CHECK or op.kind is ops.WARN:
            self.check_lanes(op, operands)
            return ()
        if op.kind is ops.GET or op.kind is ops.SET:
            return self.components(op, self.sizes[op.operands[0]])
        return [self.arithmetic(op, operands)]

    def check_lanes(self, op: Op, operands: Sequence[Lanes]) -> None:
        reason = "All the lanes are checked at once, and the first that fails is reported."
        self.because(op, "check_lanes", reason)
        failing: Value | None
        if is_uniform(operands[0]):
            failing, has_failed = self.mask, self.op(ops.NOT, self.scalar(op.operands[0]))
        else:
            failing = self.masked(self.op(ops.NOT, self.vector(operands[0])))
            has_failed = self.any(failing)

        def report() -> None:
            if id(op) in self.out_of_order:
                self.run_in_order()
            number = self.first(failing)
            values = [self.lane(value, number) for value in operands[1:]]
            self.emit(op.kind, (const(0, u1), *values), (), op.attr)

        self.branch(has_failed, report, attr=ops.RARELY)

    def uniform_control(self, op: Op) -> Sequence[Value]:
        self.because(op, "uniform_control", "All the lanes go the same way, so it needs no mask.")
        # What an operand or a yield flows into says whether it must be a vector.
        if op.kind is ops.WHILE:
            test, body = op.regions
            operands = self.shaped_like(op.operands, test.params)
            regions = [
                self.uniform_region(test, (test.yields[0], *op.results)),
                self.uniform_region(body, test.params),
            ]
        else:
            operands = [self.scalar(value) for value in steering(op)]
            if op.kind is ops.FOR:
                operands += self.shaped_like(op.operands[2:], op.results)
            regions = [self.uniform_region(region, op.results) for region in op.regions]
        return self.emit(op.kind, operands, self.fresh(op.results), op.attr, regions)

    def uniform_region(self, region: Region, takers: Sequence[Value]) -> Region:
        def body(*params: Value) -> list[Value]:
            self.run(region, params, self.mask)
            return self.shaped_like(region.yields, takers)

        return self.region(self.fresh(region.params), body)

    def vectors(self, values: Sequence[Value]) -> list[Value]:
        return [self.vector(self.get(value)) for value in values]

    def arm(self, region: Region, condition: Value, attr: str | None = None) -> Sequence[Value]:
        mask = self.masked(condition)

        def taken() -> list[Value]:
            self.run(region, (), mask)
            return self.vectors(region.yields)

        if len(region.ops) <= _CHEAP_ARM and all(map(self.is_harmless, region.ops)):
            return taken()
        self.needs_a_lane = False
        then = self.region((), taken)
        if self.overhangs and len(region.ops) <= _CHEAP_ARM_IN_A_LIST and not self.needs_a_lane:
            if all(self.is_harmless(op) or self.can_be_masked(op) for op in region.ops):
                self.ops += then.ops
                return then.yields
        otherwise = Region((), (), tuple(self.vector(const(0, v.type)) for v in region.yields))
        results = [value.twin() for value in then.yields]
        return self.emit(ops.IF, [self.any(mask)], results, attr, (then, otherwise))

    def is_harmless(self, op: Op) -> bool:
        """Whether an op may run even if every lane is off."""
        if op.kind is ops.GET and not self.is_partial(op):
            low, high = self.facts.range(op.operands[1])
            return 0 <= low and high < self.sizes.get(op.operands[0], 0) and not self.overhangs
        return (op.kind.effect == "pure" and not is_call(op, self.target)) or self.is_partial(op)

    def can_be_masked(self, op: Op) -> bool:
        """Whether an op is a load that only running lanes do, or that is good whoever does it."""
        if op.kind is not ops.LOAD:
            return False
        low, high = self.facts.range(op.operands[1])
        is_valid = 0 <= low and high + op.result.type.width <= self.tree_size(op)
        return is_valid or not self.is_uniform(op)

    def divergent_if(self, op: Op) -> Sequence[Value]:
        reason = "The lanes may disagree on {}, so each arm runs under a mask."
        self.because(op, "masked_branch", reason, op.operands[0])
        (condition,) = self.vectors(op.operands)
        first = self.arm(op.regions[0], condition, op.attr)
        second = self.arm(op.regions[1], self.op(ops.NOT, condition))
        return [self.op(ops.SELECT, condition, a, b) for a, b in zip(first, second, strict=True)]

    def kept(
        self, mask: Value, new: Sequence[Value], old: Sequence[Value], wanted: Sequence[bool]
    ) -> list[Value]:
        """Lanes that have left a loop hold on to the values that are wanted after it."""
        rows = zip(new, old, wanted, strict=True)
        return [self.op(ops.SELECT, mask, a, b) if keep else a for a, b, keep in rows]

    def divergent_for(self, op: Op) -> Sequence[Value]:
        reason = "The lanes' ranges differ, so it runs as long as the longest, under a mask."
        self.because(op, "masked_for", reason)
        (body,), (begin, end, *starts) = op.regions, self.vectors(op.operands)
        runs = self.masked(self.op(ops.LT, begin, end))
        counts = self.op(ops.SELECT, runs, self.op(ops.SUB, end, begin), 0)

        def turn(number: Value, *carried: Value) -> list[Value]:
            mask = self.op(ops.LT, self.vector(number), counts)
            if is_uniform(self.get(op.operands[0])):
                counter = self.op(ops.ADD, self.scalar(op.operands[0]), number)
            else:
                counter = self.op(ops.ADD, begin, self.vector(number))
            self.run(body, (counter, *carried), mask)
            wanted = [result in self.used for result in op.results]
            return self.kept(mask, self.vectors(body.yields), carried, wanted)

        return self.loop(0, self.value(ops.REDUCE, [counts], i32, "max"), turn, starts, op.attr)

    def divergent_while(self, op: Op) -> Sequence[Value]:
        """The test must pass its parameters through unchanged."""
        reason = "The lanes may stop at different times, so it runs under a mask until all have."
        self.because(op, "masked_while", reason)
        test, body = op.regions
        wanted = {
            given
            for given, result in zip(test.yields[1:], op.results, strict=True)
            if result in self.used
        }
        starts = [self.all_lanes() if self.mask is None else self.mask, *self.vectors(op.operands)]

        def before(mask: Value, *carried: Value) -> list[Value]:
            self.run(test, carried, mask)
            going = self.op(ops.AND, mask, self.vector(self.get(test.yields[0])))
            return [self.any(going), going, *carried]

        def passed_on(carried: Sequence[Value]) -> list[Value]:
            return [carried[test.params.index(value)] for value in test.yields[1:]]

        def after(mask: Value, *carried: Value) -> list[Value]:
            self.run(body, passed_on(carried), mask)
            keep = [param in wanted for param in test.params]
            return [mask, *self.kept(mask, self.vectors(body.yields), carried, keep)]

        regions = [self.region([v.twin() for v in starts], part) for part in (before, after)]
        return passed_on(
            self.emit(ops.WHILE, starts, [v.twin() for v in starts], op.attr, regions)[1:]
        )


def _must_follow(
    op: Op, members: Sequence[records.Member], stores: Sequence[records.Member]
) -> bool:
    """Whether stores that are waiting must be done before an op, which has these `members`."""
    if not members:
        return op.kind.effect != "pure" and (
            op.kind is not ops.LOAD or any(each.op.attr.area == op.attr.area for each in stores)
        )
    # Stores of one family at different positions are known to miss one another.
    return any(
        new.op.attr.area == old.op.attr.area
        and (new.family != old.family or new.position == old.position)
        for new in members
        for old in stores
    )
