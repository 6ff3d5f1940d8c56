"""Regions as the rows of a table: each once, at the offset where it first occurs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from explorer.layouts.regions import Kind, Region, in_bytes

CACHE_LINE = 64
_WHOLE_LINE = (1 << CACHE_LINE) - 1


class Row(NamedTuple):
    """One line of a layout's table. Sizes are in bytes.

    `offset` is that of the first occurrence, from the start of the buffer or, `in_block`, of the
    block that a sparse node allocates. Something that is not whole bytes has `first_bit` and
    `bits` too. `padding` is the padding inside it, and `straddles` says that it (or, for an array,
    an element) would fit in a cache line but somewhere lies across two.
    """

    name: str
    kind: Kind
    type: str
    offset: int
    size: int | float
    align: int | None
    stride: int | float | None
    cells: int | None
    padding: int | float
    reason: str
    first_bit: int | None
    bits: int | None
    straddles: bool
    in_block: bool
    label: str
    depth: int
    key: str
    owner: str


class Placed(NamedTuple):
    """A region where it first occurs, `start` bits in, inside the repeating regions `loops`.

    Bit n of `phases` is set if some occurrence starts n bytes into a cache line.
    """

    region: Region
    path: str
    start: int
    depth: int
    loops: tuple[Region, ...]
    phases: int
    in_block: bool

    def starts_within_line(self) -> list[int]:
        return [phase for phase in range(self.phases.bit_length()) if self.phases >> phase & 1]


def flatten(top: Region, nested_names: bool) -> Iterator[Placed]:
    """Every region that gets a row. With `nested_names`, paths read like `b[0].c`."""

    def walk(at: Placed) -> Iterator[Placed]:
        region, path, start, depth, loops, phases, in_block = at
        if not region.silent:
            yield at
            depth += 1
        if region.repeats:
            path, loops = f"{path}[0]", (*loops, region)
            phases = _repeated(phases, region.stride // 8, region.cells)
        for child in region.children:
            name = join(path, child.name) if nested_names else child.label
            shifted = _shifted(phases, child.start // 8)
            yield from walk(
                Placed(child, name, start + child.start, depth, loops, shifted, in_block)
            )
        if region.block is not None:
            yield from walk(Placed(region.block, region.block.label, 0, depth, (), 1, True))

    return walk(Placed(top, "" if nested_names else top.label, 0, 0, (), 1, False))


def join(path: str, name: str) -> str:
    """The path of a member. An anonymous one adds nothing."""
    return f"{path}.{name}" if path and name else path or name


def row_of(at: Placed) -> Row:
    """The table row for a placed region."""
    region = at.region
    in_bits = region.is_bit_field or at.start % 8 or region.length % 8
    return Row(
        name="padding" if region.kind == "padding" else at.path or region.label,
        kind=region.kind,
        type=region.type,
        offset=at.start // 8,
        size=in_bytes(region.length),
        align=region.align,
        stride=in_bytes(region.stride) if region.shape else None,
        cells=math.prod(region.shape) if region.shape else None,
        padding=in_bytes(region.padding),
        reason=region.reason,
        first_bit=at.start % 8 if in_bits else None,
        bits=region.length if in_bits else None,
        straddles=_straddles(at),
        in_block=at.in_block,
        label=region.label,
        depth=at.depth,
        key=region.key,
        owner=region.owner,
    )


def _straddles(at: Placed) -> bool:
    region, phases = at.region, at.phases
    if region.kind not in ("field", "group") or at.in_block:
        return False
    length = -(-(at.start % 8 + region.length) // 8)
    if region.repeats and length > CACHE_LINE:
        used = [child.end for child in region.cover if child.kind != "padding"]
        phases = _repeated(phases, region.stride // 8, region.cells)
        length = max(used, default=0) // 8
    return 1 < length <= CACHE_LINE and phases >> (CACHE_LINE - length + 1) != 0


def _shifted(phases: int, distance: int) -> int:
    moved = phases << distance % CACHE_LINE
    return (moved | moved >> CACHE_LINE) & _WHOLE_LINE


def _repeated(phases: int, stride: int, count: int) -> int:
    # After this many steps the positions within a line recur.
    period = CACHE_LINE // math.gcd(stride, CACHE_LINE)
    for _ in range(min(count, period) - 1):
        phases |= _shifted(phases, stride)
    return phases
