import random

import numpy as np
import pytest

import explorer as ex
from explorer.aot.values import restore, values_of
from explorer.fields import elements
from explorer.fields.rebinding import leaves_in
from explorer.fields.storage import Storage
from tests.random_data import random_index, random_tree


@pytest.mark.parametrize("seed", range(12))
def test_random_trees_come_back_with_their_values_and_no_address(seed):
    rng = random.Random(seed)
    layout = ex.layout(random_tree(rng))
    original, copy = Storage(layout), Storage(layout)
    written = {}
    for name, leaf in list(leaves_in(original).items())[-3:]:
        for _ in range(6):
            index = random_index(rng, leaf.site)
            written[name, index] = 1 if leaf.dtype.bits == 1 else rng.randint(1, 100)
            elements.write(leaf, index, written[name, index])
    saved = values_of(original)
    restore(copy, *saved)
    # Blocks are at other addresses in the copy, so equal bytes hold none.
    assert values_of(copy) == saved
    original.release("is gone")
    leaves = leaves_in(copy)
    assert {(name, at): elements.read(leaves[name], at) for name, at in written} == written


def test_values_that_do_not_fit_are_refused():
    x = ex.field(ex.f32)
    ex.root.pointer(ex.i, 4).dense(ex.i, 2).place(x)
    x[5] = 1
    storage, layout, _ = x._placements(True)[0]
    data, blocks = values_of(storage)
    misfits = [(data[:-1], blocks), (data + b"0", blocks), (data, blocks + 1), (b"", 0)]
    for word in range(4):
        words = np.frombuffer(data, np.uint64).copy()
        words[layout.size // 8 + word] = 1 << 20
        misfits.append((words.tobytes(), blocks))
    for misfit in misfits:
        with pytest.raises(ex.FormatError, match="do not fit"):
            restore(Storage(layout), *misfit)
