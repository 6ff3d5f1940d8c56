"""How `tune` shares out its time."""

from __future__ import annotations

import time
from enum import Enum

_LONGEST_TURN = 0.1


class Phase(Enum):
    """The parts of a search, each with the share of the budget by which it must be over."""

    SAMPLING = 0.12  # Tracing the step.
    MODELLING = 0.3  # Improving designs by the model alone.
    TILING = 0.42  # Measuring the first designs with tiles.
    MEASURING = 0.55  # Measuring any new design.
    TRIMMING = 0.7  # Measuring the leader without the changes that it may not need.
    RACING = 0.93  # Measuring the best again.
    EXPLAINING = 1.0


class Budget:
    """Seconds, counted from now. `turn` is how long a new layout is timed for."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.turn = min(seconds / 200, _LONGEST_TURN)
        self._start = time.perf_counter()

    def restart(self) -> None:
        self._start = time.perf_counter()

    def left(self, phase: Phase) -> float:
        """The seconds until a phase must be over, or 0."""
        return max(self._start + phase.value * self.seconds - time.perf_counter(), 0)

    @property
    def share_spent(self) -> float:
        return min((time.perf_counter() - self._start) / self.seconds, 1)
