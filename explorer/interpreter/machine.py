"""The interpreter: its state, its step forwards and back, and the ops that have regions.

Iterations run one after another, in the order of memory, and threads take their chunks in turn.
"""

from __future__ import annotations

import struct
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from explorer.errors import ExplorerError, RunError, counted
from explorer.interpreter.data import Data
from explorer.interpreter.frames import Frame, Values, body_of, chunk_size, has_own_streams
from explorer.interpreter.journal import Change, take_back
from explorer.interpreter.meanings import MEANINGS, evaluate
from explorer.ir import Op, OpDef, Program, Region, Value, failures, ops, streams
from explorer.ir.arithmetic import Number, fit
from explorer.ir.queries import draws_random
from explorer.passes import Target

# Told of each access to a field, array, variable or address just before it happens: the op and its
# operands' numbers.
Listener = Callable[[Op, list[Any]], None]
MOST_CALLS = 10_000  # As deep as compiled code ever goes.
# What Python makes of operands that fit an op's signature but not its meaning.
_MISFITS = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, struct.error)


class TooManyOps(RunError):
    """A program has not ended within the number of ops that it was allowed."""


class _Moment(NamedTuple):
    """The state just before an op, and what that op then changed."""

    frame: Frame
    position: int
    clock: int
    stream: int
    random_state: int
    printed: int
    changes: list[Change]


