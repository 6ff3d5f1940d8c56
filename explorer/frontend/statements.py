"""Assignments, branches, assertions and returns."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.errors import KernelAssertionError, KernelSyntaxError, KernelTypeError, counted
from explorer.frontend.compiler import Compiler, handles
from explorer.frontend.operators import binary
from explorer.frontend.signatures import conform, conform_loosely, result_type
from explorer.frontend.text import Text
from explorer.ir import MAX_FAILURE_VALUES, Failure, Value
from explorer.language import (
    ArrayView,
    Grid,
    NodeBase,
    convert,
    describe,
    dtype_of,
    iteration,
    promoted,
    refuse_container,
    truth,
    value_type,
    values,
)

_ATOMIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
}


def calls(c: Compiler, node: ast.expr, function: Any) -> bool:
    """Whether an expression is a call of `function`, under whatever name."""
    if not isinstance(node, ast.Call):
        return False
    name = node.func
    while isinstance(name, ast.Attribute):
        name = name.value
    if not isinstance(name, ast.Name):
        return False
    # Only names are looked up here: compiling the callee twice must emit nothing twice.
    is_plain = name is node.func or getattr(node.func, "attr", None) == function.__name__
    return is_plain and c.place(node.func) is function


def _unpack(c: Compiler, target: ast.expr, value: Any, bind: Callable[..., None]) -> None:
    if not isinstance(target, ast.Tuple | ast.List):
        with c.pointing_at(target):
            bind(c, target, value)
        return
    if not isinstance(value, list | tuple | range | np.ndarray | Grid):
        raise KernelSyntaxError(f"{describe(value)} cannot be unpacked")
    if isinstance(value, Grid) and value.m > 1:
        raise KernelTypeError(f"{describe(value)} cannot be unpacked", help="take rows: `m[0, :]`")
    if len(value) != len(target.elts):
        raise KernelSyntaxError(
            f"{counted(len(value), 'value')} cannot go into {counted(len(target.elts), 'name')}"
        )
    for part, item in zip(target.elts, list(value), strict=True):
        _unpack(c, part, item, bind)


def _bind_constant(c: Compiler, target: ast.expr, value: Any) -> None:
    if not isinstance(target, ast.Name):
        raise KernelSyntaxError("only a plain name can stand for a compile-time value")
    if target.id in c.frame.scopes[-1] and target.id != "_":
        raise KernelSyntaxError(f"`{target.id}` already has a meaning in this block")
    c.frame.bind(target.id, value, "a compile-time value")


def bind_constants(c: Compiler, target: ast.expr, value: Any) -> None:
    """Give names to values as they are, making no variables."""
    _unpack(c, target, value, _bind_constant)


def _assignable(c: Compiler, target: ast.expr) -> Any:
    if isinstance(target, ast.Name):
        name = c.frame.local(target.id)
        if name and name.read_only_as:
            raise KernelSyntaxError.also(RuntimeError)(
                f"`{target.id}` is {name.read_only_as}, so it cannot be assigned to",
                help="copy it to a variable of another name",
            )
    return c.place(target)


def _store_one(c: Compiler, target: ast.expr, value: Any) -> None:
    if not isinstance(target, ast.Name) or c.frame.local(target.id):
        values.assign(_assignable(c, target), value)
        return
    for leaf in values.scalars_of(value):
        refuse_container(leaf)
        if isinstance(leaf, str | complex | Text | np.ndarray | NodeBase | ArrayView):
            raise KernelTypeError(
                f"a variable cannot hold {describe(leaf)}",
                help=f"for a compile-time name, write `{target.id} = ex.static(...)`",
            )
    c.frame.bind(target.id, values.new_variable(value, target.id))


def store(c: Compiler, target: ast.expr, value: Any) -> None:
    """Assign. A name's first assignment makes a variable, and fixes its type."""
    _unpack(c, target, value, _store_one)


@handles(ast.Assign)
def _assign(c: Compiler, node: ast.Assign) -> None:
    is_static, value = calls(c, node.value, iteration.static), c.evaluate(node.value)
    for target in node.targets:
        (bind_constants if is_static else store)(c, target, value)


