"""Rearrangements: the same fields with the same shapes, in other dense nodes.

Sparse nodes decide which cells are active together, so they stay as they are. What is rearranged
is the dense storage inside each cell of the root or of a sparse node.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from explorer.errors import TreeError
from explorer.trees.nodes import AXES, PACKED_KINDS, Node, Place

Child = Node | Place


class _Leaf(NamedTuple):
    """A place or bit_struct, the dense nodes above it, and which child of the cell they are."""

    node: Child
    chain: tuple[Node, ...]
    branch: int

    @property
    def extents(self) -> tuple[tuple[str, int], ...]:
        extents: dict[str, int] = {}
        for level in self.chain:
            for axis, extent in zip(level.axes, level.shape, strict=True):
                extents[axis] = extents.get(axis, 1) * extent
        return tuple(sorted(extents.items()))

    @property
    def name(self) -> str:
        first = self.node.children[0] if self.node.children else self.node
        assert isinstance(first, Place)
        return first.field_name


def aos(root: Node) -> Node:
    return _rearrange(root, lambda leaf: leaf.extents, _in_first_chain)


def soa(root: Node) -> Node:
    return _rearrange(root, lambda leaf: leaf.node, _in_first_chain)


def ordered(root: Node, order: str) -> Node:
    if not isinstance(order, str) or not set(order) <= set(AXES) or len(set(order)) < len(order):
        raise TreeError(f"{order!r} is no order of axes", help='name each axis once, as in "ji"')
    matched = False

    def build(leaves: list[_Leaf]) -> Child | None:
        nonlocal matched
        extents = dict(leaves[0].extents)
        if set(extents) != set(order):
            return None
        matched = True
        return _nest([Node("dense", axis, (extents[axis],)) for axis in order], _nodes(leaves))

    result = _rearrange(root, _sharing_cells, build)
    if not matched:
        raise TreeError(f"no field is stored densely over exactly the axes `{order}`")
    return result


def blocked(root: Node, size: int | Sequence[int], split: bool) -> Node:
    sizes = tuple(size) if isinstance(size, Iterable) else (size,)
    if not sizes or not all(isinstance(n, numbers.Integral) and int(n) >= 1 for n in sizes):
        raise TreeError(f"a block's size must be a whole number of at least 1, not {size!r}")
    matched = False

    def build(leaves: list[_Leaf]) -> Child | None:
        nonlocal matched
        extents = dict(leaves[0].extents)
        wanted = sizes if isinstance(size, Iterable) else sizes * len(extents)
        if len(wanted) != len(extents):
            return None
        matched = True
        tile = {axis: min(n, extents[axis]) for axis, n in zip(extents, wanted, strict=True)}
        for axis, extent in extents.items():
            if extent % tile[axis]:
                raise TreeError(
                    f"blocks of {tile[axis]} do not divide axis {axis} of `{leaves[0].name}`, "
                    f"whose extent is {extent}",
                    help="choose a size that divides the extent",
                )
        if tile == extents and not split:
            return None
        axes = "".join(extents)
        outer = Node("dense", axes, tuple(extents[axis] // tile[axis] for axis in axes))
        inner = Node("dense", axes, tuple(tile.values()))
        if split:
            return _nest([outer], [_nest([inner], [leaf.node]) for leaf in leaves])
        return _nest([outer, inner], _nodes(leaves))

    result = _rearrange(root, _sharing_cells, build)
    if not matched:
        raise TreeError(f"no field is stored densely over axes that blocks of {size} could tile")
    return result


def _sharing_cells(leaf: _Leaf) -> Hashable:
    return leaf.branch, leaf.extents


def _nodes(leaves: list[_Leaf]) -> list[Child]:
    return [leaf.node for leaf in leaves]


def _in_first_chain(leaves: list[_Leaf]) -> Child:
    return _nest(leaves[0].chain, _nodes(leaves))


def _nest(levels: Sequence[Node], children: list[Child]) -> Child:
    for level in reversed(levels):
        children = [replace(level, children=tuple(children))]
    return children[0]


def _rearrange(
    anchor: Node,
    group_of: Callable[[_Leaf], Hashable],
    build: Callable[[list[_Leaf]], Child | None],
) -> Node:
    """Regroup the leaves in a cell. `build` gives a group's new branch, or None to leave it."""
    groups: dict[Hashable, list[_Leaf]] = {}
    for branch, child in enumerate(anchor.children):
        for leaf in _leaves(child, (), branch):
            if leaf.extents:
                groups.setdefault(group_of(leaf), []).append(leaf)

    new_branches: dict[int, list[Child]] = {}
    moved: set[Child] = set()
    for leaves in groups.values():
        if (built := build(leaves)) is not None:
            new_branches.setdefault(leaves[0].branch, []).append(built)
            moved.update(_nodes(leaves))

    def remainder(node: Child) -> list[Child]:
        if isinstance(node, Place) or node.kind in PACKED_KINDS:
            return [] if node in moved else [node]
        if node.kind != "dense":
            return [_rearrange(node, group_of, build)]
        kept = tuple(rest for child in node.children for rest in remainder(child))
        return [replace(node, children=kept)] if kept else []

    children: list[Child] = []
    for branch, child in enumerate(anchor.children):
        children += new_branches.get(branch, []) + remainder(child)
    return replace(anchor, children=tuple(children))


def _leaves(node: Child, chain: tuple[Node, ...], branch: int) -> Iterable[_Leaf]:
    if node.kind in ("place", "bit_struct"):
        yield _Leaf(node, chain, branch)
    elif isinstance(node, Node) and node.kind == "dense":
        for child in node.children:
            yield from _leaves(child, (*chain, node), branch)
