"""`Window`: a canvas, a scene and control panels, on a screen."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.kernels.timings import methods_off_the_clock
from explorer.programs.drawing import images
from explorer.programs.drawing.inputs import Array, number, size_of
from explorer.programs.drawing.screen import Action, Event, Screen
from explorer.programs.drawing.surface import Surface
from explorer.programs.ui.canvas import Canvas
from explorer.programs.ui.panels import Gui
from explorer.programs.ui.scene import Scene


@methods_off_the_clock
class Window:
    """A window. It appears in a notebook, and elsewhere is drawn off screen."""

    def __init__(
        self,
        name: str,
        res: Any,
        vsync: bool = False,
        show_window: bool = True,
        fps_limit: float = 1000,
        pos: Any = (100, 100),
    ) -> None:
        self._size, self._is_hidden = size_of(res), not show_window
        limit = number(fps_limit, "fps_limit")
        self._screen = Screen(name, show_window, min(limit, 60) if vsync else limit)
        self._canvas, self._scene = Canvas(self._size), Scene()
        self.GUI = Gui(self._screen)
        self.event = Event(Action.RELEASE, "")
        self._last: Surface | None = None  # A hidden window's frame, once it has been read.

    @property
    def running(self) -> bool:
        """True until the program or the user closes the window."""
        return self._screen.is_running

    @running.setter
    def running(self, value: bool) -> None:
        self._screen.is_running = bool(value)

    def destroy(self) -> None:
        self._screen.close()

    def get_canvas(self) -> Canvas:
        return self._canvas

    def get_scene(self) -> Scene:
        return self._scene

    def get_gui(self) -> Gui:
        return self.GUI

    def get_window_shape(self) -> tuple[int, int]:
        return self._size

    # Frames

    def show(self) -> None:
        """Show the frame, and start the next."""
        was_ended = self._last and not self._canvas.waiting
        self._last = None
        if not was_ended:
            self._end_frame(self._canvas.drawn())

    def _end_frame(self, surface: Surface) -> None:
        self._canvas.is_new = True
        self.GUI.finish_frame()
        self._screen.show(surface.picture())

    def _frame(self) -> Surface:
        return self._last if self._last and not self._canvas.waiting else self._canvas.drawn()

    def _was_read(self, surface: Surface) -> None:
        """A program need never show a hidden window, so reading its picture ends a frame."""
        if self._is_hidden and not self._canvas.is_new:
            self._last = surface
            self._end_frame(surface)

    def save_image(self, filename: Any) -> None:
        surface = self._frame()
        images.save(surface.picture(), filename)
        self._was_read(surface)

    write_image = save_image  # Its name when many published programs were written.

    def get_image_buffer_as_numpy(self) -> Array:
        """The frame so far, as floats with the shape (width, height, 4)."""
        surface = self._frame()
        image = np.nan_to_num(surface.pixels).clip(0, 1)
        image[:, :, 3] = 1
        self._was_read(surface)
        return np.asarray(image)

    def get_depth_buffer_as_numpy(self) -> Array:
        """How near the scene is at each pixel, from 0 at the far plane to 1 at the near one."""
        return self._frame().nearness.copy()

    def get_depth_buffer(self, depth: Any) -> None:
        """The same, put in a field or ndarray."""
        if not hasattr(depth, "from_numpy"):
            raise ArgumentError(f"`depth` is a field or an ndarray, not a {type(depth).__name__}")
        depth.from_numpy(self.get_depth_buffer_as_numpy())

    # Keys and the mouse

    def get_events(self, tag: Action | None = None) -> list[Event]:
        """Take all the presses, all the releases, or by default both."""
        found = []
        while self.get_event(tag):
            found.append(self.event)
        return found

    def get_event(self, tag: Action | None = None) -> bool:
        """Whether there is such an event. If so, it is taken and put in `event`."""
        if tag not in (None, Action.PRESS, Action.RELEASE):
            raise ArgumentError(f"an event's tag is `PRESS` or `RELEASE`, not {tag!r}")
        for event in self._screen.events:
            if event.type is not Action.MOTION and tag in (None, event.type):
                self._screen.events.remove(event)
                self.event = event
                return True
        return False

    def is_pressed(self, *keys: str) -> bool:
        """Whether any of these keys or mouse buttons is down."""
        return not self._screen.pressed.isdisjoint(keys)

    def get_cursor_pos(self) -> tuple[float, float]:
        return self._screen.cursor
