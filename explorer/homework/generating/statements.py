"""Writes random statements of every kind, with the branches and loops that hold others."""

from __future__ import annotations

from collections.abc import Callable

from explorer.homework.generating.accesses import ON_LISTS, AccessWriter
from explorer.homework.generating.expressions import makers
from explorer.ir import (
    Local,
    Loop,
    OpDef,
    Value,
    const,
    ops,
)
from explorer.typeir import i32, u1, u64

# What to write for a pass that speaks of an op which lowering makes.
_COMES_FROM = {
    ops.LOAD: ops.READ,
    ops.STORE: ops.WRITE,
    ops.MODIFY: ops.UPDATE,
    ops.SLOT: ops.SET,
    ops.CHUNKS: ops.EACH,
    ops.WARN: ops.CHECK,
}
_ON_CELLS = (ops.ACTIVATE, ops.DEACTIVATE, ops.IS_ACTIVE, *ON_LISTS)
_USUAL = (ops.READ, ops.WRITE, ops.READ, ops.WRITE, ops.UPDATE, ops.GET, ops.SET, ops.IF, ops.FOR)
_RARER = (ops.CHECK, ops.PRINT, ops.RANDOM, ops.CALL, ops.COMBINE, ops.WHILE, ops.EACH)


class Writer(AccessWriter):
    """A writer of any statement. Nearly half are of kinds that the pass speaks of."""

    def statement(self) -> None:
        pure = makers(self.data.type)
        possible = (*_USUAL, *_RARER, *_ON_CELLS, *pure, *makers(u1))
        sources = [_COMES_FROM.get(kind, kind) for kind in self.vocabulary.kinds]
        spoken = [kind for kind in sources if kind in possible]
        usual = [*_USUAL * 2, *_RARER, self.rng.choice(_ON_CELLS), *self.rng.sample(pure, 4)]
        kind = self.favouring(spoken, usual, 0.45)
        if kind.effect == "pure":
            type = self.data.type if kind in pure else u1
            self.observe(self.computed(kind, type, self.rng.randint(1, 2)))
        elif (value := self.writer_of(kind)()) is not None:
            self.observe(value)

    def writer_of(self, kind: OpDef) -> Callable[[], Value | None]:
        writers: dict[OpDef, Callable[[], Value | None]] = {
            ops.READ: self.read,
            ops.UPDATE: self.update,
            ops.GET: self.get,
            ops.SET: self.set,
            ops.COMBINE: self.combine,
            ops.CHECK: self.check,
            ops.PRINT: self.print,
            ops.RANDOM: lambda: self.builder.value(ops.RANDOM, (), u64),
        }
        if self.depth < 2:
            writers |= {ops.IF: self.branch, ops.FOR: self.loop, ops.WHILE: self.while_loop}
        if not self.own:
            writers |= {ops.CALL: self.call} | dict.fromkeys(_ON_CELLS, lambda: self.on_cell(kind))
        if not self.depth:
            writers[ops.EACH] = self.parallel_loop
        return writers.get(kind, self.write)

    # Branches and loops

    def block(self, least: int = 1, counter: Value | None = None, yields: int = 0) -> list[Value]:
        """Fill a region."""
        self.depth += 1
        self.counters = [*self.counters, counter] if counter else self.counters
        for _ in range(self.rng.randint(least, 2)):
            self.statement()
        values = [self.value(self.data.type, self.rng.randint(0, 2)) for _ in range(yields)]
        self.counters = [each for each in self.counters if each is not counter]
        self.depth -= 1
        return values

    def branch(self) -> Value | None:
        count = self.rng.choice([0, 0, 1])
        results = self.builder.branch(
            self.condition(),
            lambda: self.block(least=0 if count else self.rng.choice([0, 1, 1, 1]), yields=count),
            lambda: self.block(least=0, yields=count) if count or self.chance(0.5) else [],
        )
        return results[0] if results else None

    def loop(self) -> Value | None:
        b, type = self.builder, self.data.type
        starts = [self.leaf(type) for _ in range(self.rng.choice([0, 0, 1, 1, 2]))]

        def body(counter: Value, *carried: Value) -> list[Value]:
            new = self.block(0 if carried else 1, counter, len(carried))
            if len(carried) == 2 and self.chance(0.5):
                return [carried[1], carried[0] if self.chance(0.5) else new[0]]
            if carried and self.chance(0.6):
                new[0] = b.op(ops.TABLE[self.combiner()], carried[0], new[0])
            return new

        begin = self.favouring(
            [const(0, i32)], [const(1, i32), const(-2, i32), self.small_argument("i")]
        )
        results = b.loop(begin, self.bound(), body, starts, name="k")
        return self.rng.choice(results) if results else None

    def while_loop(self) -> Value:
        b, end = self.builder, self.bound()

        def body(count: Value) -> list[Value]:
            self.block(counter=count)
            return [b.op(ops.ADD, count, 1)]

        return b.repeat(lambda count: b.op(ops.LT, count, end), body, [const(0, i32)])[0]

    def sweep(self) -> None:
        """A parallel loop that works only on the cells of one colour, as in red and black."""
        b, colours = self.builder, self.rng.choice([2, 2, 3, 4])
        shift = self.small_argument("i")
        wanted = self.rng.choice([const(0, i32), const(1, i32), self.small_argument("j")])
        self.shared = set(b.in_scope)

        def on_cell(counter: Value) -> None:
            self.own, self.depth, self.counters = counter, 1, [counter]
            self.rng.choice([self.write, self.update])()
            self.own, self.depth, self.counters = None, 0, []

        def body(counter: Value) -> None:
            colour = b.op(ops.MOD, b.op(ops.ADD, counter, shift), colours)
            b.when(b.op(ops.EQ, colour, wanted), lambda: on_cell(counter))

        end = self.favouring([const(self.data.size, i32)], [self.bound()])
        b.loop(self.rng.choice([0, 1]), end, body, (), Loop(parallel=True), "m")
        self.shared = set()

    def parallel_loop(self) -> Value | None:
        b, data = self.builder, self.data
        sum_ = b.variable("sum", Local(data.type)) if self.chance(0.3) else None
        self.shared = set(b.in_scope)

        def body(counter: Value) -> None:
            self.own = counter
            self.block(counter=counter)
            if self.chance(0.5):
                self.depth, self.counters = 1, [counter]
                self.rng.choice([self.write, self.update, self.combine if sum_ else self.write])()
            self.own, self.depth, self.counters = None, 0, []

        loop = Loop(parallel=True)
        if self.chance(0.5 if data.kind == "bitmasked" else 0.2):
            b.loop(0, self.favouring([const(data.size, i32)], [self.bound()]), body, (), loop, "m")
        else:
            over = loop._replace(
                target=self.rng.choice([self.source, self.source, data.y, data.sparse])
            )
            b.emit(ops.EACH, attr=over, regions=[b.region([Value(i32, "m")], body)])
        self.shared = set()
        return b.read_variable(sum_, data.type) if sum_ else None
