"""The Layout, Address and Trace panes say what is true, and reach all that there is."""

import re

import pytest

import explorer as ex
from tests.views.test_tables import words
from tests.widgets.test_workbench import do


@pytest.fixture
def bench():
    tag, v = ex.field(ex.u8), ex.Vector.field(2, ex.f32)
    ex.root.bitmasked(ex.i, 100).place(tag, v)
    return ex.explore(tag)


def answer(bench):
    return words(bench.html_of("address").partition('class="ex-answer">')[2])


def test_the_address_of_padding_or_of_a_mask_is_its_own(bench):
    do(bench, "", "select", keys=["n3.gap"], offset=25)
    assert answer(bench).startswith("byte 25 cache line 0, cpu rules padding 3 bytes from byte 25")
    assert 'class="ex-chosen"><title>padding: 3 bytes at byte 25' in bench.html_of("layout")
    do(bench, "", "select", keys=["n1.mask"])
    assert answer(bench).startswith("byte 1,200 cache line 18, cpu rules mask 16 bytes")
    assert "ex-chosen" not in bench.html_of("layout")


@pytest.mark.parametrize(("rules", "offset"), [("cpu", 44), ("packed", 32), ("std140", 56)])
def test_the_address_is_under_the_rules_that_are_shown(bench, rules, offset):
    do(bench, "toolbar", "rules", value=rules)
    do(bench, "address", "place", value="v_1")
    do(bench, "address", "index", value="3")
    assert answer(bench).startswith(f"byte {offset} cache line 0, {rules} rules")
    do(bench, "", "select")
    do(bench, "", "select", keys=["n4"], offset=offset)
    assert (bench.selection.place, bench.selection.at) == ("v_1", (3,))
    assert 'class="ex-chosen"><title>v[3][1]' in bench.html_of("layout")


def test_rules_for_types_go_no_further_than_a_pointer():
    bench = ex.explore("pointer grid")
    do(bench, "toolbar", "rules", value="c")
    do(bench, "address", "index", value="9, 3")
    assert answer(bench).startswith("behind the address at byte 64 c rules lay out no blocks")


def test_any_byte_can_be_reached(bench):
    assert "v[50][0]" not in bench.html_of("layout")
    assert do(bench, "layout", "byte", value="0x25d") == ""
    assert 'class="ex-chosen"><title>v[50][0]' in bench.html_of("layout")
    assert "outside" in do(bench, "layout", "byte", value="9,999")
    assert "not a byte" in do(bench, "layout", "byte", value="lots")
    do(bench, "", "select")
    start = int(re.search(r'data-k="bytes" data-offset="(\d+)"', bench.html_of("layout"))[1])
    name = f"tag[{start // 12 + 2}]"
    assert name not in bench.html_of("layout")
    do(bench, "layout", "unfold", offset=start)
    assert name in bench.html_of("layout")


def test_pin_calls_a_new_field_added_and_a_lost_one_removed():
    a, b = ex.field(ex.u8), ex.field(ex.f64)
    ex.root.dense(ex.i, 4).place(a, b)
    bench = ex.explore(a)
    do(bench, "toolbar", "pin")
    (node,) = bench.tree.root.children
    c = ex.trees.Place("c", node.children[0].dtype)
    bench.edit(
        ex.trees.Node("root", children=(ex.trees.Node("dense", "i", (4,), (node.children[0], c)),))
    )
    changes = words(bench.html_of("layout").partition('data-table="changes"')[2])
    assert "b f64 8 – removed" in changes and "c u8 – 1 added" in changes


@pytest.fixture
def step():
    v, m = ex.Vector.field(2, ex.f32, (400, 200)), ex.field(ex.f32, (400, 200))

    @ex.kernel
    def step():
        for i, j in m:
            v[i, j] = [i, j]
            m[i, j] = 1

    return step


def test_the_cell_box_takes_cells_as_a_kernel_writes_them(step):
    timeline = ex.trace(step).timeline()
    for typed, meant in (
        ("2,3", "m[2, 3]"),
        ("v[3,4].y", "v[3, 4][1]"),
        ("(5, 6)", "v[5, 6][1]"),
        ("v[3, 4][0]", "v[3, 4][0]"),
        ("v_1[7, 8]", "v[7, 8][1]"),
        ("m", "m[399, 199]"),
    ):
        assert do(timeline, "trace", "find", value=typed) == ""
        assert f"{meant} was last written" in words(timeline.html_of("trace"))
    assert "[0 to 399, 0 to 199]" in do(timeline, "trace", "find", value="m[400, 0]")
    assert "no access" in do(timeline, "trace", "find", value="v[1, 1].z")


def test_pages_turn_and_bytes_have_labels_of_their_own(step):
    timeline = ex.trace(step).timeline()
    html = timeline.html_of("trace")
    assert "m[392:400, 192:200]" in html and "…</text>" not in html and ">…,199<" in html
    key = re.findall(r'key&#34;: &#34;([^&]*)&#34;}" aria-label="Previous page along i', html)[-1]
    do(timeline, "trace", "page", key=key)
    assert "m[384:392, 192:200]" in timeline.html_of("trace")


def test_a_cut_trace_does_not_say_that_nothing_wrote_a_cell(step):
    timeline = ex.trace(step, limit=30).timeline()
    do(timeline, "trace", "find", value="m[9, 9]")
    said = words(timeline.html_of("trace"))
    assert "Nothing has" not in said and "not written in the first 30 accesses" in said
    assert "m[9, 9] is not in the listed accesses" in said
