"""Variables declared outside a vector loop: partial results, and tables that it indexes."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Op, Value, const, ops
from explorer.passes.vectorise.memory import MemoryBuilder
from explorer.typeir import i32

_ADJACENT = "The lanes' components of {} are side by side, so one `{}` serves them all."
_APART = "The lanes' components of {} are apart, so each needs its own `{}`."


class VariableBuilder(MemoryBuilder):
    def is_partial(self, op: Op) -> bool:
        return op.kind in (ops.GET, ops.SET) and op.operands[0] in self.varying

    def partial_result(self, op: Op) -> Sequence[Value]:
        """Read or write a variable with a value for each lane."""
        self.because(op, "lane_partial", "Each lane has a partial result of its own.")
        return self.adjacent_components(op, const(0, i32))

    def adjacent_components(self, op: Op, first: Value) -> Sequence[Value]:
        """Lanes that are off keep what they had."""
        place = (self.scalar(op.operands[0]), first)
        if op.kind is ops.GET:
            return self.emit(ops.GET, place, [Value(op.result.type, op.result.name, self.width)])
        new = self.vector(self.get(op.operands[2]))
        if self.mask is not None:
            old = self.value(ops.GET, place, new.type, lanes=self.width)
            new = self.op(ops.SELECT, self.mask, new, old)
        return self.emit(ops.SET, (*place, new))

    def components(self, op: Op, size: int) -> Sequence[Value]:
        """Read or write a variable of `size` scalars, of which each lane has its own."""
        slot, index = self.scalar(op.operands[0]), self.get(op.operands[1])
        low, high = self.facts.range(op.operands[1])
        past_the_end = self.width - 1 if self.overhangs else 0
        is_safe = op.kind is ops.GET and 0 <= low and high + past_the_end < size
        steps = getattr(index, "steps", (0,))
        is_adjacent = steps == tuple(range(steps[0], steps[0] + self.width))
        if is_adjacent and (self.mask is None or is_safe):
            self.because(op, "adjacent_components", _ADJACENT, slot, op.kind.name)
            return self.adjacent_components(op, self.start(index))
        self.because(op, "components_apart", _APART, slot, op.kind.name)
        if op.kind is ops.SET:
            operands = index, self.get(op.operands[2])
            self.for_each_lane(
                lambda n: self.emit(ops.SET, (slot, *(self.lane(each, n) for each in operands)))
            )
            return ()
        if self.mask is not None:
            index = self.op(ops.SELECT, self.mask, self.vector(index), 0)
        places = [(slot, self.lane(index, const(n, i32))) for n in range(self.width)]
        scalars = [self.value(ops.GET, place, op.result.type) for place in places]
        return self.emit(ops.PACK, scalars, [Value(op.result.type, op.result.name, self.width)])
