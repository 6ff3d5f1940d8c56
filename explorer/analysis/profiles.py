"""What may explain a layout's time: its misses, its index arithmetic, and its vector loops."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.cache import CacheModel, machine_levels
from explorer.analysis.recorder import SCALAR_PASSES, Batch, Recorder
from explorer.analysis.timing import Step, quietly
from explorer.errors import is_our_file
from explorer.ir import Op, Program, Region, Value, ops, walk
from explorer.passes import PIPELINE, Pass, cost, run_pipeline
from explorer.passes.instrument import Word
from explorer.passes.split_edges import EDGE_VERDICT
from explorer.runtime.kernels import Plan
from explorer.runtime.launch import Launch
from explorer.runtime.scratch import Scratch
from explorer.runtime.storage import Array, Storage

MODELLED_IN_A_LOOP = 2_000_000
_GUESSED_TRIPS = 64
# Rough cycles lost to a miss at each level, allowing for prefetching, and to the other causes.
MISS_CYCLES = (4, 12, 30, 30)
_INDEX_OP_CYCLES, _SCALAR_LOOP_CYCLES = 0.3, 1.0
_WORTH_NAMING = 1.25


class LoopVerdict(NamedTuple):
    """A loop of the user's, its vector `lanes` (1 if it stayed scalar), and the compiler's why."""

    kernel: str
    line: int
    lanes: int
    verdict: str


class Profile(NamedTuple):
    """`misses` at each level, by the cache model, in so many `accesses` to `footprint` bytes.

    They are scaled up from a sample unless `is_exact`. `index_ops` is the integer operations that
    find one access's address in scalar code.
    """

    accesses: int
    misses: tuple[int, ...]
    footprint: int
    is_exact: bool
    index_ops: float
    loops: tuple[LoopVerdict, ...]

    @property
    def miss_rates(self) -> list[float]:
        return [count / max(self.accesses, 1) for count in self.misses]


class _OutOfTime(BaseException):
    """Not an `Exception`, so that a step's own handlers let it by."""


