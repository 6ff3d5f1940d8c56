"""The text of an LLVM module as it is being written: names, types, blocks and source spans."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from explorer.backend.interface import WORD, Arguments, Context
from explorer.errors import Span
from explorer.ir import PTR, Const, Op, OpDef, Program, Region, Value
from explorer.typeir import SCALARS, Float, Scalar

_FLOATS = {16: "half", 32: "float", 64: "double"}
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.]")
# These tell LLVM that a branch is all but always, or all but never, taken.
LIKELY, UNLIKELY = "!prof !0", "!prof !1"
METADATA = (
    '!0 = !{!"branch_weights", i32 1048576, i32 1}',
    '!1 = !{!"branch_weights", i32 1, i32 1048576}',
)
# Writes the LLVM of one op.
Statement = Callable[["FunctionWriter", Op], None]


class Line(NamedTuple):
    """One line of LLVM. `role` is "code", "failure" (runs only on an error) or "support"."""

    text: str
    span: Span | None = None
    role: str = "code"


@lru_cache(maxsize=1024)
def identifier(name: str) -> str:
    """A user's name with nothing in it that LLVM could take for syntax."""
    name = _NOT_IN_A_NAME.sub("_", name)[:64]
    return name if name[:1].isalpha() else f"_{name}"


def scalar_type(type: Scalar) -> str:
    if isinstance(type, Float):
        return _FLOATS[type.bits]
    return "ptr" if type is PTR else f"i{type.bits}"


# By `id`, since a type is slow to hash.
_SCALAR_TYPES = {id(type): scalar_type(type) for type in (PTR, *SCALARS.values())}


def widened(scalar: str, lanes: int) -> str:
    return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


def type_of(value: Value) -> str:
    scalar = _SCALAR_TYPES.get(id(value.type)) or scalar_type(value.type)
    return scalar if value.lanes == 1 else f"<{value.lanes} x {scalar}>"


def overload(value: Value) -> str:
    """The suffix by which an intrinsic's name says which type it is for."""
    scalar = f"{'f' if isinstance(value.type, Float) else 'i'}{value.type.bits}"
    return scalar if value.lanes == 1 else f"v{value.lanes}{scalar}"


def literal(number: Any, type: Scalar, lanes: int = 1) -> str:
    if isinstance(number, tuple):
        scalar = scalar_type(type)
        texts = [f"{scalar} {literal(lane, type)}" for lane in number]
        return f"splat ({texts[0]})" if len(set(texts)) == 1 else f"<{', '.join(texts)}>"
    if lanes > 1:
        return literal((number,), type)
    if isinstance(type, Float):
        if type.bits == 16:
            return "0xH" + struct.pack(">e", number).hex().upper()
        return "0x" + struct.pack(">d", number).hex().upper()
    if type is PTR:
        return "null"
    return ("false", "true")[number] if type.bits == 1 else str(number)


class ModuleWriter:
    """What the functions of one module share."""

    def __init__(
        self, program: Program, symbol: str, fast_math: bool, statements: Mapping[OpDef, Statement]
    ) -> None:
        self.statements = statements
        self.program = program
        self.symbol = symbol
        self.arguments = Arguments(program)
        self.float_flags = "contract " if fast_math else ""
        self.functions: list[list[Line]] = []
        self.declarations: dict[str, str] = {}
        self.sites: list[Op] = []
        self.loops = 0
        # For each access in the source that may warn: one of its ops, and its note's first word.
        self.notes: dict[Hashable, tuple[Op, int]] = {}
        self._next_note = self.arguments.first_note

    def callee(self, name: str) -> str:
        position = [function.name for function in self.program.functions].index(name)
        return f"@{identifier(name)}.func{position}"

    def site(self, op: Op) -> int:
        """The number by which a check or a print is reported to the host."""
        self.sites.append(op)
        return len(self.sites) - 1

    def note(self, op: Op) -> int:
        """Where in the arguments a `warn` leaves its note. Copies of one op share theirs."""
        key = (op.span, op.attr)
        if key not in self.notes:
            self.notes[key] = op, self._next_note
            self._next_note += len(op.operands)  # A flag, and then the values.
        return self.notes[key][1]


