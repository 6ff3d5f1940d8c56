"""At every stage, the text reads back, and runs as the kernel that it came from does."""

import os
import warnings

import numpy as np
import pytest

import explorer as ex
from benchmarks.applications import WORKLOADS
from explorer.interpreter import execute
from explorer.ir import walk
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


@pytest.mark.parametrize("workload", WORKLOADS)
def test_an_application_reads_back_and_runs_from_its_last_stage(workload):
    def run(replace):
        ex.init(cpu_max_num_threads=1)
        step, result = workload(ex, shrink=4)
        with pytest.MonkeyPatch.context() as patch:
            if replace:
                patch.setattr(Kernel, "__call__", through_text)
            step()
        return result()

    Kernel, call, written = type(ex.kernel("def f(): pass")), None, {}
    call = Kernel.__call__

    def through_text(kernel, *args):
        if kernel.function.__module__ != workload.__module__:
            return call(kernel, *args)
        sorted_call = kernel._sorter.sort(args)
        if (key := (kernel, sorted_call.key)) not in written:
            *_, last = map(round_trip, stages_of(kernel, *args)[1].values())
            source = kernel._translate(sorted_call)[0]
            names = [symbol.name for symbol in source.program.symbols]
            names = [n + f"'{names[:i].count(n)}" * (n in names[:i]) for i, n in enumerate(names)]
            written[key] = ex.parse_ir(last, dict(zip(names, source.things, strict=True)))
        passed = [e for p, e in zip(kernel.parameters, args, strict=True) if p.kind != "template"]
        return written[key](*passed)

    expected = run(replace=False)
    np.testing.assert_allclose(run(replace=True), expected, atol=1e-4 * np.abs(expected).max())
    assert written and expected.any()
