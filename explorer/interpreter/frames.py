"""Where a program has got to: a frame for each region that it is in.

A frame never changes, and points at the one around it. So to remember a moment is only to keep its
frame, and Python's own stack plays no part, however deep the calls go.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from explorer.ir import Chunks, Const, Local, Op, OpDef, Region, Value, ops
from explorer.ir.arithmetic import Number, fit

# What a loop with no ops at all does in each iteration, so that every iteration takes a step.
PASS = OpDef("pass", lambda op: True, "pure", None)
REPEATING = ops.LOOPS | {ops.CHUNKS}
_GRAINS_IN_A_CHUNK = 16  # As in backend/support/serial.ll.


class Values(dict[Value, Any]):
    """The SSA values of one call: a number for each, or a tuple with one for each lane."""

    def __missing__(self, value: Value) -> Any:
        return value.value if isinstance(value, Const) else None


class Variable(dict[int, Number]):
    """What `slot` gives: the components of a variable, which are zero until they are set."""

    def __init__(self, local: Local) -> None:
        self.local = local

    def __missing__(self, component: int) -> Number:
        return fit(0, self.local.dtype)


class Frame(NamedTuple):
    """One visit to a region of the op `owner`, which is number `at` in the frame `outer`.

    A loop is at the `turn`th of its `turns`: counters for `for`, cells for `each`, and the start of
    each piece for `chunks`. If the frame has a random stream of its own, it keeps the one that it
    interrupted as `outer_stream`.
    """

    region: Region
    values: Values
    owner: Op | None = None
    outer: Frame | None = None
    at: int = 0
    turns: Sequence[Any] = ()
    turn: int = 0
    outer_stream: int | None = None
    calls: int = 0

    def chain(self) -> Iterator[Frame]:
        """This frame and those around it, innermost first."""
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.outer


def body_of(op: Op, number: int) -> Region:
    """One of an op's regions, as it is run."""
    region = op.regions[number]
    if op.kind in REPEATING and not op.regions[0].ops and not op.regions[-1].ops:
        return region._replace(ops=(Op(PASS, (), (), None, (), op.span),))
    return region


def has_own_streams(op: Op) -> bool:
    """Whether each iteration of a loop would start a random stream of its own."""
    return op.kind is ops.EACH or (op.kind is ops.FOR and op.attr.parallel)


def chunk_size(chunks: Chunks, threads: int) -> tuple[int, int]:
    """How long a piece of a `chunks` is, and how many threads take those pieces in turn."""
    if threads == 1 or chunks.serial_because:
        return max(chunks.grain, 1) * _GRAINS_IN_A_CHUNK, 1
    return max(chunks.grain, 1), threads
