"""Quantised types, `ex.types.quant`. Their fields share words, and take only the bits they need."""

from __future__ import annotations

import builtins
import numbers
from typing import Any

from explorer.errors import LayoutError
from explorer.language.scope import DefaultUnsigned, scalar_type
from explorer.typeir import Quant


def int(bits: builtins.int, signed: bool = True, compute: Any = None) -> Quant:
    """An integer of any width. As everywhere here, it is read and written as the type `compute`."""
    usual = builtins.int if signed else DefaultUnsigned
    return Quant(bits, bool(signed), compute=scalar_type(usual if compute is None else compute))


def fixed(
    bits: builtins.int,
    signed: bool = True,
    max_value: builtins.float = 1.0,
    compute: Any = None,
    scale: builtins.float | None = None,
) -> Quant:
    """A fixed-point number. A step is worth `scale`, or else what makes it reach `max_value`."""
    digits = Quant(bits, bool(signed))
    if not isinstance(max_value if scale is None else scale, numbers.Real):
        raise LayoutError("`max_value` and `scale` must be numbers")
    step = max_value / 2 ** (bits - digits.signed) if scale is None else scale
    real = scalar_type(builtins.float if compute is None else compute)
    return Quant(bits, digits.signed, builtins.float(step), compute=real)


def float(exp: builtins.int, frac: builtins.int, signed: bool = True, compute: Any = None) -> Quant:
    """A float with `exp` bits of exponent and `frac` bits of fraction, the sign included."""
    real = scalar_type(builtins.float if compute is None else compute)
    return Quant(Quant(exp).bits + Quant(frac).bits, bool(signed), exponent=exp, compute=real)


__all__ = ["fixed", "float", "int"]
