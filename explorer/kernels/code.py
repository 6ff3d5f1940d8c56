"""Compiles a program for a target, once: code is cached by its IR and its layouts."""

from __future__ import annotations

import contextlib
import gc
import os
import time
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator, Sequence

from explorer.backend import emit_module, reported_types
from explorer.errors import CompileError, Span
from explorer.ir import (
    ArraySymbol,
    Dependence,
    Op,
    Program,
    Region,
    Value,
    alike,
    ops,
    verify,
)
from explorer.ir.queries import symbols_used
from explorer.kernels.executables import Executable, Report
from explorer.kernels.order_warnings import dependent_loops
from explorer.passes import GUARD, PIPELINE, Pass, Target, arrays_written, guarded, run_pipeline

_CACHED_KERNELS = 256
# Verifying after every pass finds the guilty one. The last stage is always verified.
_VERIFY_EACH = bool(os.environ.get("EXPLORER_VERIFY"))


# Machine code, and the loops that it has to run in order.
Compiled = tuple[Executable, dict[Span, Dependence]]
_cache: OrderedDict[Hashable, Compiled] = OrderedDict()


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Keep Python from looking for cycles during a compile.

    It looks after every so many new objects, and soon through the whole process. But IR has no
    cycles, so it is freed by its reference counts alone.
    """
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


def compile_program(program: Program, target: Target, passes: Sequence[Pass]) -> Compiled:
    passes = guarded(program, passes)
    layouts = tuple((layout.tree, layout.rules) for layout in target.layouts)
    key = (_structure(program), layouts, target[1:], tuple(passes))
    compiled = _cache.pop(key, None)
    if compiled is None:
        compiled = _compile(program, target, passes)
    _cache[key] = compiled
    if len(_cache) > _CACHED_KERNELS:
        _cache.popitem(last=False)
    return compiled


def _compile(program: Program, target: Target, passes: Sequence[Pass]) -> Compiled:
    from explorer.backend import jit

    start = time.perf_counter()
    if _VERIFY_EACH:
        verify(program)
    stages = run_pipeline(program, target, passes, _VERIFY_EACH or passes is not PIPELINE)
    (last,) = deque(stages, maxlen=1)  # Each of the others is freed once the next is made.
    written = {s.position for s in symbols_used(program)[1] if isinstance(s, ArraySymbol)}
    if GUARD in passes:
        _need_same_call(program, last.program)
        written |= arrays_written(last.program)
    module = emit_module(last.program, target.fast_math)
    library = jit.load(module.text, [module.symbol])
    body = program.kernel.body
    executable = Executable(
        program.kernel.name,
        library,
        library.symbols[module.symbol],
        tuple(map(_report, module.sites)),
        scalars=[value.type for value in body.params],
        first_result=module.arguments.first_result,
        results=[value.type for value in body.yields],
        declared=None,  # The IR knows only of scalars.
        written_arrays=frozenset(written),
        notes=tuple(map(_report, module.notes)),
        compile_seconds=time.perf_counter() - start,
    )
    return executable, dependent_loops(last.program)


def _need_same_call(first: Program, last: Program) -> None:
    """The launch lays out its arguments and results by the program that it was given."""
    old, new = first.kernel.body, last.kernel.body
    is_same = alike(old.params, new.params) and alike(old.yields, new.yields)
    if not is_same or first.arrays != last.arrays:
        raise CompileError(
            f"a pass has changed what `{first.kernel.name}` takes or returns",
            span=first.kernel.span,
            help="keep the kernel's parameters and arrays, and the types of its results",
        )


def _report(op: Op) -> Report:
    if op.kind is ops.PRINT:
        return Report(reported_types(op), op.attr)
    return Report(reported_types(op), op.attr.message, op.attr, op.span)


def _structure(program: Program) -> Hashable:
    """Equal for programs that differ only in which objects their values are."""
    numbers: dict[Value, int] = {}
    parts: list[object] = []

    def used(values: Sequence[Value]) -> Hashable:
        return tuple(map(numbers.get, values, values))  # A constant stands for itself.

    def define(values: Sequence[Value]) -> None:
        for value in values:
            numbers[value] = len(numbers)
            parts.append(id(value.type))

    def region(body: Region) -> None:
        parts.append((len(body.params), len(body.ops)))
        define(body.params)
        for kind, operands, results, attr, regions, span in body.ops:
            parts.append((kind, attr, span, used(operands), len(regions), len(results)))
            for inner in regions:
                region(inner)
            define(results)
        parts.append(used(body.yields))

    for function in program.all_functions:
        parts.append(function.name)
        region(function.body)
    return tuple(parts), program.symbols, program.arrays
