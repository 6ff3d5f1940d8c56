"""The treemap, the tables and the workbench's pane."""

import itertools
import random
import re

import numpy as np
import pytest

import explorer as ex
from explorer.views import layout_views, memory_views
from explorer.views.drawing.treemaps import Area, squarified
from explorer.widgets.panes import memory as pane


@pytest.mark.parametrize("count", [1, 3, 100])
def test_boxes_tile_the_map_in_proportion(count):
    rng = random.Random(count)
    sizes = sorted((rng.randint(1, 1000) for _ in range(count)), reverse=True)
    boxes = list(squarified(sizes, Area(0, 0, 700, 300)))
    for size, box in zip(sizes, boxes, strict=True):
        assert box.width * box.height == pytest.approx(700 * 300 * size / sum(sizes))
        assert box.x + box.width < 700.001 and box.y + box.height < 300.001
    for a, b in itertools.combinations(boxes, 2):
        across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
        down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
        assert min(across, down) < 1e-6


def test_boxes_and_rows_share_keys_and_the_layouts_colours():
    fields = [ex.field(ex.f32, 1024 >> n, name=f"f{n}") for n in range(11)]
    fields[0][0] = 1
    use = ex.memory(fields)
    rows, groups = memory_views.table(use).rows, memory_views.figure(use).groups
    assert sorted(" ".join(g.key for g in groups).split()) == sorted(row.key for row in rows)
    laid_out = {row.key: row.colour for row in layout_views.layout_table(ex.layout(ex.root)).rows}
    assert all(row.colour == laid_out[row.key] for row in rows)
    assert rows[0].colour in groups[0].to_svg() and "fields[0]" in groups[0].to_svg()
    short = memory_views.largest_table(use, 2).to_text().splitlines()
    assert [line.split()[0] for line in short] == ["name", "fields[0]", "fields[1]", "9"]


def test_names_stay_text_and_every_row_is_reachable():
    arrays = {f"<script>{n}": np.zeros(n + 1) for n in range(100)}
    use = ex.memory(arrays)
    html = use._repr_html_()
    assert "<script>" not in html and "<script>" not in memory_views.figure(use).to_svg()
    assert len(set(re.findall(r"&lt;script&gt;\d+", html))) == 100
    assert len(str(use).splitlines()) < 35


def test_to_pandas():
    pytest.importorskip("pandas")
    x = ex.field(ex.f32, 8)
    assert ex.memory(x).to_pandas()[["name", "bytes"]].values.tolist() == [["x", 32]]


def act(board, *action, **arguments):
    board.act(*action, **arguments)
    if run := board.running:
        assert run.finished.wait(60)
        board.stop()


def test_the_pane_is_drawn_only_while_shown(monkeypatch):
    grid, spare, table = ex.field(ex.f32), ex.field(ex.f32, 8), np.zeros(4, np.float32)
    ex.root.pointer(ex.i, 4).dense(ex.i, 1000).place(grid)

    @ex.kernel
    def grow(table: ex.types.ndarray()):
        grid[0] = table[0]

    counts, count = [], pane.memory_of_named
    monkeypatch.setattr(pane, "memory_of_named", lambda *e: counts.append(e) or count(*e))
    board = ex.explore(grid, spare, grow, table=table)
    assert "heap" not in board.html_of("layout")
    act(board, "kernel", "step")
    assert "4,032 are on the heap" in board.html_of("layout") and not counts
    act(board, "", "show", area="layout", name="memory")
    assert len(counts) == 1 and "4,096" in board.html_of("memory")
    act(board, "memory", "find")
    assert "never touches <code" in board.html_of("memory")
    assert board.panes["memory"].touched == {"grid", "table"}
    board.close()
