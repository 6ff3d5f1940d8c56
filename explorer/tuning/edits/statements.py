"""Adds and removes whole statements in one block of a source, and keeps their comments."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from explorer.tuning.edits.expressions import can_repeat
from explorer.tuning.edits.sources import CannotEdit, Replacement, Source


class Statements:
    """The block that holds all these calls. It gathers changes, and gives them as replacements."""

    def __init__(self, calls: Sequence[tuple[Source, ast.Call]]) -> None:
        self.source, first = calls[0]
        self.block = self.source.block(self.source.statement(first))
        self.scope = self.source.scope(first)
        self._first = first
        for source, call in calls:
            self.check_in_block(source, call)
        self.indent = self.source.before(self.source.start(self.source.statement(first)))
        self.indent_step = "\t" if "\n\t" in self.source.text else "    "
        self._edits: list[Replacement] = []
        self._removed: set[ast.Call] = set()
        self._before: dict[ast.stmt, list[str]] = {}
        self._after: dict[ast.stmt, list[str]] = {}
        self._named: dict[ast.expr, str] = {}
        self._last: dict[ast.stmt, list[str]] = {}
        self.notes: list[str] = []

    def check_in_block(self, source: Source, call: ast.Call) -> None:
        statement = source.statement(call)
        if statement not in self.block:
            places = f"{self.source.where(self._first)} and {source.where(call)}"
            raise CannotEdit(f"{places} are not in one block")
        rest = source.after(source.end(statement)).strip()
        is_simple = isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign | ast.Return)
        if source.before(source.start(statement)).strip() or rest[:1] not in "#" or not is_simple:
            raise CannotEdit(f"{source.where(call)} holds more than one statement")

    def variable(self, stem: str) -> str:
        return self.source.unused_name(stem, self.scope)

    def mentions(
        self, names: Collection[str], reads: ast.AST, first: ast.Call, last: ast.Call
    ) -> bool:
        """Whether code between two calls uses one of `names`, or sets what something `reads`."""
        start, end = (self.block.index(self.source.statement(each)) for each in (first, last))
        read = {ast.unparse(e) for e in ast.walk(reads) if isinstance(e, ast.Name | ast.Attribute)}
        for statement in self.block[start + 1 : end + 1]:
            part: ast.AST = statement
            match statement:
                case ast.FunctionDef():
                    continue
                case ast.Expr(value=ast.Call(func=ast.Attribute(parent, "place"))):
                    part = parent  # To place a field is not to use it.
            for node in ast.walk(part):
                if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
                    text = self.source.written(node)
                    if text in names or (text in read and isinstance(node.ctx, ast.Store)):
                        return True
        return False

    # Changes

    def edit(self, replacements: Iterable[Replacement]) -> None:
        self._edits += replacements

    def add(self, call: ast.Call, lines: Sequence[str]) -> None:
        """Put lines after the statement of a call."""
        self._after.setdefault(self.source.statement(call), []).extend(lines)

    def remove(self, call: ast.Call) -> None:
        """Do without a call. Its whole statement must turn out to be of no further use."""
        self._removed.add(call)

    def name_result(self, call: ast.Call) -> str:
        """Keep the value of `return call` in a variable, which is returned after any new lines."""
        statement, name = self.source.statement(call), self.variable("made")
        start = self.source.start(statement)
        self._edits.append(Replacement(self.source, start, start + len("return"), f"{name} ="))
        self._last[statement] = [f"return {name}"]
        return name

    def parent_of(self, call: ast.Call) -> str:
        """An expression for the node that a method is called on. One made on the spot is named."""
        if not isinstance(call.func, ast.Attribute):
            raise CannotEdit(f"{self.source.where(call)} does not name the node that it adds to")
        node, source = call.func.value, self.source
        if can_repeat(node):
            return source.written(node)
        if node not in self._named:
            # Where the chain is kept in a variable, other blocks may be named before it is used.
            statement = source.statement(call)
            kept = [
                re.sub(r"\W+", "_", source.written(e)) for e in getattr(statement, "targets", ())
            ]
            self._named[node] = name = self.variable(f"{kept[0]}_block" if kept else "block")
            lines = self._before.setdefault(statement, [])
            lines.append(f"{name} = {source.written(node)}")
        return self._named[node]

    def replacements(self) -> Iterator[Replacement]:
        source = self.source
        gone = {source.statement(call) for call in self._removed}
        for statement in gone:
            self._check_unneeded(statement, gone)
        yield from self._edits
        for node, name in self._named.items():
            if source.statement(node) not in gone:
                yield source.replacing(node, name)
        for statement in self.block:
            start, end = source.start(statement), source.end(statement)
            before, after = self._before.get(statement, []), self._after.get(statement, [])
            after = after + self._last.get(statement, [])
            if statement in gone:
                yield self._in_place_of(start, end, self._joined(before, after))
                continue
            if before:
                yield Replacement(
                    source, start, start, "".join(f"{e}\n{self.indent}" for e in before)
                )
            if after:
                end += len(source.after(end))
                yield Replacement(source, end, end, "".join(f"\n{self.indent}{e}" for e in after))

    def _joined(self, before: list[str], after: list[str]) -> list[str]:
        """A node that only one line uses needs no name after all."""
        if len(before) == len(after) == len(self._after) == 1:
            name, _, node = before[0].partition(" = ")
            return [node + after[0].removeprefix(name)]
        return before + after

    def _in_place_of(self, start: int, end: int, lines: list[str]) -> Replacement:
        source = self.source
        lines, rest = [*source.comments(start, end), *lines], source.after(end)
        if not lines and rest.strip():
            end += len(rest) - len(rest.lstrip())
        elif not lines:
            start, end = start - len(self.indent), end + len(rest) + 1
        return Replacement(source, start, end, f"\n{self.indent}".join(lines))

    def _check_unneeded(self, statement: ast.stmt, gone: set[ast.stmt]) -> None:
        source = self.source
        node = getattr(statement, "value", None)
        while node in self._removed and isinstance(node.func, ast.Attribute):
            node = node.func.value
        is_idle = node is not None and (node in self._named or can_repeat(node))
        if not is_idle or not isinstance(statement, ast.Expr | ast.Assign):
            raise CannotEdit(f"{source.where(statement)} does more than place these fields")
        for target in getattr(statement, "targets", ()):
            # An attribute may be reached from anywhere, and through any name.
            word = getattr(target, "attr", getattr(target, "id", None))
            scope = self.scope if isinstance(target, ast.Name) else source.tree
            later = [e for e in ast.walk(scope) if getattr(e, "attr", getattr(e, "id", "")) == word]
            if word is None or any(source.statement(each) not in gone for each in later):
                raise CannotEdit(f"the node made at {source.where(statement)} has other uses")
            if isinstance(target, ast.Attribute) or (scope is source.tree and not source.path):
                self.notes.append(f"`{source.written(target)}` goes, so nothing else may use it.")
