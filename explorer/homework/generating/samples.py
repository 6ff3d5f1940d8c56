"""Whole generated programs."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from explorer.homework.generating.accesses import COMPARISONS
from explorer.homework.generating.expressions import any_type, makers
from explorer.homework.generating.neighbour_sums import write_neighbour_sum
from explorer.homework.generating.playgrounds import LONG, SHORT, Playground, playground
from explorer.homework.generating.statements import Writer
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import (
    Program,
    Region,
    ops,
)
from explorer.ir.queries import uses
from explorer.passes.custom import RuleBuilder
from explorer.typeir import i32, u1


class Sample(NamedTuple):
    """A program as the front end might have made it, and the data that it names."""

    program: Program
    data: Playground


def new_sample(rng: Random, vocabulary: Vocabulary, shape: str, kind: str = "bitmasked") -> Sample:
    """A kernel of one "expression", a few "statements", a parallel "loop" or a "long loop".

    It may also be a sum over "neighbours", or a "sweep" of some cells. Its sparse field is under a
    node of this `kind`.
    """
    size = LONG if shape == "long loop" else SHORT
    type = i32 if shape == "neighbours" else any_type(rng, vocabulary)
    data = playground(type, size, rng.random() < 0.5, kind)
    builder = RuleBuilder(lambda op, builder: None)
    writer = Writer(rng, vocabulary, builder, data)
    if shape == "expression":
        writer.is_pure = True
        top = writer.kind_among([*makers(data.type), *COMPARISONS, ops.WITHIN])
        type = u1 if top in ops.PREDICATES else data.type
        writer.returned.append(writer.computed(top, type, rng.randint(1, 3)))
    elif shape == "neighbours":
        write_neighbour_sum(writer)
    elif shape == "sweep":
        writer.sweep()
    elif shape.endswith("loop"):
        if (total := writer.parallel_loop()) is not None:
            writer.returned.append(total)
    else:
        for _ in range(rng.randint(2, 4)):
            writer.statement()
    return finished(Region((), tuple(builder.ops), ()), writer)


def finished(body: Region, writer: Writer) -> Sample:
    """A kernel with this body, and with the arguments and results that its writer gave it."""
    body = body._replace(yields=(*body.yields, *writer.returned))
    used = set(uses(body))
    body = body._replace(params=tuple(each for each in writer.arguments if each in used))
    return Sample(writer.data.program(body), writer.data)
