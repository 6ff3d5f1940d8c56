"""`check` on steps as people write them."""

import math

import numpy as np
import pytest

import explorer as ex
from explorer.tracing import search, steps_of, traces
from tests.widgets.test_workbench import do

pytestmark = pytest.mark.filterwarnings("ignore:.*runs in order")


def line_of(kernel, text):
    source = kernel.text.source
    return next(n for n, line in enumerate(source.lines, source.first_line) if text in line)


def test_a_race_in_a_last_small_kernel_is_found_past_the_cut_and_opens_there(monkeypatch):
    monkeypatch.setattr(traces, "_BEFORE_A_FINDING", 100)
    big, small = ex.field(ex.f32, 1 << 17), ex.field(ex.f32, 8)

    @ex.kernel
    def bulk():
        for i in big:
            big[i] = big[i] * 0.5

    @ex.kernel
    def racy():
        for i in range(1, 8):
            small[i] = small[i - 1] + 1

    def step():
        bulk()
        racy()

    trace, found = ex.trace(step, limit=1000), ex.check(step)
    small.fill(50)  # The timeline has the values that the step had.
    for (race,) in (trace.races, found.races):
        assert (race.write.step, race.other.step) == ((2 << 17) + 1, (2 << 17) + 2)
        assert (race.cells, race.write.after, race.other.launch) == (6, 1, 1)
        html = race.timeline().html_of("trace")
        assert "launch 2, racy" in html and "#262,146 / 262,157" in html and "0.0 → 1.0" in html
    timeline = trace.timeline()
    timeline.act("trace", "visit", number=0)
    assert "launch 2, racy" in timeline.html_of("trace")


def test_cells_are_counted_once_over_launches_steps_and_components():
    m = ex.Vector.field(3, ex.f32, (6, 6))

    @ex.kernel
    def flip():
        for i, j in m:
            m[j, i] = m[i, j] + 1

    assert [race.cells for race in ex.trace(lambda: (flip(), flip())).races] == [30]
    assert [race.cells for race in ex.check(flip, steps=3).races] == [30]


def test_every_pair_of_lines_is_listed_and_updates_race_only_if_they_do_not_commute():
    x = ex.field(ex.i32, 4)

    @ex.kernel
    def step():
        for i in range(9):
            x[0] += 1
            x[0] -= i
            x[0] *= 2
            ex.atomic_max(x[1], i)
            x[2] = x[1]

    add, sub, mul, most, copy = (line_of(step, t) for t in ("+=", "-=", "*=", "max", "x[2]"))
    pairs = [{race.write.line, race.other.line} for race in ex.check(step).races]
    assert sorted(map(sorted, pairs)) == [[add, mul], [sub, mul], [most, copy], [copy]]


def test_more_lines_than_a_mask_has_bits():
    x = ex.field(ex.i32, 100)
    body = "".join(f"        x[i + {40 if n == 39 else 0}] = {n}\n" for n in range(40))
    step = ex.kernel(f"def step(x: ex.template()):\n    for i in range(50):\n{body}")
    assert [race.cells for race in ex.check(step, x).races] == [10] * 39


def test_a_race_in_a_vast_sparse_field_and_between_views_of_other_widths():
    x = ex.field(ex.i32)
    ex.root.pointer(ex.ijk, 32).pointer(ex.ijk, 32).dense(ex.ijk, 4).place(x, offset=(-9, 0, -2048))

    @ex.kernel
    def scatter():
        for n in range(3000):
            x[n % 1000 * 4 - 9, n % 1000, -(n % 1000)] = n

    @ex.kernel
    def mixed(words: ex.types.ndarray(), bytes: ex.types.ndarray()):
        for i in range(3):
            words[i] = bytes[4 * i + 6]

    assert [race.cells for race in ex.check(scatter).races] == [1000]
    words = np.zeros(4, np.int32)
    ((write, other, cells, _),) = ex.check(mixed, words, words.view(np.uint8)).races
    assert (write.element, other.element, cells) == ("words[1]", "bytes[6]", 2)


