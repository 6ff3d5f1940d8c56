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
        *,
        needs_grad: bool | None = None,
        boundary: str = "unsafe",
    ) -> None:
        if boundary not in ("unsafe", "clamp"):
            raise KernelTypeError(f'`boundary` is "unsafe" or "clamp", not {boundary!r}')
        self.element = dtype
        self.ndim = ndim
        self.clamps = boundary == "clamp"
        self.element_shape = dtype.shape if isinstance(dtype, MatrixType) else None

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
