"""WGSL: each struct, and each uniform or storage variable under its own name.

Declarations may come in any order, so all are found first and types are built afterwards.
"""

from __future__ import annotations

import re

from explorer.errors import did_you_mean
from explorer.formats.found import Types
from explorer.formats.shaders.constants import Constants
from explorer.formats.shaders.preprocessor import preprocess
from explorer.formats.sources import MAX_NESTING, Options, Source
from explorer.formats.tokens import Cursor, Token, blame
from explorer.typeir import (
    SCALARS,
    Array,
    Atomic,
    Int,
    Matrix,
    Member,
    Scalar,
    Struct,
    Type,
    Vector,
)

_SCALARS = {name: SCALARS[name] for name in ("f16", "f32", "f64", "i32", "u32", "i64", "u64")}
_SCALARS["bool"] = SCALARS["u1"]
_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}
_SHAPED = re.compile(r"(?:vec([2-4])|mat([2-4])x([2-4]))([fhiu]?)")
_BUFFER_SPACES = ("uniform", "storage", "push_constant", "immediate")
_STATEMENTS = ("enable", "requires", "diagnostic", "const_assert", "override")
_KEYWORDS = ("struct", "fn", "var", "const", "alias", "@")


def read(source: Source, options: Options) -> Types:
    reader = _Reader()
    cursor = preprocess(source, options, wgsl=True)
    while cursor:
        if not cursor.accept(";"):
            reader.declaration(cursor)
    found = Types()
    for name, (kind, token, _) in reader.declared.items():
        if kind != "alias":
            found[name] = reader.resolve(token)
        if kind == "var":
            found.blocks.append(name)
    return found


def _attributes(cursor: Cursor) -> dict[str, Cursor]:
    attributes = {}
    while cursor.accept("@"):
        name = cursor.name("an attribute")
        attributes[name.text] = cursor.group("(") if cursor.at("(") else Cursor([], name)
    return attributes


class _Reader:
    def __init__(self) -> None:
        self.constants = Constants()
        # Each name's kind of declaration, where it is, and the tokens that give its type.
        self.declared: dict[str, tuple[str, Token, Cursor]] = {}
        self.types: dict[str, Type] = {}
        self.open: set[str] = set()
        self.depth = 0

    def declaration(self, cursor: Cursor) -> None:
        _attributes(cursor)
        if cursor.accept("struct"):
            self.declare("struct", cursor.name("a struct's name"), cursor.group("{"))
        elif cursor.accept("alias"):
            name = cursor.name("an alias's name")
            cursor.expect("=")
            self.declare("alias", name, cursor.finish_declaration(*_KEYWORDS))
        elif cursor.accept("const"):
            name = cursor.name("a constant's name")
            unsigned = any(token.text == "u32" for token in cursor.until("=", ";").tokens)
            cursor.expect("=")
            self.constants.declare(name.text, cursor.finish_declaration(*_KEYWORDS), unsigned)
        elif cursor.accept("var"):
            rest = cursor.finish_declaration(*_KEYWORDS)
            if rest.accept("<") and rest.until(">").at(*_BUFFER_SPACES):
                rest.expect(">")
                name = rest.name("a variable's name")
                rest.expect(":")
                self.declare("var", name, rest)
        elif cursor.accept("fn"):
            cursor.until("{", ";", "struct", "fn")
            cursor.group("{")
        elif cursor.accept(*_STATEMENTS):
            cursor.finish_declaration(*_KEYWORDS)
        else:
            raise cursor.unexpected("a declaration")

    def declare(self, kind: str, name: Token, tokens: Cursor) -> None:
        if name.text in self.declared:
            raise name.error(f"{name.shown} is declared twice")
        self.declared[name.text] = kind, name, tokens

    def resolve(self, use: Token) -> Type:
        """The type that a declared name stands for."""
        if use.text not in self.types:
            if use.text in self.open:
                raise use.error(f"{use.shown} contains itself")
            self.open.add(use.text)
            kind, name, tokens = self.declared[use.text]
            with blame(name):
                type = self.struct(name, tokens) if kind == "struct" else self.type(tokens)
                tokens.finish()
                if kind == "var" and not isinstance(type, Struct):
                    type = Struct((Member(name.text, type),), rules="wgsl", debug_name=name.text)
            self.types[use.text] = type
        return self.types[use.text]

    def struct(self, name: Token, body: Cursor) -> Struct:
        members = []
        while body:
            with blame(body.peek()):
                members.append(self.member(body))
            # Members were once ended by semicolons, and such files are still about.
            if body and not body.accept(",", ";"):
                raise body.unexpected("`,`")
        return Struct(tuple(members), rules="wgsl", debug_name=name.text)

    def member(self, body: Cursor) -> Member:
        attributes = _attributes(body)
        name = body.name("a member's name")
        body.expect(":")
        size, align = (
            self.constants.evaluate(attributes[key].until(",")) if key in attributes else None
            for key in ("size", "align")
        )
        return Member(name.text, self.type(body), size=size, align=align)

    def type(self, cursor: Cursor) -> Type:
        name = cursor.name("a type")
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise name.error(f"types nest more than {MAX_NESTING} deep")
        type = self.resolve(name) if name.text in self.declared else self.built_in(name, cursor)
        self.depth -= 1
        return type

    def built_in(self, name: Token, cursor: Cursor) -> Type:
        if name.text in _SCALARS:
            return _SCALARS[name.text]
        if name.text == "binding_array":
            # Many buffers, each of which has the element's layout.
            return self.arguments(cursor)[0]
        if name.text == "array":
            element, length = self.arguments(cursor)
            count = self.constants.evaluate(length) if length else None
            if count is not None and count < 1:
                raise name.error(f"an array cannot have {count} elements")
            return Array(element, count)
        if name.text == "atomic":
            scalar = self.scalar(name, cursor)
            is_word = isinstance(scalar, Int) and scalar.bits == 32
            return Atomic(32, scalar.name == "i32") if is_word else scalar
        match = _SHAPED.fullmatch(name.text)
        if not match:
            raise name.error(
                f"{name.shown} is not a type that a buffer can hold, or is not declared",
                did_you_mean(name.text[:80], [*self.declared, *_SCALARS]),
            )
        n, columns, rows, suffix = match.groups()
        scalar = SCALARS[_SUFFIXES[suffix]] if suffix else self.scalar(name, cursor)
        return Vector(scalar, int(n)) if n else Matrix(scalar, int(rows), int(columns))

    def scalar(self, owner: Token, cursor: Cursor) -> Scalar:
        element, extra = self.arguments(cursor)
        if extra or not isinstance(element, Scalar):
            raise owner.error(f"{owner.shown} takes one scalar type")
        return element

    def arguments(self, cursor: Cursor) -> tuple[Type, Cursor]:
        """Parse `<type>` or `<type, length>`."""
        cursor.expect("<")
        element = self.type(cursor)
        length = cursor.until(",", ">") if cursor.accept(",") else Cursor([], cursor.peek())
        cursor.accept(",")
        cursor.expect(">")
        return element, length
