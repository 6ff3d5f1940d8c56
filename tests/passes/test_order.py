"""Loops whose iterations meet give the answer of a plain Python loop, and say so once."""

import types
import warnings

import numpy as np
import pytest

import explorer as ex
from explorer.language.source import run_text
from explorer.passes import PIPELINE

N = 200_000  # Long enough to be shared between threads.


def loop_kernel(head, body, **names):
    source = f"def k(n: ex.i32, p: ex.i32):\n    s = 0\n    {head}\n        {body}\n    out[0] = s"
    scope = {"ex": ex, **names}
    run_text(f"@ex.kernel\n{source}", scope)
    return scope["k"], source


def run_both(head, body, shape):
    """The kernel, its warnings, and whether it agrees with the same text run by Python."""
    rng = np.random.default_rng(0)
    data = {name: rng.integers(0, 5, shape, np.int32) for name in ("x", "y")}
    data |= {"link": rng.integers(0, shape[0], shape[0], np.int32), "out": np.zeros(1, np.int32)}
    fields = {name: ex.field(ex.i32, array.shape) for name, array in data.items()}
    for name, field in fields.items():
        field.from_numpy(data[name])
    kernel, source = loop_kernel(head, body, **fields)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel(shape[0], 1)
    plain = {"ex": types.SimpleNamespace(i32=int, ndrange=ex.ndrange), **data}
    exec(source, plain)
    with np.errstate(over="ignore"):
        plain["k"](shape[0], 1)
    for name, field in fields.items():
        np.testing.assert_array_equal(field.to_numpy(), data[name], name)
    return ex.inspect(kernel).loops[0], [str(each.message) for each in caught]


LINE, GRID = (N,), (400, 300)
DEPENDENT = [
    ("for i in range(1, n):", "x[i] = x[i - 1] + 1", LINE),
    ("for i in range(n - 1):", "x[i] = x[i + 1] + 1", LINE),
    (f"for i in range(1000, {N}):", "x[i] = x[i - 1000] + 1", LINE),
    ("for i in range(n):", "if i > 0: x[i] += x[i - 1]", LINE),
    ("for i in range(n):", "if i == 0: continue\n        x[i] += x[i - 1]", LINE),
    ("for i in range(n):", "x[i] = x[max(i - 1, 0)] + 1", LINE),
    ("for i in range(n):", "x[i] = x[(i - 1) % n] + 1", LINE),
    ("for i in range(n):", "x[i] = x[n - 1 - i] + 1", LINE),
    ("for i in range(n):", "x[i] = x[i] - x[0] + 1", LINE),
    ("for i in range(n - 2):", "x[i + p] = x[i + p - 1] + 1", LINE),
    ("for i in range(n):", "x[0] = x[0] + y[i]", LINE),
    ("for i in range(n):", "x[0] += 1; y[i] = x[0]", LINE),
    ("for i in range(n):", "s = s + y[i]", LINE),
    ("for i in range(n):", "s += y[i]; x[i] = s", LINE),
    ("for i, j in ex.ndrange((1, n), 300):", "x[i, j] += x[i - 1, j]", GRID),
    ("for i, j in ex.ndrange(n, (1, 300)):", "x[i, j] += x[i, j - 1]", GRID),
    ("for i in range(n):", "for j in range(i): x[i, 0] += x[j, 0] % 3", GRID),
]


@pytest.mark.parametrize(("head", "body", "shape"), DEPENDENT)
def test_a_dependent_loop_runs_in_order_with_one_warning(head, body, shape):
    ex.init(cpu_max_num_threads=2)
    loop, warned = run_both(head, body, shape)
    assert len(warned) == 1 and "runs in order" in warned[0]
    assert not loop.parallel and not loop.vectorised and "depend on one another" in loop.verdict


