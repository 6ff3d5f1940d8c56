"""Where each lane's element is. Addresses are used singly, so few are worked out in lanes."""

from __future__ import annotations

from explorer.ir import Op, Value, const, ops
from explorer.passes.analyses.facts import Linear
from explorer.passes.vectorise.lanes import LaneBuilder, Lanes, Ramp, is_uniform
from explorer.typeir import Scalar, i32, i64

# In a tree smaller than this, any part of an offset that is in bounds fits in 32 bits.
_SMALL_TREE = 1 << 30


class AddressBuilder(LaneBuilder):
    def positions(self, offset: Lanes, type: Scalar) -> list[int] | None:
        """How many scalars past the first lane's each lane's is, if that is known."""
        if not isinstance(offset, Ramp):
            return None
        distances = [step - offset.steps[0] for step in offset.steps]
        if any(distance % type.width for distance in distances):
            return None
        return [distance // type.width for distance in distances]

    def stride(self, offset: Lanes, type: Scalar) -> int | None:
        """How many scalars there are from each lane's to the next, if that is fixed."""
        positions = self.positions(offset, type)
        if positions and positions == [lane * positions[1] for lane in range(self.width)]:
            return positions[1]
        return None

    def start(self, offset: Lanes) -> Value:
        return self.lane(offset, const(0, i32))

    def offsets(self, access: Op, shift: int, size: int) -> list[Value]:
        """For each lane, the offset `shift` bytes past an access's, at which `size` bytes are used.

        A lane that is off may hold a wild offset, so it is given a harmless one.
        """
        offset, numbers = self.get(access.operands[1]), [const(n, i32) for n in range(self.width)]
        if isinstance(offset, Ramp) and self.mask is None:
            return [self.plus(offset.base, step + shift) for step in offset.steps]
        index, scale, rest = self.indexed(access)
        rest = self.plus(rest, shift)
        if self.mask is not None:
            low, high = self.facts.range(rest)
            if 0 <= low and high + size <= self.tree_size(access):
                harmless: Value = const(0, index.type)
            else:
                harmless = self.lane(index, self.first(self.mask))
            index = self.op(ops.SELECT, self.mask, index, self.vector(harmless))
        each = [self.cast(self.lane(index, number), i64, ops.WIDEN) for number in numbers]
        return [self.plus(self.times(value, scale), rest) for value in each]

    def offset_vector(self, access: Op) -> Value:
        """The same for a processor's own gather, which is quickest with 32 bits for each lane."""
        index, scale, rest = self.indexed(access)
        if index.type is i64 or not 0 < self.tree_size(access) < _SMALL_TREE:
            return self.vector(self.get(access.operands[1]))
        narrow = self.op(ops.ADD, self.times(index, scale), self.vector(self.cast(rest, i32)))
        return self.cast(narrow, i64, ops.WIDEN)

    def tree_size(self, access: Op) -> int:
        """The size of the buffer that an access is in, or 0 if it is not known to be a tree's."""
        maker = self.facts.definitions.get(access.operands[0])
        return self.target.layouts[maker.attr].size if maker and maker.kind is ops.TREE else 0

    def room_around(self, access: Op) -> tuple[int, int]:
        """How many bytes of its buffer are sure to come before an access's field, and after it."""
        if not (size := self.tree_size(access)) or access.attr.area[0] < 0:
            return 0, 0
        branch = self.target.site(access.attr.area).path[0]
        at = self.target.layouts[access.attr.area[0]][branch]
        return at.offset, size - at.offset - at.container_size

    def indexed(self, access: Op) -> tuple[Value, int, Value]:
        """An offset as `index * scale + rest`, of which only the index is a vector.

        Neighbours have the same index, so its lanes are taken out once for all of them.
        """
        form = self.facts.linear(access.operands[1])
        if not self.hidden.isdisjoint(form.terms):
            form = Linear({access.operands[1]: 1})
        varying = [term for term in form.terms if not is_uniform(self.get(term))]
        is_small = 0 < self.tree_size(access) < _SMALL_TREE and abs(form.constant) < _SMALL_TREE
        if len(varying) > 1 and is_small:
            parts = [self.times(self.narrowed(term), n) for term, n in form.terms.items()]
            index = parts[0]
            for part in parts[1:]:
                index = self.op(ops.ADD, index, part)
            return index, 1, const(form.constant, i64)
        if len(varying) != 1:
            return self.vector(self.get(access.operands[1])), 1, const(0, i64)
        rest: Value = const(form.constant, i64)
        for term, factor in form.terms.items():
            if term is not varying[0]:
                rest = self.plus(rest, self.times(self.scalar(term), factor))
        return self.vector(self.get(self.coordinate(varying[0]))), form.terms[varying[0]], rest

    def coordinate(self, term: Value) -> Value:
        """What a term was before it was widened to 64 bits, or else the term."""
        maker = self.facts.definitions.get(term)
        if maker and maker.kind is ops.WIDEN and maker.operands[0] not in self.hidden:
            return maker.operands[0]
        return term

    def narrowed(self, term: Value) -> Value:
        return self.cast(self.vector(self.get(self.coordinate(term))), i32)
