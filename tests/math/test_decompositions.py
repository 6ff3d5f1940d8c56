"""The decompositions against NumPy, on awkward matrices at every scale."""

import numpy as np
import pytest

import explorer as ex

COUNT = 24
SCALES = {
    ex.f32: [1e-30, 1e-20, 1e-10, 1, 1e10, 1e20, 1e30],
    ex.f64: [1e-300, 1e-160, 1, 1e160, 1e300],
}
# Errors are counted in roundings of a matrix's largest entry.
ROUNDINGS = 32
# LAPACK's own SVD drops entries of up to about 50 roundings.
ROUNDINGS_OF_NUMPY_SVD = 128


def transposed(matrices):
    return matrices.swapaxes(-1, -2)


def awkward_matrices(n, dtype):
    """Families of matrices whose entries are about 1, by name."""
    rng, eps = np.random.default_rng(n), np.finfo(dtype.numpy).eps

    def random():
        return rng.normal(size=(COUNT, n, n))

    def diagonal(entries):
        return np.eye(n) * np.broadcast_to(entries, (COUNT, n))[:, None]

    def with_values(entries):
        return np.linalg.qr(random())[0] @ diagonal(entries) @ np.linalg.qr(random())[0]

    def with_eigenvalues(entries):
        Q = np.linalg.qr(random())[0]
        return Q @ diagonal(entries) @ transposed(Q)

    def small():
        return random() * np.geomspace(eps**3, 0.1, COUNT)[:, None, None]

    def rounding():
        return random() * np.geomspace(eps / 4, eps * 1000, COUNT)[:, None, None]

    return {
        "random": random(),
        "whole numbers": rng.integers(-2, 3, (COUNT, n, n)),
        "zero": np.zeros((1, n, n)),
        "diagonal": diagonal(rng.integers(-2, 3, (COUNT, n))),
        "near diagonal": diagonal(rng.normal(size=(COUNT, n))) + small(),
        "near identity": np.eye(n) + small(),
        "identity with rounding": np.eye(n) + rounding(),
        "near a rotation": with_values(1) + rounding(),
        "near a mirror": diagonal([1, -1, 1][:n]) + small(),
        "rank one": with_values([1, 0, 0][:n]),
        "singular": with_values([2, 1, 0][-n:]),
        "nearly singular": with_values([1, 0, 0][:n]) + small(),
        "equal columns": random()[:, :, :1].repeat(n, axis=2),
        "repeated": with_eigenvalues([2, 2, -1][:n]),
        "nearly repeated": with_eigenvalues([1, 1, 3][:n]) + rounding(),
        "opposite": with_eigenvalues([1, -1, 0][:n]),
        "triangular": np.triu(random()),
        "nearly defective": np.eye(n) + np.eye(n, k=1) + small(),
        "graded columns": random() * np.geomspace(1, eps**2, n),
        "graded rows": random() * np.geomspace(eps**2, 1, n)[:, None],
    }


class Trial:
    """Every family at every scale, run through one kernel and brought back to about 1."""

    def __init__(self, n, dtype, mode, symmetric=False):
        ex.init(fast_math=mode != "exact")
        self.dtype, self.serial = dtype, mode == "scalar"
        families = awkward_matrices(n, dtype)
        cases = [(name, s, A) for s in SCALES[dtype] for name in families for A in families[name]]
        self.labels = [f"{name} times {scale}" for name, scale, _ in cases]
        given = np.array([scale * (A + A.T if symmetric else A) for _, scale, A in cases])
        self.given = given.astype(dtype.numpy)
        largest = abs(self.given).max(axis=(1, 2), keepdims=True).astype(float)
        self.size = np.where(largest > 0, largest, 1)
        self.A = self.given / self.size

    def run(self, function, *shapes):
        count, n, _ = self.given.shape
        source = ex.Matrix.field(n, n, self.dtype, count, layout=ex.Layout.SOA)
        types = [(ex.types.vector, ex.types.matrix)[len(s) - 1](*s, self.dtype) for s in shapes]
        results = [type.field(shape=count, layout=ex.Layout.SOA) for type in types]
        source.from_numpy(self.given)

        @ex.func
        def decompose(i):
            parts = function(source[i])
            for k in ex.static(range(len(results))):
                results[k][i] = parts[k]

        @ex.kernel
        def all_at_once():
            for i in source:
                decompose(i)

        @ex.kernel
        def one_by_one():
            i = 0
            while i < count:
                decompose(i)
                i += 1

        one_by_one() if self.serial else all_at_once()
        return [result.to_numpy().astype(float) for result in results]

    def holds(self, truths):
        wrong = np.flatnonzero(~truths.reshape(len(self.labels), -1).all(axis=1))
        assert not wrong.size, ({self.labels[k] for k in wrong}, self.given[wrong[0]])

    def close(self, ours, expected, roundings=ROUNDINGS):
        self.holds(abs(ours - expected) <= roundings * np.finfo(self.dtype.numpy).eps)

    def orthogonal(self, Q):
        self.close(transposed(Q) @ Q, np.eye(Q.shape[-1]))


