"""Reduction privatisation.

When every iteration adds to the same place, the threads queue for one cache line. So each chunk
adds into a private variable instead, which starts at the operation's identity, and updates the
shared place once at its end. Products, minima, maxima and bitwise updates go likewise.

It is safe because these operations may be done in any order and grouping, and nothing in the loop
reads the place or uses the old value. A sum of floats may round differently, but a parallel loop
never promised an order. The flush is in a `finally`, so a kernel that fails keeps what it had added
so far.

Before:

    field total[]: i32
    area total: tree 0, site 2, align 4

    kernel sum(%n: i32):
      %tree: ptr = tree 0
      chunks %begin, %end of 0..%n on thread %thread:  {grain=32}
        parallel for %i in %begin..%end:
          %old: i32 = atomic modify add total [%tree + 0], %i

After:

    field total[]: i32
    area total: tree 0, site 2, align 4

    kernel sum(%n: i32):
      %tree: ptr = tree 0
      chunks %begin, %end of 0..%n on thread %thread:  {grain=32}
        %partial = slot i32  {reduces="add"}
        set %partial, 0
        try:
          parallel for %i in %begin..%end:
            %0: i32 = get %partial
            %1: i32 = add %0, %i
            set %partial, %1
        finally:
          %2: i32 = get %partial
          %3: u1 = ne %2, 0
          if %3:
            %4: i32 = atomic modify add total [%tree + 0], %2
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from explorer.ir import Const, Local, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import defined_values, is_parallel
from explorer.passes.analyses.effects import UPDATES, blind_updates
from explorer.passes.log import Log
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import SCALARS, Int, Scalar


def privatise_reductions(program: Program, target: Target) -> Program:
    """When a loop's iterations all add to the same place, it keeps a partial result in a register
    and updates the shared one once a chunk, or when the kernel fails. Minima, maxima and the other
    updates go likewise."""
    if not any(op.kind in UPDATES for op in walk(program.kernel.body)):
        return program
    reducer = _Reducer(target.log)
    reduced = program.with_kernel_body(reducer.function(program.kernel))
    return reduced if reducer.partials else program


def identity(combine: str, type: Scalar) -> Const:
    """The value that changes nothing when it is combined."""
    if isinstance(type, Int):
        return const({"mul": 1, "and": -1, "min": type.max, "max": type.min}.get(combine, 0), type)
    # A minimum or maximum passes over NaN.
    return const({"add": -0.0, "mul": 1.0}.get(combine, math.nan), type)


class _Reducer(Rewriter):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.partials: dict[Value, Value] = {}  # From an update's result to its variable.

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS:
            (body,) = op.regions
            chunk = self.region(body.params, lambda *_: self.around(op, partial(self.inline, body)))
            return self.add(op._replace(regions=(chunk,)))
        if is_parallel(op):
            return self.around(op, partial(self.keep, op))
        if op.kind not in UPDATES or op.result not in self.partials:
            return None
        slot = self.partials[op.result]
        reason = "Every iteration updates this one place, so the update goes to {} instead."
        self.because(op, "update_partial", reason, slot)
        old = self.read_variable(slot, op.result.type)
        self.write_variable(slot, self.op(ops.TABLE[op.attr.combine], old, op.operands[2]))
        return [old]

    def fixed_places(self, body: Region) -> list[list[Op]]:
        """The updates of each address that a loop only updates, and that is the same throughout."""
        if self.log.listens:
            reason = "The loop may also read it, use its old value or change it in another way."
            for update in (op for op in walk(body) if op.kind in UPDATES):
                self.log.left_alone(update, "not_only_updated", reason)
        groups = blind_updates(body).values()
        inside = defined_values(body) if groups else set()
        by_address: dict[tuple[Value, ...], list[Op]] = defaultdict(list)
        for update in (each for group in groups for each in group):
            if not inside.isdisjoint(update.operands[:2]):
                self.log.left_alone(update, "address_varies", "Its address changes in the loop.")
            elif update.result not in self.partials:
                by_address[update.operands[:2]].append(update)
        return list(by_address.values())

    def around(self, loop: Op, emit: Callable[[], Results]) -> Results:
        """Emit a loop between making and flushing a partial result for each fixed place in it."""
        places = self.fixed_places(loop.regions[0])
        if not places:
            return emit()
        reason = "A partial result starts as what changes nothing, and is flushed come what may."
        self.because(loop, "partial_result", reason)
        for updates in places:
            type, combine = updates[0].result.type, updates[0].attr.combine
            slot = self.variable("partial", Local(type, reduces=combine))
            self.write_variable(slot, identity(combine, type))
            self.partials |= {update.result: slot for update in updates}

        def flush_all() -> None:
            for updates in places:
                self.flush(updates[0])

        self.try_finally(emit, flush_all)
        return ()

    def flush(self, update: Op) -> None:
        type, slot = update.result.type, self.partials[update.result]
        reason = "The shared place is updated once, with {}, if that has changed."
        self.span = self.log.besides(update, "flush_partial", reason, slot)
        total = self.read_variable(slot, type)
        # If no update ran, its address was never checked. Bits are compared, for NaN and -0.0.
        bits = type if isinstance(type, Int) else SCALARS[f"i{type.bits}"]
        start = self.cast(identity(update.attr.combine, type), bits, ops.BITCAST)
        has_changed = self.op(ops.NE, self.cast(total, bits, ops.BITCAST), start)
        operands = (*update.operands[:2], total)
        self.when(has_changed, lambda: self.value(update.kind, operands, type, update.attr))
