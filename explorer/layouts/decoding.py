"""Raw bytes, read through a layout into named values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from explorer.display import Displayable
from explorer.errors import LayoutError, counted
from explorer.layouts.base import BaseLayout
from explorer.layouts.regions import Region, Span, spans
from explorer.layouts.tree_layout import TreeLayout
from explorer.typeir import Float, Int, Quant, packing

# A number, or the stored bytes of one that Python has no exact type for.
Value = bool | int | float | bytes


class Reading(NamedTuple):
    """One scalar: where it is, the bytes that hold it, and its value."""

    name: str
    type: str
    offset: int
    raw: bytes
    value: Value
    key: str
    owner: str


class Decoded(Displayable, Mapping[str, Value]):
    """Values by name, such as `decoded["pos[1]"]`. It is `complete` unless a limit cut it short.

    `spare` counts the bytes that were given beyond the layout's end.
    """

    def __init__(
        self, layout: BaseLayout, rows: tuple[Reading, ...], complete: bool, spare: int
    ) -> None:
        self.layout = layout
        self.rows = rows
        self.complete = complete
        self.spare = spare
        self._values = {row.name: row.value for row in rows}

    def __getitem__(self, name: str) -> Value:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def decode(layout: BaseLayout, data: memoryview, limit: int) -> Decoded:
    """Read each scalar of the regions, in memory order."""
    top = layout.region
    size = top.length // 8
    if len(data) < size:
        raise LayoutError(f"the layout needs {counted(size, 'byte')}, but is given {len(data):,}")
    if not 0 <= limit < 2**31:
        raise LayoutError("the limit on values must be from 0 to 2**31 - 1")
    leaves = spans(top, 0, top.length, lambda region: sum(region.totals) > 0, overlaid=True)
    scalars = (span for span in leaves if span.region.scalar is not None)
    found = list(itertools.islice(scalars, limit + 1))
    rows = []
    for span in found[:limit]:
        region, offset = span.region, span.start // 8
        raw = bytes(data[offset : -(-span.end // 8)])
        type = region.type or str(region.scalar)
        if isinstance(region.scalar, Quant):
            value = quantised_value(layout, span, lambda start, end: bytes(data[start:end]))
        else:
            value = _value(region, raw, span.start % 8)
        rows.append(
            Reading(layout.identify(span)[2], type, offset, raw, value, region.key, region.owner)
        )
    return Decoded(layout, tuple(rows), len(found) <= limit, len(data) - size)


def _value(region: Region, raw: bytes, first_bit: int) -> Value:
    scalar, bits = region.scalar, region.length
    if isinstance(scalar, Float):
        if bits > 64:
            return raw
        return float(np.frombuffer(raw, f"{'>' if region.big_endian else '<'}f{len(raw)}")[0])
    assert isinstance(scalar, Int)
    number = int.from_bytes(raw, "big" if region.big_endian else "little")
    number = number >> first_bit & (1 << bits) - 1
    if scalar.bits == 1:
        return bool(number)
    if scalar.signed and number >> bits - 1:
        number -= 1 << bits
    return number


def quantised_value(layout: BaseLayout, span: Span, read: Callable[[int, int], bytes]) -> Value:
    """The value of a quantised scalar. `read` gives the bytes between two offsets."""
    type = span.region.scalar
    assert isinstance(type, Quant)
    types: tuple[Quant, ...] = (type,)
    member, start = 0, span.start
    if isinstance(layout, TreeLayout):  # Its exponent may lie with an earlier place.
        site = layout.tree.places[span.region.label]
        types, member = site.group_types, site.group.index(site)
        start -= (layout[site].first_bit or 0) - (layout[site.group[0]].first_bit or 0)
    raw = read(start // 8, -(-(start + packing.group_bits(types)) // 8))
    if not all(each.has_values for each in types):
        return raw
    return packing.decode(types, int.from_bytes(raw, "little") >> start % 8)[member]