sizes = pytest.mark.parametrize("n", [2, 3])
kinds = pytest.mark.parametrize(
    ("dtype", "mode"),
    [
        (ex.f32, "vector"),
        (ex.f32, "scalar"),
        (ex.f32, "exact"),
        (ex.f64, "vector"),
        (ex.f64, "scalar"),
    ],
    ids=str,
)


@sizes
@kinds
def test_svd(n, dtype, mode):
    trial = Trial(n, dtype, mode)
    U, S, V = trial.run(ex.svd, (n, n), (n, n), (n, n))
    values = np.diagonal(S / trial.size, axis1=1, axis2=2)
    trial.close(U @ (S / trial.size) @ transposed(V), trial.A)
    trial.close(abs(values), np.linalg.svd(trial.A, compute_uv=False), ROUNDINGS_OF_NUMPY_SVD)
    trial.orthogonal(U)
    trial.orthogonal(V)
    trial.holds(S * (1 - np.eye(n)) == 0)
    trial.holds(values[:, :-1] >= abs(values[:, 1:]))
    trial.holds(np.linalg.det(V) > 0)
    # A reflection is in U for a 2×2 matrix, and in the last value for a 3×3 one.
    trial.holds(values >= 0 if n == 2 else np.linalg.det(U) > 0)


@sizes
@kinds
def test_polar_decompose(n, dtype, mode):
    trial = Trial(n, dtype, mode)
    R, S = trial.run(ex.polar_decompose, (n, n), (n, n))
    S /= trial.size
    expected = np.linalg.svd(trial.A, compute_uv=False)
    if n == 3:
        trial.holds(np.linalg.det(R) > 0)
        expected[:, 2] *= np.linalg.slogdet(trial.A).sign
    trial.close(R @ S, trial.A)
    trial.close(S, transposed(S))
    trial.close(np.linalg.eigvalsh(S)[:, ::-1], expected, ROUNDINGS_OF_NUMPY_SVD)
    trial.orthogonal(R)


@sizes
@kinds
def test_sym_eig(n, dtype, mode):
    trial = Trial(n, dtype, mode, symmetric=True)
    values, Q = trial.run(ex.sym_eig, (n,), (n, n))
    values /= trial.size[:, 0]
    rising = values[:, ::-1] if n == 2 else values
    trial.close(Q * values[:, None] @ transposed(Q), trial.A)
    trial.close(rising, np.linalg.eigvalsh(trial.A))
    trial.orthogonal(Q)
    trial.holds(np.diff(rising) >= 0)
    if n == 2:
        trial.holds(Q[:, 0] * [1, -1] >= 0)


@kinds
def test_eig(dtype, mode):
    trial = Trial(2, dtype, mode)
    roots, columns = trial.run(ex.eig, (2, 2), (4, 2))
    values = (roots / trial.size) @ [1, 1j]
    vectors = columns[:, ::2] + 1j * columns[:, 1::2]
    trial.close(trial.A @ vectors, vectors * values[:, None])
    trial.close(np.linalg.norm(vectors, axis=1), 1)
    # The roots of a nearly defective matrix move far with one rounding, but these two do not.
    expected = np.linalg.eigvals(trial.A)
    trial.close(values.sum(axis=1), expected.sum(axis=1))
    trial.close(values.prod(axis=1), expected.prod(axis=1))
    trial.holds(roots[:, 0] >= roots[:, 1])


