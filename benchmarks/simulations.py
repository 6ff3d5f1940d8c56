"""Three more applications, in the form of `applications.py`: a mesh, a fluid and particle lists."""

import itertools

import numpy as np

from benchmarks.workloads import _uniform


def _tetrahedra(side):
    """The points of a cube of this many cells a side, and six tetrahedra for each cell."""
    points = np.indices((side + 1,) * 3).reshape(3, -1).T / side
    strides = np.array([(side + 1) ** 2, side + 1, 1])
    corners = np.indices((side,) * 3).reshape(3, -1).T @ strides
    paths = np.array([np.cumsum([0, *order]) for order in itertools.permutations(strides)])
    return points.astype(np.float32), (corners[:, None, None] + paths).reshape(-1, 4)


def fem_tetrahedra(ti, shrink=1):
    """An explicit step of a neo-Hookean solid: gather four corners, and scatter their forces."""
    side, dt, mu, lam = 24 // shrink, 1e-4, 4e3, 6e3
    rest, cells = _tetrahedra(side)
    x, v, force, new_v = (ti.Vector.field(3, ti.f32, shape=len(rest)) for _ in range(4))
    mass = ti.field(ti.f32, shape=len(rest))
    corners = ti.Vector.field(4, ti.i32, shape=len(cells))
    rest_inverse = ti.Matrix.field(3, 3, ti.f32, shape=len(cells))
    volume = ti.field(ti.f32, shape=len(cells))

    @ti.func
    def edges(c):
        return ti.Matrix.cols([x[c[i]] - x[c[3]] for i in ti.static(range(3))])

    @ti.kernel
    def measure_at_rest():
        for e in corners:
            D = edges(corners[e])
            rest_inverse[e] = D.inverse()
            volume[e] = ti.abs(D.determinant()) / 6
            for i in ti.static(range(4)):
                mass[corners[e][i]] += 10 * volume[e] / 4

    @ti.kernel
    def find_forces():
        for p in force:
            force[p] = ti.Vector([0.0, -9.8, 0.0]) * mass[p]
        for e in corners:
            c = corners[e]
            F = edges(c) @ rest_inverse[e]
            F_inv_T = F.inverse().transpose()
            P = mu * (F - F_inv_T) + lam * ti.log(ti.max(F.determinant(), 0.01)) * F_inv_T
            H = -volume[e] * P @ rest_inverse[e].transpose()
            for i in ti.static(range(3)):
                pull = ti.Vector([H[0, i], H[1, i], H[2, i]])
                force[c[i]] += pull
                force[c[3]] -= pull

    @ti.kernel
    def integrate():
        for p in x:
            new_v[p] = (v[p] + dt * force[p] / mass[p]) * ti.exp(-2 * dt)
            if x[p].y < 0 and new_v[p].y < 0:
                new_v[p].y = 0

    def step():
        find_forces()
        integrate()

    corners.from_numpy(cells.astype(np.int32))
    x.from_numpy(rest)
    measure_at_rest()
    x.from_numpy(rest + _uniform(20, rest.shape, -0.1, 0.1) / side)
    v.from_numpy(_uniform(21, rest.shape, -0.1, 0.1))
    return step, new_v.to_numpy


