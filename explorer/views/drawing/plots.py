"""Numbers as figures: heat maps, colour images, line plots and scatters.

Anything with a mark for each cell is a PNG inside the SVG, so a figure's size has a bound.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.runtime.memory import Array
from explorer.views.drawing import pixels
from explorer.views.drawing.canvas import CHAR_WIDTH, Canvas, Figure, Image
from explorer.views.drawing.markup import shortened
from explorer.views.drawing.palette import LINE
from explorer.views.drawing.pixels import (
    NAN,
    NOT_FINITE,
    SHADES,
    fractions,
    limits,
    not_finite_kinds,
)
from explorer.views.drawing.quantities import number

LINE_COLOURS = ("#2b8cd6", "#e08a00", "#12a37f", "#cc6fa8", "#8a7fe0", "#d5603a")
CHANGED = "#e69f00"
_LEAST_RADIUS = 3  # In pixels, of the mark for a value that is not finite.
_DOT_RADII = ((100, 6), (5000, 4))  # For up to so many dots, this many pixels.


class Axis(NamedTuple):
    """An axis's letter, and the indices along it."""

    letter: str
    indices: range


class Plot(Canvas):
    """A canvas with one framed area, which says where it is so that a browser can probe it."""

    def __init__(self, left: float, top: float, width: float, height: float) -> None:
        super().__init__()
        self.left, self.top, self.width, self.height = left, top, width, height

    def image(self, rows: Array, box: Sequence[float] | None = None, sharp: bool = True) -> None:
        x, y, width, height = box or (self.left, self.top, self.width, self.height)
        placing = {"x": x, "y": y, "width": width, "height": height, "preserveAspectRatio": "none"}
        placing["image-rendering"] = "pixelated" if sharp else "auto"
        self._parts.append(Image(pixels.png(rows), rows.shape[1], rows.shape[0], placing))

    def frame(self) -> None:
        look = {"class": "ex-probe ex-line", "fill": "none", "stroke": LINE, "stroke-width": 0.6}
        self.rect(self.left, self.top, self.width, self.height, **look)

    def keys(self, x: float, y: float, colours: Mapping[str, str]) -> None:
        for row, (label, colour) in enumerate(colours.items()):
            self.box(x, y + 18 * row - 5, 10, 10, colour, 2)
            self.text(x + 15, y + 18 * row, shortened(label, 14), "ink", "start")

    def along_bottom(self, axis: Axis) -> None:
        y = self.top + self.height + 12
        for at in _ticks(axis.indices, self.width / (CHAR_WIDTH * _digits(axis) + 22)):
            x = self.left + (at + 0.5) * self.width / len(axis.indices)
            self.text(x, y, str(axis.indices[at]), "muted")
        self.text(self.left + self.width / 2, y + 15, f"{axis.letter} →", "muted")

    def value_scale(self, low: Any, high: Any) -> None:
        if low == high:
            self.text(self.left - 6, self.top + self.height / 2, number(low), "muted", "end")
            return
        self.text(self.left - 6, self.top + 5, number(high), "muted", "end")
        self.text(self.left - 6, self.top + self.height - 5, number(low), "muted", "end")


def _digits(axis: Axis) -> int:
    return max(len(str(axis.indices[0])), len(str(axis.indices[-1])))


def _ticks(indices: range, room: float) -> range:
    return range(0, len(indices), 1 << int(len(indices) / max(room, 1)).bit_length())


