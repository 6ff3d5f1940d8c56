"""Expressions, apart from calls."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from explorer.errors import (
    CompileError,
    KernelSyntaxError,
    KernelTypeError,
    did_you_mean,
)
from explorer.frontend.compilation import Compilation, handles
from explorer.frontend.operators import COMPARISONS, binary
from explorer.frontend.statements import bind_constants, store
from explorer.frontend.text import Text
from explorer.ir import Op, Value, ops
from explorer.language import sparse, values
from explorer.language.fields import FieldBase, ListView
from explorer.language.grid import Grid, spread
from explorer.language.matrix import as_matrix, operate
from explorer.language.structs import Struct
from explorer.language.traced import (
    NUMBERS,
    Traced,
    as_value,
    describe,
    dtype_of,
    need_integer,
    promoted,
    truth,
)

_UNARY: dict[type, tuple[str, Callable[[Any], Any]]] = {
    ast.USub: ("neg", operator.neg),
    ast.UAdd: ("pos", operator.pos),
    ast.Invert: ("~", operator.invert),
    ast.Not: ("not", operator.not_),
}
_CHEAP_OPS = 12


@handles(ast.Constant)
def _constant(c: Compilation, node: ast.Constant) -> Any:
    return node.value


@handles(ast.Name)
def _name(c: Compilation, node: ast.Name) -> Any:
    return c.frame.look_up(node.id, c.captures)


@handles(ast.NamedExpr)
def _named(c: Compilation, node: ast.NamedExpr) -> Any:
    store(c, node.target, c.evaluate(node.value))
    return _name(c, node.target)


def spread_out(c: Compilation, nodes: Sequence[ast.expr], compile: Callable[..., Any]) -> list[Any]:
    """The values of a list of expressions, with `*starred` ones unpacked."""
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += c.each(compile(node.value))
        else:
            items.append(compile(node))
    return items


@handles(ast.List, ast.Tuple)
def _sequence(c: Compilation, node: ast.List | ast.Tuple) -> Any:
    items = spread_out(c, node.elts, c.evaluate)
    return items if isinstance(node, ast.List) else tuple(items)


@handles(ast.Dict)
def _dict(c: Compilation, node: ast.Dict) -> Any:
    made: dict[Any, Any] = {}
    for key, value in zip(node.keys, node.values, strict=True):
        made.update({c.evaluate(key): c.evaluate(value)} if key else c.evaluate(value))
    return made


@handles(ast.Slice)
def _slice(c: Compilation, node: ast.Slice) -> slice:
    return slice(*(part and c.evaluate(part) for part in (node.lower, node.upper, node.step)))


def _comprehend(c: Compilation, clauses: Sequence[ast.comprehension]) -> Iterator[None]:
    """Bind the clauses' names to each of their combinations in turn."""
    if not clauses:
        yield None
        return
    for item in c.each(c.evaluate(clauses[0].iter)):
        with c.frame:
            bind_constants(c, clauses[0].target, item)
            if all(c.evaluate(test) for test in clauses[0].ifs):
                yield from _comprehend(c, clauses[1:])


@handles(ast.ListComp)
def _list_comprehension(c: Compilation, node: ast.ListComp) -> Any:
    return [c.evaluate(node.elt) for _ in _comprehend(c, node.generators)]


@handles(ast.DictComp)
def _dict_comprehension(c: Compilation, node: ast.DictComp) -> Any:
    return {c.evaluate(node.key): c.evaluate(node.value) for _ in _comprehend(c, node.generators)}


@handles(ast.JoinedStr)
def _formatted_string(c: Compilation, node: ast.JoinedStr) -> Any:
    text = Text()
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value = c.evaluate(part.value)
            if part.conversion != -1 and not values.is_run_time(value):
                value = repr(value) if part.conversion == ord("r") else str(value)
            text.add(value, c.evaluate(part.format_spec) if part.format_spec else "")
        else:
            text.add(c.evaluate(part))
    return text.simplest()


