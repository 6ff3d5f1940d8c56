"""Where every byte goes: rule sets for types, and the `cpu` and `spirv` layouts for trees."""

from explorer.layouts.tree_layout import TreeLayout
from explorer.layouts.tree_rules import NodeLayout

__all__ = ["NodeLayout", "TreeLayout"]
