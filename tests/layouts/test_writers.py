"""Layouts as NumPy dtypes and C structs, and bytes decoded through them."""

import itertools
import random
import re
import struct as packing

import numpy as np
import pytest

from explorer import typeir
from explorer.errors import LayoutError
from explorer.formats import read_types
from explorer.layouts import diff, layout
from explorer.layouts.rule_sets import RULE_SETS
from explorer.trees import Node, Place
from explorer.typeir import SCALARS, Array, Member, Quant, Struct, Vector
from tests.measured import cases
from tests.random_data import HOSTILE_NAMES, random_struct, random_tree, run_c, struct, tree_of

f32 = SCALARS["f32"]


def offsets_in(dtype, base=0):
    """The offset of every scalar of a dtype."""
    if dtype.subdtype:
        item = dtype.subdtype[0]
        starts = range(base, base + dtype.itemsize, item.itemsize)
        return [offset for start in starts for offset in offsets_in(item, start)]
    if dtype.names is None:
        return [base]
    return [
        at for name in dtype.names for at in offsets_in(dtype[name], base + dtype.fields[name][1])
    ]


def random_layouts():
    for seed in range(15):
        type = random_struct(random.Random(seed), ("f16", "f32", "i32"))
        yield from (layout(type, rules) for rules in RULE_SETS)
        yield layout(random_struct(random.Random(seed)), "scalar")


def test_what_is_written_for_a_layout_passes_the_diff_against_it():
    pytest.importorskip("clang")
    layouts = list(random_layouts())
    hosts = read_types("".join(lay.to_c(f"S{n}") for n, lay in enumerate(layouts)), "c")
    for n, lay in enumerate(layouts):
        for compared in (diff(hosts[f"S{n}"], lay), diff(lay, lay.to_numpy_dtype())):
            assert not compared.mismatches, compared
        assert diff(lay, hosts[f"S{n}"]).matches


def test_diff_passes_exactly_the_layouts_that_read_the_same_values():
    verdicts = []
    for seed in range(40):
        rng = random.Random(seed)
        type = random_struct(rng, ("f16", "f32", "i32"), depth=1, most=3)
        data = rng.randbytes(1 << 14)
        layouts = [layout(type, rules) for rules in RULE_SETS]
        values = [repr(dict(each.decode(data[: each.size]))) for each in layouts]
        for (a, read_a), (b, read_b) in itertools.combinations(
            zip(layouts, values, strict=True), 2
        ):
            verdicts.append(diff(a, b).matches)
            assert verdicts[-1] == (read_a == read_b and a.size == b.size), diff(a, b)
    assert 100 < sum(verdicts) < len(verdicts) - 100


def test_only_a_hosts_u16_stands_for_an_f16():
    half, whole = struct(x="f16"), struct(x="u16")
    assert diff(layout(whole, "c"), layout(half, "std430")).matches
    assert diff(layout(half, "std430"), layout(half, "c")).matches
    assert not diff(layout(half, "c"), layout(whole, "std430")).matches
    assert not diff(layout(half, "std430"), layout(whole, "std430"), layout(whole, "c")).matches


def test_a_last_element_in_the_wrong_place_does_not():
    shader = layout(struct(w=Array(f32, 3)), "std140")
    padded = Array(struct(value="f32", _pad=Array(SCALARS["u8"], 12)), 2)
    assert not diff(shader, struct(w=padded, w_last="f32")).mismatches
    assert diff(shader, struct(w=padded, _pad="f32", w_last="f32")).mismatches
    assert diff(shader, struct(w=padded, w_last="i32")).mismatches


def test_a_dtype_has_the_measured_size_and_offsets():
    for case in cases("structs"):
        for rules, expected in case["expect"].items():
            dtype = layout(typeir.from_json(case["type"]), rules).to_numpy_dtype()
            assert dtype.itemsize == expected["size"]
            assert set(expected["offsets"].values()) <= set(offsets_in(dtype))


