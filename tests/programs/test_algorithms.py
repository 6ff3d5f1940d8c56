"""`ex.algorithms` and `ex.sparse`, against NumPy."""

import numpy as np
import pytest

import explorer as ex

pytestmark = pytest.mark.filterwarnings("error")


def filled(values, dtype=ex.i32, **options):
    made = ex.field(dtype, len(values), **options)
    made.from_numpy(np.asarray(values))
    return made


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 17, 100, 1000, 70_001])
def test_a_sort_agrees_with_numpy(count):
    numbers = np.random.default_rng(count).integers(-count, count, count)
    keys = filled(numbers)
    ex.algorithms.parallel_sort(keys)
    assert keys.to_numpy().tolist() == sorted(numbers)


def test_values_of_any_type_move_with_their_keys_whatever_their_offsets():
    numbers = np.random.default_rng(0).permutation(37).astype(np.float32)
    keys = filled(numbers, ex.f32, offset=-5)
    values = ex.Struct.field({"at": ex.math.vec2, "id": ex.u8}, shape=37, offset=3)
    values.from_numpy({"at": np.stack([numbers, -numbers], 1), "id": np.arange(37)})
    ex.algorithms.parallel_sort(keys, values)
    assert values.id.to_numpy().tolist() == np.argsort(numbers).tolist()
    assert values.at.to_numpy().tolist() == [[n, -n] for n in range(37)]


def test_equal_keys_end_in_the_order_that_taichi_gives():
    keys, values = filled(np.arange(23) * 7 % 5), filled(range(23))
    ex.algorithms.parallel_sort(keys, values)
    measured = [0, 5, 10, 15, 20, 13, 8, 18, 3, 6, 16, 21, 1, 11, 4, 9, 14, 19, 7, 12, 2, 17, 22]
    assert values.to_numpy().tolist() == measured


def test_a_prefix_sum_is_inclusive_and_stops_at_its_length():
    numbers = filled([3, 1, 4, 1, 5], offset=-2)
    ex.algorithms.PrefixSumExecutor(4).run(numbers)
    assert numbers.to_numpy().tolist() == [3, 4, 8, 9, 5]


def test_they_are_recorded_traced_and_replayed_on_other_layouts():
    keys, values = filled([4, 1, 3, 2], name="keys"), filled([0, 1, 2, 3], name="values")

    def step():
        ex.algorithms.parallel_sort(keys, values)
        ex.algorithms.PrefixSumExecutor(4).run(values)

    recording = ex.record(step)
    assert [each.kernel for each in recording.launches] == ["sort_stage"] * 3 + ["prefix_sum"]
    assert "keys" in str(ex.trace(recording))
    assert ex.compare(recording, [ex.Tree.of(ex.root).aos()]).agree
    assert keys.to_numpy().tolist() == [4, 1, 3, 2]


def test_what_cannot_be_sorted_or_summed_is_refused():
    sort, keys = ex.algorithms.parallel_sort, filled([2, 1, 3])
    for call, message in [
        (lambda: sort([2, 1]), "must be a field of numbers"),
        (lambda: sort(ex.field(ex.i32, (2, 2))), "one axis"),
        (lambda: sort(keys, filled([1])), "only 1 values"),
        (lambda: ex.algorithms.PrefixSumExecutor(-1), "whole number"),
        (lambda: ex.algorithms.PrefixSumExecutor(4).run(keys), "has only 3"),
    ]:
        with pytest.raises(ex.ArgumentError, match=message):
            call()
    assert keys.to_numpy().tolist() == [2, 1, 3]


@pytest.mark.parametrize("shape", [(10, 10), (4, 5, 5)])
def test_a_sparse_grid_says_how_much_of_it_is_in_use(shape):
    cells = ex.sparse.grid({"at": ex.math.vec2, "mass": ex.f32}, shape)
    assert (cells.name, cells.shape, ex.sparse.usage(cells)) == ("cells", shape, 0)
    cells[(1,) * len(shape)].mass = 2
    assert ex.sparse.usage(cells) == 0.01
    with pytest.raises(ex.ArgumentError, match="two or three axes"):
        ex.sparse.grid({"mass": ex.f32}, (4,))


def test_the_primitive_types_are_the_usual_ones():
    types = ex.types.primitive_types
    assert (types.f32, types.uint8) == (ex.f32, ex.u8)
    assert ex.i64 in types.integer_types and ex.i64 not in types.real_types
