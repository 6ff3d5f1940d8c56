"""The type that a constant has unless it names one, as `1:i64` does.

It is the type that its place asks for, as in `%y: f64 = mul %x, 2.0`. Where any type would do,
`1` is an i32 and `1.0` an f32. Types are given as model values, which have lanes too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.ir import ops
from explorer.ir.attributes import Bits, HeapBlock, Memory
from explorer.ir.nodes import PTR, OpDef, Value
from explorer.typeir import f32, i32, i64, u1

Models = Sequence[Value | None]
_PTR, _I64 = Value(PTR), Value(i64)


def type_by_spelling(text: str, lanes: int = 1) -> Value:
    """The type of a number where any would do."""
    if text == "null":
        return Value(PTR)
    if text in ("true", "false"):
        return Value(u1, None, lanes)
    return Value(i32 if text.lstrip("-").isdigit() else f32, None, lanes)


def usual_types(kind: OpDef, attr: Any, operands: Models, results: Sequence[Value]) -> Models:
    """What an op asks of its first operands. In `operands`, each constant is None."""
    result = results[0] if results else None
    if kind in ops.PREDICATES or kind is ops.SHUFFLE:
        return [next(filter(None, operands), None)] * len(operands)
    if kind is ops.SELECT:
        return [None, result, result]
    if kind in (ops.CAST, ops.BITCAST, ops.WIDEN):
        return []
    if kind.evaluate:
        return [result] * len(operands)
    if kind in (ops.SPLAT, ops.PACK) and result:
        return [Value(result.type)] * len(operands)
    if kind is ops.FOR:
        return [None, None, *results]
    if kind is ops.WHILE:
        return results
    if kind is ops.COMBINE:
        return [None, None, result]
    if kind in (ops.WRITE, ops.UPDATE):
        return [None] * (1 + attr.target.ndim) + [Value(attr.target.dtype)] * len(operands)
    if kind in (ops.SCRATCH, ops.TALLY):
        return [_I64]
    if kind is ops.ZERO:
        return [_PTR, _I64, _I64]
    if kind.attribute is Bits:
        values = [Value(each.types[each.member].computed) for each in attr.fields]
        return [_PTR, _I64, None, *values]
    if kind in (ops.MODIFY, ops.SWAP):
        return [_PTR, _I64, result, result]
    return [_PTR, _I64] if kind.attribute in (Memory, HeapBlock) else []
