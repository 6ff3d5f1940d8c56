"""Tapes a program from its start, so that `check` can search many of its frames.

Only the program's own Python knows what its next frame does, so it has to run again.
"""

from __future__ import annotations

from explorer.errors import RunError
from explorer.language.worlds import World
from explorer.programs.following import Follower
from explorer.programs.program_tape import key_of
from explorer.programs.repeats import last_repeat, start_of
from explorer.programs.taped_frames import TapedFrame
from explorer.sandbox import Launched
from explorer.tracing import Steps


class WholeFollower(Follower):
    """Keeps all the events since the program began, or last freed a tree."""

    most_events = 500_000

    def __init__(self, world: World, most_frames: int) -> None:
        self.was_full = False
        self._ends: list[int] = []  # Of each frame on the tape, among the events.
        super().__init__(world, most_frames)

    def forget(self) -> None:
        super().forget()
        self._ends = []

    def take_snapshot(self, is_needed: bool = False) -> None:
        if not self.events:
            super().take_snapshot(is_needed)

    def keep_last_rounds(self) -> bool:
        return False

    def end_frame(self) -> None:
        self.catch_up()
        self._ends.append(len(self.events))

    def when_full(self) -> None:
        self.was_full = True
        self._stop()

    def steps(self, name: str, error: BaseException | None) -> Steps:
        """What it has taped, up to the end of the last frame or round that was asked for."""
        self.catch_up()
        ends = self._ends if self.has_window else self._ends_of_rounds()
        wanted = int(self.most_frames) - (self.frames - len(self._ends))
        if len(ends) >= wanted:
            ends, error = ends[:wanted], None
        elif self.was_full:
            raise RunError(
                f"only {len(ends):,} steps of `{name}` can be kept: they have {self.most_events:,} "
                "launches and writes, or 512 MB of arrays",
                help="ask for fewer `steps`, or run it at a smaller size",
            )
        elif error or not ends:
            ends = [*ends, len(self.events)]
        events = self.events[: ends[-1]]
        frame = TapedFrame(events, self._snapshot, first_arrays=self.first_arrays, failure=error)
        if not frame.launches:
            raise RunError(f"`{name}` has no step: it launched no kernel when it was run again")
        starts = [0]
        for begin, end in zip([0, *ends], ends[:-1], strict=False):
            starts.append(starts[-1] + sum(isinstance(e, Launched) for e in events[begin:end]))
        word, first = "frame" if self.has_window else "round", 1 + self.frames - len(self._ends)
        return Steps(frame.record(), starts, error, word, first, f"`{name}`, run again")

    def _ends_of_rounds(self) -> list[int]:
        """What came before the first round is part of it, and what follows the last is too."""
        launches = [(n, e) for n, e in enumerate(self.events) if isinstance(e, Launched)]
        keys = [key_of(event.source) for _, event in launches]
        if (run := last_repeat(keys)) is None:
            return []
        lasts = range(start_of(keys, run) + run.length - 1, run.start + run.length, run.length)
        return [*(launches[last][0] + 1 for last in lasts[:-1]), len(self.events)]
