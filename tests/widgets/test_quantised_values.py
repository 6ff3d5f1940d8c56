"""The workbench runs, shows, edits and carries quantised fields."""

import pytest

import explorer as ex
from explorer.fields.raw_memory import stretch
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


def test_memory_order_reaches_an_element_that_follows_many_packed_ones():
    flags, after = ex.field(ex.types.quant.int(1, False), name="flags"), ex.field(ex.f32)
    ex.root.dense(ex.i, 8).quant_array(ex.i, 32, 32).place(flags)
    ex.root.dense(ex.i, 4).place(after)
    after[0] = 1
    for field, at in ((after, 0), (flags, 31), (flags, 255)):
        assert f"{field.name}[{at}]" in [each.text for each in stretch(field, 0, (at,))[1]]
