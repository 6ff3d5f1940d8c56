"""Which of a call's arrays share memory."""

import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer as ex
from explorer.ir import ArraySymbol
from explorer.kernels import sharing


def symbols_of(arrays):
    symbols = [ArraySymbol(n, f"a{n}", ex.i32, 1, (), False) for n in range(len(arrays))]
    return [symbol for symbol, _ in sharing.with_sharing(list(zip(symbols, arrays, strict=True)))]


slices = st.builds(slice, st.integers(0, 40), st.integers(0, 40), st.sampled_from([1, 2, -1, -3]))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(slices, min_size=8, max_size=14), st.lists(st.integers(0, 13), max_size=4))
def test_sharing_is_that_of_the_elements(parts, repeats):
    parts += [parts[n % len(parts)] for n in repeats]
    cells = np.arange(40, dtype=np.int32)
    arrays = [cells[part] for part in parts]
    overlaps, same_as = set(), {}
    for (m, a), (n, b) in itertools.combinations(enumerate(arrays), 2):
        if not set(a) & set(b):
            continue
        if a.tolist() == b.tolist() and a.strides == b.strides:
            same_as.setdefault(n, m)
        else:
            overlaps |= {m, n}
    expected = [(n in overlaps, same_as.get(n)) for n in range(len(arrays))]
    assert [(symbol.overlaps, symbol.same_as) for symbol in symbols_of(arrays)] == expected


def test_many_arrays_that_lie_apart_are_not_compared_in_pairs(monkeypatch):
    compared = []
    monkeypatch.setattr(sharing, "_share_memory", lambda a, b: compared.append((a, b)))
    rows = np.zeros((25, 8), np.int32)
    symbols_of([*rows, rows[7, ::-1]])
    assert len(compared) == 1
