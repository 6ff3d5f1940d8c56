"""Python's share of a step, from the one time that it ran: when it was recorded."""

from __future__ import annotations

import statistics
from functools import cache

from explorer.kernels import Kernel
from explorer.runtime.diversions import outside
from explorer.sandbox import Recording, record

_OF_A_STEP = (
    "Python was timed once, between the launches as they were recorded, without compiling or "
    "copying. Recording slows Python's own calls and loops, so it may be less."
)
_OF_A_FRAME = (
    "Python was timed once, between the launches of the program's last frame, without compiling "
    "or copying. It includes what the windows took to draw and wait."
)


def python_share(recording: Recording) -> tuple[float, str]:
    """The seconds, and how they were got."""
    gaps = [launch.python_seconds for launch in recording.launches]
    if recording.is_frame:
        return sum(gaps), _OF_A_FRAME
    return sum(max(gap - _empty_gap(), 0) for gap in gaps), _OF_A_STEP


@cache
def _empty_gap() -> float:
    """What a recording finds between two launches that have nothing between them."""
    nothing = Kernel("def nothing():\n    pass")

    def step() -> None:
        for _ in range(40):
            nothing()

    return statistics.median(each.python_seconds for each in outside(record, step).launches)
