"""Writes random arithmetic, mostly in a pass's own vocabulary.

Rules look for coincidences, such as one value in two places or two constants that match. So each
program has few types and few arguments, and its constants are often made from one another.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import TypeVar

from explorer.homework.generating import edges
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import Op, OpDef, Value, const, ops
from explorer.ir.arithmetic import Number, fit
from explorer.passes.custom import RuleBuilder
from explorer.typeir import Int, Scalar, u1

T = TypeVar("T")

# The front end widens a truth value before it does anything else to it.
_ON_TRUTH_VALUES = (ops.AND, ops.OR, ops.XOR, ops.NOT, ops.MIN, ops.MAX)
_EVERYDAY = (ops.ADD, ops.SUB, ops.MUL)
_MOST_ARGUMENTS_OF_A_TYPE = 3
_NAMES = ("p", "q", "r", "s")  # Those that are indices and bounds have other names.


@cache
def arity(kind: OpDef, type: Scalar) -> int:
    """How many operands of a type an op takes to make another of that type. If it cannot, 0."""
    if not kind.evaluate or kind in (ops.CAST, ops.BITCAST, ops.WIDEN, ops.SELECT, *ops.PREDICATES):
        return 0
    if type is u1 and kind not in _ON_TRUTH_VALUES:
        return 0
    value = Value(type)
    tries = [Op(kind, (value,) * count, (value,), None, (), None) for count in (1, 2, 3)]
    return next((len(op.operands) for op in tries if kind.signature(op)), 0)


@cache
def makers(type: Scalar) -> tuple[OpDef, ...]:
    """The pure ops that can make a value of a type."""
    kinds = [kind for kind in ops.TABLE.values() if arity(kind, type)]
    if type is u1:
        return (
            *kinds,
            ops.SELECT,
            ops.CAST,
            *(k for k in ops.TABLE.values() if k in ops.PREDICATES),
        )
    return (*kinds, ops.SELECT, ops.CAST, ops.BITCAST)


class ExpressionWriter:
    """A writer of values into a builder. It adds to `arguments` as it needs them."""

    def __init__(
        self, rng: Random, vocabulary: Vocabulary, builder: RuleBuilder, type: Scalar
    ) -> None:
        self.rng, self.vocabulary, self.builder = rng, vocabulary, builder
        self.types = [type, type, any_type(rng, vocabulary)]
        self.arguments: list[Value] = []
        self.numbers: list[Number] = []

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def favouring(self, favourites: Sequence[T], others: Sequence[T], odds: float = 0.75) -> T:
        return self.rng.choice(favourites if favourites and self.chance(odds) else others)

    def kind_among(self, kinds: Sequence[OpDef]) -> OpDef:
        spoken = [kind for kind in self.vocabulary.kinds if kind in kinds]
        everyday = [kind for kind in _EVERYDAY if kind in kinds]
        return self.favouring(spoken, [*kinds, *everyday * 3])

    def value(self, type: Scalar, depth: int) -> Value:
        """A value that is made by at most `depth` levels of new ops."""
        if depth <= 0 or self.chance(0.2 if type is u1 else 0.4):
            return self.leaf(type)
        return self.computed(self.kind_among(makers(type)), type, depth)

    def computed(self, kind: OpDef, type: Scalar, depth: int) -> Value:
        """The result of a new op of this kind."""
        b, below = self.builder, depth - 1
        if kind is ops.SELECT:
            return b.op(kind, self.value(u1, max(below, 1)), *self.operands(2, type, below))
        if kind is ops.CAST or kind is ops.BITCAST:
            fitting = [each for each in edges.TYPES if kind is ops.CAST or each.bits == type.bits]
            others = [each for each in fitting if each is not type]
            compares = not ops.PREDICATES.isdisjoint(self.vocabulary.kinds)
            likely = [each for each in others if each in self.types or (compares and each is u1)]
            source = self.favouring(likely, others, 0.6)
            return b.value(kind, [self.value(source, below)], type)
        if kind not in ops.PREDICATES:
            return b.op(kind, *self.operands(arity(kind, type), type, below))
        compared = self.rng.choice(self.types)
        if kind is not ops.WITHIN:
            return b.op(kind, *self.operands(2, compared, below))
        whole = compared if isinstance(compared, Int) and compared is not u1 else edges.TYPES[0]
        return b.op(kind, self.value(whole, below), *sorted(self.number(whole) for _ in range(2)))

    def operands(self, count: int, type: Scalar, depth: int) -> list[Value]:
        first = self.value(type, depth)
        if count > 1 and self.chance(0.3):
            return [first, *(self.constant(type) for _ in range(count - 1))]
        return [first, *(self.value(type, depth) for _ in range(count - 1))]

    def leaf(self, type: Scalar) -> Value:
        """A constant, an argument, or a value that has already been worked out."""
        if self.chance(0.2):
            return self.constant(type)
        if (known := self.known(type)) and self.chance(0.3):
            return self.rng.choice(known)
        arguments = [each for each in self.arguments if each.type is type and each.name in _NAMES]
        if len(arguments) < _MOST_ARGUMENTS_OF_A_TYPE and self.chance(0.5 ** len(arguments)):
            return self.new_argument(type, _NAMES[len(self.arguments) % len(_NAMES)])
        return self.rng.choice(arguments)

    def known(self, type: Scalar) -> list[Value]:
        return [value for value in self.builder.in_scope if value.type is type]

    def new_argument(self, type: Scalar, name: str) -> Value:
        self.arguments.append(Value(type, name))
        return self.arguments[-1]

    def constant(self, type: Scalar) -> Value:
        return const(self.number(type), type)

    def number(self, type: Scalar) -> Number:
        rng, choice = self.rng, self.rng.random()
        if choice < 0.25 and self.numbers:
            number = edges.related_number(rng, rng.choice(self.numbers), type)
        elif choice < 0.55 and self.vocabulary.numbers:
            number = edges.related_number(rng, rng.choice(self.vocabulary.numbers), type)
        elif choice < 0.7:
            number = fit(rng.choice([0, 0, 1, 1, -1, 2, 4, 8, type.bits - 1]), type)
        else:
            number = edges.any_number(rng, type)
        if number == 0 and self.chance(0.3):
            number = -number  # A rule that tests for zero is given a float's other zero too.
        self.numbers.append(number)
        return number


def any_type(rng: Random, vocabulary: Vocabulary) -> Scalar:
    """A type: often one that the pass names, or else a common one, or else any."""
    choice = rng.random()
    if choice < 0.3 and vocabulary.types:
        return rng.choice(vocabulary.types)
    return rng.choice(edges.TYPES[:2] if choice < 0.5 else edges.TYPES)
