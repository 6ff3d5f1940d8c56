"""Carries values from one field to another, as far as the two have indices in common."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from explorer.fields import Leaf, accessors, elements
from explorer.fields.windows import digit_coordinates
from explorer.runtime.memory import Array
from explorer.trees import Site
from explorer.typeir import Quant


def has_values(leaf: Leaf) -> bool:
    return bool(leaf.storage and not leaf.storage.fate) and not isinstance(leaf.dtype, Quant)


def carry(pairs: Iterable[tuple[Leaf, Leaf]]) -> None:
    """Copy each source to its new, zeroed target. A dense source's zeros activate nothing."""
    active: dict[Site | None, Array] = {}  # Listed once for all the places of a cell.
    for source, target in pairs:
        if not (has_values(source) and has_values(target)):
            continue
        assert source.site and target.site and target.storage
        if len(source.shape) != len(target.shape):
            continue
        is_dense = not (source.site.is_sparse or target.site.is_sparse)
        if is_dense and (source.shape, source.origin) == (target.shape, target.origin):
            elements.copy_values(source, target)
            continue
        if source.site.is_sparse:
            if source.site.parent not in active:
                active[source.site.parent] = accessors.active_indices(source)
            indices = active[source.site.parent]
            values = np.zeros(len(indices), source.dtype.numpy)
            if len(indices):
                accessors.read_cells(source, indices, values)
        else:
            array = elements.new_array(source.name, source.shape, source.dtype)
            elements.read_all(source, array)
            indices, values = np.argwhere(array) + source.origin, array[array != 0]
        positions = indices.astype(np.int64) - np.array(target.origin, np.int64)
        fits = np.all((positions >= 0) & (positions < target.shape), axis=1)
        if not fits.any():
            continue
        with np.errstate(all="ignore"):
            values = values[fits].astype(target.dtype.numpy)
        if target.site.is_sparse:
            accessors.write_cells(target, indices[fits].astype(np.int32), values)
        else:
            at = digit_coordinates(target.site, list(positions[fits].T))
            target.storage.digits_view(target.site)[at] = values if at else values[0]
