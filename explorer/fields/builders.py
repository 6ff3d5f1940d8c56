"""The roots that Taichi-style trees grow from: `root` and `FieldsBuilder`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

from explorer.display import Displayable
from explorer.errors import TreeError
from explorer.fields import accessors
from explorer.fields.nodes import Parent, SNode, frozen_node
from explorer.fields.pending_trees import Branch, Draft, Owner
from explorer.fields.placing import BitpackedFields, parts_of
from explorer.fields.storage import Storage, live_storages
from explorer.runtime.state import runtime
from explorer.trees import Node, Tree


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
        self._pending_branches = Owner(is_root=False)
        self._storage: Storage | None = None

    @property
    def _owner(self) -> Owner:
        return self._pending_branches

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
        self._storage = None

    @property
    def _owner(self) -> Owner:
        epoch = runtime.epoch
        owner: Owner = epoch.pending_branches or Owner(is_root=True)
        epoch.pending_branches = owner
        return owner

    def finalize(self, raise_warning: bool = True) -> NoReturn:
        raise TreeError("`root` needs no `finalize`: its branches freeze when they are first used")

    def _storages(self) -> list[Storage]:
        return [storage for storage in live_storages() if storage.under_root]


def sparse_tops(storages: Iterable[Storage]) -> list[SNode]:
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
        accessors.deactivate_all(node)


root = runtime.root = Root()
