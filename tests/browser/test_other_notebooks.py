"""Every widget shows once and reaches Python in Notebook 7, Voila and marimo."""

import re

from playwright.sync_api import expect

from tests.browser.lab import NOTEBOOK_7
from tests.browser.marimo import marimo_notebook
from tests.browser.test_workbench import enter, pane, press, write_kernel

# The private names are for marimo, which renames them.
CELLS = (
    """
import explorer as ex

_SCALE = 3
_marks = ex.field(ex.i32, 8)

@ex.func
def _scaled(i):
    return _SCALE * i

@ex.kernel
def _mark():
    for i in _marks:
        _marks[i] += _scaled(i)

mark = _mark
ex.explore(_mark)
""",
    "ex.inspect(mark)",
    """
noise = ex.field(ex.f32, (64, 64))

@ex.kernel
def shake():
    for i, j in noise:
        noise[i, j] = ex.random()

ex.watch(noise, step=shake)
""",
    "ex.trace(mark).timeline()",
    "ex.layout(ex.types.struct(flag=ex.u8, mass=ex.f64))",
)


def use_every_widget(tab):
    page = tab.page
    timeline, watcher, inspector, bench = (tab.board(number) for number in (3, 2, 1, 0))
    expect(page.locator(".ex-board")).to_have_count(4)
    # The only static view in sight is the last cell's.
    expect(page.locator(".ex-view:visible")).to_have_count(1)
    expect(page.locator(".ex-view:visible")).to_contain_text("7 padding")
    assert page.locator(".ex-view:visible img").evaluate("image => image.naturalWidth") > 100

    cell = pane(bench, "Values").locator('td[data-element="_marks"][data-index="5"]')
    press(tab, bench, "Run")
    expect(cell).to_have_text("15")
    cell.click()
    expect(pane(bench, "Address")).to_contain_text("byte 20")
    enter(tab, bench.get_by_label("Extents"), "16")
    expect(pane(bench, "Layout")).to_contain_text("64 bytes")

    # This outlasts the board's patience, so another thread sends the result.
    slow = "import time\ndef slow():\ntime.sleep(1)\n_marks[5] = 7\nprint('at', 'last')"
    write_kernel(tab, bench, slow)
    expect(cell).to_have_text("7")
    expect(bench.locator(".ex-printed")).to_have_text("at last")
    write_kernel(tab, bench, "@ex.kernel\ndef spin(n: ex.i32):\nwhile n:\npass")
    press(tab, bench, "Stop")
    expect(pane(bench, "Kernel editor").get_by_role("alert")).to_contain_text("Stopped")

    inspector.get_by_role("tab", name="Graphs").click()
    expect(pane(inspector, "Graphs").locator("svg").first).to_contain_text("_marks")

    picture = watcher.locator(".ex-probe")
    before = picture.screenshot()
    watcher.get_by_label("Play").click()
    expect(watcher.locator(".ex-status")).to_have_text(re.compile(r"step \d\d"))
    press(tab, watcher, "Pause")
    assert picture.screenshot() != before
    picture.hover()
    expect(watcher.locator(".ex-tip")).to_have_text(re.compile(r"noise\[3\d, 3\d\] = 0\.\d+"))

    timeline.get_by_label("First access").click()
    expect(timeline.locator(".ex-position")).to_contain_text("#0 ")


def test_notebook_7(lab):
    with lab.notebook(*CELLS, address=NOTEBOOK_7) as tab:
        use_every_widget(tab)
        assert (tab.error_outputs(), tab.outside) == ([], [])


MANY_FIELDS = """
import explorer as ex

fields = [ex.Vector.field(3, ex.f32, 8) for _ in range(25)]
ex.explore(*fields)
"""


def test_notebook_7_does_not_put_a_workbench_of_many_fields_in_a_small_box(lab):
    with lab.notebook(MANY_FIELDS, address=NOTEBOOK_7) as tab:
        tab.board()
        expect(tab.page.locator(".jp-mod-outputsScrolled")).to_have_count(0)


def test_voila(lab):
    with lab.voila(*CELLS) as tab:
        use_every_widget(tab)


def test_marimo_as_an_app(lab):
    with marimo_notebook(lab.browser, "run", *CELLS) as tab:
        use_every_widget(tab)
        assert (tab.errors, tab.outside) == ([], [])


RERUN = """
_STEP = 20
_total = ex.field(ex.i32, 4)

@ex.kernel
def _add() -> ex.i32:
    _total[0] += _STEP + 1
    return _total[0]

f"the total is {_add()}"
"""


def test_marimo_as_an_editor_in_the_dark(lab):
    with marimo_notebook(lab.browser, "edit", CELLS[0], RERUN, theme="dark") as tab:
        page, bench = tab.page, tab.board()
        ink = bench.evaluate("board => getComputedStyle(board).color")
        assert min(map(int, re.findall(r"\d+", ink))) > 200
        write_kernel(tab, bench, "@ex.kernel\ndef fill():\n_marks[2] = _SCALE")
        expect(bench.locator('td[data-element="_marks"][data-index="2"]')).to_have_text("3")

        def run_with(old, new):
            page.locator(".cm-line", has_text=old).click()
            page.keyboard.press("End")
            page.keyboard.insert_text(new)
            page.keyboard.press("Control+Enter")

        expect(page.get_by_text("the total is 21")).to_be_visible()
        run_with("_STEP + 1", "00")
        expect(page.get_by_text("the total is 120")).to_be_visible()
        run_with("_STEP + 100", " + _total[_STEP]")
        expect(page.get_by_text("in _add, line 6").first).to_contain_text("`_total[20]`")
        assert (tab.errors, tab.outside) == ([], [])
