"""Times several entries side by side, and checks that their results agree.

Each entry has a fresh process, so nothing is cached. They take turns in short rounds, so that a
busy moment hits all alike, and each keeps its best round.
"""

import multiprocessing
import sys
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np

from benchmarks import contestant

ROUND_SECONDS = 0.03


class Figures(NamedTuple):
    run: float
    first_call: float
    peak_bytes: int


class Remote:
    """A `Contestant` in another process."""

    def __init__(self, name, entry, threads, clock):
        self.label = f"{entry.workload.__name__} on {name}"
        # A process started straight from this one would inherit its peak memory.
        context = multiprocessing.get_context("forkserver")
        self.pipe, other_end = context.Pipe()
        arguments = (other_end, entry, threads, clock)
        self.process = context.Process(target=contestant.serve, args=arguments, daemon=True)
        self.process.start()
        other_end.close()

    def answer(self):
        try:
            return self.pipe.recv()
        except EOFError:
            sys.exit(f"{self.label} failed")

    def ask(self, *request):
        self.pipe.send(request)
        return self.answer()

    def close(self):
        self.process.kill()
        self.process.join()


def agree(ours, theirs, may_differ=0.0):
    """Whether two results are the same but for rounding, outside a share that `may_differ`."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape or not theirs.any():
        return False
    if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return False
    # Float sums depend on their order.
    relative, of_largest = (1e-9, 1e-10) if theirs.dtype == np.float64 else (2e-3, 1e-4)
    close = np.isclose(ours, theirs, rtol=relative, atol=of_largest * np.abs(theirs).max())
    return close.mean() >= 1 - may_differ


def race(entries, threads, clock, rounds):
    """The `Figures` of each entry, by name. A result unlike the first entry's stops the run."""
    with ExitStack() as stack:
        remotes = {
            name: stack.enter_context(closing(Remote(name, entry, threads, clock)))
            for name, entry in entries.items()
        }
        for remote in remotes.values():
            remote.answer()  # No clock starts while another is still setting up.
        first_calls = {name: remote.ask("first_call") for name, remote in remotes.items()}
        peaks = {name: remote.ask("peak_bytes") for name, remote in remotes.items()}

        first, *others = remotes
        ours = remotes[first].ask("result")
        may_differ = getattr(entries[first].workload, "may_differ", 0.0)
        for name in others:
            if not agree(ours, remotes[name].ask("result"), may_differ):
                sys.exit(f"{remotes[first].label} disagrees with {remotes[name].label}")

        runs = {name: [] for name in remotes}
        for _ in range(rounds):
            for name, remote in remotes.items():
                runs[name].append(remote.ask("run", ROUND_SECONDS))
    return {name: Figures(min(runs[name]), first_calls[name], peaks[name]) for name in entries}
