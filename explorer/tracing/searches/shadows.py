"""The inner loop of the search for races, as a kernel.

Iterations are traced one after another. So each cell needs only a shadow of three things: the last
iteration that touched it, the parties that touched it in that iteration, and those that did in
earlier ones. A party is one line's kind of access, and a set of them is a mask. An access races
with each of its rivals that is among the earlier ones.

A page shadows a tile of 64 cells. All are dropped when a loop ends, since the next waits for it.
"""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, valid-type, no-any-return, operator, call-overload"

from __future__ import annotations

from explorer.language import ArrayType, func
from explorer.language.functions import cast
from explorer.language.iteration import loop_config
from explorer.passes.instrument import Word
from explorer.tracing.searches.pages import clear, has_room, is_page, page_of
from explorer.tracing.unchecked import unchecked
from explorer.typeir import i32, i64, u1

TILE_BITS, MASK_BITS = 6, 32
TILE = 1 << TILE_BITS
PROBE, NEST, ADDRESS, BEFORE, AFTER, INDEX = map(
    int, (Word.PROBE, Word.NEST, Word.ADDRESS, Word.BEFORE, Word.AFTER, Word.INDEX)
)
# The columns of `points`. A point with no PARTY cannot race. An array's cells are known by address,
# in units of 1 << SHIFT bytes, since arrays may be views of one another; a field's by index, since
# a sparse cell has no address until it is active. PAGE is the one that it used last.
PARTY, OWNER, WRITES, SHIFT, UNITS, OFFSET, PAGE = POINT_COLUMNS = range(7)
# The columns of `pairs`. The last three are positions in the trace: of an example's later access,
# of the start of its iteration, and of the start of its loop.
CELLS, IS_HARMFUL, EXAMPLE, ITS_ITERATION, ITS_LOOP = PAIR_COLUMNS = range(5)
# The words of `now`. The counters of the parallel loops follow.
LOOP, ITERATION, ITERATION_START, LOOP_START, COUNTERS = range(5)
# Beside the iteration, a shadow says whether the cell has been written, and then changed.
_WRITTEN, _CHANGED, _FLAG_BITS = 1, 2, 2


@func
def _follow_loops(
    rows: ArrayType, n: i32, rank: i32, nests: ArrayType, now: ArrayType, at: i64
) -> u1:
    """Notice if a row begins an iteration. Gives whether it begins a loop."""
    nest = cast(rows[n, NEST], i32)
    is_new_loop = nests[nest, 0] != now[LOOP]
    is_new_iteration = is_new_loop
    for level in range(cast(nests[nest, 1], i32)):
        counter = rows[n, INDEX + rank + level]
        is_new_iteration |= counter != now[COUNTERS + level]
        now[COUNTERS + level] = counter
    if is_new_loop:
        now[LOOP], now[LOOP_START], now[ITERATION] = nests[nest, 0], at, 0
    if is_new_iteration:
        now[ITERATION], now[ITERATION_START] = now[ITERATION] + 1, at
    return is_new_loop


@func
def _cell_number(rows: ArrayType, n: i32, point: i32, axes: ArrayType) -> i64:
    """The number of an index's tile, over the bits of its place in the tile."""
    number = cast(0, i64)
    for axis in range(axes.shape[1]):
        entry, bits = rows[n, INDEX + axis], axes[point, axis, 0]
        number += (entry & ((cast(1, i64) << bits) - 1)) << axes[point, axis, 1]
        number += (entry >> bits) * axes[point, axis, 2] << TILE_BITS
    return number


@func
def _visit(words: ArrayType, page: i32, first: i32, masks: i32, party: i32, iteration: i32) -> None:
    """Bring the shadow at word `first` up to date, and add a party to it."""
    state = words[page, first]
    if (state ^ iteration << _FLAG_BITS) >> _FLAG_BITS:
        words[page, first] = iteration << _FLAG_BITS | state & (_WRITTEN | _CHANGED)
        for mask in range(masks):
            earlier, latest = first + 1 + mask, first + 1 + masks + mask
            words[page, earlier] = words[page, earlier] | words[page, latest]
            words[page, latest] = 0
    word = first + 1 + masks + party // MASK_BITS
    words[page, word] = words[page, word] | cast(1, i32) << party % MASK_BITS


