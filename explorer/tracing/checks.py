"""`check`: searches the whole of a step, or of many, for races, NaNs and wild indices."""

from __future__ import annotations

import contextlib
import math
import numbers
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from explorer.display import Displayable
from explorer.errors import ArgumentError
from explorer.sandbox import Replay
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
from explorer.tracing.steps import Steps, steps_of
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
    error: BaseException | None
    unsearched: Sequence[str]  # The kernels of loaded modules, which are compiled already.
    covers: str  # Such as "3 steps", or "frame 30 of `main.py`".
    last_step: str  # Such as "step 3".

    @property
    def findings(self) -> list[Finding]:
        """All of them, the gravest first."""
        thrown_away = self.first_nan if self.first_nan is not self.first_stored_nan else None
        grave = [self.older_nan, self.first_stored_nan, *self.out_of_bounds, *self.races]
        return [each for each in (*grave, thrown_away, *self.inactive_reads) if each is not None]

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
    return search(steps_of(step, int(steps), *args, **keywords))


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
        steps = taped.step_of(recorder.launches - 1)
        if is_whole and error and error is taped.error:  # It may have failed before any launch.
            steps = len(taped.starts)
        found = Check(
            steps,
            recorder.launches,
            0 if is_whole else len(taped.recording.launches) - recorder.launches,
            recorder.accesses,
            Races(sorted(races.races(), key=lambda race: race.harmless)),
            OutOfBoundsLines(bounds.found()),
            InactiveReads(inactive.found()),
            not_finite.first,
            not_finite.stored,
            not_finite.older,
            error,
            list(dict.fromkeys(each.kernel for each in launched if not each.is_translated)),
            taped.span_of(steps),
            taped.name_of(steps),
        )
    for each in filter(None, (found.first_nan, found.first_stored_nan)):
        each.step = taped.step_of(each.launch)
        each.when = taped.name_of(each.step)
    if found.older_nan and taped.of and taped.first > 1:
        found.older_nan.remedy = f"`ex.check(program, steps={taped.first})` searches from its start"
    Revisits(taped.recording, found.findings, machine_levels(), with_notes=True).connect()
    return found