@handles(ast.Subscript)
def _subscript(c: Compilation, node: ast.Subscript) -> Any:
    container, key = c.place(node.value), c.evaluate(node.slice)
    if isinstance(container, FieldBase):
        return container._in_kernel(key)
    if isinstance(container, Traced):
        raise KernelTypeError(f"{describe(container)} is a scalar, so it cannot be indexed")
    if isinstance(container, list | tuple | dict | np.ndarray) and values.is_run_time(key):
        raise KernelTypeError(
            f"{describe(container)} needs an index that is known at compile time",
            help="unroll the loop with `ex.static`, or keep the data in a vector or a field",
        )
    if isinstance(key, Grid) and not isinstance(container, Grid):
        key = tuple(key)
    item = container[key]
    c.captures.item(container, key, item)
    return item


def attribute(c: Compilation, owner: Any, name: str) -> Any:
    if isinstance(owner, FieldBase) and name in ("append", "length", "deactivate"):
        if name not in vars(owner):
            owner = owner._in_kernel(None)
    if isinstance(owner, ListView):
        return sparse.list_method(owner, name)
    try:
        value = getattr(owner, name)
    except AttributeError as error:
        if isinstance(error, CompileError):
            raise
        known = [each for each in dir(owner) if not each.startswith("_")]
        what = f"`{owner.__name__}`" if hasattr(owner, "__name__") else describe(owner)
        part = "member" if isinstance(owner, Struct) else "attribute"
        raise CompileError(
            f"{what} has no {part} `{name}`", help=did_you_mean(name, known)
        ) from None
    c.captures.attribute(owner, name, value)
    return value


@handles(ast.Attribute)
def _attribute(c: Compilation, node: ast.Attribute) -> Any:
    return attribute(c, c.place(node.value), node.attr)


@handles(ast.UnaryOp)
def _unary(c: Compilation, node: ast.UnaryOp) -> Any:
    name, in_python = _UNARY[type(node.op)]
    value = c.evaluate(node.operand)
    if isinstance(value, Traced | Grid | FieldBase):
        return operate(name, value)
    return in_python(value)


@handles(ast.BinOp)
def _binary(c: Compilation, node: ast.BinOp) -> Any:
    return binary(node.op, c.evaluate(node.left), c.evaluate(node.right))


def _is_cheap(skippable: list[Op]) -> bool:
    """Whether these ops can simply be run even when their value is not needed."""
    harmless = all(op.kind.effect == "pure" or op.kind is ops.GET for op in skippable)
    return harmless and sum(op.kind is not ops.GET for op in skippable) <= _CHEAP_OPS


def _choose(c: Compilation, condition: Value, *arms: tuple[list[Op], Any]) -> Any:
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
def _conditional(c: Compilation, node: ast.IfExp) -> Any:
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


def _short_circuit(c: Compilation, name: str, left: Any, right: Callable[[], Any]) -> Any:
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
def _boolean(c: Compilation, node: ast.BoolOp) -> Any:
    name = "and" if isinstance(node.op, ast.And) else "or"

    def rest(first: ast.expr, *others: ast.expr) -> Any:
        value = c.evaluate(first)
        return _short_circuit(c, name, value, lambda: rest(*others)) if others else value

    return rest(*node.values)


@handles(ast.Compare)
def _compare(c: Compilation, node: ast.Compare) -> Any:
    def chain(left: Any, number: int) -> Any:
        right, comparison = c.evaluate(node.comparators[number]), node.ops[number]
        if type(comparison) in COMPARISONS:
            holds = binary(comparison, left, right)
        else:
            holds = _static_comparison(c, comparison, left, right)
        if number + 1 == len(node.ops):
            return holds
        return _short_circuit(c, "and", holds, lambda: chain(right, number + 1))

    return chain(c.evaluate(node.left), 0)


def _static_comparison(c: Compilation, comparison: ast.cmpop, left: Any, right: Any) -> bool:
    if isinstance(comparison, ast.Is | ast.IsNot):
        raise KernelSyntaxError("a kernel cannot use `is`", help="compare with `==` or `!=`")
    if not c.static_depth or values.is_run_time([left, right]):
        raise KernelSyntaxError(
            "`in` works only on constants, inside `ex.static(...)`",
            help="at run time, write `x == a or x == b`",
        )
    return (left in right) == isinstance(comparison, ast.In)
