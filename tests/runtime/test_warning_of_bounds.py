"""`init(check_out_of_bound="warn")`: wild accesses are skipped, and each line warns once."""

import warnings

import numpy as np
import pytest

import explorer as ex
from tests.reference import Reference


@pytest.fixture
def caught():
    ex.init(check_out_of_bound="warn")
    with warnings.catch_warnings(record=True) as found:
        warnings.simplefilter("always")
        yield found


def blur_of(size):
    x, y = ex.field(ex.i32, size, name="x"), ex.field(ex.i32, size, name="y")
    x.from_numpy(np.arange(size) + 1)

    @ex.kernel
    def blur():
        for i in x:
            y[i] = x[i - 1] + x[i + 1]

    padded = np.pad(x.to_numpy(), 1)
    return blur, y, padded[:-2] + padded[2:]


@pytest.mark.parametrize("size", [5, 64, 1_000_003])
def test_a_wild_read_gives_zero_and_its_line_warns_once(caught, size):
    blur, y, expected = blur_of(size)
    blur()
    blur()
    assert np.array_equal(y.to_numpy(), expected)
    (warning,) = caught
    assert warning.category is RuntimeWarning and warning.filename == __file__
    text = str(warning.message)
    assert text.startswith(("`x[-1]` is out of bounds", f"`x[{size}]` is out of bounds"))
    assert "y[i] = x[i - 1] + x[i + 1]" in text


def test_lanes_and_threads_skip_only_their_own_wild_accesses(caught):
    count = 1 << 20
    links = np.random.default_rng(0).integers(-50, 1050, count).astype(np.int32)
    table, out = np.arange(1, 1001, dtype=np.float32), np.full(count, -1, np.float32)
    hits = ex.field(ex.i32, 1000, name="hits")

    @ex.kernel
    def gather(links: ex.types.ndarray(), table: ex.types.ndarray(), out: ex.types.ndarray()):
        for i in links:
            out[i] = ex.sqrt(table[links[i]])

    @ex.kernel
    def tally(links: ex.types.ndarray()):
        for i in links:
            hits[links[i]] += 1

    gather(links, table, out)
    tally(links)
    inside = (links >= 0) & (links < 1000)
    assert np.array_equal(out, np.where(inside, np.sqrt(table[links % 1000]), 0))
    assert np.array_equal(hits.to_numpy(), np.bincount(links[inside]))
    assert "step" in ex.inspect(gather, links, table, out).stage("vectorise").text
    for warning, name in zip(caught, ("table", "hits"), strict=True):
        index = str(warning.message).removeprefix(f"`{name}[").partition("]")[0]
        assert int(index) in links[~inside]


@pytest.mark.parametrize("kind", ["dense", "bitmasked", "pointer"])
def test_the_interpreter_agrees(caught, kind):
    v = ex.Vector.field(2, ex.i32, name="v")
    block = getattr(ex.root, kind)(ex.ij, 2)
    block.dense(ex.ij, 3).place(v, offset=(-2, 0))

    @ex.real_func
    def far(i: ex.i32) -> ex.i32:
        return v[i, 1].y

    @ex.kernel
    def stir(a: ex.types.ndarray()) -> ex.i32:
        for i in range(-5, 9):
            v[i, i] = [i, 7]
        for i in range(-5, 9):
            a[i] = ex.atomic_add(v[i, 1].y, 2) + 1
        ex.activate(block, [2, 0])
        return far(1) + far(4)

    reference, ours, theirs = Reference(), np.zeros(4, np.int32), np.zeros(4, np.int32)
    assert [stir(ours)] == reference.run(stir, theirs) == [9]
    assert np.array_equal(ours, theirs) and np.array_equal(v.to_numpy(), reference.to_numpy(v))
    assert sorted(map(tuple, v.active_indices().tolist())) == reference.active_indices(v)
    assert {str(each.message) for each in caught} <= set(map(str, reference.warnings))
    assert sorted(each.lineno for each in caught) == sorted(
        {each.span.line for each in reference.warnings}
    )


def test_a_kernel_that_stays_in_bounds_has_no_warning_in_its_code(caught):
    x = ex.field(ex.f32, 100)

    @ex.kernel
    def double():
        for i in x:
            x[i] *= 2

    assert "warn unless" not in ex.inspect(double).stage("tidy_up").text


def test_it_warns_even_if_the_kernel_then_fails(caught):
    x = ex.field(ex.i32, 4)

    @ex.kernel
    def divide(i: ex.i32) -> ex.i32:
        return 1 // x[i]

    with pytest.raises(ex.DivisionError):
        divide(9)
    assert len(caught) == 1


def test_replays_carry_on_and_traces_leave_out_what_was_skipped(caught):
    blur, y, _ = blur_of(8)
    recording = ex.record(blur)
    assert len(ex.trace(recording).accesses) == 3 * 8 - 2
    assert ex.compare(recording, [ex.Tree.of(y).aos()]).agree
    assert len(caught) == 1


def test_a_saved_module_skips_them_too(caught, tmp_path):
    @ex.kernel
    def shift(a: ex.types.ndarray(ex.i32, 1), b: ex.types.ndarray(ex.i32, 1)):
        for i in a:
            b[i] = a[i + 1]

    module = ex.aot.Module()
    module.add_kernel(shift)
    module.save(tmp_path / "shift")
    ex.init()
    out = np.ones(3, np.int32)
    ex.aot.load(tmp_path / "shift").kernels["shift"](np.arange(3, dtype=np.int32), out)
    assert out.tolist() == [1, 2, 0]


def test_the_default_raises_and_names_the_mode():
    with pytest.raises(ex.BoundsError, match='check_out_of_bound="warn"'):
        blur_of(4)[0]()
    with pytest.raises(ex.ArgumentError, match="not 'ignore'"):
        ex.init(check_out_of_bound="ignore")


@pytest.mark.parametrize("wild", [4, -1, 2**30])
def test_a_sum_into_one_wild_element_is_dropped(caught, wild):
    x = ex.field(ex.f32, 4)

    @ex.kernel
    def total(n: ex.i32):
        for _ in range(1_000_000):
            x[n] += 1

    total(wild)
    assert not x.to_numpy().any() and len(caught) == 1
