"""Common subexpression elimination."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from explorer.ir import Op, Program, Value, ops, walk
from explorer.passes.analyses.effects import EVERYWHERE, area_written, areas_written
from explorer.passes.rewriter import Numbering
from explorer.passes.target import Target


def reuse_values(program: Program, target: Target) -> Program:
    """What has been computed, checked or loaded once is not done again, unless a store in between
    could have changed the answer."""
    return program.rewritten(lambda function: _Reuser().function(function))


class _Reuser(Numbering):
    def __init__(self) -> None:
        super().__init__()
        # A load's key includes how often its area has been written so far.
        self.writes: Counter[Any] = Counter()

    def load_key(self, op: Op, value: Value) -> Any:
        versions = self.writes[op.attr.area], self.writes[EVERYWHERE]
        return (op.operands[:2], op.attr.area, id(value.type), versions)

    def key(self, op: Op) -> Any:
        if op.kind is ops.LOAD and op.result.lanes == 1:
            return self.load_key(op, op.result)
        return super().key(op)

    def keep(self, op: Op) -> Sequence[Value]:
        if op.kind in ops.LOOPS:
            # A store late in the body comes before a load early in the next iteration.
            self.writes.update(areas_written(walk(*op.regions)))
        results = super().keep(op)
        if op.kind.effect == "write":
            self.writes[area_written(op)] += 1
        if op.kind is ops.STORE and op.operands[2].lanes == 1:
            self.known[self.load_key(op, op.operands[2])] = op.operands[2:]
        return results
