"""Puts a check before each access to memory, unless its address is proved good."""

from __future__ import annotations

from collections.abc import Sequence

from explorer import platform
from explorer.errors import AllocationError, BoundsError
from explorer.ir import (
    PTR,
    ArrayAxis,
    ArraySymbol,
    Builder,
    Const,
    Failure,
    Local,
    Memory,
    Message,
    Op,
    Value,
    const,
    ops,
)
from explorer.passes.analyses.facts import Facts
from explorer.passes.guard.origins import NULL, WRITING, Origin, Origins
from explorer.passes.guard.refusals import is_on_block_address
from explorer.passes.guard.tree_offsets import TreeOffsets, has_bookkeeping
from explorer.passes.target import Target
from explorer.typeir import i32, i64, u1, u8, u64

_NULL = const(0, PTR)
_ADDRESS, _SIZE = const(0, i32), const(1, i32)  # The components of the scratch's variable.
_MASKED = (ops.MASKED_LOAD, ops.MASKED_STORE, ops.GATHER, ops.SCATTER)
_WILD = Failure(
    BoundsError,
    "wild_address",
    Message.of("this access at offset ", " is outside its data, or is to a tree's bookkeeping"),
    "hand-written IR runs checked, so nothing was touched; compare the offset with `ex.layout`",
)
_MISALIGNED = Failure(
    BoundsError, "misaligned", Message.of("this atomic access at offset ", " is misaligned")
)
_RELINKED = Failure(
    BoundsError,
    "relinked",
    Message.of("this store would link a block to a second place"),
    "only `allocate` and `release` change the addresses that a tree keeps",
)
_TOO_MUCH = Failure(AllocationError, "scratch", Message.of("there is no room for ", " bytes"))


