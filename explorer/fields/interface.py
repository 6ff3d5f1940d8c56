"""What other packages may ask of a field, a node or a tree's owner. None of it changes anything.

These are functions, and not methods, because a struct field's attributes are the user's to name.
"""

from __future__ import annotations

from explorer.errors import TreeError
from explorer.fields.builders import FieldsBuilder, SNodeTree
from explorer.fields.components import Leaf
from explorer.fields.handles import Field
from explorer.fields.nodes import Parent, SNode
from explorer.fields.storage import Storage
from explorer.trees import Site, Tree


def leaves_of(part: Field | SNode) -> list[Leaf]:
    """The components of a field, or of all the fields under a node."""
    return part._leaves if isinstance(part, Field) else part._path[-1].leaves()


def storages_of(owner: object) -> list[Storage]:
    """Those of `root`, a builder or a finalized tree. Anything else has none."""
    if isinstance(owner, SNodeTree):
        return [owner._storage]
    return owner._storages() if isinstance(owner, FieldsBuilder) else []


def pending_leaves_of(owner: object) -> list[Leaf]:
    """The components that have been placed under `root` or a builder, but have no memory yet."""
    branches = owner._owner.branches if isinstance(owner, FieldsBuilder) else []
    return [leaf for branch in branches if branch.holders for leaf in branch.top.leaves()]


def label_of(node: SNode) -> str:
    """A node in a few words, such as "dense i 8" or "place x"."""
    return f"place {node._leaf.name}" if node._leaf else node._path[-1].node.label


def site_of(node: SNode, tree: Tree) -> Site | None:
    """Where a node is in a description of its tree."""
    place = tree.places.get(node._anchor().name)
    if place is None or node._leaf:
        return place
    return place.path[min(len(node._path), len(place.path)) - 1]


def why_unusable(owner: Parent | SNodeTree) -> str:
    """What keeps a node or a tree from being used, or nothing."""
    if not isinstance(owner, SNode):
        return next((f"this tree {each.fate}" for each in storages_of(owner) if each.fate), "")
    if owner._branch.owner and (empty := owner._branch.top.first_empty()):
        return f"`{empty.node.label}` holds nothing yet"
    try:
        owner._check_usable()
    except TreeError as error:
        return error.message
    return ""
