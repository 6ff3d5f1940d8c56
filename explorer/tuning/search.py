"""Chooses which designs are worth measuring. The model prunes, and the tournament decides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

from explorer.errors import TreeError
from explorer.trees import PACKED_KINDS, SPARSE_KINDS, Tree
from explorer.tuning import designs
from explorer.tuning.arranging import Design, Group, Slot, Space
from explorer.tuning.branches import moved
from explorer.tuning.budget import Phase
from explorer.tuning.edits.editor import Editor
from explorer.tuning.estimates import Sample
from explorer.tuning.names import listed, name_of, whole_names
from explorer.tuning.tournament import Tournament

# How many times the best modelled cost a design may have, and still be measured. The model is
# rough, so it only rules out the plain layouts that are far behind.
_PLAIN_WITHIN, _TILED_WITHIN, _NEIGHBOUR_WITHIN = 4, 1.5, 1.15
_PLAIN_TO_TILE, _MOST_TILED, _MOST_NEIGHBOURS = 3, 10, 8
_TRIMMED_WITHIN = 1.02
# Fields with less than this share of the accesses stay as they are.
_LEAST_SHARE, _FEW_CELLS = 0.01, 64


class Search:
    """Samples the step, then enters designs in a tournament. `costs` gets all that it modelled."""

    def __init__(self, tournament: Tournament, costs: dict[Design, float]) -> None:
        self.tournament = tournament
        self.budget = budget = tournament.budget
        self.costs = costs
        self.space = space = Space(tournament.used)
        self.plain: list[Design] = []  # The promising ones with no tiles and no padding.
        self.tried: set[tuple[Tree, ...]] = set()

        tournament.tell("tracing the step")
        seconds = Phase.SAMPLING.value * budget.seconds
        self.sample = Sample(tournament.replay, space, seconds)
        self.uses = self.sample.uses()
        self.editor = Editor(space.groups, self.uses)

    def run(self) -> None:
        tournament = self.tournament
        dense = self.space.current(self.uses)
        pinned = self.sample.pinned
        free = [e for e in dense if all((e.slot.tree, name) not in pinned for name in e.places)]
        tournament.current.design = current = self._worth_moving(free)
        fixed = self._why_fixed(dense, free)
        if not current:
            tournament.untried = " ".join(fixed) or "The step's fields have one cell, or few uses."
            return

        tournament.tell("modelling")
        found = designs.groupings(self.space, current, self.uses)
        found = [self._improved(design, designs.reorderings) for design in found]
        found += [self._improved(design, designs.splittings) for design in found]
        self.plain = self._promising(found, _PLAIN_WITHIN)

        is_finished = self._measure(self.plain, Phase.MEASURING)
        # If time is short, tiles may be cut off: climbing from the leader tries them too.
        self._measure(self._tiled(), Phase.TILING)
        is_finished = is_finished and self._climb()
        self._trim()
        if not self.tried:
            tournament.untried = " ".join([self._why_no_other(), *fixed])
            return
        tournament.notes += fixed
        if not is_finished:
            tournament.notes.append(
                "The budget ran out before every promising layout was measured."
            )

    def _worth_moving(self, groups: list[Group]) -> Design:
        """Less those that the step hardly touches, which could only lengthen the edit."""
        shares = self.sample.shares()

        def matters(slot: Slot) -> bool:
            names = (name for group in groups if group.slot == slot for name in group.places)
            is_known = self.sample.is_whole or math.prod(slot.extents) <= _FEW_CELLS
            return not is_known or sum(shares.get((slot.tree, n), 0) for n in names) >= _LEAST_SHARE

        return tuple(group for group in groups if matters(group.slot))

    def _why_fixed(self, dense: Design, free: list[Group]) -> list[str]:
        """A sentence for each reason that keeps fields of the step where they are."""
        named = {(e.slot.tree, name) for e in dense if e not in free for name in e.places}
        found: dict[str, list[str]] = {}
        labelled = self.editor.labelled(self.space.trees)
        for number, tree in enumerate(self.space.trees):
            places: dict[str, list[str]] = {}
            for name in (name for home, name in self.uses if home == number):
                parent = tree.places[name].parent
                assert parent
                if (number, name) in named:
                    places.setdefault("a kernel names the dense node", []).append(name)
                elif parent.kind in PACKED_KINDS:
                    places.setdefault("packed words stay as they are", []).append(name)
                elif parent.kind in SPARSE_KINDS:
                    why = f"the cells of a {parent.kind} node stay as they are"
                    places.setdefault(why, []).append(name)
            for why, here in places.items():
                labels = dict(zip(tree.places, labelled[number].places, strict=True))
                names = whole_names([labels[name] for name in here], labelled[number])
                found.setdefault(why, []).extend(f"`{each}`" for each in names)
        return [f"{listed(names)} cannot move: {why}." for why, names in found.items()]

    def _why_no_other(self) -> str:
        if any(map(self._changes_something, self.costs)):
            return "By the cache model, every other layout is slower than this one."
        return "The step's fields are single arrays already, with nothing to split, join or turn."

    def _changes_something(self, design: Design) -> bool:
        pairs = zip(self.space.trees, self.space.build(design).values(), strict=True)
        return any(moved(old.places, new.places) for old, new in pairs)

    def _trim(self) -> None:
        """Undo the favourite's changes one by one, for as long as that costs no time."""
        tournament, favourite = self.tournament, None
        while (entry := tournament.favourite()) not in (favourite, tournament.current):
            favourite = entry
            smaller = designs.reversions(self.space, entry.design, tournament.current.design)
            found = [self._trimmed(entry.design), *itertools.islice(smaller, _MOST_NEIGHBOURS)]
            self._measure(found, Phase.TRIMMING)

    def _trimmed(self, design: Design) -> Design:
        """The design less the changes that the model sees no use in, for a smaller edit."""
        bar = _TRIMMED_WITHIN * self._cost(design)
        while self.budget.left(Phase.TRIMMING):
            others = designs.reversions(self.space, design, self.tournament.current.design)
            in_time = (each for each in others if self.budget.left(Phase.TRIMMING))
            smaller = next((each for each in in_time if self._cost(each) <= bar), None)
            if smaller is None:
                break
            design = smaller
        return design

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
            if trees in self.tried or not self._changes_something(design):
                continue
            if not tournament.has_time(phase) and len(tournament.entries) > 1:
                return False
            self.tried.add(trees)
            before, after = map(self.editor.labelled, (self.space.trees, trees))
            name = name_of(before, after, [entry.name for entry in tournament.entries])
            tournament.enter(name, design, arrangement, self.editor.edit(trees))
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
