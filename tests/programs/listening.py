"""Hears of windows' frames, as `run` does."""

import contextlib
from types import SimpleNamespace

from explorer.programs import frames


@contextlib.contextmanager
def each_frame_to(take):
    listener = SimpleNamespace(window_opened=lambda: None, frame_finished=lambda _, p: take(p))
    token = frames.listener.set(listener)
    try:
        yield
    finally:
        frames.listener.reset(token)
