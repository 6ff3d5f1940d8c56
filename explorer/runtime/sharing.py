"""Finds which of a call's arrays share memory, since a kernel is compiled for that too."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.ir import ArraySymbol

Array = np.ndarray[Any, Any]
# Deciding exactly can take very long. Past this much work, two arrays are taken to overlap.
_MOST_WORK = 1000


def with_sharing(arrays: Sequence[tuple[ArraySymbol, Array]]) -> list[tuple[ArraySymbol, Array]]:
    """The arrays, with symbols that say which are the same and which overlap."""
    symbols = [
        symbol._replace(overlaps=True) if not symbol.packed and _overlaps_itself(array) else symbol
        for symbol, array in arrays
    ]
    for (m, (first, a)), (n, (second, b)) in itertools.combinations(enumerate(arrays), 2):
        if not _share_memory(a, b):
            continue
        if first.ndim == second.ndim and _elements(a) == _elements(b):
            if symbols[n].same_as is None:
                symbols[n] = symbols[n]._replace(same_as=first.position)
        else:
            symbols[m] = symbols[m]._replace(overlaps=True)
            symbols[n] = symbols[n]._replace(overlaps=True)
    return [(symbol, array) for symbol, (_, array) in zip(symbols, arrays, strict=True)]


def _share_memory(a: Array, b: Array) -> bool:
    try:
        return np.shares_memory(a, b, max_work=_MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def _elements(array: Array) -> object:
    return array.ctypes.data, array.shape, array.strides, array.dtype


def _overlaps_itself(array: Array) -> bool:
    """Whether an axis fails to step over all that finer axes cover, as in a sliding window."""
    covered = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < covered:
            return True
        covered += stride * (size - 1)
    return False
