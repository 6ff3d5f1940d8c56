"""Reads the lines that say what the code's names stand for: data, areas of memory and errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from explorer import errors
from explorer.ir.attributes import (
    ARRAYS,
    SCRATCH,
    ArraySymbol,
    Failure,
    FieldSymbol,
    HeapBlock,
    Memory,
    NodeSymbol,
)
from explorer.ir.text.operands import read_element, read_message
from explorer.ir.text.tokens import Line
from explorer.typeir import Quant, i32, i64

Symbol = FieldSymbol | NodeSymbol | ArraySymbol
_ERRORS = {
    name: each
    for name, each in vars(errors).items()
    if isinstance(each, type) and issubclass(each, errors.RunError)
}
_ALIGNMENTS = [1 << power for power in range(13)]


class Declarations:
    """What a text declares, each under its name as it is spelt there."""

    def __init__(self) -> None:
        self.data: dict[str, Symbol] = {}
        self.areas: dict[str, Memory] = {}
        self.blocks: dict[str, HeapBlock] = {}
        self.failures: dict[str, Failure] = {}
        self.symbols: list[FieldSymbol | NodeSymbol] = []
        self.layouts: list[str] = []
        self.arrays: list[ArraySymbol] = []
        # For each keyword: what reads the rest of its line, and where that is kept.
        self.kinds: dict[str, tuple[Callable[[Line, str], Any], dict[str, Any]]] = {
            "field": (self._field, self.data),
            "node": (self._node, self.data),
            "array": (self._array, self.data),
            "area": (_area, self.areas),
            "block": (_block, self.blocks),
            "error": (_failure, self.failures),
        }

    def read(self, line: Line) -> None:
        read_rest, known = line.choice("declaration", self.kinds)
        token = line.take("name", "a name")
        if token.text in known:
            help = f"rename one of them, as to `{token.text}'1`"
            raise line.mistake(f"`{token.text}` is declared twice", help, token)
        known[token.text] = read_rest(line, line.meant(token))

    def symbol(self, line: Line) -> Symbol:
        help = f"declare it above the kernel, as in `field {line.next.text}[8]: f32`"
        return line.choice("field, node or array", self.data, help)

    def _field(self, line: Line, name: str) -> FieldSymbol:
        origin, shape = _axes(line)
        line.expect(":", "a field has a type, as in `field x[8]: f32`")
        type, element = read_element(line, may_be_quantised=True)
        stored = type if isinstance(type, Quant) else None
        field = FieldSymbol(len(self.symbols), name, type.computed, shape, origin, element, stored)
        self._add(line, field)
        return field

    def _node(self, line: Line, name: str) -> NodeSymbol:
        start = line.next
        origin, shape = _axes(line)
        if any(origin):
            raise line.mistake("a node's axes start at 0", None, start)
        node = NodeSymbol(len(self.symbols), name, shape)
        self._add(line, node)
        return node

    def _add(self, line: Line, symbol: FieldSymbol | NodeSymbol) -> None:
        self.symbols.append(symbol)
        self.layouts.append(line.attributes(layout=line.string).get("layout", ""))

    def _array(self, line: Line, name: str) -> ArraySymbol:
        help = "an array's sizes come with each call, as in `array a[?, ?]: f32`"
        line.expect("[", help)
        ndim = len(line.several(lambda: line.expect("?", help), "]"))
        line.expect(":", help)
        type, element = read_element(line)
        position = len(self.arrays)
        found = line.attributes(
            strided=None, overlaps=None, same_as=lambda: line.integer(0, position - 1)
        )
        facts = "strided" not in found, found.get("same_as"), "overlaps" in found
        self.arrays.append(ArraySymbol(position, name, type, ndim, element, *facts))
        return self.arrays[-1]


def _axes(line: Line) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The origin and the shape that `[8, -1..3]` stands for."""

    def axis() -> tuple[int, int]:
        if line.is_done or line.tokens[line.at + 1].text != "..":
            return 0, line.integer(1, i32.max + 1)
        low = line.integer(i32.min)
        line.expect("..")
        return low, line.integer(low + 1, i32.max + 1) - low

    line.expect("[", "a shape follows the name, as in `field x[8, 8]: f32` or `field total[]: f32`")
    axes = line.several(axis, "]")
    return tuple(low for low, _ in axes), tuple(size for _, size in axes)


def _place(line: Line, measure: str) -> tuple[int, int]:
    help = f"write `tree 0, site 2, {measure} 4`"
    line.expect(":", help)
    if line.accept("arrays"):
        area = ARRAYS
    elif line.accept("scratch"):
        area = SCRATCH
    else:
        line.expect("tree", help)
        tree = line.integer()
        line.expect(",", help)
        line.expect("site", help)
        area = tree, line.integer()
    line.expect(",", help)
    line.expect(measure, help)
    return area


def _area(line: Line, name: str) -> Memory:
    area, token = _place(line, "align"), line.next
    if (align := line.integer()) not in _ALIGNMENTS:
        raise line.mistake("an alignment is a power of two, up to 4096", None, token)
    line.finish()
    return Memory(name, area, align)


def _block(line: Line, name: str) -> HeapBlock:
    block = HeapBlock(name, _place(line, "size"), line.integer(0, i64.max))
    line.finish()
    return block


def _failure(line: Line, name: str) -> Failure:
    line.expect(":", 'write `error small: KernelAssertionError "{} is too small"`')
    error, message = line.choice("error", _ERRORS), read_message(line)
    return Failure(error, name, message, line.attributes(help=line.string).get("help"))
