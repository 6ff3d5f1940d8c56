"""Reads and writes a placed scalar from Python: one element, or all of them at once."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from explorer.errors import ArgumentError, BoundsError
from explorer.fields import accessors
from explorer.fields.components import Leaf
from explorer.fields.storage import Storage
from explorer.ir import FieldSymbol, failures
from explorer.language import Grid, need_rank
from explorer.runtime import loans, memory
from explorer.runtime.diversions import changes_fields
from explorer.runtime.memory import Array
from explorer.trees import Site
from explorer.typeir import Int, Scalar

Index = tuple[int, ...]


def checked_index(name: str, key: Any, shape: Index, origin: Index) -> Index:
    """An index as people write it, as a tuple of whole numbers that are in bounds."""
    entries = (
        () if key is None else key if isinstance(key, Grid | list | tuple | np.ndarray) else (key,)
    )
    try:
        index = tuple(map(operator.index, entries))
    except TypeError:
        raise ArgumentError(
            f"an index of `{name}` must be whole numbers, not {key!r}",
            help=f"to slice, use `{name}.to_numpy()`",
        ) from None
    need_rank(name, len(shape), len(index), BoundsError)
    if not all(0 <= i - low < size for i, low, size in zip(index, origin, shape, strict=True)):
        raise failures.out_of_bounds(FieldSymbol(0, name, Int(32), shape, origin, ())).raised(index)
    return index


def _frozen(leaf: Leaf) -> tuple[Storage, Site]:
    storage, _, site = leaf.placement()
    assert storage
    return storage, site


def _dense_cell(storage: Storage, site: Site, index: Index, type: Scalar) -> Array:
    offset = 0
    for level in site.levels:
        layout = storage.layout[level.site]
        offset += layout.offset
        for position, divisor, extent, stride in level.digits:
            coordinate = (index[position] - site.origin[position]) // divisor % extent
            offset += coordinate * stride * layout.cell_size
    return np.ndarray(1, type.numpy, storage.memory.buffer, offset)


def read(leaf: Leaf, index: Index) -> Any:
    storage, site = _frozen(leaf)
    if site.is_strided:
        return _dense_cell(storage, site, index, leaf.dtype).item()
    value = np.zeros(1, leaf.dtype.numpy)
    accessors.read_cells(leaf, np.array([index], np.int32), value)
    return value.item()


@changes_fields
def write(leaf: Leaf, index: Index, number: int | float) -> None:
    storage, site = _frozen(leaf)
    if not site.is_strided:
        value = np.array([number], leaf.dtype.numpy)
        accessors.write_cells(leaf, np.array([index], np.int32), value)
    else:
        _dense_cell(storage, site, index, leaf.dtype)[0] = number


def new_array(name: str, shape: Index, type: Scalar) -> Array:
    help = "for a sparse field, `active_indices()` lists the cells that are in use"
    memory.need(math.prod(shape) * type.numpy.itemsize, f"an array of all of `{name}`", help)
    return np.zeros(shape, type.numpy)


def read_all(leaf: Leaf, out: Array) -> None:
    """Copy into `out`, which has the field's shape and holds zeros."""
    storage, site = _frozen(leaf)
    if not site.is_strided:
        accessors.copy_out(leaf, out)
    else:
        view = storage.digits_view(site)
        out.reshape(view.shape)[...] = view  # Splitting axes never copies.


@changes_fields
def write_all(leaf: Leaf, values: Array) -> None:
    """Copy from an array of the field's shape, or from one number. Inactive cells stay inactive."""
    storage, site = _frozen(leaf)
    if not site.is_strided:
        copy = accessors.copy_in if values.ndim else accessors.fill_active
        copy(leaf, converted(values, leaf.dtype))
        return
    values, view = saturated(values, leaf.dtype), storage.digits_view(site)
    with np.errstate(all="ignore"):
        view[...] = values.reshape(view.shape) if values.ndim else values


@changes_fields
def write_where(leaf: Leaf, where: Array, values: Array) -> None:
    """Give these values, in the order of their indices, to the elements that a mask picks."""
    array = new_array(leaf.name, leaf.shape, leaf.dtype)
    read_all(leaf, array)
    array[where] = values
    write_all(leaf, array)


@changes_fields
def copy_values(source: Leaf, target: Leaf) -> None:
    """Make `target` read as `source` does. It gains the active cells of `source`, and no others."""
    (_, from_site), (_, to_site) = _frozen(source), _frozen(target)
    if not from_site.is_sparse and not to_site.is_sparse:
        array = new_array(source.name, source.shape, source.dtype)
        read_all(source, array)
        write_all(target, array)
        return
    if from_site.is_sparse:
        accessors.copy_cells(source, target, target)  # This zeroes what the source lacks.
    if to_site.is_sparse:
        accessors.copy_cells(source, target, source)


def converted(values: Array, type: Scalar) -> Array:
    with np.errstate(all="ignore"):
        return saturated(values, type).astype(type.numpy, copy=False)


def saturated(values: Array, type: Scalar) -> Array:
    """Floats that are bound for an integer type, converted as in a kernel. Others are unchanged."""
    type = type.computed
    if values.dtype.kind != "f" or not isinstance(type, Int) or type.bits == 1:
        return values
    with np.errstate(all="ignore"):
        result = values.astype(type.numpy)
    # NumPy leaves these to the processor, and processors disagree.
    result[values >= np.float64(type.max)] = type.max
    result[values <= np.float64(type.min)] = type.min
    result[np.isnan(values)] = 0
    return result


def checked_array(name: str, data: Any, shapes: list[Index]) -> Array:
    """Numbers from the user, in the first of `shapes`. Any of them will do."""
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ArgumentError(f"`{name}` cannot be filled from this: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"`{name}` holds real numbers, but the array holds {array.dtype}")
    if array.shape not in shapes:
        raise ArgumentError.also(AssertionError)(
            f"`{name}` has shape {shapes[0]}, but the array has shape {array.shape}"
        )
    # A view of a field could change while it is copied, one component after another.
    return (array.copy() if loans.loan_behind(array) else array).reshape(shapes[0])
