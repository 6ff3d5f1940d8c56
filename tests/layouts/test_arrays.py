"""`layout` of an array: its strides lead to the bytes that NumPy reads."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import explorer as ex

BUFFER = np.arange(24, dtype=np.int32)
GRID = BUFFER.reshape(4, 6)
VIEWS = {
    "It is contiguous": GRID[1:],
    "transposed: axis 0": GRID.T,
    "past all of axis 1, and skips 4 B": GRID[:, :5],
    "goes back one element": GRID[1:3, ::-1],
    "broadcast": np.broadcast_to(GRID[2], (3, 6)),
    "less than axis 1 covers": sliding_window_view(BUFFER, 3),
    "same element": np.broadcast_to(GRID[1, 1:2], (2, 2)),
    "one int32": GRID[2, 3, ...],
    "no elements": GRID[:0],
}


@pytest.mark.parametrize("said", VIEWS)
def test_each_element_is_where_the_layout_says(said):
    view = VIEWS[said]
    layout = ex.layout(view)
    assert [layout.locate(at) for at in np.ndindex(view.shape)] == (4 * view).ravel().tolist()
    assert (layout.size, layout.is_contiguous) == (96, view.flags.c_contiguous)
    assert said in str(layout) and said in layout._repr_html_()


def test_an_ndarray_and_another_librarys_tensor_show_their_strides():
    assert ex.layout(ex.math.vec3.ndarray((2, 5))).strides == (60, 12, 4)
    assert ex.layout(SimpleNamespace(__dlpack__=GRID.T.__dlpack__)).order == (1, 0)


def test_a_member_of_packed_records_has_strides_between_elements():
    records = np.zeros(3, [("a", "u1"), ("b", "f4")])
    assert ex.layout(records["b"]).locate([-1]) == 11
    assert "1-byte steps" in ex.layout(records["b"])._repr_html_()
    assert ex.layout(records).size == 5


def test_a_vast_broadcast_is_drawn_small():
    assert len(ex.layout(np.broadcast_to(BUFFER, (10**8, 10**8, 24)))._repr_html_()) < 50_000


def test_mistakes_are_named():
    def refuse(**options):
        raise BufferError("it is on a GPU")

    for call, message in [
        (lambda: ex.layout(GRID, "std140"), "takes no rules"),
        (lambda: ex.layout(GRID).locate((4, 0)), "not an index"),
        (lambda: ex.layout(GRID).locate((0,)), "not an index"),
        (lambda: ex.layout(SimpleNamespace(__dlpack__=refuse)), "on a GPU"),
        (lambda: ex.diff(GRID, GRID), "not a type"),
    ]:
        with pytest.raises(ex.LayoutError, match=message):
            call()
