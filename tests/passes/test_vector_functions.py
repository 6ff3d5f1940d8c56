"""The polynomials against NumPy's functions in a higher precision, to the manual's bounds."""

import itertools
import re
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest

import explorer as ex
from explorer.backend import jit
from explorer.ir import ops, walk
from explorer.kernels import code
from explorer.passes import run_pipeline
from explorer.passes.scalar.functions.precisions import PRECISIONS
from explorer.passes.vectorise import profit
from tests.passes import fitting
from tests.reference import Reference

TYPES = [np.float32, np.float64]
IN_NUMPY = {"asin": "arcsin", "acos": "arccos", "atan2": "arctan2", "pow": "power"}
NAMES = ["sin", "cos", "tan", "asin", "acos", "atan2", "tanh", "exp", "log", "pow"]
COUNT = 20_000


def bound(name):
    manual = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
    return float(re.search(rf"(?m)^\|[^|]*`{name}`[^|]*\| ([\d.]+) \|", manual)[1])


def oddities(type):
    info = np.finfo(type)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 3, 127, 128, 129, 2**24 + 2]
    sizes = np.array([*sizes, 1e30, info.max, np.inf, np.nan], type)
    return np.concatenate([sizes, -sizes])


def arguments(name, type, count=COUNT):
    """Any bits at all, the ranges where a formula works hardest, and each odd value or pair."""
    rng, info = np.random.default_rng(0), np.finfo(type)

    def anything():
        return np.frombuffer(rng.bytes(count * info.bits // 8), type)

    def within(size):
        return rng.uniform(-size, size, count)

    def near(centre):
        return centre * (1 + within(1) * 2.0 ** -rng.integers(1, info.nmant + 1, count))

    widest = -np.log(float(info.smallest_subnormal)) * 1.05
    odd = oddities(type)
    if name == "atan2":
        pairs = [(anything(), anything()), (within(1), within(1)), (near(1), near(-1))]
    elif name == "pow":
        bases = np.abs(anything()).astype(np.float64)
        pairs = [
            (anything(), anything()),
            (anything(), within(2)),
            (bases, within(widest) / np.log(bases)),
            (within(1) + 1, within(130)),
            (near(2**0.5), near(128) * np.sign(within(1))),
            (near(1), within(300)),
            (within(4), np.round(within(130))),
        ]
    else:
        largest = PRECISIONS[info.bits].largest_angle
        zeros = np.round(within(largest * 0.7)) * np.longdouble("1.57079632679489661923")
        parts = [anything(), within(1), within(8), within(widest), near(1), near(-0.5), odd]
        parts += [within(largest * 1.1), zeros, np.arange(count) * np.pi / 2]
        return [np.concatenate([part.astype(type) for part in parts])]
    pairs.append(tuple(np.array(list(itertools.product(odd, odd))).T))
    return [
        np.concatenate([part.astype(type) for part in side]) for side in zip(*pairs, strict=True)
    ]


def kernel_of(name):
    operands = "x[i], y[i]" if name in ("atan2", "pow") else "x[i]"
    array = "ex.types.ndarray(ndim=1)"
    return ex.kernel(
        f"def apply(out: {array}, x: {array}, y: {array}):\n"
        f"    for i in out:\n"
        f"        out[i] = ex.{name}({operands})\n"
    )


def results(kernel, given):
    out = np.zeros_like(given[0])
    kernel(out, given[0], given[-1])
    return out


def widths_of_polynomials(kernel):
    *_, last = run_pipeline(*kernel.latest, kernel.passes)
    return {op.result.lanes for op in walk(last.program.kernel.body) if op.kind is ops.MULADD}


def errors(name, given, out):
    """In ulp. A wrong sign, or a NaN or an infinity out of place, is infinitely wrong."""
    type = out.dtype.type
    higher = np.float64 if type is np.float32 else np.longdouble
    exact = getattr(np, IN_NUMPY.get(name, name))(*(each.astype(higher) for each in given))
    rounded = exact.astype(type)
    spacing = np.spacing(np.minimum(np.abs(rounded), np.finfo(type).max / 2 * 1.5))
    ulps = np.where(np.isfinite(rounded), np.abs(out - exact) / spacing, 0).astype(float)
    if np.finfo(higher).nmant == np.finfo(type).nmant:
        ulps -= 1  # This platform has nothing higher, so NumPy's own error is in there.
    is_right = (np.signbit(out) == np.signbit(rounded)) & (np.isinf(out) == np.isinf(rounded))
    is_right = np.where(np.isnan(rounded), np.isnan(out), is_right & ~np.isnan(out))
    return np.where(is_right, ulps, np.inf)


def assert_within_bound(name, given, out):
    ulps = errors(name, given, out)
    worst = ulps.argmax()
    assert ulps[worst] <= bound(name), ([each[worst] for each in given], out[worst])


@pytest.fixture(autouse=True)
def no_warnings_from_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["this processor", "without fused multiplication"])
def any_processor(request, monkeypatch):
    if request.param != "this processor":
        if not jit.host_machine().triple.startswith("x86_64"):
            pytest.skip("other processors always fuse")
        machine = jit.target_machine(jit.host_machine().triple, "x86-64-v2")
        monkeypatch.setattr(jit, "host_machine", lambda level=2: machine)
        monkeypatch.setattr(code, "_cache", OrderedDict())


def exact_cases(name, type):
    """Arguments and answers that a program may compare with `==`, or truncate."""
    if name == "pow":
        most = 2 ** (np.finfo(type).nmant + 1)
        cases = [(x, y, x**y) for x in range(-20, 21) for y in range(54) if abs(x**y) <= most]
        cases += [(2, y, 2.0**y) for y in range(-126, 128)]
        cases += [(x * x, 0.5, x) for x in range(200)] + [(1, y / 7, 1) for y in range(-50, 50)]
        return cases + [(x / 7, 1, x / 7) for x in range(-500, 500)]
    return {
        "sin": [(np.pi / 2, 1), (-np.pi / 2, -1), (1e-20, 1e-20)],
        "cos": [(0, 1), (1e-20, 1), (np.pi, -1)],
        "tan": [(1e-20, 1e-20)],
        "asin": [(1, np.pi / 2), (-1, -np.pi / 2)],
        "acos": [(1, 0), (0, np.pi / 2), (-1, np.pi)],
        "atan2": [(0, 1, 0), (1, 0, np.pi / 2), (0, -1, np.pi)],
        "tanh": [(30, 1), (-1e30, -1)],
        "exp": [(0, 1)],
        "log": [(1, 0)],
    }[name]


def in_whole_vectors(arrays):
    """So that the last numbers are in lanes too."""
    return [np.resize(each, (len(each) // 64 + 1) * 64) for each in arrays]


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", NAMES)
def test_in_lanes(name, type, any_processor):
    kernel, given = kernel_of(name), in_whole_vectors(arguments(name, type))
    out = results(kernel, given)
    assert max(widths_of_polynomials(kernel)) > 1
    assert_within_bound(name, given, out)
    if name in ("sin", "cos", "tanh"):
        assert np.nanmax(np.abs(out)) == 1
    *given, expected = in_whole_vectors(np.array(exact_cases(name, type), type).T)
    np.testing.assert_array_equal(results(kernel, given), expected)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", NAMES)
def test_one_at_a_time(name, type):
    kernel, given = kernel_of(name), arguments(name, type, COUNT // 10)
    kernel.passes = [step for step in kernel.passes if step.name != "vectorise"]
    assert_within_bound(name, given, results(kernel, given))
    assert widths_of_polynomials(kernel) == (set() if name in ("exp", "log", "pow") else {1})


@pytest.mark.parametrize("type", TYPES)
def test_without_fast_math_the_answers_are_the_librarys(type):
    def text(loop):
        return (
            "def apply(out: ex.types.ndarray(), x: ex.types.ndarray(), y: ex.types.ndarray()):\n"
            f"    {loop}\n"
            "    for i in range(out.shape[0]):\n"
            "        out[i] = ex.sin(x[i]) + ex.atan2(x[i], y[i]) + ex.exp(y[i])\n"
        )

    given = list(np.random.default_rng(0).uniform(-3, 3, (2, 1000)).astype(type))
    polynomials = results(ex.kernel(text("pass")), given)
    library = results(ex.kernel(text("ex.loop_config(serialize=True)")), given)
    ex.init(fast_math=False)
    assert (results(ex.kernel(text("pass")), given) == library).all()
    assert (polynomials != library).any()


@pytest.mark.parametrize("lanes", [4, 8, 16])  # A register of NEON, of AVX2 and of AVX-512.
@pytest.mark.parametrize("type", [ex.f32, ex.f64])
def test_under_masks_and_in_inner_loops(type, lanes, monkeypatch):
    """Lanes that are off hold zeros and negative numbers. The count leaves some over."""
    monkeypatch.setattr(profit, "width", lambda *_: lanes)
    monkeypatch.setattr(profit, "pays", lambda *_: True)
    monkeypatch.setattr(code, "_cache", OrderedDict())
    ex.init(default_fp=type)
    x = np.random.default_rng(0).uniform(-2, 2, 203).astype(type.numpy)

    @ex.kernel
    def mix(out: ex.types.ndarray(), x: ex.types.ndarray()):
        for i in x:
            total = 0.0
            if x[i] > 0:
                total = ex.log(x[i] * 4) ** 2 + x[i] ** 2.5
            elif x[i] > -1:
                total = ex.acos(x[i])
            for k in range(i % 3):
                total += ex.exp(x[i] * k) + ex.abs(ex.sin(x[i] * 2.0**30))
            out[i] = total

    out, expected = np.zeros_like(x), np.zeros_like(x)
    Reference().run(mix, expected, x)
    mix(out, x)
    assert max(widths_of_polynomials(mix)) == lanes
    np.testing.assert_allclose(out, expected, rtol=8 * np.finfo(type.numpy).eps)


@pytest.mark.parametrize("type", TYPES)
def test_the_constants_are_those_that_the_fit_gives(type):
    precision = PRECISIONS[np.finfo(type).bits]
    for name, derived in fitting.constants(type).items():
        stated = np.array(getattr(precision, name), type)
        # The points come from the platform's cosine, and the later coefficients are sensitive.
        np.testing.assert_allclose(stated, derived, rtol=0 if name in ("pi", "ln2") else 1e-3)
