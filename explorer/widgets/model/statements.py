"""Tells what in the editor's text defines something from what does something.

Definitions may be executed as soon as the editor is left. The rest waits for Run.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from explorer.kernels import Kernel

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
# What a constant may be worked out with.
_HARMLESS = frozenset(
    "ex ti np math abs bool dict float int len list max min pow range round sum tuple zip".split()
)


class Parts(NamedTuple):
    """A text as its `head`, and the statements that end it, such as a call of the kernel."""

    head: str
    ending: tuple[ast.stmt, ...] = ()
    head_only_defines: bool = True
    ending_calls: bool = False  # Whether the ending uses one of the text's functions.
    used_in_head: frozenset[str] = frozenset()


@lru_cache(maxsize=8)
def parts_of(text: str) -> Parts:
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return Parts(text)  # Executing it does nothing but report the mistake.
    functions = {each.name for each in body if isinstance(each, ast.FunctionDef)}
    count = len(body)
    while count and not _belongs_in_head(body[count - 1], functions):
        count -= 1
    # A line cannot be cut at a semicolon.
    while 0 < count < len(body) and body[count].lineno == body[count - 1].end_lineno:
        count += 1
    head, ending = body[:count], body[count:]
    return Parts(
        "\n".join(text.split("\n")[: ending[0].lineno - 1]) + "\n" if ending else text,
        tuple(ending),
        all(_only_defines(each, functions) for each in head),
        not functions.isdisjoint(_names_in(*ending)),
        _names_in(*head),
    )


def _names_in(*nodes: ast.AST) -> frozenset[str]:
    return frozenset(e.id for node in nodes for e in ast.walk(node) if isinstance(e, ast.Name))


def _belongs_in_head(statement: ast.stmt, functions: set[str]) -> bool:
    """Whether the text's functions may need it."""
    if _assigns_variables(statement):
        return functions.isdisjoint(_names_in(statement))
    return _is_placing(statement) or any(isinstance(e, _DEFINITIONS) for e in ast.walk(statement))


def _assigns_variables(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    parts = (each for target in targets for each in ast.walk(target))
    return not any(isinstance(each, ast.Attribute | ast.Subscript) for each in parts)


def _is_placing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="place"))):
            return True
    return False


def _only_defines(statement: ast.stmt, functions: set[str]) -> bool:
    match statement:
        case ast.ClassDef(body=body):
            return all(_only_defines(each, functions) for each in body)
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
    if not (_assigns_variables(statement) or _is_placing(statement)):
        return isinstance(statement, _DEFINITIONS)
    calls = [each for each in ast.walk(statement) if isinstance(each, ast.Call)]
    is_harmless = all(_first_name(call) in _HARMLESS for call in calls)
    return is_harmless and functions.isdisjoint(_names_in(*calls))


def _first_name(node: ast.expr) -> str:
    """The `ex` of `ex.types.vector(3, float)`."""
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def entry_after_edit(
    entry: str, before: Mapping[str, Any], after: Mapping[str, Any], text: str
) -> str:
    """Which function Run calls, once an edit has changed the functions from `before` to `after`.

    A new kernel that nothing calls takes over. A plain function never does, unless it is the old
    one renamed or there is no kernel.
    """
    used = parts_of(text).used_in_head
    added = [name for name in after if before and name not in before and name not in used]
    kernels = [name for name, each in after.items() if isinstance(each, Kernel)]
    if new_kernels := [name for name in added if name in kernels]:
        return new_kernels[-1]
    if entry in after:
        return entry
    if added and not isinstance(before.get(entry), Kernel):
        return added[-1]
    return next(reversed(kernels or list(after)), "")
