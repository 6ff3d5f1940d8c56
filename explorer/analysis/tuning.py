"""`tune`: searches for a faster arrangement. The model prunes, and measurement decides."""

from __future__ import annotations

import contextlib
import math
import numbers
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.analysis import designs
from explorer.analysis.arranging import Design, Space
from explorer.analysis.estimates import Sample
from explorer.analysis.profiles import likely_cause, profile
from explorer.analysis.progress import Progress, progress_bar
from explorer.analysis.results import Reference
from explorer.analysis.timing import (
    NOISE,
    Step,
    Stopwatch,
    Timing,
    as_step,
    brevity_note,
    no_kernel,
    race,
)
from explorer.display import Displayable
from explorer.errors import AllocationError, ArgumentError, RunError, TreeError
from explorer.runtime import rebinding
from explorer.runtime.scratch import Arrangement, Scratch
from explorer.trees import Tree

# A smaller gain is no reason to change a program, and might not be there on another day.
WORTH_HAVING = 0.10
_FINALISTS = 4
# When each part of the search must be over, as shares of the budget.
_SAMPLING, _MODELLING, _SEEDS, _CLIMBING, _RACING = 0.12, 0.3, 0.42, 0.55, 0.93


class Trial(NamedTuple):
    """An arrangement that was measured: a tree for each group of fields, and its time."""

    name: str
    time: Timing
    trees: tuple[Tree, ...]


@dataclass(frozen=True, repr=False)
class Tuning(Displayable):
    """`best` is `current` itself, and `speedup` 1, if there is nothing to gain.

    `ranking` has all that were measured, the best first. `pruned` more were only modelled.
    """

    best: Trial
    current: Trial
    ranking: tuple[Trial, ...]
    pruned: int
    cause: str
    notes: tuple[str, ...]
    _arrangement: Arrangement

    @property
    def speedup(self) -> float:
        """How many times faster the best layout ran than the current one."""
        return self.current.time.median / self.best.time.median

    def to_python(self, alias: str = "ex") -> str:
        """Source that declares the best layout, once `explorer` or `taichi` is called `alias`."""
        return "\n".join(tree.to_python(alias) for tree in self.best.trees)

    def apply(self) -> None:
        """Move the fields, with the values that they have now, into the best layout."""
        for (storage, *others), tree in self._arrangement.items():
            if storage.fate or storage.tree != tree:
                rebinding.rearrange(storage, tree, *others)


def tune(
    step: Callable[..., Any], *args: Any, budget: float = 20, progress: Progress | None = None
) -> Tuning:
    """Look for the layout on which `step(*args)` is fastest, for at most about `budget` seconds.

    It runs on scratch copies, and changes nothing until `apply()`. If it is interrupted it gives
    the best so far. `progress(fraction, text)` takes the place of the progress bar.
    """
    run = as_step(step, args, "tune")
    if not isinstance(budget, numbers.Real) or not 0 < budget < math.inf:
        raise ArgumentError(f"`budget` is a number of seconds above 0, not {budget!r}")
    with contextlib.nullcontext(progress) if progress else progress_bar() as bar:
        search = _Search(run, float(budget), bar)
        try:
            search.run()
        except KeyboardInterrupt:
            search.notes.append("The search was interrupted; this is its best so far.")
        finally:
            for entry in search.entries:
                if entry.watch:
                    entry.watch.scratch.close()
        return search.result()


@dataclass(eq=False)
class _Entry:
    name: str
    design: Design
    arrangement: Arrangement
    time: Timing
    watch: Stopwatch | None = field(repr=False)  # It holds a copy of the data, so few are kept.
    is_checked: bool = False


