"""Frozen field trees: index arithmetic, JSON, rearrangements, and tree to type IR."""

from explorer.trees.checks import check_size
from explorer.trees.holders import is_holder
from explorer.trees.nodes import AXES, PACKED_KINDS, SPARSE_KINDS, Node, Place
from explorer.trees.sites import Level, Site
from explorer.trees.to_types import member_names
from explorer.trees.tree import Tree

__all__ = [
    "AXES", "PACKED_KINDS", "SPARSE_KINDS", "Level", "Node", "Place", "Site", "Tree", "check_size",
    "holders", "is_holder", "json_form", "live", "member_names", "python_form",
]  # fmt: skip
