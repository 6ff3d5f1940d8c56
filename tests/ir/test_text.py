"""The text form: what it holds, how it may be saved, and what is said of its mistakes."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

import explorer as ex
from explorer.ir import Builder, Function, Program, Value, const, ops, parse_program, print_program
from explorer.typeir import SCALARS
from tests.handwritten.stages import round_trip, stages_of

TEXT = """\
field x[8]: f32

kernel scale(%factor: f32) -> i32:
  parallel for %i in x:
    %big: u1 = gt %i, 2
    if %big:
      %old: f32 = read x[%i]
      %new: f32 = mul %old, %factor
      write x[%i], %new
  return 0"""


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("  ", "\t"),
        TEXT.replace("  ", "    "),
        TEXT.replace(" ", "\xa0"),
        TEXT.replace(", ", ",").replace(": ", ":").replace(" = ", "="),
        "\ufeff" + TEXT.replace("\n", "  \n") + "\n\n",
        "\n" + textwrap.indent(TEXT, "\t  ") + "\n   ",
        textwrap.indent(TEXT, "    ").lstrip(),
        TEXT.replace("\n", "  # a note\n# and another\n\n"),
    ],
)
def test_text_reads_the_same_however_it_was_saved(saved):
    assert print_program(parse_program(saved)) == TEXT


@pytest.mark.parametrize(
    ("old", "new", "culprit", "problem", "remedy"),
    [
        ("%old, %f", "%olde, %f", "%olde", "no value `%olde`", "did you mean `%old`"),
        ("return 0", "return %i", "%i", "region that has ended", "`yield` it"),
        ("%new: f32", "%old: f32", "%old", "already defined", "name of its own"),
        ("mul", "mull", "mull", "no op `mull`", "did you mean `mul`"),
        ("%new: f32", "%new: f33", "f33", "no type `f33`", "`f32`"),
        ("%new: f32", "%new", "=", "`:` is needed", "`%new: i32`"),
        ("%old, %factor", "%old, %i", "%new: f32 = mul %old, %i", "(f32, i32)", "`cast` converts"),
        ("%i, 2", "%i, 2.5", "2.5", "is no i32", "whole number"),
        ("%i, 2", "%i, 3000000000", "3000000000", "is no i32", "to 2147483647"),
        ("read x[%i]", "read x[%i, 0]", "x", "1 axis but is given 2 indices", "each axis"),
        ("read x[", "read y[", "y", "no field, node or array `y`", "`field y[8]: f32`"),
        ("%old, %factor", "old, %factor", "old", "a value or a number", "starts with `%`"),
        ("      %new", "       %new", "%new", "not indented like", "column 7"),
        ("    if", "   if", "if", "not indented like", "column 5"),
        ("  return", "return", "return", "a declaration", "indent ops"),
        ("  return", "  yield", "yield", "`return` is needed", "no jumps"),
        (" -> i32", "", "return 0", "returns i32, but its head says nothing", "`-> i32:`"),
        ("%big:\n", "%big:  {rare}\n", "rare", "no attribute `rare`", "`rarely`"),
        ("= mul", "= atomic mul", "atomic", "cannot be atomic", "remove"),
        ("write x[%i], %new", "print 'é'", "'", "double quotes", "double quote"),
        ("write x[%i], %new", 'print "é", %né', "%né", "no value", "earlier line"),
        ("write x[%i], %new", "call f", "call f", "no func `f`", "`func f():`"),
    ],
)
def test_a_mistake_is_underlined_with_a_remedy(old, new, culprit, problem, remedy):
    assert TEXT.count(old) == 1
    with pytest.raises(ex.CompileError) as raised:
        parse_program(TEXT.replace(old, new))
    error = raised.value
    assert error.span.parts()[1] == culprit
    assert problem in error.message and remedy in error.help


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "0 kernels"),
        (b"kernel f():", "from a string"),
        ("kernel f():\n" + "  pass\n" * 60_000, "up to 50,000 lines"),
        ("kernel f():\n" + "".join(" " * n + "if true:\n" for n in range(1, 900)), "120 deep"),
        ("kernel f() -> i32:\n  return " + "9" * 10_000, "is no i32"),
        ("kernel f():\n  print " + '"\\' * 100_000, "double quote"),
    ],
    ids=range(6),
)
def test_text_past_a_limit_is_refused(text, said):
    with pytest.raises(ex.ExplorerError, match=said):
        parse_program(text)


def test_every_constant_reads_back_with_its_type():
    floats = [0.1, -0.0, 7.038531e-26, 5e-324, 1e308, 65504.0, 2.0**24, np.inf, -np.inf, np.nan]
    b, made = Builder(), 0
    for type in SCALARS.values():
        for number in floats if type.name[0] == "f" else [type.min, type.max, 1]:
            for value in number, (number, number), (number, 0, number):
                constant = const(value, type)
                b.op(ops.ADD, constant, constant), b.op(ops.EQ, constant, constant)
                b.value(ops.CAST, [constant], ex.f64, lanes=constant.lanes)
                made += 1
    text = round_trip(Program(Function("constants", b.region([], None)._replace(ops=tuple(b.ops)))))
    assert text.count("cast") == made and "f64 = add 0.1, 0.1" in text and "cast 0.1:f64" in text


NAMES = [
    "p.x[0]",
    "größe",
    "数",
    "x",
    "x",
    "x'1",
    "in",
    "true",
    "3",
    'a "b" \\ #c\n\t\u2028',
    "qi5",
]


def test_any_name_reads_back():
    fields = [ex.field(ex.i32, shape=2, name=name) for name in NAMES]
    odd = NAMES[-2] + "{}"

    @ex.kernel
    def é(größe: ex.i32):
        for each in ex.static(fields):
            each[größe] += 1
        assert größe < 5, odd
        print(odd, f"{größe:>4}")

    stages = stages_of(é)[1]
    assert len(stages["front end"].symbols) == len(NAMES)
    for program in stages.values():
        round_trip(program)
    b = Builder()
    body = b.region([Value(ex.i32, name) for name in NAMES], lambda *values: values)
    round_trip(Program(Function(odd, body)))


def test_the_flag_that_keeps_an_update_from_being_atomic_is_shown():
    x = ex.field(ex.i32, shape=8)

    @ex.kernel
    def count():
        for i in x:
            x[i] += 1

    assert "exclusive update add x[%i], 1" in ex.inspect(count).stage("relax_atomics").text


def test_the_manual_names_every_op():
    manual = (Path(__file__).parents[2] / "docs" / "ir.md").read_text(encoding="utf-8")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", manual))))
    assert set(ops.TABLE) - named == {"each"}  # It is written `for`.


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("%s: i32 = for %i in 0..%n with %t = 0:\n    %u: i32 = add %t, %i", "yields nothing"),
        ("%s: i32 = phi %n, 1", "no `phi`"),
        ("%s: i32 = add %n 1", "commas"),
    ],
)
def test_a_learners_slips_are_named(body, said):
    with pytest.raises(ex.CompileError, match=said):
        parse_program(f"kernel f(%n: i32) -> i32:\n  {body}\n  return %s")


@pytest.mark.parametrize("bits", [0x7FC00000, 0xFFC00000, 0x7FC12345, 0xFFFFFFFF])
def test_the_bits_of_a_nan_survive_being_constant(bits):
    stored = ex.field(ex.f32, 2)

    @ex.kernel
    def store():
        stored[0] = ex.bit_cast(ex.u32(bits), ex.f32)
        through_a_variable = ex.u32(bits)
        stored[1] = ex.bit_cast(through_a_variable, ex.f32)

    store()
    assert stored.to_numpy().view(np.uint32).tolist() == [bits, bits]
    assert np.float32(const(-np.nan, ex.f32).value).view(np.uint32) == 0x7FC00000
