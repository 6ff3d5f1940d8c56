"""What a search finds. Each finding is one sentence, and can open the timeline at its moment."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from explorer.display import Displayable, widget_of
from explorer.errors import Span, counted
from explorer.tracing.log import Event, turn_of

VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
VERBS |= {"activate": "activates", "deactivate": "deactivates"}
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "pow": "**"}


class Finding:
    """Its `trace_around` a position lists the accesses there, replaying the step if need be."""

    trace_around: Callable[[int], Any]

    @property
    def moment(self) -> int:
        """The position, among all the accesses, of the one that shows this best."""
        raise NotImplementedError

    @property
    def sentence(self) -> str:
        raise NotImplementedError

    @property
    def why_before(self) -> str:
        """Why its moment is only the last access before it, if that is so."""
        return ""

    def __repr__(self) -> str:
        return self.sentence

    def timeline(self) -> Any:
        """A widget in which to step through the accesses around this one."""
        return widget_of(self)


class _Race(NamedTuple):
    write: Event
    other: Event
    cells: int
    harmless: bool


class Race(Finding, _Race):
    """A `write` or an update, and an `other` iteration's access to the same cell.

    `cells` is on how many elements these two lines meet. The race is `harmless` if both only ever
    write the value that the other does.
    """

    @property
    def moment(self) -> int:
        return max(self.write.step, self.other.step)

    @property
    def sentence(self) -> str:
        write, other = self.write, self.other
        return (
            f"Race on `{write.element}` in `{write.kernel}`: line {write.line} {VERBS[write.kind]} "
            f"it at {write.turn}, and line {other.line} {VERBS[other.kind]} it at {other.turn}"
            + f" ({self.cells:,} cells are alike)" * (self.cells > 1)
            + ("; all write the same value." if self.harmless else ".")
        )


class _InactiveRead(NamedTuple):
    first: Event
    reads: int


class InactiveRead(Finding, _InactiveRead):
    """The `first` of the `reads` by which one line got zero from inactive cells of one field."""

    @property
    def line(self) -> int:
        """The number of the source line."""
        return self.first.line

    @property
    def moment(self) -> int:
        return self.first.step

    @property
    def sentence(self) -> str:
        first = self.first
        return (
            f"Line {first.line} of `{first.span.source.function}` makes "
            f"{counted(self.reads, 'read')} of inactive cells, which give 0. "
            f"The first is of `{first.element}`."
        )


@dataclass(repr=False)
class OutOfBounds(Finding):
    """The `first` of the `accesses` that one line made outside a field of this `shape`."""

    first: Event
    accesses: int
    shape: tuple[int, ...]

    @property
    def line(self) -> int:
        """The number of the source line."""
        return self.first.line

    @property
    def moment(self) -> int:
        return max(self.first.step - 1, 0)

    @property
    def why_before(self) -> str:
        return f"Line {self.line}'s access to `{self.first.element}` was skipped"

    @property
    def sentence(self) -> str:
        first, turn = self.first, self.first.turn and f" at {self.first.turn}"
        return (
            f"Line {first.line} of `{first.span.source.function}` {VERBS[first.kind]} "
            f"`{first.element}`{turn}, outside the shape {self.shape}"
            + (f" ({self.accesses:,} accesses are alike)." if self.accesses > 1 else ".")
        )


@dataclass(repr=False)
class NotFinite(Displayable, Finding):
    """An `operation` that made a NaN or an infinity, its `value`, from finite `operands`.

    `step` counts from 1. `landing` is the access that first stored it, or something worked out from
    it. There is none if it was thrown away, or only `is_returned`.
    """

    value: float
    operation: str
    operands: tuple[Any, ...]
    span: Span
    kernel: str
    iteration: tuple[tuple[str, int], ...]
    launch: int
    position: int
    step: int = 1
    when: str = "step 1"  # A program's steps are called by the numbers of its frames.
    landing: Event | None = None
    is_returned: bool = False

    @property
    def line(self) -> int:
        """The number of the operation's source line."""
        return self.span.user_chain()[0].line

    @property
    def cell(self) -> str | None:
        """Where it first landed, such as "x[1, 2]"."""
        return self.landing.element if self.landing else None

    @property
    def turn(self) -> str:
        return turn_of(self.iteration)

    @property
    def moment(self) -> int:
        return self.landing.step if self.landing else max(self.position - 1, 0)

    @property
    def why_before(self) -> str:
        return "" if self.landing else f"What line {self.line} made was never stored"

    @property
    def kind(self) -> str:
        return "a NaN" if math.isnan(self.value) else "an infinity"

    @property
    def sentence(self) -> str:
        numbers = [str(each) for each in self.operands]
        if sign := _SIGNS.get(self.operation):
            worked = f" {sign} ".join(numbers)
        else:
            worked = f"{self.operation}({', '.join(numbers)})"
        fate = "It was thrown away, so it may be harmless."
        if self.landing or self.is_returned:
            fate = f"It first landed in `{self.cell}`." if self.landing else "It was returned."
        function, turn = self.span.user_chain()[0].source.function, self.turn and f" at {self.turn}"
        return (
            f"In {self.when}, line {self.line} of `{function}` made {self.kind}{turn}: "
            f"`{worked}` gave {self.value}. {fate}"
        )


@dataclass(repr=False)
class OlderNaN(Finding):
    """The `first` access to a NaN that the step did not make from finite values."""

    first: Event
    remedy: str = "check from an earlier step"

    @property
    def moment(self) -> int:
        return self.first.step

    @property
    def sentence(self) -> str:
        first = self.first
        where = f"Line {first.line} of `{first.span.source.function}`"
        if first.kind == "write":
            return (
                f"{where} writes a NaN to `{first.element}` that was not made from finite values. "
                "It comes from an argument, a constant, or an infinity that was there already."
            )
        return (
            f"{where} finds a NaN in `{first.element}` that was there before the step, or that "
            f"Python wrote. To see it made: {self.remedy}."
        )


F = TypeVar("F", bound=Finding)


class Findings(Displayable, list[F]):
    """A list that shows as a table."""


class Races(Findings[Race]):
    """The pairs of lines that race."""


class InactiveReads(Findings[InactiveRead]):
    """The lines that read inactive cells."""


class OutOfBoundsLines(Findings[OutOfBounds]):
    """The lines that index outside a field or an array."""
