"""Other ways to store a tree's fields: those a button makes, and those worth comparing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

from explorer.errors import TreeError
from explorer.layouts import TreeLayout
from explorer.trees import Tree


class Arrangement(NamedTuple):
    meaning: str
    apply: Callable[[Tree], Tree]


def _blocked(tree: Tree) -> Tree:
    """In the largest tiles that the extents allow."""
    for size in (8, 4):
        with contextlib.suppress(TreeError):
            if (blocked := tree.blocked(size)) != tree:
                return blocked
    return tree.blocked(2)


def _transposed(tree: Tree) -> Tree:
    for site in tree.places.values():
        dense = [level for level in site.path if level.kind == "dense"]
        order = "".join(dict.fromkeys(a for level in dense for a in sorted(level.node.axes)))
        if len(order) > 1:
            return tree.ordered(order[::-1])
    raise TreeError("only a field that is dense over two or more axes can be transposed")


def _repacked(tree: Tree) -> Tree:
    return Tree.of(TreeLayout(tree).repack().after)


ARRANGEMENTS = {
    "AoS": Arrangement("array of structures, in which fields share cells", Tree.aos),
    "SoA": Arrangement("structure of arrays, with an array for each scalar", Tree.soa),
    "Blocked": Arrangement("store in tiles", _blocked),
    "Transposed": Arrangement("reverse the order of the axes", _transposed),
    "Repack": Arrangement("the order with the least padding", _repacked),
}


def common_layouts(tree: Tree) -> dict[str, Tree]:
    """The usual arrangements of a tree's fields, less those that do not apply or change nothing."""
    makers: dict[str, Callable[[], Tree]] = {
        "AoS": tree.aos,
        "SoA": tree.soa,
        "blocks of 8": partial(tree.blocked, 8, split=True),
    }
    for axes in sorted({site.axes for site in tree.places.values() if len(site.axes) > 1}):
        for order in (axes, axes[::-1]):
            makers[f"order {order}"] = partial(tree.ordered, order)
    found = {_places(tree): ("current", tree)}
    for name, make in makers.items():
        with contextlib.suppress(TreeError):
            other = make()
            found.setdefault(_places(other), (name, other))
    return dict(found.values())


def _places(tree: Tree) -> Hashable:
    """Equal for trees that differ only in how their dense axes are spread over nodes."""
    return tuple(
        (
            name,
            tuple(sibling.label for sibling in site.parent.children) if site.parent else (),
            tuple(digit[:3] for level in site.levels for digit in level.digits if digit.extent > 1),
        )
        for name, site in tree.places.items()
    )


def have_same_fields(*trees: Tree) -> bool:
    """Whether trees differ only in how they are arranged."""
    first, *others = (
        {name: (site.node, site.shape) for name, site in tree.places.items()} for tree in trees
    )
    return all(each == first for each in others)
