"""Adds up what each top-level loop did, from how often each region of its finished code ran."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from explorer.errors import Source, Span
from explorer.ir import PTR, Op, Program, Region, Value, ops, walk
from explorer.passes import Target
from explorer.passes.meters import TopLoops
from explorer.profiling import weights

Area = tuple[int, int]
SourceLine = tuple[Source, int]
# The line that made an op, and then those whose calls led to it.
Lines = tuple[SourceLine, ...]


@dataclass
class Work:
    """What a loop did in a whole step. Its cost, by line and by kind, is in `weights`' units."""

    by_line: dict[Lines, float] = field(default_factory=lambda: defaultdict(float))
    by_kind: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    operations: float = 0.0
    narrow_operations: float = 0.0  # As many of `f32` would fill the same registers.
    read: dict[Area, float] = field(default_factory=lambda: defaultdict(float))
    written: dict[Area, float] = field(default_factory=lambda: defaultdict(float))
    # The accesses whose addresses come from data, or lie apart in each lane.
    scattered: dict[tuple[Lines, Area], float] = field(default_factory=lambda: defaultdict(float))
    runs: int = 0
    is_shared: bool = False  # Whether threads shared it, at least half of the time.

    @property
    def units(self) -> float:
        return sum(self.by_kind.values())


def work_of(
    counted: Program, target: Target, loops: TopLoops, counts: Sequence[int]
) -> dict[Span | None, Work]:
    """The work of each loop, and under None that of the serial code around them."""
    adder = _Adder(counted, target, loops, counts)
    adder.top_level(counted.kernel.body)
    return adder.works


def _values_from_data(program: Program) -> set[Value]:
    """Those that are worked out from a number that was in memory."""
    found: set[Value] = set()
    for op in walk(*(function.body for function in program.all_functions)):
        is_loaded = weights.bytes_moved(op)[0] and op.result.type is not PTR
        if is_loaded or not found.isdisjoint(op.operands):
            found.update(op.results)
    return found


class _Adder:
    def __init__(
        self, program: Program, target: Target, loops: TopLoops, counts: Sequence[int]
    ) -> None:
        self.program, self.target, self.loops, self.counts = program, target, loops, counts
        self.works: dict[Span | None, Work] = defaultdict(Work)
        self.callees, self.from_data = program.callees, _values_from_data(program)
        self.calls: dict[str, int] = defaultdict(int)  # Of each function, from outside itself.
        for function in program.all_functions:
            self.count_calls(function.body, function.name if function.name in self.callees else "")

    def runs(self, region: Region) -> int:
        return int(self.counts[region.ops[0].attr])

    def count_calls(self, region: Region, within: str) -> None:
        for op in region.ops:
            if op.kind is ops.CALL and op.attr != within:
                self.calls[op.attr] += self.runs(region)
            for inner in op.regions:
                self.count_calls(inner, within)

    def top_level(self, region: Region) -> None:
        runs, entered = self.runs(region), set()
        for before, op in zip(region.ops, region.ops[1:], strict=False):
            owner = self.loops.owner(op)
            if op.kind is ops.IF:
                for arm in op.regions:
                    self.top_level(arm)
                continue
            if owner not in entered:
                entered.add(owner)
                self.works[owner].runs += runs
            self.add(self.works[owner], before, op, runs, 1.0, {})

    def add(
        self, work: Work, before: Op, op: Op, runs: int, share: float, calls: Mapping[str, Op]
    ) -> None:
        """Add an op that ran so often. Only a `share` of a function's runs are for `calls`."""
        if not runs:
            return
        times = runs * share
        if op.kind in ops.LOOPS:  # It tests and branches once a turn.
            times += self.runs(op.regions[-1]) * share
        if op.kind is ops.CHUNKS and not op.attr.serial_because:
            work.is_shared |= 2 * self.counts[before.attr] >= runs
        self.add_own(work, op, times, calls)
        regions = op.regions
        if op.kind is ops.CALL and op.attr not in calls:
            regions, share = (self.callees[op.attr],), times / max(self.calls[op.attr], runs)
            calls = {op.attr: op, **calls}
        for region in regions:
            for earlier, inner in zip(region.ops, region.ops[1:], strict=False):
                self.add(work, earlier, inner, self.runs(region), share, calls)

    def add_own(self, work: Work, op: Op, times: float, calls: Mapping[str, Op]) -> None:
        kind, units = weights.weight(op)
        spans = (op.span or self.program.kernel.span, *(call.span for call in calls.values()))
        lines = ((own.source, own.line) for span in spans if span for own in span.user_chain())
        chain = tuple(dict.fromkeys(lines))
        work.by_line[chain] += units * times
        work.by_kind[kind] += units * times
        if operations := weights.operations(op) * times:
            work.operations += operations
            work.narrow_operations += operations * max(1, op.result.type.bits / 32)
        read, written = weights.bytes_moved(op)
        if read or written:
            areas = weights.areas_touched(op, self.target)
            for area in areas:
                work.read[area] += read * times / len(areas)
                work.written[area] += written * times / len(areas)
            if op.kind in (ops.GATHER, ops.SCATTER):
                work.scattered[chain, op.attr.area] += op.operands[-1].lanes * times
            elif op.operands[1] in self.from_data:
                work.scattered[chain, op.attr.area] += times
