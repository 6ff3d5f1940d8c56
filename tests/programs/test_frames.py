"""A program's last frame, as a recording and as the function that the workbench runs."""

import random

import pytest

import explorer as ex
from explorer.programs import program_tape, rounds
from explorer.programs.repeats import last_repeat
from tests.programs.scripts import COUNTER
from tests.widgets.test_workbench import do


def test_its_last_frame_is_a_step_that_changes_nothing(two_files):
    program = ex.run(two_files, 8, frames=3)
    launches = program.step.launches
    assert [each.kernel for each in launches] == ["count", *["warm"] * 4]
    assert (launches[0].writes, launches[1].reads) == (["levels_2"], ["heat_now", "knobs_gain"])
    history = ex.trace(program).history(program.fields["solver.heat.now"], 0)
    assert [event.after for event in history if event.kind == "write"] == [18, 24]
    assert program.fields["solver.heat.now"][0] == 24


def test_the_workbench_carries_on_from_it(two_files):
    program = ex.run(two_files, 8, frames=3)
    bench = ex.explore(program)
    assert "solver.count(solver.levels[2], [1.0, 2.0])" in bench.experiment.text
    assert "for _ in range(4):" in bench.experiment.text
    assert do(bench, "kernel", "step") == ""
    assert (bench.fields["heat_now"][0], bench.fields["levels_2"][0]) == (4 * (1 + 2 + 3 + 4), 12)
    assert program.fields["solver.heat.now"][0] == 24


BUFFERS = """
import types, taichi as ti
a, b, old = (ti.Vector.field(2, ti.i32, 4) for _ in range(3))
pair, grids, now, then = types.SimpleNamespace(now=a, then=b), [a, b], a, b

@ti.kernel
def add(source: ti.template(), target: ti.template()):
    for i in source:
        target[i] += source[i] + 1

@ti.kernel
def add_pair():
    for i in pair.now:
        pair.then[i] += pair.now[i] + 1

@ti.kernel
def halve():
    for i in pair.now:
        pair.now[i] //= 2

gui = ti.GUI(res=8)
while True:
    {}
    gui.show()
"""


@pytest.mark.parametrize(
    ("body", "frames_in_a_step"),
    [
        ("add(a, b); a, b = b, a", 1),
        (
            "then.fill(2); add(now, then); old.copy_from(now); now, then = then, now; now[1].y = 3",
            1,
        ),
        ("add_pair(); pair.now, pair.then = pair.then, pair.now; halve()", 1),
        ("add(*grids); grids.reverse()", 1),
        ("add(a, b); a, b, old = b, old, a", 1),
        ("add(grids[gui.frame % 2], grids[1 - gui.frame % 2])", 2),
    ],
)
def test_the_workbench_and_watch_go_on_as_the_program_would(write, body, frames_in_a_step):
    def values(fields):
        return sorted(each.to_numpy().tolist() for each in fields.values())

    path = write(BUFFERS.format(body))
    expected = values(ex.run(path, frames=3 + 3 * frames_in_a_step).fields)
    program = ex.run(path, frames=3)
    bench, watcher = ex.explore(program), ex.watch(program)
    for _ in range(3):
        assert do(bench, "kernel", "step") == ""
    assert values(bench.fields) == expected and "Python changed" not in bench.experiment.text
    for _ in range(3):
        assert do(watcher, "transport", "step") == ""
    assert values(program.fields) == expected


def test_a_frame_of_two_windows_has_the_launches_of_both(write):
    loop = (
        "one, two = ti.GUI(res=8), ti.GUI(res=8)\nwhile 1: first(); one.show(); last(); two.show()"
    )
    program = ex.run(write(COUNTER, loop), frames=3)
    assert program.fields["x"][0] == 3
    assert [each.kernel for each in program.step.launches] == ["last", "first"]


def test_a_frame_is_replayed_with_what_each_launch_took_from_python(write):
    loop = """
        sign = 1

        @ti.kernel
        def add():
            x[0] += sign

        gui = ti.GUI(res=8)
        while True:
            for sign in (5, -2):
                add()
            gui.show()
    """
    program = ex.run(write(COUNTER, loop), frames=2)
    assert [event.after for event in ex.trace(program).history(program.fields["x"], 0)] == [8, 6]


