"""`ProgramTape`: tapes a program as it runs on its own data, and keeps its last frame."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from explorer.kernels import Launch, Source, Translated
from explorer.kernels.arguments import Call
from explorer.kernels.timings import off_the_clock
from explorer.language.worlds import World
from explorer.programs.rounds import Rounds
from explorer.programs.swaps import Swaps
from explorer.programs.taped_frames import Snapshot, TapedFrame
from explorer.runtime.diversions import outside
from explorer.runtime.state import runtime
from explorer.sandbox import Launched, Tape

_MOST_BYTES = 1 << 29
# Snapshots take no more than this share of a program's time.
_SHARE_FOR_COPYING = 0.1


def key_of(source: Source) -> Hashable:
    """What makes two launches the same step of a loop, even if their buffers have been swapped."""
    return source.kernel if isinstance(source, Translated) else source


class ProgramTape(Tape):
    """Its `events` are those since the last snapshot."""

    is_experiment = checks_bounds = False
    most_events = 40_000

    def __init__(self, world: World) -> None:
        super().__init__(None)
        self.world, self.random_state = world, runtime.random_state
        self._next_snapshot = 0.0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.rounds, self._epoch, self._kept = Rounds(), self.world.epoch, TapedFrame()
        self._begin(Snapshot({}, runtime.random_state.value), None)

    def _begin(self, snapshot: Snapshot | None, swaps: Swaps | None) -> None:
        self.forget()
        self._snapshot, self._swaps, self._generation = snapshot, swaps, runtime.generation
        self._bytes = 0
        self._frame_start: int | None = 0  # None if the frame began before the tape did.

    @off_the_clock
    def take_snapshot(self, is_needed: bool = False) -> None:
        """Begin the tape again from a copy of the fields, if there is time and room for one."""
        began = time.monotonic()
        if is_needed or began > self._next_snapshot:
            if snapshot := outside(Snapshot.now):
                self._begin(snapshot, Swaps())
            self._next_snapshot = began + (time.monotonic() - began) / _SHARE_FOR_COPYING

    # Keeping frames

    @off_the_clock
    def end_frame(self) -> None:
        """Keep the frame that has just ended or, if that was too long, its last round."""
        self.stop_clock()
        self.catch_up()
        if self._frame_start is None:
            self.keep_last_rounds()
        else:
            self._keep(self._frame_start, len(self.events))
        self._frame_start = len(self.events)

    def keep_last_rounds(self) -> bool:
        """Whether the tape has a whole one."""
        self.catch_up()
        rounds = self._last_rounds()
        for each in rounds:
            self._keep(each.start, each.stop)
        return bool(rounds)

    def _last_rounds(self) -> list[range]:
        """The positions of their events. Each has the writes that led up to its launches."""
        after = [0, *(n + 1 for n, each in enumerate(self.events) if isinstance(each, Launched))]
        rounds = self.rounds.last(within=len(after) - 1)
        return [range(after[each.start], after[each.stop]) for each in rounds]

    def _frame_of(self, start: int, end: int) -> TapedFrame:
        swapped = self._swaps.between(start, end) if self._swaps else None
        earlier = [*self._kept.earlier[-1:], self._kept.events] if self._kept.events else []
        lead_in, arrays = self.events[:start], list(self.first_arrays)
        return TapedFrame(self.events[start:end], self._snapshot, lead_in, arrays, swapped, earlier)

    def _keep(self, start: int, end: int) -> None:
        """An earlier frame whose values are known is worth more than a later one without."""
        frame = self._frame_of(start, end)
        if frame.launches and (frame.snapshot or not self._kept.snapshot):
            self._kept = frame

    def last_frame(self, has_frames: bool, failure: BaseException | None) -> TapedFrame:
        """The frame that failed, or else the last whole one, or else the last round of launches."""
        self.catch_up()
        errors = [each.error for each in self.events if isinstance(each, Launched)]
        if failure and failure in errors:
            start = self._frame_start if has_frames else None
            if start is None:
                ends = [each.stop for each in self._last_rounds() if each.stop < len(self.events)]
                start = max(ends, default=0)
            return replace(self._frame_of(start, len(self.events)), failure=failure)
        if has_frames and self._kept.launches:
            return replace(self._kept, is_overtaken=self._frame_start != len(self.events))
        self.keep_last_rounds()
        return self._kept if self._kept.launches else self._frame_of(0, len(self.events))

    # What kernels and fields tell it

    def launch(self, source: Source, launch: Launch, call: Call) -> Any:
        if source.is_ours or not self.is_on:
            return super().launch(source, launch, call)
        self._make_room([array for _, array in call.arrays])
        launch.frame(call)  # A call that is refused is no launch.
        self.rounds.add(key_of(source))
        return super().launch(source, launch, call)

    @off_the_clock
    def write(self, action: partial[None]) -> None:
        if self.is_on and not self.is_writing:
            self._make_room(action.args)
        super().write(action)

    def catch_up(self) -> None:
        """Take in what the program's Python has done since the last event."""
        if self._epoch is not self.world.epoch:  # It has called `init`.
            self._start_afresh()
        if self._swaps:
            self._swaps.look(len(self.events))

    def _make_room(self, held: Sequence[Any]) -> None:
        """For an event that holds on to these."""
        self.catch_up()
        if len(self.events) > self.most_events or self._bytes > _MOST_BYTES:
            self.when_full()
        # What was done to a tree that has been destroyed since cannot be done again.
        if self._generation != runtime.generation:
            self._begin(None, None)
            self.take_snapshot(is_needed=True)
        self._bytes += sum(each.nbytes for each in held if isinstance(each, np.ndarray))

    def when_full(self) -> None:
        """Begin the tape again, even in the middle of a frame."""
        self.keep_last_rounds()
        self._begin(None, None)
        self.take_snapshot(is_needed=True)
        self._frame_start = None
