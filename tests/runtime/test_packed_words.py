"""Packed words can be declared and laid out. Using one is refused, and harms nothing else."""

import numpy as np
import pytest

import explorer as ex


def quantised(bits=5, name="q"):
    return ex.field(ex.types.quant.int(bits), name=name)


def word_of(*fields, bits=16):
    word = ex.BitpackedFields(max_num_bits=bits)
    word.place(*fields)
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


@pytest.mark.parametrize("in_array", [False, True])
def test_every_use_is_refused(in_array):
    q = quantised(4)
    if in_array:
        ex.root.quant_array(ex.i, 4, max_num_bits=16).place(q)
    else:
        ex.root.dense(ex.i, 4).place(word_of(q))

    @ex.kernel
    def load() -> int:
        return q[0]

    @ex.kernel
    def store():
        q[0] = 1

    @ex.kernel
    def loop():
        for i in q:
            q[i] += 1

    from_python = [
        lambda: q[0],
        lambda: q.__setitem__(0, 1),
        lambda: q.fill(1),
        lambda: q.from_numpy(np.zeros(4)),
        q.to_numpy,
    ]
    for use in (load, store, loop, *from_python):
        with pytest.raises(ex.UnsupportedError, match="`q` is quantised"):
            use()


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: word_of(quantised(9), quantised(8, "r")), "given 17 bits"),
        (lambda: word_of(quantised(), ex.field(ex.u8)), "only quantised"),
        (lambda: word_of(quantised(), bits=12), "8, 16, 32 or 64"),
        (lambda: ex.root.dense(ex.i, 2).place(word_of()), "is empty"),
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
