"""Each mistake raises, says what and where, leaves other data alone and the library usable."""

import copy
import itertools
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import explorer as ex
from explorer.frontend import translate
from explorer.language.scope import in_kernel
from explorer.language.source import run_text

WORLD = """
import numpy as np
before = ex.field(int, 4)
grid = ex.field(int, (2, 3))
shifted = ex.Vector.field(2, int, 4, offset=-2)
sparse, bag = ex.field(int), ex.field(int)
blocks = ex.root.pointer(ex.i, 2)
blocks.bitmasked(ex.i, 2).place(sparse)
ex.root.dense(ex.i, 2).dynamic(ex.j, 2).place(bag)
after = ex.field(int, 4)

@ex.func
def both_ways(n: ex.template()):
    if ex.static(n < 30):
        return both_ways(n + 1) + both_ways(n + 1)
    return grid[0, 0]

@ex.real_func
def down(n: int) -> int:
    frame = ex.Matrix.zero(ex.f64, 16, 16)
    frame[n % 16, 0] = n
    return down(n + 1) + frame[0, n % 16]

def in_python(n):
    return in_python(n + 1)
"""

# A kernel's body, in which `n` is 3, the error that it raises, and words of the message.
IN_KERNELS = [
    ("grid[0, n] = 1", ex.BoundsError, "`grid[0, 3]` is out of bounds: `grid` has shape (2, 3)"),
    ("grid[n - 4, 0] += 1", ex.BoundsError, "grid[-1, 0]"),
    ("grid[0, ex.i64(2**32) + n - 3] = 1", ex.BoundsError, "grid[0, 4294967296]"),
    ("grid[0, ex.u32(n) - ex.u32(4)] = 1", ex.BoundsError, "grid[0, 4294967295]"),
    ("for i in range(10**6): before[i] = 0", ex.BoundsError, "`before` has shape (4,)"),
    ("shifted[n - 1].x = 1", ex.BoundsError, "offset (-2,)"),
    ("shifted[0][n] = 1", ex.BoundsError, "index 3 is outside a vector of 2"),
    ("array[n] = 1", ex.BoundsError, "`array` has shape (3,)"),
    ("sparse[n + 1] = 1", ex.BoundsError, "sparse[4]"),
    ("print(sparse[-n])", ex.BoundsError, "sparse[-3]"),
    ("ex.activate(blocks, n)", ex.BoundsError, "[3]"),
    ("ex.deactivate(blocks, n)", ex.BoundsError, "[3]"),
    ("print(ex.is_active(blocks, n))", ex.BoundsError, "[3]"),
    ("print(ex.get_addr(grid, [n, 0]))", ex.BoundsError, "grid[3, 0]"),
    ("print(bag[n].length())", ex.BoundsError, "out of bounds"),
    ("bag[n].append(1)", ex.BoundsError, "out of bounds"),
    ("bag[0, n] = 1", ex.BoundsError, "bag[0, 3]"),
    ("for i in range(1000): bag[0].append(i)", ex.BoundsError, "full at 2"),
    ("grid[0, 0] //= n - 3", ex.DivisionError, "by zero"),
    ("a = ex.Vector([n, n]) % ex.Vector([1, n - 3])", ex.DivisionError, "by zero"),
    ("a = ex.raw_div(ex.u8(n), ex.u8(0))", ex.DivisionError, "by zero"),
    ("for i in range(99): a = ex.raw_mod(n, i - 50)", ex.DivisionError, "by zero"),
    ("a = 2 ** -n", ex.KernelAssertionError, "negative power -3"),
    ("for i in range(ex.i64(n) << 40): pass", ex.BoundsError, "32 bits"),
    ("a = down(0)", ex.RecursionLimitError, "`down`"),
    ("for i in range(64): a = down(i)", ex.RecursionLimitError, "`down`"),
    ("a = both_ways(0)", ex.CompileError, "grows past"),
    ("a = in_python(0)", ex.CompileError, "nests too deeply"),
    ("for I in ex.static(ex.ndrange(10**5, 10**5)): pass", ex.CompileError, "grows past"),
    ("a = [0 for i in range(10**12)]", ex.CompileError, "grows past"),
    ("a = [0] * 10**12", ex.CompileError, "too large"),
    ("a = 9**9**9", ex.CompileError, "too large"),
    ("print('%d' % (n, n))", ex.CompileError, "fewer `%` fields"),
    ("a = {1, 2}", ex.CompileError, "cannot use a set"),
    ("a = 1 << 10**12", ex.CompileError, "too large"),
    ("a = ex.Matrix.zero(int, 10**5, 10**5)", ex.CompileError, "at most 4,096"),
    ("a = " + "+".join(["n"] * 900), ex.CompileError, "nests too deeply"),
]


@pytest.fixture
def world(monkeypatch):
    # The limits work alike at any size, and reaching the real ones takes seconds.
    monkeypatch.setattr("explorer.frontend.compiler.MAX_STEPS", 2000)
    ex.init(cpu_max_num_threads=2)
    names = {"ex": ex}
    run_text(WORLD, names)
    names["after"].fill(7)
    yield names
    assert names["after"].to_numpy().tolist() == [7] * 4
    run_text("@ex.kernel\ndef k() -> int:\n    return after[0] * 6\n", names)
    assert names["k"]() == 42


@pytest.mark.parametrize(
    ("body", "error", "words"), IN_KERNELS, ids=[e[0][:40] for e in IN_KERNELS]
)
def test_a_mistake_in_a_kernel(world, body, error, words):
    run_text(f"@ex.kernel\ndef k(n: int, array: ex.types.ndarray()):\n    {body}\n", world)
    with pytest.raises(error) as raised:
        world["k"](3, ex.ndarray(int, 3))
    assert words in str(raised.value)
    assert raised.value.span is not None
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


