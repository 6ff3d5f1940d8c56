"""NumPy structured dtypes and ctypes classes, with the offsets that they already have."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.errors import FormatError
from explorer.formats.found import Types
from explorer.formats.sources import MAX_NESTING
from explorer.typeir import SCALARS, Array, Float, Int, Member, Pointer, Struct, Type, Vector

_RECORDS = (ctypes.Structure, ctypes.Union)


def read_dtype(dtype: np.dtype[Any]) -> Types:
    """A structured dtype, under the name "dtype"."""
    if dtype.names is None:
        raise FormatError(f"the dtype `{dtype}` has no fields", help="give a structured dtype")
    offsets = [dtype.fields[name][1] for name in dtype.names] if dtype.fields else []
    ends = [0, *itertools.accumulate(dtype[name].itemsize for name in dtype.names)]
    is_packed = not dtype.isalignedstruct and [*offsets, dtype.itemsize] == ends
    found = Types()
    found["dtype"] = _DtypeReader("packed" if is_packed else "c").type(dtype, "dtype", 0)
    return found


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise FormatError(f"the type nests more than {MAX_NESTING} deep")


class _DtypeReader:
    def __init__(self, rules: str) -> None:
        self.rules = rules
        # By identity, since hashing a dtype walks all of it.
        self.structs: dict[int, Struct] = {}

    def type(self, dtype: np.dtype[Any], name: str, depth: int) -> Type:
        _check_depth(depth)
        if dtype.subdtype is not None:
            element = self.type(dtype.subdtype[0], name, depth + 1)
            for length in reversed(dtype.shape):
                element = Array(element, length)
            return element
        if dtype.names is None:
            return _plain(dtype, name)
        if id(dtype) not in self.structs:
            assert dtype.fields is not None
            members = [
                Member(
                    field,
                    self.type(dtype[field], field, depth + 1),
                    offset=dtype.fields[field][1],
                    big_endian=dtype[field].base.str.startswith(">"),
                )
                for field in dtype.names
            ]
            self.structs[id(dtype)] = Struct(
                tuple(members),
                rules=self.rules,
                size=dtype.itemsize,
                align=dtype.alignment,
                measured=True,
                debug_name=None if depth else name,
            )
        return self.structs[id(dtype)]


def _plain(dtype: np.dtype[Any], name: str) -> Type:
    bits = 8 * dtype.itemsize
    match dtype.kind:
        case "b":
            return SCALARS["u1"]
        case "i" | "u" | "f":
            return SCALARS.get(f"{dtype.kind}{bits}") or Float(bits)
        case "m" | "M":
            return Int(64, debug_name=dtype.name)
        case "c":
            return Vector(Float(bits // 2), 2)
        case "S" | "V":
            return Array(SCALARS["u8"], dtype.itemsize)
        case "U":
            return Array(SCALARS["u32"], dtype.itemsize // 4)
        case "O":
            return Pointer(None, debug_name="object *")
    raise FormatError(f"field `{name}` has the dtype `{dtype}`, whose bytes are not fixed")


def is_ctypes_record(thing: object) -> bool:
    """Whether this is a ctypes structure or union: the class, or one of its values."""
    return issubclass(thing if isinstance(thing, type) else type(thing), _RECORDS)


def read_ctypes(thing: object) -> Types:
    """A ctypes structure or union, and those inside it, under their class names."""
    record = thing if isinstance(thing, type) else type(thing)
    structs: dict[type, Struct] = {}
    _ctype(record, structs, 0)
    found = Types()
    for each, struct in structs.items():
        found[each.__name__] = struct
    return found


def _ctype(ctype: Any, structs: dict[type, Struct], depth: int) -> Type:
    _check_depth(depth)
    if issubclass(ctype, ctypes.Array):
        array: Any = ctype
        return Array(_ctype(array._type_, structs, depth + 1), array._length_)
    if issubclass(ctype, _RECORDS):
        if ctype not in structs:
            structs[ctype] = Struct(
                tuple(_ctypes_members(ctype, structs, depth)),
                union=issubclass(ctype, ctypes.Union),
                rules="c",
                size=ctypes.sizeof(ctype),
                align=ctypes.alignment(ctype) or 1,
                measured=True,
                debug_name=ctype.__name__,
            )
        return structs[ctype]
    code, bits = getattr(ctype, "_type_", None), 8 * ctypes.sizeof(ctype)
    if not isinstance(code, str) or code in "PzZOX":
        target = getattr(code, "__name__", None)
        return Pointer(None, debug_name=f"{target} *" if target else ctype.__name__)
    if code in "fdg":
        return Float(bits)
    return SCALARS["u1"] if code == "?" else Int(bits, signed=code in "bhilq")


def _ctypes_members(record: Any, structs: dict[type, Struct], depth: int) -> Iterator[Member]:
    """The fields of a class, after those of the classes that it extends."""
    for owner in reversed(record.__mro__):
        for name, ctype, *width in vars(owner).get("_fields_", ()):
            field, element = vars(owner)[name], ctype
            while issubclass(element, ctypes.Array):
                element = getattr(element, "_type_", None)
            swapped = getattr(element, "__ctype_be__", None) is element
            member = Member(
                "" if name in getattr(owner, "_anonymous_", ()) else name,
                _ctype(ctype, structs, depth + 1),
                offset=field.offset,
                big_endian=swapped and ctypes.sizeof(element) > 1,
            )
            if width:
                if member.big_endian:
                    raise FormatError(f"`{name}` is a big-endian bit-field, which is not read")
                # ctypes keeps a bit-field's position in the low half of its `size`.
                byte, first_bit = divmod(field.size & 0xFFFF, 8)
                member = replace(
                    member, offset=field.offset + byte, first_bit=first_bit, bits=width[0]
                )
            yield member
