"""LLVM for the ops by which a profile times and counts. Each adds to a word of the host's."""

from __future__ import annotations

from explorer import platform
from explorer.backend.interface import Context
from explorer.backend.writer import FunctionWriter, Statement
from explorer.ir import Op, OpDef, ops


def _add_to_meter(w: FunctionWriter, meter: int, amount: str) -> None:
    word = w.word(w.context(Context.TRACE), meter)
    total = w.temp(f"add i64 {w.temp(f'load i64, ptr {word}')}, {amount}")
    w.do(f"store i64 {total}, ptr {word}")


def _lap(w: FunctionWriter, op: Op) -> None:
    """The first word has the time of the last lap, in nanoseconds."""
    clock, time = platform.HOST.clock, w.alloca("[2 x i64]", "time")
    w.module.declarations[clock] = f"declare i32 @{clock}(ptr, i32)"
    w.do(f"call i32 @{clock}(ptr {time}, i32 1)")
    whole = w.temp(f"mul i64 {w.temp(f'load i64, ptr {time}')}, 1000000000")
    part = w.temp(f"zext i32 {w.temp(f'load i32, ptr {w.word(time, 1)}')} to i64")
    now, last = w.temp(f"add i64 {whole}, {part}", "now"), w.context(Context.TRACE)
    _add_to_meter(w, op.attr, w.temp(f"sub i64 {now}, {w.temp(f'load i64, ptr {last}')}"))
    w.do(f"store i64 {now}, ptr {last}")


METERS: dict[OpDef, Statement] = {
    ops.LAP: _lap,
    ops.TALLY: lambda w, op: _add_to_meter(w, op.attr, w.ref(op.operands[0])),
}
