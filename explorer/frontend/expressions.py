"""Expressions, apart from calls and conditions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from explorer.errors import CompileError, KernelTypeError, did_you_mean
from explorer.frontend.compiler import Compiler, handles
from explorer.frontend.operators import binary
from explorer.frontend.statements import bind_constants, store
from explorer.frontend.text import Text
from explorer.language import (
    FieldBase,
    Grid,
    ListView,
    Struct,
    Traced,
    describe,
    operate,
    sparse,
    subscript,
    values,
)

_UNARY: dict[type, tuple[str, Callable[[Any], Any]]] = {
    ast.USub: ("neg", operator.neg),
    ast.UAdd: ("pos", operator.pos),
    ast.Invert: ("~", operator.invert),
    ast.Not: ("not", operator.not_),
}


@handles(ast.Constant)
def _constant(c: Compiler, node: ast.Constant) -> Any:
    return node.value


@handles(ast.Name)
def _name(c: Compiler, node: ast.Name) -> Any:
    return c.frame.look_up(node.id, c.captures)


@handles(ast.NamedExpr)
def _named(c: Compiler, node: ast.NamedExpr) -> Any:
    store(c, node.target, c.evaluate(node.value))
    return _name(c, node.target)


def spread_out(c: Compiler, nodes: Sequence[ast.expr], compile: Callable[..., Any]) -> list[Any]:
    """The values of a list of expressions, with `*starred` ones unpacked."""
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            starred = compile(node.value)
            c.captures.use(starred)
            items += c.each(starred)
        else:
            items.append(compile(node))
    return items


@handles(ast.List, ast.Tuple)
def _sequence(c: Compiler, node: ast.List | ast.Tuple) -> Any:
    items = spread_out(c, node.elts, c.evaluate)
    return items if isinstance(node, ast.List) else tuple(items)


@handles(ast.Dict)
def _dict(c: Compiler, node: ast.Dict) -> Any:
    made: dict[Any, Any] = {}
    for key, value in zip(node.keys, node.values, strict=True):
        made.update({c.evaluate(key): c.evaluate(value)} if key else c.evaluate(value))
    return made


@handles(ast.Slice)
def _slice(c: Compiler, node: ast.Slice) -> slice:
    parts = node.lower, node.upper, node.step
    return slice(*(c.evaluate(part) if part else None for part in parts))


def _comprehend(c: Compiler, clauses: Sequence[ast.comprehension]) -> Iterator[None]:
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
def _list_comprehension(c: Compiler, node: ast.ListComp) -> Any:
    return [c.evaluate(node.elt) for _ in _comprehend(c, node.generators)]


@handles(ast.DictComp)
def _dict_comprehension(c: Compiler, node: ast.DictComp) -> Any:
    return {c.evaluate(node.key): c.evaluate(node.value) for _ in _comprehend(c, node.generators)}


@handles(ast.JoinedStr)
def _formatted_string(c: Compiler, node: ast.JoinedStr) -> Any:
    text = Text()
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            value = c.evaluate(part.value)
            c.captures.show(value)
            if part.conversion != -1 and not values.is_run_time(value):
                value = repr(value) if part.conversion == ord("r") else str(value)
            text.add(value, c.evaluate(part.format_spec) if part.format_spec else "")
        else:
            text.add(c.evaluate(part))
    return text.simplest()


@handles(ast.Subscript)
def _subscript(c: Compiler, node: ast.Subscript) -> Any:
    container, key = c.place(node.value), c.evaluate(node.slice)
    if isinstance(container, FieldBase):
        return subscript(container, key)
    if isinstance(container, Traced):
        raise KernelTypeError(f"{describe(container)} is a scalar, so it cannot be indexed")
    if isinstance(container, list | tuple | dict | np.ndarray) and values.is_run_time(key):
        raise KernelTypeError(
            f"{describe(container)} needs an index that is known at compile time",
            help="unroll the loop with `ex.static`, or keep the data in a vector or a field",
        )
    if isinstance(key, Grid) and not isinstance(container, Grid):
        key = tuple(key)
    return c.captures.item(container, key)


def attribute(c: Compiler, owner: Any, name: str) -> Any:
    if isinstance(owner, FieldBase) and name in ("append", "length", "deactivate"):
        if name not in vars(owner):
            owner = subscript(owner, None)
    if isinstance(owner, ListView):
        return sparse.list_method(owner, name)
    try:
        return c.captures.attribute(owner, name)
    except AttributeError as error:
        if isinstance(error, CompileError):
            raise
        known = [each for each in dir(owner) if not each.startswith("_")]
        what = f"`{owner.__name__}`" if hasattr(owner, "__name__") else describe(owner)
        part = "member" if isinstance(owner, Struct) else "attribute"
        raise CompileError(
            f"{what} has no {part} `{name}`", help=did_you_mean(name, known)
        ) from None


@handles(ast.Attribute)
def _attribute(c: Compiler, node: ast.Attribute) -> Any:
    return attribute(c, c.place(node.value), node.attr)


@handles(ast.UnaryOp)
def _unary(c: Compiler, node: ast.UnaryOp) -> Any:
    name, in_python = _UNARY[type(node.op)]
    value = c.evaluate(node.operand)
    if isinstance(value, Traced | Grid | FieldBase):
        return operate(name, value)
    return in_python(value)


@handles(ast.BinOp)
def _binary(c: Compiler, node: ast.BinOp) -> Any:
    return binary(node.op, c.evaluate(node.left), c.evaluate(node.right))
