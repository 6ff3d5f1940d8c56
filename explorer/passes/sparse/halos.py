"""Works out which cells round a block a loop reads, and whether copying them would pay."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from explorer.ir import Op, Value, ops
from explorer.ir.queries import index_of
from explorer.passes.analyses import cost
from explorer.passes.analyses.facts import Facts, Linear, Range
from explorer.passes.sparse.changes import last_of_kind, place_of, sites_written
from explorer.passes.target import Binding, Target
from explorer.trees import Site
from explorer.typeir import Scalar, i32, u1

ASKING = (ops.READ, ops.IS_ACTIVE)
# In simple instructions. Copying a cell costs about one.
_WALK = 8
_FINDING_A_NEIGHBOUR = 30
_MOST_AXES = 3  # So that a word has a bit for each neighbour.


def block_depth(site: Site) -> int:
    """How many nodes lie above a site's blocks: the dense nodes that end its path, or a mask."""
    nodes = [step for step in site.path if step.kind != "place"]
    if nodes and nodes[-1].kind == "bitmasked":
        return len(nodes) - 1
    return max((step.depth for step in nodes if step.kind != "dense"), default=0)


def block_shape(site: Site) -> tuple[int, ...]:
    depth = block_depth(site)
    above = site.path[depth - 1].extents if depth else {}
    return tuple(site.extents[axis] // above.get(axis, 1) for axis in site.axes)


def has_blocks(site: Site) -> bool:
    if not site.is_sparse or last_of_kind(site, "dynamic") or site.word:
        return False
    return len(site.axes) <= _MOST_AXES and math.prod(block_shape(site)) > 1


def drift(facts: Facts, value: Value, counter: Value) -> Range:
    """How far a value can be from a loop's counter. A clamped neighbour is still near it."""
    low, high = facts.span(facts.exact(value).plus(Linear({counter: 1}), -1))
    op = facts.definitions.get(value)
    if op and op.kind in (ops.MIN, ops.MAX, ops.SELECT):
        (a, b), (c, d) = (drift(facts, each, counter) for each in op.operands[-2:])
        low = max(a, c) if op.kind is ops.MAX else min(a, c)
        high = min(b, d) if op.kind is ops.MIN else max(b, d)
    return low, high


@dataclass(eq=False)
class Halo:
    """What a loop reads, round each block, of `places` that share their blocks. A bitmasked node
    may be among them, for which of its cells are active.

    `leaf` is one of them. `reads` has how far each read can be from the loop's own cell along each
    axis, in the places' indices counted from zero. They would take so many `walks` a cell.
    """

    tree: int
    leaf: Site
    places: dict[Binding, Scalar] = field(default_factory=dict)
    reads: dict[Value, tuple[Range, ...]] = field(default_factory=dict)
    walks: int = 0

    @property
    def reach(self) -> list[Range]:
        columns = zip(*self.reads.values(), strict=True)
        return [(min(low for low, _ in each), max(high for _, high in each)) for each in columns]

    @property
    def shape(self) -> list[int]:
        """That of a tile: the block with its halo."""
        rows = zip(block_shape(self.leaf), self.reach, strict=True)
        return [size + high - low for size, (low, high) in rows]

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * sum(type.width for type in self.places.values())

    def neighbours(self) -> set[tuple[int, ...]]:
        """The blocks that are read, counted from the loop's own. A cross needs no corners."""
        found: set[tuple[int, ...]] = set()
        for reach in set(self.reads.values()):
            rows = zip(block_shape(self.leaf), reach, strict=True)
            found.update(product(*(range(low // n, -(-high // n) + 1) for n, (low, high) in rows)))
        return found

    def pays(self) -> bool:
        copying = math.prod(self.shape) * len(self.places)
        finding = _FINDING_A_NEIGHBOUR * len(self.neighbours())
        return copying + finding < _WALK * self.walks * math.prod(block_shape(self.leaf))


def halos_of(loop: Op, facts: Facts, target: Target) -> Iterator[Halo]:
    """The halos of the fields that a loop reads near its own cell, and writes nowhere else."""
    (body,), visited = loop.regions, target.site(target.bound(loop.attr.target)[0])
    inside, size = list(cost.frequencies(body)), block_shape(visited)
    stray = {
        place
        for op, _ in inside
        for place in sites_written(op, target)
        if not _is_seen_by_tiles(op, place, loop, target)
    }
    halos: dict[object, Halo] = {}
    near: list[tuple[Op, Binding, tuple[Range, ...], int]] = []
    for op, times in inside:
        place = place_of(op, target)
        if not place or place in stray or any(entry.type is not i32 for entry in index_of(op)):
            continue
        leaf = target.site(place)
        has_tile = leaf.kind in ("place", "bitmasked") and op.kind is not ops.ACTIVATE
        if not has_tile or not has_blocks(leaf) or block_shape(leaf) != size:
            continue
        rows = zip(index_of(op), body.params, visited.origin, leaf.origin, strict=True)
        reach = tuple(_moved(drift(facts, v, counter), a - b) for v, counter, a, b in rows)
        if all(-n <= low and high <= n for n, (low, high) in zip(size, reach, strict=True)):
            near.append((op, place, reach, times))
        elif op.kind not in ASKING:
            stray.add(place)
    wanted = {place for op, place, _, _ in near if index_of(op) != body.params} - stray
    for op, place, reach, times in near:
        if place in wanted:
            leaf = target.site(place)
            key = (place.tree, leaf.path[: block_depth(leaf)], leaf.axes, leaf.origin)
            halo = halos.setdefault(key, Halo(place.tree, leaf))
            halo.places[place] = u1 if op.kind is ops.IS_ACTIVE else op.attr.target.dtype
            # A write has no result, but needs its cell to be in the tile.
            halo.reads[op.result if op.results else Value(i32)] = reach
            halo.walks += times if index_of(op) != body.params else 0
    yield from halos.values()


def _is_seen_by_tiles(write: Op, changed: Binding, loop: Op, target: Target) -> bool:
    """Whether a write is to the loop's own cell, and leaves a tile of what it `changed` right."""
    if write.kind not in ops.ON_ELEMENTS or not place_of(write, target):
        return False
    visited = target.bound(loop.attr.target)[0]
    site, own = target.site(changed), target.site(visited)
    # The cells on the loop's own path are active already.
    is_on_path = changed.tree == visited.tree and site in own.path
    return index_of(write) == loop.regions[0].params and (site.kind == "place" or is_on_path)


def _moved(span: Range, by: int) -> Range:
    return span[0] + by, span[1] + by
