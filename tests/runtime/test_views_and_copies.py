"""What is promised as a view shares its memory, and what is promised as a copy does not."""

import copy

import numpy as np
import pytest

import explorer as ex

Pair = ex.types.struct(a=ex.math.vec2, b=ex.math.vec2)


def sparse():
    x = ex.field(float)
    ex.root.pointer(ex.i, 2).place(x)
    return x


def blocked():
    x = ex.field(float)
    ex.root.dense(ex.ij, 2).dense(ex.ij, 2).place(x)
    return x


CANNOT_SHARE = {
    "blocked field": blocked,
    "sparse field": sparse,
    "element": lambda: ex.math.vec2.field(shape=2)[0],
    "element of an ndarray": lambda: ex.math.vec2.ndarray(2)[0],
    "vector": lambda: ex.math.vec2(0),
    "matrix": lambda: ex.math.mat2(0),
}


@pytest.mark.parametrize("kind", CANNOT_SHARE)
@pytest.mark.parametrize("dtype", [None, np.float32, np.float64])
def test_what_numpy_cannot_share_refuses_to_be_a_view(kind, dtype):
    thing = CANNOT_SHARE[kind]()
    with pytest.raises(ValueError, match="NumPy cannot share"):
        np.asarray(thing, dtype, copy=False)
    for may_copy in (None, True):
        array = np.asarray(thing, dtype, copy=may_copy)
        array[...] = 7
        assert array.dtype == (dtype or np.float32) and not thing.to_numpy().any()


@pytest.mark.parametrize("may_copy", [False, None, True])
@pytest.mark.parametrize("dtype", [None, np.float32, np.float64])
def test_an_ndarray_is_shared_just_when_a_numpy_array_would_be(may_copy, dtype):
    def after_writing(thing):
        try:
            np.asarray(thing, dtype, copy=may_copy)[...] = 7
        except ValueError:
            return "refused"
        return np.array(thing).tolist()

    assert after_writing(ex.math.vec2.ndarray(3)) == after_writing(np.zeros((3, 2), np.float32))


def test_locking_a_view_leaves_the_ndarray_as_it_was():
    array = ex.ndarray(int, 2)
    np.asarray(array).flags.writeable = False
    array[0] = 1
    assert array[0] == 1


def test_a_write_through_a_view_is_undone_after_a_trace():
    array = ex.ndarray(float, 2)

    def step():
        np.asarray(array)[0] = 5
        set_ones(np.zeros(2))

    ex.trace(step)
    assert array[0] == 0


@ex.kernel
def set_ones(array: ex.types.ndarray()):
    for i in array:
        array[i] = 1


class OldTensor:
    """An array from a library whose DLPack has no `copy`."""

    def __init__(self):
        self.values = np.full(2, 3.0)

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


class Tensor(OldTensor):
    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


class FarTensor(OldTensor):
    """An array that can only hand out copies of itself, as DLPack allows unless told not to."""

    def __dlpack__(self, copy=None, **options):
        if copy is False:
            raise BufferError("this can only be copied")
        return self.values.copy().__dlpack__(**options)


def test_a_kernel_writes_to_a_dlpack_array_itself_or_not_at_all():
    @ex.kernel
    def first(array: ex.types.ndarray()) -> float:
        return array[0]

    set_ones(tensor := Tensor())
    assert tensor.values.tolist() == [1, 1] and first(OldTensor()) == 3
    with pytest.raises(ex.ArgumentError, match="cannot share"):
        set_ones(FarTensor())


def test_a_write_to_a_slice_reaches_the_matrix_and_its_field():
    matrices, array = ex.math.mat2.field(shape=1), ex.math.mat2.ndarray(1)
    for holder in (matrices, array):
        holder[0][1, :][0] = 3
        holder[0][:, ::-1][0, :].x = 4
        assert holder.to_numpy().tolist() == [[[0, 4], [3, 0]]]


def test_a_shallow_copy_shares_nothing():
    array, pairs = ex.ndarray(int, 2), Pair.field(shape=1)
    copy.copy(array)[0] = 1
    copy.copy(pairs[0]).a.x = 1
    copy.copy(pairs[0].a).x = 1
    ex.Struct(pair=pairs[0], a=pairs[0].a).pair.b.x = 1
    ex.Struct(a=pairs[0].a).a = 1
    assert array[0] == 0 and pairs[0].to_dict() == Pair().to_dict()
    with pytest.raises(ex.TreeError, match="copy_from"):
        copy.copy(pairs)


def test_members_can_be_swapped():
    Two = ex.types.struct(left=Pair, right=Pair)
    twos = Two.field(shape=1)
    twos[0] = Two(Pair(1, 2), Pair(3, 4))
    for two in (copy.copy(twos[0]), twos[0]):
        two.left, two.right = two.right, two.left
        two.left.a, two.left.b = two.left.b, two.left.a
        assert two.to_dict() == Two(Pair(4, 3), Pair(1, 2)).to_dict()
    assert twos[0].to_dict() == two.to_dict()


def test_a_member_field_cannot_be_replaced_by_a_value():
    pairs = Pair.field(shape=1)
    with pytest.raises(AttributeError, match=r"`pairs\.a` is a whole field"):
        pairs.a = 1
