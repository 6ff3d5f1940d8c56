"""The graphs of a tree of 25 fields, in JupyterLab and in a saved page."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import PROJECT, Tab

CELL = f"""
import runpy
import explorer as ex
program = runpy.run_path({str(PROJECT / "tests" / "many_fields.py")!r})
bench = ex.explore(ex.root, program["step"])
bench.save_html("graphs.html")
bench
"""
SMALLEST_TEXT = """svg => Math.min(...[...svg.querySelectorAll("text")]
    .filter(text => text.getClientRects().length)
    .map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""
IS_IN_VIEW = """box => {
    const [inner, outer] = [box, box.closest(".ex-view-port")].map(e => e.getBoundingClientRect());
    return inner.height > 0 && inner.top >= outer.top && inner.bottom <= outer.bottom;
}"""


@pytest.fixture(scope="module")
def tab(lab):
    with lab.notebook(CELL) as tab:
        tab.board()
        yield tab
        assert tab.errors == [] and tab.error_outputs() == []


@pytest.fixture
def saved(lab, tab):
    offline = Tab(lab.browser)
    offline.context.set_offline(True)
    offline.page.goto((lab.folder / "graphs.html").as_uri())
    yield types_in(offline)
    assert offline.errors == []
    offline.context.close()


def types_in(tab):
    tab.board().get_by_role("tab", name="Types").click()
    types = tab.board().locator('[data-pane="types"]')
    expect(types.locator("svg")).to_be_visible()
    return types


def text(pane, words):
    return pane.locator(f'svg text:text-is("{words}")').first


def rows(pane):
    return pane.locator("[data-band]:visible")


def wait_until(tab, locator, condition):
    tab.page.wait_for_function(condition, arg=locator.element_handle())


@pytest.mark.firefox
def test_a_click_on_a_reduced_type_lights_and_names_only_what_it_merged(tab):
    types = types_in(tab)
    types.locator('[data-is="4"]').click()
    expect(types.get_by_role("status")).to_have_text(
        "T4 = struct {T0×9} merges 2 types: F (T19), C (T30)."
    )
    lit = types.locator("[data-becomes].ex-selected")
    assert lit.evaluate_all("all => all.map(box => box.dataset.step)") == ["19", "30"]
    expect(tab.board().locator("[data-path].ex-selected")).to_have_count(2)


@pytest.mark.parametrize("width", [900, 1400])
def test_the_graph_fits_its_pane_with_text_that_can_be_read(tab, width):
    tab.page.set_viewport_size({"width": width, "height": 1000})
    types = types_in(tab)
    wait_until(tab, types.locator(".ex-view-port"), "port => port.scrollWidth <= port.clientWidth")
    assert types.locator("svg").evaluate(SMALLEST_TEXT) >= 10.99


def test_a_field_that_is_selected_elsewhere_scrolls_into_view(tab):
    types = types_in(tab)
    assert not text(types, "histogram").evaluate(IS_IN_VIEW)
    tab.board().locator('[data-path] input[value="histogram"]').click()
    wait_until(tab, text(types, "histogram"), IS_IN_VIEW)


def test_sizes_are_shown_and_an_open_box_stays_open(tab):
    types = types_in(tab)
    types.get_by_label("Scalars of colour").click()
    types.get_by_label("Show offsets").check()
    expect(types.locator("svg")).to_contain_text("at 184,000")
    expect(text(types, "colour_3")).to_be_visible()
    types.get_by_label("Show offsets").uncheck()


@pytest.mark.firefox
def test_boxes_open_in_a_saved_page(saved):
    expect(rows(saved)).to_have_count(29)
    below = text(saved, "stress").bounding_box()["y"] - text(saved, "C").bounding_box()["y"]
    saved.get_by_label("Scalars of C", exact=True).click()
    expect(text(saved, "C_8")).to_be_visible()
    now = text(saved, "stress").bounding_box()["y"] - text(saved, "C").bounding_box()["y"]
    assert now == pytest.approx(10 * below, rel=0.02)
    saved.get_by_label("Wrappers of sdf").click()
    expect(text(saved, "T84 *")).to_be_visible()
    saved.get_by_text("Open all").click()
    saved.get_by_text("Shut all").click()
    expect(rows(saved)).to_have_count(29)


def test_search_and_focus_keep_a_field_and_the_types_that_it_shares(saved):
    saved.get_by_role("searchbox").fill("grid")
    expect(saved.get_by_role("status")).to_have_text("2 rows match.")
    expect(text(saved, "pressure")).to_be_hidden()
    saved.get_by_role("searchbox").fill("C_7")  # It is inside a fold.
    expect(text(saved, "C_7")).to_be_visible()

    saved.get_by_label("Focus on one field").select_option("pressure")
    names = rows(saved).evaluate_all("all => all.map(row => row.dataset.name)")
    assert names == [None, "particles.pos", "Jp", "grid_m", "pressure"]


def test_the_reduction_is_played_step_by_step(saved):
    status, types = saved.get_by_role("status"), saved.locator("[data-is]:visible")
    saved.get_by_label("Next step").click()
    expect(types).to_have_count(1)
    expect(types).to_contain_text("×3")
    saved.get_by_label("Step of the reduction", exact=True).fill("10")
    expect(status).to_contain_text("T30 = struct {T21 … T29} (of C) reads struct {T0×9}")
    expect(types).to_have_count(6)
    saved.get_by_label("Reduce step by step").click()
    expect(status).to_contain_text("(of stress)")
    saved.get_by_label("Step of the reduction", exact=True).press("End")
    expect(types).to_have_count(33)


def test_the_keyboard_walks_the_boxes_and_opens_them(saved):
    port = saved.locator(".ex-view-port")
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        port.press(key)
    expect(saved.get_by_role("status")).to_contain_text("(of particles.pos)")
    expect(text(saved, "particles.pos_2")).to_be_visible()
