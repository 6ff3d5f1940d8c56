"""Writes random ops that have effects: accesses, variables, checks, prints and calls.

A program keeps to two fields and a few indices, so that its accesses often meet. A parallel loop
is written not to race: it reads one field, writes at its own index, and adds to what it shares.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

from explorer.errors import KernelAssertionError
from explorer.homework.generating.expressions import ExpressionWriter, arity
from explorer.homework.generating.playgrounds import SHORT, Playground
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import (
    PTR,
    Access,
    ArraySymbol,
    Failure,
    Local,
    Message,
    OpDef,
    Value,
    const,
    ops,
)
from explorer.passes.custom import RuleBuilder
from explorer.typeir import Scalar, i32, u1

COMPARISONS = (ops.LT, ops.LE, ops.GT, ops.GE, ops.EQ, ops.NE)
ON_LISTS = (ops.APPEND, ops.LENGTH)
_COMBINERS = (ops.ADD, ops.ADD, ops.ADD, ops.MIN, ops.MAX, ops.MUL, ops.AND, ops.OR, ops.XOR)


class AccessWriter(ExpressionWriter):
    """A writer of ops on a playground. The kernel is to return what is `returned`."""

    def __init__(
        self, rng: Random, vocabulary: Vocabulary, builder: RuleBuilder, data: Playground
    ) -> None:
        super().__init__(rng, vocabulary, builder, data.type)
        self.data = data
        others = [[data.y], [data.total], [data.grid], [data.vector], [data.sparse]]
        self.targets: list[Any] = [data.x, *rng.choice(others)]
        if self.chance(0.3):
            self.targets = rng.choice([[data.a, data.b], [data.a, data.b], self.targets[1:]])
        self.source = data.x  # What a parallel loop reads.
        if data.kind != "bitmasked":
            self.targets, self.source = [data.sparse, data.sparse, data.x], data.sparse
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
        if type is i32 and self.counters and self.chance(0.4):
            return self.rng.choice(self.counters)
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
        if self.counters and self.chance(0.3):
            kind, counter = self.kind_among(COMPARISONS), self.rng.choice(self.counters)
            return self.builder.op(kind, counter, self.bound())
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

    # Ops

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
        target = self.source if self.own else self.rng.choice(self.targets)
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
        if kind in ON_LISTS and self.data.kind != "dynamic":
            kind = ops.DEACTIVATE
        results = [Value(u1)] if kind is ops.IS_ACTIVE else [Value(i32)] if kind in ON_LISTS else []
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
