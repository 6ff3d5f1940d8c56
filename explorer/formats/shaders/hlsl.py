"""HLSL: each struct, each cbuffer, and each constant or structured buffer under its own name.

Structured buffers are laid out as in C. Loose uniforms make up `$Globals`, as in Direct3D.
"""

from __future__ import annotations

import functools
import re
from contextlib import AbstractContextManager
from dataclasses import replace

from explorer.formats.found import Types
from explorer.formats.shaders.c_like import BOOL, CLikeReader, Opaque, opaque, struct_of
from explorer.formats.shaders.preprocessor import PACK_MATRIX, preprocess
from explorer.formats.sources import MAX_NESTING, Options, Source
from explorer.formats.tokens import Cursor, Token, blame
from explorer.typeir import SCALARS, Array, Int, Matrix, Member, Scalar, Struct, Type, Vector

_SPELLINGS = {
    # The min-precision types are stored in 32 bits, whatever the hardware computes in.
    "i32": "int int32_t min16int min12int",
    "u32": "uint dword uint32_t min16uint",
    "f32": "float float32_t min16float min10float",
    "f16": "half float16_t",
    "f64": "double float64_t",
    "i16": "int16_t",
    "u16": "uint16_t",
    "i64": "int64_t",
    "u64": "uint64_t",
}
_SCALARS: dict[str, Scalar] = {"bool": BOOL} | {
    word: SCALARS[name] for name, words in _SPELLINGS.items() for word in words.split()
}
_SHAPED = re.compile(r"(\w+?)([1-4])(?:x([1-4]))?")
_STRUCTURED = re.compile(r"(RW|Append|Consume|RasterizerOrdered)?StructuredBuffer")
_OPAQUE = re.compile(
    r"(RW|RasterizerOrdered|Feedback|Append|Consume)?"
    r"(Texture\w*|(ByteAddress|Structured|Constant)?Buffer)|[sS]ampler\w*|texture\w*"
    r"|RaytracingAccelerationStructure|RayQuery|RayDesc|SubpassInput\w*|string"
)
_MODIFIERS = frozenset(
    """row_major column_major const static uniform extern shared groupshared volatile precise inline
    export linear centroid nointerpolation noperspective sample snorm unorm globallycoherent
    unsigned""".split()
)
_STATIC = {"static", "groupshared"}
_EFFECTS = re.compile(r"technique\d*|(Blend|DepthStencil|Rasterizer)State|interface")


class _Resource(Opaque):
    """A texture, a sampler or a buffer itself, as against something that only holds one."""


def read(source: Source, options: Options) -> Types:
    reader = _Reader()
    cursor = preprocess(source, options)
    found = reader.read(cursor)
    if reader.globals:
        name = cursor.end._replace(text="$Globals")
        with blame(name):
            reader.publish(name, struct_of(name, reader.globals), reader.default_rules)
    return found


@functools.lru_cache(maxsize=256)
def _built_in(name: str) -> Type | None:
    match = _SHAPED.fullmatch(name)
    if not match or match[1] not in _SCALARS:
        return _SCALARS.get(name)
    if match[3]:
        return Matrix(_SCALARS[match[1]], rows=int(match[2]), columns=int(match[3]))
    return Vector(_SCALARS[match[1]], int(match[2]))


def _with_order(type: Type, row_major: bool) -> Type:
    if isinstance(type, Array):
        return replace(type, element=_with_order(type.element, row_major))
    return replace(type, row_major=row_major) if isinstance(type, Matrix) else type


def _is_function(cursor: Cursor) -> bool:
    """Whether the declaration that comes next has parameters."""
    start = cursor.position
    stops = ("(", "operator", ":", "=", ";", "{")
    cursor.until("<", *stops)
    if cursor.at("<"):
        cursor.until(">", ";")
        cursor.until(*stops)
    found, cursor.position = cursor.at("(", "operator"), start
    return found


