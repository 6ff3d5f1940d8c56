"""LLVM for arithmetic. Each entry returns the instruction that defines the op's result.

None of them can trap or give poison, whatever its operands are.
"""

from __future__ import annotations

from collections.abc import Callable

from explorer.backend.writer import FunctionWriter, literal, overload, type_of, widened
from explorer.ir import PTR, Const, Op, OpDef, Value, ops
from explorer.passes import cost
from explorer.typeir import Float, Int, Scalar, f32

Lowering = Callable[[FunctionWriter, Op], str]


def spelling(type: Scalar, names: str) -> str:
    """Of three names, for floats, signed and unsigned integers, the one for this type."""
    for_float, signed, unsigned = names.split()
    if isinstance(type, Float):
        return for_float
    return signed if isinstance(type, Int) and type.signed else unsigned


def _constant(number: float, like: Value) -> str:
    return literal(number, like.type, like.lanes)


def _uniform(value: Value) -> int | None:
    """The number in every lane of a constant."""
    if not isinstance(value, Const):
        return None
    lanes = set(value.value) if value.lanes > 1 else {value.value}
    return int(lanes.pop()) if len(lanes) == 1 else None


def _select(w: FunctionWriter, like: Value, condition: str, then: str, otherwise: str) -> str:
    type = type_of(like)
    return f"select {widened('i1', like.lanes)} {condition}, {type} {then}, {type} {otherwise}"


def _binary(names: str) -> Lowering:
    def lower(w: FunctionWriter, op: Op) -> str:
        left, right = op.operands
        may_fuse = isinstance(left.type, Float) and left.type.bits > 16
        flags = w.module.float_flags if may_fuse else ""
        return f"{spelling(left.type, names)} {flags}{w.typed(left)}, {w.ref(right)}"

    return lower


def _compare(names: str) -> Lowering:
    def lower(w: FunctionWriter, op: Op) -> str:
        left, right = op.operands
        instruction = "fcmp" if isinstance(left.type, Float) else "icmp"
        return f"{instruction} {spelling(left.type, names)} {w.typed(left)}, {w.ref(right)}"

    return lower


def _call(names: str, *extra: tuple[str, str]) -> Lowering:
    def lower(w: FunctionWriter, op: Op) -> str:
        result = op.result
        name = spelling(result.type, names) if " " in names else names
        if result.type.bits == 16 and isinstance(result.type, Float):
            # The maths library has no halves.
            single = Value(f32, None, result.lanes)
            type = type_of(single)
            wide = [(type, w.temp(f"fpext {w.typed(v)} to {type}")) for v in op.operands]
            answer = w.temp(w.intrinsic(f"{name}.{overload(single)}", type, *wide))
            return f"fptrunc {type} {answer} to {type_of(result)}"
        arguments = [(type_of(value), w.ref(value)) for value in op.operands]
        return w.intrinsic(f"{name}.{overload(result)}", type_of(result), *arguments, *extra)

    return lower


def _library_call(name: str) -> Lowering:
    """For a vector LLVM would write out a call for each lane. A loop compiles much sooner."""

    def lower(w: FunctionWriter, op: Op) -> str:
        result = op.result
        if result.lanes == 1 or result.type.bits == 16:
            return _call(name)(w, op)
        vector, one = type_of(result), Value(result.type, None, 1)
        scalar, before, turn, done = type_of(one), w.block, w.fresh("lane"), w.fresh("called")
        following, answers = f"%{turn}.next", f"%{turn}.answers"
        w.do(f"br label %{turn}")
        w.begin(turn)
        lane = w.temp(f"phi i32 [0, %{before}], [{following}, %{turn}]")
        so_far = w.temp(f"phi {vector} [zeroinitializer, %{before}], [{answers}, %{turn}]")
        given = [(scalar, w.temp(f"extractelement {w.typed(v)}, i32 {lane}")) for v in op.operands]
        answer = w.temp(w.intrinsic(f"{name}.{overload(one)}", scalar, *given))
        w.do(f"{answers} = insertelement {vector} {so_far}, {scalar} {answer}, i32 {lane}")
        w.do(f"{following} = add i32 {lane}, 1")
        more = w.temp(f"icmp ult i32 {following}, {result.lanes}")
        w.do(f"br i1 {more}, label %{turn}, label %{done}")
        w.begin(done)
        return f"bitcast {vector} {answers} to {vector}"

    return lower


