"""A program as a graph of steps, one for each line, along which a dataflow analysis passes facts.

Where other compilers have a phi, a value here is handed to a region's parameter or an op's result.
A step lists those as its `copies`. The first line of a `for` and its last both lead into the body
and out of the loop, so both define the counter, the carried values and the results.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer.ir import Const, Op, OpDef, Program, Region, Value, ops, print_lines

Copy = tuple[Value, Value]
_ENDINGS = ("yield", "return", "continue if")


@dataclass(eq=False)
class Step:
    """One line of IR: what it `uses` (never a constant), and what it `defines`.

    `op` and `kind` are None on a function's first line and at the end of a region. Each of the
    `copies` is a value that is defined here, and the value that it is given.
    """

    op: Op | None
    uses: frozenset[Value]
    defines: frozenset[Value]
    copies: tuple[Copy, ...] = ()
    line: int | None = None  # In the program's text, from 0. An end that yields nothing has none.
    text: str = ""
    successors: list[Step] = field(default_factory=list)
    predecessors: list[Step] = field(default_factory=list)

    @property
    def kind(self) -> OpDef | None:
        """Which op this is, as in `step.kind is ops.SET`."""
        return self.op.kind if self.op else None

    def __repr__(self) -> str:
        return f"<Step {self.text.strip()}>"


def steps_of(program: Program) -> list[Step]:
    """The steps of every function, in the order that they are printed."""
    graph = _Graph(program)
    for function in program.all_functions:
        body = function.body
        head = graph.step([], ("kernel ", "func "), defines=body.params)
        last = graph.region(body, [head])
        graph.end(body, last)
    return graph.steps


def _copies(takers: Sequence[Value], sources: Sequence[Value]) -> list[Copy]:
    return list(zip(takers, sources, strict=True))


def _link(sources: Sequence[Step], step: Step) -> None:
    for source in sources:
        source.successors.append(step)
        step.predecessors.append(source)


class _Graph:
    """A builder of steps. Its methods take the steps that lead in, and give those that lead on."""

    def __init__(self, program: Program) -> None:
        self.steps: list[Step] = []
        self.lines = enumerate(print_lines(program))

    def step(
        self,
        after: Sequence[Step],
        line: Op | tuple[str, ...] | None,
        uses: Sequence[Value] = (),
        defines: Sequence[Value] = (),
        copies: Sequence[Copy] = (),
    ) -> Step:
        """A new step. Its `line` is that of an op, or the next that starts with certain words."""
        step = Step(
            line if isinstance(line, Op) else None,
            frozenset(value for value in uses if not isinstance(value, Const)),
            frozenset([*defines, *(taker for taker, _ in copies)]),
            tuple(copies),
        )
        if line is not None:
            step.line, step.text = self.find(line)
        _link(after, step)
        self.steps.append(step)
        return step

    def find(self, wanted: Op | tuple[str, ...]) -> tuple[int, str]:
        for number, line in self.lines:
            if isinstance(wanted, Op):
                if line.op is wanted:
                    return number, line.text
            elif line.text.lstrip().startswith(wanted):
                return number, line.text
        raise AssertionError("every step is printed")

    def end(
        self,
        region: Region,
        after: Sequence[Step],
        uses: Sequence[Value] = (),
        defines: Sequence[Value] = (),
        copies: Sequence[Copy] = (),
    ) -> Step:
        line = _ENDINGS if region.yields else None
        return self.step(after, line, [*region.yields, *uses], defines, copies)

    def region(self, region: Region, after: list[Step]) -> list[Step]:
        for op in region.ops:
            if not op.regions:
                after = [self.step(after, op, op.operands, op.results)]
            elif op.kind is ops.IF:
                after = self.branch(op, after)
            elif op.kind is ops.WHILE:
                after = self.while_loop(op, after)
            elif op.kind is ops.TRY:
                after = self.try_finally(op, after)
            else:
                after = self.counted_loop(op, after)
        return after

    def branch(self, op: Op, after: list[Step]) -> list[Step]:
        head, ends = self.step(after, op, op.operands), []
        for arm in op.regions:
            last = self.region(arm, [head])
            if op.results:
                last = [self.end(arm, last, copies=_copies(op.results, arm.yields))]
            ends += last
        return list(dict.fromkeys(ends))

    def counted_loop(self, op: Op, after: list[Step]) -> list[Step]:
        """A `for`, an `each` or a `chunks`. Any of them may run no times at all."""
        (body,) = op.regions
        count = len(body.params) - len(op.results)
        counters, carried = body.params[:count], body.params[count:]

        def handing_on(values: Sequence[Value]) -> list[Copy]:
            return _copies(carried, values) + _copies(op.results, values)

        head = self.step(after, op, op.operands, counters, handing_on(op.operands[2:]))
        first = len(self.steps)
        last = self.region(body, [head])
        # To go round again is to add to the counter, and to compare it with the loop's end.
        end = self.end(
            body, last, [*counters, *op.operands[1:2]], counters, handing_on(body.yields)
        )
        end.text = end.text or f"{_indent(head)}  # next iteration"
        _link([end], self.steps[first])
        return [head, end]

    def while_loop(self, op: Op, after: list[Step]) -> list[Step]:
        test, body = op.regions
        head = self.step(after, op, op.operands, copies=_copies(test.params, op.operands))
        first, passed = len(self.steps), test.yields[1:]
        copies = _copies(body.params, passed) + _copies(op.results, passed)
        decision = self.end(test, self.region(test, [head]), copies=copies)
        last = self.region(body, [decision])
        end = self.end(body, last, copies=_copies(test.params, body.yields))
        end.text = end.text or f"{_indent(head)}  # next iteration"
        _link([end], self.steps[first])
        return [decision]

    def try_finally(self, op: Op, after: list[Step]) -> list[Step]:
        first = len(self.steps)
        self.region(op.regions[0], [self.step(after, op)])
        # The kernel may be stopped anywhere in the first region.
        return self.region(op.regions[1], self.steps[first:])


def _indent(step: Step) -> str:
    return step.text[: len(step.text) - len(step.text.lstrip())]
