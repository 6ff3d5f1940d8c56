"""Lowered IR to the text of an LLVM module: its functions, and the table of every op's LLVM."""

from __future__ import annotations

from typing import NamedTuple

from explorer.backend.arithmetic import ARITHMETIC, Lowering
from explorer.backend.control import CONTROL
from explorer.backend.interface import WORD, Arguments, Context
from explorer.backend.memory import MEMORY, load, store
from explorer.backend.meters import METERS
from explorer.backend.reports import FUEL, REPORTS
from explorer.backend.vectors import VECTORS
from explorer.backend.writer import (
    METADATA,
    FunctionWriter,
    Line,
    ModuleWriter,
    Statement,
    identifier,
)
from explorer.ir import Const, Function, Op, OpDef, Program, ops
from explorer.ir.queries import defined_values, uses
from explorer.typeir import Int

# Lines in one function. Beyond this, LLVM's optimisers would take minutes rather than seconds.
LONGEST_OPTIMISED = 8000
# Likewise for the terms of one integer sum, which LLVM searches anew at each addition.
_LONGEST_OPTIMISED_SUM = 300


class Module(NamedTuple):
    """LLVM text with its source spans, and what a host needs in order to call it.

    `sites` holds the check or print that each site number stands for, and `notes` the warnings, in
    the order of their notes.
    """

    symbol: str
    lines: tuple[Line, ...]
    sites: tuple[Op, ...]
    arguments: Arguments
    notes: tuple[Op, ...]

    @property
    def text(self) -> str:
        return "\n".join([line.text for line in self.lines]) + "\n"


def emit_module(program: Program, fast_math: bool = True, symbol: str | None = None) -> Module:
    # The suffix keeps a kernel called `sinf` or `memset` from standing in for the real one.
    symbol = symbol or f"{identifier(program.kernel.name)}.kernel"
    module = ModuleWriter(program, symbol, fast_math, STATEMENTS)
    for function in program.all_functions:
        (_kernel if function is program.kernel else _real_function)(module, function)
    lines = [line for function in module.functions for line in (*function, Line(""))]
    lines += [Line(text, None, "support") for text in (*module.declarations.values(), *METADATA)]
    notes = tuple(op for op, _ in module.notes.values())
    return Module(symbol, tuple(lines), tuple(module.sites), module.arguments, notes)


def _finish(w: FunctionWriter, header: str, owns_fuel: bool = True) -> None:
    w.do("ret i32 0")
    if owns_fuel and w.burns_fuel:
        texts = ("  %fuel = alloca i32", f"  store i32 {FUEL}, ptr %fuel")
        w.entry += [Line(text, w.span, "support") for text in texts]
    w.lines += w.cold
    if w.can_fail:
        w.role = "failure"
        w.begin("exit")
        w.do(f"ret i32 {w.context(Context.STATUS, 'i32')}")
    longest_sum = max(w.terms.values(), default=0)
    is_huge = len(w.lines) > LONGEST_OPTIMISED or longest_sum > _LONGEST_OPTIMISED_SUM
    attributes = "nounwind noinline optnone" if is_huge else "nounwind"
    head = [Line(f"define {header} {attributes} {{", w.span), Line("entry:", w.span)]
    w.module.functions.append([*head, *w.entry, *w.lines, Line("}", w.span)])


def _kernel(module: ModuleWriter, function: Function) -> None:
    w, body = FunctionWriter(module, function.span, thread="0"), function.body
    for number, param in enumerate(body.params):
        load(w, param, w.word("%args", number), WORD)
    w.region(body)
    for number, result in enumerate(body.yields, module.arguments.first_result):
        store(w, result, w.word("%args", number), WORD)
    _finish(w, f"i32 @{module.symbol}(ptr %context, ptr %args)")


def _real_function(module: ModuleWriter, function: Function) -> None:
    w, body = FunctionWriter(module, function.span), function.body
    params = [
        "ptr %context, ptr %args, i32 %thread, ptr %fuel, ptr %out",
        *map(w.typed, body.params),
    ]
    w.region(body)
    for number, result in enumerate(body.yields):
        store(w, result, w.word("%out", number), WORD)
    _finish(w, f"internal i32 {module.callee(function.name)}({', '.join(params)})", owns_fuel=False)


def _call(w: FunctionWriter, op: Op) -> None:
    out = w.alloca(f"[{len(op.results)} x i64]", "results")
    fixed = f"ptr %context, ptr %args, i32 {w.thread}, ptr %fuel, ptr {out}"
    w.burns_fuel = True
    arguments = ", ".join([fixed, *map(w.typed, op.operands)])
    w.exit_unless_ok(f"call i32 {w.module.callee(op.attr)}({arguments})")
    for number, result in enumerate(op.results):
        load(w, result, w.word(out, number), WORD)


def _chunks(w: FunctionWriter, op: Op) -> None:
    """Write the region as a function over a range, and hand it to the parallel-for hook."""
    (body,), module = op.regions, w.module
    inside = defined_values(body)
    captured = [
        v for v in dict.fromkeys(uses(body)) if v not in inside and not isinstance(v, Const)
    ]
    module.loops += 1
    name = f"@{module.symbol}.loop{module.loops}"

    loop = FunctionWriter(module, op.span)
    loop.names[body.params[2]], loop.role = "%thread", "support"
    loop.do("%args = load ptr, ptr %captured")
    for number, value in enumerate(captured, 1):
        load(loop, value, loop.word("%captured", number), WORD)
    loop.role = "code"
    loop.region(body)
    params = ", ".join(map(loop.typed, body.params))
    _finish(loop, f"internal i32 {name}(ptr %context, ptr %captured, {params})")

    w.role = "support"
    block = w.alloca(f"[{1 + len(captured)} x i64]", "captured")
    w.do(f"store ptr %args, ptr {block}")
    for number, value in enumerate(captured, 1):
        store(w, value, w.word(block, number), WORD)
    threads = "1" if op.attr.serial_because else w.context(Context.THREADS, "i32")
    hook, w.role = w.context(Context.PARALLEL_FOR), "code"
    bounds = ", ".join(map(w.typed, op.operands))
    w.exit_unless_ok(
        f"call i32 {hook}(ptr %context, ptr {name}, ptr {block}, {bounds}, "
        f"i32 {op.attr.grain}, i32 {threads})"
    )


def _defining(lowering: Lowering) -> Statement:
    return lambda w, op: w.define(op.results[0], lowering(w, op))


def _add(w: FunctionWriter, op: Op) -> None:
    (left, right), (total,) = op.operands, op.results
    if isinstance(total.type, Int):
        w.terms[total] = max(w.terms.get(left, 1), w.terms.get(right, 1)) + 1
    w.define(total, ARITHMETIC[ops.ADD](w, op))


STATEMENTS: dict[OpDef, Statement] = {
    **{kind: _defining(lowering) for kind, lowering in (ARITHMETIC | VECTORS).items()},
    **MEMORY,
    **REPORTS,
    **METERS,
    **CONTROL,
    ops.ADD: _add,
    ops.CALL: _call,
    ops.CHUNKS: _chunks,
}
