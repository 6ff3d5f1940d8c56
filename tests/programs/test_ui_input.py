"""Keys, the mouse and controls, from a monitor that the test plays, and the notebook's monitor."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import explorer as ex
from explorer import display
from explorer.widgets import monitor as notebook


class Played:
    def __init__(self):
        self.inbox, self.controls = [], {}

    def show(self, picture, controls):
        json.dumps(controls, allow_nan=False)
        self.controls = {each["text"]: each for each in controls}

    def take_input(self):
        taken, self.inbox = self.inbox, []
        return taken

    def catch_up(self):
        self.do("Press", "late")

    def do(self, type, key, pos=(0.25, 0.5), **more):
        self.inbox.append({"type": type, "key": key, "pos": list(pos), **more})

    def set(self, text, value):
        self.inbox.append({"type": "Control", "id": self.controls[text]["id"], "value": value})


@pytest.fixture
def user(monkeypatch):
    played = Played()
    monkeypatch.setattr(display, "open_monitor", lambda title: played)
    return played


def test_events_are_filtered_and_keys_stay_down_until_they_rise(user):
    gui = ex.GUI(res=4)
    user.do("Press", "Shift")
    user.do("Press", "a")
    user.do("Release", "a")
    user.do("Move", "Wheel", (0.5, 1), delta=[0, 120])
    gui.show()
    assert gui.get_event((gui.RELEASE, "a"))
    assert (gui.event.pos, gui.event.modifier) == ((0.25, 0.5), [gui.SHIFT])
    assert [(each.key, each.delta) for each in gui.get_events()] == [(gui.WHEEL, (0, 120))]
    assert (gui.is_pressed(gui.SHIFT), gui.is_pressed("a")) == (True, False)
    assert gui.get_cursor_pos() == (0.5, 1)
    assert gui.get_key_event().key == "late"
    user.inbox += [{"type": "Leave"}, {"type": "Close"}]
    gui.show()
    assert not gui.is_pressed(gui.SHIFT)
    assert not gui.running
    assert gui.get_event(gui.ESCAPE, gui.EXIT)


def test_sliders_labels_and_buttons(user):
    gui = ex.GUI(res=4)
    slider, label, key = gui.slider("Size", 1, 9), gui.label("Energy"), gui.button("Go")
    slider.value, label.value = np.float32(3), np.nan
    gui.show()
    assert [each["reading"] for each in user.controls.values()] == ["3", "nan", ""]
    user.set("Size", 4.5)
    user.set("Go", True)
    gui.show()
    assert (slider.value, [each.key for each in gui.get_events(gui.PRESS)]) == (4.5, [key])


def test_a_panel_returns_what_it_is_given_except_just_after_a_change(user):
    window = ex.ui.Window("a", (4, 4))

    def frame():
        with window.get_gui().sub_window("Options", 0, 0, 1, 1) as panel:
            sliders = panel.slider_float("x", 0.5, 0, 1), panel.slider_float("x", 0.25, 0, 1)
            others = panel.checkbox("On##1", False), panel.color_edit_3("Tint", (0.1, 0.2, 0.3))
            values = *sliders, *others, panel.button("Go")
        window.show()
        return values

    untouched = 0.5, 0.25, False, (0.1, 0.2, 0.3), False
    assert frame() == untouched
    for text, value in {"x": 1, "On": True, "Tint": 0xFF0033, "Go": True}.items():
        user.set(text, value)
    assert [frame(), frame(), frame()] == [untouched, (0.5, 1, True, (1, 0, 0.2), True), untouched]


def test_a_window_keeps_releases_while_presses_are_taken(user):
    window = ex.ui.Window("a", (4, 4))
    for type, key in ("Press", "a"), ("Move", "Motion"), ("Release", "a"), ("Press", "LMB"):
        user.do(type, key)
    window.show()
    assert [each.key for each in window.get_events(ex.ui.PRESS)] == ["a", ex.ui.LMB]
    assert [each.type for each in window.get_events()] == [ex.ui.RELEASE]


def test_a_drag_turns_the_camera_and_a_key_moves_it(user, monkeypatch):
    window, camera = ex.ui.Window("a", (4, 4)), ex.ui.Camera()
    clock = SimpleNamespace(monotonic=iter([0, 0.5, 1]).__next__)
    monkeypatch.setattr("explorer.programs.ui.camera.time", clock)
    for key, x in ("x", 0), ("w", 0.25), ("RMB", 0.75):
        user.inbox.append({"type": "Leave"})
        user.do("Press", key, (x, 0))
        window.show()
        camera.track_user_inputs(window, 0.1, yaw_speed=np.pi, hold_key=ex.ui.RMB)
    np.testing.assert_allclose(camera.curr_position.to_numpy(), [0, 0, 3], atol=1e-5)
    np.testing.assert_allclose(camera.curr_lookat.to_numpy(), [-1, 0, 3], atol=1e-5)


def test_a_notebook_gets_few_enough_frames_and_keeps_the_last(monkeypatch):
    clock, outputs = SimpleNamespace(now=0.0), []

    def keep(data, raw):
        outputs.append(data)

    monkeypatch.setattr(notebook, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(notebook, "_is_in_cell", lambda: True)
    monkeypatch.setattr(notebook, "_say_busy", lambda: None)
    handle = SimpleNamespace(display=keep, update=keep)
    monkeypatch.setattr(notebook, "DisplayHandle", lambda name: handle)
    monitor = notebook.Monitor("a")

    def sent_in(seconds):
        before = monitor._sent
        for _ in range(seconds * 1000):
            clock.now += 0.001
            monitor.show(Image.new("RGB", (2, 2)), [])
        return monitor._sent - before

    assert 60 <= sent_in(2) <= 67
    monitor.receive({"type": "Seen", "number": monitor._sent})
    assert sent_in(5) == notebook.MOST_UNSEEN + 4  # Then one a second, to a page that is silent.
    monitor.show(Image.new("RGB", (3, 3)), [])
    monitor.close()
    assert [len(data) for data in outputs] == [2, 3, 2]
    assert outputs[-1]["text/plain"] == "a (3 × 3)"
