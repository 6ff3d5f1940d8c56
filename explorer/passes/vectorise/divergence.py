"""Finds the values that may differ from one iteration of a parallel loop to the next."""

from __future__ import annotations

from collections.abc import Iterable

from explorer.ir import Region, Value, ops
from explorer.ir.queries import flows, steering


def varying_values(body: Region, partials: Iterable[Value] = ()) -> set[Value]:
    """The values that may differ between lanes. Each iteration has its own of the `partials`."""
    varying = {*body.params, *partials}
    known = -1
    # A value carried round an inner loop may turn out to vary only on the second look.
    while known != len(varying):
        known = len(varying)
        _scan(body, varying)
    return varying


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
        varying.update([taker for taker, source in flows(op) if source in varying])
