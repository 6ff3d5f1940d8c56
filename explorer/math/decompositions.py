"""Decompositions of 2×2 and 3×3 matrices, written in the kernel language.

Each is right to a few roundings of the matrix's largest entry, at any scale. Literals here are
integers, because a float literal would widen the work to the default float.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import KernelTypeError
from explorer.language import Matrix, Vector, describe, dtype_of, func, functions
from explorer.language.functions import bit_cast, cast, select, sqrt
from explorer.language.iteration import static
from explorer.language.scope import scalar_type, tracer
from explorer.math.shader import clamp
from explorer.typeir import SCALARS, Float


def _square(A: Any, dt: Any, name: str, sizes: tuple[int, ...] = (2, 3)) -> Any:
    """The matrix in the float type that the work is done in."""
    tracer(f"`{name}`")
    if not isinstance(A, Matrix) or A.shape not in [(n, n) for n in sizes]:
        wanted = " or ".join(f"{n}×{n}" for n in sizes)
        raise KernelTypeError(f"`{name}` takes a {wanted} matrix, not {describe(A)}")
    type = scalar_type(dt) if dt else dtype_of(A[0, 0] * 1.0)
    if not isinstance(type, Float):
        raise KernelTypeError(f"`{name}` works in a float type, not in {type}")
    return A.cast(type)


def _epsilon(like: Any) -> Any:
    """The gap between 1 and the next float of the same type as `like`."""
    return cast(float(np.finfo(like.dtype.numpy).eps), like.dtype)


def _tiny(like: Any) -> Any:
    """The least float of the same type as `like` that has all its digits."""
    return cast(float(np.finfo(like.dtype.numpy).tiny), like.dtype)


def _divisor(value: Any) -> Any:
    """1 in place of 0, for a quotient that is then not used. `check` would report its NaN."""
    return select(value == 0, 1, value)


def _scaled(A: Any) -> tuple[Any, Any]:
    """`A / size` and `size`, which brings the largest entry near 1 so that it can be squared.

    The size is a power of two, so dividing by it rounds nothing.
    """
    largest = abs(A).max()
    type, tiny = largest.dtype, _tiny(largest)
    bits = bit_cast(clamp(largest, tiny, 1 / tiny), SCALARS[f"u{type.bits}"])
    fraction_bits = np.finfo(type.numpy).nmant
    size = bit_cast(bits >> fraction_bits << fraction_bits, type)
    return A * (1 / size), size


def _identity_like(A: Any) -> Matrix:
    return Matrix.identity(dtype_of(A[0, 0]), A.n)


def _diagonal(entries: Any) -> Any:
    size = range(len(entries))
    return Matrix([[entries[i] if i == j else 0 for j in size] for i in size])


def _sweeps(A: Any) -> int:
    """Jacobi's method doubles its correct digits with each sweep over a 3×3 matrix."""
    return 6 if dtype_of(A[0, 0]).bits == 64 else 4


def _jacobi_tangent(pp: Any, qq: Any, pq: Any) -> Any:
    """The tangent of the smaller rotation that diagonalises [[pp, pq], [pq, qq]]."""
    half = (pp - qq) / 2
    root = sqrt(half * half + pq * pq)
    return select(root == 0, 0, pq / _divisor(select(half > 0, half + root, half - root)))


def _cosine_and_sine(tangent: Any) -> tuple[Any, Any]:
    cosine = 1 / sqrt(1 + tangent * tangent)
    return cosine, tangent * cosine


def _turned(M: Any, p: int, q: int, cosine: Any, sine: Any) -> Any:
    """`M` with its columns `p` and `q` rotated into each other."""
    columns = [M[:, k] for k in range(M.m)]
    columns[p], columns[q] = cosine * M[:, p] + sine * M[:, q], cosine * M[:, q] - sine * M[:, p]
    return Matrix.cols(columns)


def _swapped_if(condition: Any, M: Any, p: int, q: int) -> Any:
    """A quarter turn swaps two columns and keeps the determinant."""
    columns = [M[:, k] for k in range(M.m)]
    columns[p], columns[q] = (
        select(condition, M[:, q], M[:, p]),
        select(condition, -M[:, p], M[:, q]),
    )
    return Matrix.cols(columns)


