"""Text to IR. What it gives is well formed, and each op's span is its line of the text.

Declarations and the heads of functions are read first, so they may come in any order. Regions are
read by recursive descent, and are told apart by their indentation, as in Python.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.errors import KernelSyntaxError, KernelTypeError, did_you_mean
from explorer.ir import ops
from explorer.ir.attributes import ArraySymbol, Chunks, Dependence, Local, Loop
from explorer.ir.nodes import Function, Op, OpDef, Program, Region, Value
from explorer.ir.signatures import alike
from explorer.ir.text.declarations import Declarations
from explorer.ir.text.operands import (
    MAX_LANES,
    Literal,
    Operand,
    read_type,
    settled,
)
from explorer.ir.text.scopes import Definition, Scope, definition, typed_definition
from explorer.ir.text.statements import Statement, read_combiners
from explorer.ir.text.tokens import Line, lines_of
from explorer.ir.text.type_errors import need_fit, types_text
from explorer.ir.text.usual_types import Models, usual_types
from explorer.typeir import i32

MAX_DEPTH = 120
_MAX_GRAIN = 1 << 20
_ENDINGS = ("yield", "return", "continue")


class _Head(NamedTuple):
    """The first line of a function, and the lines below it."""

    line: Line
    body: list[Line]
    name: str
    params: list[Definition]
    results: list[Value]


def parse_program(text: str) -> Program:
    """The program that a text stands for. It is the opposite of `print_program`."""
    lines, declared = lines_of(text), Declarations()
    functions: list[tuple[Line, list[Line]]] = []
    body: list[Line] | None = None
    for line in lines:
        if body is not None and line.indent > functions[-1][0].indent:
            body.append(line)
        elif line.next.text in declared.kinds:
            declared.read(line)
            body = None
        elif line.next.text in ("kernel", "func"):
            body = []
            functions.append((line, body))
        else:
            keywords = ["kernel", "func", *declared.kinds]
            help = did_you_mean(line.next.text, keywords) or "indent ops under `kernel name():`"
            raise line.lacks("a declaration, `kernel` or `func`", help)
    kernels = [each for each in functions if each[0].next.text == "kernel"]
    if len(kernels) != 1:
        span = kernels[1][0].span() if kernels else None
        help = "one function starts with `kernel`, as in `kernel f():`, and any others with `func`"
        raise KernelSyntaxError(f"this text has {len(kernels)} kernels", span=span, help=help)
    functions.remove(kernels[0])
    return _Parser(declared).program(kernels + functions)


class _Parser:
    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        self.callees: dict[str, Region] = {}
        self.scalars_before: list[int] = []
        self.threads: int | None = None
        self.loops = 0  # The highest number so far.
        self.waiting: list[Line] = []  # The rest of this function, last line first.
        self.scope = Scope()
        self.slots: dict[Value, Local] = {}
        self.depth = 0

    # Functions

    def program(self, functions: list[tuple[Line, list[Line]]]) -> Program:
        heads, declared = [self.head(*each) for each in functions], self.declared
        for head in heads[1:]:
            if head.name in self.callees:
                raise head.line.mistake(
                    f"`{head.name}` is defined twice", None, head.line.tokens[1]
                )
            params = tuple(value for _, value in head.params)
            self.callees[head.name] = Region(params, (), tuple(head.results))
        kernel, *others = map(self.function, heads)
        data = tuple(declared.symbols), tuple(declared.arrays), tuple(self.scalars_before)
        marks = tuple(declared.layouts) if any(declared.layouts) else ()
        return Program(kernel, tuple(others), *data, marks, self.threads, is_handwritten=True)

    def head(self, line: Line, body: list[Line]) -> _Head:
        is_kernel = line.take("name", "a keyword").text == "kernel"
        name = line.meant(line.take("name", "a name"))
        params: list[Definition] = []
        arrays: list[Any] = []

        def parameter() -> None:
            if is_kernel and line.next.text in self.declared.data:
                arrays.append(self.declared.symbol(line))
                self.scalars_before.append(len(params))
            else:
                params.append(typed_definition(line))

        line.expect("(")
        line.several(parameter, ")")
        results = line.several(lambda: read_type(line)) if line.accept("->") else []
        line.expect(":")
        if is_kernel:
            self.threads = line.attributes(threads=lambda: line.integer(1, 1024)).get("threads")
        line.finish()
        if is_kernel and arrays != self.declared.arrays:
            names = [name for name, s in self.declared.data.items() if isinstance(s, ArraySymbol)]
            help = f"list {', '.join(names)} in that order" if names else "leave the fields out"
            problem = "a kernel's parameters are its scalars and all the declared arrays"
            raise KernelSyntaxError(problem, span=line.span(), help=help)
        return _Head(line, body, name, params, results)

    def function(self, head: _Head) -> Function:
        self.waiting, self.scope = head.body[::-1], Scope()
        body = self.region(head.line, head.params, head.results, "return")
        if not alike(body.yields, head.results):
            returns = types_text(body.yields)
            raise KernelTypeError(
                f"`{head.name}` returns {returns}, but its head says {types_text(head.results)}",
                span=head.body[-1].span(),
                help=f"end the head with `-> {returns}:`" if body.yields else "add a `return`",
            )
        return Function(head.name, body, head.line.span())

    # Regions

    def region(
        self, head: Line, params: Sequence[Definition], usual: Models, ending: str = "yield"
    ) -> Region:
        """The lines that are indented under `head`. The last may start with `ending`."""
        waiting, outside = self.waiting, len(self.scope.visible)
        if not waiting or waiting[-1].indent <= head.indent:
            raise head.mistake("nothing is indented under this line", "indent an op, or `pass`")
        if self.depth == MAX_DEPTH:
            raise head.mistake(f"regions may nest up to {MAX_DEPTH} deep", None, head.tokens[0])
        self.depth += 1
        self.scope.define(head, params)
        indent, found = waiting[-1].indent, []
        yields: tuple[Value, ...] | None = None
        while waiting and waiting[-1].indent > head.indent:
            line = waiting.pop()
            if line.indent != indent:
                help = f"the ops of this region start in column {indent + 1}"
                raise line.mistake("this line is not indented like those before it", help)
            if yields is not None:
                raise line.mistake(f"this line comes after `{ending}`, which ends its region")
            if line.next.text in _ENDINGS:
                yields = self.ending(line, ending, usual)
            elif line.accept("pass"):
                line.finish()
            else:
                found.append(self.op(line))
        self.scope.end_region(outside)
        self.depth -= 1
        return Region(tuple(value for _, value in params), tuple(found), yields or ())

    def ending(self, line: Line, ending: str, usual: Models) -> tuple[Value, ...]:
        line.expect(ending, "there are no jumps: each region hands its values to the op around it")
        if ending == "continue":
            line.expect("if")
        operands = [] if line.is_done else line.several(lambda: self.scope.operand(line))
        line.finish()
        return settled(line, operands, usual)

    def sequel(self, head: Line, keyword: str) -> Line | None:
        """The `else`, `do` or `finally` line that goes with `head`, if there is one."""
        following = self.waiting[-1] if self.waiting else None
        if following and following.indent == head.indent and following.accept(keyword):
            return self.waiting.pop()
        if keyword == "else":
            return None
        help = f"put `{keyword}:` after its region, indented as this line is"
        raise KernelSyntaxError(f"this has no `{keyword}`", span=head.span(), help=help)

    # Ops

    def op(self, line: Line) -> Op:
        definitions: list[Definition] = []
        if line.next.kind == "value":
            definitions = line.several(lambda: typed_definition(line))
            line.expect("=")
        results, word = tuple(value for _, value in definitions), line.next.text
        if word in ("else", "do", "finally"):
            help = "indent it as its `if`, `while` or `try` is"
            raise line.mistake(f"this `{word}` belongs to nothing", help)
        if word in ("if", "try"):
            op = self.two_armed(line, results)
        elif word in ("for", "while", "parallel"):
            op = self.loop(line, results)
        elif word == "chunks":
            op = self.chunks(line, results)
        else:
            read = Statement(line, self.declared, lambda: self.scope.operand(line))
            operands = _operands(line, read.kind, read.attr, read.operands, results)
            op = Op(read.kind, operands, results, read.attr, (), line.span())
        need_fit(op, self.callees, self.slots)
        if op.kind is ops.SLOT:
            self.slots[op.result] = op.attr
        self.scope.define(line, definitions)
        return op

    def two_armed(self, line: Line, results: tuple[Value, ...]) -> Op:
        kind = line.choice("op", ops.TABLE)
        operands = settled(line, [self.scope.operand(line)] if kind is ops.IF else [], [])
        line.expect(":")
        found = line.attributes(rarely=None) if kind is ops.IF else line.attributes()
        first, second = self.region(line, [], results), Region((), (), ())
        if sequel := self.sequel(line, "else" if kind is ops.IF else "finally"):
            sequel.expect(":")
            sequel.finish()
            second = self.region(sequel, [], results)
        attr = ops.RARELY if found else None
        return Op(kind, operands, results, attr, (first, second), line.span())

    def bounds(self, line: Line) -> list[Operand]:
        begin = self.scope.operand(line)
        line.expect("..", "a range is written `0..%n`")
        return [begin, self.scope.operand(line)]

    def chunks(self, line: Line, results: tuple[Value, ...]) -> Op:
        help = "write `chunks %begin, %end of 0..%n on thread %thread:`"
        line.expect("chunks")
        params = line.several(lambda: definition(line, Value(i32)))
        line.expect("of", help)
        operands = settled(line, self.bounds(line), [])
        line.expect("on", help)
        line.expect("thread", help)
        params.append(definition(line, Value(i32)))
        line.expect(":")
        found = line.attributes(grain=lambda: line.integer(1, _MAX_GRAIN), serial=line.string)
        attr = Chunks(found.get("grain", 1), found.get("serial", ""))
        body = self.region(line, params, results)
        return Op(ops.CHUNKS, operands, results, attr, (body,), line.span())

    def loop(self, line: Line, results: tuple[Value, ...]) -> Op:
        attr = Loop(parallel=line.accept("parallel"))
        if line.accept("ordered"):
            attr = attr._replace(dependence=Dependence("it is written as `ordered`"))
        if not attr.parallel and line.accept("while"):
            return self.while_loop(line, results)
        line.expect("for")
        counters = []
        if line.accept("("):
            line.expect(")")
        else:
            counters = line.several(lambda: definition(line, Value(i32)))
        line.expect("in")
        kind = ops.FOR
        carried: list[Definition] = []
        operands: tuple[Value, ...] = ()
        if line.next.kind == "name":
            kind, attr = ops.EACH, attr._replace(target=self.declared.symbol(line))
        else:
            bounds = self.bounds(line)
            attr = attr._replace(lanes=line.integer(1, MAX_LANES) if line.accept("step") else 1)
            operands, carried = self.carried(line, ops.FOR, bounds, results)
        attr = self.loop_attributes(line, attr)
        body = self.region(line, counters + carried, results)
        return Op(kind, operands, results, attr, (body,), line.span())

    def while_loop(self, line: Line, results: tuple[Value, ...]) -> Op:
        operands, carried = self.carried(line, ops.WHILE, [], results)
        attr = self.loop_attributes(line, Loop())
        test = self.region(line, carried, [None, *results], "continue")
        sequel, models = self.sequel(line, "do"), iter(results)
        assert sequel
        params = []
        if sequel.accept("with"):
            params = sequel.several(lambda: definition(sequel, next(models, Value(i32))))
        sequel.expect(":")
        sequel.finish()
        body = self.region(sequel, params, operands)
        return Op(ops.WHILE, operands, results, attr, (test, body), line.span())

    def carried(
        self, line: Line, kind: OpDef, bounds: list[Operand], results: tuple[Value, ...]
    ) -> tuple[tuple[Value, ...], list[Definition]]:
        """A loop's operands, and the values that `with %a = 0, %b = %x` defines."""

        def pair() -> tuple[Definition, Operand]:
            defined = definition(line, Value(i32))
            line.expect("=")
            return defined, self.scope.operand(line)

        pairs = line.several(pair) if line.accept("with") else []
        operands = _operands(line, kind, None, bounds + [start for _, start in pairs], results)
        starts = zip(pairs, operands[len(bounds) :], strict=True)
        return operands, [(t, Value(s.type, v.name, s.lanes)) for ((t, v), _), s in starts]

    def loop_attributes(self, line: Line, attr: Loop) -> Loop:
        line.expect(":")
        found = line.attributes(
            loop=line.integer,
            reductions=lambda: read_combiners(line),
            serial=None,
            allows_lanes=None,
            because=line.string,
            verdict=line.string,
        )
        number, dependence = found.get("loop", self.loops + 1), attr.dependence
        self.loops = max(self.loops, number)
        if found.keys() & {"because", "serial", "allows_lanes"}:
            reason = found.get("because") or "it is written as `ordered`"
            dependence = Dependence(reason, "serial" in found, "allows_lanes" in found)
        return attr._replace(
            number=number,
            dependence=dependence,
            reductions=found.get("reductions", ()),
            verdict=found.get("verdict", ""),
        )


def _operands(
    line: Line, kind: OpDef, attr: Any, given: Sequence[Operand], results: Sequence[Value]
) -> tuple[Value, ...]:
    known = [None if isinstance(each, Literal) else each for each in given]
    return settled(line, given, usual_types(kind, attr, known, results))
