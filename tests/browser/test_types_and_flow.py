"""Writing types, their SPIR-V, and dominators, as a user clicks through them."""

import pytest
from playwright.sync_api import expect

CELL = """
import explorer as ex
x, y, n = ex.field(ex.f32), ex.field(ex.f64), ex.field(ex.i32)
ex.root.dense(ex.i, 8).place(x, y)
ex.root.dense(ex.i, 4).place(n)

@ex.kernel
def step(a: ex.f32):
    b = 1.5
    if a > 0:
        b = x[0]
        x[1] = a
    x[2] = b

ex.explore(ex.root, step)
"""


@pytest.fixture(scope="module")
def tab(lab):
    with lab.notebook(CELL) as tab:
        tab.board()
        yield tab
        assert tab.errors == [] and tab.error_outputs() == []


def test_a_row_of_the_table_lights_its_lines_of_spirv_and_back(tab):
    board, types = tab.board(), tab.board().locator('[data-pane="types"]')
    row = board.locator('[data-pane="layout"] tr', has_text="f64").first
    row.click()
    board.get_by_role("tab", name="Types").click()
    types.get_by_role("button", name="SPIR-V", exact=True).click()
    lit = types.locator(".ex-listing:visible .ex-selected")
    expect(lit.filter(has_text="Offset")).to_have_text(["OpMemberDecorate %T2 1 Offset 8 ; y"])
    types.locator(".ex-listing:visible [data-k]", has_text="%T2 0 Offset 0").click()
    expect(types.locator("[data-becomes].ex-selected")).to_have_attribute("data-step", "0")
    types.get_by_role("button", name="SPIR-V", exact=True).click()


def test_written_types_reduce_and_a_mistake_loses_nothing(tab):
    tab.board().get_by_role("tab", name="Types").click()
    types = tab.board().locator('[data-pane="types"]')
    write, text = types.get_by_role("button", name="Write"), types.get_by_label("Types text")
    write.click()
    text.fill("T0 = int8_t\nT1 = int8_t\nT2 = struct {T0, T1}")
    text.press("Shift+Enter")
    expect(types.locator("svg")).to_contain_text("2 types, 1 merged")
    text.fill("T0 = int8_t\nT1 = array<T9, 2>")
    write.click()  # Leaving the editor hands its text in.
    expect(text).to_be_hidden()
    write.click()
    expect(text).to_have_value("T0 = int8_t\nT1 = array<T9, 2>")
    expect(types.locator(".ex-mistake")).to_contain_text("T9")
    expect(types.get_by_role("alert")).to_contain_text("no earlier line is called T9")


def test_a_click_on_a_block_chooses_it(tab):
    tab.board().get_by_role("tab", name="Graphs").click()
    graphs = tab.board().locator('[data-pane="graphs"]')
    graphs.get_by_label("What the control-flow graph shows").select_option("dominators")
    join = graphs.locator('svg [data-k*=":endif"]')
    expect(join).to_contain_text("frontier")
    join.click()
    expect(join).to_contain_text("chosen")
    expect(graphs).to_contain_text("is in that block's frontier")
