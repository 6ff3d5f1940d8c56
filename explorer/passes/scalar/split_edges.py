"""Index-set splitting, or loop peeling.

A stencil tests `0 < i < n - 1`, or clamps or wraps its index, in every iteration, though it matters
only in the first and last few. The pass works out how far from each end such a test is settled, and
splits the range there. The interior gets a loop without the test, in which neighbours are side by
side and vectorise well. The edges get one serial loop with a copy of the body.

If the body does nothing at the edges, no copy is needed: the test has become the loop's bounds.

It is safe because every iteration that does anything still runs exactly once, and a test is
replaced only where its outcome is proved. The edges run before the interior, so they are split off
only if the iterations may run in any order.

Before:

    field x[64]: i32
    area x: tree 0, site 2, align 4

    kernel all_but_the_first():
      %tree: ptr = tree 0
      parallel for %i in 0..64:
        %inside: u1 = gt %i, 0
        if %inside:
          %wide: i64 = widen %i
          %offset: i64 = mul %wide, 4
          store x [%tree + %offset], 1

After:

    field x[64]: i32
    area x: tree 0, site 2, align 4

    kernel all_but_the_first():
      %tree: ptr = tree 0
      parallel for %i in 1..64:
        %wide: i64 = widen %i
        %offset: i64 = mul %wide, 4
        store x [%tree + %offset], 1
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.ir import Const, Loop, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.analyses import cost
from explorer.passes.analyses.facts import Facts, Linear, facts_of, fits, number
from explorer.passes.log import SILENT, Log
from explorer.passes.rewriter import Results, Rewriter, clone, with_loop_attrs
from explorer.passes.scalar.remove_dead_code import remove_dead_code
from explorer.passes.scalar.simplify_indices import simplified
from explorer.passes.target import Target
from explorer.typeir import i32, u1

_WIDEST_EDGE = 4
_SHORTEST_LOOP = 32
# In a shorter loop, a remainder is more likely to come from a blocked layout than from wrapping.
_SHORTEST_WRAPPING_LOOP = 128
_LARGEST_BODY = 1500
_TESTS = (*ops.PREDICATES - {ops.WITHIN}, ops.MIN, ops.MAX, ops.MOD, ops.REM)
EDGE_VERDICT = "not vectorised: it covers only the edges of a loop"
_LONE_EDGE_VERDICT = "not vectorised: only its first or last few iterations do anything"


def split_edges(program: Program, target: Target) -> Program:
    """A test such as `0 < i < n - 1`, a clamp or a wrap-around matters only at a loop's edges, so
    the interior gets a loop without it. If the edges do nothing, the test has become the bounds."""
    splitter = _Splitter(facts_of(program.kernel.body), target.log)
    split = program.with_kernel_body(splitter.function(program.kernel))
    if not splitter.changed:
        return program
    # With its tests settled, an interior may have nothing left to do.
    split = remove_dead_code(split.with_kernel_body(simplified(split.kernel, target.log)), target)
    return split.with_kernel_body(_with_lone_edges_marked(split.kernel.body))


class _Edge(NamedTuple):
    """A test that has one outcome once the counter is `width` away from one end of its loop.

    If it is `sharp`, the test has the other outcome all along the edge.
    """

    test: Op
    at_start: bool
    width: int
    outcome: Value | None
    sharp: bool
    form: Linear


def _outcome(test: Op, left_is_greater: bool) -> Value | None:
    if test.kind in (ops.MIN, ops.MAX):
        greater, lesser = test.operands if left_is_greater else reversed(test.operands)
        return lesser if test.kind is ops.MIN else greater
    if test.kind in (ops.MOD, ops.REM):
        return None  # Narrowing the counter's range is enough.
    holding = (ops.GT, ops.GE, ops.NE) if left_is_greater else (ops.LT, ops.LE, ops.NE)
    return const(test.kind in holding, u1)


def _gap(test: Op, left_is_greater: bool) -> int:
    """How far apart the operands must be for the outcome to be settled."""
    strict = (ops.GT, ops.LE) if left_is_greater else (ops.LT, ops.GE)
    return int(test.kind in (*strict, ops.EQ, ops.NE))


class _Settler(Rewriter):
    """A rewriter that replaces each test that is `settled` by its outcome."""

    def __init__(self, settled: dict[Value, Value], log: Log = SILENT) -> None:
        super().__init__(log)
        self.settled = settled

    def visit(self, op: Op) -> Results:
        if op.results and op.result in self.settled:
            outcome = self.settled[op.result]
            outcome = self.replaced.get(outcome, outcome)
            self.because(op, "settled_test", "Away from the loop's edges it is always {}.", outcome)
            return [outcome]
        return None


class _Splitter(_Settler):
    def __init__(self, facts: Facts, log: Log) -> None:
        super().__init__({}, log)
        self.facts = facts
        self.changed = False

    def visit(self, op: Op) -> Results:
        if op.kind is not ops.FOR or not is_parallel(op):
            return super().visit(op)
        edges = self.edges(op)
        if not all(_idle_sides(op, edges)):
            # Edges that do something cost a copy of the body, which must buy a better vector loop.
            lane_counters = [each.regions[0].params[0] for each in _innermost(op)]
            edges = [edge for edge in edges if not edge.form.terms.keys().isdisjoint(lane_counters)]
            if op.attr.dependence and not all(_idle_sides(op, edges)):
                reason = "Both edges would run before the interior, but this loop keeps its order."
                self.log.left_alone(op, "keeps_order", reason)
                return None
        if not edges:
            return None
        self.changed = True
        begin, end = op.operands
        first, last = _widths(edges)
        idle_start, idle_end = _idle_sides(op, edges)
        if idle_start and idle_end:
            reason = "Nothing happens in {}, so the bounds are narrowed."
            self.because(op, "narrow_bounds", reason, _edges_in_words(first, last))
        else:
            reason = "Its tests are settled except in {}, so it keeps only the interior."
            self.because(op, "interior", reason, _edges_in_words(first, last))
        low = self.op(ops.MIN, self.plus(begin, first), end)
        high = self.op(ops.MAX, self.plus(end, -last), low)
        if not (idle_start and idle_end):
            before, after = (low if idle_start else begin, low), (high, high if idle_end else end)
            self.edge_loop(op, before, after)
        self.settled |= {edge.test.result: edge.outcome for edge in edges if edge.outcome}
        return self.keep(op._replace(operands=(low, high)))

    def edge_loop(self, loop: Op, before: Sequence[Value], after: Sequence[Value]) -> None:
        """One serial loop over both edges, so that the body is copied only once."""
        body = with_loop_attrs(clone(self.rewrite_unsplit(loop.regions[0])), _on_an_edge)
        body = self.log.copied(
            body, "edge_body", "The edges run a copy of the body, tests and all."
        )
        self.span = self.log.besides(loop, "edge_loop", "One serial loop runs both of the edges.")
        count_before, count_after = (self.op(ops.SUB, end, begin) for begin, end in (before, after))

        def iteration(turn: Value) -> None:
            late = self.op(ops.SUB, turn, count_before)
            early_index, late_index = self.plus(before[0], turn), self.plus(after[0], late)
            self.inline(
                body, [self.op(ops.SELECT, self.op(ops.LT, late, 0), early_index, late_index)]
            )

        attr = loop.attr._replace(parallel=False, verdict=EDGE_VERDICT)
        self.loop(0, self.plus(count_before, count_after), iteration, attr=attr, name="edge")
        self.span = loop.span

    def rewrite_unsplit(self, region: Region) -> Region:
        """The region with what outer loops have settled, but with no loop of its own split."""
        plain = _Settler(self.settled)
        plain.replaced = dict(self.replaced)
        return plain.rewrite(region)

    def edges(self, loop: Op) -> list[_Edge]:
        facts, count, (begin, end) = self.facts, cost.trips(loop), loop.operands
        inside = list(walk(*loop.regions))
        reach = (facts.range(end)[0] - _WIDEST_EDGE, facts.range(begin)[1] + _WIDEST_EDGE)
        if (count is not None and count < _SHORTEST_LOOP) or len(inside) > _LARGEST_BODY:
            return []
        if not fits(reach, begin) or any(op.kind in (ops.PRINT, ops.CALL) for op in inside):
            return []
        tests = [op for op in inside if op.kind in _TESTS and op.operands[0].type is i32]
        found = (self.edge(loop, test, start) for test in tests for start in (True, False))
        return [edge for edge in found if edge and edge.test.result not in self.settled]

    def edge(self, loop: Op, test: Op, at_start: bool) -> _Edge | None:
        facts, counter = self.facts, loop.regions[0].params[0]
        left, right = test.operands
        wraps = test.kind in (ops.MOD, ops.REM)
        form = facts.exact(left) if wraps else facts.exact(left).plus(facts.exact(right), -1)
        factor = form.terms.get(counter, 0)
        if not factor:
            return None
        # Write the form as `slope * distance + rest`, the distance being from this end of the loop.
        begin, end = loop.operands
        bound = facts.exact(begin) if at_start else facts.exact(end).plus(Linear({}, -1))
        low, high = facts.span(form.plus(Linear({counter: 1}), -factor).plus(bound, factor))
        slope = factor if at_start else -factor
        rising, gap = slope > 0, _gap(test, slope > 0)
        if wraps:
            count = cost.trips(loop) or 0
            if not isinstance(right, Const) or not _SHORTEST_WRAPPING_LOOP <= count <= right.value:
                return None
            # The interior lies in the same period as the loop's middle.
            period = (low + slope * (count // 2)) // right.value * right.value
            low, high, gap = low - period, high - period - right.value + 1, 0
        # How far the test is from being settled at the very end, and the iterations that takes.
        shortfall = gap - low if rising else gap + high
        width = -(-shortfall // abs(slope))
        if not 0 < width <= _WIDEST_EDGE:
            return None
        is_sharp = low == high and test.kind not in (ops.EQ, ops.NE)
        return _Edge(test, at_start, width, _outcome(test, rising), is_sharp, form)


def _on_an_edge(loop: Op) -> Loop:
    attr: Loop = loop.attr
    return attr._replace(parallel=False, verdict=EDGE_VERDICT) if attr.parallel else attr


def _with_lone_edges_marked(body: Region) -> Region:
    """Give a verdict to each loop of the source of which only the edges are left."""
    loops = [op.attr for op in walk(body) if op.kind is ops.FOR]
    with_interior = {loop.number for loop in loops if loop.verdict != EDGE_VERDICT}

    def marked(loop: Op) -> Loop:
        attr: Loop = loop.attr
        is_lone = loop.kind is ops.FOR and attr.number not in with_interior
        return attr._replace(verdict=_LONE_EDGE_VERDICT) if is_lone else attr

    return with_loop_attrs(body, marked)


def _innermost(loop: Op) -> list[Op]:
    inner = [op for op in walk(*loop.regions) if is_parallel(op)]
    return [op for op in inner if not any(map(is_parallel, walk(*op.regions)))] or [loop]


def _widths(edges: Sequence[_Edge]) -> list[int]:
    """How many iterations the edge at the start takes up, and the one at the end."""
    return [
        max((edge.width for edge in edges if edge.at_start == start), default=0)
        for start in (True, False)
    ]


def _edges_in_words(first: int, last: int) -> list[str]:
    return [
        f"the {end} iteration" if width == 1 else f"the {end} {width} iterations"
        for end, width in (("first", first), ("last", last))
        if width
    ]


def _idle_sides(loop: Op, edges: Sequence[_Edge]) -> list[bool]:
    """Whether the loop does nothing along the edge at its start, and along that at its end."""
    return [
        not width
        or any(e.at_start == start and _does_nothing(loop.regions[0], e, width) for e in edges)
        for start, width in zip((True, False), _widths(edges), strict=True)
    ]


def _does_nothing(body: Region, edge: _Edge, width: int) -> bool:
    """Whether the body has no effect along a whole edge, because this test fails there."""
    is_guard = edge.test.kind in ops.PREDICATES and edge.outcome and number(edge.outcome) == 1
    if not is_guard or not edge.sharp or edge.width != width:
        return False
    false = {edge.test.result}

    def is_idle(region: Region) -> bool:
        for op in region.ops:
            if op.kind is ops.AND and not false.isdisjoint(op.operands):
                false.add(op.result)
            takes_else = op.kind is ops.IF and op.operands[0] in false
            reached = op.regions[1:] if takes_else else op.regions
            if op.kind.effect == "write" or not all(map(is_idle, reached)):
                return False
        return True

    return is_idle(body)
