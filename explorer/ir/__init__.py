"""The kernel IR: typed SSA with structured regions.

`nodes` holds the data, `ops` declares every operation once, and the builder, verifier and reference
interpreter all read that table, as do the printer and the parser in `text/`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from explorer.ir.attributes import (
    ARRAYS,
    MAX_FAILURE_VALUES,
    SCRATCH,
    Access,
    ArrayAxis,
    ArraySymbol,
    BitField,
    Bits,
    Chunks,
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
from explorer.ir.builder import Body, Builder
from explorer.ir.layout_marks import layout_mark
from explorer.ir.nodes import PTR, Const, Function, Op, OpDef, Program, Region, Value, const, walk
from explorer.ir.signatures import alike
from explorer.ir.verifier import verify

if TYPE_CHECKING:
    from explorer.ir.text.parser import parse_program
    from explorer.ir.text.printer import PrintedLine, print_lines, print_program, value_names
    from explorer.ir.text.spelling import number_text

# Compiling has no use for text, so these load on first use.
_LAZY = {
    "parse_program": "text.parser",
    "PrintedLine": "text.printer",
    "print_lines": "text.printer",
    "print_program": "text.printer",
    "value_names": "text.printer",
    "number_text": "text.spelling",
}

__all__ = [
    "ARRAYS", "MAX_FAILURE_VALUES", "PTR", "SCRATCH", "Access", "ArrayAxis", "ArraySymbol",
    "BitField", "Bits", "Body",
    "Builder", "Chunks", "Const", "Dependence", "Failure", "FieldSymbol", "Function", "HeapBlock",
    "Local", "Loop", "Memory", "Message", "NodeSymbol", "Op", "OpDef", "PrintedLine", "Program",
    "Region", "Value",
    "alike", "arithmetic", "const", "failures", "layout_mark", "number_text", "ops",
    "parse_program", "print_lines", "print_program", "queries", "streams", "value_names", "verify",
    "walk",
]  # fmt: skip


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
