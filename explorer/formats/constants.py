"""Whole-number expressions, as in `#if`, an array's length or an attribute."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import partial

from explorer.formats.sources import MAX_NESTING
from explorer.formats.tokens import Cursor, Token

_INTEGER = re.compile(r"(?:0[xX]([0-9a-fA-F]{1,32})|(0[0-7]{0,32})|([1-9][0-9]{0,32}))[uUlLi]{0,3}")


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


# From the loosest binding to the tightest.
_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 128), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a - b * _divide(a, b)},
]
_BINARY = {sign: (level, f) for level, signs in enumerate(_LEVELS) for sign, f in signs.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}
_SIGNED_CASTS, _UNSIGNED_CASTS = ("int", "i32", "int32_t"), ("uint", "u32", "uint32_t")
_FUNCTIONS: dict[str, Callable[..., int]] = {
    "min": lambda a, b: min(a, b),
    "max": lambda a, b: max(a, b),
    "abs": abs,
    "clamp": lambda value, low, high: min(max(value, low), high),
    **dict.fromkeys(_SIGNED_CASTS, lambda value: (value + 2**31) % 2**32 - 2**31),
    **dict.fromkeys(_UNSIGNED_CASTS, lambda value: value % 2**32),
}


class Constants:
    """Named constants. Each is worked out when it is first needed, so most never are.

    An unknown name is an error, or is 0 if `unknown_is_zero`, as the preprocessor has it.
    """

    def __init__(self, unknown_is_zero: bool = False) -> None:
        self.unknown_is_zero = unknown_is_zero
        self._known: dict[str, Cursor | int] = {"true": 1, "false": 0}
        self._depth = 0
        # Above zero inside an operand that `&&`, `||` or `?:` does not need.
        self._unneeded = 0

    def declare(self, name: str, value: Cursor | int) -> None:
        self._known[name] = value

    def evaluate(self, cursor: Cursor) -> int:
        """The value of all that is left in a cursor."""
        value = self._conditional(cursor)
        cursor.finish()
        return value

    def _conditional(self, cursor: Cursor) -> int:
        condition = self._binary(cursor, 0)
        if not cursor.accept("?"):
            return condition
        chosen = self._nested(self._conditional, cursor, needed=bool(condition))
        cursor.expect(":")
        other = self._nested(self._conditional, cursor, needed=not condition)
        return chosen if condition else other

    def _nested(self, parse: Callable[[Cursor], int], cursor: Cursor, needed: bool = True) -> int:
        if self._depth >= MAX_NESTING:
            raise cursor.peek().error(
                f"this expression nests more than {MAX_NESTING} deep, or depends on itself"
            )
        self._depth, self._unneeded = self._depth + 1, self._unneeded + (not needed)
        try:
            return parse(cursor)
        finally:
            self._depth, self._unneeded = self._depth - 1, self._unneeded - (not needed)

    def _binary(self, cursor: Cursor, least: int) -> int:
        left = self._operand(cursor)
        while True:
            token, after = cursor.peek(), cursor.peek(1)
            joined = token.text == ">" and after.text in (">", "=") and not after.spaced
            sign = token.text + after.text * joined
            if sign not in _BINARY or _BINARY[sign][0] < least:
                return left
            cursor.position += 1 + joined
            level, apply = _BINARY[sign]
            needed = {"&&": bool(left), "||": not left}.get(sign, True)
            right = self._nested(partial(self._binary, least=level + 1), cursor, needed)
            try:
                left = int(apply(left, right))
            except (ZeroDivisionError, ValueError):
                if not self._unneeded:
                    raise token.error(f"{left} {sign} {right} has no value") from None
            if left.bit_length() > 64:
                raise token.error("this expression does not fit in 64 bits")

    def _operand(self, cursor: Cursor) -> int:
        token = cursor.peek()
        if cursor.accept(*_UNARY):
            return int(_UNARY[token.text](self._nested(self._operand, cursor)))
        if cursor.at("("):
            inside = cursor.group("(")
            if len(inside.tokens) == 1 and inside.at(*_SIGNED_CASTS, *_UNSIGNED_CASTS):
                return _FUNCTIONS[inside.take().text](self._nested(self._operand, cursor))
            return self._nested(self.evaluate, inside)
        if match := _INTEGER.fullmatch(token.text):
            cursor.take()
            return (
                int(match[1], 16) if match[1] else int(match[2], 8) if match[2] else int(match[3])
            )
        token = cursor.name("a whole number")
        while cursor.accept("::"):
            token = cursor.name("a name")
        return self._call(token, cursor.group("(")) if cursor.at("(") else self._value_of(token)

    def _call(self, function: Token, inside: Cursor) -> int:
        if self._unneeded:
            return 0
        if function.text not in _FUNCTIONS:
            raise function.error(f"a call of {function.shown} cannot be worked out here")
        arguments = []
        while inside:
            arguments.append(self._nested(self.evaluate, inside.until(",")))
            inside.accept(",")
        try:
            return _FUNCTIONS[function.text](*arguments)
        except TypeError:
            raise function.error(f"{function.shown} has the wrong number of arguments") from None

    def _value_of(self, name: Token) -> int:
        value = self._known.get(name.text, 0 if self.unknown_is_zero or self._unneeded else None)
        if value is None:
            raise name.error(
                f"{name.shown} is not a whole-number constant that this source defines",
                "if your build defines it, pass it in `defines` (-D on the command line)",
            )
        if isinstance(value, Cursor):
            if self._unneeded:
                return 0
            value = self._known[name.text] = self._nested(self.evaluate, value.copy())
        return value
