"""The text in the kernel editor: gathered from the user's functions, and kept in step with names.

A method becomes a function that takes `self`. The experiment puts it in the class while it runs.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

from explorer.errors import KernelSyntaxError
from explorer.language import Func, FunctionText, Marked, as_written, worlds


def plain(function: Any) -> Any:
    """The Python function behind a kernel or func."""
    return function.function if isinstance(function, Marked) else function


@dataclass
class Script:
    """Functions as one text. `names` has what the text refers to, and `modules` where it is from.

    For the name of each method, `receivers` has its object and `owners` the class that defines it.
    """

    text: str = ""
    entry: str = ""
    functions: list[Any] = field(default_factory=list)  # The user's own, which it was made from.
    names: dict[str, Any] = field(default_factory=dict)
    receivers: dict[str, Any] = field(default_factory=dict)
    owners: dict[str, type] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    parameters: list[str] = field(default_factory=list)


class Written:
    """One function or bound method, as it would stand alone."""

    def __init__(self, given: Any) -> None:
        self.function: Any = getattr(given, "__func__", given)
        self.receiver = given.__self__ if isinstance(given, MethodType) else None
        self.code = plain(self.function).__code__
        is_marked = isinstance(self.function, Marked)
        written = self.function.text if is_marked else FunctionText(self.function)
        self.tree: ast.FunctionDef = written.tree
        self.name = self.tree.name
        self.names = self._names(written)
        self.text = textwrap.dedent("\n".join(written.source.lines)).rstrip() + "\n"
        if is_marked and not self.tree.decorator_list:
            is_real = isinstance(self.function, Func) and self.function.is_real
            marker = "real_func" if is_real else type(self.function).__name__.lower()
            self.text = f"@ex.{marker}\n{self.text}"
        classes = type(self.receiver).__mro__
        self.owner = next((c for c in classes if vars(c).get(self.name) is self.function), None)
        if self.owner and self.tree.args.args:
            self._lift_out_of(self.owner)

    def _lift_out_of(self, owner: type) -> None:
        """Spell out what Python and the front end understand only inside a class."""
        first = self.tree.args.args[0]
        if isinstance(self.function, Marked) and first.arg != "self" and not first.annotation:
            self.text = re.sub(rf"def {self.name}\(\s*\w+", r"\g<0>: ex.template()", self.text)
        if "super()" in self.text:
            name = as_written(owner.__name__)
            self.names[name] = owner
            self.text = re.sub(r"\bsuper\(\)", f"super({name}, {first.arg})", self.text)
        private = f"._{owner.__name__.lstrip('_')}"
        self.text = re.sub(r"\.(?=__\w+\b(?<!__))", private, self.text)

    def _names(self, written: FunctionText) -> dict[str, Any]:
        # An annotation may name a local of the place of definition, which no closure keeps.
        is_marked = isinstance(self.function, Marked)
        annotations = self.function.annotations if is_marked else self.function.__annotations__
        known = {
            argument.annotation.id: annotations[argument.arg]
            for argument in self.tree.args.args
            if isinstance(argument.annotation, ast.Name) and argument.arg in annotations
        }
        namespace = plain(self.function).__globals__
        known |= namespace | written.private_values(namespace)
        known |= {name: cell.cell_contents for name, cell in written.annotation_cells.items()}
        cells = plain(self.function).__closure__ or ()
        for name, cell in zip(self.code.co_freevars, cells, strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                known[name] = cell.cell_contents
        own = {*self.code.co_varnames, *self.code.co_cellvars}
        used = [node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        for annotation in plain(self.function).__annotations__.values():
            if isinstance(annotation, str):
                used += re.findall(r"\w+", annotation)
        used.append(worlds.WORLD_NAME)  # A program's text keeps the program's options.
        return {name: known[name] for name in used if name in known and name not in own}

    def callees(self) -> Iterator[Any]:
        """The kernels and funcs of its module that it names, and the methods that it calls."""
        module = self.function.__module__
        for name, value in self.names.items():
            if isinstance(value, Marked) and (value.name, value.__module__) == (name, module):
                yield value
        scope = dict(self.names)
        if self.receiver is not None:
            scope[self.code.co_varnames[0]] = self.receiver
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                receiver = _looked_up(node.func.value, scope)
                method = inspect.getattr_static(type(receiver), node.func.attr, None)
                if is_data_oriented(receiver) and isinstance(method, Marked | FunctionType):
                    yield MethodType(method, receiver)


def is_data_oriented(thing: Any) -> bool:
    """Whether something is an instance of a class that may have kernels."""
    return hasattr(type(thing), "_data_oriented")


def _looked_up(node: ast.expr, scope: Mapping[str, Any]) -> Any:
    """What a dotted name refers to, if that can be told without running anything."""
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(_looked_up(node.value, scope), node.attr, None)
    return scope.get(node.id) if isinstance(node, ast.Name) else None


def script_of(functions: Iterable[Any]) -> Script:
    """Each function, after those that it calls. The first is the one to run."""
    given = list(map(Written, functions))
    seen, entries = {entry.function for entry in given}, []

    def add(entry: Written) -> None:
        for callee in entry.callees():
            if (function := getattr(callee, "__func__", callee)) not in seen:
                seen.add(function)
                with contextlib.suppress(KernelSyntaxError):  # Its source is not to be found.
                    add(Written(callee))
        entries.append(entry)

    for entry in given:
        add(entry)
    script = Script(entry=given[0].name if given else "")
    taken = {*vars(builtins), *(name for entry in entries for name in entry.names)}
    taken |= {entry.name for entry in given}
    texts = []
    for entry in entries:
        if entry.receiver is not None:
            # A method that would hide another name still runs, but cannot be edited.
            if entry not in given and (entry.name in taken or not entry.owner):
                continue
            taken.add(entry.name)
            script.receivers[entry.name] = entry.receiver
            script.owners |= {entry.name: entry.owner} if entry.owner else {}
        texts.append(entry.text)
        script.functions.append(entry.function)
        script.names |= entry.names
        script.modules.add(entry.function.__module__ or "")
        script.parameters += inspect.signature(plain(entry.function)).parameters
    script.text = "\n".join(texts)
    return script


def with_name_changed(text: str, old: str, new: str) -> str:
    """Python text with a variable renamed. Text that cannot be read is left alone."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return text
    places = [
        (node.lineno - 1, node.col_offset)
        for node in nodes
        if (isinstance(node, ast.Name) and node.id == old)
        or (isinstance(node, ast.arg) and node.arg == old)
    ]
    lines = text.encode().splitlines(keepends=True)  # Columns count bytes.
    for row, column in sorted(places, reverse=True):
        before, rest = lines[row][:column], lines[row][column:]
        if rest.startswith(old.encode()):
            lines[row] = before + new.encode() + rest.removeprefix(old.encode())
    return b"".join(lines).decode()
