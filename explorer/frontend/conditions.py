"""Expressions that may skip a part: `a if c else b`, `and`, `or` and chained comparisons."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.frontend.compiler import Compiler, handles
from explorer.frontend.operators import COMPARISONS, binary
from explorer.ir import Op, Value, ops
from explorer.language import (
    NUMBERS,
    Grid,
    Traced,
    as_matrix,
    as_value,
    describe,
    dtype_of,
    need_integer,
    operate,
    promoted,
    spread,
    truth,
    values,
)

_CHEAP_OPS = 12


def _is_cheap(skippable: list[Op]) -> bool:
    """Whether these ops can simply be run even when their value is not needed."""
    harmless = all(op.kind.effect == "pure" or op.kind is ops.GET for op in skippable)
    return harmless and sum(op.kind is not ops.GET for op in skippable) <= _CHEAP_OPS


def _choose(c: Compiler, condition: Value, *arms: tuple[list[Op], Any]) -> Any:
    """One of two values that have been set aside, running only the ops of that one."""
    (_, first), (_, second) = arms
    if isinstance(first, Grid) or isinstance(second, Grid):
        model = as_matrix(first) if isinstance(first, Grid | list | tuple) else as_matrix(second)
        columns = [spread(value, model.shape) for value in (first, second)]
    else:
        model, columns = first, [values.scalars_of(value) for value in (first, second)]
    if len(columns[0]) != len(columns[1]):
        raise KernelTypeError(f"cannot choose between {describe(first)} and {describe(second)}")
    types = [promoted(dtype_of(a), dtype_of(b)) for a, b in zip(*columns, strict=True)]

    def arm(number: int) -> list[Value]:
        c.ops += arms[number][0]
        return list(map(as_value, columns[number], types))

    if all(_is_cheap(skippable) for skippable, _ in arms):
        chosen = [c.op(ops.SELECT, condition, a, b) for a, b in zip(arm(0), arm(1), strict=True)]
    else:
        chosen = list(c.branch(condition, lambda: arm(0), lambda: arm(1)))
    return values.with_scalars(model, map(Traced, chosen))


@handles(ast.IfExp)
def _conditional(c: Compiler, node: ast.IfExp) -> Any:
    test = c.evaluate(node.test)
    if isinstance(test, Grid):
        raise KernelSyntaxError(
            "a condition must be a scalar", help="to choose entry by entry, use `ex.select`"
        )
    if not isinstance(test, Traced):
        return c.evaluate(node.body if test else node.orelse)
    with c.pointing_at(node.test):
        condition = truth(test)
    return _choose(
        c, condition, *(c.set_aside(partial(c.evaluate, arm)) for arm in (node.body, node.orelse))
    )


def _short_circuit(c: Compiler, name: str, left: Any, right: Callable[[], Any]) -> Any:
    """`left and right()` or `left or right()`."""
    if isinstance(left, Grid):
        return operate(name, operate("!=", left, 0), operate("!=", right(), 0))
    if not isinstance(left, Traced):
        return right() if bool(left) == (name == "and") else left
    skippable, value = c.set_aside(right)
    if _is_cheap(skippable) or not isinstance(value, (Traced, *NUMBERS)):
        c.ops += skippable
        return operate(name, left, value)
    need_integer(value, f"an operand of `{name}`", "compare it with something: `x != 0`")
    arms = [(skippable, value), ([], left)]
    return _choose(c, truth(left, f"an operand of `{name}`"), *arms[:: 1 if name == "and" else -1])


@handles(ast.BoolOp)
def _boolean(c: Compiler, node: ast.BoolOp) -> Any:
    name = "and" if isinstance(node.op, ast.And) else "or"

    def rest(first: ast.expr, *others: ast.expr) -> Any:
        value = c.evaluate(first)
        return _short_circuit(c, name, value, lambda: rest(*others)) if others else value

    return rest(*node.values)


@handles(ast.Compare)
def _compare(c: Compiler, node: ast.Compare) -> Any:
    def chain(left: Any, number: int) -> Any:
        right, comparison = c.evaluate(node.comparators[number]), node.ops[number]
        c.captures.compare(left, right)
        if type(comparison) in COMPARISONS:
            holds = binary(comparison, left, right)
        else:
            holds = _static_comparison(c, comparison, left, right)
        if number + 1 == len(node.ops):
            return holds
        return _short_circuit(c, "and", holds, lambda: chain(right, number + 1))

    return chain(c.evaluate(node.left), 0)


def _static_comparison(c: Compiler, comparison: ast.cmpop, left: Any, right: Any) -> bool:
    if isinstance(comparison, ast.Is | ast.IsNot):
        raise KernelSyntaxError("a kernel cannot use `is`", help="compare with `==` or `!=`")
    if not c.static_depth or values.is_run_time([left, right]):
        raise KernelSyntaxError(
            "`in` works only on constants, inside `ex.static(...)`",
            help="at run time, write `x == a or x == b`",
        )
    return (left in right) == isinstance(comparison, ast.In)
