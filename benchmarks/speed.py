"""Measures every speed target in one run, and exits with 1 if one is missed or results disagree.

    python -m benchmarks.speed --against OLDER_CHECKOUT
    python -m benchmarks.speed cloth nbody --sections vectorise --threads 1
    python -m benchmarks.speed --quick --against OTHER_CHECKOUT

Sections:
  applications  whole steps and their first calls, against Taichi and Quadrants
  small         the small workloads against those peers and, on one thread, Numba
  vectorise     every workload against itself with `vectorise` off
  older         the small workloads and their peak memory against the checkout of --against
  launches      each kind of launch against a plain one
  latencies     launches, element access and start-up against the peers

--quick is for a busy machine. It runs the applications (or the workloads named) on our compiler
alone, on one thread, by CPU time. It has no targets. It checks results against the
checkout of --against, or else against `vectorise` off.
"""

import argparse
import compileall
import importlib
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

from benchmarks import applications, launches, simulations, targets, workloads
from benchmarks.contestant import Entry
from benchmarks.race import race
from benchmarks.targets import PEERS, advantage

SECTIONS = ("applications", "small", "vectorise", "older", "launches", "latencies")
APPLICATIONS = applications.WORKLOADS + simulations.WORKLOADS


def entries_for(workload, threads, options):
    """Ours, and whatever the chosen sections compare it with."""
    is_small, sections = workload in workloads.WORKLOADS, options.sections
    entries = {"ours": Entry(workload)}
    if ("small" if is_small else "applications") in sections:
        entries |= {peer: Entry(workload, peer) for peer in PEERS}
    if is_small and "small" in sections and threads == 1:
        rewritten = importlib.import_module("benchmarks.numba_workloads")
        if hasattr(rewritten, workload.__name__):
            entries["numba"] = Entry(getattr(rewritten, workload.__name__), "numba")
    if "vectorise" in sections:
        entries["scalar"] = Entry(workload, vectorise=False)
    if "older" in sections and (is_small or options.quick):
        entries["older"] = Entry(workload, checkout=options.against)
    return entries


def measure(chosen, threads, options):
    """Race each workload, print a line for it, and return the table of figures."""
    clock = time.process_time if options.quick else time.perf_counter
    table, heading = {}, None
    for workload in chosen:
        entries = entries_for(workload, threads, options)
        if len(entries) == 1:
            continue
        if heading != list(entries):
            heading = list(entries)
            names = "".join(f"{name:>10}" for name in heading)
            print(f"\n{f'{threads} thread(s), step ms':22}{names} | first call ms{names}")
        row = table[workload.__name__] = race(entries, threads, clock, options.rounds)
        runs = "".join(f"{figures.run * 1e3:10.3f}" for figures in row.values())
        firsts = "".join(f"{figures.first_call * 1e3:10.0f}" for figures in row.values())
        print(f"{workload.__name__:22}{runs} |{'':14}{firsts}", flush=True)
    return table


def judge(table):
    """The ratios of each section that has figures in the table."""
    small = {workload.__name__ for workload in workloads.WORKLOADS}
    for ratios_of, rival, names in [
        (targets.applications, PEERS[0], table.keys() - small),
        (targets.small, PEERS[0], small),
        (targets.vectorise, "scalar", table.keys()),
        (targets.older, "older", small),
    ]:
        if part := {name: row for name, row in table.items() if name in names and rival in row}:
            yield from ratios_of(part)


def measure_launches(options):
    entries = {each.__name__: Entry(each) for each in (launches.plain, *launches.VARIANTS)}
    row = race(entries, max(options.threads), time.perf_counter, options.rounds)
    print("\nlaunch, us")
    for name, figures in row.items():
        print(f"{name:22}{figures.run * 1e6:10.2f}")
    return targets.launches(row)


def start_up_seconds(package):
    code = f"import {package} as ti; ti.init(arch=ti.cpu, offline_cache=False)"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    return time.perf_counter() - start


def print_latencies(options):
    packages = ("explorer", *PEERS)
    print(f"\n{'latency, us':22}" + "".join(f"{package:>10}" for package in packages))
    for workload in (launches.plain, launches.element_read, launches.element_write):
        entries = {package: Entry(workload, package) for package in packages}
        row = race(entries, max(options.threads), time.perf_counter, options.rounds)
        print(f"{workload.__name__:22}" + "".join(f"{f.run * 1e6:10.2f}" for f in row.values()))
    starts = [min(start_up_seconds(package) for _ in range(3)) for package in packages]
    print(f"{'import and init, ms':22}" + "".join(f"{seconds * 1e3:10.0f}" for seconds in starts))


def quick(chosen, options):
    rival = "older" if options.against else "scalar"
    table = measure(chosen, 1, options)
    run, first_call = (
        geometric_mean(advantage(row, figure, [rival]) for row in table.values())
        for figure in ("run", "first_call")
    )
    print(f"\nResults agree. Speed over {rival}: step {run:.2f}, first call {first_call:.2f}")


def full(chosen, options):
    """Whether every target of the chosen sections is met."""
    ratios = []
    for threads in options.threads:
        for ratio in judge(measure(chosen, threads, options)):
            ratios.append(ratio._replace(what=f"{threads} thread(s): {ratio.what}"))
    if "launches" in options.sections:
        ratios += measure_launches(options)
    if "latencies" in options.sections:
        print_latencies(options)
    print("", *ratios, sep="\n")
    if left_out := [section for section in SECTIONS if section not in options.sections]:
        print("Not measured:", ", ".join(left_out))
    return not any(ratio.missed for ratio in ratios)


def parse(arguments):
    """The workloads that were asked for, and the options."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", help="without any, all of them")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, metavar="SECTION")
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), metavar="CHECKOUT")
    parser.add_argument("--module", type=Path, help="a file whose WORKLOADS are run instead")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args(arguments)

    known = APPLICATIONS + workloads.WORKLOADS
    if options.module:
        if not options.module.is_file():
            parser.error(f"there is no file {options.module}")
        sys.path.append(str(options.module.resolve().parent))  # The contestants inherit this.
        known = importlib.import_module(options.module.stem).WORKLOADS
    by_name = {workload.__name__: workload for workload in known}
    if unknown := [name for name in options.workloads if name not in by_name]:
        parser.error(f"there is no workload {unknown[0]}; choose from {', '.join(by_name)}")
    chosen = [by_name[name] for name in options.workloads] or list(known)

    if options.quick:
        if options.sections:
            parser.error("--quick has no sections")
        options.sections = ["older" if options.against else "vectorise"]
        if not (options.workloads or options.module):
            chosen = list(APPLICATIONS)
    elif not options.sections:
        options.sections = ["applications", "small", "vectorise"]
        if options.against:
            options.sections.append("older")
        if not (options.workloads or options.module):
            options.sections += ["launches", "latencies"]
    if "older" in options.sections and not options.against:
        parser.error("the section `older` needs --against")
    if options.against and not (options.against / "explorer").is_dir():
        parser.error(f"{options.against} has no `explorer` package")
    return chosen, options


def main(arguments=None):
    chosen, options = parse(arguments)
    # As pip does on installing, and as the peers have had done.
    for checkout in filter(None, [Entry(None).checkout, options.against]):
        compileall.compile_dir(checkout / "explorer", quiet=1)
    if options.quick:
        quick(chosen, options)
    elif not full(chosen, options):
        sys.exit(1)


if __name__ == "__main__":
    main()
