"""What the front end's IR says of the variables at one op: which are declared, and what each holds.

After `promote_variables` a variable is no longer a place, but a series of values. Which of them it
holds at an op is that op's reaching definition. If a later stage still has that very value, or a
copy of it, then the variable is known. No other value may stand in for it, whatever its name.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import Const, Op, Program, Region, Value, const, ops, walk

# From a function's body down to an op: each region, and the position in it.
Trail = tuple[tuple[Region, int], ...]
Part = tuple[Value, int]  # A slot and a component.


class Merged(NamedTuple):
    """The value called `name` that the branch or loop at `span` gives, or else carries."""

    name: str | None
    span: Span | None
    is_result: bool


Definition = Value | Merged | None


def signature(value: Value, maker: Op, is_result: bool) -> Hashable:
    """What a value has in common with the copies that passes make of it."""
    if maker.regions:
        return Merged(value.name, maker.span, is_result)
    return value.name, maker.span, value.type


class FirstStage:
    """The front end's program, indexed for the questions that a later stage asks of it."""

    def __init__(self, program: Program) -> None:
        self.trails: dict[Span | None, list[Trail]] = defaultdict(list)
        for function in program.all_functions:
            self._note_trails(function.body, ())
        every = list(walk(*(function.body for function in program.all_functions)))
        self.slots = {op.result: op for op in every if op.kind is ops.SLOT}
        self.shared = {op.operands[0] for op in every if op.kind is ops.COMBINE}
        # An unrolled loop makes several values alike, and then a copy could be of any of them.
        signatures = {v: signature(v, op, True) for op in every for v in op.results if v.name}
        counts = Counter(signatures.values())
        self.signatures = {value: each for value, each in signatures.items() if counts[each] == 1}

    def _note_trails(self, region: Region, around: Trail) -> None:
        """The first op of each run of ops that share a span."""
        for position, op in enumerate(region.ops):
            trail = (*around, (region, position))
            if position == 0 or region.ops[position - 1].span != op.span:
                self.trails[op.span].append(trail)
            for inner in op.regions:
                self._note_trails(inner, trail)

    def definitions(self, trail: Trail) -> dict[Part, Definition]:
        """What each part of a variable holds just before the op that a trail leads to."""
        held: dict[Part, Definition] = {}
        copied: dict[Value, Definition] = {}  # What each `get` gave.
        for depth, (region, position) in enumerate(trail):
            for op in region.ops[:position]:
                self._follow(op, held, copied)
            if depth + 1 < len(trail) and (owner := region.ops[position]).kind in ops.LOOPS:
                self._merge(owner, held, is_result=False)
        # Passes give a branch's or a loop's span to ops in it and after it, as well as before.
        region, position = trail[-1]
        for op in region.ops[position:]:
            if op.span != region.ops[position].span:
                break
            if op.regions:
                self._merge(op, held, is_result=False)
        return held

    def _follow(
        self, op: Op, held: dict[Part, Definition], copied: dict[Value, Definition]
    ) -> None:
        if op.kind is ops.SLOT:
            held.update({(op.result, n): const(0, op.attr.dtype) for n in range(op.attr.size)})
        elif op.kind is ops.GET:
            slot, component = op.operands
            if isinstance(component, Const) and slot not in self.shared:
                copied[op.result] = held.get((slot, component.value))
        elif op.kind is ops.SET:
            value = op.operands[2]
            is_exact = isinstance(op.operands[1], Const)
            for part in self._parts(op):
                held[part] = copied.get(value, value) if is_exact else None
        elif op.regions:
            self._merge(op, held, is_result=True)

    def _merge(self, op: Op, held: dict[Part, Definition], is_result: bool) -> None:
        """The parts that a branch or loop sets pass through it, under their variables' names."""
        for inner in walk(*op.regions):
            for slot, component in self._parts(inner) if inner.kind is ops.SET else ():
                is_whole = not self.slots[slot].attr.element_shape
                name = slot.name if is_whole else f"{slot.name}.{component}"
                held[slot, component] = Merged(name, op.span, is_result)

    def _parts(self, access: Op) -> Iterator[Part]:
        slot, component = access.operands[:2]
        if slot in self.slots:
            every = range(self.slots[slot].attr.size)
            for number in [component.value] if isinstance(component, Const) else every:
                yield slot, number
