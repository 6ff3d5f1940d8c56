"""When trees freeze and when they are freed, and the names that fields take."""

import gc
import types

import pytest

import explorer as ex
from explorer.fields.storage import live_storages
from explorer.runtime import memory


def test_first_use_freezes_finished_branches_into_one_tree():
    x, y = ex.field(ex.i32, 2), ex.field(ex.i32, 2)
    unfinished = ex.root.dense(ex.i, 2)
    giant = ex.field(ex.f64, (2**20, 2**20, 2**20))
    assert list(ex.Tree.of(x).places) == ["x"]
    y[0] = 1
    assert list(ex.Tree.of(x).places) == ["x", "y"]
    late = ex.field(ex.i32)
    unfinished.place(late)
    late[1] = 2
    assert list(ex.Tree.of(late).places) == ["late"]
    with pytest.raises(ex.TreeError, match="start a new branch"):
        unfinished.place(ex.field(ex.i32))
    with pytest.raises(MemoryError, match="giant"):
        giant[0, 0, 0]


def test_looking_freezes_nothing():
    x = ex.field(ex.i32)
    node = ex.root.pointer(ex.i, 4).place(x)

    @ex.kernel
    def clear():
        x[0] = 0

    for thing in (x, node, ex.root, clear, ex.Tree.of(x), ex.layout(x)):
        assert repr(thing) and thing._repr_html_()
    clear.plan()
    assert not live_storages()
    node.place(y := ex.field(ex.f32))
    assert list(ex.Tree.of(y).places) == ["x", "y"]


def test_a_tree_goes_with_its_last_field_though_kernels_have_used_it():
    @ex.kernel
    def by_template(f: ex.template()):
        f[0] = 1

    @ex.kernel
    def by_capture():
        x[9] = 1

    gc.collect()
    before = memory.budget.value
    x = ex.field(ex.i32)
    ex.root.pointer(ex.i, 1000).dense(ex.i, 1000).place(x)
    by_template(x)
    by_capture()
    assert memory.budget.value < before
    x = None
    gc.collect()
    assert memory.budget.value == before


def test_an_element_outlives_nothing_that_it_should_not():
    v = ex.Vector.field(2, ex.f32, 4)
    element = v[1]
    ex.reset()
    with pytest.raises(ex.TreeError):
        element.x = 1


USES = {
    "read": lambda x, node, kernel: x[0],
    "write": lambda x, node, kernel: x.__setitem__(0, 1),
    "fill": lambda x, node, kernel: x.fill(1),
    "to_numpy": lambda x, node, kernel: x.to_numpy(),
    "from_numpy": lambda x, node, kernel: x.from_numpy([1, 2]),
    "kernel": lambda x, node, kernel: kernel(),
    "place": lambda x, node, kernel: node.place(ex.field(ex.i32)),
}


@pytest.mark.parametrize("kind", ["dense", "pointer"])
@pytest.mark.parametrize("end", ["reset", "destroy"])
def test_every_use_of_a_dead_field_raises(kind, end):
    builder, x = ex.FieldsBuilder(), ex.field(ex.i32)
    node = getattr(builder, kind)(ex.i, 2).place(x)
    tree = builder.finalize()

    @ex.kernel
    def bump():
        x[0] += 1

    bump()
    (ex.reset if end == "reset" else tree.destroy)()
    for use in USES.values():
        with pytest.raises(ex.TreeError):
            use(x, node, bump)
    assert repr(x) and x._repr_html_()


NAMINGS = [
    ("a = new()", "a", "a"),
    ("a: int = new()", "a", "a"),
    ("a = b = new()", "b", "a"),
    ("a, b = new(), new()", "a", "a"),
    ("a, b = new(), new()", "b", "b"),
    ("a, b, c = new(), new(), new()", "b", "b"),
    ("a, b, c, d = new(), new(), new(), new()", "b", "b"),
    ("a = ex.Vector.field(2, ex.f32, shape=2)", "a", "a"),
    ("a = ex.types.struct(m=int).field(shape=2)", "a.m", "a.m"),
    ("a = ex.ndarray(int, 2)", "a", "a"),
    ("a = ex.field(*[int, 2], **{})", "a", "a"),
    ("a = ex.field(int, 2, name='given')", "a", "given"),
    ("a = ex.field(int, 2 if new else 3)", "a", "a"),
    ("a = new() if new else None", "a", "a"),
    ("a, b = ex.field(int, 2), ex.field(int, 2 if new else 3)", "b", "b"),
    ("holder.pos = new()", "holder.pos", "pos"),
    ("holder.inner.pos = new()", "holder.inner.pos", "pos"),
    ("holder.u, holder.v = new(), new()", "holder.u", "u"),
    ("ex.root.dense(ex.i, 2).place(a := ex.field(int))", "a", "a"),
    ("a = [new(), new()]", "a[0]", "field0"),
    ("a = [new() for _ in range(2)]", "a[1]", "field0"),
    ("a = {}; a['k'] = new()", "a['k']", "field0"),
    ("a = dict(k=new())", "a['k']", "field0"),
]


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize(("statement", "field", "name"), NAMINGS)
def test_a_field_is_named_after_its_variable(statement, field, name, in_function):
    holder = types.SimpleNamespace(inner=types.SimpleNamespace())
    names = {"ex": ex, "holder": holder, "new": lambda: ex.field(ex.i32, 2)}
    if in_function:
        exec(f"def declare():\n    {statement}; return {field}\nfound = [declare()]", names)
    else:
        exec(f"{statement}\nfound = [{field}]", names)
    assert names["found"][0].name == name


def test_a_struct_type_is_named_after_its_variable():
    Lamp = ex.types.struct(on=ex.u8, at=ex.types.struct(x=ex.f32))
    assert str(ex.layout(Lamp)).startswith("Lamp under c")
    assert "Lamp" in ex.layout(Lamp).to_c()
    assert Lamp == ex.types.struct(on=ex.u8, at=ex.types.struct(x=ex.f32))
