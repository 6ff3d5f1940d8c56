"""The scalar types, which the type IR, field trees and the kernel IR all share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class Type:
    """A node of the type IR. Equality is structural and ignores the debug name."""

    debug_name: str | None = field(default=None, compare=False, kw_only=True)


@dataclass(frozen=True, repr=False)
class Scalar(Type):
    """A number of some width. `name` is its short spelling, such as "f32"."""

    bits: int

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def width(self) -> int:
        """Bytes in memory; a truth value takes one."""
        return max(self.bits // 8, 1)

    @property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(np.bool_ if self.bits == 1 else f"{self.name[0]}{self.width}")

    def to_string(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class Int(Scalar):
    """An integer; one unsigned bit is a truth value."""

    signed: bool = True

    @property
    def name(self) -> str:
        return f"{'i' if self.signed else 'u'}{self.bits}"

    @property
    def min(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def max(self) -> int:
        return (1 << self.bits - self.signed) - 1


@dataclass(frozen=True, repr=False)
class Float(Scalar):
    """An IEEE 754 binary float."""

    @property
    def name(self) -> str:
        return f"f{self.bits}"


i8, i16, i32, i64 = (Int(bits) for bits in (8, 16, 32, 64))
u1, u8, u16, u32, u64 = (Int(bits, signed=False) for bits in (1, 8, 16, 32, 64))
f16, f32, f64 = (Float(bits) for bits in (16, 32, 64))

# The compiler compares these very objects by identity.
SCALARS: dict[str, Scalar] = {
    scalar.name: scalar for scalar in (u1, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64)
}
_BY_NUMPY = {scalar.numpy: scalar for scalar in SCALARS.values()}


def scalar_of_numpy(dtype: np.dtype[Any]) -> Scalar | None:
    """The scalar that a native-endian NumPy dtype stores, if there is one."""
    return _BY_NUMPY.get(dtype)
