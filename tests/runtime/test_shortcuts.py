"""A call that is like an earlier one skips the checks of its arguments. Each change must show."""

import gc
import threading
import weakref
from contextvars import Context
from fractions import Fraction

import numpy as np
import pytest

import explorer as ex
from explorer.errors import ArgumentError, KernelSyntaxError, TreeError
from explorer.kernels import Kernel, shortcuts
from explorer.language import worlds
from explorer.sandbox import Sandbox


@pytest.fixture
def quickly(monkeypatch):
    """Call twice. The second call must take a shortcut, and its result is given."""
    long_ways, run = [], Kernel._run
    monkeypatch.setattr(Kernel, "_run", lambda *args: long_ways.append(1) or run(*args))

    def call(kernel, *args):
        kernel(*args)
        before = len(long_ways)
        result = kernel(*args)
        assert len(long_ways) == before
        return result

    call.long_ways = long_ways
    return call


def filled(value, dtype=ex.f32):
    field = ex.field(dtype, shape=4)
    field.fill(value)
    return field


@ex.data_oriented
class Scaler:
    def __init__(self):
        self.x, self.y, self.scale = filled(1), filled(2), 10

    @ex.kernel
    def first(self, plus: ex.f32) -> ex.f32:
        return self.x[0] * self.scale + plus


@ex.kernel
def total(field: ex.template()) -> ex.f32:
    result = 0.0
    for i in field:
        result += field[i]
    return result


@ex.kernel
def weigh(array: ex.types.ndarray(ndim=1)) -> ex.f64:
    result = ex.f64(0.0)
    for i in array:
        result += array[i] * (i + 1)
    return result


@ex.kernel
def increment(target: ex.types.ndarray(), source: ex.types.ndarray()):
    for i in target:
        target[i] = source[i] + 1


def weight(array):
    return np.dot(array, np.arange(1, len(array) + 1))


def test_another_self_or_a_changed_attribute(quickly):
    one, other = Scaler(), Scaler()
    other.scale = 3
    assert (quickly(one.first, 0.5), quickly(other.first, 0.5), one.first(1.5)) == (10.5, 3.5, 11.5)
    one.scale = 7
    assert one.first(0.5) == 7.5
    one.x = filled(3)
    assert one.first(0.5) == 21.5
    del one.scale
    with pytest.raises(ex.ExplorerError, match="scale"):
        one.first(0.5)


def test_swapped_fields_each_keep_a_shortcut(quickly):
    scaler, results = Scaler(), []
    for _ in range(6):
        results.append(scaler.first(0.0))
        scaler.x, scaler.y = scaler.y, scaler.x
    assert results == [10, 20] * 3
    assert len(quickly.long_ways) == 3  # The second compile drops the first shortcut.


def test_a_shortcut_goes_with_its_template_whose_id_another_may_get(quickly):
    @ex.kernel
    def length(node: ex.template()) -> ex.i32:
        return node.shape[0]

    fields = [ex.field(ex.f32, shape=n + 1) for n in range(3)]
    for field in fields * 2:
        node = field.snode  # A new handle each time, while the field and its instance live on.
        assert quickly(length, node) == field.shape[0]
        assert length._shortcuts.known
        del node
        gc.collect()
        assert not length._shortcuts.known


def test_templates_that_are_values(quickly):
    @ex.kernel
    def last(items: ex.template()) -> ex.i32:
        return items[1]

    assert [quickly(last, (0, n)) for n in range(3)] == [0, 1, 2]
    for items in ([1, 2], np.array([1, 2]), ex.Vector([1, 2])):
        assert [last(items), last(items)] == [2, 2]
        items[1] = 5
        assert last(items) == 5


