"""What is kept of a workbench, and what it comes back as."""

import json
import runpy
from pathlib import Path

import pytest

import explorer as ex
from explorer.widgets import work
from explorer.widgets.model.presets import PRESETS, SHADER
from tests.widgets.test_workbench import complaints, do

TYPO = SHADER.replace("float exposure", "flaot exposure")


def take_back(bench, old):
    kept = json.loads(json.dumps(old._work["now"]))
    del kept["summary"]
    do(bench, "", "take_back", **kept)


def test_each_preset_keeps_its_rules_and_its_struct_text():
    bench = ex.explore("blocked grid")
    bench.rules = "packed"
    do(bench, "structure", "mode", struct=True)
    bench.rules = "std430"
    assert "flaot" in do(bench, "structure", "submit", value=TYPO)
    do(bench, "toolbar", "preset", value="shader struct")
    assert bench.rules == "std140" and "flaot" not in bench.html_of("structure")
    do(bench, "toolbar", "preset", value="blocked grid")
    assert bench.rules == "std430" and "flaot" in bench.html_of("structure")
    do(bench, "structure", "mode", struct=False)
    assert bench.rules == "packed"


def test_work_comes_back_with_its_preset_its_empty_nodes_and_its_choices():
    old, bench = ex.explore("blocked grid"), ex.explore("bitmasked")
    do(old, "structure", "add_node")
    do(old, "structure", "field", value="warmth", path=[0, 0, 0], part="name")
    do(old, "kernel", "argument", value=0.125, name="rate")
    old.rules = "c"
    take_back(bench, old)
    assert bench._work["now"] == old._work["now"]
    assert bench.experiment.data.draft == old.experiment.data.draft != old.tree.root
    assert do(bench, "kernel", "step") == "" and complaints(bench) == {}


def test_struct_text_comes_back_even_with_a_typo():
    old, bench = ex.explore("shader struct"), ex.explore("shader struct")
    do(old, "structure", "submit", value=TYPO)
    take_back(bench, old)
    assert "flaot" in bench.html_of("structure") and "flaot" in bench.still()


def test_quantised_fields_are_kept():
    packed = ex.BitpackedFields(max_num_bits=32)
    small = ex.field(ex.types.quant.fixed(bits=10, max_value=3.0))
    packed.place(small)
    ex.root.dense(ex.i, 4).place(packed)
    bench = ex.explore(small)
    assert work.draft_of(bench._work["now"]["tree"]) == bench.tree.root


def reopened(bench, folder):
    (folder / "cell.py").write_text(work.reopening(bench))
    return runpy.run_path(str(folder / "cell.py"))["bench"]


@pytest.mark.parametrize("name", PRESETS)
def test_the_python_in_a_saved_notebook_reopens_a_preset(name, tmp_path):
    old = ex.explore(name)
    old.rules = "std430" if old.shows_struct else "spirv"
    bench = reopened(old, tmp_path)
    assert repr(bench.laid_out()) == repr(old.laid_out())
    assert bench.experiment.text == old.experiment.text
    assert bench.experiment.arguments == old.experiment.arguments


def test_the_python_in_a_saved_notebook_reopens_a_real_program(tmp_path):
    program = runpy.run_path(str(Path(__file__).parents[1] / "many_fields.py"))
    old = ex.explore(ex.root, program["step"])
    assert reopened(old, tmp_path).tree == old.tree
