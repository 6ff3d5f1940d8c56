"""Loop-invariant code motion."""

from __future__ import annotations

from typing import Any

from explorer.ir import Const, Op, Program, Region, Value, ops, walk
from explorer.passes.analyses.effects import areas_written, may_change
from explorer.passes.target import Target


def hoist_invariants(program: Program, target: Target) -> Program:
    """What does not change from one iteration to the next is computed before the loop."""
    return program.rewritten(lambda function: _Hoister(target).region(function.body))


class _Hoister:
    """Code motion by levels. A value's level is the number of enclosing loops that change it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.levels: dict[Value, int] = {}
        # For each enclosing loop: the ops just before it, and the areas that it writes.
        self.loops: list[tuple[list[Op], set[Any]]] = []
        self.trees: set[Value] = set()

    def region(self, region: Region) -> Region:
        kept: list[Op] = []
        depth = len(self.loops)
        self.levels.update(dict.fromkeys(region.params, depth))
        for op in region.ops:
            level = self.level(op)
            if op.regions:
                op = self.nested(op, kept)
            elif op.kind is ops.TREE:
                self.trees.add(op.result)
            (kept if level == depth else self.loops[level][0]).append(op)
            for result in op.results:
                self.levels[result] = level
        return region._replace(ops=tuple(kept))

    def nested(self, op: Op, before: list[Op]) -> Op:
        is_loop = op.kind in ops.LOOPS
        if is_loop:
            self.loops.append((before, areas_written(walk(*op.regions))))
        op = op._replace(regions=tuple([self.region(region) for region in op.regions]))
        if is_loop:
            self.loops.pop()
        return op

    def level(self, op: Op) -> int:
        """How far out an op can go. Pure ops cannot fail, so they may leave an `if` too."""
        level = len(self.loops)
        if op.kind.effect == "pure":
            return max([self.levels.get(value, 0) for value in op.operands], default=0)
        if op.kind is ops.LOAD and self.is_always_valid(op):
            outermost = self.levels[op.operands[0]]
            while level > outermost and not may_change(op.attr.area, self.loops[level - 1][1]):
                level -= 1
        return level

    def is_always_valid(self, load: Op) -> bool:
        """Whether a load reads inside a tree's own buffer even where its check would fail."""
        base, offset = load.operands
        if base not in self.trees or not isinstance(offset, Const):
            return False
        size = self.target.layouts[load.attr.area[0]].size
        return bool(0 <= offset.value <= size - load.result.type.width)
