"""Measures the arrangements that a search puts forward, and decides whether any is better."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from explorer.errors import AllocationError, RunError
from explorer.sandbox import NOISE, Arrangement, Contest, Recording, Replay, Stopwatch, Timing
from explorer.tuning.arranging import Design, is_plain, storages_used
from explorer.tuning.budget import Budget, Phase
from explorer.tuning.edits.editor import Edit
from explorer.tuning.profiles import likely_cause, profile
from explorer.tuning.progress import Progress
from explorer.tuning.results import Reference

# A smaller gain is no reason to change a program, and might not be there on another day.
WORTH_HAVING = 0.10
# A steady gain of this size is more than a machine's own ups and downs can make.
_BEYOND_DOUBT = 0.75
_FINALISTS = 4
_MOST_CONFIRMATIONS = 3
_TURNS_IN_FINAL, _TURNS_IN_CONFIRMATION = 60, 40


@dataclass(eq=False)
class Entry:
    """An arrangement that has been timed, and the `edit` that would give it to the program."""

    name: str
    design: Design
    arrangement: Arrangement
    time: Timing
    watch: Stopwatch | None = field(repr=False)  # It holds a copy of the data, so few are kept.
    edit: Edit = field(default_factory=Edit)
    is_checked: bool = False  # Whether its results were seen to be right.

    @property
    def burden(self) -> tuple[bool, tuple[int, int]]:
        """What decides a tie: a plain layout wins, and then the smaller edit."""
        return not is_plain(self.design), self.edit.size


class Tournament:
    """It starts with the `current` layout as its only entry, and has an answer at any moment."""

    def __init__(self, recording: Recording, budget: Budget, progress: Progress) -> None:
        self.recording = recording
        self.budget = budget
        self.notes: list[str] = []
        self.cause = ""  # Why the current layout is slower than the best.
        self.untried = ""  # Why there is nothing to try, if that is so.
        self._progress = progress
        self._winner: Entry | None = None

        progress(0, "measuring the current layout")
        self.used = storages_used(recording, "tune")
        self.replay = Replay(recording)
        self.reference = Reference(self.replay)
        watch = Stopwatch(self.replay)
        watch.round(budget.turn, at_least=1)
        as_it_is: Arrangement = {(storage,): storage.tree for storage in self.used}
        self.current = Entry("current", (), as_it_is, watch.timing, watch, is_checked=True)
        self.entries = [self.current]
        self._seconds_for_entry = 3 * watch.timing.median
        budget.restart()  # Or a program that is slow to record and compile would leave no time.

    def close(self) -> None:
        for entry in self.entries:
            if entry.watch:
                entry.watch.replay.close()

    def leaders(self) -> list[Entry]:
        """The entries, the fastest first."""
        return sorted(self.entries, key=lambda entry: entry.time.median)

    def best(self) -> Entry:
        """The fastest entry whose results are right, if its gain holds, or else the current one."""
        best = self._winner or next(entry for entry in self.leaders() if entry.is_checked)
        return best if best.time.stays_ahead(self.current.time, WORTH_HAVING) else self.current

    def favourite(self) -> Entry:
        """The entry that would win if the times so far were final."""
        found = self._preferred([entry for entry in self.entries if entry.watch])[0]
        return found if self._gain(found) > WORTH_HAVING else self.current

    def tell(self, text: str) -> None:
        """Report progress."""
        gain = self._gain(self.leaders()[0])
        so_far = f"; best so far {1 + gain:.1f}× as fast" if gain > WORTH_HAVING else ""
        self._progress(self.budget.share_spent, text + so_far)

    def _gain(self, entry: Entry) -> float:
        return self.current.time.median / entry.time.median - 1

    # Entering

    def has_time(self, phase: Phase) -> bool:
        """Whether one more entry could be measured before a phase is over."""
        return self.budget.left(phase) >= self._seconds_for_entry

    def enter(self, name: str, design: Design, arrangement: Arrangement, edit: Edit) -> None:
        """Time an arrangement briefly. Its results are checked only if it takes the lead."""
        self.tell(f"trying {name}")
        watch, began = Stopwatch(Replay(self.recording, arrangement)), time.perf_counter()
        try:
            watch.round(self.budget.turn)
            self._seconds_for_entry = max(self._seconds_for_entry / 2, time.perf_counter() - began)
            entry = Entry(name, design, arrangement, watch.timing, watch, edit)
            if entry.time.median > self.leaders()[0].time.median or self._is_right(entry):
                self.entries.append(entry)
        except AllocationError:
            self.notes.append(f"The layout with {name} was left out: there is no memory for it.")
        except RunError as error:
            self.notes.append(f"The layout with {name} was left out: {error.message}.")
        self._keep_only_finalists()

    def _keep_only_finalists(self) -> None:
        leaders = self.leaders()
        # Those that would win a tie stay in too: the best plain one, and the simplest near the top.
        others = [entry for entry in leaders if entry.watch and entry is not self.current]
        plain = [entry for entry in others if is_plain(entry.design)]
        kept = [self.current, *plain[:1], *self._preferred(others)[:1]]
        for entry in leaders[_FINALISTS:]:
            if entry not in kept:
                entry.watch = None

    def _preferred(self, entries: list[Entry]) -> list[Entry]:
        """Those that tie with the fastest, the simplest first, and then the others by time."""
        ordered = sorted(entries, key=lambda entry: entry.time.median)

        def gains(entry: Entry) -> bool:
            return entry.time.stays_ahead(self.current.time, WORTH_HAVING)

        # To tie is not enough if the fastest has a gain to claim and this one has not.
        ties = [
            entry
            for entry in ordered
            if not ordered[0].time.beats(entry.time) and (gains(entry) or not gains(ordered[0]))
        ]
        ties.sort(key=lambda entry: entry.burden)
        return ties + [entry for entry in ordered if entry not in ties]

    def _is_right(self, entry: Entry) -> bool:
        if not entry.is_checked and entry.watch:
            if difference := self.reference.check(entry.watch.replay):
                self.notes.append(f"The layout with {entry.name} was left out: {difference}.")
                return False
            entry.is_checked = True
        return entry.is_checked

    # Deciding

    def decide(self) -> None:
        """Race the best few, then see whether the winner's gain holds, and why it is there."""
        self._winner = winner = self._final()
        if winner and self._gain(winner) > NOISE:
            self._confirm(winner)
            if self.best() is winner:
                self._explain(winner)

    def _final(self) -> Entry | None:
        finalists = [each for each in self.leaders() if each.watch and each is not self.current]
        if not finalists:
            return None
        self.tell("measuring the best again")
        racing = [self.current, *finalists]
        seconds = min(self.budget.left(Phase.RACING) / 2, _TURNS_IN_FINAL * self.budget.turn)
        self._record(racing, _contest(racing).race(seconds))
        while finalists:
            if self._is_right(entry := self._preferred(finalists)[0]):
                return entry
            self.entries.remove(entry)
            finalists.remove(entry)
        return None

    def _confirm(self, winner: Entry) -> None:
        """The winner of a race was lucky in it, so the claim rests on races of its own.

        On a shared machine, one of two equal layouts can lead by a quarter for a second on end.
        So a modest gain is measured for longer than that.
        """
        self.tell("checking the gain")
        pair = [self.current, winner]
        contest = _contest(pair)
        for _ in range(_MOST_CONFIRMATIONS):
            seconds = min(self.budget.left(Phase.RACING), _TURNS_IN_CONFIRMATION * self.budget.turn)
            self._record(pair, contest.race(seconds))
            is_clear = winner.time.stays_ahead(self.current.time, _BEYOND_DOUBT)
            if is_clear or self._gain(winner) < WORTH_HAVING or not self.has_time(Phase.RACING):
                return

    def _record(self, racing: list[Entry], times: list[Timing]) -> None:
        # Rounds can be paired only with those of the same contest.
        for entry in self.entries:
            entry.time = entry.time._replace(rounds=())
        for entry, timing in zip(racing, times, strict=True):
            entry.time = timing

    def _explain(self, winner: Entry) -> None:
        seconds = min(self.budget.left(Phase.EXPLAINING) / 4, 1)
        if winner.watch and seconds > self.budget.turn:
            self.tell("looking for the cause")
            slow = profile(self.replay, seconds)
            self.cause = likely_cause(slow, profile(winner.watch.replay, seconds))


def _contest(entries: list[Entry]) -> Contest:
    return Contest([entry.watch for entry in entries if entry.watch])
