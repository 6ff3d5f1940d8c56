"""Reads from a function's annotations how each of its parameters is passed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from explorer.errors import KernelSyntaxError
from explorer.language.annotations import ArrayType, ByReference, Template
from explorer.language.compound import CompoundType, MatrixType
from explorer.typeir import Type

if TYPE_CHECKING:
    from explorer.language.markers import Marked


class Parameter(NamedTuple):
    """A parameter, passed as a "value", "template", "array", "reference" or, unannotated, "any"."""

    name: str
    kind: str
    type: Any = None


def is_type(annotation: Any) -> bool:
    return isinstance(annotation, Type | CompoundType) or any(
        annotation is builtin for builtin in (int, float, bool)
    )


def parameters_of(marked: Marked, kind: str) -> list[Parameter]:
    """The parameters of a "kernel", "real_func" or "func". Only a func's need no annotations."""
    return [
        _parameter(marked, kind, name, is_first=number == 0)
        for number, name in enumerate(marked.signature.parameters)
    ]


def _parameter(marked: Marked, kind: str, name: str, is_first: bool) -> Parameter:
    annotation = marked.annotations.get(name)
    if isinstance(annotation, Template):
        return Parameter(name, "template")
    if isinstance(annotation, ArrayType):
        return Parameter(name, "array", annotation)
    if isinstance(annotation, ByReference) and kind != "kernel":
        return Parameter(name, "reference", annotation.type)
    if isinstance(annotation, MatrixType) and annotation.is_open and kind != "func":
        raise KernelSyntaxError(
            f"parameter `{name}` of {kind} `{marked.name}` needs a size and a type for its entries",
            span=marked.span_of_parameter(name),
            help="write, for example, `ex.types.vector(3, ex.f32)`",
        )
    if is_type(annotation):
        return Parameter(name, "value", annotation)
    if annotation is None:
        if is_first and (name == "self" or (marked.is_method and kind != "func")):
            return Parameter(name, "template")
        if kind == "func":
            return Parameter(name, "any")
    problem = "needs an annotation" if annotation is None else "is annotated with no type of ours"
    raise KernelSyntaxError(
        f"parameter `{name}` of {kind} `{marked.name}` {problem}",
        span=marked.span_of_parameter(name),
        help=f"write `{name}: ex.f32` for a number, `{name}: ex.template()` for a field or "
        f"`{name}: ex.types.ndarray()` for an array",
    )
