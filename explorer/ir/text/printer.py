"""IR as text: it keeps the user's names, numbers the rest, and is the same each time.

Data is declared above the code and messages below it. An attribute is printed only if it is not
the default. Nothing is left out but positions in the source.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import ops
from explorer.ir.attributes import (
    ARRAYS,
    SCRATCH,
    ArrayAxis,
    ArraySymbol,
    BitField,
    Bits,
    Dependence,
    Failure,
    FieldSymbol,
    HeapBlock,
    Local,
    Loop,
    Memory,
    Message,
    NodeSymbol,
)
from explorer.ir.nodes import Const, Function, Op, Program, Region, Value
from explorer.ir.text.spelling import (
    Names,
    attributes_text,
    element_text,
    message_text,
    name_text,
    number_text,
    type_text,
)
from explorer.ir.text.usual_types import Models, type_by_spelling, usual_types


class PrintedLine(NamedTuple):
    """One printed line, the source it came from, and the op that it starts, if any.

    Its `role` is "code", or "declaration", "area" or "message" for what the code refers to.
    """

    text: str
    span: Span | None = None
    op: Op | None = None
    role: str = "code"


def print_program(program: Program) -> str:
    """The text of a program, which `parse_program` reads back."""
    return "\n".join(line.text for line in print_lines(program))


def print_lines(program: Program, names: Mapping[Value, str] | None = None) -> list[PrintedLine]:
    """The same as lines. Values that are in `names` are called as it says."""
    shared = _Declarations(program)
    code = [_Printer(shared, each, names or {}).lines for each in program.all_functions]
    lines: list[PrintedLine] = []
    for paragraph in filter(None, [shared.data() + shared.areas(), *code, shared.messages()]):
        lines += [*paragraph, PrintedLine("")]
    return lines[:-1]


def value_names(program: Program, known: Mapping[Value, str] | None = None) -> dict[Value, str]:
    """What each value is called in the program's text.

    Those in `known` keep their names, and no other is given one of those.
    """
    shared = _Declarations(program)
    printers = (_Printer(shared, each, known or {}) for each in program.all_functions)
    return {value: name for printer in printers for value, name in printer.names.items()}


class _Declarations:
    """Names what the code refers to, and then declares it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.symbols, self.memories, self.failures = Names(), Names(), Names()
        self.blocks = Names()
        self.loops = 0  # The highest number so far.
        for symbol in (*program.arrays, *program.symbols):
            self.symbol(symbol)

    def symbol(self, symbol: FieldSymbol | NodeSymbol | ArraySymbol) -> str:
        return self.symbols.of((isinstance(symbol, ArraySymbol), symbol.position), symbol.name)

    def area(self, attr: Memory | HeapBlock) -> str:
        return (self.memories if isinstance(attr, Memory) else self.blocks).of(attr[:3], attr.label)

    def data(self) -> list[PrintedLine]:
        marked = itertools.zip_longest(self.program.symbols, self.program.layouts)
        texts = [self.field(symbol) + attributes_text(layout=mark) for symbol, mark in marked]
        texts += map(self.array, self.program.arrays)
        return [PrintedLine(text, role="declaration") for text in texts]

    def field(self, symbol: FieldSymbol | NodeSymbol) -> str:
        axes = zip(symbol.origin, symbol.shape, strict=True)
        shape = ", ".join(f"{low}..{low + size}" if low else str(size) for low, size in axes)
        if isinstance(symbol, NodeSymbol):
            return f"node {self.symbol(symbol)}[{shape}]"
        element = element_text(symbol.stored or symbol.dtype, symbol.element_shape)
        return f"field {self.symbol(symbol)}[{shape}]: {element}"

    def array(self, array: ArraySymbol) -> str:
        shape, element = ", ".join("?" * array.ndim), element_text(array.dtype, array.element_shape)
        return f"array {self.symbol(array)}[{shape}]: {element}" + attributes_text(
            strided=not array.packed, same_as=array.same_as, overlaps=array.overlaps
        )

    def areas(self) -> list[PrintedLine]:
        texts = []
        for names, form in (self.memories, "area {}: {}, align {}"), (self.blocks, _BLOCK):
            for (_, area, number), name in names.given.items():
                place = _SPECIAL_AREAS.get(area, "tree {}, site {}".format(*area))
                texts.append(form.format(name, place, number))
        return [PrintedLine(text, role="area") for text in texts]

    def messages(self) -> list[PrintedLine]:
        texts = [
            f"error {name}: {failure.error.__name__} {message_text(failure.message)}"
            + attributes_text(help=failure.help)
            for failure, name in self.failures.given.items()
        ]
        return [PrintedLine(text, role="message") for text in texts]

    def loop(self, attr: Loop) -> str:
        """A loop's attributes. Its number goes without saying if it is the next one."""
        is_next = attr.number == self.loops + 1
        self.loops = max(self.loops, attr.number)
        dependence = attr.dependence or Dependence("")
        return attributes_text(
            loop=None if is_next else attr.number,
            reductions=" ".join(attr.reductions),
            serial=dependence.is_serial,
            allows_lanes=dependence.allows_lanes,
            because=dependence.reason,
            verdict=attr.verdict,
        )


