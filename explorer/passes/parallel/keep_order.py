"""Dependence analysis.

Two iterations depend on one another if they touch the same element and at least one writes it. For
each pair of accesses in a parallel loop, the pass sets their subscripts equal and tries to show
that no two iterations solve the equation, by the GCD test and by the ranges of the counters. If
that fails, it tries a few iterations to find two that really meet.

There are three answers. With `x[i] = 2 * x[i]` the iterations are independent, and later passes may
reorder them as they please. With `x[i] = x[i - 1] + 1` they certainly meet, so the loop runs in
order on one thread. With `x[i] = x[link[i]]` nobody knows: threads share the loop, as its author
asked, but each keeps to the order.

It is safe because it only ever takes freedom away, and running in order is always one of the ways
that a parallel loop may run.

Before:

    field x[8]: i32

    kernel smear():
      parallel for %i in 1..8:
        %left: i32 = sub %i, 1
        %value: i32 = read x[%left]
        write x[%i], %value

After:

    field x[8]: i32

    kernel smear():
      for %i in 1..8:  {serial, because="its iterations depend on one another through `x`"}
        %left: i32 = sub %i, 1
        %value: i32 = read x[%left]
        write x[%i], %value
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from explorer.ir import ArraySymbol, Dependence, Loop, Op, Program, Region, Value, ops, walk
from explorer.ir.queries import is_parallel, uses
from explorer.passes.analyses.facts import Facts, facts_of
from explorer.passes.analyses.independence import Conflict, conflicts
from explorer.passes.analyses.touches import Body, name_of, places_of, places_written, verb_of
from explorer.passes.analyses.witness import Witness, find_witness
from explorer.passes.log import SILENT, Log
from explorer.passes.rewriter import Numbering, Results, with_loop_attrs
from explorer.passes.scalar.fold_constants import fold_constants
from explorer.passes.scalar.promote_variables import promote_variables
from explorer.passes.scalar.remove_dead_code import remove_dead_code
from explorer.passes.target import Target
from explorer.trees import SPARSE_KINDS

# What these do is not told by an index.
_UNINDEXED = {
    ops.CALL: "it calls a real_func",
    ops.APPEND: "it appends to lists",
    ops.DEACTIVATE: "it deactivates cells",
}
_ACTIVATING = (ops.WRITE, ops.UPDATE, ops.ACTIVATE)
_ASKING = (ops.IS_ACTIVE, ops.LENGTH, ops.ADDRESS)


def keep_order(program: Program, target: Target) -> Program:
    """A parallel loop in which one iteration certainly uses another's work runs in order. Where
    that can be neither proved nor ruled out, threads share the loop, but each keeps the order."""
    # It judges a tidy copy, so that switching other passes off cannot change a result.
    tidy, silently = program, target._replace(log=SILENT)
    for step in (promote_variables, fold_constants, remove_dead_code):
        tidy = step(tidy, silently)
    plain = _SubscriptNumbering(target).function(tidy.kernel)
    judge = _DependenceFinder(facts_of(plain), target)
    judge.region(plain)
    if target.log.listens:
        for loop in filter(is_parallel, walk(program.kernel.body)):
            _explain(loop, judge.dependences.get(loop.regions[0].params), target.log)
    if not judge.dependences:
        return program
    return program.with_kernel_body(with_loop_attrs(program.kernel.body, judge.marked))


def _explain(loop: Op, dependence: Dependence | None, log: Log) -> None:
    if dependence is None:
        log.left_alone(loop, "independent", "No iteration reads or overwrites another's work.")
    elif dependence.is_serial:
        log.because(loop, "dependent", "It runs in order, on one thread: {}.", dependence.reason)
    else:
        log.because(loop, "may_depend", "Each thread keeps to the order: {}.", dependence.reason)


class _SubscriptNumbering(Numbering):
    """Value numbering that makes equal subscripts one value, even if they are read from a field."""

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.target = target
        self.written: set[Hashable] | None = None  # By the parallel loop that we are in.

    def visit(self, op: Op) -> Results:
        if not is_parallel(op) or self.written is not None:
            return None
        self.written = places_written(op, self.target)
        results = self.keep(op)
        self.written = None
        return results

    def key(self, op: Op) -> Any:
        if op.kind is ops.READ and self.written is not None:
            if self.written.isdisjoint(places_of(op, self.target)):
                return op.kind, op.operands, op.attr
        return super().key(op)


class _DependenceFinder:
    """A search for the `dependences` of parallel loops, each of which is known by its counters."""

    def __init__(self, facts: Facts, target: Target) -> None:
        self.facts = facts
        self.target = target
        self.dependences: dict[tuple[Value, ...], Dependence] = {}

    def region(self, region: Region) -> None:
        for op in region.ops:
            if is_parallel(op) and op.regions[0].params:
                self.nest(op)

    def nest(self, outermost: Op) -> None:
        """Analyse each loop of a nest by itself: `for i, j in ndrange(...)` has one per axis."""
        levels = [outermost, *filter(is_parallel, walk(*outermost.regions))]
        used = set(uses(outermost.regions[0]))
        bodies = [Body(loop, self.facts, self.target) for loop in levels]
        found = [list(conflicts(body, used)) for body in bodies]
        witness = find_witness(outermost, bodies[0], [each for level in found for each in level])
        certain = _dependence_shown_by(witness) if witness else _overlap(outermost)
        for loop, its_conflicts in zip(levels, found, strict=True):
            dependence = certain or self.unindexed(loop) or _possible_dependence(its_conflicts)
            if dependence:
                self.dependences[loop.regions[0].params] = dependence

    def marked(self, loop: Op) -> Loop:
        """A loop's attributes, with its dependence if one was found."""
        attr: Loop = loop.attr
        if attr.parallel and (dependence := self.dependences.get(loop.regions[0].params)):
            return attr._replace(parallel=not dependence.is_serial, dependence=dependence)
        return attr

    def unindexed(self, loop: Op) -> Dependence | None:
        inside = list(walk(*loop.regions))
        for op in inside:
            if op.kind in _UNINDEXED:
                return Dependence(_UNINDEXED[op.kind])
        activated = {n for op in inside if op.kind in _ACTIVATING for n in self.sparse_nodes(op)}
        for op in inside:
            if op.kind in _ASKING and not activated.isdisjoint(self.sparse_nodes(op)):
                return Dependence("it asks about cells that other iterations may activate")
        return None

    def sparse_nodes(self, op: Op) -> list[tuple[int, int]]:
        if isinstance(op.attr.target, ArraySymbol):
            return []
        return [
            (binding.tree, site.id)
            for binding in self.target.bound(op.attr.target)
            for site in self.target.site(binding).path
            if site.kind in SPARSE_KINDS
        ]


def _overlap(loop: Op) -> Dependence | None:
    for op in walk(*loop.regions):
        if op.kind in (ops.WRITE, ops.UPDATE):
            array = op.attr.target
            if isinstance(array, ArraySymbol) and array.overlaps:
                reason = f"the elements of `{array.name}` share their memory with others"
                return Dependence(reason, is_serial=True)
    return None


def _dependence_shown_by(witness: Witness) -> Dependence:
    reason = f"its iterations depend on one another through {name_of(witness.later)}"
    accesses = tuple((verb_of(op), op.span) for op in witness)
    return Dependence(reason, is_serial=True, accesses=accesses)


def _possible_dependence(found: list[Conflict]) -> Dependence | None:
    if not found:
        return None
    # Lanes take turns at one statement, so a statement that meets only itself keeps its order.
    harmful = [each for each in found if each.first is not each.second or each.first.repeats]
    name = name_of((harmful or found)[0].first.op)
    reason = f"two of its iterations may touch one element of {name}, and their order would matter"
    return Dependence(reason, allows_lanes=not harmful)
