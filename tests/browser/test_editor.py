"""The two editors under a real keyboard and mouse, and Jupyter's own stop button."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_workbench import pane, press

KERNEL = "@ex.kernel\ndef count(by: ex.i32):\n    hits[0] += by\n"
CELLS = (
    f"""\
import explorer as ex
hits, heat, height = ex.field(ex.i32), ex.field(ex.f32), ex.field(ex.f64)
ex.root.dense(ex.i, 4).place(hits, heat, height)
particles = ex.Struct.field({{"pos": ex.math.vec2, "mass": ex.f32}}, shape=2)
{KERNEL}
ex.explore(count, particles)""",
    "print('the notebook answers')",
)


@pytest.fixture(scope="module")
def shared(lab):
    with lab.notebook(*CELLS) as tab:
        yield tab


@pytest.fixture
def tab(shared):
    yield shared
    assert (shared.error_outputs(), shared.errors, shared.outside) == ([], [], [])


@pytest.fixture
def editor(tab):
    """The kernel editor with the first text, and the caret at its end."""
    editor = tab.board().get_by_label("Kernel text")
    editor.fill(KERNEL)
    press(tab, tab.board(), "Reset to the first values")
    editor.focus()
    keys(tab, "Control+End")
    return editor


def keys(tab, *presses):
    for each in presses:
        tab.page.keyboard.press(each)


def first_hit(tab):
    return pane(tab.board(), "Values").locator('td[data-element="hits"][data-index="0"]')


def names(tab):
    return pane(tab.board(), "Tree editor").get_by_label("Name", exact=True)


def expect_names(tab, *wanted):
    tab.settle()
    assert names(tab).evaluate_all("all => all.map(box => box.value)")[:-2] == list(wanted)


@pytest.mark.firefox
def test_undo_redo_comment_and_indent(tab, editor):
    tab.page.keyboard.type("value")
    keys(tab, "Control+z")
    expect(editor).to_have_value(KERNEL)
    keys(tab, "Control+Shift+z")
    expect(editor).to_have_value(KERNEL + "value")
    keys(tab, "Shift+ArrowUp", "Control+/")
    expect(editor).to_have_value(KERNEL.replace("    hits", "#     hits") + "# value")
    keys(tab, "Control+/", "Tab")
    expect(editor).to_have_value(KERNEL.replace("hits", "    hits") + "    value")
    keys(tab, *["Control+z"] * 4, "Shift+Enter")
    expect(editor).to_have_value(KERNEL)
    expect(first_hit(tab)).to_have_text("1")
    keys(tab, "Control+y")  # A run and its redraw have not emptied the history.
    expect(editor).to_have_value(KERNEL + "value")
    expect(tab.page.locator(".jp-CodeCell")).to_have_count(len(CELLS))


@pytest.mark.firefox
def test_control_s_saves_the_notebook(tab, editor):
    with tab.page.expect_response(lambda r: r.request.method == "PUT" and "/contents/" in r.url):
        keys(tab, "Control+s")
    assert "the notebook answers\\n" in tab.path.read_text()
    expect(editor).to_be_focused()


def test_brackets_are_matched(tab, editor):
    marks = tab.board().locator(".ex-matched")
    tab.page.keyboard.type("f(a[1] // 2, ')')")
    expect(marks).to_have_text(["(", ")"])
    keys(tab, *["ArrowLeft"] * 11)
    expect(marks).to_have_text(["[", "]"])
    keys(tab, "End", "]")
    expect(tab.board().locator(".ex-unmatched")).to_have_text("]")


@pytest.mark.firefox
def test_tab_completes_fields_members_and_our_names(tab, editor):
    options = tab.board().get_by_role("listbox", name="Completions").get_by_role("option")
    tab.page.keyboard.type("he")
    keys(tab, "Tab")
    expect(options).to_have_text(["heatf32, 4", "heightf64, 4"])
    keys(tab, "ArrowDown", "Enter")
    for typed in (" = par", "[i + 1].ma", " * ex.ndr"):
        tab.page.keyboard.type(typed)
        keys(tab, "Tab")
    tab.page.keyboard.type(" + ex.")
    keys(tab, "Tab")
    tab.page.keyboard.type("atomic_m")
    expect(options).to_have_text(["atomic_max", "atomic_min", "atomic_mul"])
    options.nth(1).click()
    line = "height = particles[i + 1].mass * ex.ndrange + ex.atomic_min"
    expect(editor).to_have_value(KERNEL + line)
    expect(editor).to_be_focused()


@pytest.mark.firefox
def test_the_caret_and_a_mistake_are_kept_in_view_in_a_long_kernel(tab, editor):
    lines = tab.board().locator(".ex-lines > div")
    for _ in range(60):
        keys(tab, "Enter")
    expect(lines.last).to_be_in_viewport()
    tab.page.keyboard.type("    hits[1] = nothing")
    keys(tab, "Control+Home")
    expect(lines.last).not_to_be_in_viewport()
    keys(tab, "Shift+Enter")
    expect(tab.board().locator(".ex-mistake")).to_be_in_viewport()


def test_a_call_at_the_end_waits_for_run(tab, editor):
    tab.page.keyboard.type("count(5)")
    editor.blur()
    expect(pane(tab.board(), "Kernel editor")).to_contain_text("from line 4")
    expect(first_hit(tab)).to_have_text("0")
    press(tab, tab.board(), "Run")
    expect(first_hit(tab)).to_have_text("5")


def test_a_slow_click_on_stop_does_not_start_the_run_again(tab, editor):
    bench = tab.board()
    editor.fill(KERNEL + "    while by:\n        pass\n")
    keys(tab, "Shift+Enter")
    expect(bench.locator(".ex-status")).to_have_text("running…")
    tab.page.keyboard.type("# More.")
    bench.get_by_role("button", name="Stop", exact=True).hover()
    tab.page.mouse.down()
    tab.settle()
    tab.command("kernelmenu:interrupt")  # So the run is over before the release.
    run = bench.get_by_role("button", name="Run", exact=True)
    expect(run).to_be_visible()
    tab.page.mouse.up()
    tab.settle()
    expect(run).to_be_visible()
    expect(first_hit(tab)).to_have_text("1")


@pytest.mark.firefox
def test_jupyters_stop_button_stops_play_and_a_compile(tab, editor):
    bench, stop = tab.board(), tab.page.locator('[data-command="notebook:interrupt-kernel"]')
    bench.get_by_label("Play").click()
    expect(bench.locator(".ex-status")).to_have_text(re.compile(r"step \d\d"))
    stop.click()
    expect(bench.get_by_label("Play")).to_be_visible()

    endless = "    for i, j in ex.static(ex.ndrange(60, 60)):\n"
    endless += "        for k in ex.static(range(3000)):\n            hits[0] += by\n"
    editor.fill(KERNEL + endless)
    editor.blur()
    expect(bench.locator(".ex-status")).to_have_text("compiling…")
    expect(bench.get_by_role("button", name="Stop", exact=True)).to_be_visible()
    last = tab.page.locator(".jp-CodeCell").last
    last.locator(".cm-content").click()
    keys(tab, "Control+Enter")
    expect(last.locator(".jp-InputPrompt")).to_have_text(f"[{len(CELLS) + 1}]:")
    expect(bench.locator(".ex-status")).to_have_text("compiling…")
    stop.click()
    expect(pane(bench, "Kernel editor")).to_contain_text("The compile was stopped.")


def test_rows_are_moved_removed_and_brought_back_from_the_keyboard(tab, editor):
    bench = tab.board()
    names(tab).nth(2).focus()
    tab.settle()
    up = bench.get_by_role("button", name="Move up")
    for _ in range(8):
        if not up.evaluate("button => button === document.activeElement"):
            keys(tab, "Shift+Tab")
    keys(tab, "Enter")
    expect_names(tab, "hits", "height", "heat")

    names(tab).nth(0).focus()
    keys(tab, "ArrowDown", "Alt+ArrowUp")
    expect_names(tab, "height", "hits", "heat")
    expect(bench.locator(".ex-row:focus").get_by_label("Name")).to_have_value("height")
    keys(tab, "Delete")
    expect_names(tab, "hits", "heat")
    keys(tab, *["Control+z"] * 3)
    expect_names(tab, "hits", "heat", "height")

    # What is being typed in a box is undone before any edit of the tree is.
    keys(tab, "Control+Shift+z")
    expect_names(tab, "hits", "height", "heat")
    names(tab).first.press_sequentially("x")
    keys(tab, "Control+z")
    expect_names(tab, "hits", "height", "heat")
    keys(tab, "Control+z")
    expect_names(tab, "hits", "heat", "height")


def test_a_double_click_removes_one_row_and_the_focus_stays(tab, editor):
    bench = tab.board()
    names(tab).nth(1).click()
    tab.settle()
    bench.get_by_role("button", name="Remove", exact=True).dblclick()
    expect_names(tab, "hits", "height")
    press(tab, bench, "Undo")
    press(tab, bench, "Redo")
    expect(bench.get_by_role("button", name="Undo")).to_be_focused()
    keys(tab, "Enter")
    expect_names(tab, "hits", "heat", "height")


def test_a_refused_choice_goes_back_in_its_menu(tab, editor):
    tree = pane(tab.board(), "Tree editor")
    tree.get_by_label("Axes").first.fill("ij")
    keys(tab, "Enter")
    tab.settle()
    tree.get_by_label("Kind").first.select_option("dynamic")
    expect(tree.get_by_role("alert")).to_contain_text("exactly one axis")
    expect(tree.get_by_label("Kind").first).to_have_value("dense")
    press(tab, tab.board(), "Undo")
