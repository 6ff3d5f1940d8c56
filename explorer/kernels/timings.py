"""The times that `ex.profiler` reports. They start afresh at each `init`."""

from __future__ import annotations

import contextlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from time import perf_counter

from explorer.runtime.state import runtime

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
