"""Rising smoke on a grid. This is plain Taichi, and knows nothing of IR Explorer."""

import taichi as ti


@ti.func
def sample(field: ti.template(), at):
    """The value between four cells. Beyond the edge, it is that of the edge."""
    last = ti.Vector(field.shape) - 1.001
    inside = ti.min(ti.max(at, 0.0), last)
    corner = ti.cast(inside, ti.i32)
    i, j = corner
    s, t = inside - corner
    below = (1 - s) * field[i, j] + s * field[i + 1, j]
    above = (1 - s) * field[i, j + 1] + s * field[i + 1, j + 1]
    return (1 - t) * below + t * above


@ti.data_oriented
class Smoke:
    def __init__(self, size):
        self.size = size
        grid = (size, size)
        self.velocity = ti.Vector.field(2, ti.f32, grid)
        self.density = ti.field(ti.f32, grid)
        self.moved_velocity = ti.Vector.field(2, ti.f32, grid)
        self.moved_density = ti.field(ti.f32, grid)
        self.divergence = ti.field(ti.f32, grid)
        self.pressure = [ti.field(ti.f32, grid) for _ in range(2)]
        self.colour = ti.Vector.field(3, ti.f32, grid)

    @ti.kernel
    def carry(self):
        """Each cell takes what the flow has brought to it."""
        for cell in ti.grouped(self.density):
            origin = cell - self.velocity[cell]
            self.moved_velocity[cell] = sample(self.velocity, origin)
            self.moved_density[cell] = 0.995 * sample(self.density, origin)

    @ti.kernel
    def heat(self, time: ti.f32):
        """Smoke comes from a swaying source, and is lighter than air."""
        source = self.size * ti.Vector([0.5 + 0.08 * ti.sin(time), 0.1])
        for cell in ti.grouped(self.density):
            is_in_source = (cell - source).norm() < 0.05 * self.size
            self.density[cell] = 1.0 if is_in_source else self.moved_density[cell]
            lift = ti.Vector([0.0, 0.12 * self.density[cell]])
            self.velocity[cell] = self.moved_velocity[cell] + lift

    @ti.kernel
    def measure(self):
        for i, j in ti.ndrange((1, self.size - 1), (1, self.size - 1)):
            across = self.velocity[i + 1, j].x - self.velocity[i - 1, j].x
            up = self.velocity[i, j + 1].y - self.velocity[i, j - 1].y
            self.divergence[i, j] = (across + up) / 2

    @ti.kernel
    def relax(self, old: ti.template(), new: ti.template()):
        for i, j in ti.ndrange((1, self.size - 1), (1, self.size - 1)):
            around = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
            new[i, j] = (around - self.divergence[i, j]) / 4

    @ti.kernel
    def push(self, pressure: ti.template()):
        """Pressure keeps the air from piling up anywhere."""
        for i, j in ti.ndrange((1, self.size - 1), (1, self.size - 1)):
            across = pressure[i + 1, j] - pressure[i - 1, j]
            up = pressure[i, j + 1] - pressure[i, j - 1]
            self.velocity[i, j] -= ti.Vector([across, up]) / 2

    @ti.kernel
    def paint(self):
        for cell in ti.grouped(self.colour):
            thickness = self.density[cell]
            self.colour[cell] = ti.Vector([thickness**0.6, thickness**1.4, thickness**4]) + 0.06

    def step(self, time):
        self.carry()
        self.heat(time)
        self.measure()
        for _ in range(20):
            self.relax(*self.pressure)
            self.pressure.reverse()
        self.push(self.pressure[0])
