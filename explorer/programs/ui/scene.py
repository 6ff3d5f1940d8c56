"""`Scene`: the particles, lines, meshes and lights of one frame, until a canvas takes them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.kernels.timings import methods_off_the_clock
from explorer.programs.drawing import raster
from explorer.programs.drawing.inputs import Array, floats, number, point, rows
from explorer.programs.drawing.surface import Surface
from explorer.programs.ui import vertices as given
from explorer.programs.ui.camera import Camera, unit
from explorer.programs.ui.projecting import View, moved, packed
from explorer.programs.ui.vertices import GREY


@methods_off_the_clock
class Scene:
    """Things in three dimensions. Each frame lists its things and its point lights again."""

    def __init__(self) -> None:
        self._camera = Camera()
        self._ambient = np.zeros(3, np.float32)
        self._lamps: list[Array] = []
        self._things: list[Callable[[View], None]] = []

    def set_camera(self, camera: Camera) -> None:
        if not isinstance(camera, Camera):
            raise ArgumentError(f"`set_camera` takes a `Camera`, not a {type(camera).__name__}")
        self._camera = copy.copy(camera)

    def ambient_light(self, color: Any) -> None:
        self._ambient = point(color, "color", 3).copy()

    def point_light(self, pos: Any, color: Any) -> None:
        self._lamps.append(np.concatenate([point(pos, "pos", 3), point(color, "color", 3)]))

    def particles(
        self,
        centers: Any,
        radius: float,
        color: Any = GREY,
        per_vertex_color: Any = None,
        per_vertex_radius: Any = None,
        index_offset: int = 0,
        index_count: int | None = None,
    ) -> None:
        """Spheres, with radii in the scene's own units."""
        places = given.places(centers, "centers")
        colours = given.colours(len(places), color, per_vertex_color)
        chosen = given.part(index_offset, index_count)
        radii = given.radii(len(places), radius, per_vertex_radius)[chosen]
        centres = packed(places, 0, colours, raster.ONE_SIDED)[chosen]
        self._things.append(lambda view: view.spheres(centres, radii))

    def lines(
        self,
        vertices: Any,
        width: float,
        indices: Any = None,
        color: Any = GREY,
        per_vertex_color: Any = None,
        vertex_offset: int = 0,
        vertex_count: int | None = None,
        index_offset: int = 0,
        index_count: int | None = None,
    ) -> None:
        """Unlit lines between pairs of vertices, `width` pixels wide."""
        places, width = given.places(vertices, "vertices"), number(width, "width")
        ends = packed(places, 0, given.colours(len(places), color, per_vertex_color), raster.UNLIT)
        ranges = vertex_offset, vertex_count, index_offset, index_count
        pairs = given.groups(2, len(places), indices, *ranges)
        self._things.append(lambda view: view.lines(ends, pairs, width))

    def mesh(
        self,
        vertices: Any,
        indices: Any = None,
        normals: Any = None,
        color: Any = GREY,
        per_vertex_color: Any = None,
        two_sided: bool = False,
        vertex_offset: int = 0,
        vertex_count: int | None = None,
        index_offset: int = 0,
        index_count: int | None = None,
        show_wireframe: bool = False,
    ) -> None:
        """Triangles. Without `normals`, each vertex takes the mean of its triangles'."""
        looks = normals, color, per_vertex_color, two_sided
        ranges = vertex_offset, vertex_count, index_offset, index_count
        self.mesh_instance(vertices, indices, *looks, None, 0, None, *ranges, show_wireframe)

    def mesh_instance(
        self,
        vertices: Any,
        indices: Any = None,
        normals: Any = None,
        color: Any = GREY,
        per_vertex_color: Any = None,
        two_sided: bool = False,
        transforms: Any = None,
        instance_offset: int = 0,
        instance_count: int | None = None,
        vertex_offset: int = 0,
        vertex_count: int | None = None,
        index_offset: int = 0,
        index_count: int | None = None,
        show_wireframe: bool = False,
    ) -> None:
        """A copy of a mesh for each 4 x 4 matrix in `transforms`."""
        places = given.places(vertices, "vertices")
        count = len(places)
        ranges = vertex_offset, vertex_count, index_offset, index_count
        triples = given.groups(3, count, indices, *ranges)
        if normals is None:
            normals = _mean_normals(places, triples)
        normals = given.first(count, rows(normals, "normals", 3), "normals")
        finish = raster.TWO_SIDED if two_sided else raster.ONE_SIDED
        corners = packed(places, normals, given.colours(count, color, per_vertex_color), finish)
        if transforms is not None:
            matrices = floats(transforms, "transforms")
            if matrices.shape[1:] != (4, 4):
                raise ArgumentError(f"`transforms` must be 4 x 4 matrices, not {matrices.shape}")
            matrices = matrices[given.part(instance_offset, instance_count)]
            corners = moved(corners, matrices.swapaxes(1, 2)).reshape(-1, 10)
            triples = (triples + count * np.arange(len(matrices))[:, None, None]).reshape(-1, 3)
        if show_wireframe:
            sides = triples[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
            self._things.append(lambda view: view.lines(corners, sides, 1))
        else:
            self._things.append(lambda view: view.triangles(corners, triples))

    def take(self) -> Callable[[Surface], None]:
        """What draws the scene as it is now. Its things and point lights are then forgotten."""
        things, camera, ambient = self._things, self._camera, self._ambient
        lamps = np.stack([np.zeros(6, np.float32), *self._lamps])  # A dark one, so there is a row.
        self._things, self._lamps = [], []

        def draw(surface: Surface) -> None:
            view = View(surface, camera)
            for thing in things:
                thing(view)
            view.light(ambient, lamps)

        return draw


@np.errstate(all="ignore")
def _mean_normals(places: Array, triples: Array) -> Array:
    a, b, c = places[triples.T]
    of_faces = np.nan_to_num(unit(np.cross(b - a, c - a))).repeat(3, axis=0)
    sums = [np.bincount(triples.ravel(), part, len(places)) for part in of_faces.T]
    return unit(np.stack(sums, axis=1))
