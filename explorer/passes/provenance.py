"""Follows each op through a pass, to the ops that come of it and the reasons given for them.

Every op has a source span, and hands it on to whatever replaces it. So before the pass runs, each
op is given a copy of its span that no other op has. The copies equal the originals, and the pass
cannot tell. Afterwards, which copy an op holds says where it came from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from explorer.errors import Source, Span
from explorer.ir import Function, Op, Program, Region
from explorer.passes.log import Log, Phrase

# What is copied for an op that has no span.
_NOWHERE = Span(Source("", "", 1, ("",)), 1, 0, 1, 0)
_SpanFor = Callable[[Op | Function], Span | None]


@dataclass(frozen=True, eq=False)
class Note:
    """One thing that a pass said to its log."""

    rule: str
    reason: Phrase


@dataclass(eq=False)
class Mark:
    """What one copy of a span stands for. Its `origin` is in the program that the pass was given.

    A mark that `is_new` is on ops that the pass made, for the reason in its `note`. Any other is on
    the origin itself, and has the last that was said of it.
    """

    origin: Op | Function
    span: Span
    is_new: bool = False
    note: Note | None = None
    why_unchanged: Note | None = None


class Provenance(Log):
    """A log that listens to one run of one pass."""

    listens = True

    def __init__(self) -> None:
        self._marks: dict[int, Mark] = {}  # By the id of their span.

    def marked(self, program: Program) -> Program:
        """The program to give to the pass."""
        return _program_with_spans(program, self._marked_span)

    def unmarked(self, program: Program) -> Program:
        """A program with its true spans again."""
        return _program_with_spans(program, self._true_span)

    def mark_of(self, span: Span | None) -> Mark | None:
        return self._marks.get(id(span))

    def because(
        self, subject: Op | Function, rule: str, reason: str, *particulars: object
    ) -> Span | None:
        mark = self._mark_if_given(subject)
        if mark is None:
            return subject.span
        mark.note = Note(rule, Phrase(reason, particulars))
        return self._new_span(subject, mark.note)

    def besides(self, op: Op, rule: str, reason: str, *particulars: object) -> Span | None:
        return self._new_span(op, Note(rule, Phrase(reason, particulars)))

    def because_of_all(
        self, subjects: Iterable[Op], rule: str, reason: str, *particulars: object
    ) -> None:
        note = Note(rule, Phrase(reason, particulars))
        for op in subjects:
            if mark := self._mark_if_given(op):
                mark.note = note

    def copied(self, copy: Region, rule: str, reason: str, *particulars: object) -> Region:
        note = Note(rule, Phrase(reason, particulars))
        return _region_with_spans(copy, lambda op: self._new_span(op, note))

    def left_alone(self, op: Op, rule: str, reason: str, *particulars: object) -> None:
        if mark := self._mark_if_given(op):
            mark.why_unchanged = Note(rule, Phrase(reason, particulars))

    def _mark_if_given(self, subject: Op | Function) -> Mark | None:
        """The mark of what the pass was given. What it goes on to do to its own new ops is of no
        interest, since the reader never sees those as they were."""
        mark = self.mark_of(subject.span)
        if mark is None or mark.is_new:
            return None
        is_same_kind = getattr(subject, "kind", None) is getattr(mark.origin, "kind", None)
        return mark if is_same_kind else None

    def _marked_span(self, origin: Op | Function, note: Note | None = None) -> Span:
        span = Span(*(origin.span or _NOWHERE))
        self._marks[id(span)] = Mark(origin, span, is_new=note is not None, note=note)
        return span

    def _new_span(self, subject: Op | Function, note: Note) -> Span | None:
        mark = self.mark_of(subject.span)
        return self._marked_span(mark.origin, note) if mark else subject.span

    def _true_span(self, subject: Op | Function) -> Span | None:
        mark = self.mark_of(subject.span)
        return mark.origin.span if mark else subject.span


def _program_with_spans(program: Program, span_for: _SpanFor) -> Program:
    kernel, *functions = (
        function._replace(span=span_for(function), body=_region_with_spans(function.body, span_for))
        for function in program.all_functions
    )
    return program._replace(kernel=kernel, functions=tuple(functions))


def _region_with_spans(region: Region, span_for: _SpanFor) -> Region:
    done = []
    for op in region.ops:
        regions = tuple(_region_with_spans(inner, span_for) for inner in op.regions)
        done.append(op._replace(span=span_for(op), regions=regions))
    return region._replace(ops=tuple(done))
