"""Moves live fields into another storage. Their handles and their kernels carry on."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from explorer.errors import TreeError
from explorer.runtime import accessors, elements
from explorer.runtime.builders import frozen_node
from explorer.runtime.drafts import drafts_of
from explorer.runtime.state import runtime
from explorer.runtime.storage import Leaf, Storage, runnable_layout
from explorer.trees import SPARSE_KINDS, Place, Tree


def leaves_in(storage: Storage) -> dict[str, Leaf]:
    """A leaf for every place of a storage, whether or not a field of the user's still has one."""
    leaves = drafts_of(storage.tree)[1]
    for name, leaf in leaves.items():
        leaf.point_at(storage, storage.tree.places[name])
    return leaves


def copy_values(source: Leaf, target: Leaf) -> None:
    """Copy between scalars of one shape. A sparse source activates only the cells that it has."""
    from_site, to_site = source.placement().site, target.placement().site
    if from_site.is_sparse or to_site.is_sparse:
        indices = accessors.active_indices(source)
        numbers = np.zeros(len(indices), source.dtype.numpy)
        accessors.read_cells(source, indices, numbers)
        accessors.write_cells(target, indices, numbers)
    else:
        array = elements.new_array(source.name, source.shape, source.dtype)
        elements.read_all(source, array)
        elements.write_all(target, array)


def copy_of(storage: Storage, tree: Tree | None = None) -> Storage:
    """A new storage with the same values and active cells, arranged as `tree` if that is given."""
    copy = Storage(runnable_layout(tree) if tree else storage.layout, storage.under_root)
    if copy.layout is storage.layout and not any(node.alloc_size for node in copy.layout.nodes):
        copy.memory.buffer[:] = storage.memory.buffer
        return copy
    _check_same_fields(storage.tree, copy.tree)
    sources, targets = leaves_in(storage), leaves_in(copy)
    for name, source in sources.items():
        copy_values(source, targets[name])
        # A node can be active with nothing active under it.
        paths = storage.tree.places[name].path, copy.tree.places[name].path
        for depth, (old, new) in enumerate(zip(*paths, strict=False), 1):
            if old.kind in SPARSE_KINDS and (old.kind, old.extents) == (new.kind, new.extents):
                indices = accessors.active_indices(frozen_node(storage, paths[0][:depth]))
                accessors.activate_cells(frozen_node(copy, paths[1][:depth]), indices)
    return copy


def _check_same_fields(old: Tree, new: Tree) -> None:
    for name in old.places.keys() | new.places.keys():
        sites = [tree.places.get(name) for tree in (old, new)]
        facts = {s and (s.shape, s.origin, getattr(s.node, "dtype", None)) for s in sites}
        if len(facts) > 1:
            raise TreeError(
                f"the two trees do not agree on `{name}`",
                help="an arrangement must have the same fields, with the same types and shapes",
            )


def point(leaves: Iterable[Leaf], storage: Storage) -> None:
    """Point frozen leaves at the places of the same names in another storage."""
    with runtime.lock:
        for leaf in list(leaves):
            assert leaf.site and isinstance(leaf.site.node, Place)
            leaf.point_at(storage, storage.tree.place(leaf.site.node.name))


def rearrange(storage: Storage, tree: Tree) -> Storage:
    """Move every field of a storage, with its values, into a new one that is arranged as `tree`."""
    leaves = list(storage.leaves)
    moved = copy_of(storage, tree)
    point(leaves, moved)
    return moved
