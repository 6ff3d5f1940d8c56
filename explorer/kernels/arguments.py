"""Checks a kernel's arguments and turns them into words, and turns words back into its results."""

from __future__ import annotations

import contextlib
import ctypes
import struct
from collections.abc import Callable, Hashable, Iterable, Sequence
from inspect import Signature
from typing import Any, NamedTuple, cast

import numpy as np

from explorer.backend.interface import WORD
from explorer.errors import ArgumentError, CompileError, KernelSyntaxError
from explorer.frontend import zeros_of
from explorer.frontend.captures import Handle, fingerprint
from explorer.ir import ArraySymbol
from explorer.kernels.sharing import with_sharing
from explorer.language import (
    FieldBase,
    Matrix,
    MatrixType,
    Parameter,
    StructType,
    bound_arguments,
    convert,
    describe,
    members_for,
    shape_text,
    unnest,
    value_type,
    values,
)
from explorer.language.scope import in_kernel
from explorer.layouts import REFUSALS, shared_by_dlpack
from explorer.runtime.memory import Array
from explorer.runtime.numbers import checked_number
from explorer.typeir import Scalar, scalar_of_numpy

_CODES = dict(
    zip("u1 i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64".split(), "BbBhHiIqQefd", strict=True)
)


class Call(NamedTuple):
    """A call's arguments, as the compiler needs them (`fixed`) and as the launch does.

    Calls with equal keys share their code, for as long as the `anchors` live.
    """

    key: Hashable
    anchors: list[Handle]
    fixed: dict[str, Any]
    numbers: list[int | float]
    arrays: list[tuple[ArraySymbol, Array]]
    given: Iterable[Any]  # A value for each parameter, as it was passed.


class Sorter:
    """Checks the arguments of one kernel, and sorts them by how they are passed."""

    def __init__(self, kernel: str, parameters: Sequence[Parameter]) -> None:
        self.kernel = kernel
        self.labelled = [(each, f"parameter `{each.name}` of `{kernel}`") for each in parameters]

    def take(self, signature: Signature, args: Sequence[Any], kwargs: dict[str, Any]) -> Call:
        """Sort the arguments of a call from Python."""
        if in_kernel():
            raise KernelSyntaxError(
                f"`{self.kernel}` is a kernel, and a kernel cannot call another",
                help="mark it `@ex.func` instead",
            )
        if not kwargs and len(args) == len(self.labelled):
            return self.sort(args)
        return self.sort(bound_arguments(self.kernel, signature, args, kwargs).values())

    def sort(self, given: Iterable[Any], with_numbers: bool = True) -> Call:
        keys: list[Hashable] = []
        anchors: list[Handle] = []
        fixed: dict[str, Any] = {}
        numbers: list[int | float] = []
        arrays: list[tuple[ArraySymbol, Array]] = []
        for (parameter, what), value in zip(self.labelled, given, strict=True):
            if parameter.kind == "template":
                fixed[parameter.name] = checked_template(value, what)
                keys.append(fingerprint(value, anchors))
            elif parameter.kind == "array":
                arrays.append(array_argument(parameter, len(arrays), value, what))
            elif with_numbers:
                numbers += numbers_of(value, parameter.type, what)
        if arrays and not _are_plainly_apart(arrays):
            arrays = with_sharing(arrays)
        for symbol, _ in arrays:
            fixed[symbol.name] = symbol
            keys.append(symbol)
        return Call(tuple(keys), anchors, fixed, numbers, arrays, given)


def _are_plainly_apart(arrays: Sequence[tuple[ArraySymbol, Array]]) -> bool:
    """The usual cases, which need no search: packed arrays that are few, or own their memory."""
    if len(arrays) == 1:
        return arrays[0][0].packed
    if len(arrays) == 2:
        (first, a), (second, b) = arrays
        return first.packed and second.packed and not np.may_share_memory(a, b)
    owners = {id(array) for symbol, array in arrays if symbol.packed and array.flags.owndata}
    return len(owners) == len(arrays)


def checked_template(value: Any, what: str) -> Any:
    if hasattr(value, "numpy_view"):
        raise ArgumentError(
            f"{what} is a template, so it cannot take an ndarray",
            help="annotate it `ex.types.ndarray()`",
        )
    return value


def word_format(types: Iterable[Scalar]) -> str:
    """The `struct` format of scalars that each lie at the start of a word."""
    return "".join(f"{_CODES[type.name]}{8 - type.width}x" for type in types)


