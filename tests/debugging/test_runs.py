"""`ex.debug`, used as a user would."""

import inspect
import signal
import threading

import numpy as np
import pytest

import explorer as ex
from explorer.debugging import Lanes, fast_forward, travel
from explorer.interpreter import Interpreter, WildAddress
from explorer.ir import const, ops

Particle = ex.types.struct(pos=ex.math.vec2, mass=ex.f32)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.function)
    return first + next(number for number, line in enumerate(lines) if text in line)


@ex.func
def mean(a, b):
    both = a + b
    return both / 2


def stencil(size, blocked=False):
    u, w = ex.field(ex.f32, name="u"), ex.field(ex.f32, (size, size), name="w")
    node = (
        ex.root.dense(ex.ij, size // 8).dense(ex.ij, 8) if blocked else ex.root.dense(ex.ij, size)
    )
    node.place(u)
    start = np.random.default_rng(0).integers(0, 64, (size, size)).astype(np.float32)
    u.from_numpy(start)

    @ex.kernel
    def blur(gain: ex.f32) -> ex.i32:
        inner = 0
        for i, j in u:
            if 0 < i < size - 1 and 0 < j < size - 1:
                across = mean(u[i, j - 1], u[i, j + 1])
                down = mean(u[i - 1, j], u[i + 1, j])
                w[i, j] = gain * (across + down)
                inner += 1
        return inner

    return blur, start, w


def test_a_run_gives_the_kernels_answer_and_leaves_the_data_alone():
    blur, _, w = stencil(8)
    run = ex.debug(blur, gain=2)
    assert (run.done, run.result, run.line) == (False, None, line_of(blur, "inner = 0"))
    steps = 0
    while not run.done:
        run.step()
        steps += 1
    assert (run.result, run.error, run.line, run.variables) == (
        36,
        None,
        None,
        {"gain": 2, "inner": 36},
    )
    assert steps == run.clock == run.counts.total()
    assert (run.counts["read"], run.counts["write"], run.counts["mul"]) == (4 * 36, 36, 36)
    assert not w.to_numpy().any()
    blur(2)
    assert np.array_equal(run.fields["w"], w.to_numpy())
    assert not run.back(10**9).fields["w"].any() and (run.clock, run.counts) == (0, {})


def test_stepping_by_line_goes_into_over_and_out_of_funcs():
    blur, u, _ = stencil(8)
    across, down = line_of(blur, "across ="), line_of(blur, "down =")
    run = ex.debug(blur, 1).run(iteration=(2, 3), line=across)
    run.step(by="line")
    assert [(c.function, c.line) for c in run.calls()] == [
        ("mean", line_of(mean, "both =")),
        ("blur", across),
    ]
    assert run.variables == {"a": u[2, 2], "b": u[2, 4]}
    assert run.step(by="line").variables["both"] == u[2, 2] + u[2, 4]
    assert run.step(by="out").line == across and "across" not in run.variables
    assert run.step(by="over").line == down
    before = run.clock
    assert run.step(by="over").line == down + 1
    assert set(run.variables) == {"gain", "inner", "i", "j", "across", "down"}
    assert run.back(by="over").clock == before
    assert run.step(by="iteration").iteration == (2, 4)
    assert run.back(5, by="iteration").iteration == (1, 7)


@pytest.mark.parametrize("stage", ["front end", "lower_access", "tidy_up"])
@pytest.mark.parametrize("blocked", [False, True])
def test_an_iteration_of_a_large_stencil(stage, blocked, monkeypatch):
    blur, u, w = stencil(512, blocked)
    steps, step = [], Interpreter.step
    monkeypatch.setattr(Interpreter, "step", lambda self: steps.append(1) or step(self))
    run = ex.debug(blur, 0.5, stage=stage).run(
        iteration=(400, 300), line=line_of(blur, "w[i, j] =")
    )
    i, j, down = (run.variables[name] for name in ("i", "j", "down"))
    if isinstance(j, Lanes):
        j, down = 300, down[j.index(300)]
    assert (i, j, down) == (400, 300, (u[399, 300] + u[401, 300]) / 2)
    assert run.fields["w"][1:392, 1:-1].all() and not run.fields["w"][408:].any()
    assert run.run().result == blur(0.5) == 510 * 510
    assert np.array_equal(run.fields["w"], w.to_numpy())
    assert len(steps) < 4 * travel.NEAR and run.clock > 10 * len(steps)
    assert len(run._machine.history) <= travel.NEAR
    if stage == "front end":
        assert (run.counts["read"], run.counts["div"]) == (4 * 510 * 510, 2 * 510 * 510)


def test_breakpoints_far_apart_in_both_directions():
    x = ex.field(ex.i32, 100_000)

    @ex.kernel
    def rare():
        for i in x:
            if i % 30_000 == 7:
                x[i] = i

    run = ex.debug(rare)
    run.breakpoints.add(line_of(rare, "x[i] = i"))
    assert [run.run().variables.get("i") for _ in range(5)] == [7, 30_007, 60_007, 90_007, None]
    assert run.done
    assert [run.run_back().iteration for _ in range(5)] == [
        (90_007,),
        (60_007,),
        (30_007,),
        (7,),
        (),
    ]
    run.breakpoints.clear()
    lines = run.stage.text.splitlines()
    run.ir_breakpoints.add(1 + next(n for n, text in enumerate(lines) if "write x" in text))
    assert run.run().op.kind is ops.WRITE and run.run().iteration == (30_007,)


def test_variables_are_whole_and_in_scope():
    @ex.kernel
    def shapes(push: ex.math.vec2):
        for I in ex.grouped(ex.ndrange(2, 3)):  # noqa: E741
            m = ex.Matrix([[1, 2], [3, I.y]])
            p = Particle(push * 2, 5)
            pair = [I.x, 1.5]
            for k in ex.static(range(2)):
                gone = k
                m[0, 0] += gone
            for n in range(5):
                if n == 3:
                    break
                p.mass += pair[1]
            print(m[0, 0])

    run = ex.debug(shapes, ex.Vector([1, 2])).run(
        iteration=(1, 2, 2), line=line_of(shapes, "p.mass +=")
    )
    found = run.variables
    assert list(found) == ["push", "I", "m", "p", "pair", "n"]
    assert (found["I"].to_list(), found["m"].to_list()) == ([1, 2], [[2, 2], [3, 2]])
    assert (found["p"].pos.to_list(), found["p"].mass, found["pair"], found["n"]) == (
        [2, 4],
        8,
        [1, 1.5],
        2,
    )
    assert run.printed == "2\n" * 5 and run.run(iteration=(0, 1)).printed == "2\n"


def test_a_value_that_is_no_longer_kept_is_not_shown():
    blur, _, _ = stencil(64)
    run = ex.debug(blur, 1, stage="privatise_reductions").run(iteration=(5, 5))
    assert next(run.calls()).lost == ("inner",) and "inner" not in run.variables
    assert run.run().variables["inner"] == 62 * 62


@pytest.mark.parametrize("stage", ["front end", "lower_access"])
def test_touches_name_the_element_and_its_byte(stage):
    v, items = ex.Vector.field(2, ex.f32, name="v"), ex.field(ex.i32, name="items")
    ex.root.pointer(ex.i, 4).dense(ex.i, 4).place(v)
    ex.root.dense(ex.i, 2).dynamic(ex.j, 16, 4).place(items)
    v[9], items[1, 9] = (1, 2), 4
    given = np.arange(12, dtype=np.int32).reshape(3, 4)[::-1, 1:]

    @ex.kernel
    def poke(a: ex.types.ndarray()):
        v[9].y = 5
        items[1, 9] = a[2, 1]

    touches = [each for each in ex.debug(poke, given, stage=stage).run().touches if each.field]
    layout = ex.layout(v)
    assert [(t.text, t.offset, t.old, t.new, t.is_read) for t in touches] == [
        ("v[9][1]", layout.locate("v_1", 9).offset, 2, 5, False),
        ("a[2, 1]", -28, 2, 2, True),
        ("items[1, 9]", layout.locate("items", (1, 9)).offset, 4, 2, False),
    ]


@pytest.mark.filterwarnings("ignore:.*runs in order")
def test_a_failing_kernel_stops_at_the_failing_op():
    x = ex.field(ex.i32, 50_000, name="x")

    @ex.kernel
    def shift():
        for i in x:
            x[i] = x[i + 1] + 1

    with pytest.raises(ex.BoundsError) as raised:
        shift()
    run = ex.debug(shift).run()
    assert run.done and str(run.error) == str(raised.value) and run.result is None
    assert (run.op.kind, run.variables, run.line) == (
        ops.READ,
        {"i": 49_999},
        raised.value.span.line,
    )
    clock = run.clock
    assert "out of bounds" in repr(run) and run.step().clock == clock
    assert (run.back().clock, run.done, run.error) == (clock, False, None)
    assert run.step().error


@pytest.mark.parametrize("where", ["interpreter", "machine code"])
def test_the_stop_button_leaves_the_run_usable(where, monkeypatch):
    x = ex.field(ex.i32, 40_000)

    @ex.kernel
    def stuck():
        for i in x:
            turns = ex.i64(0)
            while i == 30_000:
                turns += 1

    run = ex.debug(stuck)
    fly, settle = fast_forward.Flight.fly, Interpreter.settle

    def stop_when_stuck(flight):
        while flight.clock < 10**7:
            pass
        signal.raise_signal(signal.SIGINT)

    def fly_and_stop(flight, executable):
        threading.Thread(target=stop_when_stuck, args=[flight], daemon=True).start()
        fly(flight, executable)

    def stop_within_an_op(machine):
        settle(machine)
        if machine.clock > 500:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        if where == "interpreter":
            patch.setattr(Interpreter, "settle", stop_within_an_op)
        patch.setattr(fast_forward.Flight, "fly", fly_and_stop)
        run.run()
    assert (run.variables["i"] == 30_000) == (where == "machine code")
    stopped_at = run.clock
    assert stopped_at - 10 < run.back(by="line").clock < stopped_at
    fresh = run.at_stage("front end").seek(run.clock + 7)
    assert (run.step(7).variables, run.counts) == (fresh.variables, fresh.counts)


def test_methods_recursion_and_compilations():
    @ex.real_func
    def factorial(n: ex.i32) -> ex.i32:
        if n < 2:
            return 1
        return n * factorial(n - 1)

    @ex.data_oriented
    class Sums:
        @ex.kernel
        def twice(self, stage: ex.i32) -> ex.i32:
            return factorial(stage) + (stage * 3 - stage * 3)

    run = ex.debug(Sums().twice, stage=4).run(line=("factorial", line_of(factorial, "return 1")))
    assert [call.variables for call in run.calls()] == [
        *({"n": n} for n in range(1, 5)),
        {"stage": 4},
    ]
    assert run.step(by="out").variables == {"n": 2} and run.run().result == 24
    compiled = ex.inspect(Sums().twice).without("reuse_values")
    assert "reuse_values" not in [each.name for each in ex.debug(compiled, 4).compilation.stages]


@pytest.mark.parametrize("stage", ["front end", "tidy_up"])
def test_handwritten_ir(stage):
    x = ex.field(ex.i32, 1 << 20, name="x")

    @ex.kernel
    def fill():
        for i in x:
            x[i] = 3 * i

    run = ex.debug(ex.parse_ir(ex.inspect(fill).stage(stage).text, x=x)).run(iteration=900_000)
    assert run._traveller.fast and run.fields["x"][899_999:900_001].tolist() == [2_699_997, 0]
    assert "%" in run.compilation.sources[0].line(run.line) and "iteration 900000" in repr(run)


def test_a_wrong_pass_gives_an_error_and_no_stale_constant():
    x = ex.field(ex.i32, 40_000)

    def stretch(op, builder):
        if op.kind is ops.MUL and op.result.type is ex.i64:
            return builder.op(ops.MUL, op.operands[0], const(8, ex.i64))

    @ex.kernel
    def fill():
        for i in x:
            one = 1
            x[i] = one

    fill.add_pass(stretch, after="lower_access")
    run = ex.debug(fill, stage="stretch").run()
    assert isinstance(run.error, WildAddress) and run.variables == {"i": 20_000}


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda k, run: ex.debug(mean), "takes a kernel"),
        (lambda k, run: ex.debug(k), "gain"),
        (lambda k, run: ex.debug(k, 1, stage="vectorize"), "did you mean `vectorise`"),
        (lambda k, run: run.step("line"), 'by="line"'),
        (lambda k, run: run.back(-1), "whole number"),
        (lambda k, run: run.step(by="lines"), "did you mean `line`"),
        (lambda k, run: run.run(line=1), "no line 1"),
        (lambda k, run: run.run(line=line_of(k, "def blur")), "no op of its own"),
        (lambda k, run: run.run(iteration=(8, 0)), "no iteration (8, 0)"),
        (lambda k, run: run.run(iteration=3), "no iteration 3"),
        (lambda k, run: run.run(iteration="3"), "integers"),
        (lambda k, run: run.fields["v"], "no field `v`"),
    ],
)
def test_mistakes_are_named_and_move_nothing(misuse, words):
    blur, _, _ = stencil(8)
    run = ex.debug(blur, 1).step(5)
    with pytest.raises(ex.ExplorerError) as raised:
        misuse(blur, run)
    assert words in str(raised.value) and run.clock == 5


def test_an_op_that_a_pass_added_to_a_loop_sees_no_value_from_before_the_loop():
    @ex.kernel
    def add_up(n: ex.i32) -> ex.i32:
        total = 100
        ex.loop_config(serialize=True)
        for k in range(n):
            total += k
        return total

    run = ex.debug(add_up, 9, stage="insert_polls").run(iteration=4)
    assert (run.op.kind, run.line) == (ops.POLL, line_of(add_up, "for k"))
    assert run.variables == {"n": 9, "total": 106, "k": 4}


def test_a_line_that_an_iteration_does_not_reach_is_refused():
    x = ex.field(ex.i32, 8)

    @ex.kernel
    def odd():
        for i in x:
            if i % 2:
                x[i] = 1

    run, line = ex.debug(odd), odd.function.__code__.co_firstlineno + 4
    assert run.run(iteration=3, line=line).line == line
    with pytest.raises(ex.ArgumentError, match=f"iteration 4 does not reach line {line}"):
        run.run(iteration=4, line=line)
    assert run.iteration == (4,) and not run.done
