"""Writes the statements that define some of the user's values anew, with all that those need.

Functions come from their source. A class is put together from the methods that the code mentions,
and an object from the attributes that it mentions, so no constructor has to run again.
"""

from __future__ import annotations

import abc
import ast
import enum
import inspect
import itertools
import re
import sys
import textwrap
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.fields import Field, Ndarray, SNode
from explorer.frontend.captures import own_attributes
from explorer.language import Marked, Struct, StructType, as_written, struct_type_of
from explorer.sandbox import Reach, slots_of
from explorer.widgets.model import literals
from explorer.widgets.model.literals import UnwritableError, bracketed
from explorer.widgets.model.scripts import Written, with_name_changed

_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), set: ("set([", "])")}
_LEFT_OUT = ("__new__", "__del__", "__init_subclass__", "__annotate__", "__annotate_func__")


class Definitions:
    """Gathers `imports`, the statements to put `before` a text, and those that must come `after`.

    `declared` spells a field or a node. `variables` has the names that are in use already, with
    their values, and `edited` the name in the text of each function that the text replaces.
    """

    def __init__(
        self,
        reach: Reach,
        declared: Callable[[Field | SNode], str],
        variables: Mapping[str, Any],
        edited: Mapping[Any, str],
    ) -> None:
        self.imports: set[str] = set()
        self.before: list[str] = []
        self.after: list[str] = []
        self._reach, self._declared, self._edited = reach, declared, edited
        self._values = dict(variables)
        self._bound = set(variables)
        self._late = set(edited.values())  # The names that exist only after the text.
        self._made: dict[int, str] = {}  # The variable of each object that has been defined.
        self._to_do: deque[Callable[[], None]] = deque()

    def claim(self, name: str, value: Any) -> str:
        """The variable that will hold a value: `name`, unless that holds another."""
        stem = re.sub(r"\W", "_", name)
        for name in itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2))):
            held = self._values.setdefault(name, value)
            if held is value or self._is_same_field(held, value):
                self._to_do.append(partial(self._bind, name))
                return name
        raise AssertionError

    def _is_same_field(self, *values: Any) -> bool:
        try:
            are_fields = all(isinstance(each, Field) for each in values)
            return are_fields and len(set(map(self._declared, values))) == 1
        except UnwritableError:
            return False

    def finish(self) -> None:
        while self._to_do:
            self._to_do.popleft()()

    def _bind(self, name: str) -> None:
        if name in self._bound:
            return
        self._bound.add(name)
        value = self._values[name]
        if isinstance(value, ModuleType) and not self._reach.is_users(value.__name__):
            self._define(name, value)  # Each name for a library is an import of its own.
        else:
            self._assign(name, value)

    def _assign(self, target: str, value: Any) -> None:
        try:
            expression = self.expression(value, target.rpartition(".")[2])
        except (UnwritableError, ExplorerError, RecursionError):
            self.before.append(f"# `{target}` could not be copied: define it here.")
            return
        if expression != target:
            self._add(target, f"{target} = {expression}")

    def _add(self, target: str, statement: str) -> None:
        if self._late.isdisjoint(re.findall(r"(?<![.\w'\"])\w+", statement)):
            self.before.append(statement)
        else:
            self._late.add(target)
            self.after.append(statement)

    def expression(self, value: Any, hint: str) -> str:
        """Source for a value. If it needs a variable, that is named after `hint`."""
        part = partial(self.expression, hint=f"{hint}_item")
        if id(value) in self._made:
            return self._made[id(value)]
        if isinstance(value, Field | SNode):
            return self._declared(value)
        if isinstance(value, Marked | FunctionType) and value in self._edited:
            return self._edited[value]
        if text := None if isinstance(value, ModuleType) else literals.literal(value):
            return text
        if isinstance(value, list | tuple | set | dict | deque) and len(value) > literals.MAX_ITEMS:
            raise UnwritableError
        if isinstance(value, dict):
            return bracketed("{", (f"{part(k)}: {part(v)}" for k, v in value.items()), "}")
        if type(value) is deque:
            self.imports.add("import collections")
            return bracketed("collections.deque([", map(part, value), f"], {value.maxlen})")
        if type(value) is tuple and len(value) == 1:
            return f"({part(value[0])},)"
        if type(value) in _BRACKETS:
            opening, closing = _BRACKETS[type(value)]
            return bracketed(opening, map(part, value), closing)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return bracketed(f"{part(type(value))}(", map(part, value), ")")
        if isinstance(value, Struct):
            maker = part(kind) if (kind := struct_type_of(value)) else "ex.Struct"
            return bracketed(f"{maker}(", (f"{k}={part(v)}" for k, v in vars(value).items()), ")")
        if isinstance(value, StructType) and not value.attributes:
            members = (f"{name}={part(each)}" for name, each in value.members.items())
            return bracketed("ex.types.struct(", members, ")")
        if isinstance(value, enum.Enum):
            return f"{part(type(value))}.{value.name}"
        if isinstance(value, MethodType):
            return f"{self.expression(value.__self__, hint + '_owner')}.{value.__name__}"
        return self._variable(value, hint)

    def _variable(self, value: Any, hint: str) -> str:
        """Define a value that has an identity of its own."""
        claimed = (name for name, held in self._values.items() if held is value)
        own = value.name if isinstance(value, StructType | Marked) else None
        own = as_written(value.__name__) if isinstance(value, type | FunctionType) else own
        name = next(claimed, None) or self.claim(own or hint, value)
        self._bound.add(name)
        self._made[id(value)] = name
        try:
            self._define(name, value)
        except BaseException:
            del self._made[id(value)]
            raise
        return name

    def _define(self, name: str, value: Any) -> None:
        if isinstance(value, np.ndarray | Ndarray):
            self._define_array(name, value)
        elif isinstance(value, ModuleType) and not self._reach.is_users(value.__name__):
            self.imports.add(f"import {value.__name__}" + _alias(value.__name__, name))
        elif isinstance(value, StructType):
            self._define_struct(name, value)
        elif home := self._library_of(value):
            self.imports.add(f"from {home} import {value.__name__}" + _alias(value.__name__, name))
        elif isinstance(value, type):
            self._define_class(name, value)
        elif isinstance(value, Marked | FunctionType) or hasattr(value, "cache_clear"):
            self.before.append(self._source(value, name))
        else:
            self._define_object(name, value)

    def _library_of(self, value: Any) -> str:
        """The module that a library's function or class can be imported from."""
        if self._reach.is_users_object(value):
            return ""
        home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", "")
        is_there = getattr(sys.modules.get(home), getattr(value, "__name__", ""), None) is value
        return home if is_there and not self._reach.is_users(home) else ""

    def _define_array(self, name: str, value: np.ndarray[Any, Any] | Ndarray) -> None:
        values = np.asarray(value)
        text = literals.array(values)
        note = "  # Its values are too many to copy." if literals.loses_values(values) else ""
        if not isinstance(value, Ndarray):
            self.before.append(f"{name} = {text}{note}")
            return
        self.before.append(f"{name} = {literals.empty_ndarray(value)}{note}")
        if not text.startswith("np.zeros"):
            self.before.append(f"{name}.from_numpy({text})")

    def _source(self, function: Any, name: str) -> str:
        """A function's text, to be defined as `name`. What its first lines use is defined now."""
        while not isinstance(function, Marked) and hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        if not isinstance(function, Marked | FunctionType):
            raise UnwritableError
        written = Written(function)
        text = re.sub(rf"\bdef {written.name}\b", f"def {name}", written.text, count=1)
        tree = written.tree
        header = [*tree.decorator_list, tree.args, *filter(None, [tree.returns])]
        at_once = {e.id for node in header for e in ast.walk(node) if isinstance(e, ast.Name)}
        for used, value in written.names.items():
            if (variable := self.claim(used, value)) != used:
                text = with_name_changed(text, used, variable)
            if used in at_once:
                self._bind(variable)
        return text

    def _is_wanted(self, attribute: str) -> bool:
        return attribute in self._reach.names or "getattr" in self._reach.names

    def _body(self, name: str, attributes: Mapping[str, Any]) -> Iterator[str]:
        """The methods of a class. Its other attributes are assigned to it later."""
        for attribute, value in attributes.items():
            is_special = attribute.startswith("__") and attribute.endswith("__")
            if attribute in _LEFT_OUT or inspect.ismemberdescriptor(value):
                continue
            functions = _functions_in(value)
            if not functions:
                if self._is_wanted(attribute) and not is_special:
                    self._to_do.append(partial(self._assign, f"{name}.{attribute}", value))
            elif attribute == "__init__" and name not in self._reach.names:
                continue  # No code makes one.
            elif (is_special or self._is_wanted(attribute)) and functions[0] not in self._edited:
                try:
                    yield from [self._source(each, attribute) for each in functions]
                except (UnwritableError, ExplorerError):
                    if not is_special:  # Those without source were generated.
                        yield f"...  # `{attribute}` could not be copied: define it here.\n"

    def _class(self, heading: str, lines: list[str], methods: list[str]) -> None:
        parts = ["\n".join(lines) + "\n"] if lines else []
        body = "\n".join([*parts, *methods]) or "pass\n"
        self.before.append(f"{heading}:\n{textwrap.indent(body, '    ')}")

    def _define_struct(self, name: str, value: StructType) -> None:
        members = [f"{key}: {self.expression(each, key)}" for key, each in value.members.items()]
        methods = list(self._body(name, value.attributes))
        self._class(f"@ex.dataclass\nclass {name}", members, methods)

    def _define_class(self, name: str, kind: type) -> None:
        if not (self._reach.is_users(kind.__module__) or "_data_oriented" in vars(kind)):
            raise UnwritableError
        # An abstract class would refuse instances until the text's methods are attached.
        kept = [base for base in kind.__bases__ if base not in (object, abc.ABC)]
        bases = [self.expression(base, "Base") for base in kept]
        lines, attributes = [], dict(vars(kind))
        if issubclass(kind, enum.Enum):
            members = kind.__members__.items()
            lines = [f"{key} = {self.expression(each.value, key)}" for key, each in members]
            attributes = {
                k: v for k, v in attributes.items() if k[0] != "_" and k not in dict(members)
            }
        elif issubclass(kind, tuple) and "_fields" in attributes:
            self.imports.add("import collections")
            bases = [f'collections.namedtuple("{name}", {attributes["_fields"]})']
            attributes = {k: v for k, v in attributes.items() if k[0] != "_" and callable(v)}
        mark = "@ex.data_oriented\n" if attributes.pop("_data_oriented", False) else ""
        heading = f"{mark}class {name}" + (f"({', '.join(bases)})" if bases else "")
        self._class(heading, lines, list(self._body(name, attributes)))

    def _define_object(self, name: str, value: Any) -> None:
        """A module of the user's becomes a plain namespace: importing it would share its fields."""
        if isinstance(value, ModuleType | SimpleNamespace):
            self.imports.add("from types import SimpleNamespace")
            self.before.append(f"{name} = SimpleNamespace()")
        elif self._reach.is_users_object(value):
            kind = self.expression(type(value), "Class")
            has_init = type(value).__init__ is not object.__init__ and any(
                each.__name__ in self._reach.names for each in type(value).__mro__
            )
            self.before.append(
                f"{name} = " + (f"object.__new__({kind})" if has_init else f"{kind}()")
            )
        else:
            self.before.append(f"{name} = {literals.pickled(value)}  # A {type(value).__name__}.")
            self.imports.add("import pickle")
            return
        for attribute, part in _attributes_of(value).items():
            if self._is_wanted(attribute) and not attribute.startswith("__"):
                self._to_do.append(partial(self._assign, f"{name}.{attribute}", part))


def _functions_in(member: Any) -> list[Any]:
    """The functions that make up a method or a property. Other attributes have none."""
    parts = [member.fget, member.fset] if isinstance(member, property) else [member]
    parts = [e.__func__ if isinstance(e, staticmethod | classmethod) else e for e in parts]
    return [each for each in parts if isinstance(each, Marked | FunctionType)]


def _attributes_of(value: Any) -> dict[str, Any]:
    slots = {k: slot.__get__(value) for k, slot in slots_of(value).items() if hasattr(value, k)}
    return dict(own_attributes(value)) | slots


def _alias(original: str, name: str) -> str:
    return "" if original == name else f" as {name}"
