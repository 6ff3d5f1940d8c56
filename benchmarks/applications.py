"""Whole steps of the programs that people really write, in the form of `workloads.py`.

Each takes an initialised Taichi-like module and returns `(step, result)`. Every step does the same
work. `shrink` (1, 2 or 4) divides the length of each side of the problem.
"""

import numpy as np

from benchmarks.workloads import _uniform


def mpm_sparse_3d(ti, shrink=1):
    """Particles to a pointer grid and back, with a 3x3 SVD for each."""
    n, cells, dt = (1 << 14) // shrink**3, 128 // shrink, 1e-4
    x, v, moved = (ti.Vector.field(3, ti.f32, shape=n) for _ in range(3))
    F = ti.Matrix.field(3, 3, ti.f32, shape=n)
    momentum, mass = ti.Vector.field(3, ti.f32), ti.field(ti.f32)
    blocks = ti.root.pointer(ti.ijk, cells // 4)
    blocks.dense(ti.ijk, 4).place(momentum, mass)
    x.from_numpy(_uniform(1, (n, 3), 0.4, 0.55))
    v.from_numpy(_uniform(2, (n, 3), -1, 1))
    F.from_numpy(np.eye(3, dtype=np.float32) + _uniform(3, (n, 3, 3), -0.1, 0.1))

    @ti.func
    def footprint(p):
        corner = ti.cast(x[p] * cells - 0.5, ti.i32)
        f = x[p] * cells - corner
        return corner, f, [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]

    @ti.kernel
    def to_grid():
        for p in x:
            U, S, V = ti.svd(F[p])
            J = S[0, 0] * S[1, 1] * S[2, 2]
            stress = 2 * (F[p] - U @ V.transpose()) @ F[p].transpose() + ti.Matrix.identity(
                ti.f32, 3
            ) * J * (J - 1)
            corner, f, w = footprint(p)
            for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
                weight = w[o[0]][0] * w[o[1]][1] * w[o[2]][2]
                momentum[corner + o] += weight * (v[p] - stress @ (o - f))
                mass[corner + o] += weight

    @ti.kernel
    def on_grid():
        for cell in ti.grouped(mass):
            if mass[cell] > 0:
                momentum[cell] = momentum[cell] / mass[cell] - ti.Vector([0, 9.8 * dt, 0])

    @ti.kernel
    def to_particles():
        for p in x:
            corner, _f, w = footprint(p)
            total = ti.Vector.zero(ti.f32, 3)
            for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
                total += w[o[0]][0] * w[o[1]][1] * w[o[2]][2] * momentum[corner + o]
            moved[p] = total

    def step():
        blocks.deactivate_all()
        to_grid()
        on_grid()
        to_particles()

    return step, moved.to_numpy


def sph_neighbours(ti, shrink=1):
    """Bin particles, then sum a smoothing kernel and a pressure over the 27 bins around each."""
    n, bins, room = 30_000 // shrink**3, 20 // shrink, 32
    x, force = (ti.Vector.field(3, ti.f32, shape=n) for _ in range(2))
    pressure = ti.field(ti.f32, shape=n)
    count, members = (
        ti.field(ti.i32, shape=(bins,) * 3),
        ti.field(ti.i32, shape=(bins,) * 3 + (room,)),
    )
    x.from_numpy(_uniform(4, (n, 3), 1.02 / bins, 1 - 1.02 / bins))

    @ti.kernel
    def step():
        for cell in ti.grouped(count):
            count[cell] = 0
        for p in x:
            c = ti.cast(x[p] * bins, ti.i32)
            members[c, ti.atomic_add(count[c], 1)] = p
        for p in x:
            c, density = ti.cast(x[p] * bins, ti.i32), 0.0
            for o in ti.grouped(ti.ndrange((-1, 2), (-1, 2), (-1, 2))):
                for k in range(count[c + o]):
                    q = (x[p] - x[members[c + o, k]]).norm() * bins
                    if q < 1:
                        density += (1 - q * q) ** 3
            pressure[p] = ti.pow(density / 4, 1.4)
        for p in x:
            c, total = ti.cast(x[p] * bins, ti.i32), ti.Vector.zero(ti.f32, 3)
            for o in ti.grouped(ti.ndrange((-1, 2), (-1, 2), (-1, 2))):
                for k in range(count[c + o]):
                    other = members[c + o, k]
                    r = (x[p] - x[other]) * bins
                    if other != p and r.norm() < 1:
                        total += (pressure[p] + pressure[other]) * (1 - r.norm()) ** 2 * r
            force[p] = total

    return step, force.to_numpy


def lattice_boltzmann(ti, shrink=1):
    """Collide and stream nine populations a cell, kept as an array of structures."""
    nx, ny = 600 // shrink, 200 // shrink
    old, new = (ti.Vector.field(9, ti.f32, shape=(nx, ny)) for _ in range(2))
    old.from_numpy(_uniform(5, (nx, ny, 9), 0.1, 0.12))
    ways = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
    weights = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4

    @ti.kernel
    def step():
        for i, j in ti.ndrange((1, nx - 1), (1, ny - 1)):
            f, u = ti.Vector.zero(ti.f32, 9), ti.Vector.zero(ti.f32, 2)
            for k in ti.static(range(9)):
                f[k] = old[i - ways[k][0], j - ways[k][1]][k]
                u += f[k] * ti.Vector(ways[k])
            rho = f.sum()
            u /= rho
            for k in ti.static(range(9)):
                along = u.dot(ti.Vector(ways[k]))
                rest = weights[k] * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * u.dot(u))
                new[i, j][k] = f[k] + 1.7 * (rest - f[k])

    return step, new.to_numpy


