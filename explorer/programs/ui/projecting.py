"""Draws the parts of a scene: moves them to the camera's space, projects them, and lights them.

A vertex is ten numbers: its place, its normal, its colour, and how it takes light. They are first
drawn as they are, into ten layers, so that only what ends up in front is lit.
"""

from __future__ import annotations

import numpy as np

from explorer.programs.drawing import raster
from explorer.programs.drawing.inputs import Array
from explorer.programs.drawing.surface import Surface, draw
from explorer.programs.ui.camera import Camera, unit
from explorer.programs.ui.vertices import ribbons


def packed(places: Array, normals: Array | float, colours: Array, finish: int) -> Array:
    vertices = np.empty((len(places), 10), np.float32)
    vertices[:, :3], vertices[:, 3:6], vertices[:, 6:9] = places, normals, colours
    vertices[:, 9] = finish
    return vertices


def moved(vertices: Array, matrix: Array) -> Array:
    """Vertices after a transform of row vectors, or a set of them for each of many transforms."""
    turn, shift = matrix[..., :3, :3], matrix[..., 3:, :3]
    result = np.broadcast_to(vertices, matrix.shape[:-2] + vertices.shape).copy()
    result[..., :3] = vertices[:, :3] @ turn + shift
    result[..., 3:6] = vertices[:, 3:6] @ turn
    return result


class View:
    """One scene on its way to a surface."""

    def __init__(self, surface: Surface, camera: Camera) -> None:
        self.surface = surface
        self.to_camera = camera.get_view_matrix()
        self.projection = camera.get_projection_matrix(surface.size[0] / surface.size[1])
        self.half = np.array(surface.size, np.float32) / 2
        self.layers = np.zeros((*surface.size, 10), np.float32)

    def triangles(self, vertices: Array, triples: Array) -> None:
        corners = self._clipped_triangles(moved(vertices, self.to_camera)[triples])
        self._fill(self._on_screen(corners), corners)

    def lines(self, vertices: Array, pairs: Array, width: float) -> None:
        ends = moved(vertices, self.to_camera)[pairs]
        ends = ends[(self._margin(ends) >= 0).any(axis=1)]
        for end, other in (0, 1), (1, 0):
            behind = self._margin(ends[:, end]) < 0
            ends[behind, end] = self._crossing(ends[behind, end], ends[behind, other])
        corners = ribbons(np.concatenate([self._on_screen(ends), ends], axis=2), width)
        self._fill(corners[:, :, :4], corners[:, :, 4:])

    def spheres(self, vertices: Array, radii: Array) -> None:
        centres = moved(vertices, self.to_camera)
        # Nearest first, so that most of a crowd is hidden before it is drawn.
        order = np.argsort(-centres[:, 2])
        order = order[self._margin(centres)[order] >= 0]
        centres, radii = centres[order], radii[order]
        has_perspective = self.projection[2, 3] != 0
        centres[:, 3:6] = unit(-centres[:, :3]) if has_perspective else (0, 0, 1)
        discs = self._on_screen(centres)
        # Taichi draws a sphere larger in a wide window, by the ratio of its sides.
        zoom = np.abs(self.projection.diagonal()[:2]) * self.half * (self.half[0] / self.half[1])
        discs[:, 2:] = (radii * discs[:, 3])[:, None] * zoom
        targets = [self.layers, self.surface.nearness, self.projection[2:, 2:].T.flatten()]
        draw(raster.spheres, targets, discs, radii, centres)

    def light(self, ambient: Array, lamps: Array) -> None:
        """Finish. A lamp is a row with a place and a colour."""
        places = lamps[:, :3] @ self.to_camera[:3, :3] + self.to_camera[3, :3]
        lamps = np.concatenate([places, lamps[:, 3:]], axis=1)
        draw(raster.light, [self.surface.pixels, self.layers, ambient], lamps)

    def _fill(self, corners: Array, values: Array) -> None:
        draw(raster.triangles, [self.layers, self.surface.nearness], corners, values)

    def _on_screen(self, vertices: Array) -> Array:
        """For each vertex: x and y in pixels, its nearness, and how much perspective scales it."""
        places = vertices[..., :3].reshape(-1, 3) @ self.projection[:3] + self.projection[3]
        places[:, 3] = 1 / places[:, 3]
        places[:, :3] *= places[:, 3:]
        places[:, :2] = (places[:, :2] + 1) * self.half
        return np.asarray(places.reshape(*vertices.shape[:-1], 4))

    def _margin(self, vertices: Array) -> Array:
        """How far beyond the camera's near plane each vertex is. What is nearer is cut off."""
        slope, offset = self.projection[2:, 3] - self.projection[2:, 2]
        return np.asarray(vertices[..., 2] * slope + offset)

    def _crossing(self, a: Array, b: Array) -> Array:
        """Where the lines from `a` to `b` cross the near plane."""
        share = self._margin(a) / (self._margin(a) - self._margin(b))
        return np.asarray(a + (b - a) * share[:, None])

    def _clipped_triangles(self, corners: Array) -> Array:
        is_ahead = self._margin(corners) >= 0
        if is_ahead.all():
            return corners
        ahead = is_ahead.sum(axis=1)
        pieces = [corners[ahead == 3]]
        for first in range(3):
            # One corner ahead leaves a smaller triangle, and one behind leaves four sides.
            a, b, c = np.roll(corners[(ahead == 1) & is_ahead[:, first]], -first, 1).swapaxes(0, 1)
            pieces.append(np.stack([a, self._crossing(a, b), self._crossing(a, c)], axis=1))
            a, b, c = np.roll(corners[(ahead == 2) & ~is_ahead[:, first]], -first, 1).swapaxes(0, 1)
            ab, ac = self._crossing(b, a), self._crossing(c, a)
            pieces += [np.stack([ab, b, c], axis=1), np.stack([ab, c, ac], axis=1)]
        return np.concatenate(pieces)
