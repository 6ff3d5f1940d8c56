"""Adds up what each top-level loop did, from how often each region of its finished code ran."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from explorer.errors import Source, Span
from explorer.ir import ARRAYS, Op, Program, Region, ops
from explorer.passes import Target
from explorer.passes.meters import TopLoops
from explorer.profiling import weights
from explorer.trees import Place, Site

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
    runs: int = 0
    is_shared: bool = False  # Whether threads shared it, at least half of the time.

    @property
    def units(self) -> float:
        return sum(self.by_kind.values())


def work_of(counted: Program, loops: TopLoops, counts: Sequence[int]) -> dict[Span | None, Work]:
    """The work of each loop, and under None that of the serial code around them."""
    adder = _Adder(counted, loops, counts)
    adder.top_level(counted.kernel.body)
    return adder.works


class _Adder:
    def __init__(self, program: Program, loops: TopLoops, counts: Sequence[int]) -> None:
        self.program, self.loops, self.counts = program, loops, counts
        self.works: dict[Span | None, Work] = defaultdict(Work)
        self.callees = program.callees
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
        work.by_line[tuple(dict.fromkeys(lines))] += units * times
        work.by_kind[kind] += units * times
        if operations := weights.operations(op) * times:
            work.operations += operations
            work.narrow_operations += operations * max(1, op.result.type.bits / 32)
        read, written = weights.bytes_moved(op)
        if read or written:
            work.read[op.attr.area] += read * times
            work.written[op.attr.area] += written * times


def traffic(
    work: Work, target: Target, heaps: Sequence[int], array_bytes: float
) -> tuple[float, float, float]:
    """The bytes of data that a loop reads and writes in a step, and the most that one run touches.

    A run counts no more of a field than its size, since what it touches again is probably near.
    `heaps` has the bytes in the sparse blocks of each tree.
    """
    fields: dict[tuple[Area, ...], float] = {(ARRAYS,): array_bytes}
    seen: set[Area] = set()
    for row in target.bindings:
        places = tuple((each.tree, each.site) for each in row if each not in seen)
        if places and target.site(places[0]).kind == "place":
            seen.update(places)
            fields[places] = sum(_size(place, target, heaps) for place in places)
    read = written = touched = 0.0
    for places, size in fields.items():
        reads, writes = (
            min(sum(moved.get(place, 0) for place in places), size * work.runs)
            for moved in (work.read, work.written)
        )
        read, written, touched = read + reads, written + writes, touched + max(reads, writes)
    return read, written, touched / max(work.runs, 1)


def _size(place: Area, target: Target, heaps: Sequence[int]) -> float:
    def whole(site: Site) -> float:
        assert isinstance(site.node, Place)
        return math.prod(site.shape) * site.node.dtype.bits / 8

    def is_in_blocks(site: Site) -> bool:
        return any(step.kind in ("pointer", "dynamic") for step in site.path)

    site, tree = target.site(place), target.layouts[place[0]].tree
    if not is_in_blocks(site):
        return whole(site)
    # The places that live in blocks are taken to be equally full.
    possible = sum(whole(each) for each in tree.places.values() if is_in_blocks(each))
    return whole(site) * min(1, heaps[place[0]] / max(possible, 1))
