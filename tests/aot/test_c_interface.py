import itertools

import numpy as np
import pytest

import explorer as ex
from explorer.views.data.memref_views import reached
from tests.aot import sample
from tests.c_programs import braces, numbers, placed, run_c, views_of

Plane = ex.types.ndarray(ex.f64, 2)
BASE = np.arange(48.0)


def saved(folder, *kernels, **options):
    module = ex.aot.Module(name="m", **options)
    for kernel in kernels:
        module.add_kernel(kernel)
    return module.save(folder / "m")


def descriptor(view, base, name):
    offset, strides = placed(view, base)
    return f"&(memref_f64_2d){{NULL, {name}, {offset}, {braces(view.shape)}, {braces(strides)}}}"


def test_memref_entry_points_honour_the_offset_and_every_stride(tmp_path):
    @ex.kernel
    def wave(x: Plane, gain: ex.f32, out: Plane) -> ex.f64:
        total = ex.f64(0.0)
        for i, j in x:
            out[i, j] = gain * ex.sin(x[i, j]) + i
            total += x[i, j]
        return total

    calls, expected = "", []
    for source, target in itertools.product(views_of(BASE), list(views_of(BASE))[:-1]):
        result = np.zeros(48)
        x, out = views_of(BASE)[source], views_of(result)[target]
        out[...] = 2 * np.sin(x) + np.arange(3)[:, None]
        expected.append([*result, x.sum()])
        call = f"_mlir_ciface_wave({descriptor(x, BASE, 'x')}, 2, {descriptor(out, result, 'out')})"
        calls += f"{{ double out[49] = {{0}}; out[48] = {call}; SHOW(out, 49) }}\n"
    source = f'#include "m.h"\nint main(void) {{ double x[] = {braces(BASE)}; {calls} }}'
    lines = run_c(source, saved(tmp_path, wave), flags=["-DM_NO_THREADS"], leave_out="m.pool.o")
    np.testing.assert_allclose([numbers(line) for line in lines], expected, atol=1e-13)


def test_failures_results_and_prints_reach_c(tmp_path):
    @ex.kernel
    def pick(x: ex.types.ndarray(ex.types.vector(2, ex.i8), 1), int: ex.i32) -> ex.i8:
        return x[int][1]

    @ex.kernel
    def mixed(
        flag: ex.u1, v: ex.types.vector(2, ex.f32), errno: ex.u64
    ) -> tuple[ex.u1, ex.f64, ex.i16]:
        print(f'100%s "{v[0]:6.2f}" {errno} {errno:x}\\')
        return not flag, v.sum(), -5

    source = """#include "m.h"
    #define FAILS(call, how) call; CHECK(m_status() == how); puts(m_message());
    int main(void) {
      int8_t data[] = {1, -2, 3, -4}, one = 9;
      memref_i8_2d x = {NULL, data, 0, {2, 2}, {2, 1}};
      FAILS(CHECK(_mlir_ciface_pick(&x, 2) == 0), M_FAILED)
      CHECK(m_pick(NULL, &x, -1, &one) == M_FAILED && one == 9)
      CHECK(_mlir_ciface_pick(&x, 1) == -4 && m_status() == M_OK && !*m_message())
      FAILS(_mlir_ciface_pick(NULL, 0), M_REFUSED)
      FAILS(m_pick(NULL, &x, 0, NULL), M_REFUSED)
      x.aligned = NULL; FAILS(_mlir_ciface_pick(&x, 0), M_REFUSED)
      x.sizes[0] = -1; FAILS(_mlir_ciface_pick(&x, 0), M_REFUSED)
      x.sizes[1] = 3; FAILS(_mlir_ciface_pick(&x, 0), M_REFUSED)
      m_mixed_result result;
      _mlir_ciface_mixed(&result, false, 1.5f, 2, UINT64_MAX);
      CHECK(result.value0 && result.value1 == 3.5 && result.value2 == -5)
    }"""
    first, *lines = run_c(source, saved(tmp_path, pick, mixed))
    assert first.startswith("`x[2]` is out of bounds: `x` has shape (2,) (in pick, line")
    assert lines == [
        "`x` has no descriptor",
        "the result's address is null",
        "`x` has elements, but its `aligned` is null",
        "axis 0 of `x` needs a size from 0 to 2^31 - 1",
        "axis 1 of `x` needs the size 2",
        f'100%s "  1.50" {2**64 - 1} {"f" * 16}\\',
    ]


