"""The numbers behind a figure, in the form that `static/probe.js` reads on hover."""

from __future__ import annotations

from typing import Any

from explorer.fields.windows import Window
from explorer.runtime.memory import Array
from explorer.views import SCATTER
from explorer.views.drawing import pixels, plots

MAX_POINTS = 1 << 16
_MAX_COLUMNS = 4
# A browser has no arrays of booleans or half floats.
_WIDENED = {"b1": "u1", "f2": "f4"}


def probe_of(window: Window, style: str) -> dict[str, Any]:
    """A window's values, at the strides at which they are drawn."""
    columns = dict(list(window.columns.items())[:_MAX_COLUMNS])
    strides: tuple[int, ...]
    if len(window.shape) == 2:
        for name, values in columns.items():
            columns[name], strides = pixels.thinned(values)
    else:
        strides = (-(-window.shape[0] // MAX_POINTS),)
        columns = {name: values[:: strides[0]] for name, values in columns.items()}
    picked = tuple(slice(None, None, stride) for stride in strides)
    bounds = None
    if style == SCATTER:
        live = slice(None) if window.active is None else window.active
        xs, ys, *_ = window.columns.values()
        bounds = plots.scatter_bounds(xs[live], ys[live])
    return {
        "shape": next(iter(columns.values())).shape,
        "axes": [
            [axis, along.start, along.step * stride]
            for axis, along, stride in zip(window.drawn, window.ranges, strides, strict=True)
        ],
        "through": window.through,
        "columns": [_column(name, values) for name, values in columns.items()],
        "active": None if window.active is None else window.active[picked].tobytes(),
        "bounds": bounds,
    }


def _column(name: str, values: Array) -> dict[str, Any]:
    dtype = _WIDENED.get(values.dtype.str[1:], values.dtype.str[1:])
    return {"name": name, "dtype": dtype, "bytes": values.astype(dtype).tobytes()}
