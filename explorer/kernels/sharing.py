"""Finds which of a call's arrays share memory, since a kernel is compiled for that too."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from explorer.ir import ArraySymbol
from explorer.runtime.memory import Array

# Deciding exactly can take very long. Past this much work, two arrays are taken to overlap.
_MOST_WORK = 1000
# With this few arrays, asking about every pair is quicker than finding their bounds.
_FEW_ARRAYS = 10


def with_sharing(arrays: Sequence[tuple[ArraySymbol, Array]]) -> list[tuple[ArraySymbol, Array]]:
    """The arrays, with symbols that say which are the same and which overlap."""
    symbols = [
        symbol._replace(overlaps=True) if not symbol.packed and _overlaps_itself(array) else symbol
        for symbol, array in arrays
    ]
    for m, n in _pairs_that_may_share(arrays):
        (first, a), (second, b) = arrays[m], arrays[n]
        if not _share_memory(a, b):
            continue
        if first.ndim == second.ndim and array_identity(a) == array_identity(b):
            if symbols[n].same_as is None:
                symbols[n] = symbols[n]._replace(same_as=first.position)
        else:
            symbols[m] = symbols[m]._replace(overlaps=True)
            symbols[n] = symbols[n]._replace(overlaps=True)
    return [(symbol, array) for symbol, (_, array) in zip(symbols, arrays, strict=True)]


def _pairs_that_may_share(arrays: Sequence[tuple[ArraySymbol, Array]]) -> Iterable[tuple[int, int]]:
    """Pairs of positions, in order. A sweep up the addresses drops the arrays that lie apart."""
    if len(arrays) <= _FEW_ARRAYS:
        return itertools.combinations(range(len(arrays)), 2)
    pairs = []
    still_open: list[tuple[int, int]] = []  # The end and the position of each.
    for (start, end), n in sorted((byte_bounds(array), n) for n, (_, array) in enumerate(arrays)):
        still_open = [(other_end, m) for other_end, m in still_open if other_end > start]
        pairs += [(min(m, n), max(m, n)) for _, m in still_open]
        still_open.append((end, n))
    return sorted(pairs)


def _share_memory(a: Array, b: Array) -> bool:
    try:
        return np.shares_memory(a, b, max_work=_MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def array_identity(array: Array) -> Hashable:
    """It is equal for two views of the same elements."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


def _overlaps_itself(array: Array) -> bool:
    """Whether an axis fails to step over all that finer axes cover, as in a sliding window."""
    covered = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < covered:
            return True
        covered += stride * (size - 1)
    return False
