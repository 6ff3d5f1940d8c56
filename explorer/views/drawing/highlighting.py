"""One line of code with its tokens coloured, as Pygments finds them."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import Any

from markupsafe import Markup
from pygments.lexer import inherit, words
from pygments.lexers.asm import GasLexer, LlvmLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from explorer.views.drawing.markup import fragment, tag


class _IrLexer(PythonLexer):
    """Our IR, which is Python with values such as `%x'2` and a few more keywords."""

    _WORDS = words(["kernel", "func", "parallel", "do", "chunks", "call", "check"], suffix=r"\b")
    tokens = {"root": [(r"[%@][\w.']+", Name.Variable), (_WORDS, Keyword), inherit]}  # noqa: RUF012


class _AssemblyLexer(GasLexer):
    """GNU assembly, in which `$16`, and AArch64's `#16`, are numbers."""

    tokens = {"instruction-args": [(r"[#$]-?\d[\w.]*", Number), inherit]}  # noqa: RUF012


_LEXERS = {"python": PythonLexer, "ir": _IrLexer, "llvm": LlvmLexer, "assembly": _AssemblyLexer}
# A class, its tokens and its style. Mid tones read on a light page and on a dark one.
_LOOKS = (
    ("", [Keyword.Type], ""),
    ("ex-comment", [Comment], "opacity:0.65"),
    ("ex-string", [String], "color:#c2603a"),
    ("ex-number", [Number], "color:#27905f"),
    ("ex-keyword", [Keyword, Operator.Word], "font-weight:bold"),
    ("ex-name", [Name.Variable, Name.Decorator], "color:#3f7fd0"),
)


@lru_cache(maxsize=8192)
def highlighted(text: str, language: str = "python") -> Markup:
    """A line of "python", "ir", "llvm" or "assembly"."""
    tokens = _LEXERS[language](stripnl=False).get_tokens(text)
    parts, spaces = [], ""
    for (kind, style), run in itertools.groupby(tokens, lambda token: _look(token[0])):
        words = spaces + "".join(word for _, word in run).rstrip("\n")
        # nbconvert shrinks text that is all spaces to one, so an indent joins the word after it.
        spaces = words if words.isspace() and len(words) > 1 else ""
        if not spaces:
            parts.append(tag("span", words, class_=kind, style=style) if kind else words)
    return fragment(parts, spaces)


@lru_cache
def _look(token: Any) -> tuple[str, str]:
    found = (look for look in _LOOKS if any(token in parent for parent in look[1]))
    kind, _, style = next(found, _LOOKS[0])
    return kind, style
