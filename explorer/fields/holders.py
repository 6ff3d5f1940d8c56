"""Finds the fields that an object holds, however deep, and makes one tree of their branches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from explorer.errors import TreeError
from explorer.fields.census import Census
from explorer.fields.components import Leaf
from explorer.fields.handles import Field
from explorer.fields.interface import leaves_of, storages_of
from explorer.fields.ndarrays import Ndarray
from explorer.fields.nodes import SNode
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


def homes_of(leaves: Iterable[Leaf]) -> dict[Leaf, tuple[Hashable, Tree, Site]]:
    """The tree that each component is in, or would be if it were used now, with its names."""
    homes: dict[Leaf, tuple[Hashable, Tree, Site]] = {}
    previews: dict[Leaf, tuple[Hashable, Tree, Site]] = {}
    for leaf in leaves:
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
    homes = homes_of(leaf for field in fields.values() for leaf in field._leaves)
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


def heap_of(thing: Any) -> int:
    """The bytes that blocks take now, in use or waiting, in what `Tree.of` gives for a thing."""
    if not holders.is_holder(thing):
        leaves = leaves_of(thing)[:1] if isinstance(thing, Field | SNode) else []
        storages = [*storages_of(thing), *(leaf.here.storage for leaf in leaves)]
        return sum(each.memory.reserved for each in storages if each and not each.fate)
    tops: dict[Storage, set[Site]] = {}
    for leaf in (leaf.here for field in fields_held_by(thing).values() for leaf in field._leaves):
        if leaf.storage and leaf.site:
            tops.setdefault(leaf.storage, set()).add(leaf.site.path[0])
    return sum(_heap_under(*each) for each in tops.items())


def _heap_under(storage: Storage, tops: set[Site]) -> int:
    if not any(top.has_blocks for top in set(storage.tree.sites[0].children) - tops):
        return storage.memory.reserved
    census = Census(storage.layout, storage)
    return sum(census.heap_bytes(site) for site in storage.tree.sites[1:] if site.path[0] in tops)


holders.tree_of, holders.heap_of = tree_of, heap_of
