"""What a profile counts, and how it shares time out. Its accuracy in time is for the benchmarks."""

import numpy as np
import pytest

import explorer as ex
from benchmarks.applications import WORKLOADS
from explorer.errors import ArgumentError, RunError
from explorer.kernels import timings
from explorer.profiling import Rates, bounds, limits, measuring, python_share, traffic


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(measuring, "_SECONDS", 0.01)


def line(profile, text):
    (found,) = (each for each in profile.lines if text in each.text)
    return found


def a_step(loop):
    """The bytes and the operations of a loop."""
    return round(loop.rates.bytes * loop.seconds), round(loop.rates.operations * loop.seconds)


def test_every_top_level_loop_has_its_own_row_and_the_parts_add_up():
    x, total = ex.field(ex.f32, 1000), ex.field(ex.f32, ())

    @ex.kernel
    def several(extra: ex.i32):
        for i in x:
            for _ in range(3):
                x[i] += 1
        total[None] = 0
        for j in range(1000):
            total[None] += x[j]
        if extra:
            for k in range(10):
                x[k] = 0
        while total[None] > 1:
            total[None] /= 2

    def step():
        x[0] = 1
        several(0)
        several(0)

    profile = ex.profile(step)
    assert {loop.text: loop.calls for loop in profile.loops} == {
        "for i in x:": 2,
        "for j in range(1000):": 2,
        "for k in range(10):": 0,
        "while total[None] > 1:": 2,
    }
    assert (profile.loops[-1].seconds, profile.loops[-1].bound) == (0, "It did not run.")
    (kernel,), (write,) = profile.kernels, profile.writes
    assert (kernel.name, kernel.calls, write.name) == ("several", 2, "writing elements")
    assert kernel.compile_seconds > 0 and kernel.launch_seconds > 0
    in_code = sum(loop.seconds for loop in profile.loops) + profile.serial_seconds
    assert sum(each.own_seconds for each in profile.lines) == pytest.approx(in_code)
    outside = profile.launch_seconds + write.seconds + profile.python_seconds
    assert in_code + outside == pytest.approx(profile.seconds)
    verdicts = {loop.line: loop.verdict for loop in ex.inspect(several).loops}
    assert all(loop.verdict == verdicts[loop.line] for loop in profile.loops)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_an_application_is_left_as_it_was(workload):
    step, result = workload(ex, shrink=4)
    before, profile = result(), ex.profile(step)
    np.testing.assert_array_equal(result(), before)
    for part in (profile.kernels, profile.loops, profile.lines):
        seconds = [each.seconds for each in part]
        assert seconds == sorted(seconds, reverse=True) and seconds[0] > 0
    assert all(loop.calls and loop.verdict for loop in profile.loops)
    assert len(str(profile).splitlines()) < 45


def test_python_runs_once_and_prints_once(capsys):
    array, calls = np.zeros(8, np.float32), []

    @ex.kernel
    def add(a: ex.types.ndarray(), by: ex.f32) -> ex.f32:
        for i in a:
            a[i] += by
        print("kernel")
        return a[0]

    def step(by):
        print("python")
        calls.append(add(array, by=by))

    assert ex.profile(step, by=2).kernels[0].calls == 1
    assert capsys.readouterr().out == "python\nkernel\n"
    assert not array.any() and not calls


def test_an_argument_may_change_after_it_is_passed():
    x = ex.field(ex.f32, 4)

    @ex.kernel
    def put(pair: ex.math.vec2, into: ex.types.ndarray()):
        x[0] = into[0] = pair.sum()

    def step():
        pair = [1, 2]
        put(pair, ex.ndarray(ex.f32, 4))
        pair.clear()

    assert ex.profile(step).kernels[0].calls == 1 and x[0] == 0


@pytest.mark.parametrize("dtype", [ex.f32, ex.f64])
def test_bytes_and_operations_are_those_counted_by_hand(dtype):
    n = 4096
    x, y = ex.field(dtype, n + 2), ex.field(dtype, n)

    @ex.kernel
    def kernel():
        for i in y:
            y[i] = 3 * x[i] + y[i]
        for j in y:
            y[j] = x[j] + x[j + 1] + x[j + 2]

    axpy, stencil = sorted(ex.profile(kernel).loops, key=lambda loop: loop.line)
    assert a_step(axpy) == (3 * n * dtype.width, 2 * n)
    assert a_step(stencil) == ((2 * n + 2) * dtype.width, 2 * n)  # `x` is fetched only once.
    assert axpy.rates.threads == 1
    assert axpy.rates.operations_limit == limits.operations_a_second(1) * 4 / dtype.width


@pytest.mark.parametrize("taken", [0, 64, 960])
def test_a_line_counts_as_often_as_it_ran(taken):
    x, y = ex.field(ex.f32, 1024), ex.field(ex.f32, 1024)

    @ex.kernel
    def kernel(taken: ex.i32, turns: ex.i32):
        ex.loop_config(serialize=True)
        for i in range(1024):
            a = ex.tan(x[i])  # always
            if i < taken:
                for _ in range(turns):
                    a = ex.tan(a)  # sometimes
            y[i] = a

    profile = ex.profile(kernel, taken, 5)
    sometimes = sum(each.seconds for each in profile.lines if "sometimes" in each.text)
    expected = pytest.approx(5 * taken / 1024, rel=0.05)
    assert sometimes / line(profile, "always").seconds == expected


