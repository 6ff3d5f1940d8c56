import re

import nbformat
from playwright.sync_api import expect

from explorer.cli.lab import prepare_lessons


def test_the_tour_runs_and_its_widgets_work(lab):
    with lab.notebook(prepare_lessons(lab.folder) / "00_tour.ipynb") as tab:
        smoke = tab.board(0)
        expect(smoke.get_by_label("Kernel text")).to_have_value(re.compile(r"smoke\.relax"))
        smoke.get_by_role("button", name="Run", exact=True).click()
        expect(smoke.locator(".ex-status")).to_have_text("step 1")

        bench = tab.board(2)
        layout = bench.get_by_role("group", name="Layout", exact=True)
        values = bench.get_by_role("group", name="Values")
        expect(layout).to_contain_text("10,240 bytes")

        bench.get_by_label("Extents").fill("8")
        bench.get_by_label("Extents").press("Enter")
        expect(layout).to_contain_text("160 bytes")
        bench.get_by_label("Layout rules").select_option("std140")
        expect(layout).to_contain_text("256 bytes")

        # After ten steps of 0.02 from rest, one more makes the speed 0.22.
        bench.get_by_label("Show vel").click()
        first = values.locator('td[data-element="vel_1"][data-index="0"]')
        expect(first).to_have_text("-0.2")
        bench.get_by_role("button", name="Run", exact=True).click()
        expect(first).to_have_text("-0.22")
        expect(first).to_have_class("ex-changed")

        watcher = tab.board(3)
        picture = watcher.locator(".ex-probe")
        before = picture.screenshot()
        watcher.get_by_label("Play").click()
        expect(watcher.locator(".ex-status")).to_have_text(re.compile(r"step \d\d"))
        watcher.get_by_label("Pause").click()
        tab.settle()
        assert picture.screenshot() != before
        watcher.get_by_label("Reset").click()
        expect(watcher.locator(".ex-status")).to_have_text("")

        assert (tab.error_outputs(), tab.errors, tab.outside) == ([], [], [])
        tab.command("docmanager:save")
        saved = nbformat.read(tab.path, 4)

    # As its author finds it the next day: trusted, but the widgets went with the kernel.
    with lab.notebook(tab.path, run=False) as tab:
        cell = tab.page.locator(".jp-CodeCell", has_text="bench = ex.explore(pos, fall")
        expect(cell.get_by_text("model not found")).to_be_attached()
        expect(cell.get_by_text("model not found")).to_be_hidden()
        expect(cell.get_by_alt_text("A field tree")).to_be_visible()

    # As someone else would get it: with no signature, and no widget state.
    saved.cells[0].source += " "
    nbformat.write(saved, lab.folder / "received.ipynb")
    with lab.notebook(lab.folder / "received.ipynb", run=False) as tab:
        cell = tab.page.locator(".jp-CodeCell", has_text="bench = ex.explore(pos, fall")
        expect(cell.get_by_alt_text("A field tree")).to_be_visible()
        expect(cell).to_contain_text("field of 2 × f32, shape 8")  # As it was left.
        assert cell.get_by_alt_text("A field tree").evaluate("image => image.naturalWidth") > 100
        expect(tab.page.get_by_text("IR as written")).to_be_visible()
        assert not tab.page.locator(".ex-board").count()
