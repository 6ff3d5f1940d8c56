"""Marks the kernels by which traces are digested."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from explorer.kernels import Kernel, kernel
from explorer.passes import check_bounds


def unchecked(function: Callable[..., Any]) -> Kernel:
    """A kernel without bounds checks, for speed. No index in it comes from the user."""
    made = kernel(function)
    made.passes = tuple(step for step in made.passes if step.run is not check_bounds)
    return made
