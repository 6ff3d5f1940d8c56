"""Work outlasts a re-run, a reload and a restart, and is in the saved notebook."""

import html
import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.test_workbench import enter, pane, press

pytestmark = pytest.mark.firefox
CELL = 'import explorer as ex\nbench = ex.explore("blocked grid")\nbench'


def type_at_the_end(tab, bench, text):
    bench.get_by_label("Kernel text").click()
    tab.page.keyboard.press("Control+End")
    tab.page.keyboard.type(text)


def saved_view(tab, wanted):
    """The static view in the notebook's file, after one Save has put some text in it."""
    tab.command("docmanager:save")
    for _ in range(300):
        outputs = nbformat.read(tab.path, 4).cells[0].outputs
        if outputs and wanted in (view := outputs[0].data["text/html"]):
            return view
        tab.page.wait_for_timeout(100)
    raise AssertionError(f"the saved notebook never held {wanted!r}")


def run_again(tab):
    old = tab.page.locator(".ex-board").element_handles()
    tab.command("notebook:run-all-cells")
    for each in old:
        each.wait_for_element_state("hidden")
    return tab.board()


def test_save_restart_reload_and_restore(lab):
    with lab.notebook(CELL) as tab:
        page, bench = tab.page, tab.board()
        expect(bench.get_by_role("button", name="Restore")).to_have_count(0)
        enter(tab, bench.get_by_label("Name", exact=True).last, "current")
        enter(tab, bench.get_by_label("Extents").first, "3, 5")
        type_at_the_end(tab, bench, "# half a thought")
        view = saved_view(tab, "# half a thought")

        tab.restart_kernel()
        expect(bench.locator(".ex-notice")).to_contain_text("Python has gone")
        expect(bench.get_by_label("Extents").first).to_be_disabled()
        expect(bench.get_by_role("tab", name="Types")).to_be_disabled()
        page.evaluate("() => { navigator.clipboard.writeText = async (t) => { copied = t } }")
        bench.get_by_role("button", name="Copy as Python").click()
        copied = page.evaluate("copied")
        assert "(3, 5)" in copied and "# half a thought" in copied

        tab.command("docmanager:save")
        tab.reload()
        cell = page.locator(".jp-CodeCell").first
        expect(cell.locator(".ex-view").first).to_contain_text("current[i, j] =")
        expect(cell.get_by_alt_text("A field tree")).to_be_visible()
        expect(cell.get_by_text("model not found")).to_be_attached()
        expect(cell.get_by_text("model not found")).to_be_hidden()

        bench = run_again(tab)
        expect(bench.get_by_label("Extents").first).to_have_value("4×4")
        press(tab, bench, "Restore")
        expect(bench.get_by_label("Extents").first).to_have_value("3×5")
        text = bench.get_by_label("Kernel text")
        expect(text).to_have_value(re.compile(r"current\[i, j\] =.*# half a thought", re.DOTALL))
        expect(bench.get_by_role("alert")).to_have_count(0)
        assert tab.error_outputs() == []

    source = re.search(r"opens this workbench again.*?<pre[^>]*>(.*?)</pre>", view, re.DOTALL)
    with lab.notebook(html.unescape(source[1])) as tab:
        bench = tab.board()
        expect(bench.get_by_label("Extents").first).to_have_value("3×5")
        expect(bench.get_by_label("rate", exact=True)).to_have_value("0.2")
        expect(pane(bench, "Layout")).to_contain_text("current")


def test_a_reload_or_a_rerun_with_python_still_there(lab):
    with lab.notebook(CELL, "ex.explore('blocked grid')") as tab:
        bench = tab.board()
        type_at_the_end(tab, bench, "# unsent")
        saved_view(tab, "# unsent")
        tab.page.keyboard.type(" and unsaved")
        tab.reload()
        bench = tab.board()
        expect(tab.board(1).get_by_role("button", name="Restore")).to_have_count(0)
        if "unsaved" not in bench.get_by_label("Kernel text").input_value():
            press(tab, bench, "Restore")  # Unless leaving the page sent it.
        expect(bench.get_by_label("Kernel text")).to_have_value(re.compile("# unsent and unsaved"))

        # The saved view still follows, although Jupyter has forgotten whose it is.
        enter(tab, bench.get_by_label("Extents").first, "2, 7")
        saved_view(tab, "(2, 7)")

        # An edit that is made instead of restoring does not cost the earlier work.
        enter(tab, run_again(tab).get_by_label("Extents").first, "9, 9")
        bench = run_again(tab)
        bench.get_by_label("Work to restore").select_option(index=1)
        press(tab, bench, "Restore")
        expect(bench.get_by_label("Extents").first).to_have_value("2×7")

        press(tab, run_again(tab), "Dismiss")
        expect(run_again(tab).get_by_role("button", name="Restore")).to_have_count(0)
        assert tab.error_outputs() == []


def test_a_kernel_that_is_busy_or_shut_down(lab):
    wait = "import os, time\nwhile not os.path.exists('go on'): time.sleep(0.1)"
    with lab.notebook(CELL) as tab:
        bench, session = tab.board(), "jupyterapp.shell.currentWidget.sessionContext"
        tab.page.evaluate(
            f"code => {{ {session}.session.kernel.requestExecute({{ code }}) }}", wait
        )
        bench.get_by_role("button", name="Pin").click()
        expect(bench.locator(".ex-notice").or_(bench.locator(".ex-pinned"))).to_be_visible()
        (lab.folder / "go on").touch()
        expect(bench.locator(".ex-pinned")).to_be_visible()
        expect(bench.locator(".ex-notice")).to_have_count(0)
        (lab.folder / "go on").unlink()

        tab.page.evaluate(f"() => {session}.shutdown()")
        expect(bench.locator(".ex-notice")).to_contain_text("Python has gone")
        expect(bench).not_to_have_attribute("aria-busy", "true")
