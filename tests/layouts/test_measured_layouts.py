"""Every number measured from Taichi, gcc, glslang, naga and Slang."""

from explorer import typeir
from explorer.layouts import layout
from explorer.trees import Tree
from tests.measured import each_case, nodes_of


@each_case("structs")
def test_struct(case):
    type = typeir.from_json(case["type"])
    for rules, expected in case["expect"].items():
        lay = layout(type, rules)
        offsets = {path: lay.offset(path) for path in expected["offsets"]}
        assert {"size": lay.size, "align": lay.align, "offsets": offsets} == expected, rules
    if "wgsl_uniform" in case:
        assert (not layout(type, "wgsl").warnings) == case["wgsl_uniform"]


@each_case("trees_cpu")
def test_cpu_tree(case):
    lay = layout(Tree.from_json(case["tree"]), "cpu")
    assert lay.size == case["root_size"]
    for given, found in zip(nodes_of(case["tree"]), nodes_of(lay.to_json()), strict=True):
        expected = given.get("expect", {})
        assert {key: found["layout"][key] for key in expected} == expected
    for address in case.get("addresses", []):
        assert lay.locate(address["field"], address["index"]).offset == address["offset"]
        there = lay.at(address["offset"])
        assert (there.name, list(there.index)) == (address["field"], address["index"])
    for mask in case.get("mask_bits", []):
        steps = lay.locate(mask["field"], mask["index"]).steps
        assert sorted(s.mask_bit for s in steps if s.mask_bit is not None) == mask["bits"]
        assert all(lay.at(*divmod(bit, 8)).name == "mask" for bit in mask["bits"])
    for value in case.get("value_bits", []):
        found = lay.locate(value["field"], value["index"])
        assert 8 * found.offset + found.first_bit == value["first_bit"]
        assert found.bits == value["count"]


@each_case("trees_spirv")
def test_spirv_tree(case):
    lay = layout(Tree.from_json(case["tree"]), "spirv")
    assert lay.size == case["root_size"]
    for given, found in zip(nodes_of(case["tree"]), nodes_of(lay.to_json()), strict=True):
        for key, expected in given["expect"].items():
            if key != "offset" or not given.get("tie_ambiguous"):
                assert found["layout"][key.replace("stride", "size")] == expected
    warned = any("may order them otherwise" in warning for warning in lay.warnings)
    assert warned == case.get("tie_ambiguous", False)
