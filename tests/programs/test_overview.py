"""What a program, its report and `explorer run` open with."""

import itertools

import pytest

import explorer as ex
from explorer.cli import main
from explorer.programs.from_start import WholeFollower

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in order")
FAULTY = """
import taichi as ti
heat, spare, clock = ti.field(float, (256, 256)), ti.field(float, 1 << 18), ti.field(float, ())
spare[0] = 1

@ti.kernel
def spread(time: float):
    for i, j in heat:
        heat[i, j] = ti.sin(heat[i, (j * j) % 256])
    clock[None] = 1 / (6 - time)

gui = ti.GUI(res=8)
while True:
    spread(gui.frame)
    gui.show()
"""


def test_a_program_opens_with_its_findings_loops_and_fields(write, capsys):
    path = write(FAULTY)
    html = ex.run(path, frames=7)._repr_html_()
    firsts = ["Found an infinity, 1 race", "spread:8", "<b>Memory", "Every field and kernel"]
    assert sorted(firsts, key=html.index) == firsts and html.count("In full") == 3
    assert main(["run", str(path), "--frames", "2"]) == 0
    said = capsys.readouterr().out
    assert "Found 1 race" in said and "spread:8" in said


@pytest.mark.parametrize("frames", [1, 4, 9])
def test_a_check_of_several_steps_runs_a_program_again_from_its_start(write, frames):
    program = ex.run(write(FAULTY), frames=frames)
    before = program.fields["heat"].to_numpy()
    assert ex.check(program, steps=6).first_nan is None
    found = ex.check(program, steps=8)
    assert (found.steps, found.first_nan.step, found.first_nan.line) == (8, 7, 10)
    assert "frames 1 to 8 of" in repr(found) and "In frame 7, line 10" in repr(found)
    assert (program.fields["heat"].to_numpy() == before).all()


CLOCK = """
import sys
import taichi as ti
ti.init()
x, y = ti.field(float, 8), ti.field(float, 8)

@ti.kernel
def begin():
    y[0] = 2.05

@ti.kernel
def root(time: float):
    for i in x:
        x[i] = ti.sqrt(y[0] - time)

@ti.kernel
def wild(n: int):
    y[n] += 0

begin()
time, gui = 0.0, ti.GUI(res=8) if sys.argv[1] == "window" else None
for n in range(int(sys.argv[2])):
    root(time)
    wild(n)
    time = time * 1.2 + 0.01
    if gui:
        gui.show()
"""


@pytest.mark.parametrize("how", [("window", 1000), ("none", 40), ("none", 10**9)])
def test_the_steps_of_a_program_follow_its_own_python(write, how):
    times = itertools.accumulate(range(99), lambda time, _: time * 1.2 + 0.01, initial=0)
    expected = next(step for step, time in enumerate(times, 1) if time > 2.05)
    program = ex.run(write(CLOCK), *how, frames=2)
    assert ex.check(program, steps=expected - 1).first_nan is None
    found = ex.check(program, steps=30)
    assert (found.steps, found.first_nan.step, found.error) == (30, expected, None)
    assert [each.accesses for each in found.out_of_bounds] == [30 - 8]


def test_a_check_of_more_steps_than_a_program_makes_ends_with_it(write):
    assert ex.check(ex.run(write(CLOCK), "window", 5), steps=9).steps == 5
    failing = write(CLOCK.replace("wild(n)", "wild(1 // (3 - n))"))
    found = ex.check(ex.run(failing, "window", 9, frames=1), steps=9)
    assert isinstance(found.error, ZeroDivisionError) and "Frame 4 failed" in repr(found)


def test_more_steps_than_can_be_kept_are_refused(write, monkeypatch):
    monkeypatch.setattr(WholeFollower, "most_events", 20)
    with pytest.raises(ex.RunError, match="only 10 steps"):
        ex.check(ex.run(write(CLOCK), "window", 99, frames=1), steps=50)


def test_a_nan_from_an_earlier_frame_says_how_to_find_it(write):
    path = write(CLOCK.replace("x[i] = ti", "x[i] += ti").replace("wild(n)", "pass"))
    found = ex.check(ex.run(path, "window", 99, frames=40))
    assert "frame 40 of" in repr(found) and "`ex.check(program, steps=40)`" in repr(found)
    with pytest.raises(ex.ArgumentError, match="path"):
        ex.check(path)


def test_the_overview_of_a_program_that_failed_has_its_wild_line(write):
    overview = ex.run(write(FAULTY.replace("% 256", "% 257")), frames=2).overview
    assert [each.line for each in overview.check.out_of_bounds] == [9]
    assert isinstance(overview.check.error, ex.BoundsError)  # What came after is not known.
    assert overview.profile is None and overview.memory.rows[0].name == "spare"
