"""Runs a student's code inside the compiler, so that a mistake in it is an error and not a hang."""

from __future__ import annotations

import math
import threading
import time
import traceback
from collections.abc import Callable
from typing import TypeVar

from explorer import platform
from explorer.errors import CompileError, ExplorerError, is_our_file

T = TypeVar("T")

# Of the processor's time, so that waiting at a breakpoint does not count.
PATIENCE_SECONDS = 10.0
_SECONDS_BETWEEN_LOOKS = 0.1


class Endless(CompileError):
    """A student's code was stopped because it seemed never to end."""


def watched(name: str, work: Callable[[], T]) -> T:
    """What `work` returns. If it raises, or never ends, the error blames the code called `name`."""
    with Watchdog() as watchdog:
        return watchdog.run(name, work)


class Watchdog:
    """A thread that interrupts the one that made it, whenever a `run` takes too long."""

    def __init__(self) -> None:
        self.watched = threading.get_ident()
        self.deadline = math.inf
        self.has_barked = False
        self.is_off = threading.Event()
        self.lock = threading.Lock()  # So that no interrupt is sent after a `run` has ended.

    def __enter__(self) -> Watchdog:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_off.set()

    def _watch(self) -> None:
        while not self.is_off.wait(_SECONDS_BETWEEN_LOOKS):
            with self.lock:
                if time.process_time() > self.deadline:
                    self.has_barked = True
                    platform.interrupt(self.watched)

    def run(self, name: str, work: Callable[[], T]) -> T:
        try:
            try:
                self.deadline = time.process_time() + PATIENCE_SECONDS
                return work()
            finally:
                with self.lock:
                    self.deadline = math.inf
        except KeyboardInterrupt as error:
            if not self.has_barked:
                raise
            raise Endless(
                f"`{name}` was stopped after {PATIENCE_SECONDS:g} seconds{_place_of(error)}",
                help="look for a loop that never ends",
            ) from None
        except ExplorerError:
            raise
        except (Exception, SystemExit) as error:
            problem = f"`{name}` raised {type(error).__name__}: {error}{_place_of(error)}"
            raise CompileError(problem) from error


def _place_of(error: BaseException) -> str:
    """The last line of the student's own that was running."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not is_our_file(frame.filename)]
    if not theirs:
        return ""
    last = theirs[-1]
    return f"\n  in {last.name}, line {last.lineno}\n  {last.lineno} | {last.line}"
