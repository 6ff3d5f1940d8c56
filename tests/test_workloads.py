"""The benchmark's workloads give what NumPy gives."""

import numpy as np
import pytest

import explorer as ex
from benchmarks import workloads
from benchmarks.workloads import _uniform


def saxpy(n):
    return 0.5 * _uniform(1, n) + _uniform(2, n)


def jacobi():
    src, dst = _uniform(4, (2048, 2048)), np.zeros((2048, 2048))
    dst[1:-1, 1:-1] = (src[:-2, 1:-1] + src[2:, 1:-1] + src[1:-1, :-2] + src[1:-1, 2:]) / 4
    return dst


def particles():
    pos, vel = _uniform(5, (1 << 20, 3)), _uniform(6, (1 << 20, 3), -1, 1)
    return pos + 0.01 * (vel - 0.01 * pos)


def nbody():
    pos = _uniform(7, (2048, 3)).astype(float)
    apart = pos[None] - pos[:, None]
    return np.einsum("ijk,ij->ik", apart, ((apart**2).sum(-1) + 1e-3) ** -1.5)


def sin_exp():
    x = _uniform(8, 1 << 20, -10, 10).astype(float)
    return np.sin(x) * np.exp(-0.1 * x * x)


def scatter():
    pos, vel = _uniform(9, (1 << 16, 2), 0.1, 0.9) * 128.0, _uniform(10, (1 << 16, 2), -1, 1)
    base, grid = (pos - 0.5).astype(int), np.zeros((128, 128, 3))
    f = pos - base
    w = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
    for i, j in np.ndindex(3, 3):
        gain = (w[i][:, 0] * w[j][:, 1])[:, None] * np.c_[vel, np.ones(len(vel))]
        np.add.at(grid, (base[:, 0] + i, base[:, 1] + j), gain)
    return grid


def pointer_grid():
    block = np.ones((16, 16), np.float32)
    block[0, 0] = 1.5
    return np.kron(_uniform(11, (256, 256)) < 0.1, block)


def stencil():
    old = _uniform(13, (160, 160, 160))
    padded, inner = np.pad(old, 1, "edge"), (slice(1, -1),) * 3
    around = sum(np.roll(padded, step, axis)[inner] for axis in range(3) for step in (1, -1))
    return old + 0.1 * (around - 6 * old)


EXPECTED = {
    "saxpy_small": lambda: saxpy(1 << 15),
    "saxpy_large": lambda: saxpy(1 << 24),
    "reduce_sum": lambda: _uniform(3, 1 << 22).sum(dtype=float),
    "jacobi_rows": jacobi,
    "jacobi_blocked": jacobi,
    "particles_aos": particles,
    "particles_soa": particles,
    "nbody": nbody,
    "sin_exp": sin_exp,
    "p2g_scatter": scatter,
    "sparse_pointer": pointer_grid,
    "sparse_bitmasked": lambda: 1.5 * (_uniform(12, (2048, 2048)) < 0.1),
    "stencil_3d": stencil,
}


def after_one_step(name, **options):
    ex.init(cpu_max_num_threads=2, **options)
    step, result = getattr(workloads, name)(ex)
    step()
    return result()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_workload_agrees_with_numpy(name):
    expected = EXPECTED[name]()
    assert np.abs(after_one_step(name) - expected).max() <= 2e-5 * np.abs(expected).max()


def test_mandelbrot_agrees_with_numpy():
    steps = np.arange(1024, dtype=np.float32) * np.float32(3 / 1024)
    cr, ci = np.meshgrid(steps - 2, steps - 1.5, indexing="ij")
    cr, ci = cr[::4], ci[::4]
    zr, zi, going, counts = 0 * cr, 0 * cr, cr == cr, np.zeros(cr.shape, int)
    with np.errstate(all="ignore"):
        for _ in range(100):
            going &= zr * zr + zi * zi < 4
            counts += going
            zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
    np.testing.assert_array_equal(after_one_step("mandelbrot", fast_math=False)[::4], counts)
    # Fusing a multiplication and an addition changes a few pixels on the border.
    assert (after_one_step("mandelbrot")[::4] == counts).mean() > 0.999
