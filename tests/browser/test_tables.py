"""At real size, every row and every line can be reached, in the widget and in a saved page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.lab import PROJECT, Tab

MANY_FIELDS = f"""
import runpy
import explorer as ex

program = runpy.run_path({str(PROJECT / "tests" / "many_fields.py")!r})
bench = ex.explore(ex.root, program["step"])
bench
"""
LONG_KERNEL = """
x = ex.field(ex.f32, 256)

@ex.func
def settle(i):
    x[i] = ex.sqrt(x[i])

@ex.kernel
def long(n: ex.i32):
    for k in ex.static(range(240)):
        x[(n + k) % 256] += x[(n * k) % 256]
    settle(n)

compiled = ex.inspect(long)
compiled
"""
SAVE = "bench.save_html('bench.html'); compiled.save_html('code.html'); ex.layout(ex.root)"
# Whether the middle of an element is what is seen there, once its pane is in the window.
IS_SEEN = """(element) => {
    element.closest("[data-pane]").scrollIntoView({ block: "nearest" });
    const { left, top, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 8, top + height / 2));
}"""


@pytest.fixture(scope="module")
def shared(lab):
    with lab.notebook(MANY_FIELDS, LONG_KERNEL, SAVE) as tab:
        tab.page.locator(".jp-CodeCell").nth(2).get_by_text("Tree under cpu").wait_for()
        yield tab


@pytest.fixture(params=["live", "saved"])
def board_of(request, lab, shared):
    """Gives the workbench or the compilation: in the notebook, or from its page with no server."""
    offline = Tab(lab.browser)

    def board(name):
        if request.param == "live":
            return shared.board(["bench", "code"].index(name))
        offline.page.goto((lab.folder / f"{name}.html").as_uri())
        return offline.board()

    yield board
    assert (shared.error_outputs(), shared.errors, offline.errors) == ([], [], [])
    offline.context.close()


def expect_seen(locator):
    locator.page.wait_for_function(IS_SEEN, arg=locator.element_handle())


def names(table):
    return table.locator("tbody tr:visible > td:first-child")


def test_a_field_is_found_opened_and_sorted(board_of):
    layout = board_of("bench").locator('[data-pane="layout"]')
    table, finder = layout.locator("table"), layout.get_by_label("Find a field")
    finder.fill("C")
    expect(names(table)).to_have_text(["root", "dense i 1000", "C"])
    table.get_by_role("button", name=re.compile(r"\bC$")).click()
    expect(table.locator("tr", has_text=re.compile(r"^C\[0]\[1, 0]"))).to_contain_text("68,012")
    expect(names(table)).to_have_count(12)
    finder.fill("particles.mass")
    expect(names(table).last).to_have_text("particles[0].mass")

    finder.fill("")
    by_size = table.get_by_role("button", name="size")
    by_size.click()
    expect(names(table).nth(2)).to_have_text("grid_v")
    by_size.click()
    expect(names(table).last).to_have_text("grid_v")
    by_size.click()
    expect(names(table).nth(2)).to_have_text("particles")


def test_a_selection_scrolls_into_view_in_every_pane_under_a_header_that_stays(board_of):
    bench = board_of("bench")
    table = bench.locator('[data-table="layout"]')
    row = table.locator("tr").filter(has=bench.page.get_by_text("histogram", exact=True)).first
    assert not row.evaluate(IS_SEEN)
    bench.locator(".ex-row").last.click(position={"x": 3, "y": 9})
    expect_seen(row)
    expect_seen(table.locator("th").first)
    reason = row.locator("td").last.bounding_box()
    assert (
        reason["x"] + reason["width"] <= bench.bounding_box()["x"] + bench.bounding_box()["width"]
    )

    names(table).filter(has_text="Jp").click()
    expect(bench.locator(".ex-row.ex-selected").get_by_label("Name")).to_have_value("Jp")
    expect_seen(bench.locator(".ex-row.ex-selected"))


@pytest.mark.firefox
def test_the_last_line_lights_the_code_of_its_func_far_down_a_listing(board_of):
    code = board_of("code").locator('[data-pane="code"]')
    source, assembly = (code.locator(f'[data-form="{name}"]') for name in ("Source", "Assembly"))
    assert (
        int(re.search(r"[\d,]+", assembly.locator("header").inner_text())[0].replace(",", ""))
        > 1500
    )
    assert assembly.locator("[data-k]").count() < 200
    call = source.locator("[data-k]", has_text="settle(n)")
    expect(call.locator(".ex-count")).to_have_text(re.compile(r"[1-9]\d* → +[1-9]"))
    call.click()
    expect(source.locator(".ex-selected").last).to_contain_text("ex.sqrt")
    for form in ("IR", "LLVM", "Assembly"):
        lit = code.locator(f'[data-form="{form}"] .ex-selected', has_text="sqrt")
        expect(lit.first).to_be_attached()
    expect_seen(assembly.locator(".ex-selected", has_text="sqrt").first)

    # A search covers what is not drawn, and opens a fold to show it.
    llvm = code.locator('[data-form="LLVM"]')
    code.get_by_label("Find in the code").fill("declare")
    expect(llvm.locator("header")).to_contain_text(re.compile(r"[1-9]\d* found"))
    expect_seen(llvm.locator(".ex-found").first)


def test_the_editor_counts_instructions_while_the_code_is_in_view(shared):
    bench = shared.board(0)
    bench.get_by_role("tab", name="Code").click()
    counted = bench.locator(".ex-editor [data-made]")
    expect(counted.last).to_contain_text("particles[i].pos +=")
    bench.get_by_role("tab", name="Values").click()
    expect(counted).to_have_count(0)


def test_a_static_table_opens_with_no_script(shared):
    output = shared.page.locator(".jp-CodeCell").nth(2)
    component = output.locator("td:first-child", has_text="proj[None][3, 2]")
    expect(component).to_be_hidden()
    output.locator("summary", has_text="proj").click()
    expect(component).to_be_visible()


def test_rows_that_an_edit_leaves_alone_keep_their_places_in_a_sorted_table(shared):
    bench = shared.board()
    table, extents = bench.locator('[data-table="layout"]'), bench.get_by_label("Extents")
    cells = table.locator("tbody td")
    before, by_size = cells.all_text_contents(), table.get_by_role("button", name="size")
    bench.get_by_role("tab", name="Layout").click()
    by_size.click()
    extents.nth(1).fill("90000")
    extents.nth(1).blur()
    expect(names(table).nth(2)).to_have_text("F")
    bench.get_by_role("button", name="Undo").click()
    expect(names(table).nth(2)).to_have_text("grid_v")
    by_size.dblclick()
    expect(cells).to_have_text(before)

    # A refused edit leaves the markup of its row as it was, but not the box.
    extents.nth(1).fill("many")
    extents.nth(1).blur()
    expect(extents.nth(1)).to_have_value("1000")
