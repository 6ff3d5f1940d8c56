"""Checks that a profile's parts add up to the time of the step itself, on each application.

    python -m benchmarks.profile_sums

The sum is of the loops, the serial code between them, the launches and the writes from Python. The
step is called as its program would call it, in turns with the profile, so that a busy spell slows
both. It exits with 1 if any ratio is more than 10% from 1.
"""

import statistics
import sys
import time

import explorer as ex
from benchmarks.applications import WORKLOADS

TOLERANCE, TURNS, SECONDS = 0.10, 5, 0.3


def own_time(step):
    times, deadline = [], time.perf_counter() + SECONDS
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def turn(step):
    """The step's own time, the parts of its profile, and Python's share."""
    before, profile, after = own_time(step), ex.profile(step), own_time(step)
    loops, writes = (sum(each.seconds for each in part) for part in (profile.loops, profile.writes))
    parts = loops, profile.serial_seconds, profile.launch_seconds, writes
    return (before + after) / 2, parts, profile.python_seconds


def main():
    titles = ("step", "loops", "serial", "launches", "writes", "Python")
    print(f"{'milliseconds':20}", *(f"{title:>9}" for title in titles), "    ratio")
    missed = []
    for workload in WORKLOADS:
        ex.init()
        step, _ = workload(ex)
        step()
        turns = sorted((turn(step) for _ in range(TURNS)), key=lambda t: sum(t[1]) / t[0])
        own, parts, python = turns[TURNS // 2]
        ratio = sum(parts) / own
        times = (f"{seconds * 1e3:9.3f}" for seconds in (own, *parts, python))
        print(f"{workload.__name__:20}", *times, f"{ratio:9.2f}", flush=True)
        if abs(ratio - 1) > TOLERANCE:
            missed.append(workload.__name__)
    if missed:
        print(f"More than {TOLERANCE:.0%} out: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
