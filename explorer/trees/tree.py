"""The frozen field tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from explorer.display import Displayable
from explorer.errors import TreeError, did_you_mean
from explorer.trees import arrange, holders, json_form, live, to_types
from explorer.trees.checks import checked_sites
from explorer.trees.nodes import Node, Place
from explorer.trees.sites import Site
from explorer.typeir import Block, Type


class Tree(Displayable):
    """A checked, immutable field tree. `sites` lists its nodes, parents first."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.sites = checked_sites(root)
        self.places = {site.node.name: site for site in self.sites if isinstance(site.node, Place)}

    @staticmethod
    def of(thing: object) -> Tree:
        """The tree of a field, node, root or builder: ours, or live in Taichi or Quadrants.

        That of a `data_oriented` object or a `Program` has every branch with one of its fields.
        """
        if hasattr(thing, "__tree__") and not isinstance(thing, type):
            tree: Tree = thing.__tree__()
            return tree
        if holders.is_holder(thing):
            return holders.tree_of(thing)
        if live.is_foreign(thing):
            return Tree(live.read(thing))
        raise TreeError(
            f"a value of type `{type(thing).__name__}` has no field tree",
            help="give a field, a node, `root`, a `FieldsBuilder` or a `data_oriented` object; "
            "for JSON use `Tree.from_json`",
        )

    @staticmethod
    def from_json(node: dict[str, Any] | str | bytes) -> Tree:
        """The tree that a dict or JSON text describes. Unknown keys are ignored."""
        return Tree(json_form.read(node))

    def to_json(self) -> dict[str, Any]:
        """The dict that `from_json` turns back into this tree."""
        return json_form.write(self.sites[0])

    def to_python(self, alias: str = "ex") -> str:
        """Source that declares the tree, once `explorer` or `taichi` is imported as `alias`."""
        from explorer.trees import python_form

        return python_form.write(self.sites, alias)

    def types(self) -> Block:
        """The tree's type IR, before reduction."""
        return Block(to_types.entries(self.sites[0]), self)

    def aos(self) -> Tree:
        """An array of structures: dense fields of one shape share their cells."""
        return Tree(arrange.aos(self.root))

    def soa(self) -> Tree:
        """A structure of arrays: every scalar of a dense field gets an array of its own."""
        return Tree(arrange.soa(self.root))

    def blocked(self, size: int | Sequence[int], *, split: bool = False) -> Tree:
        """Dense fields in tiles of `size` along each axis, or of one size for each axis.

        With `split`, fields that shared cells take turns tile by tile (AoSoA).
        """
        return Tree(arrange.blocked(self.root, size, split))

    def ordered(self, order: str) -> Tree:
        """Dense fields over these axes with the first letter outermost: "ji" is column-major."""
        return Tree(arrange.ordered(self.root, order))

    def with_places(self, change: Callable[[Place], Place]) -> Tree:
        """The same nodes, holding what `change` makes of each place."""
        return Tree(self.root.with_places(change))

    def place(self, name: str) -> Site:
        """The site of the place with this name."""
        if name not in self.places:
            remedy = did_you_mean(str(name), self.places)
            raise TreeError(f"the tree has no field `{name}`", help=remedy)
        return self.places[name]

    def __tree__(self) -> Tree:
        return self

    def __type_ir__(self) -> Type:
        return self.types().__type_ir__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.root)
