import math

import numpy as np
import pytest

import explorer as ex
from explorer.aot.formulas import MODES
from tests.c_programs import braces, numbers, placed, run_c, views_of


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


FORMULAS = {
    "RELU": lambda a: np.maximum(a, 0),
    "SIGMOID": sigmoid,
    "EXP": np.exp,
    "NEGATE": np.negative,
    "ROUND": lambda a: np.copysign(np.floor(np.abs(a) + 0.5), a),
    "ABS": np.abs,
    "H_SWISH": lambda a: a * np.clip(a + 3, 0, 6) / 6,
    "LOG": np.log,
    "SILU": lambda a: a * sigmoid(a),
    "ERF": np.vectorize(math.erf, otypes=[float]),
    "SQRT": np.sqrt,
    "SIN": np.sin,
    "COS": np.cos,
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "MAX": np.maximum,
    "MIN": np.minimum,
    "LEQ": np.less_equal,
    "LT": np.less,
    "FLOOR_DIV": np.floor_divide,
    "EQ": np.equal,
    "TRUE_DIV": np.divide,
    "MOD": np.fmod,
    "FUSE_ADD_RELU": lambda a, b: np.maximum(a + b, 0),
    "FUSE_ADD_SIGMOID": lambda a, b: sigmoid(a + b),
    "FUSE_ADD_TANH": lambda a, b: np.tanh(a + b),
    "FUSE_MUL_ADD3": lambda a, b, c: a * b + c,
    "FUSE_MUL_ADD4": lambda a, b, c, d: a * b + c * d,
}
SHAPES = [(), (37,), (3, 19), (2, 1, 5), (2, 3, 2, 9)]


def agree(op, inputs, tolerance):
    with np.errstate(all="ignore"):
        expected = FORMULAS[op.mode](*(each.astype(float) for each in inputs))
    result = op(*inputs)
    assert (result.shape, result.dtype) == (np.shape(expected), op.dtype.numpy)
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


def quarters(rng, shape, dtype):
    """Quarters make ties, halves and zeros common."""
    return np.array(rng.integers(-20, 21, shape) / 4, dtype)


def test_every_mode_has_a_formula():
    assert list(FORMULAS) == list(MODES)


@pytest.mark.parametrize("mode", FORMULAS)
def test_modes_match_numpy_on_every_rank(mode):
    rng = np.random.default_rng(6)
    for shape in SHAPES:
        op = ex.elementwise(mode, ex.f32, ndim=len(shape))
        for each in [shape, (0, *shape[1:]), (*shape[:-1], 0)] if shape else [shape] * 8:
            agree(op, [quarters(rng, each, np.float32) for _ in range(MODES[mode].operands)], 2e-6)


@pytest.mark.parametrize("mode", FORMULAS)
def test_modes_match_numpy_in_other_types(mode):
    rng, operands = np.random.default_rng(7), range(MODES[mode].operands)
    inputs = [rng.uniform(-7, 7, 500) for _ in operands]
    for number, each in enumerate(inputs):
        each[number] = np.nan
    agree(ex.elementwise(mode, ex.f64), inputs, 2e-14)
    agree(ex.elementwise(mode, ex.f16), [quarters(rng, 50, np.float16) for _ in operands], 1e-3)
    for dtype in (ex.i8, ex.u64) if MODES[mode].on_integers else ():
        inputs = [rng.integers(dtype.min, dtype.max, 99, dtype.numpy) | 1 for _ in operands]
        assert (ex.elementwise(mode, dtype)(*inputs) == FORMULAS[mode](*inputs)).all()


@pytest.mark.parametrize(("dtype", "tolerance"), [(ex.f32, 5e-7), (ex.f64, 4e-15)])
def test_erf_is_accurate_everywhere(dtype, tolerance):
    x = np.array([*np.linspace(-7, 7, 5001), 1e-30, 1e30, np.inf, -np.inf, np.nan], dtype.numpy)
    np.testing.assert_allclose(ex.elementwise("ERF", dtype)(x), FORMULAS["ERF"](x), rtol=tolerance)


def test_inputs_broadcast_and_may_overlap_the_output():
    op, x = ex.elementwise("FUSE_MUL_ADD3", ex.i32, ndim=3), np.arange(6, dtype=np.int32)
    assert (op(x[:, None], x[::-2], 7) == x[:, None] * x[::-2] + 7).all()
    assert op(x[::-1], 2, x, out=x) is x
    assert x.tolist() == [10, 9, 8, 7, 6, 5]


def test_an_operator_is_an_ordinary_kernel():
    op, x = ex.elementwise("RELU", ex.f32, ndim=2), np.zeros((2, 2), np.float32)
    assert op.symbol == "elementwise_RELU_f32_2d"
    assert "select" in ex.inspect(op.kernel, x, x).llvm
    assert op.symbol in repr(op) and "def relu" in op._repr_html_()


