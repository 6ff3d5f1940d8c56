"""The interpreter at every stage, beside the JIT."""

import os
import random
import warnings

import numpy as np
import pytest

import explorer as ex
from explorer.backend import jit
from explorer.interpreter import Data, Interpreter, TooManyOps, WildAddress, execute
from explorer.interpreter.machine import CONTROL
from explorer.interpreter.meanings import MEANINGS
from explorer.ir import PTR, Builder, Function, Local, Memory, Program, const, ops, verify
from explorer.kernels import bind
from explorer.passes import run_pipeline
from explorer.passes.vectorise import profit
from explorer.runtime.state import runtime
from explorer.typeir import i32, i64
from tests.generated import generate
from tests.passes.test_against_interpreter import eagerly
from tests.runtime.test_quantised import random_word

SEEDS = int(os.environ.get("EXPLORER_SEEDS", 6))


def stages_of(kernel, *args):
    """The target, and each program that differs from the one before."""
    program, target = kernel.plan(*args)
    stages = {"front end": program}
    for step, after in run_pipeline(program, target):
        if after != program:
            stages[step.name] = program = after
    return target, stages


def data_of(kernel, *args):
    """The live data of a call, and its numbers."""
    call = kernel._sorter.sort(args)
    storages = bind(kernel._translate(call)[0].things)[1]
    arrays = [array for _, array in call.arrays]
    return Data.over(storages, arrays, runtime.random_state.value), call.numbers


