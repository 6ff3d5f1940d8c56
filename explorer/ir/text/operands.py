"""Reads types, messages and operands. A number gets its type once the rest of its op is known."""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.errors import KernelTypeError, LayoutError
from explorer.ir.attributes import Message
from explorer.ir.nodes import PTR, Value, const
from explorer.ir.text.spelling import type_text
from explorer.ir.text.tokens import Line, Token
from explorer.ir.text.usual_types import Models, type_by_spelling
from explorer.typeir import SCALARS, Float, Int, Quant, Scalar, scalar_named, u1

MAX_LANES = 64
_MAX_ELEMENT_AXES = 2
_WORDS = ("true", "false", "null", "inf", "nan")
_TYPES = {**SCALARS, "ptr": PTR}
_COMBINERS = {name: name for name in ("add", "sub", "mul", "min", "max", "and", "or", "xor")}


class Literal(NamedTuple):
    """A number as it was written, or one for each lane, and the type that it names, if any."""

    tokens: tuple[Token, ...]
    model: Value | None = None


Operand = Value | Literal


def read_type(line: Line) -> Value:
    """A type such as `f32` or `f32x8`, as a model value."""
    token = line.take("name", "a type such as `i32`")
    name, by, lanes = token.text.partition("x")
    if name not in (SCALARS if by else _TYPES):
        raise line.unknown("type", token, _TYPES, f"the types are {', '.join(_TYPES)}")
    if by and lanes not in map(str, range(2, MAX_LANES + 1)):
        raise line.mistake(f"a vector has 2 to {MAX_LANES} lanes", f"write `{name}x8`", token)
    return Value(_TYPES[name], None, int(lanes or 1))


def read_quant(line: Line) -> Quant | None:
    """A quantised type such as `qi10*0.25`, if one is next."""
    try:
        type = scalar_named(line.next.text)
    except LayoutError as error:
        raise line.mistake(error.message, error.help) from None
    if not isinstance(type, Quant):
        return None
    if not type.has_values:
        raise line.mistake(f"`{type}` has more digits or exponent bits than an f32")
    line.at += 1
    return type


def read_element(line: Line, may_be_quantised: bool = False) -> tuple[Scalar, tuple[int, ...]]:
    """The type and the shape of an element, such as `f32[3][3]`."""
    type: Scalar | None = read_quant(line) if may_be_quantised else None
    if type is None:
        type = line.choice("type", SCALARS)
    shape: list[int] = []
    while len(shape) < _MAX_ELEMENT_AXES and line.accept("["):
        shape.append(line.integer(1))
        line.expect("]")
    return type, tuple(shape)


def read_combiner(line: Line) -> str:
    return line.choice("way to combine", _COMBINERS, f"use one of {', '.join(_COMBINERS)}")


def read_message(line: Line) -> Message:
    token, texts, specs = line.next, [""], []
    template = line.string()
    try:
        for text, name, spec, conversion in string.Formatter().parse(template):
            texts[-1] += text
            if name or conversion or re.search(r"\d{5}|c$", spec or ""):
                raise ValueError
            if name is not None:
                specs.append(spec or "")
                texts.append("")
    except ValueError:
        help = "write `{}` or `{:.2f}` for a value, and `{{` or `}}` for a brace"
        raise line.mistake("the braces of this text cannot be read", help, token) from None
    return Message(tuple(texts), tuple(specs))


def starts_literal(line: Line) -> bool:
    return line.next.kind == "number" or line.next.text in (*_WORDS, "<")


def read_literal(line: Line) -> Literal:
    def number() -> Token:
        kind = "name" if line.next.text in _WORDS else "number"
        return line.take(kind, "a number")

    if line.accept("<"):
        tokens = [number(), number()]
        while not line.accept(">"):
            if len(tokens) == MAX_LANES:
                raise line.lacks("`>`", f"a vector has 2 to {MAX_LANES} lanes")
            tokens.append(number())
    else:
        tokens = [number()]
    # Any other colon ends the head of a region.
    names_type = line.next.text == ":" and line.tokens[line.at + 1].kind == "name"
    line.at += names_type
    return Literal(tuple(tokens), read_type(line) if names_type else None)


def settled(line: Line, operands: Sequence[Operand], usual: Models) -> tuple[Value, ...]:
    """The operands, with each number made a constant of the type that its place asks for."""
    pairs = zip(operands, itertools.chain(usual, itertools.repeat(None)), strict=False)
    return tuple(
        _constant(line, each, model) if isinstance(each, Literal) else each for each, model in pairs
    )


def _constant(line: Line, literal: Literal, usual: Value | None) -> Value:
    tokens = literal.tokens
    model = literal.model or usual or type_by_spelling(tokens[0].text, len(tokens))
    if len(tokens) not in (1, model.lanes):
        problem = f"{type_text(model)} is needed here, not {len(tokens)} lanes"
        raise KernelTypeError(problem, span=line.span(tokens[0]))
    numbers = tuple(_number(line, token, model.type) for token in tokens)
    if model.lanes == 1:
        return const(numbers[0], model.type)
    return const(numbers * (model.lanes // len(numbers)), model.type)


def _number(line: Line, token: Token, type: Scalar) -> Any:
    text = token.text
    if isinstance(type, Float):
        if text not in ("true", "false", "null"):
            return float(text)
        help = "write a number such as 1.0"
    elif type is u1:
        if text in ("true", "false", "1", "0"):
            return text in ("true", "1")
        help = "write `true` or `false`"
    elif isinstance(type, Int):
        if len(text) < 64 and text.lstrip("-").isdigit() and type.min <= int(text) <= type.max:
            return int(text)
        help = (
            f"write a whole number from {type.min} to {type.max}, or name a type, as in `1.5:f64`"
        )
    else:
        if text == "null":
            return 0
        help = "the only address that can be written is `null`; use one that `tree` or `data` gives"
    raise KernelTypeError(f"`{text}` is no {type}", span=line.span(token), help=help)
