"""Finds inner loops that only add things up, whose iterations can therefore run in any order."""

from __future__ import annotations

from collections import Counter

from explorer.ir import Op, Region, Value, ops, walk
from explorer.ir.queries import uses
from explorer.passes.rewriter import Results, Rewriter
from explorer.typeir import Float


def with_free_sums(body: Region, fast_math: bool) -> Region | None:
    """The body with each such loop marked parallel, or None if it has none."""
    marker = _Marker(fast_math)
    marked = marker.rewrite(body)
    return marked if marker.found else None


class _Marker(Rewriter):
    def __init__(self, fast_math: bool) -> None:
        super().__init__()
        self.fast_math = fast_math
        self.found = False

    def visit(self, op: Op) -> Results:
        if op.kind is not ops.FOR or not op.results:
            return None
        (body,) = op.regions
        inside = list(walk(body))
        effects = [each.kind for each in inside if each.kind.effect == "write"]
        # With two checks, the first to fail in the vector might not be the first in order.
        if set(effects) - {ops.CHECK, ops.WARN, ops.POLL} or effects.count(ops.CHECK) > 1:
            return None
        if any(each.kind in ops.LOOPS for each in inside):
            return None
        counts = Counter(uses(body))
        pairs = zip(body.params[1:], body.yields, strict=True)
        combines = tuple(self.combine(body, counts, *pair) for pair in pairs)
        if not all(combines):
            return None
        self.found = True
        return self.add(op._replace(attr=op.attr._replace(parallel=True, reductions=combines)))

    def combine(self, body: Region, counts: Counter[Value], start: Value, end: Value) -> str | None:
        """The one op by which a carried value goes from `start` to `end`, seen by nothing else."""
        kinds, value = set(), start
        for op in body.ops:
            if value in op.operands and len(op.results) == 1 and counts[value] == 1:
                kinds.add(op.kind)
                value = op.result
        if value is not end or counts[end] != 1 or len(kinds) != 1:
            return None
        (kind,) = kinds
        reorders_floats = kind is ops.ADD and isinstance(end.type, Float)
        if kind not in (ops.ADD, ops.MIN, ops.MAX) or (reorders_floats and not self.fast_math):
            return None
        return kind.name
