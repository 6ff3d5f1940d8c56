"""Adds arguments to a call and takes them away, keeping its comments and its style."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from typing import NamedTuple

from explorer.fields.origins import Declared
from explorer.tuning.edits.sources import CannotEdit, Replacement, Source

Argument = ast.expr | ast.keyword
# How many arguments come before the options that all ways of declaring a field share.
_BEFORE_OPTIONS = {
    "CompoundType.field": 0,
    "field": 1,
    "Vector.field": 2,
    "Struct.field": 2,
    "Matrix.field": 3,
}
_OPTIONS = ("shape", "order", "name", "offset", "needs_grad", "needs_dual", "layout")


class _Span(NamedTuple):
    """An argument's characters with any brackets around it. Its comma, if any, ends at `after`."""

    start: int
    end: int
    after: int


def options_of(source: Source, call: ast.Call, declared: Declared) -> dict[str, Argument]:
    """The arguments of a field's declaration by name, from `shape` on."""
    is_unpacked = any(isinstance(each, ast.Starred) for each in call.args)
    if is_unpacked or not all(each.arg for each in call.keywords):
        raise CannotEdit(f"{source.where(call)} takes its arguments from `*` or `**`")
    if declared.maker not in _BEFORE_OPTIONS:
        raise CannotEdit(f"{source.where(call)} does not declare the field itself")
    by_position = zip(_OPTIONS, call.args[_BEFORE_OPTIONS[declared.maker] :], strict=False)
    return {**dict(by_position), **{str(each.arg): each for each in call.keywords}}


def value_of(argument: Argument) -> ast.expr:
    return argument.value if isinstance(argument, ast.keyword) else argument


def _spans(source: Source, start: int, end: int) -> list[_Span]:
    """The items between the last pair of brackets in some text."""
    spans: list[_Span] = []
    depth, first, last = 0, None, 0
    for token in source.tokens(start, end):
        depth -= token.text in (")", "]", "}")
        if (depth, token.text) in ((1, ","), (0, ")")):
            if first is not None:
                spans.append(_Span(first, last, token.end if depth else last))
            first = None
        elif depth > 0 and not token.text.startswith("#"):
            first, last = token.start if first is None else first, token.end
        depth += token.text in ("(", "[", "{")
    return spans


def changed_arguments(
    source: Source, call: ast.Call, removed: Collection[Argument] = (), added: Sequence[str] = ()
) -> list[Replacement]:
    """The edits that take some arguments out of a call, and put others at its end."""
    nodes: list[Argument] = sorted([*call.args, *call.keywords], key=source.start)
    spans = _spans(source, source.end(call.func), source.end(call))
    if len(spans) != len(nodes):
        raise CannotEdit(f"the arguments at {source.where(call)} cannot be told apart")
    gone = [span for node, span in zip(nodes, spans, strict=True) if node in removed]
    if gone and added:
        start, end, _ = gone.pop()
        return [*_removals(source, spans, gone), Replacement(source, start, end, ", ".join(added))]
    if added:
        return _additions(source, spans, source.end(call) - 1, added)
    return _removals(source, spans, gone)


def added_parameters(
    source: Source, function: ast.FunctionDef, added: Sequence[str]
) -> list[Replacement]:
    """The edits that give a function more parameters, after its others."""
    tokens, depth = source.tokens(source.start(function), source.start(function.body[0])), 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if token.text == ")" and depth == 0:
            break
    return _additions(source, _spans(source, tokens[0].start, token.end), token.start, added)


def _additions(
    source: Source, spans: list[_Span], closing: int, added: Sequence[str]
) -> list[Replacement]:
    def at(offset: int, text: str) -> Replacement:
        return Replacement(source, offset, offset, text)

    if not spans:
        return [at(closing, ", ".join(added))]
    last = spans[-1]
    indent, line_end = source.before(last.start), last.after + len(source.after(last.after))
    if indent.strip():
        return [at(last.end, "".join(f", {each}" for each in added))]
    # The last argument has a line of its own, so the new ones do too.
    lines = ",".join(f"\n{indent}{each}" for each in added)
    if closing < line_end:
        return [at(last.end, f",{lines}")]
    if last.after > last.end:
        return [at(line_end, f"{lines},")]
    return [at(last.end, ","), at(line_end, lines)]


def _removals(source: Source, spans: list[_Span], gone: list[_Span]) -> list[Replacement]:
    cuts: list[tuple[int, int]] = []
    kept = [span for span in spans if span not in gone]
    # Those at the end go with the comma before them, unless a comment would go too.
    if kept and kept[-1] != spans[-1] and not source.comments(kept[-1].end, spans[-1].end):
        cuts.append((kept[-1].end, spans[-1].end))
        gone = [span for span in gone if span.start < kept[-1].start]
    runs: list[tuple[int, int]] = []
    for start, _, after in gone:
        if runs and not source.text[runs[-1][1] : start].strip(" "):
            start = runs.pop()[0]
        runs.append((start, after))
    for start, end in runs:
        before, rest = source.before(start), source.after(end)
        if rest.strip():
            cuts.append((start, end + len(rest) - len(rest.lstrip())))
        elif before.strip():
            cuts.append((start - len(before) + len(before.rstrip()), end))
        else:
            cuts.append((start - len(before), end + len(rest) + 1))
    return [Replacement(source, start, end, "") for start, end in cuts]