def _diagonalised_2d(pp: Any, qq: Any, pq: Any) -> tuple[Any, Any]:
    """The falling eigenvalues of [[pp, pq], [pq, qq]], and a rotation made of its eigenvectors."""
    # Left in, a rounding error between two equal values would turn the axes by 45 degrees.
    pq = select(abs(pq) <= 2 * _epsilon(pq) * abs(pp + qq), 0, pq)
    tangent = _jacobi_tangent(pp, qq, pq)
    first, second = pp + tangent * pq, qq - tangent * pq
    c, s = _cosine_and_sine(tangent)
    rising = first < second
    c, s = select(rising, [s, -c], [c, s])
    return select(rising, [second, first], [first, second]), Matrix([[c, -s], [s, c]])


def _polar_2d(A: Any) -> tuple[Any, Any]:
    """The polar decomposition of a matrix that is already scaled."""
    # The nearest orthogonal matrix is a reflection if A turns the plane over.
    flip = select(A.determinant() < 0, -1, cast(1, A[0, 0].dtype))
    direction = Vector([A[0, 0] + flip * A[1, 1], A[1, 0] - flip * A[0, 1]])
    length = direction.norm()
    c, s = select(length == 0, [1, 0], direction / _divisor(length))
    R = Matrix([[c, -flip * s], [s, flip * c]])
    (pp, pq), (_, qq) = R.transpose() @ A
    return R, Matrix([[pp, pq], [pq, qq]])


def _svd_2d(A: Any) -> tuple[Any, Any, Any]:
    A, size = _scaled(A)
    R, S = _polar_2d(A)
    (first, second), V = _diagonalised_2d(S[0, 0], S[1, 1], S[0, 1])
    # Rounding can leave a value of zero just below it.
    return R @ V, _diagonal([first * size, abs(second) * size]), V


def _sym_eig_2d(A: Any) -> tuple[Any, Any]:
    A, size = _scaled(A)
    pq = (A[0, 1] + A[1, 0]) / 2
    roots, Q = _diagonalised_2d(A[0, 0], A[1, 1], pq)
    # Taichi's signs: the first vector points right, and the second left.
    x, y = abs(Q[:, 0])
    return roots * size, Matrix([[x, -y], select(pq < 0, [-y, -x], [y, x])])


_PLANES = ((0, 1), (0, 2), (1, 2))


@func
def _svd_3d(A: Any) -> Any:
    # Rotate the columns of B = A V until they are orthogonal, and sort them by length.
    B, size = _scaled(A)
    V, sweep = _identity_like(A), 0
    while sweep < _sweeps(A):
        for p, q in static(_PLANES):
            tangent = _jacobi_tangent(B[:, p].norm_sqr(), B[:, q].norm_sqr(), B[:, p].dot(B[:, q]))
            c, s = _cosine_and_sine(tangent)
            B, V = _turned(B, p, q, c, s), _turned(V, p, q, c, s)
        sweep += 1
    for p, q in static(_PLANES):
        shorter = B[:, p].norm_sqr() < B[:, q].norm_sqr()
        B, V = _swapped_if(shorter, B, p, q), _swapped_if(shorter, V, p, q)
    # Rotating B's rows makes it diagonal, and gives a rotation U even if B is singular.
    B, U = B.transpose(), _identity_like(A)
    for p, q in static(_PLANES):
        pair = Vector([B[p, p], B[p, q]])
        c, s = select(pair.norm_sqr() < _tiny(size), [1, 0], pair * (1 / _divisor(pair.norm())))
        B, U = _turned(B, p, q, c, s), _turned(U, p, q, c, s)
    # Rounding can leave values that are nearly equal out of order.
    second = functions.min(abs(B[1, 1]), B[0, 0])
    third = clamp(B[2, 2], -second, second)
    return U, _diagonal([B[0, 0] * size, second * size, third * size]), V


@func
def _sym_eig_3d(A: Any) -> Any:
    D, size = _scaled(A)
    Q, sweep = _identity_like(A), 0
    while sweep < _sweeps(A):
        for p, q in static(_PLANES):
            c, s = _cosine_and_sine(_jacobi_tangent(D[p, p], D[q, q], D[p, q]))
            D, Q = _turned(_turned(D, p, q, c, s).transpose(), p, q, c, s), _turned(Q, p, q, c, s)
        sweep += 1
    roots = Vector([D[k, k] * size for k in range(3)])
    for p, q in static(_PLANES):
        larger = roots[p] > roots[q]
        Q = _swapped_if(larger, Q, p, q)
        roots[p], roots[q] = select(larger, [roots[q], roots[p]], [roots[p], roots[q]])
    return roots, Q


