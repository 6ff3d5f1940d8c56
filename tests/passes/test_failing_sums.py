"""A kernel that fails or is stopped keeps its updates, even those held in registers or copies."""

import _thread
import threading

import numpy as np
import pytest

import explorer as ex


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("n", [100, 3_000_001])
def test_a_failed_kernel_keeps_its_sums(threads, n):
    ex.init(cpu_max_num_threads=threads)
    done, count, top = ex.field(ex.i32, n), ex.field(ex.i32, ()), ex.field(ex.i32, ())

    @ex.kernel
    def mark():
        for i in range(n + 1):
            done[i] = 1
            count[None] += 1
            ex.atomic_max(top[None], i)

    with pytest.raises(ex.BoundsError):
        mark()
    marked = np.flatnonzero(done.to_numpy())
    assert (count[None], top[None]) == (len(marked), marked[-1])


@pytest.mark.parametrize("threads", [1, 2])
def test_an_update_just_before_the_failure_is_kept_under_any_mask(threads):
    ex.init(cpu_max_num_threads=threads)
    x, rows = ex.field(ex.i32, (700, 999)), ex.field(ex.i32, 700)

    @ex.kernel
    def mark():
        for i, j in x:
            if j % 3:
                rows[i] += 2
                x[i, j] = 2
                assert i != 600 or j != 500
            else:
                rows[i] += 1
                x[i, j] = 1

    assert ex.inspect(mark).loops[0].vectorised
    with pytest.raises(ex.KernelAssertionError):
        mark()
    assert x[600, 500] == 2
    np.testing.assert_array_equal(rows.to_numpy(), x.to_numpy().sum(axis=1))


@pytest.mark.parametrize("fails", [False, True])
def test_what_other_threads_scattered_is_merged(fails):
    ex.init(cpu_max_num_threads=2)
    n = 4_000_000
    done, bins = ex.field(ex.i8, n), ex.field(ex.i32, 16)

    @ex.kernel
    def tally():
        for i in range(n + fails):
            done[i] = 1
            bins[i % 15] += 1
            bins[0] += 1

    assert "scratch" in ex.inspect(tally).stages[-1].text
    if fails:
        with pytest.raises(ex.BoundsError):
            tally()
    else:
        tally()
    expected = np.bincount(np.flatnonzero(done.to_numpy()) % 15, minlength=16)
    expected[0] += expected.sum()
    np.testing.assert_array_equal(bins.to_numpy(), expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stopped_kernel_keeps_its_sums(threads):
    ex.init(cpu_max_num_threads=threads)
    turns, total = ex.field(ex.i64, 64), ex.field(ex.i64, ())

    @ex.kernel
    def spin(limit: ex.i64):
        for i in turns:
            while turns[i] < limit:
                turns[i] += 1
                total[None] += 1

    spin(1)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        spin(2**62)
    assert total[None] == turns.to_numpy().sum() > 64
