"""`PLYWriter`: points and meshes as PLY files, which modelling programs read."""

from __future__ import annotations

import sys
import warnings
from typing import Any

import numpy as np

from explorer.errors import ArgumentError, RunError
from explorer.programs.drawing.inputs import Array, array_of, indices_into

_TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8",
}  # fmt: skip
_CORNERS = {"tri": 3, "quad": 4}


class _Element:
    """One of a file's tables: its header's lines, and its columns."""

    def __init__(self, name: str, count: int) -> None:
        self.count = count
        self.header = [f"element {name} {count}"]
        self.columns: list[Array] = []

    def add(self, key: str, data_type: str, data: Any) -> None:
        if data_type not in _TYPES:
            # Taichi carries on too, and its own example relies on that.
            message = f"`{key}` is left out: {data_type!r} is not one of {', '.join(_TYPES)}"
            warnings.warn(message, stacklevel=3)
            return
        array = array_of(data, key).astype(_TYPES[data_type])
        if array.ndim not in (1, 2) or len(array) != self.count:
            raise ArgumentError(f"`{key}` must have {self.count} rows, not the shape {array.shape}")
        names = [key] if array.ndim == 1 else [f"{key}_{n + 1}" for n in range(array.shape[1])]
        self.header += [f"property {data_type} {name}" for name in names]
        self.columns += list(np.atleast_2d(array.T))

    def body(self, is_text: bool) -> bytes:
        if not is_text:
            return bytes(np.rec.fromarrays(self.columns).tobytes())
        rows = zip(*(column.astype(str) for column in self.columns), strict=True)
        return "".join(" ".join(row) + "\n" for row in rows).encode()


class PLYWriter:
    """Collects channels, each with a value for every vertex or every face, and exports them."""

    def __init__(
        self,
        num_vertices: int,
        num_faces: int = 0,
        face_type: str = "tri",
        comment: str = "created by PLYWriter",
    ) -> None:
        if num_vertices < 1 or num_faces < 0:
            raise ArgumentError(f"a mesh cannot have {num_vertices} vertices and {num_faces} faces")
        if face_type not in _CORNERS:
            raise ArgumentError(f'`face_type` is "tri" or "quad", not {face_type!r}')
        self.num_vertices, self.num_faces = num_vertices, num_faces
        self.face_type, self.comment = face_type, comment
        self._vertices, self._faces = _Element("vertex", num_vertices), _Element("face", num_faces)
        self._faces.header.append("property list uchar int vertex_indices")
        self._corner_columns = 0

    def add_vertex_channel(self, key: str, data_type: str, data: Any) -> None:
        """Add a column of a PLY type such as "float". Several are called `key_1`, `key_2`..."""
        self._vertices.add(key, data_type, data)

    def add_face_channel(self, key: str, data_type: str, data: Any) -> None:
        self._faces.add(key, data_type, data)

    def _add_floats(self, **channels: Any) -> None:
        for key, data in channels.items():
            self._vertices.add(key, "float", data)

    def add_vertex_pos(self, x: Any, y: Any, z: Any) -> None:
        self._add_floats(x=x, y=y, z=z)

    def add_vertex_normal(self, nx: Any, ny: Any, nz: Any) -> None:
        self._add_floats(nx=nx, ny=ny, nz=nz)

    def add_vertex_vel(self, vx: Any, vy: Any, vz: Any) -> None:
        self._add_floats(vx=vx, vy=vy, vz=vz)

    def add_vertex_color(self, r: Any, g: Any, b: Any) -> None:
        self._add_floats(red=r, green=g, blue=b)

    def add_vertex_alpha(self, alpha: Any) -> None:
        self._add_floats(Alpha=alpha)

    def add_vertex_rgba(self, r: Any, g: Any, b: Any, a: Any) -> None:
        self._add_floats(red=r, green=g, blue=b, Alpha=a)

    def add_vertex_id(self) -> None:
        self._vertices.add("id", "int", np.arange(self.num_vertices))

    def add_vertex_piece(self, piece: Any) -> None:
        self._vertices.add("piece", "int", piece)

    def add_face_id(self) -> None:
        self._faces.add("id", "int", np.arange(self.num_faces))

    def add_face_piece(self, piece: Any) -> None:
        self._faces.add("piece", "int", piece)

    def add_faces(self, indices: Any) -> None:
        """Say which vertices are the corners of each face."""
        corners = _CORNERS[self.face_type]
        flat = indices_into(self.num_vertices, array_of(indices, "indices").astype(int), "indices")
        if len(flat) != corners * self.num_faces:
            raise ArgumentError(
                f"`indices` needs {corners * self.num_faces} items, not {len(flat)}"
            )
        lengths = np.full(self.num_faces, corners, np.uint8)
        columns = [lengths, *flat.astype(np.int32).reshape(-1, corners).T]
        self._faces.columns[: self._corner_columns] = columns
        self._corner_columns = len(columns)

    def export(self, path: Any) -> None:
        self._write(path, f"binary_{sys.byteorder}_endian")

    def export_ascii(self, path: Any) -> None:
        self._write(path, "ascii")

    def export_frame(self, series_num: int, path: Any) -> None:
        """Export with the frame's number in the name, as in `cloth_000012.ply`."""
        self.export(_numbered(path, series_num))

    def export_frame_ascii(self, series_num: int, path: Any) -> None:
        self.export_ascii(_numbered(path, series_num))

    def _write(self, path: Any, format: str) -> None:
        if not {"x", "y", "z"} <= {line.split()[-1] for line in self._vertices.header}:
            raise RunError("the vertices have no positions", help="call `add_vertex_pos`")
        if self.num_faces and not self._corner_columns:
            raise RunError("the faces have no corners", help="call `add_faces`")
        elements = [each for each in (self._vertices, self._faces) if each.count]
        header = ["ply", f"format {format} 1.0", f"comment {' '.join(self.comment.splitlines())}"]
        header += [line for each in elements for line in each.header]
        try:
            with open(path, "wb") as file:
                file.write("\n".join([*header, "end_header\n"]).encode())
                file.writelines(each.body(format == "ascii") for each in elements)
        except OSError as error:
            raise RunError(f"the mesh {path} cannot be written: {error}") from None


def _numbered(path: Any, number: int) -> str:
    return f"{str(path).removesuffix('.ply')}_{number:06}.ply"
