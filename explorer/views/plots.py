"""Numbers as raw SVG: heat maps, colour images, line plots and scatters.

Anything with a mark for each cell is a PNG inside the SVG, so a figure's size has a bound.
"""

from __future__ import annotations

import base64
import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.runtime.storage import Array
from explorer.views.canvas import CHAR_WIDTH, Canvas
from explorer.views.markup import shortened

MAX_PIXELS = 512
LINE_COLOURS = ("#2b8cd6", "#e08a00", "#12a37f", "#cc6fa8", "#8a7fe0", "#d5603a")
NAN, INFINITE, CHANGED = "#ff2bd1", "#ff3b1f", "#e69f00"
# Lightness rises steadily, so the order reads without colour too.
_RAMP = ((28, 22, 84), (44, 88, 150), (36, 150, 148), (120, 200, 104), (252, 238, 120))
_SHADES = 250
_NAN, _INFINITE, _INACTIVE, _CLEAR = range(_SHADES, _SHADES + 4)
_GREY = (150, 150, 150, 84)
_COLOURS = np.array(
    [
        [*(np.interp(at, range(len(_RAMP)), channel) for channel in zip(*_RAMP, strict=True)), 255]
        for at in np.linspace(0, len(_RAMP) - 1, _SHADES)
    ]
    + [[*bytes.fromhex(colour[1:]), 255] for colour in (NAN, INFINITE)]
    + [list(_GREY), [0, 0, 0, 0]],
    np.uint8,
)


class Axis(NamedTuple):
    """An axis's letter, and the indices along it."""

    letter: str
    indices: range


def number(value: Any, digits: int = 4) -> str:
    """A value in few characters. Whole numbers are exact."""
    if isinstance(value, bool | np.bool_ | int | np.integer):
        return str(int(value))
    return "NaN" if value != value else f"{float(value):.{digits}g}"


def limits(values: Array, active: Array | None = None) -> tuple[Any, Any]:
    """The least and greatest finite value, or zeros if there is none."""
    values = values if active is None else values[active]
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        values = values[np.isfinite(values)]
    return (values.min(), values.max()) if values.size else (0, 0)


def _fractions(values: Array, low: Any, high: Any) -> Array:
    """Values from 0 at `low` to 1 at `high`. Halving first keeps the widest range finite."""
    with np.errstate(all="ignore"):
        span = float(high) / 2 - float(low) / 2
        scaled = np.multiply(values, 0.5, dtype=np.float64)
        scaled -= float(low) / 2
        scaled /= span or 1
        return np.asarray(np.fmin(np.fmax(scaled, 0, out=scaled), 1, out=scaled))


def shades(values: Array, active: Array | None = None) -> Array:
    """For each value, its place in the table of colours."""
    found = (_fractions(values, *limits(values, active)) * (_SHADES - 1)).astype(np.uint8)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        found = np.where(np.isnan(values), _NAN, np.where(np.isinf(values), _INFINITE, found))
    return (found if active is None else np.where(active, found, _INACTIVE)).astype(np.uint8)


