"""Compiles a program for a target, once: code is cached by its IR and its layouts."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from explorer.backend import emit_module, reported_types
from explorer.errors import Span
from explorer.ir import Const, Dependence, Op, Program, Region, Value, ops, verify
from explorer.kernels.executables import Report
from explorer.kernels.order_warnings import dependent_loops
from explorer.passes import PIPELINE, Pass, Target, run_pipeline

_CACHED_KERNELS = 256
# Verifying after every pass finds the guilty one. The last stage is always verified.
_VERIFY_EACH = bool(os.environ.get("EXPLORER_VERIFY"))


class Code(NamedTuple):
    """Machine code in this process. `address` is good for as long as `library` lives."""

    library: Any
    address: int
    reports: tuple[Report, ...]
    first_result: int
    dependent_loops: dict[Span, Dependence]


_cache: OrderedDict[Hashable, Code] = OrderedDict()


def compile_program(program: Program, target: Target, passes: Sequence[Pass] = PIPELINE) -> Code:
    from explorer.backend import jit

    layouts = tuple((layout.tree, layout.rules) for layout in target.layouts)
    key = (_structure(program), layouts, target[1:], tuple(passes))
    code = _cache.pop(key, None)
    if code is None:
        if _VERIFY_EACH:
            verify(program)
        *_, last = run_pipeline(program, target, passes, _VERIFY_EACH or passes is not PIPELINE)
        module = emit_module(last.program, target.fast_math)
        library = jit.Library(jit.object_code(module.text), [module.symbol])
        code = Code(
            library,
            library.symbols[module.symbol],
            tuple(map(_report, module.sites)),
            module.arguments.first_result,
            dependent_loops(last.program),
        )
    _cache[key] = code
    if len(_cache) > _CACHED_KERNELS:
        _cache.popitem(last=False)
    return code


def _report(op: Op) -> Report:
    if op.kind is ops.CHECK:
        return Report(reported_types(op), op.attr.message, op.attr, op.span)
    return Report(reported_types(op), op.attr)


def _structure(program: Program) -> Hashable:
    """Equal for programs that differ only in which objects their values are."""
    numbers: dict[Value, int] = {}

    def used(values: Sequence[Value]) -> Hashable:
        return tuple(
            [
                (id(v.type), repr(v.value)) if isinstance(v, Const) else numbers.get(v)
                for v in values
            ]
        )

    def defined(values: Sequence[Value]) -> Hashable:
        for value in values:
            numbers[value] = len(numbers)
        return tuple([id(value.type) for value in values])

    def region(body: Region) -> Hashable:
        params = defined(body.params)
        ops = [
            (
                op.kind,
                op.attr,
                op.span,
                used(op.operands),
                *map(region, op.regions),
                defined(op.results),
            )
            for op in body.ops
        ]
        return params, tuple(ops), used(body.yields)

    functions = tuple((each.name, region(each.body)) for each in program.all_functions)
    return functions, program.symbols, program.arrays