class Accesses:
    """The checks of one function. They are emitted by `builder`, which knows `facts`."""

    def __init__(self, builder: Builder, facts: Facts, origins: Origins, target: Target) -> None:
        self.b = builder
        self.facts = facts
        self.origins = origins
        self.target = target
        # For each array: its address, and the offsets at which its bytes start and end.
        self.arrays: dict[int, tuple[Value, Value, Value]] = {}
        self.alignments: dict[int, int] = {}
        self.scratch_slot: Value = _NULL

    # What is measured once

    def measure(self, array: ArraySymbol) -> None:
        b = self.b
        low: Value = const(0, i64)
        high: Value = const(array.dtype.width, i64)
        is_full: Value = const(1, u1)
        for axis in range(array.rank):
            if axis < array.ndim:
                size = b.cast(b.value(ops.SIZE, (), i32, ArrayAxis(array, axis)), i64)
            else:
                size = const(array.element_shape[axis - array.ndim], i64)
            if array.packed:
                high = b.op(ops.MUL, high, size)
                continue
            stride = b.value(ops.STRIDE, (), i64, ArrayAxis(array, axis))
            reach = b.op(ops.MUL, b.plus(size, -1), stride)
            low, high = b.plus(low, b.op(ops.MIN, reach, 0)), b.plus(high, b.op(ops.MAX, reach, 0))
            is_full = b.op(ops.AND, is_full, b.op(ops.GT, size, 0))
        if not array.packed:
            high = b.op(ops.SELECT, is_full, high, low)
        self.arrays[array.position] = b.value(ops.DATA, (), PTR, ArrayAxis(array)), low, high
        self.alignments[array.position] = array.dtype.width if array.packed else 1

    def declare_scratch(self) -> None:
        self.scratch_slot = self.b.variable("scratch", Local(i64, (2,)))

    def scratch(self, op: Op) -> Sequence[Value]:
        """Note the new scratch, which is the only one that may be used from here on."""
        b, (size,) = self.b, op.operands
        b.check(b.op(ops.WITHIN, size, 0, platform.memory_bytes() // 4), _TOO_MUCH, size)
        (address,) = b.add(op)
        granted = b.op(ops.SELECT, b.op(ops.EQ, address, _NULL), 0, size)
        b.emit(ops.SET, (self.scratch_slot, _ADDRESS, b.cast(b.cast(address, u64), i64)))
        b.emit(ops.SET, (self.scratch_slot, _SIZE, granted))
        return op.results

    # Accesses

    def access(self, op: Op) -> Sequence[Value]:
        """Emit an access after whatever checks it needs."""
        if is_on_block_address(op):
            return self.on_block_address(op)
        if op.kind is ops.ZERO:
            width, count = 1, op.operands[2].value  # type: ignore[attr-defined]
        else:
            value = op.result if op.results else op.operands[2]
            width, count = value.type.width, value.type.width * value.lanes
        if not self.is_proved(op, count):
            if op.kind in _MASKED:
                self.check_lanes(op, width)
            else:
                self.b.check(self.test(op, op.operands[1], count), _WILD, op.operands[1])
        return self.b.add(op._replace(attr=self.aligned(op, width)))

    def is_proved(self, op: Op, count: int) -> bool:
        base, offset = op.operands[:2]
        origin, *others = self.origins.of(base)
        if others or origin.kind != "tree" or offset.lanes > 1:
            return False
        layout, (low, high) = self.target.layouts[origin.number], self.facts.range(offset)
        if op.kind in WRITING:
            for branch in filter(has_bookkeeping, layout.tree.sites[0].children):
                at = layout[branch]
                if low < at.offset + at.container_size and at.offset < high + count:
                    return False
        return 0 <= low and high + count <= layout.size

    def check_lanes(self, op: Op, width: int) -> None:
        b, offsets, mask = self.b, op.operands[1], op.operands[-1]
        if offsets.lanes == 1:
            steps = const(tuple(range(0, width * mask.lanes, width)), i64)
            offsets = b.op(ops.ADD, self.spread(offsets, mask), steps)
        is_wild = b.op(ops.AND, mask, b.op(ops.NOT, self.test(op, offsets, width)))
        culprit = b.value(ops.REDUCE, [b.op(ops.SELECT, is_wild, offsets, i64.min)], i64, "max")
        b.check(b.op(ops.NOT, b.value(ops.REDUCE, [is_wild], u1, "or")), _WILD, culprit)

    def spread(self, scalar: Value, like: Value) -> Value:
        if like.lanes == 1:
            return scalar
        return self.b.value(ops.SPLAT, [scalar], scalar.type, lanes=like.lanes)

    def test(self, op: Op, offset: Value, count: int) -> Value:
        """Whether the op may touch `count` bytes at this offset from its base."""
        b, base = self.b, op.operands[0]
        origins, answer = self.origins.of(base), None
        for origin in sorted(origins - {NULL}):
            test = self.test_inside(op, origin, offset, count)
            if len(origins) > 1 or origin.kind in ("block", "scratch"):
                test = b.op(ops.AND, test, self.spread(self.comes_from(base, origin), offset))
            answer = test if answer is None else b.op(ops.OR, answer, test)
        return answer or self.spread(const(0, u1), offset)

    def comes_from(self, base: Value, origin: Origin) -> Value:
        b = self.b
        if origin.kind == "block":
            return b.op(ops.NE, base, _NULL)
        if origin.kind == "scratch":
            latest = b.value(ops.GET, (self.scratch_slot, _ADDRESS), i64)
            return b.op(ops.EQ, b.cast(b.cast(base, u64), i64), latest)
        if origin.kind == "array":
            return b.op(ops.EQ, base, self.arrays[origin.number][0])
        return b.op(ops.EQ, base, b.value(ops.TREE, (), PTR, origin.number))

    def test_inside(self, op: Op, origin: Origin, offset: Value, count: int) -> Value:
        b = self.b
        if origin.kind in ("array", "scratch"):
            if is_on_block_address(op):
                return const(0, u1)
            if origin.kind == "array":
                _, low, high = self.arrays[origin.number]
            else:
                low, high = const(0, i64), b.value(ops.GET, (self.scratch_slot, _SIZE), i64)
            end = b.op(ops.MAX, low, b.plus(high, 1 - count))
            limits = self.spread(low, offset), self.spread(end, offset)
            return b.op(ops.WITHIN, offset, *limits)
        layout = self.target.layouts[origin.number]
        tests, sites = TreeOffsets(b, layout), layout.tree.sites
        holder, (tree, site) = sites[origin.site], op.attr.area
        node = sites[site] if tree == origin.number and 0 <= site < len(sites) else None
        if is_on_block_address(op):
            # A list's chunks are released from its head, so that none is released twice.
            if node is None or (op.kind is ops.RELEASE and holder is node):
                return const(0, u1)
            return tests.holds_address(holder, node, offset)
        if op.kind not in WRITING:
            return tests.between(offset, count, 0, tests.size(holder))
        if op.kind is ops.ZERO:
            return tests.may_be_zeroed(holder, offset, count)
        is_data = tests.is_data(holder, offset, count)
        is_on_mask = node and node.kind == "bitmasked" and op.kind is ops.MODIFY
        if not (node and is_on_mask and op.result.type is u8 and count == 1):
            return is_data
        is_last = tests.is_last_of_mask(holder, node, offset)
        if op.attr.combine == "or":
            spare_bits = b.op(ops.SHR, op.operands[2], node.node.cells % 8)
            return tests.any(is_data, tests.all(is_last, b.op(ops.EQ, spare_bits, 0)))
        return tests.any(is_data, is_last) if op.attr.combine == "and" else is_data

    def aligned(self, op: Op, width: int) -> Memory:
        """The op's attribute, claiming no alignment that is not proved or checked."""
        b, (base, offset) = self.b, op.operands[:2]
        memory: Memory = op.attr._replace(align=min(op.attr.align, width))
        if offset.lanes == 1:
            form = self.facts.linear(offset)
            arrays = [each.number for each in self.origins.of(base) if each.kind == "array"]
            steps = [form.constant, *form.terms.values(), *(self.alignments[n] for n in arrays)]
            if all(step % memory.align == 0 for step in steps):
                return memory
        if op.kind in (ops.MODIFY, ops.SWAP) and memory.atomic and memory.align == width:
            address = b.op(ops.ADD, b.cast(base, u64), b.cast(offset, u64))
            b.check(b.op(ops.EQ, b.op(ops.AND, address, width - 1), 0), _MISALIGNED, offset)
            return memory
        return memory._replace(align=1)

    def on_block_address(self, op: Op) -> Sequence[Value]:
        """Each block hangs from one place, so that no list is a ring and nothing is freed twice."""
        b, place = self.b, op.operands[:2]
        b.check(self.test(op, place[1], PTR.width), _WILD, place[1])
        memory = Memory(op.attr.label, op.attr.area, 4)
        if op.kind is ops.STORE:
            if isinstance(op.operands[2], Const):
                return b.add(op._replace(attr=memory))
            present = b.value(ops.LOAD, place, PTR, memory)
            b.check(b.op(ops.EQ, present, op.operands[2]), _RELINKED)
            return ()
        if op.kind is not ops.RELEASE or self.target.site(op.attr.area).kind != "dynamic":
            return b.add(op)
        # Move the next chunk up now. The store that follows in the compiler's code then finds that.
        head = b.value(ops.LOAD, place, PTR, memory)

        def release() -> None:
            following = b.value(ops.LOAD, (head, const(0, i64)), PTR, memory)
            b.add(op)
            b.emit(ops.STORE, (*place, following), (), memory)

        b.when(b.op(ops.NE, head, _NULL), release)
        return ()
