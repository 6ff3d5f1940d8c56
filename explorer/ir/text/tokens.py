"""Cuts a text into lines and a line into tokens, each of which knows where it is."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from explorer.errors import (
    ArgumentError,
    CompileError,
    KernelNameError,
    KernelSyntaxError,
    Source,
    Span,
    did_you_mean,
)
from explorer.ir.text.spelling import PLAIN_NAME

T = TypeVar("T")
MAX_LINES = 50_000
MAX_CHARACTERS = 4_000_000
_LONGEST_NUMBER = 64
_LARGEST_COUNT = 2**31 - 1

_NUMBER = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_STRING = r'"(?:[^"\\]|\\.)*"'
# A text that is never closed is one mark, or each of its quotes would start another search.
_TOKEN = rf"""\s*(?:
    (?P<comment>\#.*)
  | (?P<value>%(?:\d+|{PLAIN_NAME}|{_STRING})(?:'\d+)?)
  | (?P<number>-?{_NUMBER}|-inf\b)
  | (?P<quant>q[iu]\d+(?:e\d+|\*{_NUMBER})?:[iuf]\d+|q[iu]\d+\*{_NUMBER})
  | (?P<name>(?:{PLAIN_NAME}|{_STRING})(?:'\d+)?)
  | (?P<mark>\.\.|->|".*|\S)
)"""


class Token(NamedTuple):
    """A "value", "number", "quant", "name" or "mark", or the "end" of the line."""

    kind: str
    text: str
    start: int


class _Lines(tuple[str, ...]):
    """The lines of a source. Every op's span holds them, so their hash is worked out only once."""

    @functools.cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash


def lines_of(text: str) -> list[Line]:
    """The lines that hold anything, however the text was saved or pasted."""
    if not isinstance(text, str):
        raise ArgumentError(f"IR is read from a string, not from a {type(text).__name__}")
    if len(text) > MAX_CHARACTERS or text.count("\n") + text.count("\r") > 2 * MAX_LINES:
        raise _too_long()
    text = text.removeprefix("\ufeff").encode(errors="replace").decode()
    texts = _Lines(line.rstrip().expandtabs(4) for line in re.split(r"\r\n|\r|\n", text))
    if len(texts) > MAX_LINES:
        raise _too_long()
    named = re.search(rf"^[ \t]*kernel +({PLAIN_NAME})", text, re.MULTILINE)
    source = Source(named[1] if named else "the IR", "<ir>", 1, texts)
    pattern = re.compile(_TOKEN, re.VERBOSE)
    lines = (Line(source, number, pattern) for number in range(1, len(texts) + 1))
    return [line for line in lines if not line.is_done]


def _too_long() -> CompileError:
    return CompileError(f"IR may have up to {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters")


class Line:
    """One line's tokens, which are read from left to right."""

    def __init__(self, source: Source, number: int, pattern: re.Pattern[str]) -> None:
        self.source = source
        self.number = number
        self.text = source.line(number)
        found = ((match.lastgroup or "", match) for match in pattern.finditer(self.text))
        self.tokens = [
            Token(kind, m[kind], m.start(kind)) for kind, m in found if kind != "comment"
        ]
        last = self.tokens[-1] if self.tokens else Token("end", "", 0)
        self.tokens.append(Token("end", "", last.start + len(last.text)))
        self.indent = self.tokens[0].start
        self.at = 0

    # Places and mistakes

    def span(self, token: Token | None = None) -> Span:
        """Where a token is, or else the whole line."""
        start = token.start if token else self.indent
        end = token.start + len(token.text) if token else self.tokens[-1].start
        column, end_column = (len(self.text[:place].encode()) for place in (start, end))
        return Span(self.source, self.number, column, self.number, end_column)

    def mistake(self, problem: str, help: str | None = None, at: Token | None = None) -> Exception:
        return KernelSyntaxError(problem, span=self.span(at or self.next), help=help)

    def lacks(self, wanted: str, help: str | None = None) -> Exception:
        found = "the end of the line" if self.is_done else f"`{self.next.text[:40]}`"
        if self.next.kind == "mark" and self.next.text[0] in "'\"":
            help = "a text starts and ends with a double quote"
        return self.mistake(f"{wanted} is needed here, not {found}", help)

    def unknown(self, what: str, token: Token, known: Collection[str], help: str) -> Exception:
        problem = f"there is no {what} `{token.text}`"
        help = did_you_mean(token.text[:100], known) or help
        return KernelNameError(problem, span=self.span(token), help=help)

    # Tokens

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    @property
    def is_done(self) -> bool:
        return self.next.kind == "end"

    def take(self, kind: str, wanted: str, help: str | None = None) -> Token:
        if self.next.kind != kind:
            raise self.lacks(wanted, help)
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, text: str) -> bool:
        """Step over this word or mark, if it is next."""
        is_next = self.tokens[self.at].text == text
        self.at += is_next
        return is_next

    def expect(self, text: str, help: str | None = None) -> None:
        if not self.accept(text):
            raise self.lacks(f"`{text}`", help)

    def finish(self) -> None:
        if not self.is_done:
            help = "operands have commas between them, and a line holds one op"
            raise self.mistake(f"`{self.next.text}` is left over", help)

    # Small phrases

    def several(self, read: Callable[[], T], closer: str | None = None) -> list[T]:
        """Things with commas between them. There may be none, if a bracket closes them."""
        if closer and self.accept(closer):
            return []
        things = [read()]
        while self.accept(","):
            things.append(read())
        if closer:
            self.expect(closer)
        return things

    def choice(self, what: str, known: Mapping[str, T], help: str = "") -> T:
        """What the next name stands for."""
        token = self.take("name", f"the name of {'an' if what[0] in 'aeiou' else 'a'} {what}", help)
        if token.text not in known:
            raise self.unknown(what, token, known, help or f"use one of {', '.join(known)}")
        return known[token.text]

    def integer(self, least: int = 0, most: int = _LARGEST_COUNT) -> int:
        text = self.next.text
        is_whole = self.next.kind == "number" and text.lstrip("-").isdigit()
        if not is_whole or len(text) > _LONGEST_NUMBER or not least <= int(text) <= most:
            raise self.lacks(f"a whole number from {least:,} to {most:,}")
        self.at += 1
        return int(text)

    def string(self) -> str:
        if not (self.next.text.startswith('"') and self.next.text.endswith('"')):
            raise self.lacks("a text in double quotes")
        return self.meant(self.take("name", "a text in double quotes"))

    def meant(self, token: Token) -> str:
        """The name that a token spells, without its `%`, its quotes, or a suffix such as `'1`."""
        text = token.text.removeprefix("%")
        if not text.startswith('"'):
            return text.partition("'")[0]
        try:
            return str(json.loads(text[: text.rindex('"') + 1], strict=False))
        except ValueError:
            help = r"write \n, \t, \", \\ or \u00e9"
            raise self.mistake("this text has an unknown escape", help, token) from None

    def attributes(self, **readers: Callable[[], Any] | None) -> dict[str, Any]:
        """The end of the line, which may be `{name=value, flag}`. A flag has no reader."""
        found: dict[str, Any] = {}

        def read_one() -> None:
            name = self.choice("attribute", {name: name for name in readers})
            if reader := readers[name]:
                self.expect("=")
            found[name] = reader() if reader else True

        if readers and self.accept("{"):
            self.several(read_one, "}")
        self.finish()
        return found