def _copy(w: FunctionWriter, value: Value) -> str:
    return f"bitcast {w.typed(value)} to {type_of(value)}"


def _negate(w: FunctionWriter, op: Op) -> str:
    (value,) = op.operands
    if isinstance(value.type, Float):
        return f"fneg {w.typed(value)}"
    return f"sub {type_of(value)} {_constant(0, value)}, {w.ref(value)}"


def _absolute(w: FunctionWriter, op: Op) -> str:
    if isinstance(op.result.type, Float):
        return _call("fabs")(w, op)
    if spelling(op.result.type, "- signed -") == "signed":
        return _call("abs", ("i1", "false"))(w, op)
    return _copy(w, op.operands[0])


def _invert(w: FunctionWriter, op: Op) -> str:
    return f"xor {w.typed(op.operands[0])}, {_constant(-1, op.result)}"


def _shift(names: str) -> Lowering:
    def lower(w: FunctionWriter, op: Op) -> str:
        value, count = op.operands
        known, last = _uniform(count), value.type.bits - 1
        if known is None:
            wrapped = w.temp(f"and {w.typed(count)}, {_constant(last, count)}")
        else:
            wrapped = _constant(known & last, count)
        return f"{spelling(value.type, names)} {w.typed(value)}, {wrapped}"

    return lower


def _divide(w: FunctionWriter, op: Op) -> str:
    left, right = op.operands
    if isinstance(left.type, Float):
        return f"frem {w.typed(left)}, {w.ref(right)}"
    sign, type, known = spelling(left.type, "- s u"), type_of(left), _uniform(right)
    wants_remainder = op.kind in (ops.REM, ops.MOD)
    floors = sign == "s" and op.kind in (ops.FLOORDIV, ops.MOD)
    zero, one = _constant(0, left), _constant(1, left)
    if floors and known and known > 0 and not known & known - 1:
        if wants_remainder:
            return f"and {w.typed(left)}, {_constant(known - 1, left)}"
        return f"ashr {w.typed(left)}, {_constant(known.bit_length() - 1, left)}"

    # Hardware traps on a divisor of 0, and on -1 if the quotient overflows. Divide by 1 instead.
    divisor, special = w.ref(right), None
    if known in (None, 0, -1):
        shifted = w.temp(f"add {w.typed(right)}, {one}") if sign == "s" else divisor
        special = w.temp(f"icmp ule {type} {shifted}, {one if sign == 's' else zero}")
        divisor = w.temp(_select(w, left, special, one, divisor))
    answer = f"{sign}{'rem' if wants_remainder else 'div'} {w.typed(left)}, {divisor}"
    if floors:
        truncated = w.temp(answer)
        rest = truncated if wants_remainder else w.temp(f"srem {w.typed(left)}, {divisor}")
        signs_differ = w.temp(f"icmp slt {type} {w.temp(f'xor {type} {rest}, {divisor}')}, {zero}")
        inexact = w.temp(f"icmp ne {type} {rest}, {zero}")
        too_high = w.temp(f"and {widened('i1', left.lanes)} {inexact}, {signs_differ}")
        fixed = w.temp(
            f"add {type} {truncated}, {divisor if wants_remainder else _constant(-1, left)}"
        )
        answer = _select(w, left, too_high, fixed, truncated)
    if special and not wants_remainder:
        product = w.temp(f"mul {w.typed(left)}, {w.ref(right)}")
        answer = _select(w, left, special, product, w.temp(answer))
    return answer


def _within(w: FunctionWriter, op: Op) -> str:
    value, low, high = op.operands
    if _uniform(low) == 0:
        return f"icmp ult {w.typed(value)}, {w.ref(high)}"
    above, room = (w.temp(f"sub {w.typed(each)}, {w.ref(low)}") for each in (value, high))
    return f"icmp ult {type_of(value)} {above}, {room}"


