"""One workload on one implementation, in a process of its own, doing what `race` asks of it."""

import importlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    """What to run, and on what. `checkout` is where `explorer` is imported from."""

    workload: Callable
    package: str = "explorer"
    checkout: Path = Path(__file__).resolve().parent.parent
    vectorise: bool = True


def _import(entry):
    if entry.package != "explorer":
        return importlib.import_module(entry.package)
    # Only for this import: the other checkout has `benchmarks` too.
    sys.path.insert(0, str(entry.checkout))
    explorer = importlib.import_module("explorer")
    sys.path.pop(0)
    if not Path(explorer.__file__).is_relative_to(entry.checkout):
        raise ImportError(f"{entry.checkout} has no `explorer` package")
    if not entry.vectorise:
        explorer.kernel = without_vectorise(explorer.kernel)
    return explorer


def without_vectorise(decorator):
    """Like the `kernel` decorator, but its kernels are compiled with `vectorise` off."""

    def decorate(function):
        kernel = decorator(function)
        (unwanted,) = [step for step in kernel.passes if step.name == "vectorise"]
        kernel.passes = [step for step in kernel.passes if step is not unwanted]
        return kernel

    return decorate


def _start(ti, threads):
    """Start a runtime with no disk cache, and let a trivial kernel pay for its one-off costs."""
    ti.init(arch=ti.cpu, cpu_max_num_threads=threads, offline_cache=False, log_level="error")

    @ti.kernel
    def trivial() -> ti.i32:
        return 1

    trivial()


class Contestant:
    def __init__(self, entry, threads, clock):
        self.clock = clock
        if entry.package == "numba":
            self.step, self.result = entry.workload()
        else:
            ti = _import(entry)
            _start(ti, threads)
            self.step, self.result = entry.workload(ti)

    def first_call(self):
        start = self.clock()
        self.step()
        return self.clock() - start

    def run(self, seconds):
        """The time of one step in the quickest of the batches that fit in about this long."""
        step, clock = self.step, self.clock
        count, best, end = 1, float("inf"), time.perf_counter() + seconds
        while best == float("inf") or time.perf_counter() < end:
            start = clock()
            for _ in range(count):
                step()
            taken = clock() - start
            if taken < 1e-3:  # Too short for the clock.
                count *= 2
            else:
                best = min(best, taken / count)
        return best

    def peak_bytes(self):
        import resource  # Windows has none, but can still test the rest.

        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def serve(pipe, entry, threads, clock):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # The peers announce themselves.
    contestant = Contestant(entry, threads, clock)
    pipe.send("ready")
    while True:
        method, *args = pipe.recv()
        pipe.send(getattr(contestant, method)(*args))
