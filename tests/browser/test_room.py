"""Dividers, the whole window, and boards inside other widgets."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_workbench import enter, pane, press

pytestmark = pytest.mark.firefox
BOXES = """
import ipywidgets as widgets

x, y = ex.field(ex.i32, 8), ex.field(ex.i32, 8)

@ex.kernel
def count():
    for i in x:
        x[i] += i + y[i]

bench, watcher = ex.explore(count), ex.watch(x, y, step=count)
rules, label = widgets.Dropdown(options=bench.rule_names, description="By"), widgets.Label()
widgets.link((bench, "rules"), (rules, "value"))
widgets.link((bench, "selection"), (watcher, "selection"))
bench.observe(lambda change: setattr(label, "value", f"{change.new.place('x').shape}"), "tree")
tabs = widgets.Tab([bench, ex.inspect(count)], titles=["Bench", "Compiled"])
widgets.VBox([rules, label, tabs, widgets.HBox([watcher])])
"""


@pytest.fixture(scope="module")
def shared(lab):
    with lab.notebook('import explorer as ex\nex.explore("blocked grid")', BOXES) as tab:
        yield tab


@pytest.fixture
def tab(shared):
    shared.page.set_viewport_size({"width": 1400, "height": 1000})
    yield shared
    assert (shared.error_outputs(), shared.errors, shared.outside) == ([], [], [])


def area(bench, name):
    return bench.locator(f'[data-area="{name}"]')


def size(element):
    box = element.bounding_box()
    return box["width"], box["height"]


def near(*numbers):
    return pytest.approx(numbers, abs=3)


def drag(tab, element, right, down):
    """Drag from just inside the middle of an element's left edge."""
    element.scroll_into_view_if_needed()
    box, mouse = element.bounding_box(), tab.page.mouse
    x, y = round(box["x"] + 3), round(box["y"] + box["height"] / 2)
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + right, y + down, steps=3)
    mouse.up()


@pytest.mark.parametrize("window", [1400, 900])
def test_dividers_move_and_stay_through_a_redraw(tab, window):
    tab.page.set_viewport_size({"width": window, "height": 1000})
    bench = tab.board()
    tree = area(bench, "structure")
    across, down = tree.get_by_role("separator").all()
    width, height = size(tree)
    drag(tab, across, 90, 0)
    drag(tab, down, 0, -60)
    enter(tab, bench.get_by_label("Extents").first, f"{window // 100}, 4")
    assert size(tree) == near(width + 90, height - 60)
    across.press("ArrowLeft")
    assert size(tree) == near(width + 66, height - 60)
    for divider in (across, down):
        divider.dispatch_event("dblclick")  # Firefox's driver sends two single clicks.
    assert size(tree) == near(width, height)
    assert bench.evaluate("board => board.scrollWidth <= board.clientWidth")


def test_the_columns_of_a_pane_have_dividers(tab):
    bench = tab.board()
    column = pane(bench, "Values").locator(".ex-column").last
    width, height = size(column)
    drag(tab, column, -80, 0)
    press(tab, bench, "Run")
    assert size(column) == near(width + 80, height)


def test_the_whole_window_for_the_board_and_for_a_pane(tab):
    bench = tab.board()
    before = bench.bounding_box()
    bench.get_by_label("Give it all the whole window").click()
    assert bench.bounding_box() == {"x": 0, "y": 0, "width": 1400, "height": 1000}
    results = area(bench, "results").bounding_box()
    assert results["y"] + results["height"] == pytest.approx(1000, abs=2)

    area(bench, "layout").get_by_label("Give this pane the whole window").click()
    assert size(area(bench, "layout"))[0] == 1400 and size(area(bench, "layout"))[1] > 940
    expect(area(bench, "kernel")).to_be_hidden()
    press(tab, bench, "Pin this layout, to compare with")
    expect(bench.locator(".ex-pinned")).to_be_visible()
    expect(area(bench, "kernel")).to_be_hidden()
    press(tab, bench, "Pin this layout, to compare with")

    if bench.locator(".ex-selected").count():
        tab.page.keyboard.press("Escape")
    tab.page.keyboard.press("Escape")
    expect(area(bench, "kernel")).to_be_visible()
    tab.page.keyboard.press("Escape")
    assert size(bench) == near(before["width"], before["height"])


def test_boards_in_boxes_with_their_traits_linked(tab):
    page = tab.page
    bench, watcher = tab.board(1), page.locator('.ex-board[data-kind="watcher"]')
    assert size(watcher)[0] > 1000

    page.locator(".widget-dropdown select").select_option("std140")
    expect(bench.get_by_label("Layout rules")).to_have_value("std140")
    bench.get_by_label("Layout rules").select_option("cpu")
    expect(page.locator(".widget-dropdown select")).to_have_value("cpu")
    enter(tab, bench.get_by_label("Extents").first, "12")
    expect(page.locator(".widget-vbox > .widget-label")).to_have_text("(12,)")

    press(tab, watcher, "Step")
    watcher.locator('td[data-element="x"][data-index="5"]').click()
    expect(pane(bench, "Address")).to_contain_text("byte 20")

    page.get_by_role("tab", name="Compiled").click()
    inspector = page.locator('.ex-board[data-kind="inspector"]')
    expect(inspector.locator('[data-form="IR"] .ex-listing [data-k]').first).to_be_visible()
    inspector.get_by_role("tab", name="Graphs").click()
    expect(pane(inspector, "Graphs").locator("svg").first).to_be_visible()
