import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import explorer as ex
from explorer.tracing.moments import Moments
from explorer.views.drawing.quantities import number_within
from explorer.views.kernels.timeline_views import Frames
from explorer.views.kernels.traced_cells import Chosen


def test_every_step_shows_the_values_and_activity_of_that_moment():
    x, items = ex.field(ex.i32), ex.field(ex.i32)
    block = ex.root.pointer(ex.i, 2)
    block.bitmasked(ex.i, 2).place(x)
    ex.root.dynamic(ex.i, 4, chunk_size=2).place(items)
    x[0] = 5

    @ex.kernel
    def step():
        x[3] = x[0] + 1
        ex.deactivate(block, 0)
        x[1] = 7
        items[2] = 9
        ex.deactivate(items.parent(), [])

    log = ex.trace(step).log
    moments = Moments(log, 64)

    def shown(name, step):
        cells = moments.cells(log.subjects_named(name)[0], [range(4)], step).values()
        return "".join(
            "-" if not c.active else "?" if c.value is None else str(c.value) for c in cells
        )

    kinds = [log[step].kind[0] for step in range(len(log))]
    assert "".join(kinds) == "raawdaawawd"
    assert [shown("x", step) for step in (0, 3, 4, 7)] == ["5?--", "5?-6", "---6", "-7-6"]
    assert [shown("items", step) for step in (7, 9, 10)] == ["---?", "009?", "---?"]


@pytest.mark.parametrize("shape", [(), (100,), (3, 40), (2, 3, 4)])
def test_frames_are_well_formed_for_any_rank_and_keep_names_as_text(shape):
    x = ex.Vector.field(2, ex.f16, shape, name="<i>&x", offset=(-1,) * len(shape) or None)
    array = np.arange(6, dtype=np.uint8)[::-2]

    @ex.kernel
    def step(array: ex.types.ndarray()):
        for index in ex.grouped(x):
            x[index] += array[1]

    trace = ex.trace(step, array)
    log = trace.log
    frames = Frames(Moments(log, 64))
    for step, chosen in itertools.product((0, len(log) - 1), (False, True)):
        cell = Chosen(log.subjects[log.subject[step]], log[step].index)
        assert frames.chosen(frames.key(*cell)) == cell
        html = frames.html(step, cell if chosen else None)
        assert "<i>" not in html + trace._repr_html_()
        figures = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", html)]
        # The access is painted twice: on its index grid, and among the bytes.
        groups = [g for svg in figures for g in svg if g.get("data-k") == frames.key(*cell)]
        assert len(groups) == 2 and len({g[1].get("fill") for g in groups}) == 1
        assert html.count("ex-current") == 2
    assert frames.chosen("c0:999") is frames.chosen("nonsense") is None


@pytest.mark.parametrize("value", [-0.0081, 3.2e-6, -4.4e-12, 0.23912, 123456, -1234567, 2.5e20, 0])
def test_a_number_that_is_too_long_for_its_cell_is_rounded_not_cut(value):
    text = number_within(value, 6)
    assert len(text) <= 6 and float(text) == pytest.approx(value, rel=0.25, abs=0)
