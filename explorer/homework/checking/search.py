"""Looks for a generated program that a pass gets wrong.

Some programs are new. The rest are small changes to the smallest program that did something rare:
that reached some instruction of the pass, or had an op of some kind rewritten. So the search first
climbs to where a rule fires, and then tries all that is near there.

It stops after a fixed amount of work, not of time, so it gives the same answer every time.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from explorer.errors import CompileError
from explorer.homework.checking.candidates import Candidate, compiled_up_to
from explorer.homework.checking.inputs import Inputs, inputs_for
from explorer.homework.checking.judging import Difference, Judge
from explorer.homework.editing import every_op
from explorer.homework.generating.edges import TYPES
from explorer.homework.generating.mutations import mutated
from explorer.homework.generating.playgrounds import LONG
from explorer.homework.generating.retyping import in_every_type, on_other_data, retyped
from explorer.homework.generating.samples import Sample, new_sample
from explorer.homework.generating.trimming import trimmed
from explorer.ir import Const, Program, ops, print_program
from explorer.ir.queries import is_parallel
from explorer.passes import PIPELINE, Target
from explorer.passes.custom import position_after

# Work is counted in ops executed, or in what takes as long.
USUAL_WORK = 750_000
_WORK_FOR_A_NOVELTY, _WORK_FOR_ANOTHER = 3000, 200
_MOST_OPS_IN_A_RUN, _MOST_OPS_IN_A_SHORT_RUN = 3000, 600
_MOST_TRIMS = 30
_SEATS = 4
_PURE = {name for name, kind in ops.TABLE.items() if kind.effect == "pure"}
_TRIES_BETWEEN_RANKINGS = 20


class Fault(NamedTuple):
    """A program as the pass was given it, on which that raised `error` or made a `difference`."""

    before: Program
    target: Target
    place: str
    inputs: Inputs | None = None
    difference: Difference | None = None
    error: CompileError | None = None
    kernel: str | None = None  # The name of the user's kernel, if it came from one.


@dataclass
class Tally:
    """How many programs were tried, how many the pass changed, and how many runs were compared."""

    tried: int = 0
    changed: int = 0
    runs: int = 0


def has_changed(before: Program, after: Program) -> bool:
    """Whether a pass has done more than copy a program."""
    if after == before:
        return False
    kinds = [[op.kind for op in every_op(each)] for each in (before, after)]
    return kinds[0] != kinds[1] or print_program(after) != print_program(before)


class _Trial(NamedTuple):
    """A sample, what the pass made of it, and what happened on the way.

    It `reached` instructions of the pass. For each op that `went` it has the name and the types.
    """

    sample: Sample
    place: str
    size: float
    target: Target
    before: Program
    after: Program | CompileError | None  # None if the pass left it alone.
    reached: dict[Hashable, None]
    went: list[tuple[str, ...]]


class Search:
    def __init__(self, candidate: Candidate, exact: bool, seed: int, tally: Tally) -> None:
        self.candidate, self.exact, self.tally = candidate, exact, tally
        self.rng = Random(seed)
        self.work = 0
        self.work_to_climb = 0
        self.times_reached: Counter[Hashable] = Counter()
        self.reachers: dict[Hashable, _Trial] = {}  # The smallest, for each instruction.
        self.ways: set[Hashable] = set()  # Of firing.
        self.firers: dict[Hashable, _Trial] = {}  # A few small ones for each way.
        self.waiting: list[tuple[Sample, str]] = []
        self.least_size: float = math.inf  # Of those that fire.
        self.well_tried: set[Hashable] = set()

    def run(self, most_work: int) -> Fault | None:
        parents: list[_Trial | None] = []
        # The climb to where a rule fires is not counted, so long as it keeps getting higher.
        while self.work < most_work + min(self.work_to_climb, 2 * most_work):
            parents = parents or self.next_parents()
            trial = (
                self.trial_of(*self.waiting.pop()) if self.waiting else self.child_of(parents.pop())
            )
            self.tally.tried += 1
            is_novel = self.remember(trial)
            if fault := self.fault_in(trial, is_novel):
                return self.in_a_common_type(trial) or fault
        return None

    def next_parents(self) -> list[_Trial | None]:
        """What the next few programs are to be made from. None stands for nothing at all."""
        rng, count = self.rng, _TRIES_BETWEEN_RANKINGS // 3
        parents: list[_Trial | None] = [None] * count
        if self.reachers:
            weights = [1 / self.times_reached[each] for each in self.reachers]
            parents += rng.choices(list(self.reachers.values()), weights, k=2 * count)
        if self.firers:
            parents += rng.choices(list(self.firers.values()), k=2 * count)
        return parents

    def child_of(self, parent: _Trial | None) -> _Trial:
        rng, candidate = self.rng, self.candidate
        if parent is None:
            shape, kind = rng.choice(candidate.shapes), rng.choice(candidate.sparse_kinds)
            sample = new_sample(rng, candidate.vocabulary, shape, kind)
            return self.trial_of(sample, rng.choice(candidate.places))
        sample = parent.sample
        for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
            sample = mutated(rng, candidate.vocabulary, sample)
        is_moved = rng.random() < 0.1
        return self.trial_of(sample, rng.choice(candidate.places) if is_moved else parent.place)

    def trial_of(self, sample: Sample, place: str) -> _Trial:
        target = sample.data.target._replace(fast_math=self.rng.random() < 0.7)
        # With this pass on, only an update in a parallel loop would ever become a `modify`.
        off = ["relax_atomics"] if self.rng.random() < 0.4 else []
        before = compiled_up_to(sample.program, target, place, off)
        size = _size(sample.program)
        self.work += round(6 + size) * (5 + position_after(PIPELINE, place))
        trial = _Trial(sample, place, size, target, before, None, {}, [])
        try:
            after = self.candidate.apply(before, target, trial.reached)
        except CompileError as error:
            return trial._replace(after=error)
        if not has_changed(before, after):
            return trial
        return trial._replace(after=after, went=_what_went(before, after))

    def remember(self, trial: _Trial) -> bool:
        """Keep a trial if it is the smallest to do something. Was it the first to do anything?"""
        if isinstance(trial.after, CompileError):
            return False
        new_code = trial.reached.keys() - self.reachers.keys()
        new_ways = set(_ways_of_firing(trial)) - self.ways
        if not self.ways and (new_code or new_ways):
            self.work_to_climb = self.work
        self.ways |= new_ways
        self.times_reached.update(trial.reached.keys())
        self.keep_if_smallest(trial)
        if new_code or new_ways:
            self.trim(trial, new_code, new_ways)
        types = tuple(each.type.name for each in trial.before.kernel.body.params[:2])
        variety = {(went, types if went[0] in _PURE else len(types)) for went in trial.went}
        is_novel = bool(new_code) or not variety <= self.well_tried
        self.well_tried |= variety
        return is_novel

    def keep_if_smallest(self, trial: _Trial) -> None:
        for instruction in trial.reached:
            self.times_reached.setdefault(instruction, 1)
            if trial.size <= self.reachers.get(instruction, trial).size:
                self.reachers[instruction] = trial
        if trial.went and trial.size < self.least_size and self.candidate.custom:
            self.least_size = trial.size
            variants = [*in_every_type(trial.sample), *on_other_data(trial.sample) * _SEATS]
            self.waiting = [(sample, trial.place) for sample in variants]
        for way in _ways_of_firing(trial):
            # The very smallest may be a dead end, such as a loop that never runs.
            seat = way, self.rng.randrange(_SEATS)
            if trial.size <= self.firers.get(seat, trial).size:
                self.firers[seat] = trial

    def trim(self, trial: _Trial, code: set[Hashable], ways: set[Hashable]) -> None:
        """Drop the ops that play no part in what is new, so that changes hit those that do."""
        for position in list(reversed(range(len(every_op(trial.sample.program)))))[:_MOST_TRIMS]:
            for sample in trimmed(trial.sample, position):
                smaller = self.trial_of(sample, trial.place)
                if isinstance(smaller.after, CompileError):
                    return
                self.keep_if_smallest(smaller)
                still_fires = not ways.isdisjoint(_ways_of_firing(smaller))
                if still_fires if ways else smaller.reached.keys() >= code:
                    trial = smaller
                    break

    def fault_in(self, trial: _Trial, thorough: bool) -> Fault | None:
        before, after, target = trial.before, trial.after, trial.target
        if after is None:
            return None
        if isinstance(after, CompileError):
            return Fault(before, target, trial.place, error=after)
        self.tally.changed += 1
        limit = _MOST_OPS_IN_A_RUN if trial.sample.data.size == LONG else _MOST_OPS_IN_A_SHORT_RUN
        judge = Judge(before, after, target, self.exact, limit, may_race=True)
        # Where there is much that is new, each novelty gets less.
        for_a_novelty = _WORK_FOR_A_NOVELTY // (1 + len(self.well_tried) // 25)
        work = max(for_a_novelty if thorough else 0, _WORK_FOR_ANOTHER)
        fault = None
        for inputs in inputs_for(trial.sample.program, target, self.rng, thorough):
            if difference := judge.difference(inputs):
                fault = Fault(before, target, trial.place, inputs, difference)
            if fault or judge.work > work or not (inputs.numbers or inputs.data):
                break
        self.work += judge.work
        self.tally.runs += judge.compared
        return fault

    def in_a_common_type(self, trial: _Trial) -> Fault | None:
        """The same fault with i32 or f32, which is easier to read, if it is there too."""
        own = trial.sample.data.type
        for type in TYPES[:2] if own not in TYPES[:2] and isinstance(trial.after, Program) else ():
            sample = retyped(trial.sample, own, type)
            if fault := sample and self.fault_in(self.trial_of(sample, trial.place), thorough=True):
                return fault
        return None


def _size(program: Program) -> float:
    """Its ops, with more for those that are slow, and less the more that its inputs can vary."""
    inside = every_op(program)
    computing = [op for op in inside if op.operands and op.kind.effect in ("pure", "nested")]
    fixed = [op for op in computing if all(isinstance(each, Const) for each in op.operands)]
    repeating = [op for op in computing if len(set(op.operands)) < len(op.operands)]
    slow = [op for op in inside if is_parallel(op) or op.kind is ops.WHILE]
    arguments = len(program.kernel.body.params)
    return len(inside) + len(fixed) + 2 * len(repeating) + 3 * len(slow) - min(arguments, 3) / 4


def _ways_of_firing(trial: _Trial) -> list[Hashable]:
    """Each kind of op that went, with the kind of storage that is about, as each has its traps."""
    if not trial.went:
        return []
    data, inside = trial.sample.data, every_op(trial.sample.program)
    traps = {data.a: "array", data.b: "array", data.sparse: "sparse"}
    storage = {traps.get(op.attr.target, "field") for op in inside if op.kind in ops.ON_ELEMENTS}
    storage |= {f"{op.attr.size} scalars" for op in inside if op.kind is ops.SLOT}
    names = dict.fromkeys(name for name, *_ in trial.went)
    return [name if name in _PURE else (name, min(storage, default="")) for name in names]


def _what_went(before: Program, after: Program) -> list[tuple[str, ...]]:
    """The name and types of each op that a pass has removed or replaced."""

    def shapes(program: Program) -> Counter[tuple[str, ...]]:
        return Counter(
            (op.kind.name, *(value.type.name for value in (*op.operands[-1:], *op.results[:1])))
            for op in every_op(program)
        )

    return list(shapes(before) - shapes(after)) or [("nothing",)]