def test_mistakes_are_named():
    add, x = ex.elementwise("ADD", ex.f32), np.zeros(3, np.float32)
    for mistake, cause in [
        (lambda: ex.elementwise("GELU", ex.f32), "the modes are RELU, SIGMOID"),
        (lambda: ex.elementwise("EXP", ex.i32), "it takes f16, f32, f64"),
        (lambda: ex.elementwise("ADD", "text"), "it takes i8, u8"),
        (lambda: ex.elementwise("ADD", ex.f32, ndim=8), "from 0 to 7"),
        (lambda: add(x), "takes 2 inputs"),
        (lambda: add(x, x[:2]), "cannot be broadcast"),
        (lambda: add(x, x[None]), "ndim=2"),
        (lambda: add(x, np.zeros(3)), "must hold f32"),
        (lambda: add(x, x, out=x[:1]), "`out` has shape"),
    ]:
        with pytest.raises(ex.ArgumentError, match=cause):
            mistake()


def test_the_c_wrappers_match_numpy_and_check_their_tensors(tmp_path):
    kinds = [("RELU", ex.f32, 2), ("SUB", ex.f32, 3), ("MOD", ex.i32, 0)]
    relu, sub, mod = (ex.elementwise(*kind) for kind in kinds)
    folders = [op.save(tmp_path / op.mode) for op in (relu, sub, mod)]
    assert (folders[0] / f"{relu.symbol}_wrapper.c").read_text() == relu.c_source
    base = np.arange(48, dtype=np.float32) % 7 - 3

    def tensor(view):
        offset, strides = placed(view, base)
        axes = f"{view.ndim}, {braces(view.shape)}, {braces(strides)}"
        return f"&(explorer_tensor){{x + {offset}, {axes}}}"

    calls, expected = [], []
    for view in views_of(base).values():
        for op, inputs in (
            (relu, [view]),
            (sub, [view, base[9:13]]),
            (sub, [base[:3, None], view]),
        ):
            expected.append(FORMULAS[op.mode](*inputs).T.ravel())
            listed = f"(explorer_tensor *[]){braces(map(tensor, inputs))}, {len(inputs)}"
            calls.append(f"CHECK(!{op.symbol}({listed}, outputs, 1)) SHOW(y, 12)")
    includes = "".join(f'#include "{op.symbol}_wrapper.h"\n' for op in (relu, sub, mod))
    source = f"""{includes}#include "{relu.symbol}.h"
    #define RELU {relu.symbol}
    int main(void) {{
      float x[] = {braces(base)}, y[12];
      explorer_tensor out = {{y, 2, {{3, 4}}, {{1, 3}}}}, *outputs[] = {{&out}};
      {" ".join(calls)}
      explorer_tensor in = {{x, 2, {{3, 5}}, {{5, 1}}}}, *inputs[] = {{&in}}, *none[] = {{NULL}};
      CHECK(RELU(inputs, 1, outputs, 1) == EXPLORER_WRONG_SHAPE)
      CHECK(RELU(inputs, 2, outputs, 1) == EXPLORER_WRONG_COUNT)
      CHECK(RELU(NULL, 1, outputs, 1) == EXPLORER_NULL_POINTER)
      CHECK(RELU(inputs, 1, none, 1) == EXPLORER_NULL_POINTER)
      in.data = NULL, in.dims[1] = 4;
      CHECK(RELU(inputs, 1, outputs, 1) == EXPLORER_NULL_POINTER)
      in.dims[0] = out.dims[0] = 0;
      CHECK(RELU(inputs, 1, outputs, 1) == EXPLORER_SUCCESS)
      out.ndim = 3;
      CHECK(RELU(inputs, 1, outputs, 1) == EXPLORER_WRONG_SHAPE)

      int32_t n[] = {{-7, 4, 0}};
      explorer_tensor a = {{n, 0, {{0}}, {{0}}}}, b = a, *ab[] = {{&a, &b}};
      b.data = n + 1;
      CHECK({mod.symbol}(ab, 2, ab, 1) == EXPLORER_SUCCESS && n[0] == -3)
      b.data = n + 2;
      CHECK({mod.symbol}(ab, 2, ab, 1) == EXPLORER_KERNEL_FAILED)

      memref_f32_2d row = {{NULL, x, 3, {{1, 4}}, {{99, 1}}}};
      memref_f32_2d all = {{NULL, y, 0, {{3, 4}}, {{4, 1}}}};
      _mlir_ciface_{relu.symbol}(&row, &all);
      SHOW(y, 12)
      row.sizes[0] = 4;
      _mlir_ciface_{relu.symbol}(&row, &all);
      CHECK(strstr({relu.symbol}_message(), "does not have the shape of `out`"))
    }}"""
    lines = run_c(source, *folders)
    assert np.array_equal([numbers(line) for line in lines], [*expected, [0, 1, 2, 3] * 3])
