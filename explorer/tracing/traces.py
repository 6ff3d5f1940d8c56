"""`trace`: every access that a step's kernels make, and what a cache would make of them."""

from __future__ import annotations

import contextlib
import numbers
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.display import Displayable, widget_of
from explorer.errors import ArgumentError, RunError
from explorer.passes.instrument import Word
from explorer.runtime.memory import Array
from explorer.sandbox import Recording, Replay, Stopwatch, Timing, recording_of
from explorer.tracing.access_recorder import Batch, Point, Recorder
from explorer.tracing.cache import CacheModel
from explorer.tracing.cache_levels import Level, checked_levels, machine_levels
from explorer.tracing.findings import InactiveReads, Races, inactive_reads, races
from explorer.tracing.history import History, history
from explorer.tracing.log import KINDS, Log

LIMIT, MAX_LIMIT = 1_000_000, 20_000_000
_SECONDS_OF_TIMING = 0.05


class Tally(NamedTuple):
    """Accesses, and their misses at each level."""

    accesses: int
    misses: tuple[int, ...]


class SourceLine(NamedTuple):
    """A line of a kernel, or of a function that it calls."""

    function: str
    number: int
    text: str


@dataclass(frozen=True, repr=False)
class CacheReport(Displayable):
    """What the cache model counted over a whole step, and the `time` that it really takes.

    `useful_bytes` is how much of a line is used, on average, each time the first level fetches it.
    """

    levels: tuple[Level, ...]
    accesses: int
    misses: tuple[int, ...]
    lines_touched: int
    useful_bytes: float
    by_field: dict[str, Tally]
    by_line: dict[SourceLine, Tally]
    time: Timing | None


class Trace(Displayable):
    """What a step did. `counts` and `cache` cover all of it, even if the list `is_cut`.

    `error` is why a kernel stopped, if one did; the trace then ends there.
    """

    def __init__(
        self, log: Log, counts: dict[str, int], cache: CacheReport, error: RunError | None
    ) -> None:
        self.log = log
        self.counts = counts
        self.cache = cache
        self.error = error
        self.is_cut = len(log) < sum(counts.values())

    @cached_property
    def accesses(self) -> Array:
        """A structured array with a row for each access, in order."""
        return self.log.structured()

    @cached_property
    def races(self) -> Races:
        """Cells that one iteration writes and another touches, or one updates and another reads."""
        return Races(races(self.log), self.is_cut)

    @cached_property
    def inactive_reads(self) -> InactiveReads:
        """The lines that read cells which were not active, and so got zero."""
        return InactiveReads(inactive_reads(self.log), self.is_cut)

    def history(self, field: Any, index: Any = ()) -> History:
        """All that happened to one element, and to the sparse blocks that hold it."""
        return history(self.log, field, index, self.is_cut)

    def timeline(self) -> Any:
        """A widget in which to step through the trace, both ways."""
        return widget_of(self)


def trace(
    step: Callable[..., Any] | Recording,
    *args: Any,
    limit: int = LIMIT,
    cache: Sequence[Sequence[int]] | None = None,
    **keywords: Any,
) -> Trace:
    """Run `step(*args, **keywords)` once on copies, and list every access that its kernels make.

    The first `limit` accesses are listed. `cache` has (bytes, ways, bytes in a line) for each level
    of the cache model; without it the model is of this machine.
    """
    if not isinstance(limit, numbers.Integral) or not 0 <= limit <= MAX_LIMIT:
        raise ArgumentError(f"`limit` is a whole number from 0 to {MAX_LIMIT:,}, not {limit!r}")
    model = CacheModel(machine_levels() if cache is None else checked_levels(cache))
    recording = recording_of(step, args, keywords, "trace")
    kept: list[tuple[Batch, Array]] = []
    room = int(limit)

    def listen(batch: Batch) -> None:
        nonlocal room
        rows = batch.rows
        missed = model.feed(rows[:, Word.PROBE], rows[:, Word.ADDRESS], recorder.widths)
        if room:
            kept.append((batch._replace(rows=rows[:room].copy()), missed[:room]))
            room -= len(rows[:room])

    error, time = recording.error, None
    with contextlib.closing(Replay(recording)) as replay:
        recorder = Recorder(replay, listen)
        try:
            recorder.run()
        except RunError as raised:
            if error is None and not raised.span:
                raise  # It is no kernel's failure.
            error = raised.with_traceback(None)
        if error is None:
            time = _time_of(replay)

    counts: Counter[str] = Counter(dict.fromkeys(KINDS, 0))
    for point, count in zip(recorder.points, model.accesses, strict=False):
        counts[point.kind] += int(count)
    log = Log(recorder.points, recorder.loops, kept)
    return Trace(log, dict(counts), _report(model, recorder.points, time), error)


def _time_of(replay: Replay) -> Timing | None:
    watch = Stopwatch(replay)
    with contextlib.suppress(RunError):  # A race may make it fail on several threads.
        watch.round(_SECONDS_OF_TIMING, at_least=1)
        return watch.timing
    return None


def _report(model: CacheModel, points: Sequence[Point], time: Timing | None) -> CacheReport:
    def tallies(key: Callable[[Point], Hashable]) -> dict[Any, Tally]:
        sums: dict[Hashable, Any] = {}
        for point, count, misses in zip(points, model.accesses, model.misses, strict=False):
            if point.width and count:
                sums[key(point)] = sums.get(key(point), 0) + np.array([count, *misses])
        return {name: Tally(int(row[0]), tuple(row[1:].tolist())) for name, row in sums.items()}

    def line_of(point: Point) -> SourceLine:
        source, number = point.span.source, point.span.line
        return SourceLine(source.function, number, source.line(number).strip())

    by_field, misses = tallies(lambda point: point.subject.field), model.misses.sum(axis=0).tolist()
    return CacheReport(
        model.levels,
        sum(tally.accesses for tally in by_field.values()),
        tuple(misses),
        model.lines_touched,
        model.useful_bytes / max(misses[0], 1),
        by_field,
        tallies(line_of),
        time,
    )
