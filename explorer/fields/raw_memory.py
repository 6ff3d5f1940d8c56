"""The bytes around one element, in the order in which memory holds them."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from explorer.fields.ndarrays import Ndarray
from explorer.fields.storage import Storage
from explorer.fields.windows import Holder, Index, scalar_selectors
from explorer.layouts import (
    Allocation,
    Location,
    Span,
    element_name,
    quantised_value,
    spans,
    written,
)
from explorer.typeir import Quant

_MOST_SCALARS = 24
_MOST_BYTES = 16  # Of one gap or piece of bookkeeping.
_MOST_BITS = 64
_LEAD = 16  # How many bytes before the element the stretch starts, at most.


class Stored(NamedTuple):
    """A scalar, a gap or a piece of bookkeeping, with the bytes that it has now.

    A quantised scalar also has its own `bits` spelt out, the highest first.
    """

    offset: int
    kind: str
    name: str
    at: Index
    text: str
    raw: bytes
    value: Any
    bits: str = ""


def stretch(holder: Holder, component: int, index: Index | None) -> tuple[str, list[Stored]]:
    """Where the stretch is, in words, and what it holds. An inactive cell gives the way to it."""
    if isinstance(holder, Ndarray):
        return "in the array", _of_array(holder, index)
    storage, layout, site = holder._leaves[component].placement(freeze=False)
    if storage is None:
        return "not allocated yet", []
    memory = storage.memory  # Held, so that its blocks outlive the reading.
    location = layout.locate(site.label, index or site.origin)
    base, block, offset = _follow(storage, location)
    top = layout.blocks[block.site.key] if block else layout.region
    start = max(offset - _LEAD, 0) if index else offset - offset % _LEAD
    # Those bytes may hold more packed scalars than are listed, so only the nearest of them are.
    bit = 8 * offset + ((location.first_bit or 0) if offset == location.offset else 0)
    skipped = max(sum(1 for _ in spans(top, 8 * start, bit)) - _LEAD, 0) if bit > 8 * start else 0
    found = []

    def read(first: int, end: int) -> bytes:
        return ctypes.string_at(base + first, end - first)

    for span in itertools.islice(
        spans(top, 8 * start, top.length), skipped, skipped + _MOST_SCALARS
    ):
        first, size = span.start // 8, -(-(span.end - span.start) // 8)
        occupant = layout.at(first, span.start % 8, block) if block else layout.occupant(span)
        raw = read(first, first + min(size, _MOST_BYTES))
        scalar, bits = span.region.scalar, ""
        value: Any = None
        if isinstance(scalar, Quant):
            value, bits = quantised_value(layout, span, read), _bits(span, scalar, read)
            value = None if isinstance(value, bytes) else scalar.numpy.type(value)
        elif span.start % 8 or span.end % 8:  # A gap in a packed word.
            bits = _binary(span, read)
        elif scalar and occupant.kind == "field":
            value = np.frombuffer(raw, scalar.numpy)[0]
        kind, name, at, text = occupant.kind, occupant.name, occupant.index, occupant.text
        if kind == "field":
            text = element_name(layout.tree.places[name], at)
        found.append(Stored(first, kind, name, at, text, raw, value, bits))
    del memory
    where = "a chunk" if block and block.site.kind == "dynamic" else "a block"
    return f"in {where if block else 'the root buffer'}", found


def _binary(span: Span, read: Callable[[int, int], bytes]) -> str:
    count = min(span.end - span.start, _MOST_BITS)
    raw = read(span.start // 8, -(-(span.start + count) // 8))
    return format((int.from_bytes(raw, "little") >> span.start % 8) % (1 << count), f"0{count}b")


def _bits(span: Span, type: Quant, read: Callable[[int, int], bytes]) -> str:
    """A float's sign, digits and exponent are set apart. One that borrows an exponent has none."""
    text = _binary(span, read)
    sign = 1 if type.exponent and type.signed else 0
    return " ".join(filter(None, (text[:sign], text[sign : type.digits], text[type.digits :])))


def _follow(storage: Storage, location: Location) -> tuple[int, Allocation | None, int]:
    """The last allocation that exists on the way to an element, and the offset reached in it."""
    base, block = storage.memory.address, None
    for depth, step in enumerate(location.steps):
        if step.hop is not None:
            is_list = step.site.kind == "dynamic"
            links, within = divmod(step.cell, step.site.node.chunk_cells) if is_list else (0, 0)
            address = ctypes.c_uint64.from_address(base + step.hop).value
            while address and links:
                address, links = ctypes.c_uint64.from_address(address).value, links - 1
            if not address:
                return base, block, step.hop
            cells = [each.cell for each in location.steps[:depth]]
            base, block = address, Allocation(step.site, (*cells, step.cell - within))
    return base, block, location.offset


def _of_array(array: Ndarray, index: Index | None) -> list[Stored]:
    data, rank = array.numpy_view, len(array.shape)
    scalars = list(scalar_selectors(array).items())
    # A NumPy view may be strided, or in any order.
    order = sorted(range(data.ndim), key=lambda axis: -abs(data.strides[axis]))
    sizes = [data.shape[axis] for axis in order]
    full = ((index or ()) + (0,) * data.ndim)[: data.ndim]
    chosen = int(np.ravel_multi_index([full[axis] for axis in order], sizes)) if order else 0
    first, found = max(chosen - _LEAD // data.itemsize, 0), []
    for flat in range(first, min(first + _MOST_SCALARS, data.size)):
        by_axis = dict(zip(order, map(int, np.unravel_index(flat, sizes)), strict=True))
        at = tuple(by_axis[axis] for axis in range(data.ndim))
        name, steps = scalars[np.ravel_multi_index(at[rank:], array.element_shape)]
        offset = sum(i * stride for i, stride in zip(at, data.strides, strict=True))
        text, value = written(steps, at[:rank]), data[at]
        found.append(Stored(offset, "field", name, at[:rank], text, value.tobytes(), value))
    return found
