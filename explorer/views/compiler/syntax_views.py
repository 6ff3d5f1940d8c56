"""The syntax trees of a kernel and its funcs, as outlines whose rows lead to the source."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from explorer.errors import Source
from explorer.inspection import Compilation
from explorer.views.drawing import markup
from explorer.views.kernels.listings import ListingRow, line_key

SUMMARY = "Python's parser makes a tree of the source. The front end walks it from the top."
_LONGEST_SOURCE = 50
# These say nothing that the tree's shape does not.
_UNSHOWN = ("ctx", "kind", "type_comment", "simple", "decorator_list")


def syntax_rows(compilation: Compilation) -> list[ListingRow]:
    rows = []
    for number, source in enumerate(compilation.sources):
        if tree := _parsed(source):
            for text, line in _outline(tree, "", "", "", source.first_line):
                rows.append(ListingRow(text, line_key(line, number)))
            rows.append(ListingRow(""))
    return rows[:-1]


def _parsed(source: Source) -> ast.FunctionDef | None:
    """The function's tree, with the file's line numbers. A kernel written as IR has none."""
    # An indented function parses as the body of something.
    wrapper = ["if 1:"] if source.lines[0][:1].isspace() else []
    try:
        module = ast.parse("\n".join([*wrapper, *source.lines]))
    except SyntaxError:
        return None
    ast.increment_lineno(module, source.first_line - 1 - len(wrapper))
    return next((node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)), None)


def _outline(
    node: ast.AST, role: str, branch: str, indent: str, line: int
) -> Iterator[tuple[str, int]]:
    """A row for a node, with its line, and then those of the nodes inside it."""
    line = getattr(node, "lineno", line)
    details, children = _parts(node)
    text = " ".join([f"{branch}{role}{type(node).__name__}", *details])
    if isinstance(node, ast.stmt) and children and branch:
        text += "  # " + markup.shortened(ast.unparse(node).splitlines()[0], _LONGEST_SOURCE)
    yield text, line
    for number, (name, child) in enumerate(children, 1):
        twig, stem = ("└ ", "  ") if number == len(children) else ("├ ", "│ ")
        yield from _outline(child, f"{name}: ", indent + twig, indent + stem, line)


def _parts(node: ast.AST) -> tuple[list[str], list[tuple[str, ast.AST]]]:
    """What fits on a node's own row, such as its name or operator, and its children."""
    if isinstance(node, ast.Constant):
        return [markup.shortened(repr(node.value), _LONGEST_SOURCE)], []
    details, children = [], []
    for name, value in ast.iter_fields(node):
        for each in value if isinstance(value, list) else [value]:
            if name in _UNSHOWN or each is None:
                continue
            if isinstance(each, ast.operator | ast.unaryop | ast.boolop | ast.cmpop):
                details.append(type(each).__name__)
            elif isinstance(each, ast.AST):
                children.append((name, each))
            else:
                details.append(str(each))
    return details, children
