"""Tries a pass on the user's own kernels, and counts what it saves there."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from explorer.errors import ArgumentError, CompileError
from explorer.homework.checking.candidates import Candidate, compiled_up_to
from explorer.homework.checking.inputs import ZEROS, Inputs, data_for, inputs_for
from explorer.homework.checking.judging import Judge
from explorer.homework.checking.results import Saving
from explorer.homework.checking.runs import Runnable
from explorer.homework.checking.search import Fault, Tally, has_changed
from explorer.homework.editing import every_op
from explorer.inspection import Compilation, inspect
from explorer.interpreter import Data, TooManyOps
from explorer.ir import Const, Op, Program, Value, const, ops
from explorer.ir.arithmetic import fit
from explorer.ir.queries import is_parallel
from explorer.kernels import Kernel, Translated
from explorer.language import describe
from explorer.passes import PIPELINE, Target
from explorer.passes.custom import position_after
from explorer.passes.rewriter import Results, Rewriter
from explorer.sandbox import recording_of
from explorer.typeir import i32

_MOST_OPS_IN_A_RUN = 50_000
_WORK_FOR_A_KERNEL = 120_000
_MOST_RUNS = 60
# A kernel that is too long to interpret has its loops cut to the first of these that is enough.
_CUTS = (40, 8, 2)


class Given(NamedTuple):
    """A kernel as the front end made it, and the inputs of a typical call."""

    program: Program
    target: Target
    inputs: Inputs


def givens_of(thing: Any) -> list[Given]:
    """A kernel or a compilation of one, or each kernel that a step or a recording launches."""
    if isinstance(thing, Kernel) or isinstance(getattr(thing, "__func__", None), Kernel):
        thing = inspect(thing)
    if isinstance(thing, Compilation):
        program, target = thing.plan
        ones = tuple(fit(1, param.type) for param in program.kernel.body.params)
        return [Given(program, target, Inputs(ones, data_for(program, target, ZEROS)))]
    if isinstance(thing, str | tuple | list | int | float):
        raise ArgumentError(
            f"`check_pass` takes kernels after the pass, not {describe(thing)}",
            help="for a kernel with its arguments, give `ex.record(kernel, *arguments)`",
        )
    recording, found = recording_of(thing, (), {}, "check_pass"), {}
    for launch in recording.launches:
        if isinstance(launch.source, Translated) and launch.source not in found:
            (program, target), storages = launch.source.plan()
            arrays = [array for _, array in launch.call.arrays]
            data = Data.over([recording.start.get(each, each) for each in storages], arrays)
            found[launch.source] = Given(
                program, target, Inputs(tuple(launch.numbers), data.copy())
            )
    return list(found.values())


class KernelCheck:
    """The trial of one kernel. It ends with a `fault`, or else with a `saving`."""

    def __init__(self, given: Given, candidate: Candidate, exact: bool, tally: Tally) -> None:
        self.given, self.candidate, self.exact, self.tally = given, candidate, exact, tally
        self.name = given.program.kernel.name
        self.fault: Fault | None = None

    def run(self, rng: Random) -> Saving | None:
        """Try it at the first of the pass's places where the pass changes it."""
        program, target, _ = self.given
        for place in self.candidate.places_by_preference:
            before = compiled_up_to(program, target, place)
            after = self.changed(before, place)
            if after is None:
                return None
            if has_changed(before, after):
                self.tally.changed += 1
                executed, note = self.compare(place, rng)
                return None if self.fault else self.saving(before, after, place, executed, note)
        place = self.candidate.places_by_preference[0]
        before = compiled_up_to(program, target, place)
        return self.saving(before, before, place, None, "The pass does not change it.")

    def changed(self, before: Program, place: str) -> Program | None:
        try:
            return self.candidate.apply(before, self.given.target)
        except CompileError as error:
            self.fault = Fault(before, self.given.target, place, error=error, kernel=self.name)
            return None

    def versions(self) -> Iterator[tuple[Program, str]]:
        yield self.given.program, ""
        for most in _CUTS:
            short = self.given.program.rewritten(_Cutter(most).function)
            yield short, f"It was run with its loops cut to {most} iterations."

    def compare(self, place: str, rng: Random) -> tuple[tuple[int, int] | None, str]:
        """Look for a fault. Returns the ops that a typical call executes, and a note."""
        _, target, typical = self.given
        for source, note in self.versions():
            before = compiled_up_to(source, target, place)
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
            if step is not self.candidate.step or step.required:
                program = step.run(program, self.given.target)
        return len(every_op(program))


def _on_either_data(others: Iterator[Inputs], typical: Inputs) -> Iterator[Inputs]:
    """Made-up data makes many kernels fail at once, so every other run has the typical data."""
    for number, inputs in enumerate(others):
        yield inputs._replace(data=typical.data) if number % 2 and inputs.numbers else inputs


class _Cutter(Rewriter):
    """A rewriter that ends each `for` early, and makes an `each` a `for` over its first cells."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self.most = most

    def visit(self, op: Op) -> Results:
        if op.kind is ops.EACH:
            self.corner(op, ())
            return ()
        if op.kind is not ops.FOR:
            return None
        begin, end, *carried = op.operands
        is_outer = is_parallel(op) and any(map(is_parallel, op.regions[0].ops))
        most = min(self.most, 3) if is_outer else self.most
        if isinstance(begin, Const) and isinstance(end, Const):
            end = const(min(end.value, begin.value + most), i32)
        else:
            end = self.op(ops.MIN, end, self.plus(begin, most))
        return self.keep(op._replace(operands=(begin, end, *carried)))

    def corner(self, op: Op, index: Sequence[Value]) -> None:
        symbol, (body,), axis = op.attr.target, op.regions, len(index)
        if axis == symbol.ndim:
            self.inline(body, index)
            return
        most = self.most if axis == symbol.ndim - 1 else min(self.most, 3)
        begin = symbol.origin[axis]
        self.loop(
            begin,
            begin + min(most, symbol.shape[axis]),
            lambda counter: self.corner(op, (*index, counter)),
            attr=op.attr._replace(target=None),
            name=body.params[axis].name,
        )
