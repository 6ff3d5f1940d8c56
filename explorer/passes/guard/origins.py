"""Where each address may have come from.

The IR has no arithmetic on addresses: an access takes a base and an offset apart. So every address
is the start of something, and following it back through branches and loops says of what.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from explorer.ir import PTR, Const, Op, Program, Region, Value, ops, walk
from explorer.ir.queries import flows

WRITING = frozenset(
    {ops.STORE, ops.MODIFY, ops.SWAP, ops.ZERO, ops.MASKED_STORE, ops.SCATTER, ops.RELEASE}
)


class Origin(NamedTuple):
    """A "tree" or an "array" by its `number`, a "block" of a tree's `site`, or the only "scratch",
    "slot" or "null"."""

    kind: str
    number: int = 0
    site: int = 0


NULL = Origin("null")


class Origins:
    """The origins of the addresses in one function."""

    def __init__(self, body: Region) -> None:
        self.found: dict[Value, set[Origin]] = defaultdict(set)
        takers: dict[Value, list[Value]] = defaultdict(list)
        for op in walk(body):
            for taker, source in _copies(op):
                if taker.type is PTR:
                    takers[source].append(taker)
            if op.results and op.result.type is PTR and (origin := _made_by(op)):
                self.found[op.result].add(origin)
        waiting = list(takers)
        while waiting:
            source = waiting.pop()
            for taker in takers.get(source, ()):
                if not self.of(source) <= self.found[taker]:
                    self.found[taker] |= self.of(source)
                    waiting.append(taker)

    def of(self, address: Value) -> set[Origin]:
        return {NULL} if isinstance(address, Const) else self.found[address]


def _copies(op: Op) -> Iterator[tuple[Value, Value]]:
    if op.kind is ops.SELECT:
        yield from ((op.result, source) for source in op.operands[1:])
    yield from flows(op)


def _made_by(op: Op) -> Origin | None:
    if op.kind is ops.TREE:
        return Origin("tree", op.attr)
    if op.kind is ops.DATA:
        return Origin("array", op.attr.array.position)
    if op.kind is ops.LOAD or op.kind is ops.ALLOCATE:
        return Origin("block", *op.attr.area)
    return Origin(op.kind.name) if op.kind in (ops.SCRATCH, ops.SLOT) else None


def arrays_written(program: Program) -> set[int]:
    """The positions of the arrays that a lowered program may write to."""
    written = set()
    for function in program.all_functions:
        origins = Origins(function.body)
        for op in walk(function.body):
            if op.kind in WRITING:
                bases = origins.of(op.operands[0])
                written |= {origin.number for origin in bases if origin.kind == "array"}
    return written
