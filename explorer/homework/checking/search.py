"""Looks for a generated program that a pass gets wrong.

Half the programs are new. The rest are small changes to the smallest program that did something
rare: reached a line of the pass, or had an op of some kind and type rewritten.

The search stops after a fixed amount of work, not of time, so it gives the same answer every time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from random import Random
from typing import NamedTuple

from explorer.errors import CompileError
from explorer.homework.checking.candidates import Candidate, compiled_up_to
from explorer.homework.checking.inputs import Inputs, inputs_for
from explorer.homework.checking.judging import Difference, Judge
from explorer.homework.editing import every_op
from explorer.homework.generating.edges import TYPES
from explorer.homework.generating.samples import Sample, mutated, new_sample, retyped
from explorer.ir import Program, print_program
from explorer.passes import PIPELINE, Target
from explorer.passes.custom import position_after

# Work is counted in ops executed, or in what takes as long.
USUAL_WORK = 600_000
_WORK_FOR_A_NOVELTY, _WORK_FOR_ANOTHER = 3000, 250
_MOST_OPS_IN_A_RUN = 6000
_MOST_OPS_TO_MUTATE = 40
_TRIES_BETWEEN_RANKINGS = 25


class Fault(NamedTuple):
    """A program as the pass was given it, on which that raised `error` or made a `difference`."""

    before: Program
    target: Target
    place: str
    inputs: Inputs | None = None
    difference: Difference | None = None
    error: CompileError | None = None
    kernel: str | None = None  # The name of the user's kernel, if it came from one.


class Tally(Counter[str]):
    """How many programs were "tried", how many "changed", and how many "runs" were compared."""


def has_changed(before: Program, after: Program) -> bool:
    return after != before and print_program(after) != print_program(before)


class _Trial(NamedTuple):
    sample: Sample
    place: str
    size: int


class Search:
    def __init__(self, candidate: Candidate, exact: bool, seed: int, tally: Tally) -> None:
        self.candidate, self.exact, self.tally = candidate, exact, tally
        self.rng = Random(seed)
        self.work = 0
        self.times_seen: Counter[Hashable] = Counter()
        self.smallest: dict[Hashable, _Trial] = {}
        self.parents: list[_Trial] = []
        spoken = candidate.vocabulary.kinds
        is_arithmetic = bool(spoken) and all(kind.effect == "pure" for kind in spoken)
        self.shapes = ["expression"] * (16 if is_arithmetic else 2) + ["statements"] * 3 + ["loop"]

    def run(self, most_work: int) -> Fault | None:
        while self.work < most_work:
            if self.tally["tried"] % _TRIES_BETWEEN_RANKINGS == 0:
                self.choose_parents()
            trial = self.next_trial()
            if fault := self.fault_in(trial):
                return self.in_a_common_type(trial) or fault
        return None

    def choose_parents(self) -> None:
        weights = [1 / self.times_seen[feature] for feature in self.smallest]
        trials = list(self.smallest.values())
        self.parents = (
            self.rng.choices(trials, weights, k=_TRIES_BETWEEN_RANKINGS) if trials else []
        )

    def next_trial(self) -> _Trial:
        rng, vocabulary, places = self.rng, self.candidate.vocabulary, self.candidate.places
        if self.parents and rng.random() < 0.65:
            sample, place, _ = rng.choice(self.parents)
            for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
                sample = mutated(rng, vocabulary, sample)
            place = rng.choice(places) if rng.random() < 0.1 else place
        else:
            sample, place = new_sample(rng, vocabulary, rng.choice(self.shapes)), rng.choice(places)
        return _Trial(sample, place, len(every_op(sample.program)))

    def fault_in(self, trial: _Trial) -> Fault | None:
        source, place = trial.sample.program, trial.place
        target = trial.sample.data.target._replace(fast_math=self.rng.random() < 0.7)
        before = compiled_up_to(source, target, place)
        self.tally["tried"] += 1
        self.work += (6 + trial.size) * (4 + position_after(PIPELINE, place))
        features: set[Hashable] = set()
        try:
            after = self.candidate.apply(before, target, features)
        except CompileError as error:
            return Fault(before, target, place, error=error)
        is_changed = has_changed(before, after)
        if is_changed:
            features.update(_what_went(before, after))
        is_novel = self.note(features, trial)
        if not is_changed:
            return None
        self.tally["changed"] += 1
        judge = Judge(before, after, target, self.exact, _MOST_OPS_IN_A_RUN, may_race=True)
        work = _WORK_FOR_A_NOVELTY if is_novel else _WORK_FOR_ANOTHER
        try:
            for inputs in inputs_for(source, target, self.rng, thorough=is_novel):
                if difference := judge.difference(inputs):
                    return Fault(before, target, place, inputs, difference)
                if judge.work > work or not (inputs.numbers or inputs.data):
                    break
        finally:
            self.work += judge.work
            self.tally["runs"] += judge.compared
        return None

    def note(self, features: set[Hashable], trial: _Trial) -> bool:
        """Keep a trial if it is the smallest to do something. Was it the first to do anything?"""
        is_novel = not features <= self.times_seen.keys()
        # A set's order differs from one process to the next, and the search must not.
        for feature in sorted(features, key=repr) if is_novel else features:
            self.times_seen[feature] += 1
            best = self.smallest.get(feature)
            if best is None or trial.size <= best.size:
                self.smallest[feature] = trial
        return is_novel

    def in_a_common_type(self, trial: _Trial) -> Fault | None:
        """The same fault with i32 or f32, which is easier to read, if it is there too."""
        own = trial.sample.data.type
        for type in TYPES[:2] if own not in TYPES[:2] else ():
            if sample := retyped(trial.sample, own, type):
                self.times_seen.clear()  # So that it is tried thoroughly.
                if fault := self.fault_in(trial._replace(sample=sample)):
                    return fault
        return None


def _what_went(before: Program, after: Program) -> Iterable[Hashable]:
    """The kind and types of each op that a pass has replaced, removed or changed."""

    def shapes(program: Program) -> Counter[Hashable]:
        return Counter(
            (op.kind.name, *(value.type.name for value in (*op.operands[-1:], *op.results[:1])))
            for op in every_op(program)
        )

    return (shapes(before) - shapes(after)) or [("only attributes or order",)]
