"""Runs the user's code on a thread of its own, so that the notebook can always stop it."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from explorer import locks, platform

MAX_PRINTED = 4000


class _Router:
    """Stands in for `sys.stdout`, keeping what runs print and passing the rest on."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.runs: dict[int, Run] = {}

    def write(self, text: str) -> int:
        run = self.runs.get(threading.get_ident())
        if run is None:
            return int(self.stream.write(text) or 0)
        run.printed = (run.printed + text)[-MAX_PRINTED:]
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class Run:
    """One call. When `finished` is set it has a `result` or an `error`, and `then` is called."""

    def __init__(self, job: Callable[[], Any], then: Callable[[], None]) -> None:
        self.result: Any = None
        self.error: BaseException | None = None
        self.printed = ""
        self.only_compiles = False
        self.was_compiling = False  # When it was asked to stop.
        self.finished = threading.Event()
        self._guard = threading.Lock()
        self._stoppable = False
        self._stopped = False
        self._thread = threading.Thread(target=self._main, args=(job, then), daemon=True)
        self._thread.start()

    @property
    def is_compiling(self) -> bool:
        """Whether it is waiting for a compile, which holds the runtime's lock while it lasts."""
        if self.only_compiles or not locks.RUNTIME.acquire(blocking=False):
            return True
        locks.RUNTIME.release()
        return False

    def stop(self) -> None:
        """Raise `KeyboardInterrupt` in the job. A kernel notices as it would notice Ctrl-C."""
        with self._guard:
            self._stopped = True
            if self._stoppable:
                self._stoppable, self.was_compiling = False, self.is_compiling
                platform.interrupt(self._thread.ident or 0)

    def _main(self, job: Callable[[], Any], then: Callable[[], None]) -> None:
        with locks.STREAMS:
            router = sys.stdout if isinstance(sys.stdout, _Router) else _Router(sys.stdout)
            router.runs[threading.get_ident()] = self
            sys.stdout = router
        try:
            try:
                with self._guard:
                    self._stoppable = not self._stopped
                if self._stopped:
                    raise KeyboardInterrupt
                self.result = job()
            finally:
                # A stop that has just been asked for is raised by the end of this block.
                with self._guard:
                    self._stoppable = False
                time.sleep(0)
        except BaseException as error:  # Even `exit()` is only reported.
            self.error = error
        with locks.STREAMS:
            del router.runs[threading.get_ident()]
            if not router.runs and sys.stdout is router:
                sys.stdout = router.stream
        self.finished.set()
        then()