def test_c_restores_a_sparse_tree_and_gets_the_same_results(tmp_path):
    folder = sample.build()[0].save(tmp_path / "demo", values=True)
    source = f"""#include "demo.h"
    int main(void) {{
      demo_context *c = demo_open(2);
      CHECK(demo_restore(c, "{tmp_path.as_posix()}") == DEMO_REFUSED)
      CHECK(demo_push(NULL, 1) == DEMO_REFUSED)
      CHECK(demo_restore(c, "{folder.as_posix()}") == DEMO_OK)
      int32_t at[] = {{1, 2, 9, 9, 9, 9}}, grid[1024];
      int16_t items[14];
      memref_i32_2d cells = {{NULL, at, 0, {{3, 2}}, {{2, 1}}}};
      CHECK(!demo_push(c, 3) && !demo_scale_x_pos_by_0_5(c) && !demo_scale_x_grid_by_3(c))
      CHECK(!demo_scatter(c, &cells, 10) && !demo_scatter(c, &cells, 10) && !demo_add_up(c))
      for (int n = 0; n < 1024; n++) CHECK(!demo_get_grid(c, n / 32, n % 32, grid + n))
      for (int n = 0; n < 14; n++) CHECK(!demo_get_items(c, 1, n, items + n))
      memref_f32_2d pos = demo_view_pos(c);
      memref_i64_0d total = demo_view_total(c);
      SHOW(pos.aligned + pos.offset, 8) SHOW(grid, 1024) SHOW(items, 14)
      SHOW(total.aligned + total.offset, 1)
      CHECK(demo_set_grid(c, 32, 0, 1) == DEMO_FAILED)
      c->budget = 0;
      CHECK(demo_set_grid(c, 0, 31, 1) == DEMO_FAILED && strstr(demo_message(), "enough memory"))
      demo_close(c);
    }}"""
    pos, grid, items, total = map(numbers, run_c(source, folder))
    grid = grid.reshape(32, 32)
    assert [[i, j, grid[i, j]] for i, j in np.argwhere(grid)] == sample.ANSWERS["grid"]
    assert [list(pos), list(items), *total] == [
        sample.ANSWERS[k] for k in ("pos", "items", "total")
    ]


@pytest.mark.parametrize("rules", ["cpu", "spirv"])
def test_views_and_accessors_agree_with_numpy(tmp_path, rules):
    ex.init(layout=rules)
    fields = {
        "tag": ex.field(ex.u8),
        "shared": ex.Matrix.field(2, 3, ex.f64),
        "apart": ex.Vector.field(3, ex.i16, (3, 4), layout=ex.Layout.SOA),
        "shifted": ex.field(ex.f32, (3, 4), offset=(-1, 5)),
        "tiled */": ex.field(ex.i32),
    }
    ex.root.dense(ex.ij, (3, 4)).place(fields["tag"], fields["shared"])
    ex.root.dense(ex.ij, (1, 2)).dense(ex.ij, (3, 2)).place(fields["tiled */"])
    module, rng = ex.aot.Module(name="m"), np.random.default_rng(1)
    for name, field in fields.items():
        field.from_numpy(rng.integers(0, 100, field.shape + field.element_shape))
        module.add_field(name, field)
    folder, steps = module.save(tmp_path / "m", values=True), ""
    has_view = {record["name"]: bool(record["c_view"]) for record in module.manifest["fields"]}
    # Under `spirv` nothing is padded, so the doubles that share a cell with a byte are misaligned.
    assert [name for name in fields if not has_view[name]] == ["shared"] * (rules == "spirv") + [
        "tiled */"
    ]
    for key, field in fields.items():
        name, shape = key.strip(" */"), field.shape + field.element_shape
        for index in np.ndindex(shape if has_view[key] else field.shape):
            get = f"m_get_{name}(c, {index[0]}, {index[1]}, &v)"
            if has_view[key]:
                at = "".join(f" + {i} * v.strides[{axis}]" for axis, i in enumerate(index))
                step = f"__auto_type v = m_view_{name}(c); SHOW(v.aligned + v.offset{at}, 1)"
            elif field.element_shape:
                step = f"m_get_{name}_result v; {get}; SHOW((double *)&v, 6)"
            else:
                step = f"int32_t v; {get}; SHOW(&v, 1)"
            steps += f"{{ {step} }}\n"
    source = f"""#include "m.h"
    int main(void) {{
      m_context *c = m_open(1);
      CHECK(!m_restore(c, "{folder.as_posix()}"))
      {steps}
    }}"""
    expected = np.concatenate([field.to_numpy().ravel() for field in fields.values()])
    assert numbers(" ".join(run_c(source, folder))).tolist() == expected.tolist()


