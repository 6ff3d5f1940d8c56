"""Objects that stand for the fields that they hold: a `data_oriented` one, or a `Program`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer.trees.tree import Tree

# The `Tree` of a holder. The fields lie above this package, and fill it in.
tree_of: Callable[[Any], Tree]


def heap_of(thing: Any) -> int:
    """The bytes of the blocks in its tree. The fields replace this: before them there are none."""
    return 0


def is_holder(thing: object) -> bool:
    """Whether it is `data_oriented`, or has a method `__fields__()` that gives fields by name."""
    kind = type(thing)
    return hasattr(kind, "_data_oriented") or callable(getattr(kind, "__fields__", None))
