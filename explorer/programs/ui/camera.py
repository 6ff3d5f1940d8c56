"""Where a scene is seen from. Its matrices multiply row vectors, as Taichi's do."""

from __future__ import annotations

import time
from enum import Enum
from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.language import Vector
from explorer.programs.drawing.inputs import Array, number, point
from explorer.programs.ui.utils import euler_to_vec, vec_to_euler

ProjectionMode = Enum("ProjectionMode", "Perspective Orthogonal")
_STEEPEST = 0.99 * np.pi / 2  # Straight up, there is no telling left from right.


def unit(vectors: Array) -> Array:
    """Vectors of length one, along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-30)[..., None])


class Camera:
    """A point of view. It starts at the origin, looking along z, with y upwards."""

    def __init__(self) -> None:
        self.position(0, 0, 0)
        self.lookat(0, 0, 1)
        self.up(0, 1, 0)
        self._mode = ProjectionMode.Perspective
        self._fov, self._near, self._far = 45.0, 0.1, 1000.0
        self._left, self._right, self._top, self._bottom = -1.0, 1.0, -1.0, 1.0
        self._tracked: tuple[float, Array] | None = None  # When, and where the mouse was.

    def position(self, x: float, y: float, z: float) -> None:
        self.curr_position = _vector(x, y, z)

    def lookat(self, x: float, y: float, z: float) -> None:
        self.curr_lookat = _vector(x, y, z)

    def up(self, x: float, y: float, z: float) -> None:
        self.curr_up = _vector(x, y, z)

    def projection_mode(self, mode: ProjectionMode) -> None:
        if not isinstance(mode, ProjectionMode):
            raise ArgumentError(f"{mode!r} is not a `ProjectionMode`")
        self._mode = mode

    def fov(self, fov: float) -> None:
        """Set the angle from the bottom of the view to its top, in degrees."""
        self._fov = number(fov, "fov")

    def left(self, left: float) -> None:
        self._left = number(left, "left")

    def right(self, right: float) -> None:
        self._right = number(right, "right")

    def top(self, top: float) -> None:
        self._top = number(top, "top")

    def bottom(self, bottom: float) -> None:
        self._bottom = number(bottom, "bottom")

    def z_near(self, z_near: float) -> None:
        self._near = number(z_near, "z_near")

    def z_far(self, z_far: float) -> None:
        self._far = number(z_far, "z_far")

    def _axes(self) -> tuple[Array, Array, Array]:
        """Where the eye is, which way it looks, and which way is up."""
        eye = point(self.curr_position, "position", 3)
        return eye, unit(point(self.curr_lookat, "lookat", 3) - eye), point(self.curr_up, "up", 3)

    def get_view_matrix(self) -> Array:
        """From the world to the camera's space, where x is right, y is up and z is behind."""
        eye, front, up = self._axes()
        right = unit(np.cross(front, up))
        view = np.identity(4, np.float32)
        view[:3, :3] = np.stack([right, np.cross(right, front), -front], axis=1)
        view[3, :3] = -eye @ view[:3, :3]
        return view

    def get_projection_matrix(self, aspect: float) -> Array:
        """From the camera's space to x and y from -1 to 1, and z from 0 (far) to 1 (near)."""
        near, far = self._near, self._far
        # As in Taichi, `top` is the edge that appears at the bottom.
        width, height = self._right - self._left, self._bottom - self._top
        if not (far - near and width and height and aspect and self._fov):
            raise ArgumentError("the camera's view has no width, no height or no depth")
        matrix = np.zeros((4, 4), np.float32)
        if self._mode is ProjectionMode.Perspective:
            zoom = 1 / np.tan(np.radians(self._fov) / 2)
            matrix[0, 0], matrix[1, 1] = zoom / aspect, zoom
            matrix[2:, 2:] = [[near / (far - near), -1], [near * far / (far - near), 0]]
        else:
            matrix[0, 0], matrix[1, 1], matrix[2, 2] = 2 / width, 2 / height, 1 / (far - near)
            x, y = (self._left + self._right) / width, (self._top + self._bottom) / height
            matrix[3] = -x, -y, far / (far - near), 1
        return matrix

    def track_user_inputs(
        self,
        window: Any,
        movement_speed: float = 1.0,
        yaw_speed: float = 2.0,
        pitch_speed: float = 2.0,
        hold_key: str | None = None,
    ) -> None:
        """Move with W, A, S, D, E and Q, and turn with the mouse while `hold_key` is down."""
        now, cursor = time.monotonic(), np.array(window.get_cursor_pos())
        then, old_cursor = self._tracked or (now, cursor)
        self._tracked = now, cursor
        eye, front, up = self._axes()
        left = np.cross(up, front)
        ways = {"w": front, "s": -front, "a": left, "d": -left, "e": up, "q": -up}
        stride = movement_speed * 60 * (now - then)  # The speed is for a sixtieth of a second.
        eye = eye + stride * sum(way for key, way in ways.items() if window.is_pressed(key))
        dx, dy = cursor - old_cursor
        if (dx or dy) and (hold_key is None or window.is_pressed(hold_key)):
            yaw, pitch = vec_to_euler(front)
            pitch = np.clip(pitch + dy * pitch_speed, -_STEEPEST, _STEEPEST)
            front = euler_to_vec(yaw - dx * yaw_speed, pitch).to_numpy()
        self.position(*eye)
        self.lookat(*(eye + front))


def _vector(x: float, y: float, z: float) -> Any:
    return Vector([number(x, "x"), number(y, "y"), number(z, "z")])
