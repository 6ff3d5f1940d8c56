import contextlib
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import explorer as ex
from explorer.fields import rebinding
from explorer.sandbox import Sandbox


@ex.kernel
def add_one(target: ex.template()):
    for index in ex.grouped(target):
        target[index] += 1


@ex.kernel
def add_to_array(array: ex.types.ndarray()):
    for i in array:
        array[i] += 1


@ex.kernel
def draw() -> ex.f32:
    return ex.random()


@pytest.mark.parametrize("ending", [None, FloatingPointError, KeyboardInterrupt])
def test_everything_is_undone_however_the_run_ends(ending):
    expected = draw()
    ex.init()
    x, v = ex.field(ex.i32, 4), ex.Vector.field(2, ex.f32, 4)
    x[1] = 5
    y, z = ex.field(ex.i32, 4), ex.field(ex.i32)
    ex.root.pointer(ex.i, 4).dense(ex.i, 2).place(z)
    z[0] = 3
    array, ours = np.arange(6, dtype=np.int32), ex.ndarray(ex.i32, 3)
    add_one(x)

    def step():
        x[0] = 9
        add_one(x)
        v[2][1] = 4
        y.fill(7)
        y.from_numpy(y.to_numpy() + 1)
        ex.deactivate_all_snodes()
        z[7] = 1
        add_to_array(array[::2])
        add_to_array(array)
        ours.fill(2)
        add_to_array(ours)
        assert draw() == expected
        assert (x[0], x[1], v[2][1], y[3], z[0], z[7]) == (10, 7, 4, 8, 0, 1)
        assert (array[0], array[1], ours[0]) == (2, 2, 3)
        if ending:
            raise ending

    with pytest.raises(ending) if ending else contextlib.nullcontext():
        ex.record(step)
    add_one(x)
    assert x.to_numpy().tolist() == [2, 7, 2, 2]
    assert not v.to_numpy().any() and not y.to_numpy().any() and not ours.to_numpy().any()
    assert z.active_indices().tolist() == [[0], [1]] and z[0] == 3
    assert array.tolist() == list(range(6))
    assert draw() == expected


def test_two_storages_run_as_one_tree_and_rewind():
    x = ex.field(ex.i32, 4)
    x[0] = 1
    y = ex.field(ex.i32)
    ex.root.pointer(ex.i, 4).place(y)
    y[2] = 2
    group = (x._leaf.storage, y._leaf.storage)
    nodes = [child for storage in group for child in storage.tree.root.children]
    both = ex.Tree(type(nodes[0])("root", children=nodes))
    sandbox = Sandbox({group: both})

    def step():
        add_one(x)
        y[3] = 5
        assert ex.Tree.of(x) == ex.Tree.of(y) == both
        sandbox.rewind()
        assert (x[0], y.active_indices().tolist(), y[2]) == (1, [[2]], 2)

    sandbox.run(step)
    assert (x._leaf.storage, y._leaf.storage) == group
    assert add_one.latest is None or add_one.latest.target.layouts[0].tree != both


def test_what_cannot_be_undone_is_refused():
    builder, x = ex.FieldsBuilder(), ex.field(ex.i32)
    builder.dense(ex.i, 2).place(x)
    tree = builder.finalize()
    x[0] = 4
    for action in (ex.init, tree.destroy):
        with pytest.raises(ex.RunError, match="traced, compared or tuned"):
            ex.record(action)
    assert x[0] == 4


def test_a_builder_still_owns_its_tree_after_it_is_rearranged():
    builder, x = ex.FieldsBuilder(), ex.field(ex.i32)
    builder.dense(ex.ij, (2, 3)).place(x)
    tree = builder.finalize()
    x[1, 2] = 4
    rebinding.rearrange(x._leaf.storage, ex.Tree.of(x).ordered("ji"))
    assert x[1, 2] == 4 and ex.Tree.of(tree) == ex.Tree.of(x)
    tree.destroy()
    with pytest.raises(ex.TreeError, match="destroyed"):
        x[1, 2]


def test_deactivating_everything_passes_over_fields_that_are_gone():
    x, y = ex.field(ex.i32), ex.field(ex.i32)
    ex.root.pointer(ex.i, 2).dense(ex.i, 2).place(x)
    ex.root.pointer(ex.i, 2).dense(ex.i, 2).place(y)
    x[0] = 1
    del y
    gc.collect()
    ex.deactivate_all_snodes()
    assert len(x.active_indices()) == 0


def test_only_threads_that_the_step_starts_are_part_of_it():
    theirs = ex.field(ex.i32, 2)
    theirs[0] = 0
    ours = ex.field(ex.i32, 2)
    with ThreadPoolExecutor(1) as bystander:
        bystander.submit(add_one, theirs).result()

        def step():
            with ThreadPoolExecutor(1) as worker:
                bystander.submit(add_one, theirs).result()
                worker.submit(add_one, ours).result()
                assert ours[0] == 1

        assert len(ex.record(step).launches) == 1
        assert (theirs[0], ours[0]) == (2, 0)
        with pytest.raises(ex.ArgumentError, match="thread or process that was already running"):
            ex.trace(lambda: bystander.submit(add_one, theirs).result())
        assert theirs[0] == 3


def test_several_sandboxes_keep_their_own_values_and_may_nest():
    x, first, second = ex.field(ex.i32, 2), Sandbox(), Sandbox()
    for sandbox in (first, second, first):
        sandbox.run(add_one, x)
    inner = Sandbox()
    first.run(inner.run, add_one, x)
    values = [each.run(x.__getitem__, 0) for each in (first, second)]
    assert (x[0], *values, first.run(inner.run, x.__getitem__, 0)) == (0, 2, 1, 3)


def test_an_experiment_costs_the_user_no_compiled_kernel(monkeypatch):
    x = ex.field(ex.i32, 2)
    add_one(x)
    ex.trace(add_one, x)
    ex.explore(add_one, target=x).call()
    monkeypatch.setattr(add_one, "_compile", None)
    add_one(x)
    assert x[0] == 2
