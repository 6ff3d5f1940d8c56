"""A window's pixels, and flat shapes on them. Places are in pixels from the bottom left."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from explorer.errors import ArgumentError
from explorer.programs.drawing import images, raster
from explorer.programs.drawing.inputs import Array
from explorer.runtime.diversions import outside

_FARTHEST = 1e9  # The square of a distance must fit in an f32.
_LARGEST_TEXT = 2000


def draw(kernel: Any, targets: list[Array], *shapes: Array) -> None:
    """Run a kernel of `raster` on the shapes that can be drawn. Each array has a row for each."""
    if not all(np.abs(array).max(initial=0) < _FARTHEST for array in shapes):
        # A simulation that has blown up still gets a picture of what is left.
        fits = [(np.abs(array) < _FARTHEST).reshape(len(array), -1).all(1) for array in shapes]
        shapes = tuple(array[np.all(fits, axis=0)] for array in shapes)
    if len(shapes[0]):
        # Outside any sandbox, so that a recording holds only the program's own launches.
        copies = [np.array(array, np.float32, order="C") for array in shapes]
        outside(functools.partial(kernel, *targets, *copies))


class Surface:
    """Red, green, blue and alpha as floats, in `pixels[x, y]`, and how near a scene is at each."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.pixels = np.zeros((*size, 4), np.float32)
        self.nearness = np.zeros(size, np.float32)

    def clear(self, colour: Array) -> None:
        self.pixels[0] = colour
        self.pixels[1:] = self.pixels[0]
        self.nearness.fill(0)

    def strokes(self, begins: Array, ends: Array, radii: Array, colours: Array) -> None:
        draw(raster.strokes, [self.pixels], begins, ends, radii, colours)

    def triangles(self, corners: Array, colours: Array) -> None:
        """Both arrays have a row for each triangle, and in it one for each corner."""
        level = np.concatenate([corners, np.ones_like(corners)], axis=2)
        draw(raster.triangles, [self.pixels, np.zeros(self.size, np.float32)], level, colours)

    def text(self, content: str, top_left: Array, size: float, colour: Array) -> None:
        if not 0 < size <= _LARGEST_TEXT:
            raise ArgumentError(f"`font_size` must be from 1 to {_LARGEST_TEXT}, not {size}")
        if not (np.abs(top_left) < self.size[0] + self.size[1] + size * len(content)).all():
            return
        mask = Image.new("L", self.size)
        place = float(top_left[0]), float(self.size[1] - top_left[1])
        ImageDraw.Draw(mask).text(place, content, fill=255, font=_font(size))
        if box := mask.getbbox():
            left, top, right, bottom = box
            under = self.pixels[left:right, self.size[1] - bottom : self.size[1] - top]
            under += (colour - under) * (images.from_picture(mask.crop(box)) / np.float32(255))

    def picture(self) -> Image.Image:
        return images.to_picture(self.pixels).convert("RGB")


@functools.lru_cache(maxsize=32)
def _font(size: float) -> Any:
    # Taichi's size is the height of a line, and Pillow's is that of the letter's square.
    return ImageFont.load_default(max(size * 0.87, 1))


def arrow_lines(
    tails: Array, directions: Array, tip_scale: float, angle: float
) -> tuple[Array, Array]:
    """Where lines begin and end: all the shafts, all the left barbs, and all the right ones."""
    heads = tails + directions
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    back = -directions * tip_scale * cos
    aside = directions[:, ::-1] * [-1, 1] * tip_scale * sin
    ends = [heads, heads + back + aside, heads + back - aside]
    return np.concatenate([tails, heads, heads]), np.concatenate(ends)
