"""A scalar inside a kernel, and the rules by which Python numbers become one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.ir import Const, OpDef, Value, const, ops
from explorer.ir.arithmetic import Number
from explorer.language.private_names import as_written
from explorer.language.scope import host, tracer
from explorer.typeir import Float, Int, Scalar, f64, u1

NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: self._operate(name, other, self)
    return lambda self, *others: self._operate(name, self, *others)


class Operators:
    """Python's operators, all sent to `_operate` under the names that `arithmetic` knows."""

    __slots__ = ()
    __array_priority__ = 100  # NumPy then leaves `number * ours` to us.

    def _operate(self, name: str, *operands: Any) -> Any:
        raise NotImplementedError

    __add__, __radd__ = _method("+"), _method("+", True)
    __sub__, __rsub__ = _method("-"), _method("-", True)
    __mul__, __rmul__ = _method("*"), _method("*", True)
    __truediv__, __rtruediv__ = _method("/"), _method("/", True)
    __floordiv__, __rfloordiv__ = _method("//"), _method("//", True)
    __mod__, __rmod__ = _method("%"), _method("%", True)
    __pow__, __rpow__ = _method("**"), _method("**", True)
    __and__, __rand__ = _method("&"), _method("&", True)
    __or__, __ror__ = _method("|"), _method("|", True)
    __xor__, __rxor__ = _method("^"), _method("^", True)
    __lshift__, __rlshift__ = _method("<<"), _method("<<", True)
    __rshift__, __rrshift__ = _method(">>"), _method(">>", True)
    __lt__, __le__, __gt__, __ge__ = _method("<"), _method("<="), _method(">"), _method(">=")
    __eq__, __ne__ = _method("=="), _method("!=")
    __neg__, __pos__, __invert__ = _method("neg"), _method("pos"), _method("~")
    __abs__ = _method("abs")
    __hash__ = object.__hash__


class Traced(Operators):
    """A scalar that is only known when the kernel runs."""

    __slots__ = ("_value",)
    # `arithmetic` fills this in, since it is written in terms of this class.
    apply: Callable[..., Any]

    def __init__(self, value: Value) -> None:
        self._value = value

    @property
    def dtype(self) -> Scalar:
        return self._value.type

    def load(self) -> Value:
        return self._value

    def _operate(self, name: str, *operands: Any) -> Any:
        for each in operands:
            if not isinstance(each, Traced) and not isinstance(each, NUMBERS):
                return NotImplemented
        return Traced.apply(name, *operands)

    def _unknown(self) -> NoReturn:
        raise KernelTypeError(
            "Python needs this value now, but it is only known when the kernel runs",
            help="use the kernel's own functions, such as `ex.sin` for `math.sin`, and mark helper "
            "functions with `@ex.func`",
        )

    __bool__ = __index__ = __float__ = _unknown

    def __repr__(self) -> str:
        return f"<run-time {self.dtype}>"


def describe(thing: Any) -> str:
    """What a thing is, for an error message."""
    if isinstance(thing, Traced):
        return f"an {thing.dtype}" if thing.dtype.name[0] != "u" else f"a {thing.dtype}"
    if hasattr(type(thing), "_description"):
        return str(thing._description)
    if thing is None:
        return "None"
    name = as_written(type(thing).__name__)
    return f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"


def dtype_of(scalar: Any) -> Scalar:
    """The type of a run-time scalar, or the one that a Python number takes."""
    if isinstance(scalar, Traced):
        return scalar.dtype
    if isinstance(scalar, (bool, np.bool_)):
        return u1
    if isinstance(scalar, (int, np.integer)):
        return host.default_ip
    if isinstance(scalar, (float, np.floating)):
        return host.default_fp
    if hasattr(type(scalar), "_refuse"):
        scalar._refuse()
    raise KernelTypeError(
        f"a number is needed here, not {describe(scalar)}",
        help="a func without `return` gives None" if scalar is None else None,
    )


def promoted(*types: Scalar) -> Scalar:
    """A float beats any integer; otherwise the wider wins, and at equal width the unsigned."""
    first = types[0]
    for other in types:
        if other is not first:
            return max(types, key=lambda t: (isinstance(t, Float), t.bits, t.name[0] == "u"))
    return first


def as_value(scalar: Any, type: Scalar | None = None) -> Value:
    """A scalar as an IR value, converted to `type` if that is given."""
    if isinstance(scalar, Traced):
        value = scalar.load()
    else:
        own = dtype_of(scalar)
        if isinstance(own, Int) and not own.min <= scalar <= own.max:
            raise KernelTypeError(
                f"the integer {scalar} does not fit in the default type, {own}",
                help=f"give it a type, as in `ex.i64({scalar})` or `ex.u32({scalar})`",
            )
        # A literal keeps all its digits until it is known what it meets.
        exact = isinstance(own, Float) and type is f64
        value = const(
            float(scalar) if isinstance(own, Float) else int(scalar), f64 if exact else own
        )
    return value if type is None or type is value.type else tracer().cast(value, type)


def typed_literal(number: Number, type: Scalar) -> Traced:
    """`ex.T(literal)`, which converts nothing and so refuses what does not fit."""
    if isinstance(type, Float) != isinstance(dtype_of(number), Float):
        raise KernelTypeError(
            f"the literal {number} cannot be given the type {type}",
            help=f"to convert it, write `ex.cast({number}, ex.{type})`",
        )
    if isinstance(type, Int) and not type.min <= number <= type.max:
        raise KernelTypeError(
            f"{number} does not fit in {type}", help=f"{type} holds {type.min} to {type.max}"
        )
    return Traced(const(number, type))


def emit(kind: OpDef, *operands: Value) -> Value:
    """Emit arithmetic, or do it now if every operand is a constant."""
    numbers = []
    for value in operands:
        if not isinstance(value, Const):
            return tracer().op(kind, *operands)
        numbers.append(value.value)
    assert kind.evaluate
    type = u1 if kind in ops.PREDICATES else operands[-1].type
    return const(kind.evaluate(operands[0].type, type, *numbers), type)


def need_integer(scalar: Any, what: str, help: str | None = None) -> None:
    if isinstance(dtype_of(scalar), Float):
        raise KernelTypeError(
            f"{what} must be an integer, not a float", help=help or "convert it with `int(...)`"
        )


def truth(scalar: Any, what: str = "a condition") -> Value:
    need_integer(scalar, what, "compare it with something, as in `x != 0`")
    return as_value(scalar, u1)


def not_assignable(target: Any) -> NoReturn:
    if hasattr(type(target), "_refuse"):
        target._refuse()
    what = "a computed value" if isinstance(target, Traced) else "a compile-time constant"
    raise KernelSyntaxError(
        f"this is {what}, so it cannot be changed",
        help="only variables and the elements of fields and arrays can; copy it to a new variable",
    )
