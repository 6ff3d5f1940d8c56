"""A tree that an earlier release wrote opens whole. The file is never written again."""

import json
from pathlib import Path

import explorer as ex
from explorer.fields.declare import fields_of

VERSION_1 = (Path(__file__).parents[1] / "data" / "tree_v1.json").read_text(encoding="utf-8")


def test_version_1_keeps_every_key():
    assert ex.Tree.from_json(VERSION_1).to_json()["children"] == json.loads(VERSION_1)["children"]


def test_version_1_means_what_it_meant():
    tree = ex.Tree.from_json(VERSION_1)
    layout, fields = ex.layout(tree), fields_of(tree)
    assert layout.size == 240
    assert layout.locate("body.spin_1", 2).offset == 8 + 2 * 28 + 24
    assert (layout.locate("level", 1).offset, layout.locate("level", 1).first_bit) == (228, 5)
    assert (fields["mass"].shape, fields["mass"].origin) == ((8, 12), (-4, 0))
    assert (fields["strain"].n, fields["strain"].m, fields["strain"].dtype) == (2, 2, ex.f16)
    assert fields["body"].keys == ["alive", "spin"]
