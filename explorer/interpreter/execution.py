"""`execute`: run a program to its end on a copy of some data, and say what came of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.errors import ExplorerError
from explorer.interpreter.data import Data
from explorer.interpreter.machine import Interpreter
from explorer.ir import Program
from explorer.ir.arithmetic import Number
from explorer.passes import Target


class Outcome(NamedTuple):
    """What a program left in its `data`, gave back and printed, and the ops that it executed.

    If it failed or ran out of ops, it has an `error` and no `results`.
    """

    data: Data
    results: list[Any] | None
    printed: str
    warnings: list[ExplorerError]
    error: ExplorerError | None
    counts: Counter[str]


def execute(
    program: Program,
    target: Target,
    data: Data | None = None,
    numbers: Sequence[Number] = (),
    limit: int | None = 1_000_000,
) -> Outcome:
    """Interpret a verified program of any stage, on a copy of `data` or else on zeros."""
    own = data.copy() if data else Data.zeros(target.layouts)
    machine = Interpreter(program, target, own, numbers)
    error = None
    try:
        machine.run(limit)
    except ExplorerError as raised:
        error = raised
    printed, warnings = "".join(machine.printed), list(machine.warnings.values())
    return Outcome(own, machine.results, printed, warnings, error, +machine.counts)
