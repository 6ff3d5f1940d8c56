"""Types for annotations, values, fields and layouts: `ex.types`."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from explorer import typeir
from explorer.language import (
    ArrayType,
    CompoundType,
    MatrixType,
    StructType,
    checked_shape,
    ref,
    template,
)
from explorer.language.scope import scalar_type
from explorer.runtime import out_of_scope, quant
from explorer.runtime.naming import assigned_name
from explorer.typeir import (
    Float,
    Int,
    f16,
    f32,
    f64,
    from_json,
    i8,
    i16,
    i32,
    i64,
    u1,
    u8,
    u16,
    u32,
    u64,
)

float16, float32, float64 = f16, f32, f64
int8, int16, int32, int64 = i8, i16, i32, i64
uint1, uint8, uint16, uint32, uint64 = u1, u8, u16, u32, u64
ndarray = ArrayType

primitive_types = ModuleType(f"{__name__}.primitive_types", "The scalar types, and lists of them.")
vars(primitive_types).update(
    {name: value for name, value in globals().items() if isinstance(value, Int | Float)},
    ref=ref,
    real_types=[f16, f32, f64, float],
    integer_types=[i8, i16, i32, i64, u1, u8, u16, u32, u64, int, bool],
)
vars(primitive_types)["all_types"] = primitive_types.real_types + primitive_types.integer_types


def _type_ir(type: Any) -> typeir.Type:
    is_type = isinstance(type, CompoundType | typeir.Type)
    return typeir.type_of(type if is_type else scalar_type(type))


def _sizes(*sizes: int | None) -> tuple[int | None, ...]:
    return sizes if None in sizes else checked_shape(*sizes)


def vector(n: int | None = None, dtype: Any = None) -> MatrixType:
    """The type of `n` scalars. Call it to make a value."""
    return MatrixType(_sizes(n), dtype)


def matrix(n: int | None = None, m: int | None = None, dtype: Any = None) -> MatrixType:
    """The type of `n` rows of `m` scalars, stored row by row. Call it to make a value."""
    return MatrixType(_sizes(n, m), dtype)


def struct(**members: Any) -> StructType:
    """The type with these members, in order, named after its variable. Call it to make a value."""
    return StructType(members, name=assigned_name())


def array(element: Any, n: int | None) -> typeir.Array:
    """The type of `n` elements, for layouts. With `n` None, the length is set at run time."""
    return typeir.Array(_type_ir(element), n)


def pointer(target: Any = None) -> typeir.Pointer:
    """The type of a 64-bit address, for layouts."""
    return typeir.Pointer(None if target is None else _type_ir(target))


def is_integral(dtype: Any) -> bool:
    """Whether a type is an integer type."""
    return not is_tensor(dtype) and isinstance(scalar_type(dtype), Int)


def is_real(dtype: Any) -> bool:
    """Whether a type is a float type."""
    return not is_tensor(dtype) and isinstance(scalar_type(dtype), Float)


def is_signed(dtype: Any) -> bool:
    """Whether a scalar type has negative values."""
    return bool(getattr(scalar_type(dtype), "signed", True))


def is_tensor(dtype: Any) -> bool:
    """Whether a type is a vector or matrix type."""
    return isinstance(dtype, MatrixType)


__all__ = [
    "array",
    "f16",
    "f32",
    "f64",
    "float16",
    "float32",
    "float64",
    "from_json",
    "i8",
    "i16",
    "i32",
    "i64",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_integral",
    "is_real",
    "is_signed",
    "is_tensor",
    "matrix",
    "ndarray",
    "pointer",
    "primitive_types",
    "quant",
    "ref",
    "struct",
    "template",
    "u1",
    "u8",
    "u16",
    "u32",
    "u64",
    "uint1",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "vector",
]


def __getattr__(name: str) -> Any:
    out_of_scope.refuse(__name__, name)
