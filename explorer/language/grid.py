"""The container under `Matrix`: scalars in a shape, with indexing, slices and swizzles."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from explorer.errors import (
    ArgumentError,
    BoundsError,
    KernelIndexError,
    KernelSyntaxError,
    KernelTypeError,
    MemberError,
    counted,
    did_you_mean,
)
from explorer.ir import const
from explorer.language import arithmetic
from explorer.language.references import Reference, checked_position, pick
from explorer.language.scope import in_kernel, scalar_type
from explorer.language.traced import Operators, Traced, describe, dtype_of, promoted
from explorer.typeir import Float, Scalar

MAX_ENTRIES = 4096
SEQUENCES = (list, tuple, np.ndarray)
_SWIZZLES = ("xyzw", "rgba", "stpq")
Shape = tuple[int, ...]
ShapeError = KernelTypeError.also(ValueError)


def checked_shape(*sizes: Any) -> Shape:
    if not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
        raise KernelTypeError("the size of a vector or matrix must be a constant whole number")
    if math.prod(map(int, sizes)) > MAX_ENTRIES:
        raise KernelTypeError(
            f"a vector or matrix holds at most {MAX_ENTRIES:,} scalars", help="use a field instead"
        )
    return tuple(map(int, sizes))


def shape_text(shape: Shape) -> str:
    return f"a vector of {shape[0]}" if len(shape) == 1 else f"a {shape[0]}×{shape[1]} matrix"


def unnest(data: Any) -> tuple[list[Any], Shape]:
    """The scalars and the shape of a list, a list of rows, an array or a grid."""
    if isinstance(data, Grid):
        return list(data.entries), data.shape
    if not isinstance(data, (*SEQUENCES, range)) or (
        isinstance(data, np.ndarray) and not data.ndim
    ):
        raise KernelTypeError(f"a vector or matrix is made from a list, not {describe(data)}")
    checked_shape(len(data))
    items = data.tolist() if isinstance(data, np.ndarray) else list(data)
    nested = [isinstance(item, (*SEQUENCES, Grid)) for item in items]
    if not any(nested):
        return items, (len(items),)
    rows = [unnest(item) for item in items] if all(nested) else []
    if len({shape for _, shape in rows}) != 1 or len(rows[0][1]) != 1:
        raise ShapeError("the rows of a matrix must be lists of scalars, all of one length")
    return [entry for row, _ in rows for entry in row], checked_shape(len(rows), *rows[0][1])


def converted(entry: Any, type: Scalar) -> Any:
    """A scalar in a stated type. An integer literal may be as large as that type allows."""
    if in_kernel() and isinstance(entry, int) and not isinstance(type, Float) and type.bits > 1:
        return Traced(const(entry, type))
    return arithmetic.cast(entry, type)


def unified(entries: list[Any]) -> list[Any]:
    """Scalars brought to one type. Numbers stay numbers if all of them are."""
    types = list(map(dtype_of, entries))
    if all(entry.__class__ is Traced and entry.dtype is types[0] for entry in entries):
        return entries
    if any(isinstance(entry, Traced) for entry in entries):
        type = promoted(*types)
        return [arithmetic.cast(entry, type) for entry in entries]
    if any(isinstance(type, Float) for type in types):
        return [float(entry) for entry in entries]
    return [(bool if all(t.bits == 1 for t in types) else int)(entry) for entry in entries]


class Grid(Operators):
    """Scalars in the shape of a vector or a matrix. `entries` lists them row by row."""

    __slots__ = ("dtype", "entries", "on_write", "shape")
    entries: list[Any]
    shape: Shape
    dtype: Scalar | None
    # In Python, lets `field[i].x = 1` reach the field, and `m[0, :][1] = 1` the matrix.
    on_write: Callable[[int, Any], None] | None

    def __init__(self, arr: Any, dt: Any = None) -> None:
        entries, shape = unnest(arr)
        type = None if dt is None else scalar_type(dt)
        entries = [converted(entry, type) for entry in entries] if type else unified(entries)
        self._fill_in(entries, shape, type)

    def _fill_in(self, entries: list[Any], shape: Shape, dtype: Scalar | None) -> None:
        assign = object.__setattr__  # Our own takes other names for swizzles, and is slower.
        assign(self, "entries", entries)
        assign(self, "shape", shape)
        assign(self, "dtype", dtype)
        assign(self, "on_write", None)

    @classmethod
    def of(cls, entries: Sequence[Any], shape: Shape, dtype: Scalar | None = None) -> Self:
        """Wrap scalars that already have one type."""
        grid = object.__new__(cls._class_for(shape))
        grid._fill_in(list(entries), shape, scalar_type(dtype) if dtype else None)
        return grid

    @classmethod
    def _class_for(cls, shape: Shape) -> type[Self]:
        return cls

    @property
    def n(self) -> int:
        """The number of rows, or a vector's length."""
        return self.shape[0]

    @property
    def m(self) -> int:
        """The number of columns; 1 for a vector."""
        return self.shape[1] if len(self.shape) == 2 else 1

    @property
    def ndim(self) -> int:
        """1 for a vector, and 2 for a matrix."""
        return len(self.shape)

    @property
    def _description(self) -> str:
        return shape_text(self.shape)

    def get_shape(self) -> Shape:
        """The length or the rows and columns, as a tuple."""
        return self.shape

    def element_type(self) -> Scalar:
        return self.dtype or promoted(*map(dtype_of, self.entries or [0]))

    # Indexing

    def _select(self, key: Any) -> tuple[list[Any], Shape]:
        """The positions in `entries` that an index or slices pick, and their shape."""
        keys = tuple(key.entries) if isinstance(key, Grid) else key
        keys = tuple(keys) if isinstance(keys, list | tuple) else (keys,)
        if len(keys) != self.ndim:
            raise KernelIndexError.also(AssertionError)(
                f"{self._description} takes {counted(self.ndim, 'index', 'indices')}, "
                f"but is given {len(keys)}",
                help="for a whole row, write `m[i, :]`" if self.ndim == 2 else None,
            )
        axes = [self._axis(each, size) for each, size in zip(keys, self.shape, strict=True)]
        shape = tuple(len(axis) for axis, k in zip(axes, keys, strict=True) if isinstance(k, slice))
        if self.ndim == 1:
            return list(axes[0]), shape
        return [row * self.m + column for row, column in itertools.product(*axes)], shape

    def _axis(self, key: Any, size: int) -> Sequence[Any]:
        if isinstance(key, slice):
            if any(isinstance(part, Traced) for part in (key.start, key.stop, key.step)):
                raise KernelSyntaxError("the bounds of a slice must be known at compile time")
            return range(size)[key]
        if in_kernel():
            return [checked_position(key, size, self._description)]
        if not -size <= operator.index(key) < size:
            raise BoundsError(f"index {key} is outside {self._description}")
        return [key % size]

    def __getitem__(self, key: Any) -> Any:
        if key.__class__ is int and len(self.shape) == 1 and 0 <= key < self.shape[0]:
            return self.entries[key]
        positions, shape = self._select(key)
        picked = self._take(positions, shape)
        if shape and not in_kernel():
            picked.on_write = lambda number, value: self._put([positions[number]], (), value)
        return picked

    def __setitem__(self, key: Any, value: Any) -> None:
        self._put(*self._select(key), value)

    def _take(self, positions: list[Any], shape: Shape) -> Any:
        picked = [pick(self.entries, position) for position in positions]
        return self.of(picked, shape, self.dtype) if shape else picked[0]

    def _put(self, positions: Sequence[Any], shape: Shape, value: Any) -> None:
        for position, entry in zip(positions, spread(value, shape), strict=True):
            target = pick(self.entries, position)
            if isinstance(target, Reference):
                target.store(entry)
                continue
            if self.on_write:
                self.on_write(position, entry)
            self.entries[position] = arithmetic.cast(entry, self.dtype) if self.dtype else entry

    def fill(self, val: Any) -> None:
        """Set every entry."""
        self._put(range(len(self.entries)), self.shape, val)

    def _swizzle(self, name: str) -> tuple[list[Any], Shape]:
        letters = next((group for group in _SWIZZLES if set(name) <= set(group)), "")
        if not letters or len(name) > 4 or self.m != 1:
            help = None if name.startswith("_") else did_you_mean(name, dir(self))
            raise MemberError(f"{self._description} has no attribute `{name}`", help=help)
        if any(letters.index(letter) >= self.n for letter in name):
            problem = f"{self._description} has no `{name}`"
            help = f"its components are {', '.join(letters[: self.n])}"
            raise KernelSyntaxError(problem, help=help)
        return [letters.index(letter) for letter in name], (len(name),) if len(name) > 1 else ()

    def __getattr__(self, name: str) -> Any:
        if name in Grid.__slots__:
            raise AttributeError(name)
        return self._take(*self._swizzle(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Grid.__slots__:
            object.__setattr__(self, name, value)
        else:
            self._put(*self._swizzle(name), value)

    # As a Python container

    def __reduce__(self) -> Any:
        """A copy holds the numbers only, and is no longer tied to a field."""
        return self.of, (list(self.entries), self.shape, self.dtype)

    def __len__(self) -> int:
        return self.n

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def to_list(self) -> list[Any]:
        """The entries as a list, or as a list of rows."""
        if self.ndim == 1:
            return list(self.entries)
        return [self.entries[row * self.m : (row + 1) * self.m] for row in range(self.n)]

    def to_numpy(self, keep_dims: bool = False) -> np.ndarray[Any, Any]:
        """A copy of the entries for NumPy. With `keep_dims`, a vector is a column."""
        array = np.array(self.entries, self.dtype.numpy if self.dtype else None)
        return array.reshape((self.n, self.m) if keep_dims else self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ArgumentError(
                f"NumPy cannot share the entries of {self._description}",
                help="leave out `copy=False`, and write to the vector or matrix itself",
            )
        return np.asarray(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        if any(isinstance(entry, Traced) for entry in self.entries):
            return f"<{self._description}>"
        return str(self.to_numpy())


def spread(value: Any, shape: Shape) -> list[Any]:
    """The scalars with which `value` fills a shape: its own, or itself over and over."""
    if not isinstance(value, (*SEQUENCES, Grid)):
        dtype_of(value)
        return [value] * math.prod(shape)
    entries, own = unnest(value)
    if own != shape:
        wanted = shape_text(shape) if shape else "a scalar"
        raise ShapeError(
            f"{wanted} is needed here, not {shape_text(own)}",
            help="a variable keeps the shape of its first value" if in_kernel() else None,
        )
    return entries
