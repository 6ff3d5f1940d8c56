"""After `copy_from`, a field reads as its source does, whatever the nodes above either."""

import itertools

import numpy as np
import pytest

import explorer as ex

SHAPE = (4, 8)
NODES = {
    "dense": lambda top: top.dense(ex.ij, SHAPE),
    "pointer": lambda top: top.pointer(ex.ij, 2).dense(ex.ij, (2, 4)),
    "bitmasked": lambda top: top.bitmasked(ex.ij, SHAPE),
    "dynamic": lambda top: top.dense(ex.i, 4).dynamic(ex.j, 8, 2),
}
pairings = pytest.mark.parametrize(("source", "target"), list(itertools.product(NODES, NODES)))


def placed(kind, dtype, offset=None):
    field, builder = ex.field(dtype), ex.FieldsBuilder()
    NODES[kind](builder).place(field, offset=offset)
    builder.finalize()
    return field


def active(field):
    return {tuple(index - field.origin) for index in field.active_indices()}


@pairings
def test_every_pairing_of_nodes_with_offsets_and_other_types(source, target):
    a, b = placed(source, ex.f32, (-2, 4)), placed(target, ex.i16, (2, -8))
    a[-2, 5], a[0, 6], b[2, -7], b[5, -1] = 2.75, -3, 8, 9
    expected, before = np.zeros(SHAPE), active(b)
    expected[0, 1], expected[2, 2] = 2, -3
    b.copy_from(a)
    assert (b.to_numpy() == expected).all()
    assert a[-2, 5] == 2.75
    assert active(b) >= before | active(a)
    if target == "bitmasked":
        assert active(b) == before | active(a)


@pytest.mark.parametrize(("source", "target"), [("dense", "pointer"), ("pointer", "dynamic")])
def test_structs_go_by_name_with_their_vectors_and_matrices(source, target):
    inner = ex.types.struct(m=ex.math.mat2)
    a = placed(source, ex.types.struct(n=ex.i64, v=ex.math.vec2, s=inner))
    b = placed(target, ex.types.struct(s=inner, v=ex.math.ivec2, n=ex.i64))
    a[1, 2] = value = {"n": 2**60 + 1, "v": [1, 2], "s": {"m": [[3, 4], [5, 6]]}}
    b[3, 7] = 1
    b.copy_from(a)
    assert b[1, 2].to_dict() == value
    assert b[3, 7].to_dict() == a[3, 7].to_dict()


def test_components_that_are_active_apart():
    a, b = ex.Vector.field(2, int), placed("bitmasked", ex.math.ivec2)
    for k in range(2):
        NODES["bitmasked"](ex.root).place(a.get_scalar_field(k))
    a.get_scalar_field(0)[0, 0], a.get_scalar_field(1)[3, 3] = 1, 2
    b.copy_from(a)
    assert (b[0, 0], b[3, 3]) == ([1, 0], [0, 2])


@pytest.mark.parametrize("kind", NODES)
def test_a_field_can_be_copied_to_itself_and_to_a_neighbour_in_its_cells(kind):
    a, b, neighbour = ex.field(int), ex.field(int), ex.field(int)
    NODES[kind](ex.root).place(a, b, neighbour)
    a[1, 2], b[3, 3], neighbour[3, 3] = 1, 2, 3
    a.copy_from(a)
    b.copy_from(a)
    assert (a[1, 2], b[1, 2], b[3, 3], neighbour[3, 3]) == (1, 1, 0, 3)


def test_a_huge_sparse_field_costs_only_its_active_cells():
    a, b = ex.field(float), ex.field(float)
    for field in (a, b):
        ex.root.pointer(ex.ij, 128).pointer(ex.ij, 128).pointer(ex.ij, 8).dense(ex.ij, 8).place(
            field
        )
    a[1_000_000, 5], b[7, 900_000] = 1, 2
    b.copy_from(a)
    assert (b[1_000_000, 5], b[7, 900_000], len(b.active_indices())) == (1, 0, 128)


@pytest.mark.parametrize("dtype", [ex.u8, ex.i32, ex.i64, ex.u64], ids=str)
def test_floats_saturate_however_they_are_copied(dtype):
    floats = np.resize(np.float32([1e30, -1e30, np.nan, np.inf, 2.5, -0.5, dtype.max, 0]), SHAPE)
    expected = [[dtype.max, dtype.min, 0, dtype.max, 2, 0, dtype.max, 0]] * 4
    source, array = placed("dense", ex.f32), ex.ndarray(dtype, SHAPE)
    source.from_numpy(floats)
    array.from_numpy(floats)
    assert array.to_numpy().tolist() == expected
    for kind in ("dense", "pointer"):
        target = placed(kind, dtype)
        target.copy_from(source)
        assert target.to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        (ex.math.vec2, float, "is a scalar"),
        (ex.math.vec4, ex.math.mat2, "is a 2×2 matrix"),
        (ex.types.struct(a=float), float, "is a scalar"),
        (float, ex.types.struct(a=float), "has the members a"),
        (ex.types.struct(a=int, v=ex.math.vec3), ex.types.struct(a=int, v=ex.math.vec2), "of 2"),
    ],
)
def test_a_mismatch_is_refused_before_anything_is_copied(source, target, words):
    a, b = ex.field(source, 2), ex.field(target, 2)
    a.fill(1)
    with pytest.raises(ex.ArgumentError, match=words):
        b.copy_from(a)
    assert not any(scalar[0] for scalar in b._scalars())
