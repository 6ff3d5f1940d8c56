"""Drawings that both `GUI`s can make. Run by real Taichi, this writes `tests/data/gui.npz`."""

from pathlib import Path

import numpy as np

SIZE = 96, 64
MEASURED = Path(__file__).parents[1] / "data" / "gui.npz"


def scattered(count, seed):
    """Places, some of them outside the window, with a radius and a colour for each."""
    random = np.random.RandomState(seed)
    places = random.uniform(-0.1, 1.1, (count, 2))
    return places, random.uniform(0.3, 4, count), random.randint(0, 1 << 24, count)


def discs(ti, gui):
    places, radii, colours = scattered(60, 1)
    gui.circles(places, radii, colours)
    gui.circles(places[:9] * 0.5, 3, palette=[0xFF0000, 0x00FF80], palette_indices=[0, 1, 1] * 3)
    gui.circle(ti.Vector([0.7, 0.3]), 0xFFAA00, 12.5)
    gui.circle((0.1, 0.9))


def lines(ti, gui):
    begins, radii, colours = scattered(12, 2)
    gui.lines(begins, scattered(12, 3)[0], radii, colours)
    gui.line((0.5, -3), (0.5, 4), 2, 0x00FFFF)
    gui.rect((0.1, 0.9), (0.4, 0.6), 1.5, 0xFF00FF)


def triangles(ti, gui):
    a, _, colours = scattered(8, 4)
    gui.triangles(a, scattered(8, 5)[0], scattered(8, 6)[0], colours)
    gui.triangle((0.11, 0.1), (0.3, 0.13), (0.2, 0.41))


def arrows(ti, gui):
    gui.arrows(scattered(6, 7)[0], scattered(6, 8)[0] - 0.5, 1.5, 0xFF8080)
    gui.arrow((0.2, 0.2), (0.5, 0.1), tip_scale=0.4, angle=20)


def grids(ti, gui):
    places, radii, _ = scattered(12, 9)
    gui.point_field(radii.reshape(4, 3), 0x80FF80)
    gui.arrow_field(places.reshape(3, 4, 2) * 0.2, bound=0.8)


def vector_field(ti, gui):
    field = ti.Vector.field(2, ti.f32, (20, 10))
    field.from_numpy(scattered(200, 10)[0].reshape(20, 10, 2).astype(np.float32) - 0.5)
    gui.vector_field(field, 5, 0xFFFF00)


def ramps():
    x, y = np.mgrid[: SIZE[0], : SIZE[1]].astype(np.float32)
    return np.stack([x / 80 - 0.1, y / 63, (x > y) * np.float32(0.5)], axis=2)


def colour_field(ti, gui):
    field = ti.Vector.field(3, ti.f32, SIZE)
    field.from_numpy(ramps())
    gui.set_image(field)
    gui.circle((0.5, 0.5), radius=9)


def grey_field(ti, gui):
    field = ti.field(ti.f32, SIZE)
    field.from_numpy(ramps()[:, :, 1].copy())
    gui.set_image(field)


def two_channels_of_bytes(ti, gui):
    gui.set_image((ramps()[:, :, 1:] * 255).astype(np.uint8))


def cleared(ti, gui):
    gui.circle((0.5, 0.5), radius=9)
    gui.clear(0x804020)


def words(ti, gui):
    gui.text("Energy 12", (0.05, 0.9), 20, 0xFFFF00)


SHAPES = [discs, lines, triangles, arrows, grids, vector_field]
IMAGES = [colour_field, grey_field, two_channels_of_bytes, cleared]


def drawn(ti, sketch):
    gui = ti.GUI("sketch", SIZE, 0x112F41, show_gui=False)
    sketch(ti, gui)
    return np.rint(gui.get_image()[:, :, :3].clip(0, 1) * 255).astype(np.uint8)


if __name__ == "__main__":
    import taichi

    taichi.init(taichi.cpu)
    sketches = [*SHAPES, *IMAGES, words]
    np.savez_compressed(MEASURED, **{each.__name__: drawn(taichi, each) for each in sketches})
