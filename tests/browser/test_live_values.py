"""What is on show is what the fields hold."""

import re

import pytest
from playwright.sync_api import expect

GRID = """
import explorer as ex
T = ex.field(ex.f32, (1024, 1024))
T.fill(1)
ex.watch(T)
"""
CLOCK = """
import explorer as ex
T = ex.field(ex.f32, (32, 32))

@ex.kernel
def tick():
    for i, j in T:
        T[i, j] += 0.25

T.fill(100)
ex.watch(T, step=tick)
"""


def run_cell(tab, number):
    tab.page.evaluate(
        "(n) => { jupyterapp.shell.currentWidget.content.activeCellIndex = n }", number
    )
    tab.command("notebook:run-cell")


def point_at(tab, board, down, across):
    frame = board.locator(".ex-probe")
    frame.scroll_into_view_if_needed()
    box = frame.bounding_box()
    point = box["x"] + across * box["width"], box["y"] + down * box["height"]
    tab.page.mouse.move(*point)
    return point


@pytest.mark.firefox
def test_a_cell_makes_a_nan_that_shows_and_one_click_gives_its_index(lab):
    with lab.notebook(GRID, "T[701, 333] = float('nan')", run=False) as tab:
        run_cell(tab, 0)
        board = tab.board()
        expect(board).to_contain_text("all 1")
        expect(board.locator(".ex-not-finite")).to_be_hidden()
        run_cell(tab, 1)
        expect(board.locator(".ex-not-finite")).to_contain_text("T[701, 333] = nan")
        expect(board).not_to_have_class(re.compile("ex-outdated"))
        tab.page.mouse.click(*point_at(tab, board, 706 / 1024, 328 / 1024))
        expect(board.get_by_label("Element to edit")).to_have_value("701, 333")
        expect(board.get_by_label("Value", exact=True)).to_have_value("nan")
        assert tab.errors == []


def test_play_keeps_the_tip_true_and_leaves_typing_alone(lab):
    with lab.notebook(CLOCK, "assert T[0, 0] < 0 < T[0, 1]; print('written')", run=False) as tab:
        run_cell(tab, 0)
        board = tab.board()
        board.get_by_role("button", name="Play").click()
        point_at(tab, board, 0.5, 0.5)
        tip, box = board.locator(".ex-tip"), board.get_by_label("Value", exact=True)
        expect(tip).to_be_visible()
        expect(tip).not_to_have_text(tip.inner_text())

        def wait_for_a_redraw():
            status = board.locator(".ex-status")
            expect(status).not_to_have_text(status.inner_text())

        box.click()
        expect(box).not_to_have_value(box.input_value())
        tab.page.keyboard.type("-50")
        wait_for_a_redraw()
        tab.page.keyboard.type("000")
        wait_for_a_redraw()
        expect(box).to_have_value("-50000")
        tab.page.keyboard.press("Enter")
        board.get_by_role("button", name="Pause").click()
        tab.settle()
        run_cell(tab, 1)
        expect(tab.page.locator(".jp-OutputArea-output").last).to_have_text("written")
