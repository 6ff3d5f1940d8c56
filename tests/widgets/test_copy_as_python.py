"""Copy as Python gives a cell that runs by itself and has the workbench's layout."""

import enum
import importlib
import runpy
import sys
from collections import deque, namedtuple
from pathlib import Path

import numpy as np
import pytest

import explorer as ex
from benchmarks.applications import WORKLOADS
from explorer.language import run_text
from explorer.widgets.model.presets import PRESETS
from tests.widgets.test_copies import first_values, simulation
from tests.widgets.test_workbench import do

MANY_FIELDS = str(Path(__file__).parents[1] / "many_fields.py")


def pasted(bench, names=None):
    """The variables that the cell leaves, with `run` for the call that its last comment shows."""
    text, names = bench.to_python(), dict(names or {})
    assert "could not be copied" not in text
    run_text(text, names)
    call = text.partition("# To run it: ")[2].replace("\n# ", "\n")
    return names | {"run": lambda: eval(call, names)}


def fields_in(names):
    return {each.name: each for each in names.values() if isinstance(each, ex.Field)}


def assert_same_layout(bench, names):
    fields = fields_in(names)
    assert fields.keys() >= bench.fields.keys()
    field = fields[next(iter(bench.fields))]
    assert ex.Tree.of(field) == bench.tree
    # The workbench's headline also counts the blocks that its fields have now.
    copied, own = ex.layout(ex.Tree.of(field), bench.laid_out().rules), bench.laid_out()
    assert copied.to_json() == own.to_json() and copied.rows == own.rows


@pytest.mark.parametrize("beside_the_original", [False, True])
def test_many_fields(beside_the_original):
    program = runpy.run_path(MANY_FIELDS)
    program["gravity"][None] = [0, -8, 0]
    bench = ex.explore(ex.root, program["step"], dt=0.5)
    assert do(bench, "structure", "arrange", how="SoA") == ""
    before = ex.Tree.of(ex.root)
    names = pasted(bench, program if beside_the_original else {})
    assert_same_layout(bench, names)
    names["run"]()
    assert names["particles"][7].pos.y == -2
    assert ex.Tree.of(ex.root) == before and program["particles"][7].pos.y == 0


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda each: each.__name__)
def test_an_application_computes_the_same(workload):
    bench = ex.explore(workload(ex, shrink=4)[0])
    names = pasted(bench)
    assert_same_layout(bench, names)
    copies = fields_in(names)
    for name, field in bench.fields.items():
        copies[name].copy_from(field)
    names["run"]()
    assert do(bench, "kernel", "step") == ""
    for name, field in bench.fields.items():
        if name != "members" and not isinstance(field, ex.StructField):  # Threads fill the bins.
            np.testing.assert_allclose(copies[name].to_numpy(), field.to_numpy(), 1e-2, 1e-2)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_runs(name):
    bench = ex.explore(name)
    names = pasted(bench)
    if bench.kernel:
        assert_same_layout(bench, names)
        names["run"]()


@pytest.mark.parametrize("way", ["method", "function"])
def test_classes_come_with_the_edits_made_to_their_methods(way):
    sim, fields = simulation()

    def step():
        sim.step()

    bench = ex.explore(sim.step if way == "method" else step)
    text = bench.experiment.text.replace("return wind[0]", "return 2 * wind[0]")
    assert do(bench, "kernel", "submit", value=text) == ""
    names = pasted(bench)
    names["run"]()
    assert first_values(fields_in(names)) == first_values(bench.fields)
    assert (bench.fields["x"][0], fields["x"][0]) == (420, 0)


def test_constants_of_every_kind():
    class Mode(enum.IntEnum):
        ON = 3

    @ex.dataclass
    class Ray:
        way: ex.math.vec2

        @ex.func
        def length(self):
            return self.way.norm()

    def scaled_by(n):
        @ex.func
        def scaled(value):
            return n * value

        return scaled

    n, double, out = 100, scaled_by(2), ex.field(ex.f64, 8, name="n")
    real, limit, up = ex.f64, float("inf"), ex.Vector([3.0, 4.0])
    table = {"pair": namedtuple("Pair", "a b")(1, np.float32(0.5)), "mode": Mode.ON}
    weights, given = np.array([0.25, 0.75]), ex.ndarray(ex.i32, 3)
    given.from_numpy(np.array([5, 6, 7]))

    @ex.kernel
    def fill(extra: ex.types.ndarray(), by: real):
        out[0], out[1], out[2] = double(n), Ray(up).length(), ex.min(limit, by)
        out[3], out[4] = table["pair"].b + table["mode"], weights[1] + extra[2]

    names = pasted(ex.explore(fill, extra=given, by=9))
    names["run"]()
    assert names["out"].to_numpy()[:5].tolist() == [200, 5, 9, 3.5, 7.75] and out[0] == 0


def test_an_imported_module_does_not_share_its_fields(tmp_path, monkeypatch):
    (tmp_path / "climate.py").write_text("import explorer as ex\nrain, MM = ex.field(ex.i32, 1), 7")
    monkeypatch.syspath_prepend(tmp_path)
    climate = importlib.import_module("climate")
    monkeypatch.setitem(sys.modules, "climate", sys.modules.pop("climate"))

    @ex.kernel
    def pour():
        climate.rain[0] += climate.MM

    names = pasted(ex.explore(pour))
    names["run"]()
    assert (names["rain"][0], climate.rain[0]) == (7, 0)


def test_what_cannot_be_copied_is_named():
    x, stream, big = ex.field(ex.f32, 4), sys.__stdin__, np.arange(5000.0)

    def step():
        x[0] = big[1] + stream.closed

    text = ex.explore(step).to_python()
    assert "# `stream` could not be copied" in text and "too many to copy" in text
    run_text(text, {})


def test_a_librarys_small_objects_are_copied_with_their_state():
    x, random, recent = ex.field(ex.f64, 2), np.random.default_rng(1), deque([4, 5], maxlen=2)
    random.random()

    def step():
        recent.append(6)
        x[0], x[1] = random.random(), sum(recent)

    names = pasted(ex.explore(step))
    names["run"]()
    assert names["x"].to_numpy().tolist() == [np.random.default_rng(1).random(2)[1], 11]


def test_the_options_that_change_a_layout_are_kept():
    ex.init(layout="spirv", default_fp=ex.f64)
    x = ex.field(float)
    ex.root.bitmasked(ex.i, 8).place(x)
    bench = ex.explore(x)
    text, layout = bench.to_python(), str(bench.laid_out())
    ex.init()
    run_text(text, names := {})
    assert str(ex.explore(names["x"]).laid_out()) == layout and "spirv" in layout


def test_a_renamed_field_and_a_text_that_ends_in_a_call():
    bench = ex.explore("bitmasked")
    do(bench, "kernel", "text", value=bench.experiment.text + "\nmark(1)\n")
    do(bench, "structure", "field", path=[0, 0], part="name", value="root")
    assert fields_in(pasted(bench))["root"].to_numpy().sum() == 64
