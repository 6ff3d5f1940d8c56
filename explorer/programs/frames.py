"""How a window tells whatever is running the program that it has opened, or finished a frame."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from PIL.Image import Image


class Window(Protocol):
    is_running: bool


class Listener(Protocol):
    def window_opened(self) -> None: ...

    def frame_finished(self, window: Window, picture: Image) -> None:
        """This may raise, to end the program there."""


listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def open_window() -> None:
    if found := listener.get():
        found.window_opened()


def finish(window: Window, picture: Image) -> None:
    """End a frame. The window must not draw on `picture` again."""
    if found := listener.get():
        found.frame_finished(window, picture)