class _Search:
    def __init__(self, step: Step, budget: float, progress: Progress) -> None:
        self.step = step
        self.budget = budget
        self.progress = progress
        self.start = time.perf_counter()
        self.notes: list[str] = []
        self.cause = ""
        self.costs: dict[Design, float] = {}
        self.plain: list[Design] = []  # Those with no tiles and no padding.
        self.tried: set[Any] = set()

        progress(0, "measuring the current layout")
        self.scratch = scratch = Scratch()
        self.reference = Reference(step, scratch)
        used = [original for group in scratch.copies.values() for original in group]
        if not used:
            raise no_kernel("tune")
        self.space = Space(used)
        self.slice = min(budget / 200, 0.1)
        watch = Stopwatch(step, scratch)
        watch.round(self.slice, at_least=1)
        as_it_is: Arrangement = {(storage,): storage.tree for storage in used}
        self.current = _Entry("current", (), as_it_is, watch.timing, watch, is_checked=True)
        self.entries = [self.current]
        self.winner: _Entry | None = None
        self.slowest_trial = 3 * watch.timing.median

    def left(self, share: float) -> float:
        return self.start + share * self.budget - time.perf_counter()

    def tell(self, text: str) -> None:
        gain = self.current.time.median / self.leaders()[0].time.median
        so_far = f"; best so far {gain:.1f}× as fast" if gain > 1 + WORTH_HAVING else ""
        self.progress(min(1 - self.left(1) / self.budget, 1), text + so_far)

    def leaders(self) -> list[_Entry]:
        return sorted(self.entries, key=lambda entry: entry.time.median)

    # The search

    def run(self) -> None:
        if self.left(_CLIMBING) < self.slowest_trial:
            self.notes.append("The budget is too short for this step, so nothing else was tried.")
            return
        self.tell("tracing the step")
        self.sample = Sample(self.step, self.scratch, self.space, _SAMPLING * self.budget)
        self.uses = self.sample.uses()
        self.current.design = tuple(
            group
            for group in self.space.current(self.uses)
            if all((group.slot.tree, name) not in self.sample.pinned for name in group.places)
        )
        if len(self.space.groups) == len(self.current.arrangement):
            self.tried.add(tuple(self.current.arrangement.values()))
        if not self.current.design:
            self.notes.append("The step uses no dense cells that could be arranged otherwise.")
            return

        self.tell("modelling")
        found = designs.groupings(self.space, self.current.design, self.uses)
        found = [self.improved(design, designs.reorderings) for design in found]
        found += [self.improved(design, designs.splittings) for design in found]
        self.plain = plain = self.promising(found, within=4)
        tiled = [each for d in plain[:3] for each in designs.tilings(self.space, d, self.uses)]
        # The model is rough, so it only rules out the plain layouts that are far behind.
        finished = self.measure(plain, _CLIMBING)
        finished &= self.measure(self.promising([*plain, *tiled], within=1.5)[:10], _SEEDS)
        climbed = None
        while finished and (best := self.leaders()[0]) is not climbed:
            if climbed and not best.time.beats(climbed.time):
                break
            climbed, near = best, designs.neighbours(self.space, best.design, self.uses)
            bar = 1.15 * self.cost(best.design)
            hopeful = [each for each in self.promising(near, math.inf) if self.costs[each] <= bar]
            finished = self.measure(hopeful[:8], _CLIMBING)
        if not finished:
            self.notes.append("The budget ran out before every promising layout was measured.")
        self.decide()

    def cost(self, design: Design) -> float:
        if design not in self.costs:
            try:
                self.costs[design] = self.sample.cost(list(self.space.build(design).values()))
            except TreeError:
                self.costs[design] = math.inf
        return self.costs[design]

    def promising(self, found: Iterable[Design], within: float) -> list[Design]:
        """Those that the model puts within a factor of the best of them, the cheapest first."""
        costs: dict[Design, float] = {}
        for design in found:
            if design in self.costs or not costs or self.left(_CLIMBING) > 0:
                costs[design] = self.cost(design)
        bar = within * min(costs.values(), default=0)
        # Rounding lets the simpler design, which comes earlier, win a near tie.
        ordered = sorted(costs, key=lambda design: round(costs[design], 1))
        return [design for design in ordered if costs[design] <= bar and costs[design] < math.inf]

    def improved(self, design: Design, moves: designs.Moves) -> Design:
        """The design after as many of these moves as the model approves of."""
        while True:
            others = (d for d in moves(self.space, design, self.uses) if self.left(_MODELLING) > 0)
            better = min(others, key=self.cost, default=design)
            if self.cost(better) >= 0.98 * self.cost(design):
                return design
            design = better

    def measure(self, found: Iterable[Design], share: float) -> bool:
        """Time each design that is new. False if there was no time for them all."""
        for design in found:
            arrangement = self.space.build(design)
            if tuple(arrangement.values()) in self.tried:
                continue
            if self.left(share) < self.slowest_trial and len(self.entries) > 1:
                return share < _CLIMBING
            self.tried.add(tuple(arrangement.values()))
            name, began = designs.describe(self.space, design, self.uses), time.perf_counter()
            if alike := sum(entry.name.split(" #")[0] == name for entry in self.entries):
                name += f" #{alike + 1}"  # They differ in what the name leaves out.
            self.tell(f"trying {name}")
            watch = Stopwatch(self.step, Scratch(arrangement))
            try:
                watch.round(self.slice)
                self.slowest_trial = max(self.slowest_trial / 2, time.perf_counter() - began)
                entry = _Entry(name, design, arrangement, watch.timing, watch)
                if entry.time.median > self.leaders()[0].time.median or self.is_right(entry):
                    self.entries.append(entry)
            except RunError as error:
                is_size = isinstance(error, AllocationError)
                why = "there is no memory for it" if is_size else error.message
                self.notes.append(f"{name} was left out: {why}.")
            # The best plain layout stays in too, since it wins if the others only tie with it.
            leaders = self.leaders()
            simplest = next((e for e in leaders if e.design in self.plain and e.watch), None)
            for entry in leaders[_FINALISTS:]:
                entry.watch = entry.watch if entry in (self.current, simplest) else None
        return True

    def is_right(self, entry: _Entry) -> bool:
        if not entry.is_checked and entry.watch:
            if difference := self.reference.check(entry.watch.scratch):
                self.notes.append(f"{entry.name} was left out: {difference}.")
                return False
            entry.is_checked = True
        return entry.is_checked

    # The decision

    def race(self, entries: list[_Entry], seconds: float) -> None:
        times = race([entry.watch for entry in entries if entry.watch], max(seconds, 0))
        for entry, timing in zip(entries, times, strict=True):
            entry.time = timing

    def decide(self) -> None:
        finalists = [e for e in self.leaders() if e.watch and e is not self.current]
        if not finalists:
            return
        self.tell("measuring the best again")
        self.race([self.current, *finalists], min(self.left(_RACING) / 1.8, 60 * self.slice))
        finalists.sort(
            key=lambda each: each.time.median * (1 - NOISE * (each.design in self.plain))
        )
        for entry in finalists:
            if self.is_right(entry):
                self.winner = entry
                break
            self.entries.remove(entry)
        if self.winner and self.winner.time.median * (1 + NOISE) < self.current.time.median:
            # The winner of a race was lucky in it, so the claim rests on a measurement of its own.
            self.race([self.current, self.winner], min(self.left(_RACING), 40 * self.slice))
            seconds = self.left(1) / 4
            if self.best() is self.winner and self.winner.watch and seconds > self.slice:
                self.tell("looking for the cause")
                pair = (self.scratch, self.winner.watch.scratch)
                self.cause = likely_cause(*(profile(self.step, s, min(seconds, 1)) for s in pair))

    def best(self) -> _Entry:
        best = self.winner or next(entry for entry in self.leaders() if entry.is_checked)
        return best if best.time.beats(self.current.time, WORTH_HAVING) else self.current

    def result(self) -> Tuning:
        best = self.best()
        trials = {
            entry: Trial(entry.name, entry.time, tuple(entry.arrangement.values()))
            for entry in (best, *self.leaders())
        }
        return Tuning(
            trials[best],
            trials[self.current],
            tuple(trials.values()),
            len(self.costs.keys() - {entry.design for entry in self.entries}),
            "" if best is self.current else self.cause,
            (*self.notes, *self.reference.notes, *brevity_note(self.current.time)),
            {} if best is self.current else best.arrangement,
        )
