"""Dataflow analysis: facts are passed along a program, round after round, until none changes.

An analysis is three things: the fact to `start` from, how a step changes a fact (`transfer`), and
how the facts of paths that meet are combined (`join`). A path that no fact has come along yet is
left out of the join, so no analysis needs a special "not known yet" of its own.
"""

from __future__ import annotations

import copy
import functools
import operator
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import ArgumentError, CompileError
from explorer.homework.editing import program_of
from explorer.homework.flow_graphs import Step, steps_of
from explorer.ir import Op, Program, Value, value_names
from explorer.passes.watchdog import watched

MOST_ROUNDS = 100
_LARGEST_FACT = 4 << 20  # In bytes. One that doubles in each round would soon fill the memory.


class Facts(NamedTuple):
    """What holds just before a step and just after it, in the order that the program runs."""

    before: Any
    after: Any


class Dataflow(Displayable):
    """An analysis at its fixed point. Each of its `rounds` has the steps whose facts it changed."""

    def __init__(
        self,
        name: str,
        program: Program,
        steps: list[Step],
        rounds: list[dict[Step, Facts]],
        backwards: bool,
    ) -> None:
        self.name = name
        self.program = program
        self.steps = steps
        self.rounds = rounds
        self.backwards = backwards
        self._facts = {step: facts for changes in rounds for step, facts in changes.items()}
        self._places: dict[Any, Step] = {id(step.op): step for step in steps if step.op}

    def before(self, where: Op | Step | str) -> Any:
        """The fact just before an op, a step, or the one line that has this text in it."""
        return self._facts[self._step(where)].before

    def after(self, where: Op | Step | str) -> Any:
        """The fact just after it. For a branch or a loop, that is after its first line."""
        return self._facts[self._step(where)].after

    def _step(self, where: Op | Step | str) -> Step:
        if isinstance(where, Step) and where in self._facts:
            return where
        if isinstance(where, str):
            found = [step for step in self.steps if where in step.text]
            if len(found) != 1:
                raise ArgumentError(f"{len(found)} lines have `{where}` in them, and one must")
            return found[0]
        if id(where) not in self._places:
            raise ArgumentError(
                "that is not an op of the program that was analysed",
                help="take ops from `every_op(program)`: a rule may be shown a changed copy",
            )
        return self._places[id(where)]

    @cached_property
    def names(self) -> dict[Value, str]:
        """What the program's text calls each value."""
        return value_names(self.program)

    def to_pandas(self) -> Any:
        """A row for each step, with its facts as text."""
        import pandas

        rows = [
            (step.text, *(", ".join(words_for(fact, self.names)) for fact in self._facts[step]))
            for step in self.steps
            if step.text
        ]
        return pandas.DataFrame(rows, columns=["step", "before", "after"])


def words_for(fact: Any, names: dict[Value, str]) -> list[str]:
    """The members of a fact as text, with values called what the program calls them."""

    def word(thing: Any) -> str:
        if isinstance(thing, Value):
            return names.get(thing) or str(getattr(thing, "value", thing))
        if isinstance(thing, Step):
            return f"line {thing.line + 1}" if thing.line is not None else "the end of a region"
        if isinstance(thing, Op):
            return f"{thing.kind} {', '.join(map(word, thing.operands))}"
        if isinstance(thing, tuple | list):
            return f"({', '.join(map(word, thing))})"
        if isinstance(thing, set | frozenset | dict):
            return "{" + ", ".join(words_for(thing, names)) + "}"
        return str(thing)

    if isinstance(fact, dict):
        words = [f"{word(key)}: {word(value)}" for key, value in fact.items()]
    elif isinstance(fact, set | frozenset):
        words = list(map(word, fact))
    else:
        return [word(fact)]
    return sorted(words, key=lambda text: (len(text.partition(":")[0]), text))


