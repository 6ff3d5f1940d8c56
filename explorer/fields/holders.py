"""Finds the fields that an object holds, however deep, and makes one tree of their branches."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import replace
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

from explorer.errors import TreeError
from explorer.fields.components import Leaf
from explorer.fields.handles import Field
from explorer.fields.ndarrays import Ndarray
from explorer.fields.pending_trees import Draft, describe, drafts_of
from explorer.fields.storage import Storage
from explorer.fields.windows import has_tree
from explorer.frontend.captures import is_a, is_library, own_attributes
from explorer.trees import Place, Site, Tree, holders

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})


def held_by(holder: Any) -> dict[str, Field | Ndarray]:
    """Its placed fields and its ndarrays, each under its shortest route, such as `levels[2].x`."""
    found = holder.__fields__() if hasattr(type(holder), "__fields__") else dict(_search(holder))
    return {way: e for way, e in found.items() if isinstance(e, Ndarray) or has_tree(e)}


def fields_held_by(holder: Any) -> dict[str, Field]:
    return {route: each for route, each in held_by(holder).items() if isinstance(each, Field)}


def _search(holder: Any) -> Iterator[tuple[str, Field | Ndarray]]:
    """It runs none of the user's code, so a property is not followed."""
    waiting, seen = deque([("", holder)]), set()
    package = type(holder).__module__.partition(".")[0]
    while waiting:
        route, value = waiting.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if is_a(value, (Field, Ndarray)):
            yield route.removeprefix("."), value
        else:
            parts = (each for each in _parts(value, package) if type(each[1]) not in _PLAIN)
            waiting += ((route + way.format(key), part) for key, part, way in parts)


def _parts(value: Any, package: str) -> Iterator[tuple[Any, Any, str]]:
    """The key of each part, the part, and how the step to it is written."""
    kind = type(value)
    if issubclass(kind, dict):
        yield from ((key, part, "[{!r}]") for key, part in dict.items(value))
    elif issubclass(kind, list | tuple | deque):
        yield from ((number, part, "[{}]") for number, part in enumerate(value))
    module = str(kind.__module__)
    is_users = module.partition(".")[0] == package != "builtins" or not is_library(module)
    if is_users or kind is SimpleNamespace or holders.is_holder(value):
        attributes = dict(own_attributes(value))
        for base in kind.__mro__:
            for name, member in vars(base).items():
                is_slot = type(member) is MemberDescriptorType
                if name[:2] != "__" and name not in attributes:
                    attributes[name] = getattr(value, name, None) if is_slot else member
        yield from ((name, part, ".{}") for name, part in attributes.items())


def name_after(route: str) -> str:
    """A name for a field that was given none: `levels_2` for `solver.levels[2]`."""
    last = route.partition("[")[0].rpartition(".")[2] + "".join(route.partition("[")[1:])
    return re.sub(r"\W+", "_", last).strip("_") or "field"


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
