"""`Overview`: where a program's time and memory go, and what may be wrong with it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from explorer.display import Displayable
from explorer.errors import ExplorerError
from explorer.memory_use import memory
from explorer.profiling import profile
from explorer.tracing import search, steps_of

if TYPE_CHECKING:
    from explorer.programs.program import Program

T = TypeVar("T")
# Nobody has asked for this search, so it must not take long. Its headline says what it left out.
_SECONDS_OF_SEARCHING = 10.0


class Overview(Displayable):
    """A program's `check`, `profile` and `memory`. If one is None, `failures` may say why."""

    def __init__(self, program: Program) -> None:
        self.failures: list[str] = []
        self.memory = self.profile = self.check = None
        if program.__fields__() or program.arrays:
            self.memory = self._answer("The memory was not counted", lambda: memory(program))
        if program.frame.launches:
            self.check = self._answer(
                "The step was not checked",
                lambda: search(steps_of(program, 1), _SECONDS_OF_SEARCHING),
            )
        if program.frame.launches and not program.frame.failure:
            self.profile = self._answer("The step was not timed", lambda: profile(program))

    def _answer(self, if_not: str, question: Callable[[], T]) -> T | None:
        try:
            return question()
        except ExplorerError as error:  # The other answers are still worth having.
            self.failures.append(f"{if_not}: {error.message}.")
            return None
