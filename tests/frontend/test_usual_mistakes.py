"""What a newcomer is told about the usual slips."""

import warnings

import numpy as np
import pytest

import explorer as ex


@pytest.mark.parametrize(
    ("statement", "warns"),
    [
        ("n += a", True),
        ("n = a", True),
        ("n /= 2", True),
        ("n *= 1.5", True),
        ("ex.atomic_max(n, a)", True),
        ("v += ex.Vector([a, a])", True),
        ("out[0] = a", True),
        ("n += int(a)", False),
        ("n = 2.0", False),
        ("m: int = a", False),
        ("n = ex.floor(a, int)", False),
        ("b += n", False),
    ],
)
def test_a_float_that_loses_its_fraction_is_warned_of_once(statement, warns):
    lines = ["n, v, b = 0, ex.Vector([0, 0]), a", statement]
    text = "def k(a: float, out: ex.types.ndarray()):\n    " + "\n    ".join(lines)
    kernel = ex.kernel(text)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        kernel(0.5, np.zeros(1, np.int32))
        ex.inspect(kernel, 0.5, np.zeros(1, np.int32))
    assert [each.lineno for each in caught if "fraction" in str(each.message)] == [3] * warns


@pytest.mark.parametrize(
    ("call", "advice"),
    [("np.sin(x[0])", "`ex.sin` for `np.sin`"), ("len(x)", "shape"), ("len(a)", "shape")],
)
def test_habits_from_numpy_get_advice(call, advice):
    kernel = ex.kernel(f"def k(x: ex.template(), a: ex.types.ndarray()):\n    x[0] = {call}")
    with pytest.raises(ex.KernelTypeError) as caught:
        kernel(ex.field(ex.f32, 2), np.zeros(2))
    assert advice in caught.value.help


def test_a_struct_field_is_called_one():
    with pytest.raises(ex.ArgumentError, match="not a struct field"):
        ex.aot.Module().add_field("s", ex.Struct.field({"a": ex.f32}, shape=2))


def test_printing_an_op_in_a_pass_shows_its_values_and_not_the_whole_source():
    seen = []

    def look(op, builder):
        seen.append(repr(op))

    kernel = ex.kernel("def k(a: float) -> float:\n    return a / 3")
    kernel.add_pass(look)
    kernel(1)
    (text,) = (each for each in seen if "kind=div" in each)
    assert "(<%a: f32>, <Const 3.0: f32>)" in text and "<k, line 2: a / 3>" in text