def agree(kernel, args, fields, note=""):
    """Interpret every stage, run the kernel, and compare. Gives the names of the ops that ran."""
    (data, numbers), (target, stages) = data_of(kernel, *args), stages_of(kernel, *args)
    outcomes = {name: execute(each, target, data, numbers) for name, each in stages.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            result, failure = kernel(*args), None
    except ex.RunError as error:
        failure = error
    for stage, outcome in outcomes.items():
        where = f"after {stage}: {outcome.error}\n{note}"
        assert not isinstance(outcome.error, WildAddress), where
        assert (outcome.error is None) == (failure is None), where
        if failure:
            assert isinstance(outcome.error, ex.KernelAssertionError), where
            continue
        assert outcome.results == ([] if result is None else [result]), where
        for ours, theirs in zip(outcome.data.arrays, data.arrays, strict=True):
            np.testing.assert_array_equal(ours, theirs, where)
        for name in fields.keys() & outcome.data.places().keys():
            field = fields[name]
            np.testing.assert_array_equal(outcome.data.to_numpy(name), field.to_numpy(), where)
            active = field.active_indices() - np.array(field._leaves[0].origin, int)
            assert outcome.data.active(name) == sorted(map(tuple, active.tolist())), where
    return {name for outcome in outcomes.values() for name in outcome.counts}


def test_every_op_has_a_meaning():
    lacking = [kind for kind in ops.TABLE.values() if not kind.evaluate]
    assert [kind for kind in lacking if kind not in MEANINGS and kind not in CONTROL] == []


def test_generated_kernels_agree_with_the_jit_at_every_stage():
    ran = set()
    for seed in range(SEEDS):
        checks = "warn" if seed % 5 == 4 else True
        ex.init(fast_math=False, cpu_max_num_threads=1 + seed % 3, check_out_of_bound=checks)
        with eagerly(seed):
            case = generate(seed, sparse=seed % 3 == 1, failing=seed % 5 > 2)
            case.seed(*case.arguments())
            ran |= agree(case.step, case.arguments(), case.fields, case.source)
    reached = "each read load modify chunks try splat lane seed poll"
    assert set(reached.split()) <= ran


def test_masks_gathers_and_shuffles_agree(monkeypatch):
    monkeypatch.setattr(profit, "pays", lambda *args: True)
    monkeypatch.setattr(jit, "host_features", lambda: {"avx2": True})  # It gathers, and has masks.
    x, y = ex.field(ex.f32, shape=32), ex.field(ex.f32, shape=32)
    order = ex.field(ex.i32, shape=32)
    pairs = ex.Vector.field(2, ex.f32, shape=32)
    x.from_numpy(np.arange(32, dtype=np.float32) % 7)
    order.from_numpy(np.arange(32, dtype=np.int32) * 5 % 32)

    @ex.kernel
    def mix() -> ex.i32:
        total = 0
        for i in x:
            pairs[order[i]].x = x[i] + 1
        for i in x:
            total += order[i]
            if x[i] > 2:
                y[i] = x[order[i]] + y[i]
        for i in x:
            x[i] = pairs[i].x * 2
        return total

    ran = agree(mix, (), {"x": x, "y": y, "pairs": pairs})
    assert {"masked_load", "masked_store", "gather", "scatter", "shuffle", "reduce"} <= ran


@pytest.mark.filterwarnings("ignore:the loop in `stir` runs in order")
@pytest.mark.parametrize("seed", range(max(3, SEEDS // 3)))
def test_quantised_fields_agree_at_every_stage(seed):
    ex.init(fast_math=False, cpu_max_num_threads=2)
    (v, word), slices = random_word(random.Random(seed)), ex.field(ex.types.quant.int(5))
    [ex.root.dense, ex.root.pointer, ex.root.bitmasked][seed % 3](ex.i, 12).place(word)
    ex.root.dense(ex.i, 2).quant_array(ex.i, 6, 32).place(slices)

    @ex.kernel
    def stir():
        for i in range(11):
            v[i] = ex.cast(ex.Vector([i * 1.5, 4 - i]), v.dtype)
            slices[i] = i - 4
        for i in range(12):
            v[i // 2][i % 2] += ex.cast(i, v.dtype)
            slices[i] += ex.cast(ex.atomic_max(v[i].y, ex.cast(1, v.dtype)) > 9, ex.i32) * 0 + 3

    ran = agree(stir, (), {"v": v, "slices": slices})
    assert {"write_bits", "update_bits", "swap"} <= ran


def test_lists_calls_and_prints_at_every_stage(capsys):
    items = ex.field(ex.i32)
    ex.root.dense(ex.i, 3).dynamic(ex.j, 32, 4).place(items)

    @ex.real_func
    def depth(n: ex.i32) -> ex.i32:
        if n == 0:
            return ex.random(ex.i32) & 7
        return depth(n - 1) + 1

    @ex.kernel
    def fill() -> ex.i32:
        for i in range(3):
            for k in range(5 * i):
                ex.append(items.parent(), i, k + depth(2))
        ex.deactivate(items.parent(), [1, 0])
        print("left", ex.length(items.parent(), 2))
        return depth(400)

    target, stages = stages_of(fill)
    assert {"call", "allocate", "release", "append"} <= agree(fill, (), {"items": items})
    printed = {execute(program, target).printed for program in stages.values()}
    assert printed == {capsys.readouterr().out} == {"left 10\n"}


def by_hand(write):
    """The outcome of a program on one tree of eight i32. `write` gets a builder and its base."""
    x = ex.field(ex.i32, shape=8)
    builder = Builder()
    body = builder.region((), lambda: write(builder, builder.value(ops.TREE, (), PTR, 0)) and None)
    program = Program(Function("by_hand", body))
    verify(program)
    return execute(program, bind([x])[0], limit=100)


def load(b, base, offset, type=i32):
    return b.value(ops.LOAD, (base, const(offset, i64)), type, Memory("x", (0, 2), 4))


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda b, tree: load(b, tree, 29), "4 bytes at offset 29 of a tree's buffer"),
        (lambda b, tree: load(b, tree, -1), "at offset -1"),
        (lambda b, tree: load(b, load(b, tree, 0, PTR), 0), "null"),
        (lambda b, tree: load(b, b.variable("v", Local(i32)), 0), "not that of a tree"),
        (lambda b, tree: b.read_variable(tree, i32), "needs the `slot`"),
        (lambda b, tree: b.value(ops.TREE, (), PTR, 5), "has no meaning"),
        (
            lambda b, tree: b.value(ops.GET, (b.variable("v", Local(i32)), const(1, i32)), i32),
            "no component 1",
        ),
        (
            lambda b, tree: b.value(ops.LANE, (const((1, 2), i32), const(2, i32)), i32),
            "no lane 2",
        ),
    ],
)
def test_wrong_ir_gives_our_errors(write, words):
    assert words in str(by_hand(write).error)


def test_the_last_bytes_of_a_block_can_be_read():
    assert by_hand(lambda b, tree: load(b, tree, 28)).error is None


def test_a_loop_with_nothing_in_it_meets_the_limit():
    outcome = by_hand(lambda b, tree: b.repeat(lambda: const(1, ex.u1), None))
    assert isinstance(outcome.error, TooManyOps) and outcome.counts.total() == 100


def test_a_failure_keeps_the_sums_so_far():
    total = ex.field(ex.i32, shape=())

    @ex.kernel
    def add_up():
        for i in range(100):
            assert i != 10
            total[None] += i

    target, stages = stages_of(add_up)
    outcomes = [execute(program, target) for program in stages.values()]
    assert any(outcome.counts["try"] for outcome in outcomes)
    with pytest.raises(ex.KernelAssertionError) as raised:
        add_up()
    assert outcomes[-1].data.to_numpy("total") == total[None]
    assert outcomes[0].data.to_numpy("total") == 45
    assert {str(outcome.error) for outcome in outcomes} == {str(raised.value)}


@pytest.mark.parametrize("stage", [0, -1])
def test_every_step_can_be_taken_back(stage):
    case = generate(4, sparse=True, failing=False)
    args = case.arguments()
    (live, numbers), (target, stages) = data_of(case.seed, *args), stages_of(case.seed, *args)
    data = live.copy()
    machine = Interpreter([*stages.values()][stage], target, data, numbers, undoable=10**6)
    machine.run()
    after, counts = data.to_numpy("b"), +machine.counts
    assert after.any() and data.active("b")
    while machine.history:
        machine.undo()
    assert (machine.clock, +machine.counts, data.active("b")) == (0, {}, [])
    machine.run()
    assert np.array_equal(data.to_numpy("b"), after) and machine.counts == counts
