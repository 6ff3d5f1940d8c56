"""Where a pass says what it is doing, and why.

A pass calls `because` for each op that it changes, and `left_alone` where a reader would wonder why
it did not. An ordinary compile has the `SILENT` log, which keeps nothing. `provenance.py` has the
one that listens.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import Function, Op, Region


class Phrase(NamedTuple):
    """Words with a `{}` for each particular, to be put together only if somebody reads them.

    An IR value is named as the program's text names it, and a list is joined with "and".
    """

    words: str
    particulars: tuple[object, ...] = ()


class Log:
    """A log that keeps nothing. Ask whether it `listens` before working hard for a reason.

    A `rule` is a short name. A `reason` and its `particulars` make a sentence, as in `Phrase`.
    """

    listens = False

    def because(
        self, subject: Op | Function, rule: str, reason: str, *particulars: object
    ) -> Span | None:
        """Say why an op changes, moves or goes. Returns the span for the ops that come of it."""
        return subject.span

    def besides(self, op: Op, rule: str, reason: str, *particulars: object) -> Span | None:
        """The span for further ops that come of an op, which have a reason of their own."""
        return op.span

    def because_of_all(
        self, subjects: Iterable[Op], rule: str, reason: str, *particulars: object
    ) -> None:
        """Give one reason for the removal of many ops."""

    def copied(self, copy: Region, rule: str, reason: str, *particulars: object) -> Region:
        """Say why there is a second copy of some code. Returns the copy to use."""
        return copy

    def left_alone(self, op: Op, rule: str, reason: str, *particulars: object) -> None:
        """Say why an op stays as it is."""


SILENT = Log()
