"""Loads and stores for all the lanes. How quick they are is decided by the layout."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from explorer.ir import Memory, Op, Value, const, ops
from explorer.passes.vectorise import records, shuffles
from explorer.passes.vectorise.addresses import AddressBuilder
from explorer.passes.vectorise.lanes import MAX_LANES, Lanes, Ramp
from explorer.passes.vectorise.records import LONGEST_RECORD, Member
from explorer.typeir import Scalar, i32, i64, u1

_ADJACENT = "The lanes' elements of `{}` are side by side, so one {} serves them all."
_APART = "The lanes' elements of `{}` are a fixed way apart, so each needs its own {}."
_RECORDS = "Each lane's {} scalars of `{}` are side by side, so they are {} together."
# If the lanes are further apart than this, most of a wide load would be thrown away.
_WIDEST_STRIDE = 3


class MemoryBuilder(AddressBuilder):
    def all_lanes(self) -> Value:
        return self.vector(const(1, u1))

    def because_of_all(self, record: Sequence[Member], rule: str, *reason: object) -> None:
        for each in reversed(record):
            self.because(each.op, rule, *reason)  # type: ignore[arg-type]

    def memory_of(self, record: Sequence[Member]) -> Memory:
        return records.memory_of([each.op for each in record], self.target)

    # Loads

    def load(self, loads: Sequence[Member]) -> None:
        """Do the first of these loads, and any of the others that come cheaply with it."""
        op = loads[0].op
        type, offset = op.result.type, self.get(op.operands[1])
        stride = self.stride(offset, type) or 0
        if stride == 1:
            self.because(op, "adjacent_load", _ADJACENT, op.attr.label, "load")
            loaded = Value(type, op.result.name, self.width)
            self.made[op.result] = self.load_adjacent(op, self.start(offset), loaded, op.attr)
        elif 1 < stride <= _WIDEST_STRIDE and stride * self.width <= MAX_LANES:
            record = records.record_around(loads, stride)
            if stride == 2 and len(record) == 1 and self.mask is None:
                self.made[op.result] = self.load_singly(op, offset)
            else:
                self.load_span(record, op, stride)
        elif len(record := records.record_around(loads, LONGEST_RECORD)) > 1 and (
            record[0].position != record[-1].position
        ):
            self.load_records(record, loads[0])
        else:
            self.made[op.result] = self.load_singly(op, offset)

    def load_adjacent(self, op: Op, start: Value, loaded: Value, memory: Memory) -> Value:
        address = (self.scalar(op.operands[0]), start)
        if self.mask is None:
            return self.emit(ops.LOAD, address, [loaded], memory)[0]
        return self.emit(ops.MASKED_LOAD, (*address, self.mask), [loaded], memory)[0]

    def load_span(self, record: Sequence[Member], op: Op, stride: int) -> None:
        """One load from the first lane's first scalar to the last lane's last, and shuffles.

        Everything between two of the lanes' addresses is in the same buffer, so is safe to read.
        """
        type, memory, low = op.result.type, self.memory_of(record), record[0].position
        reason = "The lanes' elements of `{}` are close, so one load covers them, and is shuffled."
        self.because_of_all(record, "wide_load", reason, memory.label)
        length = record[-1].position - low + 1
        before = next(each.position for each in record if each.op is op) - low
        start = self.plus(self.start(self.get(op.operands[1])), -before * type.width)
        base = self.scalar(op.operands[0])
        if self.mask is None:
            if self.room_around(op)[1] >= (stride - length) * type.width:
                length = stride  # Whole registers are quicker to load.
            wide = self.value(
                ops.LOAD, (base, start), type, memory, stride * (self.width - 1) + length
            )
        else:
            mask = self.stretched(self.mask, stride, length)
            wide = self.value(ops.MASKED_LOAD, (base, start, mask), type, memory, mask.lanes)
        # NEON has one instruction for the load and the plain shuffles below.
        if stride == len(record) == 3 and self.target.processor.register_bits > 128:
            members = shuffles.from_triples(self, wide)
            self.made.update((each.op.result, members[each.position - low]) for each in record)
            return
        for each in record:
            order = tuple(each.position - low + stride * lane for lane in range(self.width))
            sorted_out = Value(type, each.op.result.name, self.width)
            (self.made[each.op.result],) = self.emit(ops.SHUFFLE, (wide, wide), [sorted_out], order)

    def stretched(self, mask: Value, stride: int, length: int) -> Value:
        """A mask for `stride` scalars in each lane, of which only the first `length` are wanted."""
        off = self.width  # The first lane of the second operand.
        order = tuple(lane if n < length else off for lane in range(off) for n in range(stride))
        return self.value(ops.SHUFFLE, (mask, self.vector(const(0, u1))), u1, order, len(order))

    def load_records(self, record: Sequence[Member], first: Member) -> None:
        type, memory, low = first.op.result.type, self.memory_of(record), record[0].position
        length, base = record[-1].position - low + 1, self.scalar(first.op.operands[0])
        self.because_of_all(record, "load_records", _RECORDS, length, memory.label, "loaded")
        if length == 3:  # Four are quicker, if the buffer has another scalar on either side.
            before, after = self.room_around(first.op)
            if max(before, after) >= type.width:
                low, length = (low if after >= type.width else low - 1), 4
        offsets = self.offsets(first.op, (low - first.position) * type.width, length * type.width)
        loaded = [self.value(ops.LOAD, (base, offset), type, memory, length) for offset in offsets]
        vectors = shuffles.by_member(self, loaded, [each.position - low for each in record])
        self.made.update(zip([each.op.result for each in record], vectors, strict=True))

    def load_singly(self, op: Op, offset: Lanes) -> Value:
        type, memory, base = op.result.type, op.attr, self.scalar(op.operands[0])
        loaded = [Value(type, op.result.name, self.width)]
        if self.mask is None and (positions := self.positions(offset, type)):
            reason = "Two vector loads cover the lanes' elements of `{}`, and a shuffle sorts them."
            self.because(op, "shuffled_load", reason, memory.label)
            if pair := self.shuffled(base, offset, positions, type, memory):
                return pair
        if self.mask is None and isinstance(offset, Ramp):
            self.because(op, "strided_load", _APART, memory.label, "load")
        else:
            reason = "Each lane loads `{}` from an address of its own."
            self.because(op, "gather", reason, memory.label)
            if self.target.processor.gathers and type.bits >= 32:
                operands = (base, self.offset_vector(op), self.mask or self.all_lanes())
                return self.emit(ops.GATHER, operands, loaded, memory)[0]
        offsets = self.offsets(op, 0, type.width)
        scalars = [self.value(ops.LOAD, (base, each), type, memory) for each in offsets]
        return self.emit(ops.PACK, scalars, loaded)[0]

    def shuffled(
        self, base: Value, offset: Lanes, positions: list[int], type: Scalar, memory: Memory
    ) -> Value | None:
        """Two vector loads, from the lowest address up and the highest down, if they cover all."""
        low, high = min(positions), max(positions)
        count = min(self.width, 1 << (high - low + 1).bit_length() - 1)
        second = high - count + 1
        if count < 2 or any(low + count <= position < second for position in positions):
            return None
        starts = [self.plus(self.start(offset), first * type.width) for first in (low, second)]
        halves = [self.value(ops.LOAD, (base, start), type, memory, count) for start in starts]
        order = tuple(p - low if p < low + count else count + p - second for p in positions)
        return self.value(ops.SHUFFLE, halves, type, order, self.width)

    # Stores

    def store(self, writes: Sequence[Member]) -> None:
        """Do stores whose order does not matter."""
        families: dict[Hashable, list[Member]] = {}
        for write in writes:
            families.setdefault(write.family, []).append(write)
        for family in families.values():
            op = family[0].op
            stride = self.stride(self.get(op.operands[1]), op.operands[2].type) or 0
            longest = min(stride, LONGEST_RECORD) if stride > 0 else LONGEST_RECORD
            for record in records.gapless(family, longest):
                self.store_record(record, stride)

    def store_record(self, record: Sequence[Member], stride: int) -> None:
        op, memory, length = record[0].op, self.memory_of(record), len(record)
        base, offset = self.scalar(op.operands[0]), self.get(op.operands[1])
        values = [self.get(each.op.operands[2]) for each in record]
        is_wide = stride == length and length * self.width <= MAX_LANES
        if is_wide and (length <= _WIDEST_STRIDE or self.mask is not None):
            if length == 1:
                self.because(op, "adjacent_store", _ADJACENT, memory.label, "store")
            else:
                reason = "The lanes fill a stretch of `{}`, so they are shuffled for one store."
                self.because_of_all(record, "wide_store", reason, memory.label)
            self.store_adjacent(record)
        elif self.mask is not None:
            reason = "The lanes' elements of `{}` are apart, so those that are on store in turn."
            self.because_of_all(record, "masked_turns", reason, memory.label)
            self.store_in_turn(record)
        elif length > 1:
            self.because_of_all(record, "store_records", _RECORDS, length, memory.label, "stored")
            each_lane = shuffles.by_lane(self, self.vectors_of(record))
            offsets = self.offsets(op, 0, length * each_lane[0].type.width)
            for at, value in zip(offsets, each_lane, strict=True):
                self.emit(ops.STORE, (base, at, value), (), memory)
        elif isinstance(offset, Ramp):
            self.because(op, "strided_store", _APART, memory.label, "store")
            for n, at in enumerate(self.offsets(op, 0, values[0].type.width)):
                self.emit(ops.STORE, (base, at, self.lane(values[0], const(n, i32))), (), memory)
        else:
            reason = "Each lane stores to an address of its own in `{}`."
            self.because(op, "scatter", reason, memory.label)
            operands = (base, self.vector(offset), self.vector(values[0]), self.all_lanes())
            self.emit(ops.SCATTER, operands, (), memory)

    def vectors_of(self, record: Sequence[Member]) -> list[Value]:
        return [self.vector(self.get(each.op.operands[2])) for each in record]

    def store_in_turn(self, record: Sequence[Member]) -> None:
        first, memory = record[0].op, self.memory_of(record)
        base, offset = self.scalar(first.operands[0]), self.get(first.operands[1])
        value_of = self.kept_for_turns(self.vectors_of(record))
        size = first.operands[2].type.width
        stride = self.stride(offset, first.operands[2].type)
        start = self.start(offset)
        offset_of = None if stride else self.kept_for_turns([self.vector(offset)])

        def store_lane(number: Value) -> None:
            if stride:
                steps = self.times(self.cast(number, i64, ops.WIDEN), stride * size)
                at = self.plus(start, steps)
            else:
                assert offset_of
                at = offset_of(number)
            self.emit(ops.STORE, (base, at, value_of(number)), (), memory)

        self.for_each_lane(store_lane)

    def store_adjacent(self, record: Sequence[Member]) -> None:
        first, mask, memory = record[0].op, self.mask, self.memory_of(record)
        start = self.start(self.get(first.operands[1]))
        address = (self.scalar(first.operands[0]), start)

        # Each arm interleaves for itself: LLVM takes an odd vector apart to get it past a branch.
        def store_all() -> None:
            self.emit(
                ops.STORE,
                (*address, shuffles.interleaved(self, self.vectors_of(record))),
                (),
                memory,
            )

        if mask is None:
            store_all()
            return

        def store_some() -> None:
            if not self.target.processor.masks_stores:
                self.store_in_turn(record)
                return
            wide = mask if len(record) == 1 else self.stretched(mask, len(record), len(record))
            self.emit(
                ops.MASKED_STORE,
                (*address, shuffles.interleaved(self, self.vectors_of(record)), wide),
                (),
                memory,
            )

        # A masked store may be slow even when every lane is on.
        self.branch(self.value(ops.REDUCE, [mask], u1, "and"), store_all, store_some)
