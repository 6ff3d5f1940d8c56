"""Types to and from JSON."""

from __future__ import annotations

import json
from typing import Any

from explorer.errors import FormatError, LayoutError, did_you_mean
from explorer.typeir.composites import (
    MAX_DEPTH,
    Array,
    Matrix,
    Member,
    Pointer,
    Struct,
    Vector,
    type_of,
)
from explorer.typeir.scalars import SCALARS, Atomic, Float, Int, Scalar, Type
from explorer.typeir.visitor import Visitor

MAX_JSON_CHARACTERS = 32_000_000

_SCALARS: dict[str, Scalar] = SCALARS | {
    "i128": Int(128),
    "u128": Int(128, signed=False),
    "f128": Float(128),
    "atomic<i32>": Atomic(32),
    "atomic<u32>": Atomic(32, signed=False),
}
_MEMBER_ATTRIBUTES = ("offset", "size", "align", "bits", "first_bit", "big_endian")
_STRUCT_ATTRIBUTES = ("rules", "size", "align", "measured")


def parse_json(text: str | bytes) -> Any:
    """Parse JSON text, raising only `FormatError`."""
    if len(text) > MAX_JSON_CHARACTERS:
        raise FormatError(f"the JSON is longer than {MAX_JSON_CHARACTERS:,} characters")
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except RecursionError:
        raise FormatError("the JSON nests too deeply") from None
    except ValueError as error:
        raise FormatError(f"this is not valid JSON: {error}") from None


def from_json(obj: Any) -> Type:
    """The type that a JSON value, or JSON text, describes. Matrices default to column-major."""
    if isinstance(obj, bytes) or (isinstance(obj, str) and obj.lstrip("\ufeff \t\r\n")[:1] in '{"'):
        obj = parse_json(obj)
    return _read(obj, "the type", 0)


def to_json(thing: object) -> Any:
    """The JSON value that `from_json` turns back into this type."""
    return _Writer().visit(type_of(thing))


def _read(obj: Any, where: str, depth: int) -> Type:
    if depth > MAX_DEPTH:
        raise LayoutError(f"the type nests more than {MAX_DEPTH} deep")
    if isinstance(obj, str):
        if obj not in _SCALARS:
            raise LayoutError(
                f"{where} has the unknown scalar type `{obj}`",
                help=did_you_mean(obj, SCALARS) or f"the scalars are {', '.join(SCALARS)}",
            )
        return _SCALARS[obj]

    def operand(value: Any) -> Any:
        return _read(value, where, depth + 1)

    match obj:
        case {"vector": element, "n": n}:
            return Vector(operand(element), n)
        case {"matrix": element, "rows": rows, "columns": columns}:
            return Matrix(operand(element), rows, columns, bool(obj.get("row_major")))
        case {"array": element, "n": n}:
            return Array(operand(element), n)
        case {"pointer": target}:
            return Pointer(None if target is None else operand(target))
        case {"struct": [*members]} | {"union": [*members]}:
            for key in ("name", "rules"):
                if not isinstance(obj.get(key), str | None):
                    raise LayoutError(f"the `{key}` of {where} must be text")
            return Struct(
                tuple([_read_member(member, where, depth + 1) for member in members]),
                union="struct" not in obj,
                debug_name=obj.get("name"),
                **{key: obj[key] for key in _STRUCT_ATTRIBUTES if key in obj},
            )
    raise LayoutError(
        f"{where} is not in a form that describes a type",
        help='write "f32", {"vector": "f32", "n": 3}, {"matrix": "f32", "rows": 3, "columns": 3}, '
        '{"array": T, "n": 4}, {"pointer": T} or {"struct": [["name", T], ...]}',
    )


def _read_member(obj: Any, where: str, depth: int) -> Member:
    match obj:
        case [str(name), type]:
            return Member(name, _read(type, f"member `{name}`", depth))
        case [str(name), type, dict(attributes)]:
            for key in attributes.keys() - _MEMBER_ATTRIBUTES:
                raise LayoutError(
                    f"member `{name}` has the unknown attribute `{key}`",
                    help=f"the attributes are {', '.join(_MEMBER_ATTRIBUTES)}",
                )
            return Member(name, _read(type, f"member `{name}`", depth), **attributes)
    raise LayoutError(f"each member of {where} must be [name, type] or [name, type, attributes]")


class _Writer(Visitor[Any]):
    def scalar(self, type: Scalar) -> Any:
        return f"atomic<{type.name}>" if isinstance(type, Atomic) else type.name

    def vector(self, type: Vector) -> Any:
        return {"vector": type.element.name, "n": type.n}

    def matrix(self, type: Matrix) -> Any:
        order = {"row_major": True} if type.row_major else {}
        return {"matrix": type.element.name, "columns": type.columns, "rows": type.rows, **order}

    def array(self, type: Array) -> Any:
        return {"array": self.visit(type.element), "n": type.n}

    def pointer(self, type: Pointer) -> Any:
        return {"pointer": None if type.target is None else self.visit(type.target)}

    def struct(self, type: Struct) -> Any:
        members = [
            [member.name, self.visit(member.type), *filter(None, [member.attributes])]
            for member in type.members
        ]
        extras = {"name": type.debug_name} | {key: getattr(type, key) for key in _STRUCT_ATTRIBUTES}
        return {"union" if type.union else "struct": members} | {
            key: value for key, value in extras.items() if value is not None and value is not False
        }