class FunctionWriter:
    """One function. It has `%context`, `%args`, `%fuel` and a `thread`; `%exit` is for errors."""

    def __init__(self, module: ModuleWriter, span: Span | None, thread: str = "%thread") -> None:
        self.module = module
        self.span = span
        self.thread = thread
        self.entry: list[Line] = []
        self.lines: list[Line] = []
        self.cold: list[Line] = []
        self.role = "code"
        self.block = "entry"
        self.names: dict[Value, str] = {}
        self.terms: dict[Value, int] = {}  # How long a chain of additions each integer sum ends.
        self.count = 0
        self.on_failure = "exit"  # The block to which a failure goes.
        self.can_fail = False
        self.burns_fuel = False

    def fresh(self, hint: str | None = None) -> str:
        self.count += 1
        return f"{identifier(hint)}.{self.count}" if hint else f"v{self.count}"

    def ref(self, value: Value) -> str:
        name = self.names.get(value)
        if name is None:
            if isinstance(value, Const):
                name = literal(value.value, value.type)
            else:
                name = "%" + self.fresh(value.name)
            self.names[value] = name
        return name

    def typed(self, value: Value) -> str:
        return f"{type_of(value)} {self.names.get(value) or self.ref(value)}"

    def do(self, text: str) -> None:
        self.lines.append(Line("  " + text, self.span, self.role))

    def temp(self, text: str, hint: str | None = None) -> str:
        name = "%" + self.fresh(hint)
        self.lines.append(Line(f"  {name} = {text}", self.span, self.role))
        return name

    def define(self, value: Value, text: str) -> None:
        self.lines.append(Line(f"  {self.ref(value)} = {text}", self.span, self.role))

    def begin(self, label: str) -> None:
        self.block = label
        self.lines.append(Line(f"{label}:", self.span, self.role))

    def region(self, region: Region) -> None:
        span, statements = self.span, self.module.statements
        for op in region.ops:
            self.span = op.span
            statements[op.kind](self, op)
        self.span = span

    @contextmanager
    def cold_block(self, label: str, role: str) -> Iterator[None]:
        """Write a block that seldom runs, after all the others."""
        hot, outer_role = self.lines, self.role
        self.lines, self.role = self.cold, role
        self.begin(label)
        yield
        self.lines, self.role = hot, outer_role

    def alloca(self, type: str, hint: str | None) -> str:
        name = "%" + self.fresh(hint)
        self.entry.append(Line(f"  {name} = alloca {type}, align 8", self.span, "support"))
        return name

    def intrinsic(self, name: str, result: str, *arguments: tuple[str, str]) -> str:
        """The text of a call, given each argument's type and value. It also declares the callee."""
        if name not in self.module.declarations:
            types = ", ".join(type.partition(" align")[0] for type, _ in arguments)
            self.module.declarations[name] = f"declare {result} @llvm.{name}({types})"
        return f"call {result} @llvm.{name}({', '.join(map(' '.join, arguments))})"

    def word(self, block: str, number: int) -> str:
        if not number:
            return block
        return self.temp(f"getelementptr i8, ptr {block}, i64 {number * WORD}")

    def context(self, word: Context, type: str = "ptr") -> str:
        return self.temp(f"load {type}, ptr {self.word('%context', word)}", word.name.lower())

    def exit_unless_ok(self, call: str, following: str | None = None) -> None:
        """Make a call that returns a status, and leave if it is not zero."""
        ok = self.temp(f"icmp eq i32 {self.temp(call, 'status')}, 0")
        following = following or self.fresh("ok")
        self.do(f"br i1 {ok}, label %{following}, label %{self.on_failure}, {LIKELY}")
        self.begin(following)
        self.can_fail = True
