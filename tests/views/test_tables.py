"""A field has one row, which opens; nothing that is folded is lost; and addresses are true."""

import random
import re
import runpy
from html import unescape
from pathlib import Path

import pytest

import explorer as ex
from explorer.layouts import element_in, element_name, location_in, selectors, span_at
from explorer.trees import Node, Place
from explorer.typeir import SCALARS
from explorer.views import to_html
from explorer.views.data.field_rows import field_rows
from explorer.views.drawing import markup
from tests.random_data import random_tree, tree_of

MANY_FIELDS = str(Path(__file__).parents[1] / "many_fields.py")


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def by_label(layout):
    return {row.label: (row, fold) for row, fold in field_rows(layout)}


def test_a_field_has_one_row_that_opens_into_components_as_they_are_written():
    C = ex.Matrix.field(2, 3, ex.f32, 5, offset=-2)
    s = ex.Struct.field({"tag": ex.u8, "at": ex.types.vector(2, ex.f64)}, shape=())
    rows = by_label(ex.layout(ex.root))
    whole, fold = rows["C"]
    assert (whole.type, whole.size, fold, len(whole.key.split())) == ("mat2×3 f32", 24, "shut", 6)
    assert rows["C[-2][1, 0]"][0].offset == whole.offset + 12
    assert "`C[-2][0, 2]` ends" in rows["C[-2][1, 0]"][0].reason
    assert (rows["s"][0].size, rows["s"][0].padding) == (24, 7)
    assert [rows[name][0].depth for name in ("s", "s[None].at", "s[None].at[1]")] == [2, 3, 4]
    assert [row.name for row in ex.layout(C).rows][2:4] == ["C_0", "C_1"] and s


def test_components_in_separate_nodes_still_have_one_row():
    v = ex.Vector.field(3, ex.f32, 8)
    whole, fold = by_label(ex.layout(ex.Tree.of(v).soa()))["v"]
    assert (whole.size, whole.depth, fold) == (96, 1, "shut")


def test_a_row_says_when_it_has_only_part_of_a_field():
    v, m = ex.Vector.field(3, ex.f32), ex.field(ex.f32)
    ex.root.dense(ex.i, 4).place(v.get_scalar_field(0), v.get_scalar_field(1), m)
    ex.root.dense(ex.i, 4).place(v.get_scalar_field(2))
    assert by_label(ex.layout(ex.root))["v"][0].type == "part of vec3 f32"


@pytest.mark.parametrize("rules", ["cpu", "spirv", "std140"])
def test_grouping_keeps_every_row_in_its_order(rules):
    for seed in range(12):
        layout = ex.layout(random_tree(random.Random(seed), packed=True), rules)
        kept = [(row.name, row.offset, row.size) for row, fold in field_rows(layout) if not fold]
        assert kept == [(row.name, row.offset, row.size) for row in layout.rows]


def test_every_field_of_a_real_program_is_in_its_text_and_every_scalar_in_its_html():
    runpy.run_path(MANY_FIELDS)
    layout = ex.layout(ex.root)
    assert "histogram" in repr(layout) and "folded" not in repr(layout)
    shown = words(to_html(layout))
    for site in layout.tree.places.values():
        label = element_name(site, site.origin) if len(selectors(site.node)) > 1 else site.label
        assert f" {label} {site.node.dtype.name} " in shown


def test_static_folds_hold_what_they_hide():
    tree = tree_of(Node("dense", "i", (2,), [Place(f"f{n}", SCALARS["u8"]) for n in range(300)]))
    fold = to_html(ex.layout(tree)).partition("182 more rows</summary>")[2]
    assert "f299 u8 299" in words(fold.partition("</details>")[0])
    assert "no. 19" in markup.warnings(f"no. {n}" for n in range(20)).partition("<details")[2]


@pytest.mark.parametrize("rules", ["c", "packed", "std140"])
def test_under_rules_for_types_an_index_leads_to_its_byte_and_back(rules):
    tag, v = ex.field(ex.u8), ex.Vector.field(2, ex.f64)
    ex.root.dense(ex.ij, (2, 3)).dense(ex.ij, 2).place(tag, v)
    layout = ex.layout(ex.root, rules)
    found = location_in(layout, "v_1", (3, 4))
    assert found.offset == layout.offset("dense1[5].dense2[2].v_1")
    site, index = element_in(layout, span_at(layout.region, found.offset, 0))
    assert element_name(site, index) == "v[3, 4][1]"


def test_a_tree_is_compared_field_by_field_under_any_rules():
    tag, mass = ex.field(ex.u8), ex.field(ex.f32)
    ex.root.dense(ex.ij, 2).dense(ex.ij, 2).place(tag, mass)
    assert ex.diff(ex.layout(ex.root), ex.layout(ex.root, "c")).matches
    packed = ex.diff(ex.layout(ex.root), ex.layout(ex.root, "packed"))
    assert {row.name: row.verdicts[1] for row in packed.rows} == {"tag": "stride", "mass": "moved"}
