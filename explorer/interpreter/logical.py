"""A field tree as nested dictionaries, with no bytes in it.

It knows no layout and no address, so agreeing with it is evidence about the compiler. Only IR that
has not been lowered can run on it, and its changes cannot be taken back.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from explorer.interpreter.places import Index, Places
from explorer.ir.arithmetic import Number
from explorer.trees import SPARSE_KINDS, Site

# A cell maps each child's site id to a place's number or to a container.
# A container maps coordinates to cells; a sparse one holds its active cells only.
Cell = dict[int, Any]


def _coordinates(site: Site, index: Index) -> list[Index]:
    """An index of `site`, counted from zero, as coordinates at each node on its path."""
    rest = dict(zip(site.axes, index, strict=True))
    found = []
    for step in reversed(site.path):
        local = []
        for axis, extent in zip(step.node.axes, step.node.shape, strict=True):
            rest[axis], coordinate = divmod(rest[axis], extent)
            local.append(coordinate)
        found.append(tuple(local))
    return found[::-1]


class LogicalTree(Places):
    """The values and active cells of one tree. Indices count from zero."""

    def __init__(self) -> None:
        self.root: Cell = {}

    def _container(self, site: Site, index: Index) -> tuple[Cell, Index]:
        """The cell that holds `site`'s container (a blank if there is none) and our coordinates."""
        cell = self.root
        *above, own = _coordinates(site, index)
        for step, coordinates in zip(site.path, above, strict=False):
            cell = cell.get(step.id, {}).get(coordinates, {})
        return cell, own

    def stored(self, site: Site, index: Index) -> Number:
        value: Number = self._container(site, index)[0].get(site.id, 0)
        return value

    def store(self, site: Site, index: Index, value: Number) -> None:
        self.activate(site, index)[site.id] = value

    def activate(self, site: Site, index: Index) -> Cell:
        cell = self.root
        for step, coordinates in zip(site.path, _coordinates(site, index), strict=True):
            if step.kind != "place":
                container = cell.setdefault(step.id, {})
                if step.kind == "dynamic":
                    for earlier in range(len(container), coordinates[0]):
                        container[earlier,] = {}
                cell = container.setdefault(coordinates, {})
        return cell

    def deactivate(self, site: Site, index: Index) -> None:
        cell, coordinates = self._container(site, index)
        if site.kind == "dynamic":
            cell.pop(site.id, None)
        else:
            cell.get(site.id, {}).pop(coordinates, None)

    def is_active(self, site: Site, index: Index) -> bool:
        cell = self.root
        for step, coordinates in zip(site.path, _coordinates(site, index), strict=True):
            container = {} if step.kind == "place" else cell.get(step.id, {})
            if step.kind in SPARSE_KINDS and coordinates not in container:
                return False
            cell = container.get(coordinates, {})
        return True

    def length(self, site: Site, index: Index) -> int:
        return len(self._container(site, index)[0].get(site.id, {}))

    def active_cells(self, site: Site) -> list[Index]:
        """The indices of `site` whose whole path is active, in the order of memory."""

        def below(depth: int, cell: Cell, index: dict[str, int]) -> Iterator[Index]:
            if depth == len(site.path) or site.path[depth].kind == "place":
                yield tuple(index[axis] for axis in site.axes)
                return
            step = site.path[depth]
            container = cell.get(step.id, {})
            every = itertools.product(*map(range, step.node.shape))
            active = container if step.kind in SPARSE_KINDS else every
            # However a node names its axes, `i` is its slowest, then `j`, and so on.
            for local in sorted(
                active, key=lambda at: sorted(zip(step.node.axes, at, strict=True))
            ):
                inner = dict(index)
                for axis, extent, entry in zip(step.node.axes, step.node.shape, local, strict=True):
                    inner[axis] = inner[axis] * extent + entry
                yield from below(depth + 1, container.get(local, {}), inner)

        return list(below(0, self.root, dict.fromkeys(site.axes, 0)))