INDEPENDENT = [
    ("for i in range(n):", "x[i] = 2 * x[i] + y[i]", LINE),
    ("for i in range(n):", "x[n - 1 - i] = x[n - 1 - i] + 1", LINE),
    ("for i in range(n // 2):", "x[2 * i] = x[2 * i + 1] * y[i] + y[i] * y[i] - 3", LINE),
    (f"for i in range({N // 2}):", f"x[i] = x[i + {N // 2}] + 1", LINE),
    ("for i in range(n):", "if i > 0: x[i] = x[0] + i", LINE),
    ("for i in range(n):", "s += x[i]; x[i] = 0", LINE),
    ("for i in range(n):", "if x[i] > 2: y[0] = 1\n        if x[i] < 1: y[0] = 1", LINE),
    ("for j in range(1, 299):", "x[p + 1, j] = x[p, j - 1] + x[p, j + 1]", GRID),
    ("for j in range(1, 299):", "x[1 - p, j] = x[p, j - 1] + x[p, j + 1]", GRID),
    ("for i, j in ex.ndrange(n, 300):", "x[i, j] = x[i, j] * y[i, j]", GRID),
    (
        "for i, j in ex.ndrange((1, n - 1), (1, 299)):",
        "if (i + j) % 2 == p: x[i, j] = x[i - 1, j] + x[i, j - 1] + x[i, j + 1]",
        GRID,
    ),
]


@pytest.mark.parametrize(("head", "body", "shape"), INDEPENDENT)
def test_an_independent_loop_keeps_its_threads_and_lanes(head, body, shape):
    ex.init(cpu_max_num_threads=2)
    loop, warned = run_both(head, body, shape)
    assert not warned and loop.parallel
    assert loop.vectorised or "too far apart" in loop.verdict, loop.verdict


UNKNOWN = [
    ("for i in range(n):", "x[i] = x[link[i]] + 1", LINE),
    ("for i in range(n):", "x[link[i]] = x[link[i]] * 3 + 1", LINE),
    ("for i in range(1, n):", "if y[i] > 0: x[i] = x[i - 1] + 1", LINE),
    ("for i in range(1, n):", "x[i] = x[i - p] + 1", LINE),
    ("for i in range(n):", "x[link[i] % 9] = i; x[y[i]] = -i", LINE),
    ("for i in range(n // 2):", "x[i], x[n - 1 - i] = x[n - 1 - i], x[i]", LINE),
]


@pytest.mark.parametrize(("head", "body", "shape"), UNKNOWN)
def test_a_loop_that_may_be_dependent_keeps_its_order_on_one_thread(head, body, shape):
    ex.init(cpu_max_num_threads=1)
    loop, warned = run_both(head, body, shape)
    assert not warned and loop.parallel
    assert not loop.vectorised and "may touch one element" in loop.verdict


def test_the_warning_shows_both_accesses_once_and_a_trace_still_finds_the_race():
    x, count = ex.field(ex.i32, 500), ex.field(ex.i32, ())

    @ex.kernel
    def run(step: ex.template()):
        for i in range(1, 500):
            x[i] = x[i - 1] + step
        for _ in range(100):
            count[None] = count[None] + 1

    with pytest.warns(UserWarning) as caught:
        run(2)
        run(1)
    assert (x[499], count[None]) == (499, 200)
    first, second = (str(each.message).splitlines() for each in caught)
    assert "writes" in first[1] and "reads" in first[4] and "`count`" in second[0]
    marked = [
        "".join(c for c, mark in zip(text, carets, strict=False) if mark == "^")
        for text, carets in (first[2:4], first[5:7])
    ]
    assert marked == ["x[i]", "x[i - 1]"]
    assert {race.write.field for race in ex.trace(run, 1).races} == {"x", "count"}


