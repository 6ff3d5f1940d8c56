"""Us against Taichi and Numba, interleaved in one run: `python -m benchmarks.speed [WORKLOAD...]`.

Each implementation has a process of its own. They take turns in short rounds, so that a busy moment
hits all alike, and each keeps its best round. A workload whose results disagree stops the run.
"""

import argparse
import compileall
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import contestant
from benchmarks.workloads import WORKLOADS


class Remote:
    def __init__(self, name, threads):
        context = multiprocessing.get_context("spawn")
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=contestant.serve, args=(other_end, name, threads))
        self.process.daemon = True
        self.process.start()
        other_end.close()

    def __call__(self, *request):
        self.pipe.send(request)
        return self.pipe.recv()


def check_agreement(workload, ours, theirs):
    """Float sums depend on their order, and a few of Mandelbrot's pixels on the last bit."""
    close = np.isclose(ours, theirs, rtol=2e-3, atol=1e-4 * np.abs(theirs).max())
    if close.mean() < (0.999 if workload == "mandelbrot" else 1):
        sys.exit(f"{workload}: {np.count_nonzero(~close)} results disagree")


def measure(remotes, workload, rounds):
    """For each implementation that has the workload: its compile time and its run time."""
    firsts = {name: [] for name in remotes}
    for attempt in range(max(1, rounds // 2)):
        for name, remote in remotes.items():
            if (attempt == 0 or name != "numba") and (loaded := remote("load", workload)):
                firsts[name].append(loaded[0])
                if name == "explorer":
                    ours = loaded[1]
                check_agreement(workload, ours, loaded[1])
    runs = {name: [] for name in remotes if firsts[name]}
    for _ in range(rounds):
        for name, times in runs.items():
            times.append(remotes[name]("time", 0.04))
    return {name: (min(firsts[name]), min(times)) for name, times in runs.items()}


def run_times(workloads, threads, rounds):
    names = ["explorer", "taichi"] + ["numba"] * (threads == 1)
    remotes = {name: Remote(name, threads) for name in names}
    print(f"\n{threads} thread(s)      run ms  x Taichi   x Numba | first call ms  x Taichi")
    run_ratios, first_ratios = [], []
    for workload in workloads:
        times = measure(remotes, workload, rounds)
        first, run = times["explorer"]
        run_ratios.append(times["taichi"][1] / run)
        first_ratios.append(times["taichi"][0] / first)
        numba = f"{times['numba'][1] / run:.2f}" if "numba" in times else "-"
        print(
            f"{workload:17}{run * 1e3:7.3f}{run_ratios[-1]:10.2f}{numba:>10} |"
            f"{first * 1e3:14.1f}{first_ratios[-1]:10.2f}",
            flush=True,
        )
    means = geometric_mean(run_ratios), geometric_mean(first_ratios)
    print(f"{'geometric mean':24}{means[0]:10.2f}{'':10} |{'':14}{means[1]:10.2f}")
    for remote in remotes.values():
        remote.process.terminate()


def start_up(name):
    code = f"import {name} as ti; ti.init(arch=ti.cpu, offline_cache=False)"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    return time.perf_counter() - start


def latencies(rounds):
    names = ("explorer", "taichi")
    # As pip does on installing, and as Taichi has had done.
    compileall.compile_dir(Path(__file__).parent.parent / "explorer", quiet=1)
    found = {name: {} for name in names}
    remotes = {name: Remote(name, 2) for name in names}
    for name, remote in remotes.items():
        remote("load", "saxpy_large")
        found[name]["peak memory, 16M saxpy (MB)"] = remote("peak_memory") / 1e6
    for _ in range(rounds):
        for name, remote in remotes.items():
            times = {f"{what} (us)": t * 1e6 for what, t in remote("latencies").items()}
            times["import and init (ms)"] = start_up(name) * 1e3
            for what, value in times.items():
                found[name][what] = min(value, found[name].get(what, value))
    for remote in remotes.values():
        remote.process.terminate()
    print(f"\n{'':30}{'ours':>10}{'Taichi':>10}{'ratio':>10}")
    for what, ours in found["explorer"].items():
        theirs = found["taichi"][what]
        print(f"{what:30}{ours:10.2f}{theirs:10.2f}{theirs / ours:10.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="without any, all of them and the latencies")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    for threads in options.threads:
        run_times(options.workloads or [w.__name__ for w in WORKLOADS], threads, options.rounds)
    if not options.workloads:
        latencies(options.rounds)


if __name__ == "__main__":
    main()
