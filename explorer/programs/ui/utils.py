"""A direction as two angles in radians: yaw from z towards x, and pitch upwards."""

from __future__ import annotations

import math
from typing import Any

from explorer.language import Vector
from explorer.programs.drawing.inputs import point


def euler_to_vec(yaw: float, pitch: float) -> Any:
    level = math.cos(pitch)
    return Vector([level * math.sin(yaw), math.sin(pitch), level * math.cos(yaw)])


def vec_to_euler(v: Any) -> tuple[float, float]:
    x, y, z = point(v, "v", 3)
    return math.atan2(x, z), math.atan2(y, math.hypot(x, z))
