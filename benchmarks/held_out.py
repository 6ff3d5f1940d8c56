"""Five programs in the form of `applications.py`, to show whether gains hold. Do not tune on these.

python -m benchmarks.speed --module benchmarks/held_out.py --sections applications vectorise
"""

import numpy as np

from benchmarks.workloads import _uniform


def mesh_fairing(ti, shrink=1):
    """Cotangent Laplacian and normals on a shuffled mesh, then smoothing over a CSR ring."""
    side = 224 // shrink
    n = side * side
    a, b = np.indices((side, side)).reshape(2, -1)

    def at(i, j):
        return i % side * side + j % side

    tris = np.concatenate(
        [
            np.c_[at(a, b), at(a + 1, b), at(a, b + 1)],
            np.c_[at(a + 1, b), at(a + 1, b + 1), at(a, b + 1)],
        ]
    )
    u, w = a * 2 * np.pi / side, b * 2 * np.pi / side
    points = np.c_[(2 + np.cos(w)) * np.cos(u), (2 + np.cos(w)) * np.sin(u), np.sin(w)]
    points = points.astype(np.float32) + _uniform(1, (n, 3), -1, 1) / side
    order = np.argsort(np.arange(n) + _uniform(2, n, 0, 500))  # Local, but not regular.
    points, tris = points[order], np.argsort(order)[tris]
    tris = tris[np.argsort(tris.min(1), kind="stable")]
    pairs = np.concatenate([tris[:, [0, 1]], tris[:, [1, 2]], tris[:, [2, 0]]])
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]

    pos, lap, normal, out = (ti.Vector.field(3, ti.f32, shape=n) for _ in range(4))
    weight = ti.field(ti.f32, shape=n)
    indices = ti.field(ti.i32, shape=3 * len(tris))
    start, ring = ti.field(ti.i32, shape=n + 1), ti.field(ti.i32, shape=len(pairs))
    pos.from_numpy(points)
    indices.from_numpy(tris.ravel().astype(np.int32))
    start.from_numpy(np.searchsorted(pairs[:, 0], np.arange(n + 1)).astype(np.int32))
    ring.from_numpy(pairs[:, 1].astype(np.int32))
    faces = len(tris)

    @ti.kernel
    def accumulate():
        for f in range(faces):
            for k in ti.static(range(3)):
                i, j, m = (
                    indices[3 * f + k],
                    indices[3 * f + (k + 1) % 3],
                    indices[3 * f + (k + 2) % 3],
                )
                e1, e2 = pos[j] - pos[i], pos[m] - pos[i]
                area = e1.cross(e2)
                cot = e1.dot(e2) / area.norm()
                normal[i] += ti.acos(e1.normalized().dot(e2.normalized())) * area.normalized()
                lap[j] += cot * (pos[m] - pos[j])
                lap[m] += cot * (pos[j] - pos[m])
                weight[j] += cot
                weight[m] += cot

    @ti.kernel
    def fair():
        for i in pos:
            mean = ti.Vector([0.0, 0.0, 0.0])
            for e in range(start[i], start[i + 1]):
                mean += lap[ring[e]] / weight[ring[e]]
            d = lap[i] / weight[i] - mean / (start[i + 1] - start[i])
            nrm = normal[i].normalized()
            out[i] = d.dot(nrm) * nrm

    def step():
        lap.fill(0)
        normal.fill(0)
        weight.fill(0)
        accumulate()
        fair()

    return step, out.to_numpy


def maccormack_3d(ti, shrink=1):
    """Trilinear MacCormack advection of smoke on a staggered grid."""
    n, dt = 64 // shrink, 2.0
    u, v, w = (ti.field(ti.f32, shape=s) for s in [(n + 1, n, n), (n, n + 1, n), (n, n, n + 1)])
    smoke, ahead, out = (ti.field(ti.f32, shape=(n, n, n)) for _ in range(3))
    for seed, f in enumerate((u, v, w)):
        g = np.indices(f.shape) * 7 / n
        f.from_numpy(np.sin(g[(seed + 1) % 3] + 0.5 * g[(seed + 2) % 3]).astype(np.float32))
    smoke.from_numpy(_uniform(3, (n, n, n)))
    vec3 = ti.math.vec3

    @ti.func
    def trilerp(f: ti.template(), p):
        q = ti.math.clamp(p, 0.0, ti.Vector(f.shape) - 1.001)
        base = ti.cast(ti.floor(q), ti.i32)
        t = q - base
        total = 0.0
        for o in ti.static(ti.grouped(ti.ndrange(2, 2, 2))):
            k = o * t + (1 - o) * (1 - t)
            total += k[0] * k[1] * k[2] * f[base + o]
        return total

    @ti.func
    def velocity(p):
        return vec3(
            trilerp(u, p + vec3(0.5, 0, 0)),
            trilerp(v, p + vec3(0, 0.5, 0)),
            trilerp(w, p + vec3(0, 0, 0.5)),
        )

    @ti.kernel
    def step():
        for cell in ti.grouped(smoke):
            p = ti.cast(cell, ti.f32)
            ahead[cell] = trilerp(smoke, p - dt * velocity(p))
        for cell in ti.grouped(smoke):
            p = ti.cast(cell, ti.f32)
            back = trilerp(ahead, p + dt * velocity(p))
            out[cell] = ti.math.clamp(ahead[cell] + 0.5 * (smoke[cell] - back), 0.0, 1.0)

    return step, out.to_numpy


