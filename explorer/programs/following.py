"""Follows a program as it runs on its own data: counts its frames, and keeps the last one."""

from __future__ import annotations

import linecache
import re
import sys
import time
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from explorer.fields import Leaf
from explorer.kernels import Launch, Source, Translated
from explorer.kernels.arguments import Call
from explorer.programs.frames import Window
from explorer.programs.repeats import last_repeat
from explorer.programs.swaps import Swaps
from explorer.programs.taped_frames import Beginning, Event, TapedFrame
from explorer.programs.variables import name_new_fields, running_frames
from explorer.runtime.diversions import outside
from explorer.runtime.state import runtime
from explorer.sandbox import Launched, Tape

if TYPE_CHECKING:
    from PIL.Image import Image

# What is kept of a frame that goes on and on, or of a program that has no frames.
_MOST_EVENTS, _MOST_BYTES = 40_000, 1 << 29
# Copies of the values at the start of frames take no more than this share of a program's time.
_SHARE_FOR_COPYING = 0.1
# A program with no window is in its main loop once it has launched nothing new for this long.
_SECONDS_TO_SETTLE = 2.0


class Enough(BaseException):
    """Ends a program from outside. It is no `Exception`, so that the program does not catch it."""


def _pass_bare_except(frame: FrameType, event: str, _: Any) -> Any:
    """Traces a frame as `Enough` unwinds it, and raises that again where it would be swallowed."""
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    if event == "line" and re.match(r"\s*except\s*(:|BaseException\b)", line):
        raise Enough
    return _pass_bare_except


def _key_of(source: Source) -> Hashable:
    """What makes two launches the same step of a loop, even if their buffers have been swapped."""
    return source.kernel if isinstance(source, Translated) else source


def _keys_of(events: Sequence[Event]) -> list[Hashable]:
    return [_key_of(event.source) for event in events if isinstance(event, Launched)]


