"""Boards among other widgets: in boxes, observed and linked."""

import subprocess
import sys

import ipywidgets
import pytest

import explorer as ex
from explorer.inspection import Compilation
from tests.widgets.test_workbench import complaint, complaints, do


def heard(board, name):
    changes = []
    board.observe(changes.append, name)
    return changes


def test_observers_hear_once_of_each_change_to_the_tree():
    bench = ex.explore("array of structures")
    first, changes = bench.tree, heard(bench, "tree")
    do(bench, "structure", "arrange", how="SoA")
    do(bench, "kernel", "step")
    do(bench, "toolbar", "undo")
    assert [(each.old, each.new) for each in changes] == [
        (first, first.soa()),
        (first.soa(), first),
    ]


def test_setting_the_tree_is_an_edit_that_keeps_values_and_is_drawn():
    bench, other = ex.explore("blocked grid"), ex.explore("blocked grid")
    ipywidgets.link((bench, "tree"), (other, "tree"))
    first, heat, drawn = bench.tree, other.fields["heat"].to_numpy(), other._pane_layout
    bench.tree = first.soa()
    assert other.tree == first.soa() and other._pane_layout != drawn
    assert (other.fields["heat"].to_numpy() == heat).all()
    do(other, "toolbar", "undo")
    assert bench.tree == first


def test_rules_link_to_a_menu_and_refuse_what_is_not_a_rule_set():
    bench = ex.explore()
    menu = ipywidgets.Dropdown(options=bench.rule_names)
    ipywidgets.link((bench, "rules"), (menu, "value"))
    menu.value = "packed"
    assert bench.laid_out().rules == "packed"
    do(bench, "toolbar", "rules", value="c")
    with pytest.raises(ex.LayoutError, match="std14O"):
        bench.rules = "std14O"
    assert menu.value == bench.rules == "c"


def test_a_selection_is_set_by_name_and_linked_across_different_trees():
    together, apart = ex.explore("array of structures"), ex.explore("structure of arrays")
    ipywidgets.link((together, "selection"), (apart, "selection"))
    together.selection = "vel"
    assert apart.selection.fields == ("vel",)
    assert apart._selected == [apart.tree.places[name].key for name in ("vel_0", "vel_1")]
    do(apart, "address", "index", value="7")
    assert (together.selection.place, together.selection.at) == ("vel_0", (7,))
    for wrong in ("velocity", ("vel", 256), ("vel", (1, 2)), 3):
        with pytest.raises(ex.ArgumentError):
            together.selection = wrong
    together.selection = None
    assert apart._selected == []


def test_the_browser_is_answered_when_an_observer_raises():
    bench = ex.explore()
    bench.observe(lambda change: 1 / 0, "rules")
    with pytest.raises(ZeroDivisionError):
        bench.receive(
            {"pane": "toolbar", "action": "rules", "arguments": {"value": "c"}, "token": 1}
        )
    assert bench._answered == [1]


def test_a_compilation_goes_in_a_box_and_is_drawn_only_then():
    compiled = ex.inspect(ex.explore().kernel)
    plainer = compiled.without("vectorise")
    assert isinstance(plainer, Compilation) and not compiled._pane_code
    box = ipywidgets.VBox([compiled, plainer])
    assert "fall" in compiled._pane_code["html"]
    do(compiled, "passes", "enable", value=False, name="vectorise")
    assert compiled.off == frozenset() and compiled.compilation().off == plainer.off
    for widget in (box, compiled, plainer):
        widget.close()


def test_a_script_that_inspects_does_not_load_the_widgets(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, explorer as ex\n@ex.kernel\ndef k():\n    pass\n"
        "assert ex.inspect(k).llvm and 'ipywidgets' not in sys.modules"
    )
    subprocess.run([sys.executable, script], check=True)


def test_rules_that_cannot_describe_an_edited_tree_leave_the_way_back():
    bench = ex.explore("blocked grid")
    bench.rules = "metal"
    do(bench, "structure", "field", value="f64", path=[0, 0, 0], part="dtype")
    assert "f64" in complaint(bench, "layout") and "f64" in bench.still() and "f64" in repr(bench)
    assert "Undo" in bench.html_of("toolbar")
    assert not complaints(bench).keys() & {"toolbar", "structure", "address", "values"}
    do(bench, "toolbar", "undo")
    assert complaints(bench) == {}