@pytest.mark.parametrize("mark", [ex.func, ex.real_func])
def test_a_funcs_line_counts_for_itself_and_for_each_caller(mark):
    x = ex.field(ex.f32, 256)

    @mark
    def slow(v: ex.f32, turns: ex.i32) -> ex.f32:
        w = v
        for _ in range(turns):
            w = ex.tan(w)
        return w

    @ex.kernel
    def kernel():
        for i in x:
            a = slow(x[i], 50)
            x[i] = slow(a, 50)

    profile = ex.profile(kernel)
    inner, first, second = (line(profile, text) for text in ("tan", "a = slow", "= slow(a"))
    assert inner.name == "slow" and inner.own_seconds > 0.8 * profile.loops[0].seconds
    assert first.seconds == pytest.approx(second.seconds, rel=0.1)
    assert first.seconds + second.seconds > inner.seconds > 10 * first.own_seconds


def test_a_kernels_forms_share_its_rows():
    a, b = ex.field(ex.f32, 10), ex.field(ex.i32, 20)

    @ex.kernel
    def clear(field: ex.template()):
        for i in field:
            field[i] = 0

    profile = ex.profile(lambda: (clear(a), clear(b), clear(a)))
    assert [each.calls for each in (*profile.kernels, *profile.loops)] == [3, 3]


@pytest.mark.parametrize(("checks", "settles"), [(True, True), (False, False), (True, False)])
def test_a_step_is_repeated_on_its_results_only_if_that_is_the_same_and_safe(
    monkeypatch, checks, settles
):
    ex.init(check_out_of_bound=checks)
    left, asked = ex.field(ex.i32, ()), []
    left[None] = 1000

    @ex.kernel
    def drain():
        if ex.static(not settles):
            left[None] = 1000
        while left[None] > 0:
            left[None] -= 1

    sample = measuring._Measurer.sample
    spy = lambda self, repeats: asked.append(repeats) or sample(self, repeats)  # noqa: E731
    monkeypatch.setattr(measuring._Measurer, "sample", spy)
    ex.profile(drain)
    assert asked == [checks and not settles]


def test_a_failure_ends_the_profile():
    x = ex.field(ex.f32, 4)

    @ex.kernel
    def poke(i: ex.i32):
        x[i] = 1

    profile = ex.profile(lambda: (poke(1), poke(9), poke(2)))
    assert profile.kernels[0].calls == 1 and not profile.loops
    assert profile.error.message in " ".join(str(profile).split())
    with pytest.raises(RunError):
        ex.profile(poke, 9)
    with pytest.raises(ArgumentError, match="launched no kernel"):
        ex.profile(lambda: None)


def test_a_loaded_kernel_is_timed_whole(tmp_path):
    @ex.kernel
    def double(a: ex.types.ndarray(ex.f32, 1)):
        for i in a:
            a[i] *= 2

    module = ex.aot.Module()
    module.add_kernel(double)
    module.save(tmp_path / "saved")
    profile = ex.profile(ex.aot.load(tmp_path / "saved").kernels["double"], np.ones(9, np.float32))
    (kernel,) = profile.kernels
    assert kernel.seconds > 0 and kernel.line is None and not profile.loops
    assert "double, of a loaded module" in str(profile) and "double" in profile._repr_html_()


@pytest.fixture
def now(monkeypatch):
    """A clock for Python's share that moves only when told to, and by a lot in each compilation."""
    moment, translate = [0.0], ex.kernels.dispatch.translate

    def slowly(*args):
        timings.advance(1000)
        return translate(*args)

    monkeypatch.setattr(timings, "perf_counter", lambda: moment[0])
    monkeypatch.setattr(timings, "advance", lambda by: moment.append(moment.pop() + by), False)
    monkeypatch.setattr(ex.kernels.dispatch, "translate", slowly)
    yield
    python_share._cost_of_recording.cache_clear()


def test_pythons_share_leaves_out_compiling(now):
    x = ex.field(ex.f32, 4)

    @ex.kernel
    def poke():
        x[0] = 1

    def step():
        timings.advance(1)
        poke()
        timings.advance(2)

    assert ex.profile(step).python_seconds == pytest.approx(3, abs=0.01)
    assert ex.profile(poke).python_seconds == 0


def test_a_programs_python_is_that_of_its_last_frame(now, tmp_path):
    (tmp_path / "main.py").write_text(
        "import taichi as ti\n"
        "from explorer.kernels.timings import advance\n"
        "x = ti.field(ti.f32, 8)\n"
        "@ti.kernel\n"
        "def move():\n"
        "    for i in x:\n"
        "        x[i] += 1\n"
        "gui = ti.GUI(res=8)\n"
        "for frame in range(1, 9):\n"
        "    advance(frame)\n"
        "    move()\n"
        "    advance(10 * frame)\n"
        "    gui.show()\n"
    )
    profile = ex.profile(ex.run(tmp_path / "main.py", frames=3))
    assert profile.python_seconds == 33 and "last frame" in profile.python_note
    assert [(loop.name, loop.line) for loop in profile.loops] == [("move", 6)]


