"""Runs a stretch of scalar code once for each lane.

Vectors are handed to it through variables: the lanes' values are set all at once, and each turn
gets its own. Values that it writes side by side are laid out side by side, as records, so that
`pack_components` can treat them as one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from explorer.ir import PTR, Const, Op, Region, Value, const, ops
from explorer.ir.queries import defined_values, uses
from explorer.passes.analyses.facts import Facts
from explorer.passes.vectorise import records
from explorer.passes.vectorise.fission import Stretch
from explorer.passes.vectorise.lanes import LaneBuilder, is_uniform
from explorer.typeir import i32, i64

# Values that are handed over together.
Parcel = tuple[Value, ...]


class Turns:
    """The emitter of one stretch. `run` does ops in lanes."""

    def __init__(
        self, b: LaneBuilder, region: Region, stretch: Stretch, run: Callable[[Sequence[Op]], None]
    ) -> None:
        self.b = b
        self.stretch = stretch
        self.run = run
        self.is_early = {id(op) for op in stretch.early}
        inside = Region((), region.ops[stretch.start : stretch.end], tuple(stretch.results))
        self.first = inside.ops[0]
        self.code = self.with_offsets(self.without_early(inside))
        self.places: dict[Value, tuple[Parcel, Callable[[Value], Value]]] = {}
        self.copies: dict[Value, Value] = {}
        self.number: Value = const(0, i32)  # Of the lane whose turn it is.

    def without_early(self, region: Region) -> Region:
        kept = [op for op in region.ops if id(op) not in self.is_early]
        return region._replace(
            ops=tuple(
                op._replace(regions=tuple(map(self.without_early, op.regions)))
                if op.regions
                else op
                for op in kept
            )
        )

    def with_offsets(self, code: Region) -> Region:
        """Each turn adds its own constants to offsets, so that neighbours are seen to be such."""
        b, defined = self.b, defined_values(code)
        makers = (b.facts.definitions.get(v) for v in dict.fromkeys(uses(code)) if v not in defined)
        sums = [
            op
            for op in makers
            if op and op.kind is ops.ADD and op.result.type is i64 and op.result in b.varying
            if isinstance(op.operands[1], Const) and op.operands[0] not in b.hidden
        ]
        made = {op.result for op in sums}
        return code._replace(ops=(*(op for op in sums if op.operands[0] not in made), *code.ops))

    def emit(self) -> None:
        b, results = self.b, self.stretch.results
        defined = defined_values(self.code)
        self.hand_over([v for v in dict.fromkeys(uses(self.code)) if v not in defined])
        self.explain("take_turns", "The lanes take turns from here on, as this has no vector form.")
        answers = [b.reserve(value.type, b.width) for value in results]

        def turn(number: Value) -> None:
            self.number = number
            for value, (slot, start) in zip(self.copy(self.code), answers, strict=True):
                b.emit(ops.SET, (slot, b.plus(number, start), value))

        b.for_each_lane(turn)
        b.hidden |= defined.difference(results, b.made)
        for value, (slot, start) in zip(results, answers, strict=True):
            lanes = b.value(ops.GET, (slot, const(start, i32)), value.type, lanes=b.width)
            b.made[value] = lanes if value in b.varying else b.lane(lanes, b.first(b.mask))

    def explain(self, rule: str, reason: str) -> None:
        self.b.span = self.b.log.besides(self.first, rule, reason)

    def hand_over(self, given: Sequence[Value]) -> None:
        """Do the early ops, and set each value as soon as it is made, which frees its register."""
        b, early, done = self.b, self.stretch.early, 0
        made_at = {op.result: n + 1 for n, op in enumerate(early)}
        loose = dict.fromkeys(v for v in given if v in b.varying and v.type is not PTR)
        parcels = []
        for parcel in _written_together(self.code, b.facts):
            if loose.keys() >= set(parcel):
                parcels.append(parcel)
                for value in parcel:
                    loose.pop(value, None)
        parcels += [(value,) for value in loose]

        def ready_at(parcel: Parcel) -> int:
            return max(made_at.get(value, 0) for value in parcel)

        for parcel in sorted(parcels, key=ready_at):
            self.run(early[done : ready_at(parcel)])
            done = ready_at(parcel)
            if all(is_uniform(b.get(value)) for value in parcel):
                continue
            self.explain("hand_over", "The lanes' values wait in a variable for their turns.")
            get = b.kept_for_turns([b.vector(b.get(value)) for value in parcel])
            self.places |= dict.fromkeys(parcel, (parcel, get))
        self.run(early[done:])

    def copy(self, region: Region) -> list[Value]:
        """Emit a region's ops as they are, and give what it yields."""
        b = self.b
        for op in region.ops:
            b.because(op, "in_turn", "It is in a stretch that the lanes take turns at.")
            operands = [self.fetch(value) for value in op.operands]
            regions = [self.copy_region(inner) for inner in op.regions]
            results = b.emit(op.kind, operands, [v.twin() for v in op.results], op.attr, regions)
            self.copies.update(zip(op.results, results, strict=True))
        return [self.fetch(value) for value in region.yields]

    def copy_region(self, region: Region) -> Region:
        params = [value.twin() for value in region.params]
        self.copies.update(zip(region.params, params, strict=True))
        return self.b.region(params, lambda *_: self.copy(region))

    def fetch(self, value: Value) -> Value:
        b = self.b
        if value in self.copies:
            return self.copies[value]
        if value not in self.places:
            # In its turn, a lane adds to the loop's own partial result and not to the lanes'.
            return value if value.type is PTR and value in b.varying else b.scalar(value)
        parcel, get = self.places[value]
        # Nothing sets these during a turn, so while one `get` is in scope it serves again.
        if get not in b.known:
            b.known[get] = (get(self.number),)
        return b.lane(b.known[get][0], const(parcel.index(value), i32))


def _written_together(region: Region, facts: Facts) -> Iterator[Parcel]:
    """The values of plain writes that follow one another, both in the code and in memory."""
    record: list[records.Member] = []
    for op in region.ops:
        for inner in op.regions:
            yield from _written_together(inner, facts)
        if op.kind in (ops.STORE, ops.MODIFY) and not op.attr.atomic:
            write = records.member(op, facts)
            follows = record and write[1:] == (record[-1].family, record[-1].position + 1)
            if not follows or len(record) == records.LONGEST_RECORD:
                if len(record) > 1:
                    yield tuple(each.op.operands[2] for each in record)
                record = []
            record.append(write)
    if len(record) > 1:
        yield tuple(each.op.operands[2] for each in record)
