"""Tiles, shared walks and lists by the chunk agree with the interpreter on random programs."""

from collections import Counter

import numpy as np
import pytest

import explorer as ex
from explorer.ir import PTR, ops, walk
from explorer.passes import GUARD, PIPELINE, run_pipeline
from explorer.passes.parallel import split_parallel
from explorer.passes.vectorise import profit
from tests.generated_sparse import generate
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
        reference.run(case.step)
    except ex.RunError as expected:
        with pytest.raises(ex.RunError) as error:
            case.step()
        assert str(error.value) in map(str, expected.alternatives), case.source
        if not case.serial:
            return True
    else:
        case.step()
    for field in case.fields:
        np.testing.assert_array_equal(field.to_numpy(), reference.to_numpy(field), case.source)
        active = sorted(map(tuple, field.active_indices().tolist()))
        assert active == reference.active_indices(field), case.source
    return error is not None


def paths_taken(case, name):
    """Whether the pass changed the step, and what it and the later passes made of it."""
    before, target = case.step.plan()
    taken = set()
    for step, program in run_pipeline(before, target, verify_each=False):
        if step.name == name and program is not before:
            taken.add("changed")
        before = program
    for op in walk(before.kernel.body):
        if op.kind is ops.SELECT and op.result.type is PTR:
            taken.add("chosen block")
        if op.kind is ops.GET and op.result.lanes > 1:
            taken.add("tile in lanes")
    return taken


@pytest.mark.parametrize(
    ("style", "count", "expected"),
    [
        ("stencil", 30, {"changed": 20}),
        ("scatter", 24, {"changed": 24, "chosen block": 10}),
        ("lists", 20, {"changed": 14}),
    ],
)
def test_against_the_interpreter(style, count, expected, monkeypatch):
    monkeypatch.setattr(split_parallel, "_WORK_IN_A_GRAIN", 2000)
    monkeypatch.setattr(profit, "pays", lambda *args: True)
    seen = Counter()
    for seed in range(count):
        ex.init(fast_math=False, cpu_max_num_threads=1 + seed % 2)
        case = generate(style, seed)
        if seed % 5 == 0:
            case.step.passes = (*PIPELINE, GUARD)
        seen["failed"] += agree(case)
        seen.update(paths_taken(case, PASSES[style]))
    assert seen >= Counter(expected, failed=2), seen
