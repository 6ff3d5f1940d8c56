"""Looks for two iterations of a loop that certainly meet, by trying a few of them.

Only integers that follow from the counters are worked out. Whatever depends on data is unknown, and
a branch on something unknown is not entered, so all that is found does happen. It is assumed only
that the loop is long enough: a size that arrives at run time is given a large value.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from explorer.ir import Const, Op, Region, Value, ops
from explorer.ir.arithmetic import fit
from explorer.ir.queries import is_parallel
from explorer.passes.analyses.facts import Facts
from explorer.passes.analyses.independence import Conflict
from explorer.passes.analyses.touches import (
    ACCESSES,
    UPDATES,
    Body,
    linear_form,
    places_of,
    subscripts_of,
)
from explorer.typeir import Int

# It is not round, so that it does not line up with a program's own constants by chance.
_RUN_TIME_SIZE = 10_007
_MOST_DISTANCES = 4
# Trying gives up after this many ops, so that compiling stays quick.
_MOST_STEPS = 500_000


class Witness(NamedTuple):
    """An access, and one in a later iteration to the same cell. At least one of them writes."""

    earlier: Op
    later: Op


def find_witness(loop: Op, body: Body, conflicts: Sequence[Conflict]) -> Witness | None:
    """Try a parallel loop's ends and middle, and iterations as far off as `conflicts` suggest."""
    suspects = [each for each in conflicts if _order_matters(each.first.op, each.second.op)]
    if not suspects:
        return None
    exact = {abs(low) for each in suspects for low, high in each.distances if low == high}
    search = _Search(body, sorted(exact)[-_MOST_DISTANCES:])
    search.assume_sizes(body.facts, loop)
    search.run_loop(loop, ())
    return search.found


def _order_matters(earlier: Op, later: Op) -> bool:
    """Whether one of two accesses takes in what the other leaves."""
    if earlier.kind in UPDATES and later.kind in UPDATES:
        return bool(earlier.attr.combine != later.attr.combine)
    return earlier.kind is not later.kind


def _samples(begin: int, end: int, distances: Sequence[int]) -> list[int]:
    middle = (begin + end) // 2
    chosen = {begin, begin + 1, *range(middle - 1, middle + 3), end - 1}
    chosen |= {start + step for start in (begin, middle) for step in distances}
    return sorted(number for number in chosen if begin <= number < end)


class _Search:
    def __init__(self, body: Body, distances: Sequence[int]) -> None:
        self.body = body
        self.distances = distances
        self.known: dict[Value, int | None] = {}
        # For each cell, the first iteration in which each access reached it.
        self.cells: dict[Hashable, dict[int, tuple[Op, tuple[int, ...]]]] = {}
        self.found: Witness | None = None
        self.steps = 0

    def assume_sizes(self, facts: Facts, loop: Op) -> None:
        """Give a number to whatever the ends of the parallel loops are made of."""

        def assume(value: Value) -> None:
            maker = facts.definitions.get(value)
            if maker and maker.operands:
                for operand in maker.operands:
                    assume(operand)
            elif isinstance(value.type, Int) and value not in self.body.counters:
                self.known[value] = int(fit(_RUN_TIME_SIZE, value.type))

        if loop.kind is ops.FOR:
            assume(loop.operands[1])
        for inner in filter(is_parallel, loop.regions[0].ops):
            self.assume_sizes(facts, inner)

    def number(self, value: Value) -> int | None:
        if isinstance(value, Const):
            return value.value if isinstance(value.type, Int) else None
        if value not in self.known:
            maker = self.body.facts.definitions.get(value)
            is_before_loop = value not in self.body.varying
            self.known[value] = self.evaluated(maker) if maker and is_before_loop else None
        return self.known[value]

    def evaluated(self, op: Op) -> int | None:
        if not op.kind.evaluate or not isinstance(op.result.type, Int):
            return None
        numbers = [self.number(value) for value in op.operands]
        if op.kind is ops.SELECT and numbers[0] is not None:
            return numbers[1] if numbers[0] else numbers[2]
        if None in numbers:
            return None
        type = op.result.type
        return int(fit(op.kind.evaluate(op.operands[0].type, type, *numbers), type))

    # Running

    def indices(self, loop: Op) -> Iterator[Sequence[int]]:
        """The iterations of a loop that are tried."""
        if loop.kind is ops.EACH:
            symbol = loop.attr.target
            spans = [(low, low + n) for low, n in zip(symbol.origin, symbol.shape, strict=True)]
            yield from itertools.product(*(_samples(*span, self.distances) for span in spans))
            return
        begin, end = (self.number(value) for value in loop.operands[:2])
        if begin is None and loop.attr.parallel:
            begin = 0
        if begin is None or end is None or begin >= end:
            return
        if not loop.attr.parallel:
            chosen = sorted({begin, end - 1})
        elif isinstance(loop.operands[1], Const):
            chosen = _samples(begin, end, self.distances)
        else:
            chosen = _samples(begin, end, ())  # Its caller may well keep it shorter than those.
        yield from ((number,) for number in chosen)

    def run_loop(self, loop: Op, iteration: tuple[int, ...]) -> None:
        (body,) = loop.regions
        for index in self.indices(loop):
            if self.found or self.steps > _MOST_STEPS:
                return
            self.known.update(zip(body.params, index, strict=False))
            self.run(body, (*iteration, *index) if loop.attr.parallel else iteration)

    def run(self, region: Region, iteration: tuple[int, ...]) -> None:
        self.steps += len(region.ops)
        for op in region.ops:
            if op.kind.effect == "pure":
                self.known[op.result] = self.evaluated(op)
            elif op.kind in ACCESSES:
                self.touch(op, iteration)
            elif op.kind is ops.FOR:
                self.run_loop(op, iteration)
            elif op.kind is ops.IF:
                self.run_if(op, iteration)

    def run_if(self, op: Op, iteration: tuple[int, ...]) -> None:
        condition = self.number(op.operands[0])
        if condition is None:
            self.known.update(dict.fromkeys(op.results))
            return
        arm = op.regions[0] if condition else op.regions[1]
        self.run(arm, iteration)
        self.known.update(zip(op.results, map(self.number, arm.yields), strict=True))

    # Cells

    def coordinate(self, subscript: Value) -> Hashable:
        """A number plus the unknown values that every iteration shares, or None."""
        form = linear_form(self.body.facts, subscript)
        total, shared = form.constant, set()
        for value, factor in form.terms.items():
            if (number := self.number(value)) is not None:
                total += factor * number
            elif value in self.body.varying:
                return None
            else:
                shared.add((value, factor))
        return total, frozenset(shared)

    def touch(self, op: Op, iteration: tuple[int, ...]) -> None:
        places = places_of(op, self.body.target)
        if len(places) > 1:
            component = self.number(op.operands[0])
            places = [place for n, place in enumerate(places) if n == component]
        if not places or places[0] not in self.body.touches:
            return
        coordinates = tuple(map(self.coordinate, subscripts_of(op)))
        if None in coordinates:
            return
        visitors = self.cells.setdefault((places[0], coordinates), {})
        for earlier, when in visitors.values():
            if when != iteration and _order_matters(earlier, op):
                self.found = self.found or Witness(earlier, op)
        visitors.setdefault(id(op), (op, iteration))
