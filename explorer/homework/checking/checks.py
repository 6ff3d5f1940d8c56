"""`check_pass` itself: the search, then the given kernels, and a report of what was found."""

from __future__ import annotations

from random import Random
from typing import Any

from explorer.errors import ArgumentError
from explorer.homework.checking.candidates import Candidate
from explorer.homework.checking.given import KernelCheck
from explorer.homework.checking.judging import Judge
from explorer.homework.checking.results import Counterexample, PassCheck, Saving
from explorer.homework.checking.runs import Runnable
from explorer.homework.checking.search import USUAL_WORK, Fault, Search, Tally
from explorer.homework.checking.shrinking import shrunk
from explorer.homework.checking.subjects import subjects_of
from explorer.homework.editing import every_op
from explorer.ir import ArrayAxis, Memory, Program, print_lines, value_names
from explorer.passes import Target
from explorer.passes.watchdog import Watchdog

_MOST_EFFORT = 1000
_MOST_OPS_IN_A_RUN = 100_000


def check_pass(
    rule_or_pass: Any,
    /,
    *kernels: Any,
    after: str | None = None,
    exact: bool = True,
    effort: float = 1,
    seed: int = 0,
) -> PassCheck:
    """Try a rule or a pass on generated programs and on these kernels, and compare what they do.

    It is tried `after` one pass, or else at several places. Unless `exact`, it may round floats
    differently. The search takes a few seconds times `effort`, and one `seed` gives one answer.
    """
    if not isinstance(effort, int | float) or not 0 <= effort <= _MOST_EFFORT:
        raise ArgumentError(f"`effort` is a number from 0 to {_MOST_EFFORT:,}, not {effort!r}")
    if not isinstance(seed, int):
        raise ArgumentError(f"`seed` is a whole number, not {seed!r}")
    with Watchdog() as watchdog:
        candidate, tally = Candidate(rule_or_pass, after, watchdog), Tally()
        savings: list[Saving] = []
        subjects = [each for kernel in kernels for each in subjects_of(kernel)]
        fault = Search(candidate, exact, seed, tally).run(round(effort * USUAL_WORK))
        for subject in subjects:
            if fault is None:
                tally.tried += 1
                check = KernelCheck(subject, candidate, exact, tally)
                savings += filter(None, [check.run(Random(seed))])
                fault = check.fault
        found = fault and _counterexample(shrunk(fault, candidate, exact), candidate)
    places = tuple(candidate.places_by_preference)
    counts = tally.tried, tally.changed, tally.runs
    return PassCheck(candidate.name, found, () if found else tuple(savings), places, *counts)


def _counterexample(fault: Fault, candidate: Candidate) -> Counterexample:
    before, target, place, inputs, difference, error, kernel = fault
    named = _names_of_data(before, target)
    if error or not inputs or not difference:
        text = _text(before, named)
        return Counterexample(
            text, None, {}, "the pass", "a program", error, place, before, error, kernel
        )
    after = candidate.apply(before, target)
    named |= _names_of_data(after, target)
    names = value_names(before)
    given: dict[str, Any] = {
        names[param]: param.type.numpy.type(number)
        for param, number in zip(before.kernel.body.params, inputs.numbers, strict=True)
    }
    untouched = Runnable(before, target).run(inputs, limit=0)
    given |= {name: values for name, values in untouched.data().items() if name in named}
    loosely = Judge(before, after, target, False, _MOST_OPS_IN_A_RUN, may_race=False)
    is_only_rounding = loosely.difference(inputs) is None and loosely.compared > 0
    texts = _text(before, named), _text(after, named)
    return Counterexample(*texts, given, *difference, place, before, None, kernel, is_only_rounding)


def _names_of_data(program: Program, target: Target) -> set[str]:
    """The fields and arrays that a program's ops touch."""
    names = set()
    for op in every_op(program):
        if symbol := getattr(op.attr, "target", None):
            names.add(symbol.name)
        elif isinstance(op.attr, ArrayAxis):
            names.add(op.attr.array.name)
        elif isinstance(op.attr, Memory) and op.attr.area[0] >= 0:
            names.add(getattr(target.site(op.attr.area).node, "field_name", op.attr.label))
    return names


def _text(program: Program, named: set[str]) -> str:
    """A program's text, without the fields that it has no use for, or its errors' advice."""
    lines, idle = print_lines(program), [each.name not in named for each in program.symbols]
    kept = [line for at, line in enumerate(lines) if not (at < len(idle) and idle[at])]
    texts = [
        line.text.partition("  {help=")[0] if line.role == "message" else line.text for line in kept
    ]
    return "\n".join(texts).strip()
