"""Array privatisation, for histograms and scatters.

In `bins[k] += 1` the element depends on the data, so any two iterations may collide and every
update is atomic. If the field is small, each thread but the first can have a zeroed copy of all of
it, and add into that with plain updates. The copies are added into the field afterwards.

That pays only if there are many updates for each cell to be merged. Where it does not, and the loop
is mostly atomic updates, the loop keeps to one thread and needs none.

It is safe because the loop does nothing with the field but add to it, so nobody can see when an
addition arrives. The merge is in a `finally`, so a kernel that fails keeps what it had added so
far.

Before:

    field bins[4]: i32
    area bins: tree 0, site 2, align 4

    kernel histogram():
      %tree: ptr = tree 0
      chunks %begin, %end of 0..256 on thread %thread:  {grain=32}
        parallel for %i in %begin..%end:
          %wide: i64 = widen %i
          %offset: i64 = and %wide, 12
          %old: i32 = atomic modify add bins [%tree + %offset], 1

After:

    field bins[4]: i32
    area bins: tree 0, site 2, align 4
    area copy: scratch, align 1
    area bins'1: tree 0, site 2, align 1

    kernel histogram():
      %tree: ptr = tree 0
      %0: ptr = scratch 192
      %1: u1 = ne %0, null
      check %1 else memory
      try:
        chunks %begin, %end of 0..256 on thread %thread:  {grain=32}
          %2: u1 = eq %thread, 0
          %3: i64 = cast %thread
          %4: ptr = tree 0
          %5: i64 = mul %3, 64
          %6: i64 = add %5, -64
          %7: ptr = select %2, %4, %0
          %8: i64 = select %2, 0, %6
          parallel for %i in %begin..%end:
            %wide: i64 = widen %i
            %offset: i64 = and %wide, 12
            %9: i64 = add %8, %offset
            %old: i32 = modify add bins [%7 + %9], 1
      finally:
        %10: ptr = tree 0
        for %copy in 0..3:  {loop=0}
          %11: i64 = cast %copy
          %12: i64 = mul %11, 64
          parallel for %cell in 0..4:  {loop=0}
            %13: i64 = widen %cell
            %14: i64 = mul %13, 4
            %15: i64 = add %12, %14
            %16: i32 = load copy [%0 + %15]
            %17: i32 = load bins'1 [%10 + %14]
            %18: u1 = ne %16, 0
            %19: i32 = add %17, %16
            %20: i32 = select %18, %19, %17
            store bins'1 [%10 + %14], %20

    error memory: AllocationError "there is not enough memory to copy this field for each thread"
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from explorer.ir import (
    ARRAYS,
    PTR,
    SCRATCH,
    Loop,
    Memory,
    Op,
    Program,
    Region,
    Value,
    const,
    failures,
    ops,
    walk,
)
from explorer.passes.analyses import cost
from explorer.passes.analyses.effects import UPDATES, blind_updates
from explorer.passes.parallel.split_parallel import GRAINS_WORTH_SHARING
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.trees import Place, Site
from explorer.typeir import Float, Scalar, i64

_MOST_SCRATCH = 32 << 20
_SCRATCH_FOR_ANY_LOOP = 1 << 20
# An atomic update costs about as much as this many simple instructions, or merging this many cells.
_ATOMIC_COST = 40
# That of a float is a loop of compare-and-swap, and cannot be done for several components at once.
_FLOAT_ATOMICS = 3
_FLOATS_AT_ONCE = 4  # Arithmetic is likely to go in lanes, whatever becomes of the updates.
_CACHE_LINE = 64


def privatise_scatters(program: Program, target: Target) -> Program:
    """When iterations add into a small dense field, each extra thread adds into a zeroed copy, and
    the copies are merged afterwards. A loop that would still be mostly atomics keeps to one thread
    and needs none."""
    if target.threads == 1:
        return program
    return program.with_kernel_body(_Privatiser(target).function(program.kernel))


class _Branch(NamedTuple):
    """A child of a root that is one run of scalars of one type."""

    tree: int
    start: int
    size: int
    dtype: Scalar

    @property
    def stride(self) -> int:
        """Bytes from one thread's copy to the next."""
        return self.size + -self.size % _CACHE_LINE


def _is_atomic(op: Op) -> bool:
    return op.kind in UPDATES and bool(op.attr.atomic)


