"""Trees as Python source, run through the real builders."""

import ast
import random

import pytest

import explorer as ex
from explorer.trees import Node, Place, Tree
from explorer.typeir import Quant
from tests.measured import cases, nodes_of
from tests.random_data import HOSTILE_NAMES, random_tree, tree_of


def rebuilt(source, alias="ex"):
    ex.init()
    variables = {alias: ex}
    exec(source, variables)
    return Tree.of(ex.root)


def test_measured_trees_round_trip():
    for case in cases("trees_cpu") + cases("trees_spirv"):
        tree = Tree.from_json(case["tree"])
        assert rebuilt(tree.to_python("ti"), "ti") == tree, case["name"]


def test_random_trees_round_trip():
    for seed in range(60):
        tree = random_tree(random.Random(seed), packed=True)
        assert rebuilt(tree.to_python()) == tree


def test_vectors_matrices_and_structs_come_back_whole():
    inner = ex.types.struct(w=ex.f64, shape=ex.u8)
    s = ex.Struct.field({"id": ex.u8, "p": ex.math.vec2, "inner": inner}, name="s")
    m = ex.Matrix.field(2, 3, ex.f32, name="m")
    ex.root.dense(ex.ij, (4, 4)).place(m, s, offset=(-2, 0))
    tree = Tree.of(m)
    assert tree.to_python().endswith("ex.root.dense(ex.ij, (4, 4)).place(m, s, offset=(-2, 0))\n")
    for each in (tree, tree.soa(), tree.blocked(2, split=True), tree.ordered("ji")):
        assert rebuilt(each.to_python()) == each


def test_the_declarations_in_the_data_give_their_trees():
    declared = [case for case in cases("trees_cpu") + cases("trees_spirv") if "python" in case]
    assert len(declared) == 14
    keys = ("kind", "axes", "shape", "name", "dtype", "offset")
    for case in declared:
        found = rebuilt(f"made = {case['python']}", "ti").to_json()
        for ours, theirs in zip(nodes_of(found), nodes_of(case["tree"]), strict=True):
            assert [ours.get(key) for key in keys] == [theirs.get(key) for key in keys]


def test_names_cannot_break_out():
    tree = tree_of(Node("dense", "i", (2,), [Place(name, ex.f32) for name in HOSTILE_NAMES]))
    source = tree.to_python()
    assert len(ast.parse(source).body) == len(HOSTILE_NAMES) + 1
    assert rebuilt(source) == tree
    with pytest.raises(ex.TreeError, match="name of a module"):
        tree.to_python("ex; print()")


def test_every_quantised_type_round_trips():
    quant = ex.types.quant
    types = [quant.int(5, False), quant.fixed(6, max_value=2.0), quant.float(4, 7, signed=False)]
    assert types == [Quant(5, False), Quant(6, scale=0.0625), Quant(11, False, exponent=4)]
    members = [Place(f"q{n}", type) for n, type in enumerate(types)]
    tree = tree_of(Node("bit_struct", children=members, bits=32))
    assert rebuilt(tree.to_python()) == tree