GROWING = """
import numpy as np, taichi as ti
items = ti.field(ti.f32)
ti.root.dynamic(ti.i, 64, 4).place(items)
noise, gui = np.zeros(1, np.float32), ti.GUI(res=8)

@ti.kernel
def add(extra: ti.types.ndarray()):
    items.append(ti.random() + extra[0])

@ti.kernel
def read_out(into: ti.types.ndarray()):
    for i in items:
        into[i] = items[i]

while True:
    for noise[0] in (1, 2):
        add(noise)
    read_out(np.zeros(min(2 * gui.frame + 2, 10), np.float32))
    noise[0] = 7
    gui.show()
"""


@pytest.mark.parametrize("frames", [1, 3])
def test_the_step_begins_with_the_values_that_its_frame_began_with(write, frames):
    program = ex.run(write(GROWING), frames=frames)
    items, trace = program.fields["items"], ex.trace(program)
    assert trace.error is None and program.variables["noise"][0] == 7
    for index in (2 * frames - 2, 2 * frames - 1):
        written = [event.after for event in trace.history(items, index) if event.kind == "write"]
        assert written == [items[index]]
    bench = ex.explore(program)
    assert do(bench, "kernel", "step") == "" and "read_out" not in bench.experiment.text


def test_the_step_of_a_program_that_failed_fails_in_the_same_way(write, monkeypatch):
    monkeypatch.setattr(program_tape, "_SHARE_FOR_COPYING", float("inf"))
    program = ex.run(write(GROWING))
    assert program.frames == 5 and "`into[10]`" in program.error.message
    assert program.step.error.message == program.error.message


def test_with_no_window_the_step_is_the_round_that_was_repeated(write):
    loop = """
        for _ in range(3):
            last()
        for n in range(10):
            first()
            for _ in range(5):
                second()
        last()
    """
    program = ex.run(write(COUNTER, loop), frames=2)
    assert program.ending == "finished" and program.variables["n"] == 9
    assert [each.kernel for each in program.step.launches] == ["first", *["second"] * 5]


