"""A step: the user's kernel, or function that launches kernels, as something to run many times."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from explorer.errors import ArgumentError
from explorer.runtime.scratch import Scratch
from explorer.runtime.storage import Storage

Step = Callable[[], Any]


def as_step(step: Any, args: Sequence[Any], caller: str) -> Step:
    """A step that takes nothing, once it is seen to be callable."""
    if not callable(step):
        raise ArgumentError(
            f"`{caller}` takes a kernel, or a function that launches kernels, "
            f"not a value of type `{type(step).__name__}`",
            help=f"write `ex.{caller}(step)`, not `ex.{caller}(step())`",
        )
    return partial(step, *args)


def storages_used(scratch: Scratch, caller: str) -> list[Storage]:
    """The user's storages that a step touched on this scratch. There must be some."""
    if not scratch.copies:
        raise ArgumentError(
            f"the step launched no kernel that uses a field, so there is nothing to {caller}",
            help="give a function that calls your kernels; "
            "the layout of an array cannot be changed",
        )
    return [original for group in scratch.copies.values() for original in group]


class _Muted:
    """A stream that drops what one thread writes."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.thread: int | None = threading.get_ident()

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() == self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """What a step prints is not wanted a hundred times over."""
    muted = _Muted(sys.stdout)
    try:
        sys.stdout = muted
        yield
    finally:
        muted.thread = None
        if sys.stdout is muted:
            sys.stdout = muted.stream
