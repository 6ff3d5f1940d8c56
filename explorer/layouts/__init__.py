"""Where every byte goes: rule sets for types, and the `cpu` and `spirv` layouts for trees.

A type or tree is placed (`placement`, `tree_rules`) and then turned into `regions`, which tables,
writers, `decoding` and `differences` read. What a kernel's run has no use for loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from explorer.layouts.addresses import Location
from explorer.layouts.base import BaseLayout, ByteMap, Occupant
from explorer.layouts.choose import RULE_NAMES, layout
from explorer.layouts.rows import Row
from explorer.layouts.tree_layout import MemoryOrder, TreeLayout
from explorer.layouts.tree_rules import NodeLayout
from explorer.layouts.type_layout import TypeLayout

if TYPE_CHECKING:
    from explorer.layouts.decoding import Decoded
    from explorer.layouts.differences import Diff, diff
    from explorer.layouts.repacking import Repacking

_LAZY = {
    "Decoded": "decoding",
    "Diff": "differences",
    "diff": "differences",
    "Repacking": "repacking",
}

__all__ = [
    "RULE_NAMES",
    "BaseLayout",
    "ByteMap",
    "Decoded",
    "Diff",
    "Location",
    "MemoryOrder",
    "NodeLayout",
    "Occupant",
    "Repacking",
    "Row",
    "TreeLayout",
    "TypeLayout",
    "diff",
    "layout",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
