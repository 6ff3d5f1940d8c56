"""Photograph the workbench in a real JupyterLab. It needs Chromium and the `dev` extras.

python -m assets.screenshots           remakes assets/workbench.png
python -m assets.screenshots FOLDER    writes every pane, in both themes and at two widths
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
OTHERS = {
    "particles": "import explorer as ex\nex.explore()",
    "grid": 'bench = ex.explore("blocked grid")\nbench',
    "lists": 'ex.explore("dynamic lists")',
    "struct": 'ex.explore("shader struct")',
    "inspect": "ex.inspect(bench.kernel)",
    "watch": 'ex.watch(bench.fields["heat"], step=lambda: bench.kernel(0.2))',
}


def showcase(lab):
    with lab.notebook(SHOWCASE, height=1100, scale=1.5) as tab:
        bench = tab.board()
        bench.get_by_label("Field to locate").select_option("mass")
        bench.get_by_label("Index").fill("9, 21")
        bench.get_by_label("Index").press("Enter")
        bench.get_by_role("tab", name="Types").click()
        bench.get_by_role("tab", name="Layout").click()
        tab.settle()
        tab.page.evaluate("document.activeElement.blur()")
        tab.page.mouse.move(0, 0)
        bench.screenshot(path=PROJECT / "assets" / "workbench.png")


def every_pane(lab, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with lab.notebook(*OTHERS.values(), height=1300) as tab:
        for number, name in enumerate(OTHERS):
            board = tab.board(number)
            for run in board.locator('[data-act="step"]').all():
                run.click()
            areas = [each.get_by_role("tab").all() for each in board.get_by_role("tablist").all()]
            for turn, tabs in enumerate(list(itertools.zip_longest(*areas)) or [()]):
                for each in filter(None, tabs):
                    each.click()
                tab.settle()
                for theme, width in itertools.product(("light", "dark"), (900, 1400)):
                    tab.page.emulate_media(color_scheme=theme)
                    tab.page.set_viewport_size({"width": width, "height": 1300})
                    light = str(theme == "light").lower()
                    tab.page.wait_for_selector(f"[data-jp-theme-light={light}]", state="attached")
                    tab.page.wait_for_selector("#jupyterlab-splash", state="detached")
                    board.screenshot(path=folder / f"{name}{turn}-{theme}-{width}.png")


if __name__ == "__main__":
    with running_lab() as lab:
        every_pane(lab, Path(sys.argv[1])) if sys.argv[1:] else showcase(lab)
