"""The workbench runs, shows, edits and carries quantised fields."""

import pytest

import explorer as ex
from tests.widgets.test_workbench import complaints, do


@pytest.fixture(params=["dense", "pointer"])
def bench(request):
    v, word = ex.Vector.field(2, ex.types.quant.float(5, 9), name="v"), ex.BitpackedFields(32)
    word.place(v, shared_exponent=True)
    getattr(ex.root, request.param)(ex.i, 4).place(word)
    v[0] = [1.5, -0.25]

    @ex.kernel
    def double():
        for i in v:
            v[i] = 2 * v[i]

    yield ex.explore(double)
    assert v[0].to_list() == [1.5, -0.25]


def first(bench):
    (field,) = bench.fields.values()
    return field[0].to_list()


def test_values_shows_each_number_with_its_bits(bench):
    assert "0 11000000 01111" in bench.html_of("values")
    assert do(bench, "kernel", "step") == "" and first(bench) == [3, -0.5]
    assert "0 11000000 10000" in bench.html_of("values")
    assert do(bench, "values", "write", value="1.001") == "" and first(bench) == [1, -0.5]
    assert do(bench, "trace", "trace") == "" and complaints(bench) == {}
    do(bench, "kernel", "reset")
    assert first(bench) == [1.5, -0.25]


@pytest.mark.parametrize(
    ("action", "edit"),
    [
        ("node", {"path": [0], "part": "extents", "value": "8"}),
        ("node", {"path": [0], "part": "kind", "value": "bitmasked"}),
        ("field", {"path": [0, 0, 0], "part": "name", "value": "u"}),
    ],
)
def test_an_edit_carries_the_values(bench, action, edit):
    assert do(bench, "structure", action, **edit) == ""
    assert first(bench) == [1.5, -0.25] and complaints(bench) == {}
    assert [site.node.borrows_exponent for site in bench.tree.places.values()] == [False, True]
