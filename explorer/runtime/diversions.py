"""How fields and kernels find out that they are in a sandbox, and what they then ask of it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable, Hashable, Iterator
from contextvars import Context, ContextVar, copy_context
from typing import Any, Protocol, TypeVar, TypeVarTuple

from explorer.errors import RunError
from explorer.language.scope import diverted

Args = TypeVarTuple("Args")
T = TypeVar("T")


class Diversion(Hashable, Protocol):
    """A sandbox as the packages below it see it. `sandbox.Sandbox` says what each part does."""

    is_experiment: bool
    reshapes: bool
    checks_bounds: bool
    skips_wild: bool
    random_state: ctypes.c_uint64

    def substitute(self, leaf: Any) -> Any: ...
    def touch(self, leaf: Any) -> Any: ...
    def instances(self, key: Hashable) -> dict[Hashable, Any]: ...
    def launch(self, source: Any, launch: Any, call: Any) -> Any: ...
    def write(self, action: functools.partial[None]) -> None: ...
    def will_write(self, array: Any) -> None: ...
    def lend(self, loan: Any) -> None: ...


Chain = tuple[Diversion, ...]
# The sandboxes that this code runs in. Each works on what the one before it gives.
entered: ContextVar[Chain] = ContextVar("entered", default=())


def context_for(chain: Chain) -> Context:
    """A context that is in exactly these sandboxes. No interrupt can leave code stuck in it."""
    context = copy_context()
    context.run(entered.set, chain)
    context.run(diverted.set, bool(chain))
    return context


def outside(function: Callable[[*Args], T], *args: *Args) -> T:
    """Call a function in no sandbox, so that each field is just where it points."""
    return context_for(()).run(function, *args)


def in_experiment() -> bool:
    """Whether this code runs on copies of the user's data."""
    return any(each.is_experiment for each in entered.get())


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Around long work of ours. A checkpoint hears of every call, which makes each one slow."""
    hook = sys.getprofile() if in_experiment() else None
    try:
        if callable(hook):
            sys.setprofile(None)
        yield
    finally:
        if callable(hook):
            sys.setprofile(hook)


def refuse_in_experiment(what: str) -> None:
    if in_experiment():
        raise RunError(
            f"nothing may {what} in a step that is recorded, traced, compared or tuned, "
            "or in the workbench",
            help="do it before or afterwards",
        )


def changes_fields(function: Callable[[*Args], None]) -> Callable[[*Args], None]:
    """Mark a way in which Python writes to fields, so that a recording can keep each call."""

    @functools.wraps(function)
    def call(*args: *Args) -> None:
        chain = entered.get()
        if chain:
            chain[-1].write(functools.partial(function, *args))
        else:
            function(*args)

    return call