class Follower(Tape):
    """Raises `Enough` at the end of a frame, after so many frames or once it `is_due`."""

    is_experiment = checks_bounds = False

    def __init__(self, most_frames: int | None) -> None:
        super().__init__(None)
        self.random_state = runtime.random_state
        self.most_frames = most_frames
        self.is_due = self.has_window = False
        self.frames = 0
        self.picture: Image | None = None
        self.counts: Counter[Hashable] = Counter()  # Of the launches of each kernel.
        self._frame = TapedFrame()  # The last whole one that launched anything.
        self._epoch = runtime.epoch
        self._next_copy = 0.0
        self._next_look = time.monotonic() + _SECONDS_TO_SETTLE
        self._launches_left: int | None = None
        self._is_last = False
        self._followers: weakref.WeakSet[Window] = weakref.WeakSet()
        self._before: list[Event] = []
        self._leader: Callable[[], Window | None] = lambda: None
        self._round_to_keep = 0  # Its length, until it has begun.
        self._begin(Beginning({}, runtime.random_state.value))

    # What windows tell it

    def window_opened(self) -> None:
        self.has_window = True

    def frame_finished(self, window: Window, picture: Image) -> None:
        """Of several windows, the first that is still open says where frames end."""
        leader = self._leader()
        if leader and leader is not window and leader.is_running and self._follows(window):
            return
        self._leader, self._followers = weakref.ref(window), weakref.WeakSet()
        self._forget_freed()
        self.frames, self.picture = self.frames + 1, picture
        was_last = self._is_last or (self.is_due and self._beginning is not None)
        self._end_frame()
        if was_last or self.frames >= (self.most_frames or np.inf):
            self._stop()
        is_last = self.is_due or self.frames + 1 == self.most_frames
        if is_last or time.monotonic() > self._next_copy:
            self._begin_with_copy()
        self._is_last = is_last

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

    def _begin(self, beginning: Beginning | None) -> None:
        self.forget()
        self._beginning, self._is_whole, self._is_last, self._bytes = beginning, True, False, 0
        self._swaps = Swaps() if beginning and beginning.copies else None

    def _begin_with_copy(self) -> None:
        began = time.monotonic()
        self._begin(outside(Beginning.now))
        self._next_copy = began + (time.monotonic() - began) / _SHARE_FOR_COPYING

    def _as_taped(self) -> TapedFrame:
        if self._swaps:
            self._swaps.finish(len(self.events))
        if self._is_whole:
            swaps, before = self._swaps, self._before
            return TapedFrame(self.events, self._beginning, self.first_arrays, swaps, before)
        return TapedFrame(_last_round(self.events), None, self.first_arrays)

    def _end_frame(self) -> None:
        """An earlier frame whose beginning is known is worth more than this one without."""
        frame = self._as_taped()
        if frame.launches and (frame.beginning or not self._frame.beginning):
            self._frame = frame
        self._before = list(frame.events)
        self._begin(None)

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
        if source.is_ours or not self.is_on:
            return super().launch(source, launch, call)
        self._forget_freed()
        key = _key_of(source)
        if not self.has_window:
            self._stop_between_rounds(is_new=key not in self.counts)
        self.counts[key] += 1
        self._before_event([array for _, array in call.arrays])
        return super().launch(source, launch, call)

    def write(self, action: partial[None]) -> None:
        self._forget_freed()
        self._before_event(action.args)
        super().write(action)

    def _stop_between_rounds(self, is_new: bool) -> None:
        """With no window there are no frames, so rounds of the same launches count instead."""
        now = time.monotonic()
        if is_new:
            self._next_look, self._launches_left = now + _SECONDS_TO_SETTLE, None
        elif self._launches_left is None and (self.is_due or now > self._next_look):
            self._next_look = now + _SECONDS_TO_SETTLE
            keys = _keys_of(self.events)
            run = last_repeat(keys, most_after=0) if self.is_due or self.most_frames else None
            if run and (self.is_due or run.times >= (self.most_frames or 0)):
                self._launches_left = (_start_of_rounds(keys, run.length) - len(keys)) % run.length
                self._round_to_keep = run.length
        if self._launches_left == 0 and self._round_to_keep:  # One more, from values that are kept.
            self._before = _last_round(self.events)
            self._begin_with_copy()
            self._launches_left, self._round_to_keep = self._round_to_keep, 0
        elif self._launches_left == 0:
            self._end_frame()
            self._stop()
        if self._launches_left:
            self._launches_left -= 1

    def _forget_freed(self) -> None:
        if self._epoch != runtime.epoch:  # The program has called `init`.
            is_last = self._is_last
            self._begin(Beginning({}, runtime.random_state.value))
            self._frame, self._epoch, self._is_last = TapedFrame(), runtime.epoch, is_last

    def _before_event(self, held: Sequence[Any]) -> None:
        """Look for swaps, and make room for an event that holds on to these."""
        if self._swaps:
            self._swaps.look(len(self.events))
        self._bytes += sum(each.nbytes for each in held if isinstance(each, np.ndarray))
        if len(self.events) > _MOST_EVENTS or self._bytes > _MOST_BYTES:
            self.events = self.events[len(self.events) // 2 :]
            self.keep_arrays_in_use()
            self._is_whole, self._bytes, self._swaps = False, self._bytes // 2, None

    # Afterwards

    def last_frame(self, has_failed: bool) -> TapedFrame:
        """The frame that failed, or else the last whole one, or else the last round of launches."""
        self._forget_freed()
        now = self._as_taped()
        if has_failed and now.beginning and any(each.error for each in now.launches):
            return now
        if self._frame.launches:
            return self._frame
        events = _last_round(self.events)
        if events is self.events or not events:
            return now
        start = self.events.index(events[0])
        before = self.events[max(start - len(events), 0) : start]
        return TapedFrame(events, None, self.first_arrays, None, before)


def _start_of_rounds(keys: Sequence[Hashable], length: int) -> int:
    """Where the keys begin to repeat with this period, which is where each round begins."""
    start = len(keys) - length
    while start and keys[start - 1] == keys[start - 1 + length]:
        start -= 1
    return start


def _last_round(events: list[Event]) -> list[Event]:
    """With the writes that led up to its launches. If nothing is repeated, all the events."""
    places = [n for n, event in enumerate(events) if isinstance(event, Launched)]
    keys = _keys_of(events)
    run = last_repeat(keys)
    if run is None:
        return events if keys else []
    end = run.start + run.length
    end -= (end - _start_of_rounds(keys[:end], run.length)) % run.length
    return events[places[end - run.length - 1] + 1 : places[end - 1] + 1]
