"""Makes a generated program a little smaller."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from explorer.homework.editing import users
from explorer.homework.generating.samples import Sample
from explorer.ir import PTR, Op, Value, ops, walk
from explorer.ir.queries import uses
from explorer.passes.custom import RuleBuilder


def trimmed(sample: Sample, position: int) -> Iterator[Sample]:
    """The sample without one of its ops, and then with each region of that op in its place."""
    inside = list(walk(sample.program.kernel.body))
    if position >= len(inside):
        return
    op = inside[position]
    if op.kind is not ops.SLOT or op.result not in users(sample.program):
        for region in (None, *range(len(op.regions))):
            yield _without(sample, op, region)


def _without(sample: Sample, gone: Op, region: int | None) -> Sample:
    body, used = sample.program.kernel.body, users(sample.program)
    arguments = list(body.params)
    returned: list[Value] = []

    def new_arguments(values: Sequence[Value], name: str) -> list[Value]:
        made = [Value(value.type, name) for value in values]
        arguments.extend(made)
        return made

    def rule(op: Op, builder: RuleBuilder) -> Sequence[Value] | None:
        if op is not gone:
            return None
        if region is not None:
            builder.inline(op.regions[region], new_arguments(op.regions[region].params, "i"))
        # What only this op used must show in some other way.
        outermost = {value for each in body.ops for value in each.results if value.type is not PTR}
        returned.extend(v for v in op.operands if v in outermost and len(used[v]) == 1)
        return new_arguments(op.results, "p")

    made = RuleBuilder(rule).function(sample.program.kernel)
    made = made._replace(yields=(*(v for v in made.yields if v not in arguments), *returned))
    needed = set(uses(made))
    made = made._replace(params=tuple(each for each in arguments if each in needed))
    return sample._replace(program=sample.data.program(made))
