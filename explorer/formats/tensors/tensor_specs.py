"""LLVM's TensorSpec: the name, port, element type and shape of a row-major tensor."""

from __future__ import annotations

import dataclasses
import json
import math
import numbers
import re
from typing import Any

import numpy as np

from explorer.display import Displayable
from explorer.errors import FormatError
from explorer.typeir import (
    SCALARS,
    Array,
    Matrix,
    Scalar,
    Type,
    Vector,
    parse_json,
    scalar_of_numpy,
    type_of,
)

MAX_RANK = 32
TYPES = {"float": SCALARS["f32"], "double": SCALARS["f64"]} | {
    f"{prefix}int{bits}_t": SCALARS[f"{letter}{bits}"]
    for bits in (8, 16, 32, 64)
    for prefix, letter in (("", "i"), ("u", "u"))
}
_OLDER_NAMES = {scalar.numpy.name: name for name, scalar in TYPES.items()}
_MOST_QUOTED = 300


@dataclasses.dataclass(frozen=True, repr=False)
class TensorSpec(Displayable):
    """What a tensor is called and what it holds. Specs are equal when all four parts are.

    `type` is kept as LLVM spells it, and may be given as one of our scalar types or a NumPy dtype.
    """

    name: str
    type: str
    shape: tuple[int, ...]
    port: int = 0

    def __post_init__(self) -> None:
        shape: Any = (self.shape,) if _is_whole(self.shape) else self.shape
        if not isinstance(self.name, str):
            raise FormatError(f"a tensor's name is text, not {self.name!r}")
        if not _are_whole(shape):
            raise FormatError(f"the shape of `{self.name}` must be whole numbers, not {shape!r}")
        if len(shape) > MAX_RANK:
            raise FormatError(f"`{self.name}` has more than the limit of {MAX_RANK} dimensions")
        if min(shape, default=0) < 0:
            raise FormatError(
                f"the shape of `{self.name}`, {list(shape)}, has a negative dimension",
                help="a spec has no unknown sizes: write the real one",
            )
        if not _is_whole(self.port) or self.port < 0:
            raise FormatError(f"the port of `{self.name}` must be 0 or more, not {self.port!r}")
        vars(self).update(
            type=_type_name(self.type), shape=tuple(map(int, shape)), port=int(self.port)
        )

    @staticmethod
    def of(thing: Any, name: str | None = None, port: int = 0) -> TensorSpec:
        """The spec of a NumPy array, field, ndarray or type. An element's axes come last."""
        if isinstance(thing, np.ndarray | np.generic):
            dtype, shape = thing.dtype, thing.shape
        elif hasattr(thing, "element_shape") and hasattr(thing, "dtype"):
            dtype, shape = thing.dtype, thing.shape + thing.element_shape
        elif isinstance(thing, Type) or hasattr(thing, "__type_ir__"):
            dtype, shape = _flattened(type_of(thing))
        else:
            raise FormatError(
                f"a value of type `{type(thing).__name__}` is not a tensor",
                help="give a NumPy array, an ndarray, a field of numbers or an array type",
            )
        if name is None:
            name = "tensor" if isinstance(thing, Type) else getattr(thing, "name", "tensor")
        return TensorSpec(name, dtype, shape, port)  # type: ignore[arg-type]

    @staticmethod
    def from_json(text: str | bytes | dict[str, Any]) -> TensorSpec:
        """The spec that JSON text, or a dict, describes. Other keys are ignored."""
        return spec_from(parse_json(text) if isinstance(text, str | bytes) else text)

    def to_json(self) -> str:
        """The text that LLVM would write."""
        parts = {"name": self.name, "type": self.type, "port": self.port, "shape": self.shape}
        text = json.dumps(parts, separators=(",", ":"), ensure_ascii=False)
        long_forms = {"\\b": "\\u0008", "\\f": "\\u000c"}
        return re.sub(r"\\.", lambda escape: long_forms.get(escape[0], escape[0]), text)

    @property
    def dtype(self) -> Scalar:
        """The element type as one of ours."""
        return TYPES[self.type]

    @property
    def count(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the tensor's buffer."""
        return self.count * self.dtype.width

    def renamed(self, name: str) -> TensorSpec:
        """A copy with another name."""
        return dataclasses.replace(self, name=name)

    def to_numpy(self, buffer: Any = None) -> np.ndarray[Any, Any]:
        """An array of this type and shape: zeros, or a view of the bytes in `buffer`."""
        flat = None if buffer is None else self._elements(buffer)
        try:
            return (
                np.zeros(self.shape, self.dtype.numpy) if flat is None else flat.reshape(self.shape)
            )
        except (ValueError, MemoryError):
            raise FormatError(
                f"`{self.name}` has shape {list(self.shape)}, which is too large for an array"
            ) from None

    def format(self, buffer: Any) -> str:
        """The values in a buffer or array, exactly as LLVM prints them."""
        flat = self._elements(buffer)
        if flat.dtype.kind != "f":
            return ",".join(map(str, flat.tolist()))
        # C prints the sign of a NaN, and Python does not.
        signs = (np.isnan(flat) & np.signbit(flat)).tolist()
        return ",".join("-" * sign + f"{x:f}" for sign, x in zip(signs, flat.tolist(), strict=True))

    def _elements(self, buffer: Any) -> np.ndarray[Any, Any]:
        if hasattr(buffer, "__array__"):
            array = np.asarray(buffer)
            if array.dtype != self.dtype.numpy:
                raise FormatError(
                    f"`{self.name}` holds {self.type}, but the array holds {array.dtype}",
                    help="convert it with `astype`, or pass its `tobytes()`",
                )
            buffer = array.ravel().view(np.uint8)
        try:
            data = np.frombuffer(buffer, np.uint8)
        except (TypeError, ValueError, BufferError):
            raise FormatError(f"`{self.name}` is read from contiguous bytes or an array") from None
        if len(data) != self.nbytes:
            raise FormatError(
                f"`{self.name}` takes {self.nbytes:,} bytes, but the buffer has {len(data):,}"
            )
        return data.view(self.dtype.numpy)

    def __type_ir__(self) -> Type:
        type: Type = self.dtype
        for size in reversed(self.shape):
            type = Array(type, size)
        return type

    def __tensor__(self) -> tuple[Scalar, tuple[int, ...], str]:
        """What `field` and `ndarray` need in order to allocate one."""
        return self.dtype, self.shape, self.name


def _is_whole(value: object) -> bool:
    if isinstance(value, float):
        return value.is_integer() and abs(value) < 2**63
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    return is_integer and -(2**63) <= value < 2**63  # type: ignore[operator]


def _are_whole(values: object) -> bool:
    return isinstance(values, list | tuple) and all(map(_is_whole, values))


def _type_name(given: Any) -> str:
    if isinstance(given, np.dtype) or (isinstance(given, type) and given in np.sctypeDict.values()):
        given = scalar_of_numpy(np.dtype(given)) or str(np.dtype(given))
    for name, scalar in TYPES.items():
        if given is scalar or (isinstance(given, str) and _OLDER_NAMES.get(given, given) == name):
            return name
    raise FormatError(
        f"a tensor cannot hold `{str(given)[:60]}`", help=f"the types are {', '.join(TYPES)}"
    )


def _flattened(type: Type) -> tuple[Any, tuple[int, ...]]:
    if isinstance(type, Scalar):
        return SCALARS.get(type.name, type), ()
    if isinstance(type, Matrix):
        return _flattened(type.as_array())
    if isinstance(type, Array | Vector) and type.n is not None:
        dtype, inner = _flattened(type.element)
        return dtype, (type.n, *inner)
    raise FormatError("only a scalar, or fixed-size arrays, vectors and matrices, make a tensor")


def spec_from(value: Any) -> TensorSpec:
    """The spec in a parsed JSON value. It is refused for LLVM's reasons, in LLVM's order."""
    if not isinstance(value, dict):
        why = "Value is not a dict"
    elif not isinstance(value.get("name"), str):
        why = "'name' property not present or not a string"
    elif not isinstance(value.get("type"), str):
        why = "'type' property not present or not a string"
    elif not _is_whole(value.get("port")):
        why = "'port' property not present or not an int"
    elif not _are_whole(value.get("shape")):
        why = "'shape' property not present or not an int array"
    else:
        return TensorSpec(value["name"], value["type"], tuple(value["shape"]), value["port"])
    try:
        text = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        text = f"a `{type(value).__name__}` that is not JSON"
    quoted = text[:_MOST_QUOTED] + "…" if len(text) > _MOST_QUOTED else text
    raise FormatError(f"Unable to parse JSON Value as spec ({why}): {quoted}")
