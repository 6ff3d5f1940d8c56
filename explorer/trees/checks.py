"""Give each node its site, checking the rules that depend on where it sits."""

from __future__ import annotations

import math

from explorer.errors import TreeError, counted
from explorer.trees.nodes import Node, Place
from explorer.trees.sites import Site

MAX_NODES = 100_000
MAX_DEPTH = 48
MAX_INDEX = 2**31 - 1


def checked_sites(root: Node) -> tuple[Site, ...]:
    """The sites of a tree, parents first."""
    if not isinstance(root, Node) or root.kind != "root":
        raise TreeError("a tree starts with a node of kind `root`")
    sites: list[Site] = []
    _add_site(root, None, sites)
    _check_fields(sites)
    return tuple(sites)


def check_size(nodes: int, depth: int) -> None:
    """Refuse a tree that has grown past the limits."""
    if nodes > MAX_NODES:
        raise TreeError(f"the tree has more than {MAX_NODES:,} nodes")
    if depth > MAX_DEPTH:
        raise TreeError(f"the tree is more than {MAX_DEPTH} levels deep")


def _add_site(node: Node | Place, parent: Site | None, sites: list[Site]) -> Site:
    site = Site(len(sites), node, parent)
    sites.append(site)
    check_size(len(sites), site.depth)
    if isinstance(node, Place):
        _check_indices(site, node)
    elif parent is not None:
        _check_container(node, parent)
    site.children = tuple([_add_site(child, site, sites) for child in node.children])
    return site


def _check_container(node: Node, parent: Site) -> None:
    if node.kind == "root":
        raise TreeError("a root cannot be the child of another node")
    if not node.children:
        raise TreeError(f"`{node.label}` holds nothing", help="place a field on it, or remove it")
    if node.kind == "dynamic" and node.axes in parent.extents:
        raise TreeError(
            f"axis {node.axes} of a dynamic node is already used by a node above it",
            help="give the list an axis of its own",
        )


def _check_indices(site: Site, place: Place) -> None:
    if place.offset and len(place.offset) != len(site.extents):
        raise TreeError(
            f"`{place.name}` has {counted(len(site.extents), 'axis', 'axes')}, "
            f"but its offset has {counted(len(place.offset), 'number')}",
            help="give one offset for each axis",
        )
    for axis, first, extent in zip(site.axes, site.origin, site.shape, strict=True):
        if extent > MAX_INDEX or first < -MAX_INDEX - 1 or first + extent - 1 > MAX_INDEX:
            raise TreeError(
                f"axis {axis} of `{place.name}` runs from {first:,} to {first + extent - 1:,}, "
                "which is too large for 32-bit indices",
                help="keep each axis under 2**31 cells; more axes can hold more",
            )


def _check_fields(sites: list[Site]) -> None:
    """Names are unique, and the components of one field agree with each other."""
    names: set[str] = set()
    components: dict[tuple[str, int], Place] = {}
    first_of_field: dict[str, Place] = {}
    for site in sites:
        place = site.node
        if not isinstance(place, Place):
            continue
        if place.name in names:
            raise TreeError(f"two places are named `{place.name}`", help="rename one of them")
        names.add(place.name)
        if place.field is None or math.prod(place.element_shape) == 1:
            continue
        twin = components.setdefault((place.field, place.component), place)
        first = first_of_field.setdefault(place.field, place)
        if twin is not place:
            raise TreeError(
                f"`{twin.name}` and `{place.name}` are both "
                f"component {place.component} of `{place.field}`"
            )
        if first.element_shape != place.element_shape:
            raise TreeError(
                f"`{first.name}` and `{place.name}` disagree on the element shape "
                f"of `{place.field}`"
            )