def thinned(values: Array) -> tuple[Array, tuple[int, int]]:
    """At most `MAX_PIXELS` a side, and the strides taken. What is not finite is never dropped."""
    down, across = (-(-size // MAX_PIXELS) for size in values.shape[:2])
    if down == across == 1:
        return values, (1, 1)
    kept = values[::down, ::across].copy()
    rows, columns, *rest = odd = np.nonzero(~np.isfinite(values))
    kept[(rows // down, columns // across, *rest)] = values[odd]
    return kept, (down, across)


def png(pixels: Array) -> str:
    """A data URI for rows of RGBA bytes, or of places in the table of colours."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    height, width = pixels.shape[:2]
    kind, table = 6, b""
    if pixels.ndim == 2:
        kind = 3
        table = chunk(b"PLTE", _COLOURS[:, :3].tobytes()) + chunk(b"tRNS", _COLOURS[:, 3].tobytes())
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # Each starts with "no filter".
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, kind, 0, 0, 0))
    # Looking only for runs is several times quicker, which matters during play.
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    body = chunk(b"IDAT", packer.compress(rows.tobytes()) + packer.flush()) + chunk(b"IEND", b"")
    return (
        "data:image/png;base64,"
        + base64.b64encode(b"\x89PNG\r\n\x1a\n" + head + table + body).decode()
    )


def colour_pixels(channels: Array, active: Array | None) -> Array:
    """RGBA for red, green and blue from 0 to 1, or from 0 to 255 if they are whole numbers."""
    top = 1 if channels.dtype.kind in "fb" else 255
    pixels = np.full((*channels.shape[:2], 4), 255, np.uint8)
    pixels[..., :3] = _fractions(channels, 0, top) * 255 + 0.5
    if not np.isfinite(channels).all():
        pixels[np.isinf(channels).any(-1)] = _COLOURS[_INFINITE]
        pixels[np.isnan(channels).any(-1)] = _COLOURS[_NAN]
    if active is not None:
        pixels[~active] = _GREY
    return pixels


class Plot(Canvas):
    """A canvas with one framed area, which says where it is so that a browser can probe it."""

    def __init__(self, left: float, top: float, width: float, height: float) -> None:
        super().__init__()
        self.left, self.top, self.width, self.height = left, top, width, height

    def image(self, pixels: Array, box: Sequence[float] | None = None, sharp: bool = True) -> None:
        x, y, width, height = box or (self.left, self.top, self.width, self.height)
        self._shapes.append(
            f'<image x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" '
            f'href="{png(pixels)}" '
            f'preserveAspectRatio="none" image-rendering="{"pixelated" if sharp else "auto"}"/>'
        )

    def path(self, steps: str, colour: str, width: float = 1.5, kind: str = "") -> None:
        self._shapes.append(
            f'<path class="{kind}" d="{steps}" fill="none" stroke="{colour}" '
            f'stroke-width="{width}" stroke-linejoin="round" stroke-linecap="round"/>'
        )

    def frame(self) -> None:
        self._shapes.append(
            f'<rect class="ex-probe ex-line" x="{self.left:g}" y="{self.top:g}" fill="none" '
            f'width="{self.width:g}" height="{self.height:g}" stroke="#7d858e" stroke-width="0.6"/>'
        )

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
        self.text(self.left - 6, self.top + 5, number(high), "muted", "end")
        self.text(self.left - 6, self.top + self.height - 5, number(low), "muted", "end")


def _digits(axis: Axis) -> int:
    return max(len(str(axis.indices[0])), len(str(axis.indices[-1])))


def _ticks(indices: range, room: float) -> range:
    return range(0, len(indices), 1 << int(len(indices) / max(room, 1)).bit_length())


def _oddities(*arrays: Array) -> dict[str, str]:
    tests = (("NaN", np.isnan, NAN), ("infinite", np.isinf, INFINITE))
    return {label: colour for label, test, colour in tests if any(test(a).any() for a in arrays)}


def grid_svg(
    values: Array,
    axes: Sequence[Axis],
    active: Array | None = None,
    changed: Array | None = None,
    chosen: Sequence[int] | None = None,
    blocks: Sequence[int] = (),
    side: int = 288,
) -> str:
    """A heat map or, for three channels, a colour image. `blocks` rules it every so many cells."""
    rows, columns = values.shape[:2]
    cell = min(side * 1.7 / columns, side / rows, 36)
    width, height = max(round(columns * cell), 48), max(round(rows * cell), 24)
    plot = Plot(round(26 + CHAR_WIDTH * _digits(axes[0])), 6, width, height)
    shown, (down, across) = thinned(values)
    live = None if active is None else active[::down, ::across]
    plot.image(colour_pixels(shown, live) if values.ndim == 3 else shades(shown, live))
    dy, dx = height / rows, width / columns

    def outline(row: int, column: int, grow: float = 0) -> str:
        x, y = plot.left + column * dx - grow, plot.top + row * dy - grow
        return f"M{x:.1f} {y:.1f}h{dx + 2 * grow:.1f}v{dy + 2 * grow:.1f}h{-dx - 2 * grow:.1f}z"

    if blocks and min(blocks[0] * dy, blocks[1] * dx) >= 8:
        rules = [f"M{plot.left} {plot.top + r * dy:.1f}h{width}" for r in range(0, rows, blocks[0])]
        rules += [
            f"M{plot.left + c * dx:.1f} {plot.top}v{height}" for c in range(0, columns, blocks[1])
        ]
        plot.path("".join(rules), "#9aa0a8", 0.6)
    # When most cells have changed, marking them would only hide the picture.
    if changed is not None and not 0 < np.count_nonzero(changed) <= changed.size // 2:
        changed = None
    if changed is not None:
        if min(dx, dy) >= 6:
            dots = [
                f"M{plot.left + (c + 0.5) * dx:.1f} {plot.top + (r + 0.5) * dy:.1f}h0"
                for r, c in np.argwhere(changed).tolist()
            ]
            plot.path("".join(dots), CHANGED, min(dx, dy, 12) / 3, "ex-changed")
        else:
            veil = np.zeros((*shown.shape[:2], 4), np.uint8)
            veil[changed[::down, ::across]] = (*bytes.fromhex(CHANGED[1:]), 110)
            plot.image(veil)
    if chosen is not None:
        for colour, thickness in (("#000000", 3.5), ("#ffffff", 1.5)):
            plot.path(outline(chosen[0], chosen[1], max(3 - dx / 2, 0)), colour, thickness)
    plot.frame()
    plot.along_bottom(axes[1])
    for at in _ticks(axes[0].indices, height / 30):
        y = plot.top + (at + 0.5) * dy
        plot.text(plot.left - 6, y, str(axes[0].indices[at]), "muted", "end")
    plot.text(7, plot.top + height / 2 - 7, axes[0].letter, "muted")
    plot.text(7, plot.top + height / 2 + 7, "↓", "muted")

    x, y = plot.left + width + 14, plot.top + 6.0
    if values.ndim == 2:
        low, high = limits(shown, live)
        bar = min(max(height, 48), 120)
        plot.image(np.arange(_SHADES, dtype=np.uint8)[::-1, None], (x, plot.top, 10, bar), False)
        plot.text(x + 15, plot.top + 5, number(high), "ink", "start")
        plot.text(x + 15, plot.top + bar - 5, number(low), "ink", "start")
        y += bar + 12
    keys = _oddities(shown) | ({} if active is None else {"inactive": "#96969670"})
    if changed is not None:
        keys["changed"] = CHANGED
    plot.keys(x, y, keys)
    return plot.to_svg(x + 92, max(height + 42, y + 18 * len(keys)))


def lines_svg(
    series: Mapping[str, Array],
    axis: Axis,
    active: Array | None = None,
    width: int = 460,
    height: int = 190,
) -> str:
    """A line for each series. Where values share a pixel, it covers their whole range."""
    series = dict(list(series.items())[: len(LINE_COLOURS)])
    ends = [limits(values, active) for values in series.values()]
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    plot = Plot(round(12 + CHAR_WIDTH * max(len(number(low)), len(number(high)))), 6, width, height)
    count = len(axis.indices)
    starts = np.unique(np.arange(min(count, width)) * count // min(count, width))
    xs = (plot.left + (starts + 0.5) * width / count).tolist()
    for colour, values in zip(LINE_COLOURS, series.values(), strict=False):
        known = np.isfinite(values) if active is None else np.isfinite(values) & active
        fractions = _fractions(values, low, high) if low != high else np.full(count, 0.5)
        ys = np.where(known, plot.top + 4 + (1 - fractions) * (height - 8), np.nan)
        tops, bottoms = (pick.reduceat(ys, starts).tolist() for pick in (np.fmin, np.fmax))
        steps, verb = [], "M"
        for x, top, bottom in zip(xs, tops, bottoms, strict=True):
            if top == top:
                steps.append(f"{verb}{x:.1f} {top:.1f}V{bottom:.1f}")
            verb = "L" if top == top else "M"
        plot.path("".join(steps), colour)
        for test, warning in ((np.isnan, NAN), (np.isinf, INFINITE)):
            odd = np.flatnonzero(np.logical_or.reduceat(test(values), starts))
            if len(odd):
                plot.path("".join(f"M{xs[at]:.1f} {plot.top}v{height}" for at in odd), warning)
    plot.frame()
    plot.along_bottom(axis)
    plot.value_scale(low, high)
    keys = dict(zip(series, LINE_COLOURS, strict=False)) | _oddities(*series.values())
    plot.keys(plot.left + width + 12, plot.top + 6, keys)
    room = 34 + CHAR_WIDTH * min(max(map(len, keys)), 14)
    return plot.to_svg(plot.left + width + room, height + 42)


def scatter_bounds(xs: Array, ys: Array) -> tuple[float, float, float, float]:
    """Left, right, bottom and top: the unit square if it suits, so that motion shows as motion."""
    (left, right), (bottom, top) = (map(float, limits(each)) for each in (xs, ys))
    if min(left, bottom) >= -0.05 and 0.2 < max(right, top) <= 1.05:
        return 0, 1, 0, 1
    return left, right, bottom, top


def scatter_svg(series: Mapping[str, Array], side: int = 288) -> str:
    """A dot for each element, at its first two components."""
    (x_name, xs), (y_name, ys) = list(series.items())[:2]
    left, right, bottom, top = scatter_bounds(xs, ys)
    plot = Plot(
        round(12 + CHAR_WIDTH * max(len(number(top)), len(number(bottom)), 5)), 6, side, side
    )
    known = np.isfinite(xs) & np.isfinite(ys)
    size, radius = 2 * side, 6 if len(xs) <= 100 else 4 if len(xs) <= 5000 else 1
    columns = (_fractions(xs[known], left, right) * (size - 1)).astype(int)
    rows = ((1 - _fractions(ys[known], bottom, top)) * (size - 1)).astype(int)
    centres = np.zeros((size + 2 * radius,) * 2, bool)
    centres[rows + radius, columns + radius] = True
    covered = np.zeros((size, size), bool)
    for down, across in np.ndindex(2 * radius + 1, 2 * radius + 1):
        if (down - radius) ** 2 + (across - radius) ** 2 <= radius**2 + 1:
            covered |= centres[down : down + size, across : across + size]
    plot.image(np.where(covered, _SHADES * 2 // 5, _CLEAR).astype(np.uint8), sharp=False)
    plot.frame()
    plot.value_scale(bottom, top)
    y = plot.top + side + 12
    plot.text(plot.left, y, number(left), "muted", "start")
    plot.text(plot.left + side, y, number(right), "muted", "end")
    names = f"{shortened(x_name, 14)} →, {shortened(y_name, 14)} ↑"
    plot.text(plot.left + side / 2, y + 15, names, "muted")
    if lost := len(xs) - np.count_nonzero(known):
        plot.keys(plot.left + 8, plot.top + 12, {f"{lost:,} not finite": NAN})
    return plot.to_svg(plot.left + side + 8, side + 42)
