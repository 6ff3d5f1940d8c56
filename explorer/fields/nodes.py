"""The nodes of a Taichi-style tree, as the handles that users build it with."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np

from explorer.display import Displayable
from explorer.errors import TreeError
from explorer.fields import accessors, origins
from explorer.fields.components import Leaf, Placement
from explorer.fields.pending_trees import Branch, Draft, describe
from explorer.fields.placing import BitpackedFields, as_tuple, parts_of
from explorer.fields.storage import Storage
from explorer.language import NodeBase
from explorer.runtime import out_of_scope
from explorer.runtime.diversions import entered
from explorer.runtime.state import runtime
from explorer.trees import AXES, PACKED_KINDS, SPARSE_KINDS, Node, Site, Tree, check_size

Axis = IntEnum("Axis", list(AXES), start=0)  # type: ignore[misc]


def axes(*numbers: int) -> list[Axis]:
    """Axes by number, from 0 (i) to 11 (t)."""
    for number in numbers:
        if not isinstance(number, int) or not 0 <= number < len(AXES):
            raise TreeError(f"there is no axis {number!r}", help=f"axes are 0 to {len(AXES) - 1}")
    return [Axis(number) for number in numbers]


def _container(kind: str, axes: Any, dimensions: Any, **more: Any) -> Node:
    if not isinstance(axes, str):
        given = as_tuple(axes, 1)
        if not all(isinstance(axis, Axis) for axis in given):
            raise TreeError(
                f"a {kind} node takes its axes first, then their extents",
                help=f"write, for example, `.{kind}(ex.ij, (4, 8))`",
            )
        axes = "".join(axis.name for axis in given)
    extents = as_tuple(dimensions, 1)
    return Node(kind, axes, extents * len(axes) if len(extents) == 1 else extents, **more)


class Parent(Displayable):
    """What a root and a node have in common: children can be added to both."""

    def _add(self, node: Node) -> SNode:
        raise NotImplementedError

    def _subtree(self) -> Iterable[SNode]:
        """The topmost sparse nodes at or under this one."""
        raise NotImplementedError

    def dense(self, indices: Any, dimensions: Any) -> SNode:
        """Add a node whose cells all exist, one after another."""
        node = _container("dense", indices, dimensions)
        added = self._add(node)
        added._path[-1].call = origins.method_call(node.axes, node.shape, dimensions)
        return added

    def bitmasked(self, indices: Any, dimensions: Any) -> SNode:
        """Add a dense node with a bit for each cell that says whether it is active."""
        return self._add(_container("bitmasked", indices, dimensions))

    def pointer(self, indices: Any, dimensions: Any) -> SNode:
        """Add a node whose cells are allocated when they are first written."""
        return self._add(_container("pointer", indices, dimensions))

    def dynamic(self, index: Any, dimension: Any, chunk_size: int | None = None) -> SNode:
        """Add a list that grows in chunks, up to `dimension` items."""
        node = _container("dynamic", index, dimension)
        return self._add(
            dataclasses.replace(node, chunk_size=node.cells if chunk_size is None else chunk_size)
        )

    def quant_array(self, indices: Any, dimensions: Any, max_num_bits: int) -> SNode:
        """Add one word, whose cells are slices of it for one quantised field."""
        return self._add(_container("quant_array", indices, dimensions, bits=max_num_bits))

    def deactivate_all(self) -> None:
        """Switch off every cell at and under this node."""
        for node in self._subtree():
            accessors.deactivate_all(node)

    def lazy_grad(self) -> NoReturn:
        out_of_scope.refuse_autodiff()

    lazy_dual = lazy_grad


class SNode(Parent, NodeBase):
    """A node of a field tree. Its methods add children and return them, so that calls chain."""

    def __init__(self, branch: Branch, path: tuple[Draft, ...], leaf: Leaf | None = None) -> None:
        self._branch = branch
        self._path = path
        self._leaf = leaf  # Set if this stands for a place, as `field.snode` does.
        self.kind = "place" if leaf else path[-1].node.kind
        branch.holders.add(self)

    @staticmethod
    def _of(leaf: Leaf) -> SNode:
        """The place of a leaf, in the tree that holds it now."""
        if branch := leaf.pending:
            return SNode(branch, _path_to(branch.top, leaf), leaf)
        storage, _, site = leaf.home(freeze=False)
        assert storage
        return frozen_node(storage, site.path, leaf)

    def _check_open(self) -> None:
        if self._branch.epoch.is_over:
            raise TreeError("this node was made before `init` or `reset`", help="make it again")
        if self._branch.owner is None or self._leaf:
            raise TreeError(
                f"`{self.name}` cannot gain children: "
                + ("it is a place" if self._leaf else "its tree is in use, so its layout is fixed"),
                help="place every field before using any of them, or start a new branch from "
                "`ex.root`",
            )

    def _add(self, node: Node) -> SNode:
        self._check_open()
        check_size(0, len(self._path) + 2)
        if self.kind in PACKED_KINDS:
            raise TreeError(f"a {self.kind} holds only quantised fields, not a {node.kind} node")
        if node.kind == "dynamic" and node.axes in self._extents:
            raise TreeError(
                f"axis {node.axes} of a dynamic node is already used by a node above it",
                help="give the list an axis of its own",
            )
        self._path[-1].children.append(child := Draft(node))
        return SNode(self._branch, (*self._path, child))

    def place(self, *fields: Any, offset: Any = None) -> SNode:
        """Put fields in each cell of this node. `offset` is their lowest index."""
        self._check_open()
        if self.kind in PACKED_KINDS and self._path[-1].children:
            raise TreeError(f"this {self.kind} is already filled", help="add another for more")
        parts = parts_of(fields, [draft.node for draft in self._path], offset)
        shape = self._declared_shape
        lowest = () if offset is None else as_tuple(offset, len(shape))
        if call := origins.method_call(len(parts), shape):
            origins.note_placing(call, tuple(draft.call for draft in self._path), fields)
        for part in parts:
            if isinstance(part, BitpackedFields):
                self._add(part._node).place(*part._members, offset=offset)
                continue
            leaf = part._leaf
            leaf._shape, leaf.offset = shape, tuple(map(int, lowest))
            leaf.pending = self._branch
            self._path[-1].children.append(leaf)
            self._branch.holders.add(part)
        return self

    def parent(self, n: int = 1) -> Any:
        """The node `n` levels up: the root at the top, and None beyond it."""
        if not isinstance(n, int | np.integer) or n < 0:
            raise TreeError(f"`parent` takes a number of levels from 0, not {n!r}")
        if n == 0:
            return self
        depth = len(self._path) + bool(self._leaf) - n
        if depth <= 0:
            return runtime.root if depth == 0 else None
        return SNode(self._branch, self._path[:depth])

    @property
    def _extents(self) -> dict[str, int]:
        extents: dict[str, int] = {}
        for draft in self._path:
            for axis, extent in zip(draft.node.axes, draft.node.shape, strict=True):
                extents[axis] = extents.get(axis, 1) * extent
        return dict(sorted(extents.items()))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells on each axis, counting those of the nodes above."""
        is_whole = self._branch.owner is None or self._branch.top.first_empty() is None
        if is_whole and _may_reshape():
            return self._placements(freeze=False)[0].site.shape
        return self._declared_shape

    @property
    def _declared_shape(self) -> tuple[int, ...]:
        return tuple(self._extents.values())

    @property
    def name(self) -> str:
        """How Python could reach this node, such as "x.parent(2)"."""
        leaves = [self._leaf] if self._leaf else self._path[-1].leaves()
        if not leaves:
            return self._path[-1].node.label
        up = 0 if self._leaf else len(_path_to(self._path[-1], leaves[0]))
        return leaves[0].field_name + (".snode", ".parent()", f".parent({up})")[min(up, 2)]

    @property
    def _list_axis(self) -> int:
        return list(self._extents).index(self._path[-1].node.axes)

    def _anchor(self) -> Leaf:
        """A leaf under this node. The node is wherever that leaf's tree has it."""
        if self._branch.owner:
            self._branch.check_finished(self._path[-1].node.label)
        return self._leaf or self._path[-1].leaves()[0]

    def _identity(self) -> Hashable:
        return self._anchor()._identity(), len(self._path), self.kind

    def _check_usable(self) -> None:
        self._anchor()._check_usable()

    def _placements(self, freeze: bool) -> list[Placement]:
        storage, layout, site = self._anchor().placement(freeze)
        # Rearranging adds and removes dense nodes, so this is the n-th node of its kind.
        number = sum(draft.node.kind == self.kind for draft in self._path[:-1])
        alike = [site] if self._leaf else [e for e in site.path if e.kind == self.kind][number:]
        if not alike or not (alike[0].shape == self._declared_shape or _may_reshape()):
            raise TreeError(
                f"the tree of `{self.name}` has been rearranged and no longer has this node",
                help="get the new one from a field's `parent()`",
            )
        return [Placement(storage, layout, alike[0])]

    def _placed(self) -> Leaf | None:
        return self._leaf

    def _fields(self) -> list[Leaf]:
        found: list[Leaf] = []
        for child in self._path[-1].children:
            if isinstance(child, Leaf):
                found.append(child)
            elif child.node.kind == "bit_struct":
                found += child.leaves()
        return found

    def _subtree(self) -> Iterable[SNode]:
        if self.kind in SPARSE_KINDS:
            yield self
        elif not self._leaf:
            for child in self._path[-1].children:
                if isinstance(child, Draft) and child.leaves():
                    yield from SNode(self._branch, (*self._path, child))._subtree()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SNode):
            return NotImplemented
        same_draft = self._path[-1] is other._path[-1]
        if same_draft or self._branch.owner or other._branch.owner:
            return same_draft and self._leaf is other._leaf
        # A frozen tree's nodes are made afresh for each handle.
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.kind, self._declared_shape))

    def __tree__(self) -> Tree:
        if self._branch.owner:
            return describe([self._branch.top])[0]
        return self._anchor().placement(freeze=False).layout.tree


def _may_reshape() -> bool:
    return any(sandbox.reshapes for sandbox in entered.get())


def _path_to(top: Draft, leaf: Leaf) -> tuple[Draft, ...]:
    for child in top.children:
        if child is leaf:
            return (top,)
        if isinstance(child, Draft) and (below := _path_to(child, leaf)):
            return (top, *below)
    return ()


def frozen_node(storage: Storage, sites: Sequence[Site], leaf: Leaf | None = None) -> SNode:
    """A handle to the last of `sites`, a path in a storage's tree."""
    leaves = {each.site: each for each in storage.leaves}
    drafts = {}

    def draft(site: Site) -> Draft:
        assert isinstance(site.node, Node)
        children = [
            leaves[child] if child in leaves else draft(child)
            for child in site.children
            if child in leaves or child.children
        ]
        drafts[site] = Draft(dataclasses.replace(site.node, children=()), children)
        return drafts[site]

    branch = Branch(None, draft(sites[0]))
    return SNode(branch, tuple(drafts[site] for site in sites if site in drafts), leaf)
