"""The offset, size and alignment of each line of a block, as a layout has decided them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import LayoutError, counted
from explorer.layouts import POINTER_BYTES, BaseLayout, TreeLayout, TypeLayout
from explorer.trees import Place, Site
from explorer.typeir import Block, Entry, Matrix, Pointer, Struct


class Extent(NamedTuple):
    """Where something is in its struct or cell, if it is a member of one, and what it takes."""

    offset: int | None
    size: int
    align: int
    first_bit: int = 0
    bits: int | None = None


def facts(extents: Sequence[Extent | None]) -> tuple[str, ...]:
    """The words for one extent, or for a run of them from its first byte to its last."""
    first, last = extents[0], extents[-1]
    if first is None or last is None:
        return ()
    offset = [] if first.offset is None else [f"at {first.offset:,}"]
    if first.bits is not None:
        return (*offset, f"bit {first.first_bit}", counted(first.bits * len(extents), "bit"))
    size = (last.offset or 0) - (first.offset or 0) + last.size
    return (*offset, f"{size:,} B", f"align {first.align}")


def site_extent(site: Site, layout: TreeLayout) -> Extent:
    """A node's whole container, with any mask, locks or list head."""
    numbers = layout[site]
    if isinstance(site.node, Place) and numbers.first_bit is not None:
        return Extent(None, 0, 1, numbers.first_bit, site.node.bits)
    return Extent(numbers.offset if site.parent else None, numbers.container_size, numbers.align)


def line_extents(block: Block, layout: BaseLayout) -> dict[int, Extent]:
    """By line of the block of what was laid out. What the rules cannot describe is left out."""
    if isinstance(layout, TreeLayout):
        return _tree_extents(block.entries, layout)
    assert isinstance(layout, TypeLayout)
    return _type_extents(block.entries, layout)


def _tree_extents(entries: Sequence[Entry], layout: TreeLayout) -> dict[int, Extent]:
    sites = {site.key: site for site in layout.tree.sites}
    outermost = {entry.keys[0]: line for line, entry in enumerate(entries)}
    extents = {}
    for line, entry in enumerate(entries):
        site = sites[entry.keys[0]]
        if line == outermost[site.key]:
            extents[line] = site_extent(site, layout)
        elif isinstance(entry.type, Struct):
            align = max((layout[child].align for child in site.children), default=1)
            extents[line] = Extent(None, layout[site].cell_size, align)
        elif layout.rules == "cpu":  # Under `spirv` a pointer node's cells are stored in place.
            extents[line] = Extent(None, POINTER_BYTES, POINTER_BYTES)
    return extents


def _type_extents(entries: Sequence[Entry], layout: TypeLayout) -> dict[int, Extent]:
    extents = {len(entries) - 1: Extent(None, layout.size, layout.align)}
    waiting = [(len(entries) - 1, layout.box)]
    uses, done = Counter(operand for entry in entries for operand in entry.operands), set()
    while waiting:
        line, box = waiting.pop()
        if line in done:
            continue
        done.add(line)
        type, operands = entries[line][:2]
        if isinstance(type, Struct):
            for operand, slot in zip(operands, box.slots, strict=True):
                offset, bit = divmod(slot.start, 8)
                extents[operand] = Extent(
                    offset, slot.length // 8, slot.align, bit, slot.member.bits
                )
                if uses[operand] > 1:  # A line that was written by hand may be in many places.
                    extents[operand] = Extent(None, slot.box.size, slot.box.align)
                waiting.append((operand, slot.box))
        elif operands:
            inner = box.element
            if isinstance(type, Matrix) and inner:
                inner = inner.element  # It is laid out as an array of vectors.
            elif isinstance(type, Pointer):
                try:
                    inner = TypeLayout(entries[operands[0]].type, layout.rules).box
                except LayoutError:
                    continue
            assert inner is not None
            extents[operands[0]] = Extent(None, inner.size, inner.align)
            waiting.append((operands[0], inner))
    return extents
