"""Records, split loops and list sums in lanes give what the interpreter does, on any processor."""

import random

import numpy as np
import pytest

import explorer as ex
from explorer.ir import parse_program, print_program
from explorer.passes import GUARD, PIPELINE, explained, run_pipeline
from explorer.passes.vectorise import pool_lists, processors, profit, vectorise
from explorer.passes.vectorise.processors import AMD_AVX2, INTEL_AVX2, INTEL_AVX512, NEON
from tests.generated_records import generate
from tests.reference import Reference

(VECTORISE,) = (step for step in PIPELINE if step.name == "vectorise")
# Each with as many lanes as it has for f32.
MACHINES = [(AMD_AVX2, 8), (NEON, 4), (INTEL_AVX512, 16), (INTEL_AVX2, 8)]
SEEDS = 10


def pretend(patch, processor, width=None):
    """Vectorise for a processor. Given a width, do so whether it pays or not."""
    driver = vectorise._Driver

    def for_processor(body, target):
        return driver(body, target._replace(processor=processor))

    patch.setattr(vectorise, "_Driver", for_processor)
    if width:
        patch.setattr(profit, "pays", lambda *args: True)
        patch.setattr(profit, "prefers_sums", lambda *args: True)
        patch.setattr(profit, "width", lambda _, count, *args: width if (count or 32) > 16 else 4)
        patch.setattr(profit, "USUAL_WIDTH", width)


def rules_used(kernel):
    program, target = kernel.plan()
    *_, before = run_pipeline(program, target, PIPELINE[: PIPELINE.index(VECTORISE)], False)
    explanation = explained(VECTORISE, before.program, target)
    text = print_program(explanation.program)
    assert print_program(parse_program(text)) == text
    return {change.rule for change in explanation.changes}


def fails_alike(case, reference):
    """Run a case, and say whether it fails. If it does, so must the interpreter, in that way."""
    reference.run(case.seed)
    case.seed()
    try:
        reference.run(case.step)
    except ex.RunError as error:
        with pytest.raises(ex.RunError) as raised:
            case.step()
        assert str(raised.value) in map(str, error.alternatives), case.source
        return True
    case.step()
    return False


def assert_same_fields(case, reference):
    for name, field in case.fields.items():
        message = f"{name} in\n{case.source}"
        np.testing.assert_array_equal(field.to_numpy(), reference.to_numpy(field), message)
        active = sorted(map(tuple, field.active_indices().tolist()))
        assert active == reference.active_indices(field), message


