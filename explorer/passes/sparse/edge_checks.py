"""Puts off the bounds checks of a block, which can fail only if it is at the edge of a field."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from explorer.ir import Builder, Op, Value, ops
from explorer.passes.analyses.facts import Facts, Range, number
from explorer.passes.sparse.halos import block_shape, drift
from explorer.trees import Site
from explorer.typeir import i32


class EdgeChecks:
    """Checks that are `waiting`, in a loop with these `counters` over the field `site`."""

    def __init__(
        self, builder: Builder, facts: Facts, site: Site, counters: Sequence[Value]
    ) -> None:
        self.b = builder
        self.facts = facts
        self.site = site
        self.counters = counters
        self.waiting: list[Op] = []

    def can_wait(self, check: Op) -> bool:
        """Whether all the tests of a check are of indices near the loop's own."""
        return all(map(self.limit, self.facts.conjuncts(check.operands[0])))

    def limit(self, test: Value) -> tuple[int, Range] | None:
        """An axis, and where along it a block must start for a test to hold in all of its cells."""
        op = self.facts.definitions.get(test)
        if op is None or op.kind is not ops.WITHIN or op.operands[0].type is not i32:
            return None
        entry, low, end = op.operands[0], number(op.operands[1]), number(op.operands[2])
        if low is None or end is None:
            return None
        for axis, size in enumerate(block_shape(self.site)):
            before, after = drift(self.facts, entry, self.counters[axis])
            if -size <= before and after <= size:
                origin = self.site.origin[axis]
                return axis, (low - origin - before, end - origin - after - size)
        return None

    def catch_up(self, start: Sequence[Value]) -> None:
        """Emit the checks that are waiting, for the block that begins at `start`."""
        b, checks, tests = self.b, self.waiting, []
        made = [test for check in checks for test in self.facts.conjuncts(check.operands[0])]
        limits = list(filter(None, map(self.limit, made)))
        for axis, entry in enumerate(start):
            spans = [span for each, span in limits if each == axis]
            first = max([0, *(low for low, _ in spans)])
            last = min([self.site.shape[axis] - 1, *(high for _, high in spans)])
            tests.append(b.op(ops.WITHIN, entry, *((first, last + 1) if first <= last else (0, 0))))
        self.waiting = []
        is_at_edge = b.op(ops.NOT, reduce(partial(b.op, ops.AND), tests))

        def check_all() -> None:
            for check in checks:
                b.add(check)

        b.branch(is_at_edge, check_all, attr=ops.RARELY)
