"""The thread pool loses no update, activates no block twice, and gets along with its host."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import explorer as ex
from explorer.passes import PIPELINE

N = 400_000
REQUIRED = tuple(step for step in PIPELINE if step.required)


@pytest.fixture(autouse=True)
def four_threads(fresh_runtime):
    ex.init(cpu_max_num_threads=4)


@pytest.mark.parametrize("passes", [PIPELINE, REQUIRED], ids=["privatised", "atomic"])
def test_no_update_is_lost(passes):
    bins, weights = ex.field(ex.i32, shape=7), ex.field(ex.f64, shape=7)
    tickets, counter = ex.field(ex.i32, shape=N), ex.field(ex.i32, shape=())

    @ex.kernel
    def tally() -> tuple[ex.i64, ex.i32, ex.u32]:
        total, largest, product = ex.i64(0), 0, ex.u32(1)
        for i in range(N):
            bins[i % 7] += 1
            weights[i % 7] += 0.5
            total += i
            ex.atomic_max(largest, i * 3 % N)
            product *= ex.u32(3)
        for _ in range(N):
            tickets[ex.atomic_add(counter[None], 1) % N] += 1
        return total, largest, product

    tally.passes = passes
    for _ in range(5):
        assert tally() == [N * (N - 1) // 2, N - 1, pow(3, N, 2**32)]
    expected = 5 * np.bincount(np.arange(N) % 7)
    np.testing.assert_array_equal(bins.to_numpy(), expected)
    np.testing.assert_array_equal(weights.to_numpy(), expected / 2)
    assert (tickets.to_numpy() == 5).all()


def test_threads_that_race_to_a_block_all_get_the_same_one():
    x = ex.field(ex.i32)
    top = ex.root.pointer(ex.i, 50)
    top.pointer(ex.i, 20).bitmasked(ex.i, 400).place(x)

    @ex.kernel
    def touch():
        for n in range(N):
            # Every chunk writes to every block, and to every byte of its mask.
            x[n % 1000 * 400 + n // 1000] = 1

    reserved = set()
    for _ in range(8):
        touch()
        assert x.to_numpy().sum() == len(x.active_indices()) == N
        reserved.add(x._placements(True)[0].storage.memory.reserved)
        top.deactivate_all()
    # Each block costs its size and 32 bytes, and comes from the system only the first time.
    assert reserved == {50 * (20 * 16 + 32) + 1000 * (400 * 4 + 52 + 32)}


def test_parallel_appends_keep_every_item():
    items = ex.field(ex.i32)
    ex.root.dense(ex.i, 4).dynamic(ex.j, N // 4, chunk_size=2048).place(items)

    @ex.kernel
    def push():
        for n in range(N):
            items[n % 4].append(n)

    # Left to itself, the compiler would find this quicker on one thread.
    push.passes = tuple(step for step in push.passes if step.name != "privatise_scatters")
    assert ex.inspect(push).loops[0].parallel
    push()
    np.testing.assert_array_equal(np.sort(items.to_numpy()), np.arange(N).reshape(-1, 4).T)


def test_random_numbers_do_not_depend_on_the_threads():
    def drawn(threads):
        ex.init(cpu_max_num_threads=threads, random_seed=5)
        x = ex.field(ex.f32, shape=N)

        @ex.kernel
        def draw():
            for i in x:
                x[i] = ex.random()

        draw()
        return x.to_numpy()

    np.testing.assert_array_equal(drawn(1), drawn(3))


@ex.kernel
def shift(data: ex.types.ndarray(), by: ex.i32, last: ex.i32):
    for i in range(last):
        data[i] += by // by * by


def test_python_threads_get_their_own_results_and_errors():
    def work(number):
        data = np.zeros(N, np.int32)
        for _ in range(20):
            shift(data, number, N)
            with pytest.raises(ex.BoundsError, match=rf"`data\[{number}\]`"):
                shift(np.zeros(number, np.int32), 1, number + 1)
        return set(data.tolist())

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(work, range(1, 7))) == [{20 * n} for n in range(1, 7)]


PRELUDE = """
import os, signal, threading, time
import explorer as ex
ex.init(cpu_max_num_threads=3)
x = ex.field(ex.i32, shape=1 << 20)
bump = ex.kernel("def bump():\\n for i in x: x[i] += 1")
bump()
"""


def output_of(code):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_its_own_data_and_threads():
    assert output_of("""
        if os.fork() == 0:
            bump(); bump()
            print(x.to_numpy().min(), flush=True)
            os._exit(0)
        os.wait()
        bump()
        print(x.to_numpy().max())
    """).split() == ["3", "2"]


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs /proc")
def test_idle_workers_sleep_and_old_pools_end():
    assert (
        output_of("""
        def workers():
            tasks = set(os.listdir("/proc/self/task")) - {str(os.getpid())} - others
            stats = [open(f"/proc/self/task/{task}/stat").read() for task in tasks]
            return [stat.rpartition(")")[2].split()[0] for stat in stats]
        others = set(os.listdir("/proc/self/task"))
        for threads in (5, 2, 4):
            ex.init(cpu_max_num_threads=threads)
            x = ex.field(ex.i32, shape=1 << 20)
            bump()
        for _ in range(1000):
            time.sleep(0.05)
            try:
                if (states := workers()) == ["S"] * 3:
                    break
            except OSError:
                pass
        print(*states)
    """).split()
        == ["S"] * 3
    )


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_an_interrupt_stops_every_thread_and_the_pool_carries_on():
    assert output_of("""
        spin = ex.kernel("def spin():\\n for i in x:\\n  while x[i] > 0: x[i] = 1")
        x.fill(0); spin(); x.fill(1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            spin()
        except KeyboardInterrupt:
            bump()
            print(x.to_numpy().sum())
    """).split() == [str(2 << 20)]
