"""Tries a pass on the user's own kernels, and counts what it saves there."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from random import Random

from explorer.errors import CompileError
from explorer.homework.checking.candidates import Candidate, compiled_up_to
from explorer.homework.checking.inputs import Inputs, inputs_for
from explorer.homework.checking.judging import Judge
from explorer.homework.checking.results import Saving
from explorer.homework.checking.runs import Runnable
from explorer.homework.checking.search import Fault, Tally, has_changed
from explorer.homework.checking.subjects import Subject
from explorer.homework.editing import every_op
from explorer.interpreter import TooManyOps
from explorer.ir import Program
from explorer.passes import PIPELINE
from explorer.passes.custom import position_after

_MOST_OPS_IN_A_RUN = 50_000
_WORK_FOR_A_KERNEL = 120_000
_MOST_RUNS = 60
# A kernel that is too long to interpret has its loops cut to the first of these that is enough.
_CUTS = (40, 8, 2)


class KernelCheck:
    """The trial of one kernel. It ends with a `fault`, or else with a `saving`."""

    def __init__(self, subject: Subject, candidate: Candidate, exact: bool, tally: Tally) -> None:
        self.subject, self.candidate, self.exact, self.tally = subject, candidate, exact, tally
        self.name = subject.program.kernel.name
        self.fault: Fault | None = None

    def run(self, rng: Random) -> Saving | None:
        """Try it at the first of the pass's places where the pass changes it."""
        program, target, _, off = self.subject
        for place in self.candidate.places_by_preference:
            before = compiled_up_to(program, target, place, off)
            after = self.changed(before, place)
            if after is None:
                return None
            if has_changed(before, after):
                self.tally.changed += 1
                executed, note = self.compare(place, rng)
                return None if self.fault else self.saving(before, after, place, executed, note)
        place = self.candidate.places_by_preference[0]
        before = compiled_up_to(program, target, place, off)
        return self.saving(before, before, place, None, "The pass does not change it.")

    def changed(self, before: Program, place: str) -> Program | None:
        try:
            return self.candidate.apply(before, self.subject.target)
        except CompileError as error:
            self.fault = Fault(before, self.subject.target, place, error=error, kernel=self.name)
            return None

    def versions(self) -> Iterator[tuple[Program, str]]:
        yield self.subject.program, ""
        for most in _CUTS:
            note = f"It was run with its loops cut to {most} iterations."
            yield self.subject.cut_to(most).program, note

    def compare(self, place: str, rng: Random) -> tuple[tuple[int, int] | None, str]:
        """Look for a fault. Returns the ops that a typical call executes, and a note."""
        _, target, typical, off = self.subject
        for source, note in self.versions():
            before = compiled_up_to(source, target, place, off)
            first = Runnable(before, target).run(typical, _MOST_OPS_IN_A_RUN)
            if isinstance(first.error, TooManyOps):
                continue
            after = self.changed(before, place)
            if after is None or not has_changed(before, after):
                break
            judge = Judge(before, after, target, self.exact, _MOST_OPS_IN_A_RUN, may_race=False)
            others = itertools.islice(inputs_for(source, target, rng, thorough=False), _MOST_RUNS)
            executed = None
            for inputs in itertools.chain([typical], _on_either_data(others, typical)):
                if difference := judge.difference(inputs):
                    self.fault = Fault(before, target, place, inputs, difference, None, self.name)
                if executed is None and not any(run.error for run in judge.runs):
                    executed = judge.runs[0].machine.clock, judge.runs[-1].machine.clock
                if self.fault or judge.work > _WORK_FOR_A_KERNEL:
                    break
            self.tally.runs += judge.compared
            return executed, note if executed else "It failed on every input that was tried."
        return None, "It takes too long to interpret, so it was not run."

    def saving(
        self,
        before: Program,
        after: Program,
        place: str,
        executed: tuple[int, int] | None,
        note: str,
    ) -> Saving:
        old, new = (Counter(op.kind.name for op in every_op(each)) for each in (before, after))
        by_name = {name: new[name] - old[name] for name in old + new if new[name] != old[name]}
        without = self.ops_at_the_end(before, place)
        at_the_end = without, without if after is before else self.ops_at_the_end(after, place)
        counts = old.total(), new.total()
        return Saving(
            self.name, place, after is not before, counts, executed, at_the_end, by_name, note
        )

    def ops_at_the_end(self, program: Program, place: str) -> int:
        for step in PIPELINE[position_after(PIPELINE, place) :]:
            if step.name not in self.subject.off and (step != self.candidate.step or step.required):
                program = step.run(program, self.subject.target)
        return len(every_op(program))


def _on_either_data(others: Iterator[Inputs], typical: Inputs) -> Iterator[Inputs]:
    """Made-up data makes many kernels fail at once, so every other run has the typical data."""
    for number, inputs in enumerate(others):
        yield inputs._replace(data=typical.data) if number % 2 and inputs.numbers else inputs
