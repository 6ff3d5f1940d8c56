"""The built-in functions of numbers. Each also takes vectors and matrices, entry by entry."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.ir import const, ops
from explorer.language import arithmetic, values
from explorer.language.compound import CompoundType
from explorer.language.markers import takes_places
from explorer.language.matrix import elementwise, operate
from explorer.language.scope import in_kernel, scalar_type, tracer
from explorer.language.traced import Traced, as_value, dtype_of
from explorer.typeir import SCALARS, Float, f64, i32, u64


def _named(function: Any, name: str, doc: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function  # type: ignore[no-any-return]


def _unary(name: str, doc: str) -> Callable[..., Any]:
    return _named(lambda x: operate(name, x), name, doc)


def _binary(name: str, doc: str) -> Callable[..., Any]:
    return _named(lambda x1, x2: operate(name, x1, x2), name, doc)


def _rounding(name: str, doc: str) -> Callable[..., Any]:
    def function(x: Any, dtype: Any = None) -> Any:
        if in_kernel() and hasattr(x, "entries"):
            x = elementwise(lambda entry: Traced(as_value(entry)), x)
        return operate(name, x) if dtype is None else cast(operate(name, x), dtype)

    return _named(function, name, f"{doc} It stays a float unless `dtype` is given.")


def _extreme(name: str, doc: str) -> Callable[..., Any]:
    def function(*args: Any) -> Any:
        if not args:
            raise KernelSyntaxError(f"`{name}` needs at least one argument")
        return reduce(partial(operate, name), args)

    return _named(function, name, doc)


def _atomic(combine: str, doc: str) -> Callable[..., Any]:
    def function(x: Any, y: Any) -> Any:
        tracer(f"`atomic_{combine}`")
        return values.update(combine, x, y)

    doc = f"{doc} in one indivisible step, and return what `x` held before."
    return takes_places(_named(function, f"atomic_{combine}", doc))


sqrt = _unary("sqrt", "The square root.")
sin = _unary("sin", "The sine of an angle in radians.")
cos = _unary("cos", "The cosine of an angle in radians.")
tan = _unary("tan", "The tangent of an angle in radians.")
asin = _unary("asin", "The arc sine, in radians.")
acos = _unary("acos", "The arc cosine, in radians.")
tanh = _unary("tanh", "The hyperbolic tangent.")
exp = _unary("exp", "e to the power `x`.")
log = _unary("log", "The natural logarithm.")
abs = _unary("abs", "The absolute value.")
popcnt = _unary("popcnt", "The number of bits that are set.")
clz = _unary("clz", "The number of leading zero bits.")
atan2 = _binary("atan2", "The angle of the point (x2, x1), in radians.")
raw_div = _binary("raw_div", "Division that rounds integers toward zero, as in C.")
raw_mod = _binary("raw_mod", "The remainder with the sign of `x1`, as in C.")
bit_shr = _binary("bit_shr", "A right shift that always fills with zeros.")
floor = _rounding("floor", "Round down.")
ceil = _rounding("ceil", "Round up.")
round = _rounding("round", "Round to the nearest whole number, halves away from zero.")
min = _extreme("min", "The least of the arguments.")
max = _extreme("max", "The greatest of the arguments.")
atomic_add = _atomic("add", "Add `y` to `x`")
atomic_sub = _atomic("sub", "Subtract `y` from `x`")
atomic_mul = _atomic("mul", "Multiply `x` by `y`")
atomic_min = _atomic("min", "Lower `x` to at most `y`")
atomic_max = _atomic("max", "Raise `x` to at least `y`")
atomic_and = _atomic("and", "Set `x` to `x & y`")
atomic_or = _atomic("or", "Set `x` to `x | y`")
atomic_xor = _atomic("xor", "Set `x` to `x ^ y`")


def pow(base: Any, exponent: Any) -> Any:
    """`base ** exponent`."""
    return operate("**", base, exponent)


def rsqrt(x: Any) -> Any:
    """One over the square root."""
    return operate("/", 1.0, sqrt(x))


def select(cond: Any, x1: Any, x2: Any) -> Any:
    """`x1` where `cond` holds and `x2` elsewhere. Both are evaluated."""
    return operate("select", cond, x1, x2)


def cast(obj: Any, dtype: Any) -> Any:
    """Convert to another type. Floats truncate and saturate; integers wrap."""
    if isinstance(dtype, CompoundType):
        return dtype.convert(obj)
    type = scalar_type(dtype)
    return elementwise(lambda scalar: arithmetic.cast(scalar, type), obj)


def bit_cast(obj: Any, dtype: Any) -> Any:
    """Read the same bits as another type of the same width."""
    type, b = scalar_type(dtype), tracer("`bit_cast`")

    def reinterpret(scalar: Any) -> Traced:
        if (source := dtype_of(scalar)).bits != type.bits:
            raise KernelTypeError(
                f"`bit_cast` needs equal widths, but {source} has {source.bits} bits "
                f"and {type} has {type.bits}",
                help="to convert the value, use `ex.cast`",
            )
        return Traced(b.cast(as_value(scalar), type, ops.BITCAST))

    return elementwise(reinterpret, obj)


def frexp(x: Any) -> tuple[Any, Any]:
    """A mantissa of size 0.5 to 1 and an exponent, such that `x == mantissa * 2**exponent`."""
    if not isinstance(x, Traced):
        return math.frexp(x)
    wide = cast(x, f64)
    is_tiny = abs(wide) < 2.0**-1022
    bits = bit_cast(select(is_tiny, wide * 2.0**64, wide), u64)
    exponent = cast(bits >> 52 & 0x7FF, i32)
    fraction = bits & Traced(const(~(0x7FF << 52), u64)) | Traced(const(1022 << 52, u64))
    is_ordinary = (wide != 0) & (exponent != 0x7FF)
    mantissa = cast(select(is_ordinary, bit_cast(fraction, f64), wide), x.dtype)
    return mantissa, select(is_ordinary, exponent - select(is_tiny, 1086, 1022), 0)


def zero(x: Any) -> Any:
    """Zeros of the same type and shape as `x`."""
    return values.map_scalars(lambda scalar: arithmetic.cast(0, dtype_of(scalar)), x)


def one(x: Any) -> Any:
    """Ones of the same type and shape as `x`."""
    return values.map_scalars(lambda scalar: arithmetic.cast(1, dtype_of(scalar)), x)


def random(dtype: Any = float) -> Any:
    """A random float from 0 up to but not including 1, or any value of an integer type."""
    type = scalar_type(dtype)
    bits = Traced(tracer("`random`").value(ops.RANDOM, (), u64))
    if not isinstance(type, Float):
        return cast(bits >> 64 - type.bits, type)
    digits = {16: 11, 32: 24, 64: 53}[type.bits]
    whole = cast(bits >> 64 - digits, SCALARS["i64" if type is f64 else "i32"])
    return cast(whole, type) * Traced(const(2.0**-digits, type))


def randn(dt: Any = None) -> Any:
    """A random float from the standard normal distribution."""
    type = scalar_type(dt or float)
    if not isinstance(type, Float):
        raise KernelTypeError(f"`randn` gives floats, not {type}")
    radius = sqrt(-2 * log(1 - random(type)))
    return cast(radius * cos(math.tau * random(type)), type)
