"""The type IR: nodes, `Block`, visitor, printer and reduction, and types from JSON or the host."""

from explorer.typeir.block import Block, Entry
from explorer.typeir.coerce import type_of
from explorer.typeir.composites import (
    Array,
    Composite,
    Matrix,
    Member,
    Pointer,
    Struct,
    Vector,
)
from explorer.typeir.json_form import from_json, to_json
from explorer.typeir.scalars import (
    SCALARS,
    Atomic,
    Float,
    Int,
    Quant,
    Scalar,
    Type,
    scalar_named,
    scalar_of_numpy,
)
from explorer.typeir.visitor import Visitor, spell

__all__ = [
    "SCALARS",
    "Array",
    "Atomic",
    "Block",
    "Composite",
    "Entry",
    "Float",
    "Int",
    "Matrix",
    "Member",
    "Pointer",
    "Quant",
    "Scalar",
    "Struct",
    "Type",
    "Vector",
    "Visitor",
    "from_json",
    "scalar_named",
    "scalar_of_numpy",
    "spell",
    "to_json",
    "type_of",
]
