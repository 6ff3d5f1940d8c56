import os
import shutil
from collections import OrderedDict

import numpy as np
import pytest

import explorer as ex
from benchmarks import cachegrind
from explorer.tracing.cache import CacheModel
from explorer.tracing.cache_levels import Level

TINY = [(1024, 2, 64), (4096, 4, 64)]


@ex.kernel
def visit(x: ex.template(), count: int, stride: int, times: int):
    for _ in range(times):
        for i in range(count):
            x[i * stride] = 1


@pytest.mark.parametrize(
    ("count", "stride", "times", "misses", "lines", "useful"),
    [
        (256, 1, 3, (16, 16), 16, 64),  # It just fits, so only the first pass misses.
        (512, 1, 3, (96, 32), 32, 64),  # Twice too large: LRU drops each line before it is needed.
        (272, 1, 3, (17 + 2 * 3, 17), 17, 64),  # One line too many spoils one set of the eight.
        (16, 16, 2, (16, 16), 16, 4),  # One number a line.
        (2, 128, 5, (2, 2), 2, 4),  # Two lines fit in one set,
        (3, 128, 5, (15, 3), 3, 4),  # but three do not.
    ],
)
def test_counts_that_can_be_derived_by_hand(count, stride, times, misses, lines, useful):
    report = ex.trace(
        visit, ex.field(ex.f32, 1024, name="x"), count, stride, times, cache=TINY
    ).cache
    assert (report.misses, report.lines_touched, report.useful_bytes) == (misses, lines, useful)
    assert report.by_field == {"x": (count * times, misses)}


def test_misses_are_told_by_field_and_by_line():
    a, b, c = (ex.field(ex.f32, name=name) for name in "abc")
    ex.root.dense(ex.i, 64).place(a, b)
    ex.root.dense(ex.i, 64).place(c)

    @ex.kernel
    def step():
        for i in a:
            a[i] = 1
            c[i] = b[i]

    report = ex.trace(step, cache=[(4096, 4)]).cache
    assert report.by_field == {"a": (64, (8,)), "b": (64, (0,)), "c": (64, (4,))}
    assert {line.text: tally for line, tally in report.by_line.items()} == {
        "a[i] = 1": (64, (8,)),
        "c[i] = b[i]": (128, (4,)),
    }


@pytest.mark.parametrize(
    "levels", [[(96, 3, 16), (640, 4, 16)], [(1280, 20, 64), (4096, 1, 64)], [(48, 4, 4)]]
)
def test_against_a_plain_simulation(levels):
    levels, rng = [Level(*each) for each in levels], np.random.default_rng(0)
    line, widths = levels[0].line, np.array([1, 4, 8])
    points = rng.integers(3, size=6000)
    addresses = (
        1
        + rng.integers(3000, size=6000)
        + (rng.random(6000) < 0.3) * (rng.integers(5000, size=6000) << 16)
    )
    sets = [[OrderedDict() for _ in range(level.sets)] for level in levels]
    misses, useful, lines = np.zeros((3, len(levels)), int), 0, set()
    for point, address in zip(points.tolist(), addresses.tolist(), strict=True):
        touched = range(address, address + widths[point])
        for number in sorted({byte // line for byte in touched}):
            lines.add(number)
            for depth, level in enumerate(levels):
                held = sets[depth][number % level.sets]
                is_hit = number in held
                used = held[number] = held.pop(number, set())
                if len(held) > level.ways:
                    held.popitem(last=False)
                if depth == 0:
                    fresh = {byte for byte in touched if byte // line == number} - used
                    used |= fresh
                    useful += len(fresh)
                if is_hit:
                    break
                misses[point, depth] += 1

    model = CacheModel(levels)
    for start in range(0, 6000, 200):
        model.feed(points[start : start + 200], addresses[start : start + 200], widths)
    assert model.misses.tolist() == misses.tolist()
    assert (model.useful_bytes, model.lines_touched) == (useful, len(lines))


def test_within_a_tenth_of_cachegrind():
    if not (shutil.which("gcc") and shutil.which("valgrind")):
        assert "CI" not in os.environ, "gcc and valgrind are needed"
        pytest.skip("needs gcc and valgrind")
    ours = cachegrind.modelled(384)
    for name, theirs in cachegrind.under_cachegrind(384, ours).items():
        assert ours[name] == pytest.approx(theirs, rel=0.1), name
