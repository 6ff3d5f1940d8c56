"""Follows a program as it runs: counts its frames and launches, and ends it after enough."""

from __future__ import annotations

import linecache
import math
import re
import sys
import weakref
from collections import Counter
from collections.abc import Callable, Hashable
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from explorer.fields import Leaf
from explorer.kernels import Launch, Source
from explorer.kernels.arguments import Call
from explorer.language.worlds import World
from explorer.programs.frames import Window
from explorer.programs.program_tape import ProgramTape, key_of
from explorer.programs.variables import frames_with_data, name_new_fields, running_frames

if TYPE_CHECKING:
    from PIL.Image import Image


class Enough(BaseException):
    """Ends a program from outside. It is no `Exception`, so that the program does not catch it."""


def _pass_bare_except(frame: FrameType, event: str, _: Any) -> Any:
    """Traces a frame as `Enough` unwinds it, and raises that again where it would be swallowed."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    if event == "line" and re.match(r"\s*except\s*(:|BaseException\b)", line):
        raise Enough
    return _pass_bare_except


class Follower(ProgramTape):
    """Raises `Enough` at the end of a frame, after so many frames or once it `is_due`."""

    def __init__(self, world: World, most_frames: int | None) -> None:
        super().__init__(world)
        self.most_frames = most_frames or math.inf
        self.is_due = self.has_window = False
        self.frames = 0
        self.picture: Image | None = None
        self.counts: Counter[Hashable] = Counter()  # Of the launches of each kernel.
        self.owners: list[FrameType] = []  # Of its data. A frame outlasts its function's return.
        self._launches_left: int | None = None  # In the last round.
        self._followers: weakref.WeakSet[Window] = weakref.WeakSet()
        self._leader: Callable[[], Window | None] = lambda: None

    @property
    def is_looping(self) -> bool:
        """Whether it has frames or rounds, at the end of one of which it can be stopped."""
        return self.frames > 0 or (not self.has_window and self.counts.total() > len(self.counts))

    # What windows tell it

    def window_opened(self) -> None:
        self.has_window = True

    def frame_finished(self, window: Window, picture: Image) -> None:
        """Of several windows, the first that is still open says where frames end."""
        leader = self._leader()
        if leader and leader is not window and leader.is_running and self._follows(window):
            return
        self._leader, self._followers = weakref.ref(window), weakref.WeakSet()
        self.frames, self.picture = self.frames + 1, picture
        self.end_frame()
        if self.is_due or self.frames >= self.most_frames:
            self._stop()
        self.take_snapshot(is_needed=self.frames + 1 == self.most_frames)

    def _follows(self, window: Window) -> bool:
        """One that is shown twice with no frame of the first between has taken over from it."""
        is_first_time = window not in self._followers
        self._followers.add(window)
        return is_first_time

    def _stop(self) -> NoReturn:
        sys.settrace(lambda *_: None)
        for frame in running_frames():
            frame.f_trace = _pass_bare_except
        raise Enough

    # What kernels and fields tell it

    def touch(self, leaf: Leaf) -> Leaf:
        if leaf.pending and self.is_on:
            name_new_fields()
        return super().touch(leaf)

    def instances(self, key: Hashable) -> dict[Hashable, Any]:
        if key not in self._instances and self.is_on:  # A kernel is about to be translated.
            name_new_fields()
        return super().instances(key)

    def launch(self, source: Source, launch: Launch, call: Call) -> Any:
        if not source.is_ours and self.is_on:
            self.catch_up()
            if key_of(source) not in self.counts:
                self.owners, self._launches_left = frames_with_data() or self.owners, None
                self.rounds.unsettle()
            elif not self.has_window:
                self._count_rounds()
            self.counts[key_of(source)] += 1
        return super().launch(source, launch, call)

    def _count_rounds(self) -> None:
        """With no window there are no frames, so rounds of the same launches count instead."""
        if self._launches_left == 0:
            self._stop()
        if self._launches_left is None and (run := self.rounds.beginning_now(self.is_due)):
            is_last = self.is_due or run.times >= self.most_frames
            if self.keep_last_rounds() or is_last:
                self.take_snapshot(is_needed=is_last)
            self._launches_left = run.length if is_last else None
        if self._launches_left:
            self._launches_left -= 1
