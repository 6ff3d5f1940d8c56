"""The lowered ops, which reach memory by a base address and an offset in bytes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from explorer.errors import UnsupportedError
from explorer.interpreter.byte_trees import ByteTree
from explorer.interpreter.elements import combined
from explorer.interpreter.memory import Memory
from explorer.ir import PTR, BitField, Op, OpDef, ops
from explorer.ir.arithmetic import Number, fit
from explorer.typeir import Scalar, packing

if TYPE_CHECKING:
    from explorer.interpreter.machine import Interpreter


def lane_offsets(op: Op, operands: Sequence[Any], type: Scalar) -> list[int | None]:
    """For each lane of a masked access, a gather or a scatter: its offset, or None if it is off."""
    offset, mask = operands[1], operands[-1]
    if op.kind in (ops.MASKED_LOAD, ops.MASKED_STORE):
        offset = [offset + lane * type.width for lane in range(len(mask))]
    return [each if is_on else None for each, is_on in zip(offset, mask, strict=True)]


def _load(memory: Memory, op: Op, base: int, offset: int) -> list[Any]:
    return [memory.load(base, offset, op.result.type, op.result.lanes)]


def _store(memory: Memory, op: Op, base: int, offset: int, value: Any) -> None:
    memory.store(base, offset, op.operands[2].type, value)


def _load_lanes(memory: Memory, op: Op, *operands: Any) -> list[Any]:
    base, type = operands[0], op.result.type
    offsets = lane_offsets(op, operands, type)
    return [tuple(fit(0, type) if at is None else memory.load(base, at, type) for at in offsets)]


def _store_lanes(memory: Memory, op: Op, *operands: Any) -> None:
    base, type = operands[0], op.operands[2].type
    for offset, value in zip(lane_offsets(op, operands, type), operands[2], strict=True):
        if offset is not None:
            memory.store(base, offset, type, value)


def _modify(memory: Memory, op: Op, base: int, offset: int, value: Number) -> list[Any]:
    type = op.result.type
    old = memory.load(base, offset, type)
    memory.store(base, offset, type, combined(op.attr.combine, type, old, value))
    return [old]


def _swap(memory: Memory, op: Op, base: int, offset: int, expected: int, new: int) -> list[Any]:
    found = memory.load(base, offset, op.result.type)
    if found == expected:
        memory.store(base, offset, op.result.type, new)
    return [found]


# Packed words


def _group(word: int, field: BitField, shift: int) -> int:
    return word >> field.first_bit + shift & (1 << packing.group_bits(field.types)) - 1


def _with_group(word: int, field: BitField, shift: int, bits: int) -> int:
    position, mask = field.first_bit + shift, (1 << packing.group_bits(field.types)) - 1
    return word & ~(mask << position) | (bits & mask) << position


def _with_members(word: int, field: BitField, shift: int, given: dict[int, Number]) -> int:
    """Members of the group that are not given keep their values if they can."""
    old = packing.decode(field.types, _group(word, field, shift))
    values = [given.get(member, value) for member, value in enumerate(old)]
    return _with_group(word, field, shift, packing.encode(field.types, values))


def _on_bits(memory: Memory, op: Op, base: int, offset: int, shift: int, *values: Any) -> list[Any]:
    type, fields = op.attr.word, op.attr.fields
    word, shift = memory.load(base, offset, type), shift % type.bits
    if op.kind is ops.WRITE_BITS:
        groups: dict[int, tuple[BitField, dict[int, Number]]] = {}
        for field, value in zip(fields, values, strict=True):
            groups.setdefault(field.first_bit, (field, {}))[1][field.member] = value
        for field, given in groups.values():
            word = _with_members(word, field, shift, given)
        memory.store(base, offset, type, fit(word, type))
        return []
    (field,) = fields
    bits = _group(word, field, shift)
    old = packing.decode(field.types, bits)[field.member]
    if op.kind is ops.UPDATE_BITS:
        if op.attr.combine == "add" and not field.types[0].exponent:
            word = _with_group(word, field, shift, bits + packing.encode(field.types, values))
        else:
            new = combined(op.attr.combine, op.result.type, old, values[0])
            word = _with_members(word, field, shift, {field.member: new})
        memory.store(base, offset, type, fit(word, type))
    return [old]


# Where addresses come from


def _byte_tree(machine: Interpreter, position: int) -> ByteTree:
    tree = machine.data.trees[position]
    if not isinstance(tree, ByteTree):
        raise UnsupportedError("lowered IR needs bytes, and logical storage has none")
    return tree


def _allocate(machine: Interpreter, op: Op, base: int, offset: int) -> list[Any]:
    present = machine.data.memory.load(base, offset, PTR)
    tree = _byte_tree(machine, op.attr.area[0])
    return [present or tree.allocate(machine.target.site(op.attr.area), (base, offset))]


def _array(machine: Interpreter, op: Op) -> Any:
    return machine.data.arrays[op.attr.array.position]


_ON_MEMORY: dict[OpDef, Callable[..., Any]] = {
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.MODIFY: _modify,
    ops.SWAP: _swap,
    ops.ZERO: lambda memory, op, base, offset, size: memory.zero(base, offset, size),
    ops.RELEASE: lambda memory, op, base, offset: memory.store(base, offset, PTR, 0),
    **dict.fromkeys((ops.MASKED_LOAD, ops.GATHER), _load_lanes),
    **dict.fromkeys((ops.MASKED_STORE, ops.SCATTER), _store_lanes),
    **dict.fromkeys(ops.ON_BITS, _on_bits),
}
ACCESSES = frozenset({*_ON_MEMORY, ops.ALLOCATE})


def _access(machine: Interpreter, op: Op, *operands: Any) -> Any:
    if machine.listener:
        machine.listener(op, list(operands))
    if op.kind is ops.ALLOCATE:
        return _allocate(machine, op, *operands)
    return _ON_MEMORY[op.kind](machine.data.memory, op, *operands)


MEANINGS: dict[OpDef, Callable[..., Any]] = {
    **dict.fromkeys(ACCESSES, _access),
    ops.TREE: lambda machine, op: [_byte_tree(machine, op.attr).root],
    ops.DATA: lambda machine, op: [_array(machine, op).ctypes.data],
    ops.STRIDE: lambda machine, op: [_array(machine, op).strides[op.attr.axis]],
    ops.SCRATCH: lambda machine, op, size: [machine.data.memory.allocate("scratch memory", size)],
}
