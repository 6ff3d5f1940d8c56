"""Finds the fields that an object holds, however deep, and makes one tree of their branches."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from explorer.errors import TreeError
from explorer.fields.components import Leaf
from explorer.fields.handles import Field
from explorer.fields.ndarrays import Ndarray
from explorer.fields.pending_trees import Draft, describe, drafts_of
from explorer.fields.routes import name_after, routes_from
from explorer.fields.storage import Storage
from explorer.fields.windows import has_tree
from explorer.frontend.captures import is_a
from explorer.trees import Place, Site, Tree, holders


def held_by(holder: Any) -> dict[str, Field | Ndarray]:
    """Its placed fields and its ndarrays, each under its shortest route, such as `levels[2].x`."""
    found = holder.__fields__() if hasattr(type(holder), "__fields__") else _search(holder)
    return {way: e for way, e in found.items() if isinstance(e, Ndarray) or has_tree(e)}


def fields_held_by(holder: Any) -> dict[str, Field]:
    return {route: each for route, each in held_by(holder).items() if isinstance(each, Field)}


def _search(holder: Any) -> dict[str, Field | Ndarray]:
    found = routes_from([("", holder)], type(holder).__module__.partition(".")[0])
    return {way.removeprefix("."): e for way, e in found.items() if is_a(e, (Field, Ndarray))}


def _homes(fields: dict[str, Field]) -> dict[Leaf, tuple[Hashable, Tree, Site]]:
    """The tree that each component is in, or would be if it were used now, with its names."""
    homes: dict[Leaf, tuple[Hashable, Tree, Site]] = {}
    previews: dict[Leaf, tuple[Hashable, Tree, Site]] = {}
    for leaf in (leaf for field in fields.values() for leaf in field._leaves):
        if branch := leaf.pending:
            if leaf not in previews:
                assert branch.owner
                tree, sites = describe([each.top for each in branch.owner.companions(branch)])
                previews |= {each: (branch, tree, site) for each, site in sites.items()}
            homes[leaf] = previews[leaf]
        else:
            storage, layout, site = leaf.placement(freeze=False)
            homes[leaf] = storage, layout.tree, site
    return homes


def tree_of(holder: Any) -> Tree:
    """Every branch that holds one of its fields, in the order of their making. It freezes none."""
    fields = fields_held_by(holder)
    if not fields:
        raise TreeError(
            f"this `{type(holder).__name__}` holds no field that has been placed and not freed",
            help="its attributes are searched, with the lists, dicts and objects in them",
        )
    homes = _homes(fields)
    trees = {owner: tree for owner, tree, _ in homes.values()}
    drafts = {owner: drafts_of(tree) for owner, tree in trees.items()}
    for route, field in reversed(fields.items()):  # So that the shortest route has the last word.
        for leaf in field._leaves:
            owner, _, site = homes[leaf]
            if leaf.family.name is None:
                drafts[owner][1][site.label].family.name = name_after(route)

    used = {(owner, site.path[0]) for owner, _, site in homes.values()}
    tops: list[Draft] = []
    stored: dict[Leaf, Place] = {}
    for owner in sorted(trees, key=lambda e: (0, e.number) if isinstance(e, Storage) else (1, 0)):
        tree, (branches, leaves) = trees[owner], drafts[owner]
        pairs = zip(tree.sites[0].children, branches, strict=True)
        tops += [branch for top, branch in pairs if (owner, top) in used]
        nodes = (site.node for site in tree.sites)
        stored |= {leaves[node.name]: node for node in nodes if isinstance(node, Place)}
    tree, sites = describe(tops)
    originals = {site.label: stored[leaf] for leaf, site in sites.items()}
    return tree.with_places(lambda place: replace(place, stored_as=originals[place.name]))


holders.tree_of = tree_of
