import numpy as np
import pytest
from PIL import Image

import explorer as ex
from explorer.errors import ArgumentError
from tests.programs import ui_sketches as sketches
from tests.programs.listening import each_frame_to

TAICHI = np.load(sketches.MEASURED)
# The share of pixels that may be more than 16 levels in 255 from Taichi's. Our circles have smooth
# edges, and our particles are shaded as true spheres.
LOOSER = {sketches.circles: 0.04, sketches.particles: 0.08}


@pytest.fixture
def pictures():
    shown = []
    with each_frame_to(shown.append):
        yield shown


@pytest.mark.parametrize("sketch", sketches.FLAT + sketches.DEEP)
def test_all_but_one_pixel_in_200_is_within_16_levels_of_taichis(sketch):
    difference = np.abs(sketches.drawn(ex, sketch).astype(int) - TAICHI[sketch.__name__])
    assert (difference.max(axis=2) > 16).mean() <= LOOSER.get(sketch, 0.005)


def test_a_scene_is_the_same_with_other_default_types():
    usual = sketches.drawn(ex, sketches.floor_that_passes_the_camera).astype(int)
    ex.init(default_fp=ex.f64, default_ip=ex.i64)
    assert np.abs(sketches.drawn(ex, sketches.floor_that_passes_the_camera) - usual).max() <= 1


def test_the_cameras_matrices_are_taichis():
    camera = ex.ui.Camera()
    camera.position(1, 2, 3)
    camera.lookat(0, 0, 0)
    view = [[0.9487, -0.169, 0.2673], [0, 0.8452, 0.5345], [-0.3162, -0.5071, 0.8018]]
    np.testing.assert_allclose(camera.get_view_matrix()[:, :3], [*view, [0, 0, -3.7417]], atol=1e-4)
    projection = [[1.20711, 0, 0, 0], [0, 2.41421, 0, 0], [0, 0, 1e-4, -1], [0, 0, 0.10001, 0]]
    np.testing.assert_allclose(camera.get_projection_matrix(2), projection, atol=1e-5)


def seen(draw):
    """The window after `draw(scene)`, from the origin along z, with a lamp at the eye."""
    window = ex.ui.Window("a", (32, 32))
    scene = window.get_scene()
    scene.point_light((0, 0, 0), (1, 1, 1))
    draw(scene)
    window.get_canvas().scene(scene)
    return window


def test_an_instance_is_lit_as_the_turned_mesh_is():
    corners = np.array(sketches.CORNERS)[sketches.FACES]
    turn = np.array([[0, 0, 1, 0.1], [1, 0, 0, 0], [0, 1, 0, 3], [0, 0, 0, 1]])
    instance = seen(lambda scene: scene.mesh_instance(corners, transforms=[turn]))
    turned = seen(lambda scene: scene.mesh(corners @ turn[:3, :3].T + turn[:3, 3]))
    image = instance.get_image_buffer_as_numpy()
    assert image[:, :, 0].max() > 0.3
    np.testing.assert_allclose(image, turned.get_image_buffer_as_numpy(), atol=1e-4)


def test_a_wireframe_has_edges_and_no_middle():
    corners = [(-1, -1, 4), (1, -1, 4), (0, 1, 4)]
    window = seen(lambda scene: scene.mesh(corners, two_sided=True, show_wireframe=True))
    assert np.flatnonzero(window.get_image_buffer_as_numpy()[16, :20, 0]).tolist() == [6]


def test_a_line_is_cut_where_it_passes_the_camera_and_lost_things_are_left_out():
    def draw(scene):
        scene.lines([(0, -0.2, 2), (0, -0.2, -2), (1, 1, -1), (1, 1, -2)], 2, color=(1, 0, 0))
        scene.particles([(np.nan, 0, 2), (0, 0, np.inf), (0, 0, -1), (0, 0, 0)], 0.5)
        scene.mesh([(np.nan, 0, 2), (1, 0, 2), (0, 1, 2)])

    red = np.argwhere(seen(draw).get_image_buffer_as_numpy()[:, :, 0])
    assert (red.min(0).tolist(), red.max(0).tolist()) == ([15, 0], [16, 11])


