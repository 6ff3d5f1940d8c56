"""`ex.profiler`, on a clock that moves on by a millisecond whenever it is read."""

import itertools

import pytest

import explorer as ex
from explorer.kernels import timings
from explorer.runtime.native import native


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(timings, "perf_counter", itertools.count(0, 0.001).__next__)
    ex.init(kernel_profiler=True)


@ex.kernel
def double(n: ex.i32) -> ex.i32:
    return 2 * n


@ex.kernel
def clear(x: ex.template()):
    for i in x:
        x[i] = 0


def test_each_launch_is_timed_until_the_records_are_cleared():
    assert [double(n) for n in range(3)] == [0, 2, 4]
    clear(ex.field(ex.f32, 4))
    assert ex.profiler.query_kernel_profiler_info("double") == pytest.approx((3, 1, 1, 1))
    assert ex.profiler.get_kernel_profiler_total_time() == pytest.approx(0.004)
    ex.profiler.clear_kernel_profiler_info()
    double(1)
    assert ex.profiler.query_kernel_profiler_info("double").counter == 1
    assert ex.profiler.query_kernel_profiler_info("clear").counter == 0


def test_the_reports_go_by_cost_or_by_time(capsys):
    clear(ex.field(ex.f32, 4))
    for n in range(3):
        double(n)
    ex.profiler.print_kernel_profiler_info()
    assert capsys.readouterr().out.splitlines() == [
        "Kernel launches: 4 in 4.000 ms",
        "share  total ms  launches  min ms  max ms  avg ms  kernel",
        "75.0%     3.000         3   1.000   1.000   1.000  double",
        "25.0%     1.000         1   1.000   1.000   1.000  clear",
    ]
    ex.profiler.print_kernel_profiler_info("trace")
    lines = capsys.readouterr().out.splitlines()[2:]
    assert [line.split()[-1] for line in lines] == ["clear", "double", "double", "double"]


def test_experiments_are_not_counted():
    ex.trace(clear, ex.field(ex.f32, 4))
    assert ex.profiler.get_kernel_profiler_total_time() == 0


def test_without_the_option_a_launch_goes_straight_to_its_code_and_a_report_warns():
    double(1)
    ex.init()
    double(1)
    assert double._instances[()].launch.enter is native().enter
    with pytest.warns(UserWarning, match="kernel_profiler=True"):
        assert ex.profiler.get_kernel_profiler_total_time() == 0


def test_compiling_is_reported(capsys):
    double(1)
    double(2)
    ex.profiler.print_scoped_profiler_info()
    assert capsys.readouterr().out.split()[-5:] == ["2.000", "1", "1.000", "1.000", "double"]
    ex.profiler.clear_scoped_profiler_info()
    ex.profiler.print_scoped_profiler_info()
    assert capsys.readouterr().out == "Compiling: 0.000 ms\n"


def test_memory_counts_the_blocks_of_sparse_nodes(capsys):
    mass = ex.field(ex.f32)
    ex.root.pointer(ex.i, 4).dense(ex.i, 1024).place(mass)
    mass[0] = 1
    ex.profiler.print_memory_profiler_info()
    buffer, blocks, name = capsys.readouterr().out.replace(",", "").split()[-3:]
    assert (int(buffer), name) == (ex.layout(mass).size, "mass") and int(blocks) >= 4096


def test_the_counters_of_a_gpu_are_refused():
    assert not ex.profiler.set_kernel_profiler_toolkit("cupti")
    with pytest.raises(ex.UnsupportedError, match="NVIDIA"):
        ex.profiler.get_predefined_cupti_metrics("global_access")
