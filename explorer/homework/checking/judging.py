"""Decides whether a program still does what it did before a pass changed it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from explorer.homework.checking.inputs import Inputs
from explorer.homework.checking.leeway import Nudger, Undefined, directions
from explorer.homework.checking.runs import Run, Runnable
from explorer.interpreter import TooManyOps, WildAddress
from explorer.ir import Program
from explorer.passes import Target
from explorer.runtime.memory import Array

# Setting up a run costs about as much as executing this many ops.
_WORK_TO_START, _WORK_TO_COPY_DATA, _BYTES_FOR_AN_OP = 4, 12, 4000
_WORK_TO_FIND_AN_ELEMENT = 4
NO_RACE = "no race"


class Difference(NamedTuple):
    """`what` differs, such as "the result" or "x[3]", and how."""

    what: str
    expected: Any
    got: Any


class Judge:
    """A comparer of one program with what a pass made of it.

    It counts the `work` that it has done, in ops, and the runs that were fit to be `compared`.
    A program that `may_race` has no right answer if it does.
    """

    def __init__(
        self,
        before: Program,
        after: Program,
        target: Target,
        exact: bool,
        limit: int,
        may_race: bool,
    ) -> None:
        self.before, self.after = Runnable(before, target), Runnable(after, target)
        self.target, self.exact, self.limit, self.may_race = target, exact, limit, may_race
        self.work = 0
        self.compared = 0
        self.runs: tuple[Run, ...] = ()  # The latest.

    def run(self, runnable: Runnable, inputs: Inputs, limit: int) -> Run:
        run = runnable.run(inputs, limit)
        accesses = sum(run.counts[name] for name in ("read", "write", "update"))
        self.work += _WORK_TO_START + run.machine.clock + _WORK_TO_FIND_AN_ELEMENT * accesses
        if inputs.data:
            size = sum(len(block.data) for block in inputs.data.memory.blocks.values())
            self.work += _WORK_TO_COPY_DATA + size // _BYTES_FOR_AN_OP
        return run

    def difference(self, inputs: Inputs) -> Difference | None:
        expected = self.run(self.before, inputs, self.limit)
        self.runs = (expected,)
        if isinstance(expected.error, TooManyOps | WildAddress) or (
            expected.race and self.may_race
        ):
            return None
        # A pass may make a program slower, but not without end.
        got = self.run(self.after, inputs, 50 * expected.machine.clock + 10_000)
        self.runs = expected, got
        if expected.error and got.error and self.before.is_parallel:
            # Iterations have no order, so any that can fail may be the first to.
            if not isinstance(got.error, TooManyOps | WildAddress):
                return None
        if got.race and not expected.race and not expected.error:
            return Difference(got.race, NO_RACE, "a race")
        if expected.is_plainly_like(got) or not _first_difference(expected, got, []):
            self.compared += 1
            return None
        others = self.other_right_runs(inputs)
        if others is None:
            return None
        self.compared += 1
        return _first_difference(expected, got, others)

    def other_right_runs(self, inputs: Inputs) -> list[Run] | None:
        """Runs that are rounded as differently as is allowed. None if there is no right answer."""
        runs = []
        for direction in directions():
            nudger = Nudger(self.target, self.exact, direction)
            nudged = Runnable(nudger.program(self.before.program), self.target)
            runs.append(self.run(nudged, inputs, 10 * self.limit))
            if isinstance(runs[-1].error, Undefined):
                return None
            if not nudger.nudges:
                return []
        return runs


def _first_difference(expected: Run, got: Run, others: list[Run]) -> Difference | None:
    """The first thing in which a run lies outside the spread of the right ones."""
    right, seen = expected.words(), got.words()
    for what, text in right.items():
        if seen[what] != text and all(other.words()[what] == text for other in others):
            return Difference(what, text, seen[what])
    if any(bool(run.error) != bool(expected.error) for run in (got, *others)):
        return None  # Rounding decides whether it fails.
    numbers, spreads = got.numbers(), [other.numbers() for other in others]
    for what, values in expected.numbers().items():
        if what not in numbers or numbers[what].dtype != values.dtype:
            return Difference(what, values[()], f"no {values.dtype}")
        wrong = ~_are_same(values, numbers[what])
        if wrong.any() and spreads:
            wrong &= ~_are_near(values, numbers[what], [spread[what] for spread in spreads])
        if wrong.any():
            index = tuple(np.argwhere(wrong)[0].tolist())
            name = f"{what}[{', '.join(map(str, index))}]" if index else what
            return Difference(name, values[index], numbers[what][index])
    return None


def _are_same(left: Array, right: Array) -> Array:
    """Every NaN is the same as any other, but -0.0 is not 0.0."""
    if left.dtype.kind != "f":
        return np.asarray(left == right)
    is_equal = (left == right) & (np.signbit(left) == np.signbit(right))
    return np.asarray(is_equal | (np.isnan(left) & np.isnan(right)))


def _are_near(expected: Array, got: Array, others: list[Array]) -> Array:
    varies = np.any([~_are_same(expected, other) for other in others], axis=0)
    if expected.dtype.kind != "f":
        return np.asarray(varies)
    with np.errstate(all="ignore"):
        wide = expected.astype(np.float64)
        spread = np.max([abs(other - wide) for other in others], axis=0)
        # The last rounding can swallow every nudge, and yet tip the other way for a smaller one.
        allowed = 2 * spread + np.where(wide == 0, 0, 2 * abs(np.spacing(expected)))
        is_close = (abs(got - wide) <= allowed) & (allowed > 0)
        return np.asarray(is_close | (varies & ~np.isfinite(spread)))
