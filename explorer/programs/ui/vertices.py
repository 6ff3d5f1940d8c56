"""The vertices that a canvas or a scene is given: their places, colours, radii and order."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.programs.drawing.inputs import (
    Array,
    array_of,
    floats,
    indices_into,
    number,
    point,
    rows,
)
from explorer.programs.ui.camera import unit

GREY = 0.5, 0.5, 0.5


def places(vertices: Any, name: str) -> Array:
    """A copy of the vertices, each with three components."""
    given = rows(vertices, name, 2, 3)
    return np.pad(given, [(0, 0), (0, 3 - given.shape[1])])


def first(count: int, array: Array, name: str) -> Array:
    """A copy of a value for each of `count` vertices."""
    if len(array) < count:
        raise ArgumentError(f"there are {count} vertices, but `{name}` has only {len(array)}")
    return array[:count].copy()


def colours(count: int, color: Any, per_vertex_color: Any) -> Array:
    """Red, green and blue for each vertex."""
    if per_vertex_color is None:
        return np.tile(point(color, "color", 3), (count, 1))
    return first(count, rows(per_vertex_color, "per_vertex_color", 3, 4)[:, :3], "per_vertex_color")


def radii(count: int, radius: Any, per_vertex_radius: Any) -> Array:
    if per_vertex_radius is None:
        return np.full(count, number(radius, "radius"), np.float32)
    return first(count, floats(per_vertex_radius, "per_vertex_radius").ravel(), "per_vertex_radius")


def part(offset: int, count: int | None) -> slice:
    if offset < 0 or (count or 0) < 0:
        raise ArgumentError(f"an offset or a count cannot be negative, as {offset} or {count} is")
    return slice(int(offset), None if count is None else int(offset + count))


def groups(
    size: int,
    count: int,
    indices: Any,
    vertex_offset: int = 0,
    vertex_count: int | None = None,
    index_offset: int = 0,
    index_count: int | None = None,
) -> Array:
    """Which of `count` vertices make each line or triangle, in rows of `size`."""
    if indices is None:
        order = np.arange(count)[part(vertex_offset, vertex_count)]
    else:
        chosen = array_of(indices, "indices").ravel()[part(index_offset, index_count)]
        order = indices_into(count, chosen + vertex_offset, "indices")
    grouped = order[: len(order) // size * size].reshape(-1, size)
    # Programs fill the unused part of a list with one vertex, which draws nothing.
    return np.asarray(grouped[grouped[:, 0] != grouped[:, 1]])


def ribbons(ends: Array, width: float) -> Array:
    """Lines as two triangles each. An end is x and y in pixels, and then any other values."""
    along = ends[:, 1, :2] - ends[:, 0, :2]
    aside = unit(along[:, ::-1] * np.array([-1, 1], np.float32)) * (width / 2)
    corners = ends[:, [0, 0, 1, 1, 1, 0]]
    corners[:, :, :2] += aside[:, None] * np.array([[1], [-1], [-1], [-1], [1], [1]], np.float32)
    return corners.reshape(-1, 3, ends.shape[2])
