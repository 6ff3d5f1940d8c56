"""The rows of arrays and tensors. Bytes that several of them share are counted once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import LayoutError
from explorer.fields import Field, Ndarray
from explorer.frontend.captures import is_a
from explorer.layouts import ArrayLayout, buffer_bounds, layout, shared_by_dlpack
from explorer.memory_use.results import MemoryRow


def is_array(value: Any) -> bool:
    """Whether it is an ndarray, a NumPy array or a tensor. None of its code is run."""
    return hasattr(type(value), "__dlpack__") and not is_a(value, Field)


class Extent(NamedTuple):
    """Where an array is: in a buffer that starts at an address on some device."""

    device: str
    start: int
    layout: ArrayLayout

    @property
    def end(self) -> int:
        return self.start + self.layout.size

    def runs(self) -> tuple[int, int, list[tuple[int, int]]]:
        """Its lowest address, the bytes that it has in a row, and how those repeat.

        Each repeat is a count and a stride.
        """
        of = self.layout
        axes = [(of.shape[axis], of.strides[axis]) for axis in reversed(of.order)]
        lowest = self.start + of.offset + sum(min(step, 0) * (count - 1) for count, step in axes)
        run, repeats = of.itemsize, list[tuple[int, int]]()
        for count, step in axes:
            last_count, last_step = repeats[-1] if repeats else (run, 1)
            steps, rest = divmod(abs(step), last_step)
            if rest or steps > last_count:
                repeats.append((count, abs(step)))
            elif repeats:  # It carries on from the last, or overlaps it as a sliding window does.
                repeats[-1] = (last_count + steps * (count - 1), last_step)
            else:
                run += steps * (count - 1)
        return (self.start, 0, []) if 0 in of.shape else (lowest, run, repeats)

    @property
    def own_bytes(self) -> int:
        _, run, repeats = self.runs()
        return min(run * math.prod(count for count, _ in repeats), self.layout.size)

    def meets(self, other: Extent) -> bool:
        """Whether the two may have an element in common."""
        (low, high), (other_low, other_high) = self._bounds(), other._bounds()
        return self.device == other.device and low < other_high and other_low < high

    def _bounds(self) -> tuple[int, int]:
        lowest, run, repeats = self.runs()
        return lowest, lowest + run + sum(step * (count - 1) for count, step in repeats)


def numpy_of(array: Any) -> np.ndarray[Any, Any]:
    """The same memory, as NumPy sees it."""
    array = array.numpy_view if is_a(array, Ndarray) else array
    return np.asarray(array) if is_a(array, np.ndarray) else shared_by_dlpack(array)


def extent_of(array: Any) -> Extent | None:
    """None for a tensor that will not say where it is."""
    if is_a(array, np.ndarray):  # Given an array of records, `layout` would describe only one.
        low, high = buffer_bounds(array)
        facts = array.dtype.name, array.itemsize, array.shape, array.strides
        return Extent("cpu", low, ArrayLayout(*facts, array.ctypes.data - low, high - low))
    try:
        laid_out: ArrayLayout = layout(array)
    except LayoutError:
        return None
    if hasattr(array, "untyped_storage"):
        return Extent(str(array.device), array.untyped_storage().data_ptr(), laid_out)
    return Extent("cpu", numpy_of(array).ctypes.data - laid_out.offset, laid_out)


def described(array: Any, extent: Extent) -> tuple[str, tuple[int, ...]]:
    """The type of an element, and the shape."""
    if is_a(array, Ndarray):
        return " × ".join([*map(str, array.element_shape), array.dtype.name]), array.shape
    return extent.layout.dtype, extent.layout.shape


def array_rows(arrays: Mapping[str, tuple[Any, Extent]]) -> Iterator[MemoryRow]:
    """Of arrays that overlap, the largest has the shared bytes.

    Whatever none of them covers, of the buffer that they keep alive, is its padding.
    """
    extents = {name: extent for name, (_, extent) in arrays.items()}
    for names in _sharing_buffers(extents):
        names.sort(key=lambda name: -extents[name].own_bytes)
        group = [extents[name] for name in names]
        size = max(each.end for each in group) - min(each.start for each in group)
        payloads = _first_covered(group, size)
        for name, extent, payload in zip(names, group, payloads, strict=True):
            spare = size - sum(payloads) if name == names[0] else 0
            notes = [f"on {extent.device}"] if extent.device != "cpu" else []
            if spare:
                notes.append("part of a larger buffer")
            elif name != names[0] and payload < extent.own_bytes:
                notes.append(f"shares memory with `{_first_met(extent, names, extents)}`")
            yield MemoryRow(name, *described(*arrays[name]), payload, spare, note=", ".join(notes))


def _first_met(extent: Extent, names: Sequence[str], extents: Mapping[str, Extent]) -> str:
    return next(name for name in names if extents[name].meets(extent))


def _sharing_buffers(extents: Mapping[str, Extent]) -> list[list[str]]:
    groups: list[list[str]] = []
    device, end = "", 0
    for name, extent in sorted(extents.items(), key=lambda item: item[1][:2]):
        # Tensors that have no memory, as on PyTorch's `meta` device, all start at 0.
        if extent.device != device or extent.start >= end or not extent.start:
            groups.append([])
            device, end = extent.device, 0
        groups[-1].append(name)
        end = max(end, extent.end)
    return groups


def _first_covered(group: Sequence[Extent], size: int) -> list[int]:
    """How many bytes each array has that none before it has."""
    if len(group) == 1 or group[0].own_bytes == size:
        return [group[0].own_bytes, *[0] * (len(group) - 1)]
    start = min(each.start for each in group)
    runs = [(lowest - start, run, repeats) for lowest, run, repeats in map(Extent.runs, group)]
    lengths = [n for at, run, repeats in runs for n in (at, run, *(step for _, step in repeats))]
    unit = math.gcd(size, *lengths) or 1
    is_covered, counts = np.zeros(size // unit, bool), []
    for at, run, repeats in runs:
        shape = (*(count for count, _ in repeats), run // unit)
        strides = (*(step // unit for _, step in repeats), 1)
        span = is_covered[at // unit :][: 1 + int(np.dot(np.subtract(shape, 1), strides))]
        before = int(np.count_nonzero(span))
        np.lib.stride_tricks.as_strided(span, shape, strides)[...] = True
        counts.append(unit * (int(np.count_nonzero(span)) - before))
    return counts
