"""Text with run-time values in it, for `print` and for the messages of `assert`."""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Sequence
from typing import Any

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.ir import Const, Message, Value
from explorer.language import NUMBERS, Grid, Struct, Traced, dtype_of, refuse_container
from explorer.typeir import Float, f64

_PERCENT = re.compile(r"%([-+ 0]?\d*(?:\.\d+)?)l*([a-zA-Z%])")


def _checked_spec(spec: Any, is_float: bool) -> str:
    """The format as Python spells it. C's spellings of integers are taken too."""
    if not isinstance(spec, str):
        raise KernelSyntaxError("a format must be known at compile time")
    spec = re.sub(r"l*[iud]$", "d", spec)
    if spec and not spec[-1].isalpha() and spec[-1] != "%":
        spec += "f" if is_float else "d"
    if not is_float and (digits := re.fullmatch(r"\.(\d+)d", spec)):
        spec = f"0{digits[1]}d"
    try:
        format(0.5 if is_float else 1, spec)
        if not is_float and spec.endswith(tuple("eEfFgG%")):
            raise ValueError
    except ValueError:
        kind = "a float" if is_float else "an integer"
        raise KernelTypeError(f"`{spec}` is not a format for {kind}") from None
    return str(spec)


class Text:
    """A message as it is put together. Constants become text at once."""

    _description = "text"

    def __init__(self) -> None:
        self.texts = [""]
        self.specs: list[str] = []
        self.values: list[Value] = []

    @classmethod
    def from_braces(cls, template: str, /, *args: Any, **kwargs: Any) -> Any:
        """The text that `template.format(...)` stands for."""
        text, positions = cls(), itertools.count()
        given = {str(number): value for number, value in enumerate(args)} | kwargs
        unused = set(given)
        for literal, name, spec, _ in string.Formatter().parse(template):
            text.add(literal)
            if name is not None:
                name = name or str(next(positions))
                if name not in given:
                    raise KernelSyntaxError(f"the text has a `{{{name}}}` that is given no value")
                text.add(given[name], spec)
                unused.discard(name)
        if unused:
            raise KernelSyntaxError(f"the text has no `{{}}` for argument {min(unused)}")
        return text.simplest()

    @classmethod
    def from_percent(cls, template: str, args: Sequence[Any]) -> Text:
        """The text that `template % args` stands for."""
        text, remaining = cls(), list(args)
        first, *parts = _PERCENT.split(template)
        text.add(first)
        for flags, letter, literal in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            if letter != "%" and not remaining:
                raise KernelTypeError("the text has more `%` fields than there are values")
            if letter == "%":
                text.add("%")
            else:
                spec = "" if letter in "sr" else flags.replace("-", "<") + letter
                text.add(remaining.pop(0), spec)
            text.add(literal)
        if remaining:
            raise KernelTypeError("the text has fewer `%` fields than there are values")
        return text

    def add(self, value: Any, spec: Any = "") -> None:
        if isinstance(value, Text):
            self.texts[-1] += value.texts[0]
            self.texts += value.texts[1:]
            self.specs += value.specs
            self.values += value.values
        elif isinstance(value, (Traced, *NUMBERS)):
            self._add_number(value, spec)
        elif isinstance(value, Grid | list | tuple):
            self._add_parts("[]", [("", item) for item in value], spec)
        elif isinstance(value, Struct | dict):
            members = vars(value) if isinstance(value, Struct) else value
            self._add_parts("{}", [(f"{key!r}: ", item) for key, item in members.items()], spec)
        else:
            refuse_container(value)
            self.texts[-1] += format(value, spec)

    def _add_number(self, number: Any, spec: Any) -> None:
        is_float = isinstance(dtype_of(number), Float)
        if not isinstance(number, Traced) and str(spec).endswith(("e", "f", "g")):
            is_float = True  # Python formats its own integers as floats when asked.
        spec = _checked_spec(spec, is_float) or (".12f" if dtype_of(number) is f64 else "")
        if isinstance(number, Traced):
            number = number.load()
            if not isinstance(number, Const):
                self.values.append(number)
                self.specs.append(spec)
                self.texts.append("")
                return
            number = number.value
        self.texts[-1] += Message(("", ""), (spec,)).format([(float if is_float else int)(number)])

    def _add_parts(self, brackets: str, parts: list[tuple[str, Any]], spec: Any) -> None:
        self.add(brackets[0])
        for number, (label, item) in enumerate(parts):
            self.add(f", {label}" if number else label)
            self.add(item, spec)
        self.add(brackets[1])

    def simplest(self) -> Any:
        """A plain string, if nothing in the text waits for run time."""
        return self if self.values else self.texts[0]

    @property
    def message(self) -> Message:
        return Message(tuple(self.texts), tuple(self.specs))