def test_another_field_a_destroyed_tree_and_init(quickly):
    x, y, builder = filled(1), ex.field(ex.f32), ex.FieldsBuilder()
    builder.dense(ex.i, 4).place(y)
    tree = builder.finalize()
    assert (quickly(total, x), quickly(total, y), total(x)) == (4, 0, 4)
    tree.destroy()
    with pytest.raises(TreeError, match="destroyed"):
        total(y)
    assert quickly(total, x) == 4
    ex.init()
    with pytest.raises(TreeError, match="init"):
        total(x)


def test_nothing_is_kept_alive(quickly):
    scaler, field, array, ndarray = Scaler(), filled(1), np.ones(4), ex.ndarray(ex.f32, 4)
    quickly(scaler.first, 1.0), quickly(total, field), quickly(weigh, array)
    quickly(weigh, ndarray)
    things = [scaler, scaler.x, field, array, ndarray, ndarray.numpy_view]
    references = [weakref.ref(each) for each in things]
    del scaler, field, array, ndarray, things
    gc.collect()
    assert [each() for each in references] == [None] * 6
    assert not Scaler.first._shortcuts.known and not total._shortcuts.known


def test_an_array_that_changes_in_place(quickly):
    array = np.arange(8, dtype=np.int32)
    assert quickly(weigh, array) == weight(array)
    array.resize(5000, refcheck=False)
    array[-1] = 1
    assert weigh(array) == weight(array)
    array.dtype = np.int16
    assert weigh(array) == weight(array)
    array.shape = (2, -1)
    with pytest.raises(ArgumentError, match="ndim=1"):
        weigh(array)


def test_views_that_start_at_one_address(quickly):
    array = np.arange(1, 9, dtype=np.int32)
    views = [array, array[:4], array[::2], array.view(np.uint8)[:16:4], array[:4].view(np.float32)]
    for view in [*views, array[3::-1], array[:0], *views]:
        assert quickly(weigh, view) == pytest.approx(weight(view), abs=0)
    with pytest.raises(ArgumentError, match="byte order"):
        weigh(array.view(array.dtype.newbyteorder()))


def test_an_ndarray_and_its_view_differ_in_their_elements(quickly):
    @ex.kernel
    def axes(array: ex.types.ndarray()) -> ex.i32:
        return len(array.shape)

    vectors = ex.Vector.ndarray(3, ex.f32, 4)
    assert (quickly(axes, vectors), quickly(axes, vectors.numpy_view), axes(vectors)) == (1, 2, 1)


def test_an_array_that_becomes_read_only(quickly):
    target, source = np.zeros(4), np.zeros(4)
    source.flags.writeable = False
    quickly(increment, target, source)
    target.flags.writeable = False
    for _ in range(2):
        with pytest.raises(ArgumentError, match="writes to `target`, but the array is read-only"):
            increment(target, source)


@pytest.mark.filterwarnings("ignore:.*in order")
def test_arrays_that_come_to_overlap(quickly):
    cells = np.zeros(200, np.int32)
    quickly(increment, cells[1:65], cells[100:164])
    cells[:] = 0
    quickly(increment, cells[1:65], cells[:64])
    assert cells[:65].tolist() == list(range(65))


