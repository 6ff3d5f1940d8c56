"""What the lessons tell their reader to click and type does what they say."""

import contextlib
import re

import pytest
from playwright.sync_api import expect

from explorer.cli.lab import prepare_lessons


@pytest.fixture
def lesson(lab):
    folder = prepare_lessons(lab.folder)

    @contextlib.contextmanager
    def opened(number, warnings=()):
        with lab.notebook(next(folder.glob(f"0{number}_*.ipynb"))) as tab:
            expect(tab.page.locator(".jp-InputPrompt", has_text="*")).to_have_count(
                0, timeout=120_000
            )
            yield tab
            for output, warning in zip(tab.error_outputs(), warnings, strict=True):
                assert f"UserWarning: {warning}" in output
            assert (tab.errors, tab.outside) == ([], [])

    return opened


def answer(tab, exercise, text):
    """Type over the `...` of the cell that mentions `exercise`, run it, and return its output."""
    cell = tab.page.locator(".jp-CodeCell", has_text=exercise)
    cell.locator(".cm-line", has_text="answer = ").click()
    for key in ("End", "Shift+Home"):
        tab.page.keyboard.press(key)
    tab.page.keyboard.insert_text(f"answer = {text}")
    tab.page.keyboard.press("Shift+Enter")
    return cell.locator(".jp-OutputArea")


def test_field_trees(lesson):
    with lesson(2) as tab:
        expect(answer(tab, "element-at-byte", "(3, 1)")).to_contain_text("Not yet.")
        expect(answer(tab, "element-at-byte", "(2, 5)")).to_contain_text("Right.")

        bench = tab.board()
        layout = bench.get_by_role("group", name="Layout", exact=True)
        address = bench.get_by_role("group", name="Address")
        layout.locator("g", has_text="y[2]").last.click()
        expect(address).to_contain_text("byte 28")
        bench.get_by_role("button", name="SoA").click()
        expect(address).to_contain_text("byte 40")
        bench.get_by_label("Extents").first.fill("4")
        bench.get_by_label("Extents").first.press("Enter")
        expect(layout).to_contain_text("80 bytes")


def test_python_to_assembly(lesson):
    with lesson(4) as tab:
        board = tab.board()
        board.get_by_text("y[i] += x[i] * size").hover()
        expect(board.locator(".ex-hovered", has_text="store y")).to_be_visible()

        board.get_by_role("tab", name="Passes").click()
        board.get_by_label("Next pass").click()
        expect(board).to_contain_text("Variables become plain values")
        board.get_by_label("Run vectorise").click()
        tab.settle()
        board.get_by_role("tab", name="Code").click()
        expect(board.get_by_role("group", name="Code")).not_to_contain_text("i32x")


def test_debugging(lesson):
    with lesson(6, warnings=["the loop in `blur` runs in order"]) as tab:
        board = tab.board()
        expect(board.locator(".ex-now")).to_contain_text("marks[5] 100")
        board.get_by_label("Previous access").click()
        expect(board.locator(".ex-now")).to_contain_text("bins[3] 0 → 1")


def test_caches(lesson):
    with lesson(7) as tab:
        watcher = tab.board()
        picture = watcher.locator(".ex-probe")
        before = picture.screenshot()
        watcher.get_by_label("Play").click()
        expect(watcher.locator(".ex-status")).to_have_text(re.compile(r"step \d\d"))
        # A reader may well leave it playing and go on to an exercise, which traces.
        expect(answer(tab, "soa-misses", "1000")).to_contain_text("Right.")
        watcher.get_by_label("Pause").click()
        tab.settle()
        assert picture.screenshot() != before