class _Grid(Plot):
    """A plot whose area is divided into rows and columns of cells."""

    def __init__(self, axes: Sequence[Axis], side: int) -> None:
        self.rows, self.columns = (len(axis.indices) for axis in axes)
        cell = min(side * 1.7 / self.columns, side / self.rows, 36)
        width, height = max(round(self.columns * cell), 48), max(round(self.rows * cell), 24)
        super().__init__(round(26 + CHAR_WIDTH * _digits(axes[0])), 6, width, height)
        self.dy, self.dx = height / self.rows, width / self.columns

    def point(self, row: float, column: float) -> str:
        return f"M{self.left + column * self.dx:.1f} {self.top + row * self.dy:.1f}"

    def rule(self, down: int, across: int) -> None:
        """Lines round blocks of cells, unless they would crowd the picture."""
        if min(down * self.dy, across * self.dx) >= 8:
            lines = [f"{self.point(r, 0)}h{self.width}" for r in range(0, self.rows, down)]
            lines += [f"{self.point(0, c)}v{self.height}" for c in range(0, self.columns, across)]
            self.path("".join(lines), "#9aa0a8", 0.6)

    def mark(self, changed: Array, strides: tuple[int, int]) -> None:
        """A dot on each changed cell or, where cells are too small for that, a tint."""
        if min(self.dx, self.dy) >= 6:
            dots = [f"{self.point(r + 0.5, c + 0.5)}h0" for r, c in np.argwhere(changed).tolist()]
            self.path("".join(dots), CHANGED, min(self.dx, self.dy, 12) / 3, "ex-changed")
        else:
            sampled = changed[:: strides[0], :: strides[1]]
            veil = np.zeros((*sampled.shape, 4), np.uint8)
            veil[sampled] = (*bytes.fromhex(CHANGED[1:]), 110)
            self.image(veil)

    def choose(self, row: int, column: int) -> None:
        """Outline a cell in white on black, which shows on any colour."""
        grow = max(3 - self.dx / 2, 0)
        x, y = self.left + column * self.dx - grow, self.top + row * self.dy - grow
        for colour, thickness in (("#000000", 3.5), ("#ffffff", 1.5)):
            self.outline(x, y, self.dx + 2 * grow, self.dy + 2 * grow, colour, thickness)

    def along_left(self, axis: Axis) -> None:
        for at in _ticks(axis.indices, self.height / 30):
            y = self.top + (at + 0.5) * self.dy
            self.text(self.left - 6, y, str(axis.indices[at]), "muted", "end")
        self.text(7, self.top + self.height / 2 - 7, axis.letter, "muted")
        self.text(7, self.top + self.height / 2 + 7, "↓", "muted")

    def colour_scale(self, x: float, low: Any, high: Any) -> float:
        """Draw the ramp of shades, and return its height."""
        height = min(max(self.height, 48), 120)
        self.image(np.arange(SHADES, dtype=np.uint8)[::-1, None], (x, self.top, 10, height), False)
        self.text(x + 15, self.top + 5, number(high), "ink", "start")
        self.text(x + 15, self.top + height - 5, number(low), "ink", "start")
        return height


def grid_plot(
    values: Array,
    axes: Sequence[Axis],
    active: Array | None = None,
    changed: Array | None = None,
    chosen: Sequence[int] | None = None,
    blocks: Sequence[int] = (),
    side: int = 288,
) -> Figure:
    """A heat map or, for three channels, a colour image. `blocks` rules it every so many cells."""
    grid, is_colour = _Grid(axes, side), values.ndim == 3
    shown, strides = pixels.thinned(values)
    live = None if active is None else active[:: strides[0], :: strides[1]]
    low, high = limits(shown, live)
    # A browser that shrinks a picture drops pixels, and one NaN is easily among them.
    reach = _LEAST_RADIUS / (grid.dy * strides[0]), _LEAST_RADIUS / (grid.dx * strides[1])
    shown = pixels.enlarged(shown, int(reach[0]), int(reach[1]))
    live = None if live is None else live | ~np.isfinite(shown).reshape(*live.shape, -1).all(-1)
    if is_colour:
        grid.image(pixels.colour_pixels(shown, live))
    else:
        grid.image(pixels.shades(shown, low, high, live))
    keys = not_finite_kinds(shown) | ({} if active is None else {"inactive": "#96969670"})
    if blocks:
        grid.rule(*blocks)
    # When most cells have changed, marking them would only hide the picture.
    if changed is not None and 0 < np.count_nonzero(changed) <= changed.size // 2:
        grid.mark(changed, strides)
        keys["changed"] = CHANGED
    if chosen is not None:
        grid.choose(*chosen)
    grid.frame()
    grid.along_bottom(axes[1])
    grid.along_left(axes[0])

    x, y = grid.left + grid.width + 14, grid.top + 6.0
    if not is_colour:
        y += grid.colour_scale(x, low, high) + 12
    grid.keys(x, y, keys)
    return grid.finish(x + 92, max(grid.height + 42, y + 18 * len(keys)))


def _strokes(xs: Sequence[float], tops: Sequence[float], bottoms: Sequence[float]) -> str:
    """A path through each column's range of values. It breaks at a column that has none."""
    steps, verb = [], "M"
    for x, top, bottom in zip(xs, tops, bottoms, strict=True):
        if math.isnan(top):
            verb = "M"
        else:
            # A lone value is seen only if it has a stroke, however short.
            down = f"V{bottom:.1f}" if bottom != top or verb == "M" else ""
            steps.append(f"{verb}{x:.1f} {top:.1f}{down}")
            verb = "L"
    return "".join(steps)