class _Reader(CLikeReader):
    default_rules = "hlsl_cbuffer"
    keywords = ("struct", "cbuffer", "tbuffer", "typedef")

    def __init__(self) -> None:
        super().__init__()
        self.row_major = False
        self.globals: list[Member] = []
        self.depth = 0

    def declaration(self, cursor: Cursor) -> None:
        words, attributes = self.modifiers(cursor)
        first = cursor.peek()
        is_resource = self.is_resource(first)
        if not cursor:
            return
        if cursor.accept("cbuffer", "tbuffer"):
            name = cursor.name("a buffer's name")
            cursor.until("{", ";")
            members = self.members(cursor.group("{"), in_cbuffer=True)
            self.publish(name, struct_of(name, members), self.default_rules)
        elif cursor.accept("namespace"):
            names = [token.text for token in cursor.until("{", ";").tokens if token.is_name]
            with self.inside(first, *names):
                self.read(cursor.group("{"))
        elif cursor.at("typedef") or (cursor.at("using") and cursor.peek(2).text == "="):
            self.alias(cursor)
        elif first.text == "enum":
            self.enum(cursor)
        elif (
            first.text == "template"
            or _EFFECTS.fullmatch(first.text)
            or (is_resource and _is_function(cursor))
        ):
            cursor.until("{", ";")
            cursor.skip()
        elif first.text in ("ConstantBuffer", "TextureBuffer") or _STRUCTURED.fullmatch(first.text):
            self.buffer(cursor, "push_constant" in attributes)
        elif first.text in ("struct", "class") or self.is_variable(cursor):
            self.global_variables(cursor, words, attributes)
        elif is_resource:
            cursor.finish_declaration(*self.keywords)
        else:
            if first.text != "using" and not _STATIC & set(words) and not _is_function(cursor):
                # It may take bytes, so the other globals' offsets cannot be known.
                self.globals.append(Member("", opaque(first, "is not a known type")))
            self.skip_declaration(cursor)

    def inside(self, at: Token, *names: str) -> AbstractContextManager[None]:
        """Enter a namespace, a struct or an enum."""
        if len(self.scope.path) + len(names) > MAX_NESTING:
            raise at.error(f"scopes nest more than {MAX_NESTING} deep")
        return self.scope.at((*self.scope.path, *names))

    def is_resource(self, name: Token) -> bool:
        return bool(_OPAQUE.fullmatch(name.text)) and not self.named.find(name.text)

    def is_variable(self, cursor: Cursor) -> bool:
        """Whether a variable of a known type comes next."""
        if not cursor.peek().is_name:
            return False
        start = cursor.position
        name, cursor.position = cursor.qualified_name("a type").text, start
        is_type = self.named.find(name) or name in ("vector", "matrix") or _built_in(name)
        return bool(is_type) and not _is_function(cursor)

    def alias(self, cursor: Cursor) -> None:
        """Parse `typedef T Name;` or `using Name = T;`."""
        if cursor.accept("using"):
            name = cursor.name("a type's name")
            cursor.expect("=")
            type = self.type(cursor, self.modifiers(cursor)[0])
        else:
            cursor.expect("typedef")
            type = self.type(cursor, self.modifiers(cursor)[0])
            name = cursor.name("a type's name")
        type = self.with_lengths(cursor, type)
        cursor.expect(";")
        if isinstance(type, Struct) and type.debug_name is None:
            self.declare_struct(name, type)
        else:
            self.named.declare(name.text, type)

    def declare_struct(self, name: Token, struct: Type) -> Type:
        """Declare a struct, under its qualified name if another scope has taken the short one."""
        shown = name
        is_taken = name.text in self.found or name.text in self.found.skipped
        if is_taken and not self.named.is_declared_here(name.text):
            shown = name._replace(text=f"{'::'.join(self.scope.path)}::{name.text}")
        if isinstance(struct, Struct) and struct.debug_name != shown.text:
            struct = replace(struct, debug_name=shown.text)
        self.named.declare(name.text, struct)
        self.publish(shown, struct)
        return struct

    def global_variables(
        self, cursor: Cursor, words: list[str], attributes: dict[str, Cursor]
    ) -> None:
        first = cursor.peek()
        members = self.variables(cursor, words, attributes)
        if "push_constant" in attributes and members and isinstance(members[0].type, Struct):
            self.publish(first._replace(text=members[0].name), members[0].type, "std430")
        else:
            self.globals += [member for member in members if not isinstance(member.type, Opaque)]

    def modifiers(self, cursor: Cursor) -> tuple[list[str], dict[str, Cursor]]:
        """The words before a type, and attributes like `[[vk::offset(16)]]` by last name."""
        words: list[str] = []
        attributes: dict[str, Cursor] = {}
        while True:
            if cursor.accept(PACK_MATRIX):
                self.row_major = cursor.take().text == "row_major"
            elif cursor.at("["):
                inside = cursor.group("[")
                inside = inside.group("[") if inside.at("[") else inside
                while inside:
                    name = inside.take().text
                    attributes[name] = inside.group("(") if inside.at("(") else inside
            elif cursor.peek().text in _MODIFIERS:
                words.append(cursor.take().text)
            else:
                return words, attributes

    def buffer(self, cursor: Cursor, is_push_constant: bool) -> None:
        kind = cursor.take()
        cursor.expect("<")
        type = self.type(cursor, self.modifiers(cursor)[0])
        cursor.expect(">")
        while True:
            name = cursor.name("a buffer's name")
            if _STRUCTURED.fullmatch(kind.text) and not isinstance(type, Opaque):
                self.publish(name, struct_of(name, [Member(name.text, Array(type, None))]), "c")
            else:
                whole = (
                    type if isinstance(type, Struct) else struct_of(name, [Member("value", type)])
                )
                self.publish(name, whole, "std430" if is_push_constant else self.default_rules)
            cursor.until(",", ";", *self.keywords)
            if not cursor.accept(","):
                break
        cursor.expect(";")

    def enum(self, cursor: Cursor) -> None:
        cursor.expect("enum")
        is_scoped = cursor.accept("class", "struct")
        name = cursor.take() if cursor.peek().is_name else None
        base = self.type(cursor, []) if cursor.accept(":") else SCALARS["i32"]
        if name:
            self.named.declare(name.text, base)
        body, value = cursor.group("{"), -1
        while body:
            item = body.name("an enumerator")
            with self.inside(item, *([name.text] if name and is_scoped else [])):
                value = self.constants.evaluate(body.until(",")) if body.accept("=") else value + 1
                self.constants.declare(item.text, value)
            if name and not is_scoped:
                with self.inside(item, name.text):
                    self.constants.declare(item.text, value)
            body.accept(",")

    def members(self, body: Cursor, in_cbuffer: bool = False) -> list[Member]:
        members: list[Member] = []
        while body:
            with blame(body.peek()):
                words, attributes = self.modifiers(body)
                if _is_function(body):
                    body.until("{", ";")
                    body.skip()
                elif body and not body.accept(";"):
                    members += self.variables(body, words, attributes)
        # A cbuffer may declare textures, which take none of its bytes.
        return [m for m in members if not (in_cbuffer and isinstance(m.type, _Resource))]

    def variables(
        self, cursor: Cursor, words: list[str], attributes: dict[str, Cursor]
    ) -> list[Member]:
        """One declaration, such as `float a, b[2] : packoffset(c1);`. Statics take no room."""
        type = self.type(cursor, words)
        if _STATIC & set(words):
            if "const" in words and isinstance(type, Int):
                self.constants_of(cursor, type)
            else:
                cursor.finish_declaration(*self.keywords)
            return []
        members: list[Member] = []
        while not cursor.accept(";"):
            if members and not cursor.accept(","):
                raise cursor.unexpected("`;`")
            name = cursor.name("a name or `;`")
            member = Member(name.text, self.with_lengths(cursor, type))
            if "offset" in attributes:
                offset = self.constants.evaluate(attributes["offset"].copy())
                member = replace(member, offset=offset)
            while cursor.accept(":"):
                member = self.annotated(cursor, name, member)
            if cursor.accept("<"):
                cursor.until(">")
                cursor.expect(">")
            if cursor.accept("="):
                cursor.until(",", ";", *self.keywords)
            members.append(member)
        return members

    def annotated(self, cursor: Cursor, name: Token, member: Member) -> Member:
        """Read what follows a colon: a semantic, a register, a `packoffset` or a width in bits."""
        word = cursor.take()
        if not word.is_name:
            return replace(member, type=opaque(name, "is a bit-field, which is not read in HLSL"))
        inside = cursor.group("(") if cursor.at("(") else Cursor([], word)
        written = "".join(token.text for token in inside.tokens)
        match = re.fullmatch(r"[cC](\d{1,9})(?:\.([xyzwrgba]))?", written)
        if match and word.text in ("packoffset", "register"):
            register, component = int(match[1]), "xyzwrgba".index(match[2] or "x") % 4
            return replace(member, offset=16 * register + 4 * component)
        if word.text == "packoffset":
            raise word.error("expected a register such as `packoffset(c2.y)`")
        return member

    def type(self, cursor: Cursor, words: list[str]) -> Type:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise cursor.peek().error(f"types nest more than {MAX_NESTING} deep")
        type = self.plain_type(cursor, "unsigned" in words)
        self.depth -= 1
        if "row_major" in words or "column_major" in words:
            return _with_order(type, "row_major" in words)
        return type

    def plain_type(self, cursor: Cursor, unsigned: bool) -> Type:
        if cursor.accept("struct", "class"):
            return self.struct(cursor)
        name = cursor.qualified_name("a type")
        if name.text in ("vector", "matrix"):
            return _with_order(self.template(cursor, name), self.row_major)
        spelling = f"u{name.text}" if unsigned and name.text.startswith("int") else name.text
        if built_in := _built_in(spelling):
            return _with_order(built_in, self.row_major)
        if self.is_resource(name):
            if cursor.accept("<"):
                cursor.until(">")
                while cursor.accept(">"):
                    pass
            return _Resource(opaque(name).reason)
        return self.known_type(name)

    def template(self, cursor: Cursor, name: Token) -> Type:
        """Parse `vector<float, 3>` or `matrix<float, 3, 4>`. The defaults are float and 4."""
        element: Type = SCALARS["f32"]
        lengths = []
        if cursor.accept("<"):
            element = self.type(cursor, self.modifiers(cursor)[0])
            while cursor.accept(","):
                lengths.append(self.constants.evaluate(cursor.until(",", ">")))
            cursor.expect(">")
        if not isinstance(element, Scalar):
            raise name.error(f"a {name.text} holds scalars")
        first, second, *_ = *lengths, 4, 4
        return Vector(element, first) if name.text == "vector" else Matrix(element, first, second)

    def struct(self, cursor: Cursor) -> Type:
        self.modifiers(cursor)
        tag = None if cursor.at("{") else cursor.name("a struct's name")
        if tag and not cursor.at("{", ":"):
            return opaque(tag, "is only declared") if cursor.at(";") else self.known_type(tag)
        base = [Member("", self.type(cursor, []))] if cursor.accept(":") else []
        with self.inside(cursor.peek(), tag.text if tag else ""):
            struct = struct_of(tag, base + self.members(cursor.group("{")))
        return self.declare_struct(tag, struct) if tag else struct
