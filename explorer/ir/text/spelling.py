"""How names, numbers, texts and attributes are spelt."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from explorer.ir.arithmetic import fit
from explorer.ir.attributes import Message
from explorer.ir.nodes import PTR, Value
from explorer.typeir import Float, Scalar

# A name that needs no quotes, such as `x`, `self.pos` or `v.0`.
PLAIN_NAME = r"[^\W\d]\w*(?:\.\w+)*"
_is_plain = re.compile(PLAIN_NAME).fullmatch


def quoted(text: str) -> str:
    """A text in double quotes, as JSON has it, and with nothing in it that cannot be seen."""
    escaped = json.dumps(text, ensure_ascii=False)
    if escaped.isprintable():
        return escaped
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in escaped)


def name_text(name: str) -> str:
    return name if _is_plain(name) else quoted(name)


class Names:
    """Gives each thing a name of its own: the second that is called `x` is `x'1`."""

    def __init__(self) -> None:
        self.given: dict[Any, str] = {}
        self._taken: Counter[str] = Counter()

    def new(self, name: str) -> str:
        count = self._taken[name]
        self._taken[name] += 1
        return name_text(name) + (f"'{count}" if count else "")

    def of(self, thing: Hashable, name: str) -> str:
        if thing not in self.given:
            self.given[thing] = self.new(name)
        return self.given[thing]


def type_text(value: Value) -> str:
    return value.type.name + (f"x{value.lanes}" if value.lanes > 1 else "")


def element_text(type: Scalar, shape: tuple[int, ...]) -> str:
    return type.name + "".join(f"[{size}]" for size in shape)


def number_text(value: Any, type: Scalar) -> str:
    if isinstance(value, tuple):
        if len({repr(lane) for lane in value}) == 1:
            return number_text(value[0], type)
        return f"<{' '.join(number_text(lane, type) for lane in value)}>"
    if type is PTR:
        return "null"
    if isinstance(type, Float):
        with np.errstate(all="ignore"):
            shortest = float(str(type.numpy.type(value)))
        # Text is read as an f64 first, and rounding twice changes a very few numbers.
        return repr(shortest if fit(shortest, type) == value else value)
    if type.bits == 1:
        return "true" if value else "false"
    return str(value)


def message_text(message: Message) -> str:
    """A message as a format string, such as "x is {:.2f}"."""
    first, *rest = (text.replace("{", "{{").replace("}", "}}") for text in message.texts)
    holes = [f"{{:{spec}}}" if spec else "{}" for spec in message.specs]
    return quoted(first + "".join(hole + text for hole, text in zip(holes, rest, strict=True)))


def attributes_text(**attributes: object) -> str:
    """What ends a line, such as `{grain=32, rarely}`. What is None, false or empty is left out."""
    parts = [
        name if value is True else f"{name}={quoted(value) if isinstance(value, str) else value}"
        for name, value in attributes.items()
        if value is not None and value is not False and value != ""
    ]
    return f"  {{{', '.join(parts)}}}" if parts else ""
