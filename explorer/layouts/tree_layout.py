"""A field tree with its bytes decided."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from explorer.display import Displayable
from explorer.errors import LayoutError, TreeError
from explorer.layouts.addresses import Allocation, Location, indexed, locate
from explorer.layouts.base import BaseLayout, Occupant, span_at
from explorer.layouts.regions import Region, Span
from explorer.layouts.tree_regions import regions_of
from explorer.layouts.tree_rules import TREE_RULES, NodeLayout, lay_out_tree
from explorer.trees import Place, Site, Tree, json_form

if TYPE_CHECKING:
    from explorer.layouts.repacking import Repacking


@dataclass(frozen=True, repr=False)
class MemoryOrder(Displayable):
    """The order in which memory holds the elements of one place, drawn over its indices."""

    layout: TreeLayout
    site: Site

    def rank(self, index: Sequence[int]) -> int:
        """How many elements come before this one, counting indices from 0 and blocks in order."""
        rank = 0
        for level in self.site.levels:
            rank = rank * level.site.node.cells + level.cell(index)
        return rank


class TreeLayout(BaseLayout):
    """A tree under the `cpu` or `spirv` rules. `layout[site]` gives one node's numbers.

    If it is that of live fields, `heap` is the bytes that their blocks took when it was made.
    """

    nested_names = False
    heap = 0

    def __init__(self, tree: Tree, rules: str = "cpu") -> None:
        if rules not in TREE_RULES:
            raise LayoutError(f"a tree is laid out by `cpu` or `spirv`, not `{rules}`")
        self.tree = tree
        self.rules = rules
        self.nodes = lay_out_tree(tree, rules)

    def with_heap(self, heap: int) -> TreeLayout:
        """The same layout, for fields whose blocks take so many bytes."""
        if heap == self.heap:
            return self
        twin = copy.copy(self)
        twin.heap = heap
        return twin

    @property
    def name(self) -> str:
        return "Tree"

    @property
    def size(self) -> int:
        """Bytes in the root's buffer, not counting blocks that are allocated on activation."""
        return self.nodes[0].cell_size

    @property
    def align(self) -> int:
        """The largest alignment of anything in the root's buffer."""
        return self.nodes[0].align

    @cached_property
    def region(self) -> Region:
        return regions_of(self.tree.sites[0], self.nodes, self.rules)

    @cached_property
    def blocks(self) -> dict[str, Region]:
        """What one allocation of each pointer or dynamic node holds, by the node's key."""
        return {at.region.key: at.region.block for at in self.placed if at.region.block}

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        from explorer.layouts.advice import tree_warnings

        return tuple(tree_warnings(self.tree, self.nodes, self.placed, self.rules))

    def locate(self, field: str, index: Any = ()) -> Location:
        """Where an element is, and how each level gets there. A vector is at its first scalar."""
        return locate(self._site_of(field), index, self.nodes)

    def offset(self, field: str, index: Any = None) -> int:
        """The byte at which an element starts; without an index, the field's first element."""
        return self.locate(field, self._site_of(field).origin if index is None else index).offset

    def at(self, offset: int, bit: int = 0, block: Allocation | None = None) -> Occupant:
        """What lies at a byte of the root's buffer, or of a `block` that `locate` gave."""
        if block is None:
            return super().at(offset, bit)
        if not isinstance(block, Allocation) or block.site.key not in self.blocks:
            raise LayoutError("`block` must be the `block` of a location in this layout")
        span = span_at(self.blocks[block.site.key], offset, bit)
        above = [
            (Region("group", site.key, 0, 0, repeats=True), cell)
            for site, cell in zip(block.site.path, block.cells, strict=True)
        ]
        return self.occupant(span._replace(trail=(*above, *span.trail)))

    def memory_order(self, field: str | None = None) -> MemoryOrder:
        """A grid of a field's indices (the first field's by default), numbered in memory order."""
        if not self.tree.places:
            raise TreeError("the tree has no fields")
        first = next(iter(self.tree.places))
        return MemoryOrder(self, self._site_of(first if field is None else field))

    def repack(self) -> Repacking:
        """The order of each cell's children with the least padding, and what it saves."""
        from explorer.layouts.repacking import Repacking, reorder_tree

        after = TreeLayout(reorder_tree(self.tree, lambda site: self[site].align), self.rules)
        in_blocks = sum(n.alloc_size or 0 for n in self.nodes)
        in_blocks -= sum(n.alloc_size or 0 for n in after.nodes)
        notes = (f"blocks and chunks shrink by {in_blocks:,} bytes, counting one of each",)
        better = after.size < self.size or in_blocks > 0
        return Repacking(self, after if better else self, notes if in_blocks else ())

    def identify(self, span: Span) -> tuple[str, tuple[int, ...], str]:
        if span.region.kind == "padding":
            return "padding", (), "padding"
        site, part = self._site_at(span.region.key)
        cells: Counter[str] = Counter()
        for region, cell in span.trail:
            if region.repeats:
                cells[self._site_at(region.key)[0].key] += cell
        name = part or site.label
        if span.region.children or (part and site.key not in cells):
            return name, (), name
        index = site.index_at(cells)
        return name, index, indexed(name, index)

    def to_json(self) -> dict[str, Any]:
        """The tree's dict, in which each node gains a "layout"."""

        def numbers(site: Site) -> dict[str, Any]:
            known = {key: value for key, value in self[site]._asdict().items() if value is not None}
            return {"layout": known | {"cells": site.node.cells, "total_cells": site.total_cells}}

        summary = {"rules": self.rules, "size": self.size, "warnings": list(self.warnings)}
        return json_form.write(self.tree.sites[0], numbers) | summary

    def _site_at(self, key: str) -> tuple[Site, str]:
        """The site that a region's key names, and which part of it, as in "n3.mask"."""
        number, _, part = key[1:].partition(".")
        return self.tree.sites[int(number)], part

    def _site_of(self, field: str) -> Site:
        if not isinstance(field, str):
            raise TreeError(f"a field is named by text here, not by a `{type(field).__name__}`")
        if field not in self.tree.places:
            for site in self.tree.places.values():
                assert isinstance(site.node, Place)
                if site.node.field == field and site.node.component == 0:
                    return site
        return self.tree.place(field)

    def __getitem__(self, site: Site) -> NodeLayout:
        return self.nodes[site.id]

    def __tree__(self) -> Tree:
        return self.tree
