"""Tiles, shared walks and lists by the chunk agree with the interpreter on random programs."""

from collections import Counter
from itertools import cycle

import numpy as np
import pytest

import explorer as ex
from explorer.interpreter import Interpreter
from explorer.ir import PTR, ops, walk
from explorer.kernels import code
from explorer.passes import GUARD, PIPELINE, run_pipeline
from explorer.passes.parallel import split_parallel
from explorer.passes.vectorise import profit
from explorer.passes.vectorise.processors import INTEL_AVX2, INTEL_AVX512, NEON
from tests.generated_sparse import generate
from tests.handwritten.stages import round_trip, stages_of
from tests.reference import Reference

PASSES = {"stencil": "tile_blocks", "scatter": "share_walks", "lists": "follow_lists"}
REQUIRED = tuple(step for step in PIPELINE if step.required)


def agree(case):
    """Run a case both ways, and say whether it failed."""
    reference, error = Reference(), None
    case.seed.passes = REQUIRED
    reference.run(case.seed)
    case.seed()
    try:
        reference.run(case.step, **({"kind": Interpreter} if case.serial else {}))
    except ex.RunError as expected:
        with pytest.raises(ex.RunError) as error:
            case.step()
        assert str(error.value) in map(str, getattr(expected, "alternatives", [expected])), (
            case.source
        )
        if not case.serial:
            return True
    else:
        case.step()
    for field in case.fields:
        np.testing.assert_array_equal(field.to_numpy(), reference.to_numpy(field), case.source)
        active = sorted(map(tuple, field.active_indices().tolist()))
        assert active == reference.active_indices(field), case.source
    return error is not None


@pytest.fixture
def stages(monkeypatch):
    """The stages of the latest step. Steps take turns at each vector width."""
    latest, processors = [], cycle([INTEL_AVX2, NEON, INTEL_AVX512])

    def recording(program, target, *rest):
        if program.kernel.name != "step":
            return run_pipeline(program, target, *rest)
        target = target._replace(processor=next(processors))
        latest[:] = run_pipeline(program, target, *rest)
        return latest

    monkeypatch.setattr(code, "run_pipeline", recording)
    return latest


def paths_taken(stages, name):
    """Whether a pass changed the program, and what it and the later passes made of it."""
    before, taken = None, set()
    for step, program in stages:
        if step.name == name and program is not before:
            taken.add("changed")
        before = program
    for op in walk(before.kernel.body):
        if op.kind is ops.SELECT and op.result.type is PTR:
            taken.add("chosen block")
        if op.kind is ops.SCRATCH:
            taken.add("listed")
        if op.kind is ops.GET and op.result.lanes > 1:
            taken.add("tile in lanes")
    return taken


@pytest.mark.parametrize(
    ("style", "count", "expected"),
    [
        ("stencil", 15, {"changed": 10, "tile in lanes": 3}),
        ("scatter", 12, {"changed": 12, "chosen block": 4}),
        ("lists", 14, {"changed": 4, "listed": 2}),
    ],
)
def test_against_the_interpreter(style, count, expected, stages, monkeypatch):
    monkeypatch.setattr(split_parallel, "_WORK_IN_A_GRAIN", 2000)
    monkeypatch.setattr(profit, "pays", lambda *args: True)
    seen = Counter()
    for seed in range(3 * count):
        if seed >= count and seen["failed"]:  # It goes on until a check has failed too.
            break
        ex.init(fast_math=False, cpu_max_num_threads=1 + seed % 2)
        case = generate(style, seed)
        if seed % 5 == 0:
            case.step.passes = (*PIPELINE, GUARD)
        seen["failed"] += agree(case)
        seen.update(paths_taken(stages, PASSES[style]))
    assert seen >= Counter(expected, failed=1), seen


def test_every_stage_reads_back_and_runs_and_can_be_profiled():
    ex.init(cpu_max_num_threads=2)
    u, w, items = ex.field(ex.f32), ex.field(ex.f32), ex.field(ex.i32)
    ex.root.pointer(ex.ij, 2).dense(ex.ij, (2, 8)).place(u, w)
    ex.root.dynamic(ex.i, 8, chunk_size=2).place(items)
    u[1, 7], u[1, 8] = 2, 5
    for n in range(3):
        items[n] = 6 + n

    @ex.kernel
    def step():
        for i, j in u:
            w[i, j] = u[i, ex.max(j - 1, 0)] + u[i + 1, j]
        for i in range(2):
            for k in range(3):
                j = items[k]
                for d in ex.static(range(3)):
                    w[i, j + d] += 1

    expected = np.zeros((4, 16), np.float32)
    expected[0, 7:9] = expected[1, 8:10] = 2, 5
    expected[:2, 6:11] += [1, 2, 3, 2, 1]
    texts = {name: round_trip(program) for name, program in stages_of(step)[1].items()}
    assert len({texts[name] for name in ("check_bounds", *PASSES.values())}) == 4
    for name in (*PASSES.values(), list(texts)[-1]):
        w.fill(0)
        ex.parse_ir(texts[name], u=u, w=w, items=items)()
        np.testing.assert_array_equal(w.to_numpy(), expected, name)
    assert "for i, j in u" in str(ex.profile(step))
