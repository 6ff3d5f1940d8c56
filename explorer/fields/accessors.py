"""How Python reaches the sparse and quantised cells: through small kernels, so there is one walk.

Indices travel as the rows of an i32 array, so that one kernel serves any number of axes.
"""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, arg-type, valid-type, no-any-return"

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.kernels import kernel
from explorer.language import ArrayType, Template, Vector, func, sparse
from explorer.language.functions import cast
from explorer.language.iteration import grouped, loop_config, static
from explorer.runtime import memory
from explorer.runtime.diversions import changes_fields
from explorer.typeir import i64


@kernel
def read_cells(field: Template, indices: ArrayType, values: ArrayType) -> None:
    for row in range(values.shape[0]):
        values[row] = field[[indices[row, axis] for axis in range(len(field.shape))]]


@kernel
def write_cells(field: Template, indices: ArrayType, values: ArrayType) -> None:
    for row in range(values.shape[0]):
        field[[indices[row, axis] for axis in range(len(field.shape))]] = values[row]


@kernel
def activate_cells(node: Template, indices: ArrayType) -> None:
    for row in range(indices.shape[0]):
        sparse.activate(node, [indices[row, axis] for axis in range(len(node.shape))])


@kernel
def copy_out(field: Template, array: ArrayType) -> None:
    for index in grouped(field):
        array[index - Vector(field.origin)] = field[index]


@kernel
def copy_in(field: Template, array: ArrayType) -> None:
    for index in grouped(field):
        field[index] = array[index - Vector(field.origin)]


@kernel
def copy_cells(source: Template, target: Template, visited: Template) -> None:
    """Copy the cells that are active in `visited`, which is one of the two."""
    for index in grouped(visited):
        position = index - Vector(visited.origin)
        target[position + Vector(target.origin)] = source[position + Vector(source.origin)]


@kernel
def fill_active(field: Template, value: ArrayType) -> None:
    for index in grouped(field):
        field[index] = value[None]


@func
def fill_in_kernel(field: Template, value: Template) -> None:
    for index in grouped(field):
        field[index] = value


@changes_fields
def deactivate_all(node: Any) -> None:
    _deactivate_every_cell(node)


@kernel
def _deactivate_every_cell(node: Template) -> None:
    for index in grouped(node):
        sparse.deactivate(node, index)


@kernel
def count_active(target: Template) -> i64:
    count = cast(0, i64)
    for _index in grouped(target):
        count += 1
    return count


@kernel
def _list_active(target: Template, indices: ArrayType) -> None:
    row = cast(0, i64)
    loop_config(serialize=True)
    for index in grouped(target):
        if row < indices.shape[0]:
            for axis in static(range(len(target.shape))):
                indices[row, axis] = index[axis]
        row += 1


def active_indices(target: Any, limit: int | None = None) -> np.ndarray[Any, Any]:
    """The indices of a field's or node's active cells in memory order, a row each."""
    if limit is not None and (not isinstance(limit, int | np.integer) or limit < 0):
        raise ArgumentError(f"`limit` is a whole number from 0, not {limit!r}")
    count = count_active(target)
    count, rank = count if limit is None else min(count, limit), len(target.shape)
    memory.need(4 * count * rank, f"a list of the cells of `{target.name}`", "pass a `limit`")
    indices = np.zeros((count, rank), np.int32)
    _list_active(target, indices)
    return indices
