"""Whatever takes fields takes an object that holds them."""

import numpy as np
import pytest

import explorer as ex


class Boundary:
    __slots__ = ("never_set", "owner", "walls")

    def __init__(self, owner):
        self.owner, self.walls = owner, ex.field(ex.u8, 8, name="walls")


@ex.data_oriented
class Solver:
    def __init__(self):
        self.v = ex.math.vec2.field(shape=8)
        self.levels = [ex.field(ex.f32, 8) for _ in range(2)]
        self.by_name = {"heat": ex.Struct.field({"now": ex.f32, "then": ex.f32}, shape=8)}
        self.boundary = Boundary(self)
        self.unplaced = ex.field(ex.f32)
        self.scratch = ex.ndarray(ex.f32, 4)
        self.own = ex.field(ex.i32)
        builder = ex.FieldsBuilder()
        builder.pointer(ex.i, 8).place(self.own)
        builder.finalize()

    @property
    def trap(self):
        raise AssertionError("a search runs none of the user's code")

    @ex.kernel
    def smooth(self):
        for i in self.v:
            self.levels[1][i] += self.levels[0][i] + self.v[i].x
            self.own[i] += 1


PLACES = {
    "v_0", "v_1", "levels_0", "levels_1", "by_name_heat.now", "by_name_heat.then", "walls", "own",
}  # fmt: skip


@pytest.mark.parametrize("is_used", [False, True])
def test_the_tree_has_its_fields_and_no_others(is_used):
    other, solver = ex.field(ex.f64, 100), Solver()
    if is_used:
        solver.smooth()
    assert set(ex.Tree.of(solver).places) == PLACES
    assert ex.layout(solver).tree == ex.Tree.of(solver)
    assert bool(ex.fields.leaves_of(other)[0].storage) == is_used


@pytest.mark.parametrize("is_used", [False, True])
def test_compare_moves_the_fields_of_the_right_one_of_two_objects(is_used):
    first, second = Solver(), Solver()
    if is_used:
        first.smooth()
    tree = ex.Tree.of(second).aos()
    recording = ex.record(second)
    (arranged,) = ex.tuning.arranging.overlaid(tree, recording.storages).values()
    moved = [arranged.place(each.name).parent for each in second.levels]
    assert moved[0] is moved[1] is arranged.place("v_2_0").parent
    assert moved[0] is not arranged.place(first.levels[0].name).parent
    assert ex.compare(second, [tree]).agree


def test_an_object_is_a_step_if_it_is_clear_which():
    assert ex.tune(Solver(), budget=0.2).speedup >= 1

    class Two(Solver):
        clear = ex.kernel("def clear(self):\n    self.v.fill(0)")

    with pytest.raises(ex.ArgumentError, match="its kernels are clear, smooth"):
        ex.record(Two())
    Two.step = lambda self: (self.clear(), self.smooth())
    assert [each.kernel for each in ex.record(Two()).launches] == ["clear", "smooth"]


def test_watch_shows_each_under_its_route():
    solver = Solver()
    watcher = ex.watch(solver, step=solver.smooth)
    assert set(watcher.holders) == {
        "v", "scratch", "own", "levels[0]", "levels[1]", "by_name['heat']", "boundary.walls",
    }  # fmt: skip
    assert all(watcher.html_of(name) for name in watcher.panes)


def test_the_workbench_has_the_fields_that_no_kernel_names():
    solver = Solver()
    assert set(ex.explore(solver).tree.places) == PLACES
    tree = ex.Tree.of(solver).aos()
    assert ex.explore(tree, solver).tree == tree


def test_a_module_saves_them_all(tmp_path):
    solver, module = Solver(), ex.aot.Module()
    module.add_field("solver", solver)
    module.add_kernel(solver.smooth)
    module.save(tmp_path / "saved")
    fields = ex.aot.load(tmp_path / "saved").fields
    assert {"solver.levels[1]", "solver.by_name['heat'].then", "solver.own"} < set(fields)


def test_an_object_may_name_its_own_fields():
    class Named:
        def __fields__(self):
            return {"solver.grid_v": grid_v, "solver.levels[2]": unnamed[0]}

    grid_v, unnamed = ex.field(ex.f32, 4), [ex.field(ex.i32, 2) for _ in range(1)]
    unnamed[0].from_numpy(np.arange(2))
    assert list(ex.Tree.of(Named()).places) == ["grid_v", "levels_2"]
    assert list(ex.explore(Named()).tree.places) == ["grid_v", "levels_2"]
    assert ex.layout(Named()).size == 24
    assert list(ex.watch(Named()).holders) == list(Named().__fields__())
    ex.init()
    with pytest.raises(ex.TreeError, match="holds no field"):
        ex.Tree.of(Named())
