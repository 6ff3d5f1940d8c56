"""Views of fields, DLPack out, and tensors in and out. Only the last tests need PyTorch."""

import gc
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import explorer as ex
from explorer.fields import rebinding
from explorer.sandbox import Replay


def placed(dtype, place):
    x = ex.field(dtype, name="x")
    place(x)
    return x


def apart(order):
    def place(x):
        for component in order:
            ex.root.dense(ex.i, 4).place(x.get_scalar_field(component))

    return place


def beside_a_sparse_node(x):
    ex.root.pointer(ex.i, 2).place(ex.field(ex.u8))
    ex.root.dense(ex.i, 4).place(ex.field(ex.f64), x)


DENSE = {
    "no axes": lambda: ex.field(ex.i16, ()),
    "flags": lambda: ex.field(ex.u1, 3),
    "offset": lambda: ex.field(ex.f32, (3, 1, 2), offset=(-1, 0, 5)),
    "column-major": lambda: ex.field(ex.f64, (3, 4), order="ji"),
    "vectors": lambda: ex.math.vec3.field(shape=(2, 5)),
    "matrices apart": lambda: ex.Matrix.field(2, 3, ex.f32, 4, layout=ex.Layout.SOA),
    "one column": lambda: ex.Matrix.field(2, 1, ex.f32, 4),
    "member": lambda: ex.Struct.field({"a": ex.u8, "b": ex.math.vec2}, shape=3).b,
    "split in order": lambda: placed(ex.f32, ex.root.dense(ex.i, 2).dense(ex.i, 3).place),
    "mixed tree": lambda: placed(ex.f32, beside_a_sparse_node),
    "ndarray": lambda: ex.math.vec2.ndarray((2, 3)),
}
WAYS = [lambda x: x.to_numpy(copy=False), lambda x: np.asarray(x, copy=False), np.from_dlpack]


@pytest.mark.parametrize("kind", DENSE)
@pytest.mark.parametrize("view_of", WAYS)
def test_a_view_is_the_memory_itself(kind, view_of):
    x = DENSE[kind]()
    view = view_of(x)
    numbers = np.arange(1, view.size + 1).reshape(view.shape).astype(view.dtype)
    view[...] = numbers
    assert x.to_numpy().dtype == view.dtype and np.array_equal(x.to_numpy(), numbers)
    x.fill(0)
    assert not view.any()


def in_bits(x):
    word = ex.BitpackedFields(32)
    word.place(x)
    ex.root.dense(ex.i, 4).place(word)


REFUSED = {
    "quantised": lambda: placed(ex.types.quant.int(5), in_bits),
    "pointer node": lambda: placed(ex.f32, ex.root.pointer(ex.i, 2).place),
    "bitmasked node": lambda: placed(ex.f32, ex.root.bitmasked(ex.i, 2).dense(ex.i, 2).place),
    "in blocks": lambda: placed(ex.f32, ex.root.dense(ex.ij, 2).dense(ex.ij, 2).place),
    "evenly spaced": lambda: placed(ex.math.vec3, apart([0, 2, 1])),
    "their own order": lambda: placed(ex.math.vec2, apart([1, 0])),
}


@pytest.mark.parametrize("why", REFUSED)
def test_a_field_that_strides_cannot_describe_says_why_and_gives_a_copy_if_asked(why):
    x = REFUSED[why]()
    for view_of in WAYS:
        with pytest.raises(ex.ArgumentError, match=why):
            view_of(x)
    assert np.from_dlpack(x, copy=True).shape == x.to_numpy().shape


def test_a_view_outlives_its_field_with_the_last_values():
    x = ex.field(ex.i32, 1 << 20)
    x.fill(3)
    views = [view_of(x)[::2] for view_of in WAYS]
    ex.init()
    del x
    gc.collect()
    ex.field(ex.i32, 1 << 20).fill(9)
    assert all((view == 3).all() for view in views)


