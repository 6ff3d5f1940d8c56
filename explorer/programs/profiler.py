"""`ex.profiler`: how long kernels ran and took to compile, and what memory the fields hold.

Launches are timed only after `init(kernel_profiler=True)`, and only those on the user's own data.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from explorer.errors import ArgumentError, UnsupportedError
from explorer.fields import live_storages
from explorer.kernels import timings
from explorer.runtime.state import runtime
from explorer.trees import Place

__all__ = [
    "CuptiMetric",
    "clear_kernel_profiler_info",
    "clear_scoped_profiler_info",
    "collect_kernel_profiler_metrics",
    "get_kernel_profiler_total_time",
    "get_predefined_cupti_metrics",
    "print_kernel_profiler_info",
    "print_memory_profiler_info",
    "print_scoped_profiler_info",
    "query_kernel_profiler_info",
    "set_kernel_profiler_metrics",
    "set_kernel_profiler_toolkit",
]

_MOST_NAMES = 6  # Of the fields of one tree.


class KernelTimes(NamedTuple):
    """A `counter` of a kernel's launches, and their `min`, `max` and `avg` in milliseconds."""

    counter: int
    min: float
    max: float
    avg: float


def _is_on() -> bool:
    if not runtime.options.kernel_profiler:
        warnings.warn("no kernel is timed without `init(kernel_profiler=True)`", stacklevel=3)
    return runtime.options.kernel_profiler


def _launches(kernel: str) -> list[tuple[float, float]]:
    """When each began, and how long it took, in milliseconds."""
    moments = timings.launches.get(kernel, ())
    pairs = zip(moments[::2], moments[1::2], strict=False)
    return [(1000 * start, 1000 * (end - start)) for start, end in pairs]


def _times(kernel: str) -> KernelTimes:
    spent = [duration for _, duration in _launches(kernel)]
    if not spent:
        return KernelTimes(0, 0.0, 0.0, 0.0)
    return KernelTimes(len(spent), min(spent), max(spent), sum(spent) / len(spent))


def _print_table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """The last column is a name, and the others are numbers."""
    cells = [[f"{x:.3f}" if isinstance(x, float) else str(x) for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    print(heading)
    for *numbers, name in [columns, *cells] if cells else ():
        print(*map(str.rjust, numbers, widths), name, sep="  ")


def query_kernel_profiler_info(name: str) -> KernelTimes:
    """The times of the kernel with this name. They are zero if it has not run."""
    if not isinstance(name, str):
        raise ArgumentError("this takes the name of a kernel", help="as in `step.__name__`")
    _is_on()
    return _times(name)


def get_kernel_profiler_total_time() -> float:
    """The seconds that all the timed launches took."""
    _is_on()
    return sum(spent for name in list(timings.launches) for _, spent in _launches(name)) / 1000


def clear_kernel_profiler_info() -> None:
    """Forget the launches so far."""
    timings.launches.clear()


def print_kernel_profiler_info(mode: str = "count") -> None:
    """Print a line for each kernel, the costliest first, or with "trace" one for each launch."""
    if mode not in ("count", "trace"):
        raise ArgumentError(f'`mode` is "count" or "trace", not {mode!r}')
    if not _is_on():
        return
    names = list(timings.launches)
    launches = sorted((*each, name) for name in names for each in _launches(name))
    total = sum(spent for _, spent, _ in launches)
    heading = f"Kernel launches: {len(launches):,} in {total:.3f} ms"
    if mode == "trace":
        rows = [(start - launches[0][0], spent, name) for start, spent, name in launches]
        _print_table(heading, ("start ms", "ms", "kernel"), rows)
        return
    times = {name: _times(name) for name in names}
    costs = sorted(((each.counter * each.avg, name) for name, each in times.items()), reverse=True)
    _print_table(
        heading,
        ("share", "total ms", "launches", "min ms", "max ms", "avg ms", "kernel"),
        [(f"{cost / (total or 1):.1%}", cost, *times[name], name) for cost, name in costs],
    )


def print_scoped_profiler_info() -> None:
    """Print the time that went on compiling each kernel, the costliest first."""
    rows = []
    for name, phases in list(timings.compilations.items()):
        front, back = (1000.0 * sum(phases.get(each, ())) for each in ("front end", "back end"))
        rows.append((front + back, len(phases["front end"]), front, back, name))
    _print_table(
        f"Compiling: {sum(row[0] for row in rows):.3f} ms",
        ("total ms", "times", "front end ms", "passes and LLVM ms", "kernel"),
        sorted(rows, reverse=True),
    )


def clear_scoped_profiler_info() -> None:
    """Forget the compilations so far."""
    timings.compilations.clear()


def print_memory_profiler_info() -> None:
    """Print the bytes of each tree in use: its buffer, and the blocks of its sparse nodes."""
    rows, total = [], 0
    for storage in live_storages():
        nodes = (site.node for site in storage.tree.sites)
        names = list(dict.fromkeys(node.field_name for node in nodes if isinstance(node, Place)))
        more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
        buffer, blocks = storage.layout.size, storage.memory.reserved
        rows.append((f"{buffer:,}", f"{blocks:,}", ", ".join(names[:_MOST_NAMES]) + more))
        total += buffer + blocks
    _print_table(f"Memory of fields: {total:,} bytes", ("buffer", "blocks", "tree of"), rows)


def set_kernel_profiler_toolkit(toolkit_name: str = "default") -> bool:
    """Whether a way of timing can be had. Only "default", the processor's clock, can."""
    return toolkit_name == "default"


def set_kernel_profiler_metrics(*args: Any, **keywords: Any) -> NoReturn:
    """Refuses: CUPTI's metrics are counters on an NVIDIA GPU."""
    raise UnsupportedError(
        "CUPTI's metrics are counters on an NVIDIA GPU, and kernels run on the CPU",
        help="`ex.trace(step)` counts a step's loads, stores and cache misses",
    )


CuptiMetric = get_predefined_cupti_metrics = set_kernel_profiler_metrics
collect_kernel_profiler_metrics = set_kernel_profiler_metrics