def line_plot(
    series: Mapping[str, Array],
    axis: Axis,
    active: Array | None = None,
    width: int = 460,
    height: int = 190,
) -> Figure:
    """A line for each series. Where values share a pixel, it covers their whole range."""
    everything, series = series.values(), dict(list(series.items())[: len(LINE_COLOURS)])
    ends = [limits(values, active) for values in series.values()]
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    plot = Plot(round(12 + CHAR_WIDTH * max(len(number(low)), len(number(high)))), 6, width, height)
    count = len(axis.indices)
    starts = np.unique(np.arange(min(count, width)) * count // min(count, width))
    xs = (plot.left + (starts + 0.5) * width / count).tolist()
    for colour, values in zip(LINE_COLOURS, series.values(), strict=False):
        known = np.isfinite(values) if active is None else np.isfinite(values) & active
        heights = fractions(values, low, high) if low != high else np.full(count, 0.5)
        ys = np.where(known, plot.top + 4 + (1 - heights) * (height - 8), np.nan)
        tops, bottoms = (pick.reduceat(ys, starts).tolist() for pick in (np.fmin, np.fmax))
        plot.path(_strokes(xs, tops, bottoms), colour)
    for _, test, warning in NOT_FINITE:
        anywhere = np.any([test(values) for values in everything], axis=0)
        odd = np.flatnonzero(np.logical_or.reduceat(anywhere, starts))
        if len(odd):
            plot.path("".join(f"M{xs[at]:.1f} {plot.top}v{height}" for at in odd), warning)
    plot.frame()
    plot.along_bottom(axis)
    plot.value_scale(low, high)
    keys = dict(zip(series, LINE_COLOURS, strict=False)) | not_finite_kinds(*everything)
    plot.keys(plot.left + width + 12, plot.top + 6, keys)
    room = 34 + CHAR_WIDTH * min(max(map(len, keys)), 14)
    return plot.finish(plot.left + width + room, height + 42)


def scatter_bounds(xs: Array, ys: Array) -> tuple[float, float, float, float]:
    """Left, right, bottom and top: the unit square if it suits, so that motion shows as motion."""
    (left, right), (bottom, top) = (map(float, limits(each)) for each in (xs, ys))
    if min(left, bottom) >= -0.05 and 0.2 < max(right, top) <= 1.05:
        return 0, 1, 0, 1
    return left, right, bottom, top


def scatter_plot(series: Mapping[str, Array], side: int = 288) -> Figure:
    """A dot for each element, at its first two components."""
    (x_name, xs), (y_name, ys) = list(series.items())[:2]
    left, right, bottom, top = scatter_bounds(xs, ys)
    digits = max(len(number(top)), len(number(bottom)), 5)
    plot = Plot(round(12 + CHAR_WIDTH * digits), 6, side, side)
    known = np.isfinite(xs) & np.isfinite(ys)
    size, radius = 2 * side, next((r for most, r in _DOT_RADII if len(xs) <= most), 1)
    columns = (fractions(xs[known], left, right) * (size - 1)).astype(int)
    rows = ((1 - fractions(ys[known], bottom, top)) * (size - 1)).astype(int)
    centres = np.zeros((size + 2 * radius,) * 2, bool)
    centres[rows + radius, columns + radius] = True
    covered = np.zeros((size, size), bool)
    for down, across in np.ndindex(2 * radius + 1, 2 * radius + 1):
        if (down - radius) ** 2 + (across - radius) ** 2 <= radius**2 + 1:
            covered |= centres[down : down + size, across : across + size]
    plot.image(np.where(covered, SHADES * 2 // 5, pixels.CLEAR).astype(np.uint8), sharp=False)
    plot.frame()
    plot.value_scale(bottom, top)
    y = plot.top + side + 12
    plot.text(plot.left, y, number(left), "muted", "start")
    plot.text(plot.left + side, y, number(right), "muted", "end")
    names = f"{shortened(x_name, 14)} →, {shortened(y_name, 14)} ↑"
    plot.text(plot.left + side / 2, y + 15, names, "muted")
    if lost := len(xs) - np.count_nonzero(known):
        plot.keys(plot.left + 8, plot.top + 12, {f"{lost:,} not finite": NAN})
    return plot.finish(plot.left + side + 8, side + 42)