def sparse_smoothing(ti, shrink=1):
    """A seven-point stencil on a thick shell in a two-level pointer grid."""
    n, margin = 256 // shrink, 40 // shrink
    u, w = ti.field(ti.f32), ti.field(ti.f32)
    ti.root.pointer(ti.ijk, 4 // shrink).pointer(ti.ijk, 8).dense(ti.ijk, 8).place(u, w)
    inside, middle = (margin, n - margin), n // 2

    @ti.kernel
    def seed():
        for i, j, k in ti.ndrange(inside, inside, inside):
            r2 = (i - middle) ** 2 + (j - middle) ** 2 + (k - middle) ** 2
            if 3600 < r2 * shrink**2 < 4900:
                u[i, j, k] = (i + 2 * j + 3 * k) % 7

    @ti.kernel
    def step():
        for i, j, k in u:
            around = (
                u[i - 1, j, k]
                + u[i + 1, j, k]
                + u[i, j - 1, k]
                + u[i, j + 1, k]
                + u[i, j, k - 1]
                + u[i, j, k + 1]
            )
            w[i, j, k] = around / 6 - u[i, j, k]

    seed()
    return step, lambda: w.to_numpy()[::3, ::3, ::3]


def conjugate_gradient(ti, shrink=1):
    """Twenty iterations in f64 on a small grid: many short launches, with templates and results."""
    n = 64 // shrink

    @ti.data_oriented
    class Solver:
        def __init__(self):
            self.b, self.x, self.r, self.p, self.q = (
                ti.field(ti.f64, shape=(n, n)) for _ in range(5)
            )

        @ti.kernel
        def start(self):
            for cell in ti.grouped(self.b):
                self.x[cell], self.r[cell], self.p[cell] = 0, self.b[cell], self.b[cell]

        @ti.kernel
        def apply(self):
            for i, j in ti.ndrange((1, n - 1), (1, n - 1)):
                self.q[i, j] = (
                    ti.f64(4.1) * self.p[i, j]  # The peers round a bare literal to f32.
                    - self.p[i - 1, j]
                    - self.p[i + 1, j]
                    - self.p[i, j - 1]
                    - self.p[i, j + 1]
                )

        @ti.kernel
        def dot(self, a: ti.template(), b: ti.template()) -> ti.f64:
            total = ti.f64(0.0)
            for cell in ti.grouped(a):
                total += a[cell] * b[cell]
            return total

        @ti.kernel
        def add(self, out: ti.template(), a: ti.template(), k: ti.f64, b: ti.template()):
            for cell in ti.grouped(out):
                out[cell] = a[cell] + k * b[cell]

        def solve(self):
            self.start()
            before = self.dot(self.r, self.r)
            for _ in range(20):
                self.apply()
                alpha = before / self.dot(self.p, self.q)
                self.add(self.x, self.x, alpha, self.p)
                self.add(self.r, self.r, -alpha, self.q)
                after = self.dot(self.r, self.r)
                self.add(self.p, self.r, after / before, self.p)
                before = after

    solver = Solver()
    solver.b.from_numpy(np.pad(_uniform(6, (n - 2, n - 2)).astype(np.float64), 1))
    return solver.solve, solver.x.to_numpy


def ray_tracer(ti, shrink=1):
    """Three mirror bounces among spheres held in a struct field, with highlights and a sky."""
    size, balls = 256 // shrink, 24
    vec3 = ti.math.vec3
    scene = ti.Struct.field({"centre": vec3, "radius": ti.f32, "colour": vec3}, shape=balls)
    image = ti.Vector.field(3, ti.f32, shape=(size, size))
    scene.centre.from_numpy(_uniform(7, (balls, 3), -3, 3) + np.float32([0, 0, 8]))
    scene.radius.from_numpy(_uniform(8, balls, 0.3, 0.7))
    scene.colour.from_numpy(_uniform(9, (balls, 3)))

    @ti.func
    def nearest(origin, way):
        best, which = 1e9, -1
        for s in range(balls):
            to = scene[s].centre - origin
            along = to.dot(way)
            gap = scene[s].radius ** 2 - to.norm_sqr() + along * along
            if gap > 0:
                t = along - ti.sqrt(gap)
                if 1e-2 < t < best:
                    best, which = t, s
        return best, which

    @ti.kernel
    def step():
        for i, j in image:
            origin, way = vec3(0), vec3(i / size - 0.5, j / size - 0.5, 1).normalized()
            colour, share = vec3(0), 1.0
            for _ in range(3):
                t, s = nearest(origin, way)
                if s < 0:
                    colour += share * (0.5 + 0.1 * ti.atan2(way.y, ti.abs(way.z) + 1))
                    break
                origin += t * way
                normal = (origin - scene[s].centre).normalized()
                way = way - 2 * way.dot(normal) * normal
                colour += share * (
                    scene[s].colour * ti.max(normal.y, 0) + ti.pow(ti.max(way.y, 0), 2.5)
                )
                share *= 0.1
            image[i, j] = colour

    return step, image.to_numpy


ray_tracer.may_differ = 1e-4  # Whether a grazing ray hits depends on the last bit.


def cloth(ti, shrink=1):
    """Twelve springs a point, on grids of 3-vectors."""
    n = 256 // shrink
    x, v, new_v = (ti.Vector.field(3, ti.f32, shape=(n, n)) for _ in range(3))
    grid = np.stack([*np.meshgrid(np.arange(n), np.arange(n), indexing="ij"), np.zeros((n, n))], -1)
    x.from_numpy((grid + _uniform(10, (n, n, 3), -0.1, 0.1)).astype(np.float32))
    v.from_numpy(_uniform(11, (n, n, 3), -1, 1))
    springs = [(a, b) for a in range(-2, 3) for b in range(-2, 3) if 0 < abs(a) + abs(b) <= 2]

    @ti.kernel
    def step():
        for cell in ti.grouped(x):
            force = ti.Vector([0.0, 0.0, -9.8])
            for spring in ti.static(springs):
                other = cell + ti.Vector(spring)
                if 0 <= other[0] < n and 0 <= other[1] < n:
                    d = x[cell] - x[other]
                    way = d.normalized()
                    force -= way * (
                        30 * (d.norm() / float(ti.Vector(spring)).norm() - 1)
                        + (v[cell] - v[other]).dot(way)
                    )
            new_v[cell] = v[cell] + 1e-2 * force

    return step, new_v.to_numpy


WORKLOADS = (
    mpm_sparse_3d,
    sph_neighbours,
    lattice_boltzmann,
    sparse_smoothing,
    conjugate_gradient,
    ray_tracer,
    cloth,
)
