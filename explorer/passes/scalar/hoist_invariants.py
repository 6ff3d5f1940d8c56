"""Loop-invariant code motion.

An op whose operands are all defined outside a loop gives the same result in every iteration, so it
can be done once, before the loop. That may make other ops invariant in turn. One walk finds them
all: each value gets a level, the depth of the innermost loop that changes it, and a pure op goes
out to the highest level among its operands.

A hoisted op runs even if the loop has no iterations, or the `if` that it was in is never taken.
That is safe because pure ops have no effect and cannot fail. A load moves only if nothing in the
loop writes to its field, and its address is certain to be valid.

Before:

    kernel table(%n: i32):
      for %i in 0..4:
        for %j in 0..4:
          %scale: i32 = mul %n, %n
          %row: i32 = mul %i, %scale
          %entry: i32 = add %row, %j
          print "{} ", %entry

After:

    kernel table(%n: i32):
      %scale: i32 = mul %n, %n
      for %i in 0..4:
        %row: i32 = mul %i, %scale
        for %j in 0..4:
          %entry: i32 = add %row, %j
          print "{} ", %entry
"""

from __future__ import annotations

from typing import Any, NamedTuple

from explorer.errors import counted
from explorer.ir import Const, Op, Program, Region, Value, ops, walk
from explorer.passes.analyses.effects import areas_written, may_change
from explorer.passes.target import Target


def hoist_invariants(program: Program, target: Target) -> Program:
    """What does not change from one iteration to the next is computed before the loop."""
    return program.rewritten(lambda function: _Hoister(target).region(function.body))


class _Enclosing(NamedTuple):
    """A loop that we are inside: the ops just `before` it, and the areas that it `writes`."""

    before: list[Op]
    writes: set[Any]


class _Hoister:
    """Code motion by levels. A value's level is the number of enclosing loops that change it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.log = target.log
        self.levels: dict[Value, int] = {}
        self.loops: list[_Enclosing] = []  # The outermost is first.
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
            if level == depth:
                kept.append(op)
            else:
                self.loops[level].before.append(self.moved(op, depth - level))
            for result in op.results:
                self.levels[result] = level
        return region._replace(ops=tuple(kept))

    def nested(self, op: Op, before: list[Op]) -> Op:
        is_loop = op.kind in ops.LOOPS
        if is_loop:
            self.loops.append(_Enclosing(before, areas_written(walk(*op.regions))))
        op = op._replace(regions=tuple([self.region(region) for region in op.regions]))
        if is_loop:
            self.loops.pop()
        return op

    def level(self, op: Op) -> int:
        """How far out an op can go. Pure ops cannot fail, so they may leave an `if` too."""
        if op.kind.effect == "pure":
            return self.level_of_operands(op)
        return self.level_of_load(op) if op.kind is ops.LOAD else len(self.loops)

    def level_of_operands(self, op: Op) -> int:
        level = 0
        for value in op.operands:
            if self.levels.get(value, 0) > level:
                level = self.levels[value]
        return level

    def level_of_load(self, load: Op) -> int:
        """A load can leave the loops that change neither its address nor what is stored there."""
        level = len(self.loops)
        of_address = self.level_of_operands(load)
        if of_address == level:
            return level
        if not self.is_always_valid(load):
            reason = "Its address stays the same, but might be wild where the load would not run."
            self.log.left_alone(load, "may_be_wild", reason)
            return level
        while level > of_address and not may_change(load.attr.area, self.loops[level - 1].writes):
            level -= 1
        if level == len(self.loops):
            reason = "Its address stays the same, but the loop may write to `{}`."
            self.log.left_alone(load, "written_in_loop", reason, load.attr.label)
        return level

    def moved(self, op: Op, loops_left: int) -> Op:
        if not self.log.listens:
            return op
        if op.kind is ops.LOAD:
            rule, reason = "invariant_load", "No iteration writes there, so it moves out of {}."
        else:
            rule, reason = "invariant", "It is the same in every iteration, so it moves out of {}."
        return op._replace(span=self.log.because(op, rule, reason, counted(loops_left, "loop")))

    def is_always_valid(self, load: Op) -> bool:
        """Whether a load reads inside a tree's own buffer even where its check would fail."""
        base, offset = load.operands
        if base not in self.trees or not isinstance(offset, Const):
            return False
        size = self.target.layouts[load.attr.area[0]].size
        return bool(0 <= offset.value <= size - load.result.type.width)
