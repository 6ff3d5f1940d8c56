"""One line of a block as text. `parser` reads it back.

The text holds everything about a type but its names. An attribute is printed only if it is set.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from explorer.typeir.composites import Array, Matrix, Member, Pointer, Struct, Vector
from explorer.typeir.scalars import Atomic, Float, Int, Scalar, Type
from explorer.typeir.visitor import Visitor


def line_text(type: Type, operands: Sequence[int] = ()) -> str:
    """The right-hand side of a line whose operands are on these lines: `array<T4, 16>`."""
    return _Printer([f"T{line}" for line in operands]).visit(type)


class _Printer(Visitor[str]):
    def __init__(self, operands: list[str]) -> None:
        self.operands = operands

    def scalar(self, type: Scalar) -> str:
        if isinstance(type, Int):
            atomic = "atomic_" if isinstance(type, Atomic) else ""
            return f"{atomic}{'int' if type.signed else 'uint'}{type.bits}_t"
        return f"float{type.bits}_t" if isinstance(type, Float) else type.name

    def vector(self, type: Vector) -> str:
        return f"small_vector<{self.operands[0]}, {type.n}>"

    def matrix(self, type: Matrix) -> str:
        order = "row_major" if type.row_major else "column_major"
        return f"matrix<{self.operands[0]}, {type.rows}, {type.columns}, {order}>"

    def array(self, type: Array) -> str:
        return f"array<{self.operands[0]}{'' if type.n is None else f', {type.n}'}>"

    def pointer(self, type: Pointer) -> str:
        return f"{self.operands[0] if self.operands else 'void'} *"

    def struct(self, type: Struct) -> str:
        members = ", ".join(map(_member, self.operands, type.members))
        attributes = {key: getattr(type, key) for key in ("rules", "size", "align", "measured")}
        return f"{'union' if type.union else 'struct'} {{{members}}}{_attributes(attributes)}"


def _member(operand: str, member: Member) -> str:
    # A bit-field without a name is only padding, so that much of a name matters to a layout.
    is_unnamed = member.bits is not None and not member.name
    return operand + _attributes(member.attributes | {"unnamed": is_unnamed})


def _attributes(attributes: Mapping[str, object]) -> str:
    text = ""
    for name, value in attributes.items():
        if value is True:
            text += f" @{name}"
        elif value is not None and value is not False:
            text += f" @{name}({json.dumps(value)})"
    return text