def stable_fluid(ti, shrink=1):
    """Advect by bilinear interpolation, then project with ten red-black sweeps, in a class."""
    vec2 = ti.math.vec2

    @ti.data_oriented
    class Fluid:
        def __init__(self, n, dt):
            self.n, self.dt = n, dt
            self.velocity, self.new_velocity = (
                ti.Vector.field(2, ti.f32, shape=(n, n)) for _ in range(2)
            )
            self.dye, self.new_dye = (ti.Vector.field(3, ti.f32, shape=(n, n)) for _ in range(2))
            self.divergence, self.pressure = (ti.field(ti.f32, shape=(n, n)) for _ in range(2))

        @ti.func
        def sample(self, q, i, j):
            return q[ti.max(0, ti.min(self.n - 1, ti.Vector([int(i), int(j)])))]

        @ti.func
        def bilerp(self, q, p):
            i, j = ti.floor(p.x - 0.5), ti.floor(p.y - 0.5)
            s, t = p.x - 0.5 - i, p.y - 0.5 - j
            below = ti.math.mix(self.sample(q, i, j), self.sample(q, i + 1, j), s)
            above = ti.math.mix(self.sample(q, i, j + 1), self.sample(q, i + 1, j + 1), s)
            return ti.math.mix(below, above, t)

        @ti.kernel
        def advect(self, q: ti.template(), new_q: ti.template()):
            for i, j in q:
                p = vec2(i, j) + 0.5
                middle = p - 0.5 * self.dt * self.velocity[i, j]
                new_q[i, j] = 0.99 * self.bilerp(
                    q, p - self.dt * self.bilerp(self.velocity, middle)
                )

        @ti.kernel
        def find_divergence(self, u: ti.template()):
            for i, j in u:
                across = self.sample(u, i + 1, j).x - self.sample(u, i - 1, j).x
                up = self.sample(u, i, j + 1).y - self.sample(u, i, j - 1).y
                self.divergence[i, j] = 0.5 * (across + up)
                self.pressure[i, j] = 0

        @ti.kernel
        def relax(self, colour: ti.i32):
            p = ti.static(self.pressure)
            for i, j in ti.ndrange((1, self.n - 1), (1, self.n - 1)):
                if (i + j) % 2 == colour:
                    around = p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1]
                    p[i, j] = 0.25 * (around - self.divergence[i, j])

        @ti.kernel
        def subtract_gradient(self, u: ti.template()):
            p = ti.static(self.pressure)
            for i, j in u:
                u[i, j] -= 0.5 * vec2(
                    self.sample(p, i + 1, j) - self.sample(p, i - 1, j),
                    self.sample(p, i, j + 1) - self.sample(p, i, j - 1),
                )

        def step(self):
            self.advect(self.velocity, self.new_velocity)
            self.advect(self.dye, self.new_dye)
            self.find_divergence(self.new_velocity)
            for sweep in range(20):
                self.relax(sweep % 2)
            self.subtract_gradient(self.new_velocity)

    n = 512 // shrink
    fluid = Fluid(n, dt=4.0)
    a, b = np.indices((n, n)) * 12 / n
    swirl = np.stack([np.sin(a) * np.cos(b), -np.cos(a) * np.sin(b)], -1).astype(np.float32)
    fluid.velocity.from_numpy(swirl + _uniform(22, (n, n, 2), -0.1, 0.1))
    fluid.dye.from_numpy(_uniform(23, (n, n, 3)))
    return fluid.step, lambda: np.dstack([fluid.new_velocity.to_numpy(), fluid.new_dye.to_numpy()])


def molecular_lists(ti, shrink=1):
    """Morse forces in f64 between the atoms of cell lists, which are `dynamic` nodes."""
    side, cells, reach = 160 // shrink, 64 // shrink, 2.5
    n, box = side * side, cells * reach
    x, force = (ti.Vector.field(2, ti.f64, shape=n) for _ in range(2))
    members = ti.field(ti.i32)
    lists = ti.root.dense(ti.ij, cells).dynamic(ti.k, 64, chunk_size=8)
    lists.place(members)
    lattice = np.indices((side, side)).reshape(2, -1).T + 0.5
    x.from_numpy(lattice + _uniform(24, (n, 2), -0.2, 0.2))

    @ti.kernel
    def sort_into_cells():
        for i, j in ti.ndrange(cells, cells):
            members[i, j].deactivate()
        for p in x:
            c = ti.cast(x[p] / reach, ti.i32)
            members[c.x, c.y].append(p)

    @ti.kernel
    def find_forces():
        for p in x:
            c = ti.cast(x[p] / reach, ti.i32)
            # A corrugated surface lies under the atoms.
            total = 0.25 * ti.sin(3 * x[p]) * ti.tanh(x[p].norm() / box)
            for di, dj in ti.ndrange((-1, 2), (-1, 2)):
                i, j = (c.x + di) % cells, (c.y + dj) % cells
                for k in range(members[i, j].length()):
                    other = members[i, j, k]
                    d = x[p] - x[other]
                    d -= box * ti.round(d / box)
                    r = d.norm()
                    if other != p and r < reach:
                        decay = ti.exp(-1.5 * (r - 1))
                        fade = 0.5 + 0.5 * ti.cos(r * 1.25)
                        total += 3 * decay * (decay - 1) * fade * d / r
            force[p] = total

    def step():
        sort_into_cells()
        find_forces()

    return step, force.to_numpy


WORKLOADS = (fem_tetrahedra, stable_fluid, molecular_lists)
