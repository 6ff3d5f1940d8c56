"""Passes that users write, as one function from an op to its replacement."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real

from explorer.errors import ArgumentError, CompileError, did_you_mean
from explorer.ir import Builder, Op, OpDef, Program, Value, alike, ops
from explorer.passes.lowering.check_bounds import check_bounds
from explorer.passes.pipeline import PIPELINE, Pass
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import Int

Rule = Callable[[Op, Builder], Value | Sequence[Value] | None]


class _Applier(Rewriter):
    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self.rule = rule

    def op(self, kind: OpDef, *operands: Value | float) -> Value:
        values = [each for each in operands if isinstance(each, Value)]
        numbers = [each for each in operands if not isinstance(each, Value)]
        needed = 2 if kind is ops.SELECT else 1  # A condition does not give the result a type.
        if not isinstance(kind, OpDef) or len(values) < needed:
            raise self.fault(
                "calls `builder.op` without an op and an IR value",
                "write, for example, `builder.op(ops.ADD, op.operands[0], 1)`",
            )
        allowed = Integral if isinstance(values[-1].type, Int) else Real
        for number in numbers:
            if not isinstance(number, allowed):
                raise self.fault(f"gives {number!r} to a `{kind}` of {values[-1].type}")
        return super().op(kind, *operands)

    def fault(self, problem: str, help: str | None = None) -> CompileError:
        return CompileError(f"`{self.rule.__name__}` {problem}", span=self.span, help=help)

    def visit(self, op: Op) -> Results:
        answer = self.rule(op, self)
        results = [answer] if isinstance(answer, Value) else answer
        if results is not None and not (
            isinstance(results, list | tuple)
            and all(isinstance(each, Value) for each in results)
            and alike(results, op.results)
        ):
            raise self.fault(
                f"returns something that cannot stand for this `{op.kind}`",
                "return None to keep the op, or an IR value of the same type for each result",
            )
        return results


def with_rule(passes: Sequence[Pass], rule: Rule, after: str) -> list[Pass]:
    """The passes with one for this rule, in place of any earlier rule of its name."""
    name = getattr(rule, "__name__", None)
    if not callable(rule) or name is None or name in [step.name for step in PIPELINE]:
        raise ArgumentError("a rule is a function `rule(op, builder)` with a name of its own")

    @functools.wraps(rule)
    def run(program: Program, target: Target) -> Program:
        return program.rewritten(lambda function: _Applier(rule).function(function))

    kept = [step for step in passes if step.name != name]
    names = [step.name for step in kept]
    if after not in names:
        help = did_you_mean(str(after), names) or f"the passes are {', '.join(names)}"
        raise ArgumentError(f"there is no pass `{after}`", help=help)
    kept.insert(names.index(after) + 1, Pass(run))
    return kept


def checked_pipeline(given: Iterable[Pass]) -> tuple[Pass, ...]:
    """A user's list of passes, if it has the required ones in order. Bounds checks are theirs
    to give up, as they are in `init`."""
    required = [step for step in PIPELINE if step.required and step.run is not check_bounds]
    passes = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(step, Pass) for step in passes):
        raise ArgumentError("`passes` takes `Pass` objects", help="for a function, use `add_pass`")
    if [step for step in passes if step in required] != required:
        names = ", ".join(step.name for step in required)
        raise ArgumentError(f"the passes must include {names}, once each and in that order")
    return passes
