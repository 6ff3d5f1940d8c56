"""Inspector and executor, for sums over many short lists.

A particle sums something over the members of the 27 cells around it. Each list is too short to fill
a vector, and ends at a branch that is hard to predict. So the work is cut in two. The inspector
goes through the lists and only copies their members into one buffer, eight at a time. The executor
then does the arithmetic in one long loop over that buffer, whose lanes are all in use. A list for
which there is no room is summed where it is, as before.

It is safe because the loops write nothing, so it does not matter when a member's share is worked
out, and the sum may be taken in any order. The inspector makes every check, in the old order.

Before:

    field count[3]: i32
    field members[3, 4]: i32
    area count: tree 0, site 2, align 4
    area members: tree 0, site 4, align 4

    kernel total():
      %tree: ptr = tree 0
      parallel for %i in 0..1:
        %all: f32 = for %cell in 0..3 with %so_far = 0.0:
          %wide: i64 = widen %cell
          %at: i64 = mul %wide, 4
          %stored: i32 = load count [%tree + %at]
          %length: i32 = and %stored, 3
          %more: f32 = for %k in 0..%length with %sum = %so_far:
            %place: i64 = widen %k
            %bytes: i64 = mul %place, 4
            %offset: i64 = add %bytes, 12
            %member: i32 = load members [%tree + %offset]
            %number: f32 = cast %member
            %share: f32 = sin %number
            %next: f32 = add %sum, %share
            yield %next
          yield %more
        print "{}", %all

After:

    field count[3]: i32
    field members[3, 4]: i32
    area count: tree 0, site 2, align 4
    area members: tree 0, site 4, align 4

    kernel total():
      %tree: ptr = tree 0
      %pool = slot i32[1032]
      %pooled = slot i32
      parallel for %i in 0..1:  {verdict="not vectorised: its inner sum is, over a pool"}
        set %pooled, 0
        %all: f32 = for %cell in 0..3 with %so_far = 0.0:
          %wide: i64 = widen %cell
          %at: i64 = mul %wide, 4
          %stored: i32 = load count [%tree + %at]
          %length: i32 = and %stored, 3
          %0: i32 = max 0, %length
          %1: i32 = sub %0, 0
          %2: i32 = get %pooled
          %3: i32 = sub 1024, %2
          %4: u32 = cast %1
          %5: u32 = cast %3
          %6: u1 = gt %4, %5
          %more: f32 = if %6:  {rarely}
            %more'1: f32 = for %k in 0..%length with %sum = %so_far:
              %place: i64 = widen %k
              %bytes: i64 = mul %place, 4
              %offset: i64 = add %bytes, 12
              %member: i32 = load members [%tree + %offset]
              %number: f32 = cast %member
              %share: f32 = sin %number
              %next: f32 = add %sum, %share
              yield %next
            yield %more'1
          else:
            %7: i32 = add %1, 7
            %8: i32 = floordiv %7, 8
            for %group in 0..%8:  {loop=0}
              %9: i32 = mul %group, 8
              %10: i32 = add %2, %9
              %11: i32 = sub %1, %9
              parallel for %lane in 0..8:  {loop=0}
                %12: u1 = lt %lane, %11
                %member'1: i32 = if %12:
                  %13: i32 = add %9, %lane
                  %place'1: i64 = widen %13
                  %bytes'1: i64 = mul %place'1, 4
                  %offset'1: i64 = add %bytes'1, 12
                  %member'2: i32 = load members [%tree + %offset'1]
                  yield %member'2
                else:
                  yield 0
                %14: i32 = add %10, %lane
                set %pool[%14], %member'1
            %15: i32 = add %2, %1
            set %pooled, %15
            yield %so_far
          yield %more
        %16: i32 = get %pooled
        %17: i32 = min %16, 1024
        %all'1: f32 = parallel for %18 in 0..%17 with %all'2 = %all:  {loop=3, reductions="add"}
          %19: i32 = get %pool[%18]
          %number'1: f32 = cast %19
          %share'1: f32 = sin %number'1
          %next'1: f32 = add %all'2, %share'1
          yield %next'1
        print "{}", %all'1
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.ir import Local, Loop, Op, Program, Region, Value, const, ops, walk
from explorer.ir.queries import defined_values, is_parallel, uses
from explorer.passes.analyses import cost
from explorer.passes.rewriter import Results, Rewriter, clone
from explorer.passes.target import Target
from explorer.passes.vectorise.fission import arithmetic_in
from explorer.passes.vectorise.inner_sums import free_sums
from explorer.passes.vectorise.prices import list_lengths
from explorer.typeir import i32, u32

_ROOM = 1024
_GROUP = 8
# With less arithmetic for each member, copying it would cost more than full lanes could save.
_LEAST_ARITHMETIC = 12


def pool_lists(program: Program, target: Target) -> Program:
    """A sum over several short lists first copies their members into one long list, so that its
    arithmetic can fill the lanes of a vector."""
    if not (lists := list_lengths(program.kernel.body)):
        return program
    return program.with_kernel_body(_Pooler(target, set(lists)).function(program.kernel))


class _Pool(NamedTuple):
    """The sum over one `list`, marked as parallel, and the `nest` of loops that repeats it.

    `positions` says which of the nest's results each sum is. The `inspector` is the part of the
    list's body that finds and checks a member; the `executor` takes a member in place of a counter.
    """

    list: Op
    nest: Op
    positions: Sequence[int]
    inspector: Region
    executor: Region


def _uses_of(op: Op) -> Iterator[Value]:
    return uses(Region((), (op,), ()))


def _path_to(region: Region, loop: Op) -> list[tuple[Op, Region]] | None:
    """The branches and loops around a loop, innermost first, each with the region that has it."""
    for op in region.ops:
        for inner in op.regions:
            if inner is loop.regions[0]:
                return []
            if (path := _path_to(inner, loop)) is not None:
                return [*path, (op, inner)]
    return None


def _nests(body: Region, loop: Op) -> Iterator[tuple[Op, list[int]]]:
    """The loops around a sum that write nothing, and that do nothing with it but pass it on."""
    starts, ends, start_uses = loop.operands[2:], loop.results, 1
    for op, region in _path_to(body, loop) or ():
        counts = Counter(uses(region))
        writes = {each.kind for each in walk(*op.regions) if each.kind.effect == "write"}
        if writes - {ops.CHECK, ops.POLL, ops.WHILE} or op.kind not in (ops.IF, ops.FOR):
            return
        if any(end not in region.yields or counts[end] != 1 for end in ends):
            return
        positions = [region.yields.index(end) for end in ends]
        ends = tuple(op.results[n] for n in positions)
        if op.kind is ops.IF:
            (other,) = (arm for arm in op.regions if arm is not region)
            if tuple(other.yields[n] for n in positions) != starts:
                return
            start_uses += 1
            continue
        carried = tuple(region.params[1 + n] for n in positions)
        if carried != starts or any(counts[start] != start_uses for start in starts):
            return
        starts, start_uses = tuple(op.operands[2 + n] for n in positions), 1
        yield op, positions


def _halves(loop: Op, nest: Op) -> tuple[Region, Region] | None:
    """A list's inspector and executor, if its sums need nothing of the nest but one member."""
    (body,) = loop.regions
    # Neither needs to poll, since the pool is small.
    body = body._replace(ops=tuple(op for op in body.ops if op.kind is not ops.POLL))
    of_the_nest = defined_values(nest.regions[0]) - defined_values(body) | {body.params[0]}
    for found in body.ops:
        if found.kind not in (ops.LOAD, ops.IF) or [v.type for v in found.results] != [i32]:
            continue
        unknown, kept = set(of_the_nest), []
        for op in body.ops:
            if op is not found and unknown.isdisjoint(_uses_of(op)):
                kept.append(op)
            elif op is not found:
                unknown.update(op.results)
        if unknown.isdisjoint(body.yields):
            needed = [op is found or _has_check(op) for op in body.ops]
            first = body.ops[: len(needed) - needed[::-1].index(True)]
            inspector = Region(body.params, first, found.results)
            return inspector, Region((found.result, *body.params[1:]), tuple(kept), body.yields)
    return None


