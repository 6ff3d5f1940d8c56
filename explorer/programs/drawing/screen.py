"""Where a window's frames go, and where its keys, mouse and controls come from.

In a notebook that is a monitor, which `display` opens at the first frame. Anywhere else frames are
only drawn, and nothing is ever pressed.
"""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from PIL.Image import Image

from explorer import display
from explorer.errors import RunError
from explorer.programs import frames
from explorer.programs.drawing.inputs import number

_EVENTS_KEPT = 1000  # A program need never ask for them.


class Action(StrEnum):
    PRESS = "Press"
    RELEASE = "Release"
    MOTION = "Move"


@dataclass
class Event:
    """Something that the user did, with the mouse at `pos`. `delta` is a turn of the wheel."""

    type: Action
    key: str
    pos: tuple[float, float] = (0.0, 0.0)
    delta: tuple[int, int] = (0, 0)
    modifier: list[str] = field(default_factory=list)


@dataclass
class Control:
    """A slider, checkbox, colour, button, label or heading beside the picture."""

    kind: str
    text: str
    value: Any = None
    minimum: float = 0
    maximum: float = 1
    step: float = 0

    def described(self) -> dict[str, Any]:
        """What a monitor needs to draw it, as JSON can hold it."""
        has_number = self.value is not None and self.kind != "button"
        value = number(self.value, self.text) if has_number else 0
        reading = f"{value:.6g}" if has_number and self.kind in ("slider", "label") else ""
        numbers = {"value": value, "minimum": self.minimum, "maximum": self.maximum}
        finite = {name: each if math.isfinite(each) else 0 for name, each in numbers.items()}
        return {
            "kind": self.kind,
            "text": self.text,
            "reading": reading,
            "step": self.step,
            **finite,
        }


class Screen:
    def __init__(self, title: str, is_visible: bool, fps_limit: float | None) -> None:
        self.title = str(title)
        self.fps_limit = fps_limit
        self.monitor: display.Monitor | None = None
        self.controls: dict[str, Control] = {}
        self.changed: set[str] = set()  # The controls that the user has touched.
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self.pressed: set[str] = set()
        self.cursor = 0.0, 0.0
        self.is_running = True
        self._wants_monitor = is_visible
        self._shown_at = 0.0
        frames.open_window()

    def show(self, picture: Image) -> None:
        """End a frame. Whatever is running the program may end it here, by raising."""
        if self._wants_monitor:
            self._wants_monitor = False
            self.monitor = display.open_monitor(self.title)
        if self.monitor:
            controls = [{"id": id, **each.described()} for id, each in self.controls.items()]
            self.monitor.show(picture, controls)
            # Off screen nobody is watching, so only here is there a reason to wait.
            if self.fps_limit:
                time.sleep(max(self._shown_at + 1 / self.fps_limit - time.monotonic(), 0))
            self._shown_at = time.monotonic()
            self.listen()
        frames.finish(self, picture)

    def wait_for_event(self) -> None:
        while not self.events:
            if not self.monitor:
                raise RunError(
                    "the program waits for a key, but its window is not on a screen",
                    help="`get_event` does not wait",
                )
            time.sleep(0.01)
            self.monitor.catch_up()
            self.listen()

    def listen(self) -> None:
        """Take in what the user has done since last time."""
        for message in self.monitor.take_input() if self.monitor else ():
            match message:
                case {"type": "Close"}:
                    self.is_running = False
                    self.events.append(Event(Action.PRESS, "WMClose", self.cursor))
                case {"type": "Leave"}:
                    for key in sorted(self.pressed):
                        self._note(Action.RELEASE, key, (0, 0))
                case {"type": "Control", "id": id, "value": value} if id in self.controls:
                    self._set(id, value)
                case {"type": "Press" | "Release" | "Move" as type, "key": key, "pos": [x, y]}:
                    self.cursor = float(x), float(y)
                    self._note(Action(type), key, tuple(message.get("delta", (0, 0))))

    def _set(self, id: str, value: Any) -> None:
        control = self.controls[id]
        self.changed.add(id)
        if control.kind != "button":
            control.value = value
        elif control.value:  # The key that it stands for.
            self.events.append(Event(Action.PRESS, control.value, self.cursor))

    def _note(self, action: Action, key: str, delta: Any) -> None:
        held = sorted(self.pressed & {"Shift", "Alt", "Control"})
        self.events.append(Event(action, key, self.cursor, delta, held))
        if action is Action.PRESS:
            self.pressed.add(key)
        else:
            self.pressed.discard(key)

    def close(self) -> None:
        self.is_running = False
        if self.monitor:
            self.monitor.close()
