"""Programs for `ex.run` to run."""

SOLVER = """
import taichi as ti
from taichi.math import vec2

class Pair:
    def __init__(self, now, then):
        self.now, self.then = now, then

@ti.data_oriented
class Solver:
    def __init__(self, n):
        self.levels = [ti.field(ti.i32, n >> k) for k in range(3)]
        self.heat = Pair(ti.field(ti.f32, n), ti.field(ti.f32, n))
        self.knobs = {"gain": ti.field(ti.f32, ())}

    @ti.kernel
    def count(self, level: ti.template(), by: vec2):
        for i in level:
            level[i] += int(by.x + by.y)

    @ti.kernel
    def warm(self, old: ti.template(), new: ti.template()):
        for i in old:
            new[i] = old[i] + self.knobs["gain"][None]

    def step(self):
        self.count(self.levels[2], vec2(1, 2))
        for _ in range(4):
            self.warm(self.heat.now, self.heat.then)
            self.heat.now, self.heat.then = self.heat.then, self.heat.now
"""


MAIN = """
import sys
import taichi as ti
from parts.solver import Solver

def main():
    ti.init(ti.cpu)
    solver, gui = Solver(int(sys.argv[1])), ti.GUI("heat", 16)
    while True:
        solver.knobs["gain"][None] = gui.frame + 1
        solver.step()
        gui.clear(0xFF0000)
        gui.show()

if __name__ == "__main__":
    main()
"""


COUNTER = """
import taichi as ti
x = ti.field(ti.i32, 3)

@ti.kernel
def first():
    x[0] += 1

@ti.kernel
def second():
    x[1] += 1

@ti.kernel
def last():
    x[2] += 1
"""
