"""`ex.run` on programs as people write them: several files, a window, and a loop without end."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import explorer as ex
from explorer.cli import main
from explorer.programs import rounds, running
from tests.programs.scripts import COUNTER

PROJECT = Path(__file__).parents[2]


def test_an_endless_program_of_two_files_stops_with_its_solver_in_reach(two_files):
    before = sys.argv, sys.path[:], sys.modules["__main__"]
    for size in (32, 8):  # The second run imports its modules afresh.
        program = ex.run(two_files, size, frames=3)
        assert (program.ending, program.frames, program.error) == ("stopped", 3, None)
        assert program.variables["solver"].levels[2] is program.fields["solver.levels[2]"]
        assert program.fields["solver.levels[2]"].to_numpy().tolist() == [9] * (size // 4)
    assert program.fields["solver.heat.now"][0] == 4 * (1 + 2 + 3)
    assert program.fields["solver.knobs['gain']"][None] == 3
    assert program.launches == {"count": 3, "warm": 12}
    assert program.picture.getpixel((3, 3))[:3] == (255, 0, 0)
    assert before == (sys.argv, sys.path, sys.modules["__main__"])
    assert not {"taichi", "taichi.math", "parts", "parts.solver"} & sys.modules.keys()


def test_fields_of_one_name_are_told_apart_by_their_owners(write):
    text = """
        import taichi as ti

        class Pair:
            def __init__(self):
                self.now = ti.field(int, 2)

        dye, heat = Pair(), Pair()
        dye.now[0] = 1
    """
    assert list(ex.Tree.of(ex.run(write(text))).places) == ["dye_now", "heat_now"]


@pytest.mark.parametrize("limit", [{"frames": 4}, {"seconds": 0.1}])
def test_with_no_window_an_endless_loop_stops_between_rounds(write, monkeypatch, limit):
    monkeypatch.setattr(rounds, "_SECONDS_TO_SETTLE", 0.2)
    monkeypatch.setattr(running, "_GRACE", 600)
    program = ex.run(write(COUNTER, "while True:\n first(); second(); last()"), **limit)
    times, *others = program.fields["x"].to_numpy()
    assert program.ending == "stopped" and times >= limit.get("frames", 2)
    assert others == [times, times]
    assert ex.trace(program).history(program.fields["x"], 0)[-1].after == times
    assert [each.kernel for each in program.step.launches] == ["first", "second", "last"]


def test_a_long_first_frame_is_not_taken_for_a_program_with_no_window(write, monkeypatch):
    monkeypatch.setattr(rounds, "_SECONDS_TO_SETTLE", 0)
    loop = "gui = ti.GUI(res=8)\nwhile True:\n [first() for _ in range(50)]\n gui.show()"
    assert ex.run(write(COUNTER, loop), frames=2).fields["x"][0] == 100


@pytest.mark.parametrize(
    "loop",
    ["while True: pass", "@ti.kernel\ndef spin(n: int):\n    while n:\n        x[0] += 1\nspin(1)"],
)
def test_seconds_stop_a_program_that_never_ends_a_frame(write, monkeypatch, loop):
    monkeypatch.setattr(running, "_GRACE", 0.1)
    program = ex.run(write(COUNTER, "ready = True\n", loop), seconds=0.5)
    assert program.ending == "stopped" and program.variables["ready"]


@pytest.mark.parametrize("show", ["gui.show()", "pass"])
def test_a_bare_except_does_not_keep_a_program_going(write, monkeypatch, show):
    monkeypatch.setattr(rounds, "_SECONDS_TO_SETTLE", 0)
    window = "gui = ti.GUI(res=8)\n" if "gui" in show else ""
    loop = f"for _ in range(5000):\n try:\n  first(); {show}\n except:\n  pass"
    program = ex.run(write(COUNTER, window, loop), frames=2)
    assert program.ending == "stopped" and program.fields["x"][0] < 10


def test_what_follows_a_bare_except_is_not_run_but_finally_is(write):
    loop = "gui = ti.GUI(res=8)\ntry:\n while 1: first(); gui.show()\n"
    loop += "except: last()\nfinally: second()"
    program = ex.run(write(COUNTER, loop), frames=3)
    assert program.ending == "stopped" and program.fields["x"].to_numpy().tolist() == [3, 1, 0]


def test_a_program_that_swallows_the_stop_button_still_stops(write):
    loop = "import signal\ngui = ti.GUI(res=8)\nfor _ in range(50):\n try:\n  first(); gui.show()\n"
    loop += "  signal.raise_signal(signal.SIGINT)\n except KeyboardInterrupt: pass"
    assert ex.run(write(COUNTER, loop)).frames < 5


def test_the_stop_button_leaves_a_program_to_examine(write):
    loop = f"import signal\nfirst()\nsignal.raise_signal({int(signal.SIGINT)})\nsecond()"
    program = ex.run(write(COUNTER, loop))
    assert program.ending == "interrupted" and program.fields["x"].to_numpy().tolist() == [1, 0, 0]


def test_a_failure_is_shown_and_leaves_what_there_was(write, capsys):
    program = ex.run(write(COUNTER, "def f(depth):\n first()\n return 1 // depth\nf(0)"))
    said = capsys.readouterr().err
    assert "1 // depth" in said and "ZeroDivisionError" in said and "running.py" not in said
    assert program.ending == "failed" and isinstance(program.error, ZeroDivisionError)
    assert program.variables["depth"] == 0 and program.fields["x"][0] == 1
    assert [each.kernel for each in program.step.launches] == ["first"]
    assert "ZeroDivisionError" in program._repr_html_()


@pytest.mark.parametrize(("code", "ending"), [(0, "finished"), (None, "finished"), (3, "failed")])
def test_exit_ends_the_program_and_not_python(write, code, ending):
    program = ex.run(write(f"import sys\nsys.exit({code})"))
    assert program.ending == ending
    with pytest.raises(ex.RunError, match="launched no kernel"):
        ex.trace(program)


def test_a_real_taichi_is_left_as_it_was(write, monkeypatch):
    real, inner = ModuleType("taichi"), ModuleType("taichi.math")
    monkeypatch.setitem(sys.modules, "taichi", real)
    monkeypatch.setitem(sys.modules, "taichi.math", inner)
    program = ex.run(write("import taichi.math as tm, quadrants as qd\nfrom taichi.types import *"))
    assert program.variables["tm"] is ex.math and program.variables["qd"].field is ex.field
    assert program.variables["vector"] is ex.types.vector
    assert sys.modules["taichi"] is real and sys.modules["taichi.math"] is inner
    assert "quadrants" not in sys.modules


def test_the_spellings_of_earlier_releases_work(write):
    text = """
        import numpy as np, taichi as ti
        ti.init(ti.cpu, dynamic_index=True, default_fp=ti.f64)

        @ti.kernel
        def third(a: ti.ext_arr()) -> float:
            return a[0] / 3

        result = third(np.ones(1))
    """
    assert ex.run(write(text)).variables["result"] == 1 / 3


def test_a_kernel_can_ask_for_an_arrays_element_shape_as_taichis_do():
    @ex.kernel
    def is_pairs(a: ex.types.ndarray()) -> int:
        return 1 if ex.static(a.element_shape() == [2] and a.element_shape == (2,)) else 0

    assert [is_pairs(ex.Vector.ndarray(n, ex.f32, 4)) for n in (2, 3)] == [1, 0]


def test_the_spellings_of_quadrants_work(write):
    text = """
        import quadrants as qd
        from quadrants.types.primitive_types import i32

        @qd.kernel
        def add(a: qd.types.NDArray[i32, 1], x: qd.Template) -> None:
            a[1] = x[None] + 2

        a = qd.ndarray(i32, 2)
        add(a, qd.field(i32, ()))
    """
    assert ex.run(write(text)).arrays["a"].to_numpy().tolist() == [0, 2]


NAMES_WHAT_IS_LEFT_OUT = """
import taichi as ti
import taichi.ad
from taichi import simt, Texture
from taichi._lib import core
from taichi.lang.impl import current_cfg, get_runtime
from taichi.lang.ops import sin

