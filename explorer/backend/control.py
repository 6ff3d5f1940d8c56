"""LLVM for branches and loops: regions become basic blocks, and what they yield becomes phis."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.backend.reports import burn_fuel, go_on_or_poll
from explorer.backend.writer import LIKELY, UNLIKELY, FunctionWriter, Statement, type_of
from explorer.ir import Const, Op, OpDef, Region, Value, ops


def _phis(w: FunctionWriter, values: Sequence[Value], *edges: tuple[str, Sequence[Value]]) -> None:
    for number, value in enumerate(values):
        sources = ", ".join(f"[{w.ref(given[number])}, %{label}]" for label, given in edges)
        w.define(value, f"phi {type_of(value)} {sources}")


def _if(w: FunctionWriter, op: Op) -> None:
    then, otherwise, end = w.fresh("then"), w.fresh("else"), w.fresh("endif")
    arms, edges = {then: op.regions[0]}, []
    if op.regions[1].ops:
        arms[otherwise] = op.regions[1]
    else:
        otherwise, edges = end, [(w.block, op.regions[1].yields)]
    weights = f", {UNLIKELY}" if op.attr == ops.RARELY else ""
    w.do(f"br {w.typed(op.operands[0])}, label %{then}, label %{otherwise}{weights}")
    for label, arm in arms.items():
        w.begin(label)
        w.region(arm)
        w.do(f"br label %{end}")
        edges.append((w.block, arm.yields))
    w.begin(end)
    _phis(w, op.results, *edges)


class _Cycle:
    """The top of a loop and the way back to it.

    A call inside a loop makes LLVM keep its vectors in memory. So a loop that polls is two: the
    inner one leaves when the fuel runs out, and the outer one polls and enters it again.
    """

    def __init__(self, w: FunctionWriter, hint: str, body: Region) -> None:
        self.w = w
        self.poll = next((op for op in body.ops if op.kind is ops.POLL), None)
        self.body = body._replace(ops=tuple(op for op in body.ops if op is not self.poll))
        self.top, self.back, self.polled = w.fresh(hint), w.fresh("again"), w.fresh("polled")
        self.entry = w.fresh("resume") if self.poll else self.top

    def open(
        self, params: Sequence[Value], starts: Sequence[Value], nexts: Sequence[Value]
    ) -> None:
        """Begin at the top. The current block must already branch to `entry`."""
        w, first = self.w, (self.w.block, starts)
        if self.poll:
            w.role, resumed = "support", [value.twin() for value in params]
            w.begin(self.entry)
            _phis(w, resumed, first, (self.polled, nexts))
            w.do(f"br label %{self.top}")
            w.role, first = "code", (self.entry, resumed)
        w.begin(self.top)
        _phis(w, params, first, (self.back, nexts))

    def run_body(self) -> None:
        if self.poll:
            burn_fuel(self.w, self.poll)
        self.w.region(self.body)

    def close(self) -> None:
        """Write the block `back`, which returns to the top."""
        self.w.begin(self.back)
        if self.poll:
            go_on_or_poll(self.w, self.top, self.entry, self.polled)
        else:
            self.w.do(f"br label %{self.top}")


def _for(w: FunctionWriter, op: Op) -> None:
    """A loop that tests at the bottom, behind one test for whether it runs at all."""
    (body,), (begin, end, *starts) = op.regions, op.operands
    cycle, done, before = _Cycle(w, "for", body), w.fresh("endfor"), w.block
    counter, following = body.params[0], body.params[0].twin()
    runs = w.temp(f"icmp slt {w.typed(begin)}, {w.ref(end)}")
    w.do(f"br i1 {runs}, label %{cycle.entry}, label %{done}")
    cycle.open(body.params, (begin, *starts), (following, *body.yields))
    cycle.run_body()
    if not cycle.poll:
        # Given a block after the test, LLVM would move the step there, and each turn jump twice.
        w.do(f"br label %{cycle.back}")
        w.begin(cycle.back)
    w.define(following, f"add nsw {w.typed(counter)}, {op.attr.lanes}")
    if (
        isinstance(begin, Const)
        and isinstance(end, Const)
        and end.value - begin.value <= op.attr.lanes
    ):
        again = "false"
    elif op.attr.lanes == 1:
        again = w.temp(f"icmp slt {w.typed(following)}, {w.ref(end)}")
    else:  # A step past the end could wrap around, but the distance to the end cannot.
        left = w.temp(f"sub {w.typed(end)}, {w.ref(counter)}")
        again = w.temp(f"icmp ugt i32 {left}, {op.attr.lanes}")
    last = w.block
    w.do(f"br i1 {again}, label %{cycle.back if cycle.poll else cycle.top}, label %{done}")
    if cycle.poll:
        cycle.close()
    w.begin(done)
    _phis(w, op.results, (before, starts), (last, body.yields))


def _while(w: FunctionWriter, op: Op) -> None:
    test, body = op.regions
    cycle, inside, done = _Cycle(w, "while", body), w.fresh("do"), w.fresh("endwhile")
    w.do(f"br label %{cycle.entry}")
    cycle.open(test.params, op.operands, body.yields)
    w.region(test)
    passed_on = (w.block, test.yields[1:])
    w.do(f"br {w.typed(test.yields[0])}, label %{inside}, label %{done}")
    w.begin(inside)
    _phis(w, body.params, passed_on)
    cycle.run_body()
    w.do(f"br label %{cycle.back}")
    cycle.close()
    w.begin(done)
    _phis(w, op.results, passed_on)


def _try(w: FunctionWriter, op: Op) -> None:
    """A failure in the body joins the usual path for the cleanup, and then goes on its way."""
    body, cleanup = op.regions
    outer, could_fail = w.on_failure, w.can_fail
    failed, last, following = w.fresh("unwind"), w.fresh("finally"), w.fresh("endtry")
    w.on_failure, w.can_fail = failed, False
    w.region(body)
    w.on_failure = outer
    if not w.can_fail:
        w.can_fail = could_fail
        w.region(cleanup)
        return
    finished = w.block
    w.do(f"br label %{last}")
    with w.cold_block(failed, "failure"):
        w.do(f"br label %{last}")
    w.begin(last)
    is_well = w.temp(f"phi i1 [true, %{finished}], [false, %{failed}]", "well")
    w.region(cleanup)
    w.do(f"br i1 {is_well}, label %{following}, label %{outer}, {LIKELY}")
    w.begin(following)


CONTROL: dict[OpDef, Statement] = {ops.IF: _if, ops.FOR: _for, ops.WHILE: _while, ops.TRY: _try}
