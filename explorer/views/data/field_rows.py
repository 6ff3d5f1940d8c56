"""A layout's rows as its user thinks of them: one for a field, which opens into its components.

A layout has a row for each scalar. Here the neighbours that belong to one vector, matrix or struct
go under a row of their own, and each is named as a kernel would write it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from explorer.layouts import BaseLayout, Row, in_bytes, node_key, selectors, tree_in, written
from explorer.trees import Place, Site, Tree
from explorer.views.drawing import Fold

_QUOTED = re.compile(r"`([^`]*)`")


class FieldRow(NamedTuple):
    """A row, and whether the deeper rows after it are a fold."""

    row: Row
    fold: Fold = ""


class _Scalar(NamedTuple):
    site: Site
    place: Place
    steps: tuple[str, ...]


@dataclass
class _Branch:
    """A row with the rows inside it."""

    row: Row
    scalar: _Scalar | None
    children: list[_Branch] = field(default_factory=list)

    @cached_property
    def scalars(self) -> list[_Scalar]:
        return [self.scalar] if self.scalar else [s for c in self.children for s in c.scalars]

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The selectors that all of its scalars begin with."""
        columns = zip(*(scalar.steps for scalar in self.scalars), strict=False)
        return tuple(each[0] for each in takewhile(lambda each: len(set(each)) == 1, columns))


def field_rows(layout: BaseLayout, open_structs: bool = False) -> list[FieldRow]:
    """The rows of a layout's table. Their keys are those of the tree's nodes, if there is one."""
    tree = tree_in(layout)
    if tree is None:  # A type's vectors and matrices have one row already.
        return [FieldRow(row) for row in layout.rows]
    return list(_Grouping(tree, open_structs).rows(layout))


class _Grouping:
    def __init__(self, tree: Tree, open_structs: bool) -> None:
        self.open_structs = open_structs
        self.scalars = {
            site.key: _Scalar(site, site.node, selectors(site.node))
            for site in tree.places.values()
            if isinstance(site.node, Place)
        }
        self.names = {s.place.name: _label(s.steps, s.site) for s in self.scalars.values()}
        self.sizes = Counter(
            s.steps[:length] for s in self.scalars.values() for length in range(1, len(s.steps))
        )

    def rows(self, layout: BaseLayout) -> Iterator[FieldRow]:
        tops: list[_Branch] = []
        siblings = [tops]  # At each depth, down to that of the latest row.
        for row in layout.rows:
            key = node_key(layout, row.key)
            scalar = self.scalars.get(key)
            label = self.names[scalar.place.name] if scalar else row.label
            reason = _QUOTED.sub(lambda name: f"`{self.names.get(name[1], name[1])}`", row.reason)
            owner = scalar.place.field_name if scalar else row.owner
            branch = _Branch(row._replace(key=key, label=label, reason=reason, owner=owner), scalar)
            siblings[row.depth].append(branch)
            siblings[row.depth + 1 :] = [branch.children]
        return self.grouped(tops, 0, 0)

    def grouped(self, branches: Sequence[_Branch], depth: int, shared: int) -> Iterator[FieldRow]:
        """The rows of some siblings, whose first `shared` selectors already have a row."""
        for run in _runs(branches, shared + 1):
            if len(run) == 1:
                yield FieldRow(run[0].row._replace(depth=depth))
                yield from self.grouped(run[0].children, depth + 1, shared)
            else:
                yield self.whole(run, depth, run[0].steps[: shared + 1])
                yield from self.grouped(run, depth + 1, shared + 1)

    def whole(self, run: Sequence[_Branch], depth: int, steps: tuple[str, ...]) -> FieldRow:
        """One row for the neighbours that hold a vector, matrix or struct, or a part of one."""
        first, last = run[0].row, run[-1].row
        scalars = [scalar for branch in run for scalar in branch.scalars]
        is_struct = any("".join(each.steps[len(steps) :]).startswith(".") for each in scalars)
        type = "struct" if is_struct else _element_type(scalars[0].place)
        if len(scalars) < self.sizes[steps]:
            type = f"part of {type}"
        bits = _start(last) + round(8 * last.size) - _start(first)
        is_apart = any(branch.children for branch in run)
        row = first._replace(
            kind="group" if len({s.place.field_name for s in scalars}) > 1 else "field",
            label=_label(steps, scalars[0].site),
            type=type,
            size=in_bytes(bits),
            bits=None if first.bits is None else bits,
            align=max(branch.row.align or 0 for branch in run) or None,
            cells=None,
            stride=None,
            padding=sum(branch.row.padding for branch in run),
            reason="its parts are in separate nodes" if is_apart else first.reason,
            depth=depth,
            key=" ".join(scalar.site.key for scalar in scalars),
            owner=scalars[0].place.field_name,
        )
        return FieldRow(row, "open" if is_struct and self.open_structs else "shut")


def _runs(branches: Sequence[_Branch], length: int) -> Iterator[Sequence[_Branch]]:
    """Neighbours whose first `length` selectors are the same, with the padding between them."""
    start = 0
    while start < len(branches):
        steps, stop = branches[start].steps[:length], start + 1
        for position in range(stop, len(branches) if len(steps) == length else 0):
            if branches[position].steps[:length] == steps:
                stop = position + 1
            elif branches[position].row.kind != "padding":
                break
        yield branches[start:stop]
        start = stop


def _start(row: Row) -> int:
    return 8 * row.offset + (row.first_bit or 0)


def _label(steps: Sequence[str], site: Site) -> str:
    """A field by its name, and a part of one as it is in the first element."""
    return written(steps, site.origin) if steps[1:] else steps[0]


def _element_type(place: Place) -> str:
    kind = "mat" if len(place.element_shape) == 2 else "vec"
    return f"{kind}{'×'.join(map(str, place.element_shape))} {place.dtype.name}"
