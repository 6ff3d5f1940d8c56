"""`parse_types` reads what a block prints, and nothing that it is given can crash it."""

import random
import re
from collections import Counter

import pytest

import explorer as ex
from explorer import typeir
from explorer.errors import FormatError, LayoutError
from explorer.typeir import Array, Block, Matrix, Member, Pointer, Quant, Struct, Vector, parser
from explorer.typeir.scalars import ALL_SCALARS
from tests.measured import cases
from tests.random_data import HOSTILE_NAMES, random_struct, random_tree

QUANTISED = [Quant(5), Quant(10, False, 2), Quant(9, scale=1e-7), Quant(16, exponent=5)]
QUANTISED += [Quant(40, compute=ex.i64), Quant(20, scale=0.25, compute=ex.f64)]
SPELLINGS = (
    "small_vector row_major column_major void * union struct atomic_ 128_t uint1_t qi qu @offset "
    "@size @align @bits @first_bit @big_endian @unnamed @rules @measured"
).split()


def any_type(rng, depth=3):
    """A type of any kind, whether or not it can be laid out."""
    scalar = rng.choice([*ALL_SCALARS.values(), *QUANTISED])

    def sometimes(**choices):
        return {key: rng.choice(each) for key, each in choices.items() if rng.random() < 0.15}

    def struct():
        members = []
        for name in rng.sample(["", *HOSTILE_NAMES], rng.randint(0, 4)):
            attributes = sometimes(offset=[0, 16], size=[0, 64], align=[1, 32], first_bit=[3])
            attributes |= sometimes(big_endian=[True]) | ({} if name else {"bits": 2})
            members.append(Member(name, any_type(rng, depth - 1), **attributes))
        own = sometimes(rules=["std140", *HOSTILE_NAMES], size=[0, 256], align=[8])
        return Struct(tuple(members), **own, **sometimes(union=[True], measured=[True]))

    kinds = [
        lambda: scalar,
        lambda: Vector(scalar, rng.randint(1, 9)),
        lambda: Matrix(scalar, rng.randint(1, 5), rng.randint(1, 5), rng.random() < 0.5),
        lambda: Pointer(None),
        lambda: Pointer(any_type(rng, depth - 1)),
        lambda: Array(any_type(rng, depth - 1), rng.choice([None, 0, 7, 2**63 - 1])),
        *[struct] * 4,
    ]
    return rng.choice(kinds if depth else kinds[:4])()


def nameless(type):
    """A type as JSON, which is not how it is printed, without the names of its members."""

    def strip(obj):
        if not isinstance(obj, dict):
            return obj
        for kind in {"struct", "union"} & obj.keys():
            return obj | {kind: [[strip(type), *rest] for _, type, *rest in obj[kind]]}
        return {key: strip(value) for key, value in obj.items()}

    return strip(typeir.to_json(type))


def test_every_kind_of_type_reads_back_reduced_or_not():
    seen = Counter()
    for seed in range(400):
        rng = random.Random(seed)
        block = Block.of(any_type(rng)) if seed % 4 else random_tree(rng, packed=True).types()
        for printed in (block, block.reduce()):
            read = ex.parse_types(str(printed))
            assert str(read) == str(printed)
            assert read.reduce().old_to_new == printed.reduce().old_to_new
            assert nameless(read[-1]) == nameless(block[-1])
        seen.update(word for word in SPELLINGS if word in str(block))
    assert min(seen[word] for word in SPELLINGS) >= 3, seen


@pytest.mark.parametrize("rules", ["c", "std140", "scalar"])
def test_what_is_read_back_has_the_same_layout(rules):
    types = [random_struct(random.Random(seed)) for seed in range(20)]
    types += [ex.types.from_json(case["type"]) for case in cases("structs")]
    header = "struct S { char a; int :9; short b:3; alignas(16) char c; union { int d; }; };"
    types += ex.read_types(header, "c++").values()
    compared = 0
    for type in types:
        read = ex.parse_types(str(Block.of(type).reduce()))
        try:
            rows = ex.layout(type, rules).rows
        except LayoutError:
            with pytest.raises(LayoutError):
                ex.layout(read, rules)
            continue
        compared += 1
        assert [row[3:9] for row in ex.layout(read, rules).rows] == [row[3:9] for row in rows]
    assert compared > 30


def test_taichis_own_text_reduces_as_it_did_in_taichi():
    for case in cases("type_ir"):
        if case["reduced"]:
            assert str(ex.parse_types(case["printed"]).reduce()) == case["reduced"]


