import base64
import re
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest

import explorer as ex
from explorer.fields.windows import activity, read_window
from explorer.views.drawing.pixels import _INACTIVE, _NAN


def figure_of(thing):
    encoded = re.search(r'svg\+xml;base64,([^"]*)', thing._repr_html_())[1]
    return ElementTree.fromstring(base64.b64decode(encoded))


def pixels_of(figure):
    """The places in the colour table of a figure's first image."""
    data = base64.b64decode(figure.find("{*}image").get("href").partition(",")[2])
    width, height = struct.unpack_from(">II", data, 16)
    rows = zlib.decompress(data[data.index(b"IDAT") + 4 : -16])
    return np.frombuffer(rows, np.uint8).reshape(height, width + 1)[:, 1:]


def test_the_shape_chooses_the_view():
    def kind(field):
        field.fill(0.5)
        found = re.search(r'alt="A ([a-z ]+) of', field._repr_html_())
        return found[1] if found else "table"

    assert kind(ex.field(ex.f32, ())) == kind(ex.field(ex.f32, (3, 4))) == "table"
    assert kind(ex.field(ex.f32, 100)) == kind(ex.ndarray(ex.f64, 100)) == "plot"
    assert kind(ex.field(ex.f16, (40, 50))) == kind(ex.field(ex.f32, (3, 40, 50))) == "heat map"
    assert kind(ex.Vector.field(2, ex.f32, 100)) == "scatter"
    assert kind(ex.Vector.field(3, ex.f32, (40, 50))) == "image"


def test_a_window_of_any_arrangement_agrees_with_numpy():
    values = np.random.default_rng(0).random((4, 6, 8), np.float32)
    x = ex.field(ex.f32)
    ex.root.dense(ex.k, 2).dense(ex.ij, (2, 3)).dense(ex.ijk, (2, 2, 4)).place(x, offset=(-1, 0, 5))
    x.from_numpy(values)
    assert np.array_equal(read_window(x, index=(2, 0, 5)).columns["x"], values[3])
    assert np.array_equal(read_window(x, (0, 2), (0, 4, 5)).columns["x"], values[:, 4])
    assert np.array_equal(read_window(x, (1,), (0, 0, 12)).columns["x"], values[1, :, 7])


def test_a_heat_map_rises_with_the_values_and_keeps_a_lone_nan():
    x = ex.field(ex.f32, (1024, 1024))
    x.from_numpy(np.add.outer(np.arange(1024), np.zeros(1024)))
    x[101, 201] = float("nan")
    pixels = pixels_of(figure_of(x))
    assert pixels.shape == (512, 512) and (np.diff(pixels[:, 0].astype(int)) >= 0).all()
    marked = np.argwhere(pixels == _NAN)  # A square about it, large enough to be seen.
    assert marked.mean(0).tolist() == [50, 100] and 8 <= np.ptp(marked[:, 0]) <= 16
    assert "1 NaN: x[101, 201] = nan" in x._repr_html_()


@pytest.mark.parametrize("dtype", [ex.u1, ex.u8, ex.i64, ex.u64, ex.f16, ex.f64])
@pytest.mark.parametrize("shape", [(), (1,), (40,), (1, 40), (30, 30), (2, 2, 2, 30)])
def test_every_type_and_shape_has_both_forms(dtype, shape):
    for thing in (
        ex.field(dtype, shape),
        ex.Vector.field(3, dtype, shape),
        ex.ndarray(dtype, shape),
    ):
        thing.fill(1)
        assert "all 1" in thing._repr_html_() and dtype.name in repr(thing)


def test_extreme_values_are_drawn_without_warnings(recwarn):
    x = ex.field(ex.f64, 40)
    x.from_numpy(np.resize([1.7e308, -1.7e308, np.inf, np.nan], 40))
    assert "nan" not in "".join(path.get("d") for path in figure_of(x).iterfind("{*}path"))
    assert "10 NaN, 10 infinite" in x._repr_html_() and not recwarn


def test_a_vast_sparse_grid_is_shown_by_its_active_cells():
    x = ex.field(ex.f32)
    ex.root.pointer(ex.ij, 256).pointer(ex.ij, 256).dense(ex.ij, 16).place(x)
    assert x.shape == (1 << 20, 1 << 20)
    x[5, 7], x[1_000_000, 900_000] = 1.5, 2.5
    assert [row.active for row in activity(x)] == [2, 2]
    assert activity(x)[1].block_bytes == 2 * 16 * 16 * 4
    for text in (repr(x), x._repr_html_()):
        assert "x[1000000, 900000]" in text and "2.5" in text
    assert np.count_nonzero(pixels_of(figure_of(x)) != _INACTIVE) == 2


def test_lists_count_their_chunks():
    x = ex.field(ex.i32)
    ex.root.dense(ex.i, 3).dynamic(ex.j, 64, chunk_size=4).place(x)
    x[0, 8] = x[2, 0] = 1
    (row,) = activity(x)
    assert (row.active, row.block_bytes) == (10, 4 * ex.layout(x)[row.site].alloc_size)


def test_looking_freezes_nothing():
    x, y = ex.field(ex.f32), ex.field(ex.i32)
    assert "has not been placed" in repr(x) and "has not been placed" in x._repr_html_()
    node = ex.root.dense(ex.i, 4)
    assert "holds nothing yet" in repr(node) and "holds nothing yet" in node._repr_html_()
    node.place(x)

    @ex.kernel
    def clear():
        for i in x:
            x[i] = 0

    for thing in (x, node, x.snode, ex.root, clear):
        assert "x" in repr(thing) and "<div" in thing._repr_html_()
    assert "Not used yet" in repr(x) and "Assembly" in clear._repr_html_()
    node.place(y)


def test_dead_fields_say_what_became_of_them():
    builder, x, y = ex.FieldsBuilder(), ex.field(ex.f32), ex.field(ex.f32, 4)
    node = builder.dense(ex.i, 4).place(x)
    tree = builder.finalize()
    tree.destroy()
    for thing in (x, node, builder, tree):
        assert "was destroyed" in repr(thing) and "was destroyed" in thing._repr_html_()
    ex.init()
    assert "before `init`" in repr(y)


def test_a_kernel_that_cannot_be_compiled_still_shows_its_source():
    @ex.kernel
    def broken():
        print(missing)  # noqa: F821

    @ex.kernel
    def generic(field: ex.template()):
        field.fill(3)

    assert "print(missing)" in repr(broken) and "`missing`" in broken._repr_html_()
    assert "not compiled" in generic._repr_html_()
    generic(ex.field(ex.f32, 4))
    assert "Assembly" in generic._repr_html_()


def test_names_stay_text_and_nothing_needs_trust():
    name = '<script>"&'
    grid, record = (
        ex.field(ex.f32, (40, 40), name=name),
        ex.Struct.field({"a": ex.f32}, shape=3, name=name),
    )
    line = ex.field(ex.f32, 40, name=name)
    grid.fill(1)
    for thing in (grid, record, line, grid.parent(), ex.root):
        assert not re.search(r"<script|<svg|<style|var\(", thing._repr_html_())
    assert name in figure_of(line).itertext()
