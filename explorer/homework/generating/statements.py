"""Writes random statements: accesses, variables, checks, prints, calls, branches and loops.

A program keeps to two fields and a few indices, so that its accesses often meet. A parallel loop
is written not to race: it reads `x`, writes at its own index, and only adds to what it shares.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

from explorer.errors import KernelAssertionError
from explorer.homework.generating.expressions import ExpressionWriter, arity, makers
from explorer.homework.generating.playgrounds import SHORT, Playground
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import (
    PTR,
    Access,
    ArraySymbol,
    Failure,
    Local,
    Loop,
    Message,
    OpDef,
    Value,
    const,
    ops,
)
from explorer.passes.custom import RuleBuilder
from explorer.typeir import Scalar, i32, u1, u64

# What to write for a pass that speaks of an op which lowering makes.
_COMES_FROM = {
    ops.LOAD: ops.READ,
    ops.STORE: ops.WRITE,
    ops.MODIFY: ops.UPDATE,
    ops.SLOT: ops.SET,
    ops.CHUNKS: ops.EACH,
    ops.WARN: ops.CHECK,
}
_ON_CELLS = (ops.ACTIVATE, ops.DEACTIVATE, ops.IS_ACTIVE)
_USUAL = (ops.READ, ops.WRITE, ops.READ, ops.WRITE, ops.UPDATE, ops.GET, ops.SET, ops.IF, ops.FOR)
_RARER = (ops.CHECK, ops.PRINT, ops.RANDOM, ops.CALL, ops.COMBINE, ops.WHILE, ops.EACH)
_COMBINERS = (ops.ADD, ops.ADD, ops.ADD, ops.MIN, ops.MAX, ops.MUL, ops.AND, ops.OR, ops.XOR)


class Writer(ExpressionWriter):
    """A writer of statements on a playground. The kernel is to return what is `returned`."""

    def __init__(
        self, rng: Random, vocabulary: Vocabulary, builder: RuleBuilder, data: Playground
    ) -> None:
        super().__init__(rng, vocabulary, builder, data.type)
        self.data = data
        others = [[data.y], [data.total], [data.grid], [data.vector], [data.sparse]]
        self.targets: list[Any] = [data.x, *rng.choice(others)]
        if self.chance(0.3):
            self.targets = rng.choice([[data.a, data.b], [data.a, data.b], self.targets[1:]])
        self.spoken = [_COMES_FROM.get(kind, kind) for kind in vocabulary.kinds]
        self.indices: list[Value] = []  # Those that it has used.
        self.returned: list[Value] = []
        self.is_pure = False  # Whether to write nothing but arithmetic.
        self.depth = 0  # How many regions we are in.
        self.counters: list[Value] = []  # Of the loops that we are in.
        self.own: Value | None = None  # That of the parallel one.
        self.shared: set[Value] = set()  # What was in scope when it began.

    # Values

    def leaf(self, type: Scalar) -> Value:
        if type is self.data.type and not self.is_pure and self.chance(0.5 if self.own else 0.2):
            return self.get() if self.variables() and self.chance(0.4) else self.read()
        return super().leaf(type)

    def element(self) -> Value:
        """A value to store."""
        return self.value(self.data.type, self.rng.choice([0, 1, 2, 3] if self.own else [0, 0, 1]))

    def small_argument(self, names: str) -> Value:
        name = self.rng.choice(names)
        found = [each for each in self.arguments if each.name == name and each.type is i32]
        return found[0] if found else self.new_argument(i32, name)

    def index(self) -> Value:
        usable = [v for v in self.indices if self.builder.can_use(v) or v in self.arguments]
        self.indices.append(
            self.rng.choice(usable) if usable and self.chance(0.5) else self.new_index()
        )
        return self.indices[-1]

    def new_index(self) -> Value:
        if self.counters and self.chance(0.5):
            return self.rng.choice(self.counters)
        if self.chance(0.45):
            return const(self.rng.choice([0, 0, 0, 1]), i32)
        index = self.small_argument("iij")
        return self.builder.op(ops.ADD, index, 1) if self.chance(0.1) else index

    def bound(self) -> Value:
        """Where a loop ends. It may well run no times, or once."""
        if self.chance(0.5):
            return self.small_argument("n")
        return const(self.rng.choice([0, 1, 2, 3, SHORT]), i32)

    def condition(self) -> Value:
        if self.own and self.chance(0.6):
            edge = self.rng.choice([0, 1, 2, self.data.size - 2, self.data.size - 1])
            return self.builder.op(
                self.rng.choice([ops.LT, ops.LE, ops.GT, ops.GE]), self.own, edge
            )
        return self.value(u1, self.rng.choice([0, 1, 1, 2]))

    def observe(self, value: Value) -> None:
        """Make a value show in what the kernel does. A few are left to be dead code."""
        if self.chance(0.1):
            return
        if not self.depth:
            self.returned.append(value)
        elif value.type is self.data.type and (self.own or self.chance(0.5)):
            self.write(value)
        else:
            self.builder.emit(ops.PRINT, [value], (), Message.of("", "\n"))

    # Statements

    def statement(self) -> None:
        pure = makers(self.data.type)
        possible = (*_USUAL, *_RARER, *_ON_CELLS, *pure, *makers(u1))
        spoken = [kind for kind in self.spoken if kind in possible]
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

    def place(self, target: Any, index: Callable[[], Value]) -> list[Value]:
        """The operands that name an element."""
        component = self.rng.randrange(3) if target.element_shape else 0
        return [const(component, i32), *(index() for _ in range(target.ndim))]

    def near_own(self) -> Value:
        """An index that a stencil or a gather might use."""
        assert self.own
        b, size = self.builder, self.data.size
        if self.chance(0.6):
            return self.rng.choice(self.counters)
        moved = b.op(ops.ADD, self.own, self.rng.choice([-2, -1, 1, 2]))
        if self.chance(0.5):
            return b.op(ops.MAX, b.op(ops.MIN, moved, size - 1), 0)
        return b.op(ops.MOD, moved, size) if self.chance(0.8) else moved

    def read(self) -> Value:
        target = self.data.x if self.own else self.rng.choice(self.targets)
        place = self.place(target, self.near_own if self.own else self.index)
        return self.builder.value(ops.READ, place, self.data.type, Access(target))

    def write(self, value: Value | None = None) -> None:
        data, own = self.data, self.own
        if own and not value and self.chance(0.3):
            self.write_vector(own)
            return
        target = self.rng.choice([data.y, data.y, data.vector, data.a] if own else self.targets)
        operands = [*self.place(target, lambda: own or self.index()), value or self.element()]
        self.builder.emit(ops.WRITE, operands, (), Access(target))

    def write_vector(self, index: Value) -> None:
        """Do one thing to every component, as `v[i] *= p` does."""
        b, type, access = self.builder, self.data.type, Access(self.data.vector)
        kind = self.rng.choice([ops.ADD, ops.SUB, ops.MUL]) if type is not u1 else ops.XOR
        places, other = [(const(n, i32), index) for n in range(3)], self.element()
        new = [b.op(kind, b.value(ops.READ, place, type, access), other) for place in places]
        for place, value in zip(places, new, strict=True):
            b.emit(ops.WRITE, (*place, value), (), access)

    def combiner(self) -> str:
        kinds = [kind for kind in _COMBINERS if arity(kind, self.data.type)]
        return kinds[0].name if self.own and self.chance(0.7) else self.rng.choice(kinds).name

    def update(self) -> Value | None:
        b, data, own = self.builder, self.data, self.own
        target = self.rng.choice([data.total, data.grid, data.y] if own else self.targets)

        def index() -> Value:
            if not own:
                return self.index()
            return own if target is data.y else b.op(ops.AND, own, self.rng.choice([0, 1, 3]))

        operands = [*self.place(target, index), self.element()]
        old = b.value(ops.UPDATE, operands, data.type, Access(target, self.combiner(), atomic=True))
        return None if own or self.chance(0.5) else old

    def on_cell(self, kind: OpDef) -> Value | None:
        self.targets = [self.data.sparse]
        results = [Value(u1)] if kind is ops.IS_ACTIVE else []
        self.builder.emit(kind, [self.index()], results, Access(self.data.cells))
        return results[0] if results else None

    def variables(self) -> list[Value]:
        return [slot for slot in self.known(PTR) if slot not in self.shared]

    def part_of(self, slots: list[Value]) -> list[Value]:
        """One of these variables, or a new one, and a component of it."""
        if not slots or self.chance(0.1):
            shape = (2,) if self.chance(0.25) else ()
            slots = [self.builder.variable("t", Local(self.data.type, shape))]
        return self.part_in(self.rng.choice(slots))

    def part_in(self, slot: Value) -> list[Value]:
        declared = self.builder.definition(slot)
        assert declared
        if declared.attr.size > 1 and self.chance(0.4):
            return [slot, self.builder.op(ops.AND, self.index(), 1)]
        return [slot, const(self.rng.randrange(declared.attr.size), i32)]

    def get(self) -> Value:
        return self.builder.value(ops.GET, self.part_of(self.variables()), self.data.type)

    def set(self) -> None:
        self.builder.emit(ops.SET, [*self.part_of(self.variables()), self.element()])

    def combine(self) -> None:
        operands = [*self.part_of(self.known(PTR)), self.element()]
        access = Access(None, self.combiner(), atomic=True)
        self.builder.value(ops.COMBINE, operands, self.data.type, access)

    def check(self) -> None:
        message = Message.of(f"assertion {self.rng.choice('AB')} failed")
        self.builder.check(self.condition(), Failure(KernelAssertionError, "assert", message))

    def print(self) -> None:
        text = self.rng.choice(["", "", "here "])
        self.builder.emit(ops.PRINT, [self.element()], (), Message.of(text, "\n"))

    def call(self) -> Value | None:
        target = self.rng.choice(self.targets)
        target = self.data.x if isinstance(target, ArraySymbol) else target
        operands = [*self.place(target, self.index), self.element()]
        old = self.builder.value(ops.CALL, operands, self.data.type, f"swap_{target.name}")
        return old if self.chance(0.5) else None

    # Branches and loops

    def block(self, least: int = 1, counter: Value | None = None, yields: int = 0) -> list[Value]:
        """Fill a region."""
        self.depth += 1
        self.counters += [counter] if counter else []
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

        begin = self.favouring([const(0, i32)], [const(1, i32), self.small_argument("i")])
        results = b.loop(begin, self.bound(), body, starts, name="k")
        return self.rng.choice(results) if results else None

    def while_loop(self) -> Value:
        b, end = self.builder, self.bound()

        def body(count: Value) -> list[Value]:
            self.block(counter=count)
            return [b.op(ops.ADD, count, 1)]

        return b.repeat(lambda count: b.op(ops.LT, count, end), body, [const(0, i32)])[0]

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
        if self.chance(0.5):
            b.loop(0, self.favouring([const(data.size, i32)], [self.bound()]), body, (), loop, "m")
        else:
            over = loop._replace(target=self.rng.choice([data.x, data.y, data.sparse]))
            b.emit(ops.EACH, attr=over, regions=[b.region([Value(i32, "m")], body)])
        self.shared = set()
        return b.read_variable(sum_, data.type) if sum_ else None
