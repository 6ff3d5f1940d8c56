"""The kernel IR: typed SSA with structured regions.

`nodes` holds the data, `ops` declares every operation once, and the builder, verifier, printer and
reference interpreter all read that table.
"""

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
from explorer.ir.nodes import PTR, Const, Function, Op, OpDef, Program, Region, Value, const, walk
from explorer.ir.printer import print_lines, print_program
from explorer.ir.signatures import alike
from explorer.ir.verifier import verify

__all__ = [
    "ARRAYS", "MAX_FAILURE_VALUES", "PTR", "SCRATCH", "Access", "ArrayAxis", "ArraySymbol",
    "BitField", "Bits", "Body",
    "Builder", "Chunks", "Const", "Dependence", "Failure", "FieldSymbol", "Function", "HeapBlock",
    "Local", "Loop", "Memory", "Message", "NodeSymbol", "Op", "OpDef", "Program", "Region", "Value",
    "alike", "arithmetic", "const", "failures", "ops", "print_lines", "print_program", "queries",
    "streams", "verify", "walk",
]  # fmt: skip
