"""Decompositions of 2×2 and 3×3 matrices, written in the kernel language."""

from __future__ import annotations

from typing import Any

from explorer.errors import KernelTypeError
from explorer.language.functions import cast, select, sqrt
from explorer.language.iteration import static
from explorer.language.markers import func
from explorer.language.matrix import Matrix, Vector
from explorer.language.scope import scalar_type, tracer
from explorer.language.traced import describe, dtype_of


def _square(A: Any, dt: Any, name: str, sizes: tuple[int, ...] = (2, 3)) -> Any:
    """The matrix in the float type that the work is done in."""
    tracer(f"`{name}`")
    if not isinstance(A, Matrix) or A.shape not in [(n, n) for n in sizes]:
        wanted = " or ".join(f"{n}×{n}" for n in sizes)
        raise KernelTypeError(f"`{name}` takes a {wanted} matrix, not {describe(A)}")
    own = dtype_of(A[0, 0] * 1.0)
    return A.cast(scalar_type(dt) if dt else own)


def _identity_like(A: Any) -> Matrix:
    return Matrix.identity(dtype_of(A[0, 0]), A.n)


def _diagonal(entries: Any) -> Any:
    size = range(len(entries))
    return Matrix([[entries[i] if i == j else 0.0 for j in size] for i in size])


def _sweeps(A: Any) -> int:
    """Jacobi's method doubles its correct digits with each sweep over a 3×3 matrix."""
    return 6 if dtype_of(A[0, 0]).bits == 64 else 4


def _jacobi_angle(pp: Any, qq: Any, pq: Any) -> tuple[Any, Any]:
    """The cosine and sine of the smaller rotation that diagonalises [[pp, pq], [pq, qq]]."""
    half = (pp - qq) / 2
    root = sqrt(half * half + pq * pq)
    tangent = select(root > 0, pq / select(half > 0, half + root, half - root), 0.0)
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


def _largest(A: Any) -> Any:
    """A scale that keeps squares from overflowing or vanishing."""
    size = abs(A).max()
    return select(size > 0, size, 1.0)


def _polar_2d(A: Any) -> tuple[Any, Any]:
    # The nearest orthogonal matrix is a reflection if A turns the plane over.
    flip = select(A.determinant() < 0, -1.0, 1.0)
    direction = Vector([A[0, 0] + flip * A[1, 1], A[1, 0] - flip * A[0, 1]])
    size = direction.norm()
    c, s = select(size > 0, direction / size, [1.0, 0.0])
    R = Matrix([[c, -flip * s], [s, flip * c]])
    return R, R.transpose() @ A


def _svd_2d(A: Any) -> tuple[Any, Any, Any]:
    R, S = _polar_2d(A)
    c, s = _jacobi_angle(S[0, 0], S[1, 1], S[0, 1])
    mixed = 2 * c * s * S[0, 1]
    first, second = (
        c * c * S[0, 0] + mixed + s * s * S[1, 1],
        s * s * S[0, 0] - mixed + c * c * S[1, 1],
    )
    V = select(first < second, Matrix([[s, c], [-c, s]]), Matrix([[c, -s], [s, c]]))
    return R @ V, _diagonal(select(first < second, [second, first], [first, second])), V


_PLANES = ((0, 1), (0, 2), (1, 2))


@func
def _svd_3d(A: Any) -> Any:
    # Rotate the columns of B = A V until they are orthogonal, and sort them by length.
    size = _largest(A)
    B, V, sweep = A / size, _identity_like(A), 0
    while sweep < _sweeps(A):
        for p, q in static(_PLANES):
            c, s = _jacobi_angle(B[:, p].norm_sqr(), B[:, q].norm_sqr(), B[:, p].dot(B[:, q]))
            B, V = _turned(B, p, q, c, s), _turned(V, p, q, c, s)
        sweep += 1
    for p, q in static(_PLANES):
        shorter = B[:, p].norm_sqr() < B[:, q].norm_sqr()
        B, V = _swapped_if(shorter, B, p, q), _swapped_if(shorter, V, p, q)
    # Rotating B's rows makes it diagonal, and gives a rotation U even if B is singular.
    B, U = B.transpose(), _identity_like(A)
    for p, q in static(_PLANES):
        pair = Vector([B[p, p], B[p, q]])
        c, s = select(pair.norm_sqr() > 1e-30, pair.normalized(), [1.0, 0.0])
        B, U = _turned(B, p, q, c, s), _turned(U, p, q, c, s)
    return U, _diagonal([B[k, k] * size for k in range(3)]), V


@func
def _sym_eig_3d(A: Any) -> Any:
    size = _largest(A)
    D, Q, sweep = A / size, _identity_like(A), 0
    while sweep < _sweeps(A):
        for p, q in static(_PLANES):
            c, s = _jacobi_angle(D[p, p], D[q, q], D[p, q])
            D, Q = _turned(_turned(D, p, q, c, s).transpose(), p, q, c, s), _turned(Q, p, q, c, s)
        sweep += 1
    roots = Vector([D[k, k] * size for k in range(3)])
    for p, q in static(_PLANES):
        larger = roots[p] > roots[q]
        Q = _swapped_if(larger, Q, p, q)
        roots[p], roots[q] = select(larger, [roots[q], roots[p]], [roots[p], roots[q]])
    return roots, Q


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
        return _polar_2d(A)
    U, S, V = _svd_3d(A)
    return U @ V.transpose(), V @ S @ V.transpose()


def eig(A: Any, dt: Any = None) -> Any:
    """The eigenvalues of a 2×2 matrix as rows (real, imaginary), and its eigenvectors.

    Each eigenvector is a column of four: the real and imaginary parts of its two entries.
    """
    A = _square(A, dt, "eig", (2,))
    (a, b), (c, d) = A
    middle, gap = (a + d) / 2, (a - d) * (a - d) / 4 + b * c
    real, imaginary = select(gap > 0, sqrt(gap), 0.0), select(gap < 0, sqrt(-gap), 0.0)
    roots = Matrix([[middle + real, imaginary], [middle - real, -imaginary]])
    vectors = []
    for k in range(2):
        # Both columns of A - (the other root) I are multiples of this root's vector.
        re, im = roots[1 - k, :]
        first, second = Vector([a - re, -im, c, 0.0]), Vector([b, 0.0, d - re, -im])
        vector = select(first.norm_sqr() > 1e-6 * second.norm_sqr(), first, second)
        vectors.append(select(vector.norm_sqr() > 0, vector.normalized(), Vector.unit(4, 2 * k)))
    return roots, Matrix.cols(vectors)


def sym_eig(A: Any, dt: Any = None) -> Any:
    """The eigenvalues of a symmetric matrix, and its eigenvectors as columns.

    The values fall for a 2×2 matrix and rise for a 3×3 one, as in Taichi.
    """
    A = _square(A, dt, "sym_eig")
    if A.n == 3:
        return _sym_eig_3d(A)
    roots, vectors = eig(A)
    return roots[:, 0], vectors[::2, :]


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
