"""Instruments a kernel: each access is followed by a `trace` op that reports it.

It runs on unlowered IR and asks its questions (what was there, where, was it active?) in logical
ops, so the ordinary lowering answers them and the addresses are those that the kernel really uses.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import (
    Access,
    ArraySymbol,
    Const,
    Function,
    NodeSymbol,
    Op,
    OpDef,
    Program,
    Region,
    Value,
    const,
    ops,
    walk,
)
from explorer.ir.queries import index_of, is_parallel, values_of
from explorer.passes.lowering.check_bounds import bounds_test
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.scalar.promote_variables import promote_variables
from explorer.passes.target import Binding, Target
from explorer.passes.watch_numbers import Note, watch_numbers
from explorer.trees import SPARSE_KINDS, Site
from explorer.typeir import Scalar, i32, u1, u64

_KINDS = {ops.READ: "read", ops.WRITE: "write", ops.UPDATE: "atomic"}
_SWITCHES = (ops.ACTIVATE, ops.DEACTIVATE, ops.APPEND)
_OTHER_KINDS = {ops.ACTIVATE: "activate", ops.APPEND: "activate", ops.DEACTIVATE: "deactivate"}
_ZERO, _TRUE = const(0, i32), const(1, u1)


class Word(IntEnum):
    """The words of a record. The index follows them, and then the counters of the loops."""

    PROBE = 0
    NEST = 1
    ADDRESS = 2  # Zero for a read of a block that does not exist.
    ACTIVE = 3  # Whether the cell was active beforehand.
    BEFORE = 4  # For a node: 0 or 1, or a list's length.
    AFTER = 5
    INDEX = 6


class Probe(NamedTuple):
    """A point in the code that reports: what it does, and to which place, node or array."""

    kind: str
    span: Span | None
    subject: Binding | ArraySymbol
    component: int = 0
    combine: str | None = None  # Of an update.
    loop: int | None = 0  # The parallel loop that it is in, if any. A real function cannot tell.


class Nest(NamedTuple):
    """The loops around a point, outermost first. The first `parallel` of them are parallel.

    `number` tells a kernel's outermost loops apart, and `over` is what that loop visits, if it
    follows memory order.
    """

    names: tuple[str, ...] = ()
    parallel: int = 0
    number: int = 0
    over: Binding | None = None


class Instrumented(NamedTuple):
    """A program whose records all have `rank` words of index and `depth` counters.

    `makers` are the ops that it watches for NaNs and infinities.
    """

    program: Program
    target: Target
    probes: tuple[Probe, ...]
    nests: tuple[Nest, ...]
    rank: int
    depth: int
    makers: Sequence[Op]


def instrument(program: Program, target: Target, with_notes: bool = False) -> Instrumented:
    """Report every read, write, update, activation and deactivation, in order, on one thread.

    `with_notes`, there is also a `Note` of each NaN, infinity and index that is out of bounds.
    """
    program = promote_variables(program, target)  # All that follows then has less to go through.
    program, makers = watch_numbers(program) if with_notes else (program, [])
    bodies = [function.body for function in program.all_functions]
    rank = max((op.attr.target.ndim for op in walk(*bodies) if op.kind in ops.LOGICAL), default=0)
    writer = _Instrumenter(program, target, rank, _depth(program.kernel.body), with_notes)
    done = program.rewritten(writer.function)
    nodes = writer.nodes
    return Instrumented(
        done._replace(symbols=(*program.symbols, *nodes.values())),
        target._replace(
            bindings=(*target.bindings, *((binding,) for binding in nodes)),
            check_bounds=True,
            threads=1,
            when_wild="raise",  # Any index that may be skipped has been tested already.
        ),
        tuple(writer.probes),
        tuple(writer.nests),
        rank,
        writer.depth,
        makers,
    )


def _counters(op: Op) -> tuple[Value, ...]:
    if op.kind is ops.FOR:
        return op.regions[0].params[:1]
    return op.regions[0].params if op.kind is ops.EACH else ()


def _depth(region: Region) -> int:
    nested = (op for op in region.ops if op.regions)
    return max((len(_counters(op)) + max(map(_depth, op.regions)) for op in nested), default=0)


class _Instrumenter(Rewriter):
    def __init__(
        self, program: Program, target: Target, rank: int, depth: int, with_notes: bool
    ) -> None:
        super().__init__()
        self.program = program
        self.target = target
        self.rank = rank
        self.depth = depth
        self.with_notes = with_notes
        self.probes: list[Probe] = []
        self.nests = [Nest()]
        self.nodes: dict[Binding, NodeSymbol] = {}
        # Where we are: the number of the nest, then its counters.
        self.position: tuple[Value, ...] = (_ZERO,)

    # Loops and calls

    def function(self, function: Function) -> Region:
        if function is self.program.kernel:
            return super().function(function)
        # A real function is told where in the kernel's loops it was called.
        self.position = tuple(Value(i32, "at") for _ in range(1 + self.depth))
        body = super().function(function)
        return body._replace(params=(*body.params, *self.position))

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CALL:
            position = _padded(self.position, 1 + self.depth)
            return self.add(op._replace(operands=(*op.operands, *position)))
        if op.kind in ops.LOOPS and isinstance(self.position[0], Const):
            return self.traced_loop(op, self.nests[self.position[0].value])
        if op.kind is ops.TRACE:  # A note on a number, which has yet to say where it is.
            self.record(op.operands[0], _padded(op.operands[1:], 4), ())
            return ()
        skips_wild = self.with_notes or self.target.when_wild != "raise"
        if op.kind in ops.LOGICAL and index_of(op) and skips_wild:
            inside, _ = bounds_test(self, op)
            return self.branch(inside, lambda: self.access(op), lambda: self.skipped(op))
        return self.access(op) if op.kind in ops.LOGICAL else None

    def access(self, op: Op) -> Sequence[Value]:
        if op.kind in _KINDS:
            components = range(math.prod(op.attr.target.element_shape))
            if len(values_of(op)) > 1:
                return self.element(op, components)
            return self.switch(op.operands[0], components, lambda n: self.element(op, [n]))
        return self.node_op(op) if op.kind in _SWITCHES else self.add(op)

    def skipped(self, op: Op) -> Sequence[Value]:
        """An access that is out of bounds. It gives zero, and is no access of the trace."""
        if self.with_notes:
            symbol = op.attr.target
            subject = symbol if isinstance(symbol, ArraySymbol) else self.target.bound(symbol)[0]
            kind = _KINDS.get(op.kind) or _OTHER_KINDS.get(op.kind, "read")
            words = _padded([const(len(self.probes), i32)], 4)
            self.probes.append(Probe(kind, op.span, subject))
            self.record(const(Note.WILD, i32), words, index_of(op))
        return [const(0, value.type) for value in op.results]

    def traced_loop(self, op: Op, around: Nest) -> Results:
        outer, counters = self.position, _counters(op)
        nest = Nest(
            (*around.names, *(counter.name or "_" for counter in counters)),
            around.parallel + (len(counters) if is_parallel(op) else 0),
            around.number or len(self.nests),
            self.target.bound(op.attr.target)[0] if op.kind is ops.EACH else around.over,
        )
        # The test of a `while` runs outside the turn that it decides on.
        tests = [self.rewrite(region) for region in op.regions[:-1]]
        self.position = (const(len(self.nests), i32), *outer[1:], *counters)
        self.nests.append(nest)
        body = self.rewrite(op.regions[-1])
        self.position = outer
        return self.add(op._replace(regions=(*tests, body)))

    def loop_here(self) -> int | None:
        if not isinstance(self.position[0], Const):
            return None
        nest: Nest = self.nests[self.position[0].value]
        return nest.number if nest.parallel else 0

    # Elements

    def element(self, op: Op, components: Sequence[int]) -> Sequence[Value]:
        """An access to known components. Each that may be picked has a probe of its own."""
        operands = (const(components[0], i32), *op.operands[1:])
        op = op._replace(operands=operands, results=tuple(value.twin() for value in op.results))
        symbol, index = op.attr.target, index_of(op)

        def ask(kind: OpDef, component: int, type: Scalar) -> Value:
            return self.value(kind, (const(component, i32), *index), type, Access(symbol))

        # The first read's bounds check speaks for the rest.
        before = after = {n: ask(ops.READ, n, symbol.dtype) for n in components}
        subjects: dict[int, Binding | ArraySymbol] = dict.fromkeys(components, symbol)
        active: dict[int, Value] = dict.fromkeys(components, _TRUE)
        nodes: dict[Binding, list[Value]] = {}
        for n in () if isinstance(symbol, ArraySymbol) else components:
            subjects[n] = place = self.target.bound(symbol)[n]
            if path := self.sparse_path(place, index):
                active[n] = self.value(ops.IS_ACTIVE, path[-1][1], u1, self.node(path[-1][0]))
                nodes.update(path)
        if op.kind is ops.READ:
            results: Sequence[Value] = list(before.values())
        else:
            results = self.activating(op, list(nodes.items()))
            after = {n: ask(ops.READ, n, symbol.dtype) for n in components}
        for n in components:
            probe = Probe(
                _KINDS[op.kind], op.span, subjects[n], n, op.attr.combine, self.loop_here()
            )
            self.report(probe, ask(ops.ADDRESS, n, u64), active[n], before[n], after[n], index)
        return results

    # Nodes

    def node(self, binding: Binding) -> Access:
        if binding not in self.nodes:
            site, position = self.target.site(binding), len(self.target.bindings) + len(self.nodes)
            self.nodes[binding] = NodeSymbol(position, site.label, site.shape)
        return Access(self.nodes[binding])

    def sparse_path(
        self, binding: Binding, index: Sequence[Value]
    ) -> list[tuple[Binding, list[Value]]]:
        """Each sparse node down to a site, and the cell of it that an index falls in."""
        site = self.target.site(binding)

        def entry(step: Site, axis: str) -> Value:
            position = site.axes.index(axis)
            from_zero = self.plus(self.cast(index[position], i32), -site.origin[position])
            return self.op(ops.FLOORDIV, from_zero, site.extents[axis] // step.extents[axis])

        return [
            (Binding(binding.tree, step.id), [entry(step, axis) for axis in step.axes])
            for step in site.path
            if step.kind in SPARSE_KINDS
        ]

    def state(self, node: Binding, index: Sequence[Value]) -> Value:
        if self.target.site(node).kind == "dynamic":
            return self.value(ops.LENGTH, index, i32, self.node(node))
        return self.cast(self.value(ops.IS_ACTIVE, index, u1, self.node(node)), i32)

    def first_cell(self, node: Binding, index: list[Value], start: Value) -> list[Value]:
        """The cell at which a change begins. In a list, that is `start`."""
        site = self.target.site(node)
        own_axis = site.node.axes if site.kind == "dynamic" else None
        return [start if a == own_axis else i for a, i in zip(site.axes, index, strict=True)]

    def address(self, node: Binding, index: Sequence[Value]) -> Value:
        return self.value(ops.ADDRESS, (_ZERO, *index), u64, self.node(node))

    def activating(self, op: Op, path: list[tuple[Binding, list[Value]]]) -> Sequence[Value]:
        """Run an op, and report each node on the path that it switched on."""

        def changed(node: Binding, index: list[Value], before: Value) -> None:
            after, cell = self.state(node, index), self.first_cell(node, index, before)
            probe = Probe("activate", op.span, node)
            self.when(
                self.op(ops.GT, after, before),
                lambda: self.report(probe, self.address(node, cell), _ZERO, before, after, cell),
            )

        states = [self.state(node, index) for node, index in path]
        results = self.add(op)
        for (node, index), before in zip(path, states, strict=True):
            changed(node, index, before)
        return results

    def node_op(self, op: Op) -> Sequence[Value]:
        self.value(ops.IS_ACTIVE, op.operands, u1, Access(op.attr.target))  # For its bounds check.
        path = self.sparse_path(self.target.bound(op.attr.target)[0], op.operands)
        if op.kind is not ops.DEACTIVATE:
            return self.activating(op, path)
        node, index = path[-1]
        before, cell = self.state(node, index), self.first_cell(node, index, _ZERO)
        address, probe = self.address(node, cell), Probe("deactivate", op.span, node)
        self.add(op)
        self.when(
            self.op(ops.GT, before, 0),
            lambda: self.report(probe, address, _TRUE, before, _ZERO, cell),
        )
        return ()

    def report(
        self,
        probe: Probe,
        address: Value,
        active: Value,
        before: Value,
        after: Value,
        index: Sequence[Value],
    ) -> None:
        self.record(const(len(self.probes), i32), (address, active, before, after), index)
        self.probes.append(probe)

    def record(self, probe: Value, words: Sequence[Value], index: Sequence[Value]) -> None:
        nest, *counters = _padded(self.position, 1 + self.depth)
        self.emit(ops.TRACE, (probe, nest, *words, *_padded(index, self.rank), *counters))


def _padded(values: Sequence[Value], count: int) -> tuple[Value, ...]:
    return (*values, *[_ZERO] * (count - len(values)))
