"""Finds the numbers that grow by the same step in each frame, as a time or a count does."""

from __future__ import annotations

import inspect
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from explorer.fields import elements
from explorer.programs.program_tape import key_of
from explorer.programs.taped_frames import Event, TapedFrame
from explorer.sandbox import Launched

Number = int | float


class Trend(NamedTuple):
    """A number in the last frame, and what each frame adds. That is None if it is not steady."""

    last: Number
    step: Number | None


Trends = dict[int, list[Trend]]  # By an event's position in its frame.


def numbers_of(event: Event) -> Sequence[Number]:
    """What Python passed to a kernel, wrote to an element, or filled a field with."""
    if isinstance(event, Launched):
        return event.call.numbers
    function, args = event.action.func, event.action.args
    if function is inspect.unwrap(elements.write):
        return [args[2]]
    if function is inspect.unwrap(elements.write_all) and not args[1].ndim:
        return [args[1].item()]
    return []


def trends_of(frame: TapedFrame) -> Trends:
    """Events are paired with those of earlier frames by what they do, and how often they have."""
    earlier = [dict(zip(_labels(each), each, strict=True)) for each in frame.earlier]
    trends = {}
    for position, label in enumerate(_labels(frame.events)):
        events = [*(each[label] for each in earlier if label in each), frame.events[position]]
        trends[position] = [_trend(each) for each in zip(*map(numbers_of, events), strict=False)]
    return trends


def _labels(events: Sequence[Event]) -> list[Hashable]:
    counts: dict[Hashable, int] = {}
    labels: list[Hashable] = []
    for event in events:
        kind: Hashable
        if isinstance(event, Launched):
            kind = key_of(event.source)
        elif numbers_of(event):
            kind = (event.action.func, *map(_hashable, event.action.args[:-1]))
        else:
            kind = None
        counts[kind] = counts.get(kind, 0) + 1
        labels.append((kind, counts[kind]))
    return labels


def _hashable(target: object) -> Hashable:
    """A write's index, or the component that it writes to."""
    return tuple(target) if isinstance(target, tuple | list) else id(target)


def _trend(values: Sequence[Number]) -> Trend:
    last = values[-1]
    if all(repr(each) == repr(last) for each in values):
        return Trend(last, 0)
    if len(values) < 3 or not all(map(math.isfinite, values)):
        return Trend(last, None)
    first, middle, _ = values
    if all(isinstance(each, int) for each in values):
        return Trend(last, last - middle if last - middle == middle - first else None)
    # A number that was read back from a field has been rounded as an f32.
    with np.errstate(over="ignore"):
        is_single = all(float(np.float32(each)) == each for each in values)
    rounding = 2 * max(map(abs, values)) * 2.0 ** (-23 if is_single else -52)
    step = (last - first) / 2
    if abs(last - middle - step) > min(rounding, abs(step) / 100):
        return Trend(last, None)
    shorter = (float(f"{step:.{digits}g}") for digits in range(1, 18))
    return Trend(last, next(each for each in shorter if abs(each - step) <= rounding / 2))
