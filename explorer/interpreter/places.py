"""What the logical ops ask of a tree, however it keeps its values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from explorer.ir.arithmetic import Number
from explorer.trees import Site
from explorer.typeir import packing

Index = tuple[int, ...]


class Places(ABC):
    """The values and active cells of one tree. Indices count from zero, and are in bounds."""

    @abstractmethod
    def stored(self, site: Site, index: Index) -> Any:
        """A place's number. A quantised group keeps all its bits under its first member."""

    @abstractmethod
    def store(self, site: Site, index: Index, value: Any) -> None:
        """Replace what `stored` gives, activating the cell."""

    @abstractmethod
    def activate(self, site: Site, index: Index) -> object: ...

    @abstractmethod
    def deactivate(self, site: Site, index: Index) -> None: ...

    @abstractmethod
    def is_active(self, site: Site, index: Index) -> bool: ...

    @abstractmethod
    def length(self, site: Site, index: Index) -> int: ...

    @abstractmethod
    def active_cells(self, site: Site) -> Sequence[Index]:
        """The indices of `site` whose whole path is active now, in the order of memory."""

    def read(self, site: Site, index: Index) -> Number:
        if not site.word:
            value: Number = self.stored(site, index)
            return value
        members = packing.decode(site.group_types, self.stored(site.group[0], index))
        return members[site.group.index(site)]

    def write(self, site: Site, index: Index, value: Number) -> None:
        if site.word:
            self.write_quantised(site, index, {site: value})
        else:
            self.store(site, index, value)

    def write_quantised(self, site: Site, index: Index, given: Mapping[Site, Number]) -> None:
        """Write a place's group. Members that are not `given` keep their values if they can."""
        values = [given[each] if each in given else self.read(each, index) for each in site.group]
        self.store(site.group[0], index, packing.encode(site.group_types, values))

    def add_steps(self, site: Site, index: Index, value: Number) -> None:
        """Add to a quantised integer or fixed-point place. What is added is rounded first."""
        steps = packing.encode(site.group_types, [value])
        self.store(site, index, self.stored(site, index) + steps)
