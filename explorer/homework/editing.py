"""What a pass over a whole program is written with: questions about it, and edited copies of it."""

from __future__ import annotations

from collections.abc import Iterable
from types import MethodType
from typing import Any

from explorer.errors import ArgumentError
from explorer.inspection import Compilation, Stage, inspect
from explorer.ir import Const, Op, Program, Region, Value, walk
from explorer.kernels import Kernel
from explorer.language import describe


def program_of(thing: Any) -> Program:
    """The IR of a stage, or that of a kernel or a compilation before any pass."""
    if isinstance(thing, Kernel | MethodType):
        thing = inspect(thing)
    if isinstance(thing, Compilation):
        return thing.plan.program
    if isinstance(thing, Stage):
        return thing.program
    if not isinstance(thing, Program):
        raise ArgumentError(
            f"{describe(thing)} has no IR",
            help='give a kernel, or a stage such as `ex.inspect(kernel).stage("fold_constants")`',
        )
    return thing


def every_op(program: Program) -> list[Op]:
    """The ops in the order that they are printed, with those in branches, loops and functions."""
    return list(walk(*(function.body for function in program.all_functions)))


def definitions(program: Program) -> dict[Value, Op]:
    """The op that makes each value. An argument or a loop's parameter has none."""
    return {value: op for op in every_op(program) for value in op.results}


def users(program: Program) -> dict[Value, list[Op | None]]:
    """For each value that is used, the ops that use it.

    What a region yields is used by the op that owns the region, and what is returned, by None.
    """
    found: dict[Value, list[Op | None]] = {}

    def note(values: Iterable[Value], user: Op | None) -> None:
        for value in values:
            if not isinstance(value, Const):
                found.setdefault(value, []).append(user)

    for op in every_op(program):
        note(op.operands, op)
        for region in op.regions:
            note(region.yields, op)
    for function in program.all_functions:
        note(function.body.yields, None)
    return found


def without(program: Program, unwanted: Iterable[Op]) -> Program:
    """The program with these of its ops left out."""
    # Two ops can be equal and yet be in different places.
    gone = {id(op): op for op in unwanted}

    def kept(region: Region) -> Region:
        staying = [op for op in region.ops if id(op) not in gone]
        return region._replace(ops=tuple(map(with_kept_regions, staying)))

    def with_kept_regions(op: Op) -> Op:
        return op._replace(regions=tuple(map(kept, op.regions))) if op.regions else op

    return program.rewritten(lambda function: kept(function.body))
