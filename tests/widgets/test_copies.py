"""However a program reaches its fields, the workbench runs on copies of them."""

import abc
import dataclasses
import enum
import functools
import gc
import importlib
import io
import sys
import weakref
from collections import OrderedDict, namedtuple
from types import MappingProxyType

import numpy as np
import pytest

import explorer as ex
from explorer.fields import windows
from explorer.runtime import memory
from explorer.widgets import player
from tests.widgets.test_workbench import complaints, do

SCALE = None


@ex.func
def scaled(i):
    return SCALE[i] * 2


def test_the_users_data_is_never_changed(monkeypatch):
    x, array = ex.field(ex.f32, 4), np.ones(4, np.float32)
    monkeypatch.setitem(globals(), "SCALE", ex.field(ex.f32, 4, name="scale"))
    SCALE.from_numpy(np.arange(4))
    listed = [x]

    @ex.kernel
    def mix(extra: ex.types.ndarray(), by: ex.f32):
        for i in x:
            listed[0][i] += scaled(i) + by * extra[i]
            SCALE[i] = -1
            extra[i] = 7

    bench = ex.explore(mix, extra=array, by=10)
    assert do(bench, "kernel", "step") == ""
    assert bench.fields["x"].to_numpy().tolist() == [10, 12, 14, 16]
    assert (x.to_numpy() == 0).all() and SCALE[3] == 3 and (array == 1).all()
    do(bench, "structure", "arrange", how="AoS")
    do(bench, "kernel", "reset")
    do(bench, "kernel", "step")
    assert bench.fields["x"].to_numpy().tolist() == [10, 12, 14, 16]


def test_a_method_runs_on_a_copy_of_its_object():
    @ex.data_oriented
    class Counter:
        def __init__(self):
            self.count = ex.field(ex.i32, 2, name="count")

        @ex.kernel
        def bump(self):
            for i in self.count:
                self.count[i] += 1

    counter = Counter()
    bench = ex.explore(counter.bump)
    assert do(bench, "kernel", "step") == ""
    assert (bench.fields["count"][1], counter.count[1]) == (1, 0)


def test_a_python_step_brings_its_kernels():
    x = ex.field(ex.i32, ())

    @ex.kernel
    def add(n: ex.i32):
        x[None] += n

    def twice():
        add(2)
        add(3)

    bench = ex.explore(twice)
    do(bench, "kernel", "step")
    assert (bench.fields["x"][None], x[None], bench.kernel.name) == (5, 0, "add")


def first_values(fields):
    return {name: field[0] for name, field in fields.items()}


def simulation():
    """An object that uses inheritance, a class attribute, a property, a closure and a part."""
    wind = ex.field(ex.i32, 1, name="wind")
    wind[0] = 100

    class Mode(enum.Enum):
        FAST = 10

    @dataclasses.dataclass(frozen=True)
    class Settings:
        mode: Mode

    @ex.data_oriented
    class Clock:
        def __init__(self):
            self.ticks = ex.field(ex.i32, 1, name="ticks")

        @ex.kernel
        def tick(self):
            self.ticks[0] += 1

    @ex.data_oriented
    class Base(abc.ABC):
        total = ex.field(ex.i32, 1, name="total")

        @abc.abstractmethod
        def step(self):
            self.total[0] += 1

    class Simulation(Base):
        def __init__(self):
            self._x = ex.field(ex.i32, 1, name="x")
            self.clock, self.settings = Clock(), Settings(Mode.FAST)

        @property
        def x(self):
            return self._x

        @ex.func
        def force(self):
            return wind[0] + self.settings.mode.value

        @ex.kernel
        def push(self, times: ex.i32):
            self.x[0] += times * self.force()
            Base.total[0] += 10

        def step(self):
            self.push(2)
            self.clock.tick()
            super().step()

    made = Simulation()
    return made, {"wind": wind, "ticks": made.clock.ticks, "total": made.total, "x": made.x}


@pytest.mark.parametrize("way", ["method", "function"])
def test_an_objects_step_does_to_the_copies_what_it_does_to_the_originals(way):
    sim, fields = simulation()

    def step():
        sim.step()

    before, bench = first_values(fields), ex.explore(sim.step if way == "method" else step)
    assert do(bench, "kernel", "step") == "" and complaints(bench) == {}
    assert first_values(fields) == before
    assert do(bench, "structure", "arrange", how="AoS") == do(bench, "kernel", "step") == ""
    step()
    step()
    assert first_values(bench.fields) == first_values(fields) != before


