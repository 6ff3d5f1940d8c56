"""Dead code elimination."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.ir import Op, Program, Region, Value, ops
from explorer.ir.queries import flows, steering
from explorer.passes.target import Target


def remove_dead_code(program: Program, target: Target) -> Program:
    """Whatever has no effect and feeds nothing that has one is removed, including values that a
    loop carries for nobody."""
    return program.rewritten(lambda each: _Liveness(each.body).sweep(each.body))


class _Liveness:
    """The values and ops (by their id) that are live, found from effects and results."""

    def __init__(self, body: Region) -> None:
        self.needs: dict[Any, list[Any]] = {}
        pending: list[Any] = list(body.yields)
        self.scan(body, None, pending)
        self.live: set[Any] = set()
        while pending:
            item = pending.pop()
            if item not in self.live:
                self.live.add(item)
                pending += self.needs.get(item, ())

    def scan(self, region: Region, owner: int | None, roots: list[Any]) -> None:
        needs = self.needs
        for op in region.ops:
            key = id(op)
            needs[key] = [owner, *(steering(op) if op.regions else op.operands)]
            for result in op.results:
                needs[result] = [key]
            if op.kind.effect == "write":
                roots.append(key)
            for inner in op.regions:
                self.scan(inner, key, roots)
            if op.regions:
                for taker, source in flows(op):
                    needs.setdefault(taker, []).append(source)

    def sweep(self, region: Region) -> Region:
        kept = [self.trim(op) if op.regions else op for op in region.ops if id(op) in self.live]
        return region._replace(ops=tuple(kept))

    def only(self, items: Sequence[Any], deciders: Sequence[Value], fixed: int = 0) -> Any:
        """The first `fixed` items, and those of the rest whose decider is live."""
        rest = zip(items[fixed:], deciders, strict=True)
        return (*items[:fixed], *(item for item, decider in rest if decider in self.live))

    def trim(self, op: Op) -> Op:
        only, regions = self.only, [self.sweep(region) for region in op.regions]
        if op.kind is ops.IF:
            regions = [arm._replace(yields=only(arm.yields, op.results)) for arm in regions]
            op = op._replace(results=only(op.results, op.results))
        elif op.kind is ops.FOR:
            params, inner, yields = regions[0]
            carried = params[1:]
            regions = [Region(only(params, carried, 1), inner, only(yields, carried))]
            if op.attr.reductions:
                op = op._replace(
                    attr=op.attr._replace(reductions=only(op.attr.reductions, carried))
                )
            op = op._replace(
                operands=only(op.operands, carried, 2), results=only(op.results, carried)
            )
        elif op.kind is ops.WHILE:
            test, body = regions
            regions = [
                Region(only(test.params, test.params), test.ops, only(test.yields, body.params, 1)),
                Region(only(body.params, body.params), body.ops, only(body.yields, test.params)),
            ]
            operands, results = only(op.operands, test.params), only(op.results, body.params)
            op = op._replace(operands=operands, results=results)
        return op._replace(regions=tuple(regions))
