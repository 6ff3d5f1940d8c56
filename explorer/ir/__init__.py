"""The kernel IR: typed SSA with structured regions.

`nodes` holds the data, `ops` declares every operation once, and the builder, verifier, printer and
reference interpreter all read that table.
"""

from explorer.ir.attributes import (
    Access,
    ArrayAxis,
    ArraySymbol,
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
from explorer.ir.builder import Builder
from explorer.ir.nodes import (
    PTR,
    Const,
    Function,
    Op,
    OpDef,
    Program,
    Region,
    Value,
    const,
    walk,
)
from explorer.ir.printer import print_lines, print_program
from explorer.ir.verifier import verify

__all__ = [
    "PTR",
    "Access",
    "ArrayAxis",
    "ArraySymbol",
    "Builder",
    "Chunks",
    "Const",
    "Dependence",
    "Failure",
    "FieldSymbol",
    "Function",
    "HeapBlock",
    "Local",
    "Loop",
    "Memory",
    "Message",
    "NodeSymbol",
    "Op",
    "OpDef",
    "Program",
    "Region",
    "Value",
    "const",
    "print_lines",
    "print_program",
    "verify",
    "walk",
]
