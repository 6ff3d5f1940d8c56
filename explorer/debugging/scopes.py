"""Where each of the user's variables can be seen, read off the source.

The IR cannot say: it has no blocks for `static` loops or inlined calls, and has variables of the
compiler's own among the user's.
"""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import NamedTuple

from explorer.errors import Source

Position = tuple[int, int]  # A line and a column.


class Scopes(NamedTuple):
    """A function's parameters and, by a statement's position and a name that it may declare, the
    positions between which that variable is in scope."""

    parameters: frozenset[str]
    locals: dict[tuple[Position, str], tuple[Position, Position]]


@lru_cache(maxsize=256)
def scopes_of(source: Source) -> Scopes | None:
    """None if the source is not Python, as when it is IR."""
    # A method is indented. Under an `if` it parses, and keeps its columns.
    is_indented = source.lines[0][:1].isspace()
    text = "\n".join(["if 1:" if is_indented else "", *(n.rstrip("\n") for n in source.lines)])
    try:
        tree = ast.increment_lineno(ast.parse(text), source.first_line - 2)
    except SyntaxError:
        return None
    function = next((each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)), None)
    if function is None:
        return None
    parameters = frozenset(n.arg for n in ast.walk(function.args) if isinstance(n, ast.arg))
    scopes = Scopes(parameters, {})
    _note_block(function.body, scopes)
    return scopes


def _start(node: ast.stmt | ast.expr) -> Position:
    return node.lineno, node.col_offset


def _end(node: ast.stmt | ast.expr) -> Position:
    return node.end_lineno or 0, node.end_col_offset or 0


def _note_block(block: list[ast.stmt], scopes: Scopes) -> None:
    def note(maker: ast.stmt | ast.expr, target: ast.expr, first: Position, last: Position) -> None:
        for name in (each for each in ast.walk(target) if isinstance(each, ast.Name)):
            scopes.locals[_start(maker), name.id] = first, last

    for statement in block:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in targets:
                note(statement, target, _end(statement), _end(block[-1]))
        if isinstance(statement, ast.For):
            note(statement, statement.target, _start(statement), _end(statement))
        if isinstance(statement, ast.For | ast.While | ast.If):
            _note_block(statement.body, scopes)
            _note_block(statement.orelse, scopes)
