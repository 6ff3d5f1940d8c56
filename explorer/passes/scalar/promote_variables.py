"""SSA construction, or promoting memory to registers.

The front end gives each variable a slot in memory, which it reads with `get` and writes with `set`.
That hides which assignment a read sees. This pass walks the code in order and remembers the value
last assigned to each variable, so a `get` becomes that value and a `set` becomes nothing.

Where two paths meet, the value depends on the path taken. Textbooks put a phi there, and find the
places with dominance frontiers. In structured code they are plain to see: an `if` yields each
variable that its arms assign to, and a loop carries each one that its body does.

It is safe because nothing else can reach a slot: its address is never stored or passed on. A
variable that parallel iterations share stays in memory, and so does a long one that is indexed at
run time.

Before:

    kernel triangle(%n: i32) -> i32:
      %sum = slot i32
      set %sum, 0
      for %i in 0..%n:
        %old: i32 = get %sum
        %new: i32 = add %old, %i
        set %sum, %new
      %answer: i32 = get %sum
      return %answer

After:

    kernel triangle(%n: i32) -> i32:
      %sum: i32 = for %i in 0..%n with %sum'1 = 0:
        %new: i32 = add %sum'1, %i
        yield %new
      return %sum
"""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Const, Function, Local, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.log import Log
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target

# One scalar of a variable: its slot and its component.
Part = tuple[Value, int]
# In a vector this short, a run-time index is cheaper as a few selects than as a trip to memory.
_SHORT_VECTOR = 4
_PICKED_AT_RUN_TIME = "The index {} is known only at run time, so selects pick the component."


def promote_variables(program: Program, target: Target) -> Program:
    """Variables become plain values: an `if` yields those that it changes and a loop carries them.
    A variable stays in memory if parallel iterations share it, or it is long and has a run-time
    index."""
    return program.rewritten(lambda function: _promoted(function, target.log))


def _promoted(function: Function, log: Log) -> Region:
    locals_ = _promotable(function.body, log)
    return _Promoter(locals_, log).function(function) if locals_ else function.body


def _promotable(body: Region, log: Log) -> dict[Value, Local]:
    """The variables that need not be in memory, by their slots."""
    found: dict[Value, Op] = {}
    depths: dict[Value, int] = {}  # How many loops that threads may share are around each.

    def scan(region: Region, depth: int) -> None:
        for op in region.ops:
            if op.kind is ops.SLOT:
                found[op.result], depths[op.result] = op, depth
            elif op.kind in ops.ON_VARIABLES and op.operands[0] in found:
                slot = op.operands[0]
                if reason := _why_in_memory(op, found[slot].attr, depth > depths[slot]):
                    log.left_alone(found.pop(slot), "stays_in_memory", reason)
            for inner in op.regions:
                is_threaded = is_parallel(op) or op.kind in (ops.EACH, ops.CHUNKS)
                scan(inner, depth + 1 if is_threaded else depth)

    scan(body, 0)
    return {slot: op.attr for slot, op in found.items()}


def _why_in_memory(access: Op, local: Local, is_shared: bool) -> str | None:
    if is_shared and access.kind is not ops.GET:
        return "The iterations of a loop that threads may share all change this one variable."
    if access.kind is ops.COMBINE:
        return "It is updated in place, as only memory can be."
    if not isinstance(access.operands[1], Const) and local.size > _SHORT_VECTOR:
        return "It is long, and its index is known only at run time."
    return None


class _Promoter(Rewriter):
    """A walk in program order that knows the `current` value of each part of each variable."""

    def __init__(self, locals_: dict[Value, Local], log: Log) -> None:
        super().__init__(log)
        self.locals = locals_
        self.declared: set[Value] = set()
        self.current: dict[Part, Value] = {}

    def visit(self, op: Op) -> Results:
        if op.kind is ops.SLOT and op.result in self.locals:
            self.because(op, "promote", "This variable needs no memory: values stand for it.")
            self.declared.add(op.result)
            return op.results
        if op.kind is ops.GET and op.operands[0] in self.locals:
            return [self.read(op)]
        if op.kind is ops.SET and op.operands[0] in self.locals:
            self.write(op)
            return ()
        if op.regions and (parts := self.changed_in(op)):
            return self.thread_through(op, parts)
        return None

    def read(self, op: Op) -> Value:
        first, *others = self.parts(op)
        (value,) = self.values([first])
        if others:
            self.because(op, "select_component", _PICKED_AT_RUN_TIME, op.operands[1])
        else:
            self.because(op, "current_value", "Here the variable holds {}.", value)
        for part in others:
            value = self.if_picked(op, part, self.values([part])[0], value)
        return value

    def write(self, op: Op) -> None:
        parts, new = self.parts(op), op.operands[2]
        if len(parts) == 1:
            self.because(op, "new_value", "From here on, {} stands for the variable.", new)
            self.current[parts[0]] = new
            return
        self.because(op, "select_component", _PICKED_AT_RUN_TIME, op.operands[1])
        for part, old in zip(parts, self.values(parts), strict=True):
            self.current[part] = self.if_picked(op, part, new, old)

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
        after = self.fresh(parts)
        if op.kind is ops.IF:
            reason = "Which assignment counts depends on the arm, so the `if` yields {} (a phi)."
            self.log.because(op, "merge_arms", reason, after)
        else:
            reason = "One iteration's assignment reaches the next, so the loop carries {} (a phi)."
            self.log.because(op, "carry", reason, list(regions[0].params[-len(parts) :]))
        self.span = op.span
        self.emit(op.kind, operands, (*op.results, *after), op.attr, regions)
        return op.results
