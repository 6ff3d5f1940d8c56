"""Code for Apple silicon, which no emulator runs: all that it takes from outside must be there."""

import ctypes
import re

import pytest

import explorer as ex
from explorer import platform
from explorer.backend import jit
from explorer.backend.support import support_text
from tests import generated
from tests.aot import sample
from tests.platforms import cross

SYSTEM = platform.system_of(cross.APPLE[0])
MACH_O_FOR_ARM64 = bytes.fromhex("cffaedfe0c000001")

_MATHS = "sin cos tan asin acos atan2 tanh exp exp2 ldexp log pow fmod".split()
# What libSystem exports and code may need, by its C name. Each is in the macOS SDK's
# `libSystem.tbd`; check there before adding one.
LIB_SYSTEM = {
    *_MATHS,
    *(f"{name}f" for name in _MATHS),
    # Apple's <math.h> has these where glibc has `sincos` and `exp10`.
    *"__sincos_stret __sincosf_stret __exp10 __exp10f".split(),
    *"calloc free bzero memset memcpy memmove strlen printf snprintf timespec_get".split(),
    *"pthread_create pthread_join pthread_detach sched_yield".split(),
    *"pthread_self pthread_get_stacksize_np".split(),
    *(f"pthread_attr_{verb}" for verb in ("init", "setstacksize", "destroy")),
    *(f"pthread_mutex_{verb}" for verb in ("init", "lock", "unlock", "destroy")),
    *(f"pthread_cond_{verb}" for verb in ("init", "wait", "broadcast", "destroy")),
}
# Thread-local variables need this of dyld. Only the system's linker can set them up, not the JIT.
THREAD_LOCALS = "_tlv_bootstrap"


def symbols(text, cpu=cross.APPLE[1], level=2):
    """The C names that a module's object defines, and those that it needs from elsewhere."""
    machine = cross.machine(cross.APPLE[0], cpu, level)
    assert jit.object_code(text, machine).startswith(MACH_O_FOR_ARM64)
    written = jit.assembly(text, machine)
    # On Mach-O a C name gains an underscore, and nothing else in an operand starts with one.
    name = r"(?<![\w.$@])_([\w.$]+)"
    defined = re.findall(rf"^{name}:", written, re.MULTILINE)
    defined += re.findall(rf"^\s*\.(?:zerofill \S+?,\S+?,|tbss ){name}", written, re.MULTILINE)
    lines = re.findall(r"^\t(?:[a-z]|\.quad).*", written, re.MULTILINE)
    return set(defined), set(re.findall(name, "\n".join(lines))) - set(defined)


def needed_by(kernel, *args):
    """What a kernel needs on an M1, when it is too long to optimise, and in a portable module."""
    text = ex.inspect(kernel, *args).llvm
    return symbols(text)[1] | symbols(text, level=0)[1] | symbols(text, "generic")[1]


def test_the_support_code_needs_only_libsystem_and_cpython():
    text = support_text("hooks", "serial", "pool", "python", system=SYSTEM)
    _, needed = symbols(text)
    assert {"calloc", "pthread_create", "PyEval_SaveThread"} < needed
    for name in needed - LIB_SYSTEM - {"checkpoint"}:
        assert name.startswith("Py") and hasattr(ctypes.pythonapi, name)


def test_a_saved_module_needs_only_libsystem_and_itself(tmp_path):
    with cross.saving_for(*cross.APPLE):
        sample.build()[0].save(tmp_path)
    objects = [symbols(path.read_text(encoding="utf-8")) for path in tmp_path.glob("*.ll")]
    defined, needed = (set().union(*each) for each in zip(*objects, strict=True))
    assert {"printf", "pthread_join", THREAD_LOCALS} < needed - defined
    assert needed - defined - LIB_SYSTEM == {THREAD_LOCALS}