def test_a_hand_written_text_may_have_names_comments_and_long_structs():
    block = ex.parse_types("""
        # A light.
        real = float32_t\r
        T7 = small_vector<real,3>  // Numbers need not be in order.
        Light = struct {
            power: real,
            position: T7,
        } @rules("std140")
    """)
    assert str(block).splitlines()[1:] == [
        "T1 = small_vector<T0, 3>",
        'T2 = struct {T0, T1} @rules("std140")',
    ]
    layout = ex.layout(block)
    assert (layout.name, layout.rules, layout.offset("position")) == ("Light", "std140", 16)


@pytest.mark.parametrize(
    ("line", "culprit", "message"),
    [
        ("T1 = flaot32_t", "flaot32_t", "did you mean `float32_t`"),
        ("T1 = array<T1, 2>", "T1", "only the lines above"),
        ("T1 = array<float32_t, 2>", "float32_t", "a line of its own"),
        ("T0 = int8_t", "T0", "already defined, on line 1"),
        ("T1 = array<T0 8>", "8", "expected `>`"),
        ("T1 = array<T0, -1>", "-1", "whole number"),
        ("T1 = array<T0, 9999999999999999999>", "array", "64 bits"),
        ("T1 = array<T0, " + "9" * 5000 + ">", "9" * 200, "whole number"),
        ("T1 = small_vector<T0, 0>", "small_vector", "at least 1"),
        ("T1 = matrix<T0, 2, 2, rows>", "rows", "`column_major` or `row_major`"),
        ("T1 = struct {T0 @ofset(4)}", "@ofset", "did you mean `@offset`"),
        ("T1 = struct {größe: T0 @align(3)}", "größe", "power of two"),
        ("T1 = struct {a: T0, a: T0}", "struct", "two members named `a`"),
        ("T1 = struct {T0} @size(4) @size(8)", "@size", "twice"),
        ('T1 = struct {T0} @rules("\\q")', '"\\q"', "not escaped"),
        ("T1 = struct {T0", "", "found the end of the text"),
        ("T1 = T0", "", "alone makes no new type"),
        ("T1 = qi99", "qi99", "1 to 64 bits"),
        ("T1 = int8_t \x1b\ud800", "?", "expected the end of the line"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_is_underlined(line, culprit, message):
    with pytest.raises(FormatError, match=re.escape(message)) as caught:
        ex.parse_types(f"T0 = float32_t\n{line}")
    assert (caught.value.line, caught.value.span.parts()[1]) == (2, culprit)
    assert "^" * max(len(culprit), 1) in str(caught.value)


def test_limits_are_stated():
    deep = "T0 = int8_t\n" + "".join(f"T{n + 1} = T{n} *\n" for n in range(200))
    wide = "T0 = int8_t\n" + "".join(f"T{n + 1} = struct {{T{n}, T{n}}}\n" for n in range(60))
    for text, message in [
        (deep, "150 deep"),
        (wide, "400,000 parts"),
        (" " * (parser.MAX_CHARACTERS + 1), "16,000,000 characters"),
        ("T0 = int8_t\n" * (parser.MAX_LINES + 1), "400,000 lines"),
        ("T0 = int8_t\nT1 = struct {" + "T0," * 500_000, "400,000 members"),
        ("# Nothing.", "no types"),
        (b"T0 = int8_t", "read from text"),
    ]:
        with pytest.raises(FormatError, match=message):
            ex.parse_types(text)


def test_a_damaged_text_is_read_or_refused_by_us():
    outcomes = Counter()
    junk = [*'<>{}(),*=:@"\\#\n -', *SPELLINGS, *HOSTILE_NAMES, "T0", "T1", "0", "9" * 30, "²"]
    for seed in range(1500):
        rng = random.Random(seed)
        pieces = re.findall(r"\w+|\W", str(Block.of(any_type(rng, 2))))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(pieces))
            pieces[at] = rng.choice(["", pieces[at] * 2, rng.choice(pieces), rng.choice(junk)])
        try:
            block = ex.parse_types("".join(pieces))
        except FormatError as error:
            assert (error.span or "no types" in error.message) and str(error).encode()
            outcomes["refused"] += 1
        else:
            assert str(ex.parse_types(str(block))) == str(block)
            if outcomes["read"] % 4 == 0:
                assert "<img" in block._repr_html_()
            outcomes["read"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 150, outcomes
