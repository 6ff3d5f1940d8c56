"""The text of a program before and after a pass, as one listing.

Two lines are the same line only if they come of one op, so nothing is guessed from the text alone.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.ir import Const, Op, PrintedLine, Program, Value, print_lines, walk
from explorer.passes.provenance import Mark, Provenance

_NUMBERING = re.compile(r"(?<=%)\d+|'\d+")


class MarkedLine(NamedTuple):
    """A line, and the mark of the op or function that it is part of. Equal `key`s may match."""

    printed: PrintedLine
    mark: Mark | None
    key: Hashable


def marked_lines(
    program: Program, marked: Program, log: Provenance, names: Mapping[Value, str]
) -> list[MarkedLine]:
    """The lines of a program, each with the mark that it has in the `marked` copy."""
    true_ops = dict(zip(map(id, _all_ops(marked)), _all_ops(program), strict=True))
    lines = []
    for text, span, op, role in print_lines(marked, names):
        mark = log.mark_of(span)
        line = PrintedLine(text, mark.origin.span if mark else span, true_ops.get(id(op)), role)
        lines.append(MarkedLine(line, mark, (mark, _shape(line))))
    return lines


def _all_ops(program: Program) -> Iterator[Op]:
    return walk(*(function.body for function in program.all_functions))


def _shape(line: PrintedLine) -> Hashable:
    """What a line says. It does not count as changed merely because it takes another temporary."""
    op = line.op
    if op is None:
        return _NUMBERING.sub("", line.text.strip())
    operands = [repr(each) if isinstance(each, Const) else each.name for each in op.operands]
    params = op.regions[0].params if op.regions else ()
    return op.kind, op.results, op.attr, params, tuple(operands)


def difference(
    old: Sequence[MarkedLine], new: Sequence[MarkedLine]
) -> Iterator[tuple[str, MarkedLine]]:
    """Each line that went ("-"), came ("+") or stayed (" ")."""
    old_at = new_at = 0
    for old_match, new_match in [*_matches(old, new), (len(old), len(new))]:
        yield from (("-", line) for line in old[old_at:old_match])
        yield from (("+", line) for line in new[new_at:new_match])
        yield from ((" ", line) for line in new[new_match : new_match + 1])
        old_at, new_at = old_match + 1, new_match + 1


def _matches(old: Sequence[MarkedLine], new: Sequence[MarkedLine]) -> Iterator[tuple[int, int]]:
    """Where each line that stayed is, on both sides."""
    # Without the lines that only one side has, the two are nearly equal and `difflib` is quick.
    shared = {line.key for line in old} & {line.key for line in new}
    old_places = [at for at, line in enumerate(old) if line.key in shared]
    new_places = [at for at, line in enumerate(new) if line.key in shared]
    old_keys, new_keys = [old[at].key for at in old_places], [new[at].key for at in new_places]
    matcher = difflib.SequenceMatcher(None, old_keys, new_keys, autojunk=False)
    for left, right, size in matcher.get_matching_blocks():
        yield from zip(
            old_places[left : left + size], new_places[right : right + size], strict=True
        )