def draining():
    """Buffers that take turns, in which `level[5]` reaches 0 in the seventh step."""
    level, spare = ex.field(ex.f32, 8), ex.field(ex.f32, 8)
    speed, buffers = ex.Vector.field(2, ex.f32, 8), [level, spare]
    level.from_numpy(np.float32([20, 20, 20, 20, 20, 7, 20, 20]))

    @ex.func
    def ratio(top, bottom):
        return top / bottom

    @ex.kernel
    def drain(old: ex.template(), new: ex.template()):
        for i in old:
            new[i] = old[i] - 1
            speed[i].y = 2 * ratio(3.0, new[i]) + 1

    def step():
        drain(*buffers)
        buffers.reverse()

    return step, ratio, level, speed


def test_the_first_infinity_has_its_step_iteration_operation_and_cell():
    step, ratio, level, _ = draining()
    assert ex.check(step, steps=6).first_nan is None
    found = ex.check(step, steps=20)
    nan = found.first_nan
    assert (nan.step, nan.line, nan.iteration) == (7, line_of(ratio, "return"), (("i", 5),))
    assert (nan.operation, nan.operands, nan.value) == ("div", (3, 0), math.inf)
    assert (nan.cell, found.first_stored_nan, found.steps, level[5]) == ("speed[5][1]", nan, 20, 7)
    text = repr(found)
    assert "`3.0 / 0.0` gave inf" in text and "^^^^^^^^^^^^\n  called from drain" in text
    assert "launch 7, drain" in found.timeline().html_of("trace")


def test_a_nan_that_is_thrown_away_is_not_blamed_for_one_that_is_stored():
    x, y = ex.field(ex.f32, 4), ex.field(ex.f64, 4)

    @ex.real_func
    def root(value: ex.f32) -> ex.f32:
        return ex.sqrt(value)

    @ex.kernel
    def step() -> ex.f32:
        total = 0.0
        for i in x:
            safe = ex.select(x[i] > 0, 1 / x[i], 0.0)
            parts = ex.Vector.zero(ex.f32, 9)
            parts[i] = root(2.0 - i)
            y[i] = safe + parts[i]
            total += 3e38
        return total

    found = ex.check(step)
    first, stored = found.first_nan, found.first_stored_nan
    assert (first.line, first.cell, first.is_returned) == (line_of(step, "select"), None, False)
    assert (stored.line, stored.operands, stored.cell) == (line_of(root, "sqrt"), (-1,), "y[3]")
    assert repr(found).index("landed in `y[3]`") < repr(found).index("thrown away")


def test_an_overflowing_sum_is_found_whether_it_is_stored_or_returned():
    total = ex.field(ex.f32, ())

    @ex.kernel
    def returned() -> ex.f32:
        sum = 0.0
        for _ in range(300_000):
            sum += 2e38
        return sum

    @ex.kernel
    def stored():
        for _ in range(5):
            total[None] += 2e38

    assert ex.check(returned).first_nan.is_returned
    nan = ex.check(stored).first_nan
    assert (nan.operation, nan.turn, nan.cell) == ("add", "_ = 1", "total")


@pytest.mark.parametrize("n", [2, 3])
def test_our_own_functions_make_no_nans_of_ordinary_values(n):
    m, out = ex.Matrix.field(n, n, ex.f32, 4), ex.field(ex.f32, 4)
    m.from_numpy(np.array([np.zeros((n, n)), np.eye(n), np.ones((n, n)), np.eye(n, k=1)]))

    @ex.kernel
    def step():
        for i in m:
            A, x = m[i], m[i][0, 0]
            out[i] = ex.svd(A)[0].sum() + ex.polar_decompose(A)[0].sum() + ex.sym_eig(A)[1].sum()
            out[i] += ex.eig(A[:2, :2])[1].sum() + ex.math.csqrt(A[0, :2]).sum() + x**i + ex.randn()
            out[i] += ex.math.refract(A[0, :], A[1, :], 1.5).sum() + ex.frexp(x)[0]

    assert ex.check(step).findings == []