_BLOCK = "block {}: {}, size {}"
_SPECIAL_AREAS = {ARRAYS: "arrays", SCRATCH: "scratch"}


class _Printer:
    """The `lines` of one function."""

    def __init__(
        self, shared: _Declarations, function: Function, known: Mapping[Value, str]
    ) -> None:
        self.shared = shared
        self.known, self.reserved = known, set(known.values())
        self.names: dict[Value, str] = {}
        self.named, self.numbers = Names(), itertools.count()
        self.lines = [PrintedLine(self.head(function), function.span)]
        self.region(function.body, "  ", function.span, function.body.yields, "return")

    def head(self, function: Function) -> str:
        program, body = self.shared.program, function.body
        is_kernel = function is program.kernel
        params = ", ".join(
            self.shared.symbol(each) if isinstance(each, ArraySymbol) else self.declared([each])
            for each in (program.parameters if is_kernel else body.params)
        )
        gives = f" -> {', '.join(map(type_text, body.yields))}" if body.yields else ""
        head = f"{name_text(function.name)}({params}){gives}:"
        if is_kernel:
            return f"kernel {head}" + attributes_text(threads=program.threads)
        return f"func {head}"

    # Values

    def name(self, value: Value) -> str:
        if value not in self.names:
            self.names[value] = self.known.get(value) or self.new_name(value)
        return self.names[value]

    def new_name(self, value: Value) -> str:
        while True:
            name = f"%{self.named.new(value.name) if value.name else next(self.numbers)}"
            if name not in self.reserved:
                return name

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.name, values))

    def declared(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(value)}: {type_text(value)}" for value in values)

    def used(self, values: Sequence[Value], usual: Models) -> list[str]:
        pairs = zip(values, itertools.chain(usual, itertools.repeat(None)), strict=False)
        return [_constant(v, model) if isinstance(v, Const) else self.name(v) for v, model in pairs]

    # Regions

    def region(
        self, region: Region, indent: str, span: Span | None, usual: Models, verb: str = "yield"
    ) -> None:
        for op in region.ops:
            self.op(op, indent)
        if region.yields:
            values = ", ".join(self.used(region.yields, usual))
            self.lines.append(PrintedLine(f"{indent}{verb} {values}", span))
        elif not region.ops:
            self.lines.append(PrintedLine(f"{indent}pass", span))

    def op(self, op: Op, indent: str) -> None:
        results = self.listed(op.results) if op.kind is ops.SLOT else self.declared(op.results)
        known = [None if isinstance(value, Const) else value for value in op.operands]
        operands = self.used(op.operands, usual_types(op.kind, op.attr, known, op.results))
        text = self.header(op, operands) if op.regions else self.statement(op, operands)
        if results:
            text = f"{results} = {text}"
        self.lines.append(PrintedLine(indent + text, op.span, op))
        inner = indent + "  "
        if op.kind is ops.WHILE:
            test, body = op.regions
            self.region(test, inner, op.span, [None, *op.results], "continue if")
            params = f" with {self.listed(body.params)}" if body.params else ""
            self.lines.append(PrintedLine(f"{indent}do{params}:", op.span))
            self.region(body, inner, op.span, op.operands)
        elif op.regions:
            self.region(op.regions[0], inner, op.span, op.results)
            if op.kind is ops.TRY or (op.kind is ops.IF and (op.regions[1].ops or op.results)):
                keyword = "finally" if op.kind is ops.TRY else "else"
                self.lines.append(PrintedLine(f"{indent}{keyword}:", op.span))
                self.region(op.regions[1], inner, op.span, op.results)

    def header(self, op: Op, operands: list[str]) -> str:
        params, attr, bounds = op.regions[0].params, op.attr, "..".join(operands[:2])
        if op.kind is ops.IF:
            return f"if {operands[0]}:" + attributes_text(rarely=attr == ops.RARELY)
        if op.kind is ops.TRY:
            return "try:"
        if op.kind is ops.CHUNKS:
            text = f"chunks {self.listed(params[:2])} of {bounds} on thread {self.name(params[2])}:"
            return text + attributes_text(grain=attr.grain, serial=attr.serial_because)
        if op.kind is ops.WHILE:
            text = "while" + self.carried(params, operands)
        elif op.kind is ops.EACH:
            text = f"for {self.listed(params) or '()'} in {self.shared.symbol(attr.target)}"
        else:
            step = f" step {attr.lanes}" if attr.lanes > 1 else ""
            text = f"for {self.name(params[0])} in {bounds}{step}"
            text += self.carried(params[1:], operands[2:])
        if attr.parallel:
            text = f"parallel ordered {text}" if attr.dependence else f"parallel {text}"
        return f"{text}:{self.shared.loop(attr)}"

    def carried(self, params: Sequence[Value], starts: Sequence[str]) -> str:
        pairs = [f"{self.name(p)} = {start}" for p, start in zip(params, starts, strict=True)]
        return f" with {', '.join(pairs)}" if pairs else ""

    # Statements

    def statement(self, op: Op, operands: list[str]) -> str:
        flags = [flag for flag in ("exclusive", "atomic") if getattr(op.attr, flag, False)]
        combine = [op.attr.combine] if op.kind in ops.COMBINING else []
        verb = " ".join([*flags, op.kind.name, *combine])
        if op.kind.attribute is Failure:
            name = self.shared.failures.of(op.attr, op.attr.label)
            values = f"({', '.join(operands[1:])})" if operands[1:] else ""
            if op.kind is ops.WARN:
                return f"warn unless {operands[0]}, {name}{values}"
            return f"check {operands[0]} else {name}{values}"
        subject, taken = self.subject(op, operands)
        text = f"{verb} {', '.join(filter(None, (subject, *operands[taken:])))}".rstrip()
        return text + attributes_text(reduces=op.attr.reduces) if op.kind is ops.SLOT else text

    def subject(self, op: Op, operands: list[str]) -> tuple[str, int]:
        """What an op works on, and how many of its operands are part of that."""
        attr, form, shared = op.attr, op.kind.attribute, self.shared
        if op.kind in ops.ON_VARIABLES:
            return operands[0] + ("" if operands[1] == "0" else f"[{operands[1]}]"), 2
        if op.kind in ops.ON_ELEMENTS:
            component, *index = operands[: 1 + attr.target.ndim]
            suffix = f".{component}" if attr.target.element_shape or component != "0" else ""
            return f"{shared.symbol(attr.target)}[{', '.join(index)}]{suffix}", 1 + len(index)
        if op.kind in ops.LOGICAL:
            return f"{shared.symbol(attr.target)}[{', '.join(operands)}]", len(operands)
        if form is Memory or form is HeapBlock:
            return f"{shared.area(attr)} [{operands[0]} + {operands[1]}]", 2
        if form is Bits:
            fields = " and ".join(_bit_field(each, operands[2]) for each in attr.fields)
            address = f"{shared.area(attr.memory)} [{operands[0]} + {operands[1]}]"
            return f"{fields} of {attr.word} {address}", 3
        if form is ArrayAxis:
            return shared.symbol(attr.array) + (f" axis {attr.axis}" if attr.axis else ""), 0
        if form is Message:
            return message_text(attr), 0
        if form is Local:
            return element_text(attr.dtype, attr.element_shape), 0
        if form is str:
            return name_text(attr), 0
        return "" if attr is None else str(attr), 0


def _constant(value: Const, usual: Value | None) -> str:
    text = number_text(value.value, value.type)
    if usual is None:
        is_list = text.startswith("<")
        usual = type_by_spelling(text.lstrip("<").split()[0], value.lanes if is_list else 1)
    is_usual = usual.type is value.type and usual.lanes == value.lanes
    return text if is_usual else f"{text}:{type_text(value)}"


def _bit_field(field: BitField, shift: str) -> str:
    start = field.first_bit if shift == "0" else f"{shift} + {field.first_bit}"
    types = " ".join(type.name for type in field.types)
    member = f", member {field.member}" if len(field.types) > 1 else ""
    return f"{name_text(field.name)} ({types} at bit {start}{member})"