@pytest.mark.filterwarnings("ignore:.*runs in order")
def test_the_order_is_kept_with_only_the_required_passes():
    ex.init(cpu_max_num_threads=2)
    x = ex.field(ex.i32, N)

    @ex.kernel
    def scan():
        for i in x:
            before = i - 1
            if before >= 0:
                x[i] = x[before] + 1

    scan.passes = [step for step in PIPELINE if step.required]
    assert not ex.inspect(scan).loops[0].parallel
    scan()
    assert x[N - 1] == N - 1


def test_a_read_that_feeds_nothing_is_no_dependence(recwarn):
    v = ex.Vector.field(2, ex.f32, 64)

    @ex.kernel
    def shift():
        for i in range(1, 64):
            before = v[i - 1]
            v[i].x = before.y

    shift()
    assert not recwarn


def sliding(a):
    return np.lib.stride_tricks.as_strided(a, (N // 2,), (0,))


@pytest.mark.filterwarnings("ignore:.*runs in order")
@pytest.mark.parametrize(
    ("views", "is_parallel"),
    [
        (lambda a: (a[:-1], a[1:]), False),
        (lambda a: (a[1:], a[:-1]), False),
        (lambda a: (a[::-1], a), False),
        (lambda a: (np.ones(N // 2, np.int32), sliding(a)), False),
        (lambda a: (a, a), True),
        (lambda a: (a[::2], a[1::2]), True),
        (lambda a: (a[: N // 2], a[N // 2 :]), True),
    ],
)
def test_arrays_that_overlap_are_found_at_launch(views, is_parallel):
    ex.init(cpu_max_num_threads=2)

    def add(source, result):
        for i in range(result.shape[0]):
            result[i] = result[i] // 2 + source[i] + 1

    @ex.kernel
    def kernel(source: ex.types.ndarray(), result: ex.types.ndarray()):
        for i in range(result.shape[0]):
            result[i] = result[i] // 2 + source[i] + 1

    ours, theirs = np.arange(N, dtype=np.int32) % 7, np.arange(N, dtype=np.int32) % 7
    kernel(*(view.copy() for view in views(ours)))  # What is compiled for these must not be used.
    kernel(*views(ours))
    with np.errstate(over="ignore"):
        add(*views(theirs))
    np.testing.assert_array_equal(ours, theirs)
    assert ex.inspect(kernel, *views(ours)).loops[0].parallel == is_parallel


def test_one_array_passed_twice_is_seen_to_be_one():
    @ex.kernel
    def carry(source: ex.types.ndarray(), result: ex.types.ndarray()):
        for i in range(1, result.shape[0]):
            result[i] = source[i - 1] + 1

    a = np.zeros(500, np.int32)
    assert ex.inspect(carry, a, a.copy()).loops[0].vectorised
    with pytest.warns(UserWarning, match="runs in order"):
        carry(a, a)
    assert a[499] == 499


@pytest.mark.parametrize(
    "between",
    [
        "n = by_while()",
        "n = by_for()",
        "n = 10000\n    while n < 0: n += 1",
        "n = 9999\n    if n > 0:\n        for _ in range(1): n += 1",
    ],
)
def test_serialize_reaches_its_loop_and_no_other(between):
    scope = {"ex": ex, "x": (x := ex.field(ex.i32, 10000))}
    run_text(
        f"""
@ex.func
def by_while():
    n = 1
    while n < 10000:
        n *= 10
    return n
@ex.func
def by_for():
    n = 1
    for _ in range(4):
        n *= 10
    return n
@ex.kernel
def scan():
    ex.loop_config(serialize=True)
    {between}
    for i in range(1, n):
        x[i] = x[i - 1] + 1
        if i == 9000:
            break
    for i in x:
        ex.loop_config(serialize=True)
        for _ in range(2):
            x[i] += 1
    for i in x:
        x[i] -= 2
""",
        scope,
    )
    scope["scan"]()
    assert (x[9000], x[9001]) == (9000, 0)
    over_x = [loop for loop in ex.inspect(scope["scan"]).loops if loop.text == "for i in x:"]
    assert [loop.parallel for loop in over_x] == [True, True]
