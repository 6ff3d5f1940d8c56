"""Every NaN and infinity is found, with its exact index, whatever the size, slice or layout."""

import numpy as np
import pytest

import explorer as ex
from explorer.fields.not_finite import MOST_LISTED, not_finite
from explorer.views.drawing.pixels import _NAN
from tests.views.test_live_views import figure_of, pixels_of
from tests.widgets.test_workbench import do

SHAPE, ORIGIN = (8, 12, 16), (-4, 0, 8)
PARENTS = {
    "dense": lambda: ex.root.dense(ex.ijk, SHAPE),
    "columns": lambda: ex.root.dense(ex.k, 16).dense(ex.j, 12).dense(ex.i, 8),
    "tiles": lambda: ex.root.dense(ex.ijk, (2, 3, 4)).dense(ex.ijk, 4),
    "pointer": lambda: ex.root.pointer(ex.ijk, (2, 3, 4)).dense(ex.ijk, 4),
    "bitmasked": lambda: ex.root.bitmasked(ex.ijk, SHAPE),
}


def spoilt(dtype, seed):
    random = np.random.default_rng(seed)
    values = (random.random((*SHAPE, 2)) * 6e4).astype(dtype)  # As f16, their sum overflows.
    values.flat[random.integers(values.size, size=9)] = [np.nan, np.inf, -np.inf] * 3
    return values


@ex.kernel
def activate_all(field: ex.template()):
    for index in ex.grouped(ex.ndrange(*SHAPE)):
        field[index + ex.Vector(field.origin)] = 0


def check(holder, values, origin):
    found = not_finite(holder)
    assert (found.nans, found.infinities) == (np.isnan(values).sum(), np.isinf(values).sum())
    assert [(cell.place, cell.at, str(cell.value)) for cell in found.cells] == [
        (f"{holder.name}_{at[-1]}", tuple(at[:-1] + origin), str(values[tuple(at)]))
        for at in np.argwhere(~np.isfinite(values))
    ]


@pytest.mark.parametrize("dtype", [ex.f16, ex.f32, ex.f64])
@pytest.mark.parametrize("parent", PARENTS)
def test_a_field_agrees_with_numpy(parent, dtype):
    v, values = ex.Vector.field(2, dtype), spoilt(dtype.numpy, len(parent))
    PARENTS[parent]().place(v, offset=ORIGIN)
    activate_all(v)
    v.from_numpy(values)
    check(v, values, ORIGIN)


def test_an_array_agrees_with_numpy():
    v, values = ex.Vector.ndarray(2, ex.f32, SHAPE), spoilt(np.float32, 0)
    v.from_numpy(values)
    check(v, values, (0, 0, 0))


@pytest.mark.parametrize("parent", ["dense", "pointer"])
def test_counts_stay_exact_when_the_list_is_cut(parent):
    x = ex.field(ex.f32)
    PARENTS[parent]().place(x)
    activate_all(x)
    x.from_numpy(np.full(SHAPE, np.nan, np.float32))
    found = not_finite(x)
    assert (found.nans, len(found.cells)) == (np.prod(SHAPE), MOST_LISTED)


def test_a_field_with_no_axes():
    total = ex.field(ex.f32, ())
    total[None] = np.inf
    assert "1 infinite: total" in repr(total)


def test_one_between_the_samples_of_a_large_field_is_drawn_and_named():
    x = ex.field(ex.f32, (4096, 4096))
    x[3001, 1001] = np.nan
    marked = np.argwhere(pixels_of(figure_of(x)) == _NAN)
    assert marked.mean(0).tolist() == [3001 // 8, 1001 // 8]
    assert "x[3001, 1001] = nan" in x._repr_html_() and "x[3001, 1001] = nan" in repr(x)


def test_one_click_leads_to_another_field_and_slice():
    calm, smoke = ex.field(ex.f32, 100), ex.field(ex.f32, (32, 32, 32))
    calm.fill(1)
    smoke[3, 20, 9] = np.nan
    bench = ex.explore(calm, smoke)
    bench.act("values", "field", value="calm")
    assert "smoke[3, 20, 9] = nan" in bench.html_of("values")
    do(bench, "values", "go_to", place="smoke", at=[3, 20, 9])
    shown = bench.html_of("values")
    assert "The slice at i = 3." in shown and 'value="3, 20, 9"' in shown and 'value="nan"' in shown
