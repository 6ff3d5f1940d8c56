"""Guesses what a layout would cost without compiling for it, by replaying a sample of a trace."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from explorer.fields import runnable_layout
from explorer.kernels import Plan
from explorer.layouts import TreeLayout
from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.sandbox import Replay
from explorer.tracing import Batch, CacheModel, Log, SampledTrace, Subject, machine_levels
from explorer.trees import Site, Tree
from explorer.tuning.arranging import Space

_IN_A_LOOP, _IN_ALL = 100_000, 600_000
# Rough cycles: for an access that cannot be part of a vector load, for each extra digit of an
# index, and for a miss at the first two levels. A sample is too small to fill a third.
_SCATTERED, _DIGIT, _MISSES = 1.0, 0.25, (4, 30)
# Made-up addresses lie in regions that are too large to meet, so many for each tree.
_REGION_BITS, _REGIONS_IN_TREE = 44, 1000


class Sample:
    """Some accesses of each loop of a step, by name and index, so that any tree can serve them."""

    def __init__(self, replay: Replay, space: Space, seconds: float) -> None:
        self._kept: list[tuple[Batch, Array]] = []
        self._room = _IN_ALL
        self._trace = trace = SampledTrace(replay, _IN_A_LOOP, self._take)
        trace.run(seconds)
        self.is_whole = trace.is_whole
        self.log = log = Log(trace.recorder.points, trace.recorder.loops, self._kept)

        # Which of the space's trees each layout is part of. An array is in none.
        numbers = {storage: n for n, group in enumerate(space.groups) for storage in group}
        trees = {
            id(copy.layout): numbers[group[0]]
            for copy, group in replay.sandbox.copies.items()
            if group[0] in numbers
        }
        every = [*log.subjects, *(loops.over for loops in log.loops if loops.over)]
        self.homes = {
            subject: (trees[id(subject.layout)], subject.site.label)
            for subject in every
            if subject.site and not subject.is_node and id(subject.layout) in trees
        }
        # A kernel that names a dense node needs that node to stay as it is.
        self.pinned = {
            (trees.get(id(layout)), name)
            for plan in trace.recorder.plans()
            for layout, name in _under_named_nodes(plan)
        }
        # Each point's share of all the step's accesses, for each one of its that was sampled.
        sampled = np.bincount(log.point, minlength=len(log.points))
        counts = np.pad(trace.counts, (0, len(sampled) - len(trace.counts)))
        self.weights = counts / np.maximum(sampled, 1) / max(counts.sum(), 1)
        self.widths = trace.recorder.widths
        self.steps = {subject: log.steps_of(subject) for subject in log.subjects}
        self.loop = np.array([loops.number for loops in log.loops], np.int64)[log.nest]
        self.over = {loops.number: loops.over for loops in log.loops if loops.over in self.homes}

    def _take(self, batch: Batch) -> int:
        # A loop over a grid may run in another order on another tree. So keep a corner of the grid,
        # which makes sense in any order, and not its first rows.
        rows, keep = batch.rows, np.ones(len(batch.rows), bool)
        for nest in np.flatnonzero(np.bincount(rows[:, Word.NEST])):
            over = self._trace.recorder.loops[nest].over
            if over and over.site and len(over.shape) > 1 and not over.site.is_sparse:
                side, elsewhere = 128 if len(over.shape) == 2 else 16, rows[:, Word.NEST] != nest
                for axis, low in enumerate(over.origin):
                    keep &= elsewhere | (batch.counters[:, axis] < low + side)
        # Once there is little room, each further loop still gets a few.
        taken = rows[keep][: max(self._room, 256)]
        self._room -= len(taken)
        self._kept.append((batch._replace(rows=taken), np.zeros(len(taken), np.uint8)))
        return len(taken) if self._room > 0 else _IN_A_LOOP

    def uses(self) -> dict[tuple[int, str], frozenset[int]]:
        """The loops in which each place is used, with the places in order of first use."""
        found = {}
        for subject, home in self.homes.items():
            steps = self.steps.get(subject, np.zeros(0, np.int64))
            first_use = steps[0] if len(steps) else len(self.log)
            found[first_use, home] = frozenset(np.unique(self.loop[steps]).tolist())
        return {home: found[first_use, home] for first_use, home in sorted(found)}

    def shares(self) -> dict[tuple[int, str], float]:
        """Each place's share of the step's accesses."""
        found = dict.fromkeys(self.homes.values(), 0.0)
        for subject, steps in self.steps.items():
            if subject in self.homes:
                found[self.homes[subject]] += float(self.weights[self.log.point[steps]].sum())
        return found

    def cost(self, trees: Sequence[Tree]) -> float:
        """Rough cycles for each access, if the space's trees were these."""
        log, layouts = self.log, [runnable_layout(tree) for tree in trees]
        if not len(log):
            return 1
        addresses, digits = log.address.copy(), np.zeros(len(log))
        for subject, steps in self.steps.items():
            if subject in self.homes:
                tree, name = self.homes[subject]
                site = trees[tree].places[name]
                index = _from_zero(log.index[steps], subject)
                addresses[steps] = _addresses(
                    layouts[tree], site, index, 1 + _REGIONS_IN_TREE * tree
                )
                digits[steps] = sum(d.extent > 1 for each in site.levels for d in each.digits)

        order = self._order(trees)
        points, addresses = log.point[order], addresses[order]
        model = CacheModel(machine_levels()[:2])
        model.feed(points, addresses, self.widths)
        by_point = np.argsort(points.astype(np.uint16), kind="stable")
        points, moves = points[by_point], np.diff(addresses[by_point], prepend=0)
        scattered = (moves != 0) & (moves != self.widths[points])
        return float(
            1
            + self.weights @ model.misses @ _MISSES[: len(model.levels)]
            + self.weights[points] @ scattered * _SCATTERED
            + self.weights[log.point] @ digits * _DIGIT
        )

    def _order(self, trees: Sequence[Tree]) -> Array:
        """The steps in the order that they would run in: a loop over a field follows memory."""
        log = self.log
        rank = np.zeros(len(log), np.int64)
        for loop, over in self.over.items():
            assert over
            tree, name = self.homes[over]
            steps = np.flatnonzero(self.loop == loop)
            index = _from_zero(log.counters[steps], over)
            for level in trees[tree].places[name].levels[:-1]:
                rank[steps] = rank[steps] * level.site.node.cells + level.cell(index)
        run = np.cumsum(
            (np.diff(self.loop, prepend=0) != 0) | (np.diff(log.launch, prepend=0) != 0)
        )
        return np.lexsort((rank, run))


def _under_named_nodes(plan: Plan) -> Iterator[tuple[TreeLayout, str]]:
    """The places below each dense node that a kernel names."""
    for binding in itertools.chain(*plan.target.bindings):
        node, layout = plan.target.site(binding), plan.target.layouts[binding.tree]
        if node.kind == "dense":
            yield from (
                (layout, name) for name, at in layout.tree.places.items() if node in at.path
            )


def _from_zero(index: Array, subject: Subject) -> list[Array]:
    return [index[:, axis].astype(np.int64) - low for axis, low in enumerate(subject.origin)]


def _addresses(layout: TreeLayout, site: Site, index: Sequence[Array], region: int) -> Array | int:
    """Where elements would be. The blocks of a sparse node get a region, and lie there in order."""
    address: Array | int = region << _REGION_BITS
    cell: Array | int = 0
    for level in site.levels:
        node, number = layout[level.site], level.cell(index)
        cell = cell * level.site.node.cells + number
        if node.alloc_size:
            own_region = region + 1 + level.site.id % (_REGIONS_IN_TREE - 1)
            address = (own_region << _REGION_BITS) + cell * node.cell_size % (1 << _REGION_BITS)
        else:
            address = address + node.offset + number * node.cell_size
    return address
