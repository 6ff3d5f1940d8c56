"""Finds inner loops that only add things up, whose iterations can therefore run in any order."""

from __future__ import annotations

from collections import Counter

from explorer.ir import Loop, Op, Region, Value, ops, walk
from explorer.ir.queries import is_parallel, uses
from explorer.passes.rewriter import with_loop_attrs
from explorer.typeir import Float


def with_free_sums(body: Region, fast_math: bool) -> Region | None:
    """An innermost parallel loop's body with each such loop marked parallel, if it has any."""
    marked = with_loop_attrs(body, lambda loop: _marked(loop, fast_math))
    return marked if any(map(is_parallel, walk(marked))) else None


def _marked(op: Op, fast_math: bool) -> Loop:
    attr: Loop = op.attr
    if op.kind is not ops.FOR or not op.results:
        return attr
    (body,) = op.regions
    inside = list(walk(body))
    effects = [each.kind for each in inside if each.kind.effect == "write"]
    # With two checks, the first to fail in the vector might not be the first in order.
    if set(effects) - {ops.CHECK, ops.WARN, ops.POLL} or effects.count(ops.CHECK) > 1:
        return attr
    if any(each.kind in ops.LOOPS for each in inside):
        return attr
    counts = Counter(uses(body))
    pairs = zip(body.params[1:], body.yields, strict=True)
    combines = tuple(_combine(body, counts, *pair, fast_math) for pair in pairs)
    return attr._replace(parallel=True, reductions=combines) if all(combines) else attr


def _combine(
    body: Region, counts: Counter[Value], start: Value, end: Value, fast_math: bool
) -> str:
    """The one op that takes a carried value from `start` to `end`, seen by nothing else, if any."""
    kinds, value = set(), start
    for op in body.ops:
        if value in op.operands and len(op.results) == 1 and counts[value] == 1:
            kinds.add(op.kind)
            value = op.result
    if value is not end or counts[end] != 1 or len(kinds) != 1:
        return ""
    (kind,) = kinds
    reorders_floats = kind is ops.ADD and isinstance(end.type, Float)
    if kind not in (ops.ADD, ops.MIN, ops.MAX) or (reorders_floats and not fast_math):
        return ""
    return kind.name
