"""`to_source`: SPIR-V is held to spirv-as and spirv-val, and LLVM types to LLVM's target data."""

import random
import re
import runpy
import shutil
import struct as binary
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest

import explorer as ex
from explorer.errors import LayoutError
from explorer.layouts import RULE_SETS, spans
from explorer.typeir import SCALARS, Array, Float, Matrix, Member, Pointer, Struct, Vector
from tests.measured import cases, need
from tests.random_data import HOSTILE_NAMES, random_struct, random_tree, struct

f32, u8 = SCALARS["f32"], SCALARS["u8"]
TRIPLES = ("x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "riscv64-unknown-linux-gnu")


def scalars_of(layout, top=None):
    """The byte, width and kind of every scalar, as tables and byte maps have them."""
    top = top or layout.region

    def is_entered(region):
        return region.scalar is None and not (region.name == "mask" and region.whole)

    found = []
    for region, start, end, _ in spans(top, 0, top.length, is_entered):
        if region.kind != "padding":
            width = (end - start) // 8
            if region.scalar is None:  # A mask is words if they are aligned.
                width = 1 if region.start % 32 else 4
            kind = "float" if isinstance(region.scalar, Float) else "int"
            found += [(at, width, kind) for at in range(start // 8, end // 8, width)]
    return found


class Module:
    """The binary that spirv-as makes of a text, once spirv-val has accepted it."""

    def __init__(self, text):
        need(shutil.which("spirv-as") and shutil.which("spirv-val"), "spirv-tools")
        flags = re.search("^; Valid for: spirv-val (.*)", text, re.MULTILINE)[1].split()
        data = self.run(["spirv-as", *flags[:2], "-o", "-", "-"], text.encode(), text)
        self.run(["spirv-val", *flags, "-"], data, text)
        words = list(binary.unpack(f"={len(data) // 4}I", data))[5:]
        self.types, self.decorations = {}, defaultdict(dict)
        while words:
            code, operands, words = (
                words[0] & 0xFFFF,
                words[1 : words[0] >> 16],
                words[words[0] >> 16 :],
            )
            if 21 <= code <= 32:
                self.types[operands[0]] = code, operands[1:]
            elif code == 43:  # OpConstant
                self.types[operands[1]] = operands[2]
            elif code == 59:  # OpVariable
                self.buffer = self.types[operands[0]][1][1]
            elif code == 71:  # OpDecorate
                self.decorations[operands[0]][operands[1]] = operands[-1]
            elif code == 72:  # OpMemberDecorate
                self.decorations[operands[0], operands[1]][operands[2]] = operands[-1]

    @staticmethod
    def run(command, given, text):
        done = subprocess.run(command, input=given, capture_output=True, timeout=60)
        assert done.returncode == 0, f"{done.stderr.decode()}\n{text}"
        return done.stdout

    def scalars(self, type, at=0, member=None):
        """Where a shader would find each scalar. The numbers are those of SPIR-V's manual."""
        match self.types[type]:
            case (21 | 22) as code, [bits, *_]:
                yield at, bits // 8, "int" if code == 21 else "float"
            case 23, [item, count]:
                for n in range(count):
                    yield from self.scalars(item, at + n * self.types[item][1][0] // 8)
            case 24, [column, columns]:
                item, rows = self.types[column][1]
                steps = self.types[item][1][0] // 8, member[7]  # MatrixStride
                down, across = reversed(steps) if 4 in member else steps  # RowMajor
                for row, n in np.ndindex(rows, columns):
                    yield from self.scalars(item, at + row * down + n * across)
            case 28, [item, length]:
                for n in range(self.types[length]):
                    yield from self.scalars(item, at + n * self.decorations[type][6], member)
            case 30, members:
                for position, item in enumerate(members):
                    own = self.decorations[type, position]
                    yield from self.scalars(item, at + own[35], own)  # Offset
            case 32, _:
                yield at, 8, "int"

    def pointed_to(self):
        return [type[1][1] for type in self.types.values() if _is_address(type)]


def _is_address(type):
    return isinstance(type, tuple) and type[0] == 32 and type[1][0] == 5349


def check_spirv(layout):
    module = Module(layout.to_source("spirv"))
    assert sorted(module.scalars(module.buffer)) == scalars_of(layout)
    return module


def llvm_scalars(data, type, at=0):
    kind = type.type_kind.name
    if kind == "struct":
        for position, item in enumerate(type.elements):
            yield from llvm_scalars(data, item, at + data.get_element_offset(type, position))
    elif kind in ("array", "vector"):
        item = next(iter(type.elements))
        for n in range(type.element_count):
            yield from llvm_scalars(data, item, at + n * data.get_abi_size(item))
    else:
        yield at, data.get_abi_size(type), "int" if kind in ("integer", "pointer") else "float"


def check_llvm(layout, name="Whole", exact=True):
    llvm.initialize_all_targets()
    module = llvm.parse_assembly(layout.to_source("llvm", name=name), llvm.create_context())
    module.verify()
    (variable,) = module.global_variables
    type = variable.global_value_type
    for triple in TRIPLES:
        data = llvm.Target.from_triple(triple).create_target_machine().target_data
        assert data.get_abi_size(type) == layout.size
    if exact:
        found, wanted = set(llvm_scalars(data, type)), set(scalars_of(layout))
        assert wanted <= found
        assert all(layout.at(at).kind == "padding" and size == 1 for at, size, _ in found - wanted)
    return variable


def random_layouts(rules, count):
    names = sorted(set(SCALARS) & RULE_SETS[rules].scalars)
    for seed in range(count):
        rng = random.Random(seed)
        # Packed members are aligned only by luck, so give them some.
        scalars = ["f32", "i32"] if rules == "packed" and seed % 2 else names
        yield ex.layout(random_struct(rng, scalars), rules)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_random_types_are_valid_spirv_with_every_scalar_in_its_place(rules):
    written, refusals = "", []
    for layout in random_layouts(rules, 24):
        try:
            check_spirv(layout)
            written += layout.to_source("spirv")
        except LayoutError as error:
            refusals.append(error.message)
    assert all(word in written for word in ("ArrayStride", "MatrixStride", "RowMajor", "ColMajor"))
    excuse = {"packed": "must be a multiple of", "hlsl_cbuffer": "last column's padding"}.get(rules)
    assert len(refusals) <= (12 if excuse else 0) and all(excuse in each for each in refusals)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_random_types_have_the_same_bytes_in_llvm(rules):
    for layout in random_layouts(rules, 24):
        check_llvm(layout)


@pytest.mark.parametrize("rules", ["cpu", "spirv", "std140", "std430"])
def test_random_trees(rules):
    seen = Counter()
    for seed in range(30):
        tree = random_tree(random.Random(seed), packed=True)
        if rules == "spirv" and seed % 3:  # These rules align nothing.
            tree = random_tree(random.Random(seed)).with_places(as_f32)
        layout = ex.layout(tree, rules)
        check_llvm(layout)
        try:
            module = check_spirv(layout)
        except LayoutError as error:
            assert rules == "spirv" and "must be a multiple of" in error.message
            continue
        seen.update(site.kind for site in tree.sites)
        pointed_to = [sorted(module.scalars(each)) for each in module.pointed_to()]
        for block in layout.blocks.values() if rules == "cpu" else ():
            assert scalars_of(layout, block) in pointed_to
    assert min(seen[kind] for kind in ("dense", "bitmasked", "pointer", "dynamic")) > 5


def as_f32(place):
    return type(place)(place.name, f32, place.offset)


def test_the_types_of_a_real_program_are_reduced():
    runpy.run_path(str(Path(__file__).parents[1] / "many_fields.py"))
    tree = ex.Tree.of(ex.root)
    reduced, text = tree.types().reduce(), ex.layout(tree, "std430").to_source("spirv")
    Module(text)
    Module(ex.layout(tree).to_source("spirv"))
    check_llvm(ex.layout(tree), exact=False)
    structs = {f"T{n}" for n, type in enumerate(reduced) if isinstance(type, Struct)}
    assert set(re.findall(r"%(\w+) = OpTypeStruct", text)) == structs
    assert len(structs) < sum(isinstance(type, Struct) for type in tree.types()) - 5


def test_types_measured_from_shader_compilers():
    checked = 0
    for case in cases("structs")[::2]:
        layout = ex.layout(ex.types.from_json(case["type"]), "std430")
        check_spirv(layout)
        check_llvm(layout)
        checked += 1
    assert checked > 10


ODD = {
    "a scalar": f32,
    "matrices": Array(Matrix(f32, 2, 3, row_major=True), 2),
    "no such vector or matrix": struct(
        a=Vector(f32, 1), b=Vector(u8, 7), c=Matrix(SCALARS["i32"], 2, 2), d=Matrix(f32, 1, 5)
    ),
    "one matrix stored two ways": struct(a=Matrix(f32, 3, 3), b=Matrix(f32, 3, 3, row_major=True)),
    "alike in memory": struct(a="u1", b="u8", c=ex.types.from_json("atomic<u32>"), d="u32"),
    "run-time array": struct(count="u32", items=Array(struct(x="f64"), None)),
    "pointers": struct(a=Pointer(None), b=Pointer(f32), c=Pointer(struct(d=Array(f32, None)))),
    "out of order": Struct((Member("a", f32, offset=32), Member("b", f32, offset=0)), size=64),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_types(name):
    check_spirv(ex.layout(ODD[name], "c"))
    check_llvm(ex.layout(ODD[name], "c"))


def test_a_vector_of_one_item_is_not_held_to_the_rule_for_arrays():
    check_spirv(ex.layout(struct(a=Vector(f32, 1), b=Matrix(f32, 1, 3)), "std140"))


def test_arrays_that_end_early_nest_without_doubling_the_work():
    type = f32
    for _ in range(40):
        type = Array(type, 2)
    check_llvm(ex.layout(type, "hlsl_cbuffer"), exact=False)


def test_a_matrix_keeps_its_rows_and_columns_however_it_is_stored():
    text = ex.layout(struct(m=Matrix(f32, 2, 4, row_major=True)), "std430").to_source("spirv")
    assert "OpTypeMatrix %v2float 4" in text and "0 MatrixStride 16" in text


@pytest.mark.parametrize(
    ("type", "message"),
    [
        (struct(u=Struct(struct(a="f32", b="u8").members, union=True)), "`u.b` shares bytes"),
        (Struct((Member("a", u8, bits=3), Member("b", ex.i32, bits=20))), "`a` is a bit-field"),
        (np.dtype([("a", ">f4")]), "`a` is big-endian"),
        (struct(a=ex.types.from_json("i128")), "`a` has type i128"),
        (struct(a=Array(f32, 0), b="u8"), "`a` is an array of no elements"),
        (struct(a=struct(), b="u8"), "`a` is a struct without members"),
        (struct(a=struct(b=Array(f32, None))), "`a.b` is a run-time array"),
        (struct(a=Array(Array(f32, 2**20), 2**20), b="u8"), "`b` has an offset .* 32 bits"),
        (Array(u8, 2**32), "has a length .* 32 bits"),
        (np.dtype("u1,f8"), "`f1` has an offset of 1, .* multiple of 8"),
    ],
)
def test_what_spirv_cannot_express_is_refused_and_llvm_still_has_its_size(type, message):
    with pytest.raises(LayoutError, match=message):
        ex.layout(type).to_source("spirv")
    check_llvm(ex.layout(type), exact=False)


def test_names_stay_names():
    inner = Struct(tuple(Member(name, f32) for name in HOSTILE_NAMES), debug_name='"\n%?')
    layout = ex.layout(struct(a=inner, b=Array(f32, 2)), "std140")
    for name in [*HOSTILE_NAMES, "T1", "padded", "main", "llvm.used", "x" * 300_000]:
        Module(layout.to_source("spirv", name=name))
        check_llvm(layout, name)
    assert check_llvm(layout, "Light").global_value_type.name == "Light"
    assert re.search(r'OpName %T\d+ "Light"', layout.to_source("spirv", name="Light"))


def test_the_table_of_writers():
    layout = ex.layout(struct(a="u8", b="f32"))
    assert "typedef struct Pair {" in layout.to_source("c", name="Pair") == layout.to_c("Pair")
    with pytest.raises(LayoutError, match="did you mean `spirv`"):
        layout.to_source("SPIR-V")
    with pytest.raises(LayoutError, match="name is text"):
        layout.to_source("llvm", name=3)
    with pytest.raises(LayoutError, match="too large for LLVM"):
        ex.layout(Array(f32, 2**60)).to_source("llvm")


def test_each_line_has_the_keys_of_its_own_members():
    layout = ex.layout(struct(p=struct(x="u8", y="f64"), q=struct(s="u8", t="f64")), "std430")
    keys = {row.name: row.key for row in layout.rows}
    for language, wanted in (("spirv", "1 Offset 8"), ("llvm", "double")):
        (line,) = (line for line in layout.source_lines(language) if wanted in line.text)
        assert {keys["p.y"], keys["q.t"]} <= set(line.keys) and keys["p.x"] not in line.keys
        assert line.text.endswith("y, t")
