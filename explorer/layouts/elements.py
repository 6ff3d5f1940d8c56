"""A tree's elements in any layout of it, and their names as a kernel writes them.

Rules for types lay out a tree's type IR, whose members have other names and keys than its nodes.
This leads from those members back to nodes and indices, and from an index to a byte.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from explorer.layouts.addresses import Location, locate
from explorer.layouts.base import BaseLayout
from explorer.layouts.placement import Box
from explorer.layouts.regions import Span
from explorer.layouts.tree_layout import TreeLayout
from explorer.layouts.tree_rules import NodeLayout, lay_out_tree
from explorer.layouts.type_layout import TypeLayout
from explorer.trees import Place, Site, Tree

_MEMBER_KEY = re.compile(r"m((?:\.\d+)*)(.*)")


def tree_in(layout: BaseLayout) -> Tree | None:
    """The tree that is laid out, unless it is a type that came from none."""
    return getattr(layout, "tree", None)


def selectors(place: Place) -> tuple[str, ...]:
    """A field's name, then each step from an element to this scalar: "s", ".pos", "[1]"."""
    return selectors_of(place.field_name, place.element_shape, place.component)


def selectors_of(field: str, element_shape: Sequence[int], component: int) -> tuple[str, ...]:
    """The `selectors` of one component of a field or array."""
    name, *members = field.split(".")
    if not (name and all(member.isidentifier() for member in members)):
        name, members = field, []
    steps = [name, *(f".{member}" for member in members)]
    if len(element_shape) == 2:
        row, column = divmod(component, element_shape[1])
        steps.append(f"[{row}, {column}]")
    elif element_shape:
        steps.append(f"[{component}]")
    return tuple(steps)


def written(steps: Sequence[str], index: Sequence[int]) -> str:
    """A part of one element, from its `selectors`: `x[3]`, `C[0][1, 0]` or `s[None].mass`."""
    name, *within = steps
    if not (index or within):
        return name
    return f"{name}[{', '.join(map(str, index)) or None}]{''.join(within)}"


def element_name(site: Site, index: Sequence[int]) -> str:
    """One scalar of a place, as a kernel writes it."""
    assert isinstance(site.node, Place)
    return written(selectors(site.node), index)


def node_key(layout: BaseLayout, key: str) -> str:
    """A region's key as views of the tree have it: "n3" or "n3.gap" in place of "m.0.1.gap"."""
    tree, found = tree_in(layout), _MEMBER_KEY.fullmatch(key)
    if tree is None or found is None:
        return key
    site = tree.sites[0]
    for position in found[1].split(".")[1:]:
        site = site.children[int(position)]
    return site.key + found[2]


def element_in(layout: BaseLayout, span: Span) -> tuple[Site, tuple[int, ...]] | None:
    """The place and the index of the scalar that a span holds, if it is one of a tree."""
    tree = tree_in(layout)
    if tree is None or span.region.kind != "field":
        return None
    site = tree.sites[int(node_key(layout, span.region.key)[1:])]
    if site.kind != "place":  # To rules for types, a pointer node or a packed word is a value.
        return None
    if not isinstance(layout, TypeLayout):
        return site, layout.identify(span)[1]
    cells = {node_key(layout, region.key): cell for region, cell in span.trail if region.repeats}
    return site, site.index_at(cells)


def location_in(layout: BaseLayout, place: str, index: Sequence[int]) -> Location:
    """Where an element is. Rules for types lay out no blocks, so there it may end at a pointer."""
    if isinstance(layout, TreeLayout):
        return layout.locate(place, index)
    assert isinstance(layout, TypeLayout) and layout.tree is not None
    found = locate(layout.tree.place(place), index, nodes_in(layout))
    for count, step in enumerate(found.steps, 1):
        if step.site.kind == "pointer":
            return replace(
                found, offset=step.offset, first_bit=0, bits=64, steps=found.steps[:count]
            )
    return found


def nodes_in(layout: TypeLayout) -> list[NodeLayout]:
    """The sizes of a tree's nodes under rules for types, to which every node is an array."""
    assert layout.tree is not None
    # Those that are left as they are lie behind a pointer, or in a packed word.
    nodes = list(lay_out_tree(layout.tree, "cpu"))

    def visit(site: Site, box: Box, offset: int) -> None:
        if isinstance(site.node, Place) or site.node.bits:
            nodes[site.id] = nodes[site.id]._replace(offset=offset, container_size=box.size)
            return
        cell, stride = (box.element, box.stride) if box.element else (box, box.size)
        nodes[site.id] = NodeLayout(offset, stride, box.size, box.align)
        if site.kind != "pointer":
            for child, slot in zip(site.children, cell.slots, strict=True):
                visit(child, slot.box, slot.start // 8)

    visit(layout.tree.sites[0], layout.box, 0)
    return nodes
