"""Saved modules on whatever platform runs the tests. No test here starts a process."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import explorer as ex
from explorer import cli, platform
from explorer.runtime import stack
from tests.aot import sample
from tests.measured import DATA
from tests.platforms import cross


def answers_of(loaded):
    return sample.exercise(loaded.fields, loaded.kernels, loaded.graphs)


def reloaded(folder, kernel):
    module = ex.aot.Module()
    module.add_kernel(kernel)
    return ex.aot.load(module.save(folder)).kernels[kernel.name]


@pytest.mark.parametrize("portable", [False, True])
def test_a_module_saved_here_runs_here(tmp_path, capsys, portable):
    ex.init(cpu_max_num_threads=3)
    module, live = sample.build(portable=portable)
    folder = module.save(tmp_path / "naïve 模块", values=True)
    loaded = ex.aot.load(folder)
    assert loaded.rebuilt == portable
    assert answers_of(loaded) == sample.exercise(*live) == sample.ANSWERS
    assert cli.main(["module", str(folder)]) == 0
    assert "scale[x=pos, by=0.5]" in capsys.readouterr().out


def test_version_1_from_x86_64_linux_runs_here():
    ex.init(cpu_max_num_threads=2)
    loaded = ex.aot.load(DATA / "module_v1")
    assert answers_of(loaded) == sample.ANSWERS
    with pytest.raises(ex.BoundsError, match=r"`grid\[40, 0\]` is out of bounds"):
        loaded.kernels["scatter"](np.array([[40, 0]], np.int32), amount=1)


@pytest.mark.parametrize(
    ("system", "magic"),
    [(cross.APPLE, b"\xcf\xfa\xed\xfe"), (cross.WINDOWS, b"d\x86"), (cross.ARM_LINUX, b"\x7fELF")],
    ids=["macOS", "Windows", "arm64 Linux"],
)
def test_a_module_with_another_systems_objects_runs_here(tmp_path, system, magic):
    with cross.saving_for(*system):
        sample.build()[0].save(tmp_path, values=True)
    assert (tmp_path / "demo.support.o").read_bytes().startswith(magic)
    loaded = ex.aot.load(tmp_path)
    assert loaded.rebuilt and answers_of(loaded) == sample.ANSWERS


@pytest.mark.parametrize(
    ("mode", "dtype", "formula"),
    [
        ("FUSE_ADD_TANH", ex.f64, lambda a, b: np.tanh(a + b)),
        ("MOD", ex.f32, np.fmod),
        ("MAX", ex.f16, np.maximum),
        ("FLOOR_DIV", ex.i32, np.floor_divide),
    ],
)
def test_an_elementwise_operator_runs_and_is_saved(tmp_path, mode, dtype, formula):
    op = ex.elementwise(mode, dtype, ndim=2)
    a = (np.arange(111).reshape(3, 37) / 4 - 9).astype(dtype.numpy)
    b, out = np.full_like(a, 3), np.zeros_like(a)
    ex.aot.load(op.save(tmp_path)).kernels[op.symbol](a, b, out)
    for result in (out, op(a, b[0])):
        np.testing.assert_allclose(result, formula(a, b), rtol=1e-14)


def on_small_stack(function):
    usual = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(function).result()
        assert threading.stack_size(usual) == 256 << 10
        return answer
    finally:
        threading.stack_size(usual)


@pytest.mark.parametrize("call", [lambda f: f(), on_small_stack], ids=["this thread", "small"])
def test_a_loaded_kernel_recurses_as_deep_on_any_stack(tmp_path, capsys, call):
    @ex.real_func
    def down(n: ex.i32) -> ex.f64:
        kept = ex.Vector([ex.f64(n)] * 32)
        if n == 0:
            return 0
        kept[n % 32] = down(n - 1)
        return kept[n % 32] + kept[(n + 1) % 32]

    @ex.kernel
    def triangle(n: ex.i32) -> ex.f64:
        print("from", n)
        return down(n)

    kernel = reloaded(tmp_path, triangle)
    assert call(lambda: kernel(1500)) == sum(range(1501))
    assert capsys.readouterr().out == "from 1500\n"
    with pytest.raises(RecursionError, match="`down`"):
        call(lambda: kernel(-1))


@pytest.mark.parametrize(("size", "is_large"), [(8, False), (1100, True)])
def test_large_local_arrays_get_a_large_stack(tmp_path, monkeypatch, size, is_large):
    @ex.kernel
    def last(n: ex.i32) -> ex.f64:
        table = ex.Vector.zero(ex.f64, size)
        table[n] = 2
        print(n)
        return table[n] + table[n - 1]

    kernel, stacks = reloaded(tmp_path, last), []
    monkeypatch.setattr(sys.stdout, "write", lambda _: stacks.append(platform.stack_bytes()))
    assert on_small_stack(lambda: kernel(5)) == 2
    assert [size > 6 << 20 for size in stacks] == [is_large]


def test_an_interrupt_stops_a_kernel_that_another_thread_has_launched(tmp_path, monkeypatch):
    @ex.real_func
    def more(n: ex.i64) -> ex.i64:
        return n + 1

    @ex.kernel
    def forever(count: ex.types.ndarray(ex.i64, 1)):
        while True:
            ex.atomic_max(count[0], more(count[0]))

    def interrupt():
        while not count[0]:
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    kernel, count = reloaded(tmp_path, forever), np.zeros(1, np.int64)
    monkeypatch.setattr(stack, "budget", lambda: 1 << 20)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt, daemon=True).start()
            kernel(count)
    finally:
        signal.signal(signal.SIGINT, usual)
    reached = count[0]
    time.sleep(0.05)
    assert count[0] == reached > 0
