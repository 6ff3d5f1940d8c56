"""Hears of windows' frames, as `run` does."""

import contextlib
from types import SimpleNamespace

from explorer.programs import frames


@contextlib.contextmanager
def each_frame_to(take):
    token = frames.listener.set(SimpleNamespace(window_opened=lambda: None, frame_finished=take))
    try:
        yield
    finally:
        frames.listener.reset(token)
