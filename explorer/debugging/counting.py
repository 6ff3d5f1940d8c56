"""Makes a copy of a program that counts its ops, and can halt so that the interpreter takes over.

The ops are counted a stretch at a time: a stretch is some ops that always run together. All that
the copy notes goes into one more array argument, its record. Each stretch becomes

    check clock < its deadline, or some loop's counter is outside its range
    its visits += 1
    clock += its length
    ... its ops ...

Where an iteration begins is a landing. Every value that is still in scope at some landing is stored
in the record when it is defined, so a halt there leaves all that the interpreter needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from explorer.debugging.goals import counters_of
from explorer.errors import RunError
from explorer.interpreter import chunk_size
from explorer.interpreter.frames import REPEATING, body_of, has_own_streams
from explorer.ir import (
    ARRAYS,
    PTR,
    ArrayAxis,
    ArraySymbol,
    Builder,
    Failure,
    Function,
    Local,
    Memory,
    Message,
    Op,
    Program,
    Region,
    Value,
    const,
    ops,
    walk,
)
from explorer.ir.queries import defined_values
from explorer.passes import PIPELINE, Target
from explorer.passes.rewriter import Results, Rewriter
from explorer.typeir import Scalar, f64, i32, i64, u1, u8, u64

WORD = 8
# The record's first words. `LANDING` is the stretch that the copy stands at, or else -1.
CLOCK, LANDING, LAST_LANDING_TIME, SCRATCH_NEEDED, _FIRST_FREE = range(0, 5 * WORD, WORD)
# The words of each stretch.
DEADLINE, VISITS, LAST_TIME = range(0, 3 * WORD, WORD)
_HALT = Failure(RunError, "halt", Message.of("halted"))
_RECORD = Memory("record", ARRAYS, 1)
_TRUE = const(1, u1)
# The interpreter works these out in double precision and then rounds, so the copy does too.
_ROUNDED_LATE = frozenset(
    ops.TABLE[name] for name in "muladd sin cos tan asin acos tanh exp log pow atan2".split()
)
# From a function's body down to a region: the position of each op on the way, and which region.
Path = tuple[tuple[int, int], ...]


class Stretch(NamedTuple):
    """Ops that run together: from `start` in the region at `path`. Its words are at `offset`."""

    ops: Sequence[Op]
    path: Path
    start: int
    offset: int
    is_landing: bool


class Counting(Builder):
    """The counting copy, as `program`, with the offset in its record of all that it notes.

    It takes two more arrays than the original: the record, and scratch memory.
    """

    def __init__(self, original: Program, target: Target) -> None:
        super().__init__()
        self.target = target
        self.size = _FIRST_FREE
        self.stretches: list[Stretch] = []
        self.saved: dict[Value, int] = {}
        self.variables: dict[Value, Local] = {}  # Those of the saved values that are slots.
        self.ranges: dict[Value, int] = {}  # For each loop's counter, two words.
        self.streams: dict[int, int] = {}  # For the random stream of each depth of loop.
        self.record_array, self.scratch_array = (
            ArraySymbol(len(original.arrays) + number, name, u8, 1, (), True)
            for number, name in enumerate(("record", "scratch"))
        )
        copy = original.rewritten(lambda each: self.function(each, each is original.kernel))
        copy = copy._replace(arrays=(*copy.arrays, self.record_array, self.scratch_array))
        seed_random = next(step for step in PIPELINE if step.name == "seed_random")
        seeded = seed_random.run(copy, target)
        keeper = _StreamKeeper(self, defined_values(copy.kernel.body))
        self.program = seeded.with_kernel_body(keeper.function(seeded.kernel))

    # The record

    def reserve(self, size: int) -> int:
        offset = self.size
        self.size += size + -size % WORD
        return offset

    def load(self, offset: int, type: Scalar = i64) -> Value:
        return self.value(ops.LOAD, (self.record, const(offset, i64)), type, _RECORD)

    def store(self, offset: int, value: Value | int) -> None:
        stored = value if isinstance(value, Value) else const(value, i64)
        self.emit(ops.STORE, (self.record, const(offset, i64), stored), (), _RECORD)

    def save(self, values: Sequence[Value]) -> None:
        for value in values:
            self.saved[value] = self.reserve(value.lanes * value.type.width)
            self.store(self.saved[value], self.cast(value, u64) if value.type is PTR else value)

    # Regions

    def function(self, function: Function, is_kernel: bool) -> Region:
        def body(*_: Value) -> Sequence[Value]:
            self.record = self.value(ops.DATA, (), PTR, ArrayAxis(self.record_array))
            if not is_kernel:
                self.poll(function.body.ops)
            yields = self.copy(function.body, (), None, _TRUE)
            return () if is_kernel else yields  # The interpreter always does the last ops.

        self.is_kernel, self.span = is_kernel, function.span
        return self.region(function.body.params, body)

    def is_landing_before(self, op: Op) -> bool:
        """A loop over sparse cells has a landing before it too, from which they can be listed."""
        if op.kind is not ops.EACH:
            return False
        return self.target.site(self.target.bound(op.attr.target)[0]).is_sparse

    def copy(self, region: Region, path: Path, loop: Op | None, wanted: Value) -> Sequence[Value]:
        """Emit a region's ops. `loop` is given if an iteration begins with them.

        `wanted` is whether the counters of the loops around them are all in their ranges.
        """
        holds_loop = [n for n, op in enumerate(region.ops) if _has_loop(op)]
        last_loop = holds_loop[-1] if holds_loop and self.is_kernel else -1
        if self.is_kernel and (loop or holds_loop):
            self.save(region.params)
        starts = [0] + [
            n
            for n in range(1, len(region.ops))
            if _leaves(region.ops[n - 1]) or self.is_landing_before(region.ops[n])
        ]
        for start, stop in zip(starts, [*starts[1:], len(region.ops)], strict=True):
            together = region.ops[start:stop]
            is_landing = bool(loop and start == 0) or any(map(self.is_landing_before, together[:1]))
            if together or is_landing:
                if is_landing and not self.is_kernel:
                    self.poll(together)
                lands = is_landing and self.is_kernel
                self.count(Stretch(together, path, start, self.reserve(3 * WORD), lands), wanted)
            for position, op in enumerate(together, start):
                self.span = op.span
                if op.regions:
                    self.copy_regions(op, path, position, wanted)
                elif op.kind is ops.SLOT and position < last_loop:
                    self.keep_variable(op)
                else:
                    self.copy_op(op)
                if position < last_loop and op.kind is not ops.SLOT:
                    self.save(op.results)
        return region.yields

    def count(self, stretch: Stretch, wanted: Value) -> None:
        now = self.load(CLOCK)
        if stretch.is_landing:
            self.store(LANDING, len(self.stretches))
            self.poll(stretch.ops)
        in_time = self.op(ops.LT, now, self.load(stretch.offset + DEADLINE))
        self.check(self.op(ops.OR, in_time, self.op(ops.NOT, wanted)), _HALT)
        if stretch.is_landing:
            self.store(LANDING, -1)
            self.store(LAST_LANDING_TIME, now)
        self.store(stretch.offset + VISITS, self.plus(self.load(stretch.offset + VISITS), 1))
        self.store(stretch.offset + LAST_TIME, now)
        self.store(CLOCK, self.plus(now, len(stretch.ops)))
        self.stretches.append(stretch)

    def poll(self, work: Sequence[Op]) -> None:
        # Under an `if`, it stays where it is. The back end would move it to the end of its loop.
        self.when(_TRUE, lambda: self.emit(ops.POLL, attr=len(work) + 8))

    def copy_region(self, op: Op, number: int, path: Path, wanted: Value) -> Sequence[Value]:
        if op.kind in ops.LOOPS and number == len(op.regions) - 1:
            for counter in counters_of(op):
                if counter.type is i32 and counter.lanes == 1:
                    wanted = self.op(ops.AND, wanted, self.is_in_range(counter))
        loop = op if op.kind in REPEATING and number == 0 else None
        return self.copy(body_of(op, number), path, loop, wanted)

    def copy_regions(self, op: Op, around: Path, position: int, wanted: Value) -> None:
        def inner(number: int, *params: Value) -> Sequence[Value]:
            return self.copy_region(op, number, (*around, (position, number)), wanted)

        def piece(number: Value) -> None:
            self.define_piece(op, number)
            inner(0)

        if op.kind is ops.TRY:
            # A halt must change nothing, and after a real failure the interpreter takes over.
            inner(0)
            inner(1)
        elif op.kind is ops.CHUNKS:
            self.loop(0, self.count_pieces(op), piece)
        else:
            regions = [
                self.region(each.params, partial(inner, n)) for n, each in enumerate(op.regions)
            ]
            self.add(op._replace(regions=tuple(regions)))

    def is_in_range(self, counter: Value) -> Value:
        offset = self.ranges[counter] = self.reserve(2 * WORD)
        return self.op(
            ops.WITHIN, self.cast(counter, i64), self.load(offset), self.load(offset + WORD)
        )

    def count_pieces(self, chunks: Op) -> Value:
        begin, end = (self.cast(bound, i64) for bound in chunks.operands)
        last = self.op(ops.MAX, self.plus(self.op(ops.SUB, end, begin), -1), 0)
        size, _ = chunk_size(chunks.attr, self.target.threads)
        return self.cast(self.plus(self.op(ops.FLOORDIV, last, size), 1), i32)

    def define_piece(self, chunks: Op, number: Value) -> None:
        """Define the parameters of a piece of a `chunks`, as the interpreter does."""
        size, threads = chunk_size(chunks.attr, self.target.threads)
        (first, last), (begin, end, thread) = chunks.operands, chunks.regions[0].params
        self.emit(ops.ADD, (first, self.times(number, size)), [begin])
        stop = self.op(ops.MIN, self.plus(self.cast(begin, i64), size), self.cast(last, i64))
        self.emit(ops.CAST, [stop], [end])
        self.emit(ops.MOD, (number, const(threads, i32)), [thread])

    # Other ops

    def copy_op(self, op: Op) -> None:
        if getattr(op.attr, "atomic", False):  # There is only one thread.
            op = op._replace(attr=op.attr._replace(atomic=False))
        if op.kind in ops.ON_VARIABLES and op.operands[0] in self.variables:
            self.on_kept_variable(op)
        elif op.kind is ops.SCRATCH:
            self.scratch(op)
        elif op.kind in _ROUNDED_LATE and op.result.type is not f64:
            wide = [self.cast(operand, f64) for operand in op.operands]
            if op.kind is ops.MULADD:
                exact = self.op(ops.ADD, self.op(ops.MUL, *wide[:2]), wide[2])
            else:
                exact = self.op(op.kind, *wide)
            self.emit(ops.CAST, [exact], op.results)
        elif op.kind.name not in ("poll", "warn", "pass"):
            self.add(op)

    def keep_variable(self, slot: Op) -> None:
        """A variable that is in scope at a landing lives in the record."""
        size = slot.attr.size * slot.attr.dtype.width
        self.variables[slot.result], self.saved[slot.result] = slot.attr, self.reserve(size)
        operands = self.record, const(self.saved[slot.result], i64), const(size, i64)
        self.emit(ops.ZERO, operands, (), _RECORD)

    def on_kept_variable(self, op: Op) -> None:
        slot, component, *value = op.operands
        # A wild component would spoil the record.
        self.check(self.op(ops.WITHIN, component, 0, self.variables[slot].size), _HALT)
        within = self.times(self.cast(component, i64), self.variables[slot].dtype.width)
        operands = self.record, self.plus(within, self.saved[slot]), *value
        if op.kind is ops.COMBINE:
            self.emit(ops.MODIFY, operands, op.results, _RECORD._replace(combine=op.attr.combine))
        else:
            self.emit(ops.STORE if value else ops.LOAD, operands, op.results, _RECORD)

    def scratch(self, op: Op) -> None:
        """The usual scratch memory is freed when a kernel halts, so this comes from an array."""
        (size,), array = op.operands, ArrayAxis(self.scratch_array)
        self.store(SCRATCH_NEEDED, size)
        room = self.cast(self.value(ops.SIZE, (), i32, array), i64)
        self.check(self.op(ops.LE, size, room), _HALT)
        self.emit(ops.DATA, (), op.results, array)
        self.emit(ops.ZERO, (op.result, const(0, i64), size), (), _RECORD)


def _leaves(op: Op) -> bool:
    """Whether other ops run between this one and the next."""
    return bool(op.regions) or op.kind is ops.CALL


def _has_loop(op: Op) -> bool:
    return any(each.kind in REPEATING for each in (op, *walk(*op.regions)))


class _StreamKeeper(Rewriter):
    """Notes the variables that `seed_random` has added, which are the interpreter's streams."""

    def __init__(self, counting: Counting, older: set[Value]) -> None:
        super().__init__()
        self.counting = counting
        self.older = older
        self.depth = 0

    def visit(self, op: Op) -> Results:
        if has_own_streams(op):
            self.depth += 1
            results = self.keep(op)
            self.depth -= 1
            return results
        if op.kind is ops.SET and op.operands[0] not in self.older:
            counting = self.counting
            if self.depth not in counting.streams:
                counting.streams[self.depth] = counting.reserve(WORD)
            record = self.value(ops.DATA, (), PTR, ArrayAxis(counting.record_array))
            offset = const(counting.streams[self.depth], i64)
            self.emit(ops.STORE, (record, offset, op.operands[2]), (), _RECORD)
        return None