def test_the_last_repeat_is_the_one_that_a_plain_search_finds():
    chance = random.Random(0)
    for _ in range(300):
        items = chance.choices("ab", k=chance.randrange(14))
        covered = [
            n * times
            for end in range(len(items) + 1)
            for n in range(1, end)
            for times in range(2, end // n + 1)
            if items[end - n * times : end] == items[end - n : end] * times
        ]
        run = last_repeat(items)
        assert bool(run) == bool(covered)
        if run:
            end = run.start + run.length
            assert items[end - run.covered : end] == items[run.start : end] * run.times
            assert run.covered > max(covered) - run.length


def test_a_program_that_ended_by_itself_goes_on_with_its_buffers_taking_turns(write):
    def ended_after(rounds):
        kernels = BUFFERS.partition("gui =")[0]
        return ex.run(write(kernels, f"for _ in range({rounds}):\n add(a, b); a, b = b, a"))

    expected = sorted(each[0].x for each in ended_after(9).fields.values())
    bench = ex.explore(ended_after(5))
    assert do(bench, "kernel", "step") == do(bench, "kernel", "step") == ""
    assert sorted(each[0].x for each in bench.fields.values()) == expected


SCRAMBLING = """
import numpy as np, taichi as ti
state, blocks, extra = ti.field(ti.u32, 1), ti.field(ti.u32), np.zeros(1, np.uint32)
ti.root.pointer(ti.i, 64).dense(ti.i, 2).place(blocks)
seen = []

@ti.kernel
def stir(extra: ti.types.ndarray()):
    state[0] = state[0] * ti.u32(31) + extra[0] + ti.random(ti.u32) + blocks[int(state[0] % 128)]
    extra[0] += ti.u32(3)

@ti.kernel
def store(n: int):
    blocks[n % 128] = state[0]
    state[0] ^= ti.u32(n)

@ti.kernel
def fail():
    state[int(state[0] % 2) + 1] = 0

def advance(n):
    extra[0] += n
    stir(extra)
    try:
        fail()
    except ti.BoundsError:
        pass
    store(n)
    seen.append(state[0])
"""


@pytest.mark.parametrize("most_events", [7, 50, 40_000])
@pytest.mark.parametrize("settle", [0, 100])
@pytest.mark.parametrize(
    "loop",
    [
        "for n in range(40): advance(n)",
        "for n in range(40): advance(n)\nstate[0] = 0; raise KeyboardInterrupt",
        "gui = ti.GUI(res=8)\nfor n in range(40): advance(n); gui.show()",
        "for n in range(40):\n advance(n)\n if n == 20:\n"
        "  b = ti.FieldsBuilder(); t = ti.field(int); b.dense(ti.i, 2).place(t)\n"
        "  tree = b.finalize(); t[0] = 1; tree.destroy()",
    ],
)
def test_however_a_program_ends_its_step_gives_what_that_round_gave(
    write, monkeypatch, loop, settle, most_events
):
    monkeypatch.setattr(rounds, "_SECONDS_TO_SETTLE", settle)
    monkeypatch.setattr(program_tape.ProgramTape, "most_events", most_events)
    monkeypatch.setattr(program_tape, "_SHARE_FOR_COPYING", 1e-9 if settle else 1e9)
    program = ex.run(write(SCRAMBLING, loop))
    *_, last = launches = program.step.launches
    assert [each.kernel for each in launches] == ["stir", "fail", "store"] and last.numbers[0] > 37
    history = ex.trace(program).history(program.fields["state"], 0)
    assert history[-1].after == program.variables["seen"][last.numbers[0]]


def test_with_no_window_the_step_of_a_failure_is_its_own_round(write):
    program = ex.run(write(SCRAMBLING, "for n in range(9): advance(n)\nstir(extra); fail()"))
    assert [each.kernel for each in program.step.launches] == ["stir", "fail"]
    assert program.step.error.message == program.error.message


def test_with_no_room_for_a_copy_the_step_is_worked_out_from_the_start(write, monkeypatch):
    monkeypatch.setattr(program_tape.Snapshot, "now", lambda: None)
    path = write(SCRAMBLING, "for n in range(9): advance(n)")
    program = ex.run(path)
    history = ex.trace(program).history(program.fields["state"], 0)
    assert history[-1].after == program.variables["seen"][-1]
    monkeypatch.setattr(program_tape.ProgramTape, "most_events", 2)
    with pytest.raises(ex.RunError, match="too little memory"):
        ex.trace(ex.run(path))


CLOCKS = """
import math, taichi as ti
total, clock, level = ti.field(ti.f64, 1), ti.field(ti.f32, ()), ti.field(ti.i32, 1)

@ti.kernel
def add(t: float, by: ti.types.vector(2, int)):
    total[0] += t + by.y + clock[None] + level[0]

gui, t = ti.GUI(res=8), 0
for n in range(1000):
    {}
    gui.show()
"""


@pytest.mark.parametrize(
    "body",
    [
        "add(n * 0.03, [0, 0])",
        "for _ in range(3): t += 1e-4; add(t, [1, -2 * n])",
        "clock[None] += 0.1; add(0, [0, 0])",
        "level.fill(gui.frame); add(1, [0, 0])",
    ],
)
def test_times_and_counts_go_on_growing_in_the_workbench(write, body):
    path = write(CLOCKS.format(body))
    expected = pytest.approx(ex.run(path, frames=12).fields["total"][0], rel=1e-6)
    bench = ex.explore(ex.run(path, frames=8))
    for _ in range(2):
        for _ in range(4):
            assert do(bench, "kernel", "step") == ""
        assert bench.fields["total"][0] == expected
        bench.experiment.reset()


def test_a_number_that_is_not_steady_is_marked_on_its_line(write):
    program = ex.run(write(CLOCKS.format("add(math.sin(n), [1, 2])")), frames=4)
    assert "add(0.14112, [1, 2])  # Python worked out" in ex.explore(program).experiment.text
