"""`Canvas`: the list of what a `Window`'s frame shows.

Places run from (0, 0) at the bottom left to (1, 1) at the top right. Radii and widths are shares of
the window's height, and colours are red, green and blue from 0 to 1.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.kernels.timings import methods_off_the_clock
from explorer.programs.drawing import colours, images
from explorer.programs.drawing.inputs import Array, number, point, sampled_vectors
from explorer.programs.drawing.surface import Surface, arrow_lines
from explorer.programs.ui import vertices as given
from explorer.programs.ui.scene import Scene
from explorer.programs.ui.vertices import GREY


@methods_off_the_clock
class Canvas:
    """What is drawn in a window. Later things cover earlier ones."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._surface = Surface(size)
        self._scale = np.array(size, np.float32)
        self._background = np.array([0, 0, 0, 1], np.float32)
        # Nothing is drawn until it is needed, since the background may be chosen last.
        self.waiting: list[Callable[[Surface], None]] = []
        self.is_new = True

    @np.errstate(all="ignore")  # Places that are not finite are left out in the end.
    def drawn(self) -> Surface:
        """The frame so far. After `is_new` is set, that starts from the background."""
        waiting, self.waiting = self.waiting, []
        if self.is_new:
            self.is_new = False
            self._surface.clear(self._background)
        for draw in waiting:
            draw(self._surface)
        return self._surface

    def set_background_color(self, color: Any) -> None:
        self._background[:3] = point(color, "color", 3)

    def set_image(self, img: Any) -> None:
        """Stretch a field or array over the window: grey, RG, RGB or RGBA."""
        image = images.resized(images.channels_of(img), *self._surface.size).copy()
        self.waiting = [lambda surface: images.paste(surface.pixels, image)]

    def contour(
        self, scalar_field: Any, cmap_name: str = "plasma", normalize: bool = False
    ) -> None:
        """Stretch a grid of numbers over the window, on a scale of colours from 0 to 1."""
        self.set_image(colours.on_scale(scalar_field, normalize, cmap_name))

    def circles(
        self,
        centers: Any,
        radius: float,
        color: Any = GREY,
        per_vertex_color: Any = None,
        per_vertex_radius: Any = None,
    ) -> None:
        centres, tints = np.hsplit(self._vertices(centers, "centers", color, per_vertex_color), [2])
        # The edge fades over a pixel, half of which lies outside the radius.
        radii = given.radii(len(centres), radius, per_vertex_radius) * self._scale[1]
        radii[radii > 0] += 0.5
        self.waiting.append(lambda surface: surface.strokes(centres, centres, radii, tints))

    def lines(
        self,
        vertices: Any,
        width: float,
        indices: Any = None,
        color: Any = GREY,
        per_vertex_color: Any = None,
    ) -> None:
        """Lines between pairs of vertices."""
        ends = self._vertices(vertices, "vertices", color, per_vertex_color)
        pixels = number(width, "width") * self._scale[1]
        self._fill(given.ribbons(ends[given.groups(2, len(ends), indices)], pixels))

    def triangles(
        self, vertices: Any, color: Any = GREY, indices: Any = None, per_vertex_color: Any = None
    ) -> None:
        corners = self._vertices(vertices, "vertices", color, per_vertex_color)
        self._fill(corners[given.groups(3, len(corners), indices)])

    def vector_field(
        self,
        vector_field: Any,
        arrow_spacing: int = 5,
        scale: float = 0.1,
        width: float = 0.002,
        color: Any = (0, 0, 0),
    ) -> None:
        """An arrow for every few cells. The longest vector is `scale` of the window."""
        tails, directions = sampled_vectors(vector_field, arrow_spacing)
        ends = arrow_lines(tails, directions * number(scale, "scale"), tip_scale=0.2, angle=30)
        self.lines(np.stack(ends, axis=1).reshape(-1, 2), width, color=color)

    def scene(self, scene: Scene) -> None:
        if not isinstance(scene, Scene):
            raise ArgumentError(f"`scene` takes a `Scene`, not a {type(scene).__name__}")
        self.waiting.append(scene.take())

    def _vertices(self, vertices: Any, name: str, color: Any, per_vertex_color: Any) -> Array:
        """For each vertex: x and y in pixels, then red, green, blue and alpha."""
        places = given.places(vertices, name)[:, :2] * self._scale
        tints = given.colours(len(places), color, per_vertex_color)
        return np.hstack([places, tints, np.ones_like(places[:, :1])])

    def _fill(self, corners: Array) -> None:
        self.waiting.append(lambda surface: surface.triangles(corners[:, :, :2], corners[:, :, 2:]))
