"""What each operator and function means on scalars: in Python if all are numbers, else in IR."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.errors import DivisionError, KernelAssertionError, KernelTypeError
from explorer.ir import Const, Failure, Message, OpDef, Value, const, ops
from explorer.ir import arithmetic as ir_arithmetic
from explorer.language.scope import host, in_kernel, tracer
from explorer.language.traced import (
    Traced,
    as_value,
    describe,
    dtype_of,
    emit,
    need_integer,
    promoted,
    truth,
)
from explorer.typeir import SCALARS, Float, Int, Scalar, u1

Rule = Callable[..., Value]
_LONGEST_PRODUCT = 64

_BY_ZERO = Failure(
    DivisionError,
    "divisor",
    Message.of("integer division by zero"),
    "test the divisor first, or divide as floats with `/`",
)
_NEGATIVE_EXPONENT = Failure(
    KernelAssertionError,
    "exponent",
    Message.of("an integer is raised to the negative power ", ""),
    "make the base a float",
)


def apply(name: str, *operands: Any) -> Any:
    """Apply the named operation to scalars."""
    in_python, in_ir = _RULES[name]
    for each in operands:
        if isinstance(each, Traced):
            return Traced(in_ir(*operands))
    for each in operands:
        dtype_of(each)
    numbers = [each.item() if isinstance(each, np.generic) else each for each in operands]
    answer = in_python(*numbers)
    if name in ("+", "-", "*", "<<") and in_kernel() and isinstance(answer, int):
        # These are the entries of constant vectors, which wrap as they would at run time.
        whole = host.default_ip
        if all(ir_arithmetic.fit(number, whole) == number for number in numbers):
            return ir_arithmetic.fit(answer, whole)
    return answer


Traced.apply = staticmethod(apply)


def cast(scalar: Any, type: Scalar) -> Any:
    if in_kernel():
        return Traced(as_value(scalar, type))
    source = dtype_of(scalar)
    if isinstance(type, Float):
        return float(scalar)
    return ir_arithmetic.fit(ir_arithmetic.cast(source, type, scalar), type)


def _common(*operands: Any) -> Scalar:
    return promoted(*map(dtype_of, operands))


def _numeric(*operands: Any) -> Scalar:
    """The type of arithmetic, which counts truth values as default integers."""
    type = _common(*operands)
    return host.default_ip if type is u1 else type


def _real(*operands: Any) -> Scalar:
    type = _common(*operands)
    return type if isinstance(type, Float) else host.default_fp


def _float_only(operand: Any) -> Scalar:
    if isinstance(operand, Traced) and not isinstance(operand.dtype, Float):
        raise KernelTypeError(
            f"a trigonometric function takes a float, not {describe(operand)}",
            help="convert it with `float(...)`",
        )
    return _real(operand)


def _integral(*operands: Any) -> Scalar:
    for each in operands:
        need_integer(
            each, "the operand of a bit operation", "to get at its bits, use `ex.bit_cast`"
        )
    return _common(*operands)


def _simple(kind: OpDef, type_rule: Callable[..., Scalar]) -> Rule:
    def rule(*operands: Any) -> Value:
        type = type_rule(*operands)
        return emit(kind, *[as_value(each, type) for each in operands])

    return rule


def _division(for_integers: OpDef, for_floats: Rule) -> Rule:
    def rule(left: Any, right: Any) -> Value:
        type = _numeric(left, right)
        a, b = as_value(left, type), as_value(right, type)
        if isinstance(type, Float):
            return for_floats(a, b)
        if not (isinstance(b, Const) and b.value):
            tracer().check(emit(ops.NE, b, const(0, type)), _BY_ZERO)
        return emit(for_integers, a, b)

    return rule


def _floor_quotient(a: Value, b: Value) -> Value:
    return emit(ops.FLOOR, emit(ops.DIV, a, b))


def _floor_remainder(a: Value, b: Value) -> Value:
    return emit(ops.SUB, a, emit(ops.MUL, _floor_quotient(a, b), b))


def _shift(kind: OpDef, unsigned: bool = False) -> Rule:
    def rule(left: Any, right: Any) -> Value:
        _integral(left, right)
        type = _numeric(left)
        working = SCALARS[f"u{type.bits}"] if unsigned else type
        shifted = emit(kind, tracer().cast(as_value(left, type), working), as_value(right, working))
        return tracer().cast(shifted, type)

    return rule


def _product(base: Value, exponent: int) -> Value:
    if exponent < 2:
        return base if exponent else const(1, base.type)
    half = _product(base, exponent // 2)
    square = emit(ops.MUL, half, half)
    return emit(ops.MUL, square, base) if exponent % 2 else square


def _power(base: Any, exponent: Any) -> Value:
    type = _numeric(base, exponent)
    if isinstance(type, Int):
        return _integer_power(
            as_value(base, _numeric(base)), as_value(exponent, _numeric(exponent))
        )
    a, b = as_value(base, type), as_value(exponent, type)
    if isinstance(b, Const) and abs(b.value) <= _LONGEST_PRODUCT and b.value == int(b.value):
        product = _product(a, abs(int(b.value)))
        return product if b.value >= 0 else emit(ops.DIV, const(1, type), product)
    if isinstance(b, Const) and b.value == 0.5:
        return emit(ops.SQRT, a)
    return emit(ops.POW, a, b)


def _integer_power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, Const):
        if exponent.value < 0:
            problem = _NEGATIVE_EXPONENT
            message = problem.message.format([exponent.value])
            raise KernelTypeError.also(RuntimeError)(message, help=problem.help)
        return _product(base, exponent.value)
    b = tracer()
    b.check(b.op(ops.GE, exponent, 0), _NEGATIVE_EXPONENT, exponent)

    def square(result: Value, factor: Value, left: Value) -> list[Value]:
        is_odd = b.op(ops.NE, b.op(ops.AND, left, 1), 0)
        result = b.op(ops.SELECT, is_odd, b.op(ops.MUL, result, factor), result)
        return [result, b.op(ops.MUL, factor, factor), b.op(ops.SHR, left, 1)]

    start = (const(1, base.type), base, exponent)
    return b.repeat(lambda result, factor, left: b.op(ops.GT, left, 0), square, start)[0]


def _rounding(kind: OpDef) -> Rule:
    def rule(scalar: Any) -> Value:
        if not isinstance(dtype_of(scalar), Float):
            raise KernelTypeError(
                f"`{kind.name}` takes a float, not an integer", help="an integer is already whole"
            )
        return emit(kind, as_value(scalar))

    return rule


def _logical(name: str) -> Rule:
    """The rule for `and` or `or`, which gives one of two operands that are already evaluated."""

    def rule(left: Any, right: Any) -> Value:
        for each in (left, right):
            need_integer(each, f"an operand of `{name}`", "compare it with something: `x != 0`")
        type = _common(left, right)
        a, b = as_value(left, type), as_value(right, type)
        if type is u1:
            return emit(ops.TABLE[name], a, b)
        return emit(ops.SELECT, tracer().cast(a, u1), *((b, a) if name == "and" else (a, b)))

    return rule


def _select(condition: Any, left: Any, right: Any) -> Value:
    type = _common(left, right)
    return emit(ops.SELECT, truth(condition), as_value(left, type), as_value(right, type))


def _as_in_ir(kind: OpDef, type_rule: Callable[..., Scalar]) -> tuple[Callable[..., Any], Rule]:
    """A function that means the same on Python numbers, in double precision."""

    def in_python(*numbers: Any) -> Any:
        assert kind.evaluate
        type = type_rule(*numbers)
        return kind.evaluate(type, type, *numbers)

    return in_python, _simple(kind, type_rule)


def _python_power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        return base**exponent
    with np.errstate(all="ignore"):
        return float(np.power(float(base), float(exponent)))


def _python_quotient(left: Any, right: Any) -> float:
    """Division by zero gives infinity or NaN, as it would at run time."""
    with np.errstate(all="ignore"):
        return float(np.divide(float(left), float(right)))


def _python_rounding(function: Callable[[float], float]) -> Callable[[Any], Any]:
    return lambda number: number if isinstance(number, int) else float(function(number))


def _python_extreme(kind: OpDef) -> Callable[..., Any]:
    def extreme(left: Any, right: Any) -> Any:
        answer = _as_in_ir(kind, _common)[0](left, right)
        return float(answer) if isinstance(left, float) or isinstance(right, float) else answer

    return extreme


def _raw(kind: OpDef, for_floats: Callable[[float, float], float]) -> Callable[..., Any]:
    def in_python(left: Any, right: Any) -> Any:
        left // right  # Raises for zero, as Python would.
        if isinstance(left, float) or isinstance(right, float):
            return float(for_floats(left, right))
        return _as_in_ir(kind, _common)[0](left, right)

    return in_python


_FUNCTIONS = "sqrt exp log atan2".split()
_TRIGONOMETRIC = "sin cos tan asin acos tanh".split()
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}

_RULES: dict[str, tuple[Callable[..., Any], Rule]] = {
    "+": (operator.add, _simple(ops.ADD, _numeric)),
    "-": (operator.sub, _simple(ops.SUB, _numeric)),
    "*": (operator.mul, _simple(ops.MUL, _numeric)),
    "/": (_python_quotient, _simple(ops.DIV, _real)),
    "//": (operator.floordiv, _division(ops.FLOORDIV, _floor_quotient)),
    "%": (operator.mod, _division(ops.MOD, _floor_remainder)),
    "**": (_python_power, _power),
    "&": (operator.and_, _simple(ops.AND, _integral)),
    "|": (operator.or_, _simple(ops.OR, _integral)),
    "^": (operator.xor, _simple(ops.XOR, _integral)),
    "~": (operator.invert, _simple(ops.NOT, _integral)),
    "<<": (operator.lshift, _shift(ops.SHL)),
    ">>": (operator.rshift, _shift(ops.SHR)),
    "bit_shr": (lambda a, b: a % (1 << host.default_ip.bits) >> b, _shift(ops.SHR, unsigned=True)),
    "raw_div": (_raw(ops.QUOT, np.divide), _division(ops.QUOT, lambda a, b: emit(ops.DIV, a, b))),
    "raw_mod": (_raw(ops.REM, np.fmod), _division(ops.REM, lambda a, b: emit(ops.REM, a, b))),
    "neg": (operator.neg, _simple(ops.NEG, _numeric)),
    "pos": (operator.pos, as_value),
    "abs": (abs, _simple(ops.ABS, _numeric)),
    "min": (_python_extreme(ops.MIN), _simple(ops.MIN, _common)),
    "max": (_python_extreme(ops.MAX), _simple(ops.MAX, _common)),
    "not": (operator.not_, lambda a: emit(ops.NOT, truth(a, "the operand of `not`"))),
    "and": (lambda a, b: a and b, _logical("and")),
    "or": (lambda a, b: a or b, _logical("or")),
    "select": (lambda c, a, b: type(a + b)(a if c else b), _select),
    "floor": (_python_rounding(np.floor), _rounding(ops.FLOOR)),
    "ceil": (_python_rounding(np.ceil), _rounding(ops.CEIL)),
    "round": (_python_rounding(np.round), _rounding(ops.ROUND)),
    "popcnt": _as_in_ir(ops.POPCNT, _integral),
    "clz": _as_in_ir(ops.CLZ, _integral),
    **{name: _as_in_ir(ops.TABLE[name], _real) for name in _FUNCTIONS},
    **{name: _as_in_ir(ops.TABLE[name], _float_only) for name in _TRIGONOMETRIC},
    **{
        symbol: (getattr(operator, name), _simple(ops.TABLE[name], _common))
        for symbol, name in _COMPARISONS.items()
    },
}
