"""LLVM for the ops that move scalars into, out of and between the lanes of vectors."""

from __future__ import annotations

from explorer.backend.arithmetic import Lowering, spelling
from explorer.backend.writer import FunctionWriter, literal, overload, type_of
from explorer.ir import Op, OpDef, ops


def _splat(w: FunctionWriter, op: Op) -> str:
    type = type_of(op.result)
    first = w.temp(f"insertelement {type} poison, {w.typed(op.operands[0])}, i32 0")
    return f"shufflevector {type} {first}, {type} poison, <{op.result.lanes} x i32> zeroinitializer"


def _pack(w: FunctionWriter, op: Op) -> str:
    type, answer = type_of(op.result), ""
    for lane, value in enumerate(op.operands):
        so_far = w.temp(answer) if answer else "poison"
        answer = f"insertelement {type} {so_far}, {w.typed(value)}, i32 {lane}"
    return answer


def _shuffle(w: FunctionWriter, op: Op) -> str:
    order = ", ".join(f"i32 {lane}" for lane in op.attr)
    return f"shufflevector {', '.join(map(w.typed, op.operands))}, <{len(op.attr)} x i32> <{order}>"


def _reduce(w: FunctionWriter, op: Op) -> str:
    (vector,), type = op.operands, type_of(op.result)
    names = {"min": "fmin smin umin", "max": "fmax smax umax"}
    name = spelling(vector.type, names.get(op.attr, f"f{op.attr} {op.attr} {op.attr}"))
    arguments = [(type_of(vector), w.ref(vector))]
    if name in ("fadd", "fmul"):
        arguments.insert(0, (type, literal(-0.0 if name == "fadd" else 1.0, vector.type)))
    call = w.intrinsic(f"vector.reduce.{name}.{overload(vector)}", type, *arguments)
    return call.replace("call", "call reassoc", 1) if len(arguments) == 2 else call


def _first_lane(w: FunctionWriter, op: Op) -> str:
    (mask,) = op.operands
    bits = f"i{mask.lanes}"
    packed = w.temp(f"bitcast {w.typed(mask)} to {bits}")
    wide = packed if bits == "i32" else w.temp(f"zext {bits} {packed} to i32")
    lane = w.temp(w.intrinsic("cttz.i32", "i32", ("i32", wide), ("i1", "false")))
    return f"and i32 {lane}, {mask.lanes - 1}"


VECTORS: dict[OpDef, Lowering] = {
    ops.SPLAT: _splat,
    ops.PACK: _pack,
    ops.LANE: lambda w, op: f"extractelement {', '.join(map(w.typed, op.operands))}",
    ops.SHUFFLE: _shuffle,
    ops.REDUCE: _reduce,
    ops.FIRST_LANE: _first_lane,
}