def _eigenvector_2d(half: Any, b: Any, c: Any, real: Any, imaginary: Any) -> Any:
    """The unit vector, or zeros, of [[half, b], [c, -half]] for the eigenvalue given."""
    # Adding the eigenvalue to the diagonal leaves a multiple of its vector in each column.
    first = Vector([half + real, imaginary, c, 0])
    second = Vector([b, 0, real - half, imaginary])
    # The first has Taichi's sign, but it is mostly rounding error if it is short and real.
    is_spoilt = (imaginary == 0) & (first.norm_sqr() < second.norm_sqr())
    vector, _ = _scaled(select(is_spoilt, select(first.dot(second) < 0, -second, second), first))
    length = vector.norm()
    return select(length == 0, 0, vector / _divisor(length))


def svd(A: Any, dt: Any = None) -> Any:
    """(U, S, V) with `A == U @ S @ V.transpose()` and the diagonal of S falling in size.

    In 3-D, U and V are rotations, so the last singular value has the sign of the determinant.
    """
    A = _square(A, dt, "svd")
    return _svd_2d(A) if A.n == 2 else _svd_3d(A)


def polar_decompose(A: Any, dt: Any = None) -> Any:
    """(R, S) with `A == R @ S`, R orthogonal and S symmetric."""
    A = _square(A, dt, "polar_decompose")
    if A.n == 2:
        A, size = _scaled(A)
        R, S = _polar_2d(A)
        return R, S * size
    U, S, V = _svd_3d(A)
    return U @ V.transpose(), V @ S @ V.transpose()


def eig(A: Any, dt: Any = None) -> Any:
    """The eigenvalues of a 2×2 matrix as rows (real, imaginary), and its eigenvectors.

    Each eigenvector is a column of four: the real and imaginary parts of its two entries.
    """
    A = _square(A, dt, "eig", (2,))
    (a, b), (c, d) = A
    # The vectors do not depend on the mean of the diagonal, which may dwarf the rest.
    (half, b, c), size = _scaled(Vector([a / 2 - d / 2, b, c]))
    gap = half * half + b * c
    root = sqrt(abs(gap))
    real, imaginary = select(gap < 0, [0, root], [root, 0])
    # Real roots are found from the diagonal's own entries, so that a small one keeps its digits.
    shift = b * c / _divisor(abs(half) + real) * size
    upper, lower = select(half < 0, [d + shift, a - shift], [a + shift, d - shift])
    upper, lower = select(real == 0, a / 2 + d / 2, [upper, lower])
    roots = Matrix([[upper, imaginary * size], [lower, -imaginary * size]])
    first = _eigenvector_2d(half, b, c, real, imaginary)
    second = _eigenvector_2d(half, b, c, -real, -imaginary)
    is_isotropic = first.norm_sqr() == 0
    axes = Matrix.cols([[1, 0, 0, 0], [0, 0, 1, 0]])
    return roots, select(is_isotropic, axes, Matrix.cols([first, second]))


def sym_eig(A: Any, dt: Any = None) -> Any:
    """The eigenvalues of a symmetric matrix, and its eigenvectors as columns.

    The values fall for a 2×2 matrix and rise for a 3×3 one, as in Taichi.
    """
    A = _square(A, dt, "sym_eig")
    return _sym_eig_2d(A) if A.n == 2 else _sym_eig_3d(A)


def solve(A: Any, b: Any, dt: Any = None) -> Any:
    """The `x` for which `A @ x == b`, by elimination with row swaps."""
    A = _square(A, dt, "solve")
    if not isinstance(b, Matrix) or b.shape != (A.n,):
        raise KernelTypeError(f"`solve` needs a vector of {A.n} here, not {describe(b)}")
    rows = [Vector([*A[k, :], cast(b[k], dtype_of(A[0, 0]))]) for k in range(A.n)]
    for k in range(A.n):
        for other in range(k + 1, A.n):
            swap, (upper, lower) = abs(rows[other][k]) > abs(rows[k][k]), (rows[k], rows[other])
            rows[k], rows[other] = select(swap, lower, upper), select(swap, upper, lower)
        rows[k] = rows[k] / rows[k][k]
        rows = [row if n == k else row - row[k] * rows[k] for n, row in enumerate(rows)]
    return Vector([row[A.n] for row in rows])
