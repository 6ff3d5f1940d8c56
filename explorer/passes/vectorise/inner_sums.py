"""Finds inner loops that only add things up, whose iterations can therefore run in any order."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.ir import Op, Region, Value, ops, walk
from explorer.ir.queries import uses
from explorer.typeir import Float

# Each check but the last needs a copy of those that follow it, to find which fails first.
_MOST_CHECKS = 4
_COMBINES = {ops.ADD: "add", ops.SUB: "add", ops.MIN: "min", ops.MAX: "max"}


def free_sums(body: Region, fast_math: bool) -> Iterator[Op]:
    """Each such loop in a body, marked as parallel and with its reductions."""
    for op in walk(body):
        if op.kind is ops.FOR and op.results and _has_no_effect(op.regions[0]):
            (inner,) = op.regions
            pairs = zip(inner.params[1:], inner.yields, strict=True)
            combines = tuple(_combine(inner, *pair, fast_math) for pair in pairs)
            if all(combines):
                yield op._replace(attr=op.attr._replace(parallel=True, reductions=combines))


def _has_no_effect(body: Region) -> bool:
    kinds = [op.kind for op in walk(body)]
    effects = {kind for kind in kinds if kind.effect == "write" or kind in ops.LOOPS}
    return effects <= {ops.CHECK, ops.WARN, ops.POLL} and kinds.count(ops.CHECK) <= _MOST_CHECKS


def _combine(body: Region, start: Value, end: Value, fast_math: bool) -> str:
    """The one op that takes a carried value from `start` to `end`, seen by nothing else, if any."""
    sums, names = {start}, set()  # Each of the sums is `start` combined with other things.
    links = 1  # How many uses of them are accounted for. The first is the yield of `end`.

    def follow(region: Region) -> None:
        nonlocal links
        for op in region.ops:
            choices = []
            if op.kind is ops.IF:
                for arm in op.regions:
                    follow(arm)
                choices = list(zip(op.results, *(arm.yields for arm in op.regions), strict=True))
            elif op.kind is ops.SELECT:
                choices = [(op.result, *op.operands[1:])]
            elif op.kind in _COMBINES:
                left, right = (value in sums for value in op.operands)
                if left != right and (left or op.kind is not ops.SUB):
                    sums.add(op.result)
                    names.add(_COMBINES[op.kind])
                    links += 1
            for result, *sources in choices:
                if sums.issuperset(sources):
                    sums.add(result)
                    links += len(sources)

    follow(body)
    if end not in sums or len(names) != 1 or links != sum(value in sums for value in uses(body)):
        return ""
    (name,) = names
    reorders_floats = name == "add" and isinstance(end.type, Float)
    return "" if reorders_floats and not fast_math else name