def test_the_depth_buffer_has_the_front_of_a_sphere():
    depth = ex.field(ex.f32, (32, 32))
    seen(lambda scene: scene.particles([(0, 0, 3)], 1)).get_depth_buffer(depth)
    assert (depth[0, 0], depth[16, 16]) == (0, pytest.approx(0.1 / 2, rel=0.01))


def test_a_frame_has_what_a_field_held_when_it_was_drawn(pictures):
    window, places = ex.ui.Window("a", (8, 8)), sketches.field(ex, [(0.25, 0.25)])
    canvas = window.get_canvas()
    canvas.circles(places, 0.2, (1, 0, 0))
    places.fill(0.75)
    canvas.set_background_color((0, 0, 1))
    window.show()
    window.show()
    corners = [[picture.getpixel(at) for at in ((2, 6), (6, 2))] for picture in pictures]
    assert corners == [[(255, 0, 0), (0, 0, 255)], [(0, 0, 255), (0, 0, 255)]]


@pytest.mark.parametrize(("is_shown", "calls_show"), [(True, True), (False, True), (False, False)])
def test_each_turn_of_a_loop_that_saves_is_one_frame(pictures, tmp_path, is_shown, calls_show):
    window = ex.ui.Window("a", (8, 8), show_window=is_shown)
    for x in 0.25, 0.75:
        window.get_canvas().circles([(x, 0.5)], 0.2, (1, 1, 1))
        window.save_image(tmp_path / "frame.png")
        assert window.get_image_buffer_as_numpy()[int(x * 8), 4, 0] == 1
        if calls_show:
            window.show()
    assert len(pictures) == 2
    for picture in pictures[1], Image.open(tmp_path / "frame.png"):
        assert [picture.getpixel((x, 4))[0] for x in (2, 6)] == [0, 255]


def test_contours_and_arrows_cover_the_canvas():
    window = ex.ui.Window("a", (20, 20))
    window.get_canvas().contour(np.array([[3.0], [5.0]]), normalize=True)
    window.get_canvas().vector_field(np.tile([1.0, 0], (2, 2, 1)), 1, 0.4, 0.1, (1, 1, 1))
    image = window.get_image_buffer_as_numpy()[:, :, :3]
    expected = [ex.hex_to_rgb(each) for each in (0x0D0887, 0xF0F921, 0xFFFFFF)]
    np.testing.assert_allclose(image[[2, 19, 14], [15, 15, 10]], expected, atol=0.01)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda canvas, scene: canvas.circles(np.zeros((3, 5)), 1), "`centers` must have the"),
        (lambda canvas, scene: canvas.circles([(0, 0)], 1, 0xFF), "`color` needs 3 components"),
        (lambda canvas, scene: canvas.lines([(0, 0)], 1, [0, 1]), "`indices` holds 1, but"),
        (lambda canvas, scene: canvas.scene(canvas), "takes a `Scene`"),
        (lambda canvas, scene: scene.mesh([(0, 0, 0)], [0.5]), "must hold integers"),
        (lambda canvas, scene: scene.mesh([(0, 0, 0)], vertex_offset=-1), "cannot be negative"),
        (lambda canvas, scene: scene.particles([(0, 0, 0)], 1, per_vertex_color=[]), "has only 0"),
        (lambda canvas, scene: scene.mesh_instance([(0, 0, 0)], transforms=[1]), "4 x 4"),
    ],
)
def test_a_mistake_is_named_when_it_is_made(mistake, message):
    window = ex.ui.Window("a", (8, 8))
    with pytest.raises(ArgumentError, match=message):
        mistake(window.get_canvas(), window.get_scene())
