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
from explorer.sandbox import Recording, Replay, Stopwatch, Timing, recording_of, with_start
from explorer.tracing.access_recorder import Batch, Point, Recorder, Stop
from explorer.tracing.cache import CacheModel
from explorer.tracing.cache_levels import Level, checked_levels, machine_levels
from explorer.tracing.history import History, history
from explorer.tracing.log import KINDS, Log
from explorer.tracing.searches.by_line import InactiveSearch
from explorer.tracing.searches.findings import Finding, InactiveRead, InactiveReads, Race, Races
from explorer.tracing.searches.races import RaceSearch

LIMIT, MAX_LIMIT = 1_000_000, 20_000_000
_SECONDS_OF_TIMING = 0.05
_BEFORE_A_FINDING, _AFTER_A_FINDING = 400_000, 100_000  # Accesses that its timeline has.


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
    """What a step did. All but its list of accesses cover the whole step, even if that `is_cut`.

    `error` is why a kernel stopped, if one did; the trace then ends there.
    """

    def __init__(
        self,
        log: Log,
        counts: dict[str, int],
        cache: CacheReport,
        error: RunError | None,
        findings: Sequence[Finding],
        is_excerpt: bool = False,
    ) -> None:
        self.log = log
        self.counts = counts
        self.cache = cache
        self.error = error
        self.findings = findings
        self.is_excerpt = is_excerpt  # If so, even its counts are of the accesses around a finding.
        self.is_cut = is_excerpt or len(log) < sum(counts.values())

    @cached_property
    def accesses(self) -> Array:
        """A structured array with a row for each access, in order."""
        return self.log.structured()

    @cached_property
    def races(self) -> Races:
        """The pairs of lines by which two iterations touch one cell, where the order can matter."""
        return Races(each for each in self.findings if isinstance(each, Race))

    @cached_property
    def inactive_reads(self) -> InactiveReads:
        """The lines that read cells which were not active, and so got zero."""
        return InactiveReads(each for each in self.findings if isinstance(each, InactiveRead))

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
    levels = machine_levels() if cache is None else checked_levels(cache)
    recording = recording_of(step, args, keywords, "trace")
    with contextlib.closing(Replay(recording)) as replay:

        def listen(batch: Batch) -> None:
            for listener in (listing, races, inactive):
                listener.listen(batch)

        recorder = Recorder(replay, listen)
        listing = _Listing(recorder, levels, int(limit))
        races, inactive = RaceSearch(recorder), InactiveSearch(recorder)
        error = run_to_failure(recorder) or recording.error
        findings = [*races.races(), *inactive.found()]
        traced = listing.as_trace(error, findings, None if error else _time_of(replay))
    Revisits(recording, findings, levels, known=traced).connect()
    return traced


def run_to_failure(recorder: Recorder) -> RunError | None:
    """Run it, and give the error if a kernel fails."""
    try:
        recorder.run()
    except RunError as raised:
        if recorder.replay.recording.error is None and not raised.span:
            raise  # It is no kernel's failure.
        return raised.with_traceback(None)
    return None


class _Listing:
    """Counts accesses and gives them to a cache model. It keeps them while it has `room`."""

    def __init__(self, recorder: Recorder, levels: Sequence[Level], room: int) -> None:
        self.recorder, self.model, self.room = recorder, CacheModel(levels), room
        self._kept: list[tuple[Batch, Array]] = []

    def listen(self, batch: Batch) -> None:
        rows, room = batch.rows, self.room
        missed = self.model.feed(rows[:, Word.PROBE], rows[:, Word.ADDRESS], self.recorder.widths)
        if room:
            self._kept.append((batch._replace(rows=rows[:room].copy(), notes=None), missed[:room]))
            self.room -= len(rows[:room])

    def as_trace(
        self,
        error: RunError | None,
        findings: Sequence[Finding],
        time: Timing | None,
        is_excerpt: bool = False,
    ) -> Trace:
        points, counts = self.recorder.points, Counter(dict.fromkeys(KINDS, 0))
        for point, count in zip(points, self.model.accesses, strict=False):
            counts[point.kind] += int(count)
        log, report = (
            Log(points, self.recorder.loops, self._kept),
            _report(self.model, points, time),
        )
        return Trace(log, dict(counts), report, error, findings, is_excerpt)


class Revisits:
    """Lets findings open the timeline. Beyond what a `known` trace lists, that takes a replay."""

    def __init__(
        self,
        recording: Recording,
        findings: Sequence[Finding],
        levels: Sequence[Level],
        with_notes: bool = False,
        known: Trace | None = None,
    ) -> None:
        self.findings, self.levels, self.with_notes, self.known = (
            findings,
            levels,
            with_notes,
            known,
        )
        needs_replay = any(not self._is_known(each.moment) for each in findings)
        self.recording = with_start(recording) if needs_replay else None

    def connect(self) -> None:
        for finding in self.findings:
            finding.trace_around = self._trace_around

    def _is_known(self, position: int) -> bool:
        return self.known is not None and self.known.log.has(position)

    def _trace_around(self, position: int) -> Trace:
        if self.known and self._is_known(position):
            return self.known
        assert self.recording
        begin, end = max(position - _BEFORE_A_FINDING, 0), position + _AFTER_A_FINDING

        def listen(batch: Batch) -> None:
            skipped = max(begin - batch.start, 0)
            if len(rows := batch.rows[skipped : end - batch.start]):
                listing.listen(batch._replace(rows=rows, start=batch.start + skipped))
            if recorder.accesses >= end:
                raise Stop

        with contextlib.closing(Replay(self.recording)) as replay:
            # It is the same code as found them, so it rounds and branches in the same way.
            replay.sandbox.skips_wild = self.with_notes
            recorder = Recorder(replay, listen, self.with_notes)
            listing = _Listing(recorder, self.levels, end - begin)
            error = run_to_failure(recorder)
        is_excerpt = begin > 0 or recorder.accesses >= end
        return listing.as_trace(error, self.findings, None, is_excerpt)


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
