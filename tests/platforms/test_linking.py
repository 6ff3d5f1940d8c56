"""Code loads and runs wherever its sections land, and finds every function that LLVM calls."""

import ctypes
import struct
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

import explorer as ex
from explorer import platform
from explorer.backend import jit
from explorer.backend.llvm_thread import on_llvm_thread
from explorer.backend.support import support_text
from explorer.kernels import code

# It has constants, a large frame, calls to the C library, and what LLVM would make a jump table.
BUSY = """
def busy(x: ex.types.ndarray(), n: ex.i32):
    local = ex.Vector.zero(ex.f32, 1100)
    local[n] = 1
    if n == 1: x[0] = 1
    elif n == 2: x[1] = 2.5
    elif n == 3: x[2] += 3
    elif n == 4: x[3] *= 4.5
    elif n == 5: x[4] -= 5
    elif n == 6: x[5] /= 6.5
    for i in x:
        x[i] = ex.tanh(x[i]) * 1.5 + local[i]
"""

# Before each load this leaves small gaps in the address space, each 8 GB from all other room, as
# large fields do in a long session.
CROWDING = """
import ctypes, mmap, sys
from explorer.backend import jit

address, size_t = ctypes.c_void_p, ctypes.c_size_t
if sys.platform == "win32":
    system, smallest = ctypes.CDLL("kernel32"), 1 << 16
    system.VirtualAlloc.restype = address
    reserve = lambda size: system.VirtualAlloc(None, size_t(size), 0x2000, 1)
    release = lambda start: system.VirtualFree(address(start), size_t(0), 0x8000)
else:
    system, smallest = ctypes.CDLL(None), mmap.PAGESIZE
    system.mmap.restype, flags = address, mmap.MAP_PRIVATE | mmap.MAP_ANON
    reserve = lambda size: system.mmap(None, size_t(size), 0, flags, -1, size_t(0))
    release = lambda start: system.munmap(address(start), size_t(smallest))

def lone_gap():
    gap = reserve(smallest)
    for size in (1 << 30, 1 << 24, 1 << 20, smallest):
        while abs(reserve(size) - gap) < 8 << 30:
            pass
    return gap

def crowd_then_load(*args, load=jit.Library.__init__):
    for gap in [lone_gap() for _ in range(12)]:
        release(gap)
    load(*args)

jit.Library.__init__ = crowd_then_load
"""


