"""Python's share of a step, from the one time that it ran: when it was recorded."""

from __future__ import annotations

import statistics
from functools import cache
from types import MethodType

from explorer.kernels import Kernel
from explorer.runtime.diversions import outside
from explorer.sandbox import Recording, record

_OF_A_STEP = (
    "Python was timed once, between the launches as they were recorded, without compiling or "
    "copying. Recording slows Python's own calls and loops, so it may be less."
)
_TOO_LITTLE = "Python took too little time to tell from the cost of recording it."
_OF_A_FRAME = (
    "Python was timed once, between the launches of the program's last frame, without compiling, "
    "copying, or the windows' drawing and waiting."
)


def python_share(step: object, recording: Recording) -> tuple[float, str]:
    """The seconds, and how they were got."""
    if isinstance(step.__func__ if isinstance(step, MethodType) else step, Kernel):
        return 0.0, "The step is a kernel, so it has no Python of its own."
    gaps = [launch.python_seconds for launch in recording.launches]
    if recording.is_frame:
        return sum(gaps), _OF_A_FRAME
    each_launch, once = _cost_of_recording()
    seconds = sum(gaps) - each_launch * len(gaps) - once
    return (seconds, _OF_A_STEP) if seconds > 2 * once else (0.0, _TOO_LITTLE)


@cache
def _cost_of_recording() -> tuple[float, float]:
    """What a recording takes for Python in a step that has none: at a launch, and at its ends."""
    nothing = Kernel("def nothing():\n    pass")

    def step() -> None:
        for _ in range(20):
            nothing()

    trials = [[each.python_seconds for each in outside(record, step).launches] for _ in range(3)]
    usual = statistics.median(gap for gaps in trials for gap in gaps)
    return usual, statistics.median(gaps[0] + gaps[-1] for gaps in trials)
