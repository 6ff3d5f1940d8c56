"""Quantised fields hold Taichi's values, in kernels, from Python and in every kind of copy."""

import random

import numpy as np
import pytest

import explorer as ex
from explorer.fields import raw_memory
from explorer.passes import PIPELINE
from explorer.sandbox.backups import Backup
from tests import quantised_cases
from tests.reference import Reference

quant = ex.types.quant


def word_of(*fields, bits=32, shared=False):
    word = ex.BitpackedFields(bits)
    word.place(*fields, shared_exponent=shared)
    return word


@pytest.mark.parametrize("name", quantised_cases.WORDS)
def test_values_are_those_measured_on_taichi(name):
    expected = np.load(quantised_cases.MEASURED)[name]
    np.testing.assert_array_equal(quantised_cases.measure(ex, name), expected)


def random_word(rng):
    """Some fields that fit one word, and that word."""
    bits, signed = rng.choice([8, 16, 32, 64]), rng.random() < 0.6
    most = min(bits // 2, 24)
    size = rng.randint(2, most - 2) if most > 4 else 2
    kind = rng.choice(["int", "fixed", "float", "shared"])
    if kind == "int":
        type = quant.int(size, signed, rng.choice([None, ex.i64, ex.u8]))
    elif kind == "fixed":
        type = quant.fixed(size, signed, rng.uniform(1, 50), rng.choice([None, ex.f64]))
    else:
        type = quant.float(rng.randint(2, min(8, bits // 2 - size)), size, signed)
    v = ex.Vector.field(2, type, name="v")
    return v, word_of(v, bits=bits, shared=kind == "shared")


@pytest.mark.filterwarnings("ignore:the loop in `stir` runs in order")  # If they share an exponent.
@pytest.mark.parametrize("seed", range(24))
def test_compiled_code_agrees_with_the_interpreter(seed):
    rng = random.Random(seed)
    kind = rng.choice(["dense", "dense", "bitmasked", "pointer"])
    ex.init(fast_math=False, layout="spirv" if seed % 3 == 0 and kind != "pointer" else "cpu")
    (v, word), byte = random_word(rng), ex.field(ex.u8)
    getattr(ex.root, kind)(ex.i, 4).dense(ex.i, 10).place(byte, word, offset=-3)
    slices = ex.field(quant.fixed(5, scale=0.5))
    getattr(ex.root, kind)(ex.ij, (2, 4)).quant_array(ex.ij, (2, 3), 32).place(slices)
    given = np.random.default_rng(seed).normal(size=(40, 3)) * np.logspace(-2, 2, 40)[:, None]

    @ex.kernel
    def stir(given: ex.types.ndarray(), old: ex.types.ndarray()):
        for i in range(-3, 30):
            v[i] = ex.cast(ex.Vector([given[i + 3, 0], given[i + 3, 1]]), v.dtype)
        for i in range(37):
            v[i][i % 2] -= ex.cast(given[i, 2], v.dtype)
        for i in range(20):
            old[i] = ex.atomic_max(v[i].y, ex.cast(given[i, 0], v.dtype))
            v[i + 1].x = ex.cast(given[i, 1], v.dtype)
        for i, j in ex.ndrange(3, 11):
            slices[i, j] = given[i * 11 + j, 0]
        for i, j in slices:
            slices[i, j] += 1

    if seed % 4 == 0:
        stir.passes = [step for step in PIPELINE if step.required]
    reference, ours, theirs = Reference(), np.zeros(20), np.zeros(20)
    stir(given, ours)
    reference.run(stir, given, theirs)
    np.testing.assert_array_equal(ours, theirs)
    for field in (v, slices):
        np.testing.assert_array_equal(field.to_numpy(), reference.to_numpy(field))
    assert not byte.to_numpy().any()


@pytest.mark.parametrize("threads", [1, 4])
def test_iterations_that_share_a_word_lose_nothing(threads):
    ex.init(cpu_max_num_threads=threads)
    count = 1 << 19
    a, b, total = ex.field(quant.int(20)), ex.field(quant.int(12)), ex.field(quant.float(8, 24))
    flags = ex.field(quant.int(1, False))
    ex.root.dense(ex.i, 2).place(word_of(a, b), word_of(total))
    ex.root.dense(ex.i, count // 32).quant_array(ex.i, 32, 32).place(flags)

    @ex.kernel
    def crowd():
        for i in range(count):
            a[i % 2] += 1
            b[i // 2 % 2] = -7
            total[0] += 1
        for i in flags:
            flags[i] = i % 3 == 0

    crowd()
    assert (a[0], a[1], b[0], b[1], total[0]) == (count // 2, count // 2, -7, -7, count)
    assert np.array_equal(flags.to_numpy(), np.arange(count) % 3 == 0)


def test_only_a_word_that_may_be_shared_is_swapped():
    a, b = ex.field(quant.int(5), name="a"), ex.field(quant.int(9, False), name="b")
    ex.root.dense(ex.i, 256).place(word_of(a, b))

    @ex.kernel
    def own():
        for i in a:
            b[i] = a[i]

    @ex.kernel
    def shifted():
        for i in range(255):
            a[i] = 1
            b[i + 1] = 2

    compiled = ex.inspect(own)
    assert "write_bits b (qu9 at bit 5) of u32" in compiled.stage("lower_access").text
    lowered = compiled.stage("lower_quantised").text
    assert "shl" in lowered and "swap" not in lowered and "_bits" not in lowered
    assert "step" in compiled.stage("vectorise").text
    assert "swap" in ex.inspect(shifted).stage("lower_quantised").text
    shifted()
    assert (a.to_numpy().sum(), b.to_numpy().sum()) == (255, 510)


@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("kind", ["dense", "pointer", "dynamic"])
def test_python_reads_and_writes(kind, shape):
    n, x = ex.field(quant.int(5)), ex.field(quant.fixed(8, scale=0.25))
    node = getattr(ex.root, kind)(ex.i, 3) if shape else ex.root
    node.place(word_of(n, x))
    last = 2 if shape else None
    n[last], x[last] = 17, -1.3
    assert (n[last], x[last]) == (-15, -1.25)
    assert (n.to_numpy().dtype, x.to_numpy().dtype) == (np.int32, np.float32)
    n.fill(3)
    x.from_numpy(np.full(shape, 0.4))
    assert (n[last], x[last]) == (3, 0.5)
    x.copy_from(n)
    assert np.array_equal(x.to_numpy(), n.to_numpy())
    with pytest.raises(ex.ArgumentError, match="cannot take the float"):
        n[last] = 0.5


@pytest.mark.parametrize("way", ["index", "fill", "from_numpy", "copy_from", "kernel"])
def test_large_old_components_do_not_round_away_small_new_ones(way):
    m, plain = ex.Matrix.field(2, 2, quant.float(6, 8)), ex.Matrix.field(2, 2, ex.f32, 2)
    ex.root.dense(ex.i, 2).place(word_of(m, bits=64, shared=True), offset=5)
    small = np.array([[1, -2], [3, 4]]) / 1024
    plain.fill(small.tolist())
    m.fill(1000)

    @ex.kernel
    def assign():
        m[6] = plain[1]

    {
        "index": lambda: m.__setitem__(6, small.tolist()),
        "fill": lambda: m.fill(small.tolist()),
        "from_numpy": lambda: m.from_numpy(plain.to_numpy()),
        "copy_from": lambda: m.copy_from(plain),
        "kernel": assign,
    }[way]()
    assert np.array_equal(m.to_numpy()[1], small)


@pytest.fixture(params=["dense", "pointer"])
def particles(request):
    v = ex.Vector.field(2, quant.float(5, 9), name="v")
    x, mass = ex.field(quant.fixed(32, max_value=3.0), name="x"), ex.field(ex.f32, name="mass")
    cells = getattr(ex.root, request.param)(ex.i, 2).dense(ex.i, 4)
    cells.place(word_of(v, shared=True), word_of(x), mass)
    for i in range(4):
        v[i], x[i] = [1.5, -0.25], 0.7

    @ex.kernel
    def step():
        for i in x:
            x[i] += 1e-8 + mass[i]
            v[i] = v[i] * 64

    return v, x, step


def test_traces_and_comparisons_see_the_values(particles):
    v, _, step = particles
    accesses = ex.trace(step).accesses
    first = accesses[(accesses["kind"] == "write") & (accesses["index"][:, 0] == 0)]
    assert first[["field", "before", "after"]].tolist() == [("v_0", 1.5, 96), ("v_1", -0.25, -16)]
    assert first["address"][0] == first["address"][1]
    assert ex.compare(step, [ex.Tree.of(v).soa()]).agree
    assert v[0].to_list() == [1.5, -0.25]


def test_a_backup_puts_back_every_bit(particles):
    v, x, step = particles

    def bits():
        return [each.bits for each in raw_memory.stretch(x, 0, (1,))[1]]

    step()  # Now `x` has more digits than an f32 can carry.
    before, backup = bits(), Backup()
    backup.step(step)
    backup.step(lambda: v.get_scalar_field(0).fill(30000))
    assert bits() != before
    backup.restore()
    assert bits() == before


def test_views_give_values_and_bits(particles):
    v, _, _ = particles
    rows = {each.text: each for each in raw_memory.stretch(v, 0, (0,))[1]}
    assert (rows["v[0][0]"].value, rows["v[0][0]"].bits) == (1.5, "0 11000000 01111")
    assert (rows["v[0][1]"].value, rows["v[0][1]"].bits) == (-0.25, "1 00100000")
    assert "-0.25" in repr(v)


def test_a_gap_in_a_word_shows_only_its_own_bits():
    x = ex.field(quant.int(5))
    ex.root.dense(ex.i, 2).place(word_of(x, bits=8))
    x.fill(-1)
    assert [each.bits for each in raw_memory.stretch(x, 0, (0,))[1]][:2] == ["11111", "000"]


def test_a_tree_keeps_shared_exponents_and_types_to_compute_in():
    v, n = ex.Vector.field(3, quant.float(7, 12), name="v"), ex.field(quant.int(9, compute=ex.i64))
    word = word_of(v, bits=64, shared=True)
    word.place(n)
    ex.root.dense(ex.i, 2).place(word)
    tree = ex.Tree.of(v)
    assert ex.Tree.from_json(tree.to_json()) == tree
    assert [ex.layout(tree).locate(f"v_{n}", 0).bits for n in range(3)] == [19, 12, 12]
    ex.init()
    names = {"ex": ex}
    exec(tree.to_python(), names)
    assert ex.Tree.of(names["v"]) == tree


def test_append_fills_a_packed_word():
    n = ex.field(quant.int(9))
    lists = ex.root.dynamic(ex.i, 32, 8).place(word_of(n))

    @ex.kernel
    def extend():
        for i in range(20):
            ex.append(lists, [], -i)

    extend()
    assert sorted(n.to_numpy()[:20]) == list(range(-19, 1))


def test_outside_a_field_a_quantised_type_is_the_type_that_it_computes_in():
    pair = ex.types.vector(2, quant.fixed(4))

    @ex.kernel
    def total(v: pair) -> ex.f64:
        return v.sum()

    assert total([0.5, 1 / 64]) == 0.5 + 1 / 64
    with pytest.raises(ex.ArgumentError, match="use a field"):
        ex.ndarray(pair, 3)
