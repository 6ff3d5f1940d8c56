import numpy as np
import pytest

import explorer as ex
from explorer.aot.graph import Arg, ArgKind, GraphBuilder

Vec, Mat = ex.types.vector(2, ex.f32), ex.types.matrix(2, 2, ex.f32)
POINTS = Arg(ArgKind.NDARRAY, "points", Vec, ndim=1)
SIZES = Arg(ArgKind.NDARRAY, "sizes", ex.f32, ndim=1)
TURN, GAIN = Arg(ArgKind.MATRIX, "turn", Mat), Arg(ArgKind.SCALAR, "gain", ex.f32)


@ex.kernel
def transform(x: ex.types.ndarray(), by: Mat):
    for i in x:
        x[i] = by @ x[i]


@ex.kernel
def measure(x: ex.types.ndarray(Vec, 1), factor: ex.f32, out: ex.types.ndarray(ndim=1)):
    for i in x:
        out[i] = factor * x[i].norm()


def built():
    builder = ex.graph.GraphBuilder()
    step = builder.create_sequential()
    builder.append(step)
    step.dispatch(transform, POINTS, TURN)
    builder.append(step)
    builder.dispatch(measure, POINTS, GAIN, SIZES)
    return builder.compile()


@pytest.fixture(params=["live", "loaded"])
def graph(request, tmp_path):
    if request.param == "live":
        return built()
    module = ex.aot.Module()
    module.add_graph("g", built())
    return ex.aot.load(module.save(tmp_path)).graphs["g"]


def test_a_graph_checks_everything_and_then_runs_in_order(graph):
    start, turn = np.arange(6, dtype=np.float32).reshape(3, 2), np.array([[1, 2], [0, 1]])
    args = {"points": start.copy(), "turn": ex.Matrix(turn.tolist()), "gain": 2}
    with pytest.raises(ex.ArgumentError, match="not given `sizes`"):
        graph.run(args)
    args["sizes"] = ex.ndarray(ex.f32, 3)
    for change, cause in [
        ({"sizes": np.zeros(3)}, "array of f32"),
        ({"sizes": np.zeros((3, 1), np.float32)}, "ndim=1"),
        ({"sizes": ex.ndarray(Vec, 3)}, "takes scalars"),
        ({"sizes": np.broadcast_to(np.float32(0), 3)}, "read-only"),
        ({"gain": "2"}, "takes a number"),
        ({"turn": [1, 2]}, "`turn`"),
    ]:
        with pytest.raises(ex.ArgumentError, match=cause):
            graph.run(args | change)
    assert (args["points"] == start).all()
    graph.run(args)
    expected = start @ (turn @ turn).T
    assert (args["points"] == expected).all()
    np.testing.assert_allclose(args["sizes"].to_numpy(), 2 * np.hypot(*expected.T), rtol=1e-6)

    assert (
        repr(graph).splitlines()[-1].split()
        == "3 measure(points, gain, sizes) points sizes".split()
    )
    assert "<img" in graph._repr_html_()


def test_mistakes_in_building_are_named():
    def two_types(builder):
        builder.dispatch(measure, POINTS, GAIN, SIZES)
        builder.dispatch(measure, POINTS, GAIN, Arg(ArgKind.NDARRAY, "sizes", ex.f64, ndim=1))

    def doubling(builder):
        inner = builder.create_sequential()
        for _ in range(60):
            inner, previous = builder.create_sequential(), inner
            inner.append(previous)
            inner.append(previous)
        builder.append(inner)

    plane = Arg(ArgKind.NDARRAY, "plane", ex.f32, ndim=2)
    for mistake, cause in [
        (two_types, "one name has two types"),
        (lambda b: b.dispatch(measure, POINTS, GAIN), "3 `Arg`s"),
        (lambda b: b.dispatch(measure, POINTS, SIZES, SIZES), "takes f32"),
        (
            lambda b: b.dispatch(measure, POINTS, Arg(ArgKind.SCALAR, "n", ex.i32), SIZES),
            "takes f32",
        ),
        (lambda b: b.dispatch(measure, POINTS, GAIN, plane), "ndim=1"),
        (lambda b: b.dispatch(measure, SIZES, GAIN, SIZES), "elements have shape"),
        (lambda b: b.append(b), "contains itself"),
        (doubling, "limit"),
        (lambda b: Arg(ArgKind.SCALAR, "m", Mat), "dtype cannot be"),
    ]:
        builder = GraphBuilder()
        with pytest.raises(ex.ArgumentError, match=cause):
            mistake(builder)
            builder.compile()


def test_writing_a_field_is_not_writing_an_argument_of_the_same_name(tmp_path):
    x = ex.field(ex.f32, 2, name="x")

    @ex.kernel
    def fill(source: ex.types.ndarray(ex.f32, ndim=1)):
        for i in x:
            x[i] = source[i]

    builder, module = GraphBuilder(), ex.aot.Module(threads=np.int64(1))
    builder.dispatch(fill, Arg(ArgKind.NDARRAY, "x", ex.f32, ndim=np.int64(1)))
    module.add_graph("fill", graph := builder.compile())
    module.add_field("x", x)
    loaded, read_only = ex.aot.load(module.save(tmp_path)), np.broadcast_to(np.float32(3), 2)
    graph.run({"x": read_only})
    loaded.graphs["fill"].run({"x": read_only})
    assert x[1] == loaded.fields["x"][1] == 3


def test_a_module_holds_each_kernel_of_its_graphs_once(tmp_path):
    module, wide = ex.aot.Module(), GraphBuilder()
    module.add_kernel(transform, {"x": ex.ndarray(Vec, 1)}, name="turn")
    module.add_graph("a", built())
    module.add_graph("b", built())
    module.add_kernel(measure, {"out": np.zeros(1, np.float32)})
    wide.dispatch(measure, POINTS, GAIN, Arg(ArgKind.NDARRAY, "sizes", ex.f64, ndim=1))
    module.add_graph("c", wide.compile())
    assert list(ex.aot.load(module.save(tmp_path)).kernels) == ["turn", "measure", "measure_2"]
