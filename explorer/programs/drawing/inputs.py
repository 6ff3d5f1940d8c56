"""Whatever a program gives a window, as checked NumPy arrays. Fields are only ever read."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explorer.errors import ArgumentError

Array = NDArray[Any]
_LONGEST_SIDE = 16384


def array_of(value: Any, name: str) -> Array:
    """The numbers in a field, ndarray, vector, array or sequence."""
    try:
        array = np.asarray(value.to_numpy() if hasattr(value, "to_numpy") else value)
    except ValueError:
        raise ArgumentError(f"`{name}` has rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"`{name}` must hold numbers, and this {type(value).__name__} does not")
    return array


def floats(value: Any, name: str) -> Array:
    return array_of(value, name).astype(np.float32, copy=False)


def number(value: Any, name: str) -> float:
    array = array_of(value, name)
    if array.size != 1:
        raise ArgumentError(f"`{name}` must be one number, not {array.size}")
    return float(array.item())


def point(value: Any, name: str, size: int = 2) -> Array:
    """The first `size` components of one vector."""
    array = floats(value, name).ravel()
    if len(array) < size:
        raise ArgumentError(f"`{name}` needs {size} components, and has {len(array)}")
    return array[:size]


def rows(value: Any, name: str, *widths: int) -> Array:
    """A list of vectors, each with one of these numbers of components."""
    array = floats(value, name)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.shape == (0,):
        return array.reshape(0, widths[0])
    if array.ndim != 2 or array.shape[1] not in widths:
        shapes = " or ".join(f"(n, {width})" for width in widths)
        raise ArgumentError(f"`{name}` must have the shape {shapes}, not {array.shape}")
    return array


def one_each(array: Array, name: str, *shape: int) -> Array:
    """A value for each of `shape[0]` things, given one for each or one for all."""
    if array.shape not in (shape, shape[1:]):
        raise ArgumentError(f"`{name}` must have the shape {shape}, not {array.shape}")
    return np.broadcast_to(array, shape)


def indices_into(count: int, value: Any, name: str) -> Array:
    """A flat list of positions in something that has `count` items."""
    array = array_of(value, name).ravel()
    if array.size and array.dtype.kind == "f":
        raise ArgumentError(f"`{name}` must hold integers, not {array.dtype}")
    if len(wild := array[(array < 0) | (array >= count)]):
        raise ArgumentError(f"`{name}` holds {wild[0]}, but there are only {count} to choose from")
    return array.astype(np.intp)


def grid(value: Any, name: str, *cell: int) -> Array:
    """A grid with two axes, whose cells have the shape `cell`."""
    array = floats(value, name)
    if array.ndim < 2 or array.shape[2:] != cell or not array.size:
        shape = ", ".join(["width", "height", *map(str, cell)])
        raise ArgumentError(f"`{name}` must have the shape ({shape}), not {array.shape}")
    return array


def sampled_vectors(field: Any, spacing: int) -> tuple[Array, Array]:
    """The places, from 0 to 1, of every few cells, and their vectors. The field's longest is 1."""
    vectors = grid(field, "vector_field", 2)
    if not isinstance(spacing, numbers.Integral) or spacing < 1:
        raise ArgumentError(f"`arrow_spacing` must be a whole number from 1, not {spacing!r}")
    width, height = vectors.shape[:2]
    cells = np.mgrid[0:width:spacing, 0:height:spacing].reshape(2, -1)
    lengths = np.hypot(vectors[:, :, 0], vectors[:, :, 1])
    longest = lengths.max(where=np.isfinite(lengths), initial=1e-16)
    return cells.T / (width, height), vectors[cells[0], cells[1]] / longest


def size_of(res: Any, name: str = "res") -> tuple[int, int]:
    """A window's width and height."""
    sides = array_of((res, res) if isinstance(res, numbers.Real) else res, name)
    if sides.shape != (2,) or not ((sides >= 1) & (sides <= _LONGEST_SIDE)).all():
        raise ArgumentError(
            f"`{name}` is a width and a height from 1 to {_LONGEST_SIDE}, not {res!r}"
        )
    return int(sides[0]), int(sides[1])
