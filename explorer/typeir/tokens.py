"""The text of a block as tokens, and errors that underline one of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from explorer.errors import FormatError, Source, Span

_TOKEN = r"""
    (?P<space> [^\S\n]+ | \A\ufeff | (?:\#|//)[^\n]* )
  | (?P<newline> \n )
  | (?P<quantised> q[iu][0-9]+ (?:e[0-9]+ | \*[0-9][\w.+-]*)? (?::[iuf][0-9]+)? (?!\w) )
  | (?P<number> -?[0-9]\w* )
  | (?P<name> \w+ )
  | (?P<attribute> @\w+ )
  | (?P<string> "(?:\\.|[^"\\\n])*+" )
  | (?P<sign> . )
"""
# How much of a line an error shows on each side of the place where the mistake starts.
_CONTEXT = 200


class Token(NamedTuple):
    """A piece of the text, which begins `start` characters into it."""

    kind: str
    text: str
    start: int
    line: int

    @property
    def shown(self) -> str:
        """The token as a message names it."""
        if self.kind in ("newline", "end"):
            return "the end of the line" if self.kind == "newline" else "the end of the text"
        return f"`{_printable(self.text[:40])}`"


class Tokens:
    """A text that is read a token at a time. `next` is the one that has not been taken yet."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._rest = _tokens_of(text)
        self.next = next(self._rest)

    def take(self) -> Token:
        token = self.next
        self.next = next(self._rest, token)
        return token

    def accept(self, text: str) -> bool:
        """Take the next token if it is this one."""
        is_next = self.next.text == text
        if is_next:
            self.take()
        return is_next

    def expect(self, text: str, help: str | None = None) -> None:
        if not self.accept(text):
            raise self.unexpected(f"`{text}`", help)

    def take_a(self, kind: str, wanted: str, help: str | None = None) -> Token:
        if self.next.kind != kind:
            raise self.unexpected(wanted, help)
        return self.take()

    def skip_newlines(self) -> None:
        while self.next.kind == "newline":
            self.take()

    def unexpected(self, wanted: str, help: str | None = None) -> FormatError:
        return self.error(self.next, f"expected {wanted}, but found {self.next.shown}", help)

    def error(self, token: Token, problem: str, help: str | None = None) -> FormatError:
        """An error that underlines a token."""
        line_start = self.text.rfind("\n", 0, token.start) + 1
        before = _printable(self.text[line_start : token.start][-_CONTEXT:])
        after = _printable(self.text[token.start : token.start + _CONTEXT].partition("\n")[0])
        column = len(before.encode())
        end_column = column + len(after[: len(token.text)].encode())
        source = Source("the types", "<types>", token.line, (before + after,))
        span = Span(source, token.line, column, token.line, end_column)
        error = FormatError(problem, span=span, help=help)
        error.line = token.line
        return error


def _tokens_of(text: str) -> Iterator[Token]:
    line = 1
    for match in re.finditer(_TOKEN, text, re.VERBOSE):
        if match.lastgroup != "space":
            yield Token(match.lastgroup or "", match[0], match.start(), line)
        if match.lastgroup == "newline":
            line += 1
    yield Token("end", "", len(text), line)


def _printable(text: str) -> str:
    """Text of the same length, with nothing in it that could act on a terminal."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "?" for char in text)
