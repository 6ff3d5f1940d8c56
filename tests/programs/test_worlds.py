"""A program has its own fields and options, and leaves those of its caller alone."""

import gc

import pytest

import explorer as ex
from explorer.runtime import memory
from tests.widgets.test_workbench import do

THIRDS = """
import taichi as ti
from helper import clear
ti.init(default_fp=ti.{}, cpu_max_num_threads={})
x, unused, blocks = ti.field(float, 2), ti.field(float), ti.field(int)
ti.root.pointer(ti.i, 4).place(blocks)

@ti.kernel
def third(n: float) -> ti.types.vector(1, float):
    x[0] = n / 3
    return [n / 3]

@ti.kernel
def count():
    for _ in range(100_000):
        blocks[1] += 1

for _ in range(3):
    third(1)
count()
"""


@pytest.fixture
def thirds(write):
    write("import taichi as ti\ndef clear(): ti.deactivate_all_snodes()", name="helper.py")
    return lambda type, threads=2: ex.run(write(THIRDS.format(type, threads)))


def test_the_callers_fields_options_and_random_numbers_outlast_a_program(thirds):
    @ex.kernel
    def third_and_chance() -> tuple[float, float]:
        one = 1.0
        return one / 3, ex.random()

    ex.init(default_fp=ex.f64, random_seed=5)
    expected = [third_and_chance(), third_and_chance()]
    ex.init(default_fp=ex.f64, random_seed=5)
    mine = ex.field(float, 2)
    mine[0], first = 7, third_and_chance()
    pending = ex.field(float, 3)
    assert thirds("f32").error is None
    assert (mine[0], pending[0], [first, third_and_chance()]) == (7, 0, expected)
    assert list(ex.Tree.of(ex.root).places) == ["mine", "pending"]


def test_each_program_keeps_its_own_options_afterwards(thirds):
    double, single = thirds("f64", threads=1), thirds("f32")
    for program, is_exact in ((double, True), (single, False)):
        assert (program.kernels["third"](0.1)[0] == 0.1 / 3) == is_exact
        history = ex.trace(program).history(program.fields["x"], 0)
        assert (float(history[-1].after) == 1 / 3) == is_exact
        bench = ex.explore(program)
        assert do(bench, "kernel", "step") == ""
        assert (bench.fields["x"][0] == 1 / 3) == is_exact
        assert ("default_fp=ex.f64" in bench.to_python()) == is_exact
        program.kernels["count"]()
        assert program.fields["blocks"][1] == 200_000


def test_a_programs_code_deactivates_only_its_own_cells(thirds):
    mine = ex.field(int)
    ex.root.pointer(ex.i, 4).place(mine)
    mine[1], program = 5, thirds("f32")
    program.variables["clear"]()
    assert (mine[1], program.fields["blocks"][1]) == (5, 0)


def test_a_programs_memory_goes_with_it_or_at_the_next_init(write):
    path = write("import taichi as ti\nx = ti.field(ti.u8, 1 << 24)\nx[0] = 1")
    gc.collect()
    before = memory.budget.value
    ex.run(path)
    gc.collect()
    assert before - memory.budget.value < 1 << 20
    program = ex.run(path)
    ex.init()
    with pytest.raises(ex.TreeError, match="freed"):
        program.fields["x"][0]


@pytest.mark.parametrize("start", ["", "ti.reset()", "ti.init(check_out_of_bound=False)"])
def test_warning_of_bounds_holds_whatever_the_program_tells_init(write, start):
    text = f"""
        import taichi as ti
        {start}
        x = ti.field(int, 2)

        @ti.kernel
        def wild(i: int) -> int:
            return x[i] + 1

        result = wild(9)
    """
    with pytest.warns(RuntimeWarning, match="out of bounds"):
        assert ex.run(write(text), bounds="warn").variables["result"] == 1
    x = ex.field(int, 2)

    @ex.kernel
    def wild(i: int) -> int:
        return x[i]

    with pytest.raises(ex.BoundsError):
        wild(9)


def test_a_program_whose_main_has_returned_still_has_its_fields(write):
    text = """
        import taichi as ti

        @ti.kernel
        def add(x: ti.template()):
            x[0] += 1

        def main():
            now, then = ti.field(int, 1), ti.field(int, 1)
            for n in range(5):
                add(now)
                now, then = then, now

        main()
    """
    program = ex.run(write(text))
    assert {name: each[0] for name, each in program.fields.items()} == {"now": 2, "then": 3}