IN_PYTHON = [
    ("grid[0, 3]", IndexError),
    ("grid[-1, 0] = 1", IndexError),
    ("grid[0, 2**70] = 1", IndexError),
    ("before[4] = 1", IndexError),
    ("before[0] = 2**40", ValueError),
    ("shifted[2] = [1, 1]", IndexError),
    ("shifted[0][2] = 1", IndexError),
    ("sparse[4] = 1", IndexError),
    ("bag[0, 2] = 1", IndexError),
    ("ex.ndarray(float, (2**30, 2**30))", MemoryError),
    ("ex.ndarray(float, 2**40)", ValueError),
    ("ex.field(float, 2**40)[0]", ValueError),
    ("ex.field(float, (2**30,) * 12).fill(0)", ex.ExplorerError),
    ("ex.field(float, (1,) * 13)", ValueError),
    ("f = ex.field(int); ex.root.pointer(ex.ij, 2**30).place(f); f[0, 0]", MemoryError),
    (
        "f = ex.field(int); ex.root.pointer(ex.i, 1).dense(ex.jk, 2**24).place(f); f[0, 0, 0] = 1",
        MemoryError,
    ),
    (
        "f = ex.field(int); ex.root.pointer(ex.i, 2**20).dense(ex.i, 2**20).place(f); f[2**39] = 1",
        ValueError,
    ),
    ("f = ex.field(int, 4, offset=2**31 - 2); f[2**31]", ValueError),
    ("ex.root.dynamic(ex.i, 8, chunk_size=0)", ValueError),
    ("ex.Vector.field(0, int, 2)[0]", ex.ExplorerError),
    ("ex.Vector.field(10**9, int, 2)", ex.ExplorerError),
    ("list(ex.ndarray(int, (2, 2)))", TypeError),
    ("list(ex.ndarray(int, ()))", TypeError),
    ("sparse.active_indices(-1)", ValueError),
    ("ex.ndarray(ex.types.matrix(2, None, int), 2)", TypeError),
    ("ex.types.vector(None, int)(1, 2)", TypeError),
    ("sparse.parent(-1)", ValueError),
    ("ex.kernel('def k(:')", SyntaxError),
    ("ex.kernel('@ex.kernel\\ndef k(): pass')", SyntaxError),
    ("ex.kernel('def k(v: ex.types.vector(3)): pass')", SyntaxError),
    ("ex.field(ex.types.vector(None, int), 2)", TypeError),
]


@pytest.mark.parametrize(("statement", "error"), IN_PYTHON)
def test_a_mistake_in_python(world, statement, error):
    with pytest.raises(error) as raised:
        exec(statement, world)
    assert isinstance(raised.value, ex.ExplorerError)


@pytest.mark.parametrize("name", ["grid", "shifted", "sparse", "blocks"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_fields_refuse_a_deep_copy_which_would_share_their_memory(world, name, duplicate):
    with pytest.raises(ex.TreeError, match="cannot be pickled or copied"):
        duplicate(world[name])


def test_a_kernel_is_its_own_copy(world):
    run_text("@ex.kernel\ndef k() -> int:\n    return after[0]\n", world)
    assert world["k"]() == 7
    assert copy.deepcopy([world["k"]])[0] is world["k"]


def on_a_thread(stack_bytes, function):
    """The function's result or its error."""
    usual = threading.stack_size(stack_bytes)
    try:
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(function)
            return call.exception() or call.result()
    finally:
        threading.stack_size(usual)


ON_THE_STACK = """
@ex.real_func
def depth(n: int) -> int:
    return 0 if n == 0 else depth(n - 1) + 1

@ex.kernel
def k(n: int) -> int:
    return depth(n) if n >= 0 else down(0)
"""


@pytest.mark.parametrize("stack_bytes", [512 << 10, 2 << 20, 8 << 20])
def test_runaway_recursion_raises_on_a_thread_with_any_stack(world, stack_bytes):
    run_text(ON_THE_STACK, world)
    assert world["k"](1000) == 1000
    assert on_a_thread(stack_bytes, lambda: world["k"](20)) == 20
    assert isinstance(on_a_thread(stack_bytes, lambda: world["k"](-1)), ex.RecursionLimitError)
    assert world["k"](1000) == 1000


def test_local_arrays_too_large_for_a_threads_stack_are_refused(world, monkeypatch):
    body = "    m = ex.Matrix.zero(ex.f64, 40, 40)\n    m[n, n] = 1\n    return m[1, n]\n"
    run_text(f"@ex.kernel\ndef k(n: int) -> float:\n{body}", world)
    assert world["k"](1) == 1
    monkeypatch.setattr("explorer.platform.stack_bytes", lambda: 48 << 10)
    assert "local arrays of `k` need more than 12,288" in str(on_a_thread(0, lambda: world["k"](1)))


def test_an_interrupt_after_any_call_of_the_translation_leaves_python_outside_the_kernel():
    x = ex.field(ex.i32, 4)

    @ex.kernel
    def k() -> int:
        return x[0] + 1

    def interrupt_after(count):
        calls = itertools.count()

        def profile(frame, event, _):
            in_translation = frame.f_code.co_filename == translate.__code__.co_filename
            if in_translation and event in ("c_call", "c_return") and next(calls) == count:
                raise KeyboardInterrupt

        sys.setprofile(profile)
        try:
            k.plan()
        except KeyboardInterrupt:
            return True
        finally:
            sys.setprofile(None)

    count = 0
    while interrupt_after(count):
        assert not in_kernel()
        count += 1
    assert count > 4 and k() == 1
