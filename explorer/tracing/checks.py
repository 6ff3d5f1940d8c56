"""`check`: searches the whole of a step, or of many, for races, NaNs and wild indices."""

from __future__ import annotations

import bisect
import contextlib
import math
import numbers
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from explorer.display import Displayable
from explorer.errors import ArgumentError, RunError
from explorer.runtime.diversions import entered
from explorer.sandbox import Launched, Recording, Replay, Tape, callable_step, recording_of
from explorer.tracing.access_recorder import Batch, Recorder, Stop
from explorer.tracing.cache_levels import machine_levels
from explorer.tracing.searches.by_line import BoundsSearch, InactiveSearch
from explorer.tracing.searches.findings import (
    Finding,
    InactiveReads,
    NotFinite,
    OlderNaN,
    OutOfBoundsLines,
    Races,
)
from explorer.tracing.searches.not_finite import NumberSearch
from explorer.tracing.searches.races import RaceSearch
from explorer.tracing.traces import Revisits, run_to_failure


@dataclass(repr=False)
class Check(Displayable):
    """What was found in some `steps`, which made so many `launches` and `accesses`.

    `first_nan` is the first NaN or infinity that was made from finite values. If that was thrown
    away, `first_stored_nan` is another. `older_nan` is one that was there already. If there is an
    `error`, the search ended there.
    """

    steps: int
    launches: int
    launches_left: int  # Those that there was no time for, if the search was given a limit.
    accesses: int
    races: Races
    out_of_bounds: OutOfBoundsLines
    inactive_reads: InactiveReads
    first_nan: NotFinite | None
    first_stored_nan: NotFinite | None
    older_nan: OlderNaN | None
    error: Exception | None
    unsearched: Sequence[str]  # The kernels of loaded modules, which are compiled already.

    @property
    def findings(self) -> list[Finding]:
        """All of them, the gravest first."""
        thrown_away = self.first_nan if self.first_nan is not self.first_stored_nan else None
        races = sorted(self.races, key=lambda race: race.harmless)
        every = [self.older_nan, self.first_stored_nan, *self.out_of_bounds, *races, thrown_away]
        return [each for each in (*every, *self.inactive_reads) if each is not None]

    def timeline(self) -> Any:
        """A widget that opens at the gravest finding, and leads to each of the others."""
        if not self.findings:
            raise ArgumentError(
                "nothing was found", help="`ex.trace(step).timeline()` shows a step"
            )
        return self.findings[0].timeline()

    def to_pandas(self) -> Any:
        """A `DataFrame` with a row for each finding. It needs pandas."""
        import pandas

        rows = [(type(each).__name__, each.moment, each.sentence) for each in self.findings]
        return pandas.DataFrame(rows, columns=["kind", "access", "text"])


def check(step: Any, /, *args: Any, steps: int = 1, **keywords: Any) -> Check:
    """Run `step(*args, **keywords)` so many times on copies, and search every access for a bug.

    It finds races, the first NaN or infinity, indices out of bounds and reads of inactive cells.
    """
    if not isinstance(steps, numbers.Integral) or steps < 1:
        raise ArgumentError(f"`steps` is a whole number from 1, not {steps!r}")
    return search(Steps(step, int(steps), *args, **keywords))


def search(taped: Steps, seconds: float = math.inf) -> Check:
    """Search steps that have been recorded, for about so long at the most."""
    deadline, is_whole = time.monotonic() + seconds, True
    with contextlib.closing(Replay(taped.recording)) as replay:

        def listen(batch: Batch) -> None:
            nonlocal is_whole
            for each in (races, bounds, inactive, not_finite):
                each.listen(batch)
            if time.monotonic() > deadline:
                is_whole = False
                raise Stop

        replay.sandbox.skips_wild = True
        recorder = Recorder(replay, listen, with_notes=True)
        races, not_finite = RaceSearch(recorder), NumberSearch(recorder)
        bounds, inactive = BoundsSearch(recorder), InactiveSearch(recorder)
        error = run_to_failure(recorder) or taped.error or taped.recording.error
        launched = taped.recording.launches[: recorder.launches]
        found = Check(
            taped.step_of(max(recorder.launches - 1, 0)),
            recorder.launches,
            0 if is_whole else len(taped.recording.launches) - recorder.launches,
            recorder.accesses,
            Races(races.races()),
            OutOfBoundsLines(bounds.found()),
            InactiveReads(inactive.found()),
            not_finite.first,
            not_finite.stored,
            not_finite.older,
            error,
            list(dict.fromkeys(each.kernel for each in launched if not each.is_translated)),
        )
    for each in filter(None, (found.first_nan, found.first_stored_nan)):
        each.step = taped.step_of(each.launch)
    Revisits(taped.recording, found.findings, machine_levels(), with_notes=True).connect()
    return found


class Steps:
    """A `recording` of a step done several times, up to any `error` in its Python."""

    def __init__(self, step: Any, times: int, /, *args: Any, **keywords: Any) -> None:
        self.error: Exception | None = None
        self._starts: list[int] = []  # Of each step, among the launches.
        if hasattr(type(step), "as_functions") and times > 1:  # A program goes on from its end.
            step = next(iter(step.as_functions()), step)
        if isinstance(step, Recording) or hasattr(type(step), "__recording__"):
            once = recording_of(step, args, keywords, "check")
            self.recording = replace(once, events=[*once.events] * (1 if once.error else times))
            self._starts = [len(once.launches) * number for number in range(times)]
        else:
            given = (callable_step(step, "check"), args, keywords, times)
            self.recording = recording_of(self._repeat, given, {}, "check")

    def _repeat(
        self, step: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any], times: int
    ) -> None:
        tape = entered.get()[-1]
        assert isinstance(tape, Tape) and tape.checkpoint
        tape.checkpoint.start_from([step, args, keywords])
        tape.skips_wild = True  # So that the step goes on to its other wild lines.
        launches = 0
        for _ in range(times):
            self._starts.append(launches)
            before = len(tape.events)
            try:
                step(*args, **keywords)
            except Exception as error:
                # A NaN often makes Python fail. What led up to it is still worth searching.
                has_launched = any(isinstance(each, Launched) for each in tape.events)
                if isinstance(error, RunError | ArgumentError) or not has_launched:
                    raise
                self.error = error
                return
            launches += sum(isinstance(each, Launched) for each in tape.events[before:])

    def step_of(self, launch: int) -> int:
        return bisect.bisect_right(self._starts, launch)
