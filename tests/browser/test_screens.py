"""A program's window in JupyterLab, while its cell is running and afterwards."""

import base64
import io

import nbformat
from PIL import Image
from playwright.sync_api import expect

PROGRAM = """
import explorer as ti

gui = ti.GUI("<b>Discs</b>", 512, 0x112F41)
radius, frames, stop = gui.slider("Radius", 10, 90), gui.label("Frames"), gui.button("Stop")
while gui.running:
    for event in gui.get_events(gui.PRESS):
        print(event.key, *(round(each, 2) for each in event.pos))
        gui.running = event.key != stop
    frames.value = gui.frame
    gui.circle((0.25, 0.75), 0xFF0000, radius.value)
    gui.show()
print("radius", radius.value)
"""
PANELS = """
window = ti.ui.Window("Panels", (300, 200), vsync=True)
colour, is_on, count = (0, 0, 1), False, 2
while window.running:
    with window.get_gui().sub_window("Options", 0, 0, 1, 1) as panel:
        is_on = panel.checkbox("On", is_on)
        colour = panel.color_edit_3("Colour", colour)
        count = panel.slider_int("Count", count, 0, 9) + panel.button("More")
        panel.text(f"Now {is_on} {colour} {count}")
    window.get_canvas().set_background_color(colour)
    window.show()
"""


def test_windows_take_input_while_their_cells_run_and_leave_their_last_frames(lab):
    with lab.notebook(PROGRAM, PANELS, "print('third cell')", run=False) as tab:
        page, window = tab.page, tab.page.locator(".ex-window")
        outputs = page.locator(".jp-OutputArea")
        page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
        expect(window.get_by_role("button", name="Stop")).to_be_enabled()
        expect(window.locator("figcaption b")).to_have_text("<b>Discs</b>")
        page.wait_for_function(
            "() => document.querySelector('.ex-window canvas').dataset.frame > 9"
        )
        window.locator("canvas").click(position={"x": 128, "y": 128})
        for key in "d", "d", "ArrowUp":  # Jupyter would delete the cell.
            page.keyboard.press(key)
        expect(outputs.first).to_contain_text("LMB 0.25 0.75\nd 0.25 0.75\nd 0.25 0.75\nUp")
        window.get_by_role("slider").fill("80")
        expect(window.locator("label data")).to_have_text("80")
        expect(outputs.last).to_be_empty()
        window.get_by_role("button", name="Stop").click()
        expect(outputs.first).to_contain_text("radius 80")

        window.get_by_label("On").check()
        window.get_by_label("Colour").fill("#00ff00")
        window.get_by_role("slider").fill("7")
        expect(window).to_contain_text("Now True (0.0, 1.0, 0.0) 7")
        window.get_by_role("button", name="More").click()
        expect(window).to_contain_text("Now True (0.0, 1.0, 0.0) 8")
        window.get_by_role("button", name="Close").click()
        expect(outputs.last).to_contain_text("third cell")
        expect(window).to_have_count(0)

        tab.command("docmanager:save")
        first, second = (
            cell.outputs[0].data for cell in nbformat.read(tab.path, as_version=4).cells[:2]
        )
        assert set(first) == set(second) == {"image/png", "text/plain"}
        discs, panels = (
            Image.open(io.BytesIO(base64.b64decode(data["image/png"]))) for data in (first, second)
        )
        assert discs.getpixel((128 + 75, 128)) == (255, 0, 0)
        assert panels.getpixel((0, 0)) == (0, 255, 0)
        assert tab.error_outputs() == tab.errors == tab.outside == []
