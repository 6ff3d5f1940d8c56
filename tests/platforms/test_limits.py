"""Threads, the stop button, and the limits on stack and memory."""

import _thread
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import explorer as ex
from explorer import platform
from explorer.runtime import memory
from explorer.tracing.cache_levels import checked_levels


def test_four_threads_are_in_one_loop_at_once():
    ex.init(cpu_max_num_threads=4)
    arrived = ex.field(ex.i32, ())

    @ex.kernel
    def meet():
        for _ in range(1 << 16):
            ex.atomic_add(arrived[None], 1)
            while 0 < ex.atomic_add(arrived[None], 0) < 4:
                pass

    # A loop that does nothing but update one cell would otherwise be kept on one thread.
    meet.passes = [step for step in meet.passes if step.required]
    give_up = threading.Timer(60, arrived.fill, [-(1 << 30)])
    give_up.start()
    for _ in range(2):
        arrived[None] = 0
        meet()
        assert arrived[None] == 1 << 16
        time.sleep(0.2)  # The workers fall asleep.
    give_up.cancel()


def test_a_kernel_that_outlasts_many_polls_returns():
    @ex.kernel
    def spin(n: ex.i32) -> ex.i32:
        a, i = 1, 0
        while i < n:
            a = a * 1103515245 + 12345 ^ (a >> 3)
            i += 1
        return a

    assert spin(300_000_000) == 1791182472


def test_the_stop_button_ends_an_endless_kernel_on_every_thread():
    ex.init(cpu_max_num_threads=3)
    x = ex.field(ex.i32, 1 << 16)

    @ex.kernel
    def spin(endless: ex.i32):
        for i in x:
            x[i] = 1
            while endless:
                pass

    def press_stop():
        while not x.to_numpy().any():
            time.sleep(0.01)
        _thread.interrupt_main()  # As Jupyter does on Windows.

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=press_stop, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            spin(1)
    finally:
        signal.signal(signal.SIGINT, usual)
    spin(0)
    assert x.to_numpy().all()


@ex.real_func
def down(n: ex.i32) -> ex.f64:
    v = ex.Vector.zero(ex.f64, 200)
    v[n % 200] = n
    return down(n + 1) + v[n * 7 % 200]


@ex.kernel
def run_away(times: ex.i32) -> ex.f64:
    total = ex.f64(0.0)
    for n in range(times):
        total += down(n)
    return total


@pytest.mark.parametrize("times", [1, 100_000], ids=["caller", "workers"])
def test_runaway_recursion_raises(times):
    ex.init(cpu_max_num_threads=3)
    with pytest.raises(ex.RecursionLimitError):
        run_away(times)


def test_runaway_recursion_raises_on_a_small_stack():
    with pytest.raises(ex.RecursionLimitError):
        run_away(1)
    usual = threading.stack_size(1 << 20)
    try:
        with ThreadPoolExecutor(1) as thread:
            size, run = thread.submit(platform.stack_bytes), thread.submit(run_away, 1)
    finally:
        threading.stack_size(usual)
    # Windows gives no thread less than the main one has.
    expected = platform.stack_bytes() if sys.platform == "win32" else 1 << 20
    assert size.result() == pytest.approx(expected, rel=0.1)
    assert isinstance(run.exception(), ex.RecursionLimitError)


def test_the_memory_limit_is_the_machines():
    psutil = pytest.importorskip("psutil")
    assert 1 << 28 < memory.CAPACITY < psutil.virtual_memory().total
    with pytest.raises(ex.AllocationError, match="are available"):
        ex.ndarray(ex.u8, (1 << 20, psutil.virtual_memory().total >> 20))


def test_sparse_blocks_stop_at_the_memory_limit():
    x = ex.field(ex.f32)
    ex.root.pointer(ex.i, 64).dense(ex.i, 1 << 18).place(x)
    x[0] = 1

    @ex.kernel
    def fill():
        for n in range(64):
            x[n << 18] = 1

    withheld = memory.budget.value - (10 << 20)
    memory.budget.value -= withheld
    try:
        with pytest.raises(ex.AllocationError):
            fill()
    finally:
        memory.budget.value += withheld


def test_the_system_gives_its_caches():
    try:
        caches = platform.data_caches()
    except OSError:
        caches = []
    if not caches:
        pytest.skip("some virtual machines do not describe their caches")
    sizes = [level.size for level in checked_levels(caches)]
    assert sizes == sorted(sizes) and 16 << 10 <= sizes[0] <= 256 << 10
