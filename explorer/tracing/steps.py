"""`Steps`: a recording of a step done several times, which knows where each of them begins."""

from __future__ import annotations

import bisect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from explorer.errors import ArgumentError, RunError, counted
from explorer.runtime.diversions import entered
from explorer.sandbox import Launched, Recording, Tape, callable_step, recording_of


@dataclass
class Steps:
    """A `recording` up to any `error` in its Python. `starts` has each step's first launch.

    A program's steps go by another `word`, may count from a later `first`, and are `of` its file.
    """

    recording: Recording
    starts: Sequence[int]
    error: BaseException | None = None
    word: str = "step"
    first: int = 1
    of: str = ""

    def step_of(self, launch: int) -> int:
        """Which of these steps a launch is in, from 1."""
        return max(bisect.bisect_right(self.starts, launch), 1)

    def name_of(self, step: int) -> str:
        return f"{self.word} {self.first + step - 1:,}"

    def span_of(self, steps: int) -> str:
        """What the first so many are called."""
        if not self.of:
            return counted(steps, self.word)
        if steps == 1:
            return f"{self.name_of(1)} of {self.of}"
        return f"{self.word}s {self.first:,} to {self.first + steps - 1:,} of {self.of}"


def steps_of(step: Any, times: int, /, *args: Any, **keywords: Any) -> Steps:
    if isinstance(step, str | os.PathLike):
        raise ArgumentError(
            "`check` takes a step or a program, not a file's path",
            help=f"write `ex.check(ex.run({os.fspath(step)!r}, frames=1), steps={times})`",
        )
    if hasattr(type(step), "__steps__") and not (args or keywords):  # It is a `Program`.
        found: Steps = step.__steps__(times)
        return found
    if isinstance(step, Recording) or hasattr(type(step), "__recording__"):
        once = recording_of(step, args, keywords, "check")
        repeated = replace(once, events=[*once.events] * (1 if once.error else times))
        return Steps(repeated, [len(once.launches) * number for number in range(times)])
    repeater = _Repeater()
    given = (callable_step(step, "check"), args, keywords, times)
    return Steps(recording_of(repeater.run, given, {}, "check"), repeater.starts, repeater.error)


class _Repeater:
    def __init__(self) -> None:
        self.starts: list[int] = []
        self.error: Exception | None = None

    def run(
        self, step: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any], times: int
    ) -> None:
        tape = entered.get()[-1]
        assert isinstance(tape, Tape) and tape.checkpoint
        tape.checkpoint.start_from([step, args, keywords])
        tape.skips_wild = True  # So that the step goes on to its other wild lines.
        launches = 0
        for _ in range(times):
            self.starts.append(launches)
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