@pytest.mark.parametrize(
    ("shape", "rules"),
    [
        ("strided", "wide_load wide_store load_records store_records masked_turns"),
        ("coloured", "load_records"),
        ("gathered", "gather load_records store_records masked_turns"),
        ("scattered", "take_turns hand_over in_turn"),
        ("lists", "in_order load_records masked_branch"),
        ("pooled", "adjacent_components in_order"),
    ],
)
def test_generated_kernels(shape, rules):
    used, failures = set(), 0
    for seed in range(SEEDS):
        ex.init(cpu_max_num_threads=1 + seed // 4 % 2)
        with pytest.MonkeyPatch.context() as patch:
            pretend(patch, *MACHINES[seed % len(MACHINES)])
            if seed % 3:  # Then a split loop's last vector runs under a mask.
                patch.setattr(vectorise, "_TOO_LARGE_TO_COPY", 0)
            patch.setattr(pool_lists, "_ROOM", 20)  # Some lists do not fit.
            case = generate(seed, shape, failing=seed % 5 == 2)
            case.seed.passes = [step for step in PIPELINE if step.required]
            if seed % 3 == 1:
                case.step.passes = (*PIPELINE, GUARD)
            has_failed = fails_alike(case, reference := Reference())
            used |= rules_used(case.step)
        failures += has_failed
        if not has_failed:
            assert_same_fields(case, reference)
    assert set(rules.split()) <= used
    assert failures


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("n", [4000, 4003])
def test_a_split_loop_that_fails_leaves_each_iteration_done_up_to_a_point(threads, n):
    ex.init(cpu_max_num_threads=threads)
    x, where, stage = ex.field(ex.f32, n), ex.field(ex.i32, n), ex.field(ex.i32, n)
    first, second = ex.field(ex.f32, 16), ex.field(ex.f32, 16)

    @ex.kernel
    def spread():
        for i in x:
            gain = x[i] + 1
            for _ in range(30):
                gain = ex.sqrt(gain)
            stage[i] = 1
            first[where[i]] += gain
            stage[i] = 2
            second[where[i] + 1] += 2 * gain
            stage[i] = 3

    where[2005] = 15
    assert ex.inspect(spread).loops[0].vectorised
    with pytest.raises(ex.BoundsError, match=r"`second\[16\]`"):
        spread()
    reached = stage.to_numpy()
    assert reached[2005] == 2
    assert first.to_numpy().sum() == (reached >= 2).sum()
    assert second.to_numpy().sum() == 2 * (reached == 3).sum()


def test_a_list_that_ends_at_the_largest_integer_stops(monkeypatch):
    pretend(monkeypatch, AMD_AVX2, 8)
    ends, total = ex.field(ex.i32, 2), ex.field(ex.i32, 2)

    @ex.kernel
    def count():
        for i in ends:
            n = 0
            for _ in range(ends[i] - 11, ends[i]):
                n += 1
            total[i] = n

    ends[0], ends[1] = 2**31 - 1, -(2**31) + 11
    count()
    assert ex.inspect(count).loops[1].vectorised
    assert total.to_numpy().tolist() == [11, 11]


@pytest.mark.parametrize(
    ("statement", "is_pooled"),
    [("add", True), ("look", False), ("forget", False), ("weigh", False)],
)
def test_lists_are_pooled_only_if_the_loops_around_just_pass_the_sum_on(statement, is_pooled):
    members, x = ex.field(ex.i32, (3, 16)), ex.field(ex.f32, 16)
    count, answer = ex.field(ex.i32, 3), ex.field(ex.f32, 2)

    @ex.kernel
    def add_up():
        for i in answer:
            total = 0.0
            for cell in range(3):
                before = total
                for k in range(count[cell]):
                    scale = cell if ex.static(statement == "weigh") else 1
                    total += ex.exp(x[members[cell, k]]) * scale
                if ex.static(statement == "look"):
                    total *= 2
                if ex.static(statement == "forget"):
                    total = before if cell == 1 else total
            answer[i] = total

    count.from_numpy(np.int32([3, 0, 11]) + 1)
    add_up()
    assert answer[0] == pytest.approx({"add": 17, "look": 60, "forget": 16, "weigh": 25}[statement])
    assert ("%pool = slot" in ex.inspect(add_up).stages[-1].text) == is_pooled


@pytest.mark.parametrize("seed", range(8))
def test_a_sweep_by_colour_visits_the_same_cells(seed):
    rng = random.Random(seed)
    ex.init(cpu_max_num_threads=1 + seed % 2)
    step, low, n = rng.choice([2, 2, 4]), rng.randint(-9, 9), rng.choice([1, 7, 37, 64])
    x = ex.field(ex.i32, (3, n), offset=(-1, low))

    @ex.kernel
    def sweep(colour: ex.i32, shift: ex.i32):
        for i, j in x:
            if (j - 3 * i + shift) % step == colour and i + j != 5:
                x[i, j] += colour * colour + 2 * j

    expected, (i, j) = np.zeros((3, n), np.int32), np.mgrid[-1:2, low : low + n]
    for colour, shift in [(0, 0), (1, 2**31 - 4), (3, -7), (-1, 0)]:
        sweep(colour, shift)
        expected += (((j - 3 * i + shift) % step == colour) & (i + j != 5)) * (colour**2 + 2 * j)
    np.testing.assert_array_equal(x.to_numpy(), expected)
    assert n == 1 or "%step" in ex.inspect(sweep, 0, 0).stage("step_over_guards").text


@pytest.mark.parametrize("processor", [AMD_AVX2, INTEL_AVX512, NEON])
def test_gathers_and_masked_stores_are_used_only_where_they_are_quick(processor, monkeypatch):
    pretend(monkeypatch, processor, 8)
    x, y, link = ex.field(ex.f32, 64), ex.field(ex.f32, 64), ex.field(ex.i32, 64)

    @ex.kernel
    def pick():
        for i in x:
            if link[i] > 0:
                y[i] = x[link[i]]

    text = ex.inspect(pick).stages[-1].text
    assert (" gather " in text) == ("masked_store" in text) == (processor is INTEL_AVX512)


@pytest.mark.parametrize(
    ("features", "family"),
    [
        ("avx2 sse4a", AMD_AVX2),
        ("avx2", INTEL_AVX2),
        ("avx2 avx512f", INTEL_AVX512),
        ("neon", NEON),
    ],
)
def test_a_processor_is_known_by_its_features(features, family):
    assert processors.processor_with(dict.fromkeys(features.split(), True)) is family


@pytest.mark.parametrize("decompose", [ex.svd, ex.polar_decompose, ex.sym_eig])
@pytest.mark.parametrize("size", [2, 3])
def test_a_decomposition_gives_the_same_bits_in_lanes(decompose, size):
    ex.init(fast_math=False)
    given, answer = (ex.Matrix.field(size, size, ex.f32, shape=64) for _ in range(2))

    def run():
        for i in given:
            answer[i] = decompose(given[i] + given[i].transpose())[1]

    in_lanes, alone = ex.kernel(run), ex.kernel(run)
    alone.passes = [step for step in PIPELINE if step is not VECTORISE]
    scales = 10.0 ** np.linspace(-30, 30, 64)[:, None, None]
    given.from_numpy(np.random.default_rng(0).normal(size=(64, size, size)) * scales)
    alone()
    expected = answer.to_numpy()
    answer.fill(0)
    in_lanes()
    assert ex.inspect(in_lanes).loops[0].vectorised
    np.testing.assert_array_equal(answer.to_numpy(), expected)
