"""Reading a live Taichi tree, from a stand-in that answers as Taichi 1.7.4's nodes do."""

from types import SimpleNamespace

import pytest

from explorer.errors import TreeError
from explorer.layouts import layout
from explorer.trees import AXES, Tree
from tests.measured import cases


class Handle:
    def __init__(self, obj, parent=None):
        self.parent, self.obj = parent, obj
        self.type = SimpleNamespace(name=obj["kind"])
        self.offset = obj.get("offset", [])
        self.cell_size_bytes = obj.get("expect", {}).get("cell_size", 0)
        self.offset_bytes_in_parent_cell = obj.get("expect", {}).get("offset", 0)
        extents = dict(parent.extents) if parent else {}
        for axis, extent in zip(obj.get("axes", ""), obj.get("shape", []), strict=True):
            extents[axis] = extents.get(axis, 1) * extent
        self.extents = dict(sorted(extents.items()))
        self.children = [Handle(child, self) for child in obj.get("children", [])]

    def name(self):
        return self.obj.get("name", "")

    def data_type(self):
        return SimpleNamespace(to_string=lambda: self.obj["dtype"])

    def get_num_ch(self):
        return len(self.children)

    def get_ch(self, position):
        return self.children[position]

    def num_active_indices(self):
        return len(self.extents)

    def get_physical_index_position(self):
        return [AXES.index(axis) for axis in self.extents] + [-1] * (12 - len(self.extents))

    def get_shape_along_axis(self, position):
        return list(self.extents.values())[position]


def field_in(obj, package="taichi"):
    handle = Handle(obj)
    while handle.children:
        handle = handle.children[0]
    return type(
        "Field", (), {"__module__": f"{package}.lang", "snode": SimpleNamespace(ptr=handle)}
    )()


def one_node(*places):
    children = [{"kind": "place", "name": name, "dtype": dtype} for name, dtype in places]
    return {
        "kind": "root",
        "children": [{"kind": "dense", "axes": "i", "shape": [4], "children": children}],
    }


@pytest.mark.filterwarnings("ignore:.*cannot be read")
def test_every_measured_tree_has_its_measured_size_and_addresses():
    for case in cases("trees_cpu"):
        lay = layout(field_in(case["tree"]))
        assert lay.size == case["root_size"], case["name"]
        for address in case.get("addresses", []):
            assert lay.offset(address["field"], address["index"]) == address["offset"]


def test_components_unnamed_fields_and_clashes_get_names():
    places = [("v", "f32"), ("v", "f32"), ("tmp9", "i32"), ("w", "u8"), ("w", "f64")]
    tree = Tree.of(field_in(one_node(*places), "quadrants"))
    assert list(tree.places) == ["v_0", "v_1", "field0", "w", "w_"]
    assert tree.place("v_1").node.element_shape == (2,)


def test_what_taichi_does_not_tell_is_not_passed_off_as_known():
    by_name = {case["name"]: case["tree"] for case in cases("trees_cpu")}
    with pytest.warns(UserWarning, match="width cannot be read"):
        Tree.of(field_in(by_name["packed_32"]))
    with pytest.raises(TreeError, match="before its tree is materialised"):
        Tree.of(field_in(Tree.from_json(by_name["packed_32"]).to_json()))
    with pytest.raises(TreeError, match="holds no fields"):
        Tree.of(field_in({"kind": "root"}))
    with pytest.raises(TreeError, match="has no field tree"):
        Tree.of([1, 2])
