"""Transposition: from a record for each lane to a vector for each member of the record, and back.

    x0 y0 z0   x1 y1 z1   x2 y2 z2   x3 y3 z3    <->    x0 x1 x2 x3   y0 y1 y2 y3   z0 z1 z2 z3

It goes in steps that processors have one instruction for. A `Labelled` vector knows which lane and
member each of its scalars is, so a step only has to say what it wants.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.ir import Builder, Value, ops

# A lane, and a member of that lane's record.
Label = tuple[int, int]


class Labelled(NamedTuple):
    vector: Value
    labels: list[Label]


def picked(b: Builder, sources: Sequence[Labelled], wanted: list[Label]) -> Labelled:
    """A shuffle of two vectors, or of one. Where they lack what is wanted, anything will do."""
    first, second = sources[0], sources[-1]
    places = {label: n for n, label in reversed(list(enumerate(first.labels + second.labels)))}
    order: list[int] = []
    for label in wanted:
        order.append(places[label] if label in places else order[-1])
    operands = first.vector, second.vector
    return Labelled(
        b.value(ops.SHUFFLE, operands, first.vector.type, tuple(order), len(order)), wanted
    )


def _joined(b: Builder, parts: Sequence[Labelled]) -> Labelled:
    """Vectors end to end. Their number is a power of two."""
    if len(parts) == 1:
        return parts[0]
    halves = _joined(b, parts[: len(parts) // 2]), _joined(b, parts[len(parts) // 2 :])
    return picked(b, halves, halves[0].labels + halves[1].labels)


def _pairs(width: int, half: int, member: int) -> list[Label]:
    """From each four lanes: two members of the first two lanes, or of the last two."""
    firsts = range(2 * half, width, 4)
    return [(first + lane, member + m) for first in firsts for lane in (0, 1) for m in (0, 1)]


def _row(width: int, first: int) -> list[Label]:
    """Four members of every fourth lane."""
    return [(lane, member) for lane in range(first, width, 4) for member in range(4)]


def by_member(b: Builder, records: Sequence[Value], members: Sequence[int]) -> list[Value]:
    """Given each lane's record of two to four scalars, a vector of each of these members."""
    width, length = len(records), records[0].lanes
    given = [Labelled(v, [(lane, m) for m in range(length)]) for lane, v in enumerate(records)]
    if length == 2:
        halves = [[each for n, each in enumerate(given) if n % 4 // 2 == half] for half in (0, 1)]
        pairs = {0: [_joined(b, half) for half in halves]}
    else:
        if length == 3:
            given = [picked(b, [each], _row(n + 1, n)) for n, each in enumerate(given)]
        rows = [_joined(b, given[first::4]) for first in range(4)]
        pairs = {
            pair: [picked(b, rows[2 * h : 2 * h + 2], _pairs(width, h, 2 * pair)) for h in (0, 1)]
            for pair in sorted({member // 2 for member in members})
        }
    return [picked(b, pairs[m // 2], [(lane, m) for lane in range(width)]).vector for m in members]


def _members(vectors: Sequence[Value]) -> list[Labelled]:
    return [Labelled(v, [(lane, m) for lane in range(v.lanes)]) for m, v in enumerate(vectors)]


def rows_of(b: Builder, vectors: Sequence[Value]) -> list[Labelled]:
    """Vectors of whole records, such that a lane's is in the one numbered `lane % 4`."""
    width, given = vectors[0].lanes, _members(vectors)
    pairs = [
        [picked(b, given[member : member + 2], _pairs(width, half, member)) for half in (0, 1)]
        for member in range(0, len(vectors), 2)
    ]
    if len(vectors) == 2:
        return [pairs[0][first // 2] for first in range(4)]
    return [picked(b, [pair[n // 2] for pair in pairs], _row(width, n)) for n in range(4)]


def by_lane(b: Builder, vectors: Sequence[Value]) -> list[Value]:
    """Given a vector of each of two to four members, each lane's record."""
    rows, members = rows_of(b, vectors), range(len(vectors))
    lanes = range(vectors[0].lanes)
    return [picked(b, [rows[lane % 4]], [(lane, m) for m in members]).vector for lane in lanes]


def _fours(width: int, text: str) -> list[Label]:
    """The labels that are written like "x0 y0 z0 x1" for four lanes, and likewise for each four."""
    four = [(int(word[1]), "xyz".index(word[0])) for word in text.split()]
    return [(first + lane, member) for first in range(0, width, 4) for lane, member in four]


# Four records of three scalars, as they lie in memory.
_THIRDS = ("x0 y0 z0 x1", "y1 z1 x2 y2", "z2 x3 y3 z3")


def from_triples(b: Builder, wide: Value) -> list[Value]:
    """Given all the lanes' records of three in one vector, a vector of each member."""
    width = wide.lanes // 3
    given = Labelled(wide, [divmod(n, 3) for n in range(wide.lanes)])
    first, second, third = (picked(b, [given], _fours(width, text)) for text in _THIRDS)
    xy = picked(b, [second, third], _fours(width, "x2 y2 x3 y3"))
    yz = picked(b, [first, second], _fours(width, "y0 z0 y1 z1"))
    sources = enumerate(([first, xy], [yz, xy], [yz, third]))
    return [picked(b, pair, [(lane, m) for lane in range(width)]).vector for m, pair in sources]


def interleaved(b: Builder, vectors: Sequence[Value]) -> Value:
    """Given a vector of each of up to four members, all the lanes' records in one vector."""
    width, parts = vectors[0].lanes, _members(vectors)
    if len(vectors) == 1:
        return vectors[0]
    if len(vectors) == 3:
        x, y, z = parts
        xy = picked(b, [x, y], _fours(width, "x0 x2 y0 y2"))
        yz = picked(b, [y, z], _fours(width, "y1 y3 z1 z3"))
        zx = picked(b, [z, x], _fours(width, "z0 z2 x1 x3"))
        sources = zip(([xy, zx], [yz, xy], [zx, yz]), _THIRDS, strict=True)
        parts = [picked(b, pair, _fours(width, text)) for pair, text in sources]
    if len(parts) > 2:
        parts = [_joined(b, parts[:2]), _joined(b, [parts[2], parts[-1]])]
    wanted = [(lane, m) for lane in range(width) for m in range(len(vectors))]
    return picked(b, parts, wanted).vector
