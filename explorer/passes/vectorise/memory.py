"""Loads and stores for all the lanes. How quick they are is decided by the layout."""

from __future__ import annotations

from explorer.ir import Memory, Op, Value, const, ops
from explorer.passes.vectorise.lanes import LaneBuilder, Lanes, Ramp
from explorer.typeir import Scalar, i32, u1

_ADJACENT = "The lanes' elements of `{}` are side by side, so one {} serves them all."
_APART = "The lanes' elements of `{}` are a fixed way apart, so each needs its own {}."


class MemoryBuilder(LaneBuilder):
    def positions(self, offset: Lanes, type: Scalar) -> list[int] | None:
        """How many scalars past the first lane's each lane's is, if that is known."""
        if not isinstance(offset, Ramp):
            return None
        distances = [step - offset.steps[0] for step in offset.steps]
        if any(distance % type.width for distance in distances):
            return None
        return [distance // type.width for distance in distances]

    def start(self, offset: Lanes) -> Value:
        return self.lane(offset, const(0, i32))

    def all_lanes(self) -> Value:
        return self.vector(const(1, u1))

    def load(self, op: Op, base: Value, offset: Lanes) -> Value:
        type, memory = op.result.type, op.attr
        positions = self.positions(offset, type)
        loaded = [Value(type, op.result.name, self.width)]
        if positions == list(range(self.width)):
            self.because(op, "adjacent_load", _ADJACENT, memory.label, "load")
            address = (base, self.start(offset))
            if self.mask is None:
                return self.emit(ops.LOAD, address, loaded, memory)[0]
            return self.emit(ops.MASKED_LOAD, (*address, self.mask), loaded, memory)[0]
        if self.mask is None and positions:
            reason = "Two vector loads cover the lanes' elements of `{}`, and a shuffle sorts them."
            self.because(op, "shuffled_load", reason, memory.label)
            if pair := self.shuffled(base, offset, positions, type, memory):
                return pair
        if self.mask is None and isinstance(offset, Ramp):
            self.because(op, "strided_load", _APART, memory.label, "load")
            scalars = [
                self.value(ops.LOAD, (base, self.lane(offset, const(n, i32))), type, memory)
                for n in range(self.width)
            ]
            return self.emit(ops.PACK, scalars, loaded)[0]
        self.because(op, "gather", "Each lane loads `{}` from an address of its own.", memory.label)
        offsets = self.vector(offset)
        if self.mask is not None:
            # A lane that is off may hold a wild address, so it reads where a running one does.
            safe = self.vector(self.lane(offsets, self.first(self.mask)))
            offsets = self.op(ops.SELECT, self.mask, offsets, safe)
        return self.emit(ops.GATHER, (base, offsets, self.all_lanes()), loaded, memory)[0]

    def shuffled(
        self, base: Value, offset: Lanes, positions: list[int], type: Scalar, memory: Memory
    ) -> Value | None:
        """Two vector loads, from the lowest address up and the highest down, if they cover all.

        Everything between two of the lanes' addresses is in the same buffer, so is safe to read.
        """
        low, high = min(positions), max(positions)
        count = min(self.width, 1 << (high - low + 1).bit_length() - 1)
        second = high - count + 1
        if count < 2 or any(low + count <= position < second for position in positions):
            return None
        starts = [self.plus(self.start(offset), first * type.width) for first in (low, second)]
        halves = [self.value(ops.LOAD, (base, start), type, memory, count) for start in starts]
        order = tuple(p - low if p < low + count else count + p - second for p in positions)
        return self.value(ops.SHUFFLE, halves, type, order, self.width)

    def store(self, op: Op, base: Value, offset: Lanes, value: Lanes) -> None:
        vector, mask, memory = self.vector(value), self.mask, op.attr

        def store_lane(number: Value, source: Lanes = vector) -> Value:
            operands = (base, self.lane(offset, number), self.lane(source, number))
            self.emit(ops.STORE, operands, (), memory)
            return number

        if self.positions(offset, vector.type) == list(range(self.width)):
            self.because(op, "adjacent_store", _ADJACENT, memory.label, "store")
            self.store_adjacent((base, self.start(offset), vector), memory)
        elif mask is not None:
            reason = "The lanes' elements of `{}` are apart, so those that are on store in turn."
            self.because(op, "masked_turns", reason, memory.label)
            self.lane_by_lane(i32, store_lane, wanted=False)
        elif isinstance(offset, Ramp):
            self.because(op, "strided_store", _APART, memory.label, "store")
            for number in range(self.width):
                store_lane(const(number, i32), value)
        else:
            reason = "Each lane stores to an address of its own in `{}`."
            self.because(op, "scatter", reason, memory.label)
            operands = (base, self.vector(offset), vector, self.all_lanes())
            self.emit(ops.SCATTER, operands, (), memory)

    def store_adjacent(self, operands: tuple[Value, ...], memory: Memory) -> None:
        mask = self.mask
        if mask is None:
            self.emit(ops.STORE, operands, (), memory)
            return
        # On many processors a masked store is slow even when every lane is on.
        self.branch(
            self.value(ops.REDUCE, [mask], u1, "and"),
            lambda: self.emit(ops.STORE, operands, (), memory),
            lambda: self.emit(ops.MASKED_STORE, (*operands, mask), (), memory),
        )

    def modify(self, op: Op, base: Value, offset: Lanes, value: Lanes, wanted: bool) -> Value:
        self.because(op, "update_in_turn", "Lanes may share an address, so they take turns.")

        def modify_one(number: Value) -> Value:
            operands = (base, self.lane(offset, number), self.lane(value, number))
            return self.value(ops.MODIFY, operands, op.result.type, op.attr)

        return self.lane_by_lane(op.result.type, modify_one, wanted)
