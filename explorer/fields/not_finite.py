"""Finds every NaN and infinity in a field or array, however large, in little memory."""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, arg-type, valid-type, call-overload, operator"

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from explorer.fields import heap_blocks
from explorer.fields.components import Leaf
from explorer.fields.ndarrays import Ndarray
from explorer.fields.windows import (
    Holder,
    Index,
    obstacle,
    origin_of,
    scalar_names,
    scalar_selectors,
)
from explorer.kernels import kernel
from explorer.language import ArrayType, Template
from explorer.language.iteration import grouped, loop_config, static
from explorer.layouts import written
from explorer.runtime.memory import Array
from explorer.trees import Site

MOST_LISTED = 1024
_CHUNK = 1 << 18


class Cell(NamedTuple):
    """One scalar of one element, its value, and its `name` as a kernel writes it."""

    place: str
    at: Index
    value: float
    name: str = ""


class NotFinite(NamedTuple):
    """Exact counts, and the first `MOST_LISTED` cells in the order of their indices."""

    nans: int = 0
    infinities: int = 0
    cells: Sequence[Cell] = ()


def not_finite(holder: Holder) -> NotFinite:
    """Search the whole of a field or array, and freeze nothing."""
    parts = [] if obstacle(holder) else list(_search(holder))
    cells = sorted((cell for part in parts for cell in part.cells), key=lambda cell: cell.at)
    nans, infinities = sum(part.nans for part in parts), sum(part.infinities for part in parts)
    ways = scalar_selectors(holder) if cells else {}
    named = [cell._replace(name=written(ways[cell.place], cell.at)) for cell in cells[:MOST_LISTED]]
    return NotFinite(nans, infinities, named)


def _search(holder: Holder) -> Iterator[NotFinite]:
    if isinstance(holder, Ndarray):
        components = np.ndindex(holder.element_shape)
        for name, component in zip(scalar_names(holder), components, strict=True):
            yield _in_dense(holder, name, holder.numpy_view[(..., *component)])
        return
    siblings: dict[Site | None, list[Leaf]] = {}
    for leaf in holder._leaves:
        if leaf.storage and leaf.site and np.dtype(leaf.dtype.numpy).kind == "f":
            if leaf.site.is_strided:
                yield _in_dense(holder, leaf.name, leaf.storage.digits_view(leaf.site))
            elif _may_hold_one(leaf, leaf.site):
                siblings.setdefault(leaf.site.parent, []).append(leaf)
    yield from map(_in_sparse, siblings.values())


def _may_hold_one(leaf: Leaf, site: Site) -> bool:
    """Ruling a leaf out saves a compile. Only a full exponent can spell NaN or infinity."""
    if any(type.exponent < 8 for type in site.group_types):
        return False
    return not (site.is_sparse and heap_blocks.is_empty(leaf))


def _in_dense(holder: Holder, place: str, values: Array) -> NotFinite:
    """`values` has the elements in the order of their indices, in any shape."""
    with np.errstate(all="ignore"):
        if values.dtype.kind != "f" or np.isfinite(values.sum()):  # One quick pass says "none".
            return NotFinite()
    nans = infinities = start = 0
    cells: list[Cell] = []
    for piece in np.nditer(values, ["external_loop", "buffered"], order="C", buffersize=_CHUNK):
        chunk = np.asarray(piece)
        nans += int(np.isnan(chunk).sum())
        infinities += int(np.isinf(chunk).sum())
        for position in np.flatnonzero(~np.isfinite(chunk))[: MOST_LISTED - len(cells)]:
            at = np.add(np.unravel_index(start + position, holder.shape), origin_of(holder))
            cells.append(Cell(place, tuple(at.tolist()), float(chunk[position])))
        start += len(chunk)
    return NotFinite(nans, infinities, cells)


@kernel
def _list_sparse(leaves: Template, counts: ArrayType, rows: ArrayType, values: ArrayType) -> None:
    """Count the NaNs and the infinities. A row is the number of a leaf, then an index."""
    loop_config(serialize=True)
    for index in grouped(leaves[0]):
        for number in static(range(len(leaves))):
            value = leaves[number][index]
            if value != value or abs(value) == math.inf:
                row = counts[0] + counts[1]
                counts[0 if value != value else 1] += 1
                if row < values.shape[0]:
                    values[row], rows[row, 0] = value, number
                    for axis in static(range(len(leaves[0].shape))):
                        rows[row, 1 + axis] = index[axis]


def _in_sparse(leaves: Sequence[Leaf]) -> NotFinite:
    """Leaves with one parent are active together, so one loop serves them all."""
    counts, values = np.zeros(2, np.int64), np.zeros(MOST_LISTED)
    rows = np.zeros((MOST_LISTED, 1 + len(leaves[0].shape)), np.int32)
    _list_sparse(tuple(leaves), counts, rows, values)
    found = zip(rows[: counts.sum()].tolist(), values.tolist(), strict=False)
    cells = [Cell(leaves[number].name, tuple(at), value) for (number, *at), value in found]
    return NotFinite(int(counts[0]), int(counts[1]), cells)