def test_a_new_layout_warns_that_views_stay_behind():
    v = ex.math.vec2.field(shape=4)
    view = v.to_numpy(copy=False)
    view[:] = 1
    with pytest.warns(UserWarning, match="`v` is moving"):
        rebinding.rearrange(ex.fields.leaves_of(v)[0].storage, ex.Tree.of(v).soa())
    view[:] = 2
    assert (v.to_numpy(copy=False) == 1).all()


def test_a_field_can_be_filled_from_a_view_of_itself():
    v = ex.math.vec2.field(shape=1)
    v[0] = 1, 2
    v.from_numpy(v.to_numpy(copy=False)[:, ::-1])
    assert v.to_numpy().tolist() == [[2, 1]]


@ex.kernel
def double(values: ex.types.ndarray()):
    for i in values:
        values[i] *= 2


@ex.kernel
def total_after_doubling(x: ex.template()) -> int:
    total = 0
    for i in x:
        x[i] *= 2
        total += x[i].sum()
    return total


def test_a_view_is_an_argument_unless_the_field_could_be_reached_another_way():
    x = ex.field(ex.i32, 2)
    view = x.to_numpy(copy=False)
    view[:] = 1, 2
    double(view)
    assert x.to_numpy().tolist() == [2, 4]

    @ex.kernel
    def both(values: ex.types.ndarray()):
        x[0] = values[1]

    with pytest.raises(ex.ArgumentError, match="also uses the tree"):
        both(view)
    with pytest.raises(ex.ArgumentError, match="copies of an experiment"):
        ex.record(double, view)


class Tensor:
    """As much of PyTorch's as matters here."""

    dtype = "torch.int32"

    def __init__(self, array, requires_grad=False, device="cpu"):
        self._array, self.requires_grad, self.device = array, requires_grad, device

    def __dlpack__(self, **options):
        if self.requires_grad or self.device != "cpu":
            raise BufferError("cannot export this")
        return self._array.__dlpack__(**options)

    def detach(self):
        return Tensor(self._array, device=self.device)

    def to(self, device):
        return Tensor(self._array.copy(), self.requires_grad, device)

    def cpu(self):
        return self.to("cpu")


@pytest.mark.parametrize("when", ["before", "inside", "where no search looks"])
def test_a_recording_has_the_writes_through_a_view_and_the_user_does_not(when):
    v = ex.math.ivec2.field(shape=3)
    v.fill(1)
    early = v.to_numpy(copy=False) if when != "inside" else None
    hidden = iter([early])
    if when != "before":
        early = None

    def step():
        view = {"inside": lambda: np.from_dlpack(v), "before": lambda: early}.get(when)
        view = view() if view else next(hidden)
        view[0, 1] = 10
        assert v[0].y == 10
        assert total_after_doubling(v) == 30
        assert view[0].tolist() == [2, 20]
        v[1] = 7, 7
        view[1, 0] = 2  # Back to what it was at the last launch.
        assert total_after_doubling(v) == 70
        view[2] = 0

    recording = ex.record(step)
    assert (v.to_numpy() == 1).all()
    for arrangement in (None, {tuple(recording.storages): ex.Tree.of(v).blocked(1).soa()}):
        with Replay(recording, arrangement) as replay:
            assert [each for each in replay.run() if each] == [30, 70]
            assert replay.sandbox.run(v.to_numpy).tolist() == [[4, 40], [4, 14], [0, 0]]
    assert (v.to_numpy() == 1).all()


def test_a_step_that_fails_leaves_a_viewed_field_as_it_was():
    v = ex.math.ivec2.field(shape=3)
    view = v.to_numpy(copy=False)

    def step():
        view[0] = 1
        total_after_doubling(v)
        raise KeyError

    with pytest.raises(KeyError):
        ex.trace(step)
    assert not view.any()


