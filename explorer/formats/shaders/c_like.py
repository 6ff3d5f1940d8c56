"""What the GLSL and HLSL readers share: named types, array lengths, and skipping the rest."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from explorer.errors import did_you_mean
from explorer.formats.found import Types
from explorer.formats.shaders.constants import Constants
from explorer.formats.shaders.scopes import Names, Scope
from explorer.formats.sources import MAX_NESTING
from explorer.formats.tokens import Cursor, Token, blame
from explorer.typeir import Array, Int, Member, Struct, Type

# A shader's truth value is four bytes wherever it is stored, so a host must also give it four.
BOOL = Int(32, signed=False, debug_name="bool")


@dataclass(frozen=True, repr=False)
class Opaque(Type):
    """The type of a texture, a sampler or the like, and of whatever holds one."""

    reason: str


class CLikeReader:
    """A parser of top-level declarations. Each language has a subclass."""

    # The rule set of a struct that no buffer uses.
    default_rules: str
    # Words that start a declaration, and so cannot be in the middle of one.
    keywords: tuple[str, ...]

    def __init__(self) -> None:
        self.scope = Scope()
        self.constants = Constants(self.scope)
        self.named = Names[Type](self.scope)
        self.found = Types()
        self._used: set[str] = set()
        self._visited: set[tuple[Type, str | None]] = set()

    def read(self, cursor: Cursor) -> Types:
        while cursor:
            if not cursor.accept(";"):
                with blame(cursor.peek()):
                    self.declaration(cursor)
        return self.found

    def declaration(self, cursor: Cursor) -> None:
        raise NotImplementedError

    def publish(self, name: Token, type: Type, rules: str | None = None) -> None:
        """Give a struct or, with `rules`, a buffer its name in the result."""
        if name.text in self.found or name.text in self.found.skipped:
            raise name.error(f"{name.shown} is declared twice")
        if isinstance(type, Opaque):
            self.found.skipped[name.text] = type.reason
            return
        assert isinstance(type, Struct)
        self.found[name.text] = replace(type, rules=rules or self.default_rules)
        if rules:
            self.found.blocks.append(name.text)
            self._used.add(name.text)
            self._imply(type, rules)

    def _imply(self, type: Type, rules: str) -> None:
        """A struct takes its rule set from the first buffer that holds it."""
        while isinstance(type, Array):
            type = type.element
        if isinstance(type, Struct) and (type, type.debug_name) not in self._visited:
            self._visited.add((type, type.debug_name))
            name = type.debug_name or ""
            if name in self.found and name not in self._used:
                self._used.add(name)
                self.found[name] = replace(type, rules=rules)
            for operand in type.operands:
                self._imply(operand, rules)

    def known_type(self, name: Token) -> Type:
        type = self.named.find(name.text)
        if type is None:
            raise name.error(
                f"{name.shown} is not a type that is declared before here",
                did_you_mean(name.text[:80], self.named),
            )
        return type

    def with_lengths(self, cursor: Cursor, element: Type) -> Type:
        """Read any `[2][3]` that comes next."""
        lengths = []
        while cursor.at("["):
            opening, inside = cursor.peek(), cursor.group("[")
            lengths.append(length := self.constants.evaluate(inside) if inside else None)
            if len(lengths) > MAX_NESTING:
                raise opening.error(f"arrays nest more than {MAX_NESTING} deep")
            if length is not None and length < 1:
                raise opening.error(f"an array cannot have {length} elements")
        for length in reversed(lengths):
            element = element if isinstance(element, Opaque) else Array(element, length)
        return element

    def constants_of(self, cursor: Cursor, type: Int) -> None:
        """Note `A = 1, B = A + 1;`, after its type."""
        unsigned = type.bits == 32 and not type.signed
        while True:
            name = cursor.name("a constant's name")
            if cursor.accept("="):
                self.constants.declare(name.text, cursor.until(",", ";", *self.keywords), unsigned)
            cursor.until(",", ";", *self.keywords)
            if not cursor.accept(","):
                cursor.expect(";")
                return

    def skip_declaration(self, cursor: Cursor) -> None:
        """Step over a function or a variable, which declares no layout."""
        first, may_have_body = cursor.peek(), False
        if not first.is_name:
            raise cursor.unexpected("a declaration")
        while not cursor.accept(";"):
            if not cursor or (cursor.at(*self.keywords) and cursor.peek() is not first):
                raise first.error(
                    f"what starts with {first.shown} does not end before {cursor.peek().shown}",
                    "is a `;` missing, or a macro undefined?",
                )
            if cursor.accept("="):
                cursor.until(";", *self.keywords)
            elif cursor.at("{"):
                if not may_have_body:
                    raise first.error(f"{first.shown} does not start a declaration that is known")
                cursor.group("{")
                return
            else:
                may_have_body |= cursor.at("(")
                cursor.skip()


def struct_of(name: Token | None, members: Iterable[Member]) -> Type:
    """A struct of these members, unless one of them has no bytes."""
    members = tuple(members)
    for member in members:
        if isinstance(member.type, Opaque):
            return member.type
    return Struct(members, debug_name=name.text if name else None)


def opaque(token: Token, what: str = "has no bytes that a buffer could hold") -> Opaque:
    """The stand-in for something without a layout, which remembers where and why."""
    return Opaque(f"{token.place}: {token.shown} {what}")
