"""The JIT and the reference interpreter agree on random kernels and trees."""

import contextlib
import os
import re
import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import explorer as ex
from explorer.backend import emit, reports
from explorer.ir import ops, walk
from explorer.passes import PIPELINE
from explorer.passes.lowering import insert_polls
from explorer.passes.parallel import privatise_scatters, split_parallel
from explorer.passes.scalar import split_edges
from explorer.passes.vectorise import profit
from tests.generated import generate
from tests.reference import Reference

REQUIRED = tuple(step for step in PIPELINE if step.required)
# Under qemu a kernel takes so long to compile that a whole test may be taken for a hang.
MOST_EXAMPLES = int(os.environ.get("EXPLORER_MOST_EXAMPLES", 1000))


def agree(seed, passes=PIPELINE, carried=False, **options):
    ex.init(fast_math=False, **options)
    sparse, failing = False if options.get("layout") else None, False if carried else None
    if options.get("check_out_of_bound") == "warn":
        failing = True
    case = generate(seed, sparse, failing, carried)
    reference = Reference()
    case.seed.passes = case.step.passes = passes
    for kernel in (case.seed, case.step):
        ours, theirs = case.arguments(), case.arguments()
        try:
            expected = reference.run(kernel, *theirs)
        except ex.RunError as error:
            with pytest.raises(ex.RunError) as raised:
                kernel(*ours)
            possible = {str(each) for each in getattr(error, "alternatives", [error])}
            assert str(raised.value) in possible, case.source
            return
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            result = kernel(*ours)
        warned = [each for each in caught if each.category is RuntimeWarning]
        wild, reference.warnings = reference.warnings, []
        assert {str(each.message) for each in warned} <= set(map(str, wild)), case.source
        assert sorted(w.lineno for w in warned) == sorted({e.span.line for e in wild}), case.source
        assert expected == ([] if result is None else [result]), case.source
        np.testing.assert_array_equal(ours[3], theirs[3], case.source)
    for name, field in case.fields.items():
        message = f"{name} in\n{case.source}"
        np.testing.assert_array_equal(field.to_numpy(), reference.to_numpy(field), message)
        active = sorted(map(tuple, field.active_indices().tolist()))
        assert active == reference.active_indices(field), message


@contextlib.contextmanager
def eagerly(seed):
    """Make these tiny loops behave like large ones: shared out, split, vectorised and polled."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(split_parallel, "_WORK_IN_A_GRAIN", 1)
        patch.setattr(split_edges, "_SHORTEST_LOOP", 3)
        patch.setattr(split_edges, "_SHORTEST_WRAPPING_LOOP", 5)
        patch.setattr(privatise_scatters, "_ATOMIC_COST", 4 if seed % 2 else 40)
        patch.setattr(profit, "pays", lambda *args: True)
        patch.setattr(profit, "prefers_sums", lambda *args: seed % 3 == 0)
        patch.setattr(insert_polls, "_UNPOLLED_WORK", 0)
        for module in (emit, reports):
            patch.setattr(module, "FUEL", 50)
        yield


def examples(count):
    quiet = list(HealthCheck)
    return settings(
        max_examples=min(count, MOST_EXAMPLES),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=quiet,
    )


seeds = st.integers(0, 2**32)


@examples(30)
@given(seeds, st.sampled_from([1, 2, 3]))
def test_with_every_pass(seed, threads):
    agree(seed, cpu_max_num_threads=threads)


@examples(35)
@given(seeds, st.sampled_from([1, 2, 3]))
def test_vectorised_and_threaded(seed, threads):
    with eagerly(seed):
        agree(seed, cpu_max_num_threads=threads)


@pytest.mark.filterwarnings("ignore:.*is out of bounds")  # Before another kind of failure.
@examples(30)
@given(seeds, st.sampled_from([1, 2]))
def test_skipping_wild_accesses(seed, threads):
    with eagerly(seed):
        agree(seed, cpu_max_num_threads=threads, check_out_of_bound="warn")


@pytest.mark.filterwarnings("ignore:.*runs in order")
@examples(50)
@given(seeds)
def test_carried_dependences_on_one_thread(seed):
    with eagerly(seed):
        agree(seed, carried=True, cpu_max_num_threads=1)


@examples(25)
@given(seeds, st.sampled_from([1, 2]), st.booleans())
def test_every_verdict_is_true_of_the_final_ir(seed, threads, carried):
    ex.init(cpu_max_num_threads=threads)
    with eagerly(seed):
        case = generate(seed, carried=carried)
        compiled = ex.inspect(case.step, *case.arguments())
        assert compiled.loops
        final = list(walk(compiled.stages[-1].program.kernel.body))
    for loop in compiled.loops:
        own = [op for op in final if op.span == loop.span]
        # A helper loop may share the loop's line, but runs nothing of its body.
        counted = [op for op in own if op.kind is ops.FOR and runs_the_body(op, loop.span)]
        lanes = max((op.attr.lanes for op in counted), default=1)
        shared = any(op.kind is ops.CHUNKS and not op.attr.serial_because for op in own)
        assert (loop.lanes, loop.parallel) == (lanes, shared), (loop, case.source)
        assert ("Vectorised" in loop.verdict) == (lanes > 1), loop
        assert (f"{lanes} iterations" in loop.verdict) == (lanes > 1), loop
        assert ("threads take" in loop.verdict) <= (shared and threads > 1), loop
        for sentence in loop.verdict.split(". "):
            assert not sentence.startswith("No") or re.search(r": \S+ \S+", sentence), loop


def runs_the_body(op, loop):
    spans = (span for each in walk(*op.regions) if each.span for span in each.span.chain())
    return any(s.source == loop.source and loop.line < s.line <= loop.end_line for s in spans)


@examples(12)
@given(seeds)
def test_with_only_the_required_passes(seed):
    agree(seed, REQUIRED)


@examples(15)
@given(seeds, st.randoms(use_true_random=False))
def test_with_any_choice_of_passes(seed, rng):
    agree(seed, tuple(step for step in PIPELINE if step.required or rng.random() < 0.7))


@examples(8)
@given(seeds)
def test_in_the_spirv_layout(seed):
    agree(seed, layout="spirv")
