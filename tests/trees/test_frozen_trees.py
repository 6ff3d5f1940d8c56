"""The checks on a tree, its JSON, and its rearrangements."""

import contextlib
import json
import random

import pytest

from explorer.errors import TreeError
from explorer.layouts import layout
from explorer.trees import SPARSE_KINDS, Node, Place, Tree
from explorer.typeir import SCALARS, Float, Quant
from tests.measured import cases, nodes_of
from tests.random_data import random_tree, tree_of

f32 = SCALARS["f32"]
x, y, z = (Place(name, f32) for name in "xyz")
q = Place("q", Quant(4))


def dense(axes, shape, *children):
    return Node("dense", axes, shape, children)


def nested(depth):
    node = x
    for _ in range(depth):
        node = dense("i", (1,), node)
    return node


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Node("dens", "i", (2,), (x,)), "did you mean `dense`"),
        (lambda: dense("a", (2,), x), "12 letters"),
        (lambda: dense("ii", (2, 4), x), "appears twice"),
        (lambda: dense("ij", (2,), x), "needs 2 extents"),
        (lambda: dense("i", (0,), x), "extent 0"),
        (lambda: dense("i", (2.0,), x), "whole numbers"),
        (lambda: dense("i", (2,)), "holds nothing"),
        (lambda: dense("i", (2,), x, x), "two places are named `x`"),
        (lambda: dense("i", (2,), Node("root")), "root cannot be the child"),
        (lambda: dense("i", (2,), Place("x", f32, (1, 2))), "offset has 2 numbers"),
        (lambda: dense("i", (2**16,), dense("i", (2**15,), x)), "32-bit"),
        (lambda: dense("i", (4,), Place("x", f32, (2**31 - 3,))), "32-bit"),
        (lambda: dense("i", (2,), Place("x", Float(128))), "not one that a field can hold"),
        (lambda: Place("v_2", f32, (), "v", 2, (2,)), "no such component"),
        (lambda: Node("dynamic", "ij", (2, 2), (x,)), "exactly one axis"),
        (lambda: dense("i", (2,), Node("dynamic", "i", (2,), (x,))), "already used"),
        (lambda: Node("dynamic", "i", (2,), (x,), chunk_size=0), "chunk size must be"),
        (lambda: Node("dense", "i", (2,), (x,), chunk_size=2), "only a dynamic node"),
        (lambda: dense("i", (2,), q), "`q` is quantised"),
        (lambda: Node("bit_struct", children=(x,), bits=32), "only quantised"),
        (lambda: Node("bit_struct", children=(q,), bits=24), "8, 16, 32 or 64"),
        (lambda: Node("quant_array", "i", (9,), (q,), bits=32), "given 36 bits"),
        (lambda: nested(5000), "48 levels"),
    ],
)
def test_a_bad_tree_is_refused(build, message):
    with pytest.raises(TreeError, match=message):
        tree_of(build())


def test_the_number_of_nodes_is_limited(monkeypatch):
    monkeypatch.setattr("explorer.trees.checks.MAX_NODES", 3)
    assert len(tree_of(dense("i", (2,), x)).sites) == 3
    with pytest.raises(TreeError, match="more than 3 nodes"):
        tree_of(dense("i", (2,), x, y))


def test_a_place_holds_the_one_scalar_object():
    assert Place("x", Float(32)).dtype is f32


def test_json_keeps_every_measured_key():
    for case in cases("trees_cpu"):
        tree = Tree.from_json(case["tree"])
        assert Tree.from_json(json.dumps(tree.to_json())) == tree
        for given, written in zip(nodes_of(case["tree"]), nodes_of(tree.to_json()), strict=True):
            keys = given.keys() - {"expect", "children"}
            assert {key: written[key] for key in keys} == {key: given[key] for key in keys}


def test_json_keeps_components_and_quantised_types():
    vector = [Place(f"v_{n}", f32, (-1,), "v", n, (2,)) for n in range(2)]
    members = [Place("a", Quant(6, scale=1e-07)), Place("b", Quant(11, False, exponent=4))]
    tree = tree_of(dense("i", (2,), *vector, Node("bit_struct", children=members, bits=32)))
    assert Tree.from_json(tree.to_json()) == tree


def test_json_errors_say_where():
    obj = tree_of(dense("i", (2,), x, y)).to_json()
    obj["children"][0]["children"][1]["dtype"] = "float"
    with pytest.raises(TreeError, match=r"`float` \(at root.children\[0\].children\[1\]\)"):
        Tree.from_json(obj)
    with pytest.raises(TreeError, match="version 2"):
        Tree.from_json({"kind": "root", "version": 2})
    obj["children"].append(obj)
    obj["children"].pop(0)
    with pytest.raises(TreeError, match="levels deep"):
        Tree.from_json(obj)


def test_each_rearrangement():
    together = tree_of(dense("ij", (4, 6), x, y), dense("i", (2,), z))
    apart = tree_of(dense("ij", (4, 6), x), dense("ij", (4, 6), y), dense("i", (2,), z))
    rest = dense("i", (2,), z)
    assert together.soa() == apart and apart.aos() == together
    assert together.ordered("ji") == tree_of(dense("j", (6,), dense("i", (4,), x, y)), rest)
    assert together.blocked(2) == tree_of(dense("ij", (2, 3), dense("ij", (2, 2), x, y)), rest)
    tiles = [dense("ij", (2, 3), field) for field in (x, y)]
    assert together.blocked((2, 3), split=True) == tree_of(dense("ij", (2, 2), *tiles), rest)
    assert together.blocked(2).soa() == apart.blocked(2)
    with pytest.raises(TreeError, match="do not divide axis j of `x`"):
        together.blocked(4)
    with pytest.raises(TreeError, match="exactly the axes `kj`"):
        together.ordered("kj")


def test_rearrangements_keep_fields_shapes_and_what_is_active_together():
    def meaning(tree):
        return {
            name: (
                site.node,
                site.extents,
                [(s.kind, s.extents, s.node.shape) for s in site.path if s.kind in SPARSE_KINDS],
            )
            for name, site in tree.places.items()
        }

    changed = 0
    for seed in range(150):
        tree = random_tree(random.Random(seed), packed=True)
        results = [tree.aos(), tree.soa()]
        for arrange, argument in ((tree.blocked, 3), (tree.ordered, "ji")):
            with contextlib.suppress(TreeError):
                results.append(arrange(argument))
        for result in results:
            assert meaning(result) == meaning(tree)
            assert layout(result).payload == layout(tree).payload
            changed += result != tree
    assert changed > 150
