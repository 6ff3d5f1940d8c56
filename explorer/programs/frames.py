"""How a window tells whatever is running the program that it has finished a frame."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

from PIL.Image import Image

Listener = Callable[[Image], None]
# Set while `run` runs a program. It may raise, to end the program there.
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def finish(picture: Image) -> None:
    """End a frame. The window must not draw on `picture` again."""
    if listen := listener.get():
        listen(picture)
