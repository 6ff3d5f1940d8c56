"""`ex.sparse`: a grid of structs whose cells switch on when they are written."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from explorer.errors import ArgumentError
from explorer.fields import Field, accessors, axes, field, root
from explorer.language import StructType, describe

__all__ = ["grid", "usage"]


def grid(field_dict: Mapping[str, Any], shape: Sequence[int]) -> Any:
    """A struct field with these members, under one bitmasked node of two or three axes."""
    if not isinstance(field_dict, Mapping):
        raise ArgumentError(f"`grid` takes a dict of names and types, not {describe(field_dict)}")
    if not isinstance(shape, Sequence) or len(shape) not in (2, 3):
        raise ArgumentError(f"a sparse grid has two or three axes, so its shape is not {shape!r}")
    cells = field(StructType(field_dict))
    root.bitmasked(axes(*range(len(shape))), shape).place(cells)
    return cells


def usage(x: Field) -> float:
    """The share of a field's cells that are active, from 0 to 1."""
    if not isinstance(x, Field):
        raise ArgumentError(f"`usage` takes a field, not {describe(x)}")
    active: int = accessors.count_active(x)
    return active / math.prod(x.shape)
