"""The Taichi-style builders: `root`, `FieldsBuilder`, and the nodes that they hand out."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NoReturn

from explorer.display import Displayable
from explorer.errors import TreeError, UnsupportedError
from explorer.language.fields import NodeBase
from explorer.runtime import accessors
from explorer.runtime.drafts import Branch, Draft, Owner, describe
from explorer.runtime.placing import BitpackedFields, as_tuple, parts_of
from explorer.runtime.state import runtime
from explorer.runtime.storage import Leaf, Placement, Storage, live_storages
from explorer.trees import AXES, PACKED_KINDS, SPARSE_KINDS, Node, Tree
from explorer.trees.checks import check_size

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
        return self._add(_container("dense", indices, dimensions))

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
            accessors.deactivate_every_cell(node)

    def lazy_grad(self) -> NoReturn:
        raise UnsupportedError("automatic differentiation is out of scope for IR Explorer")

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
        if isinstance(branch := leaf.pending, Branch):
            return SNode(branch, _path_to(branch.top, leaf), leaf)
        storage, _, site = leaf.placement(freeze=False)
        assert storage
        return frozen_node(storage, site.path, leaf)

    def _check_open(self) -> None:
        if self._branch.epoch != runtime.epoch:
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
        for part in parts_of(fields, [draft.node for draft in self._path], offset):
            if isinstance(part, BitpackedFields):
                self._add(part._node).place(*part._members, offset=offset)
                continue
            leaf, shape = part._leaf, self.shape
            lowest = () if offset is None else as_tuple(offset, len(shape))
            leaf._shape, leaf.offset = shape, tuple(map(int, lowest))
            leaf.pending = self._branch
            self._path[-1].children.append(leaf)
            self._branch.holders.add(part)
        return self

    def parent(self, n: int = 1) -> Any:
        """The node `n` levels up: the root at the top, and None beyond it."""
        depth = len(self._path) + bool(self._leaf) - n
        if n == 0 or depth <= 0:
            return self if n == 0 else root if depth == 0 else None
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
        own = site if self._leaf else site.path[min(len(self._path), len(site.path)) - 1]
        if own.kind != self.kind or own.shape != self.shape:
            raise TreeError(
                f"the tree of `{self.name}` has been rearranged and no longer has this node",
                help="get the new one from a field's `parent()`",
            )
        return [Placement(storage, layout, own)]

    def _placed(self) -> Leaf | None:
        return self._leaf

    def _fields(self) -> list[Leaf]:
        return [child for child in self._path[-1].children if isinstance(child, Leaf)]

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
        if self._path[-1] is other._path[-1] or not (
            self._branch.owner is other._branch.owner is None
        ):
            return self._path[-1] is other._path[-1] and self._leaf is other._leaf
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.kind, self.shape))

    def __tree__(self) -> Tree:
        if self._branch.owner:
            return describe([self._branch.top])[0]
        return self._anchor().placement(freeze=False).layout.tree


def _path_to(top: Draft, leaf: Leaf) -> tuple[Draft, ...]:
    for child in top.children:
        if child is leaf:
            return (top,)
        if isinstance(child, Draft) and (below := _path_to(child, leaf)):
            return (top, *below)
    return ()


def frozen_node(storage: Storage, sites: Sequence[Any], leaf: Leaf | None = None) -> SNode:
    """A handle to the last of `sites`, a path in a storage's tree."""
    leaves = {each.site: each for each in storage.leaves}
    drafts = {}

    def draft(site: Any) -> Draft:
        children = [
            leaves[child] if child in leaves else draft(child)
            for child in site.children
            if child in leaves or child.children
        ]
        drafts[site] = Draft(dataclasses.replace(site.node, children=()), children)
        return drafts[site]

    branch = Branch(None, draft(sites[0]))
    return SNode(branch, tuple(drafts[site] for site in sites if site in drafts), leaf)


class SNodeTree(Displayable):
    """The memory of a finalized `FieldsBuilder`."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def destroy(self) -> None:
        """Free the memory now. The tree's fields raise if they are used again."""
        self._storage.memory  # noqa: B018 (raises if it is already gone)
        self._storage.release("was destroyed")

    def __tree__(self) -> Tree:
        return self._storage.tree


class FieldsBuilder(Parent):
    """The root of a tree of its own, which `finalize()` freezes and allocates."""

    kind = "root"
    shape = ()

    def __init__(self) -> None:
        self._owner = Owner(is_root=False)
        self._storage: Storage | None = None

    def _add(self, node: Node) -> SNode:
        if self._storage:
            raise TreeError("this `FieldsBuilder` is finalized", help="make another for new fields")
        self._owner.branches.append(branch := Branch(self._owner, Draft(node)))
        return SNode(branch, (branch.top,))

    def place(self, *fields: Any, offset: Any = None) -> FieldsBuilder:
        """Put fields without axes straight on the root."""
        parent = Node("dense", implicit=True)
        for part in parts_of(fields, [parent], offset):
            if isinstance(part, BitpackedFields):
                self._add(part._node).place(*part._members)
            else:
                self._add(parent).place(part)
        return self

    def parent(self, n: int = 1) -> None:
        """None: a root has no parent."""
        return None

    def finalize(self, raise_warning: bool = True) -> SNodeTree:
        """Fix the layout and allocate the tree."""
        if self._storage:
            raise TreeError("this `FieldsBuilder` is already finalized")
        for branch in self._owner.branches:
            SNode(branch, (branch.top,))._check_open()
            branch.check_finished(branch.top.node.label)
        self._storage = self._owner.freeze(self._owner.branches)
        return SNodeTree(self._storage)

    def _storages(self) -> list[Storage]:
        return [self._storage] if self._storage else []

    def _subtree(self) -> Iterable[SNode]:
        return sparse_tops(self._storages())

    def __tree__(self) -> Tree:
        return self._storage.tree if self._storage else self._owner.whole_tree()


class Root(FieldsBuilder):
    """The root that is always there. Its finished branches freeze when a field is first used."""

    def __init__(self) -> None:
        self._owner = Owner(is_root=True)
        self._storage = None

    def finalize(self, raise_warning: bool = True) -> NoReturn:
        raise TreeError("`root` needs no `finalize`: its branches freeze when they are first used")

    def _storages(self) -> list[Storage]:
        return [storage for storage in live_storages() if storage.under_root]


def sparse_tops(storages: Iterable[Storage]) -> list[SNode]:
    if runtime.scratch:
        storages = [runtime.scratch.copy_for(storage) or storage for storage in storages]
    return [
        node
        for storage in storages
        for top in storage.tree.sites[0].children
        if top.children
        for node in frozen_node(storage, [top])._subtree()
        if node._path[-1].leaves()  # Nothing can see the cells of a node whose fields are gone.
    ]


def deactivate_all_snodes() -> None:
    """Switch off every cell of every sparse node."""
    for node in sparse_tops(live_storages()):
        accessors.deactivate_every_cell(node)


root = Root()
runtime.on_reset.append(lambda: root._owner.branches.clear())
