import numpy as np
import pytest
from PIL import Image

import explorer as ex
from explorer.errors import ArgumentError, RunError
from tests.programs import gui_sketches as sketches
from tests.programs.listening import each_frame_to

TAICHI = np.load(sketches.MEASURED)


def difference(sketch):
    return np.abs(sketches.drawn(ex, sketch).astype(int) - TAICHI[sketch.__name__])


@pytest.mark.parametrize("sketch", sketches.SHAPES + sketches.IMAGES)
def test_every_pixel_is_within_one_level_in_255_of_taichis(sketch):
    assert difference(sketch).max() <= 1


def test_text_is_in_another_font_but_within_three_pixels_of_taichis_box():
    def box(image):
        inked = np.argwhere(image[:, :, 0] > 128)
        return np.array([inked.min(0), inked.max(0)])

    assert np.abs(box(sketches.drawn(ex, sketches.words)) - box(TAICHI["words"])).max() <= 3


@pytest.mark.parametrize("types", [(ex.f64, ex.i64), (ex.f32, ex.i32)])
def test_drawing_is_the_same_after_init_with_other_default_types(types):
    difference(sketches.lines)
    ex.init(default_fp=types[0], default_ip=types[1])
    assert difference(sketches.lines).max() <= 1
    assert difference(sketches.triangles).max() <= 1


def test_show_saves_the_frame_upright_and_clears_it(tmp_path):
    gui = ex.GUI("a", (4, 2), background_color=0x0000FF)
    image = np.zeros((4, 2, 3), np.float32)
    image[0, 1] = 0.999, np.nan, 7
    gui.set_image(image)
    gui.show(tmp_path / "frame.png")
    saved = Image.open(tmp_path / "frame.png")
    assert (saved.size, saved.getpixel((0, 0))) == ((4, 2), (254, 0, 255))
    assert gui.frame == 1
    assert (gui.get_image() == [0, 0, 1, 1]).all()


def test_a_fast_window_keeps_its_image_from_frame_to_frame():
    gui, shown = ex.GUI(res=4, fast_gui=True), []
    gui.set_image(np.ones((4, 4, 3), np.float32))
    with each_frame_to(shown.append):
        gui.show()
        gui.show()
    assert [each.getpixel((1, 1))[:3] for each in shown] == [(255, 255, 255)] * 2


def test_a_window_survives_being_stopped_at_a_frame():
    pictures = []

    def stop(picture):
        pictures.append(picture)
        raise KeyboardInterrupt

    gui = ex.GUI(res=8)
    gui.clear(0xFF0000)
    with each_frame_to(stop), pytest.raises(KeyboardInterrupt):
        gui.show()
    gui.show()
    assert (gui.frame, gui.running) == (2, True)
    assert [picture.getpixel((0, 0)) for picture in pictures] == [(255, 0, 0)]


def test_shapes_that_are_nowhere_are_left_out():
    gui, only = ex.GUI(res=16), ex.GUI(res=16)
    wild = np.array([[np.nan, 0.5], [np.inf, 0.5], [1e30, -1e30], [0.5, 0.5]])
    gui.circles(wild, 3)
    gui.lines(wild, wild + 0.2)
    gui.triangles(wild, wild - [0.5, 0], wild - [0, 0.25])
    gui.circles(np.zeros((0, 2)))
    gui.circle((0.2, 0.2), radius=-4)
    gui.text("lost", (np.nan, 0.5))
    only.circle((0.5, 0.5), radius=3)
    only.line((0.5, 0.5), (0.7, 0.7))
    only.triangle((0.5, 0.5), (0, 0.5), (0.5, 0.25))
    np.testing.assert_array_equal(gui.get_image(), only.get_image())


def test_a_recording_holds_none_of_the_windows_launches():
    places = ex.Vector.field(2, ex.f32, 3)
    gui = ex.GUI(res=8)

    @ex.kernel
    def move():
        for i in places:
            places[i] += 0.5

    def step():
        move()
        gui.circles(places, 2)

    text = repr(ex.record(step))
    assert "move" in text
    assert "strokes" not in text
    assert gui.get_image()[4, 4, 0] == 1


def test_a_contour_stretches_its_grid_over_the_plasma_scale():
    gui = ex.GUI(res=(5, 3))
    gui.contour(np.array([[2.0, 2.0], [6.0, 6.0]]), normalize=True)
    expected = [ex.hex_to_rgb(each) for each in (0x0D0887, 0xCC4778, 0xF0F921)]
    np.testing.assert_allclose(gui.get_image()[::2, 1, :3], expected, atol=0.01)


def test_colours_convert_both_ways():
    assert ex.rgb_to_hex((1, 0.5, -3)) == 0xFF7F00
    assert ex.rgb_to_hex(ex.Vector([0.0, 2.0, 0.2])) == 0x00FF33
    assert ex.rgb_to_hex((np.array([0.0, 1.0]), 0, np.ones(2))).tolist() == [0x0000FF, 0xFF00FF]
    assert ex.hex_to_rgb(0xFF0033) == (1, 0, 0.2)


def test_off_screen_nothing_is_pressed_and_nothing_waits():
    with ex.GUI(res=8) as gui:
        slider = gui.slider("radius", 2, 9)
        gui.show()
        assert (slider.value, gui.button("go")) == (2, "WidgetButton_go")
        assert not gui.get_event(gui.PRESS)
        assert not gui.is_pressed(gui.LMB, "a")
        with pytest.raises(RunError, match="waits for a key"):
            gui.get_key_event()
    assert not gui.running


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda gui: ex.GUI(res=(0, 4)), "`res` is a width and a height"),
        (lambda gui: gui.set_image(np.zeros((3, 3))), r"size \(3, 3\), but the window has"),
        (lambda gui: gui.set_image(np.zeros((8, 8), np.int32)), "cannot hold int32"),
        (lambda gui: gui.set_image("cat.png"), "`img` must hold numbers"),
        (lambda gui: gui.circles(np.zeros((5, 3))), r"`pos` must have the shape \(n, 2\)"),
        (lambda gui: gui.circles(np.zeros((5, 2)), np.ones(4)), "`radius` must have the shape"),
        (lambda gui: gui.circle((0, 0), (1, 0, 0)), "`color` must have the shape"),
        (lambda gui: gui.circles([(0, 0)], palette=[1], palette_indices=[1]), "holds 1, but"),
        (lambda gui: gui.lines(np.zeros((5, 2)), np.zeros((4, 2))), "`end` must have the shape"),
        (lambda gui: gui.text("a", (0, 0), 1e9), "`font_size` must be"),
        (lambda gui: gui.vector_field(np.zeros((4, 4, 2)), 0), "`arrow_spacing` must be"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ArgumentError, match=message):
        mistake(ex.GUI(res=8))
