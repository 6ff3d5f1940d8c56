"""Divides every byte of a tree among its places.

A gap goes to what comes before it. What belongs to a node, such as a mask, a table of addresses or
a waiting block, goes to the places under it in proportion to their size.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

from explorer.fields import Census
from explorer.trees import PACKED_KINDS, Place, Site

# The bytes of each place, by what they are for.
Shares = dict[Site, Counter[str]]


def split(total: int, weights: Sequence[int]) -> list[int]:
    """Whole numbers in about these proportions, which add up to the total."""
    whole = sum(weights)
    ends = [total * upto // whole for upto in itertools.accumulate(weights, initial=0)]
    return [end - start for start, end in itertools.pairwise(ends)]


def places_under(site: Site) -> list[Site]:
    """A place itself, or all those below a node."""
    if site.kind == "place":
        return [site]
    return [place for child in site.children for place in places_under(child)]


def _bits(place: Site) -> int:
    assert isinstance(place.node, Place)
    return place.node.bits if place.word else 8 * place.node.dtype.width


def shares_of(census: Census) -> Shares:
    """The "payload", "padding", "bookkeeping" and "free" bytes of each place."""
    layout, shares = census.layout, defaultdict[Site, Counter[str]](Counter)

    def charge(site: Site, purpose: str, total: int) -> None:
        # A node that holds nothing is a burden on its neighbours.
        while site.parent and not places_under(site):
            site = site.parent
        places = places_under(site) if total else []
        weights = [_bits(place) * place.total_cells for place in places]
        for place, part in zip(places, split(total, weights) if places else (), strict=True):
            shares[place][purpose] += part

    for site in layout.tree.sites:
        at, containers = layout[site], census.stored(site.parent) if site.parent else 1
        if site.kind == "place":
            charge(site, "payload", containers * at.container_size)  # None, if it is packed.
        elif site.kind in PACKED_KINDS:
            bits = [site.node.cells * _bits(member) for member in site.children]
            spare = 8 * at.container_size - sum(bits)
            *parts, padding = split(containers * at.container_size, [*bits, spare])
            for member, part in zip(site.children, parts, strict=True):
                charge(member, "payload", part)
            charge(site, "padding", padding)
        else:
            for child, gap in _gaps(census, site):
                charge(child, "padding", census.stored(site) * gap)
            for purpose, total in _overheads(census, site, containers).items():
                charge(site, purpose, total)
    return shares


def _gaps(census: Census, site: Site) -> list[tuple[Site, int]]:
    """Each child, with the bytes that are skipped after it in one cell."""
    layout = census.layout
    children = sorted(site.children, key=lambda child: layout[child].offset)
    starts = [*(layout[child].offset for child in children), layout[site].cell_size]
    return [
        (child, end - start - layout[child].container_size)
        for child, (start, end) in zip(children, itertools.pairwise(starts), strict=True)
    ]


def _overheads(census: Census, site: Site, containers: int) -> dict[str, int]:
    """All the bytes of a node that are not in its cells."""
    at, cost = census.layout[site], census.block_cost(site)
    taken = containers * at.container_size + census.blocks[site] * cost
    rest = taken - census.stored(site) * at.cell_size
    if site.kind == "bitmasked":
        masks = containers * 4 * -(-site.node.cells // 32)
        return {"bookkeeping": masks, "padding": rest - masks}
    return {"bookkeeping": rest, "free": census.waiting[site] * cost}
