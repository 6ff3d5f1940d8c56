"""What counts as a thing's own, what it is called, and what a step never touches."""

import numpy as np
import pytest

import explorer as ex
from explorer.errors import ExplorerError
from explorer.sandbox import copies


@ex.data_oriented
class Solver:
    def __init__(self):
        self.levels = [ex.field(ex.f32, 64 >> level) for level in range(3)]
        self.particles = ex.Struct.field({"x": ex.math.vec3, "alive": ex.u8}, shape=100)
        self.stress = ex.Matrix.field(2, 2, ex.f64, 10, layout=ex.Layout.SOA)
        self.weights = np.ones(5, np.float32)

    @ex.kernel
    def restrict(self, weights: ex.types.ndarray()):
        for i in self.levels[1]:
            self.levels[1][i] = self.levels[0][2 * i] * weights[0]

    def step(self):
        self.restrict(self.weights)


def sizes(use):
    return {row.name: row.bytes for row in use.rows}


def untouched(use):
    return {row.name for row in use.untouched}


def test_rows_have_the_users_names():
    solver = Solver()
    expected = {"solver.particles": 1600, "solver.stress": 320, "solver.weights": 20}
    expected |= {f"solver.levels[{n}]": 256 >> n for n in range(3)}
    assert sizes(ex.memory(solver)) == sizes(ex.memory(solver.step)) == expected
    assert sizes(ex.memory(ex.record(solver.step))) == expected
    del expected["solver.weights"]
    assert sizes(ex.memory(ex.root)) == expected
    assert list(sizes(ex.memory(solver.levels))) == [f"solver.levels[{n}]" for n in range(3)]
    assert sizes(ex.memory(solver.particles.x)) == {"particles.x": 1200}
    assert {"levels[2]", "particles", "weights"} < set(sizes(ex.memory(Solver())))
    assert {"levels[2]", "particles", "weights"} < set(sizes(ex.memory(Solver().step)))


def test_what_a_step_never_touches():
    read, written, filled, printed, rare, spare = (ex.field(ex.f32, 8) for _ in range(6))
    grid, beside = ex.field(ex.f32), ex.field(ex.f32)
    blocks = ex.root.pointer(ex.i, 4)
    blocks.dense(ex.i, 2).place(grid, beside)
    read[0] = 1
    elsewhere, named = ex.field(ex.f32, 8), ex.field(ex.f32, 8)
    passed, ignored, kept = np.zeros(4), np.zeros(3), ex.ndarray(ex.f32, 2)

    @ex.kernel
    def work(n: ex.i32, out: ex.types.ndarray(), unused: ex.types.ndarray()):
        for i in range(spare.shape[0]):
            written[i] = grid[i] = read[i]
            if n > 100:
                rare[i] = 1
        out[0] = 1

    def step(n):
        blocks.deactivate_all()
        filled.fill(printed[0])
        work(n, passed[1:], ignored)
        return (named, kept) if n < 0 else None

    use = ex.memory(step, n=3)
    assert untouched(use) == {"printed", "spare", "beside", "named"}
    assert {row.name for row in use.rows if row.note == "no launch uses it"} == {"ignored", "kept"}
    touched = {row.name for row in use.rows if row.is_touched}
    assert touched == {"read", "written", "filled", "rare", "grid", "passed"}
    assert "never touches" in str(use) and "Python may still read" in use._repr_html_()
    assert written[0] == passed[1] == elsewhere[0] == 0
    assert all(row.is_touched is None for row in ex.memory(ex.root).rows)


def test_a_step_has_only_the_trees_that_it_uses_or_names():
    used = ex.field(ex.f32, 8)
    used[0] = 1
    other = ex.field(ex.f32, 8)
    other[0] = 1

    @ex.kernel
    def add(x: ex.template(), y: ex.types.ndarray()):
        x[0] += y[0]

    def step():
        for _ in range(3):
            add(used, np.ones(2, np.float32))

    assert sizes(ex.memory(step)) == {"used": 32, "add: y": 8}
    assert sizes(ex.memory(add, other, np.ones(3, np.float32))) == {"other": 32, "add: y": 12}


def test_a_program_is_counted_without_a_copy(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    for name in ("plotting", "app/tables"):
        (tmp_path / f"{name}.py").write_text("import numpy\nvalues = numpy.zeros(2)\n")
    monkeypatch.syspath_prepend(tmp_path)
    script = tmp_path / "app" / "main.py"
    script.write_text(
        "import plotting, tables, numpy as np\nimport taichi as ti\nti.init()\n"
        "levels = [ti.field(ti.f32, 16), ti.field(ti.f32, 8)]\ntable = np.zeros(3)\n"
        "grid = ti.field(ti.i32)\nti.root.pointer(ti.i, 4).dense(ti.i, 100).place(grid)\n"
        "@ti.kernel\ndef step():\n    grid[0] += 1\n    levels[0][0] = 1\n"
        "for _ in range(10):\n    step()\n"
    )
    mine = ex.field(ex.f32, 8)
    program = ex.run(script, frames=3)
    assert {"grid", "levels[1]"} < set(sizes(ex.memory(program.step)))
    monkeypatch.setattr(copies.Sandbox, "copy", None)
    use = ex.memory(program)
    fields = {"grid": 64 + 432, "levels[0]": 64, "levels[1]": 32}
    assert sizes(use) == fields | {"table": 24, "tables.values": 16}
    assert untouched(use) == {"levels[1]"} and mine.shape == (8,)
    assert ex.layout(program).heap == 432


def test_a_loaded_modules_step(tmp_path):
    x, y = ex.field(ex.f32, 8), ex.field(ex.f32, 4)

    @ex.kernel
    def bump():
        x[0] += 1

    module = ex.aot.Module()
    module.add_kernel(bump)
    module.add_field("x", x)
    module.add_field("y", y)
    module.save(str(tmp_path / "saved"))
    loaded = ex.aot.load(str(tmp_path / "saved"))
    use = ex.memory(loaded.kernels["bump"])
    assert [(row.bytes, row.is_touched) for row in use.rows] == [(32, True), (16, False)]


@pytest.mark.parametrize("thing", [None, 3, "x", [], {"a": 1}, ex.f32, Solver, lambda: None])
def test_what_has_no_memory_is_refused(thing):
    with pytest.raises(ExplorerError, match=r"holds no array|launched no kernel"):
        ex.memory(thing)


def test_fields_that_cannot_be_counted_say_why():
    with pytest.raises(ExplorerError, match="has not been placed"):
        ex.memory(ex.field(ex.f32))
    builder, x = ex.FieldsBuilder(), ex.field(ex.f32)
    builder.dense(ex.i, 4).place(x)
    tree = builder.finalize()
    assert ex.memory(tree).bytes == ex.memory(builder).bytes == 16
    with pytest.raises(ExplorerError, match="only a step takes arguments"):
        ex.memory(x, x)
    tree.destroy()
    for thing in (x, tree):
        with pytest.raises(ExplorerError, match="was destroyed"):
            ex.memory(thing)
    assert ex.memory(ex.root).rows == [] and "0 B" in ex.memory(ex.root)._repr_html_()


def test_a_step_that_fails_calls_no_field_untouched():
    first, later = ex.field(ex.f32, 8), ex.field(ex.f32, 8)

    @ex.kernel
    def fill(x: ex.template(), shift: ex.i32):
        for i in x:
            x[i + shift] = 1

    use = ex.memory(lambda: (fill(first, 1), fill(later, 0)))
    assert {row.name: row.is_touched for row in use.rows} == {"first": True, "later": None}
    assert "The step failed" in repr(use) and "BoundsError" in repr(use)