@pytest.mark.parametrize("fast_math", [True, False])
@pytest.mark.parametrize("real", [ex.f16, ex.f32, ex.f64], ids=str)
def test_mathematics(real, fast_math):
    ex.init(fast_math=fast_math)

    @ex.func
    def everything(a, b, n):
        angles = ex.sin(a) * ex.cos(a) + ex.sin(b) + ex.tan(a) + ex.asin(a) + ex.acos(a)
        powers = (
            a**b + a**n + real(2.0) ** a + real(10.0) ** a + real(2.0) ** real(n) + a ** real(0.5)
        )
        rounded = ex.floor(a) + ex.ceil(a) + ex.round(a) + a % b + a // b + ex.raw_mod(a, b)
        others = ex.atan2(a, b) + ex.tanh(a) + ex.exp(a) + ex.log(a) + ex.sqrt(a) + ex.rsqrt(b)
        casts = real(ex.i64(a)) + real(ex.u64(b)) + real(ex.f16(a)) + real(ex.f64(b) * n)
        return angles + powers + rounded + others + casts + ex.max(a, b) + ex.min(a, abs(b))

    x = ex.field(real, 64)

    @ex.kernel
    def both(a: real, b: real, n: ex.i32) -> real:
        for i in x:
            x[i] = everything(x[i], b, i)
        return everything(a, b, n)

    needed = needed_by(both, 1, 1, 1)
    assert ({"tan", "atan2", "pow"} if real is ex.f64 else {"tanf", "atan2f", "powf"}) < needed
    assert needed <= LIB_SYSTEM


def test_a_sine_and_cosine_left_to_the_library_become_apples_pair():
    @ex.kernel
    def pairs(a: ex.f32, b: ex.f64) -> ex.f64:
        return ex.sin(a) * ex.cos(a) + ex.sin(b) * ex.cos(b)

    _, needed = symbols(ex.inspect(pairs, 1, 1).without("expand_functions").llvm)
    assert needed == {"__sincos_stret", "__sincosf_stret"} < LIB_SYSTEM


@pytest.mark.parametrize("dtype", [ex.i8, ex.u16, ex.i32, ex.u64, ex.f16, ex.f32, ex.f64], ids=str)
def test_atomics_need_no_library(dtype):
    x = ex.field(dtype, 8)

    @ex.kernel
    def update(by: dtype):
        for i in range(1000):
            x[i % 8] = ex.atomic_add(x[0], by) + ex.atomic_sub(x[1], by) + ex.atomic_mul(x[2], by)
            x[i % 8] += ex.atomic_min(x[3], by) + ex.atomic_max(x[4], by)
            if ex.static(ex.types.is_integral(dtype)):
                x[0] = ex.atomic_and(x[5], by) + ex.atomic_or(x[6], by) + ex.atomic_xor(x[7], by)

    assert needed_by(update, 1) == set()


def test_large_frames_recursion_sparse_trees_and_printing():
    grid, items = ex.field(ex.f32), ex.field(ex.i64)
    blocks = ex.root.pointer(ex.i, 8)
    cells = blocks.bitmasked(ex.i, 8)
    cells.dense(ex.i, 4096).place(grid)
    ex.root.dynamic(ex.i, 1024, chunk_size=16).place(items)

    @ex.real_func
    def deep(n: ex.i32) -> ex.f64:
        table = ex.Vector.zero(ex.f64, 600)  # More than a page.
        if n > 0:
            table[n] = deep(n - 1)
        return table[n // 2]

    @ex.kernel
    def step(n: ex.i32):
        for i in grid:
            grid[i + 1] = ex.random()
        items[n] = ex.i64(deep(n))
        ex.deactivate(cells, [n])
        ex.deactivate(blocks, [n])
        print(f"{grid[n]:.3f}", items[n])
        assert n > 0, "none"

    needed = needed_by(step, 1)
    assert needed & {"bzero", "memset"} and needed <= LIB_SYSTEM


@pytest.mark.parametrize("seed", range(8))
def test_generated_kernels(seed):
    case = generated.generate(seed)
    assert symbols(ex.inspect(case.step, *case.arguments()).llvm)[1] <= LIB_SYSTEM