def test_c_uses_the_pool_but_never_more_threads_than_were_compiled_for(tmp_path):
    @ex.kernel
    def total(count: ex.i32) -> ex.i64:
        answer = ex.i64(0)
        for n in range(count):
            answer += n % 1000
        return answer

    source = """#include "m.h"
    int main(void) {
      for (int threads = 0; threads < 6; threads++) {
        m_context *c = m_open(threads);
        int64_t sum = 0;
        CHECK(!m_total(c, 5000000, &sum))
        m_use(c);
        CHECK(_mlir_ciface_total(5000000) == sum)
        printf("%d %lld\\n", 1 + c->started, (long long)sum);
        m_close(c);
        CHECK(_mlir_ciface_total(4) == 6)
      }
    }"""
    lines = run_c(source, saved(tmp_path, total, threads=3, portable=True))
    assert lines == [f"{threads} {5000 * sum(range(1000))}" for threads in (1, 1, 2, 3, 3, 3)]


def test_runaway_recursion_is_a_failure_and_not_a_crash(tmp_path):
    @ex.real_func
    def down(n: ex.i32) -> ex.f64:
        kept = ex.Vector([ex.f64(n)] * 200)
        if n == 0:
            return 0
        kept[n % 200] = down(n - 1)
        return kept[n % 200] + kept[(n + 1) % 200]

    @ex.kernel
    def triangle(n: ex.i32) -> ex.f64:
        return down(n)

    source = """#include "m.h"
    int main(void) {
      CHECK(_mlir_ciface_triangle(100) == 5050)
      CHECK(_mlir_ciface_triangle(-1) == 0 && m_status() == M_FAILED)
      puts(m_message());
    }"""
    (message,) = run_c(source, saved(tmp_path, triangle))
    assert "`down`" in message


@pytest.mark.parametrize("name", views_of(BASE))
def test_a_descriptor_reaches_the_elements_of_its_view(name):
    view = views_of(BASE)[name]
    memref = ex.aot.memref(view)
    offset, strides = placed(view, BASE)
    words = [BASE.ctypes.data, BASE.ctypes.data, offset, 3, 4, *strides]
    assert np.frombuffer(bytes(memref), np.int64).tolist() == list(memref._as_parameter_) == words
    # Each element of the base holds its own position.
    assert {at: view[index] for at, index in reached(memref, 48).items()} == {
        x: x for x in view.flat
    }
    assert repr(memref).endswith(" ".join(str(int(x)) for x in view.flat))
    assert "<img" in memref._repr_html_()


def test_descriptors_of_unusual_views():
    records = np.zeros(4, [("a", "u1"), ("b", "f4")])
    huge = np.broadcast_to(np.zeros(10**6)[::-1], (10**6, 10**6))
    for view in (np.zeros(()), np.zeros((0, 3)), huge, records["a"], ex.ndarray(ex.f16, 3)):
        memref = ex.aot.memref(view)
        assert len(bytes(memref)) == 24 + 16 * len(view.shape)
        assert "memref" in repr(memref) and len(memref._repr_html_()) < 100_000
    for view, cause in ((records["b"], "multiples of 4"), (records, "cannot hold"), ([1], "NumPy")):
        with pytest.raises(ex.ArgumentError, match=cause):
            ex.aot.memref(view)