def test_kernels_load_in_a_crowded_address_space(tmp_path):
    busy, module = ex.kernel(BUSY), ex.aot.Module()
    module.add_kernel(busy, template_args={"x": np.zeros(64, np.float32)})
    module.save(tmp_path / "module")
    script = f"""
import numpy as np, explorer as ex
for kernel in (ex.kernel({BUSY!r}), ex.aot.load(sys.argv[1]).kernels["busy"]):
    kernel(x := np.zeros(64, np.float32), 2)
    print(*x[:3])
"""
    command = [sys.executable, "-c", CROWDING + script, tmp_path / "module"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert np.array(done.stdout.split(), float) == pytest.approx([0, np.tanh(2.5) * 1.5, 1] * 2)


def coff_relocation_types(code):
    (sections,) = struct.unpack_from("<H", code, 2)
    for section in range(sections):
        start, count = struct.unpack_from("<I4xH", code, 20 + 40 * section + 24)
        yield from (struct.unpack_from("<H", code, start + 10 * n + 8)[0] for n in range(count))


def test_a_windows_object_holds_only_whole_addresses():
    on_llvm_thread(llvm.initialize_all_targets)()
    on_llvm_thread(llvm.initialize_all_asmprinters)()
    kernel = ex.inspect(ex.kernel(BUSY), np.zeros(64, np.float32)).llvm
    support = support_text("hooks", "serial", "pool", "python", system=platform.WINDOWS)
    image_rel_amd64_addr64 = 1
    for level in (0, 2):
        machine = jit.target_machine("x86_64-pc-windows-msvc", "x86-64-v3", level=level)
        for text in (kernel, support):
            types = set(coff_relocation_types(jit.object_code(text, machine)))
            assert types == {image_rel_amd64_addr64}


def test_a_missing_symbol_is_named(capfd):
    text = "declare void @absent_42()\ndefine void @f() {\n call void @absent_42()\n ret void\n}"
    with pytest.raises(ex.CompileError, match="absent_42"):
        jit.Library(jit.object_code(text), ["f"])
    assert capfd.readouterr().err == ""


FORMULAS = """
    m.sin(x)+m.cos(x) m.tan(x) m.asin(x) m.acos(x) m.tanh(x) m.exp(x) m.log(x) m.sqrt(x) x**x
    m.floor(9*x) m.ceil(9*x) m.round(9*x) m.atan2(x,1-x) x%0.25 2.0**x 10.0**x x**0.5 x**(1/3)
    2.0**m.floor(9*x) m.exp(x)*m.exp(2*x) abs(-x) most(x,0.5) least(x,0.5)
""".split()


@pytest.fixture(params=["this processor", "the oldest x86-64"])
def processor(request, monkeypatch):
    """An old processor calls the C library even to round, and ours to convert halves."""
    caches = jit.host_machine.cache_clear, jit._missing_instructions.cache_clear, code._cache.clear
    if request.param != "this processor":
        if not jit.host_machine().triple.startswith("x86_64"):
            pytest.skip("needs x86-64")
        monkeypatch.setattr(llvm, "get_host_cpu_name", lambda: "x86-64")
        monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: llvm.FeatureMap(f16c=False))
    for clear in caches:
        clear()
    yield
    for clear in caches:
        clear()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_every_maths_function_is_found(dtype, processor):
    ex.init(fast_math=False, default_fp=ex.f64 if dtype is np.float64 else ex.f32)
    lines = [f"        out[i, {n}] = {formula}" for n, formula in enumerate(FORMULAS)]
    names = {"ex": ex, "m": ex, "most": ex.max, "least": ex.min}
    head = "def every(xs: ex.types.ndarray(), out: ex.types.ndarray()):\n    for i in xs:"
    text = "\n".join([head, "        x = xs[i]", *lines])
    xs = np.linspace(0.07, 0.92, 37).astype(dtype)
    out = np.zeros((len(xs), len(FORMULAS)), dtype)
    eval("ex.kernel(text)", {**names, "text": text})(xs, out)
    names = {"m": np, "most": np.maximum, "least": np.minimum, "x": xs.astype(float)}
    for column, formula in zip(out.T, FORMULAS, strict=True):
        tolerance = 8 * float(np.finfo(dtype).eps)
        np.testing.assert_allclose(column, eval(formula, names), tolerance, err_msg=formula)


def test_halves_convert_as_in_numpy(processor):
    @ex.kernel
    def convert(source: ex.types.ndarray(), target: ex.types.ndarray()):
        for i in source:
            target[i] = source[i]

    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        ties = (exact[:-1] + exact[1:]) / 2
        beyond = np.float32([65519, 65520, 1e5, -3e38, 1e-40])
        singles = np.r_[exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), beyond]
        for source, dtype in ((halves, np.float32), (halves, np.float64), (singles, np.float16)):
            target, expected = np.zeros(len(source), dtype), source.astype(dtype)
            convert(source, target)
            np.testing.assert_array_equal(target, expected)
            assert (np.signbit(target) == np.signbit(expected))[expected == 0].all()


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's count of allocated bytes")
def test_loading_leaks_nothing():
    class Usage(ctypes.Structure):
        _fields_ = (("words", ctypes.c_int * 10),)

    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = Usage
    library = jit.object_code("define float @f() {\n ret float 1.5\n}")

    def allocated_after(loads):
        for _ in range(loads):
            jit.Library(library, ["f"])
        return mallinfo().words[7]

    before = allocated_after(20)
    assert allocated_after(100) - before < 100 * 1000
