"""Drawings that both `Window`s can make. Run by real Taichi, this writes `tests/data/ui.npz`.

Taichi needs Vulkan for that, and Mesa's lavapipe will do.
"""

from pathlib import Path

import numpy as np

SIZE = 120, 80
MEASURED = Path(__file__).parents[1] / "data" / "ui.npz"
CORNERS = [(0, 0.8, 0), (-0.7, -0.4, 0.5), (0.7, -0.4, 0.5), (0, -0.4, -0.7)]
FACES = [0, 1, 2, 0, 2, 3, 0, 3, 1, 1, 3, 2]


def field(ti, values, dtype=np.float32):
    values = np.array(values, dtype)
    type = ti.f32 if dtype is np.float32 else ti.i32
    if values.ndim == 1:
        made = ti.field(type, len(values))
    elif values.shape[1:] == (4, 4):
        made = ti.Matrix.field(4, 4, type, len(values))
    else:
        made = ti.Vector.field(values.shape[-1], type, values.shape[:-1])
    made.from_numpy(values)
    return made


def scattered(ti, seed, *shape, low=0.0, high=1.0):
    return field(ti, np.random.RandomState(seed).uniform(low, high, shape))


def circles(ti, canvas, scene, camera):
    canvas.circles(scattered(ti, 1, 5, 2), 0.15, (1, 0.5, 0))
    radii = scattered(ti, 4, 6, low=0.05, high=0.1)
    canvas.circles(scattered(ti, 2, 6, 3), 0.01, (0, 0, 0), scattered(ti, 3, 6, 3), radii)


def lines(ti, canvas, scene, camera):
    canvas.lines(scattered(ti, 5, 6, 2), 0.08, per_vertex_color=scattered(ti, 6, 6, 3))
    canvas.lines(scattered(ti, 7, 3, 2), 0.03, field(ti, [0, 1, 1, 2], np.int32), (1, 1, 1))


def triangles(ti, canvas, scene, camera):
    canvas.triangles(scattered(ti, 8, 9, 2), per_vertex_color=scattered(ti, 9, 9, 3))
    canvas.triangles(scattered(ti, 10, 4, 2), (1, 1, 0), field(ti, [0, 1, 3], np.int32))


def image(ti, canvas, scene, camera):
    x, y = np.mgrid[:60, :40]
    canvas.set_image(field(ti, np.stack([x / 59, y / 39, x * y / 2400], axis=2)))
    canvas.triangles(scattered(ti, 11, 3, 2))


def particles(ti, canvas, scene, camera):
    places = scattered(ti, 12, 14, 3, low=-0.8, high=0.8)
    scene.particles(
        places, 0.25, per_vertex_color=scattered(ti, 13, 14, 3), index_offset=2, index_count=11
    )


def meshes(ti, canvas, scene, camera):
    scene.mesh(field(ti, CORNERS), field(ti, FACES, np.int32), color=(1, 0.6, 0.2))
    sheet = scattered(ti, 14, 6, 3, low=-1.3, high=1.3)
    scene.mesh(sheet, per_vertex_color=scattered(ti, 15, 6, 3), two_sided=True)


def floor_that_passes_the_camera(ti, canvas, scene, camera):
    corners = field(ti, [(-3, -0.4, -2), (-3, -0.4, 9), (3, -0.4, 9), (3, -0.4, -2)])
    faces = field(ti, [0, 1, 2, 0, 2, 3], np.int32)
    scene.mesh(corners, faces, per_vertex_color=scattered(ti, 16, 4, 3))
    scene.particles(field(ti, [(0, -0.3, 0), (1, 2, 9)]), 0.5, (1, 1, 1))


def lines_in_depth(ti, canvas, scene, camera):
    scene.mesh(field(ti, CORNERS), field(ti, FACES, np.int32))
    scene.lines(scattered(ti, 17, 8, 3, low=-1.2, high=1.2), 4, color=(0, 1, 0.5))


def instances(ti, canvas, scene, camera):
    matrices = np.stack([np.diag([0.6, 0.6, 0.6, 1])] * 4)
    matrices[:, 0, 3] = -2, -1, 0, 1
    faces = field(ti, np.array(CORNERS)[FACES])
    scene.mesh_instance(faces, transforms=field(ti, matrices), instance_offset=1, instance_count=3)


def without_perspective(ti, canvas, scene, camera):
    camera.projection_mode(ti.ui.ProjectionMode.Orthogonal)
    camera.left(-2)
    camera.bottom(1.5)
    scene.set_camera(camera)
    meshes(ti, canvas, scene, camera)


FLAT = [circles, lines, triangles, image]
DEEP = [particles, meshes, floor_that_passes_the_camera, lines_in_depth, instances]
DEEP += [without_perspective]


def drawn(ti, sketch):
    window = ti.ui.Window("sketch", SIZE, show_window=False)
    canvas, scene, camera = window.get_canvas(), window.get_scene(), ti.ui.Camera()
    camera.position(1, 1, 3)
    camera.lookat(0, 0, 0)
    scene.set_camera(camera)
    sketch(ti, canvas, scene, camera)
    if sketch in DEEP:
        scene.ambient_light((0.2, 0.2, 0.3))
        scene.point_light((2, 3, 2), (0.9, 0.8, 0.7))
        scene.point_light((-3, 0, 1), (0.1, 0.2, 0.4))
        canvas.scene(scene)
    canvas.set_background_color((0.1, 0.2, 0.3))
    pixels = window.get_image_buffer_as_numpy()
    window.destroy()
    return np.rint(pixels[:, :, :3] * 255).astype(np.uint8)


if __name__ == "__main__":
    import taichi

    taichi.init(taichi.cpu)
    np.savez_compressed(MEASURED, **{each.__name__: drawn(taichi, each) for each in FLAT + DEEP})
