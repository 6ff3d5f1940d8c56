"""The two kinds of tree node, as frozen values: containers, and the places that hold scalars.

Each checks what it can see by itself. `Tree` checks what depends on the path from the root.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from explorer.errors import TreeError, counted, did_you_mean
from explorer.typeir import SCALARS, Quant, Scalar, brief

AXES = "ijklmnopqrst"
SPARSE_KINDS = ("bitmasked", "pointer", "dynamic")
PACKED_KINDS = ("bit_struct", "quant_array")
KINDS = ("root", "dense", *SPARSE_KINDS, *PACKED_KINDS)
WORD_BITS = (8, 16, 32, 64)


@dataclass(frozen=True)
class Place:
    """One scalar of a field. A vector, matrix or struct field has a place for each scalar.

    Component 1 of vector field `v` is the place "v_1" with `field` "v"; in member `p` of struct
    field `s` it is "s.p_1" with `field` "s.p". `offset` is the field's lowest index on each axis,
    or empty for all zeros. A tree that renames a live field says what that is `stored_as`.
    A quantised float that `borrows_exponent` uses that of the place before it.
    """

    name: str
    dtype: Scalar
    offset: tuple[int, ...] = ()
    field: str | None = None
    component: int = 0
    element_shape: tuple[int, ...] = ()
    borrows_exponent: bool = False
    stored_as: Place | None = dataclasses.field(default=None, compare=False, repr=False)

    kind: ClassVar[str] = "place"
    axes: ClassVar[str] = ""
    shape: ClassVar[tuple[int, ...]] = ()
    children: ClassVar[tuple[()]] = ()
    cells: ClassVar[int] = 1
    chunk_cells: ClassVar[int] = 1

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TreeError("a place needs a name, as text")
        if not isinstance(self.field, str | None) or self.field == "":
            raise TreeError(f"the `field` of `{self.name}` must be a name")
        if not isinstance(self.dtype, Quant):
            if not isinstance(self.dtype, Scalar) or self.dtype.name not in SCALARS:
                raise TreeError(
                    f"the type of `{self.name}` is not one that a field can hold",
                    help=f"use one of {', '.join(SCALARS)}",
                )
            self.__dict__["dtype"] = SCALARS[self.dtype.name]
        self.__dict__.update(
            offset=_whole_numbers(self.offset, f"the offset of `{self.name}`"),
            element_shape=_whole_numbers(self.element_shape, f"the element shape of `{self.name}`"),
            component=_whole_numbers([self.component], f"the component of `{self.name}`")[0],
        )
        if len(self.element_shape) > 2 or min(self.element_shape, default=1) < 1:
            raise TreeError(f"the element shape of `{self.name}` is no vector's or matrix's")
        if not 0 <= self.component < math.prod(self.element_shape):
            raise TreeError(
                f"`{self.name}` is component {self.component} "
                f"of an element of shape {self.element_shape}, which has no such component"
            )
        if not isinstance(self.borrows_exponent, bool):
            raise TreeError(f"the `borrows_exponent` of `{self.name}` must be true or false")
        if self.borrows_exponent and not _exponent_bits(self):
            raise TreeError(f"`{self.name}` is not a quantised float, so has no exponent to share")

    @property
    def bits(self) -> int:
        """How many bits it takes of a packed word."""
        return self.dtype.bits - (_exponent_bits(self) if self.borrows_exponent else 0)

    @property
    def field_name(self) -> str:
        """The name of the field that this scalar belongs to."""
        return self.field or self.name


@dataclass(frozen=True)
class Node:
    """A container of cells, each of which holds one container of every child.

    `axes` and `shape` pair up in the order written. `implicit` marks the parent that is supplied
    for a field placed straight on the root. A `bit_struct` or `quant_array` is one word of `bits`
    bits that holds quantised places.
    """

    kind: str
    axes: str = ""
    shape: tuple[int, ...] = ()
    children: tuple[Node | Place, ...] = ()
    chunk_size: int | None = None
    implicit: bool = False
    bits: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise TreeError(
                f"there is no kind of node called `{self.kind}`",
                help=did_you_mean(str(self.kind), KINDS) or f"the kinds are {', '.join(KINDS)}",
            )
        self.__dict__.update(
            shape=_whole_numbers(self.shape, f"the shape of a {self.kind} node"),
            children=tuple(self.children),
        )
        if not all(isinstance(child, Node | Place) for child in self.children):
            raise TreeError(f"the children of a {self.kind} node must be nodes or places")
        self._check_axes()
        self._check_list()
        self._check_word()
        if not isinstance(self.implicit, bool):
            raise TreeError(f"the `implicit` of a {self.kind} node must be true or false")
        if self.implicit and (self.kind != "dense" or self.axes):
            raise TreeError("only a dense node without axes can be implicit")

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def chunk_cells(self) -> int:
        """How many cells a dynamic node allocates at a time."""
        return self.chunk_size or self.cells

    @property
    def label(self) -> str:
        """The node in a few words, such as "dense ij 4×8"."""
        shape = "×".join(map(str, self.shape))
        return " ".join(filter(None, [self.kind, self.axes, shape]))

    @property
    def exponent_groups(self) -> list[range]:
        """The positions of the children, in runs that share an exponent. Most are runs of one."""
        starts = [
            position
            for position, child in enumerate(self.children)
            if not (isinstance(child, Place) and child.borrows_exponent)
        ]
        return [range(*ends) for ends in itertools.pairwise([*starts, len(self.children)])]

    def with_places(self, change: Callable[[Place], Place]) -> Node:
        """The same nodes, holding what `change` makes of each place in turn."""
        children = [
            change(child) if isinstance(child, Place) else child.with_places(change)
            for child in self.children
        ]
        return dataclasses.replace(self, children=tuple(children))

    def _check_axes(self) -> None:
        if not isinstance(self.axes, str) or not set(self.axes) <= set(AXES):
            raise TreeError(
                f"a {self.kind} node has the axes {self.axes!r}",
                help=f"name each axis by one of the {len(AXES)} letters `{AXES}`",
            )
        if self.axes and self.kind in ("root", "bit_struct"):
            raise TreeError(f"a {self.kind} node cannot have axes")
        if len(self.axes) != len(self.shape):
            raise TreeError(
                f"a {self.kind} node over axes `{self.axes}` needs "
                f"{counted(len(self.axes), 'extent')}, but is given {len(self.shape)}",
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

    def _check_list(self) -> None:
        if self.kind == "dynamic" and len(self.axes) != 1:
            raise TreeError(
                f"a dynamic node has exactly one axis, not {len(self.axes)}",
                help="put the other axes in a dense node above it",
            )
        if self.chunk_size is not None:
            if self.kind != "dynamic":
                raise TreeError(f"a {self.kind} node has no chunk size; only a dynamic node has")
            (chunk_size,) = _whole_numbers([self.chunk_size], "a chunk size")
            if not 1 <= chunk_size < 2**31:
                raise TreeError(f"a chunk size must be from 1 to 2**31 - 1, not {chunk_size}")
            self.__dict__["chunk_size"] = chunk_size

    def _check_word(self) -> None:
        places = [child for child in self.children if isinstance(child, Place)]
        members = [place for place in places if isinstance(place.dtype, Quant)]
        if self.kind not in PACKED_KINDS:
            if self.bits is not None:
                raise TreeError(f"a {self.kind} node has no `bits`; only a packed word has")
            if members:
                raise TreeError(
                    f"`{members[0].name}` is quantised, so it cannot go on a {self.kind} node",
                    help="place it in `BitpackedFields` or under `quant_array`",
                )
            return
        if type(self.bits) is not int or self.bits not in WORD_BITS:
            raise TreeError(f"a {self.kind} is a word of 8, 16, 32 or 64 bits, not {self.bits!r}")
        if len(members) != len(self.children):
            raise TreeError(
                f"a {self.kind} holds only quantised fields",
                help="give them a type such as `types.quant.int(5)`",
            )
        if self.kind == "quant_array" and len(members) > 1:
            raise TreeError(f"a quant_array holds one field, not {len(members)}")
        for before, member in zip([None, *members], members, strict=False):
            if member.borrows_exponent and _exponent_bits(before) != _exponent_bits(member):
                raise TreeError(
                    f"`{member.name}` shares an exponent, so must follow a float "
                    f"whose exponent also has {counted(_exponent_bits(member), 'bit')}"
                )
        needed = self.cells * sum(member.bits for member in members)
        if needed > self.bits:
            raise TreeError(
                f"a {self.kind} of {self.bits} bits is given {needed} bits to hold",
                help="use a wider word, or fewer or narrower members",
            )


def _exponent_bits(place: Place | None) -> int:
    return place.dtype.exponent if place and isinstance(place.dtype, Quant) else 0


def _whole_numbers(values: Iterable[object], what: str) -> tuple[int, ...]:
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise TreeError(f"{what} must be a list of whole numbers")
    checked = []
    for value in values:
        if isinstance(value, bool) or not isinstance(value, int | numbers.Integral):
            raise TreeError(f"{what} takes whole numbers, not {brief(value)}")
        if abs(int(value)) >= 2**63:
            raise TreeError(f"{what} does not fit in 64 bits")
        checked.append(int(value))
    return tuple(checked)