def test_what_a_step_does_to_a_tensor_of_an_ndarray_is_replayed_and_undone():
    array = ex.ndarray(ex.i32, 2)
    tensor = Tensor(np.from_dlpack(array))
    shared = SimpleNamespace(tensor=tensor)

    def step():
        np.from_dlpack(shared.tensor)[0] = 4
        double(array)

    with Replay(ex.record(step)) as replay:
        replay.run()
        assert array[0] == 8
    assert array[0] == 0


def test_the_workbench_refuses_a_view_from_outside_and_runs_beside_one():
    v = ex.math.ivec2.field(shape=3)
    view = v.to_numpy(copy=False)

    def outside():
        view[0] = 1
        total_after_doubling(v)

    def inside():
        v.to_numpy(copy=False)[0] = 1
        total_after_doubling(v)

    with pytest.raises(ex.ArgumentError, match="take the view inside the step"):
        ex.explore(outside)
    bench = ex.explore(inside)
    for pane, action in (("kernel", "step"), ("trace", "trace")):
        bench.act(pane, action)
        if run := bench.running:
            assert run.finished.wait(120)
            bench.stop()
    assert bench.holders["v"].to_numpy()[0].tolist() == [2, 2] and not view.any()


def test_a_tensor_that_requires_gradients_is_worked_on_in_place():
    array = np.array([1, 2], np.int32)
    double(Tensor(array, requires_grad=True))
    assert array.tolist() == [2, 4]


def test_every_kind_of_field_goes_to_a_tensor_and_back(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(from_numpy=Tensor))
    structs = ex.Struct.field({"a": ex.i32, "in": ex.types.struct(b=ex.math.ivec2)}, shape=2)
    structs.fill(4)
    tensors = structs.to_torch("cuda")
    structs.fill(0)
    structs.from_torch(tensors)
    assert tensors["in"]["b"].device == "cuda" and (structs.to_numpy()["in"]["b"] == 4).all()
    for x in (*(make() for make in DENSE.values()), REFUSED["in blocks"](), REFUSED["quantised"]()):
        ones = np.ones_like(x.to_numpy())
        x.from_torch(Tensor(ones, requires_grad=True, device="cuda"))
        np.from_dlpack(x.to_torch())[...] = 0
        assert np.array_equal(np.from_dlpack(x.to_torch()), ones)
    v = ex.math.vec2.field(shape=3)
    np.from_dlpack(v.to_torch(keep_dims=True, copy=False))[0, 1, 0] = 5
    assert v[0].y == 5
    with pytest.raises(ex.ArgumentError, match="cannot share"):
        v.to_torch("cuda", copy=False)
    with pytest.raises(ex.ArgumentError, match="from_torch"):
        v.from_torch("text")


def test_without_pytorch_to_torch_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ex.UnsupportedError, match="not installed"):
        ex.field(ex.f32, 2).to_torch()


@pytest.mark.parametrize("kind", DENSE)
def test_pytorch_itself_shares_and_copies(kind):
    torch, x = pytest.importorskip("torch"), DENSE[kind]()
    copy = x.to_torch()
    torch.from_dlpack(x).fill_(1)
    assert x.to_numpy().all() and x.to_torch(copy=False).all() and not copy.any()
    x.from_torch(torch.zeros(copy.shape, dtype=torch.bfloat16, requires_grad=True))
    assert not x.to_numpy().any()


def test_pytorch_itself_in_a_step():
    torch, v = pytest.importorskip("torch"), ex.math.ivec2.field(shape=3)
    weights, shared = torch.ones(2, requires_grad=True), v.to_torch(copy=False)

    def step():
        double(weights)
        shared.add_(int(weights.detach().sum()))
        total_after_doubling(v)

    with Replay(ex.record(step)) as replay:
        assert replay.run()[-1] == 48
    assert weights.tolist() == [1, 1] and not shared.any()
    layout = ex.layout(torch.zeros(4, 6, dtype=torch.bfloat16)[1:, ::2].T)
    assert (layout.strides, layout.offset, layout.size) == ((4, 12), 12, 48)
