"""A laid-out tree as regions, with a sentence for every offset and every gap."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from explorer.errors import counted
from explorer.layouts.regions import Region, amount, are, follows, padding, tiled
from explorer.layouts.tree_rules import (
    CHUNK_CELLS_OFFSET,
    LIST_HEAD_OFFSET,
    LIST_LENGTH_OFFSET,
    POINTER_BYTES,
    NodeLayout,
    round_up,
)
from explorer.trees import Node, Place, Site, member_names
from explorer.typeir import SCALARS


def regions_of(root: Site, nodes: Sequence[NodeLayout], rules: str) -> Region:
    """The region of the root's buffer."""
    return _Builder(nodes, rules).region(root, "root", "the root is the whole buffer")


class _Builder:
    def __init__(self, nodes: Sequence[NodeLayout], rules: str) -> None:
        self.nodes = nodes
        self.rules = rules

    def region(self, site: Site, name: str, reason: str) -> Region:
        node, layout = site.node, self.nodes[site.id]
        if isinstance(node, Place):
            packed = layout.first_bit is not None
            return Region(
                "field",
                site.key,
                layout.first_bit or 8 * layout.offset,
                node.bits if packed else 8 * layout.container_size,
                name=name,
                label=node.name,
                owner=node.field_name,
                type=node.dtype.name,
                reason=reason,
                align=None if packed else layout.align,
                scalar=node.dtype,
                is_bit_field=packed,
            )
        region = Region(
            "group",
            site.key,
            8 * layout.offset,
            8 * layout.container_size,
            name=name,
            label=node.label,
            reason=reason,
            align=layout.align,
            shape=tuple(extent for _, extent in sorted(zip(node.axes, node.shape, strict=True))),
            stride=8 * layout.cell_size,
        )
        if node.bits:
            return self.word(site, node, region)
        cell = self.cell(site)
        if layout.alloc_size is not None:
            return (self.pointer if node.kind == "pointer" else self.chunks)(site, region, cell)
        if layout.table_offset is not None:
            return self.bitmasked(site, region, cell)
        return replace(region, children=cell, repeats=bool(region.shape))

    def cell(self, site: Site) -> tuple[Region, ...]:
        """The contents of one cell."""
        named = zip(site.children, member_names(site), strict=True)
        regions: list[Region] = []
        for child, name in sorted(named, key=lambda pair: self.nodes[pair[0].id].offset):
            reason = self.offset(child, regions[-1] if regions else None)
            regions.append(self.region(child, name, reason))

        def why(after: Region | None, gap: int) -> str:
            if after is not None:
                return f"`{after.label}` aligns to {after.align}, so {are(gap, 'skipped')}"
            align = max(region.align or 1 for region in regions)
            whole = "the buffer" if site.kind == "root" else "a cell"
            return f"{whole} aligns to {align}, so {are(gap, 'added')} at its end"

        return tiled(site.key, regions, 8 * self.nodes[site.id].cell_size, why)

    def offset(self, site: Site, previous: Region | None) -> str:
        """Why a child starts where it does in its parent's cell."""
        assert site.parent is not None
        layout = self.nodes[site.id]
        where = "the buffer" if site.parent.kind == "root" else "each cell"
        if previous is None:
            sorted_first = self.rules == "spirv" and len(site.parent.children) > 1
            return f"{'the smallest child' if sorted_first else 'it'} starts {where}"
        # Sibling nodes often have the same label, so only a field is called by name.
        before = f"`{previous.label}`" if previous.kind == "field" else "the node before it"
        if self.rules == "spirv":
            return f"it follows {before} by size, with no alignment"
        return follows(before, layout.align, after_gap=8 * layout.offset > previous.end)

    def word(self, site: Site, node: Node, region: Region) -> Region:
        members: list[Region] = []
        for child in site.children:
            reason = f"it takes the next bits after `{members[-1].label}`" if members else ""
            members.append(self.region(child, child.label, reason or "it starts at bit 0"))
        if node.kind == "quant_array":
            region = replace(region, stride=members[0].length)
            members = [_cells(region, tuple(members))]
        children = tiled(
            site.key, members, region.length, lambda _, gap: f"{are(gap, 'left')} in the word"
        )
        word = SCALARS[f"u{node.bits}"]
        return replace(region, children=children, type=word.name, scalar=word)

    def bitmasked(self, site: Site, region: Region, cell: tuple[Region, ...]) -> Region:
        cells = _cells(region, cell)
        count = site.node.cells
        reason = "one bit for each cell, after the cells, in whole 32-bit words"
        flags = _table(site, "mask", 0, count, 1, "")
        spare = Region("bookkeeping", flags.key, count, round_up(count, 32) - count, silent=True)
        mask = Region(
            "bookkeeping",
            flags.key,
            cells.end,
            spare.end,
            (replace(flags, silent=True), spare),
            name="mask",
            label="mask",
            reason=reason,
            whole=True,
        )
        children = [cells, mask]
        if gap := region.length - mask.end:
            reason = f"the node aligns to {region.align}, so {are(gap, 'added')} at its end"
            children.append(padding(f"{site.key}.end", mask.end, region.length, reason))
        return replace(region, children=tuple(children))

    def pointer(self, site: Site, region: Region, cell: tuple[Region, ...]) -> Region:
        count, width = site.node.cells, 8 * POINTER_BYTES
        locks = _table(site, "locks", 0, count, width, "one lock for each cell")
        reason = "the address of each cell's block, or null while it is inactive"
        addresses = _table(site, "addresses", locks.end, count, width, reason)
        reason = f"each active cell is a separate allocation of {amount(region.stride)}"
        block = Region("group", site.key, 0, region.stride, cell, label="block", reason=reason)
        return replace(region, children=(locks, addresses), block=block)

    def chunks(self, site: Site, region: Region, cell: tuple[Region, ...]) -> Region:
        header = (
            _word(site, "lock", 0, "i32", "it guards the list while it grows"),
            _word(site, "length", LIST_LENGTH_OFFSET, "i32", "cells below this index are active"),
            _word(site, "head", LIST_HEAD_OFFSET, "u64", "the address of the first chunk"),
        )
        count = site.node.chunk_cells
        link = _word(site, "next", 0, "u64", "the address of the next chunk")
        cells = replace(_cells(replace(region, shape=(count,)), cell), start=8 * CHUNK_CELLS_OFFSET)
        reason = f"the list grows by separate allocations of {counted(count, 'cell')}"
        block = Region("group", site.key, 0, cells.end, (link, cells), label="chunk", reason=reason)
        return replace(region, children=header, block=block)


def _cells(node: Region, cell: tuple[Region, ...]) -> Region:
    """The cells of a node that also holds something else."""
    return Region(
        "group",
        node.key,
        0,
        node.stride * math.prod(node.shape),
        cell,
        name="cells",
        shape=node.shape,
        stride=node.stride,
        repeats=True,
        silent=True,
    )


def _word(site: Site, name: str, offset: int, type: str, reason: str) -> Region:
    scalar = SCALARS[type]
    region = Region("bookkeeping", f"{site.key}.{name}", 8 * offset, scalar.bits, scalar=scalar)
    return replace(region, name=name, label=name, type=type, reason=reason)


def _table(site: Site, name: str, start: int, count: int, width: int, reason: str) -> Region:
    """One item of bookkeeping for each cell."""
    key, scalar = f"{site.key}.{name}", SCALARS[f"u{width}"]
    return Region(
        "bookkeeping",
        key,
        start,
        count * width,
        (Region("bookkeeping", key, 0, width, scalar=scalar, silent=True),),
        name=name,
        label=name,
        type=f"{scalar.name}[{count}]",
        reason=reason,
        shape=(count,),
        stride=width,
        repeats=True,
        whole=True,
    )
