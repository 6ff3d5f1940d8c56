"""Says what became of each loop of a kernel's source, by reading the code that was made of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import Op, Program, Region, ops, walk
from explorer.passes import EDGE_VERDICT, GRAINS_WORTH_SHARING, Target, cost


class Loop(NamedTuple):
    """What became of one loop of the source. `verdict` says so in words."""

    span: Span
    parallel: bool
    lanes: int
    verdict: str

    @property
    def line(self) -> int:
        """The number of the loop's first line."""
        return self.span.line

    @property
    def text(self) -> str:
        """The loop's first line."""
        return self.span.source.line(self.span.line).strip()

    @property
    def vectorised(self) -> bool:
        """Whether it runs several iterations at a time, in `lanes`."""
        return self.lanes > 1


class _Piece(NamedTuple):
    """A loop of the final IR, and the ops that it is inside, outermost first."""

    op: Op
    around: tuple[Op, ...]


def verdicts(written: Program, final: Program, target: Target) -> tuple[Loop, ...]:
    """One for each loop that was `written`. A static loop's copies that fared alike share one."""
    pieces: dict[int, list[_Piece]] = defaultdict(list)

    def collect(region: Region, around: tuple[Op, ...]) -> None:
        for op in region.ops:
            if op.kind in ops.LOOPS:
                pieces[op.attr.number].append(_Piece(op, around))
            for inner in op.regions:
                collect(inner, (*around, op))

    for function in final.all_functions:
        collect(function.body, ())
    in_source = walk(*(function.body for function in written.all_functions))
    by_number = {op.attr.number: op for op in in_source if op.kind in ops.LOOPS}
    found = (
        _judged(op, op.span, pieces[n], target) for n, op in by_number.items() if n and op.span
    )
    return tuple(dict.fromkeys(found))


def _judged(written: Op, span: Span, pieces: Sequence[_Piece], target: Target) -> Loop:
    """One loop of the source may have become several: a level of a tree each, or a remainder."""
    if not pieces:
        return Loop(span, False, 1, "No loop is left: it runs once, or its work is not needed.")
    around = [op for piece in pieces for op in piece.around]
    chunks = [op for op in around if op.kind is ops.CHUNKS and written.attr.parallel]
    shared = [op for op in chunks if not op.attr.serial_because]
    lanes = max(piece.op.attr.lanes for piece in pieces)
    if shared:
        threads = _how_it_is_shared(shared, target)
    elif chunks:
        threads = f"Not parallel: {chunks[0].attr.serial_because}."
    else:
        threads = f"Not parallel: {_why_not_shared(written, pieces)}."
    said = _vector_verdict(written, pieces, lanes)
    return Loop(span, bool(shared), lanes, f"{threads} {said[0].upper()}{said[1:]}.")


def _how_it_is_shared(chunks: Sequence[Op], target: Target) -> str:
    def is_short(op: Op) -> bool:
        count = cost.trips(op)
        return count is not None and count < op.attr.grain * GRAINS_WORTH_SHARING

    if target.threads == 1:
        return "Parallel, but there is only one thread."
    if all(map(is_short, chunks)):
        return "Parallel, but too short to be worth a second thread."
    return "Parallel: threads take chunks of it."


def _why_not_shared(written: Op, pieces: Sequence[_Piece]) -> str:
    own = pieces[0].op.attr
    if own.dependence and own.dependence.is_serial:
        return str(own.dependence.reason)
    if written.attr.parallel:
        return "it has too few cells to share out"
    # A `for` that can `break` is a `while` too, but one that carries its counter.
    if written.kind is ops.WHILE and not written.operands:
        return "each turn of a `while` decides whether there is another"
    chunks = (op for piece in pieces for op in piece.around if op.kind is ops.CHUNKS)
    if any(not op.attr.serial_because for op in chunks):
        return "it is inside the loop that is shared out"
    return "only an outermost loop that is not serialised is shared out"


def _vector_verdict(written: Op, pieces: Sequence[_Piece], lanes: int) -> str:
    own = [piece.op.attr.verdict for piece in pieces if piece.op.attr.lanes == lanes]
    if said := [verdict for verdict in own if verdict not in ("", EDGE_VERDICT)]:
        return str(said[0])
    around = [op for piece in pieces for op in piece.around if op.kind is ops.FOR]
    if any(op.attr.lanes > 1 for op in around):
        return "not vectorised itself: it runs in each lane of the loop around it"
    if any(piece.op.attr.parallel for piece in pieces):
        return "not vectorised: the `vectorise` pass is off"
    if written.attr.parallel and not any(piece.op.attr.dependence for piece in pieces):
        return "not vectorised: it goes from one active cell to the next"
    return "not vectorised: its iterations run in order"
