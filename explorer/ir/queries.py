"""Questions about IR that the interpreter, the printer, the passes and the emitter share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from explorer.ir import ops
from explorer.ir.attributes import FieldSymbol
from explorer.ir.nodes import Op, Program, Region, Value, walk

_READS = (ops.READ, ops.UPDATE, ops.IS_ACTIVE, ops.LENGTH, ops.APPEND)
_WRITES = (ops.WRITE, ops.UPDATE, ops.ACTIVATE, ops.DEACTIVATE, ops.APPEND)


def is_parallel(op: Op) -> bool:
    return op.kind in ops.LOOPS and bool(op.attr.parallel)


def index_of(op: Op) -> tuple[Value, ...]:
    """The index that a logical op is given. An element's component comes before it."""
    start = 1 if op.kind in ops.ON_ELEMENTS else 0
    return op.operands[start : start + op.attr.target.ndim]


def values_of(op: Op) -> tuple[Value, ...]:
    """What an access to an element writes. If there are several, they are all its components."""
    return op.operands[1 + op.attr.target.ndim :]


def is_quantised(op: Op) -> bool:
    """Whether a logical op is on a quantised field."""
    return isinstance(op.attr.target, FieldSymbol) and op.attr.target.stored is not None


def uses(region: Region) -> Iterator[Value]:
    """Each use of a value as an operand or a yield, at any depth, in order."""
    found: list[Value] = []
    _collect_uses(region, found)
    return iter(found)


def _collect_uses(region: Region, found: list[Value]) -> None:
    for op in region.ops:
        found += op.operands
        for inner in op.regions:
            _collect_uses(inner, found)
    found += region.yields


def defined_values(region: Region) -> set[Value]:
    """Every parameter and result, at any depth."""
    defined = set(region.params)
    for op in walk(region):
        defined.update(op.results)
        for inner in op.regions:
            defined.update(inner.params)
    return defined


def steering(op: Op) -> Sequence[Value]:
    """The values that decide which way a branch goes, or how long a loop runs."""
    return op.regions[0].yields[:1] if op.kind is ops.WHILE else op.operands[:2]


def flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """How values pass through a branch or loop: each result or parameter, with a source of it."""
    rows: list[tuple[Sequence[Value], Sequence[Value]]] = []
    if op.kind is ops.IF:
        rows = [(op.results, arm.yields) for arm in op.regions]
    elif op.kind is ops.FOR:
        carried = op.regions[0].params[1:]
        rows = [(carried, op.operands[2:]), (carried, op.regions[0].yields), (op.results, carried)]
    elif op.kind is ops.WHILE:
        test, body = op.regions
        rows = [
            (test.params, op.operands),
            (test.params, body.yields),
            (body.params, test.yields[1:]),
            (op.results, body.params),
        ]
    for takers, sources in rows:
        yield from zip(takers, sources, strict=True)


def symbols_used(program: Program) -> tuple[list[Any], list[Any]]:
    """The symbols of the fields, nodes and arrays that a program reads, and those it writes."""
    every = list(walk(*(function.body for function in program.all_functions)))
    reads, writes = (
        list(dict.fromkeys(op.attr.target for op in every if op.kind in kinds))
        for kinds in (_READS, _WRITES)
    )
    return reads, writes


def draws_random(regions: Sequence[Region], functions: Mapping[str, Region]) -> bool:
    """Whether the regions, or the functions that they call, may draw a random number."""
    seen: set[str] = set()
    pending = list(regions)
    while pending:
        for op in walk(pending.pop()):
            if op.kind is ops.RANDOM:
                return True
            if op.kind is ops.CALL and op.attr not in seen:
                seen.add(op.attr)
                pending.append(functions[op.attr])
    return False
