"""Photograph the workbench in a real JupyterLab. It needs Chromium and the `dev` extras.

python -m assets.screenshots                    remakes assets/workbench.png
python -m assets.screenshots FOLDER [NAME ...]  writes the panes of each example, or of those named,
                                                in both themes and at two widths
"""

import itertools
import sys
from pathlib import Path

from tests.browser.lab import PROJECT, running_lab

SHOWCASE = """
import explorer as ex

mass, id = ex.field(ex.f32), ex.field(ex.u8)
ex.root.pointer(ex.ij, 8).dense(ex.ij, 4).place(mass, id)

@ex.kernel
def paint(radius: ex.f32):
    for i, j in ex.ndrange(32, 32):
        p = ex.Vector([i, j]) - 15.5
        gap = abs(p.norm() - radius)
        if gap < 2.5:
            mass[i, j] = 2.5 - gap
            id[i, j] = ex.u8(i)

paint(9)
ex.explore(paint, radius=9.0)
"""
THEMES = ("light", "dark")
SET_UP = """
import explorer as ex

grid = ex.explore("blocked grid")
cube = ex.Vector.field(3, ex.f32, (8, 48, 64))
wave = ex.field(ex.f32, 300)

@ex.kernel
def shade():
    for i, j, k in cube:
        cube[i, j, k] = [i / 8, j / 48, k / 64]
    for i in wave:
        wave[i] = ex.sin(i / 20) / (i - 150)
"""
EXAMPLES = {
    "particles": "ex.explore()",
    "lists": 'ex.explore("dynamic lists")',
    "struct": 'ex.explore("shader struct")',
    "empty": 'ex.explore("empty tree")',
    "inspect": "ex.inspect(grid.kernel)",
    "watch": "ex.watch(cube, wave, step=shade)",
}


def showcase(lab):
    with lab.notebook(SHOWCASE, height=1100, scale=1.5) as tab:
        bench = tab.board()
        bench.get_by_label("Field to locate").select_option("mass")
        bench.get_by_label("Index").fill("9, 21")
        bench.get_by_label("Index").press("Enter")
        tab.settle()
        tab.page.evaluate("document.activeElement.blur()")
        tab.page.mouse.move(0, 0)
        bench.screenshot(path=PROJECT / "assets" / "workbench.png")


def fill_in(bench):
    """These two panes are empty until they are asked to measure."""
    for name in ("Trace", "Compare"):
        bench.get_by_role("tab", name=name).click()
        pane = bench.get_by_role("group", name=name, exact=True)
        pane.get_by_role("button", name=name).click()
        pane.locator(".ex-scroll").wait_for()


def every_pane(lab, folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    with lab.notebook(SET_UP, *(EXAMPLES[name] for name in names), height=1500) as tab:
        boards = {name: tab.board(number) for number, name in enumerate(names)}
        for run in tab.page.locator('[data-act="step"]').all():
            run.click()
        if "particles" in boards:
            fill_in(boards["particles"])
        for theme in THEMES:
            tab.page.emulate_media(color_scheme=theme)
            is_light = str(theme == "light").lower()
            tab.page.wait_for_selector(f"[data-jp-theme-light={is_light}]", state="attached")
            tab.page.wait_for_selector("#jupyterlab-splash", state="detached")
            for width, (name, board) in itertools.product((900, 1400), boards.items()):
                tab.page.set_viewport_size({"width": width, "height": 1500})
                areas = [a.get_by_role("tab").all() for a in board.get_by_role("tablist").all()]
                for turn, tabs in enumerate(list(itertools.zip_longest(*areas)) or [()]):
                    for each in filter(None, tabs):
                        each.dispatch_event("click")
                    tab.settle()
                    board.screenshot(path=folder / f"{name}{turn}-{theme}-{width}.png")


if __name__ == "__main__":
    with running_lab() as lab:
        if sys.argv[1:]:
            every_pane(lab, Path(sys.argv[1]), sys.argv[2:] or list(EXAMPLES))
        else:
            showcase(lab)
