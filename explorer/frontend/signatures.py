"""Reads a function's annotations: how each parameter is passed, and what comes back."""

from __future__ import annotations

import inspect
import typing
from typing import Any, NamedTuple

from explorer.errors import KernelSyntaxError, KernelTypeError, Span
from explorer.language import values
from explorer.language.annotations import ArrayType, ByReference, Template
from explorer.language.compound import CompoundType, MatrixType, convert, filled, value_type
from explorer.language.grid import SEQUENCES, Grid
from explorer.language.markers import Marked
from explorer.language.traced import describe
from explorer.typeir import Type


class Parameter(NamedTuple):
    """`kind` is "value", "template", "array", "reference" or, with no annotation, "any"."""

    name: str
    kind: str
    type: Any = None


def _is_type(annotation: Any) -> bool:
    return isinstance(annotation, Type | CompoundType) or any(
        annotation is builtin for builtin in (int, float, bool)
    )


def _span(marked: Marked, name: str) -> Span:
    arguments = marked.text.tree.args
    every = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    return marked.text.span(next((arg for arg in every if arg.arg == name), marked.text.tree))


def parameters_of(marked: Marked) -> list[Parameter]:
    found = []
    for number, (name, declared) in enumerate(marked.signature.parameters.items()):
        if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
            raise KernelSyntaxError(
                f"`{marked.name}` cannot take `*args` or `**kwargs`",
                span=_span(marked, name),
                help="name each parameter, or pass a tuple as an `ex.template()`",
            )
        annotation = marked.annotations.get(name)
        if isinstance(annotation, Template) or (number == 0 and name == "self" and not annotation):
            found.append(Parameter(name, "template"))
        elif isinstance(annotation, ArrayType):
            found.append(Parameter(name, "array", annotation))
        elif isinstance(annotation, ByReference):
            found.append(Parameter(name, "reference", annotation.type))
        elif _is_type(annotation):
            found.append(Parameter(name, "value", annotation))
        else:
            found.append(Parameter(name, "any"))
    return found


def typed_parameters(marked: Marked, kind: str) -> list[Parameter]:
    """The parameters of a kernel or a `real_func`, every one of which must say how it is passed."""
    parameters = parameters_of(marked)
    owner = marked.function.__qualname__.rpartition(".")[0]
    if parameters and parameters[0].kind == "any" and owner and not owner.endswith("<locals>"):
        parameters[0] = parameters[0]._replace(kind="template")  # A method's instance or class.
    for name, how, _ in parameters:
        if how == "any" or (how, kind) == ("reference", "kernel"):
            problem = "has an annotation that is no type of ours"
            raise KernelSyntaxError(
                f"parameter `{name}` of {kind} `{marked.name}` "
                + (problem if name in marked.annotations else "needs an annotation"),
                span=_span(marked, name),
                help=f"write `{name}: ex.f32` for a number, `{name}: ex.template()` for a field or "
                f"`{name}: ex.types.ndarray()` for an array",
            )
    return parameters


def kernel_parameters(marked: Marked) -> list[Parameter]:
    for name, declared in marked.signature.parameters.items():
        if declared.default is not inspect.Parameter.empty:
            raise KernelSyntaxError(
                f"parameter `{name}` of a kernel cannot have a default", span=_span(marked, name)
            )
    return typed_parameters(marked, "kernel")


def result_type(marked: Marked, required: bool = True) -> Any:
    """None, a type, or a tuple of types. A `func` may have an annotation that is only a comment."""
    annotation = marked.annotations.get("return")
    if typing.get_origin(annotation) is tuple:
        annotation = typing.get_args(annotation)
    parts = tuple(annotation) if isinstance(annotation, list | tuple) else (annotation,)
    if all(map(_is_type, parts)):
        types = tuple(map(value_type, parts))
        return types if isinstance(annotation, list | tuple) else types[0]
    if annotation is not None and required:
        raise KernelSyntaxError(
            f"the result of `{marked.name}` has an annotation that is no type of ours",
            span=marked.text.span(marked.text.tree.returns or marked.text.tree),
            help="use a scalar, vector, matrix or struct type, or `tuple[...]` of them",
        )
    return None


def zeros_of(type: Any) -> Any:
    """A model of a value of this type, or of a tuple of types."""
    if isinstance(type, tuple):
        return tuple(map(zeros_of, type))
    return () if type is None else filled(value_type(type), 0)


def conform(value: Any, type: Any) -> Any:
    """Convert an argument or a result. Unlike assignment, this never spreads a scalar."""
    if isinstance(type, tuple):
        if not isinstance(value, list | tuple) or len(value) != len(type):
            raise KernelTypeError(f"{len(type)} values are needed here, not {describe(value)}")
        return tuple(map(conform, value, type))
    type = value_type(type)
    if isinstance(type, MatrixType) and not isinstance(value, (Grid, *SEQUENCES)):
        raise KernelTypeError(f"a vector or matrix is needed here, not {describe(value)}")
    if isinstance(type, MatrixType) and not type.has_dtype:
        return value
    return convert(values.read(value), type)
