"""Ndarrays: dense arrays that belong to no tree, and are passed to kernels as arguments."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from explorer.display import Displayable
from explorer.errors import ArgumentError, KernelTypeError
from explorer.fields import elements, lending
from explorer.fields.placing import as_tuple
from explorer.language import (
    Matrix,
    MatrixType,
    Shape,
    StructType,
    checked_shape,
    describe,
    spread,
    value_type,
)
from explorer.language.scope import host, in_kernel
from explorer.runtime import memory
from explorer.runtime.diversions import entered
from explorer.runtime.memory import Array
from explorer.runtime.naming import assigned_name
from explorer.runtime.numbers import filler, stored
from explorer.typeir import Quant, Scalar


class Ndarray(Displayable):
    """Scalars, vectors or matrices in C order. NumPy sees its memory without a copy."""

    _description = "an ndarray"

    def __init__(self, dtype: Any, shape: Any) -> None:
        type = value_type(dtype)
        if isinstance(type.dtype if isinstance(type, MatrixType) else type, StructType | Quant):
            raise ArgumentError(
                "an ndarray holds scalars, vectors or matrices",
                help="for structs or quantised types, use a field",
            )
        sizes = as_tuple(shape, 1)
        if not all(isinstance(size, int | np.integer) and 0 <= size < 2**31 for size in sizes):
            raise ArgumentError(f"an ndarray's shape is whole numbers below 2**31, not {shape!r}")
        self.name = assigned_name() or "ndarray"
        self.shape: Shape = tuple(map(int, sizes))
        self.dtype: Scalar = type.dtype if isinstance(type, MatrixType) else type
        self.element_shape: Shape = type.shape if isinstance(type, MatrixType) else ()
        self.n, self.m = (*self.element_shape, 1, 1)[:2]
        whole = self.shape + self.element_shape
        data = memory.zeros(math.prod(whole) * self.dtype.width, f"`{self.name}`")
        self.numpy_view: Array = data.view(self.dtype.numpy).reshape(whole)

    def _writable(self) -> Array:
        for sandbox in entered.get()[-1:]:
            sandbox.will_write(self.numpy_view)
        return self.numpy_view

    def _index(self, key: Any) -> Shape:
        if in_kernel():
            raise KernelTypeError(
                f"a kernel cannot capture the ndarray `{self.name}`",
                help="pass it as an argument, annotated `ex.types.ndarray()`",
            )
        return elements.checked_index(self.name, key, self.shape, (0,) * len(self.shape))

    def _element(self, value: Any, check: Any) -> Array:
        numbers = [
            check(n, self.dtype, f"`{self.name}`") for n in spread(value, self.element_shape)
        ]
        return np.array(numbers, self.dtype.numpy).reshape(self.element_shape)

    def __getitem__(self, key: Any) -> Any:
        index = self._index(key)
        if not self.element_shape:
            return self.numpy_view[index].item()
        flat = self.numpy_view[index].reshape(-1)

        def write(number: int, value: Any) -> None:
            self._writable()
            flat[number] = stored(value, self.dtype, f"`{self.name}`")

        element = Matrix.of(flat.tolist(), self.element_shape, self.dtype)
        element.on_write = write
        return element

    def __setitem__(self, key: Any, value: Any) -> None:
        self._writable()[self._index(key)] = self._element(value, stored)

    def __iter__(self) -> Iterator[Any]:
        # Left to itself, Python would take the error for a wrong number of indices as the end.
        if len(self.shape) != 1:
            raise KernelTypeError(
                f"Python can loop over `{self.name}` only if it has one axis",
                help=f"use `{self.name}.to_numpy()`",
            )
        return (self[index] for index in range(self.shape[0]))

    def fill(self, val: Any) -> None:
        """Set every element."""
        self._writable()[...] = self._element(val, filler)

    def to_numpy(self, *, copy: bool = True) -> Array:
        """A copy of the values, with the element's axes last, or with `copy=False` a view."""
        return self.numpy_view.copy() if copy else np.asarray(self)

    def to_torch(self, device: Any = None, *, copy: bool = True) -> Any:
        """What `to_numpy` gives, for PyTorch."""
        return lending.to_torch(self.to_numpy(copy=copy), device, copy)

    def from_torch(self, arr: Any) -> None:
        """As `from_numpy`, for a tensor of any library that has DLPack."""
        self.from_numpy(lending.from_torch(arr))

    def from_numpy(self, arr: Any) -> None:
        """Take the values of an array of the same shape, converting them to this one's type."""
        values = elements.checked_array(self.name, arr, [self.numpy_view.shape])
        with np.errstate(all="ignore"):
            self._writable()[...] = elements.saturated(values, self.dtype)

    def copy_from(self, other: Ndarray) -> None:
        """Take the values of an ndarray of the same shape."""
        if not isinstance(other, Ndarray):
            raise ArgumentError(f"`copy_from` takes an ndarray, not {describe(other)}")
        self.from_numpy(other.numpy_view)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = np.array(self.numpy_view.view(), dtype, copy=copy)
        if np.may_share_memory(array, self.numpy_view):
            self._writable()  # Whoever has a view may write through it.
        return array

    def __dlpack__(self, **options: Any) -> Any:
        return np.asarray(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return lending.CPU

    def __deepcopy__(self, memo: Any = None) -> Ndarray:
        type = MatrixType(self.element_shape, self.dtype) if self.element_shape else self.dtype
        twin = _of_type(type, self.shape)
        twin.copy_from(self)
        return twin

    __copy__ = __deepcopy__


class ScalarNdarray(Ndarray):
    """An ndarray of numbers."""


class VectorNdarray(Ndarray):
    """An ndarray of vectors."""

    def __init__(self, n: int, dtype: Any, shape: Any) -> None:
        super().__init__(MatrixType(checked_shape(n), dtype), shape)


class MatrixNdarray(Ndarray):
    """An ndarray of matrices."""

    def __init__(self, n: int, m: int, dtype: Any, shape: Any) -> None:
        super().__init__(MatrixType(checked_shape(n, m), dtype), shape)


def _of_type(dtype: Any, shape: Any) -> Ndarray:
    type = value_type(dtype)
    if not isinstance(type, MatrixType):
        return ScalarNdarray(type, shape)
    type.need_closed()
    if type.ndim == 1:
        return VectorNdarray(type.n, type.dtype, shape)
    return MatrixNdarray(type.n, type.m, type.dtype, shape)


def ndarray(dtype: Any, shape: Any = None, needs_grad: bool = False) -> Ndarray:
    """A zeroed array of a scalar, vector or matrix type, or one that a `TensorSpec` describes."""
    if not hasattr(dtype, "__tensor__"):
        if shape is None:
            raise ArgumentError("an ndarray needs a `shape`", help="for one element, pass `()`")
        return _of_type(dtype, shape)
    if shape is not None:
        raise ArgumentError("a tensor spec has its own shape", help="leave out `shape`")
    dtype, shape, name = dtype.__tensor__()
    array = _of_type(dtype, shape)
    array.name = name or array.name
    return array


host.make_ndarray = lambda dtype, element, shape: _of_type(MatrixType(element, dtype), shape)
