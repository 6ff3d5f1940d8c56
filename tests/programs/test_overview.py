"""What a program, its report and `explorer run` open with."""

import pytest

import explorer as ex
from explorer.cli import main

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


def test_a_check_of_several_steps_goes_on_from_where_a_program_stopped(write):
    program = ex.run(write(FAULTY), frames=4)
    assert ex.check(program, steps=2).first_nan is None
    assert ex.check(program, steps=5).first_nan.step == 3


def test_the_overview_of_a_program_that_failed_has_its_wild_line(write):
    overview = ex.run(write(FAULTY.replace("% 256", "% 257")), frames=2).overview
    assert [each.line for each in overview.check.out_of_bounds] == [9]
    assert isinstance(overview.check.error, ex.BoundsError)  # What came after is not known.
    assert overview.profile is None and overview.memory.rows[0].name == "spare"
