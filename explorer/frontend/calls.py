"""Calls: of Python functions, which run now; of a `func`, inlined; and of a `real_func`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from explorer.errors import CompileError, ExplorerError, KernelSyntaxError, KernelTypeError
from explorer.frontend.captures import fingerprint, is_container
from explorer.frontend.compiler import Compiler, handles
from explorer.frontend.expressions import attribute, spread_out
from explorer.frontend.frames import Frame
from explorer.frontend.loops import new_flag
from explorer.frontend.python_builtins import REPLACEMENTS
from explorer.frontend.signatures import conform, conform_loosely, result_type, zeros_of
from explorer.frontend.text import Text
from explorer.ir import Function, Value, ops
from explorer.language import (
    NUMBERS,
    ArrayView,
    CompoundType,
    FieldBase,
    Func,
    Grid,
    MatrixType,
    Parameter,
    Struct,
    Traced,
    as_value,
    describe,
    dtype_of,
    functions,
    iteration,
    shape_text,
    typed_literal,
    values,
)
from explorer.language.scope import scalar_type
from explorer.typeir import Scalar

MAX_INLINING_DEPTH = 40


@handles(ast.Call)
def _call(c: Compiler, node: ast.Call) -> Any:
    callee = _callee(c, node.func)
    inner = getattr(callee, "__func__", callee)
    by_place = isinstance(inner, Func) or getattr(inner, "takes_places", False) is True

    def compile(argument: ast.expr) -> Any:
        # Unlike `evaluate`, this leaves it to the callee how much of a Python value is watched.
        return c.place(argument) if by_place else values.read(c.place(argument))

    outer_depth = c.static_depth
    if callee is iteration.static:
        c.static_depth += 1
    args = spread_out(c, node.args, compile)
    kwargs: dict[str, Any] = {}
    for keyword in node.keywords:
        value = keyword.value
        kwargs.update({keyword.arg: compile(value)} if keyword.arg else c.evaluate(value))
    c.static_depth = outer_depth

    if callee is super and not args and c.frame.marked.is_method:
        # Python would look for these two in its own frame, which is the compiler's.
        names = ["__class__", *c.frame.marked.signature.parameters][:2]
        args = [c.frame.look_up(name, c.captures) for name in names]
    if callee is getattr and len(args) == 2:
        return attribute(c, *args)
    if not isinstance(inner, Func) and callee is not super:
        c.captures.call(callee, args, kwargs)
    if isinstance(callee, Scalar):
        return _scalar_call(scalar_type(callee), *args, **kwargs)
    if not callable(callee):
        raise KernelTypeError(f"{describe(callee)} cannot be called")
    try:
        return REPLACEMENTS.get(id(callee), callee)(*args, **kwargs)
    except TypeError as error:
        if not isinstance(error, ExplorerError):
            _explain_refusal(callee, args)
        raise


def _explain_refusal(callee: Any, args: list[Any]) -> None:
    """Raise a better error for the calls that people bring along from NumPy, if this is one."""
    if isinstance(callee, np.ufunc) and values.is_run_time(args):
        raise KernelTypeError(
            f"NumPy's `{callee.__name__}` cannot take a value that is only known at run time",
            help="use the kernel's own functions, such as `ex.sin` for `np.sin`",
        )
    if callee is len and args and isinstance(args[0], FieldBase | ArrayView):
        raise KernelTypeError(f"{describe(args[0])} has no `len`", help="use its `.shape[0]`")


def _callee(c: Compiler, node: ast.expr) -> Any:
    if not isinstance(node, ast.Attribute):
        return c.place(node)
    owner = c.place(node.value)
    if isinstance(owner, str) and node.attr == "format":
        c.captures.use(format)
        return partial(Text.from_braces, owner)
    # A method may use each entry many times, so read them once.
    with c.pointing_at(node):
        is_reader = isinstance(owner, Grid) and node.attr != "fill"
        return attribute(c, values.read(owner) if is_reader else owner, node.attr)


def _scalar_call(type: Scalar, value: Any) -> Any:
    if isinstance(value, Grid):
        raise KernelSyntaxError(
            f"`{type}(...)` takes a scalar, not {describe(value)}",
            help=f"use `.cast(ex.{type})`",
        )
    is_literal = isinstance(value, NUMBERS) and not isinstance(value, bool)
    return typed_literal(value, type) if is_literal else functions.cast(value, type)


def call_func(c: Compiler, function: Func, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    arguments = function.bind(args, kwargs)
    c.captures.entering(function.function)
    for parameter in function.parameters:
        value = arguments[parameter.name]
        if parameter.kind != "template" and is_container(value):
            c.captures.use(value)  # It is copied.
    return (_call_real if function.is_real else _inline)(c, function, arguments)


@contextmanager
def _entered(c: Compiler, frame: Frame) -> Iterator[None]:
    if c.call_depth >= MAX_INLINING_DEPTH:
        raise CompileError(
            f"calls of `{frame.marked.name}` nest more than {MAX_INLINING_DEPTH} deep",
            help="a `func` is inlined, so its recursion must end under `if ex.static(...)`; "
            "for run-time recursion, use `@ex.real_func`",
        )
    outer = c.frame, c.static_depth
    c.frame, c.static_depth, c.call_depth = frame, 0, c.call_depth + 1
    try:
        yield
    finally:
        (c.frame, c.static_depth), c.call_depth = outer, c.call_depth - 1


def _checked_array(function: Func, parameter: Parameter, value: Any) -> ArrayView:
    wanted = parameter.type
    if (
        not isinstance(value, ArrayView)
        or wanted.dtype not in (None, value.dtype)
        or wanted.ndim not in (None, value.symbol.ndim)
        or not wanted.admits(value.element_shape)
    ):
        raise KernelTypeError(
            f"parameter `{parameter.name}` of `{function.name}` takes an array of the type "
            "that its annotation gives"
        )
    return value


def _check_shape(function: Func, parameter: Parameter, value: Any) -> None:
    wanted = parameter.type
    if isinstance(wanted, MatrixType) and not (
        isinstance(value, Grid) and wanted.admits(value.shape)
    ):
        raise KernelSyntaxError(
            f"parameter `{parameter.name}` of `{function.name}` takes "
            f"{shape_text(wanted.shape)}, not {describe(value)}"
        )


def _inline(c: Compiler, function: Func, arguments: dict[str, Any]) -> Any:
    frame = Frame(function, "func", c.span)
    for number, parameter in enumerate(function.parameters):
        name, value = parameter.name, arguments[parameter.name]
        is_self = number == 0 and function.is_method and isinstance(value, Struct)
        if parameter.kind == "array":
            value = _checked_array(function, parameter, value)
        elif parameter.kind == "value":
            _check_shape(function, parameter, value)
            value = values.new_variable(conform_loosely(value, parameter.type), name)
        elif parameter.kind == "any" and not is_self:
            value = values.new_variable(values.read(value), name)
        frame.bind(name, value)
    with _entered(c, frame):
        c.statements(function.text.tree.body)
    need_return(frame, result_type(function, required=False))
    return frame.result


def need_return(frame: Frame, declared: Any) -> None:
    if declared is not None and not frame.returns:
        text = frame.marked.text
        raise KernelSyntaxError(
            f"`{frame.marked.name}` says that it has a result, but never returns one",
            span=text.span(text.tree.returns or text.tree, frame.caller),
            help="add a `return`, or remove the annotation",
        )


def new_parameter(type: Any, name: str, params: list[Value]) -> Any:
    """A value of `type` made of new IR parameters, which are added to `params`."""
    model = zeros_of(type)
    scalars = values.scalars_of(model)
    labels = (
        [f"{name}.{n}" for n in range(len(scalars))] if isinstance(type, CompoundType) else [name]
    )
    made = [Value(dtype_of(each), label) for each, label in zip(scalars, labels, strict=False)]
    params += made
    return values.with_scalars(model, map(Traced, made))


def _call_real(c: Compiler, function: Func, arguments: dict[str, Any]) -> Any:
    """References are copied in and come back as extra results, so no address ever escapes."""
    parameters = function.parameters
    fixed: dict[str, Any] = {}
    operands: list[Value] = []
    by_reference = []
    for parameter in parameters:
        name, value = parameter.name, arguments[parameter.name]
        if parameter.kind == "array":
            fixed[name] = _checked_array(function, parameter, value)
        elif parameter.kind == "template":
            if values.is_run_time(value):
                raise KernelTypeError(
                    f"template parameter `{name}` of a real_func needs a compile-time value",
                    help=f"to change the caller's variable, annotate it `{name}: ex.ref(...)`",
                )
            fixed[name] = value
        else:
            operands += map(as_value, values.scalars_of(conform(value, parameter.type)))
            if parameter.kind == "reference":
                by_reference.append((value, zeros_of(parameter.type)))

    key = fingerprint((function, fixed), [])
    if key not in c.function_names:
        twins = sum(name.partition(".")[0] == function.name for name in c.function_names.values())
        c.function_names[key] = f"{function.name}.{twins}" if twins else function.name
        _define_real(c, function, c.function_names[key], parameters, fixed)

    declared = result_type(function)
    model = (zeros_of(declared), [zeros for _, zeros in by_reference])
    results = [Value(dtype_of(each)) for each in values.scalars_of(model)]
    c.emit(ops.CALL, operands, results, c.function_names[key])
    result, changed = values.with_scalars(model, map(Traced, results))
    for (target, _), value in zip(by_reference, changed, strict=True):
        values.assign(target, value)
    return None if declared is None else result


def _define_real(
    c: Compiler, function: Func, name: str, parameters: list[Parameter], fixed: dict[str, Any]
) -> None:
    frame, declared = Frame(function, "real_func"), result_type(function)
    params: list[Value] = []
    given = {
        p.name: new_parameter(p.type, p.name, params) for p in parameters if p.name not in fixed
    }

    def body(*_: Value) -> list[Value]:
        c.span = function.text.span(function.text.tree)
        variables = {key: values.new_variable(value, key) for key, value in given.items()}
        for key, value in (fixed | variables).items():
            frame.bind(key, value)
        frame.result = values.new_variable(zeros_of(declared), "result")
        frame.exits.skipping = new_flag("returned")
        c.statements(function.text.tree.body)
        changed = [variables[p.name] for p in parameters if p.kind == "reference"]
        return list(map(as_value, values.scalars_of((frame.result, changed))))

    with c.at_run_time(), _entered(c, frame):
        region = c.region(params, body)
    need_return(frame, declared)
    c.functions.append(Function(name, region, function.text.span(function.text.tree)))
