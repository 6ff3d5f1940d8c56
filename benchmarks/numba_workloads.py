"""The dense workloads written for Numba, with the same inputs, layouts and arithmetic."""

import numpy as np
from numba import njit

from benchmarks.workloads import _uniform

jit = njit(fastmath=True, error_model="numpy")
f32 = np.float32


def _saxpy(n):
    x, y = _uniform(1, n), _uniform(2, n)

    @jit
    def saxpy(a, x, y):
        for i in range(len(x)):
            y[i] = a * x[i] + y[i]

    a = f32(0.5)
    return (lambda: saxpy(a, x, y)), y.copy


def saxpy_small():
    return _saxpy(1 << 15)


def saxpy_large():
    return _saxpy(1 << 24)


def reduce_sum():
    x, out = _uniform(3, 1 << 22), np.zeros(1, f32)

    @jit
    def reduce(x, out):
        total = f32(0)
        for i in range(len(x)):
            total += x[i]
        out[0] = total

    return (lambda: reduce(x, out)), lambda: np.array(out[0])


def jacobi_rows():
    n = 2048
    src, dst = _uniform(4, (n, n)), np.zeros((n, n), f32)

    @jit
    def sweep(src, dst):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                dst[i, j] = f32(0.25) * (
                    src[i - 1, j] + src[i + 1, j] + src[i, j - 1] + src[i, j + 1]
                )

    return (lambda: sweep(src, dst)), dst.copy


def jacobi_blocked():
    n = 2048
    src = _uniform(4, (n, n)).reshape(n // 8, 8, n // 8, 8).swapaxes(1, 2).copy()
    dst = np.zeros_like(src)

    @jit
    def at(grid, i, j):
        return grid[i >> 3, j >> 3, i & 7, j & 7]

    @jit
    def sweep(src, dst):
        for row, column, down, across in np.ndindex(n // 8, n // 8, 8, 8):
            i, j = 8 * row + down, 8 * column + across
            if 0 < i < n - 1 and 0 < j < n - 1:
                around = (
                    at(src, i - 1, j) + at(src, i + 1, j) + at(src, i, j - 1) + at(src, i, j + 1)
                )
                dst[row, column, down, across] = f32(0.25) * around

    return (lambda: sweep(src, dst)), lambda: dst.swapaxes(1, 2).reshape(n, n)


def _particles():
    n = 1 << 20
    return np.hstack([_uniform(5, (n, 3)), _uniform(6, (n, 3), -1.0, 1.0)])


def particles_aos():
    cells = _particles()

    @jit
    def advance(cells, dt):
        for p in range(len(cells)):
            for k in range(3):
                v = cells[p, 3 + k] - dt * cells[p, k]
                cells[p, 3 + k] = v
                cells[p, k] += dt * v

    return (lambda: advance(cells, f32(0.01))), lambda: cells[:, :3].copy()


def particles_soa():
    arrays = _particles().T.copy()

    @jit
    def advance(arrays, dt):
        for p in range(arrays.shape[1]):
            for k in range(3):
                v = arrays[3 + k, p] - dt * arrays[k, p]
                arrays[3 + k, p] = v
                arrays[k, p] += dt * v

    return (lambda: advance(arrays, f32(0.01))), lambda: arrays[:3].T.copy()


def nbody():
    pos = _uniform(7, (2048, 3))
    acc = np.zeros_like(pos)

    @jit
    def forces(pos, acc):
        for i in range(len(pos)):
            ax = ay = az = f32(0)
            for j in range(len(pos)):
                dx, dy, dz = pos[j, 0] - pos[i, 0], pos[j, 1] - pos[i, 1], pos[j, 2] - pos[i, 2]
                r = f32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + f32(1e-3))
                ax, ay, az = ax + dx * r * r * r, ay + dy * r * r * r, az + dz * r * r * r
            acc[i, 0], acc[i, 1], acc[i, 2] = ax, ay, az

    return (lambda: forces(pos, acc)), acc.copy


def mandelbrot():
    n = 1024
    counts = np.zeros((n, n), np.int32)

    @jit
    def render(counts):
        for i in range(n):
            for j in range(n):
                cr, ci = f32(i) * f32(3 / n) - f32(2), f32(j) * f32(3 / n) - f32(1.5)
                zr, zi, k = f32(0), f32(0), 0
                while k < 100 and zr * zr + zi * zi < f32(4):
                    zr, zi, k = zr * zr - zi * zi + cr, f32(2) * zr * zi + ci, k + 1
                counts[i, j] = k

    return (lambda: render(counts)), counts.copy


def sin_exp():
    x = _uniform(8, 1 << 20, -10.0, 10.0)
    y = np.zeros_like(x)

    @jit
    def wave(x, y):
        for i in range(len(x)):
            y[i] = np.sin(x[i]) * np.exp(f32(-0.1) * x[i] * x[i])

    return (lambda: wave(x, y)), y.copy


def p2g_scatter():
    n, cells = 1 << 16, 128
    pos, vel = _uniform(9, (n, 2), 0.1, 0.9), _uniform(10, (n, 2), -1.0, 1.0)
    momentum, mass = np.zeros((cells, cells, 2), f32), np.zeros((cells, cells), f32)

    @jit
    def weights(f):
        half, one = f32(0.5), f32(1)
        return half * (one + half - f) ** 2, f32(0.75) - (f - one) ** 2, half * (f - half) ** 2

    @jit
    def scatter(pos, vel, momentum, mass):
        momentum[:] = 0
        mass[:] = 0
        for p in range(len(pos)):
            x, y = pos[p, 0] * f32(cells), pos[p, 1] * f32(cells)
            row, column = np.uint32(x - f32(0.5)), np.uint32(y - f32(0.5))
            down, across = weights(x - f32(row)), weights(y - f32(column))
            for i in range(3):
                for j in range(3):
                    weight = down[i] * across[j]
                    momentum[row + i, column + j, 0] += weight * vel[p, 0]
                    momentum[row + i, column + j, 1] += weight * vel[p, 1]
                    mass[row + i, column + j] += weight

    return (lambda: scatter(pos, vel, momentum, mass)), lambda: np.dstack([momentum, mass])


def stencil_3d():
    n = 160
    old = _uniform(13, (n, n, n))
    new = np.zeros_like(old)

    @jit
    def diffuse(old, new, rate):
        for i in range(n):
            for j in range(n):
                for k in range(n):
                    around = old[max(i - 1, 0), j, k] + old[min(i + 1, n - 1), j, k]
                    around += old[i, max(j - 1, 0), k] + old[i, min(j + 1, n - 1), k]
                    around += old[i, j, max(k - 1, 0)] + old[i, j, min(k + 1, n - 1)]
                    new[i, j, k] = old[i, j, k] + rate * (around - f32(6) * old[i, j, k])

    return (lambda: diffuse(old, new, f32(0.1))), new.copy