def _has_check(op: Op) -> bool:
    return any(each.kind is ops.CHECK for each in (op, *walk(*op.regions)))


class _Pooler(Rewriter):
    def __init__(self, target: Target, lists: set[int]) -> None:
        super().__init__(target.log)
        self.fast_math = target.fast_math
        self.lists = lists
        self.pools: dict[tuple[Value, ...], _Pool] = {}  # By the parameters of a nest or a list.
        self.buffer = self.count = Value(i32)

    def visit(self, op: Op) -> Results:
        if op.kind is not ops.FOR:
            return None
        (body,) = op.regions
        if pool := self.pools.get(body.params):
            return self.inspect(op, pool) if body is pool.list.regions[0] else self.nest(op, pool)
        if not is_parallel(op) or any(map(is_parallel, walk(body))):
            return None
        pools = [
            pool for loop in free_sums(body, self.fast_math) if (pool := self.plan(body, loop))
        ]
        if not pools:
            return None
        self.pools |= {each.regions[0].params: p for p in pools for each in (p.list, p.nest)}
        self.because(op, "buffer", "Its iterations share one buffer, as they run one at a time.")
        self.buffer = self.variable("pool", Local(i32, (_ROOM + _GROUP,)))
        self.count = self.variable("pooled", Local(i32))
        return self.keep(
            op._replace(
                attr=op.attr._replace(verdict="not vectorised: its inner sum is, over a pool")
            )
        )

    def plan(self, body: Region, loop: Op) -> _Pool | None:
        """The pool of the most lists, if one is worth having."""
        work = arithmetic_in(loop.regions[0].ops)
        if loop.attr.number not in self.lists or work < _LEAST_ARITHMETIC:
            return None
        for nest, positions in reversed(list(_nests(body, loop))):
            is_alone = len(list(free_sums(nest.regions[0], self.fast_math))) == 1
            if is_alone and (cost.trips(nest) or 0) > 1 and (halves := _halves(loop, nest)):
                if 2 * arithmetic_in(halves[0].ops) < work:
                    return _Pool(loop, nest, positions, *halves)
        self.log.left_alone(
            loop, "no_pool", "No loop of a fixed length just repeats it for other lists."
        )
        return None

    def nest(self, nest: Op, pool: _Pool) -> Results:
        self.because(nest, "pool", "The members of its lists are pooled, and summed afterwards.")
        self.write_variable(self.count, const(0, i32))
        results = list(self.keep(nest._replace(results=tuple(v.twin() for v in nest.results))))
        reason = "This is the arithmetic of the lists, done for each member in the pool."
        self.span = self.log.besides(pool.list, "executor", reason)
        executor = self.log.copied(clone(pool.executor), "executor", reason)

        def turn(number: Value, *sums: Value) -> Sequence[Value]:
            member = self.value(ops.GET, (self.buffer, number), i32)
            return self.inline(executor, (member, *sums))

        count = self.op(ops.MIN, self.read_variable(self.count, i32), _ROOM)
        sums = self.loop(0, count, turn, [results[n] for n in pool.positions], pool.list.attr)
        for position, total in zip(pool.positions, sums, strict=True):
            results[position] = total
        return results

    def inspect(self, loop: Op, pool: _Pool) -> Results:
        reason = "If there is room, its members are only checked and copied, {} at a time."
        self.because(loop, "inspector", reason, _GROUP)
        inspector = self.log.copied(clone(pool.inspector), "inspector", reason, _GROUP)
        begin, end, *starts = loop.operands
        length = self.op(ops.SUB, self.op(ops.MAX, begin, end), begin)
        count = self.read_variable(self.count, i32)
        room = self.op(ops.SUB, const(_ROOM, i32), count)

        def group(number: Value) -> None:
            done = self.times(number, _GROUP)
            first, place = self.plus(begin, done), self.plus(count, done)
            left = self.op(ops.SUB, length, done)

            def copy(lane: Value) -> None:
                # Whole groups need no mask. The zeros past a list's end are overwritten or unused.
                (member,) = self.branch(
                    self.op(ops.LT, lane, left),
                    lambda: self.inline(inspector, (self.plus(first, lane), *starts)),
                    lambda: [const(0, i32)],
                )
                self.emit(ops.SET, (self.buffer, self.plus(place, lane), member))

            self.loop(0, _GROUP, copy, attr=Loop(parallel=True), name="lane")

        def copy_all() -> Sequence[Value]:
            groups = self.op(ops.FLOORDIV, self.plus(length, _GROUP - 1), _GROUP)
            self.loop(0, groups, group, name="group")
            self.write_variable(self.count, self.plus(count, length))
            return starts

        def sum_here() -> Sequence[Value]:
            return self.keep(loop._replace(results=tuple(v.twin() for v in loop.results)))

        is_too_long = self.op(ops.GT, self.cast(length, u32), self.cast(room, u32))
        return self.branch(is_too_long, sum_here, copy_all, ops.RARELY)
