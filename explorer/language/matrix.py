"""`Matrix` and `Vector`: small dense values, the same in Python and in a kernel."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from explorer.errors import KernelTypeError
from explorer.language import arithmetic
from explorer.language.grid import (
    SEQUENCES,
    Grid,
    Shape,
    ShapeError,
    checked_shape,
    shape_text,
    unified,
    unnest,
)
from explorer.language.scope import host, in_kernel, scalar_type
from explorer.language.traced import NUMBERS, Traced, describe, dtype_of
from explorer.typeir import u1

_PLAIN_SCALARS = {Traced, int, float}


def elementwise(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply a function of scalars to scalars, or to each entry of vectors, matrices or arrays."""
    kinds = set(map(type, operands))
    if kinds <= _PLAIN_SCALARS:
        return function(*operands)
    if np.ndarray in kinds and not in_kernel() and not kinds & {Matrix, Vector}:
        return np.array(np.asarray(np.frompyfunc(function, len(operands), 1)(*operands)).tolist())
    operands = tuple(as_matrix(x) if isinstance(x, SEQUENCES) else x for x in operands)
    shapes = {each.shape for each in operands if isinstance(each, Grid)}
    if not shapes:
        return function(*operands)
    if len(shapes) > 1:
        raise ShapeError(
            f"cannot combine {' with '.join(map(describe, operands))} entry by entry",
            help="the shapes must be equal; for a matrix product, use `@`",
        )
    (shape,) = shapes
    count = math.prod(shape)
    columns = [x.entries if isinstance(x, Grid) else [x] * count for x in operands]
    return Matrix.of(unified(list(map(function, *columns))), shape)


def operate(name: str, *operands: Any) -> Any:
    return elementwise(partial(arithmetic.apply, name), *operands)


def as_matrix(data: Any) -> Matrix:
    return data if isinstance(data, Matrix) else Matrix.of(*unnest(data))


def _total(terms: Iterable[Any]) -> Any:
    return reduce(operator.add, terms)


def _minor(rows: Sequence[list[Any]], row: int, column: int) -> list[list[Any]]:
    return [each[:column] + each[column + 1 :] for n, each in enumerate(rows) if n != row]


def _determinant(rows: Sequence[list[Any]]) -> Any:
    if len(rows) < 2:
        return rows[0][0] if rows else 1
    total = rows[0][0] * _determinant(_minor(rows, 0, 0))
    for column in range(1, len(rows)):
        term = rows[0][column] * _determinant(_minor(rows, 0, column))
        total = total - term if column % 2 else total + term
    return total


