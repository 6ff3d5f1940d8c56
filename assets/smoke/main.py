"""Shows rising smoke in a window, until it is closed."""

import taichi as ti
from solver import Smoke


def main():
    ti.init(arch=ti.cpu)
    smoke = Smoke(256)
    gui = ti.GUI("Smoke", res=256)
    while gui.running:
        smoke.step(time=gui.frame / 12)
        smoke.paint()
        gui.set_image(smoke.colour)
        gui.show()


if __name__ == "__main__":
    main()
