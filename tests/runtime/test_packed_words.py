"""Packed words are declared and laid out, and a bad one harms nothing else."""

import pytest

import explorer as ex


def quantised(bits=5, name="q"):
    return ex.field(ex.types.quant.int(bits), name=name)


def short_float(exponent):
    return ex.field(ex.types.quant.float(exponent, 4))


def word_of(*fields, bits=16, shared=False):
    word = ex.BitpackedFields(max_num_bits=bits)
    word.place(*fields, shared_exponent=shared)
    return word


def test_a_word_is_laid_out_beside_plain_fields_which_still_work():
    a, b, q, r = ex.field(ex.u8), ex.field(ex.i32), quantised(), quantised(9, "r")
    ex.root.dense(ex.i, 4).place(a, word_of(q, r), b)

    @ex.kernel
    def count():
        for i in b:
            b[i] = i

    count()
    assert b.to_numpy().tolist() == [0, 1, 2, 3]
    where = ex.layout(r).locate("r", 1)
    assert (where.offset, where.first_bit, where.bits) == (10, 5, 9)


def test_a_float_longer_than_an_f32_is_laid_out_but_not_used():
    q = ex.field(ex.types.quant.float(9, 5), name="q")
    ex.root.dense(ex.i, 4).place(word_of(q))
    assert ex.layout(q).locate("q", 1).bits == 14
    for use in (lambda: q[0], lambda: q.fill(1), q.to_numpy):
        with pytest.raises(ex.UnsupportedError, match="at most a sign, 8 bits of exponent"):
            use()
    assert "but not used" in repr(q)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: word_of(quantised(9), quantised(8, "r")), "given 17 bits"),
        (lambda: word_of(quantised(), ex.field(ex.u8)), "only quantised"),
        (lambda: word_of(quantised(), bits=12), "8, 16, 32 or 64"),
        (lambda: ex.root.dense(ex.i, 2).place(word_of()), "is empty"),
        (lambda: word_of(short_float(4), shared=True), "at least two"),
        (lambda: word_of(short_float(4), quantised(), shared=True), "no exponent to share"),
        (lambda: word_of(short_float(4), short_float(3), shared=True), "also has 3 bits"),
        (lambda: ex.root.dense(ex.i, 2).place(ex.field(ex.u8), quantised()), "`q` is quantised"),
        (lambda: ex.field(ex.types.quant.int(5), shape=4), "is quantised"),
        (lambda: ex.root.quant_array(ex.i, 9, 32).place(quantised(4)), "given 36 bits"),
        (lambda: ex.root.quant_array(ex.i, 2, 32).dense(ex.j, 2), "only quantised"),
        (lambda: ex.root.quant_array(ex.i, 2, 32).place(quantised()).place(quantised()), "filled"),
        (lambda: ex.root.place(*[word_of(quantised())] * 2), "already placed"),
    ],
)
def test_a_bad_word_is_refused_where_it_is_declared(declare, message):
    with pytest.raises(ex.TreeError, match=message):
        declare()
    x = ex.field(ex.i32, shape=2)
    x[1] = 3
    assert x[1] == 3
