"""The rows of fields: the places of some trees, gathered under the names that the user knows."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from typing import NamedTuple

from explorer.fields import Census, Field, Storage, homes_of, leaves_of, windows
from explorer.frontend.captures import is_a
from explorer.layouts import TreeLayout
from explorer.memory_use.holdings import Holdings
from explorer.memory_use.results import MemoryRow, SparseNode
from explorer.memory_use.shares import places_under, shares_of
from explorer.memory_use.touches import Touches
from explorer.runtime.state import runtime
from explorer.trees import SPARSE_KINDS, Place, Site, Tree

_FULL_BY = {"pointer": "active", "bitmasked": "active", "dynamic": "listed"}


class Part(NamedTuple):
    """One place of a tree. The tree is known by its storage or, if it has none yet, otherwise."""

    owner: Hashable
    site: Site

    @property
    def place(self) -> Place:
        assert isinstance(self.site.node, Place)
        return self.site.node


def unused_name(name: str, taken: Container[str]) -> str:
    """The name itself if it is free, or else with a number."""
    names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
    return next(each for each in names if each not in taken)


def _judge(place: Site) -> Site | None:
    """The sparse node whose cells are a place's elements, if no dense node lies between them."""
    nodes = [site for site in place.path if site.kind in SPARSE_KINDS or site.node.cells > 1]
    return nodes[-1] if nodes and nodes[-1].kind in SPARSE_KINDS else None


class TreeRows:
    """The fields of some holdings, counted. `fields` has the parts of each, by its name."""

    def __init__(self, holdings: Holdings) -> None:
        values = holdings.names.values()
        named = [(name, e) for name, e in values if is_a(e, Field) and windows.has_tree(e)]
        homes = homes_of([*holdings.leaves, *(leaf for _, e in named for leaf in leaves_of(e))])
        self.parts = {leaf: Part(owner, site) for leaf, (owner, _, site) in homes.items()}
        self.trees: dict[Hashable, Tree] = {each: each.tree for each in holdings.storages}
        self.trees |= {homes[leaf][0]: homes[leaf][1] for leaf in holdings.leaves}
        wanted = [Part(e, site) for e in holdings.storages for site in e.tree.places.values()]
        wanted += [self.parts[leaf] for leaf in holdings.leaves]
        self.fields = self._gather(dict.fromkeys(wanted), named)
        self.names = {part: name for name, parts in self.fields.items() for part in parts}
        self._censuses = {owner: self._census(owner) for owner in self.trees}
        self._shares = {owner: shares_of(each) for owner, each in self._censuses.items()}
        self._numbers = {owner: number for number, owner in enumerate(self.trees)}

    def _gather(
        self, left: dict[Part, None], named: Sequence[tuple[str, Field]]
    ) -> dict[str, list[Part]]:
        """A whole field comes before a member of it. What has no other name has its tree's."""
        fields: dict[str, list[Part]] = {}
        for name, field in sorted(named, key=lambda each: -len(leaves_of(each[1]))):
            parts = [self.parts[leaf] for leaf in leaves_of(field)]
            if all(part in left for part in parts):
                fields[unused_name(name, fields)] = parts
                for part in parts:
                    del left[part]
        families: dict[tuple[Hashable, str], list[Part]] = {}
        for part in left:
            stem = part.place.field_name.partition(".")[0]
            families.setdefault((part.owner, stem), []).append(part)
        for (_, stem), parts in families.items():
            fields[unused_name(stem, fields)] = parts
        return fields

    def _census(self, owner: Hashable) -> Census:
        if not isinstance(owner, Storage):
            return Census(TreeLayout(self.trees[owner], runtime.options.layout), None)
        sites = {part.site: name for part, name in self.names.items() if part.owner is owner}
        by_value = {site: n for site, n in sites.items() if site.is_sparse and not _judge(site)}
        return Census(owner.layout, owner, by_value)

    def key(self, part: Part) -> str:
        """That of the site, which is how other views of the first tree know it."""
        number = self._numbers[part.owner]
        return f"t{number}{part.site.key}" if number else part.site.key

    def rows(self, touches: Touches | None) -> Iterator[MemoryRow]:
        for name, parts in self.fields.items():
            total = sum((self._shares[owner][site] for owner, site in parts), Counter[str]())
            full, full_by = self._fullness(name, parts)
            places = {(owner, site.label) for owner, site in parts}
            yield MemoryRow(
                name,
                _element([part.place for part in parts]),
                parts[0].site.shape,
                payload=total["payload"],
                padding=total["padding"],
                bookkeeping=total["bookkeeping"],
                free=total["free"],
                blocks=self._blocks(parts),
                full=full,
                full_by=full_by,
                is_touched=touches.has_any(places) if touches else None,
                is_allocated=all(isinstance(part.owner, Storage) for part in parts),
                key=" ".join(map(self.key, parts)),
                place=parts[0].site.label,
            )

    def _blocks(self, parts: Sequence[Part]) -> int | None:
        """The live blocks that have its values in them, and not only the way to them."""
        holders = set()
        for owner, place in parts:
            nodes = [site for site in place.path if site.kind in ("pointer", "dynamic")]
            holders |= {Part(owner, site) for site in nodes[-1:]}
        return sum(self._censuses[o].blocks[site] for o, site in holders) if holders else None

    def _fullness(self, name: str, parts: Sequence[Part]) -> tuple[float | None, str]:
        """If the field's components are under separate nodes, that of the fullest."""
        found = []
        for owner, place in parts:
            census, judge = self._censuses[owner], _judge(place)
            if place.is_sparse and (stored := census.stored(place)):
                used = census.active[judge] if judge else census.non_zero[place.parent, name]
                found.append((used / stored, _FULL_BY[judge.kind] if judge else "non-zero"))
        return max(found) if found else (None, "")

    def nodes(self) -> Iterator[SparseNode]:
        for owner, census in self._censuses.items():
            for site in (each for each in self.trees[owner].sites if each.kind in SPARSE_KINDS):
                assert site.parent
                under = (self.names.get(Part(owner, place)) for place in places_under(site))
                fields = tuple(name for name in dict.fromkeys(under) if name)
                slots = census.stored(site.parent) * site.node.cells
                cells = census.stored(site) if site.kind == "dynamic" else slots
                blocks = census.blocks[site], census.waiting[site], census.block_cost(site)
                if fields:
                    key = self.key(Part(owner, site))
                    yield SparseNode(site.label, fields, census.active[site], cells, *blocks, key)

    def others(self) -> int:
        """The bytes of the places that share these trees, but are in no row."""
        return sum(
            share.total()
            for owner, shares in self._shares.items()
            for site, share in shares.items()
            if isinstance(owner, Storage) and Part(owner, site) not in self.names
        )

    def lost(self, storage: Storage) -> int:
        """The bytes of blocks that are neither in use nor waiting.

        A kernel can lose one, by activating a cell under another that it is deactivating.
        """
        census = self._censuses[storage]
        return max(storage.memory.reserved - sum(map(census.heap_bytes, storage.tree.sites)), 0)


def _element(places: Sequence[Place]) -> str:
    first = places[0]
    if members := {place.field_name for place in places} - {first.field_name}:
        return f"struct of {len(members) + 1}"
    shape = first.element_shape if len(places) > 1 else ()
    return " × ".join([*map(str, shape), first.dtype.name])