@kinds
def test_eig_keeps_the_vectors_of_a_symmetric_matrix_apart(dtype, mode):
    trial = Trial(2, dtype, mode, symmetric=True)
    _, columns = trial.run(ex.eig, (2, 2), (4, 2))
    trial.orthogonal(columns[:, ::2])


@sizes
@kinds
def test_solve(n, dtype, mode):
    trial = Trial(n, dtype, mode)
    # The right side is the first row, so that it has the matrix's scale.
    (x,) = trial.run(lambda A: [ex.solve(A, A[0, :])], (n,))
    condition = np.linalg.cond(trial.A)[:, None]
    is_regular = condition < 0.01 / np.finfo(dtype.numpy).eps
    regular = np.where(is_regular[:, None], trial.A, np.eye(n))
    expected = np.linalg.solve(regular, regular[:, 0, :, None])[..., 0]
    error = np.where(is_regular, x - expected, 0) / abs(expected).max(axis=1, keepdims=True)
    assert is_regular.mean() > 0.5
    trial.close(error / np.where(is_regular, condition, 1), 0)


def decomposed(function, matrix, dtype=ex.f32):
    """The parts that `function` gives for one matrix, in the types that the kernel had."""
    n, types = len(matrix), []
    source = ex.Matrix.field(n, n, dtype, ())
    results = np.zeros((3, 4, n))
    source[None] = matrix

    @ex.kernel
    def run(results: ex.types.ndarray()):
        parts = function(source[None], dtype)
        for k in ex.static(range(len(parts))):
            types.append(parts[k].element_type())
            for at in ex.static(range(len(parts[k].entries))):
                results[k, at // n, at % n] = parts[k].entries[at]

    run(results)
    return results[: len(types), :n], types


@pytest.mark.parametrize("function", [ex.svd, ex.sym_eig])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_matrix_that_is_diagonal_to_within_rounding_is_not_turned(function, scale):
    parts, _ = decomposed(function, scale * np.array([[1, 1e-7], [1e-7, 1]]))
    assert (parts[-1] == np.eye(2)).all()


def test_a_small_entry_of_a_diagonal_matrix_keeps_its_digits():
    matrix = np.diag([3, 2.0**-40])
    assert (decomposed(ex.svd, matrix)[0][1] == matrix).all()
    assert (decomposed(ex.sym_eig, matrix)[0][0][0] == matrix.diagonal()).all()
    assert (decomposed(ex.eig, matrix)[0][0][:, 0] == matrix.diagonal()).all()


@sizes
@pytest.mark.parametrize("entry", [1e-44, 3e38])
def test_the_ends_of_the_range(n, entry):
    matrix = np.eye(n)[::-1] * float(np.float32(entry))
    U, S, V = decomposed(ex.svd, matrix)[0]
    assert np.allclose(U @ S @ V.T, matrix, rtol=1e-6, atol=0)


@sizes
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_entry_that_is_not_finite_shows_in_every_singular_value(n, bad):
    matrix = np.eye(n)
    matrix[-1, -1] = bad
    assert not np.isfinite(decomposed(ex.svd, matrix)[0][1].diagonal()).any()


@pytest.mark.parametrize("dtype", [ex.f16, ex.f32], ids=str)
def test_the_work_is_done_in_the_type_asked_for(dtype):
    ex.init(default_fp=ex.f64, default_ip=ex.i64)
    calls = [(f, n) for f in (ex.svd, ex.polar_decompose, ex.sym_eig) for n in (2, 3)]
    for function, n in [*calls, (ex.eig, 2)]:
        parts, types = decomposed(function, np.eye(n) + 1, dtype)
        assert set(types) == {dtype} and np.isfinite(parts).all()
