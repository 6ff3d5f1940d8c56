"""What `profile` gives. Every time is in seconds, and is for one whole step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import RunError, Source, Span
from explorer.inspection import Compilation
from explorer.profiling.bounds import Rates
from explorer.sandbox import Timing


@dataclass(frozen=True, eq=False, repr=False)
class LineTime(Displayable):
    """The estimated time of a line of source, with that of the funcs that it calls.

    `own_seconds` leaves those out, so these add up to the time in the kernels' code.
    """

    source: Source
    line: int
    seconds: float
    own_seconds: float

    @property
    def name(self) -> str:
        """The kernel or func that it is in."""
        return self.source.function

    @property
    def text(self) -> str:
        """The line itself."""
        return self.source.line(self.line).strip()


@dataclass(frozen=True, eq=False, repr=False)
class LoopTime(Displayable):
    """The measured time of a top-level loop of the kernel `name`, which ran `calls` times.

    `verdict` is what the compiler made of it, and `bound` says what holds it back. One that never
    ran has no `rates`.
    """

    name: str
    span: Span
    seconds: float
    calls: int
    verdict: str
    rates: Rates | None
    bound: str
    lines: Sequence[LineTime]

    @property
    def line(self) -> int:
        """The number of its first line."""
        return self.span.line

    @property
    def text(self) -> str:
        """Its first line."""
        return self.span.source.line(self.line).strip()


@dataclass(frozen=True, eq=False, repr=False)
class KernelTime(Displayable):
    """The measured time of all `calls` of a kernel: its loops, its serial code and launching it.

    `compile_seconds` is no part of that. If it was compiled in several forms, `compilation` is the
    costliest. A kernel of a loaded module is timed whole, and has no `compilation` or `line`.
    """

    name: str
    line: int | None
    seconds: float
    calls: int
    serial_seconds: float = 0.0
    launch_seconds: float = 0.0
    compile_seconds: float = 0.0
    loops: Sequence[LoopTime] = ()
    lines: Sequence[LineTime] = ()
    compilation: Compilation | None = None


class WriteTime(NamedTuple):
    """The measured time of one kind of write from Python to fields, such as `deactivate_all`."""

    name: str
    seconds: float
    calls: int


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Displayable):
    """Where a step's time goes. `kernels`, `loops`, `lines` and `writes` have the costliest first.

    `timing` has the spread of the replays, and `python_note` says how `python_seconds` was got. If
    a kernel's failure ended the step, that is its `error`, and the profile ends before that launch.
    """

    kernels: Sequence[KernelTime]
    loops: Sequence[LoopTime]
    lines: Sequence[LineTime]
    writes: Sequence[WriteTime]
    python_seconds: float
    python_note: str
    timing: Timing
    error: RunError | None

    @property
    def seconds(self) -> float:
        """The time of one step: its kernels, its writes from Python, and its own Python."""
        parts = [each.seconds for each in self.kernels] + [each.seconds for each in self.writes]
        return sum(parts) + self.python_seconds

    @property
    def serial_seconds(self) -> float:
        """The time in kernels' code that is outside every loop."""
        return sum(each.serial_seconds for each in self.kernels)

    @property
    def launch_seconds(self) -> float:
        """The time that calls take to check their arguments and reach the code."""
        return sum(each.launch_seconds for each in self.kernels)

    @property
    def compile_seconds(self) -> float:
        """What compiling the kernels takes, once. It is no part of `seconds`."""
        return sum(each.compile_seconds for each in self.kernels)

    def to_pandas(self) -> Any:
        """A `DataFrame` with a row for each loop. It needs pandas."""
        import pandas

        own = ["name", "line", "text", "seconds", "calls", "verdict", "bound"]
        rates = {"bytes": "bytes_a_second", "operations": "operations_a_second"}
        rows = [
            {column: getattr(loop, column) for column in own}
            | (loop.rates._asdict() if loop.rates else {})
            for loop in self.loops
        ]
        return pandas.DataFrame(rows, columns=[*own, *Rates._fields]).rename(columns=rates)
