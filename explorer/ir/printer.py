"""IR as text for people: it keeps the user's names, numbers the rest, and is the same each time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import Span
from explorer.ir import ops
from explorer.ir.attributes import ArrayAxis, Bits, HeapBlock, Local, Memory, Message
from explorer.ir.nodes import PTR, Const, Function, Op, Program, Region, Value
from explorer.typeir import Float, Scalar


class PrintedLine(NamedTuple):
    """One printed line, the source it came from, and the op that it starts, if any."""

    text: str
    span: Span | None
    op: Op | None = None


def print_program(program: Program) -> str:
    return "\n".join(line.text for line in print_lines(program))


def print_lines(program: Program) -> list[PrintedLine]:
    lines = _Printer().function("kernel", program.kernel)
    for function in program.functions:
        lines += [PrintedLine("", None), *_Printer().function("func", function)]
    return lines


def type_text(value: Value) -> str:
    return value.type.name + (f"x{value.lanes}" if value.lanes > 1 else "")


def _number(value: Any, type: Scalar) -> str:
    if isinstance(value, tuple):
        if len({repr(lane) for lane in value}) == 1:
            return _number(value[0], type)
        return f"<{' '.join(_number(lane, type) for lane in value)}>"
    if type is PTR:
        return "null"
    if isinstance(type, Float):
        with np.errstate(all="ignore"):
            return str(type.numpy.type(value))  # The shortest text that reads back the same.
    return ("false", "true")[value] if type.bits == 1 else str(value)


def _attribute(attr: Any) -> str:
    if isinstance(attr, Memory | HeapBlock):
        return attr.label
    if isinstance(attr, ArrayAxis):
        return f"{attr.array.name}.{attr.axis}"
    if isinstance(attr, Message):
        return repr("{}".join(attr.texts))
    if isinstance(attr, Local):
        return attr.dtype.name + "".join(f"[{size}]" for size in attr.element_shape)
    return str(attr)


class _Printer:
    def __init__(self) -> None:
        self.lines: list[PrintedLine] = []
        self.names: dict[Value, str] = {}
        self.taken: Counter[str | None] = Counter()

    def name(self, value: Value) -> str:
        if isinstance(value, Const):
            return _number(value.value, value.type)
        if value not in self.names:
            count = self.taken[value.name]
            self.taken[value.name] += 1
            suffix = f"'{count}" if count else ""
            self.names[value] = f"%{value.name}{suffix}" if value.name else f"%{count}"
        return self.names[value]

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join(self.name(value) for value in values)

    def declared(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(value)}: {type_text(value)}" for value in values)

    def function(self, keyword: str, function: Function) -> list[PrintedLine]:
        head = f"{keyword} {function.name}({self.declared(function.body.params)}):"
        self.lines.append(PrintedLine(head, function.span))
        self.region(function.body, "  ", function.span, "return")
        return self.lines

    def region(self, region: Region, indent: str, span: Span | None, verb: str = "yield") -> None:
        for op in region.ops:
            self.op(op, indent)
        if region.yields:
            self.lines.append(PrintedLine(f"{indent}{verb} {self.listed(region.yields)}", span))
        elif not region.ops:
            self.lines.append(PrintedLine(f"{indent}pass", span))

    def op(self, op: Op, indent: str) -> None:
        results = self.listed(op.results) if op.kind is ops.SLOT else self.declared(op.results)
        text = self.header(op) + ":" if op.regions else self.statement(op)
        if results:
            text = f"{results} = {text}"
        self.lines.append(PrintedLine(indent + text, op.span, op))
        inner = indent + "  "
        if op.kind is ops.WHILE:
            test, body = op.regions
            self.region(test, inner, op.span, "continue if")
            params = f" with {self.listed(body.params)}" if body.params else ""
            self.lines.append(PrintedLine(f"{indent}do{params}:", op.span))
            self.region(body, inner, op.span)
        elif op.regions:
            self.region(op.regions[0], inner, op.span)
            if op.kind is ops.IF and (op.regions[1].ops or op.results):
                self.lines.append(PrintedLine(f"{indent}else:", op.span))
                self.region(op.regions[1], inner, op.span)
            elif op.kind is ops.TRY:
                self.lines.append(PrintedLine(f"{indent}finally:", op.span))
                self.region(op.regions[1], inner, op.span)

    def header(self, op: Op) -> str:
        params = op.regions[0].params
        if op.kind is ops.IF:
            return f"if {self.name(op.operands[0])}"
        if op.kind is ops.TRY:
            return "try"
        if op.kind is ops.WHILE:
            return "while" + self.carried(params, op.operands)
        if op.kind is ops.CHUNKS:
            where = "one thread" if op.attr.serial_because else f"thread {self.name(params[2])}"
            return f"chunks {self.listed(params[:2])} of {self.range(op)} on {where}"
        keyword = "parallel for" if op.attr.parallel else "for"
        if op.attr.parallel and op.attr.dependence:
            keyword = "parallel ordered for"
        if op.kind is ops.EACH:
            return f"{keyword} {self.listed(params) or '()'} in {op.attr.target.name}"
        step = f" step {op.attr.lanes}" if op.attr.lanes > 1 else ""
        head = f"{keyword} {self.name(params[0])} in {self.range(op)}{step}"
        return head + self.carried(params[1:], op.operands[2:])

    def range(self, op: Op) -> str:
        return f"{self.name(op.operands[0])}..{self.name(op.operands[1])}"

    def carried(self, params: tuple[Value, ...], starts: tuple[Value, ...]) -> str:
        pairs = [f"{self.name(p)} = {self.name(s)}" for p, s in zip(params, starts, strict=True)]
        return f" with {', '.join(pairs)}" if pairs else ""

    def statement(self, op: Op) -> str:
        verb, rest = op.kind.name, op.operands
        if getattr(op.attr, "combine", None):
            verb = f"{verb} {op.attr.combine}"
        if getattr(op.attr, "atomic", False):
            verb = f"atomic {verb}"
        if op.kind is ops.CHECK:
            return f"check {self.name(rest[0])}  # {op.attr.label}"
        if op.kind is ops.WARN:
            return f"warn unless {self.name(rest[0])}  # {op.attr.label}"
        if op.kind in ops.LOGICAL:
            subject, rest = self.element(op)
        elif isinstance(op.attr, Memory | HeapBlock):
            address = f"[{self.name(rest[0])} + {self.name(rest[1])}]"
            subject, rest = f"{op.attr.label} {address}", rest[2:]
        elif isinstance(op.attr, Bits):
            subject, rest = self.bit_fields(op), rest[3:]
        elif op.kind in ops.ON_VARIABLES:
            first = isinstance(rest[1], Const) and rest[1].value == 0
            subject = self.name(rest[0]) + ("" if first else f".{self.name(rest[1])}")
            rest = rest[2:]
        else:
            subject = "" if op.attr is None else _attribute(op.attr)
        return f"{verb} {', '.join(filter(None, (subject, self.listed(rest))))}".rstrip()

    def bit_fields(self, op: Op) -> str:
        base, offset, shift = map(self.name, op.operands[:3])
        start = "" if shift == "0" else f"{shift} + "
        fields = [
            f"{each.name} ({each.types[each.member]} at bit {start}{each.first_bit})"
            for each in op.attr.fields
        ]
        return f"{' and '.join(fields)} of {op.attr.word} [{base} + {offset}]"

    def element(self, op: Op) -> tuple[str, tuple[Value, ...]]:
        target = op.attr.target
        if op.kind not in ops.ON_ELEMENTS:
            return f"{target.name}[{self.listed(op.operands)}]", ()
        component, *index = op.operands[: 1 + target.ndim]
        suffix = f".{self.name(component)}" if target.element_shape else ""
        return f"{target.name}[{self.listed(index)}]{suffix}", op.operands[1 + target.ndim :]
