"""A script that asks libclang about a header's structs: a request on stdin, JSON on stdout.

It runs in a process of its own, so that a header which crashes or exhausts clang harms nothing
else. It imports nothing of ours, to start quickly. Types are written as in `typeir.from_json`,
except that a struct or union is {"record": its position in the list of records}.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

try:
    from clang import cindex

    cindex.Config.resource_dir  # noqa: B018 (only libclang-ng's bindings have it)
except (ImportError, AttributeError):
    json.dump({"wrong_bindings": True}, sys.stdout)
    sys.exit()

Cursor = cindex.CursorKind
_SIGNED = {"CHAR_S", "SCHAR", "WCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128"}
_UNSIGNED = {
    "CHAR_U",
    "UCHAR",
    "CHAR16",
    "CHAR32",
    "USHORT",
    "UINT",
    "ULONG",
    "ULONGLONG",
    "UINT128",
}
_FLOATS = {"HALF", "FLOAT16", "FLOAT", "DOUBLE", "LONGDOUBLE", "FLOAT128"}
_POINTERS = {"POINTER", "BLOCKPOINTER", "LVALUEREFERENCE", "RVALUEREFERENCE", "NULLPTR"}
_RECORDS = (Cursor.STRUCT_DECL, Cursor.UNION_DECL, Cursor.CLASS_DECL)
_ALIASES = (Cursor.TYPEDEF_DECL, Cursor.TYPE_ALIAS_DECL)
_SCOPES = (Cursor.NAMESPACE, Cursor.LINKAGE_SPEC, Cursor.UNEXPOSED_DECL)


class Unreadable(Exception):
    """A struct holds something that the type IR has no node for."""


def place(location: Any) -> tuple[str, int]:
    return (location.file.name, location.line) if location.file else ("<command line>", 0)


def where(location: Any) -> str:
    return "{}, line {}".format(*place(location))


class Reader:
    def __init__(self, max_depth: int) -> None:
        self.max_depth = max_depth
        self.records: list[dict[str, Any]] = []
        self.positions: dict[Any, int] = {}

    def type(self, written: Any, field: Any, depth: int) -> Any:
        if depth > self.max_depth:
            raise Unreadable(f"{where(field.location)}: types nest more than {self.max_depth} deep")
        type = written.get_canonical()
        kind, size = _kind_of(type), type.get_size()
        if kind == "BOOL":
            return "u1"
        for kinds, letter in ((_SIGNED, "i"), (_UNSIGNED, "u"), (_FLOATS, "f")):
            if kind in kinds:
                return f"{letter}{8 * size}"
        if kind in _POINTERS and size == 8:
            return {"pointer": None, "name": written.spelling}
        if kind == "ENUM":
            return self.type(type.get_declaration().enum_type, field, depth + 1)
        if kind == "RECORD":
            return {"record": self.record(type, depth + 1)}
        if kind in ("CONSTANTARRAY", "INCOMPLETEARRAY"):
            length = type.element_count if kind == "CONSTANTARRAY" else None
            return {"array": self.type(type.element_type, field, depth + 1), "n": length}
        if kind in ("VECTOR", "EXTVECTOR", "COMPLEX"):
            lanes = size // type.element_type.get_size()
            return {"vector": self.type(type.element_type, field, depth + 1), "n": lanes}
        if kind == "ATOMIC":
            value_type = cindex.conf.lib.clang_Type_getValueType
            value_type.argtypes, value_type.restype = [cindex.Type], cindex.Type
            value = cindex.Type.from_result(value_type(type), type)
            if value.get_size() == size:
                return self.type(value, field, depth + 1)
        raise Unreadable(
            f"{where(field.location)}: `{field.spelling}` has the type `{written.spelling}`, "
            "which is not read"
        )

    def record(self, type: Any, depth: int) -> int:
        declaration = type.get_declaration()
        if declaration not in self.positions:
            fields = list(type.get_fields())
            has_base = any(c.kind == Cursor.CXX_BASE_SPECIFIER for c in declaration.get_children())
            if has_base or (fields[0].get_field_offsetof() > 0 if fields else type.get_size() > 1):
                raise Unreadable(
                    f"{where(declaration.location)}: `{declaration.spelling}` has base classes "
                    "or virtual functions, which are not read"
                )
            members = [self.member(field, depth) for field in fields]
            self.positions[declaration] = len(self.records)
            self.records.append(
                {
                    "name": declaration.spelling if declaration.spelling.isidentifier() else None,
                    "place": place(declaration.location),
                    "union": declaration.kind == Cursor.UNION_DECL,
                    "size": type.get_size(),
                    "align": type.get_align(),
                    "members": members,
                }
            )
        return self.positions[declaration]

    def member(self, field: Any, depth: int) -> dict[str, Any]:
        return {
            "name": field.spelling if field.spelling.replace("$", "_").isidentifier() else "",
            "type": self.type(field.type, field, depth),
            "start": field.get_field_offsetof(),
            "bits": field.get_bitfield_width() if field.is_bitfield() else None,
        }


def _kind_of(type: Any) -> str:
    try:
        return str(type.kind.name)
    except ValueError:
        return "a kind that the bindings do not know"


def named_records(scope: Any) -> Iterator[tuple[Any, Any]]:
    """Each declaration that names a complete struct or union, with that type."""
    for cursor in scope.get_children():
        if cursor.kind in _RECORDS or cursor.kind in _SCOPES:
            yield from named_records(cursor)
        if (cursor.kind in _RECORDS and cursor.is_definition()) or cursor.kind in _ALIASES:
            type = cursor.type.get_canonical()
            if (
                _kind_of(type) == "RECORD"
                and type.get_size() >= 0
                and cursor.spelling.isidentifier()
            ):
                yield cursor, type


def answer(request: dict[str, Any]) -> dict[str, Any]:
    # The wheel's own C++ library clashes with the machine's, and would give other sizes.
    cindex.Config.libcxx_dir = None
    unit = cindex.Index.create().parse(
        request["name"],
        request["flags"],
        [(request["name"], request["text"])],
        cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
    )
    # Clang carries on after an error, and would report sizes that it made up.
    for diagnostic in unit.diagnostics:
        if diagnostic.severity >= cindex.Diagnostic.Error:
            return {"error": diagnostic.spelling, "place": place(diagnostic.location)}
    named = list(named_records(unit.cursor))
    own = [(cursor, type) for cursor, type in named if not cursor.location.is_in_system_header]
    reader = Reader(request["max_depth"])
    names: dict[str, int] = {}
    skipped: dict[str, str] = {}
    for cursor, type in own or named:
        try:
            position = reader.record(type, 0)
        except Unreadable as error:
            skipped[cursor.spelling] = str(error)
            continue
        # When two scopes use one name, the later takes its full spelling.
        clash = names.setdefault(cursor.spelling, position) != position
        names.setdefault(cursor.type.spelling if clash else cursor.spelling, position)
    return {"records": reader.records, "names": names, "skipped": skipped}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (request["max_memory"],) * 2)
    json.dump(answer(request), sys.stdout)
