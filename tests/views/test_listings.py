"""Listings of any length, linked to the lines that made them and to the lines that called those."""

import random
import re

import pytest

import explorer as ex
from explorer.views import ListingRow, difference, forms, loop_place, to_html
from explorer.views.kernels.line_matching import matching_lines
from explorer.views.kernels.listing_views import listing_html


@pytest.mark.parametrize("mark", [ex.func, ex.real_func])
def test_a_line_that_calls_a_func_leads_to_its_code_and_counts_it(mark):
    x = ex.field(ex.f32, 64)

    @mark
    def inner(i: ex.i32):
        x[i] = ex.sqrt(x[i])

    @mark
    def outer(i: ex.i32):
        inner(i)

    @ex.kernel
    def step(i: ex.i32):
        outer(i)
        x[0] = 2

    listed = forms(ex.inspect(step))
    lines = {row.text.strip(): row for row in listed["Source"]}
    top, middle, root = lines["outer(i)"], lines["inner(i)"], lines["x[i] = ex.sqrt(x[i])"]
    for form in ("IR", "LLVM", "Assembly"):
        row = next(row for row in listed[form] if "sqrt" in row.text and row.key)
        assert row.key == root.key and set(row.callers) == {top.key, middle.key}
    assert set(root.callers) == {top.key, middle.key} and top.callers == ()
    own = [row for row in listed["Assembly"] if row.key == root.key and row.text[0] == " "]
    assert 0 < len(own) == root.instructions[1] <= middle.instructions[1] <= top.instructions[1]
    assert lines["@ex.kernel"].instructions == ()


def test_a_loop_in_a_func_says_where_it_was_called():
    x = ex.field(ex.f32, 64)

    @ex.func
    def total(n):
        for j in range(n):
            x[0] += x[j]

    @ex.kernel
    def step(n: ex.i32):
        for i in range(n):
            total(i)

    compilation = ex.inspect(step)
    outer, inner = compilation.loops
    assert [loop_place(compilation, loop.span) for loop in (outer, inner)] == [
        f"line {outer.line}",
        f"line {inner.line} of total, from line {outer.line + 1}",
    ]
    assert "instructions" in to_html(compilation)


def test_a_static_listing_keeps_its_last_line_in_a_fold():
    html = listing_html([ListingRow(f"line_{n}") for n in range(5000)])
    assert re.search("4,700 more lines</summary>.*line_4999</div></details>", html, re.DOTALL)


def test_a_change_is_found_at_the_end_of_a_long_listing():
    before = [ListingRow(f"%{n} = op{n % 50}", f"s0.{n // 900}") for n in range(20_000)]
    after = [*before[:7], *before[8:-1], ListingRow("new")]
    changes = [(row.change, row.text) for row in difference(before, after) if row.change != " "]
    assert changes == [("-", before[7].text), ("-", before[-1].text), ("+", "new")]


@pytest.mark.parametrize("kinds", [2, 40, 5000])
def test_matched_lines_are_equal_and_in_order(kinds):
    rng = random.Random(kinds)
    old = [rng.randrange(kinds) for _ in range(3000)]
    new = [line if rng.random() < 0.98 else -1 for line in old if rng.random() < 0.98]
    old_end = new_end = total = 0
    for at, to, length in matching_lines(old, new):
        assert at >= old_end and to >= new_end and old[at : at + length] == new[to : to + length]
        old_end, new_end, total = at + length, to + length, total + length
    assert (old_end, new_end) == (len(old), len(new)) and total > 0.6 * len(new)
