import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import explorer as ex
from explorer.backend.interface import Context
from explorer.fields import rebinding
from tests.aot import sample
from tests.measured import DATA

Floats = ex.types.ndarray(ex.f32, 1)


@ex.kernel
def put(x: Floats, at: ex.i32, value: ex.f32):
    x[at] = value


def reloaded(folder, *kernels, **options):
    module = ex.aot.Module(**options)
    for kernel in kernels:
        module.add_kernel(kernel)
    return ex.aot.load(module.save(folder))


def test_another_process_gets_the_same_results(tmp_path):
    module, live = sample.build()
    module.save(tmp_path / "m", values=True)
    assert sample.exercise(*live) == sample.ANSWERS
    script = (
        f"import json, numpy as np, explorer as ex\n{inspect.getsource(sample.exercise)}\n"
        "m = ex.aot.load('m')\n"
        "print(json.dumps([m.rebuilt, exercise(m.fields, m.kernels, m.graphs)]))"
    )
    imports = [str(Path(ex.__file__).parent.parent), *sys.path]
    # With no PATH there is no C compiler or linker to find.
    bare = os.environ | {"PATH": "", "PYTHONPATH": os.pathsep.join(imports)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=bare, capture_output=True, text=True
    )
    assert done.stderr == ""
    assert json.loads(done.stdout) == [False, sample.ANSWERS]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_version_1_still_opens_and_is_rebuilt_for_this_processor(threads):
    ex.init(cpu_max_num_threads=threads)
    loaded = ex.aot.load(DATA / "module_v1")
    assert loaded.rebuilt
    assert sample.exercise(loaded.fields, loaded.kernels, loaded.graphs) == sample.ANSWERS
    with pytest.raises(ex.BoundsError, match=r"`grid\[40, 0\]` is out of bounds"):
        loaded.kernels["scatter"](np.array([[40, 0]], np.int32), amount=1)


@pytest.mark.parametrize(("running", "saved", "used"), [(6, 3, 3), (6, 1, 1), (2, 8, 2)])
def test_no_more_threads_run_than_the_code_has_room_for(tmp_path, running, saved, used):
    @ex.kernel
    def histogram(x: ex.types.ndarray(ex.i32, 1), bins: ex.types.ndarray(ex.i32, 1)) -> ex.i64:
        total = ex.i64(0)
        for i in x:
            bins[x[i]] += 1
            total += x[i]
        return total

    ex.init(cpu_max_num_threads=running)
    kernel = reloaded(tmp_path, histogram, threads=saved).kernels["histogram"]
    x, bins = np.arange(2_000_000, dtype=np.int32) % 7, np.zeros(7, np.int32)
    assert kernel(x, bins) == x.sum()
    assert bins.tolist() == np.bincount(x).tolist()
    context = kernel._instances["packed"].launch.record
    assert context[Context.THREADS] == used


def test_values_are_saved_only_on_request(tmp_path):
    loaded = ex.aot.load(sample.build()[0].save(tmp_path))
    assert not loaded.fields["pos"].to_numpy().any()
    assert len(loaded.fields["grid"].active_indices()) == 0


def test_the_manifest_describes_fields_templates_and_graphs(tmp_path):
    manifest = json.loads((sample.build()[0].save(tmp_path) / "manifest.json").read_text())
    pos, _, grid, _ = manifest["fields"]
    assert [pos[key] for key in ("dtype", "shape", "rows", "columns")] == ["f32", [4], 2, 1]
    assert pos["container"] == {"dense": True, "only_places": True, "under_root": True}
    assert grid["container"] == {"dense": False, "only_places": True, "under_root": False}
    assert (pos["strides"], grid["strides"]) == ([2, 1], None)
    names = [kernel["name"] for kernel in manifest["kernels"] if not kernel["accessor_of"]]
    assert names == [
        "push",
        "norm",
        "scale[x=pos, by=0.5]",
        "scale[x=grid, by=3]",
        "scatter",
        "add_up",
    ]
    assert [each["kernel"] for each in manifest["graphs"][0]["dispatches"]] == [
        "scatter",
        "scatter",
        "add_up",
    ]
    assert str(Path(__file__).parent) not in json.dumps(manifest)


def test_compound_values_methods_and_prints_survive(tmp_path, capsys):
    Ray = ex.types.struct(start=ex.types.vector(2, ex.f32), lit=ex.u1)

    @ex.data_oriented
    class Mover:
        speed = 3

        @ex.kernel
        def move(self, ray: Ray, by: ex.types.matrix(2, 2, ex.f32)) -> tuple[Ray, ex.u8]:
            print(f"from {ray.start[0]:.2f}")
            return Ray(by @ ray.start * self.speed, not ray.lit), 200

    move = reloaded(tmp_path, Mover().move).kernels["move"]
    ray, number = move(Ray([1, 2], False), by=[[0, 1], [1, 0]])
    assert (list(ray.start), bool(ray.lit), number) == ([6, 3], True, 200)
    assert capsys.readouterr().out == "from 1.00\n"