def _usual_work(body: Region) -> float:
    """An iteration's work. The compiler's own loops follow chains of chunks, which are short."""
    chains = (op for op in walk(body) if op.kind in ops.LOOPS and not op.attr.number)
    left_out = {id(op) for loop in chains for op in walk(*loop.regions)}
    work = 1.0
    for op, times in cost.frequencies(body, usual_only=True):
        if id(op) not in left_out:
            is_arithmetic = op.kind.effect == "pure" and isinstance(op.result.type, Float)
            work += cost.own_cost(op) * times / (_FLOATS_AT_ONCE if is_arithmetic else 1)
    return work


def _subtree(site: Site) -> list[Site]:
    return [site, *(each for child in site.children for each in _subtree(child))]


class _Privatiser(Rewriter):
    def __init__(self, target: Target) -> None:
        super().__init__(target.log)
        self.target = target
        self.redirected: dict[Value, tuple[Value, Value]] = {}  # An update's base, and its shift.
        self.is_serial = False

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS and not op.attr.serial_because:
            return self.chunks(op)
        if op.kind not in UPDATES:
            return None
        if op.result in self.redirected:
            self.because(op, "update_copy", "Each thread has a copy to itself, so it cannot race.")
            base, shift = self.redirected[op.result]
            op = op._replace(operands=(base, self.plus(shift, op.operands[1]), op.operands[2]))
        elif self.is_serial:
            self.because(op, "not_shared", "Its loop now keeps to one thread, so it cannot race.")
        else:
            return None
        return self.add(op._replace(attr=op.attr._replace(atomic=False)))

    def branch_of(self, area: object) -> _Branch | None:
        if not isinstance(area, tuple) or area in (ARRAYS, SCRATCH):
            return None
        top = self.target.site(area).path[0]
        sites = _subtree(top)
        types = {site.node.dtype for site in sites if isinstance(site.node, Place)}
        if len(types) > 1 or any(site.kind not in ("dense", "place") for site in sites):
            return None
        layout = self.target.layouts[area[0]][top]
        return _Branch(area[0], layout.offset, layout.container_size, types.pop())

    def summed_branches(self, chunk: Region, loop: Op) -> dict[_Branch, list[Op]]:
        """The branches that a loop only adds into, with the updates of its chunk that do."""
        branches: dict[_Branch, list[Op]] = defaultdict(list)
        in_loop = blind_updates(loop.regions[0])
        for area, updates in blind_updates(chunk).items():
            branch = self.branch_of(area) if area in in_loop else None
            if branch and updates[0].attr.combine == "add" and branch.dtype.bits > 1:
                branches[branch] += updates
        return branches

    def chunks(self, op: Op) -> Results:
        (body,) = op.regions
        inside = list(walk(body))
        if not any(map(_is_atomic, inside)):
            return self.add(op)
        loop = next(each for each in inside if each.kind is ops.FOR)
        # There is one scratch buffer, and a snapshot of active cells may be in it.
        uses_scratch = any(getattr(each.attr, "area", None) == SCRATCH for each in inside)
        atomics = [(each, n) for each, n in cost.frequencies(loop.regions[0]) if _is_atomic(each)]
        branches = {} if uses_scratch else self.summed_branches(body, loop)
        private = {update.result for updates in branches.values() for update in updates}
        saved = sum(n for each, n in atomics if each.result in private)
        if not branches:
            reason = "Only a dense field that the loop does nothing but add into can be copied."
            self.log.left_alone(op, "nothing_to_copy", reason)
        elif not self.is_worthwhile(op, list(branches), saved):
            reason = "Copies of {} bytes for each thread would cost more than the atomics do."
            self.log.left_alone(op, "too_large", reason, sum(branch.size for branch in branches))
            branches, private = {}, set()
        left = sum(n * self.price(each) for each, n in atomics if each.result not in private)
        work = _usual_work(loop.regions[0])
        # Is one thread with no atomics quicker than all the threads with those that are left?
        if work * self.target.threads < work + left:
            reason = "its atomic updates would cost more than other threads could save"
            return self.on_one_thread(op, reason)
        count = cost.trips(op)
        if branches and count is not None and count < op.attr.grain * GRAINS_WORTH_SHARING:
            return self.on_one_thread(op, "it is too short to be worth a copy for each thread")
        return self.with_copies(op, branches) if branches else self.add(op)

    def on_one_thread(self, chunks: Op, reason: str) -> Results:
        self.because(chunks, "one_thread", "Its chunks stay on one thread: {}.", reason)
        self.is_serial = True
        results = self.keep(chunks._replace(attr=chunks.attr._replace(serial_because=reason)))
        self.is_serial = False
        return results

    def price(self, update: Op) -> int:
        """What it costs for an update to be atomic."""
        if isinstance(update.result.type, Float):
            return _ATOMIC_COST * _FLOAT_ATOMICS
        if update.kind is ops.COMBINE or update.attr.area == ARRAYS:
            return _ATOMIC_COST
        # Masks, and lengths that a write raises, are changed only now and then.
        is_tested = (
            self.target.site(update.attr.area).kind != "place" and update.attr.combine != "add"
        )
        return 0 if is_tested else _ATOMIC_COST

    def is_worthwhile(self, chunks: Op, branches: Sequence[_Branch], updates: int) -> bool:
        scratch = sum(branch.stride for branch in branches) * (self.target.threads - 1)
        count = cost.trips(chunks)
        if count is None:
            return scratch <= _SCRATCH_FOR_ANY_LOOP
        return scratch <= min(_MOST_SCRATCH, count * updates * _ATOMIC_COST)

    def with_copies(self, op: Op, branches: dict[_Branch, list[Op]]) -> Results:
        copies, starts, size = self.target.threads - 1, {}, 0
        for branch in branches:
            starts[branch], size = size, size + branch.stride * copies
        reason = "The loop only adds into `{}`, so each thread but the first gets a zeroed copy."
        labels = dict.fromkeys(each.attr.label for group in branches.values() for each in group)
        self.because(op, "copy_per_thread", reason, "`, `".join(labels))
        scratch = self.value(ops.SCRATCH, [const(size, i64)], PTR)
        failure = failures.out_of_memory("copy this field for each thread")
        self.check(self.op(ops.NE, scratch, const(0, PTR)), failure)

        def chunk(begin: Value, end: Value, thread: Value) -> None:
            is_caller, number = self.op(ops.EQ, thread, 0), self.cast(thread, i64)
            for branch, updates in branches.items():
                tree = self.value(ops.TREE, (), PTR, branch.tree)
                shift = self.plus(
                    self.times(number, branch.stride), starts[branch] - branch.stride - branch.start
                )
                place = (
                    self.op(ops.SELECT, is_caller, tree, scratch),
                    self.op(ops.SELECT, is_caller, 0, shift),
                )
                self.redirected |= {update.result: place for update in updates}
            self.inline(op.regions[0])

        def merge_copies() -> None:
            reason = "However the loop ends, the copies are added into the field."
            self.span = self.log.besides(op, "merge_copies", reason)
            for branch, updates in branches.items():
                self.merge(branch, updates[0].attr, scratch, starts[branch])

        chunks = op._replace(regions=(self.region(op.regions[0].params, chunk),))
        self.try_finally(lambda: self.add(chunks), merge_copies)
        return ()

    def merge(self, branch: _Branch, memory: Memory, scratch: Value, start: int) -> None:
        type, tree = branch.dtype, self.value(ops.TREE, (), PTR, branch.tree)
        memory = Memory(memory.label, memory.area, 1)

        def over_copy(copy: Value) -> None:
            first = self.plus(self.times(self.cast(copy, i64), branch.stride), start)

            def add_cell(number: Value) -> None:
                offset = self.times(self.cast(number, i64, ops.WIDEN), type.width)
                address = (tree, self.plus(offset, branch.start))
                gain = self.value(
                    ops.LOAD, (scratch, self.plus(first, offset)), type, Memory("copy", SCRATCH, 1)
                )
                old = self.value(ops.LOAD, address, type, memory)
                # Adding zero would turn a neighbour's -0.0 into 0.0.
                new = self.op(
                    ops.SELECT, self.op(ops.NE, gain, 0), self.op(ops.ADD, old, gain), old
                )
                self.emit(ops.STORE, (*address, new), (), memory)

            self.loop(0, branch.size // type.width, add_cell, attr=Loop(True), name="cell")

        self.loop(0, self.target.threads - 1, over_copy, name="copy")