class Survey:
    """Traces a step for a while, counting every access and passing on some of each loop's."""

    def __init__(self, scratch: Scratch, in_a_loop: int, take: Callable[[Batch], int]) -> None:
        self.recorder = Recorder(scratch, self._listen)
        self.in_a_loop = in_a_loop
        self.take = take  # It returns how many of the records it took.
        self.counts: Array = np.zeros(0, np.int64)  # For each of the recorder's points.
        self.plans: dict[Any, Plan] = {}
        self.is_whole = False
        self._taken: Counter[int] = Counter()
        self._deadline = 0.0

    def run(self, step: Step, seconds: float) -> None:
        scratch = self.recorder.scratch
        with scratch, quietly(), contextlib.suppress(_OutOfTime):
            scratch.rewind()
            self._deadline = time.perf_counter() + seconds
            try:
                scratch.interceptor = self._intercept
                step()
            finally:
                scratch.interceptor = None
            self.is_whole = True

    def _intercept(self, plan: Plan, storages: Sequence[Storage], plain: Launch) -> Launch:
        launch = self.recorder.intercept(plan, storages, plain)
        if launch is not plain:
            self.plans[plain.code.library] = plan
        return launch

    def _listen(self, batch: Batch) -> None:
        counts = np.bincount(batch.rows[:, Word.PROBE], minlength=len(self.recorder.points))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        nests = np.flatnonzero(np.bincount(batch.rows[:, Word.NEST]))
        loops = {self.recorder.loops[nest].number for nest in nests}
        if any(self._taken[loop] < self.in_a_loop for loop in loops):
            self._taken.update(dict.fromkeys(loops, self.take(batch) // len(loops)))
        if time.perf_counter() > self._deadline:
            raise _OutOfTime


def profile(step: Step, scratch: Scratch, seconds: float) -> Profile:
    model = CacheModel(machine_levels())

    def take(batch: Batch) -> int:
        rows = batch.rows
        return len(model.feed(rows[:, Word.PROBE], rows[:, Word.ADDRESS], survey.recorder.widths))

    survey = Survey(scratch, MODELLED_IN_A_LOOP, take)
    survey.run(step, seconds)
    scale = survey.counts[: len(model.accesses)] / np.maximum(model.accesses, 1)
    is_exact = survey.is_whole and survey.counts.sum() == model.accesses.sum()

    # Kernels count by how many accesses they made.
    weights: Counter[str] = Counter()
    for point, count in zip(survey.recorder.points, survey.counts.tolist(), strict=False):
        weights[point.kernel] += count
    plans = list(survey.plans.values())
    shares = [weights[plan.program.kernel.name] + 1 for plan in plans]
    touched = model.lines_touched * model.levels[0].line
    return Profile(
        int(survey.counts.sum()),
        tuple(np.rint(scale @ model.misses).astype(int).tolist()),
        touched if is_exact else max(touched, bytes_of(scratch)),
        bool(is_exact),
        float(np.average([_index_ops(plan) for plan in plans], weights=shares)) if plans else 0,
        tuple(dict.fromkeys(verdict for plan in plans for verdict in _verdicts(plan))),
    )


def bytes_of(scratch: Scratch) -> int:
    """The memory of the trees that a step used."""
    return sum(copy.layout.size + copy.memory.reserved for copy in scratch.copies)


def _compiled(plan: Plan, passes: Sequence[Pass]) -> Program:
    *_, last = run_pipeline(plan.program, plan.target, passes, verify_each=False)
    return last.program


def _verdicts(plan: Plan) -> list[LoopVerdict]:
    """One for each loop in the source, which the compiler may have made into several."""
    found: dict[int, LoopVerdict] = {}
    for op in walk(_compiled(plan, PIPELINE).kernel.body):
        if op.kind is ops.FOR and op.attr.verdict not in ("", EDGE_VERDICT) and op.span:
            span = op.span.user_chain()[0]
            is_wider = span.line not in found or op.attr.lanes > found[span.line].lanes
            if is_wider and not is_our_file(span.source.filename):
                name = plan.program.kernel.name
                found[span.line] = LoopVerdict(name, span.line, op.attr.lanes, op.attr.verdict)
    return list(found.values())


def _index_ops(plan: Plan) -> float:
    """Ops that feed an address, for each load or store, weighted by how often their loops run."""
    makers: dict[Value, tuple[Op, float]] = {}
    pending: list[Value] = []
    accesses = total = 0.0

    def scan(region: Region, times: float) -> None:
        nonlocal accesses
        for op in region.ops:
            if op.kind.effect == "pure":
                makers[op.result] = op, times
            elif op.kind in (ops.LOAD, ops.STORE, ops.MODIFY):
                accesses += times
                pending.append(op.operands[1])
            trips = cost.trips(op) if op.kind in ops.LOOPS else 1
            for inner in op.regions:
                scan(inner, times * (_GUESSED_TRIPS if trips is None else trips))

    whole_loops = [step for step in SCALAR_PASSES if step.name != "split_parallel"]
    for function in _compiled(plan, whole_loops).all_functions:
        scan(function.body, 1)
    while pending:
        if made := makers.pop(pending.pop(), None):
            total += made[1]
            pending += made[0].operands
    return total / accesses if accesses else 0


def likely_cause(slow: Profile, fast: Profile) -> str:
    """Why one layout is slower than another, as the end of a sentence."""
    causes: list[tuple[float, str]] = []
    misses = []
    for number, level in enumerate(machine_levels()):
        more, fewer = slow.miss_rates[number], fast.miss_rates[number]
        # The model starts cold, but data that fits in a level stays there from step to step.
        if slow.footprint > level.size and more > _WORTH_NAMING * fewer:
            text = f"{more / max(fewer, 1e-9):.1f}× the L{number + 1} cache misses, by the model"
            misses.append(((more - fewer) * MISS_CYCLES[number], text))
    if misses:
        causes.append((sum(cycles for cycles, _ in misses), max(misses)[1]))
    if slow.index_ops > _WORTH_NAMING * fast.index_ops:
        text = (
            f"more index arithmetic, {slow.index_ops:.1f} operations an access "
            f"against {fast.index_ops:.1f}"
        )
        causes.append(((slow.index_ops - fast.index_ops) * _INDEX_OP_CYCLES, text))
    vectorised = {loop[:2] for loop in fast.loops if loop.lanes > 1}
    for loop in [each for each in slow.loops if each.lanes == 1 and each[:2] in vectorised][:1]:
        text = f"the loop at line {loop.line} of `{loop.kernel}` is not vectorised"
        causes.append((_SCALAR_LOOP_CYCLES, text))
    if not causes:
        return (
            "misses, index arithmetic and vectorising are alike, so the cause is one that the "
            "model leaves out, such as prefetching, short inner loops or strided vector loads"
        )
    first, *others = sorted(causes, reverse=True)
    also = [text for cycles, text in others if cycles > first[0] / 4]
    return f"the likely cause is {first[1]}".replace("is the loop", "is that the loop") + "".join(
        f"; also {text}" for text in also
    )
