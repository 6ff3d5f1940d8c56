"""Turns a kernel into a program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextvars import copy_context
from typing import Any, NamedTuple

from explorer.errors import CompileError
from explorer.frontend.calls import call_func, need_return, new_parameter
from explorer.frontend.captures import Guard, Handle
from explorer.frontend.compiler import Compiler
from explorer.frontend.frames import Frame
from explorer.frontend.signatures import result_type
from explorer.ir import ArraySymbol, Function, Program, Region, Value
from explorer.language import ArrayView, Marked, Parameter, Traced, as_value, scope, values


class Translation(NamedTuple):
    """A program, the field or node behind each of its symbols, and when it stops being valid."""

    program: Program
    targets: tuple[Any, ...]
    guards: tuple[Guard, ...]
    anchors: tuple[Handle, ...]


def translate(
    kernel: Marked, parameters: Sequence[Parameter], fixed: Mapping[str, Any]
) -> Translation:
    """Turn a kernel into IR. `fixed` has each template's value and each array's symbol."""
    # Leaving a context cannot be interrupted, so Python is never left "inside a kernel".
    return copy_context().run(_translate, kernel, parameters, fixed)


def _translate(
    kernel: Marked, parameters: Sequence[Parameter], fixed: Mapping[str, Any]
) -> Translation:
    c, text = Compiler(call_func), kernel.text
    c.frame = frame = Frame(kernel, "kernel")
    c.span = span = text.span(text.tree)
    params: list[Value] = []
    scalars_before: list[int] = []
    scope.active.set(c)
    scope.diverted.set(True)
    try:
        c.captures.entering(kernel.function)
        for name, kind, type in parameters:
            if kind == "value":
                value = new_parameter(type, name, params)
                value = value if isinstance(value, Traced) else values.new_variable(value, name)
            elif kind == "array":
                value = ArrayView(fixed[name], type.clamps)
                scalars_before.append(len(params))
            else:
                value = fixed[name]
                c.captures.template(name, value)
            frame.bind(name, value, "an argument of the kernel")
        c.statements(text.tree.body)
        declared = result_type(kernel)
        need_return(frame, declared)
        results = [] if declared is None else list(map(as_value, values.scalars_of(frame.result)))
    except RecursionError:
        raise too_deep(kernel) from None

    arrays: list[ArraySymbol] = [fixed[name] for name, kind, _ in parameters if kind == "array"]
    function = Function(kernel.name, Region(tuple(params), tuple(c.ops), tuple(results)), span)
    symbols = tuple(c.symbols.values())
    program = Program(function, tuple(c.functions), symbols, tuple(arrays), tuple(scalars_before))
    return Translation(program, tuple(c.targets), *c.captures.finish())


def too_deep(kernel: Marked) -> CompileError:
    return CompileError(
        f"`{kernel.name}` nests too deeply to compile",
        span=kernel.text.span(kernel.text.tree),
        help="a `func` is inlined, so its recursion must end under `if ex.static(...)`; "
        "split very long expressions and `elif` chains",
    )
