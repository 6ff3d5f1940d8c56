"""Frozen field trees: index arithmetic, JSON, rearrangements, and tree to type IR."""

from explorer.trees.nodes import AXES, PACKED_KINDS, SPARSE_KINDS, Node, Place
from explorer.trees.sites import Digit, Level, Site
from explorer.trees.tree import Tree

__all__ = [
    "AXES",
    "PACKED_KINDS",
    "SPARSE_KINDS",
    "Digit",
    "Level",
    "Node",
    "Place",
    "Site",
    "Tree",
]
