"""Finds the values that may differ from one iteration of a parallel loop to the next."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Op, Region, Value, ops


def varying_values(body: Region) -> set[Value]:
    varying = set(body.params)
    known = -1
    # A value carried round an inner loop may turn out to vary only on the second look.
    while known != len(varying):
        known = len(varying)
        _scan(body, varying)
    return varying


def steering(op: Op) -> Sequence[Value]:
    """The values that decide which way a branch goes, or how long a loop runs."""
    if op.kind is ops.WHILE:
        return op.regions[0].yields[:1]
    return op.operands[:2]


def _scan(region: Region, varying: set[Value]) -> None:
    for op in region.ops:
        if not op.regions:
            if op.kind is ops.MODIFY or not varying.isdisjoint(op.operands):
                varying.update(op.results)
            continue
        for inner in op.regions:
            _scan(inner, varying)
        if not varying.isdisjoint(steering(op)):
            varying.update(op.results, *(inner.params for inner in op.regions))
        for group in _merged(op):
            if not varying.isdisjoint(group[0]):
                varying.update(group[1])


def _merged(op: Op) -> list[tuple[Sequence[Value], Sequence[Value]]]:
    """Values that flow together, and the parameters and results that they flow into."""
    if op.kind is ops.IF:
        first, second = op.regions
        return [
            ((a, b), (r,)) for a, b, r in zip(first.yields, second.yields, op.results, strict=True)
        ]
    if op.kind is ops.FOR:
        (body,) = op.regions
        rows = zip(op.operands[2:], body.yields, body.params[1:], op.results, strict=True)
        return [(row, row[2:]) for row in rows]
    test, body = op.regions
    entering = zip(op.operands, body.yields, test.params, strict=True)
    leaving = zip(test.yields[1:], body.params, op.results, strict=True)
    return [*((row, row[2:]) for row in entering), *((row, row[1:]) for row in leaving)]
