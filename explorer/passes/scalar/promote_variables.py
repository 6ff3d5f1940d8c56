"""Turns variables into SSA values."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Const, Function, Local, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target

# One scalar of a variable: its slot and its component.
Part = tuple[Value, int]
# In a vector this short, a run-time index is cheaper as a few selects than as a trip to memory.
_SHORT_VECTOR = 4


def promote_variables(program: Program, target: Target) -> Program:
    """Variables become plain values: an `if` yields those that it changes and a loop carries them.
    A variable stays in memory if parallel iterations share it, or it is long and has a run-time
    index."""
    return program.rewritten(_promoted)


def _promoted(function: Function) -> Region:
    locals_ = _promotable(function.body)
    return _Promoter(locals_).function(function) if locals_ else function.body


def _promotable(body: Region) -> dict[Value, Local]:
    found: dict[Value, Local] = {}
    depths: dict[Value, int] = {}

    def scan(region: Region, depth: int) -> None:
        for op in region.ops:
            if op.kind is ops.SLOT:
                found[op.result], depths[op.result] = op.attr, depth
            elif op.kind in ops.ON_VARIABLES and op.operands[0] in found:
                slot, component = op.operands[:2]
                shared = op.kind is not ops.GET and depth > depths[slot]
                is_array = not isinstance(component, Const) and found[slot].size > _SHORT_VECTOR
                if shared or is_array or op.kind is ops.COMBINE:
                    del found[slot]
            for inner in op.regions:
                is_threaded = is_parallel(op) or op.kind in (ops.EACH, ops.CHUNKS)
                scan(inner, depth + 1 if is_threaded else depth)

    scan(body, 0)
    return found


class _Promoter(Rewriter):
    def __init__(self, locals_: dict[Value, Local]) -> None:
        super().__init__()
        self.locals = locals_
        self.declared: set[Value] = set()
        self.current: dict[Part, Value] = {}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.SLOT and op.result in self.locals:
            self.declared.add(op.result)
            return op.results
        if op.kind is ops.GET and op.operands[0] in self.locals:
            first, *others = self.parts(op)
            (value,) = self.values([first])
            for part in others:
                value = self.if_picked(op, part, self.values([part])[0], value)
            return [value]
        if op.kind is ops.SET and op.operands[0] in self.locals:
            parts, new = self.parts(op), op.operands[2]
            for part, old in zip(parts, self.values(parts), strict=True):
                self.current[part] = self.if_picked(op, part, new, old) if len(parts) > 1 else new
            return ()
        if op.regions and (parts := self.changed_in(op)):
            return self.thread_through(op, parts)
        return None

    def parts(self, op: Op) -> list[Part]:
        """The parts that a `get` or `set` may touch."""
        slot, component = op.operands[:2]
        if isinstance(component, Const) and 0 <= component.value < self.locals[slot].size:
            return [(slot, component.value)]
        return [(slot, number) for number in range(self.locals[slot].size)]

    def if_picked(self, op: Op, part: Part, then: Value, otherwise: Value) -> Value:
        return self.op(ops.SELECT, self.op(ops.EQ, op.operands[1], part[1]), then, otherwise)

    def changed_in(self, op: Op) -> list[Part]:
        """The parts of outer variables that an op's regions set, in order of appearance."""
        sets = (
            e for e in walk(*op.regions) if e.kind is ops.SET and e.operands[0] in self.declared
        )
        return list(dict.fromkeys(part for each in sets for part in self.parts(each)))

    def values(self, parts: Sequence[Part]) -> list[Value]:
        return [self.current.get(part) or const(0, self.locals[part[0]].dtype) for part in parts]

    def fresh(self, parts: Sequence[Part]) -> list[Value]:
        """New values for the parts, which become their current ones."""
        for slot, component in parts:
            local = self.locals[slot]
            name = f"{slot.name}.{component}" if local.element_shape and slot.name else slot.name
            self.current[slot, component] = Value(local.dtype, name)
        return self.values(parts)

    def thread_through(self, op: Op, parts: list[Part]) -> Results:
        """Rebuild an `if` or a loop so that the parts pass through its regions."""
        before = self.values(parts)
        regions = []
        for region in op.regions:
            self.current.update(zip(parts, before, strict=True))
            params = () if op.kind is ops.IF else self.fresh(parts)
            done = self.rewrite(region)
            yields = (*done.yields, *self.values(parts))
            regions.append(Region((*done.params, *params), done.ops, yields))
        operands = op.operands if op.kind is ops.IF else (*op.operands, *before)
        self.span = op.span
        self.emit(op.kind, operands, (*op.results, *self.fresh(parts)), op.attr, regions)
        return op.results