@handles(ast.AnnAssign)
def _annotated(c: Compiler, node: ast.AnnAssign) -> None:
    if node.value is None:
        raise KernelSyntaxError("a variable needs a first value", help="add `= 0`")
    with c.pointing_at(node.annotation):
        type = value_type(c.evaluate(node.annotation))
    value = convert(c.evaluate(node.value), type)
    if isinstance(node.target, ast.Name) and (name := c.frame.local(node.target.id)):
        old, new = (list(map(dtype_of, values.scalars_of(v))) for v in (name.value, value))
        if old != new:
            raise KernelSyntaxError(f"`{node.target.id}` already has another type")
    store(c, node.target, value)


@handles(ast.AugAssign)
def _augmented(c: Compiler, node: ast.AugAssign) -> None:
    with c.pointing_at(node.target):
        target = _assignable(c, node.target)
    value = c.evaluate(node.value)
    if isinstance(target, list):
        raise KernelSyntaxError("a list cannot be changed with an operator", help="use a vector")
    combine = _ATOMIC.get(type(node.op))
    if combine == "mul":
        # `n *= 1.5` must not round the factor first.
        types = [(dtype_of(a), dtype_of(b)) for a, b in values.writable_pairs(target, value)]
        combine = combine if all(promoted(own, other) is own for own, other in types) else None
    if combine:
        values.update(combine, target, value)
    else:
        values.assign(target, binary(node.op, values.read(target), value))


@handles(ast.Expr)
def _expression(c: Compiler, node: ast.Expr) -> None:
    c.place(node.value)


@handles(ast.Pass)
def _pass(c: Compiler, node: ast.Pass) -> None:
    pass


def condition(c: Compiler, node: ast.expr) -> Value:
    with c.pointing_at(node):
        value = c.evaluate(node)
        if isinstance(value, Grid):
            raise KernelTypeError(
                f"a condition must be a scalar, not {describe(value)}",
                help="reduce it with `.all()` or `.any()`",
            )
        return truth(value)


@handles(ast.If)
def _if(c: Compiler, node: ast.If) -> None:
    if calls(c, node.test, iteration.static):
        c.block(node.body if c.evaluate(node.test) else node.orelse)
        return

    def arm(statements: list[ast.stmt]) -> None:
        with c.at_run_time():
            c.block(statements)

    c.branch(condition(c, node.test), lambda: arm(node.body), lambda: arm(node.orelse))


@handles(ast.Assert)
def _assert(c: Compiler, node: ast.Assert) -> None:
    holds, text = condition(c, node.test), Text()

    def fail() -> None:
        text.add(
            c.evaluate(node.msg) if node.msg else f"assertion failed: {ast.unparse(node.test)}"
        )
        if len(text.values) > MAX_FAILURE_VALUES:
            raise KernelSyntaxError(f"a message can show at most {MAX_FAILURE_VALUES} values")
        c.check(holds, Failure(KernelAssertionError, "assert", text.message), *text.values)

    # As in Python, the message is worked out only on failure.
    needed, _ = c.set_aside(fail)
    if len(needed) == 1:
        c.ops += needed
    else:
        c.branch(holds, lambda: None, lambda: c.ops.extend(needed))


@handles(ast.Return)
def _return(c: Compiler, node: ast.Return) -> None:
    frame = c.frame
    if frame.depth and frame.kind != "real_func":
        raise KernelSyntaxError(
            f"a {frame.kind} cannot return from inside a run-time `if` or loop",
            help="keep the result in a variable and return it at the end"
            + (", or use `@ex.real_func`" if frame.kind == "func" else ""),
        )
    value = c.evaluate(node.value) if node.value else None
    declared = result_type(frame.marked, required=frame.kind != "func")
    if declared is not None and node.value is None:
        raise KernelSyntaxError(f"`{frame.marked.name}` says that it has a result, so return one")
    if declared is not None:
        value = (conform_loosely if frame.kind == "func" else conform)(value, declared)
    elif value is not None and frame.kind != "func":
        raise KernelSyntaxError(
            f"`{frame.marked.name}` returns a value, but does not say of what type",
            help=f"annotate it, as in `def {frame.marked.name}(...) -> ex.f32:`",
        )
    frame.returns, frame.leaving = True, "return"
    if frame.kind != "real_func":
        frame.result = value
        return
    if value is not None:
        values.assign(frame.result, value)
    for exits in (frame.exits, *(loop.exits for loop in frame.loops)):
        exits.jumps += 1
        for flag in (exits.skipping, exits.stopped):
            if flag is not None:
                flag.store(True)
