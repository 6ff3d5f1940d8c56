"""`GUI`, Taichi's simple window.

Places run from (0, 0) at the bottom left to (1, 1) at the top right, radii are in pixels, and
colours are 0xRRGGBB. Showing a frame clears it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from explorer.errors import ArgumentError
from explorer.kernels.timings import methods_off_the_clock
from explorer.programs.drawing import colours, images, inputs
from explorer.programs.drawing.colours import hex_to_rgb, rgb_to_hex, unpacked
from explorer.programs.drawing.inputs import Array, floats, number, one_each, point, rows
from explorer.programs.drawing.screen import Action, Control, Event, Screen
from explorer.programs.drawing.surface import Surface, arrow_lines

__all__ = ["GUI", "hex_to_rgb", "rgb_to_hex"]

WHITE = 0xFFFFFF


@methods_off_the_clock
class GUI:
    """A window for flat drawings. It appears in a notebook, and elsewhere is drawn off screen."""

    SHIFT, ALT, CTRL, CAPSLOCK = "Shift", "Alt", "Control", "Caps_Lock"
    ESCAPE, RETURN, TAB, BACKSPACE, SPACE = "Escape", "Return", "Tab", "BackSpace", " "
    UP, DOWN, LEFT, RIGHT = "Up", "Down", "Left", "Right"
    LMB, MMB, RMB, WHEEL, MOVE, EXIT = "LMB", "MMB", "RMB", "Wheel", "Motion", "WMClose"
    PRESS, RELEASE, MOTION = Action.PRESS, Action.RELEASE, Action.MOTION
    Event = Event

    def __init__(
        self,
        name: str = "Taichi",
        res: Any = 512,
        background_color: int = 0x0,
        show_gui: bool = True,
        fullscreen: bool = False,
        fast_gui: bool = False,
    ) -> None:
        self.name, self.res = name, inputs.size_of(res)
        self.background_color, self.fast_gui = background_color, fast_gui
        self.frame = 0
        self.event: Any = None
        is_visible = os.environ.get("TI_GUI_SHOW", "1" if show_gui else "0") != "0"
        self._screen = Screen(name, is_visible, fps_limit=60)
        self._surface = Surface(self.res)
        self._scale = np.array(self.res, np.float32)
        self.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._screen.close()

    @property
    def running(self) -> bool:
        """True until the program or the user closes the window."""
        return self._screen.is_running

    @running.setter
    def running(self, value: bool) -> None:
        self._screen.is_running = bool(value)

    @property
    def fps_limit(self) -> float | None:
        """The most frames a second, while the window can be seen."""
        return self._screen.fps_limit

    @fps_limit.setter
    def fps_limit(self, value: float | None) -> None:
        self._screen.fps_limit = None if value is None else number(value, "fps_limit")

    def show(self, file: Any = None) -> None:
        """Show the frame, save it if a file is named, and start the next."""
        picture = self._surface.picture()
        if file:
            images.save(picture, file)
        self.frame += 1
        if not self.fast_gui:  # Programs rely on such a window keeping its image.
            self.clear()
        self._screen.show(picture)

    # Images

    def clear(self, color: int | None = None) -> None:
        color = self.background_color if color is None else color
        self._surface.clear(unpacked(number(color, "color")))

    def get_image(self) -> Array:
        """The frame so far, as floats with the shape (width, height, 4)."""
        return self._surface.pixels.copy()

    @property
    def img(self) -> Array:
        return self._surface.pixels

    def set_image(self, img: Any) -> None:
        """Cover the window with a field or array of its size: grey, RG, RGB or RGBA."""
        image = images.channels_of(img)
        if image.shape[:2] != self.res:
            raise ArgumentError(
                f"the image has the size {image.shape[:2]}, but the window has {self.res}",
                help="`ex.tools.imresize` changes the size of an image",
            )
        images.paste(self._surface.pixels, image)

    def contour(self, scalar_field: Any, normalize: bool = False) -> None:
        """Cover the window with a grid of numbers, from blue for 0 to yellow for 1."""
        values = floats(scalar_field, "scalar_field")
        if values.ndim == 2 and values.size:
            values = _stretched(_stretched(values, self.res[0]).T, self.res[1]).T
        self.set_image(colours.on_scale(values, normalize))

    # Shapes

    def circle(self, pos: Any, color: int = WHITE, radius: float = 1) -> None:
        self.circles(point(pos, "pos")[None], radius, color)

    def circles(
        self,
        pos: Any,
        radius: Any = 1,
        color: Any = WHITE,
        palette: Any = None,
        palette_indices: Any = None,
    ) -> None:
        """Discs. `radius` and `color` are one for all or one each; a palette overrides `color`."""
        if palette is not None:
            palette = inputs.array_of(palette, "palette").ravel()
            chosen = inputs.array_of(palette_indices, "palette_indices").astype(np.int64)
            color = palette[inputs.indices_into(len(palette), chosen, "palette_indices")]
        # Taichi measures a disc from the corners of pixels, and a line from their centres.
        centres = rows(pos, "pos", 2) * self._scale + 0.5
        self._strokes(centres, centres, radius, color)

    def line(self, begin: Any, end: Any, radius: float = 1, color: int = WHITE) -> None:
        self.lines(point(begin, "begin")[None], point(end, "end")[None], radius, color)

    def lines(self, begin: Any, end: Any, radius: Any = 1, color: Any = WHITE) -> None:
        begins = rows(begin, "begin", 2)
        ends = one_each(rows(end, "end", 2), "end", *begins.shape)
        self._strokes(begins * self._scale, ends * self._scale, radius, color)

    def _strokes(self, begins: Array, ends: Array, radius: Any, color: Any) -> None:
        radii = one_each(floats(radius, "radius"), "radius", len(begins))
        self._surface.strokes(begins, ends, radii, _colours(color, len(begins)))

    def rect(self, topleft: Any, bottomright: Any, radius: float = 1, color: int = WHITE) -> None:
        """The outline of a rectangle."""
        (left, top), (right, bottom) = point(topleft, "topleft"), point(bottomright, "bottomright")
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        self.lines(corners, corners[1:] + corners[:1], radius, color)

    def triangle(self, a: Any, b: Any, c: Any, color: int = WHITE) -> None:
        self.triangles(point(a, "a")[None], point(b, "b")[None], point(c, "c")[None], color)

    def triangles(self, a: Any, b: Any, c: Any, color: Any = WHITE) -> None:
        a = rows(a, "a", 2)
        b, c = one_each(rows(b, "b", 2), "b", *a.shape), one_each(rows(c, "c", 2), "c", *a.shape)
        at_corners = _colours(color, len(a))[:, None].repeat(3, axis=1)
        self._surface.triangles(np.stack([a, b, c], axis=1) * self._scale, at_corners)

    def arrow(
        self, orig: Any, direction: Any, radius: float = 1, color: int = WHITE, **tip: float
    ) -> None:
        tail, direction = point(orig, "orig"), point(direction, "direction")
        self.arrows(tail[None], direction[None], radius, color, **tip)

    def arrows(
        self,
        orig: Any,
        direction: Any,
        radius: Any = 1,
        color: Any = WHITE,
        tip_scale: float = 0.2,
        angle: float = 45,
    ) -> None:
        tails = rows(orig, "orig", 2)
        directions = one_each(rows(direction, "direction", 2), "direction", *tails.shape)
        begins, ends = arrow_lines(tails, directions, tip_scale, angle)
        for begin, end in zip(np.split(begins, 3), np.split(ends, 3), strict=True):
            self.lines(begin, end, radius, color)

    def text(self, content: str, pos: Any, font_size: float = 15, color: int = WHITE) -> None:
        """Write with the top left corner at `pos`."""
        corner, size = point(pos, "pos") * self._scale, number(font_size, "font_size")
        self._surface.text(str(content), corner, size, unpacked(number(color, "color")))

    # Grids of shapes

    def point_field(self, radius: Any, color: Any = WHITE, bound: float = 0.5) -> None:
        """A disc for each cell of a grid of radii. The margin is `bound` cells."""
        radii = inputs.grid(radius, "radius")
        self.circles(_cell_places(radii, bound), radii.ravel(), color)

    def arrow_field(
        self, direction: Any, radius: Any = 1, color: Any = WHITE, bound: float = 0.5, **tip: float
    ) -> None:
        """An arrow for each cell of a grid of vectors. The margin is `bound` cells."""
        vectors = inputs.grid(direction, "direction", 2)
        self.arrows(_cell_places(vectors, bound), vectors.reshape(-1, 2), radius, color, **tip)

    def vector_field(self, vector_field: Any, arrow_spacing: int = 5, color: Any = WHITE) -> None:
        """An arrow for every few cells. The longest vector is a tenth of the window."""
        tails, directions = inputs.sampled_vectors(vector_field, arrow_spacing)
        self.arrows(tails, directions * 0.1, color=color)

    # Controls

    def slider(self, text: str, minimum: float, maximum: float, step: float = 1) -> Control:
        """A slider whose `value` starts at `minimum`. It moves smoothly, whatever `step` is."""
        low, high = number(minimum, "minimum"), number(maximum, "maximum")
        return self._add(Control("slider", str(text), low, low, high))

    def label(self, text: str) -> Control:
        """A readout of the number that is put in its `value`."""
        return self._add(Control("label", str(text), 0.0))

    def button(self, text: str, event_name: str | None = None) -> str:
        """A button. A click is the press of the key whose name is returned."""
        key = event_name or f"WidgetButton_{text}"
        self._add(Control("button", str(text), key))
        return key

    def _add(self, control: Control) -> Control:
        self._screen.controls[str(len(self._screen.controls))] = control
        return control

    # Keys and the mouse

    def has_key_event(self) -> bool:
        return bool(self._screen.events)

    def get_key_event(self) -> Any:
        """The next event, once there is one."""
        self._screen.wait_for_event()
        return self._screen.events.popleft()

    def get_events(self, *e_filter: Any) -> Iterator[Any]:
        """Use up the events, and give those with any of these types, keys or (type, key) pairs."""
        wanted = [tuple(each) if isinstance(each, list) else each for each in e_filter]
        while self._screen.events:
            event = self._screen.events.popleft()
            names = event.type, event.key, (event.type, event.key)
            if not wanted or any(name in wanted for name in names):
                yield event

    def get_event(self, *e_filter: Any) -> bool:
        """Whether there is such an event. If so, it is put in `event`."""
        for self.event in self.get_events(*e_filter):  # noqa: B020
            return True
        return False

    @property
    def key_pressed(self) -> set[str]:
        return self._screen.pressed

    def is_pressed(self, *keys: str) -> bool:
        """Whether any of these keys or mouse buttons is down."""
        return not self._screen.pressed.isdisjoint(keys)

    def get_cursor_pos(self) -> tuple[float, float]:
        return self._screen.cursor


def _colours(color: Any, count: int) -> Array:
    packed = inputs.array_of(color, "color")
    one_each(packed, "color", count)
    return np.broadcast_to(unpacked(packed), (count, 4))


def _cell_places(grid: Array, bound: float) -> Array:
    xs, ys = (np.linspace(bound / n, 1 - bound / n, n) for n in grid.shape[:2])
    return np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1).reshape(-1, 2)


def _stretched(values: Array, length: int) -> Array:
    """A grid with `length` rows, each a blend of the two nearest old ones."""
    below, share = np.divmod(np.linspace(0, len(values) - 1, length)[:, None], 1)
    index = below[:, 0].astype(np.intp)
    above = values[np.minimum(index + 1, len(values) - 1)]
    return np.asarray(values[index] * (1 - share) + above * share)
