"""How many tokens a C header's macros would produce, worked out without producing them.

Clang has no limit on this, so forty macros that double each other keep it busy until its memory
runs out. The count here is an estimate: it reads one file, follows no condition and pastes no
names. Whatever it misses is left to the limits on clang's process.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from explorer.errors import FormatError
from explorer.formats.macros import Macro, Macros
from explorer.formats.sources import Source
from explorer.formats.tokens import Cursor, Token, lines_of

MAX_TOKENS_OF_ONE_USE = 1_000_000

# How often an expansion repeats each parameter, and under `_OWN` how many other tokens it has.
_Size = Counter[str]
_OWN = ""


def refuse_runaway_macros(source: Source) -> None:
    """Raise if one use of a macro would expand past the limit."""
    if "define" not in source.text:
        return
    macros = Macros()
    code: list[Token] = []
    try:
        for line in lines_of(source):
            cursor = Cursor(line, line[-1])
            if not cursor.accept("#") or cursor.accept("if", "elif"):
                code += _without_defined(line)
            elif cursor.accept("define"):
                macros.define(cursor)
        culprit = _Sizer(macros.defined).first_runaway(code)
    except (FormatError, RecursionError):
        return  # Clang is the judge of what we cannot follow.
    if culprit is not None:
        raise culprit.error(
            f"macro {culprit.shown} expands to more than {MAX_TOKENS_OF_ONE_USE:,} tokens"
        )


def _without_defined(line: list[Token]) -> list[Token]:
    """A line without the names that `defined` asks about, which are not expanded."""
    asked = {
        at + 2 if line[at + 1].text == "(" else at + 1
        for at, token in enumerate(line[:-1])
        if token.text == "defined"
    }
    return [token for at, token in enumerate(line) if at not in asked]


class _Sizer:
    def __init__(self, macros: dict[str, Macro]) -> None:
        self.macros = macros
        self.sizes: dict[str, _Size] = {}

    def first_runaway(self, code: Sequence[Token]) -> Token | None:
        cursor = Cursor(code, Token("", "", 0))
        while cursor:
            token = cursor.take()
            if token.text in self.macros:
                if self.of_use(token.text, cursor, ())[_OWN] > MAX_TOKENS_OF_ONE_USE:
                    return token
        return None

    def of_tokens(self, cursor: Cursor, parameters: tuple[str, ...]) -> _Size:
        size: _Size = Counter()
        while cursor:
            text = cursor.take().text
            if text in ("#", "##") or cursor.at("##"):
                # What is quoted or pasted is not expanded.
                cursor.position += 0 if cursor.at("##") else 1
                size[_OWN] += 1
            elif text in parameters:
                size[text] += 1
            elif text in self.macros:
                size += self.of_use(text, cursor, parameters)
            else:
                size[_OWN] += 1
        return size

    def of_use(self, name: str, cursor: Cursor, parameters: tuple[str, ...]) -> _Size:
        """The size of a macro's use, whose arguments come next. The name itself counts as one."""
        macro = self.macros[name]
        if macro.parameters is not None and not cursor.at("("):
            return Counter({_OWN: 1})
        body = self.of_body(name)
        size = Counter({_OWN: 1 + body[_OWN]})
        if macro.parameters is not None:
            arguments = cursor.group("(")
            for parameter in macro.parameters:
                argument = arguments if parameter == "__VA_ARGS__" else arguments.until(",")
                for key, count in self.of_tokens(argument, parameters).items():
                    # Counting stops past the limit, so that the numbers stay small.
                    size[key] = min(size[key] + body[parameter] * count, MAX_TOKENS_OF_ONE_USE + 1)
                arguments.accept(",")
        return size

    def of_body(self, name: str) -> _Size:
        if name not in self.sizes:
            self.sizes[name] = Counter()  # A macro is not expanded within itself.
            macro = self.macros[name]
            body = Cursor(macro.body, Token("", "", 0))
            self.sizes[name] = self.of_tokens(body, macro.parameters or ())
        return self.sizes[name]
