"""A treemap: a box for each thing, whose area is its size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.views.drawing.canvas import HATCHED, Canvas, Figure, room_in
from explorer.views.drawing.palette import LINE

_GAP, _LINE_HEIGHT = 2, 15
_LEAST_LETTERS = 4  # Of a name that has been cut.


class Tile(NamedTuple):
    """One box, in `layers` from the top down: each a size and a fill."""

    name: str
    detail: str
    layers: Sequence[tuple[int, str]]
    key: str
    tooltip: str

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.layers)


class Area(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def squarified(sizes: Sequence[float], area: Area) -> Iterator[Area]:
    """Divide an area among sizes, in boxes that are nearly square if the largest come first.

    A strip along the shorter side takes boxes for as long as that makes its worst one squarer
    (Bruls, Huizing and van Wijk, 2000).
    """
    while sizes:
        x, y, width, height = area
        side, scale = min(width, height), width * height / sum(sizes)
        strip = [sizes[0] * scale]
        for size in sizes[1:]:
            if _worst([*strip, size * scale], side) > _worst(strip, side):
                break
            strip.append(size * scale)
        thickness, along = sum(strip) / side, 0.0
        for length in (each / thickness for each in strip):
            if width >= height:
                yield Area(x, y + along, thickness, length)
            else:
                yield Area(x + along, y, length, thickness)
            along += length
        if width >= height:
            area = Area(x + thickness, y, width - thickness, height)
        else:
            area = Area(x, y + thickness, width, height - thickness)
        sizes = sizes[len(strip) :]


def _worst(areas: Sequence[float], side: float) -> float:
    """How far from square the worst box of a strip is."""
    square = (sum(areas) / side) ** 2
    return max(max(areas) / square, square / min(areas))


def treemap(tiles: Sequence[Tile], width: int, height: int) -> Figure:
    """A tile that would have less than a pixel is not drawn."""
    canvas, total = Canvas(), sum(tile.size for tile in tiles)
    tiles = [tile for tile in tiles if tile.size and tile.size * width * height >= total]
    areas = squarified([tile.size for tile in tiles], Area(0, 0, width, height))
    for tile, (x, y, across, down) in zip(tiles, areas, strict=True):
        inside = Area(x + _GAP / 2, y + _GAP / 2, max(across - _GAP, 1), max(down - _GAP, 1))
        with canvas.group(tile.key, tile.tooltip):
            _draw(canvas, tile, inside)
    return canvas.finish(width, height)


def _draw(canvas: Canvas, tile: Tile, area: Area) -> None:
    x, top, width, height = area
    layers = []
    for size, fill in tile.layers:
        if (depth := height * size / tile.size) >= 0.5:
            canvas.box(x, top, width, depth, fill)
            layers.append((depth, top, fill))
        top += depth
    if any(fill == HATCHED for _, _, fill in layers):  # Hatching has no edge of its own.
        canvas.rect(*area, fill="none", stroke=LINE, stroke_width=0.5)
    lines = _label(tile, area)
    needed = _LINE_HEIGHT * len(lines)
    # The label goes on the first plain layer that has room, or else on a patch in the middle.
    plain = (each for each in layers if each[0] >= needed and each[2] != HATCHED)
    depth, top, fill = next(plain, (height, area.y, ""))
    is_busy = not fill and any(each[2] == HATCHED for each in layers)
    for number, line in enumerate(lines):
        middle = top + (depth - needed) / 2 + _LINE_HEIGHT * (number + 0.5)
        if is_busy:
            canvas.badge(x + width / 2, middle, line)
        else:
            canvas.text(x + width / 2, middle, line, "on colour")


def _label(tile: Tile, area: Area) -> list[str]:
    """As much as fits. Names such as `solver.levels[2]` differ at the end, so that is kept."""
    room, name = room_in(area.width), tile.name
    while len(name) > room and "." in name:
        name = name.partition(".")[2]
    if len(name) > room:
        name = "…" + name[1 - room :] if room >= _LEAST_LETTERS else ""
    lines = [name, *([tile.detail] if len(tile.detail) <= room else [])] if name else []
    return lines[: int(area.height // _LINE_HEIGHT)]
