"""`Program`: what a script had made by the time that it stopped."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import RunError, is_our_file
from explorer.fields import Field, Ndarray, windows
from explorer.frontend.captures import is_a
from explorer.kernels import Kernel
from explorer.language import worlds
from explorer.programs import frame_text
from explorer.programs.following import Follower
from explorer.programs.overview import Overview
from explorer.programs.variables import reached_from
from explorer.sandbox import Recording
from explorer.tracing import Steps


def described(error: BaseException) -> str:
    """A program's failure as Python would print it, less the frames that are ours."""
    if isinstance(error, SystemExit):
        return f"The program called `exit({error.code!r})`."
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not is_our_file(frame.filename)]
    return "".join(report.format()).rstrip()


class Ended(NamedTuple):
    """How a program ended, after so many `seconds`, and with which `variables`."""

    variables: Sequence[tuple[str, Any]]
    seconds: float
    how: str
    error: BaseException | None


class Program(Displayable):
    """A program that `run` has run. It can stand for a step, or for its fields.

    `ending` is "finished", "stopped", "interrupted" or "failed", in which case there is an `error`.
    """

    def __init__(
        self, path: Path, follower: Follower, ended: Ended, from_start: Callable[[int], Steps]
    ) -> None:
        variables, self.seconds, self.ending, self.error = ended
        self.path, self._from_start = path, from_start
        self.variables = dict(variables)
        self.frames, self.picture = follower.frames, follower.picture
        self.frame = follower.last_frame(follower.frames > 0, self.error)
        self._world = follower.world
        self._roots = variables
        launched = [each for each in follower.counts if isinstance(each, Kernel)]
        self.kernels = _by_name([*launched, *self._found(Kernel).values()])
        self.launches = {name: follower.counts[each] for name, each in self.kernels.items()}

    @property
    def routes(self) -> dict[str, Any]:
        """What each route leads to now, since `watch` may have swapped some buffers."""
        return reached_from(self._roots)

    @property
    def fields(self) -> dict[str, Field]:
        """Each field under its shortest route, such as "solver.levels[2]"."""
        return self._found(Field)

    @property
    def arrays(self) -> dict[str, Ndarray]:
        """The same for each ndarray."""
        return self._found(Ndarray)

    def _found(self, kind: type) -> dict[str, Any]:
        return {route: each for route, each in self.routes.items() if is_a(each, kind)}

    def __fields__(self) -> dict[str, Field]:
        """Those that have been placed, and not freed since."""
        return {name: each for name, each in self.fields.items() if windows.has_tree(each)}

    @cached_property
    def step(self) -> Recording:
        """A recording of the last frame or, with no window, of the last round of launches."""
        if not self.frame.launches:
            why = (
                "its fields were freed" if any(self.launches.values()) else "it launched no kernel"
            )
            raise RunError(f"`{self.path.name}` has no step: {why}")
        return worlds.call_in(self._world, self.frame.record)

    @cached_property
    def overview(self) -> Overview:
        """Its findings, costliest loops and largest fields. The first use takes some seconds."""
        return Overview(self)

    def __recording__(self) -> Recording:
        return self.step

    def __steps__(self, times: int) -> Steps:
        """Its last frame or, for more than one, its first frames."""
        if times > 1:
            return self._from_start(times)
        if not self.frames:
            return Steps(self.step, [0])
        number = self.frames + bool(self.frame.failure)
        return Steps(self.step, [0], word="frame", first=number, of=f"`{self.path.name}`")

    def as_functions(self) -> list[Callable[..., Any]]:
        """The last frame written out as a Python function, and then the kernels that it calls."""
        return self._functions

    @cached_property
    def _functions(self) -> list[Callable[..., Any]]:
        """There is only one, since it keeps count of the frames that `watch` has added."""
        if not self.frame.launches:
            return []
        return worlds.call_in(self._world, frame_text.functions_of, self.frame, self.routes)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one file that needs no server, with the trees, layouts and compiled kernels too."""
        Path(path).write_text(Report(self)._repr_html_(), encoding="utf-8")


@dataclass(repr=False)
class Report(Displayable):
    """All that is known of a program, as a page."""

    program: Program


def _by_name(kernels: Sequence[Kernel]) -> dict[str, Kernel]:
    """A kernel whose name is taken is told apart by its class, or else by a number."""
    named: dict[str, Kernel] = {}
    for kernel in dict.fromkeys(kernels):
        names = (kernel.name, kernel.function.__qualname__, f"{kernel.name} {len(named) + 1}")
        named[next(name for name in names if name not in named)] = kernel
    return named
