"""Whole generated programs: new ones, and ones that differ a little from another."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from explorer.errors import CompileError
from explorer.homework.editing import every_op, users, without
from explorer.homework.generating import edges
from explorer.homework.generating.expressions import any_type, arity, makers
from explorer.homework.generating.playgrounds import LONG, SHORT, Playground, playground
from explorer.homework.generating.statements import Writer
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import (
    PTR,
    Access,
    Const,
    Local,
    Loop,
    Op,
    Program,
    Region,
    Value,
    const,
    ops,
    verify,
    walk,
)
from explorer.ir.arithmetic import cast
from explorer.ir.queries import index_of, is_parallel, uses
from explorer.passes.custom import RuleBuilder
from explorer.passes.rewriter import clone
from explorer.typeir import Int, Scalar, u1

_COMPARISONS = (ops.LT, ops.LE, ops.GT, ops.GE, ops.EQ, ops.NE)


class Sample(NamedTuple):
    """A program as the front end might have made it, and the data that it names."""

    program: Program
    data: Playground


def new_sample(rng: Random, vocabulary: Vocabulary, shape: str) -> Sample:
    """A program that is one "expression", a few "statements", or a parallel "loop"."""
    size = LONG if shape == "loop" and rng.random() < 0.5 else SHORT
    data = playground(any_type(rng, vocabulary), size, rng.random() < 0.5)
    builder = RuleBuilder(lambda op, builder: None)
    writer = Writer(rng, vocabulary, builder, data)
    if shape == "expression":
        writer.is_pure = True
        kind = writer.kind_among([*makers(data.type), *_COMPARISONS, ops.WITHIN])
        type = u1 if kind in ops.PREDICATES else data.type
        writer.returned.append(writer.computed(kind, type, rng.randint(1, 3)))
    elif shape == "loop":
        if (total := writer.parallel_loop()) is not None:
            writer.returned.append(total)
    else:
        for _ in range(rng.randint(2, 4)):
            writer.statement()
    return _finished(Region((), tuple(builder.ops), ()), writer)


def _finished(body: Region, writer: Writer) -> Sample:
    body = body._replace(yields=(*body.yields, *writer.returned))
    used = set(uses(body))
    body = body._replace(params=tuple(each for each in writer.arguments if each in used))
    return Sample(writer.data.program(body), writer.data)


def mutated(rng: Random, vocabulary: Vocabulary, sample: Sample) -> Sample:
    """The sample with one thing changed."""
    if rng.random() < 0.15:
        return _retyped(rng, vocabulary, sample)
    mutator = _Mutator(rng, vocabulary, sample)
    body = mutator.builder.function(sample.program.kernel)
    if mutator.chosen == mutator.seen:
        mutator.writer.statement()
        body = body._replace(ops=(*body.ops, *mutator.builder.ops))
    changed = _finished(body, mutator.writer)
    if rng.random() < 0.2:
        return changed
    # What the change has cut off would only make the program longer.
    used = users(changed.program)
    idle = [op for op in body.ops if op.kind.effect == "pure" and op.result not in used]
    return changed._replace(program=without(changed.program, idle)) if idle else changed


class _Mutator:
    """A copier of a program that changes one op, or writes something just before it."""

    def __init__(self, rng: Random, vocabulary: Vocabulary, sample: Sample) -> None:
        self.rng, self.builder = rng, RuleBuilder(self.visit)
        self.writer = writer = Writer(rng, vocabulary, self.builder, sample.data)
        body = sample.program.kernel.body
        inside = list(walk(body))
        writer.arguments = list(body.params)
        writer.numbers = [value.value for value in uses(body) if isinstance(value, Const)]
        writer.is_pure = all(op.kind.effect == "pure" for op in inside)
        touched = [op.attr.target for op in inside if op.kind in ops.ON_ELEMENTS]
        if touched and rng.random() < 0.7:
            both = (sample.data.a, sample.data.b)
            writer.targets = [*touched, *(both if touched[0] in both else ())]
        self.seen = 0
        self.chosen = rng.randrange(len(inside) + (not writer.is_pure or not inside))

    def visit(self, op: Op, builder: RuleBuilder) -> Sequence[Value] | None:
        is_chosen = self.seen == self.chosen
        self.seen += 1
        if is_chosen:
            self.chosen = -1
            changes = [self.with_new_operand] * 4 + [self.with_new_kind, self.used_by_more]
            if not self.writer.is_pure or self.rng.random() < 0.1:
                changes += [self.after_a_statement] * 4 + [
                    self.repeated,
                    self.wrapped,
                    self.dropped,
                ]
            return self.rng.choice(changes)(op)
        return self.entered(op) if op.regions else None

    def entered(self, op: Op) -> Sequence[Value]:
        """Copy a branch or a loop, while the writer knows that it is in there."""
        writer, outer = self.writer, (self.writer.own, self.writer.counters, self.writer.shared)
        if op.kind in (ops.FOR, ops.EACH):
            writer.counters = [*writer.counters, op.regions[0].params[0]]
        if is_parallel(op):
            writer.own, writer.shared = op.regions[0].params[0], set(self.builder.in_scope)
        writer.depth += 1
        results = self.builder.keep(op)
        writer.depth -= 1
        writer.own, writer.counters, writer.shared = outer
        return results

    def varied(self, op: Op) -> Op:
        """The op with another value for one of its operands."""
        writer = self.writer
        # A variable and a component are left alone, since any other might not exist.
        fixed = 2 if op.kind in ops.ON_VARIABLES else 1 if op.kind in ops.ON_ELEMENTS else 0
        count = 1 if op.kind is ops.WITHIN else len(op.operands)
        if count <= fixed:
            return op
        at = self.rng.randrange(fixed, count)
        old = op.operands[at]
        if op.kind in ops.LOGICAL and at < fixed + len(index_of(op)):
            new = writer.index()
        elif op.kind is ops.FOR and at < 2:
            new = writer.bound()
        elif writer.chance(0.7 if isinstance(old, Const) else 0.25):
            new = writer.constant(old.type)
        else:
            new = writer.value(old.type, self.rng.choice([0, 1, 1, 2]))
        return op._replace(operands=(*op.operands[:at], new, *op.operands[at + 1 :]))

    def relative(self, op: Op) -> Op:
        """An op like this one, with the same operands."""
        type = op.results[0].type if op.results else None
        if op.kind in _COMPARISONS:
            return op._replace(kind=self.writer.kind_among(_COMPARISONS))
        if type and op.kind is ops.CAST and not self.writer.depth:
            others = [each for each in edges.TYPES if each is not op.operands[0].type]
            self.writer.returned.append(self.builder.cast(op.operands[0], self.rng.choice(others)))
        elif type and arity(op.kind, type) and self.writer.chance(0.6):
            kinds = [kind for kind in makers(type) if arity(kind, type) == len(op.operands)]
            return op._replace(kind=self.writer.kind_among(kinds))
        elif type and arity(op.kind, type):
            return op._replace(operands=op.operands[::-1])
        elif op.kind in (ops.UPDATE, ops.COMBINE):
            return op._replace(attr=op.attr._replace(combine=self.writer.combiner()))
        return op

    def with_new_operand(self, op: Op) -> Sequence[Value]:
        return self.builder.keep(self.varied(op))

    def with_new_kind(self, op: Op) -> Sequence[Value]:
        return self.builder.keep(self.relative(op))

    def used_by_more(self, op: Op) -> Sequence[Value]:
        """The op, and then one that may well use its result, and that stands in its place."""
        results = self.builder.keep(op)
        if not results or results[0].type is PTR:
            return results
        first, type = results[0], results[0].type
        kind = self.writer.kind_among([kind for kind in makers(type) if arity(kind, type)])
        operands = [first, *self.writer.operands(arity(kind, type), type, 1)[1:]]
        self.rng.shuffle(operands)
        return [self.builder.op(kind, *operands), *results[1:]]

    def after_a_statement(self, op: Op) -> Sequence[Value]:
        self.writer.statement()
        return self.builder.keep(op)

    def repeated(self, op: Op) -> Sequence[Value]:
        """The op after one that is the same, or nearly so."""
        (twin,) = clone(Region((), (op,), ())).ops
        if self.writer.chance(0.65):
            twin = self.rng.choice([self.varied, self.relative])(twin)
        for result in self.builder.add(twin) if op.kind is not ops.SLOT else ():
            self.writer.observe(result)
        if self.writer.chance(0.5):
            self.writer.statement()
        return self.builder.keep(op)

    def wrapped(self, op: Op) -> Sequence[Value]:
        """The op inside a branch or a loop of its own."""
        b, writer = self.builder, self.writer
        if op.kind is ops.SLOT or is_parallel(op):
            return b.keep(op)
        others = [writer.leaf(value.type) for value in op.results]
        if writer.chance(0.5):
            return b.loop(0, writer.bound(), lambda *_: b.keep(op), others, name="k")
        arms = [lambda: b.keep(op), lambda: others]
        self.rng.shuffle(arms)
        return b.branch(writer.condition(), *arms)

    def dropped(self, op: Op) -> Sequence[Value]:
        if op.kind is ops.SLOT:
            return self.builder.keep(op)
        return [self.writer.leaf(value.type) for value in op.results]


def _retyped(rng: Random, vocabulary: Vocabulary, sample: Sample) -> Sample:
    made = [value.type for op in every_op(sample.program) for value in (*op.operands, *op.results)]
    types = [type for type in made if type is not PTR and type is not u1]
    if not types:
        return sample
    return retyped(sample, rng.choice(types), any_type(rng, vocabulary)) or sample


def retyped(sample: Sample, old: Scalar, new: Scalar) -> Sample | None:
    """The sample with one type in place of another, if its ops can work on that."""
    data = sample.data
    if data.type is old:
        data = playground(new, data.size, data.is_aliased)
    symbols = {each.name: each for each in (*data.symbols, data.a, data.b)}
    twins: dict[Value, Value] = {}

    def values(given: Sequence[Value]) -> tuple[Value, ...]:
        for value in given:
            if value.type is old and value not in twins:
                twins[value] = (
                    _constant(value, new) if isinstance(value, Const) else Value(new, value.name)
                )
        return tuple(twins.get(value, value) for value in given)

    def attribute(attr: Any) -> Any:
        if isinstance(attr, Access | Loop) and attr.target:
            return attr._replace(target=symbols[attr.target.name])
        return attr._replace(dtype=new) if isinstance(attr, Local) and attr.dtype is old else attr

    def region(given: Region) -> Region:
        done = [
            Op(op.kind, values(op.operands), values(op.results), attribute(op.attr),
               tuple(map(region, op.regions)), None)
            for op in given.ops
        ]  # fmt: skip
        return Region(values(given.params), tuple(done), values(given.yields))

    program = data.program(region(sample.program.kernel.body))
    try:
        verify(program)
    except CompileError:
        return None
    is_usual = new is not u1 and all(map(_is_usual, every_op(program)))
    return Sample(program, data) if is_usual else None


def _is_usual(op: Op) -> bool:
    """Whether the front end could have made an op that is well formed."""
    if op.kind in (ops.UPDATE, ops.COMBINE):
        return bool(arity(ops.TABLE[op.attr.combine], op.result.type))
    if op.kind is ops.WITHIN:
        return isinstance(op.operands[0].type, Int)
    return op.kind not in (ops.CAST, ops.BITCAST) or op.operands[0].type is not op.result.type


def _constant(old: Const, type: Scalar) -> Const:
    """A constant in another type. The greatest number stays so, as does the highest bit's."""
    if isinstance(old.type, Int) and isinstance(type, Int):
        meanings = {old.type.max: type.max, old.type.bits - 1: type.bits - 1}
        meanings |= {old.type.min: type.min, 0: 0, old.type.bits: type.bits}
        return const(meanings.get(old.value, old.value), type)
    return const(cast(old.type, type, old.value), type)
