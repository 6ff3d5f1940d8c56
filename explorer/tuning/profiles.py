"""What may explain a layout's time: its misses, its index arithmetic, and its vector loops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.errors import is_our_file
from explorer.inspection import verdicts
from explorer.ir import Op, Program, Value, ops
from explorer.kernels import Plan
from explorer.passes import PIPELINE, Pass, cost, run_pipeline
from explorer.passes.instrument import Word
from explorer.sandbox import Replay
from explorer.tracing import SCALAR_PASSES, Batch, CacheModel, SampledTrace, machine_levels

_MODELLED_IN_A_LOOP = 2_000_000
# Rough cycles lost to a miss at each level, allowing for prefetching, and to the other causes.
_MISS_CYCLES = (4, 12, 30, 30)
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

    They are scaled up from a sample unless `is_exact`, and leave out the `unseen` kernels, which
    tracing had no time to reach. `index_ops` is the integer operations that find one access's
    address in scalar code.
    """

    accesses: int
    misses: tuple[int, ...]
    footprint: int
    is_exact: bool
    index_ops: float
    loops: tuple[LoopVerdict, ...]
    unseen: tuple[str, ...] = ()

    @property
    def miss_rates(self) -> list[float]:
        return [count / max(self.accesses, 1) for count in self.misses]


def profile(replay: Replay, seconds: float) -> Profile:
    """The profile of a step in one replay, from tracing it for at most about this long."""
    model = CacheModel(machine_levels())

    def take(batch: Batch) -> int:
        rows = batch.rows
        return len(model.feed(rows[:, Word.PROBE], rows[:, Word.ADDRESS], sampled.recorder.widths))

    sampled = SampledTrace(replay, _MODELLED_IN_A_LOOP, take)
    sampled.run(seconds)
    scale = sampled.counts[: len(model.accesses)] / np.maximum(model.accesses, 1)
    is_exact = sampled.is_whole and sampled.counts.sum() == model.accesses.sum()

    # Kernels count by how many accesses they made.
    weights: Counter[str] = Counter()
    for point, count in zip(sampled.recorder.points, sampled.counts.tolist(), strict=False):
        weights[point.kernel] += count
    plans = sampled.recorder.plans()
    names = dict.fromkeys(plan.program.kernel.name for plan in plans)
    shares = [weights[plan.program.kernel.name] + 1 for plan in plans]
    touched = model.lines_touched * model.levels[0].line
    return Profile(
        int(sampled.counts.sum()),
        tuple(np.rint(scale @ model.misses).astype(int).tolist()),
        touched if is_exact else max(touched, bytes_of(replay)),
        bool(is_exact),
        float(np.average([_index_ops(plan) for plan in plans], weights=shares)) if plans else 0,
        tuple(dict.fromkeys(verdict for plan in plans for verdict in _verdicts(plan))),
        () if sampled.is_whole else tuple(name for name in names if not weights[name]),
    )


def bytes_of(replay: Replay) -> int:
    """The memory of the trees that a step used."""
    return sum(copy.layout.size + copy.memory.reserved for copy in replay.sandbox.copies)


def _compiled(plan: Plan, passes: Sequence[Pass]) -> Program:
    *_, last = run_pipeline(plan.program, plan.target, passes, verify_each=False)
    return last.program


def _verdicts(plan: Plan) -> list[LoopVerdict]:
    found = []
    for loop in verdicts(plan.program, _compiled(plan, PIPELINE), plan.target):
        span = loop.span.user_chain()[0]
        if not is_our_file(span.source.filename):
            found.append(LoopVerdict(plan.program.kernel.name, span.line, loop.lanes, loop.verdict))
    return found


def _index_ops(plan: Plan) -> float:
    """Ops that feed an address, for each load or store, weighted by how often their loops run."""
    makers: dict[Value, tuple[Op, int]] = {}
    pending: list[Value] = []
    accesses = total = 0
    whole_loops = [step for step in SCALAR_PASSES if step.name != "split_parallel"]
    for function in _compiled(plan, whole_loops).all_functions:
        for op, times in cost.frequencies(function.body):
            if op.kind.effect == "pure":
                makers[op.result] = op, times
            elif op.kind in (ops.LOAD, ops.STORE, ops.MODIFY):
                accesses += times
                pending.append(op.operands[1])
    while pending:
        if made := makers.pop(pending.pop(), None):
            total += made[1]
            pending += made[0].operands
    return total / accesses if accesses else 0


class _Cause(NamedTuple):
    """Something that a slower layout has more of, and the rough cycles it loses on each access."""

    cycles: float
    text: str


def _more_misses(slow: Profile, fast: Profile) -> _Cause | None:
    if slow.unseen != fast.unseen:
        return None  # The misses are of different parts of the step.
    found = []
    for number, level in enumerate(machine_levels()):
        more, fewer = slow.miss_rates[number], fast.miss_rates[number]
        # The model starts cold, but data that fits in a level stays there from step to step.
        if slow.footprint > level.size and more > _WORTH_NAMING * fewer:
            text = f"{more / max(fewer, 1e-9):.1f}× the L{number + 1} cache misses, by the model"
            found.append(_Cause((more - fewer) * _MISS_CYCLES[number], text))
    return _Cause(sum(each.cycles for each in found), max(found).text) if found else None


def _more_index_ops(slow: Profile, fast: Profile) -> _Cause | None:
    more, fewer = slow.index_ops, fast.index_ops
    if more <= _WORTH_NAMING * fewer:
        return None
    text = f"more index arithmetic, {more:.1f} operations an access against {fewer:.1f}"
    return _Cause((more - fewer) * _INDEX_OP_CYCLES, text)


def _scalar_loop(slow: Profile, fast: Profile) -> _Cause | None:
    vectorised = {(loop.kernel, loop.line) for loop in fast.loops if loop.lanes > 1}
    for loop in slow.loops:
        if loop.lanes == 1 and (loop.kernel, loop.line) in vectorised:
            text = f"that the loop at line {loop.line} of `{loop.kernel}` is not vectorised"
            return _Cause(_SCALAR_LOOP_CYCLES, text)
    return None


def likely_cause(slow: Profile, fast: Profile) -> str:
    """Why one layout is slower than another, as the end of a sentence."""
    found = (suspect(slow, fast) for suspect in (_more_misses, _more_index_ops, _scalar_loop))
    causes = sorted(filter(None, found), reverse=True)
    if not causes:
        return (
            "misses, index arithmetic and vectorising are alike, so the cause is one that the "
            "model leaves out, such as prefetching, short inner loops or strided vector loads"
        )
    first, *others = causes
    also = [each.text.removeprefix("that ") for each in others if each.cycles > first.cycles / 4]
    return "; also ".join([f"the likely cause is {first.text}", *also])
