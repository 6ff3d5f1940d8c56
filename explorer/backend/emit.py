"""Lowered IR to the text of an LLVM module. This is the only place that makes basic blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.backend.arithmetic import ARITHMETIC
from explorer.backend.interface import WORD, Arguments, Context
from explorer.backend.memory import MEMORY, Statement, load, store
from explorer.backend.reports import FUEL, REPORTS, burn_fuel, go_on_or_poll
from explorer.backend.writer import (
    METADATA,
    UNLIKELY,
    FunctionWriter,
    Line,
    ModuleWriter,
    identifier,
    type_of,
)
from explorer.errors import CompileError
from explorer.ir import Const, Function, Op, OpDef, Program, Region, Value, ops, walk
from explorer.passes.rewriter import defined_values

MAX_LOCAL_BYTES = 1 << 20
# Lines in one function. Beyond this, LLVM's optimisers would take minutes rather than seconds.
LONGEST_OPTIMISED = 8000


class Module(NamedTuple):
    """LLVM text with its source spans, and what a host needs in order to call it.

    `sites` holds the check or print that each site number stands for.
    """

    symbol: str
    lines: tuple[Line, ...]
    sites: tuple[Op, ...]
    arguments: Arguments

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines) + "\n"


def emit_module(program: Program, fast_math: bool = True, symbol: str | None = None) -> Module:
    # The suffix keeps a kernel called `sinf` or `memset` from standing in for the real one.
    symbol = symbol or f"{identifier(program.kernel.name)}.kernel"
    module = ModuleWriter(program, symbol, fast_math)
    for function in program.all_functions:
        _refuse_huge_frame(function)
        (_kernel if function is program.kernel else _real_function)(module, function)
    lines = [line for function in module.functions for line in (*function, Line(""))]
    lines += [Line(text, None, "support") for text in (*module.declarations.values(), *METADATA)]
    return Module(symbol, tuple(lines), tuple(module.sites), module.arguments)


def _refuse_huge_frame(function: Function) -> None:
    slots = [op.attr for op in walk(function.body) if op.kind is ops.SLOT]
    if sum(local.size * local.dtype.width for local in slots) > MAX_LOCAL_BYTES:
        raise CompileError(
            f"the local arrays of `{function.name}` need more than {MAX_LOCAL_BYTES:,} bytes",
            span=function.span,
            help="keep large arrays in a field",
        )


def _region(w: FunctionWriter, region: Region) -> None:
    span = w.span
    for op in region.ops:
        w.span = op.span
        if op.kind in ARITHMETIC:
            w.define(op.result, ARITHMETIC[op.kind](w, op))
        else:
            STATEMENTS[op.kind](w, op)
    w.span = span


# Functions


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
    attributes = "nounwind" + " noinline optnone" * (len(w.lines) > LONGEST_OPTIMISED)
    head = [Line(f"define {header} {attributes} {{", w.span), Line("entry:", w.span)]
    w.module.functions.append([*head, *w.entry, *w.lines, Line("}", w.span)])


def _kernel(module: ModuleWriter, function: Function) -> None:
    w, body = FunctionWriter(module, function.span, thread="0"), function.body
    for number, param in enumerate(body.params):
        load(w, param, w.word("%args", number), WORD)
    _region(w, body)
    for number, result in enumerate(body.yields, module.arguments.first_result):
        store(w, result, w.word("%args", number), WORD)
    _finish(w, f"i32 @{module.symbol}(ptr %context, ptr %args)")


def _real_function(module: ModuleWriter, function: Function) -> None:
    w, body = FunctionWriter(module, function.span), function.body
    params = [
        "ptr %context, ptr %args, i32 %thread, ptr %fuel, ptr %out",
        *map(w.typed, body.params),
    ]
    _region(w, body)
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
    used = (
        value
        for inner in walk(body)
        for value in (*inner.operands, *(v for region in inner.regions for v in region.yields))
    )
    captured = [v for v in dict.fromkeys(used) if v not in inside and not isinstance(v, Const)]
    module.loops += 1
    name = f"@{module.symbol}.loop{module.loops}"

    loop = FunctionWriter(module, op.span)
    loop.names[body.params[2]], loop.role = "%thread", "support"
    loop.do("%args = load ptr, ptr %captured")
    for number, value in enumerate(captured, 1):
        load(loop, value, loop.word("%captured", number), WORD)
    loop.role = "code"
    _region(loop, body)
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


# Control flow


def _phis(w: FunctionWriter, values: Sequence[Value], *edges: tuple[str, Sequence[Value]]) -> None:
    for number, value in enumerate(values):
        sources = ", ".join(f"[{w.ref(given[number])}, %{label}]" for label, given in edges)
        w.define(value, f"phi {type_of(value)} {sources}")


def _if(w: FunctionWriter, op: Op) -> None:
    labels, end = (w.fresh("then"), w.fresh("else")), w.fresh("endif")
    has_else = bool(op.regions[1].ops)
    edges = [] if has_else else [(w.block, op.regions[1].yields)]
    targets = f"label %{labels[0]}, label %{labels[1] if has_else else end}"
    w.do(f"br {w.typed(op.operands[0])}, {targets}" + f", {UNLIKELY}" * (op.attr == ops.RARELY))
    for label, arm in zip(labels[: 1 + has_else], op.regions, strict=False):
        w.begin(label)
        _region(w, arm)
        w.do(f"br label %{end}")
        edges.append((w.block, arm.yields))
    w.begin(end)
    _phis(w, op.results, *edges)


class _Cycle:
    """The top of a loop and the way back to it.

    A call inside a loop makes LLVM keep its vectors in memory. So a loop that polls is two: the
    inner one leaves when the fuel runs out, and the outer one polls and enters it again.
    """

    def __init__(self, w: FunctionWriter, hint: str, body: Region) -> None:
        self.w = w
        self.poll = next((op for op in body.ops if op.kind is ops.POLL), None)
        self.body = body._replace(ops=tuple(op for op in body.ops if op is not self.poll))
        self.top, self.back, self.polled = w.fresh(hint), w.fresh("again"), w.fresh("polled")
        self.entry = w.fresh("resume") if self.poll else self.top

    def open(
        self, params: Sequence[Value], starts: Sequence[Value], nexts: Sequence[Value]
    ) -> None:
        """Begin at the top. The current block must already branch to `entry`."""
        w, first = self.w, (self.w.block, starts)
        if self.poll:
            w.role, resumed = "support", [value.twin() for value in params]
            w.begin(self.entry)
            _phis(w, resumed, first, (self.polled, nexts))
            w.do(f"br label %{self.top}")
            w.role, first = "code", (self.entry, resumed)
        w.begin(self.top)
        _phis(w, params, first, (self.back, nexts))

    def run_body(self) -> None:
        if self.poll:
            burn_fuel(self.w, self.poll)
        _region(self.w, self.body)

    def close(self) -> None:
        """Write the block `back`, which returns to the top."""
        self.w.begin(self.back)
        if self.poll:
            go_on_or_poll(self.w, self.top, self.entry, self.polled)
        else:
            self.w.do(f"br label %{self.top}")


def _for(w: FunctionWriter, op: Op) -> None:
    """A loop that tests at the bottom, behind one test for whether it runs at all."""
    (body,), (begin, end, *starts) = op.regions, op.operands
    cycle, done, before = _Cycle(w, "for", body), w.fresh("endfor"), w.block
    counter, following = body.params[0], body.params[0].twin()
    runs = w.temp(f"icmp slt {w.typed(begin)}, {w.ref(end)}")
    w.do(f"br i1 {runs}, label %{cycle.entry}, label %{done}")
    cycle.open(body.params, (begin, *starts), (following, *body.yields))
    cycle.run_body()
    w.define(following, f"add nsw {w.typed(counter)}, {op.attr.lanes}")
    again, last = w.temp(f"icmp slt {w.typed(following)}, {w.ref(end)}"), w.block
    w.do(f"br i1 {again}, label %{cycle.back}, label %{done}")
    cycle.close()
    w.begin(done)
    _phis(w, op.results, (before, starts), (last, body.yields))


def _while(w: FunctionWriter, op: Op) -> None:
    test, body = op.regions
    cycle, inside, done = _Cycle(w, "while", body), w.fresh("do"), w.fresh("endwhile")
    w.do(f"br label %{cycle.entry}")
    cycle.open(test.params, op.operands, body.yields)
    _region(w, test)
    passed_on = (w.block, test.yields[1:])
    w.do(f"br {w.typed(test.yields[0])}, label %{inside}, label %{done}")
    w.begin(inside)
    _phis(w, body.params, passed_on)
    cycle.run_body()
    w.do(f"br label %{cycle.back}")
    cycle.close()
    w.begin(done)
    _phis(w, op.results, passed_on)


STATEMENTS: dict[OpDef, Statement] = {
    **MEMORY,
    **REPORTS,
    ops.IF: _if,
    ops.FOR: _for,
    ops.WHILE: _while,
    ops.CALL: _call,
    ops.CHUNKS: _chunks,
}
