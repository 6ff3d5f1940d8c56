from playwright.sync_api import expect

STENCIL = """
import numpy as np
import explorer as ex

u, w = ex.field(ex.f32, (512, 512)), ex.field(ex.f32, (512, 512))
u.from_numpy(np.arange(512 * 512, dtype=np.float32).reshape(512, 512))

@ex.func
def mean(a, b):
    return (a + b) / 2

@ex.kernel
def blur(gain: ex.f32):
    for i, j in u:
        if 0 < i < 511 and 0 < j < 511:
            slope = ex.Vector([u[i + 1, j] - u[i, j], u[i, j + 1] - u[i, j]])
            across = mean(u[i, j - 1], u[i, j + 1])
            w[i, j] = gain * across + slope.x

run = ex.debug(blur, 2.0)
run
""".strip()


def variable(board, name):
    return board.locator(f'[data-variable="{name}"] > td').last


def test_stepping_to_an_iteration_and_reading_a_variable(lab):
    with lab.notebook(STENCIL) as tab:
        board = tab.board()
        status, source = board.locator(".ex-debug-status"), board.get_by_label("Source listing")
        board.get_by_label("Iteration to go to").fill("400, 300")
        board.get_by_label("Iteration to go to").press("Enter")
        expect(status).to_contain_text("line 14 in iteration 400, 300")

        source.locator("i", has_text="17").click()
        expect(source.locator('[data-also~="breakpoint"]')).to_contain_text("w[i, j] =")
        source.press("c")
        expect(variable(board, "across")).to_have_text("205100.0")
        expect(variable(board, "slope")).to_have_text("[512.0, 1.0]")
        source.press("n")
        expect(status).to_contain_text("iteration 400, 301")
        expect(board.locator('tr[data-element="w"]').first).to_contain_text("0.0 → 410712.0")
        source.press("Shift+C")
        expect(variable(board, "j")).to_have_text("300")

        board.get_by_label("Stage to debug").select_option("vectorise")
        expect(variable(board, "j").locator(".ex-lanes > span", has_text="300")).to_be_visible()
        assert tab.error_outputs() == [] and tab.errors == []
