"""A value for each parameter of a kernel, and what the user types for one."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from explorer.errors import ArgumentError, ExplorerError
from explorer.fields import Ndarray
from explorer.kernels import Kernel
from explorer.kernels.arguments import numbers_of
from explorer.language import MatrixType, Parameter, StructType, value_type
from explorer.typeir import SCALARS, Float, Scalar, f32

_ARRAY_SIDE = 8


def parameters_of(function: Any, given: Mapping[str, Any]) -> list[Parameter]:
    """A plain function's parameters are numbers, unless they are `given` something else.

    One that has a default keeps it, and is left out, unless it is given.
    """
    if isinstance(function, Kernel):
        return list(function.parameters)
    found = []
    for name, each in inspect.signature(function).parameters.items():
        is_open = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        if is_open or (each.default is not each.empty and name not in given):
            continue
        value = given.get(name, 1.0)
        if isinstance(value, Real):
            kind = type(value) if each.annotation is each.empty else each.annotation
            found.append(Parameter(name, "value", kind if kind in (int, bool) else float))
        else:
            found.append(Parameter(name, "template"))
    return found


def first_value(type: Any) -> Any:
    """Ones, as plain numbers, lists and dicts: unlike zeros, they let a kernel show an effect."""
    type = value_type(type)
    if isinstance(type, StructType):
        return {name: first_value(each) for name, each in type.value_members().items()}
    if isinstance(type, MatrixType):
        return np.full(type.shape, first_value(type.dtype) if type.has_dtype else 1.0).tolist()
    return 1.0 if isinstance(type, Float) else True if type.bits == 1 else 1


def as_given(value: Any, type: Any) -> Any:
    """What a kernel takes for a value that was typed."""
    type = value_type(type)
    if isinstance(type, StructType) and isinstance(value, dict):
        return type(**value)
    takes_integers = isinstance(type, Scalar) and not isinstance(type, Float)
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole and takes_integers else value


def check(value: Any, parameter: Parameter) -> None:
    """Raise unless a parameter can take a value."""
    numbers_of(as_given(value, parameter.type), parameter.type, f"`{parameter.name}`")


def unfit(functions: Mapping[str, Any], values: Mapping[str, Any]) -> set[str]:
    """The names of the values that some function's parameter of that name cannot take."""
    found = set()
    for parameter in (p for each in functions.values() for p in parameters_of(each, values)):
        if parameter.kind == "value" and parameter.name in values:
            try:
                check(values[parameter.name], parameter)
            except ExplorerError:
                found.add(parameter.name)
    return found


def typed(text: str) -> Any:
    """The number, or the list or dict of numbers, that a text spells."""
    text = text.strip().replace("−", "-")
    for read in (ast.literal_eval, float):
        try:
            return read(text)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            pass
    raise ArgumentError(f"`{text[:40]}` is not a number", help="write 2.5, or [1, 2] for a vector")


def typed_index(text: str) -> tuple[int, ...]:
    """The index that a text such as "9, 3" or "[9 3]" spells."""
    words = text.strip(" []()").replace(",", " ").replace("−", "-").split()
    if not all(re.fullmatch(r"-?[0-9]{1,18}", word) for word in words):
        raise ArgumentError(f"`{text[:40]}` is not an index", help="write whole numbers: 9, 3")
    return tuple(map(int, words))


def new_array(parameter: Parameter) -> Ndarray:
    """A small array of counting numbers, for an array parameter that was given none."""
    wanted = parameter.type
    dtype = wanted.dtype or f32
    element = MatrixType(wanted.element_shape, dtype) if wanted.element_shape else dtype
    rank = 1 if wanted.ndim is None else wanted.ndim
    array = Ndarray(element, (_ARRAY_SIDE if rank < 4 else 2,) * rank)
    array.name = parameter.name
    array.from_numpy(np.arange(array.numpy_view.size).reshape(array.numpy_view.shape))
    return array


def as_ndarray(name: str, array: Any, element: tuple[int, ...] = ()) -> Ndarray | None:
    """An ndarray that shares a NumPy array's memory, if we have a type for its numbers.

    Its last axes are those of a vector or matrix, if they have the shape `element`.
    """
    kind = {"b": "u", "u": "u", "i": "i", "f": "f"}.get(array.dtype.kind)
    dtype = SCALARS.get(f"{kind}{1 if array.dtype.kind == 'b' else 8 * array.dtype.itemsize}")
    if dtype is None:
        return None
    rank = array.ndim - len(element)
    if element and array.shape[rank:] == element:
        view, shape = Ndarray(MatrixType(element, dtype), 0), array.shape[:rank]
    else:
        view, shape = Ndarray(dtype, 0), array.shape
    view.name, view.shape, view.numpy_view = name, shape, array
    return view
