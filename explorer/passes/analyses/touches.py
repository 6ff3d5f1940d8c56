"""What the body of a loop reads and writes, with each index as a linear form."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from explorer.ir import ArraySymbol, Const, Op, Region, Value, ops, walk
from explorer.ir.queries import index_of, is_quantised, values_of
from explorer.passes.analyses.facts import Facts, Linear, Range, fits
from explorer.passes.target import Target
from explorer.typeir import Int

READS = frozenset({ops.READ, ops.GET})
WRITES = frozenset({ops.WRITE, ops.SET})
UPDATES = frozenset({ops.UPDATE, ops.COMBINE})
ACCESSES = READS | WRITES | UPDATES


def places_of(op: Op, target: Target) -> Sequence[Hashable]:
    """What an access may touch: a variable, an array, or components of a field."""
    if op.kind in ops.ON_VARIABLES:
        return [op.operands[0]]
    symbol, component = op.attr.target, op.operands[0]
    if isinstance(symbol, ArraySymbol):
        return [symbol.position if symbol.same_as is None else symbol.same_as]
    bindings = target.bound(symbol)
    if isinstance(component, Const) and len(values_of(op)) <= 1:
        bindings = (bindings[component.value],)
    if is_quantised(op):
        # Writing a float may round those that share its exponent, so they count as one place.
        groups = (each._replace(site=target.site(each).group[0].id) for each in bindings)
        return list(dict.fromkeys(groups))
    return bindings


def subscripts_of(op: Op) -> tuple[Value, ...]:
    """What picks one scalar within a place."""
    if op.kind in ops.ON_VARIABLES:
        return (op.operands[1],)
    if isinstance(op.attr.target, ArraySymbol):
        return (*index_of(op), op.operands[0])
    return index_of(op)


def name_of(op: Op) -> str:
    """The user's name for what an access touches."""
    name = op.operands[0].name if op.kind in ops.ON_VARIABLES else op.attr.target.name
    return f"`{name}`" if name else "a variable"


def verb_of(op: Op) -> str:
    if op.kind in READS:
        return "reads"
    return "writes" if op.kind in WRITES else "updates"


def places_written(loop: Op, target: Target) -> set[Hashable]:
    changing = (op for op in walk(*loop.regions) if op.kind in WRITES or op.kind in UPDATES)
    return {place for op in changing for place in places_of(op, target)}


def linear_form(facts: Facts, value: Value) -> Linear:
    """A value as a sum, looking through casts that lose nothing."""
    form = facts.linear(value)
    for term, factor in list(form.terms.items()):
        cast = facts.definitions.get(term)
        if cast and cast.kind is ops.CAST and isinstance(cast.operands[0].type, Int):
            if fits(facts.range(cast.operands[0]), term):
                inner = facts.exact(cast.operands[0])
                form = form.plus(Linear({term: 1}), -factor).plus(inner, factor)
    return form


class Touch(NamedTuple):
    """One access in a loop's body.

    `ranges` bounds its subscripts and their terms. It runs only while each of its `guards`, a
    condition, has the truth value beside it. It `repeats` if it is in an inner loop.
    """

    op: Op
    forms: tuple[Linear, ...]
    ranges: dict[Value, Range]
    guards: tuple[tuple[Value, bool], ...]
    repeats: bool


class Body:
    """The `touches` of each place that a loop writes, and the values that are `varying` in it."""

    def __init__(self, loop: Op, facts: Facts, target: Target) -> None:
        self.facts = facts
        self.target = target
        self.counters = loop.regions[0].params
        self.written = places_written(loop, target)
        self.varying: set[Value] = set()
        self.touches: dict[Hashable, list[Touch]] = {}
        self._scan(loop.regions[0], (), repeats=False)

    def _scan(self, region: Region, guards: tuple[tuple[Value, bool], ...], repeats: bool) -> None:
        self.varying.update(region.params)
        for op in region.ops:
            if op.kind in ACCESSES:
                self._note(op, guards, repeats)
            if op.kind is ops.IF:
                for arm, holds in zip(op.regions, (True, False), strict=True):
                    assumed = len(self.facts.assumed)
                    self.facts.assume(op.operands[0], holds)
                    self._scan(arm, (*guards, (op.operands[0], holds)), repeats)
                    self.facts.rewind(assumed)
            else:
                for inner in op.regions:
                    self._scan(inner, guards, repeats=True)
            if not self._is_invariant(op):
                self.varying.update(op.results)

    def _is_invariant(self, op: Op) -> bool:
        if op.kind in READS:
            is_steady = self.written.isdisjoint(places_of(op, self.target))
        else:
            is_steady = op.kind.effect == "pure"
        return is_steady and self.varying.isdisjoint(op.operands)

    def _note(self, op: Op, guards: tuple[tuple[Value, bool], ...], repeats: bool) -> None:
        # Each iteration has its own copy of a variable that is declared inside the loop.
        places = [
            place
            for place in places_of(op, self.target)
            if place in self.written and place not in self.varying
        ]
        if not places:
            return
        subscripts = subscripts_of(op)
        forms = tuple(linear_form(self.facts, value) for value in subscripts)
        values = {*self.counters, *subscripts, *(term for form in forms for term in form.terms)}
        ranges = {value: self.facts.range(value) for value in values}
        for place in places:
            self.touches.setdefault(place, []).append(Touch(op, forms, ranges, guards, repeats))
