"""What a function's annotations ask of its arguments and its results."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Sequence
from typing import Any

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.language import (
    SEQUENCES,
    Grid,
    Marked,
    MatrixType,
    Parameter,
    convert,
    describe,
    filled,
    functions,
    is_type,
    parameters_of,
    value_type,
    values,
)
from explorer.typeir import Scalar


def kernel_parameters(marked: Marked) -> list[Parameter]:
    for name, declared in marked.signature.parameters.items():
        if declared.default is not inspect.Parameter.empty:
            raise KernelSyntaxError(
                f"parameter `{name}` of a kernel cannot have a default",
                span=marked.span_of_parameter(name),
            )
    return parameters_of(marked, "kernel")


def result_type(marked: Marked, required: bool = True) -> Any:
    """None, a type, or a tuple of types. A `func` may have an annotation that is only a comment."""
    annotation = marked.annotations.get("return")
    if typing.get_origin(annotation) is tuple:
        annotation = typing.get_args(annotation)
    parts = tuple(annotation) if isinstance(annotation, list | tuple) else (annotation,)
    if all(map(is_type, parts)):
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


def _several(value: Any, count: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) != count:
        raise KernelTypeError(f"{count} values are needed here, not {describe(value)}")
    return value


def conform(value: Any, type: Any) -> Any:
    """Convert an argument or a result. Unlike assignment, this never spreads a scalar."""
    if isinstance(type, tuple):
        return tuple(map(conform, _several(value, len(type)), type))
    type = value_type(type)
    if isinstance(type, MatrixType) and not isinstance(value, (Grid, *SEQUENCES)):
        raise KernelTypeError(f"a vector or matrix is needed here, not {describe(value)}")
    return convert(values.read(value), type)


def conform_loosely(value: Any, type: Any) -> Any:
    """A `func`'s way: a scalar type converts each entry, and other types convert nothing."""
    if isinstance(type, tuple):
        return tuple(map(conform_loosely, _several(value, len(type)), type))
    type, value = value_type(type), values.read(value)
    return functions.cast(value, type) if isinstance(type, Scalar) else value
