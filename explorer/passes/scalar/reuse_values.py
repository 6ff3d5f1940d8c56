"""Common subexpression elimination, by value numbering.

The pass keeps a table from each op's kind and operands to its result. An op that is in the table
already is dropped, and the earlier result is used. In SSA a name never changes its value, so equal
operands mean equal results. Where the order of the operands does not matter it is left out of the
key, and `a * b` is found under `b * a`.

A load is the same as an earlier one only if nothing has written to its field in between, so its key
also counts those writes. A load just after a store gives the value that was stored.

It is safe because the earlier op has always run by the time the later one would: it dominates it.
What was entered in the table inside a branch or a loop is forgotten on the way out. The `min` and
`max` of floats keep their order, which may decide between 0.0 and -0.0.

Before:

    kernel f(%a: i32, %b: i32) -> i32:
      %ab: i32 = mul %a, %b
      %ba: i32 = mul %b, %a
      %first: i32 = add %ab, 1
      %second: i32 = add %ba, 1
      %answer: i32 = xor %first, %second
      return %answer

After:

    kernel f(%a: i32, %b: i32) -> i32:
      %ab: i32 = mul %a, %b
      %first: i32 = add %ab, 1
      %answer: i32 = xor %first, %first
      return %answer
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from explorer.ir import Op, Program, Value, ops, walk
from explorer.passes.analyses.effects import EVERYWHERE, area_written, areas_written
from explorer.passes.log import Log
from explorer.passes.rewriter import Numbering
from explorer.passes.target import Target
from explorer.typeir import Float


def reuse_values(program: Program, target: Target) -> Program:
    """What has been computed, checked or loaded once is not done again, unless a store in between
    could have changed the answer."""
    return program.rewritten(lambda function: _Reuser(target.log).function(function))


def _commutes(op: Op) -> bool:
    """Whether an op gives the same result with its two operands swapped."""
    if op.kind is ops.MIN or op.kind is ops.MAX:
        # 0.0 and -0.0 compare equal, so which of them wins may depend on which comes first.
        return not isinstance(op.result.type, Float)
    return op.kind in ops.COMMUTATIVE


class _Reuser(Numbering):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        # A load's key includes how often its area has been written so far.
        self.writes: Counter[Any] = Counter()
        # Only for the log: the op behind each value, and each address's last access with its key.
        self.sources: dict[Value, Op] = {}
        self.accesses: dict[Any, tuple[Any, Op]] = {}

    def load_key(self, op: Op, value: Value) -> Any:
        versions = self.writes[op.attr.area], self.writes[EVERYWHERE]
        return (op.operands[:2], op.attr.area, id(value.type), versions)

    def key(self, op: Op) -> Any:
        if op.kind is ops.LOAD and op.result.lanes == 1:
            return self.load_key(op, op.result)
        if _commutes(op):
            return op.kind, frozenset(op.operands)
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
        if self.log.listens:
            self.explain(op, results)
        return results

    def explain(self, op: Op, results: Sequence[Value]) -> None:
        """Say more than `Numbering` does, where an op is not simply the same as an earlier one."""
        is_reused = tuple(results) != op.results
        if op.kind is ops.STORE:
            self.accesses[op.operands[:2]] = self.load_key(op, op.operands[2]), op
        elif op.kind is ops.LOAD:
            key, last = self.accesses.get(op.operands[:2], (None, op))
            if not is_reused:
                self.accesses[op.operands[:2]] = self.key(op), op
                if key in self.known and key != self.key(op):
                    reason = "The same address was used before, but `{}` may have changed since."
                    self.log.left_alone(op, "written_since", reason, op.attr.label)
            elif last.kind is ops.STORE and last.operands[2] is results[0]:
                self.log.because(op, "stored_value", "{} has just been stored there.", results[0])
            else:
                reason = "It is the same as {}: nothing has written to `{}` since."
                self.log.because(op, "same_load", reason, results[0], op.attr.label)
        elif _commutes(op) and self.sources.setdefault(results[0], op).operands != op.operands:
            reason = "It is the same as {}: the order of the operands of `{}` does not matter."
            self.log.because(op, "commuted", reason, results[0], op.kind.name)
        elif op.kind in ops.COMMUTATIVE and not is_reused and not _commutes(op):
            swapped = self.known.get(self.key(op._replace(operands=op.operands[::-1])))
            if swapped and swapped != op.results:
                reason = "{} has the operands swapped, which may decide between 0.0 and -0.0."
                self.log.left_alone(op, "tied_zeros", reason, swapped[0])