def numbers_of(value: Any, type: Any, what: str) -> list[int | float]:
    """The scalars of an argument that is passed by value."""
    if not isinstance(type, Scalar):
        type = value_type(type)
    if isinstance(type, MatrixType):
        try:
            entries, shape = unnest(value)
        except CompileError:
            shape = ()
        if shape != type.shape and shape != (*type.shape, 1):
            given = shape_text(shape) if shape else describe(value)
            raise ArgumentError(f"{what} takes {shape_text(type.shape)}, not {given}")
        dtype = type.dtype
        return [checked_number(entry, dtype, what) for entry in entries]
    if isinstance(type, StructType):
        members = members_for(type.members, value, ArgumentError, what)
        return [n for key, t in type.members.items() for n in numbers_of(members[key], t, what)]
    if isinstance(value, FieldBase):
        raise ArgumentError(
            f"{what} takes a number, not a field", help="for a field, annotate it `ex.template()`"
        )
    return [checked_number(value, type, what)]


def array_of(value: Any, what: str) -> Array:
    """The memory of an array argument, never copied."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(array := getattr(value, "numpy_view", None), np.ndarray):
        return array
    if hasattr(value, "__dlpack__") and not isinstance(value, FieldBase):
        try:
            return shared_by_dlpack(value)
        except REFUSALS as error:
            raise ArgumentError(f"{what} cannot share this array's memory: {error}") from None
    raise ArgumentError(
        f"{what} takes an ndarray or a NumPy array, not {describe(value)}",
        help="for a field, annotate it `ex.template()`" if isinstance(value, FieldBase) else None,
    )


def memory_of_tensor(value: Any) -> Array | None:
    """If the value is a tensor that another library will share, its memory. It may be anything."""
    kind = type(value)
    is_known = issubclass(kind, np.ndarray) or str(kind.__module__).startswith("explorer.")
    if not is_known and hasattr(kind, "__dlpack__"):
        with contextlib.suppress(*REFUSALS):
            return shared_by_dlpack(value)
    return None


def array_argument(
    parameter: Parameter, position: int, value: Any, what: str
) -> tuple[ArraySymbol, Array]:
    """What the compiler is told of an array that fits its annotation, and the array's memory."""
    array, wanted = array_of(value, what), parameter.type
    dtype = scalar_of_numpy(array.dtype)
    if dtype is None:
        raise ArgumentError(
            f"{what} cannot take an array of {array.dtype}",
            help="convert it to an integer or float type in this machine's byte order",
        )
    if wanted.dtype not in (None, dtype):
        raise ArgumentError(
            f"{what} takes an array of {wanted.dtype}, not of {dtype}",
            help=f"convert it with `.astype(np.{wanted.dtype.numpy})`",
        )
    # An ndarray knows which of its axes are the element's. Of other arrays, the annotation says.
    element = getattr(value, "element_shape", None)
    if element is None:
        element = array.shape[-len(wanted.element_shape) :] if wanted.element_shape else ()
    ndim = array.ndim - len(element)
    if not wanted.admits(element):
        raise ArgumentError(
            f"{what} takes an array whose elements have shape {wanted.element_shape}, "
            f"not {element}",
            help=None
            if hasattr(value, "element_shape")
            else f"an element is the last axes of the array, whose shape is {array.shape}",
        )
    if wanted.ndim not in (None, ndim):
        raise ArgumentError(f"{what} takes an array with ndim={wanted.ndim}, not ndim={ndim}")
    if array.ndim and max(array.shape) >= 2**31:
        raise ArgumentError(f"{what} has an axis too long for 32-bit indices", help="reshape it")
    flags = array.flags
    is_packed = flags.c_contiguous and flags.aligned
    return ArraySymbol(position, parameter.name, dtype, ndim, element, is_packed), array


def array_words(symbol: ArraySymbol, array: Array) -> tuple[int, ...]:
    if symbol.packed and array.flags.writeable and array.size:
        # This is the same address, but is quicker to get.
        address = ctypes.addressof(ctypes.c_char.from_buffer(cast(Any, array)))
    else:
        address = array.ctypes.data
    return (address, *array.shape[: symbol.ndim], *array.strides)


def result_from(words: bytes, types: Iterable[Scalar], declared: Any) -> Any:
    """A kernel's result as Python sees it. Several results come as a list."""
    result = values.with_scalars(zeros_of(declared), struct.unpack("=" + word_format(types), words))
    if isinstance(declared, tuple):
        return list(map(convert, result, declared))
    return convert(result, declared)


def result_reader(types: Sequence[Scalar], declared: Any, start: int) -> Callable[[bytes], Any]:
    """Does what `result_from` does to the words at `start`, and sooner if they are no struct."""
    if not types:
        return lambda _: None
    unpack = struct.Struct(f"={start}x{word_format(types)}").unpack_from
    if declared is types[0]:
        return lambda report: unpack(report)[0]
    if isinstance(declared, tuple) and declared == tuple(types):
        return lambda report: list(unpack(report))
    if isinstance(declared, MatrixType):
        return lambda report: Matrix.of(unpack(report), declared.shape, types[0])
    return lambda report: result_from(report[start : start + WORD * len(types)], types, declared)
