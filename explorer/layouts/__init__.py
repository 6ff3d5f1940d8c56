"""Where every byte goes: rule sets for types, and the `cpu` and `spirv` layouts for trees."""

from explorer.layouts.addresses import Location
from explorer.layouts.base import BaseLayout, ByteMap, Occupant
from explorer.layouts.choose import RULE_NAMES, layout
from explorer.layouts.decoding import Decoded
from explorer.layouts.differences import Diff, diff
from explorer.layouts.repacking import Repacking
from explorer.layouts.rows import Row
from explorer.layouts.tree_layout import MemoryOrder, TreeLayout
from explorer.layouts.tree_rules import NodeLayout
from explorer.layouts.type_layout import TypeLayout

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
