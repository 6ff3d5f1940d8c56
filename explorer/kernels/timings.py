"""The times that `ex.profiler` reports, which start afresh at each `init`, and Python's own."""

from __future__ import annotations

import contextlib
import functools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from time import perf_counter
from types import FunctionType
from typing import ParamSpec, TypeVar

from explorer.runtime.state import runtime

P = ParamSpec("P")
T = TypeVar("T")
Enter = Callable[[bytes], bytes | None]

# By the kernel's name: when each launch began and when it ended, in turn.
launches: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
# By the kernel's name and then the phase: the seconds that each compilation spent there.
compilations: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)

runtime.on_reset += [launches.clear, compilations.clear]


def timed(enter: Enter, kernel: str) -> Enter:
    """Stands in for a launch's way into machine code, so that other launches test no flag."""

    def enter_timed(frame: bytes) -> bytes | None:
        start = perf_counter()
        report = enter(frame)
        end = perf_counter()
        launches[kernel].extend((start, end))
        return report

    return enter_timed


@contextlib.contextmanager
def compiling(kernel: str, phase: str) -> Iterator[None]:
    start = perf_counter()
    yield
    compilations[kernel].setdefault(phase, []).append(perf_counter() - start)


class PythonClock:
    """Times a step's own Python. It stands still while any thread has paused it."""

    def __init__(self) -> None:
        self._seconds, self._pauses, self._since = 0.0, 0, perf_counter()

    def pause(self) -> None:
        now = perf_counter()
        self._pauses += 1
        if self._pauses == 1:
            self._seconds += now - self._since

    def resume(self) -> None:
        self._pauses -= 1
        self._since = perf_counter()

    def take(self) -> float:
        """The seconds for which it has run since it was last asked."""
        self.pause()
        seconds, self._seconds = self._seconds, 0.0
        self.resume()
        return seconds


# That of the step or program which is being taped.
python_clock: ContextVar[PythonClock | None] = ContextVar("python_clock", default=None)


def off_the_clock(function: Callable[P, T]) -> Callable[P, T]:
    """Mark work of ours that is no part of a step's own Python."""

    @functools.wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> T:
        if clock := python_clock.get():
            clock.pause()
        try:
            return function(*args, **keywords)
        finally:
            if clock:
                clock.resume()

    return call


def methods_off_the_clock(kind: type[T]) -> type[T]:
    """Mark every method of a class, such as a window, likewise."""
    for name, method in list(vars(kind).items()):
        if isinstance(method, FunctionType):
            setattr(kind, name, off_the_clock(method))
    return kind
