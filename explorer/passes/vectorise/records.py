"""Finds the accesses to neighbouring scalars, such as a vector's components.

A record is a few scalars of one type that lie side by side. If each iteration touches a record,
the lanes can move whole records and then sort them, instead of moving every scalar by itself.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from explorer.ir import ARRAYS, PTR, SCRATCH, Memory, Op, Value, ops
from explorer.passes.analyses.facts import Facts
from explorer.passes.target import Target
from explorer.trees import Place

# Processors shuffle quickest within groups of four lanes.
LONGEST_RECORD = 4


class Member(NamedTuple):
    """An access, with its `position` in scalars among those of its `family`.

    Two accesses are of one family if their addresses are always a whole number of scalars apart.
    """

    op: Op
    family: Hashable
    position: int


def memory_of(accesses: Sequence[Op], target: Target) -> Memory:
    """For one access in place of several. It has the first one's area, and names every field."""
    first: Memory = accesses[0].attr
    if len(accesses) == 1:
        return first
    names = dict.fromkeys(_field_of(op.attr, target) for op in accesses)
    return Memory("_".join(names), first.area, first.align)


def _field_of(memory: Memory, target: Target) -> str:
    if memory.area in (ARRAYS, SCRATCH):
        return memory.label
    node = target.site(memory.area).node
    return (node.field if isinstance(node, Place) else None) or memory.label


def moved_by(access: Op) -> Value:
    """The value that an access loads or stores."""
    return access.result if access.kind is ops.LOAD else access.operands[2]


def member(access: Op, facts: Facts) -> Member:
    type, form = moved_by(access).type, facts.linear(access.operands[1])
    position, skew = divmod(form.constant, type.width)
    family = access.kind, access.operands[0], frozenset(form.terms.items()), id(type), skew
    return Member(access, family, position)


def later_loads(run: Sequence[Op], facts: Facts) -> dict[Value, Sequence[Member]]:
    """For each load: itself, and the later ones of its family that could be done at the same time.

    A load cannot go before a check, which may be what makes its address good, nor before a store
    to its area.
    """
    groups: dict[Value, tuple[list[Member], int]] = {}
    growing: dict[Hashable, tuple[list[Member], set[Any]]] = {}
    for op in run:
        if op.kind is ops.LOAD and op.result.type is not PTR:
            load = member(op, facts)
            if load.family not in growing or op.attr.area in growing[load.family][1]:
                growing[load.family] = [], set()
            group = growing[load.family][0]
            groups[op.result] = group, len(group)
            group.append(load)
        elif op.kind is ops.STORE:
            for _, written in growing.values():
                written.add(op.attr.area)
        elif op.kind.effect in ("write", "nested"):
            growing = {}
    return {value: group[start:] for value, (group, start) in groups.items()}


def record_around(loads: Sequence[Member], length: int) -> list[Member]:
    """The first load, and the others that fit with it in `length` scalars, lowest first."""
    first = loads[0].position
    last = max(each.position for each in loads if each.position < first + length)
    near = [each for each in loads if last - length < each.position <= last]
    return sorted(near, key=lambda each: each.position)


def gapless(writes: Sequence[Member], longest: int) -> Iterator[list[Member]]:
    """Writes of one family, as records. These have no gaps, which may be someone else's."""
    record: list[Member] = []
    for write in sorted(writes, key=lambda each: each.position):
        if record and (len(record) == longest or write.position != record[-1].position + 1):
            yield record
            record = []
        record.append(write)
    yield record
