"""Chooses which designs are worth measuring. The model prunes, and the tournament decides."""

from __future__ import annotations

import math
from collections.abc import Iterable

from explorer.errors import TreeError
from explorer.trees import Tree
from explorer.tuning import designs
from explorer.tuning.arranging import Design, Space
from explorer.tuning.budget import Phase
from explorer.tuning.estimates import Sample
from explorer.tuning.tournament import Tournament

# How many times the best modelled cost a design may have, and still be measured. The model is
# rough, so it only rules out the plain layouts that are far behind.
_PLAIN_WITHIN, _TILED_WITHIN, _NEIGHBOUR_WITHIN = 4, 1.5, 1.15
_PLAIN_TO_TILE, _MOST_TILED, _MOST_NEIGHBOURS = 3, 10, 8


class Search:
    """Samples the step, then enters designs in a tournament. `costs` gets all that it modelled."""

    def __init__(self, tournament: Tournament, costs: dict[Design, float]) -> None:
        self.tournament = tournament
        self.budget = budget = tournament.budget
        self.costs = costs
        self.space = space = Space(tournament.used)
        self.plain: list[Design] = []  # Those with no tiles and no padding.
        self.tried: set[tuple[Tree, ...]] = set()
        if len(space.groups) == len(tournament.used):
            self.tried.add(tuple(tournament.current.arrangement.values()))

        tournament.tell("tracing the step")
        seconds = Phase.SAMPLING.value * budget.seconds
        self.sample = Sample(tournament.replay, space, seconds)
        self.uses = self.sample.uses()

    def run(self) -> None:
        tournament = self.tournament
        tournament.current.design = current = tuple(
            group
            for group in self.space.current(self.uses)
            if all((group.slot.tree, name) not in self.sample.pinned for name in group.places)
        )
        if not current:
            tournament.notes.append(
                "The step uses no dense cells that could be arranged otherwise."
            )
            return

        tournament.tell("modelling")
        found = designs.groupings(self.space, current, self.uses)
        found = [self._improved(design, designs.reorderings) for design in found]
        found += [self._improved(design, designs.splittings) for design in found]
        self.plain = self._promising(found, _PLAIN_WITHIN)
        tournament.current.is_plain = current in self.plain

        is_finished = self._measure(self.plain, Phase.MEASURING)
        # If time is short, tiles may be cut off: climbing from the leader tries them too.
        self._measure(self._tiled(), Phase.TILING)
        if not (is_finished and self._climb()):
            tournament.notes.append(
                "The budget ran out before every promising layout was measured."
            )

    def _tiled(self) -> list[Design]:
        found = list(self.plain)
        for design in self.plain[:_PLAIN_TO_TILE]:
            found += designs.tilings(self.space, design, self.uses)
        return self._promising(found, _TILED_WITHIN)[:_MOST_TILED]

    def _climb(self) -> bool:
        """Measure the leader's neighbours until none of them beats it. False if time ran out."""
        leader = self.tournament.leaders()[0]
        while True:
            near = self._promising(designs.neighbours(self.space, leader.design, self.uses))
            bar = _NEIGHBOUR_WITHIN * self._cost(leader.design)
            hopeful = [design for design in near if self.costs[design] <= bar]
            if not self._measure(hopeful[:_MOST_NEIGHBOURS], Phase.MEASURING):
                return False
            previous, leader = leader, self.tournament.leaders()[0]
            if not leader.time.beats(previous.time):
                return True

    def _measure(self, found: Iterable[Design], phase: Phase) -> bool:
        """Enter each design that is new. False if there was no time for them all."""
        tournament = self.tournament
        for design in found:
            arrangement = self.space.build(design)
            trees = tuple(arrangement.values())
            if trees in self.tried:
                continue
            if not tournament.has_time(phase) and len(tournament.entries) > 1:
                return False
            self.tried.add(trees)
            name = designs.describe(self.space, design, self.uses)
            tournament.enter(name, design, arrangement, is_plain=design in self.plain)
        return True

    # The model

    def _cost(self, design: Design) -> float:
        if design not in self.costs:
            try:
                self.costs[design] = self.sample.cost(list(self.space.build(design).values()))
            except TreeError:
                self.costs[design] = math.inf
        return self.costs[design]

    def _promising(self, found: Iterable[Design], within: float = math.inf) -> list[Design]:
        """Those that the model puts within a factor of the best of them, the cheapest first."""
        costs: dict[Design, float] = {}
        for design in found:
            if design in self.costs or not costs or self.budget.left(Phase.MEASURING):
                costs[design] = self._cost(design)
        bar = within * min(costs.values(), default=0)
        # Rounding lets the simpler design, which comes earlier, win a near tie.
        ordered = sorted(costs, key=lambda design: round(costs[design], 1))
        return [design for design in ordered if costs[design] <= bar and costs[design] < math.inf]

    def _improved(self, design: Design, moves: designs.Moves) -> Design:
        """The design after as many of these moves as the model approves of."""
        while True:
            others = moves(self.space, design, self.uses)
            in_time = (each for each in others if self.budget.left(Phase.MODELLING))
            better = min(in_time, key=self._cost, default=design)
            if self._cost(better) >= 0.98 * self._cost(design):
                return design
            design = better
