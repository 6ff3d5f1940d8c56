"""Python source for values that need no definitions of their own: numbers, types and arrays."""

from __future__ import annotations

import math
import mmap
import pickle
import textwrap
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

import explorer
from explorer.fields import Ndarray
from explorer.language import ArrayType, Matrix, MatrixType, Template
from explorer.typeir import SCALARS, Scalar

# An array or a container with more items than this is not written out.
MAX_ITEMS = 1024
_MAX_PICKLED = 4096
_WIDTH = 88


class UnwritableError(Exception):
    """A value has no source."""


def bracketed(opening: str, items: Iterable[str], closing: str) -> str:
    """Items with commas between them, on as many lines as they need."""
    lines = [""]
    for item in items:
        if lines[-1] and (len(lines[-1]) + len(item) > _WIDTH or "\n" in lines[-1] + item):
            lines.append("")
        lines[-1] += f"{item}, "
    if len(lines) == 1:
        return opening + lines[0].removesuffix(", ") + closing
    inside = textwrap.indent("\n".join(line.rstrip() for line in lines), "    ")
    return f"{opening}\n{inside}\n{closing}"


def numbers(values: Any) -> str:
    """A number, or nested lists of those in an array, each as short as its type allows."""
    if np.ndim(values):
        return bracketed("[", map(numbers, values), "]")
    value = values[()] if isinstance(values, np.ndarray) else values
    is_special = isinstance(value, float | np.floating) and not math.isfinite(value)
    return f'float("{value}")' if is_special else str(value)


def _numpy_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biuf":
        raise UnwritableError
    return "bool" if dtype.kind == "b" else f"np.{dtype.name}"


def array(values: np.ndarray[Any, Any]) -> str:
    """An array with its numbers or, if it has too many that differ, with zeros."""
    dtype = _numpy_type(values.dtype)
    if values.size > 8 and values.min() == values.max() != 0:
        return f"np.full({values.shape}, {numbers(values.flat[0])}, {dtype})"
    if values.size > MAX_ITEMS or not values.any():
        return f"np.zeros({values.shape}, {dtype})"
    return f"np.array({numbers(values)}, {dtype})"


def loses_values(values: np.ndarray[Any, Any]) -> bool:
    """Whether `array` would write zeros in place of other numbers."""
    return values.size > MAX_ITEMS and bool(values.min() != values.max())


def pickled(value: Any) -> str:
    """A library's small object, such as a random generator, with its state."""
    with mmap.mmap(-1, _MAX_PICKLED) as room:  # It cannot grow, so a large object fails early.
        try:
            pickle.dump(value, room)
        except Exception as error:  # An object may refuse in any way.
            raise UnwritableError from error
        return f"pickle.loads({room[: room.tell()]!r})"


def empty_ndarray(value: Ndarray) -> str:
    element = MatrixType(value.element_shape, value.dtype) if value.element_shape else value.dtype
    return f"ex.ndarray({literal(element)}, {value.shape})"


@cache
def _our_names() -> dict[int, str]:
    modules = {"ex.types": explorer.types, "ex.math": explorer.math, "ex": explorer}
    return {
        id(value): f"{prefix}.{name}"
        for prefix, module in modules.items()
        for name, value in vars(module).items()
        if name in module.__all__
    }


def literal(value: Any) -> str | None:
    """An expression that uses no names but `ex` and `np`, if the value is of a kind to have one."""
    if type(value) in (int, float, bool):
        return numbers(value)
    if value is None or type(value) in (str, bytes, complex, range):
        return repr(value)
    if id(value) in _our_names():
        return _our_names()[id(value)]
    if isinstance(value, np.number | np.bool_):
        return f"{_numpy_type(value.dtype)}({numbers(value)})"
    if isinstance(value, np.dtype):
        return f"np.dtype({_numpy_type(value)})"
    if isinstance(value, Scalar) and value.name in SCALARS:
        return f"ex.{value.name}"
    if isinstance(value, MatrixType):
        sizes = ", ".join(map(str, value.shape))
        dtype = literal(value.dtype if value.has_dtype else None)
        return f"ex.types.{'vector' if value.ndim == 1 else 'matrix'}({sizes}, {dtype})"
    if isinstance(value, Matrix):
        entries = numbers(np.array(value.to_list(), object))
        typed = f", {literal(value.dtype)}" if value.dtype else ""
        return f"ex.{'Vector' if value.ndim == 1 else 'Matrix'}({entries}{typed})"
    if isinstance(value, ArrayType):
        return f"ex.types.ndarray({literal(value.element)}, {value.ndim})"
    return "ex.template()" if isinstance(value, Template) else None
