"""Each op's machine code gives what its row in the op table says, on awkward operands too."""

import itertools
import math
import struct

import numpy as np
import pytest

import explorer as ex
from explorer.backend.emit import STATEMENTS, emit_module
from explorer.backend.interface import CONTEXT_WORDS
from explorer.ir import PTR, ArrayAxis, ArraySymbol, Builder, Function, Loop, Memory, Program, ops
from explorer.ir.arithmetic import fit
from explorer.ir.attributes import ARRAYS
from explorer.kernels.code import compile_program
from explorer.kernels.launch import Launch
from explorer.passes import PIPELINE, Target, run_pipeline
from explorer.typeir import SCALARS, Float
from explorer.typeir.scalars import i64, u1

LOWERED_AWAY = {*ops.LOGICAL, *ops.ON_BITS, ops.EACH, ops.RANDOM}
ON_INTEGERS = "add sub mul min max quot rem floordiv mod and or xor shl shr lt le gt ge eq ne"
ON_ONE_INTEGER = "neg abs not popcnt clz ctz"
ON_FLOATS = "add sub mul div rem lt le gt ge eq ne"
ON_ONE_FLOAT = "neg abs sqrt floor ceil round"


def test_every_op_has_a_lowering():
    assert set(STATEMENTS) == set(ops.TABLE.values()) - LOWERED_AWAY


def awkward(type):
    if isinstance(type, Float):
        numbers = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -7.25, 0.49999997, 255.9, -129.5, 3e10, -3e19]
        return [fit(n, type) for n in (*numbers, 2.0**31, math.inf, -math.inf, math.nan)]
    return [
        fit(n, type)
        for n in (0, 1, -1, 2, -2, 3, 7, -7, 8, 33, 64, 100, 200, 70_000, type.min, type.max)
    ]


def run(type, lanes, compute):
    """Compile `compute(builder, a, b)` as it is, and run it on every pair of awkward numbers."""
    pairs = list(itertools.product(awkward(type), repeat=2))
    given = np.array(pairs, type.numpy).T.copy()
    symbols = [ArraySymbol(n, "array", type, 1, (), True) for n in range(2)]
    b, made = Builder(), []

    def address(array, row, index, of):
        offset = b.plus(
            b.times(b.cast(index, i64), of.width), row * len(pairs) * (8 if array else of.width)
        )
        return b.value(ops.DATA, (), PTR, ArrayAxis(symbols[array])), offset

    def body(index):
        memory = Memory("array", ARRAYS, 1)
        a, c = (
            b.value(ops.LOAD, address(0, n, index, type), type, memory, lanes) for n in range(2)
        )
        made.extend(compute(b, a, c))
        for row, value in enumerate(made):
            b.emit(ops.STORE, (*address(1, row, index, value.type), value), (), memory)

    region = b.region((), lambda: b.loop(0, len(pairs), body, attr=Loop(lanes=lanes)))
    program = Program(Function("ops", region), arrays=tuple(symbols))
    executable, _ = compile_program(program, Target(fast_math=False), PIPELINE[-1:])
    launch, out = Launch(executable, []), np.zeros((len(made), len(pairs) * 8), np.uint8)
    assert launch.enter(launch.pack(given.ctypes.data, 0, 0, out.ctypes.data, 0, 0)) is None
    definitions = {op.result: op for op in region.ops[0].regions[0].ops if op.results}
    for row, value in zip(out, made, strict=True):
        op = definitions[value]
        inputs = [pair[: len(op.operands)] for pair in pairs]
        expected = [fit(op.kind.evaluate(type, value.type, *each), value.type) for each in inputs]
        got = row.view(value.type.numpy)[: len(pairs)]
        np.testing.assert_array_equal(
            got, np.array(expected, value.type.numpy), f"{op.kind} {value.type}"
        )


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("name", [name for name in SCALARS if name != "u1"])
def test_arithmetic_and_casts_match_the_table(name, lanes):
    type = SCALARS[name]
    binary, unary = (
        (ON_FLOATS, ON_ONE_FLOAT) if isinstance(type, Float) else (ON_INTEGERS, ON_ONE_INTEGER)
    )

    def compute(b, left, right):
        return [
            *(b.op(ops.TABLE[each], left, right) for each in binary.split()),
            *(b.op(ops.TABLE[each], left) for each in unary.split()),
            *(b.cast(left, other) for other in SCALARS.values() if other is not type),
        ]

    run(type, lanes, compute)


def test_the_table_agrees_with_python_and_c():
    i32, f32 = SCALARS["i32"], SCALARS["f32"]

    def value(kind, *operands, source=i32, result=i32):
        return fit(kind.evaluate(source, result, *operands), result)

    assert [value(kind, -7, 2) for kind in (ops.FLOORDIV, ops.MOD, ops.QUOT, ops.REM)] == [
        -4,
        1,
        -3,
        -1,
    ]
    assert value(ops.FLOORDIV, i32.min, -1) == i32.min
    assert value(ops.SHL, 1, 33) == 2
    casts = [value(ops.CAST, x, source=f32) for x in (-2.9, 3e10, -math.inf, math.nan)]
    assert casts == [-2, i32.max, i32.min, 0]
    assert value(ops.CAST, 2, result=u1) == 1
    assert fit(0.1, f32) == struct.unpack("f", struct.pack("f", 0.1))[0] == float(np.float32(0.1))


def test_code_holds_no_address_and_names_no_host_symbol():
    x = ex.field(ex.f32)
    ex.root.pointer(ex.i, 4).dense(ex.i, 4).place(x)

    @ex.kernel
    def memset(n: ex.i32):
        for i in range(n):
            x[i] = ex.random()
            print(i)

    memset(1)
    *_, last = run_pipeline(*memset.plan())
    text = emit_module(last.program).text
    assert "inttoptr" not in text
    assert all("@llvm." in line for line in text.splitlines() if line.startswith("declare"))
    assert "define i32 @memset.kernel(ptr %context, ptr %args)" in text
    assert CONTEXT_WORDS == 82, "the context is part of the saved format"


def test_a_huge_kernel_is_compiled_without_optimising_and_is_still_right(monkeypatch):
    monkeypatch.setattr("explorer.backend.emit.LONGEST_OPTIMISED", 100)
    x = ex.field(ex.i32, shape=40)

    @ex.kernel
    def unrolled():
        for i in x:
            for k in ex.static(range(200)):
                if k < i * i:
                    x[i] += k

    unrolled()
    *_, last = run_pipeline(*unrolled.latest)
    assert "optnone" in emit_module(last.program).text
    assert x.to_numpy().tolist() == [sum(range(min(i * i, 200))) for i in range(40)]
