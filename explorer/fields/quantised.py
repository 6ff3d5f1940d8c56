"""Writes whole elements of a quantised vector or matrix field from Python.

Components that share an exponent must be written together: one at a time, a small new value would
be rounded away by the large old ones beside it. A kernel's assignment writes them together.
"""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, arg-type, valid-type"

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.fields import accessors, elements
from explorer.kernels import kernel
from explorer.language import ArrayType, Template, Vector
from explorer.language.iteration import grouped, ndrange, static
from explorer.runtime.diversions import changes_fields
from explorer.runtime.memory import Array


@changes_fields
def write(field: Any, index: tuple[int, ...], numbers: list[int | float]) -> None:
    values = np.array(numbers, field.dtype.numpy).reshape(field.element_shape)
    _write_element(field, np.array(index, np.int32), values)


@changes_fields
def write_all(field: Any, values: Array) -> None:
    """Copy from one row of components, or a row for each cell. Inactive cells stay inactive."""
    converted = elements.converted(values, field.dtype)
    converted = converted.reshape(values.shape[:-1] + field.element_shape)
    _write_active(field, np.broadcast_to(converted, field.shape + field.element_shape))


@changes_fields
def copy_values(source: Any, target: Any) -> None:
    accessors.copy_cells(source, target, target)  # This zeroes what a sparse source lacks.
    accessors.copy_cells(source, target, source)


@kernel
def _write_element(field: Template, index: ArrayType, values: ArrayType) -> None:
    at = [index[axis] for axis in range(len(field.shape))]
    element = field[at]
    for part in static(ndrange(*field.element_shape)):
        element[part] = values[part]
    field[at] = element


@kernel
def _write_active(field: Template, values: ArrayType) -> None:
    for index in grouped(field):
        element = field[index]
        for part in static(ndrange(*field.element_shape)):
            element[part] = values[index - Vector(field.origin), part]
        field[index] = element