def test_an_example_stands_for_an_array_that_is_not_annotated(tmp_path):
    @ex.kernel
    def double(x: ex.types.ndarray()):
        for i in x:
            x[i] *= 2

    @ex.kernel
    def first(x: ex.types.ndarray(ex.f32, 1, element_dim=1)) -> ex.f32:
        return x[0][0]

    module = ex.aot.Module()
    for vague in (double, first):
        with pytest.raises(ex.ArgumentError, match="is not stated"):
            module.add_kernel(vague)
    module.add_kernel(double, {"x": ex.Vector.ndarray(2, ex.i8, 1)}, name="vectors")
    module.add_kernel(double, {"x": ex.TensorSpec("x", "double", [3])}, name="Vectors")
    kernels = ex.aot.load(module.save(tmp_path)).kernels
    small, wide = np.ones((3, 2), np.int8), np.ones(5)
    kernels["vectors"](small)
    kernels["Vectors"](wide[::2])
    assert (small.tolist(), wide.tolist()) == ([[2, 2]] * 3, [2, 1, 2, 1, 2])


def test_mistakes_in_calls_are_named_and_change_nothing(tmp_path):
    loaded, x = reloaded(tmp_path, put), np.zeros(3, np.float32)
    for args, cause in [
        ((x, 3, 1.0), r"`x\[3\]` is out of bounds(.|\n)*in put, line"),
        ((x, 0), "wrong arguments"),
        ((x, 0.5, 1.0), "cannot take the float"),
        ((np.zeros(3), 0, 1.0), "array of f32"),
        ((x[None], 0, 1.0), "ndim=1"),
        ((np.broadcast_to(x, 3), 0, 1.0), "read-only"),
    ]:
        with pytest.raises(ex.RunError, match=cause):
            loaded.kernels["put"](*args)
    with pytest.raises(KeyError, match="did you mean `put`"):
        loaded.kernels["putt"]
    (launch,) = ex.record(loaded.kernels["put"], x, 0, 1.0).launches
    assert (launch.kernel, launch.writes) == ("put", ["x"]) and not x.any()


def test_a_refused_addition_leaves_the_module_as_it_was():
    module, (fields, kernels, graphs) = sample.build()
    other = ex.field(ex.f32, 3)

    @ex.kernel
    def scale(x: ex.template(), by: ex.template()):
        x[0] = by

    before = module.manifest
    for mistake, cause in [
        (lambda: module.add_kernel(kernels["push"]), "already has a kernel called `push`"),
        (lambda: module.add_kernel(scale, {"x": other, "by": 1}, "push"), "already has a kernel"),
        (lambda: module.add_field("pos", other), "already has a field"),
        (lambda: module.add_graph("step", graphs["step"]), "already has a graph"),
        (lambda: module.add_kernel(scale, {"x": other}), "`by` of `scale` is a template"),
        (lambda: module.add_kernel(scale, {"y": other}), "no parameter `y`"),
        (lambda: module.add_kernel(put, {"at": 1}), "passed at run time"),
        (lambda: module.add_kernel(len), "a kernel is needed"),
        (lambda: module.add_field("a", np.zeros(3)), "scalar, vector or matrix field"),
    ]:
        with pytest.raises(ex.ArgumentError, match=cause):
            mistake()
    with (
        module.add_kernel_template(scale) as template,
        pytest.raises(ex.ArgumentError, match="already"),
    ):
        template.instantiate(x=fields["pos"], by=0.5)
    assert module.manifest == before


def test_a_quantised_field_is_saved_with_its_accessors(tmp_path):
    v, word = ex.Vector.field(2, ex.types.quant.float(5, 9), name="v"), ex.BitpackedFields(32)
    word.place(v, shared_exponent=True)
    ex.root.dense(ex.i, 4).place(word)

    @ex.kernel
    def spread():
        for i in v:
            v[i] = [i, -0.5]

    module = ex.aot.Module()
    module.add_field("v", v)
    module.add_kernel(spread)
    module.save(tmp_path / "packed")
    loaded = ex.aot.load(tmp_path / "packed")
    loaded.kernels["spread"]()
    assert loaded.fields["v"].to_numpy().tolist() == [[i, -0.5] for i in range(4)]
    assert module.manifest["fields"][0]["dtype"] == "f32"


def test_code_never_runs_on_a_tree_that_has_moved_or_gone(tmp_path):
    x = ex.field(ex.i32, (4, 4))

    @ex.kernel
    def mark():
        x[0, 1] = 1

    def transpose(field):
        rebinding.rearrange(field._placements(True)[0].storage, ex.Tree.of(field).ordered("ji"))

    module = ex.aot.Module()
    module.add_kernel(mark)
    module.add_field("x", x)
    first, second = ex.aot.load(module.save(tmp_path)), ex.aot.load(tmp_path)
    first.kernels["mark"]()
    assert (first.fields["x"][0, 1], second.fields["x"][0, 1], x[0, 1]) == (1, 0, 0)
    transpose(first.fields["x"])
    transpose(x)
    for stale in (first.kernels["mark"], lambda: module.save(tmp_path)):
        with pytest.raises(ex.TreeError, match="rearranged"):
            stale()
    ex.init()
    with pytest.raises(ex.TreeError, match="freed by `init`"):
        second.kernels["mark"]()


def test_a_module_shows_its_contents():
    module, _ = sample.build()
    module.add_kernel(put, name="<script>")
    for text in (repr(module), module._repr_html_(), repr(ex.aot.load(DATA / "module_v1"))):
        for part in ("scale[x=grid, by=3]", "_mlir_ciface_norm", "accessors", "scatter → add_up"):
            assert part in text
    assert "<script>" not in module._repr_html_()
