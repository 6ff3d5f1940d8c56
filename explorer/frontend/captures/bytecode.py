"""Walks through a plain Python function, without running it, and tells a `Reader` what it reads.

The walk keeps the top of Python's stack, where each entry is a real value or `UNKNOWN`. It knows
the instructions that lead from a name to a part of it, as in `self.table["g"]`. Any other
instruction is taken to use all that is on the stack, so a new Python can only make it watch more.
Every branch is walked, once.
"""

from __future__ import annotations

import dis
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import TYPE_CHECKING, Any

from explorer.frontend.captures.guards import is_constant

if TYPE_CHECKING:
    from explorer.frontend.captures.reader import Reader

UNKNOWN: Any = object()  # A value that only running the function would give.
_IGNORED = {"RESUME", "NOP", "NOT_TAKEN", "EXTENDED_ARG", "PUSH_NULL", "PRECALL"}
_NEW_NAMES = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_SMALL_INT": "LOAD_CONST"}
Step = tuple[str, Any]


@lru_cache(maxsize=1024)
def _steps(code: CodeType) -> list[Step]:
    """The instructions, in a form that is the same for every version of Python."""
    steps: list[Step] = []
    for each in dis.get_instructions(code):
        name, argument = each.opname.replace("_BORROW", "").replace("_CHECK", ""), each.argval
        if each.is_jump_target:
            steps.append(("JOIN", None))
        if name.count("_FAST") == 2:  # Two instructions in one, such as STORE_FAST_LOAD_FAST.
            pair = zip(name.split("_")[::2], argument, strict=True)
        elif name.endswith(("_FAST", "_DEREF")):
            pair = zip(name.split("_")[:1], [argument], strict=True)
        else:
            steps += _other_steps(code, each, name)
            continue
        for verb, variable in pair:
            is_cell = "FAST" in name and variable in code.co_cellvars + code.co_freevars
            steps.append(
                ("LOAD_CONST", UNKNOWN) if is_cell and verb == "LOAD" else (verb, variable)
            )
    return steps


def _other_steps(code: CodeType, each: dis.Instruction, name: str) -> list[Step]:
    if name == "KW_NAMES":
        return [(name, code.co_consts[each.arg or 0])]
    if name == "BINARY_OP":
        return [("BINARY_SUBSCR", None) if each.argrepr == "[]" else (name, each.argrepr)]
    if name == "BINARY_SLICE":
        return [("BUILD_SLICE", 2), ("BINARY_SUBSCR", None)]
    return [] if name in _IGNORED else [(_NEW_NAMES.get(name, name), each.argval)]


def _assigned(code: CodeType) -> Iterator[str]:
    """The variable of each assignment, with those made by the functions inside."""
    for name, argument in _steps(code):
        if name == "STORE":
            yield argument
        elif isinstance(argument, CodeType):
            yield from (each for each in _assigned(argument) if each in argument.co_freevars)


class Walk:
    """One walk through `code`, given the values of its parameters and of what it closes over."""

    def __init__(
        self, reader: Reader, code: CodeType, namespace: dict[str, Any], given: dict[str, Any]
    ) -> None:
        self.reader = reader
        self.code = code
        self.namespace = namespace
        self.assignments = Counter(_assigned(code))
        self.variables = dict(given)
        self.stack: list[Any] = []
        self.keywords: tuple[str, ...] = ()  # Those of the next call.

    def run(self) -> None:
        for name in self.variables.keys() & self.assignments.keys():
            self.reader.use(self.variables[name])
            self.variables[name] = UNKNOWN
        for name, argument in _steps(self.code):
            self.step(name, argument)

    def pop(self, count: int) -> list[Any]:
        return [self.stack.pop() if self.stack else UNKNOWN for _ in range(count)][::-1]

    def step(self, name: str, argument: Any) -> None:
        reader, push = self.reader, self.stack.append
        match name:
            case "LOAD_CONST" if isinstance(argument, CodeType):
                outer = {each: self.load(each) for each in argument.co_freevars}
                Walk(reader, argument, self.namespace, outer).run()
                push(UNKNOWN)
            case "LOAD_CONST":
                push(argument)
            case "LOAD":
                push(self.load(argument))
            case "STORE":
                self.store(argument, *self.pop(1))
            case "LOAD_GLOBAL" | "LOAD_NAME":
                push(reader.global_name(self.namespace, argument))
            case "LOAD_ATTR":
                push(reader.attribute(self.pop(1)[0], argument))
            case "BINARY_SUBSCR":
                push(reader.item(*self.pop(2)))
            case "BUILD_TUPLE" | "BUILD_SLICE":
                parts = tuple(self.pop(argument))
                reader.use(*parts)
                made = parts if name == "BUILD_TUPLE" else slice(*parts)
                push(made if is_constant(made) else UNKNOWN)
            case "KW_NAMES":
                self.keywords = argument
            case "CALL_KW":
                (self.keywords,) = self.pop(1)
                self.call(argument)
            case "CALL":
                self.call(argument)
            case "CONTAINS_OP":
                key, container = self.pop(2)
                reader.contains(container, key)
                push(UNKNOWN)
            case "COMPARE_OP" | "BINARY_OP":
                left, right = self.pop(2)
                if argument in ("==", "!="):
                    reader.compare(left, right)
                if argument == "%" and type(left) is str:
                    reader.show(right)
                reader.use(left, right)
                push(UNKNOWN)
            case _:
                self.anything_else(name, argument)

    def anything_else(self, name: str, argument: Any) -> None:
        if name.endswith("_NONE"):
            self.pop(1)  # `x is None` reads nothing that is in `x`.
        elif name == "STORE_ATTR":
            self.reader.assign(self.pop(1)[0], argument)
        elif name == "IS_OP":
            self.reader.compare_identities(*self.stack[-2:])
        elif name.startswith(("FORMAT_", "CONVERT_VALUE")):
            self.reader.show(*self.stack[-1:] or [UNKNOWN], *self.stack[-2:])
        elif name == "IMPORT_NAME":
            self.reader.imported(self.namespace, argument)
        elif name == "IMPORT_FROM":
            self.reader.attribute(UNKNOWN, argument)
        elif name == "MATCH_CLASS":
            self.reader.use(getattr)  # A pattern reads attributes that the code may not name.
        self.reader.use(*self.pop(len(self.stack)))

    def load(self, variable: str) -> Any:
        return self.variables.setdefault(variable, UNKNOWN)

    def store(self, variable: str, value: Any) -> None:
        """A variable has a known value if it is assigned only once, before it is read."""
        if self.assignments[variable] == 1 and variable not in self.variables:
            self.variables[variable] = value
        else:
            self.reader.use(value)

    def call(self, count: int) -> None:
        callee, *args = self.pop(count + 1)
        first_keyword = count - len(self.keywords)
        kwargs = dict(zip(self.keywords, args[first_keyword:], strict=True))
        self.keywords = ()
        if callee is globals:
            self.stack.append(self.reader.all_globals(self.namespace))
        else:
            self.stack.append(self.reader.call(callee, args[:first_keyword], kwargs))