def test_a_nan_from_before_the_step_is_said_to_be_so():
    step, _, level, _ = draining()
    level[2] = math.nan
    found = ex.check(step)
    assert found.first_nan is None and found.older_nan.first.element == "level[2]"
    assert repr(found).startswith("Found a NaN") and "before the step" in repr(found)


def test_python_that_fails_on_a_nan_does_not_hide_where_it_came_from():
    step, _, _, speed = draining()
    found = ex.check(lambda: (step(), int(speed[5].y)), steps=50)
    assert isinstance(found.error, OverflowError) and found.steps == found.first_nan.step == 7
    assert "Step 7 failed" in repr(found)


@pytest.mark.parametrize("bounds", [True, False, "warn"])
def test_each_wild_line_is_counted_though_the_first_would_stop_the_step(bounds, recwarn):
    ex.init(check_out_of_bound=bounds)
    x, sparse = ex.Vector.field(2, ex.i32, 8), ex.field(ex.i32)
    ex.root.pointer(ex.i, 8).place(sparse)

    @ex.kernel
    def read():
        for i in x:
            x[i].x = x[i + 3].y + sparse[i]

    @ex.kernel
    def write(out: ex.types.ndarray()):
        for i in x:
            out[i - 1] = 1

    found = ex.check(lambda: (read(), write(np.zeros(8))), steps=2)
    wild = [(each.line, each.accesses, each.first.element) for each in found.out_of_bounds]
    assert wild == [(line_of(read, "i + 3"), 6, "x[8]"), (line_of(write, "i - 1"), 2, "out[-1]")]
    assert [(each.reads, each.first.element) for each in found.inactive_reads] == [
        (16, "sparse[0]")
    ]
    assert found.error is None and not recwarn and "outside the shape (8,)" in repr(found.findings)
    assert "i = 5" in found.out_of_bounds[0].timeline().html_of("trace")


def test_a_search_that_ends_early_says_so():
    x = ex.field(ex.i32, 4)

    @ex.kernel
    def step():
        x[0] += 1
        assert x[0] < 3

    failed = ex.check(step, steps=5)
    assert failed.steps == 3 and "before the step failed" in repr(failed)
    assert "in the first 0 of 2 launches" in repr(search(steps_of(step, 2), seconds=0))
    assert repr(ex.check(ex.record(step), steps=2)).startswith("No races, NaNs or indices")
    with pytest.raises(ex.ArgumentError, match="`steps`"):
        ex.check(step, steps=0)
    with pytest.raises(ex.ArgumentError, match="takes a kernel"):
        ex.check(None)


def test_the_workbench_checks_many_steps_and_shows_a_finding():
    level, speed = ex.field(ex.f32, 4), ex.field(ex.f32, 4)
    level.fill(4)

    @ex.kernel
    def drain():
        for i in level:
            level[i] -= 1
            speed[i] = 1 / level[i]

    bench = ex.explore(drain)
    bench.act("check", "steps", value="10")
    assert do(bench, "check", "check") == "" and "In step 4" in bench.html_of("check")
    assert do(bench, "check", "visit", number=0) == ""
    assert "launch 4, drain" in bench.html_of("check") and bench.fields["level"][0] == 4


def test_the_timeline_says_that_a_wild_access_is_not_among_those_listed():
    x = ex.field(ex.f32, 4)

    @ex.kernel
    def shift():
        for i in x:
            x[i + 2] = 1

    timeline = ex.check(shift).timeline()
    assert "was skipped, so this is the access before it" in timeline.html_of("trace")
    assert "cut" not in repr(timeline)
    timeline.act("trace", "move", by=-1)
    assert "was skipped" not in timeline.html_of("trace")
