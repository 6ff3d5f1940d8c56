"""The user's files and cells as they are now, and the calls that declared fields in them."""

from __future__ import annotations

import ast
import bisect
import difflib
import io
import itertools
import re
import sys
import textwrap
import tokenize
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from explorer.fields.origins import CallSite, SourceText

# What follows the module's name in `ti.Vector` or `ti.f32`, and hardly any other name.
_OUR_NAMES = re.compile(r"Vector|Matrix|Struct|FieldsBuilder|Layout|root|[fiu](8|16|32|64)")


class CannotEdit(Exception):
    """Why some fields need their declarations in full, as a clause."""


class Replacement(NamedTuple):
    """New `text` for the characters of a source from `start` up to `end`."""

    source: Source
    start: int
    end: int
    text: str


class Token(NamedTuple):
    """Only punctuation and comments have their `text`."""

    text: str
    start: int
    end: int


class Source:
    """A file or a cell. Its `text` has plain newlines, and `raw` has its lines as they are."""

    def __init__(self, then: SourceText) -> None:
        self.path = None if then.is_cell else Path(then.filename).absolute()
        self.name = self.path.name if self.path else _cell_name(then)
        self.encoding, self._global_names = "utf-8", then.global_names
        try:
            if not then.lines:
                raise FileNotFoundError
            whole = self._read(self.path) if self.path else "".join(then.lines)
            self.raw = re.findall(r"[^\n]*\n|[^\n]+", whole)
            self.text = whole.removeprefix("\ufeff").replace("\r\n", "\n")
            with warnings.catch_warnings(action="ignore"):  # Python has given them once already.
                self.tree = ast.parse(self.text)
        except OSError:
            raise CannotEdit(f"the source of `{self.name}` cannot be found") from None
        except (SyntaxError, ValueError):
            raise self._has_changed() from None
        if "\r" in self.text:
            raise CannotEdit(f"`{self.name}` has line endings that a diff cannot hold")
        self.lines = self.text.split("\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        nodes = list(ast.walk(self.tree))
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._calls = {
            (node.end_lineno, node.end_col_offset): node
            for node in nodes
            if isinstance(node, ast.Call)
        }
        self._moves: dict[SourceText, dict[int, int]] = {}

    def _read(self, path: Path) -> str:
        data = path.read_bytes()
        # A byte order mark stays in the first line, where `patch` will look for it.
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0].removesuffix("-sig")
        return data.decode(self.encoding)

    def _has_changed(self) -> CannotEdit:
        return CannotEdit(f"`{self.name}` has changed since it ran")

    def call_at(self, site: CallSite, *names: str) -> ast.Call:
        """The call of one of these names. It may have moved since it ran, but not changed."""
        line, column = site.end
        if line is None or column is None:
            raise CannotEdit("this Python keeps no columns for its code")
        moves = self._moves_since(site.text)
        call = self._calls.get((moves.get(line, 0), column))
        if call is None:
            raise self._has_changed()
        last = moves[line]
        if any(moves.get(line - up) != last - up for up in range(last - call.lineno + 1)):
            raise self._has_changed()
        if getattr(call.func, "attr", getattr(call.func, "id", None)) not in names:
            raise CannotEdit(f"{self.where(call)} does not call `{names[0]}` by that name")
        return call

    def _moves_since(self, then: SourceText) -> dict[int, int]:
        """The number that each unchanged line has now."""
        if then not in self._moves:
            old = "".join(then.lines).replace("\r\n", "\n").split("\n")
            blocks = difflib.SequenceMatcher(None, old, self.lines).get_matching_blocks()
            self._moves[then] = {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}
        return self._moves[then]

    # Positions

    def start(self, node: Any) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        """A syntax tree counts columns in bytes."""
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def before(self, offset: int) -> str:
        """The text from the start of its line."""
        return self.text[self.text.rfind("\n", 0, offset) + 1 : offset]

    def after(self, offset: int) -> str:
        """The text to the end of its line."""
        line = bisect.bisect_right(self._starts, offset)
        return self.text[offset : self._starts[line] - 1]

    def written(self, node: ast.AST) -> str:
        """An expression as the user wrote it, on one line."""
        text = self.text[self.start(node) : self.end(node)]
        return ast.unparse(node) if "\n" in text else text

    def where(self, node: Any) -> str:
        return f"line {node.lineno} of `{self.name}`"

    def replacing(self, node: ast.AST, text: str) -> Replacement:
        return Replacement(self, self.start(node), self.end(node), text)

    @cached_property
    def _tokens(self) -> list[Token]:
        marks = (tokenize.OP, tokenize.COMMENT)
        found = tokenize.generate_tokens(io.StringIO(self.text).readline)
        return [
            Token(
                text if kind in marks else "",
                self._starts[row - 1] + column,
                self._starts[last - 1] + end,
            )
            for kind, text, (row, column), (last, end), _ in found
            if text.strip()
        ]

    def tokens(self, start: int, end: int) -> list[Token]:
        first = bisect.bisect_left(self._tokens, start, key=lambda token: token.start)
        return list(itertools.takewhile(lambda token: token.end <= end, self._tokens[first:]))

    def comments(self, start: int, end: int) -> list[str]:
        return [token.text for token in self.tokens(start, end) if token.text.startswith("#")]

    # What is around a node

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """What holds a node, from the nearest out."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in self.around(node) if isinstance(each, ast.stmt))

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statements that run in turn with this one."""
        bodies = (body for _, body in ast.iter_fields(self.parents[statement]))
        return next(body for body in bodies if isinstance(body, list) and statement in body)

    def scope(self, node: ast.AST) -> ast.AST:
        scopes = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef | ast.Module
        return next(each for each in self.around(node) if isinstance(each, scopes))

    def unused_name(self, stem: str, scope: ast.AST) -> str:
        """A name that hides no other in a scope."""
        used = {getattr(node, "id", None) for node in ast.walk(scope)}
        used |= {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
        if scope is self.tree:  # Other cells have set names here too.
            used |= self._global_names
        names = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2)))
        return next(name for name in names if name not in used)

    def alias(self, call: ast.Call, site: CallSite) -> str:
        """What this package is called where a call is: the nearest name that is used for it."""
        for scope in (call, *self.around(call)):
            uses = [
                (node.value.id, node.attr)
                for node in ast.walk(scope)
                if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
            ]
            known = (name for name, _ in uses if name in site.text.aliases)
            given = (
                n for n, word in uses if _OUR_NAMES.fullmatch(word) and self._is_given(n, call)
            )
            if name := next(itertools.chain(known, given), None):
                return name
        if not site.text.aliases:
            raise CannotEdit(f"`{self.name}` does not import the package under a name")
        return site.text.aliases[0]

    def _is_given(self, name: str, node: ast.AST) -> bool:
        """Whether a function around a node takes this name, or imports it."""
        functions = [each for each in self.around(node) if isinstance(each, ast.FunctionDef)]
        given = [each.arg for f in functions for each in f.args.args if each.arg != "self"]
        imports = (each for f in functions for each in ast.walk(f) if isinstance(each, ast.alias))
        return name in given or any(name == (each.asname or each.name) for each in imports)


def _cell_name(text: SourceText) -> str:
    """By its number or, if IPython did not run it, by how it starts."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    named = shell.compile.format_code_name(text.filename) if shell else None
    start = textwrap.shorten("".join(text.lines), 40, placeholder="…")
    return f"cell {named[1]}" if named else f"cell “{start}”"


class Sources:
    """Reads each file or cell once."""

    def __init__(self) -> None:
        self._read: dict[str, Source] = {}

    def find(self, site: CallSite, *names: str) -> tuple[Source, ast.Call]:
        """The call of one of these names at a site, and the source that it is in."""
        name = site.text.filename
        if name not in self._read:
            self._read[name] = Source(site.text)
        return self._read[name], self._read[name].call_at(site, *names)