@func
def _count(buckets: ArrayType, keys: ArrayType, words: ArrayType, pair: i32, cell: i64) -> i64:
    """Add a cell to the set of those that a pair has raced on. Gives 1 if it is new."""
    page = page_of(buckets, keys, words, cast(pair, i64), cell >> TILE_BITS)
    within = cast(cell & (TILE - 1), i32)
    before = words[page, within // MASK_BITS]
    words[page, within // MASK_BITS] = before | cast(1, i32) << within % MASK_BITS
    return cast(words[page, within // MASK_BITS] != before, i64)


@unchecked
def search(
    rows: ArrayType,
    begin: i32,
    start: i64,  # The position of row 0 in the trace.
    first_point: i64,
    points: ArrayType,
    axes: ArrayType,  # For each point and axis: its bits in a tile, their shift, and a stride.
    rivals: ArrayType,  # For each point, the masks of the parties that it races with.
    pair_of: ArrayType,  # For each point and party.
    nests: ArrayType,  # For each: its outermost loop, and how many of its counters are parallel.
    now: ArrayType,
    pairs: ArrayType,
    buckets: ArrayType,  # These three are the pages of shadows,
    keys: ArrayType,
    words: ArrayType,
    met_buckets: ArrayType,  # and these those of the cells that each pair has met on.
    met_keys: ArrayType,
    met_words: ArrayType,
) -> i32:
    """Search rows from `begin`. Gives where it stopped, which is early if it needs more pages."""
    end, masks = cast(rows.shape[0], i32), cast(rivals.shape[1], i32)
    loop_config(serialize=True)
    for n in range(begin, rows.shape[0]):
        point = cast(rows[n, PROBE] - first_point, i32)
        party, units = cast(points[point, PARTY], i32), cast(points[point, UNITS], i32)
        if party < 0 or nests[cast(rows[n, NEST], i32), 1] == 0:
            continue
        if not (has_room(keys, units) and has_room(met_keys, pair_of.shape[1])):
            end = cast(n, i32)
            break
        if _follow_loops(rows, n, axes.shape[1], nests, now, start + n):
            clear(keys)
        owner = points[point, OWNER]
        cell = rows[n, ADDRESS] >> points[point, SHIFT]
        element = (rows[n, ADDRESS] - points[point, OFFSET]) >> points[point, SHIFT]
        if owner >= 0:
            cell = element = _cell_number(rows, n, point, axes)
        for unit in range(units):
            tile, page = (cell + unit) >> TILE_BITS, cast(points[point, PAGE], i32)
            if not is_page(keys, page, owner, tile):
                page = page_of(buckets, keys, words, owner, tile)
                points[point, PAGE] = page
            first = cast((cell + unit) & (TILE - 1), i32) * (1 + 2 * masks)
            _visit(words, page, first, masks, party, cast(now[ITERATION], i32))
            state = words[page, first]
            if points[point, WRITES]:
                is_changed = (state & _WRITTEN) != 0 and rows[n, BEFORE] != rows[n, AFTER]
                state |= _WRITTEN | _CHANGED * cast(is_changed, i32)
                words[page, first] = state
            for mask in range(masks):
                met, other = words[page, first + 1 + mask] & rivals[point, mask], mask * MASK_BITS
                while met:
                    if met & 1:
                        pair = pair_of[point, other]
                        was_known = pairs[pair, CELLS] > 0
                        pairs[pair, CELLS] += _count(
                            met_buckets, met_keys, met_words, pair, element
                        )
                        is_first_harm = state & _CHANGED and not pairs[pair, IS_HARMFUL]
                        if is_first_harm or not was_known:
                            pairs[pair, IS_HARMFUL] |= cast(is_first_harm, i64)
                            pairs[pair, EXAMPLE] = start + n
                            pairs[pair, ITS_ITERATION] = now[ITERATION_START]
                            pairs[pair, ITS_LOOP] = now[LOOP_START]
                    met, other = met >> 1 & 0x7FFFFFFF, other + 1
    return end
