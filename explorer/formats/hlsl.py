"""HLSL: each struct, each cbuffer, and each constant or structured buffer under its own name.

Structured buffers are laid out as in C. Loose uniforms make up `$Globals`, as in Direct3D.
"""

from __future__ import annotations

import re
from dataclasses import replace

from explorer.formats.c_like import BOOL, CLikeReader, Opaque, opaque, struct_of
from explorer.formats.found import Types
from explorer.formats.preprocessor import PACK_MATRIX, preprocess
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
    **{name: f"{'u' * (name[0] == 'u')}int{name[1:]}_t" for name in ("i16", "u16", "i64", "u64")},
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


def read(source: Source, options: Options) -> Types:
    reader = _Reader()
    cursor = preprocess(source, options)
    found = reader.read(cursor)
    if reader.globals:
        name = cursor.end._replace(text="$Globals")
        with blame(name):
            reader.publish(name, struct_of(name, reader.globals), reader.default_rules)
    return found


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
        is_resource = first.text not in self.named and _OPAQUE.fullmatch(first.text)
        if not cursor:
            return
        if cursor.accept("cbuffer", "tbuffer"):
            name = cursor.name("a buffer's name")
            cursor.until("{", ";")
            members = self.members(cursor.group("{"), in_cbuffer=True)
            self.publish(name, struct_of(name, members), self.default_rules)
        elif cursor.accept("namespace"):
            cursor.until("{", ";")
            self.read(cursor.group("{"))
        elif cursor.accept("typedef"):
            type = self.type(cursor, self.modifiers(cursor)[0])
            name = cursor.name("a type's name")
            self.named[name.text] = type = self.with_lengths(cursor, type)
            if isinstance(type, Struct) and type.debug_name is None:
                self.named[name.text] = type = replace(type, debug_name=name.text)
                self.publish(name, type)
            cursor.expect(";")
        elif first.text == "using" and cursor.peek(2).text == "=":
            _, name, _ = cursor.take(), cursor.take(), cursor.take()
            self.named[name.text] = self.with_lengths(cursor, self.type(cursor, []))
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
            members = self.variables(cursor, words, attributes)
            if "push_constant" in attributes and members and isinstance(members[0].type, Struct):
                self.publish(first._replace(text=members[0].name), members[0].type, "std430")
            else:
                self.globals += [
                    member for member in members if not isinstance(member.type, Opaque)
                ]
        elif is_resource:
            cursor.until(";", *self.keywords)
            cursor.expect(";")
        else:
            if first.text != "using" and not _STATIC & set(words) and not _is_function(cursor):
                # It may take bytes, so the other globals' offsets cannot be known.
                self.globals.append(Member("", opaque(first, "is not a known type")))
            self.skip_declaration(cursor)

    def is_variable(self, cursor: Cursor) -> bool:
        """Whether a variable of a known type comes next."""
        text = cursor.peek(2 * (cursor.peek(1).text == "::")).text
        is_type = text in self.named or text in ("vector", "matrix") or _built_in(text)
        return bool(is_type) and not _is_function(cursor)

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
        cursor.accept("class", "struct")
        name = cursor.take() if cursor.peek().is_name else None
        base = self.type(cursor, []) if cursor.accept(":") else SCALARS["i32"]
        if name:
            self.named[name.text] = base
        body, value = cursor.group("{"), -1
        while body:
            item = body.name("an enumerator")
            value = self.constants.evaluate(body.until(",")) if body.accept("=") else value + 1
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
        return [m for m in members if not (in_cbuffer and m.type.debug_name == "resource")]

    def variables(
        self, cursor: Cursor, words: list[str], attributes: dict[str, Cursor]
    ) -> list[Member]:
        """One declaration, such as `float a, b[2] : packoffset(c1);`. Statics take no room."""
        type = self.type(cursor, words)
        if _STATIC & set(words):
            if "const" in words and isinstance(type, Int):
                self.constants_of(cursor)
            else:
                cursor.until(";", *self.keywords)
                cursor.expect(";")
            return []
        members: list[Member] = []
        while not cursor.accept(";"):
            if members and not cursor.accept(","):
                raise cursor.unexpected("`;`")
            name = cursor.name("a name or `;`")
            member = Member(name.text, self.with_lengths(cursor, type))
            if "offset" in attributes:
                member = replace(
                    member, offset=self.constants.evaluate(attributes["offset"].copy())
                )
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
            return replace(
                member, offset=16 * int(match[1]) + "xyzwrgba".index(match[2] or "x") % 4 * 4
            )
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
        name = cursor.name("a type")
        while cursor.accept("::"):
            name = cursor.name("a type")
        if name.text in ("vector", "matrix"):
            return _with_order(self.template(cursor, name), self.row_major)
        if built_in := _built_in("u" * (unsigned and name.text.startswith("int")) + name.text):
            return _with_order(built_in, self.row_major)
        if name.text not in self.named and _OPAQUE.fullmatch(name.text):
            if cursor.accept("<"):
                cursor.until(">")
                while cursor.accept(">"):
                    pass
            return replace(opaque(name), debug_name="resource")
        return self.known_type(name)

    def template(self, cursor: Cursor, name: Token) -> Type:
        """`vector<float, 3>` or `matrix<float, 3, 4>`. Left out, the arguments are float and 4."""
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
        struct = struct_of(tag, base + self.members(cursor.group("{")))
        if tag:
            self.named[tag.text] = struct
            self.publish(tag, struct)
        return struct
