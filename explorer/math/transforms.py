"""Rotations, translations and scalings, with Taichi's conventions."""

from __future__ import annotations

from typing import Any

from explorer.language import Matrix, Vector, as_matrix
from explorer.language.functions import cos, sin


def _homogeneous(rows: Any, shift: Any = (0.0, 0.0, 0.0)) -> Matrix:
    return Matrix(
        [[*row, last] for row, last in zip(rows, shift, strict=True)] + [[0.0, 0.0, 0.0, 1.0]]
    )


def eye(n: int) -> Matrix:
    """The identity matrix."""
    return Matrix.identity(float, n)


def vdir(ang: Any) -> Any:
    """The 2-D unit vector at an angle."""
    return Vector([cos(ang), sin(ang)])


def rotation2d(ang: Any) -> Matrix:
    """The 2×2 matrix that turns a column vector anticlockwise."""
    c, s = vdir(ang)
    return Matrix([[c, -s], [s, c]])


def translate(dx: Any, dy: Any, dz: Any) -> Matrix:
    """The 4×4 matrix that moves a point."""
    return _homogeneous(eye(3), (dx, dy, dz))


def scale(sx: Any, sy: Any, sz: Any) -> Matrix:
    """The 4×4 matrix that stretches each axis."""
    return _homogeneous([[sx, 0.0, 0.0], [0.0, sy, 0.0], [0.0, 0.0, sz]])


def rot_by_axis(axis: Any, ang: Any) -> Matrix:
    """The 4×4 matrix that turns a row vector about an axis."""
    unit, (c, s) = as_matrix(axis).normalized(), vdir(ang)
    x, y, z = unit * s
    rest = Matrix([[c, z, -y], [-z, c, x], [y, -x, c]])
    return _homogeneous(unit.outer_product(unit * (1.0 - c)) + rest)


def rot_yaw_pitch_roll(yaw: Any, pitch: Any, roll: Any) -> Matrix:
    """The 4×4 matrix that turns a row vector about z by `roll`, x by `pitch`, then y by `yaw`."""
    (cy, sy), (cx, sx), (cz, sz) = vdir(yaw), vdir(pitch), vdir(roll)
    about_z = Matrix([[cz, sz, 0.0], [-sz, cz, 0.0], [0.0, 0.0, 1.0]])
    about_x_then_y = Matrix([[cy, 0.0, -sy], [sx * sy, cx, sx * cy], [cx * sy, -sx, cx * cy]])
    return _homogeneous(about_z @ about_x_then_y)


def rotation3d(ang_x: Any, ang_y: Any, ang_z: Any) -> Matrix:
    """`rot_yaw_pitch_roll(ang_z, ang_x, ang_y)`."""
    return rot_yaw_pitch_roll(ang_z, ang_x, ang_y)