@pytest.mark.parametrize(
    ("changes", "waiting", "launching", "words"),
    [
        ({"bytes": 80}, 0, 0, "Bound by the speed of L2 cache"),
        ({"operations": 70}, 0, 0, "Bound by arithmetic"),
        ({"bytes": 200}, 0, 0, "No bound can be named"),
        ({"busy": 0.9}, 0, 0, "Probably bound by its number of instructions, led by arithmetic"),
        ({}, 0, 0, "explain about 10% of its time, so it may be waiting for memory"),
        ({}, 50, 0, "so it may be waiting for its scattered"),
        ({"bytes_limit": None}, 0, 0, "Not bound by arithmetic"),
        ({"bytes": 80}, 0, 3, "Bound by launching"),
    ],
)
def test_the_sentence_says_no_more_than_the_figures(changes, waiting, launching, words):
    rates = Rates(10, 100, 10, 100, 1 << 16, "L2 cache", 1, 0.1)._replace(**changes)
    assert words in bounds.bound(rates, {"arithmetic": 5, "calls": 1}, waiting, 1, launching)


def test_data_is_measured_against_the_nearest_level_that_holds_it(monkeypatch):
    levels = ex.tracing.cache_levels.checked_levels([(1 << 15, 8), (1 << 19, 8), (1 << 24, 16)])
    monkeypatch.setattr(limits, "machine_levels", lambda: levels)
    cases = [(1 << 15, 1), (1 << 16, 1), (1 << 16, 2), (1 << 24, 2), (1 << 25, 2)]
    names = [limits.store_for(*case).name for case in cases]
    assert names == ["L1 cache", "L2 cache", "L1 cache", "L3 cache", "main memory"]
    for size, threads in cases:
        store = limits.store_for(size, threads)
        assert limits.store_for(store.sample_bytes, threads) == store


def test_a_line_of_the_heat_map_opens_on_its_own_code():
    x = ex.field(ex.f32, 64)

    @ex.kernel
    def kernel():
        for i in x:
            a = ex.sqrt(x[i])  # <b>
            x[i] = a + 1

    profile = ex.profile(kernel)
    html = profile._repr_html_()
    folds = [part.partition("</summary>") for part in html.split("<details><summary")[1:]]
    roots = ["sqrt" in code.partition("Assembly")[2] for _, _, code in folds]
    assert roots == ["&lt;b&gt;" in head for head, _, _ in folds] and any(roots)
    assert "estimated" in html and "<script" not in html
    for part in (profile.kernels[0], profile.loops[0], profile.lines[0]):
        assert "kernel" in str(part) and "kernel" in part._repr_html_()


def test_a_row_for_each_loop_in_pandas():
    pytest.importorskip("pandas")
    profile = ex.profile(WORKLOADS[1](ex, shrink=4)[0])
    frame = profile.to_pandas()
    assert list(frame.line) == [loop.line for loop in profile.loops]
    assert frame.bytes_a_second[0] == profile.loops[0].rates.bytes


def test_the_workbench_measures_without_changing_its_values():
    bench = ex.explore("blocked grid")
    before = {name: field.to_numpy() for name, field in bench.fields.items()}
    bench.act("profile", "measure")
    if run := bench.running:
        assert run.finished.wait(60)
        bench.stop()
    html = bench.html_of("profile")
    assert "a step" in html and "Assembly listing" in html and "have changed" not in html
    assert all((bench.fields[name].to_numpy() == old).all() for name, old in before.items())


def test_a_loop_that_mostly_calls_the_library_is_said_to():
    rates = Rates(10, 100, 10, 100, 1 << 16, "L2 cache", 1, 0.1)
    kinds = {"arithmetic": 5, "calls of the maths library": 95}
    assert "bound by calls of the maths library (95%)" in bounds.bound(rates, kinds, 0, 1, 0)


@pytest.mark.parametrize(
    ("others", "layout", "useful"),
    [
        (14, ex.Layout.AOS, 8 / 64),
        (30, ex.Layout.AOS, 8 / 64),
        (2, ex.Layout.AOS, 8 / 16),
        (14, ex.Layout.SOA, 1),
    ],
)
def test_fields_that_share_a_line_of_the_cache_are_moved_too(monkeypatch, others, layout, useful):
    levels = [level._replace(line=64) for level in traffic.machine_levels()]
    monkeypatch.setattr(traffic, "machine_levels", lambda: levels)
    members = {"x": ex.f32, "v": ex.f32, "rest": ex.types.vector(others, ex.f32)}
    p = ex.Struct.field(members, shape=4096, layout=layout)

    @ex.kernel
    def move():
        for n in p:
            p[n].x += p[n].v

    assert ex.profile(move).loops[0].rates.useful == pytest.approx(useful)
