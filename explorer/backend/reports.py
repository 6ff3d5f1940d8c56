"""LLVM for the ops that talk to the host: checks, warnings, prints and polls."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.backend.arithmetic import ARITHMETIC
from explorer.backend.interface import WORD, Context
from explorer.backend.writer import LIKELY, FunctionWriter, Statement
from explorer.ir import Op, OpDef, Value, ops
from explorer.typeir import Float, Int, Scalar, f64, i64, u64

# The work between two polls: about a tenth of a millisecond.
FUEL = 1 << 18


def reported_as(type: Scalar) -> Scalar:
    """The type of the word in which a check, a print or a trace writes a value."""
    if isinstance(type, Float):
        return f64
    return i64 if isinstance(type, Int) and type.signed else u64


def reported_types(op: Op) -> list[Scalar]:
    """The types of the words that a check, a warning or a print writes."""
    values = op.operands if op.kind is ops.PRINT else op.operands[1:]
    return [reported_as(value.type) for value in values]


def write_words(w: FunctionWriter, values: Sequence[Value], block: str) -> None:
    for number, value in enumerate(values):
        if value.type is not (type := reported_as(value.type)):
            cast = Op(ops.CAST, (value,), (Value(type),), None, (), w.span)
            w.define(cast.result, ARITHMETIC[ops.CAST](w, cast))
            value = cast.result
        w.do(f"store {w.typed(value)}, ptr {w.word(block, number)}, align {WORD}")


def _check(w: FunctionWriter, op: Op) -> None:
    ok, failed = w.fresh("ok"), w.fresh("failed")
    w.do(f"br {w.typed(op.operands[0])}, label %{ok}, label %{failed}, {LIKELY}")
    with w.cold_block(failed, "failure"):
        site = w.module.site(op)
        record = w.temp(f"call ptr {w.context(Context.FAIL)}(ptr %context, i32 {site})")
        write_words(w, op.operands[1:], record)
        w.do(f"br label %{w.on_failure}")
    w.can_fail = True
    w.begin(ok)


def _warn(w: FunctionWriter, op: Op) -> None:
    """The first thread to raise a note's flag fills it in. Later ones pay only for a load."""
    ok, wild, claim, first = map(w.fresh, ("ok", "wild", "claim", "first"))
    w.do(f"br {w.typed(op.operands[0])}, label %{ok}, label %{wild}, {LIKELY}")
    with w.cold_block(wild, "failure"):
        flag = w.word("%args", w.module.note(op))
        seen = w.temp(f"load atomic i8, ptr {flag} monotonic, align 1")
        w.do(f"br i1 {w.temp(f'icmp ne i8 {seen}, 0')}, label %{ok}, label %{claim}")
        w.begin(claim)
        was = w.temp(f"atomicrmw xchg ptr {flag}, i8 1 monotonic")
        w.do(f"br i1 {w.temp(f'icmp ne i8 {was}, 0')}, label %{ok}, label %{first}")
        w.begin(first)
        write_words(w, op.operands[1:], w.word(flag, 1))
        w.do(f"br label %{ok}")
    w.begin(ok)


def _print(w: FunctionWriter, op: Op) -> None:
    count = len(op.operands)
    words = w.alloca(f"[{count} x i64]", "printed")
    write_words(w, op.operands, words)
    arguments = f"ptr %context, i32 {w.module.site(op)}, ptr {words}, i32 {count}"
    w.exit_unless_ok(f"call i32 {w.context(Context.PRINT)}({arguments})")


def _trace(w: FunctionWriter, op: Op) -> None:
    """Append a record to the trace's buffer. A print from site -1 asks the host to empty it."""
    following, flush, cursor = w.fresh("traced"), w.fresh("flush"), w.context(Context.TRACE)
    record = w.temp(f"load ptr, ptr {cursor}", "record")
    write_words(w, op.operands, record)
    end, limit = w.word(record, len(op.operands)), w.temp(f"load ptr, ptr {w.word(cursor, 1)}")
    w.do(f"store ptr {end}, ptr {cursor}")
    has_room = w.temp(f"icmp ult ptr {end}, {limit}")
    w.do(f"br i1 {has_room}, label %{following}, label %{flush}, {LIKELY}")
    with w.cold_block(flush, "code"):
        hook = w.context(Context.PRINT)
        w.exit_unless_ok(f"call i32 {hook}(ptr %context, i32 -1, ptr {end}, i32 0)")
        w.do(f"br label %{following}")
    w.begin(following)


def burn_fuel(w: FunctionWriter, poll: Op) -> None:
    w.role, w.burns_fuel = "support", True
    w.do(f"store i32 {w.temp(f'sub i32 {_fuel(w)}, {poll.attr}', 'fuel')}, ptr %fuel")
    w.role = "code"


def _fuel(w: FunctionWriter) -> str:
    return w.temp("load i32, ptr %fuel")


def go_on_or_poll(w: FunctionWriter, going_on: str, after_poll: str, polled: str) -> None:
    """End the block. If the fuel has run out, poll first and come from the block `polled`."""
    w.role, poll = "support", w.fresh("poll")
    has_fuel = w.temp(f"icmp sge i32 {_fuel(w)}, 0")
    w.do(f"br i1 {has_fuel}, label %{going_on}, label %{poll}, {LIKELY}")
    with w.cold_block(poll, "support"):
        w.do(f"store i32 {FUEL}, ptr %fuel")
        hook = w.context(Context.POLL)
        w.exit_unless_ok(f"call i32 {hook}(ptr %context, i32 {w.thread})", polled)
        w.do(f"br label %{after_poll}")
    w.role = "code"


def _poll(w: FunctionWriter, op: Op) -> None:
    following = w.fresh("ready")
    burn_fuel(w, op)
    go_on_or_poll(w, following, following, w.fresh("polled"))
    w.begin(following)


REPORTS: dict[OpDef, Statement] = {
    ops.CHECK: _check,
    ops.WARN: _warn,
    ops.PRINT: _print,
    ops.TRACE: _trace,
    ops.POLL: _poll,
}
