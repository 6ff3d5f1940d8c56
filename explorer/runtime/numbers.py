"""Checks the numbers that Python hands to fields, arrays and kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.ir.arithmetic import fit
from explorer.language import NUMBERS, describe
from explorer.typeir import Int, Scalar


def checked_number(value: Any, type: Scalar, what: str, same_bits: bool = False) -> int | float:
    """A number from Python as `type` holds it. No digits or bits are lost silently."""
    type = type.computed
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, NUMBERS):
        raise ArgumentError(f"{what} takes a number, not {describe(value)}")
    if not isinstance(type, Int):
        if isinstance(value, int) and value.bit_length() > 1023:
            raise ArgumentError(f"{what} is {type}, which cannot hold so large a number")
        return fit(value, type)
    if isinstance(value, float | np.floating):
        raise ArgumentError(
            f"{what} is {type}, so it cannot take the float {value}",
            help="convert it with `int(...)`",
        )
    if same_bits and -(1 << type.bits - 1) <= int(value) < 1 << type.bits:
        return fit(int(value), type)
    if type.bits > 1 and not type.min <= int(value) <= type.max:
        raise ArgumentError(
            f"{what} is {type}, so it cannot take {value}",
            help=f"{type} holds {type.min} to {type.max}",
        )
    return int(bool(value)) if type.bits == 1 else int(value)


def stored(value: Any, type: Scalar, what: str) -> int | float:
    """A number for an element. Its bits may be spelt with either sign, as in -1 for a u32."""
    return checked_number(value, type, what, same_bits=True)


def filler(value: Any, type: Scalar, what: str) -> int | float:
    """As `stored`, but a float is truncated to an integer, as `from_numpy` would."""
    is_float = isinstance(value, float | np.floating) and np.isfinite(value)
    return stored(int(value) if is_float and isinstance(type.computed, Int) else value, type, what)
