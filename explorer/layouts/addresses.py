"""From a field and an index to an address, showing the arithmetic of each level."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import BoundsError, LayoutError, counted
from explorer.layouts.base import whole_number
from explorer.layouts.rows import CACHE_LINE
from explorer.layouts.tree_rules import (
    CHUNK_CELLS_OFFSET,
    LIST_HEAD_OFFSET,
    POINTER_BYTES,
    NodeLayout,
)
from explorer.trees import PACKED_KINDS, Level, Place, Site


class Allocation(NamedTuple):
    """One block of a pointer node or chunk of a list.

    `cells` has the cell number at each level down to `site`; for a chunk the last is its first.
    """

    site: Site
    cells: tuple[int, ...]


class Step(NamedTuple):
    """What one level does with an index.

    `offset` is where the chosen cell starts: in the buffer, or in the latest block if the path has
    hopped to one. `mask_bit` is the cell's bit and `hop` the byte holding the address that is
    followed, both counted like the previous step's offset. The three texts show the working.
    """

    site: Site
    coordinates: tuple[int, ...]
    cell: int
    offset: int
    mask_bit: int | None
    hop: int | None
    choice: str
    arithmetic: str
    note: str


@dataclass(frozen=True, repr=False)
class Location(Displayable):
    """Where one scalar is: `offset` bytes into the root's buffer or, if there is one, `block`.

    It starts `first_bit` bits into that byte, and is `bits` long.
    """

    field: str
    index: tuple[int, ...]
    offset: int
    first_bit: int
    bits: int
    block: Allocation | None
    steps: tuple[Step, ...]

    @property
    def cache_line(self) -> int:
        """The number of its 64-byte line, if the buffer or block starts on one."""
        return self.offset // CACHE_LINE


def indexed(name: str, index: Sequence[int]) -> str:
    """A name with its index, as in `x[1, 2]`."""
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def locate(site: Site, index: Any, nodes: Sequence[NodeLayout]) -> Location:
    """Follow an index from the root down to a place."""
    assert isinstance(site.node, Place)
    index = _checked_index(site, index)
    from_zero = [value - first for value, first in zip(index, site.origin, strict=True)]
    steps: list[Step] = []
    block, offset = None, 0
    for level in site.levels[:-1]:
        step = _step(level, site.axes, from_zero, offset, nodes[level.site.id])
        steps.append(step)
        offset = step.offset
        if step.hop is not None:
            in_a_block = level.site.node.chunk_cells if level.site.kind == "dynamic" else 1
            first = step.cell - step.cell % in_a_block
            block = Allocation(level.site, (*(s.cell for s in steps[:-1]), first))

    layout, bits = nodes[site.id], 8 * nodes[site.id].container_size
    first_bit, arithmetic = 0, f"{offset:,} + {layout.offset:,} = {offset + layout.offset:,}"
    note = ""
    if layout.first_bit is not None:
        bits = site.node.bits
        in_word = layout.first_bit + steps[-1].cell * bits
        note = f"bits {in_word} to {in_word + bits - 1} of the word"
        arithmetic = f"{offset:,} + {in_word} // 8 = {offset + in_word // 8:,}"
        offset, first_bit = offset + in_word // 8, in_word % 8
    offset += layout.offset
    steps.append(Step(site, (), 0, offset, None, None, "", arithmetic, note))
    return Location(site.label, index, offset, first_bit, bits, block, tuple(steps))


def _checked_index(site: Site, index: Any) -> tuple[int, ...]:
    if index is None:
        index = ()
    given = tuple(index) if isinstance(index, Iterable) else (index,)
    if len(given) != len(site.shape):
        raise LayoutError(
            f"`{site.label}` has {counted(len(site.shape), 'axis', 'axes')} "
            f"but is given {counted(len(given), 'index', 'indices')}"
        )
    numbers = tuple(whole_number(value, "an index") for value in given)
    for axis, value, first, extent in zip(site.axes, numbers, site.origin, site.shape, strict=True):
        if not first <= value < first + extent:
            raise BoundsError(
                f"`{indexed(site.label, numbers)}` is out of bounds: "
                f"axis {axis} runs from {first:,} to {first + extent - 1:,}"
            )
    return numbers


def _step(level: Level, axes: str, index: list[int], base: int, layout: NodeLayout) -> Step:
    coordinates = tuple(digit.coordinate(index) for digit in level.digits)
    cell = level.cell(index)
    choice = _choice(level, axes, index, coordinates, cell)
    start, size = base + layout.offset, layout.cell_size
    mask_bit = hop = None
    offset, note = start + cell * size, ""
    shift = f" + {layout.offset:,}" if layout.offset else ""
    arithmetic = f"{base:,}{shift} + {cell:,} × {size:,} = {offset:,}"
    if layout.alloc_size is not None and layout.table_offset is not None:  # A pointer node
        offset, hop = 0, start + layout.table_offset + cell * POINTER_BYTES
        arithmetic = f"{start:,} + {layout.table_offset:,} + {cell:,} × {POINTER_BYTES} = {hop:,}"
        note = f"follow the address at byte {hop:,} to a block of {counted(size, 'byte')}"
    elif layout.alloc_size is not None:  # A dynamic node
        chunk, within = divmod(cell, level.site.node.chunk_cells)
        offset, hop = CHUNK_CELLS_OFFSET + within * size, start + LIST_HEAD_OFFSET
        arithmetic = f"{CHUNK_CELLS_OFFSET} + {within:,} × {size:,} = {offset:,}"
        links = f", then {counted(chunk, 'link')}," if chunk else ""
        note = f"follow the address at byte {hop:,}{links} to chunk {chunk:,}"
    elif layout.table_offset is not None:  # A bitmasked node
        mask_bit = 8 * (start + layout.table_offset) + cell
        note = f"active if bit {mask_bit % 8} of byte {mask_bit // 8:,} is set"
    elif level.site.kind in PACKED_KINDS:
        arithmetic = f"{base:,} + {layout.offset:,} = {offset:,}"
    return Step(level.site, coordinates, cell, offset, mask_bit, hop, choice, arithmetic, note)


def _choice(
    level: Level, axes: str, index: list[int], coordinates: tuple[int, ...], cell: int
) -> str:
    """How the cell is chosen, as in "i = 9 // 8 = 1, j = 3 // 8 = 0; cell 1 × 4 + 0 = 4"."""
    parts, terms = [], []
    for digit, coordinate in zip(level.digits, coordinates, strict=True):
        axis, value = axes[digit.position], index[digit.position]
        working = f"{value}" + (f" // {digit.divisor}" if digit.divisor > 1 else "")
        if level.site.extents[axis] > digit.extent:
            working += f" % {digit.extent}"
        parts.append(f"{axis} = {working}" + ("" if working.isdigit() else f" = {coordinate}"))
        terms.append(f"{coordinate}" + (f" × {digit.stride}" if digit.stride > 1 else ""))
    if not parts:
        return ""
    total = f" = {cell}" if len(terms) > 1 else ""
    return f"{', '.join(parts)}; cell {' + '.join(terms)}{total}"
