"""`run`: runs a program that was written for Taichi, until it ends or has done enough."""

from __future__ import annotations

import contextlib
import io
import math
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from numbers import Integral, Real
from types import FrameType
from typing import Any

from explorer import platform
from explorer.errors import ArgumentError, BoundsError, counted
from explorer.frontend.captures import is_a
from explorer.language import worlds
from explorer.programs import frames as windows
from explorer.programs.following import Enough, Follower
from explorer.programs.from_start import WholeFollower
from explorer.programs.program import Ended, Program, described
from explorer.programs.progress import Progress
from explorer.programs.scripts import Script
from explorer.programs.variables import failed_frames, holders_of_data, variables_in
from explorer.runtime.diversions import refuse_in_experiment
from explorer.runtime.state import reset, runtime
from explorer.tracing import Steps

_TICK = 0.25
# When its time is up, a program has this long to finish its frame before it is interrupted.
_GRACE = 2.0


def run(
    path: str | os.PathLike[str],
    /,
    *arguments: object,
    frames: int | None = None,
    seconds: float | None = None,
    bounds: str | None = None,
) -> Program:
    """Run a script or a notebook, with `import taichi` giving this package, and keep what it made.

    It stops after so many `frames` or `seconds`, at the stop button, or when it ends or fails. With
    `bounds="warn"`, an index outside a field gives a warning in place of an error.
    """
    _check_limits(path, frames, seconds, bounds)
    world = worlds.World(warns_of_bounds=bounds == "warn")
    script, follower = Script(path, list(map(str, arguments)), world), Follower(world, frames)
    ended = _follow(script, follower, seconds)
    if ended.error:
        print(described(ended.error), file=sys.stderr)
    if isinstance(ended.error, BoundsError) and bounds is None:
        print('With no edit: give `run` `bounds="warn"`, or `--bounds warn`.', file=sys.stderr)
    return Program(script.path, follower, ended, partial(_from_start, script.argv, os.getcwd()))


def _from_start(argv: Sequence[str], folder: str, frames: int) -> Steps:
    """Run a program again, and tape its first frames. It goes on past its wild indices."""
    world = worlds.World(warns_of_bounds=True)
    with contextlib.chdir(folder), warnings.catch_warnings(action="ignore"):
        script, follower = Script(argv[0], argv[1:], world), WholeFollower(world, frames)
        ended = _follow(script, follower, None)
        if ended.how == "interrupted":
            raise KeyboardInterrupt
        return worlds.call_in(world, follower.steps, script.path.name, ended.error)


def _follow(script: Script, follower: Follower, seconds: float | None) -> Ended:
    refuse_in_experiment("run a program")
    clock, raised = _Clock(script, follower, seconds), None
    tracer, random_state = sys.gettrace(), runtime.random_state.value
    with script.as_main():
        try:
            with clock.ticking(), _stopping_on_interrupt(clock):
                worlds.call_in(script.world, follower.run, _execute, script, follower)
        except BaseException as error:
            raised = error
        sys.settrace(tracer)
        variables = [item for item in vars(script.module).items() if item[0][:2] != "__"]
        variables += variables_in(failed_frames(raised) if raised else ())
    follower.close()
    runtime.random_state.value = random_state
    ending, failure = _ending(raised, clock)
    if ending == "finished":
        names, owned = dict(variables), holders_of_data(follower.owners)
        variables += [item for item in owned.items() if item[0] not in names]
    _flush_files(value for _, value in variables)
    return Ended(variables, clock.elapsed, ending, failure)


def _flush_files(values: Iterable[Any]) -> None:
    """Python would do so as it exits, but a `Program` keeps its variables."""
    for value in values:
        if is_a(value, io.IOBase) and not value.closed and value.writable():
            value.flush()


def _execute(script: Script, follower: Follower) -> None:
    windows.listener.set(follower)
    reset()
    script.execute()


@contextlib.contextmanager
def _stopping_on_interrupt(clock: _Clock) -> Iterator[None]:
    """The stop button lets a frame end, so that the fields are not left half way through a step.

    A second press does not wait. A program that swallows that ends with its next frame.
    """
    before = signal.getsignal(signal.SIGINT)
    if not callable(before) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        can_wait = clock.follower.is_looping and not clock.follower.is_due
        clock.stop_soon()
        if not can_wait:
            before(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _check_limits(path: Any, frames: Any, seconds: Any, bounds: Any) -> None:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"`run` takes a file's path, not a `{type(path).__name__}`")
    if frames is not None and not (isinstance(frames, Integral) and int(frames) >= 1):
        raise ArgumentError(f"`frames` must be a whole number from 1, not {frames!r}")
    if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
        raise ArgumentError(f"`seconds` must be a number above 0, not {seconds!r}")
    if bounds not in (None, "warn"):
        raise ArgumentError(f'`bounds` can only be "warn", not {bounds!r}')


def _ending(raised: BaseException | None, clock: _Clock) -> tuple[str, BaseException | None]:
    """How a program ended, and its error if it failed."""
    if raised is None or (isinstance(raised, SystemExit) and not raised.code):
        return "finished", None
    if not isinstance(raised, Enough | KeyboardInterrupt):
        return "failed", raised
    was_limited = isinstance(raised, Enough) or clock.has_interrupted
    return "stopped" if was_limited and not clock.was_pressed else "interrupted", None


class _Clock:
    """A thread that shows a program's progress, and stops it when its time is up."""

    def __init__(self, script: Script, follower: Follower, seconds: float | None) -> None:
        self.name, self.follower, self.seconds = script.path.name, follower, seconds
        self.elapsed = 0.0
        self.has_interrupted = self.was_pressed = False
        self._began, self._runner = time.monotonic(), threading.get_ident()
        self._is_over, self._guard = threading.Event(), threading.Lock()

    def stop_soon(self) -> None:
        """Hear that the stop button has been pressed."""
        self.was_pressed = self.follower.is_due = True
        self.seconds = min(self.seconds or math.inf, time.monotonic() - self._began)

    @contextlib.contextmanager
    def ticking(self) -> Iterator[None]:
        progress = Progress()
        thread = threading.Thread(target=self._tick, args=(progress,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            try:
                with self._guard:
                    self._is_over.set()
                time.sleep(0)  # An interrupt that has just been asked for is raised here.
            finally:
                self._is_over.set()
                thread.join()
                self.elapsed = time.monotonic() - self._began
                progress.clear()

    def _tick(self, progress: Progress) -> None:
        follower, last_interrupt = self.follower, 0.0
        while not self._is_over.wait(_TICK):
            elapsed = time.monotonic() - self._began
            launches = counted(sum(list(follower.counts.values())), "launch", "launches")
            shown = f"{counted(follower.frames, 'frame')}, " if follower.has_window else ""
            progress.show(f"Running {self.name}: {shown}{launches}, {elapsed:.0f} s")
            is_late = self.seconds is not None and elapsed >= self.seconds
            follower.is_due |= is_late
            with self._guard:
                has_had_grace = elapsed >= max(self.seconds or 0, last_interrupt) + _GRACE
                if is_late and has_had_grace and not self._is_over.is_set():
                    self.has_interrupted, last_interrupt = True, elapsed
                    platform.interrupt(self._runner)
