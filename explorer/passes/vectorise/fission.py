"""Loop fission: decides which stretches of a body the lanes take turns at.

An update that lanes might share, or a walk down a tree, has no vector form. Rather than give up on
the loop, the stretch from the first such op to the last runs one lane at a time, between parts
that run in lanes. Arithmetic in the stretch that needs nothing from it is done early, in lanes.

Checks and writes never move. So whatever fails, each iteration has done its work up to some point
and none after, just as in any other vector loop.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.ir import PTR, Op, Region, Value, ops, walk
from explorer.ir.queries import defined_values, uses
from explorer.passes.analyses import cost
from explorer.passes.analyses.effects import areas_written, may_change
from explorer.passes.analyses.facts import Facts
from explorer.passes.target import Target
from explorer.passes.vectorise.lanes import is_call
from explorer.typeir import Float

# Less arithmetic than this does not make up for handing values to the lanes and back.
WORTH_LANES = 48


class Stretch(NamedTuple):
    """The ops of a region from `start` up to `end`.

    Those that are `early`, at any depth, run in lanes beforehand. Its `results` are used later.
    """

    start: int
    end: int
    early: list[Op]
    results: list[Value]


def arithmetic_in(run: Sequence[Op]) -> int:
    """About how many operations on floats these ops do."""
    counted = cost.frequencies(Region((), tuple(run), ()), usual_only=True)
    return sum(cost.own_cost(op) * times for op, times in counted if _is_arithmetic(op))


def _is_arithmetic(op: Op) -> bool:
    is_pure = op.kind.effect == "pure"
    return is_pure and any(isinstance(v.type, Float) for v in (op.result, *op.operands[:1]))


class Fission:
    """The `stretches` of a loop's body, by the id of the region that they are in."""

    def __init__(self, body: Region, varying: set[Value], facts: Facts, target: Target) -> None:
        self.varying = varying
        self.facts = facts
        self.target = target
        self.written = areas_written(walk(body))
        self.stretches: dict[int, list[Stretch]] = {}
        self.plan(body)

    def has_own_pointer(self, values: Sequence[Value]) -> bool:
        return any(value.type is PTR and value in self.varying for value in values)

    def is_stubborn(self, op: Op) -> bool:
        """Whether an op, or one inside it, has no vector form."""
        if op.kind is ops.MODIFY or self.has_own_pointer(op.results):
            return True
        if op.kind not in ops.ON_VARIABLES and self.has_own_pointer(op.operands):
            return True
        return any(map(self.is_stubborn, (each for inner in op.regions for each in inner.ops)))

    def plan(self, region: Region) -> None:
        stubborn = [n for n, op in enumerate(region.ops) if self.is_stubborn(op)]
        if len(stubborn) == 1 and self.is_worth_entering(op := region.ops[stubborn[0]]):
            for inner in op.regions:
                self.plan(inner)
        elif stubborn:
            found = self.extents(region, stubborn)
            self.stretches[id(region)] = [self.stretch(region, *extent) for extent in found]

    def is_worth_entering(self, op: Op) -> bool:
        """Whether a branch or loop is better run in lanes, with stretches of its own."""
        passed = [*op.results, *(v for inner in op.regions for v in (*inner.params, *inner.yields))]
        if not op.regions or any(value.type is PTR for value in passed):
            return False
        work = sum(arithmetic_in(inner.ops) for inner in op.regions)
        return op.kind is ops.IF and work >= WORTH_LANES

    def extents(self, region: Region, stubborn: Sequence[int]) -> Iterator[tuple[int, int]]:
        """A stretch ends where enough arithmetic follows, unless an address is still in use."""
        last_use = {
            value: n
            for n, op in enumerate(region.ops)
            for value in (uses(Region((), (op,), ())) if op.regions else op.operands)
            if value.type is PTR
        }
        start = reach = scanned = stubborn[0]
        for here, following in zip(stubborn, [*stubborn[1:], len(region.ops)], strict=True):
            made = (value for op in region.ops[scanned : here + 1] for value in op.results)
            reach, scanned = max([reach, *(last_use.get(value, 0) for value in made)]), here + 1
            if reach <= here and arithmetic_in(region.ops[here + 1 : following]) >= WORTH_LANES:
                yield start, here + 1
                start = scanned = following
        if start < len(region.ops):
            yield start, len(region.ops)

    def stretch(self, region: Region, start: int, end: int) -> Stretch:
        inside = Region((), region.ops[start:end], ())
        defined = defined_values(inside)
        later = dict.fromkeys(uses(Region((), region.ops[end:], region.yields)))
        movable, stuck = [], set(defined)
        for op in _usual_ops(inside):
            if self.may_be_early(op) and stuck.isdisjoint(op.operands):
                movable.append(op)
                stuck.remove(op.result)
        early, needed = [], set(later)
        for op in reversed(movable):
            if op.result in needed or _is_arithmetic(op):
                early.append(op)
                needed.update(op.operands)
        results = [value for value in later if value in stuck]
        return Stretch(start, end, early[::-1], results)

    def may_be_early(self, op: Op) -> bool:
        """Whether an op gives the same, and does no harm, before the checks and writes above it."""
        if op.kind.effect == "pure":
            return op.result.type is not PTR and not is_call(op, self.target)
        if op.kind is not ops.LOAD or op.result.type is PTR:
            return False
        tree = self.facts.definitions.get(op.operands[0])
        if not tree or tree.kind is not ops.TREE or may_change(op.attr.area, self.written):
            return False
        low, high = self.facts.range(op.operands[1])
        return 0 <= low and high + op.result.type.width <= self.target.layouts[tree.attr].size


def _usual_ops(region: Region) -> Iterator[Op]:
    """The ops at any depth, but for those that seldom run."""
    return (op for op, _ in cost.frequencies(region, usual_only=True))
