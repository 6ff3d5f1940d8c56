"""Runs a program in the interpreter, and keeps all that could be seen of it from outside.

The interpreter takes the iterations of a parallel loop one at a time, so a missing `atomic` does no
harm there. A run therefore also looks for accesses that would race on real threads.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.homework.checking.inputs import Inputs
from explorer.homework.editing import every_op
from explorer.interpreter import Data, Frame, Interpreter, chunk_size
from explorer.ir import ArraySymbol, Op, Program, ops
from explorer.ir.queries import is_parallel
from explorer.passes import Target
from explorer.passes.custom import rewrite
from explorer.runtime.memory import Array

_READS = (ops.READ, ops.GET, ops.LOAD)
_CHANGES = (ops.WRITE, ops.UPDATE, ops.SET, ops.COMBINE, ops.STORE, ops.MODIFY, ops.SWAP)
# A real chunk would hold the whole of a small loop, and leave nothing for a second thread.
_SMALL_CHUNK = 32
_NO_DATA = Data.logical(())


class Runnable:
    """A program, made ready to be run many times."""

    def __init__(self, program: Program, target: Target) -> None:
        inside = every_op(program)
        self.target = target
        self.is_parallel = any(is_parallel(op) or op.kind is ops.CHUNKS for op in inside)
        self.program = rewrite(program, _with_small_chunks) if self.is_parallel else program

    def run(self, inputs: Inputs, limit: int) -> Run:
        _NO_DATA.random_state = 0
        data = inputs.data.copy() if inputs.data else _NO_DATA
        machine = Interpreter(self.program, self.target, data, inputs.numbers)
        races = _RaceFinder(machine) if self.is_parallel and self.target.threads > 1 else None
        machine.listener = races.listen if races else None
        error = None
        try:
            machine.run(limit)
        except ExplorerError as raised:
            error = raised
        return Run(machine, error, races.found if races else None)


def _with_small_chunks(op: Op, builder: Any) -> Any:
    if op.kind is ops.CHUNKS:
        return builder.keep(
            op._replace(attr=op.attr._replace(grain=min(op.attr.grain, _SMALL_CHUNK)))
        )
    return None


class Run:
    """What came of one run. `race` names something that two threads could touch at once."""

    def __init__(self, machine: Interpreter, error: ExplorerError | None, race: str | None) -> None:
        self.machine, self.error, self.race = machine, error, race
        self.counts: Counter[str] = machine.counts

    def words(self) -> dict[str, str]:
        """What it said."""
        error, warnings = self.error, self.machine.warnings.values()
        return {
            "the ending": f"{type(error).__name__}: {error.message}" if error else "no error",
            "what is printed": "".join(self.machine.printed),
            "the warnings": "; ".join(sorted({each.message for each in warnings})),
        }

    def numbers(self) -> dict[str, Array]:
        """What it returned, and what it left in each field and array."""
        yields, results = self.machine.program.kernel.body.yields, self.machine.results or ()
        found = {
            "the result" if len(yields) == 1 else f"result {count}": np.array(
                number, value.type.numpy
            )
            for count, (value, number) in enumerate(zip(yields, results, strict=False), 1)
        }
        return found | self.data()

    def data(self) -> dict[str, Array]:
        program, data, found = self.machine.program, self.machine.data, {}
        for name, components in data.places().items():
            found[name] = data.to_numpy(name)
            if components[0][1].is_sparse:
                active = np.zeros(components[0][1].shape, np.bool_)
                for index in data.active(name):
                    active[index] = True
                found[f"the activity of {name}"] = active
        return found | {each.name: data.arrays[each.position] for each in program.arrays}

    def is_plainly_like(self, other: Run) -> bool:
        """Whether the two agree bit for bit. This is the usual case, and is quick to see."""
        ours, theirs = self.machine, other.machine
        return (
            repr(ours.results) == repr(theirs.results)
            and self.words() == other.words()
            and _bytes_of(ours.data) == _bytes_of(theirs.data)
        )


def _bytes_of(data: Data) -> list[bytes]:
    return [bytes(block.data) for block in data.memory.blocks.values()]


class _RaceFinder:
    """A listener that finds a cell which one thread changes plainly while another touches it."""

    def __init__(self, machine: Interpreter) -> None:
        self.machine = machine
        self.found: str | None = None
        # For each cell, in each run of a loop: which threads have touched it.
        self.touched: dict[Hashable, set[int]] = {}
        self.changed_plainly: set[Hashable] = set()
        self.kept: list[Any] = []  # What is known by its id, and so must stay alive.

    def listen(self, op: Op, operands: Sequence[Any]) -> None:
        if self.found or not (op.kind in _READS or op.kind in _CHANGES):
            return
        is_atomic = getattr(op.attr, "atomic", False) and not getattr(op.attr, "exclusive", False)
        for frame, thread in self.threads():
            name, cell = self.cell(op, operands)
            key = id(frame.outer), frame.at, cell  # One loop ends before the next begins.
            self.kept.append(frame)
            self.touched.setdefault(key, set()).add(thread)
            if op.kind in _CHANGES and op.kind is not ops.SWAP and not is_atomic:
                self.changed_plainly.add(key)
            if len(self.touched[key]) > 1 and key in self.changed_plainly:
                self.found = name

    def threads(self) -> list[tuple[Frame, int]]:
        """Who is running: a chunk's thread, or else an iteration of each parallel loop."""
        found = []
        for frame in self.machine.frame.chain():
            if frame.owner and frame.owner.kind is ops.CHUNKS:
                count = chunk_size(frame.owner.attr, self.machine.target.threads)[1]
                return [(frame, frame.turn % count)]
            if frame.owner and is_parallel(frame.owner):
                found.append((frame, frame.turn))
        return found

    def cell(self, op: Op, operands: Sequence[Any]) -> tuple[str, Hashable]:
        if op.kind in ops.ON_VARIABLES:
            self.kept.append(operands[0])
            return op.operands[0].name or "a variable", ("variable", id(operands[0]), operands[1])
        if op.kind not in ops.ON_ELEMENTS:
            return op.attr.label, operands[0] + operands[1]
        symbol = op.attr.target
        place = tuple(operands[: 1 + symbol.ndim])
        if isinstance(symbol, ArraySymbol):
            return symbol.name, (
                "array",
                symbol.position if symbol.same_as is None else symbol.same_as,
                place,
            )
        return symbol.name, ("field", symbol.position, place)
