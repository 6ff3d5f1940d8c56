"""A tree as rows, so that its height follows its fields and its width hardly grows at all.

A chain of nodes with one child each shares a row with the first field under it, and a field's run
of equal scalars is one box. Each opens into rows of its own. The nodes are any whole numbers.

    root
     ├─ outer ─ inner ─┬─ run      a "branch" that ends in fields
     │                 └─ run      a further "field" of it
     └─ outer                      a "branch" that holds further branches
         ├─ ...
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

MAX_FIELDS = 150
# The rows, or the scalars of one run, that are drawn for each field that a limit allows.
ROWS_PER_FIELD = 8


class Row(NamedTuple):
    """The nodes of one row. An opened chain has a row for each "wrapper", a run for each "scalar".

    `parent` is the number of the row that this one hangs from, and `depth` its indentation.
    """

    kind: Literal["branch", "field", "wrapper", "scalar"]
    chain: Sequence[int]
    run: Sequence[int]
    parent: int | None
    depth: int

    @property
    def is_detail(self) -> bool:
        return self.kind in ("wrapper", "scalar")


class Outline:
    """The `rows` under some roots, until `limit` fields are named. `left_out` counts the others.

    Leaves for which `run_of` gives the same value make a run; its first item names their field.
    """

    def __init__(
        self,
        roots: Sequence[int],
        children: Callable[[int], Sequence[int]],
        run_of: Callable[[int], tuple[str, Hashable]],
        limit: int,
    ) -> None:
        self.rows: list[Row] = []
        self._children, self._run_of, self._limit = children, run_of, limit
        self._named: set[str] = set()
        self._unfinished: set[str] = set()
        self._shown = 0
        for group in self._groups(roots):
            self._add(group, None, 0)
        self.left_out = len(self._unfinished)

    def _groups(self, nodes: Sequence[int]) -> list[list[int]]:
        """Each run of leaves, and each other node by itself."""

        def key(node: int) -> Hashable:
            return node if self._children(node) else self._run_of(node)

        return [list(group) for _, group in itertools.groupby(nodes, key)]

    def _leaves(self, nodes: Sequence[int]) -> Iterator[int]:
        for node in nodes:
            below = self._children(node)
            yield from self._leaves(below) if below else [node]

    def _has_room_for(self, group: Sequence[int]) -> bool:
        if len(self._named) < self._limit and self._shown < ROWS_PER_FIELD * self._limit:
            return True
        self._unfinished.update(self._run_of(leaf)[0] for leaf in self._leaves(group))
        return False

    def _add(self, group: Sequence[int], parent: int | None, depth: int) -> None:
        if not self._has_room_for(group):
            return
        if not self._children(group[0]):
            self._append(Row("branch", (), group, parent, depth))
            return
        chain = [group[0]]
        below = self._children(chain[-1])
        while parent is not None and len(below) == 1 and self._children(below[0]):
            chain.append(below[0])
            below = self._children(below[0])
        groups, here = self._groups(below), len(self.rows)
        if any(map(self._children, below)):
            self._append(Row("branch", chain, (), parent, depth))
            for each in groups:
                self._add(each, here, depth + 1)
        else:
            self._append(Row("branch", chain, groups[0], parent, depth))
            for run in filter(self._has_room_for, groups[1:]):
                self._append(Row("field", (), run, here, depth))

    def _append(self, row: Row) -> None:
        """Add a row, and the rows that it opens into."""
        here = len(self.rows)
        self.rows.append(row)
        self._shown += 1
        if len(row.chain) > 1:
            self.rows += (Row("wrapper", [node], (), here, row.depth) for node in row.chain)
        if row.run:
            self._named.add(self._run_of(row.run[0])[0])
        if len(row.run) > 1:
            scalars = row.run[: ROWS_PER_FIELD * self._limit]
            self.rows += (Row("scalar", (), [node], here, row.depth) for node in scalars)
            if len(scalars) < len(row.run):
                self._unfinished.add(self._run_of(row.run[0])[0])
