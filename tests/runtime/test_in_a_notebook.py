"""Errors, printing, magics and the stop button, in a real IPython kernel."""

import re
import textwrap

import pytest

from tests.notebook import ENDLESS, ENDLESS_SET_UP, Notebook, kernel_cell


@pytest.fixture(scope="module")
def notebook():
    with Notebook() as made:
        yield made


def test_an_error_underlines_the_culprit_and_gives_the_chain_of_calls(notebook):
    shown = notebook.run("""
        grid = ex.field(ex.f32, (4, 4))
        @ex.func
        def above(i):
            return 2 * grid[i + 1, 0]
        @ex.kernel
        def sweep():
            for i in range(4):
                grid[i, 1] = above(i)
        sweep()
    """)
    assert shown == textwrap.dedent("""\
        line 9: sweep()
        BoundsError: `grid[4, 0]` is out of bounds: `grid` has shape (4, 4)
          in above, line 4
          4 | return 2 * grid[i + 1, 0]
            |            ^^^^^^^^^^^^^^
          called from sweep, line 8
          8 | grid[i, 1] = above(i)
            |              ^^^^^^^^
        help: valid indices are 0 to 3, 0 to 3;
              to skip such accesses with a warning, use `ex.init(check_out_of_bound="warn")`""")


# A cell, the line that must be shown, and words of the message.
MISTAKES = {
    "syntax": (kernel_cell("f = lambda: 1"), "f = lambda: 1", "cannot use `lambda`"),
    "name": (kernel_cell("speed = 1; a = sped"), "a = sped", "did you mean `speed`"),
    "attribute": (kernel_cell("a = ex.sqr(2)"), "ex.sqr(2)", "did you mean `sqrt`"),
    "type": (kernel_cell("a = 1.5; b = a << 1"), "a << 1", "must be an integer"),
    "decoration": (kernel_cell("pass", "n"), "def k(n):", "needs an annotation"),
    "argument": (kernel_cell("pass", "n: int"), "k()", "missing a required argument"),
    "Python's error": (kernel_cell("a = [1][2]"), "[1][2]", "out of range"),
    "unplaced": (
        "u = ex.field(int)\n" + kernel_cell("u[0] = 1"),
        "u[0] = 1",
        "has not been placed",
    ),
    "placed twice": ("t = ex.field(int, 2)\nex.root.place(t)", "root.place(t)", "already placed"),
    "zero extent": ("ex.root.dense(ex.i, 0)", "dense(ex.i, 0)", "at least 1"),
    "indices": ("m = ex.field(int, 2)\n" + kernel_cell("m[0, 0] = 1"), "m[0, 0] = 1", "has 1 axis"),
    "indices in Python": ("m = ex.field(int, 2)\nm[0, 0]", "m[0, 0]", "has 1 axis"),
    "out of scope": ("ex.Texture('a')", "ex.Texture('a')", "leaves out"),
    "misspelt in Python": ("ex.feild(int)", "ex.feild(int)", "did you mean `field`"),
    "component": ("ex.Vector([1, 2]).z", "[1, 2]).z", "has no `z`"),
    "member": ("ex.Struct(mass=1).mas", "(mass=1).mas", "did you mean `mass`"),
    "wrong call": ("ex.Vector.field(3)", "ex.Vector.field(3)", "dtype"),
    "no source": ("exec('@ex.kernel\\ndef k(): pass\\nk()')", "exec(", "cannot be found"),
    "under a magic": ("%%time\n" + kernel_cell("a = nowhere"), "a = nowhere", "is not defined"),
}


@pytest.mark.parametrize(("cell", "line", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_shows_the_users_line_and_none_of_ours(notebook, cell, line, words):
    shown = notebook.run(cell)
    assert line in shown and words in shown, shown
    assert not re.search(r"explorer[/\\]\w+|IPython", shown), shown
    assert notebook.run(kernel_cell("print(6 * 7)")) == "42\n"


@pytest.mark.parametrize("magic", ["%%time", "%%timeit -n1 -r1", "%%capture", "%%prun -q"])
def test_kernels_can_be_defined_under_magics(notebook, magic):
    notebook.run("ex.init(); total = ex.field(int, ())")
    cell = "@ex.func\ndef f(a):\n    return 2 * a\n" + kernel_cell("total[None] += f(2)")
    notebook.run(f"{magic}\n{cell}")
    assert notebook.run("total[None]") == "4"


def test_a_parallel_loop_prints_into_the_cell(notebook):
    notebook.run("ex.init(cpu_max_num_threads=2)")
    body = "for i in range(10**7):\n        if i % 10**6 == 0: print(i // 10**6)"
    assert sorted(notebook.run(kernel_cell(body)).split()) == list("0123456789")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_the_stop_button_ends_any_kernel(notebook, body, threads):
    notebook.run(f"ex.init(cpu_max_num_threads={threads})\n{ENDLESS_SET_UP}")
    cell = kernel_cell("print('running')\n" + textwrap.indent(body, "    "))
    shown = notebook.run(cell, when_running=notebook.manager.interrupt_kernel)
    assert "KeyboardInterrupt" in shown and not re.search(r"explorer[/\\]\w+", shown), shown
    assert notebook.run(kernel_cell("print(sparse[5])")) == "1\n"