class Matrix(Grid):
    """A small matrix, made from a list of rows; a flat list gives a vector.

    Operators work entry by entry, and `@` multiplies. `dt` is the type of the entries.
    """

    __slots__ = ()

    @classmethod
    def _class_for(cls, shape: Shape) -> Any:
        return Vector if len(shape) == 1 else Matrix

    def _operate(self, name: str, *operands: Any) -> Any:
        if all(isinstance(each, (Grid, Traced, *NUMBERS, *SEQUENCES)) for each in operands):
            return operate(name, *operands)
        return NotImplemented

    def __bool__(self) -> bool:
        """In Python, whether all entries are true, so that `a == b` means what it says."""
        return all(self.entries)

    def __matmul__(self, other: Any) -> Any:
        other = as_matrix(other)
        if self.shape[-1] != other.n:
            raise ShapeError(
                f"cannot multiply {describe(self)} by {describe(other)}",
                help="the left side needs as many columns as the right side has rows",
            )
        rows = self.to_list() if self.ndim == 2 else [self.entries]
        columns = [other.entries[column :: other.m] for column in range(other.m)]
        entries = [_total(map(operator.mul, row, column)) for row in rows for column in columns]
        shape = self.shape[:-1] + other.shape[1:]
        return Matrix.of(unified(entries), shape) if shape else entries[0]

    def __rmatmul__(self, other: Any) -> Any:
        return as_matrix(other) @ self

    def _need_vectors(self, method: str, given: Any = None) -> Matrix:
        other = self if given is None else as_matrix(given)
        for each in (self, other):
            if each.m != 1:
                raise KernelTypeError(f"`{method}` takes vectors, not {describe(each)}")
        if self.n != other.n and method != "outer_product":
            raise KernelTypeError(
                f"`{method}` takes vectors of one length, not {self.n} and {other.n}"
            )
        return other

    def _square_rows(self, method: str, largest: int | None = None) -> list[list[Any]]:
        if self.ndim != 2 or self.n != self.m:
            raise KernelTypeError(f"`{method}` takes a square matrix, not {describe(self)}")
        if largest and self.n > largest:
            raise KernelTypeError(f"`{method}` takes a matrix of at most {largest}×{largest}")
        rows: list[list[Any]] = self.to_list()
        return rows

    def cast(self, dtype: Any) -> Matrix:
        """A copy with entries of another type."""
        type = scalar_type(dtype)
        return Matrix.of([arithmetic.cast(entry, type) for entry in self.entries], self.shape, type)

    def transpose(self) -> Matrix:
        """The matrix with its rows as columns."""
        if self.ndim == 1:
            raise KernelTypeError(
                "a vector has no transpose",
                help="for `a @ b.transpose()`, use `a.outer_product(b)`",
            )
        entries = [entry for column in range(self.m) for entry in self.entries[column :: self.m]]
        return Matrix.of(entries, (self.m, self.n), self.dtype)

    def trace(self) -> Any:
        """The sum of the diagonal."""
        return _total(row[n] for n, row in enumerate(self._square_rows("trace")))

    def determinant(self) -> Any:
        """The determinant of a matrix of up to 4×4."""
        return _determinant(self._square_rows("determinant", 4))

    def inverse(self) -> Matrix:
        """The inverse of a matrix of up to 4×4."""
        rows, size = self._square_rows("inverse", 4), range(self.n)
        scale = operate("/", 1.0, _determinant(rows))
        cofactors = [(_determinant(_minor(rows, j, i)), i + j) for i in size for j in size]
        return Matrix.of([scale * (-c if n % 2 else c) for c, n in cofactors], self.shape)

    def sum(self) -> Any:
        """The sum of the entries."""
        return _total(self.entries)

    def max(self) -> Any:
        """The greatest entry."""
        return reduce(partial(arithmetic.apply, "max"), self.entries)

    def min(self) -> Any:
        """The least entry."""
        return reduce(partial(arithmetic.apply, "min"), self.entries)

    def any(self) -> Any:
        """Whether some entry is not zero."""
        return reduce(operator.or_, self._truths())

    def all(self) -> Any:
        """Whether no entry is zero."""
        return reduce(operator.and_, self._truths())

    def _truths(self) -> list[Any]:
        return [entry if dtype_of(entry) is u1 else entry != 0 for entry in self.entries]

    def norm_sqr(self) -> Any:
        """The sum of the squares of the entries."""
        return _total(entry * entry for entry in self.entries)

    def norm(self, eps: Any = 0) -> Any:
        """The length, with `eps` added under the square root."""
        squares = self.norm_sqr()
        return arithmetic.apply("sqrt", squares if _is_zero(eps) else squares + eps)

    def norm_inv(self, eps: Any = 0) -> Any:
        """One over `norm(eps)`."""
        return operate("/", 1.0, self.norm(eps))

    def normalized(self, eps: Any = 0) -> Any:
        """The vector divided by its length plus `eps`."""
        length = self._need_vectors("normalized").norm()
        return self * operate("/", 1.0, length if _is_zero(eps) else length + eps)

    def dot(self, other: Any) -> Any:
        """The dot product of two vectors."""
        return _total(map(operator.mul, self.entries, self._need_vectors("dot", other).entries))

    def cross(self, other: Any) -> Any:
        """The cross product: a vector in 3-D, and a scalar in 2-D."""
        a, b = self.entries, self._need_vectors("cross", other).entries
        if self.n == 2:
            return a[0] * b[1] - a[1] * b[0]
        if self.n != 3:
            raise KernelTypeError(f"`cross` takes vectors of 2 or 3, not {describe(self)}")
        return Vector([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])

    def outer_product(self, other: Any) -> Matrix:
        """The matrix of each entry of this vector times each of another."""
        other = self._need_vectors("outer_product", other)
        return Matrix([[a * b for b in other.entries] for a in self.entries])

    # Constructors

    @staticmethod
    def filled(value: Any, dt: Any, *sizes: int | None) -> Matrix:
        shape = checked_shape(*(size for size in sizes if size is not None))
        type = scalar_type(dt)
        return Matrix.of([arithmetic.cast(value, type)] * math.prod(shape), shape, type)

    @staticmethod
    def zero(dt: Any, n: int, m: int | None = None) -> Matrix:
        """A vector or matrix of zeros."""
        return Matrix.filled(0, dt, n, m)

    @staticmethod
    def one(dt: Any, n: int, m: int | None = None) -> Matrix:
        """A vector or matrix of ones."""
        return Matrix.filled(1, dt, n, m)

    @staticmethod
    def unit(n: int, i: Any, dt: Any = None) -> Matrix:
        """The vector of length `n` with a one at `i`."""
        if not isinstance(i, Traced) and not 0 <= i < n:
            raise KernelTypeError(f"{shape_text((n,))} has no component {i}")
        return Vector([i == each for each in range(*checked_shape(n))], dt or int)

    @staticmethod
    def identity(dt: Any, n: int) -> Matrix:
        """The identity matrix."""
        return Matrix.diag(n, 1).cast(dt)

    @staticmethod
    def diag(dim: int, val: Any) -> Matrix:
        """The square matrix with `val` all along its diagonal."""
        size = range(checked_shape(dim, dim)[0])
        zero = arithmetic.cast(0, dtype_of(val)) if in_kernel() else 0
        return Matrix([[val if i == j else zero for j in size] for i in size])

    @staticmethod
    def rows(rows: Sequence[Any]) -> Matrix:
        """The matrix with these rows."""
        return Matrix(list(rows))

    @staticmethod
    def cols(cols: Sequence[Any]) -> Matrix:
        """The matrix with these columns."""
        return Matrix(list(cols)).transpose()

    @classmethod
    def field(cls, n: int, m: int, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        """A field of matrices. The other arguments are those of `field`."""
        return host.make_field(dtype, checked_shape(n, m), *args, **kwargs)

    @classmethod
    def ndarray(cls, n: int, m: int, dtype: Any, shape: Any) -> Any:
        """An ndarray of matrices."""
        return host.make_ndarray(dtype, checked_shape(n, m), shape)


class Vector(Matrix):
    """A small vector, made from a list. Its entries are also named x, y, z, w, in any order."""

    __slots__ = ()

    @classmethod
    def field(cls, n: int, dtype: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """A field of vectors. The other arguments are those of `field`."""
        return host.make_field(dtype, checked_shape(n), *args, **kwargs)

    @classmethod
    def ndarray(cls, n: int, dtype: Any, shape: Any) -> Any:  # type: ignore[override]
        """An ndarray of vectors."""
        return host.make_ndarray(dtype, checked_shape(n), shape)


def _is_zero(number: Any) -> bool:
    return not isinstance(number, Traced) and number == 0
