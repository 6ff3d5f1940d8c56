"""Constant folding and algebraic simplification.

An op whose operands are all constants is worked out now, and its result is a constant for the ops
that follow. An op with one telling operand, as in `x + 0` or `x * 1`, is replaced by what it must
give. A branch on a constant is replaced by the arm that it takes. In SSA a value is defined before
it is used, so one walk in order carries constants as far as they go.

It is safe because the folder uses the interpreter's own arithmetic, which wraps and rounds as the
machine does, and each identity holds for every value of its type. That is why floats have so few:
`x * 0.0` is not zero if `x` is NaN, and `x + 0.0` is not `x` if `x` is -0.0.

Before:

    kernel f(%n: i32) -> i32:
      %six: i32 = mul 2, 3
      %one: i32 = sub %six, 5
      %same: i32 = mul %n, %one
      %answer: i32 = add %same, %six
      return %answer

After:

    kernel f(%n: i32) -> i32:
      %answer: i32 = add %n, 6
      return %answer
"""

from __future__ import annotations

import math
from collections.abc import Callable

from explorer.ir import Const, Op, OpDef, Program, Region, Value, const, ops, walk
from explorer.passes.analyses.facts import number
from explorer.passes.log import Log
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import Int, u1

Rule = Callable[[Op], Value | None]
_RULES: dict[OpDef, list[Rule]] = {}
_TRAPS_OF_ZERO = {
    ops.ADD: "A float plus zero is not always itself: -0.0 + 0.0 is 0.0.",
    ops.MUL: "A float times zero is not always zero: it may be NaN, infinite or negative.",
}


def fold_constants(program: Program, target: Target) -> Program:
    """Arithmetic on constants is done now, identities such as `x + 0` are dropped, and a branch on
    a constant is replaced by the arm that it takes."""
    return program.rewritten(lambda function: _Folder(target.log).function(function))


class _Folder(Rewriter):
    def visit(self, op: Op) -> Results:
        if self.log.listens and op.kind in _TRAPS_OF_ZERO and any(map(_is_float_zero, op.operands)):
            self.log.left_alone(op, "float_zero", _TRAPS_OF_ZERO[op.kind])
        if op.kind is not ops.IF:
            return fold(op, self.log)
        if isinstance(op.operands[0], Const):
            return self.inline(arm_taken(op, self.log))
        then, otherwise = map(self.rewrite, op.regions)
        self.span = op.span
        if then.ops or otherwise.ops:
            return self.add(op._replace(regions=(then, otherwise)))
        self.because(op, "empty_branch", "Neither arm computes anything, so it needs no branch.")
        pairs = zip(then.yields, otherwise.yields, strict=True)
        return [self.chosen(op.operands[0], *pair) for pair in pairs]

    def chosen(self, condition: Value, then: Value, otherwise: Value) -> Value:
        """An `if` that only picks a value needs no branch."""
        if then.type is condition.type and (number(then), number(otherwise)) == (1, 0):
            return condition
        return then if then is otherwise else self.op(ops.SELECT, condition, then, otherwise)


def _is_float_zero(value: Value) -> bool:
    return repr(number(value)) == "0.0"  # The text tells it from 0 and -0.0, which equal it.


def arm_taken(branch: Op, log: Log) -> Region:
    """The arm that an `if` on a constant always runs."""
    (condition,) = branch.operands
    taken, skipped = branch.regions if number(condition) else reversed(branch.regions)
    log.because(branch, "known_branch", "Its condition is always {}.", condition)
    log.because_of_all(walk(skipped), "unreachable", "This arm is never taken.")
    return taken


def fold(op: Op, log: Log) -> tuple[Value, ...] | None:
    """The results of an op that need not be emitted, or None."""
    if op.kind is ops.CHECK or op.kind is ops.WARN:
        if not number(op.operands[0]):
            return None
        log.because(op, "passing_check", "Its condition is always true, so the check cannot fail.")
        return ()
    if op.kind.evaluate is None:
        return None
    numbers = []
    for operand in op.operands:
        if isinstance(operand, Const):
            numbers.append(operand.value)
    if not numbers or op.results[0].lanes > 1:
        return None
    if len(numbers) == len(op.operands):
        type = op.result.type
        answer = const(op.kind.evaluate(op.operands[0].type, type, *numbers), type)
        if op.kind is ops.BITCAST and math.isnan(answer.value):
            return None  # The constant NaN has bits of its own.
        log.because(op, "evaluate", "Its operands are constants, so it is {}.", answer)
        return (answer,)
    for rule in _RULES.get(op.kind, ()):
        if (value := rule(op)) is not None:
            log.because(op, rule.__name__, rule.__doc__ or "")
            return (value,)
    return None


def _rule(*kinds: OpDef) -> Callable[[Rule], Rule]:
    """Offer each op of these kinds to a rule. Its name and docstring are the reason it gives."""

    def register(rule: Rule) -> Rule:
        for kind in kinds:
            _RULES.setdefault(kind, []).append(rule)
        return rule

    return register


def _beside(op: Op, wanted: int) -> Value | None:
    """The other operand, if the right one (or either, where order is free) is `wanted`."""
    left, right = op.operands
    if isinstance(right, Const) and right.value == wanted:
        return left
    is_left = isinstance(left, Const) and left.value == wanted
    return right if is_left and op.kind in ops.COMMUTATIVE else None


@_rule(ops.ADD, ops.SUB)
def plus_zero(op: Op) -> Value | None:
    """An integer plus or minus zero is itself."""
    return _beside(op, 0) if isinstance(op.result.type, Int) else None


@_rule(ops.OR, ops.XOR)
def or_zero(op: Op) -> Value | None:
    """Zero has no bits to set or to flip, so the other operand is unchanged."""
    return _beside(op, 0)


@_rule(ops.SHL, ops.SHR)
def shift_by_zero(op: Op) -> Value | None:
    """A shift by no places changes nothing."""
    return _beside(op, 0)


@_rule(ops.MUL)
def times_one(op: Op) -> Value | None:
    """A number times one is itself."""
    return _beside(op, 1)


@_rule(ops.DIV, ops.FLOORDIV, ops.QUOT)
def over_one(op: Op) -> Value | None:
    """A number divided by one is itself."""
    return _beside(op, 1)


@_rule(ops.MUL)
def times_zero(op: Op) -> Value | None:
    """An integer times zero is zero."""
    is_zero = isinstance(op.result.type, Int) and _beside(op, 0) is not None
    return const(0, op.result.type) if is_zero else None


@_rule(ops.AND)
def and_zero(op: Op) -> Value | None:
    """Anything `and` zero is zero, and anything `and` false is false."""
    return None if _beside(op, 0) is None else const(0, op.result.type)


@_rule(ops.AND)
def and_true(op: Op) -> Value | None:
    """A condition `and` true is that condition."""
    return _beside(op, 1) if op.result.type is u1 else None


@_rule(ops.OR)
def or_true(op: Op) -> Value | None:
    """Any condition `or` true is true."""
    return const(1, u1) if op.result.type is u1 and _beside(op, 1) is not None else None


@_rule(ops.SELECT)
def known_choice(op: Op) -> Value | None:
    """A constant condition has already chosen."""
    condition, then, otherwise = op.operands
    if not isinstance(condition, Const):
        return None
    return then if condition.value else otherwise
