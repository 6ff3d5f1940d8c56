"""Makes a generated program that differs a little from another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random

from explorer.homework.editing import every_op, users, without
from explorer.homework.generating import edges
from explorer.homework.generating.accesses import COMPARISONS
from explorer.homework.generating.expressions import any_type, arity, makers
from explorer.homework.generating.interference import interfere
from explorer.homework.generating.retyping import on_other_data, retyped
from explorer.homework.generating.samples import Sample, finished
from explorer.homework.generating.statements import Writer
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import (
    PTR,
    Body,
    Const,
    Op,
    Region,
    Value,
    ops,
    walk,
)
from explorer.ir.queries import index_of, is_parallel, uses
from explorer.passes.custom import Rule, RuleBuilder
from explorer.passes.rewriter import clone
from explorer.typeir import u1

_SELDOM_USED = (ops.SLOT, ops.UPDATE, ops.COMBINE, ops.CALL)


def mutated(rng: Random, vocabulary: Vocabulary, sample: Sample) -> Sample:
    """The sample with one thing changed."""
    if rng.random() < 0.12:
        return _retyped(rng, vocabulary, sample)
    if rng.random() < 0.1 and (moved := on_other_data(sample)):
        return rng.choice(moved)
    mutator = _Mutator(rng, vocabulary, sample)
    if rng.random() < 0.12:
        mutator.replace_everywhere()
    elif rng.random() < 0.3 and any(op.regions for op in mutator.inside):
        mutator.chosen, mutator.fills_regions = -1, True
    body = mutator.builder.function(sample.program.kernel)
    changed = finished(body, mutator.writer)
    if rng.random() < 0.2:
        return changed
    # What the change has cut off would only make the program longer.
    used = users(changed.program)
    idle = [op for op in body.ops if op.kind.effect == "pure" and op.result not in used]
    return changed._replace(program=without(changed.program, idle)) if idle else changed


class _EndingBuilder(RuleBuilder):
    """A builder that says when it has copied a region's last op."""

    def __init__(self, rule: Rule, at_the_end: Callable[[], None]) -> None:
        super().__init__(rule)
        self.at_the_end = at_the_end

    def inline(self, region: Region, arguments: Sequence[Value] = ()) -> tuple[Value, ...]:
        yields = super().inline(region, arguments)
        self.at_the_end()
        return yields


