"""The fields of an ordinary simulation, as a script: run it with `runpy`."""

import explorer as ex

P = ex.types.struct(
    pos=ex.types.vector(3, ex.f32), vel=ex.types.vector(3, ex.f32), mass=ex.f32, alive=ex.u8
)
particles = P.field(shape=1000)
F = ex.Matrix.field(3, 3, ex.f32, shape=1000)
C = ex.Matrix.field(3, 3, ex.f32, shape=1000)
stress = ex.Matrix.field(3, 3, ex.f64, shape=1000)
Jp = ex.field(ex.f32, shape=1000)
material = ex.field(ex.i32, shape=1000)
colour = ex.Vector.field(4, ex.u8, shape=1000)
grid_v = ex.Vector.field(3, ex.f32, shape=(32, 32, 32))
grid_m = ex.field(ex.f32, shape=(32, 32, 32))
pressure = ex.field(ex.f32, shape=(32, 32, 32))
divergence = ex.field(ex.f32, shape=(32, 32, 32))
temperature = ex.field(ex.f32, shape=(32, 32, 32))
density = ex.field(ex.f32, shape=(32, 32, 32))
solid = ex.field(ex.u8, shape=(32, 32, 32))
sdf = ex.field(ex.f32)
normal = ex.Vector.field(3, ex.f32)
ex.root.pointer(ex.ijk, 4).dense(ex.ijk, 8).place(sdf, normal)
image = ex.Vector.field(3, ex.f32, shape=(64, 48))
depth = ex.field(ex.f32, shape=(64, 48))
bones = ex.Matrix.field(4, 4, ex.f32, shape=20)
view = ex.Matrix.field(4, 4, ex.f32, shape=())
proj = ex.Matrix.field(4, 4, ex.f32, shape=())
gravity = ex.Vector.field(3, ex.f32, shape=())
energy = ex.field(ex.f64, shape=())
frame = ex.field(ex.i32, shape=())
histogram = ex.field(ex.i32, shape=64)


@ex.kernel
def step(dt: ex.f32):
    for i in particles:
        particles[i].vel += dt * gravity[None]
        particles[i].pos += dt * particles[i].vel