def pic_block_lists(ti, shrink=1):
    """Particles listed by block in dynamic nodes, which a struct-for walks to deposit and push."""
    n, res, block = 200_000 // shrink**2, 256 // shrink, 8
    pos, vel, new_vel = (ti.Vector.field(2, ti.f32, shape=n) for _ in range(3))
    charge = ti.field(ti.f32, shape=(res + 1, res + 1))
    pid = ti.field(ti.i32)
    blocks = ti.root.pointer(ti.ij, res // block)
    blocks.dynamic(ti.k, 4096, chunk_size=128).place(pid)
    r, angle = 0.4 * np.sqrt(_uniform(4, n)), _uniform(5, n, 0, 2 * np.pi)
    pos.from_numpy(((0.5 + np.c_[r * np.cos(angle), r * np.sin(angle)]) * res).astype(np.float32))
    vel.from_numpy(_uniform(6, (n, 2), -1, 1))

    @ti.kernel
    def build():
        for p in pos:
            b = int(pos[p]) // block
            ti.append(pid.parent(), [b[0], b[1]], p)

    @ti.kernel
    def deposit():
        for i, j in charge:
            charge[i, j] = 0
        for bi, bj, k in pid:
            p = pid[bi, bj, k]
            c = int(pos[p])
            f = pos[p] - c
            charge[c[0], c[1]] += (1 - f[0]) * (1 - f[1])
            charge[c[0] + 1, c[1]] += f[0] * (1 - f[1])
            charge[c[0], c[1] + 1] += (1 - f[0]) * f[1]
            charge[c[0] + 1, c[1] + 1] += f[0] * f[1]

    @ti.kernel
    def push(dt: ti.f32):
        for bi, bj, k in pid:
            p = pid[bi, bj, k]
            c = int(pos[p])
            e = ti.Vector([charge[c] - charge[c[0] + 1, c[1]], charge[c] - charge[c[0], c[1] + 1]])
            half = vel[p] + 0.5 * dt * e
            new_vel[p] = ti.math.rotation2d(dt * (1 + pos[p][0] / res)) @ half + 0.5 * dt * e

    def step():
        blocks.deactivate_all()
        build()
        deposit()
        push(0.05)

    return step, new_vel.to_numpy


def narrow_band(ti, shrink=1):
    """Godunov reinitialisation of a level set on pointer and bitmasked blocks around the origin."""
    half, radius, band = 128 // shrink, 70.0 / shrink, 4.0
    phi, new_phi = ti.field(ti.f32), ti.field(ti.f32)
    leaf = ti.root.pointer(ti.ijk, half // 4).bitmasked(ti.ijk, 8)
    leaf.place(phi, new_phi, offset=(-half,) * 3)
    reach = int(radius) + 8

    @ti.kernel
    def seed():
        for cell in ti.grouped(ti.ndrange((-reach, reach), (-reach, reach), (-reach, reach))):
            if (radius - band) ** 2 < cell.norm_sqr() < (radius + band) ** 2:
                phi[cell] = (ti.sqrt(float(cell.norm_sqr())) - radius + 0.01) * (
                    1.2 + 0.3 * ti.sin(0.1 * cell[0])
                )

    @ti.func
    def read(cell, otherwise):
        value = phi[cell]
        return value if value != 0 else otherwise

    @ti.kernel
    def step():
        for cell in ti.grouped(phi):
            c = phi[cell]
            slope = 0.0
            for d in ti.static(range(3)):
                e = ti.Vector.unit(3, d, ti.i32)
                back, forth = c - read(cell - e, c), read(cell + e, c) - c
                if c > 0:
                    slope += ti.max(ti.max(back, 0) ** 2, ti.min(forth, 0) ** 2)
                else:
                    slope += ti.max(ti.min(back, 0) ** 2, ti.max(forth, 0) ** 2)
            new_phi[cell] = c - 0.3 * c / ti.sqrt(c * c + 1) * (ti.sqrt(slope) - 1)

    seed()
    return step, lambda: new_phi.to_numpy()[::2, ::2, ::2]


def path_tracer(ti, shrink=1):
    """Diffuse, metal and glass spheres, with Russian roulette and a hashed random stream."""
    size, samples, count = 128 // shrink, 4, 12
    vec3 = ti.math.vec3
    Sphere = ti.types.struct(centre=vec3, radius=ti.f32, albedo=vec3, kind=ti.i32)
    spheres = Sphere.field(shape=count)
    image = ti.Vector.field(3, ti.f32, shape=(size, size))
    centres = _uniform(7, (count, 3), -2.5, 2.5) * np.float32([1, 0.2, 1]) + np.float32([0, 0, 5])
    radii = _uniform(8, count, 0.4, 0.8)
    centres[0], radii[0] = (0, -21, 5), 20
    spheres.centre.from_numpy(centres)
    spheres.radius.from_numpy(radii)
    spheres.albedo.from_numpy(_uniform(9, (count, 3), 0.4, 0.95))
    spheres.kind.from_numpy(np.arange(count, dtype=np.int32) % 3)

    @ti.func
    def rand(key, k):
        h = ti.cast(key * 64 + k, ti.u32) * ti.u32(747796405) + ti.u32(1442695041)
        h = (h ^ (h >> 16)) * ti.u32(277803737)
        h = (h ^ (h >> 15)) * ti.u32(1597334677)
        return ti.cast(h >> 8, ti.f32) / 16777216.0

    @ti.func
    def hit(o, d):
        closest, index = 1e9, -1
        for s in range(count):
            oc = o - spheres[s].centre
            b = oc.dot(d)
            disc = b * b - oc.dot(oc) + spheres[s].radius ** 2
            if disc > 0:
                t = -b - ti.sqrt(disc)
                if t < 1e-2:
                    t = -b + ti.sqrt(disc)
                if 1e-2 < t < closest:
                    closest, index = t, s
        return closest, index

    @ti.kernel
    def step():
        for i, j in image:
            total = vec3(0)
            for sample in range(samples):
                key = (i * size + j) * samples + sample
                o = vec3(0, 0.6, 0)
                d = vec3(
                    (i + rand(key, 0)) / size - 0.5, (j + rand(key, 1)) / size - 0.7, 0.9
                ).normalized()
                through, depth = vec3(1), 0
                while depth < 12:
                    t, s = hit(o, d)
                    if s < 0:
                        total += through * ti.math.mix(vec3(1), vec3(0.5, 0.7, 1), 0.5 * d.y + 0.5)
                        break
                    depth += 1
                    o += t * d
                    ball = spheres[s]
                    n = (o - ball.centre).normalized()
                    z, turn = 2 * rand(key, 4 * depth) - 1, 6.2831853 * rand(key, 4 * depth + 1)
                    r = ti.sqrt(1 - z * z)
                    wobble = vec3(r * ti.cos(turn), r * ti.sin(turn), z)
                    if ball.kind == 0:
                        d = (n + 0.999 * wobble).normalized()
                    elif ball.kind == 1:
                        d = (ti.math.reflect(d, n) + 0.1 * wobble).normalized()
                    else:
                        eta = 1 / 1.5
                        if d.dot(n) > 0:
                            n, eta = -n, 1.5
                        cos = ti.min(-d.dot(n), 1.0)
                        if eta * eta * (1 - cos * cos) > 1 or rand(
                            key, 4 * depth + 2
                        ) < 0.04 + 0.96 * ti.pow(1 - cos, 5.0):
                            d = ti.math.reflect(d, n)
                        else:
                            d = ti.math.refract(d, n, eta).normalized()
                    through *= ball.albedo
                    if depth > 2:
                        if rand(key, 4 * depth + 3) > 0.8:
                            break
                        through /= 0.8
            image[i, j] = ti.pow(total / samples, 1 / 2.2)

    return step, image.to_numpy


path_tracer.may_differ = 0.01  # A grazing ray goes another way with the last bit.

WORKLOADS = (mesh_fairing, maccormack_3d, pic_block_lists, narrow_band, path_tracer)
