"""Dominators, dominance frontiers, and where the phis go.

A block A *dominates* B if every path from the entry to B goes through A. So what A computes is
ready by the time that B runs. Every block dominates itself.

B's *immediate dominator* is the nearest of the others. Making that its parent gives the *dominator
tree*, in which a block dominates exactly what is below it.

A's *dominance frontier* is where its dominance stops: the blocks that have a predecessor which A
dominates, but which can also be reached without passing A (or are A itself, round a loop). There a
value assigned in A meets one that came another way, so that is where its variable needs a phi.

        entry            entry dominates everything.
        /   \\            `then` dominates only itself, and its frontier is {end}.
     then   else         So a variable that is assigned in `then` needs a phi in `end`.
        \\   /
         end

The algorithms are from Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from explorer.display import Displayable
from explorer.errors import ArgumentError, did_you_mean


class FlowGraph(Displayable):
    """A control-flow graph, given as the blocks that each block may go to. The first is the entry.

    `FlowGraph({"entry": ["then", "else"], "then": ["end"], "else": ["end"], "end": []})`
    """

    def __init__(self, successors: Mapping[str, Iterable[str]], name: str = "") -> None:
        self.name = name
        self.successors = _checked(successors)
        self.blocks = list(self.successors)
        self.entry = self.blocks[0]
        self.predecessors: dict[str, list[str]] = {block: [] for block in self.blocks}
        for block, targets in self.successors.items():
            for target in targets:
                self.predecessors[target].append(block)
        self._order = reverse_postorder(self.successors, self.entry)
        if lost := self.in_order(self.successors.keys() - self._order):
            raise ArgumentError(
                f"no path leads from `{self.entry}` to `{lost[0]}`",
                help="the entry comes first, and every block must be reached from it",
            )

    def immediate_dominator(self, block: str) -> str | None:
        """The last block, apart from itself, that every path to it passes. The entry has none."""
        return self._parents[self._known(block)]

    def dominators(self, block: str) -> set[str]:
        """The blocks that are on every path to this one, itself included."""
        found: set[str] = set()
        above: str | None = self._known(block)
        while above is not None:
            found.add(above)
            above = self._parents[above]
        return found

    def dominated(self, block: str) -> set[str]:
        """The blocks that can be reached only through this one, itself included."""
        return set(reverse_postorder(self.dominator_tree, self._known(block)))

    def frontier(self, block: str) -> set[str]:
        """The blocks where a path through this one first meets a path that may have missed it."""
        return set(self._frontiers[self._known(block)])

    def phi_blocks(self, *assigned_in: str) -> set[str]:
        """Where a variable that is assigned in these blocks needs phis: their iterated frontier."""
        found: set[str] = set()
        waiting = list(assigned_in)
        while waiting:
            new = self.frontier(waiting.pop()) - found
            found |= new
            waiting += new  # A phi is an assignment too, so it may call for more phis.
        return found

    @cached_property
    def dominator_tree(self) -> dict[str, list[str]]:
        """For each block, those whose immediate dominator it is."""
        children: dict[str, list[str]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            if (parent := self._parents[block]) is not None:
                children[parent].append(block)
        return children

    def in_order(self, blocks: Iterable[str]) -> list[str]:
        """Some blocks, in the order in which the graph lists them."""
        return sorted(blocks, key=self._positions.__getitem__)

    def to_pandas(self) -> Any:
        """A `DataFrame` with a row for each block. It needs pandas."""
        import pandas

        rows = [
            (block, list(targets), self._parents[block], self.in_order(self._frontiers[block]))
            for block, targets in self.successors.items()
        ]
        return pandas.DataFrame(
            rows, columns=["block", "successors", "immediate_dominator", "frontier"]
        )

    @cached_property
    def _parents(self) -> dict[str, str | None]:
        """Each block's immediate dominator: where its predecessors' paths up the tree meet.

        A loop's first pass has not yet seen the edge back to its top, so repeat until all is still.
        """
        rank = {block: number for number, block in enumerate(self._order)}
        parents: dict[str, str] = {self.entry: self.entry}

        def meeting_point(one: str, other: str) -> str:
            while one != other:
                if rank[one] > rank[other]:
                    one = parents[one]
                else:
                    other = parents[other]
            return one

        has_changed = True
        while has_changed:
            has_changed = False
            for block in self._order[1:]:
                parent, *others = (each for each in self.predecessors[block] if each in parents)
                for other in others:
                    parent = meeting_point(parent, other)
                if parents.get(block) != parent:
                    parents[block], has_changed = parent, True
        return {**parents, self.entry: None}

    @cached_property
    def _frontiers(self) -> dict[str, set[str]]:
        """A block is in the frontier of all that dominates a predecessor, up to its own parent."""
        frontiers: dict[str, set[str]] = {block: set() for block in self.blocks}
        for block in self.blocks:
            for predecessor in self.predecessors[block]:
                above: str | None = predecessor
                while above is not None and above != self._parents[block]:
                    frontiers[above].add(block)
                    above = self._parents[above]
        return frontiers

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {block: position for position, block in enumerate(self.blocks)}

    def _known(self, block: object) -> str:
        if not isinstance(block, str) or block not in self.successors:
            asked = str(block)[:60]
            help = did_you_mean(asked, self.blocks) or "`blocks` lists their names"
            raise ArgumentError(f"the graph has no block `{asked}`", help=help)
        return block


def reverse_postorder(successors: Mapping[str, Iterable[str]], start: str) -> list[str]:
    """The blocks that can be reached from one, each before its successors unless round a loop."""
    finished, seen = [], {start}
    path = [(start, iter(successors[start]))]
    while path:
        block, targets = path[-1]
        target = next((each for each in targets if each not in seen), None)
        if target is None:
            finished.append(block)
            path.pop()
        else:
            seen.add(target)
            path.append((target, iter(successors[target])))
    return finished[::-1]


def _checked(successors: object) -> dict[str, tuple[str, ...]]:
    example = 'write it like `{"entry": ["loop"], "loop": ["loop", "end"], "end": []}`'
    if not isinstance(successors, Mapping) or not successors:
        raise ArgumentError("a graph is a dict from each block to its successors", help=example)
    checked = {}
    for block, targets in successors.items():
        if not isinstance(block, str) or not isinstance(targets, list | tuple | set | frozenset):
            raise ArgumentError("a block is named by text, and goes to a list", help=example)
        for target in targets:
            if not isinstance(target, str) or target not in successors:
                raise ArgumentError(
                    f"`{block}` goes to `{target}`, which is not a block",
                    help="give every block a list, even if that is empty",
                )
        checked[block] = tuple(dict.fromkeys(targets))
    return checked
