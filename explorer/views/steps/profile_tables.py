"""A profile's figures as tables and sentences, which its HTML, its text and its pane share."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.errors import counted
from explorer.profiling import LineTime, LoopTime, Profile, Rates
from explorer.views.drawing import Column, Table, TableRow, markup
from explorer.views.drawing.quantities import byte_size, duration

ESTIMATED = (
    "A line's time is estimated: its loop's measured time, shared out by the instructions that the "
    "line really ran and by its scattered accesses. A call includes its func's lines."
)
_TIME = (Column("time", "number"), Column("share", "number"))
_WIDEST_CODE = 46
_UNSTEADY = 0.15


def share(part: float, whole: float) -> str:
    fraction = part / whole if whole else 0.0
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def _timed(seconds: float, whole: float) -> tuple[str, str]:
    return duration(seconds), share(seconds, whole)


def _spread(profile: Profile) -> float:
    return (profile.timing.high - profile.timing.low) / 2 / max(profile.timing.median, 1e-9)


def summary(profile: Profile) -> tuple[str, str]:
    """A heading, and its detail."""
    timing, launches = profile.timing, sum(kernel.calls for kernel in profile.kernels)
    kernels = counted(len(profile.kernels), "kernel")
    return (
        f"{duration(profile.seconds)} a step",
        f"in {counted(launches, 'launch', 'launches')} of {kernels}, measured over "
        f"{counted(timing.runs, 'run')} (± {_spread(profile):.0%}); "
        f"compiling takes {duration(profile.compile_seconds)}, once",
    )


def warnings(profile: Profile) -> list[str]:
    found = []
    if profile.error:
        found.append(f"A kernel failed, and the profile ends before it: {profile.error.message}")
    if _spread(profile) > _UNSTEADY:
        found.append("The runs' times vary widely, so the machine may have been busy.")
    return found


def place(loop: LoopTime) -> str:
    """Its kernel and line, and the func that it is in, if any."""
    function = loop.span.source.function
    return f"{loop.name}{'' if function == loop.name else f' › {function}'}:{loop.line}"


def rest(profile: Profile) -> list[tuple[str, float, int | None]]:
    """All that is in no loop, costliest first: what it is, its seconds and its calls."""
    launches = sum(kernel.calls for kernel in profile.kernels if kernel.compilation)
    parts = [
        ("serial code between loops", profile.serial_seconds, None),
        ("launching kernels", profile.launch_seconds, launches),
        ("Python", profile.python_seconds, None),
        *((f"{each.name}, from Python", each.seconds, each.calls) for each in profile.writes),
        *(
            (f"{each.name}, of a loaded module", each.seconds, each.calls)
            for each in profile.kernels
            if not each.compilation
        ),
    ]
    return sorted(parts, key=lambda part: -part[1])


def brief_bound(loop: LoopTime) -> str:
    """The first clause of what bounds a loop."""
    return loop.bound.replace(":", ",").split(",")[0].rstrip(".")


def loops_table(profile: Profile, most: int | None = None) -> Table:
    """The costliest loops, and then all else, so that the rows add up to the step."""
    whole, shown = profile.seconds, profile.loops[:most]
    rows = [
        TableRow(
            [
                place(loop),
                markup.shortened(loop.text, _WIDEST_CODE),
                *_timed(loop.seconds, whole),
                loop.calls,
                brief_bound(loop),
            ]
        )
        for loop in shown
    ]
    others = rest(profile)
    if hidden := profile.loops[len(shown) :]:
        seconds, calls = sum(each.seconds for each in hidden), sum(each.calls for each in hidden)
        others.insert(0, (counted(len(hidden), "more loop"), seconds, calls))
    rows += [
        TableRow(["", name, *_timed(seconds, whole), calls, ""], muted=seconds < whole / 10)
        for name, seconds, calls in others
    ]
    columns = Column("loop"), Column(""), *_TIME, Column("calls", "number"), Column("", "prose")
    return Table(columns, rows)


def kernels_table(profile: Profile) -> Table:
    titles = ("calls", "a call", "serial code", "launching", "compiling")
    rows = []
    for each in profile.kernels:
        parts = each.serial_seconds, each.launch_seconds, each.compile_seconds
        cells = [each.name, *_timed(each.seconds, profile.seconds), each.calls]
        cells += [duration(each.seconds / each.calls)]
        rows.append(TableRow(cells + [duration(p) if each.compilation else "" for p in parts]))
    return Table([Column("kernel"), *_TIME, *(Column(t, "number") for t in titles)], rows)


def lines_table(lines: Sequence[LineTime], whole: float) -> Table:
    columns = Column("line"), Column("estimated", "number"), _TIME[1], Column("")
    rows = [
        TableRow([f"{e.name}:{e.line}", *_timed(e.seconds, whole), markup.shortened(e.text, 70)])
        for e in lines
    ]
    return Table(columns, rows)


def _billions(rate: float) -> str:
    return f"{rate / 1e9:,.0f}" if rate >= 1e11 else f"{rate / 1e9:.3g}"


def rates_text(rates: Rates) -> str:
    """A loop's bytes and operations a second, beside the machine's."""
    limit = f" of {_billions(rates.bytes_limit)}" if rates.bytes_limit else ""
    return (
        f"{_billions(rates.bytes)}{limit} GB/s ({byte_size(rates.data_bytes)}, in {rates.store}) "
        f"and {_billions(rates.operations)} of {_billions(rates.operations_limit)} GFLOP/s, "
        f"on {counted(rates.threads, 'thread')}."
    )


def about(loop: LoopTime) -> list[str]:
    """A loop's verdict, its rates and what bounds it."""
    sentences = loop.verdict, rates_text(loop.rates) if loop.rates else "", loop.bound
    return [each for each in sentences if each]
