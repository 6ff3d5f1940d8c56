"""The bytes that ops touch: whose they are, and what they held before and after."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from explorer.errors import ExplorerError
from explorer.interpreter import Block, Interpreter, addressed
from explorer.interpreter.byte_trees import ByteTree
from explorer.interpreter.elements import key_in_array
from explorer.ir import PTR, ArraySymbol, Op, ops
from explorer.ir.arithmetic import fit
from explorer.layouts import Allocation, TreeLayout, element_name, selectors_of, span_at, written
from explorer.trees import Site
from explorer.typeir import Scalar, i32, u1, u8

_READS = (ops.READ, ops.LOAD, ops.MASKED_LOAD, ops.GATHER, ops.READ_BITS, ops.IS_ACTIVE, ops.LENGTH)
_BY_LANE = (ops.MASKED_LOAD, ops.MASKED_STORE, ops.GATHER, ops.SCATTER)


@dataclass(frozen=True)
class Touch:
    """One scalar that an `op` reads or changes, `text` being how a kernel would write it.

    It is at `index` of the place or array called `field`, and `offset` bytes into `block`. A cell
    that has no block has no offset. For a read, `new` is the same as `old`.
    """

    op: str
    text: str
    field: str
    index: tuple[int, ...]
    block: str
    offset: int | None
    type: Scalar
    old: Any = None
    new: Any = None
    is_read: bool = True
    lane: int | None = None
    line: int | None = None
    clock: int = 0


# A touch that lacks its values, and how to read the scalar.
_Spot = tuple[Touch, Callable[[], Any]]


def recent_touches(machine: Interpreter, most_ops: int, wanted: int) -> list[Touch]:
    """The touches of the next op, after those of the ops before it until `wanted` are found.

    Nothing is noted as a program runs. The ops are taken back, and done again with a listener.
    """
    now, accesses = machine.clock, 0
    while machine.history and now - machine.clock < most_ops and accesses < wanted:
        machine.undo()
        assert machine.op
        accesses += machine.op.kind in ops.LOGICAL or machine.op.kind in addressed.ACCESSES
    found = []
    while machine.clock < now:
        found += _watched_step(machine)
    if machine.op:
        try:
            found += _watched_step(machine)
            machine.undo()
        except ExplorerError:  # It will fail, and touch nothing.
            pass
    return found


def _watched_step(machine: Interpreter) -> list[Touch]:
    heard: list[tuple[Op, list[Any], list[Any]]] = []

    def listen(op: Op, operands: list[Any]) -> None:
        heard.append((op, operands, [read() for _, read in _spots(machine, op, operands)]))

    clock, machine.listener = machine.clock, listen
    try:
        machine.step()
    finally:
        machine.listener = None
    found = []
    for op, operands, before in heard:
        line = op.span.user_chain()[0].line if op.span else None
        facts: dict[str, Any] = {"is_read": op.kind in _READS, "line": line, "clock": clock}
        # A write may have activated the cell, and only now does that have an offset.
        for (touch, read), old in zip(_spots(machine, op, operands), before, strict=True):
            found.append(replace(touch, old=old, new=read(), **facts))
    return found


def _spots(machine: Interpreter, op: Op, operands: list[Any]) -> list[_Spot]:
    if op.kind in addressed.ACCESSES:
        return _addressed(machine, op, operands)
    if op.kind not in ops.LOGICAL or op.kind is ops.ADDRESS:
        return []
    symbol, first = op.attr.target, 1 if op.kind in ops.ON_ELEMENTS else 0
    index, component = tuple(operands[first : first + symbol.ndim]), operands[0] if first else 0
    if isinstance(symbol, ArraySymbol):
        array, key = machine.data.arrays[symbol.position], key_in_array(symbol, index, component)
        touch = _in_array(op, symbol, key, sum(map(int.__mul__, key, array.strides)))
        return [(touch, lambda: fit(array[key].item(), symbol.dtype))]
    count = max(len(operands) - first - symbol.ndim, 1)
    bindings = machine.target.bound(symbol)[component : component + count]
    return [
        _in_tree(op, machine.data.trees[each.tree], machine.target.site(each), index)
        for each in bindings
    ]


def _in_tree(op: Op, tree: Any, site: Site, index: tuple[int, ...]) -> _Spot:
    assert isinstance(tree, ByteTree)
    symbol = op.attr.target
    cell = tuple(entry - low for entry, low in zip(index, symbol.origin, strict=True))
    base, offset = tree.descend(site.levels, cell)
    block = tree.memory.blocks[base].name if base else "no block"
    text = written([symbol.name], index)
    touch = Touch(op.kind.name, text, site.label, index, block, offset if base else None, u1)
    if op.kind in ops.ON_ELEMENTS:
        touch = replace(touch, text=element_name(site, index), type=symbol.dtype)
        return touch, lambda: fit(tree.read(site, cell), symbol.dtype)
    if site.kind == "dynamic" and op.kind is not ops.IS_ACTIVE:
        touch = replace(touch, text=f"the length at {text}", type=i32, block="", offset=None)
        return touch, partial(tree.length, site, cell)
    touch = replace(touch, text=f"the activity of {text}", block="", offset=None)
    return touch, lambda: int(tree.is_active(site, cell))


def _in_array(op: Op, array: ArraySymbol, key: Sequence[int], offset: int) -> Touch:
    index, component = tuple(key[: array.ndim]), 0
    for entry, size in zip(key[array.ndim :], array.element_shape, strict=True):
        component = component * size + entry
    text = written(selectors_of(array.name, array.element_shape, component), index)
    return Touch(op.kind.name, text, array.name, index, "the array", offset, array.dtype)


# From an address back to an element


def _addressed(machine: Interpreter, op: Op, operands: list[Any]) -> list[_Spot]:
    memory, base = machine.data.memory, operands[0]
    moved = op.results[0] if op.results else op.operands[-1]
    moved = op.operands[2] if op.kind in (ops.MASKED_STORE, ops.SCATTER) else moved
    type, lanes = moved.type, moved.lanes
    if op.kind in ops.ON_BITS:
        type = op.attr.word
    elif op.kind in (ops.ZERO, ops.RELEASE):
        type = u8 if op.kind is ops.ZERO else PTR
    if op.kind in _BY_LANE:
        offsets = addressed.lane_offsets(op, operands, type)
    else:
        offsets = [operands[1] + lane * type.width for lane in range(lanes)]
    spots: list[_Spot] = []
    for lane, offset in enumerate(offsets):
        if offset is not None:
            memory.find(base, offset, type.width)
            touch = _occupant(machine, op, memory.blocks[base], offset)
            touch = replace(touch, type=type, lane=lane if len(offsets) > 1 else None)
            spots.append((touch, partial(memory.load, base, offset, type)))
    return spots


def _occupant(machine: Interpreter, op: Op, block: Block, offset: int) -> Touch:
    touch = Touch(op.kind.name, "scratch memory", "", (), "scratch memory", offset, u8)
    if block.tree is not None:
        layout = machine.data.layouts[block.tree]
        found = layout.at(offset, 0, _allocation(layout, block))
        touch = replace(touch, text=found.text, block=block.name)
        if found.kind != "field":
            return touch
        site = layout.tree.places[found.name]
        text = ("the word of " if site.word else "") + element_name(site, found.index)
        return replace(touch, text=text, field=found.name, index=found.index)
    pairs = zip(machine.program.arrays, machine.data.arrays, strict=True)
    here = [(symbol, array) for symbol, array in pairs if array.ctypes.data == block.base]
    for symbol, array in sorted(here, key=lambda pair: pair[0].name != op.attr.label)[:1]:
        return _in_array(op, symbol, _key_at(offset, array.shape, array.strides), offset)
    return touch


def _key_at(offset: int, shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The index of the scalar that is so many bytes from an array's first."""
    # Counting from the lowest address turns every backward axis round.
    rest = offset - sum((n - 1) * step for n, step in zip(shape, strides, strict=True) if step < 0)
    key = [0] * len(shape)
    for axis in sorted(range(len(shape)), key=lambda axis: -abs(strides[axis])):
        count = min(rest // abs(strides[axis]), shape[axis] - 1) if strides[axis] else 0
        rest -= count * abs(strides[axis])
        key[axis] = count if strides[axis] >= 0 else shape[axis] - 1 - count
    return key


def _allocation(layout: TreeLayout, block: Block) -> Allocation | None:
    """Which cells a block holds, found from where its address is kept."""
    links = []
    while block.parent and block.site:
        links.append((block.site, block.parent, block.slot))
        block = block.parent
    cells: Counter[str] = Counter()
    for site, parent, slot in reversed(links):
        assert parent.site
        if parent.site is site:  # The chunk of a list that comes after another.
            cells[site.key] += site.node.chunk_cells
            continue
        region = layout.blocks[parent.site.key] if parent.parent else layout.region
        for above, cell in span_at(region, slot, 0).trail:
            if above.repeats:
                cells[above.key.partition(".")[0]] += cell
    if not links:
        return None
    site = links[0][0]
    return Allocation(site, tuple(cells[step.key] for step in site.path))