FORMAT = ti.Format.rgba8
ti.init(ti.vulkan if core.with_vulkan() else ti.cpu)
assert current_cfg().arch == ti.cpu and sin is ti.sin and ti.__version__ >= (1, 0, 0)

@ti.kernel
def paint(texture: ti.types.rw_texture(num_dimensions=2, fmt=FORMAT)):
    pass

@ti.kernel
def wait():
    simt.block.sync()
"""


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("paint(None)", "textures"),
        ("wait()", "GPU intrinsics"),
        ("with ti.ad.Tape(None): pass", "automatic differentiation"),
        ("get_runtime()", "internal modules"),
    ],
)
def test_what_is_left_out_is_an_error_only_when_it_is_used(write, use, cause):
    assert ex.run(write(NAMES_WHAT_IS_LEFT_OUT)).error is None
    error = ex.run(write(NAMES_WHAT_IS_LEFT_OUT, use)).error
    assert isinstance(error, ex.ExplorerError) and cause in error.message


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfword = '\xc3\xa9'\r\n",
        b"# coding: latin-1\nword = '\xe9'",
    ],
)
def test_a_script_is_read_as_python_reads_it(tmp_path, data):
    kernel = b"\nimport taichi as ti\n@ti.kernel\ndef k() -> int:\n    return 7\nseven = k()\n"
    (tmp_path / "a b.py").write_bytes(data + kernel)
    variables = ex.run(tmp_path / "a b.py").variables
    assert (variables["word"], variables["seven"]) == ("é", 7)


def test_a_notebook_runs_in_its_folder_without_its_shell_commands(tmp_path, capsys):
    cells = ["!touch made\n%pip install taichi", COUNTER, "%%time\nfirst()", "%time second()"]
    cells.append("import os\nhere = os.getcwd()")
    nbformat = pytest.importorskip("nbformat", exc_type=ImportError)  # Wine cannot load it.
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, tmp_path / "n.ipynb")
    before, program = os.getcwd(), ex.run(tmp_path / "n.ipynb")
    assert program.fields["x"].to_numpy().tolist() == [1, 1, 0]
    assert tmp_path.samefile(program.variables["here"]) and os.getcwd() == before
    assert "Passed over `!touch made`" in capsys.readouterr().out
    assert not (tmp_path / "made").exists()


def test_bad_input_is_refused_before_anything_runs(write, tmp_path):
    for keywords in ({"frames": 0}, {"frames": 1.5}, {"seconds": -1}, {"bounds": "off"}):
        with pytest.raises(ex.ArgumentError, match=next(iter(keywords))):
            ex.run(write("raise SystemExit(1)"), **keywords)
    for path, cause in ((tmp_path, "folder"), (tmp_path / "no.py", "does not exist"), (3, "path")):
        with pytest.raises(ex.ArgumentError, match=cause):
            ex.run(path)
    assert isinstance(ex.run(write("def (")).error, SyntaxError)


@pytest.mark.parametrize("text", ["not JSON", "[]", json.dumps({"nbformat": 4})])
def test_a_broken_notebook_is_refused(write, text):
    pytest.importorskip("nbformat", exc_type=ImportError)
    with pytest.raises(ex.FormatError, match="not a notebook"):
        ex.run(write(text, name="bad.ipynb"))


def test_the_command_writes_a_report_and_passes_arguments_on(two_files, tmp_path, capsys):
    report = tmp_path / "report.html"
    assert main(["run", str(two_files), "--frames", "2", "--html", str(report), "--", "8"]) == 0
    assert "solver.levels[2]" in capsys.readouterr().out
    html = report.read_text(encoding="utf-8")
    for part in ("data:image/png", "Tree under cpu", "Type IR", "Assembly", "5 launches"):
        assert part in html
    assert 'src="http' not in html and "<script" not in html
    assert main(["run", str(two_files), "--", "--frames"]) == 1


def test_load_ext_gives_a_notebooks_cells_the_same_taichi():
    cells = "%load_ext explorer", "import taichi.math as tm, explorer; print(tm is explorer.math)"
    cells += "%unload_ext explorer", "import sys; print('taichi' in sys.modules)"
    code = f"import IPython; list(map(IPython.InteractiveShell.instance().run_cell, {cells}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=PROJECT)
    assert done.stdout.split() == [b"True", b"False"]


def test_the_tours_smoke_rises():
    density = ex.run(PROJECT / "assets/smoke/main.py", frames=60).fields["smoke.density"].to_numpy()
    assert np.isfinite(density).all() and density[:, 60:].max() > 0.3


@pytest.mark.parametrize(("presses", "counts"), [(1, [4, 4, 0]), (2, [4, 3, 0])])
@pytest.mark.parametrize("show", ["gui.show()", "pass"])
def test_the_stop_button_lets_a_frame_end_unless_it_is_pressed_twice(write, show, presses, counts):
    window = "gui = ti.GUI(res=8)\n" if "gui" in show else ""
    press = f"[signal.raise_signal(signal.SIGINT) for _ in range({presses} * (x[0] == 4))]"
    program = ex.run(
        write(COUNTER, window, f"import signal\nwhile 1: first(); {press}; second(); {show}")
    )
    done = program.fields["x"].to_numpy().tolist()
    assert program.ending == "interrupted"
    assert done == counts if window or presses == 2 else done[0] == done[1] >= 4


def test_a_program_prints_a_fields_values_and_its_files_are_written_out(write, tmp_path):
    text = f"log = open({str(tmp_path / 'log')!r}, 'w')\nfirst()\nlog.write(f'x = {{x}}')"
    program = ex.run(write(COUNTER, text))
    assert (tmp_path / "log").read_text() == "x = [1 0 0]" and "field" in str(program.fields["x"])


def test_too_few_vectors_fill_a_field_only_when_bounds_just_warn(write):
    path = write(
        "import numpy, taichi as ti\nv = ti.Vector.field(2, int, 3)\nv.fill(7)\n",
        "v.from_numpy(numpy.ones((2, 2)))",
    )
    assert isinstance(ex.run(path).error, ex.ArgumentError)
    with pytest.warns(RuntimeWarning, match="filled from"):
        program = ex.run(path, bounds="warn")
    assert program.fields["v"].to_numpy().tolist() == [[1, 1], [1, 1], [0, 0]]


def test_watching_a_program_keeps_its_routes_true_and_shows_one_field_of_many(two_files):
    program = ex.run(two_files, 8, frames=3)
    heat = program.variables["solver"].heat
    heat.now, heat.then = heat.then, heat.now
    assert program.fields["solver.heat.now"] is heat.now
    watcher = ex.watch(program)
    assert list(watcher.panes) == ["transport", "values"]
    assert all(name.replace("'", "&#39;") in watcher.html_of("values") for name in program.fields)
