"""The two kinds of tree node, as frozen values: containers, and the places that hold scalars."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from explorer.errors import TreeError
from explorer.typeir import Scalar

AXES = "ijklmnopqrst"
SPARSE_KINDS = ("bitmasked", "pointer", "dynamic")


@dataclass(frozen=True)
class Place:
    """One scalar of a field. A vector, matrix or struct field has a place for each scalar.

    Component 1 of vector field `v` is the place "v_1" with `field` "v"; in member `p` of struct
    field `s` it is "s.p_1" with `field` "s.p". `offset` is the field's lowest index on each axis,
    or empty for all zeros.
    """

    name: str
    dtype: Scalar
    offset: tuple[int, ...] = ()
    field: str | None = None
    component: int = 0
    element_shape: tuple[int, ...] = ()

    kind: ClassVar[str] = "place"
    axes: ClassVar[str] = ""
    shape: ClassVar[tuple[int, ...]] = ()
    children: ClassVar[tuple[()]] = ()
    cells: ClassVar[int] = 1


@dataclass(frozen=True)
class Node:
    """A container of cells, each of which holds one container of every child.

    `axes` and `shape` pair up in the order written. `implicit` marks the parent that is supplied
    for a field placed straight on the root.
    """

    kind: str
    axes: str = ""
    shape: tuple[int, ...] = ()
    children: tuple[Node | Place, ...] = ()
    chunk_size: int | None = None
    implicit: bool = False

    def __post_init__(self) -> None:
        if len(self.axes) != len(self.shape):
            raise TreeError(
                f"a {self.kind} node over axes `{self.axes}` needs {len(self.axes)} extents, "
                f"but is given {len(self.shape)}",
                help="give one extent for each axis, or a single number for all of them",
            )
        for axis, extent in zip(self.axes, self.shape, strict=True):
            if self.axes.count(axis) > 1:
                raise TreeError(
                    f"axis {axis} appears twice in one {self.kind} node",
                    help="to split an axis, nest two nodes",
                )
            if extent < 1:
                raise TreeError(
                    f"axis {axis} of a {self.kind} node has extent {extent}",
                    help="every extent must be at least 1",
                )

    @property
    def cells(self) -> int:
        return math.prod(self.shape)
