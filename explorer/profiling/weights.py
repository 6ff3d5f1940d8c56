"""What one run of a finished op is taken to cost, what kind of work it is, and what it moves.

The unit is one arithmetic instruction on a vector of 32 bytes, which is about half a cycle. These
are costs in a steady stream: waiting for memory, or for an earlier result, is not in them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from explorer.ir import Const, Op, ops
from explorer.passes import Target, cost
from explorer.trees import Place
from explorer.typeir import Float, i64

OPERATIONS_IN_A_UNIT = 16  # Eight lanes, each of a multiplication and an addition.
LIBRARY = "calls of the maths library"

_READS = (ops.LOAD, ops.MASKED_LOAD, ops.GATHER, ops.MODIFY, ops.SWAP)
_WRITES = (ops.STORE, ops.MASKED_STORE, ops.SCATTER, ops.MODIFY, ops.SWAP)
_FREE = (ops.TALLY, ops.TRY, ops.TREE, ops.SLOT, ops.GET, ops.SET, ops.WIDEN, ops.BITCAST)
_LANE_MOVES = (ops.PACK, ops.LANE, ops.SPLAT, ops.SHUFFLE, ops.REDUCE, ops.FIRST_LANE)
_DIVISIONS = (ops.QUOT, ops.REM, ops.FLOORDIV, ops.MOD)
_OPERATIONS = {ops.MULADD: 2} | dict.fromkeys(
    (ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.SQRT, ops.MIN, ops.MAX, *cost.LIBRARY_CALLS), 1
)
_FIXED = {
    ops.CALL: ("calls", 12),
    ops.PRINT: ("printing", 5000),
    ops.ALLOCATE: ("allocating blocks", 100),
    ops.RELEASE: ("allocating blocks", 100),
    ops.SCRATCH: ("allocating blocks", 200),
    ops.CHUNKS: ("loops and branches", 50),
}


class Weight(NamedTuple):
    kind: str
    units: float


def weight(op: Op) -> Weight:
    """An op's cost, apart from its regions."""
    values = (*op.results, *op.operands)
    if op.kind in _FIXED:
        return Weight(*_FIXED[op.kind])
    if op.kind in ops.LOOPS or op.kind in (ops.IF, ops.POLL):
        return Weight("loops and branches", 1)
    if op.kind in (ops.CHECK, ops.WARN):
        return Weight("index arithmetic and checks", 1)
    if op.kind in _FREE or not values:
        return Weight("loads and stores", 0)
    lanes = max(value.lanes for value in values)
    is_float = any(isinstance(value.type, Float) for value in values)
    registers = max(1, *(value.lanes * value.type.bits / 256 for value in values))
    if op.kind in (ops.MODIFY, ops.SWAP):
        if op.attr.atomic:
            return Weight("atomic updates", 40 if is_float else 16)
        return Weight("loads and stores", 3 * registers)
    if op.kind in (ops.GATHER, ops.SCATTER):
        return Weight("gathering and scattering lanes", 3 * lanes)
    if op.kind in _READS or op.kind in _WRITES:
        return Weight("loads and stores", registers * (2 if op.kind in _WRITES else 1))
    if op.kind is ops.ZERO:
        return Weight("loads and stores", cost.own_cost(op))
    if op.kind in _LANE_MOVES:
        moves = {ops.PACK: lanes, ops.REDUCE: 6, ops.SHUFFLE: 2 * registers}.get(op.kind, 1)
        return Weight("moving values between lanes", moves)
    if op.kind in cost.LIBRARY_CALLS or (op.kind is ops.REM and is_float):
        return Weight(LIBRARY, 50 * lanes)
    if op.kind in (ops.DIV, ops.SQRT):
        return Weight("divisions and square roots", 8 * registers)
    if op.kind in _DIVISIONS:
        if not isinstance(divisor := op.operands[1], Const):
            return Weight("divisions and square roots", 14 * lanes)
        is_shift = int(np.ravel(divisor.value)[0]).bit_count() == 1
        return Weight("index arithmetic and checks", registers * (0.5 if is_shift else 3))
    if is_float:
        # Many multiplications and additions are fused in pairs.
        is_fusable = op.kind in (ops.ADD, ops.SUB, ops.MUL)
        return Weight("arithmetic", registers * (0.7 if is_fusable else 1))
    if lanes == 1 and op.kind in (ops.ADD, ops.MUL) and op.result.type is i64:
        return Weight("index arithmetic and checks", 0.2)  # Most of it is part of an address.
    return Weight("index arithmetic and checks", 0.5 * registers)


def operations(op: Op) -> int:
    """Its floating-point operations, over all lanes."""
    is_float = bool(op.results) and isinstance(op.result.type, Float)
    if not is_float:
        return 0
    return op.result.lanes * (1 if op.kind is ops.MODIFY else _OPERATIONS.get(op.kind, 0))


def areas_touched(op: Op, target: Target) -> list[tuple[int, int]]:
    """The places that an access is to. If they are several, its label names their fields."""
    tree, _ = area = op.attr.area
    site = target.site(area) if tree >= 0 else None
    if not site or not isinstance(site.node, Place) or not site.parent:
        return [area]
    layout, size, names = target.layouts[tree], max(bytes_moved(op)), f"_{op.attr.label}_"
    return [
        (tree, each.id)
        for each in site.parent.children
        if 0 <= layout[each].offset - layout[site].offset < size
        if isinstance(each.node, Place) and f"_{each.node.field or each.node.name}_" in names
    ] or [area]


def bytes_moved(op: Op) -> tuple[int, int]:
    """The bytes that it reads, and those that it writes."""
    reads, writes = op.kind in _READS, op.kind in _WRITES
    if not reads and not writes:
        return 0, 0
    value = op.result if reads else op.operands[2]
    size = value.lanes * value.type.width
    return (size if reads else 0), (size if writes else 0)
