"""Works out at compile time what need not wait for run time."""

from __future__ import annotations

from collections.abc import Callable

from explorer.ir import Const, Op, OpDef, Program, Value, const, ops
from explorer.passes.analyses.facts import number
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import Int

Rule = Callable[[Op], Value | None]
_RULES: dict[OpDef, list[Rule]] = {}


def fold_constants(program: Program, target: Target) -> Program:
    """Arithmetic on constants is done now, identities such as `x + 0` are dropped, and a branch on
    a constant is replaced by the arm that it takes."""
    return program.rewritten(lambda function: _Folder().function(function))


class _Folder(Rewriter):
    def visit(self, op: Op) -> Results:
        if op.kind is ops.IF and isinstance(op.operands[0], Const):
            return self.inline(op.regions[0 if op.operands[0].value else 1])
        if op.kind is ops.IF:
            arms = tuple(map(self.rewrite, op.regions))
            self.span = op.span
            if any(arm.ops for arm in arms):
                return self.add(op._replace(regions=arms))
            pairs = zip(arms[0].yields, arms[1].yields, strict=True)
            return [self.chosen(op.operands[0], *pair) for pair in pairs]
        return fold(op)

    def chosen(self, condition: Value, then: Value, otherwise: Value) -> Value:
        """An `if` that only picks a value needs no branch."""
        if then.type is condition.type and (number(then), number(otherwise)) == (1, 0):
            return condition
        return then if then is otherwise else self.op(ops.SELECT, condition, then, otherwise)


def fold(op: Op) -> tuple[Value, ...] | None:
    """The results of an op that need not be emitted, or None."""
    if op.kind is ops.CHECK or op.kind is ops.WARN:
        return () if number(op.operands[0]) else None
    if op.kind.evaluate is None:
        return None
    numbers = [value.value for value in op.operands if isinstance(value, Const)]
    if not numbers or op.result.lanes > 1:
        return None
    if len(numbers) == len(op.operands):
        type = op.result.type
        return (const(op.kind.evaluate(op.operands[0].type, type, *numbers), type),)
    for rule in _RULES.get(op.kind, ()):
        if (value := rule(op)) is not None:
            return (value,)
    return None


def _rule(*kinds: OpDef) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for kind in kinds:
            _RULES.setdefault(kind, []).append(rule)
        return rule

    return register


def _beside(op: Op, wanted: int) -> Value | None:
    """The other operand, if the right one (or either, where order is free) is `wanted`."""
    left, right = op.operands
    if number(right) == wanted:
        return left
    return right if op.kind in ops.COMMUTATIVE and number(left) == wanted else None


@_rule(ops.ADD, ops.SUB, ops.OR, ops.XOR, ops.SHL, ops.SHR)
def _with_zero(op: Op) -> Value | None:
    """Integer zero changes nothing (adding float zero would change -0.0)."""
    return _beside(op, 0) if isinstance(op.result.type, Int) else None


@_rule(ops.MUL, ops.DIV, ops.FLOORDIV, ops.QUOT)
def _with_one(op: Op) -> Value | None:
    """Multiplying or dividing by one changes nothing."""
    return _beside(op, 1)


@_rule(ops.MUL, ops.AND)
def _times_zero(op: Op) -> Value | None:
    """An integer times zero is zero (a float may be NaN or infinite)."""
    is_zero = isinstance(op.result.type, Int) and _beside(op, 0)
    return const(0, op.result.type) if is_zero else None


@_rule(ops.AND, ops.OR)
def _with_true(op: Op) -> Value | None:
    """`x and true` is x, and `x or true` is true."""
    other = _beside(op, 1) if op.result.type.bits == 1 else None
    return const(1, other.type) if other and op.kind is ops.OR else other


@_rule(ops.SELECT)
def _known_choice(op: Op) -> Value | None:
    """A constant condition has already chosen."""
    condition = number(op.operands[0])
    return None if condition is None else op.operands[1 if condition else 2]
