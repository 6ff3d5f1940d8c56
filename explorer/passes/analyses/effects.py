"""What lowered ops do to memory, in terms of areas, which never overlap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from explorer.ir import Memory, Op, Region, ops, walk
from explorer.ir.queries import uses

EVERYWHERE = "everywhere"
UPDATES = (ops.MODIFY, ops.COMBINE)
_ON_ONE_AREA = {ops.STORE, ops.MODIFY, ops.SWAP, ops.ALLOCATE, ops.MASKED_STORE, ops.SCATTER}


def area_written(op: Op) -> Any:
    """The memory area that a lowered op may change, if any."""
    if op.kind in _ON_ONE_AREA:
        return op.attr.area
    return EVERYWHERE if op.kind in (ops.CALL, ops.ZERO, ops.RELEASE, ops.SCRATCH) else None


def areas_written(inside: Iterable[Op]) -> set[Any]:
    return {area_written(op) for op in inside if op.kind.effect == "write"}


def may_deactivate(op: Op) -> bool:
    return op.kind is ops.DEACTIVATE or area_written(op) == EVERYWHERE


def may_change(area: Any, written: set[Any]) -> bool:
    return area in written or EVERYWHERE in written


def blind_updates(body: Region) -> dict[Any, list[Op]]:
    """For each area or variable that the region only ever updates, in one way and without looking
    at the old value, its updates."""
    touching: dict[Any, list[Op]] = defaultdict(list)
    for op in walk(body):
        if op.kind.effect == "pure":
            continue
        if op.kind in (ops.CALL, ops.ZERO, ops.RELEASE):
            return {}
        if isinstance(op.attr, Memory):
            touching[op.attr.area].append(op)
        elif op.kind in ops.ON_VARIABLES:
            touching[op.operands[0]].append(op)
    used = set(uses(body)) if touching else set()
    return {
        area: group
        for area, group in touching.items()
        if all(op.kind in UPDATES and op.result not in used for op in group)
        and len({(op.attr.combine, id(op.result.type)) for op in group}) == 1
    }
