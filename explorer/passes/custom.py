"""Passes that users write: a rule about one op, or a function from a program to a program.

Nothing that they do is trusted. Their code is watched while it runs, and what it makes is verified.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from explorer.errors import ArgumentError, CompileError, did_you_mean
from explorer.ir import Body, Const, Op, OpDef, Program, Region, Value, alike, ops, verify
from explorer.passes.lowering.check_bounds import check_bounds
from explorer.passes.pipeline import PIPELINE, Pass
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.passes.watchdog import watched
from explorer.typeir import Int

# `rule(op, builder)`, `whole_pass(program)` or `whole_pass(program, target)`.
Rule = Callable[..., Any]
FRONT_END = "front end"
_MOST_OPS_FOR_ONE = 100_000


class RuleBuilder(Rewriter):
    """The builder that a rule is given. It emits ops just before the one that is being shown."""

    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self.rule = rule
        # The values that can be used here, in order, each with the op that made it.
        self.in_scope: dict[Value, Op | None] = {}
        self.emitted = 0

    def definition(self, value: Value) -> Op | None:
        """The op that made a value. A constant, an argument or a loop's counter has none."""
        return self.in_scope.get(value)

    def can_use(self, value: Value) -> bool:
        """Whether a value is defined on every path to here: if its definition dominates this op."""
        return isinstance(value, Const) or value in self.in_scope

    def op(self, kind: OpDef, *operands: Value | float) -> Value:
        """Emit arithmetic or a comparison. Plain numbers take the other operands' type."""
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

    def add(self, op: Op) -> tuple[Value, ...]:
        self.emitted += 1
        if self.emitted > _MOST_OPS_FOR_ONE:
            raise self.fault(
                f"makes more than {_MOST_OPS_FOR_ONE:,} ops in place of one",
                "look for a loop that never ends",
            )
        self.in_scope.update(dict.fromkeys(op.results, op))
        return super().add(op)

    def region(self, params: Sequence[Value], body: Body | None) -> Region:
        outside = len(self.in_scope)
        self.in_scope.update(dict.fromkeys(params))
        region = super().region(params, body)
        while len(self.in_scope) > outside:
            self.in_scope.popitem()
        return region

    def visit(self, op: Op) -> Results:
        self.emitted = 0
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

    def fault(self, problem: str, help: str | None = None) -> CompileError:
        name = getattr(self.rule, "__name__", "the rule")
        return CompileError(f"`{name}` {problem}", span=self.span, help=help)


def rewrite(program: Program, rule: Rule) -> Program:
    """The program after `rule(op, builder)` has been shown every op, in order."""
    return program.rewritten(lambda function: RuleBuilder(rule).function(function))


class Custom:
    """A user's rule or whole pass, which is called as a built-in pass is."""

    def __init__(self, function: Rule) -> None:
        name = getattr(function, "__name__", None)
        if not callable(function) or name is None or name in [step.name for step in PIPELINE]:
            raise ArgumentError(
                "a pass is a function `rule(op, builder)` or `whole_pass(program)`, "
                "with a name of its own"
            )
        self.function, self.__name__, self.__doc__ = function, name, function.__doc__
        self.unwatched = _as_whole_pass(function)

    def __call__(self, program: Program, target: Target) -> Program:
        return watched(self.__name__, lambda: self.verified(self.unwatched(program, target)))

    def verified(self, made: object) -> Program:
        """What the function has returned, if that is a well-formed program."""
        if not isinstance(made, Program):
            raise CompileError(
                f"`{self.__name__}` returns {type(made).__name__}, not a program",
                help="programs never change, so return the new one, or else the one that was given",
            )
        verify(made, f"`{self.__name__}`")
        return made


def _as_whole_pass(function: Rule) -> Callable[[Program, Target], Any]:
    """Its parameters say which kind of function it is."""
    parameters = inspect.signature(function).parameters.values()
    needed = [each.name for each in parameters if each.default is each.empty]
    if needed[:1] == ["program"] and len(needed) == 2:
        return function
    if len(needed) == 1 and not any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return lambda program, target: function(program)
    return lambda program, target: rewrite(program, function)


def is_custom(step: Pass) -> bool:
    """Whether a pass was given to `add_pass`."""
    return isinstance(step.run, Custom)


def position_after(passes: Sequence[Pass], after: str) -> int:
    """How many of the passes run before one that follows `after`."""
    names = [FRONT_END, *(step.name for step in passes)]
    if after not in names:
        help = did_you_mean(str(after), names) or f"the passes are {', '.join(names[1:])}"
        raise ArgumentError(f"there is no pass `{after}`", help=help)
    return names.index(after)


def with_rule(passes: Sequence[Pass], rule: Rule, after: str) -> list[Pass]:
    """The passes with one for this function, in place of any earlier one of its name."""
    added = Pass(Custom(rule))
    kept = [step for step in passes if step.name != added.name]
    kept.insert(position_after(kept, after), added)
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