def _cast(w: FunctionWriter, op: Op) -> str:
    (value,), result = op.operands, op.result
    source, target = value.type, result.type
    if source is target:
        return _copy(w, value)
    if target.bits == 1:
        test = "fcmp une" if isinstance(source, Float) else "icmp ne"
        return f"{test} {w.typed(value)}, {_constant(0, value)}"
    half_involved = any(isinstance(type, Float) and type.bits == 16 for type in (source, target))
    if half_involved and f32 not in (source, target):
        # Only conversions between half and single are in hardware.
        single = Value(f32, None, value.lanes)
        w.define(single, _cast(w, op._replace(results=(single,))))
        return _cast(w, op._replace(operands=(single,)))
    if isinstance(source, Float) and isinstance(target, Int):
        return _saturate(w, value, result, target)
    if source is PTR:
        instruction = "ptrtoint"
    elif isinstance(target, Float):
        instruction = spelling(source, "fpext sitofp uitofp")
        if isinstance(source, Float) and source.bits > target.bits:
            instruction = "fptrunc"
    elif source.bits == target.bits:
        instruction = "bitcast"
    else:
        instruction = "trunc" if source.bits > target.bits else spelling(source, "- sext zext")
    return f"{instruction} {w.typed(value)} to {type_of(result)}"


def _saturate(w: FunctionWriter, value: Value, result: Value, target: Int) -> str:
    instruction = spelling(target, "- fptosi fptoui")
    if value.lanes == 1:
        name = f"{instruction}.sat.{overload(result)}.{overload(value)}"
        return w.intrinsic(name, type_of(result), (type_of(value), w.ref(value)))
    # LLVM would convert each lane by itself; three selects are much quicker.
    answer = f"{instruction} {w.typed(value)} to {type_of(result)}"
    limits = (("oge", target.max + 1, target.max), ("ole", target.min, target.min), ("uno", 0, 0))
    for test, bound, replacement in limits:
        beyond = w.temp(f"fcmp {test} {w.typed(value)}, {_constant(float(bound), value)}")
        answer = _select(w, result, beyond, _constant(replacement, result), w.temp(answer))
    return answer


ARITHMETIC: dict[OpDef, Lowering] = {
    **{kind: _call(kind.name) for kind in (ops.SQRT, ops.FLOOR, ops.CEIL, ops.ROUND)},
    **{kind: _library_call(kind.name) for kind in cost.LIBRARY_CALLS},
    ops.ADD: _binary("fadd add add"),
    ops.SUB: _binary("fsub sub sub"),
    ops.MUL: _binary("fmul mul mul"),
    ops.DIV: _binary("fdiv - -"),
    ops.NEG: _negate,
    ops.ABS: _absolute,
    ops.MIN: _call("minnum smin umin"),
    ops.MAX: _call("maxnum smax umax"),
    ops.MULADD: _call("fmuladd"),
    **dict.fromkeys((ops.QUOT, ops.REM, ops.FLOORDIV, ops.MOD), _divide),
    ops.AND: _binary("- and and"),
    ops.OR: _binary("- or or"),
    ops.XOR: _binary("- xor xor"),
    ops.NOT: _invert,
    ops.SHL: _shift("- shl shl"),
    ops.SHR: _shift("- ashr lshr"),
    ops.POPCNT: _call("ctpop"),
    ops.CLZ: _call("ctlz", ("i1", "false")),
    ops.CTZ: _call("cttz", ("i1", "false")),
    ops.LT: _compare("olt slt ult"),
    ops.LE: _compare("ole sle ule"),
    ops.GT: _compare("ogt sgt ugt"),
    ops.GE: _compare("oge sge uge"),
    ops.EQ: _compare("oeq eq eq"),
    ops.NE: _compare("une ne ne"),
    ops.WITHIN: _within,
    ops.SELECT: lambda w, op: f"select {', '.join(map(w.typed, op.operands))}",
    ops.CAST: _cast,
    ops.WIDEN: _cast,
    ops.BITCAST: lambda w, op: f"bitcast {w.typed(op.operands[0])} to {type_of(op.result)}",
}
