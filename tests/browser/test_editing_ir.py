import pytest
from playwright.sync_api import expect

from tests.browser.test_workbench import pane

CELL = """
import explorer as ex

x = ex.field(ex.i32, 4)

@ex.kernel
def scale():
    for i in x:
        x[i] = i * 1234

ex.explore(scale)
"""


@pytest.mark.firefox
def test_editing_a_constant_in_the_ir_changes_the_values(lab):
    with lab.notebook(CELL) as tab:
        bench, keys = tab.board(), tab.page.keyboard
        bench.get_by_role("tab", name="Passes").click()
        bench.get_by_role("button", name="lower_access").first.click()
        bench.get_by_label("Edit the IR after lower_access").click()
        editor = bench.get_by_label("IR text")
        at = editor.input_value().index("1234")
        editor.focus()
        editor.evaluate("(area, at) => area.setSelectionRange(at, at + 4)", at)
        keys.type("%nothing")
        keys.press("Shift+Enter")
        expect(pane(bench, "Passes").get_by_role("alert")).to_contain_text("%nothing")
        expect(bench.locator(".ex-mistake u")).to_be_visible()

        for _ in "%nothing":
            keys.press("Backspace")
        keys.type("2468")
        keys.press("Shift+Enter")
        expect(bench.get_by_role("button", name="your_edit").first).to_be_visible()
        bench.get_by_role("tab", name="Values").click()
        expect(pane(bench, "Values")).to_contain_text(str(3 * 2468))
        assert (tab.error_outputs(), tab.errors) == ([], [])
