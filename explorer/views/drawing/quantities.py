"""Numbers in few characters: values, shapes, times and sizes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from explorer.sandbox import Timing


def number(value: Any, digits: int = 4) -> str:
    """A value in few characters. Whole numbers are exact."""
    if isinstance(value, bool | np.bool_ | int | np.integer):
        return str(int(value))
    return "NaN" if value != value else f"{float(value):.{digits}g}"


def number_within(value: Any, room: int) -> str:
    """A value with as many digits as fit in `room` characters, or "…" if none do."""
    forms = [*(number(value, digits) for digits in (4, 3, 2, 1)), f"{float(value):.0e}"]
    # The plus sign and leading zeros of an exponent say nothing.
    short = (re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", form) for form in forms)
    return next((form for form in short if len(form) <= room), "…")


def shape_text(shape: Iterable[int]) -> str:
    """A shape such as "4×8"."""
    return "×".join(map(str, shape))


def duration(seconds: float) -> str:
    """Three figures, in a unit that suits."""
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size:
            figures = f"{seconds / size:#.3g}".rstrip(".") if seconds < 999 else f"{seconds:,.0f}"
            return f"{figures} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def byte_size(count: int) -> str:
    """A number of bytes, in a unit that suits."""
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= size:
            return f"{round(count / size, 1):g} {unit}"
    return f"{count} B"


def spread(time: Timing) -> str:
    """A median, and half of the range that holds half of the runs."""
    return f"{duration(time.median)} ± {(time.high - time.low) / 2 / time.median:.0%}"
