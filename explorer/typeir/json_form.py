"""Types to and from JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from explorer.errors import FormatError, LayoutError, did_you_mean
from explorer.typeir.coerce import type_of
from explorer.typeir.composites import (
    MAX_PARTS,
    Array,
    Matrix,
    Member,
    Pointer,
    Struct,
    Vector,
    check_depth,
    check_parts,
)
from explorer.typeir.scalars import ALL_SCALARS, SCALARS, Atomic, Scalar, Type
from explorer.typeir.visitor import Visitor

MAX_JSON_CHARACTERS = 32_000_000

_MEMBER_ATTRIBUTES = ("offset", "size", "align", "bits", "first_bit", "big_endian")
_STRUCT_ATTRIBUTES = ("rules", "size", "align", "measured")
# The key that tells a type's kind, and the others that may go with it.
_KEYS = {
    "vector": ("n",),
    "matrix": ("rows", "columns", "row_major"),
    "array": ("n",),
    "pointer": (),
    "struct": ("name", *_STRUCT_ATTRIBUTES),
    "union": ("name", *_STRUCT_ATTRIBUTES),
}


def parse_json(text: str | bytes) -> Any:
    """Parse JSON text, raising only `FormatError`."""
    if len(text) > MAX_JSON_CHARACTERS:
        raise FormatError(f"the JSON is longer than {MAX_JSON_CHARACTERS:,} characters")
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except RecursionError:
        raise FormatError("the JSON nests too deeply") from None
    except UnicodeDecodeError as error:
        raise FormatError(
            f"byte {error.start:,} is not {error.encoding.upper()}", help="save it as UTF-8"
        ) from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise FormatError("the JSON is empty") from None
        found = error.doc[error.pos : error.pos + 20].partition("\n")[0]
        invalid = FormatError(
            f"this is not valid JSON: {error}" + (f", at {found!r}" if found else ""),
            help="JSON has no comments, no single quotes, and no comma before `]` or `}`",
        )
        invalid.line = error.lineno
        raise invalid from None
    except ValueError as error:
        raise FormatError(f"this is not valid JSON: {error}") from None


def from_json(obj: Any) -> Type:
    """The type that a JSON value, or JSON text, describes. Matrices default to column-major."""
    is_text = isinstance(obj, str) and obj.lstrip("\ufeff \t\r\n").startswith(("{", "[", '"'))
    if is_text or isinstance(obj, bytes):
        obj = parse_json(obj)
    _check_size(obj)
    return _read(obj, "the type")


def to_json(thing: object) -> Any:
    """The JSON value that `from_json` turns back into this type."""
    return _Writer().visit(type_of(thing))


def _check_size(obj: Any) -> None:
    """Count the parts level by level, which is far quicker than building too many."""
    level, depth, parts = [obj], 0, 1
    while level := list(islice(chain.from_iterable(map(_operands, level)), MAX_PARTS)):
        depth, parts = depth + 1, parts + len(level)
        check_depth(depth)
        check_parts(parts)


def _operands(obj: Any) -> Iterator[Any]:
    match obj:
        case {"vector": operand} | {"matrix": operand} | {"array": operand}:
            yield operand
        case {"pointer": operand} if operand is not None:
            yield operand
        case {"struct": [*members]} | {"union": [*members]}:
            for member in members:
                match member:
                    case [_, operand, *_]:
                        yield operand


def _check_keys(given: Iterable[object], known: Sequence[str], where: str, noun: str) -> None:
    """A misspelt key would otherwise give another layout in silence."""
    for key in given:
        if key not in known:
            raise LayoutError(
                f"{where} has the unknown {noun} `{key}`",
                help=did_you_mean(str(key), known) or f"the {noun}s are {', '.join(known)}",
            )


def _read(obj: Any, where: str) -> Type:
    if isinstance(obj, str):
        if obj not in ALL_SCALARS:
            raise LayoutError(
                f"{where} has the unknown scalar type `{obj}`",
                help=did_you_mean(obj, SCALARS) or f"the scalars are {', '.join(SCALARS)}",
            )
        return ALL_SCALARS[obj]
    for kind in _KEYS if isinstance(obj, Mapping) else ():
        if kind in obj:
            _check_keys(obj, (kind, *_KEYS[kind]), where, "key")

    def operand(value: Any) -> Any:
        return _read(value, where)

    match obj:
        case {"vector": element, "n": n}:
            return Vector(operand(element), n)
        case {"matrix": element, "rows": rows, "columns": columns}:
            return Matrix(operand(element), rows, columns, obj.get("row_major", False))
        case {"array": element, "n": n}:
            return Array(operand(element), n)
        case {"pointer": target}:
            return Pointer(None if target is None else operand(target))
        case {"struct": [*members]} | {"union": [*members]}:
            for key in ("name", "rules"):
                if not isinstance(obj.get(key), str | None):
                    raise LayoutError(f"the `{key}` of {where} must be text")
            return Struct(
                tuple([_read_member(member, where) for member in members]),
                union="union" in obj,
                debug_name=obj.get("name"),
                **{key: obj[key] for key in _STRUCT_ATTRIBUTES if key in obj},
            )
    raise LayoutError(
        f"{where} is not in a form that describes a type",
        help='write "f32", {"vector": "f32", "n": 3}, {"matrix": "f32", "rows": 3, "columns": 3}, '
        '{"array": T, "n": 4}, {"pointer": T} or {"struct": [["name", T], ...]}',
    )


def _read_member(obj: Any, where: str) -> Member:
    match obj:
        case [str(name), type]:
            return Member(name, _read(type, f"member `{name}`"))
        case [str(name), type, dict(attributes)]:
            _check_keys(attributes, _MEMBER_ATTRIBUTES, f"member `{name}`", "attribute")
            return Member(name, _read(type, f"member `{name}`"), **attributes)
    raise LayoutError(f"each member of {where} must be [name, type] or [name, type, attributes]")


class _Writer(Visitor[Any]):
    def scalar(self, type: Scalar) -> Any:
        return f"atomic<{type.name}>" if isinstance(type, Atomic) else type.name

    def vector(self, type: Vector) -> Any:
        return {"vector": self.visit(type.element), "n": type.n}

    def matrix(self, type: Matrix) -> Any:
        order = {"row_major": True} if type.row_major else {}
        return {
            "matrix": self.visit(type.element),
            "columns": type.columns,
            "rows": type.rows,
            **order,
        }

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
