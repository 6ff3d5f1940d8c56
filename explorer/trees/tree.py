"""The frozen field tree."""

from __future__ import annotations

from explorer.display import Displayable
from explorer.errors import TreeError, did_you_mean
from explorer.trees.nodes import Node, Place
from explorer.trees.sites import Site


class Tree(Displayable):
    """A checked, immutable field tree. `sites` lists its nodes, parents first."""

    def __init__(self, root: Node) -> None:
        self.root = root
        sites: list[Site] = []
        _add_site(root, None, sites)
        self.sites = tuple(sites)
        self.places = {site.node.name: site for site in sites if isinstance(site.node, Place)}

    def place(self, name: str) -> Site:
        """The site of the place with this name."""
        if name not in self.places:
            raise TreeError(f"the tree has no field `{name}`", help=did_you_mean(name, self.places))
        return self.places[name]

    def __tree__(self) -> Tree:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.root)


def _add_site(node: Node | Place, parent: Site | None, sites: list[Site]) -> Site:
    site = Site(len(sites), node, parent)
    sites.append(site)
    site.children = tuple(_add_site(child, site, sites) for child in node.children)
    return site