def test_numbers_are_still_checked(quickly):
    @ex.kernel
    def add(x: ex.template(), n: ex.i8, k: ex.f32, on: bool, v: ex.math.vec2) -> ex.f32:
        return x[0] + n + k + on + v.y

    x = filled(1)
    assert quickly(add, x, 1, 2.0, True, (0, 4)) == 9
    assert add(x, 1, 1e39, 7, (0, 4)) == np.inf
    assert add(x, 1, 2.0, 7, [0, 5]) == add(x, 1, 2.0, v=[0, 5], on=True) == 10
    assert add(x, 1, np.array(2.0), True, (0, 4)) == 9
    for args, message in [
        ((1, np.array([2.0]), True, (0, 4)), "takes a number"),
        ((128, 2.0, True, (0, 4)), "cannot take 128"),
        ((1.0, 2.0, True, (0, 4)), "cannot take the float"),
        ((1, Fraction(2), True, (0, 4)), "takes a number"),
        ((1, 2.0, True, (0, 4, 5)), "takes a vector"),
        ((1, 2.0, True), "v"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            add(x, *args)


def test_keywords(quickly):
    @ex.kernel
    def digits(a: ex.i32, /, b: ex.i32, c: ex.i32) -> ex.i32:
        return 100 * a + 10 * b + c

    assert quickly(lambda: digits(1, c=3, b=2)) == 123
    for args, names in [((), "abc"), ((1, 2), "bc"), ((1,), "c"), ((1, 2, 3), "d")]:
        with pytest.raises(ArgumentError):
            digits(*args, **dict.fromkeys(names, 1))


def test_results_and_failures(quickly):
    @ex.kernel
    def several(x: ex.template(), i: ex.i32) -> tuple[ex.u64, ex.i8, bool, ex.f16]:
        return ex.u64(2**64 - 1), ex.i8(-3), i > 0, x[i]

    @ex.kernel
    def square(n: ex.i32) -> ex.types.matrix(2, 2, ex.i16):
        return [[n, 2], [3, -4]]

    matrix = quickly(square, 1)
    assert (matrix.to_list(), matrix.dtype) == ([[1, 2], [3, -4]], ex.i16)
    x = filled(0.5)
    results = quickly(several, x, 1)
    assert results == [2**64 - 1, -3, 1, 0.5]
    assert list(map(type, results)) == [int, int, int, float]
    with pytest.raises(IndexError, match="4"):
        several(x, 4)


def test_a_sandbox_diverts_only_its_own_thread(quickly):
    @ex.kernel
    def bump(field: ex.template()):
        field[0] += 1

    x = filled(0)
    quickly(bump, x)

    def experiment():
        bump(x), bump(x), bump(x)
        thread = threading.Thread(target=Context().run, args=(bump, x))
        thread.start(), thread.join()
        return x[0]

    assert (Sandbox().run(experiment), x[0]) == (5, 3)
    bump(x)
    assert x[0] == 4


def test_threads_share_shortcuts_while_they_are_dropped(monkeypatch):
    monkeypatch.setattr(shortcuts, "_MAX_KEYS", 3)
    rows, right = np.arange(400.0).reshape(100, 4), []

    def work():
        right.extend([weigh(row) == weight(row) for row in rows for _ in range(3)])

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 900 and len(weigh._shortcuts.known) <= 6


def test_a_kernel_still_cannot_call_another(quickly):
    x = filled(1)
    quickly(total, x)

    def helper():
        return total(x)

    @ex.kernel
    def outer() -> ex.f32:
        return helper()

    with pytest.raises(KernelSyntaxError, match="cannot call another"):
        outer()


def test_new_passes_drop_the_shortcuts(quickly):
    @ex.kernel
    def get(field: ex.template()) -> ex.f32:
        return field[0]

    x, seen = filled(1), []
    quickly(get, x)
    assert not get.with_passes(get.passes)._shortcuts.known
    get.add_pass(lambda op, builder: seen.append(op))
    assert get(x) == 1 and seen


def test_a_programs_kernel_takes_shortcuts_in_its_own_world(quickly):
    def declare():
        ex.init(default_fp=ex.f64)
        return ex.kernel("def third(n: ex.template()) -> float:\n    return 1.0 / n\n")

    third = worlds.call_in(worlds.World(), declare)
    assert third.world and quickly(third, 3) == 1 / 3


def test_the_warning_of_recompiles_points_at_the_call():
    scaler, first = Scaler(), Scaler.first.with_passes(Scaler.first.passes)
    with pytest.warns(UserWarning, match="`scale` keeps changing") as caught:
        for scale in range(7):
            scaler.scale = scale
            assert first(scaler, 0.0) == scale
    assert [each.filename for each in caught] == [__file__]
