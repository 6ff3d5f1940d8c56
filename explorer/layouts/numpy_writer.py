"""Regions as a NumPy dtype with the same bytes.

An array whose elements are padded becomes an array of one-field records, `a["w"]["value"]`.
NumPy has no bit-fields, so a packed word is an integer and a run of C bit-fields is raw bytes.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from explorer.errors import LayoutError
from explorer.layouts.regions import Region

MAX_ITEMSIZE = 2**31 - 1


def write(top: Region) -> np.dtype[Any]:
    """The dtype of a whole buffer."""
    if top.length // 8 > MAX_ITEMSIZE:
        raise LayoutError(f"a NumPy dtype holds under 2 GiB, not {top.length // 8:,} bytes")
    try:
        return _cell(top, top.length)
    except ValueError as error:
        raise LayoutError(f"NumPy cannot express this layout: {error}") from None


def _dtype(region: Region) -> np.dtype[Any]:
    size = region.length // 8
    if (scalar := region.scalar) is not None:
        if scalar.bits > 64:
            return np.dtype(f"V{size}")
        dtype = np.dtype(f"u{size}") if size != scalar.width else scalar.numpy
        return dtype.newbyteorder(">") if region.big_endian else dtype
    if region.kind == "bookkeeping" and not region.repeats:
        return np.dtype((np.uint8, (size,)))
    if not region.repeats:
        # A padded vec3 is just its three items: the record that holds it supplies the gap.
        return (
            _dtype(region.children[0]) if region.kind == "field" else _cell(region, region.length)
        )
    cell = _cell(region, region.stride)
    return np.dtype((cell.base, (*region.shape, *cell.shape)))


def _cell(region: Region, length: int) -> np.dtype[Any]:
    fields = _fields(region, 0)
    if len(fields) == 1 and not fields[0][0] and 8 * fields[0][1].itemsize == length:
        return fields[0][1]
    names: dict[str, None] = {}
    for name, _, _ in fields:
        name = name or "value"
        while name in names:
            name += "_"
        names[name] = None
    return np.dtype(
        {
            "names": list(names),
            "formats": [dtype for _, dtype, _ in fields],
            "offsets": [offset for _, _, offset in fields],
            # Under an open tail, the last element's padding reaches past its struct's end.
            "itemsize": max([length // 8, *(at + dtype.itemsize for _, dtype, at in fields)]),
        }
    )


def _fields(region: Region, base: int) -> list[tuple[str, np.dtype[Any], int]]:
    """The name, dtype and offset of each member. Those of an anonymous struct count as its own."""
    fields: list[tuple[str, np.dtype[Any], int]] = []
    members = [
        c for c in region.children if c.kind != "padding" and (c.children or c.type or c.scalar)
    ]
    for in_bits, run in itertools.groupby(members, lambda member: member.is_bit_field):
        if in_bits:
            bit_fields = list(run)
            first, end = bit_fields[0].start // 8, -(-max(b.end for b in bit_fields) // 8)
            name = "_".join(bit_field.name for bit_field in bit_fields)
            fields.append((name, np.dtype((np.uint8, (end - first,))), base + first))
            continue
        for member in run:
            if member.kind == "group" and not member.name and not member.repeats:
                fields += _fields(member, base + member.start // 8)
            else:
                fields.append((member.name, _dtype(member), base + member.start // 8))
    return fields
