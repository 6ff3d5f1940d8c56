"""Objects that stand for the fields that they hold: a `data_oriented` one, or a `Program`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer.trees.tree import Tree

# The `Tree` of a holder. The fields lie above this package, and fill it in.
tree_of: Callable[[Any], Tree]
# The bytes of the blocks that anything with a tree has now. They fill this in too.
heap_of: Callable[[Any], int]


def is_holder(thing: object) -> bool:
    """Whether it is `data_oriented`, or has a method `__fields__()` that gives fields by name."""
    kind = type(thing)
    return hasattr(kind, "_data_oriented") or callable(getattr(kind, "__fields__", None))
