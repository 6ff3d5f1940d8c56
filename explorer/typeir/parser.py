"""`parse_types`: the text of a block, back into a block. Each method reads one rule.

    definition = name "=" type
    type       = scalar | pointer | vector | matrix | array | struct
    pointer    = (operand | "void") "*"
    vector     = "small_vector" "<" operand "," number ">"
    matrix     = "matrix" "<" operand "," number "," number "," order ">"
    array      = "array" "<" operand ["," number] ">"
    struct     = ("struct" | "union") "{" [member {"," member}] "}" {attribute}
    member     = [name ":"] operand {attribute}
    attribute  = "@" name ["(" (number | string) ")"]

An operand is the name of an earlier line, so nothing here is recursive.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from explorer.errors import FormatError, LayoutError, did_you_mean
from explorer.typeir.block import Block, Entry
from explorer.typeir.composites import (
    MAX_PARTS,
    Array,
    Matrix,
    Member,
    Pointer,
    Struct,
    Vector,
    brief,
)
from explorer.typeir.printer import line_text
from explorer.typeir.scalars import ALL_SCALARS, Type, scalar_named
from explorer.typeir.tokens import Token, Tokens

MAX_CHARACTERS = 16_000_000
MAX_LINES = MAX_PARTS

_SCALARS = {line_text(scalar): scalar for scalar in ALL_SCALARS.values()}
_KINDS = ("small_vector", "matrix", "array", "struct", "union")
# What each attribute takes. One that takes `bool` is true if it is there.
_MEMBER_ATTRIBUTES = {
    "offset": int,
    "size": int,
    "align": int,
    "bits": int,
    "first_bit": int,
    "big_endian": bool,
    "unnamed": bool,
}
_STRUCT_ATTRIBUTES = {"rules": str, "size": int, "align": int, "measured": bool}


def parse_types(text: str) -> Block:
    """The block that `str(block)` printed, or one written by hand. Its last line is its type.

    A line may have any name, and a member may be given one: `Light = struct {power: T0}`.
    """
    return parse_with_lines(text)[0]


def parse_with_lines(text: str) -> tuple[Block, list[int]]:
    """The block, and the line of the text on which each of its types starts."""
    if not isinstance(text, str):
        raise FormatError(f"types are read from text, not {brief(text)}", help="give `str(block)`")
    if len(text) > MAX_CHARACTERS:
        raise FormatError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    if text.count("\n") > MAX_LINES:
        raise FormatError(f"the text has more than {MAX_LINES:,} lines")
    if text.count(",") > MAX_LINES:
        raise FormatError(f"the text has more than {MAX_LINES:,} members and lengths")
    parser = _Parser(text)
    return parser.block(), parser.text_lines


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = Tokens(text)
        self.entries: list[Entry] = []
        self.text_lines: list[int] = []
        self.defined: dict[str, int] = {}
        self.operands: list[int] = []  # Those of the line that is being read.

    def block(self) -> Block:
        self.tokens.skip_newlines()
        while self.tokens.next.kind != "end":
            self.definition()
            self.tokens.skip_newlines()
        if not self.entries:
            raise FormatError("the text has no types", help="start with `T0 = float32_t`")
        return Block(_named_by_members(self.entries), self.entries[-1].type)

    def definition(self) -> None:
        tokens, example = self.tokens, "a line reads like `T1 = array<T0, 8>`"
        name = tokens.take_a("name", "the name of a type", example)
        if name.text in self.defined:
            first = self.text_lines[self.defined[name.text]]
            raise tokens.error(name, f"{name.shown} is already defined, on line {first}")
        if name.text in (*_KINDS, "void") or name.text in _SCALARS:
            raise tokens.error(name, f"{name.shown} cannot be the name of a line", example)
        tokens.expect("=", example)
        self.operands = []
        with self.blaming(tokens.next):
            type = self.type(None if re.fullmatch(r"T\d+", name.text) else name.text)
        if tokens.next.kind not in ("newline", "end"):
            raise tokens.unexpected("the end of the line", "each type has a line of its own")
        self.defined[name.text] = len(self.entries)
        self.entries.append(Entry(type, tuple(self.operands), (type.debug_name or "",)))
        self.text_lines.append(name.line)

    def type(self, debug_name: str | None) -> Type:
        tokens = self.tokens
        if tokens.next.kind not in ("name", "quantised"):
            raise tokens.unexpected("a type")
        word = tokens.take()
        match word.text:
            case "small_vector":
                return self.vector()
            case "matrix":
                return self.matrix()
            case "array":
                return self.array()
            case "struct" | "union":
                return self.struct(word.text == "union", debug_name)
        if tokens.accept("*"):
            return Pointer(None if word.text == "void" else self.look_up(word))
        if word.text in self.defined or word.text == "void":
            raise tokens.unexpected("`*`", f"{word.shown} alone makes no new type")
        if scalar := _SCALARS.get(word.text) or scalar_named(word.text):
            return scalar
        raise tokens.error(
            word,
            f"there is no type called {word.shown}",
            did_you_mean(word.text[:40], [*_SCALARS, *_KINDS])
            or f"write a scalar such as `float32_t`, or one of {', '.join(_KINDS)}",
        )

    def vector(self) -> Type:
        example = "write it like `small_vector<T0, 3>`"
        self.tokens.expect("<", example)
        element: Any = self.operand()
        self.tokens.expect(",", example)
        length = self.number()
        self.tokens.expect(">", example)
        return Vector(element, length)

    def matrix(self) -> Type:
        tokens, example = self.tokens, "give rows, then columns: `matrix<T0, 3, 4, column_major>`"
        tokens.expect("<", example)
        element: Any = self.operand()
        tokens.expect(",", example)
        rows = self.number()
        tokens.expect(",", example)
        columns = self.number()
        tokens.expect(",", example)
        row_major = tokens.accept("row_major")
        if not row_major and not tokens.accept("column_major"):
            raise tokens.unexpected("`column_major` or `row_major`")
        tokens.expect(">", example)
        return Matrix(element, rows, columns, row_major)

    def array(self) -> Type:
        example = "write `array<T0, 8>`, or `array<T0>` if its length is set at run time"
        self.tokens.expect("<", example)
        element = self.operand()
        length = self.number() if self.tokens.accept(",") else None
        self.tokens.expect(">", example)
        return Array(element, length)

    def struct(self, is_union: bool, debug_name: str | None) -> Type:
        tokens = self.tokens
        members: list[Member] = []
        tokens.expect("{", "write it like `struct {T0, T1}`")
        tokens.skip_newlines()
        while not tokens.accept("}"):
            members.append(self.member(len(members)))
            tokens.skip_newlines()
            if not tokens.accept(",") and tokens.next.text != "}":
                raise tokens.unexpected("`,` or `}`")
            tokens.skip_newlines()
        attributes = self.attributes(_STRUCT_ATTRIBUTES)
        return Struct(tuple(members), union=is_union, debug_name=debug_name, **attributes)

    def member(self, position: int) -> Member:
        first = self.tokens.take_a("name", "a member or `}`")
        if self.tokens.accept(":"):
            name, type = first.text, self.operand()
        else:
            name, type = f"m{position}", self.look_up(first)
        attributes = self.attributes(_MEMBER_ATTRIBUTES)
        with self.blaming(first):
            return Member("" if attributes.pop("unnamed", False) else name, type, **attributes)

    def attributes(self, known: Mapping[str, object]) -> dict[str, Any]:
        tokens = self.tokens
        found: dict[str, Any] = {}
        while tokens.next.kind == "attribute":
            token = tokens.take()
            name = token.text[1:]
            if name not in known:
                spelt = [f"@{each}" for each in known]
                help = did_you_mean(token.text[:40], spelt) or f"there are {', '.join(spelt)}"
                raise tokens.error(token, f"there is no attribute {token.shown} here", help)
            if name in found:
                raise tokens.error(token, f"{token.shown} is given twice")
            if known[name] is bool:
                found[name] = True
            else:
                tokens.expect("(")
                found[name] = self.number() if known[name] is int else self.string()
                tokens.expect(")")
        return found

    def operand(self) -> Type:
        return self.look_up(self.tokens.take_a("name", "the name of an earlier line"))

    def look_up(self, name: Token) -> Type:
        """The type on an earlier line, which is now an operand of this one."""
        if name.text not in self.defined:
            help = "a line can use only the lines above it"
            if name.text in _SCALARS or name.text in _KINDS or scalar_named(name.text):
                help = "give that type a line of its own, and use the name of the line here"
            raise self.tokens.error(name, f"no earlier line is called {name.shown}", help)
        self.operands.append(self.defined[name.text])
        return self.entries[self.operands[-1]].type

    def number(self) -> int:
        token = self.tokens.take_a("number", "a number")
        if not re.fullmatch(r"[0-9]{1,19}", token.text):
            raise self.tokens.error(token, f"{token.shown} is not a whole number from 0 to 2⁶³ - 1")
        return int(token.text)

    def string(self) -> str:
        token = self.tokens.take_a("string", 'text in quotes, such as "std140"')
        try:
            return str(json.loads(token.text))
        except ValueError:
            raise self.tokens.error(token, "this text is not escaped as JSON's is") from None

    @contextmanager
    def blaming(self, token: Token) -> Iterator[None]:
        """Types check themselves as they are built. This gives what they refuse a place."""
        try:
            yield
        except LayoutError as error:
            raise self.tokens.error(token, error.message, error.help) from None


def _named_by_members(entries: list[Entry]) -> Iterator[Entry]:
    """Each line with the name of the first member that holds it, as in `Block.of`."""
    names = [entry.names[0] for entry in entries]
    for line, (type, operands, *_) in reversed(list(enumerate(entries))):
        for position, operand in reversed(list(enumerate(operands))):
            names[operand] = (
                type.members[position].name if isinstance(type, Struct) else names[line]
            )
    return (entry._replace(names=(name,)) for entry, name in zip(entries, names, strict=True))
