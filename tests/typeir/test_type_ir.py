"""Equality, limits, JSON and reduction of types."""

import json
import random

import numpy as np
import pytest

from explorer import typeir
from explorer.errors import FormatError, LayoutError
from explorer.typeir import SCALARS, Array, Block, Matrix, Member, Pointer, Struct, Vector
from tests.measured import cases
from tests.random_data import random_struct, struct

f32, u64 = SCALARS["f32"], SCALARS["u64"]


def test_equality_is_structural_and_includes_member_names_and_attributes():
    one = Struct((Member("a", f32),), debug_name="One")
    assert one == struct(a="f32") and hash(one) == hash(struct(a="f32"))
    assert Array(f32, np.int64(3)) == Array(f32, 3)
    distinct = [
        one,
        struct(b="f32"),
        struct(a="i32"),
        Struct((Member("a", f32, align=16),)),
        Struct(one.members, rules="std140"),
        Struct(one.members, union=True),
        Vector(f32, 3),
        Array(f32, 3),
        Array(f32, None),
        Matrix(f32, 2, 3),
        Matrix(f32, 3, 2),
        Matrix(f32, 2, 3, row_major=True),
        Pointer(f32),
        Pointer(None),
        u64,
    ]
    assert len(set(distinct)) == len(distinct)
    assert [typeir.from_json(typeir.to_json(type)) for type in distinct] == distinct


def test_reduction_ignores_names_but_not_attributes():
    aligned = Struct((Member("z", f32, align=16),))
    block = Block.of(struct(p=struct(x="f32"), q=struct(y="f32"), r=aligned))
    reduced = block.reduce()
    assert str(reduced).splitlines() == [
        "T0 = float32_t",
        "T1 = struct {T0}",
        "T2 = struct {T0 @align(16)}",
        "T3 = struct {T1, T1, T2}",
    ]
    assert reduced.old_to_new == (0, 1, 0, 1, 0, 2, 3)
    assert reduced.entries[1].names == ("p", "q")
    assert str(reduced.reduce()) == str(reduced)


def test_every_kind_prints():
    block = Block.of(struct(v=Vector(f32, 3), m=Pointer(Matrix(f32, 2, 3)), a=Array(u64, None)))
    assert str(block.reduce()).splitlines() == [
        "T0 = float32_t",
        "T1 = small_vector<T0, 3>",
        "T2 = matrix<T0, 2, 3, column_major>",
        "T3 = T2 *",
        "T4 = uint64_t",
        "T5 = array<T4>",
        "T6 = struct {T1, T3, T5}",
    ]


def test_json_round_trips():
    for case in cases("structs"):
        assert typeir.to_json(typeir.from_json(json.dumps(case["type"]))) == case["type"]
    for seed in range(50):
        type = random_struct(random.Random(seed))
        assert typeir.from_json(typeir.to_json(type)) == type


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        ("f31", "unknown scalar type `f31`"),
        ({"vector": "f32"}, "not in a form"),
        ({"vector": "f32", "n": 0}, "at least 1"),
        ({"vector": "f32", "n": 2.5}, "whole number"),
        ({"array": "f32", "n": 10**30}, "64 bits"),
        ({"vector": {"vector": "f32", "n": 2}, "n": 2}, "holds scalars"),
        ({"struct": [["a", "f32"], ["a", "f32"]]}, "two members named `a`"),
        ({"struct": [["a", "f32", {"align": 3}]]}, "power of two"),
        ({"struct": [["a", "f32", {"ofset": 4}]]}, "unknown attribute `ofset`"),
        ({"struct": ["a"]}, "must be \\[name, type\\]"),
        ("{", "not valid JSON"),
        ('{"array":' * 100_000 + '"f32"' + ',"n":1}' * 100_000, "nests too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json_is_explained(obj, message):
    with pytest.raises((LayoutError, FormatError), match=message):
        typeir.from_json(obj)


def test_depth_and_size_are_limited():
    deep = doubling = f32
    with pytest.raises(LayoutError, match="150 deep"):
        for _ in range(200):
            deep = Array(deep, 1)
    with pytest.raises(LayoutError, match="400,000 parts"):
        for _ in range(60):
            doubling = struct(a=doubling, b=doubling)


def test_type_of_takes_the_protocol():
    class Wrapper:
        def __type_ir__(self):
            return f32

    assert typeir.type_of(Wrapper()) is f32
    with pytest.raises(LayoutError, match="not a type"):
        typeir.type_of(3)


MATRIX = {"matrix": "f32", "rows": 2, "columns": 3}


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (MATRIX | {"row_major": "false"}, "must be true or false"),
        (MATRIX | {"rowmajor": True}, "did you mean `row_major`"),
        ({"struct": [], "rule": "std140"}, "did you mean `rules`"),
        ({"struct": [], "measured": "no"}, "must be true or false"),
        ({"struct": [["a", "i32", {"big_endian": "no"}]]}, "must be true or false"),
        ({"struct": [["a", "i32", {"first_bit": 1.0}]]}, "must be 0 to 7"),
    ],
)
def test_json_that_could_be_misread_is_refused(obj, message):
    with pytest.raises(LayoutError, match=message):
        typeir.from_json(obj)