def test_an_object_opens_on_its_kernels_and_their_edits_count():
    sim, fields = simulation()
    bench = ex.explore(sim, times=3)
    text = bench.experiment.text.replace("return wind[0]", "return 2 * wind[0]")
    assert do(bench, "kernel", "submit", value=text) == ""
    bench.kernel(1)
    assert (bench.fields["x"][0], fields["x"][0]) == (4 * 210, 0)
    sim.push(1)
    assert fields["x"][0] == 110


def test_fields_of_an_imported_module_are_copied(tmp_path, monkeypatch):
    (tmp_path / "weather.py").write_text(
        "import explorer as ex\n"
        "rain, spare = ex.field(ex.i32, 1), ex.field(ex.i32, 1)\n"
        "days, UNUSED = 0, 7\n"
        "def next_day():\n    global days\n    days += 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    weather = importlib.import_module("weather")
    monkeypatch.setitem(sys.modules, "weather", sys.modules.pop("weather"))

    @ex.kernel
    def pour(days: ex.i32):
        weather.rain[0] += days

    def step():
        weather.next_day()
        pour(weather.days)

    bench = ex.explore(step)
    assert do(bench, "kernel", "step") == do(bench, "kernel", "step") == ""
    assert first_values(bench.fields) == {"rain": 3}
    assert (
        do(bench, "kernel", "submit", value="def f():\n    weather.rain[0] = weather.UNUSED") == ""
    )
    assert do(bench, "kernel", "submit", value="def f():\n    weather.spare[0] = 1") == ""
    assert "not shown: spare" in bench.html_of("kernel")
    assert (bench.fields["rain"][0], weather.rain[0], weather.spare[0], weather.days) == (
        7,
        0,
        0,
        0,
    )


def test_a_python_step_takes_the_arguments_that_it_is_given():
    x = ex.field(ex.i32, 1)

    def step(pair, target, by=1, *, more=0):
        target[0] += by + more
        pair.left[0] += 100

    bench = ex.explore(step, pair=namedtuple("Pair", "left")(x), target=x, by=5, more=20)
    assert do(bench, "kernel", "step") == ""
    assert (bench.fields["x"][0], x[0]) == (125, 0)


def test_awkward_objects_are_copied_without_running_their_code():
    @ex.data_oriented
    class Awkward:
        def __init__(own, inner):
            own.inner, own.file, own.__gain = inner, io.StringIO(), 3

        def __getattr__(own, name):
            return getattr(own.inner, name)

        def __reduce_ex__(own, protocol):
            raise TypeError("it cannot be copied")

        def __del__(own):
            own.file.close()

        @ex.kernel
        def bump(own):
            own.fields["x"][0] += own.gain()

        def gain(own):
            return own.__gain

    x, chain = ex.field(ex.i32, 1), None
    for _ in range(2000):
        chain = [chain]
    thing = Awkward(Awkward(None))
    thing.chain = chain
    thing.fields = OrderedDict(x=x)
    bench = ex.explore(thing.bump)
    assert do(bench, "kernel", "step") == "" and (bench.fields["x"][0], x[0]) == (3, 0)
    bench.close()
    del bench
    gc.collect()
    assert not thing.file.closed


def test_a_field_does_not_hide_a_variable_of_its_name():
    n, held = 7, [ex.field(ex.i32, 1, name="n"), ex.field(ex.i32, 1, name="max")]

    @ex.kernel
    def fill():
        held[0][0] = max(n, held[1][0])

    bench = ex.explore(fill)
    assert do(bench, "structure", "field", path=[0, 0], part="name", value="m") == ""
    assert do(bench, "toolbar", "undo") == do(bench, "kernel", "step") == ""
    assert bench.fields["n"][0] == 7


def test_fields_are_safe_wherever_they_are_kept():
    fields = a, b, c, d = [ex.field(ex.f32, 8, name=name) for name in "abcd"]

    @dataclasses.dataclass(slots=True)
    class State:
        field: object

    @ex.kernel
    def bump(field: ex.template()):
        for i in field:
            field[i] += 1

    @functools.lru_cache
    def buffer():
        return c

    state, group, frozen = State(a), {b}, MappingProxyType({0: d})

    def step():
        for field in (state.field, *group, buffer(), frozen[0]):
            bump(field)
            field[1] = 7

    bench = ex.explore(step)
    assert do(bench, "kernel", "step") == do(bench, "kernel", "step") == ""
    assert first_values(bench.fields) == dict.fromkeys("abcd", 2)
    assert not any(field.to_numpy().any() for field in fields)


def test_swaps_and_counters_last_through_edits_until_reset():
    @ex.kernel
    def advance(old: ex.template(), new: ex.template(), by: ex.i32):
        for i in old:
            new[i] = old[i] + by

    class Simulation:
        def __init__(self):
            self.now, self.next = ex.field(ex.i32, 4, name="a"), ex.field(ex.i32, 4, name="b")
            self.time, self.log = 0, np.zeros(4, np.int32)

        def step(self):
            self.time += 1
            advance(self.now, self.next, self.time)
            self.now, self.next = self.next, self.now
            self.log[self.time] = self.now[0]
            return self.time

    sim = Simulation()
    bench = ex.explore(sim.step)
    sim.step()  # The workbench has already taken its own view of `sim`.
    for how in ("AoS", "SoA"):
        assert do(bench, "kernel", "step") == do(bench, "structure", "arrange", how=how) == ""
        assert do(bench, "trace", "trace") == ""
        assert do(bench, "kernel", "step") == do(bench, "kernel", "step") == ""
        assert (bench.last_run.result, first_values(bench.fields)) == (3, {"a": 3, "b": 6})
        assert bench.holders["array"].to_numpy().tolist() == [0, 1, 3, 6]
        assert (sim.time, sim.now.name, sim.now[0], sim.log.tolist()) == (1, "b", 1, [0, 1, 0, 0])
        do(bench, "kernel", "reset")


def test_the_workbenchs_kernel_can_be_traced_and_inspected():
    x, array = ex.field(ex.i32, 4), np.ones(4, np.int32)

    @ex.kernel
    def move(source: ex.types.ndarray()):
        for i in x:
            x[i] += source[i]
            source[i] += 1

    bench = ex.explore(move, source=array)
    bench.kernel(array)
    assert ex.trace(bench.kernel, array).history("x", 0)[-1].after == 3
    assert ex.inspect(bench.kernel, array).loops
    assert (x[0], array[0], bench.fields["x"][0], bench.holders["source"][0]) == (0, 1, 1, 2)


def test_a_field_that_was_taken_out_of_the_tree_is_named():
    held = [ex.field(ex.i32, 1, name="kept"), ex.field(ex.i32, 1, name="gone")]

    def step():
        held[0][0] = held[1][0] = 1

    bench = ex.explore(step)
    root = bench.tree.root
    bench.edit(dataclasses.replace(root, children=root.children[:1]))
    assert "is not in this tree any more" in do(bench, "kernel", "step")
    assert held[0][0] == held[1][0] == 0


@pytest.mark.parametrize("ending", ["dropped", "shown and closed", "shown until init"])
def test_a_workbench_gives_its_copies_back(ending):
    x = ex.field(ex.f32, (64, 64))
    bench = ex.explore(x)
    memory = weakref.ref(bench.experiment.data.storage.memory)
    buffer = weakref.ref(memory().buffer)
    if "shown" in ending:
        assert bench.model_id
    if "closed" in ending:
        bench.close()
    del bench
    if "init" in ending:
        ex.init()
    gc.collect()
    assert memory() is None and buffer() is None


def test_a_cell_never_sees_the_variables_of_a_run_in_the_background(monkeypatch):
    x, state = ex.field(ex.i32, 4), {"turns": 0}

    @ex.kernel
    def add():
        x[0] += 1

    def forever():
        while True:
            state["turns"] += 1
            add()

    monkeypatch.setattr(player, "_PATIENCE_OF_A_CELL", 0.2)
    bench = ex.explore(forever)
    bench.act("kernel", "step")
    while not state["turns"]:
        assert bench.running
    bench.before_cell()
    assert not bench.running and state == {"turns": 0} and x[0] == 0


def test_a_picture_of_a_large_field_draws_on_the_budget_and_pays_it_back():
    x = ex.field(ex.f32, (512, 512))
    x.fill(1)
    gc.collect()
    before = memory.budget.value
    window = windows.read_window(x)
    assert memory.budget.value == before - 4 * 512 * 512
    del window
    assert memory.budget.value == before