def test_a_dtype_has_each_scalar_where_decoding_finds_it():
    trees = [random_tree(random.Random(seed), ("dense",)) for seed in range(15)]
    for lay in [*random_layouts(), *(layout(t, r) for t in trees for r in ("cpu", "spirv"))]:
        dtype = lay.to_numpy_dtype()
        decoded = lay.decode(np.zeros(1, dtype), limit=10**6)
        assert offsets_in(dtype) == [row.offset for row in decoded.rows]
        assert dtype.itemsize == lay.size


def test_filling_a_uniform_buffer():
    lay = layout(struct(w=Array(f32, 2), tint=Vector(f32, 3), n="i32"), "hlsl_cbuffer")
    buffer = np.zeros((), lay.to_numpy_dtype())
    buffer["tint"], buffer["n"] = (3, 4, 5), -6
    buffer["w"]["value"] = 1, 2
    assert buffer.tobytes() == packing.pack("<f12x4fi12x", 1, 2, 3, 4, 5, -6)
    assert list(lay.decode(buffer).items())[-2:] == [("tint[2]", 5.0), ("n", -6)]


def test_gcc_confirms_the_emitted_structs(tmp_path):
    hostile = Struct(tuple(Member(name, f32) for name in HOSTILE_NAMES))
    inner = Struct((Member("a", SCALARS["u8"]), Member("b", struct(x="u8", y="f64"))), union=True)
    layouts = [*random_layouts(), layout(hostile, "std140")]
    layouts += [layout(struct(tag="u8", value=inner, rest=Array(f32, None))), layout(f32)]
    layouts += [
        layout(random_tree(random.Random(seed), packed=True), rules)
        for seed in range(25)
        for rules in ("cpu", "spirv")
    ]
    headers = [lay.to_c(f"S{number}") for number, lay in enumerate(layouts)]
    headers += [layout(hostile).to_c(f"{name}{n}") for n, name in enumerate(HOSTILE_NAMES)]
    prints = "".join(f'printf("%zu ", sizeof(S{number}));' for number in range(len(layouts)))
    source = "".join(headers) + f"#include <stdio.h>\nint main() {{ {prints} }}"
    assert list(map(int, run_c(source, tmp_path).split())) == [lay.size for lay in layouts]
    for lay, header in zip(layouts, headers, strict=False):
        asserted = set(map(int, re.findall(r"offsetof.* == (\d+)", header)))
        fields = [row for row in lay.rows if row.kind == "field" and not row.in_block]
        assert {row.offset for row in fields if row.bits is None} <= asserted


def test_c_writes_bit_fields_where_decoding_reads_them(tmp_path):
    widths = {"a": ("u8", 3), "b": ("i32", 30), "c": ("i16", 5), "d": ("u64", 40)}
    lay = layout(Struct(tuple(Member(n, SCALARS[t], bits=b) for n, (t, b) in widths.items())))
    values = {"a": 5, "b": -123456, "c": -7, "d": 2**39 + 1}
    setting = ", ".join(f".{name} = {value}" for name, value in values.items())
    main = f"int main() {{ static S s = {{{setting}}}; fwrite(&s, sizeof s, 1, stdout); }}"
    assert dict(lay.decode(run_c(f"{lay.to_c('S')}#include <stdio.h>\n{main}", tmp_path))) == values


def test_decoding_a_tree():
    members = (Place("q", Quant(4)), Place("r", Quant(4, False, scale=0.5)))
    lay = layout(
        tree_of(Node("bitmasked", "i", (2,), (Node("bit_struct", children=members, bits=8),)))
    )
    decoded = lay.decode(bytes([0x3F, 0x01, 0b10, 0, 0, 0, 0, 0, 9]))
    assert dict(decoded) == {
        "q[0]": -1,
        "r[0]": 1.5,
        "q[1]": 1,
        "r[1]": 0,
        "mask[0]": False,
        "mask[1]": True,
    }
    assert decoded.complete and decoded.spare == 1
    assert not lay.decode(bytes(8), limit=2).complete
    with pytest.raises(LayoutError, match="needs 8 bytes, but is given 7"):
        lay.decode(bytes(8), offset=1)
    with pytest.raises(LayoutError, match="no raw bytes"):
        lay.decode("text")
