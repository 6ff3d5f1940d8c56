"""Which parts of a tree an op may change, whether it is still logical or has been lowered."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.ir import ArraySymbol, Const, FieldSymbol, Op, ops, walk
from explorer.passes.analyses.effects import area_written
from explorer.passes.target import Binding, Target
from explorer.trees import Site

_ACTIVATING = (ops.WRITE, ops.UPDATE, ops.ACTIVATE, ops.APPEND)


def with_inner_ops(op: Op) -> list[Op]:
    return [op, *walk(*op.regions)]


def sites_written(op: Op, target: Target) -> Iterator[Binding]:
    """The places that an op may write to, and the nodes above them, which it may activate."""
    ends: tuple[Binding, ...] = ()
    if op.kind in _ACTIVATING and not isinstance(op.attr.target, ArraySymbol):
        ends = target.bound(op.attr.target)
    elif op.kind in ops.ON_BITS and op.kind.effect == "write":
        ends = (Binding(*op.attr.memory.area),)
    elif isinstance(area := area_written(op), tuple) and area[0] >= 0:
        ends = (Binding(*area),)
    for end in ends:
        yield from (Binding(end.tree, step.id) for step in target.site(end).path)


def place_of(op: Op, target: Target) -> Binding | None:
    """The one node that an op activates or asks about, or the one place of whole scalars that it
    reads, writes or updates."""
    if op.kind is ops.ACTIVATE or op.kind is ops.IS_ACTIVE:
        return target.bound(op.attr.target)[0]
    if op.kind not in (ops.READ, ops.WRITE, ops.UPDATE):
        return None
    symbol, component = op.attr.target, op.operands[0]
    if not isinstance(symbol, FieldSymbol) or not isinstance(component, Const):
        return None
    bindings = target.bound(symbol)
    if not 0 <= component.value < len(bindings) or target.site(bindings[component.value]).word:
        return None
    return bindings[int(component.value)]


def last_of_kind(site: Site, *kinds: str) -> Site | None:
    """The lowest node of one of these kinds on the way down to a site."""
    return next((step for step in reversed(site.path) if step.kind in kinds), None)


def uses_kind(target: Target, *kinds: str) -> bool:
    """Whether any field of the program lies under a node of one of these kinds."""
    return any(last_of_kind(target.site(each), *kinds) for row in target.bindings for each in row)
