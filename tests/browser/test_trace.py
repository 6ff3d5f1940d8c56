from playwright.sync_api import expect

PLANTED = """
import explorer as ex

heat = ex.field(ex.f32, (6, 6))
marks = ex.field(ex.i32)
ex.root.pointer(ex.ij, 2).dense(ex.ij, 3).place(marks)

@ex.kernel
def step():
    for i, j in heat:
        heat[i, j] = 10 * i + j
    for k in range(1, 5):
        heat[k, 0] = 0
        if k == 3:
            heat[k + 1, k - 1] = -1
        marks[k, 4] = k

ex.trace(step).timeline()
"""


def cell(board, name):
    return board.locator(f".ex-grid g:has(> title:text-matches('^{name} '))")


def test_a_planted_write_is_found_by_clicking_its_cell(lab):
    with lab.notebook(PLANTED.strip()) as tab:
        board = tab.board()
        wrong = cell(board, r"heat.4, 2.")
        expect(wrong.locator("text")).to_have_text("-1")
        wrong.click()
        answer = board.locator(".ex-who")
        expect(answer).to_contain_text("line 14, heat[k + 1, k - 1] = -1, at k = 3: 42.0 → -1.0")
        expect(board.locator(".ex-bytes g.ex-selected > title")).to_have_text("heat[4, 2]")

        # Its history leads back to the write before, where the cell was still right.
        board.locator(".ex-history tbody tr").first.click()
        expect(board.locator(".ex-lit")).to_contain_text("heat[i, j] = 10 * i + j")
        expect(wrong.locator("text")).to_have_text("42")
        board.get_by_label("Previous access").click()
        expect(board.locator(".ex-now")).to_contain_text("heat[4, 1] 0.0 → 41.0")
        expect(wrong.locator("text")).to_have_text("0")
        board.get_by_label("Access", exact=True).press("End")
        expect(board.locator(".ex-now")).to_contain_text("marks[4, 4]")

        cell(board, r"marks.parent.2..1, 1.").click()
        expect(answer).to_contain_text("activated by line 15, marks[k, 4] = k, at k = 3")
        expect(answer).to_contain_text("allocates 36 bytes")
        assert tab.error_outputs() == []


def test_the_workbench_traces_and_compares(lab):
    with lab.notebook("import explorer as ex\nex.explore('array of structures')") as tab:
        board = tab.board()
        board.get_by_role("tab", name="Trace").click()
        board.get_by_label("Trace one run").click()
        board.get_by_label("First access").click()
        expect(board.locator(".ex-position")).to_contain_text("#0 ")
        board.locator(".ex-grid g").nth(2).click()
        expect(board.get_by_label("Index", exact=True)).to_have_value("2")

        board.get_by_role("tab", name="Compare").click()
        board.get_by_label("Compare common layouts").click()
        expect(board.locator('[data-pane="compare"]')).to_contain_text("the results agree")
        board.get_by_label("Use SoA").click()
        expect(board.get_by_label("Use SoA")).to_have_attribute("aria-pressed", "true")
        expect(board.locator('[data-pane="trace"]')).to_contain_text("have changed since")
        assert tab.error_outputs() == []


LATE_FAULTS = """
import explorer as ex

level, speed = ex.field(ex.f32, (512, 512)), ex.field(ex.f32, (512, 512))
level.fill(9)
level[300, 400] = 3

@ex.kernel
def step():
    for i, j in level:
        level[i, j] -= 1
        speed[i, j] = 1 / level[i, j]
    for i in range(4):
        speed[0, 0] = level[i, 0] + i

"""


def test_findings_open_the_timeline_however_late_they_are(lab):
    cells = LATE_FAULTS + "ex.check(step, steps=5).timeline()", "ex.explore(step)"
    with lab.notebook(*cells) as tab:
        board = tab.board()
        now = board.locator(".ex-now")
        expect(now).to_contain_text("speed[300, 400] 1.0 → inf launch 3, step")
        board.get_by_label("Previous page along i").first.click()
        expect(board.locator(".ex-pages").first).to_contain_text("288:296")
        board.get_by_label("Show this access").nth(1).click()
        expect(now).to_contain_text("speed[0, 0] 8.0 → 9.0 launch 1, step")

        bench = tab.board(1)
        bench.get_by_role("tab", name="Check").click()
        bench.get_by_label("Steps", exact=True).select_option("10")
        bench.get_by_label("Check the step").click()
        expect(bench.get_by_text("Found an infinity, 1 race")).to_be_visible()
        bench.get_by_label("Show this access").first.click()
        expect(bench.locator(".ex-now")).to_contain_text("speed[300, 400] 1.0 → inf")
        bench.get_by_label("Back to the findings").click()
        expect(bench.get_by_text("Found an infinity, 1 race")).to_be_visible()
