"""At every stage, the text reads back, and runs as the kernel that it came from does."""

import os
import warnings

import numpy as np
import pytest

import explorer as ex
from benchmarks.applications import WORKLOADS
from explorer.interpreter import execute
from explorer.ir import walk
from explorer.kernels import Kernel
from explorer.passes import GUARD
from tests.debugging.test_interpreter import data_of
from tests.generated import generate
from tests.handwritten.stages import round_trip, stages_of
from tests.passes.test_against_interpreter import eagerly

FIRST, SEEDS = int(os.environ.get("EXPLORER_FIRST", 0)), int(os.environ.get("EXPLORER_SEEDS", 5))


def started(seed):
    """A generated case, always in the same state."""
    checks = "warn" if seed % 5 == 4 else True
    ex.init(fast_math=False, cpu_max_num_threads=1 + seed % 3, check_out_of_bound=checks)
    case = generate(seed, sparse=seed % 3 == 1, failing=seed % 5 > 2)
    case.seed(*case.arguments())
    return case


def outcome_of(kernel, case):
    """The result and all the data after a call, or None if a check of the kernel's own fails."""
    args = case.arguments()
    try:
        with warnings.catch_warnings(action="ignore"):
            result = kernel(*args)
    except ex.KernelAssertionError as error:
        assert "at offset" not in error.message
        return None
    found = {"result": [] if result is None else [result], "made": args[3]}
    for name, field in case.fields.items():
        found[name] = field.to_numpy()
        found[f"active in {name}"] = sorted(field.active_indices().tolist())
    return found


def test_generated_kernels():
    reached, finished = set(), 0
    for seed in range(FIRST, FIRST + SEEDS):
        with eagerly(seed):
            case = started(seed)
            target, stages = stages_of(case.step, *case.arguments())
            stages["guard"] = GUARD.run([*stages.values()][-1], target)
            expected = outcome_of(case.step, case)
            finished += expected is not None
            for stage, program in stages.items():
                text, case, where = round_trip(program), started(seed), f"seed {seed}, {stage}"
                kernel = ex.parse_ir(text, case.fields)
                assert kernel.text == text
                data, numbers = data_of(kernel, *case.arguments())
                interpreted = execute(*kernel.plan(*case.arguments()), data, numbers)
                np.testing.assert_equal(outcome_of(kernel, case), expected, where)

                assert (interpreted.error is None) == (expected is not None), where
                if expected:
                    assert interpreted.results == expected["result"], where
                    np.testing.assert_equal(interpreted.data.arrays[1], expected["made"], where)
                    for name in case.fields.keys() & interpreted.data.places().keys():
                        found = interpreted.data.to_numpy(name)
                        np.testing.assert_equal(found, expected[name], where)
                reached |= {op.kind.name for op in walk(program.kernel.body)}
    assert finished > SEEDS / 2
    assert set("each read load modify chunks try splat lane seed poll check".split()) <= reached


def through_text(kernel, args, every_stage):
    """The kernel that the text of its last stage gives, and the arguments that this takes."""
    source = kernel._translate(kernel._sorter.sort(args))[0]
    names = [symbol.name for symbol in source.program.symbols]
    keys = [
        name + f"'{names[:n].count(name)}" * (name in names[:n]) for n, name in enumerate(names)
    ]
    stages = stages_of(kernel, *args)[1]
    chosen = stages.values() if every_stage else [stages["front end"], [*stages.values()][-1]]
    *_, text = map(round_trip, chosen)
    written = ex.parse_ir(text, dict(zip(keys, source.things, strict=True)))
    return written, [
        e for p, e in zip(kernel.parameters, args, strict=True) if p.kind != "template"
    ]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_an_application_reads_back_and_runs_from_its_last_stage(workload, monkeypatch):
    def result_of_a_step():
        ex.init(cpu_max_num_threads=1)
        step, result = workload(ex, shrink=4)
        step()
        return result()

    def call_through_text(kernel, *args):
        if kernel.function.__module__ == workload.__module__:
            kernel, args = through_text(kernel, args, every_stage="EXPLORER_SEEDS" in os.environ)
            launched.append(kernel)
        return call(kernel, *args)

    expected, call, launched = result_of_a_step(), Kernel.__call__, []
    monkeypatch.setattr(Kernel, "__call__", call_through_text)
    np.testing.assert_allclose(result_of_a_step(), expected, atol=1e-4 * np.abs(expected).max())
    assert launched and expected.any()