def dataflow(
    subject: Any,
    transfer: Callable[[Step, Any], Any],
    join: Callable[[Any, Any], Any] = operator.or_,
    start: Any = frozenset(),
    backwards: bool = False,
) -> Dataflow:
    """Run an analysis of a kernel, a stage or a program to its fixed point.

    `transfer(step, fact)` gives the fact on the other side of a step. Facts are compared by `==`.
    """
    if not callable(transfer) or not callable(join):
        raise ArgumentError(
            "an analysis has two functions: `transfer(step, fact)` and `join(a, b)`"
        )
    program = program_of(subject)
    solver = _Solver(program, transfer, join, start, backwards)
    rounds = watched(solver.name, solver.solve)
    return Dataflow(solver.name, program, solver.steps, rounds, backwards)


class _Solver:
    def __init__(
        self,
        program: Program,
        transfer: Callable[[Step, Any], Any],
        join: Callable[[Any, Any], Any],
        start: Any,
        backwards: bool,
    ) -> None:
        self.program, self.steps = program, steps_of(program)
        self.transfer, self.join, self.start, self.backwards = transfer, join, start, backwards
        self.name = getattr(transfer, "__name__", "the analysis")
        self.arriving: dict[Step, Any] = {}
        self.leaving: dict[Step, Any] = {}

    def solve(self) -> list[dict[Step, Facts]]:
        rounds = [self.round()]
        while rounds[-1]:
            if len(rounds) == MOST_ROUNDS:
                raise self.never_settles(rounds)
            rounds.append(self.round())
        return rounds

    def round(self) -> dict[Step, Facts]:
        """Visit every step once, in the direction of the analysis. Returns what changed."""
        changes = {}
        for step in reversed(self.steps) if self.backwards else self.steps:
            arriving = self.joined(step.successors if self.backwards else step.predecessors)
            if step in self.arriving and arriving == self.arriving[step]:
                continue
            # It is given a copy, so that it may change a set or a dict in place.
            leaving = self.checked(self.transfer(step, copy.copy(arriving)), self.name)
            self.arriving[step], self.leaving[step] = arriving, leaving
            changes[step] = Facts(leaving, arriving) if self.backwards else Facts(arriving, leaving)
        return changes

    def joined(self, sources: list[Step]) -> Any:
        facts = [self.leaving[source] for source in sources if source in self.leaving]
        if not facts:
            return self.start
        name = getattr(self.join, "__name__", "join")
        return functools.reduce(lambda a, b: self.checked(self.join(copy.copy(a), b), name), facts)

    def checked(self, fact: Any, maker: str) -> Any:
        if fact is None:
            raise CompileError(
                f"`{maker}` returns None", help="return a fact every time, even if it is unchanged"
            )
        if sys.getsizeof(fact) > _LARGEST_FACT:
            raise CompileError(
                f"`{self.name}` never settles: its facts grow without end",
                help="keep each thing once, in a set and not in a list",
            )
        return fact

    def never_settles(self, rounds: list[dict[Step, Facts]]) -> CompileError:
        names = value_names(self.program)
        step = next(step for step in rounds[-1] if step.text)
        lines = [f"`{self.name}` has not settled after {len(rounds)} rounds"]
        lines.append(f"  before `{step.text.strip()}`")
        for number, changes in list(enumerate(rounds, 1))[-3:]:
            if step in changes:
                fact = ", ".join(words_for(changes[step].before, names))
                lines.append(f"  round {number} has {fact[:200] or 'nothing'}")
        return CompileError(
            "\n".join(lines),
            span=step.op.span if step.op else None,
            help="a fact may move only one way, and only so far: let `join` give up on what keeps "
            "changing, as by widening a range to infinity",
        )


def liveness(subject: Any) -> Dataflow:
    """The values that are live at each step: those that some path from there goes on to use."""

    def live_values(step: Step, live: frozenset[Value]) -> frozenset[Value]:
        return (live - step.defines) | step.uses

    return dataflow(subject, live_values, backwards=True)
