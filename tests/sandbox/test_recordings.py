"""A step's Python runs once, and a replay does to the data what the step did."""

import sys
import types

import numpy as np
import pytest

import explorer as ex
from explorer.sandbox import Replay


@ex.kernel
def add(target: ex.template(), by: ex.i32):
    for i in target:
        target[i] += by


@ex.kernel
def gather(target: ex.template(), array: ex.types.ndarray()):
    for i in target:
        target[i] += array[i]
        array[i] *= 2


def quietly(fraction, text):
    pass


EXPERIMENTS = {
    "record": lambda step, x, **keywords: ex.record(step, **keywords),
    "trace": lambda step, x, **keywords: ex.trace(step, **keywords),
    "compare": lambda step, x, **keywords: ex.compare(step, [ex.Tree.of(x)], **keywords),
    "tune": lambda step, x, **keywords: ex.tune(step, budget=0.3, progress=quietly, **keywords),
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_step_runs_once_and_takes_keywords(name, tmp_path, capsys):
    x = ex.field(ex.i32, 8)

    def step(*, by):
        print("by", by)
        with open(tmp_path / "log", "a") as log:
            log.write("step\n")
        add(x, by=by)

    EXPERIMENTS[name](step, x, by=3)
    assert (capsys.readouterr().out, (tmp_path / "log").read_text()) == ("by 3\n", "step\n")
    assert x[0] == 0


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_recording_stands_for_a_step(name, capsys):
    x = ex.field(ex.i32, 8)
    recording = ex.record(lambda: print(add(x, 1)))
    assert EXPERIMENTS[name](recording, x) is not None
    assert capsys.readouterr().out == "None\n"
    with pytest.raises(ex.ArgumentError, match="takes no arguments"):
        EXPERIMENTS[name](recording, x, by=1)


def test_a_recording_keeps_its_starting_data():
    x, array = ex.field(ex.i32, 2), np.ones(2, np.int32)
    x[0] = 5
    recording = ex.record(gather, x, array)
    x[0], array[0] = 100, 50
    event = ex.trace(recording).history(x, 0)[-1]
    assert (event.before, event.after, x[0], array[0]) == (5, 6, 100, 50)


def test_a_replay_repeats_pythons_writes_in_their_order():
    x, sparse, array = ex.field(ex.i32, 4), ex.field(ex.i32), np.ones(4, np.int32)
    ex.root.pointer(ex.i, 2).dense(ex.i, 2).place(sparse)
    buffer = np.zeros(4, np.int32)

    def step():
        x[1] = 10
        sparse[3] = 2
        for turn in range(3):
            buffer[:] = turn  # One array, with other values each time.
            gather(x, buffer)
            gather(sparse, array)
            array[2] += x[1]
        x.from_numpy(x.to_numpy() * 2)
        add(x, sparse[3])

    def values():
        return [each.tolist() for each in (x.to_numpy(), sparse.to_numpy(), buffer)]

    with Replay(ex.record(step)) as replay:
        replay.run()
        replayed = replay.sandbox.run(values)
    assert values() == [[0] * 4] * 3
    step()
    assert replayed == values()


def test_a_recording_shows_what_each_launch_reads_and_writes():
    x, y = ex.field(ex.i32, 4, name="<x>"), ex.field(ex.i32, 4)

    @ex.kernel
    def copy():
        for i in x:
            y[i] = x[i]

    def step():
        x[0] = 1
        for by in (4, 5):
            add(x, by)
            copy()

    recording = ex.record(step)
    found = [(each.kernel, each.numbers, each.reads, each.writes) for each in recording.launches]
    assert found[1:3] == [("copy", [], ["<x>"], ["y"]), ("add", [5], ["<x>"], ["<x>"])]
    assert repr(recording).splitlines()[0] == "4 launches of 2 kernels, and 1 write from Python"
    assert "&lt;x&gt;" in recording._repr_html_() and "<x>" not in recording._repr_html_()
    assert recording.to_pandas()["kernel"].tolist() == ["add", "copy"] * 2


def test_a_kernel_that_fails_ends_the_recording_unless_the_step_goes_on():
    x = ex.field(ex.i32, 4)

    @ex.kernel
    def put(index: ex.i32):
        x[index] = 1

    def forgiving():
        try:
            put(9)
        except ex.BoundsError:
            put(0)

    assert isinstance(ex.record(put, 9).error, ex.BoundsError)
    assert "A kernel failed" in repr(ex.record(put, 9))
    trace = ex.trace(forgiving)
    assert (trace.error, trace.counts["write"]) == (None, 1)


def test_a_recording_of_fields_that_are_gone_says_so():
    recording = ex.record(add, ex.field(ex.i32, 4), 1)
    ex.init()
    with pytest.raises(ex.TreeError, match="freed by `init`"):
        ex.trace(recording)


def test_a_kernel_of_taichis_is_refused_before_it_runs(monkeypatch, capsys):
    # This has the names by which Taichi launches a kernel.
    module = types.ModuleType("taichi.lang.kernel_impl")
    exec("class Kernel:\n    def __call__(self):\n        print('ran')", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for step in (module.Kernel(), lambda: module.Kernel()()):
        with pytest.raises(ex.ArgumentError, match="a kernel of Taichi's own"):
            ex.trace(step)
    assert capsys.readouterr().out == ""


def test_a_module_that_the_step_imports_is_set_up_for_good(tmp_path, monkeypatch):
    (tmp_path / "late_tables.py").write_text(
        "import explorer as ex\n"
        "weights, names = ex.field(ex.i32, 2), []\n"
        "def set_up():\n    weights.fill(7)\n    names.append('ready')\n"
        "set_up()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def step():
        import late_tables

        add(late_tables.weights, 1)

    ex.trace(step)
    tables = sys.modules.pop("late_tables")
    assert (tables.weights[0], tables.names) == (7, ["ready"])
