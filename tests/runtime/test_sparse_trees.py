"""Sparse trees in any nesting against a model in plain Python, and what they cost in memory."""

import gc
import itertools
import random

import numpy as np
import pytest

import explorer as ex
from explorer.runtime import memory

KINDS = ("dense", "pointer", "bitmasked", "dynamic")


@ex.kernel
def switch_off(node: ex.template(), index: ex.types.ndarray()):
    ex.deactivate(node, [index[axis] for axis in range(len(node.shape))])


def active(field):
    return set(map(tuple, field.active_indices().tolist()))


def reserved(field):
    return field._placements(True)[0].storage.memory.reserved


class Model:
    """Three levels of three cells, one axis each. `on` holds the paths of active cells."""

    def __init__(self, kinds):
        self.kinds, self.on, self.values = kinds, set(), {}

    def write(self, index, value):
        self.values[index] = value
        for level, kind in enumerate(self.kinds):
            lowest = 0 if kind == "dynamic" else index[level]
            self.on |= {(*index[:level], n) for n in range(lowest, index[level] + 1)}

    def deactivate(self, path):
        kind = self.kinds[len(path) - 1]
        path = path[:-1] if kind == "dynamic" else path
        if kind != "dense":
            depth = len(path) + (kind == "dynamic")
            self.on = {p for p in self.on if len(p) < depth or p[: len(path)] != path}
            self.values = {p: v for p, v in self.values.items() if p[: len(path)] != path}

    def active(self):
        return {
            index
            for index in itertools.product(range(3), repeat=3)
            if all(k == "dense" or index[: n + 1] in self.on for n, k in enumerate(self.kinds))
        }


# Every kind at every level, and directly above and below every other.
NESTINGS = [(KINDS[a], KINDS[b], KINDS[(a + b + 1) % 4]) for a in range(4) for b in range(4)]


@pytest.mark.parametrize("kinds", NESTINGS, ids="-".join)
def test_any_nesting_follows_the_model(kinds):
    x, nodes, model, rng = ex.field(ex.i32), [ex.root], Model(kinds), random.Random(0)
    for axis, kind in enumerate(kinds):
        chunk = [2] * (kind == "dynamic")
        nodes.append(getattr(nodes[-1], kind)(ex.axes(axis), 3, *chunk))
    nodes[-1].place(x)
    for value in range(1, 80):
        index = tuple(rng.randrange(3) for _ in range(3))
        if rng.random() < 0.7:
            x[index] = value
            model.write(index, value)
        else:
            depth = rng.randint(1, 3)
            switch_off(nodes[depth], np.array(index, np.int32))
            model.deactivate(index[:depth])
        assert active(x) == model.active()
        assert {i: v for i, v in np.ndenumerate(x.to_numpy()) if v} == model.values
    ex.root.deactivate_all()
    assert not active(x)


def test_a_huge_grid_costs_what_is_active():
    before = memory.budget.value
    x = ex.field(ex.f32)
    ex.root.pointer(ex.ij, 64).pointer(ex.ij, 64).pointer(ex.ij, 32).dense(ex.ij, 8).place(x)
    x[1_000_000, 12] = 2.5

    @ex.kernel
    def survey() -> tuple[int, float]:
        cells, total = 0, 0.0
        for i, j in x:
            cells += 1
            total += x[i, j]
        return cells, total

    assert x.shape == (2**20, 2**20)
    assert survey() == [64, 2.5]
    assert "2.5" in repr(x) and "<" in x._repr_html_()
    assert before - memory.budget.value < 4 << 20
    with pytest.raises(MemoryError, match="active_indices"):
        x.to_numpy()


@pytest.mark.parametrize("kind", ["pointer", "dynamic"])
def test_freed_blocks_are_reused_and_come_back_zeroed(kind):
    x = ex.field(ex.i32)
    top = ex.root.pointer(ex.i, 256)
    getattr(top, kind)(ex.j, 16).dense(ex.k, 64).place(x)

    @ex.kernel
    def visit(first: int):
        for i, j in ex.ndrange((first, first + 32), 16):
            x[i, j, first % 64] += 1

    visit(0)
    at_first = reserved(x)
    for first in range(1, 200):
        top.deactivate_all()
        visit(first)
    assert reserved(x) == at_first > 0
    assert x.to_numpy().sum() == 32 * 16


def test_parallel_appends_lose_nothing():
    ex.init(cpu_max_num_threads=4)
    x = ex.field(ex.i32)
    ex.root.pointer(ex.i, 4).dynamic(ex.j, 50_000, chunk_size=512).place(x)

    @ex.kernel
    def deal():
        for n in range(200_000):
            x[n % 4].append(n)

    deal()
    assert (np.sort(x.to_numpy(), axis=None) == np.arange(200_000)).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_running_out_of_memory_raises_and_can_be_recovered_from(threads):
    ex.init(cpu_max_num_threads=threads)
    x, other = ex.field(ex.f32), ex.field(ex.i32, 4)
    ex.root.pointer(ex.i, 4096).dense(ex.j, 1 << 16).place(x)
    other.fill(7)

    @ex.kernel
    def touch(rows: int):
        for i in range(rows):
            x[i, 0] = 1

    gc.collect()
    withheld = memory.budget.value - (16 << 20)
    memory.budget.value -= withheld
    try:
        with pytest.raises(ex.AllocationError, match=r"x\[i, 0\] = 1"):
            touch(4096)
        ex.root.deactivate_all()
        touch(8)
    finally:
        memory.budget.value += withheld
    assert (x[7, 0], x[8, 0], other[3]) == (1, 0, 7)
