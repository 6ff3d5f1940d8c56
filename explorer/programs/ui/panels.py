"""`Gui`: a `Window`'s control panels.

A program names its controls again in every frame. Each call returns the value that it is given,
unless the user has just changed that control.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, Self

from explorer.programs.drawing.colours import hex_to_rgb, rgb_to_hex
from explorer.programs.drawing.inputs import number, point
from explorer.programs.drawing.screen import Control, Screen


class Gui:
    """Controls. They are listed beside the picture, so a panel's place and size are not used."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._panel = ""
        self._named: dict[str, Control] = {}

    def begin(self, name: str, x: float, y: float, width: float, height: float) -> None:
        self._panel = str(name)
        self._ask(Control("heading", str(name)))

    def end(self) -> None:
        self._panel = ""

    @contextlib.contextmanager
    def sub_window(
        self, name: str, x: float, y: float, width: float, height: float
    ) -> Iterator[Self]:
        self.begin(name, x, y, width, height)
        try:
            yield self
        finally:
            self.end()

    def text(self, text: str, color: Any = None) -> None:
        self._named[f"text {len(self._named)}"] = Control("label", str(text))

    def button(self, text: str) -> bool:
        """Whether it has just been clicked."""
        return self._ask(Control("button", str(text))) is not None

    def checkbox(self, text: str, old_value: bool) -> bool:
        new = self._ask(Control("checkbox", str(text), bool(old_value)))
        return bool(new.value if new else old_value)

    def slider_int(self, text: str, old_value: int, minimum: int, maximum: int) -> int:
        return int(self._slide(text, old_value, minimum, maximum, step=1))

    def slider_float(self, text: str, old_value: float, minimum: float, maximum: float) -> float:
        return self._slide(text, old_value, minimum, maximum, step=0)

    def color_edit_3(self, text: str, old_value: Any) -> tuple[float, ...]:
        colour = point(old_value, "old_value", 3)
        new = self._ask(Control("colour", str(text), rgb_to_hex(colour)))
        return hex_to_rgb(new.value) if new else tuple(float(old_value[i]) for i in range(3))

    def _slide(self, text: str, old: float, minimum: float, maximum: float, step: int) -> float:
        limits = number(minimum, "minimum"), number(maximum, "maximum")
        control = Control("slider", str(text), number(old, "old_value"), *limits, step)
        return float((self._ask(control) or control).value)

    def _ask(self, control: Control) -> Control | None:
        """Put a control in this frame. If the user has changed it, give it as they left it."""
        ids = (f"{self._panel}/{control.kind}/{control.text}/{n}" for n in itertools.count())
        id = next(each for each in ids if each not in self._named)
        control.text = control.text.partition("##")[0]  # What follows only tells controls apart.
        is_changed = id in self._screen.changed
        self._named[id] = self._screen.controls[id] if is_changed else control
        return self._named[id] if is_changed else None

    def finish_frame(self) -> None:
        """Hand this frame's controls to the screen."""
        self._screen.controls, self._named = self._named, {}
        self._screen.changed.clear()
