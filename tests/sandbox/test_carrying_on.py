"""A program goes on in just the same way with and without an experiment in the middle."""

import contextlib
import random
import textwrap

import numpy as np
import pytest

import explorer as ex
from explorer.language.source import run_text
from explorer.tracing import traces
from explorer.tuning import comparing

SET_UP = """
import collections, dataclasses, functools, random, types
import numpy as np
import explorer as ex

@ex.kernel
def advance(old: ex.template(), new: ex.template(), by: ex.i32):
    for i in old:
        new[i] = (old[i] * 3 + by + i) % 1009

@ex.kernel
def mix(target: ex.template(), array: ex.types.ndarray()):
    for i in array:
        target[i] = (target[i] + array[i]) % 1009
        array[i] = (array[i] + target[i]) % 1009

@ex.kernel
def draw() -> ex.i32:
    return ex.random(ex.i32) % 100

@dataclasses.dataclass(slots=True)
class Slots:
    left: object
    right: object
    count: int = 0

class Part:
    made = 0

    def __init__(self):
        self.a, self.b = ex.field(ex.i32, 8, name="a"), ex.field(ex.i32, 8, name="b")
        self.time, self.lazy, self.rows = 0, None, [[0], [1]]

    @functools.cached_property
    def cached(self):
        field = ex.field(ex.i32, 8, name="cached")
        field.fill(self.time + 3)
        return field

    def tick(self):
        self.time += 1
        Part.made += 2

def counter():
    count = 0
    def bump(by):
        nonlocal count
        count += by
        return count
    return bump

random.seed(1)
np.random.seed(1)
part, bump, clock, rng = Part(), counter(), 0, np.random.default_rng(1)
now, then = ex.field(ex.i32, 8), ex.field(ex.i32, 8)
pair = [ex.field(ex.i32, 8, name="p"), ex.field(ex.i32, 8, name="q")]
slots = Slots(ex.field(ex.i32, 8, name="left"), ex.field(ex.i32, 8, name="right"))
sparse = ex.field(ex.i32)
ex.root.pointer(ex.i, 4).dense(ex.i, 2).place(sparse)
host, ours = np.arange(8, dtype=np.int32), ex.ndarray(ex.i32, 8)
log, seen, table, queue = [], set(), {}, collections.deque([1, 2, 3], 3)
settings = types.SimpleNamespace(gain=1)

def state():
    fields = [now, then, *pair, part.a, part.b, slots.left, slots.right, sparse, part.cached]
    fields += [part.lazy] if part.lazy is not None else []
    return [
        [(field.name, field.to_numpy().tolist()) for field in fields],
        sparse.active_indices().tolist(), host.tolist(), ours.to_numpy().tolist(),
        clock, part.time, Part.made, part.rows, slots.count, bump(0), sorted(vars(part)),
        log, seen, table, list(queue), vars(settings),
        random.random(), np.random.rand(), rng.random(), draw(),
    ]
"""
STATEMENTS = [
    "advance(now, then, clock); now, then = then, now",
    "advance(*pair, part.time); pair.reverse()",
    "advance(part.a, part.b, bump(1)); part.a, part.b = part.b, part.a",
    "advance(slots.left, slots.right, slots.count); slots.left, slots.right = slots.right, slots.left",  # noqa: E501
    "clock += 1",
    "part.tick()",
    "slots.count += 1",
    "settings.gain += 1; setattr(settings, f'extra{clock}', 1)",
    "part.rows[clock % 2].append(now[1])",
    "log.append(then[2]); seen.add(len(log)); table[len(log)] = clock",
    "queue.append(sum(queue) % 17)",
    "now[clock % 8] = settings.gain + len(log)",
    "then.fill(queue[0])",
    "pair[0].from_numpy(host)",
    "part.a.copy_from(now)",
    "sparse[(clock * 3) % 8] = 5; advance(sparse, sparse, 1)",
    "sparse.parent(2).deactivate_all()",
    "host[clock % 8] += 1",
    "host[::2] += 1; mix(now, host[1:])",
    "mix(pair[0], host)",
    "ours[1] += 2; mix(then, ours)",
    "np.asarray(ours)[0] += 1",
    "advance(part.cached, part.cached, 1)",
    "advance(now, now, draw() + random.randrange(9) + np.random.randint(9) + int(rng.integers(9)))",
    "if part.lazy is None:\n    part.lazy = ex.field(ex.i32, 8, name='lazy')\n"
    "    part.lazy.fill(7)\nadvance(part.lazy, part.lazy, 1)",
]


def workbench(step, names):
    bench = ex.explore(step)
    bench.call()
    bench.call()


def watch_and_reset(step, names):
    watcher = ex.watch(names["now"], step=step)
    for action in ("step", "step", "reset"):
        watcher.act("transport", action)
        if run := watcher.running:
            assert run.finished.wait(60)
            watcher.stop()


EXPERIMENTS = {
    "trace": lambda step, names: ex.trace(step),
    "compare": lambda step, names: ex.compare(step, [ex.Tree.of(names["now"]).aos()]),
    "tune": lambda step, names: ex.tune(step, budget=0.2, progress=lambda *_: None),
    "workbench": workbench,
    "watch": watch_and_reset,
}


def outcome(seed, experiment=None, ending=None):
    """The state after some steps. With an `ending`, the experiment's step raises it midway."""
    chooser = random.Random(seed)
    lines = ["advance(now, then, 1)", *chooser.choices(STATEMENTS, k=12)]
    lines.insert(chooser.randrange(6, 14), "if trouble: raise trouble[0]")
    body = textwrap.indent("\n".join(["global now, then, clock", *lines]), "    ")
    ex.init(cpu_max_num_threads=1)
    names = {"__name__": "__main__", "trouble": []}
    run_text(f"{SET_UP}\ndef step():\n{body}\n", names)
    for _ in range(chooser.randrange(3)):
        names["step"]()
    if experiment:
        names["trouble"] += [ending] if ending else []
        with contextlib.suppress(*names["trouble"]):
            experiment(names["step"], names)
        names["trouble"].clear()
    for _ in range(3):
        names["step"]()
    return names["state"]()


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    monkeypatch.setattr(comparing, "_SECONDS_OF_TIMING", 0.02)
    monkeypatch.setattr(traces, "_SECONDS_OF_TIMING", 0.005)
    before = random.getstate(), np.random.get_state()
    yield
    random.setstate(before[0])
    np.random.set_state(before[1])


@pytest.mark.parametrize("ending", [None, None, ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_generated_steps(name, ending, request):
    seed = request.node.name
    assert outcome(seed, EXPERIMENTS[name], ending) == outcome(seed)


def test_the_outcome_shows_a_step_that_was_not_undone():
    assert outcome(0, lambda step, names: step()) != outcome(0)
