"""Estimates what a loop asks of memory: the bytes that it moves, and which lines wait for them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from explorer.ir import ARRAYS
from explorer.passes import Target
from explorer.profiling.work import Area, Lines, Work
from explorer.tracing import machine_levels
from explorer.trees import Place, Site

# The bytes of each field, by the places of its components.
Sizes = dict[tuple[Area, ...], float]
# The most that a scattered access is taken to wait, in `weights`' units. Several wait at once.
_FOR_LAST_CACHE, _FOR_MAIN_MEMORY = 25, 150
_LEEWAY = 1.5  # Instructions seldom run at their best, even with all their data at hand.


def field_sizes(target: Target, heaps: Sequence[int], array_bytes: float) -> Sizes:
    """`heaps` has the bytes in the sparse blocks of each tree. All arrays count as one field."""
    sizes: Sizes = {(ARRAYS,): array_bytes}
    seen: set[Area] = set()
    for row in target.bindings:
        places = tuple((each.tree, each.site) for each in row if each not in seen)
        if places and target.site(places[0]).kind == "place":
            seen.update(places)
            sizes[places] = sum(_size(place, target, heaps) for place in places)
    return sizes


def _size(place: Area, target: Target, heaps: Sequence[int]) -> float:
    def whole(site: Site) -> float:
        assert isinstance(site.node, Place)
        return math.prod(site.shape) * site.node.dtype.bits / 8

    def is_in_blocks(site: Site) -> bool:
        return any(step.kind in ("pointer", "dynamic") for step in site.path)

    site, tree = target.site(place), target.layouts[place[0]].tree
    if not is_in_blocks(site):
        return whole(site)
    # The places that live in blocks are taken to be equally full.
    possible = sum(whole(each) for each in tree.places.values() if is_in_blocks(each))
    return whole(site) * min(1, heaps[place[0]] / max(possible, 1))


def _fetched_for_each_byte(used: Collection[Area], target: Target) -> dict[Area, float]:
    """Memory moves whole lines, so the other fields of a cell come along with those in use."""
    line, by_cell = machine_levels()[0].line, defaultdict(list)
    for place in used:
        site = target.site(place)
        if site.parent and not site.word:
            by_cell[place[0], site.parent].append(site)
    found: dict[Area, float] = {}
    for (tree, parent), sites in by_cell.items():
        layout = target.layouts[tree]
        wanted = sum(layout[site].container_size for site in sites)
        lines = len({layout[site].offset // line for site in sites})
        fetched = min(layout[parent].cell_size, max(lines * line, wanted))
        found |= {(tree, site.id): fetched / wanted for site in sites}
    return found


def traffic(work: Work, sizes: Sizes, target: Target) -> tuple[float, float, float, float]:
    """The bytes that a loop reads and writes in a step, that one run touches, and that it wanted.

    A run counts no more of a field than its size, since what it touches again is probably near.
    """
    read = written = touched = wanted = 0.0
    used = [place for places in sizes for place in places if place in work.read and place != ARRAYS]
    spreads = _fetched_for_each_byte(used, target)
    for places, size in sizes.items():
        reads, writes = (
            min(sum(moved.get(place, 0) for place in places), size * work.runs)
            for moved in (work.read, work.written)
        )
        is_scattered = any(area in places for _, area in work.scattered)
        spread = min((spreads[place] for place in places if place in spreads), default=1.0)
        read, written = read + spread * reads, written + spread * writes
        wanted += reads + writes
        # A scattered access fetches a whole line of the cache.
        touched += spread * min(max(reads, writes) * (16 if is_scattered else 1), size * work.runs)
    return read, written, touched / max(work.runs, 1), wanted


def waits(work: Work, sizes: Sizes, measured: float) -> dict[Lines, float]:
    """Lays the `measured` cost that instructions do not explain on scattered accesses.

    They get no more than they could have waited, had each of them missed.
    """
    *private, shared = (level.size for level in machine_levels())
    size_of = {place: size for places, size in sizes.items() for place in places}
    most: dict[Lines, float] = defaultdict(float)
    for (lines, area), accesses in work.scattered.items():
        if (size := size_of.get(area, 0)) > max(private, default=0):
            most[lines] += accesses * (_FOR_MAIN_MEMORY if size > shared / 2 else _FOR_LAST_CACHE)
    total, unexplained = sum(most.values()), measured - _LEEWAY * work.units
    return {lines: units * min(1, max(unexplained, 0) / total) for lines, units in most.items()}
