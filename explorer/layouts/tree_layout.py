"""A field tree with its bytes decided."""

from __future__ import annotations

from explorer.display import Displayable
from explorer.layouts.tree_rules import NodeLayout, lay_out_tree
from explorer.trees import Site, Tree


class TreeLayout(Displayable):
    """A tree under the `cpu` or `spirv` rules. `layout[site]` gives one node's numbers."""

    def __init__(self, tree: Tree, rules: str = "cpu") -> None:
        self.tree = tree
        self.rules = rules
        self.nodes = lay_out_tree(tree, rules)

    @property
    def size(self) -> int:
        """Bytes in the root's buffer, not counting blocks that are allocated on activation."""
        return self.nodes[0].cell_size

    def __getitem__(self, site: Site) -> NodeLayout:
        return self.nodes[site.id]

    def __tree__(self) -> Tree:
        return self.tree
