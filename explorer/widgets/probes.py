"""The numbers behind a figure, in the form that `static/probe.js` reads on hover."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.fields.not_finite import Cell
from explorer.fields.windows import Window
from explorer.runtime.memory import Array
from explorer.views import SCATTER, value_views
from explorer.views.drawing import pixels, plots

MAX_POINTS = 1 << 16
_MAX_COLUMNS = 4
# A browser has no arrays of booleans or half floats.
_WIDENED = {"b1": "u1", "f2": "f4"}


def probe_of(window: Window, style: str, not_finite: Sequence[Cell]) -> dict[str, Any]:
    """A window's values at the strides at which they are drawn, and each that is not finite."""
    most = pixels.MAX_PIXELS if len(window.shape) == 2 else MAX_POINTS
    strides = [-(-size // most) for size in window.shape]
    picked = tuple(slice(None, None, stride) for stride in strides)
    columns = {name: values[picked] for name, values in list(window.columns.items())[:_MAX_COLUMNS]}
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
        "columns": [_column(name, window.selectors[name], each) for name, each in columns.items()],
        "active": None if window.active is None else window.active[picked].tobytes(),
        "bounds": bounds,
        "isBinned": window.active is not None and any(along.step > 1 for along in window.ranges),
        "notFinite": [
            {
                "place": [
                    (at + 0.5) / size for at, size in zip(position, window.shape, strict=True)
                ],
                "element": cell.place,
                "index": cell.at,
                "text": value_views.cell_text(cell),
            }
            for position, cell in value_views.positions_of(not_finite, window)
        ],
    }


def _column(name: str, selectors: Sequence[str], values: Array) -> dict[str, Any]:
    dtype = _WIDENED.get(values.dtype.str[1:], values.dtype.str[1:])
    data = values.astype(dtype).tobytes()
    return {"name": name, "selectors": selectors, "dtype": dtype, "bytes": data}