class Interpreter:
    """One call of a program on `data`, which it changes. It stands before `op`, the next to run.

    `clock` is the number of ops executed, and `counts` has them by name. The last `undoable`
    steps can be taken back, if the data has bytes. `results` is None until the end.
    """

    def __init__(
        self,
        program: Program,
        target: Target,
        data: Data,
        numbers: Sequence[Number] = (),
        listener: Listener | None = None,
        undoable: int = 1,
    ) -> None:
        self.program = program
        self.target = target
        self.data = data
        self.listener = listener
        self.journal = data.memory.journal
        self.functions = program.callees
        self.history: deque[_Moment] = deque(maxlen=undoable)
        self.clock = 0
        self.counts: Counter[str] = Counter()
        self.printed: list[str] = []
        self.warnings: dict[Any, ExplorerError] = {}  # One of each text, however often it comes.
        self.results: list[Any] | None = None
        self.stream = 0
        self._draws: dict[int, bool] = {}
        self._is_torn = False

        body = program.kernel.body
        if len(numbers) != len(body.params) or len(data.arrays) != len(program.arrays):
            raise RunError(
                f"`{program.kernel.name}` takes {counted(len(body.params), 'number')} and "
                f"{counted(len(program.arrays), 'array')}, "
                f"not {len(numbers)} and {len(data.arrays)}"
            )
        if self.draws(body):
            self.stream = streams.scramble(self.next_seed())
        self.frame, self.position = Frame(body, Values()), 0
        self._define(
            body.params, [fit(n, p.type) for n, p in zip(numbers, body.params, strict=True)]
        )
        self.settle()

    @property
    def op(self) -> Op | None:
        return None if self.results is not None else self.frame.region.ops[self.position]

    def look_up(self, values: Sequence[Value]) -> list[Any]:
        known = self.frame.values
        return [known[value] for value in values]

    def _define(self, values: Sequence[Value], numbers: Sequence[Any]) -> None:
        known = self.frame.values
        for value, number in zip(values, numbers, strict=True):
            self.journal.set(known, value, number)

    # Forwards and back

    def step(self) -> None:
        """Run one op. If it fails or is interrupted, it has not happened, and is still the next."""
        frame, position, data = self.frame, self.position, self.data
        op, known = frame.region.ops[position], frame.values
        changes = self.journal.changes = []
        before = self.clock, self.stream, data.random_state, len(self.printed), changes
        self.history.append(_Moment(frame, position, *before))
        self._is_torn = True
        try:
            kind, operands = op.kind, [known[value] for value in op.operands]
            self.journal.set(self.counts, kind.name, self.counts[kind.name] + 1)
            self.clock += 1
            if kind.evaluate:
                self.journal.set(known, op.results[0], evaluate(op, operands))
                self.position += 1
            elif kind in CONTROL:
                CONTROL[kind](self, op, *operands)
            else:
                self._define(op.results, MEANINGS[kind](self, op, *operands) or ())
                self.position += 1
            if self.position == len(self.frame.region.ops):
                self.settle()
        except ExplorerError as error:
            self.undo()
            error.locate(op.span)
            raise
        except _MISFITS as error:
            self.undo()
            raise RunError(
                f"this `{kind}` has no meaning for its operands", span=op.span
            ) from error
        self._is_torn = False

    def undo(self) -> None:
        """Take back the latest step in `history`."""
        self._is_torn, moment = True, self.history[-1]
        take_back(moment.changes)
        self.frame, self.position, self.clock, self.stream = moment[:4]
        self.data.random_state, self.results = moment.random_state, None
        del self.printed[moment.printed :]
        self._is_torn = False
        self.history.pop()

    def mend(self) -> None:
        """After an interrupt, take back a step that was left half done or half undone."""
        if self._is_torn:
            self.undo()

    def run(self, limit: int | None = None) -> list[Any]:
        """Run to the end, and give the results. An error comes after every open `finally`."""
        try:
            self._run_while(lambda: self.results is None, limit)
        except TooManyOps:
            raise
        except ExplorerError:
            for frame in list(self.frame.chain()):
                self._clean_up(frame, limit)
            raise
        assert self.results is not None
        return self.results

    def _run_while(self, goes_on: Callable[[], bool], limit: int | None) -> None:
        while goes_on():
            if limit is not None and self.clock >= limit:
                assert self.op
                problem = f"`{self.program.kernel.name}` has not ended after {counted(limit, 'op')}"
                raise TooManyOps(problem, span=self.op.span)
            self.step()

    def _clean_up(self, frame: Frame, limit: int | None) -> None:
        """If a failed frame is the body of a `try`, run its `finally` as a program by itself."""
        owner = frame.owner
        if owner and owner.kind is ops.TRY and frame.turn == 0:
            self.frame, self.position = Frame(owner.regions[1], frame.values), 0
            self.settle()
            self._run_while(lambda: self.results is None, limit)
            self.results = None

    # Into regions, and out of them

    def settle(self) -> None:
        """Leave each region that has no op left, until there is a next op or the program ends."""
        while self.position == len(self.frame.region.ops):
            frame = self.frame
            yields = self.look_up(frame.region.yields)
            if frame.owner is None or frame.outer is None:
                self.results = yields
                return
            self.frame, self.position = frame.outer, frame.at
            if frame.outer_stream is not None:
                self.stream = frame.outer_stream
            self._after_region(frame.owner, frame, yields)

    def _after_region(self, op: Op, ended: Frame, yields: list[Any]) -> None:
        if op.kind is ops.WHILE:
            # The test has the even turns, and the body the odd ones.
            if ended.turn % 2:
                self.enter(op, 0, yields, turn=ended.turn + 1)
            elif yields[0]:
                self.enter(op, 1, yields[1:], turn=ended.turn + 1)
            else:
                self._finish(op, yields[1:])
        elif op.kind is ops.TRY and ended.turn == 0:
            self.enter(op, 1, turn=1)
        elif op.kind in (ops.FOR, ops.EACH, ops.CHUNKS):
            self.iterate(op, ended.turns, ended.turn + 1, yields)
        else:
            self._finish(op, yields)

    def enter(
        self,
        op: Op,
        number: int,
        arguments: Sequence[Any] = (),
        turns: Sequence[Any] = (),
        turn: int = 0,
        outer_stream: int | None = None,
    ) -> None:
        """Go into one of the regions of the op that is next."""
        region, outer = body_of(op, number), self.frame
        self.frame = Frame(
            region, outer.values, op, outer, self.position, turns, turn, outer_stream, outer.calls
        )
        self.position = 0
        self._define(region.params, arguments)

    def _finish(self, op: Op, results: Sequence[Any]) -> None:
        self._define(op.results, results)
        self.position += 1

    def turns_of(self, op: Op) -> Sequence[Any]:
        """What a `for`, an `each` or a `chunks` would go over if it began now."""
        if op.kind is ops.EACH:
            binding = self.target.bound(op.attr.target)[0]
            return self.data.trees[binding.tree].active_cells(self.target.site(binding))
        begin, end = self.look_up(op.operands[:2])
        if op.kind is ops.FOR:
            return range(begin, end, op.attr.lanes)
        return range(begin, max(end, begin + 1), chunk_size(op.attr, self.target.threads)[0])

    def branch(self, op: Op, condition: int) -> None:
        self.enter(op, 0 if condition else 1)

    def begin(self, op: Op, *carried: Any) -> None:
        self.enter(op, 0, carried)

    def begin_loop(self, op: Op, *operands: Any) -> None:
        if has_own_streams(op) and self.draws(op.regions[0]):
            self.draw()
        self.iterate(op, self.turns_of(op), 0, operands[2:])

    def iterate(self, op: Op, turns: Sequence[Any], turn: int, carried: Sequence[Any]) -> None:
        """Begin a turn of a `for`, an `each` or a `chunks`, if it has that many."""
        if turn == len(turns):
            self._finish(op, carried)
            return
        if op.kind is ops.EACH:
            origin = op.attr.target.origin
            index = [entry + low for entry, low in zip(turns[turn], origin, strict=True)]
        elif op.kind is ops.FOR:
            index = [turns[turn]]
        else:
            size, threads = chunk_size(op.attr, self.target.threads)
            end = self.frame.values[op.operands[1]]
            index = [turns[turn], min(turns[turn] + size, end), turn % threads]
        outer_stream = None
        if has_own_streams(op) and self.draws(op.regions[0]):
            # The loop drew once as it began, and this gives that number again.
            outer_stream, self.stream = self.stream, streams.scramble(self.stream)
            for entry in index:
                self.stream = streams.scramble(self.stream + entry & streams.MASK)
        self.enter(op, 0, [*index, *carried], turns, turn, outer_stream)

    def call(self, op: Op, *arguments: Any) -> None:
        body, outer, outer_stream = self.functions[op.attr], self.frame, None
        if outer.calls == MOST_CALLS:
            raise failures.too_deep(op.attr.partition(".")[0], MOST_CALLS).raised(())
        if self.draws(body):
            seed = self.draw()
            outer_stream, self.stream = self.stream, seed
        self.frame = Frame(
            body, Values(), op, outer, self.position, (), 0, outer_stream, outer.calls + 1
        )
        self.position = 0
        self._define(body.params, arguments)

    # Random numbers

    def draws(self, region: Region) -> bool:
        if id(region) not in self._draws:
            self._draws[id(region)] = draws_random([region], self.functions)
        return self._draws[id(region)]

    def draw(self) -> int:
        self.stream = self.stream + streams.STEP & streams.MASK
        return streams.scramble(self.stream)

    def next_seed(self) -> int:
        self.data.random_state = self.data.random_state + streams.STEP & streams.MASK
        return self.data.random_state


# Each of these goes into a region, or on to the next op if there is nothing to run.
CONTROL: dict[OpDef, Callable[..., None]] = {
    ops.IF: Interpreter.branch,
    ops.WHILE: Interpreter.begin,
    ops.TRY: Interpreter.begin,
    ops.CALL: Interpreter.call,
    **dict.fromkeys((ops.FOR, ops.EACH, ops.CHUNKS), Interpreter.begin_loop),
}
