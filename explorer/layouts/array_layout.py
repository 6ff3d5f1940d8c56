"""Where the elements of an array or a tensor are: a start, and a stride for each axis."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from explorer.display import Displayable
from explorer.errors import LayoutError

Array = np.ndarray[Any, Any]
# What libraries raise when they will not share.
REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True, repr=False)
class ArrayLayout(Displayable):
    """Element (i, j) starts `offset + i * strides[0] + j * strides[1]` bytes into its buffer.

    The buffer has `size` bytes, and is that of the array which this one is a view of, if known.
    """

    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    size: int

    @property
    def order(self) -> tuple[int, ...]:
        """The axes that move through memory, from the longest stride to the shortest."""
        moving = [axis for axis, n in enumerate(self.shape) if n > 1 and self.strides[axis]]
        return tuple(sorted(moving, key=lambda axis: -abs(self.strides[axis])))

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements follow one another in C's order, with the last axis fastest."""
        axes = [axis for axis, n in enumerate(self.shape) if n > 1]
        return 0 in self.shape or all(
            self.strides[axis] == self.itemsize * math.prod(self.shape[axis + 1 :]) for axis in axes
        )

    def gap(self, axis: int) -> int:
        """The bytes that a step along an axis skips, past all that the shorter strides cover.

        It is negative if the steps overlap or interleave.
        """
        inner = self.order[self.order.index(axis) + 1 :]
        covered = self.itemsize + sum(abs(self.strides[a]) * (self.shape[a] - 1) for a in inner)
        return abs(self.strides[axis]) - covered

    def locate(self, index: Sequence[int]) -> int:
        """The offset in the buffer of one element."""
        try:
            np.broadcast_to(0, self.shape)[(entries := tuple(map(operator.index, index)))]
            axes = list(zip(entries, self.shape, self.strides, strict=True))
        except (IndexError, TypeError, ValueError):
            raise LayoutError(f"{index!r} is not an index of shape {self.shape}") from None
        return self.offset + sum(i % size * stride for i, size, stride in axes)


def shared_by_dlpack(tensor: Any) -> Array:
    """Another library's memory, never copied. It may raise one of `REFUSALS`."""
    if getattr(tensor, "requires_grad", False):
        tensor = tensor.detach()  # The same memory. PyTorch will not export the original.
    try:
        return np.from_dlpack(tensor, copy=False)
    except TypeError:
        # A library from before DLPack had `copy` does not know the word, and always shares.
        return np.from_dlpack(tensor)


def buffer_bounds(array: Array) -> tuple[int, int]:
    """The addresses at which the memory that an array is a view of starts and ends."""
    low, high = byte_bounds(array) if array.size else (array.ctypes.data,) * 2
    owner = array.base
    while owner is not None:
        if isinstance(owner, np.ndarray) and owner.size:
            low, high = min(low, byte_bounds(owner)[0]), max(high, byte_bounds(owner)[1])
        owner = getattr(owner, "base", None)
    return low, high


def is_array(thing: object) -> bool:
    """Whether it is an array or a tensor. An array of records stands for the type of one."""
    if isinstance(thing, np.ndarray):
        return thing.dtype.names is None
    return hasattr(thing, "__dlpack__") and not isinstance(thing, type)


def array_layout(thing: Any) -> ArrayLayout:
    try:
        if hasattr(thing, "untyped_storage"):
            return _of_torch(thing)
        array = getattr(thing, "numpy_view", thing)
        array = array if isinstance(array, np.ndarray) else shared_by_dlpack(array)
    except REFUSALS as error:
        raise LayoutError(f"this `{type(thing).__name__}` shows no strides: {error}") from None
    low, high = buffer_bounds(array)
    start = array.ctypes.data - low
    facts = (str(array.dtype), array.itemsize, array.shape, array.strides)
    return ArrayLayout(*facts, start, high - low)


def _of_torch(tensor: Any) -> ArrayLayout:
    """It tells more than DLPack does: what it is a view of, on any device and for any type."""
    width, size = tensor.element_size(), tensor.untyped_storage().nbytes()
    strides = tuple(width * stride for stride in tensor.stride())
    dtype = str(tensor.dtype).removeprefix("torch.")
    start = width * tensor.storage_offset()
    return ArrayLayout(dtype, width, tuple(tensor.shape), strides, start, size)
