"""Dead code elimination, by mark and sweep.

Assume that everything is dead. Mark as live each op with an effect, such as a store or a check, and
the values that are returned. Then mark whatever a live thing needs: an op needs its operands and
the branch or loop around it, and a value needs the op that makes it. Sweep away the rest.

Starting from what is live finds more than deleting unused ops one by one would. A sum that a loop
carries is used by the next iteration, so it is never unused, yet it is dead if nobody looks at the
total.

It is safe because what goes has no effect and feeds nothing that has one. Arithmetic cannot fail,
since even a division by zero has an answer and its check is a separate op. A `while` always stays,
because it might never end.

Before:

    kernel f(%n: i32) -> i32:
      %square: i32 = mul %n, %n
      %total: i32, %power: i32 = for %i in 0..%n with %sum = 0, %product = 1:
        %new_sum: i32 = add %sum, %square
        %new_product: i32 = mul %product, 2
        yield %new_sum, %new_product
      return %power

After:

    kernel f(%n: i32) -> i32:
      %power: i32 = for %i in 0..%n with %product = 1:
        %new_product: i32 = mul %product, 2
        yield %new_product
      return %power
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.ir import Op, Program, Region, Value, ops, walk
from explorer.ir.queries import flows, steering, uses
from explorer.passes.log import Log
from explorer.passes.target import Target

# What can be live: a value, or an op, which is known by its `id`.
Item = Value | int


def remove_dead_code(program: Program, target: Target) -> Program:
    """Whatever has no effect and feeds nothing that has one is removed, including values that a
    loop carries for nobody."""
    return program.rewritten(lambda function: _without_dead_code(function.body, target.log))


def _without_dead_code(body: Region, log: Log) -> Region:
    live = _mark(body)
    if log.listens:
        _explain(body, live, log)
    return _Sweeper(live).sweep(body)


def _mark(body: Region) -> set[Item]:
    """All that is live: each op with an effect, what is returned, and whatever those need."""
    needs: dict[Item, tuple[Item, ...]] = {}
    pending: list[Item] = list(body.yields)

    def scan(region: Region, around: tuple[Item, ...]) -> None:
        for op in region.ops:
            # An op needs the branch or loop that it is in, and what it takes or is steered by.
            itself = (id(op), *around, *(steering(op) if op.regions else op.operands))
            for result in op.results:
                needs[result] = itself
            if op.kind.effect == "write":
                pending.extend(itself)
            if op.regions:
                needs[id(op)] = itself
                for inner in op.regions:
                    scan(inner, (id(op),))
                for taker, source in flows(op):
                    needs[taker] = (*needs.get(taker, ()), source)

    scan(body, ())
    live: set[Item] = set()
    while pending:
        item = pending.pop()
        if item not in live:
            live.add(item)
            pending += needs.get(item, ())
    return live


class _Sweeper:
    """A copier of what is `live`."""

    def __init__(self, live: set[Item]) -> None:
        self.live = live

    def sweep(self, region: Region) -> Region:
        kept = [self.trim(op) if op.regions else op for op in region.ops if id(op) in self.live]
        return Region(region.params, tuple(kept), region.yields)

    def only(self, items: Sequence[Any], deciders: Sequence[Value]) -> tuple[Any, ...]:
        """The items whose decider is live."""
        pairs = zip(items, deciders, strict=True)
        return tuple([item for item, decider in pairs if decider in self.live])

    def trim(self, op: Op) -> Op:
        """A live branch or loop, without the dead values that pass through it."""
        op = op._replace(regions=tuple([self.sweep(region) for region in op.regions]))
        if op.kind is ops.IF:
            return self.trim_if(op)
        if op.kind is ops.FOR:
            return self.trim_for(op)
        return self.trim_while(op) if op.kind is ops.WHILE else op

    def trim_if(self, op: Op) -> Op:
        if self.live.issuperset(op.results):
            return op
        arms = [arm._replace(yields=self.only(arm.yields, op.results)) for arm in op.regions]
        return op._replace(results=self.only(op.results, op.results), regions=tuple(arms))

    def trim_for(self, op: Op) -> Op:
        only, attr, (body,) = self.only, op.attr, op.regions
        begin, end, *starts = op.operands
        counter, *carried = body.params
        if attr.reductions:
            attr = attr._replace(reductions=only(attr.reductions, carried))
        body = Region((counter, *only(carried, carried)), body.ops, only(body.yields, carried))
        operands = (begin, end, *only(starts, carried))
        return Op(op.kind, operands, only(op.results, carried), attr, (body,), op.span)

    def trim_while(self, op: Op) -> Op:
        only, (test, body) = self.only, op.regions
        to_test, to_body = test.params, body.params
        condition, *passed_on = test.yields
        regions = (
            Region(only(to_test, to_test), test.ops, (condition, *only(passed_on, to_body))),
            Region(only(to_body, to_body), body.ops, only(body.yields, to_test)),
        )
        operands, results = only(op.operands, to_test), only(op.results, to_body)
        return op._replace(operands=operands, results=results, regions=regions)


def _passed_on(op: Op) -> Sequence[Value]:
    """What a branch yields, or a loop carries."""
    if op.kind is ops.FOR:
        return op.regions[0].params[1:]
    if op.kind is ops.WHILE:
        return op.regions[0].params + op.regions[1].params
    return op.results if op.kind is ops.IF else ()


def _explain(body: Region, live: set[Item], log: Log) -> None:
    used = set(uses(body))
    for op in walk(body):
        if id(op) in live:
            if dead := [value for value in _passed_on(op) if value not in live]:
                log.because(op, "dead_flow", "It passes on {} for nobody.", dead)
            elif op.kind.effect == "write" and op.results and used.isdisjoint(op.results):
                log.left_alone(op, "has_effect", "Nothing uses its result, but it has an effect.")
        elif op.regions:
            log.because(op, "no_effect", "Nothing in it has an effect or is needed afterwards.")
        elif used.isdisjoint(op.results):
            log.because(op, "unused", "Nothing uses {}.", list(op.results))
        else:
            log.because(op, "feeds_dead_code", "Only dead code uses {}.", list(op.results))
