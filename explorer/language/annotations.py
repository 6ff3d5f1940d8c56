"""The annotations that say how a parameter is passed."""

from __future__ import annotations

from typing import Any

from explorer.errors import KernelTypeError
from explorer.language.compound import MatrixType
from explorer.language.scope import scalar_type
from explorer.typeir import Scalar


class Template:
    """A parameter that is fixed at compile time: a field, a constant, or a caller's variable."""


class ByReference:
    """A parameter of a `real_func` whose changes the caller sees."""

    def __init__(self, type: Any) -> None:
        self.type = type


class ArrayType:
    """A parameter that takes an ndarray or a NumPy array, without copying it.

    `dtype` is the element's type, which may be a vector or matrix; `ndim` counts the other axes.
    What is left out is taken from the argument.
    """

    def __init__(
        self,
        dtype: Any = None,
        ndim: int | None = None,
        element_dim: int | None = None,
        element_shape: tuple[int, ...] | None = None,
        *,
        needs_grad: bool | None = None,
        boundary: str = "unsafe",
    ) -> None:
        if boundary not in ("unsafe", "clamp"):
            raise KernelTypeError(f'`boundary` is "unsafe" or "clamp", not {boundary!r}')
        if element_dim not in (None, 0, 1, 2) or len(element_shape or ()) > 2:
            raise KernelTypeError.also(ValueError)("an element has at most 2 axes")
        if (element_dim or element_shape) and not isinstance(dtype, MatrixType):
            dtype = MatrixType(tuple(element_shape or [None] * (element_dim or 0)), dtype)
        self.element = dtype
        self.ndim = ndim
        self.clamps = boundary == "clamp"
        self.element_shape = dtype.shape if isinstance(dtype, MatrixType) else None

    def admits(self, element_shape: tuple[int, ...]) -> bool:
        return not isinstance(self.element, MatrixType) or self.element.admits(element_shape)

    @property
    def dtype(self) -> Scalar | None:
        if isinstance(self.element, MatrixType):
            return self.element.dtype if self.element.has_dtype else None
        return None if self.element is None else scalar_type(self.element)


def template() -> Any:
    """Annotates a parameter that is fixed at compile time, such as a field."""
    return Template()


def ref(type: Any) -> Any:
    """Annotates a parameter of a `real_func` that is passed by reference."""
    return ByReference(type)
