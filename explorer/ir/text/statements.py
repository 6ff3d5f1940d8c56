"""Reads an op that has no regions. The type of its attribute, in its row, says what to expect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from explorer.errors import KernelAssertionError, KernelTypeError, counted
from explorer.ir import ops
from explorer.ir.attributes import (
    Access,
    ArrayAxis,
    ArraySymbol,
    BitField,
    Bits,
    Failure,
    HeapBlock,
    Local,
    Memory,
    Message,
    NodeSymbol,
)
from explorer.ir.nodes import OpDef, const
from explorer.ir.text.declarations import Declarations
from explorer.ir.text.operands import Operand, read_combiner, read_element, read_message, read_quant
from explorer.ir.text.tokens import Line
from explorer.typeir import i32, u8, u16, u32, u64

_ZERO = const(0, i32)
_WORDS = {word.name: word for word in (u8, u16, u32, u64)}
_PLAIN_FAILURE = Failure(KernelAssertionError, "failed", Message.of("this check failed"))
_OPS = {name: kind for name, kind in ops.TABLE.items() if kind is not ops.EACH}


class Statement:
    """The `kind`, `attr` and `operands` of the op on a line, whose results have been read."""

    def __init__(self, line: Line, declared: Declarations, operand: Callable[[], Operand]) -> None:
        self.line = line
        self.declared = declared
        self.operand = operand
        self.operands: list[Operand] = []
        start, flags = line.next, {}
        while line.next.text in ("exclusive", "atomic"):
            flags[line.take("name", "a flag").text] = True
        if line.next.text == "phi":
            help = "an `if` gives what its arms `yield`, and a loop carries values `with` it"
            raise line.mistake("this IR has no `phi`", help)
        self.kind: OpDef = line.choice("op", _OPS, "the manual's page on the IR lists the ops")
        for flag in flags:
            if flag not in getattr(self.kind.attribute, "_fields", ()):
                raise line.mistake(f"`{self.kind}` cannot be {flag}", f"remove `{flag}`", start)
        how: dict[str, Any] = dict(flags)
        if self.kind in ops.COMBINING:
            how["combine"] = read_combiner(line)

        before = line.at
        self.attr = self.subject()
        if how:
            self.attr = self.attr._replace(**how)
        if not line.is_done and (line.at == before or line.accept(",")):
            self.operands += line.several(operand)
        line.finish()

    def subject(self) -> Any:
        """Read what the op works on, with any operands that are part of that, and give its attr."""
        line, kind, form = self.line, self.kind, self.kind.attribute
        if kind in ops.ON_VARIABLES:
            self.operands += [self.operand(), _ZERO]
            if line.accept("["):
                self.operands[1] = self.operand()
                line.expect("]")
            return Access(None) if form is Access else None
        if form is Access:
            return self.element()
        if form is Memory:
            return self.memory()
        if form is HeapBlock:
            help = "declare it above the kernel, as in `block b: tree 0, site 1, size 64`"
            block = line.choice("block", self.declared.blocks, help)
            self.address()
            return block
        if form is Bits:
            return self.bits()
        if form is Failure:
            return self.failure()
        if form is ArrayAxis:
            return self.array_axis()
        if form is Message:
            return read_message(line)
        if form is Local:
            type, shape = read_element(line)
            found = line.attributes(reduces=lambda: read_combiners(line)[0])
            return Local(type, shape, found.get("reduces"))
        if form is tuple:
            line.expect("(", "name the lanes first, as in `shuffle (0, 2), %a, %b`")
            return tuple(line.several(line.integer, ")"))
        if form is str:
            return line.meant(line.take("name", "a name"))
        return line.integer() if form is int else None

    def element(self) -> Access:
        line, token = self.line, self.line.next
        target, on_element = self.declared.symbol(line), self.kind in ops.ON_ELEMENTS
        if isinstance(target, NodeSymbol if on_element else ArraySymbol):
            wanted = "a field or an array" if on_element else "a node"
            problem = f"`{self.kind}` works on {wanted}, and `{token.text}` is not one"
            raise KernelTypeError(problem, span=line.span(token))
        line.expect("[", "an index follows the name, as in `x[%i]` or `total[]`")
        index = line.several(self.operand, "]")
        if len(index) != target.ndim:
            has, given = (
                counted(target.ndim, "axis", "axes"),
                counted(len(index), "index", "indices"),
            )
            problem = f"`{token.text}` has {has} but is given {given}"
            raise KernelTypeError(problem, span=line.span(token), help="give one for each axis")
        if on_element:
            self.operands.append(self.operand() if line.accept(".") else _ZERO)
        self.operands += index
        return Access(target)

    def memory(self) -> Memory:
        help = "declare it above the kernel, as in `area x: tree 0, site 2, align 4`"
        memory = self.line.choice("area", self.declared.areas, help)
        self.address()
        return memory

    def address(self) -> None:
        help = "an address is a base and an offset in bytes, as in `[%base + 4]`"
        for mark in "[+":
            self.line.expect(mark, help)
            self.operands.append(self.operand())
        self.line.expect("]", help)

    def bits(self) -> Bits:
        line, help = self.line, "write `a (qu5 at bit 0) of u32 word [%base + 0]`"
        fields: list[BitField] = []
        shifts: list[str] = []
        while not fields or line.accept("and"):
            name = line.meant(line.take("name", "the name of a field", help))
            line.expect("(", help)
            types = tuple(iter(lambda: read_quant(line), None))
            if not types:
                raise line.lacks("a quantised type", help)
            line.expect("at", help)
            line.expect("bit", help)
            has_shift = not line.is_done and line.tokens[line.at + 1].text == "+"
            shifts.append(line.next.text if has_shift else "0")
            if shifts[-1] != shifts[0]:
                raise line.mistake("the fields of one word are all shifted by the same amount")
            shift = self.operand() if has_shift else _ZERO
            line.accept("+")
            first_bit, member = line.integer(0, 63), 0
            if line.accept(","):
                line.expect("member", help)
                member = line.integer(0, len(types) - 1)
            line.expect(")", help)
            fields.append(BitField(name, first_bit, types, member))
        line.expect("of", help)
        word, memory = line.choice("type of word", _WORDS), self.memory()
        self.operands.append(shift)
        return Bits(memory, word, tuple(fields))

    def failure(self) -> Failure:
        line = self.line
        if self.kind is ops.WARN:
            line.expect("unless")
        self.operands.append(self.operand())
        if line.is_done:
            return _PLAIN_FAILURE
        line.expect("," if self.kind is ops.WARN else "else")
        help = f'declare it below the kernel: `error {line.next.text}: KernelAssertionError "why"`'
        failure = line.choice("error", self.declared.failures, help)
        if line.accept("("):
            self.operands += line.several(self.operand, ")")
        return failure

    def array_axis(self) -> ArrayAxis:
        line, token = self.line, self.line.next
        array = self.declared.symbol(line)
        if not isinstance(array, ArraySymbol):
            problem = f"`{self.kind}` works on an array, and `{token.text}` is not one"
            raise KernelTypeError(problem, span=line.span(token))
        return ArrayAxis(array, line.integer() if line.accept("axis") else 0)


def read_combiners(line: Line) -> tuple[str, ...]:
    """The names of ops, in a text such as "add max"."""
    token = line.next
    names = tuple(line.string().split())
    if not names or not set(names) <= {"add", "mul", "min", "max", "and", "or", "xor"}:
        help = "use add, mul, min, max, and, or or xor"
        raise line.mistake("partial results cannot be combined like this", help, token)
    return names
