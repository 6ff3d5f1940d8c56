"""The state of one function while it is compiled: its names, and the loops that are open."""

from __future__ import annotations

import builtins
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.errors import KernelNameError, Span, did_you_mean, is_our_file
from explorer.frontend.captures import MISSING, Captures
from explorer.language import Marked, Reference


class Name(NamedTuple):
    """What a local name stands for and, if it cannot be assigned to, what it is."""

    value: Any
    read_only_as: str | None = None


@dataclass
class Exits:
    """How a loop or a `real_func` is left early.

    The IR has no jumps. `break`, `continue` and `return` set flags, and what follows them runs
    only while `skipping` is false. `jumps` counts those compiled so far.
    """

    skipping: Reference | None = None
    stopped: Reference | None = None
    jumps: int = 0


@dataclass
class OpenLoop:
    """A loop being compiled, of the `kind` "static", "serial" or "parallel".

    `depth` is the frame's depth in its body. Run-time loops have a `number`, which counts them
    through the whole kernel.
    """

    kind: str
    depth: int
    exits: Exits = field(default_factory=Exits)
    number: int = 0


class Frame:
    """A function being compiled: a "kernel", "func" or "real_func", inlined at `caller`."""

    def __init__(self, marked: Marked, kind: str, caller: Span | None = None) -> None:
        self.marked = marked
        self.kind = kind
        self.caller = caller
        self.scopes: list[dict[str, Name]] = [{}]
        self.ended: set[str] = set()
        self.loops: list[OpenLoop] = []
        self.exits = Exits()
        self.depth = 0  # Run-time branches and loops around the current statement.
        self.leaving: str | None = None  # A break, continue or return that is certain to happen.
        self.returns = False
        self.result: Any = None

    @property
    def innermost_exits(self) -> Exits:
        return next((each.exits for each in self.loops[::-1] if each.kind != "static"), self.exits)

    def local(self, name: str) -> Name | None:
        for scope in self.scopes[::-1]:
            if name in scope:
                return scope[name]
        return None

    def bind(self, name: str, value: Any, read_only_as: str | None = None) -> None:
        self.scopes[-1][name] = Name(value, read_only_as)

    def __enter__(self) -> None:
        """Open a scope."""
        self.scopes.append({})

    def __exit__(self, *error: object) -> None:
        self.ended.update(self.scopes.pop())

    def look_up(self, name: str, captures: Captures) -> Any:
        if (found := self.local(name)) is not None:
            return found.value
        function = self.marked.function
        code = function.__code__
        if is_our_file(code.co_filename) and name not in code.co_freevars:
            value = function.__globals__.get(name, MISSING)
        elif name in code.co_freevars:
            assert function.__closure__
            value = captures.closed_over(function.__closure__[code.co_freevars.index(name)], name)
        elif name in self.marked.text.annotation_cells:
            value = captures.closed_over(self.marked.text.annotation_cells[name], name)
        elif name in self.marked.text.lost_names:
            raise KernelNameError(
                f"`{name}` is a variable of an enclosing function, and Python has not kept it "
                "because only an annotation uses it",
                help=f"convert the value instead, as in `x = ex.cast(0, {name})`",
            )
        else:
            value = captures.global_name(function.__globals__, self.marked.text.global_key(name))
        if value is MISSING:
            value = getattr(builtins, name, MISSING)
        if value is MISSING:
            raise KernelNameError(f"`{name}` is not defined", help=self._remedy(name))
        return value

    def _remedy(self, name: str) -> str | None:
        if name in self.ended:
            return "a variable ends with the block that made it; give it a value before that block"
        function = self.marked.function
        known = [*function.__globals__, *function.__code__.co_freevars, *vars(builtins)]
        return did_you_mean(name, {*known, *(local for scope in self.scopes for local in scope)})