class _Mutator:
    """A copier of a program that changes one op, or writes something just before it."""

    def __init__(self, rng: Random, vocabulary: Vocabulary, sample: Sample) -> None:
        self.rng, self.builder = rng, _EndingBuilder(self.visit, self.end_region)
        self.fills_regions = False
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
        indices = [each for op in inside if op.kind in ops.LOGICAL for each in index_of(op)]
        writer.indices = list(dict.fromkeys(indices))
        self.used = set(uses(body))
        self.seen = 0
        self.chosen = rng.randrange(len(inside) or 1)
        self.inside = inside
        self.accesses = [op for op in inside if op.kind in ops.ON_ELEMENTS | ops.ON_VARIABLES]

    def replace_everywhere(self) -> None:
        """Change all the uses of a constant or an argument, so that what was equal stays so."""
        fixed = {v for op in self.inside if op.kind.effect != "pure" for v in op.operands[:2]}
        operands = [value for op in self.inside for value in op.operands if value not in fixed]
        leaves = [v for v in operands if isinstance(v, Const) or v in self.writer.arguments]
        if leaves:
            old, writer = self.rng.choice(leaves), self.writer
            is_freed = isinstance(old, Const) and writer.chance(0.4)
            new = writer.new_argument(old.type, "q") if is_freed else writer.constant(old.type)
            self.builder.replaced[old], self.chosen = new, -1

    def end_region(self) -> None:
        writer = self.writer
        if writer.depth and self.fills_regions and writer.chance(0.7):
            self.rng.choice([writer.statement, writer.statement, writer.write])()
        # What a variable holds would never show, unless it were read.
        read = {op.operands[0] for op in self.inside if op.kind is ops.GET}
        for slot in () if writer.depth else writer.variables():
            if slot not in read and writer.chance(0.7):
                writer.observe(self.builder.value(ops.GET, writer.part_in(slot), writer.data.type))

    def visit(self, op: Op, builder: RuleBuilder) -> Sequence[Value] | None:
        is_chosen = self.seen == self.chosen
        self.seen += 1
        if is_chosen:
            self.chosen = -1
            changes = [self.with_new_operand] * 4 + [self.with_new_kind, self.used_by_more]
            changes += [self.repeated] * (1 if self.writer.vocabulary.kinds else 4)
            if not self.writer.is_pure or self.rng.random() < 0.1:
                changes += [self.after_a_statement, self.before_a_statement] * 3
                changes += [self.repeated, self.repeated, self.wrapped, self.wrapped, self.dropped]
            if self.accesses and not self.writer.own:
                changes += [self.with_interference] * 12
            results = self.rng.choice(changes)(op)
        else:
            results = self.kept(op)
        # A wrong value that nothing uses would never show.
        for old, new in zip(op.results, results, strict=True):
            if old not in self.used and op.kind not in _SELDOM_USED and self.writer.chance(0.8):
                self.writer.observe(new)
        return results

    def kept(self, op: Op) -> Sequence[Value]:
        """Copy an op. While its regions are copied, the writer knows that it is in there."""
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
        fixed = len(op.operands) - 1 if op.kind is ops.CALL else fixed
        count = 1 if op.kind is ops.WITHIN else len(op.operands)
        if count <= fixed:
            return op
        at = self.rng.randrange(fixed, count)
        old = op.operands[at]
        model = self.builder.definition(
            self.rng.choice([v for v in op.operands if v.type is old.type])
        )
        if op.kind in ops.LOGICAL and at < fixed + len(index_of(op)):
            new = writer.index()
        elif op.kind is ops.FOR and at < 2:
            new = writer.bound()
        elif model and model.kind.evaluate and writer.chance(0.3):
            # Patterns are often alike on their two sides.
            twin = self.rng.choice([self.varied, self.relative])(model)
            (new,) = self.builder.add(twin._replace(results=(model.result.twin(),)))
        elif writer.chance(0.7 if isinstance(old, Const) else 0.25):
            new = writer.constant(old.type)
        else:
            new = writer.value(old.type, self.rng.choice([0, 1, 1, 2]))
        return op._replace(operands=(*op.operands[:at], new, *op.operands[at + 1 :]))

    def relative(self, op: Op) -> Op:
        """An op like this one, with the same operands."""
        type = op.results[0].type if op.results else None
        if op.kind in COMPARISONS:
            return op._replace(kind=self.writer.kind_among(COMPARISONS))
        if type and op.kind is ops.CAST and not self.writer.depth:
            others = [each for each in edges.TYPES if each is not op.operands[0].type]
            self.writer.returned.append(self.builder.cast(op.operands[0], self.rng.choice(others)))
        elif type and arity(op.kind, type) and self.writer.chance(0.6):
            kinds = [kind for kind in makers(type) if arity(kind, type) == len(op.operands)]
            return op._replace(kind=self.writer.kind_among(kinds))
        elif type and arity(op.kind, type):
            return op._replace(operands=op.operands[::-1])
        elif op.kind in ops.ON_ELEMENTS and not self.writer.own and self.writer.chance(0.6):
            data = self.writer.data
            pairs = {data.a: data.b, data.b: data.a, data.x: data.y, data.y: data.x}
            other = pairs.get(op.attr.target, op.attr.target)
            return op._replace(attr=op.attr._replace(target=other))
        elif op.kind in (ops.UPDATE, ops.COMBINE):
            return op._replace(attr=op.attr._replace(combine=self.writer.combiner()))
        return op

    def with_new_operand(self, op: Op) -> Sequence[Value]:
        return self.kept(self.varied(op))

    def with_new_kind(self, op: Op) -> Sequence[Value]:
        return self.kept(self.relative(op))

    def used_by_more(self, op: Op) -> Sequence[Value]:
        """The op, and then one that may well use its result, and that stands in its place."""
        results = self.kept(op)
        if not results or results[0].type is PTR:
            return results
        first, type = results[0], results[0].type
        kind = self.writer.kind_among([kind for kind in makers(type) if arity(kind, type)])
        operands = [first, *self.writer.operands(arity(kind, type), type, 1)[1:]]
        self.rng.shuffle(operands)
        return [self.builder.op(kind, *operands), *results[1:]]

    def after_a_statement(self, op: Op) -> Sequence[Value]:
        self.writer.statement()
        return self.kept(op)

    def before_a_statement(self, op: Op) -> Sequence[Value]:
        results = self.kept(op)
        self.writer.statement()
        return results

    def with_interference(self, op: Op) -> Sequence[Value]:
        """The op, before or after something that meets one of the program's accesses."""
        access = self.rng.choice(self.accesses)
        if self.writer.chance(0.5):
            interfere(self.writer, access)
            return self.kept(op)
        results = self.kept(op)
        interfere(self.writer, access)
        return results

    def repeated(self, op: Op) -> Sequence[Value]:
        """The op after one that is the same, or nearly so."""
        (twin,) = clone(Region((), (op,), ())).ops
        if self.writer.chance(0.65):
            twin = self.rng.choice([self.varied, self.relative])(twin)
        for result in self.builder.add(twin) if op.kind is not ops.SLOT else ():
            self.writer.observe(result)
        if self.writer.chance(0.5) and not self.writer.is_pure:
            self.writer.statement()
        return self.kept(op)

    def wrapped(self, op: Op) -> Sequence[Value]:
        """The op inside a branch or a loop of its own."""
        b, writer = self.builder, self.writer
        if op.kind is ops.SLOT or is_parallel(op):
            return self.kept(op)
        others = [writer.leaf(value.type) for value in op.results]

        def inside(*_: Value) -> Sequence[Value]:
            writer.depth += 1
            results = self.kept(op)
            writer.depth -= 1
            return results

        if writer.chance(0.5):
            return b.loop(0, writer.bound(), inside, others, name="k")
        arms: list[Body] = [inside, lambda: others]
        self.rng.shuffle(arms)
        return b.branch(writer.condition(), *arms)

    def dropped(self, op: Op) -> Sequence[Value]:
        if op.kind is ops.SLOT:
            return self.kept(op)
        return [self.writer.leaf(value.type) for value in op.results]


def _retyped(rng: Random, vocabulary: Vocabulary, sample: Sample) -> Sample:
    made = [value.type for op in every_op(sample.program) for value in (*op.operands, *op.results)]
    types = [type for type in made if type is not PTR and type is not u1]
    if not types:
        return sample
    types += [sample.data.type] * 2 if sample.data.type in types else []
    return retyped(sample, rng.choice(types), any_type(rng, vocabulary)) or sample
