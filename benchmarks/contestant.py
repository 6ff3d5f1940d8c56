"""One implementation in a process of its own, doing what `speed` asks of it."""

import importlib
import os
import resource
import sys
import time

from benchmarks import workloads


def _best(call, seconds):
    """The time of one call in the quickest of the batches that fit in about this long."""
    count, best, end = 1, float("inf"), time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        for _ in range(count):
            call()
        now = time.perf_counter()
        best = min(best, (now - start) / count)
        count *= 2 if now - start < 1e-3 else 1
        if now > end:
            return best


class Contestant:
    def __init__(self, name, threads):
        self.name, self.threads = name, threads
        self.ti = None if name == "numba" else importlib.import_module(name)

    def start(self):
        """A fresh runtime with nothing cached, whose one-off start-up a trivial kernel has paid."""
        ti = self.ti
        ti.init(
            arch=ti.cpu, cpu_max_num_threads=self.threads, offline_cache=False, log_level="error"
        )
        if self.name == "explorer":
            sys.modules["explorer.kernels.code"]._cache.clear()

        @ti.kernel
        def trivial() -> ti.i32:
            return 1

        trivial()

    def load(self, workload):
        """Set a workload up, and return the time of its first step and the result of that."""
        if self.ti:
            self.start()
            self.step, result = getattr(workloads, workload)(self.ti)
        else:
            build = getattr(importlib.import_module("benchmarks.numba_workloads"), workload, None)
            if build is None:
                return None
            self.step, result = build()
        start = time.perf_counter()
        self.step()
        return time.perf_counter() - start, result()

    def time(self, seconds):
        return _best(self.step, seconds)

    def latencies(self):
        self.start()
        ti = self.ti
        x, scale = ti.field(ti.f32, shape=16), 2.0

        @ti.kernel
        def tiny(i: ti.i32, a: ti.f32, b: ti.f32):
            x[i] = scale * a + b

        calls = {
            "launch": lambda: tiny(3, 1.0, 2.0),
            "read": lambda: x[3],
            "write": lambda: x.__setitem__(3, 1.0),
        }
        for call in calls.values():
            call()
        return {name: _best(call, 0.1) for name, call in calls.items()}

    def peak_memory(self):
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def serve(pipe, name, threads):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Taichi announces itself.
    contestant = Contestant(name, threads)
    while True:
        method, *args = pipe.recv()
        pipe.send(getattr(contestant, method)(*args))
