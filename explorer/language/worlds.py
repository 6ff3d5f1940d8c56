"""`World`: what one caller of `init` has: its options, and the fields that it has declared since.

The notebook has one, and so has each program that `run` runs. A program's `init` therefore frees
none of the notebook's fields, and its code keeps its own options when it is called afterwards.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from types import FunctionType
from typing import Any, Literal, NamedTuple, TypeVar, TypeVarTuple

from explorer import platform
from explorer.backend.support import MAX_THREADS
from explorer.errors import is_our_file
from explorer.language.source import user_frame
from explorer.typeir import Scalar, f32, i32

Args = TypeVarTuple("Args")
T = TypeVar("T")
# The global by which a program's modules say which world they belong to.
WORLD_NAME = "__explorer_world__"


class Options(NamedTuple):
    threads: int
    check_bounds: bool = True
    fast_math: bool = True
    layout: str = "cpu"
    kernel_profiler: bool = False
    when_wild: Literal["raise", "warn"] = "raise"
    default_fp: Scalar = f32
    default_ip: Scalar = i32


class Epoch:
    """The time from one `init` to the next. What was declared in it is dead once it `is_over`."""

    def __init__(self) -> None:
        self.is_over = False
        self.pending_branches: Any = None  # Those of `root`, which the builders keep here.


class World:
    """If it `warns_of_bounds`, it does so whatever `init` is told."""

    def __init__(self, warns_of_bounds: bool = False) -> None:
        self.warns_of_bounds = warns_of_bounds
        self.epoch = Epoch()
        self.options = self.default_options()
        all_worlds.add(self)

    def default_options(self) -> Options:
        threads = min(platform.processors(), MAX_THREADS)
        return Options(threads, when_wild="warn" if self.warns_of_bounds else "raise")

    def end_epoch(self) -> None:
        self.epoch.is_over, self.epoch.pending_branches = True, None
        self.epoch = Epoch()

    def claim(self, namespace: dict[str, Any]) -> None:
        """Make the code that has these globals run in this world, whoever calls it."""
        namespace[WORLD_NAME] = self


all_worlds: weakref.WeakSet[World] = weakref.WeakSet()
notebook = World()
# The program's world that code has been called in, if any.
visited: ContextVar[World | None] = ContextVar("visited", default=None)


def current() -> World:
    if world := visited.get():
        return world
    if len(all_worlds) == 1:  # There is no need to look for the caller.
        return notebook
    return user_frame().f_globals.get(WORLD_NAME) or notebook


def adopt(function: FunctionType) -> World | None:
    """The world of the program that is defining a kernel, if one is. It claims the module."""
    world = current()
    if world is notebook or is_our_file(function.__code__.co_filename):
        return None
    world.claim(function.__globals__)
    return world


def call_in(world: World | None, function: Callable[[*Args], T], *args: *Args) -> T:
    """Call a function in a program's world or, given None, in whichever the caller is in."""
    if world is None or world is visited.get():
        return function(*args)
    context = copy_context()
    context.run(visited.set, world)
    return context.run(function, *args)
