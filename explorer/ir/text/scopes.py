"""The values that a line may use: those defined before it, in regions that have not ended."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.errors import KernelNameError
from explorer.ir.nodes import PTR, Value
from explorer.ir.text.operands import Operand, read_literal, read_type, starts_literal
from explorer.ir.text.tokens import Line, Token

# The name under which a value is about to be defined, and that value.
Definition = tuple[Token, Value]


def definition(line: Line, model: Value) -> Definition:
    token = line.take("value", "a new value such as `%x`")
    name = None if token.text[1].isdigit() else line.meant(token)
    return token, Value(model.type, name, model.lanes)


def typed_definition(line: Line) -> Definition:
    token, value = definition(line, Value(PTR))
    if [each.text for each in line.tokens[line.at : line.at + 2]] == ["=", "slot"]:
        return token, value
    line.expect(":", f"a new value has a type, as in `{token.text}: i32`")
    model = read_type(line)
    return token, Value(model.type, value.name, model.lanes)


class Scope:
    """The names of one function's values."""

    def __init__(self) -> None:
        self.visible: dict[str, Value] = {}
        self.ended: set[str] = set()

    def end_region(self, outside: int) -> None:
        """Forget all but the first so many values."""
        while len(self.visible) > outside:
            self.ended.add(self.visible.popitem()[0])

    def define(self, line: Line, definitions: Sequence[Definition]) -> None:
        for token, value in definitions:
            if token.text in self.visible:
                help = "a value never changes, so give this one a name of its own"
                raise line.mistake(f"`{token.text}` is already defined", help, token)
            self.visible[token.text] = value

    def operand(self, line: Line) -> Operand:
        if starts_literal(line):
            return read_literal(line)
        token = line.take("value", "a value or a number", "a value starts with `%`, as in `%x`")
        if token.text in self.visible:
            return self.visible[token.text]
        if token.text in self.ended:
            raise KernelNameError(
                f"`{token.text}` was defined in a region that has ended",
                span=line.span(token),
                help="`yield` it from there, and use the result of the `if` or the loop",
            )
        raise line.unknown("value", token, self.visible, "define it on an earlier line")
