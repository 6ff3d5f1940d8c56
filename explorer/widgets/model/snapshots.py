"""The values of some fields and arrays, kept so that they can be put back."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

from explorer.analysis.windows import Holder
from explorer.errors import ExplorerError
from explorer.runtime import elements, rebinding
from explorer.runtime.fields import Field
from explorer.runtime.ndarrays import Ndarray
from explorer.runtime.nodes import frozen_node
from explorer.runtime.storage import Storage
from explorer.trees import SPARSE_KINDS
from explorer.widgets.model.carrying import has_values
from explorer.widgets.model.twins import Twins


def reached_by(function: Callable[..., Any]) -> list[Holder]:
    """The fields and ndarrays that a function names, itself or through what it calls."""
    found: list[Holder] = []

    def note(value: Any) -> Any:
        if isinstance(value, Field | Ndarray):
            found.append(value)
        return value

    Twins(note, {getattr(function, "__module__", ""), "__main__"})(function)
    return found


class Snapshot:
    """Other fields are left alone, unless they share a sparse node with one of these."""

    def __init__(self, holders: Iterable[Holder]) -> None:
        self._places: dict[Storage, set[str]] = {}
        self._arrays = []
        for holder in holders:
            if isinstance(holder, Ndarray):
                if holder._array.flags.writeable:
                    self._arrays.append((holder, holder.to_numpy()))
                continue
            with contextlib.suppress(ExplorerError):  # The step will say what is wrong with it.
                for storage, _, site in holder._placements(freeze=True):
                    assert storage
                    self._places.setdefault(storage, set()).add(site.label)
        self._copies = {storage: rebinding.copy_of(storage) for storage in self._places}

    def restore(self) -> None:
        for array, values in self._arrays:
            array.from_numpy(values)
        for storage, names in self._places.items():
            then, now = rebinding.leaves_in(self._copies[storage]), rebinding.leaves_in(storage)
            places = storage.tree.places
            sparse = {s for name in names for s in places[name].path if s.kind in SPARSE_KINDS}
            for site in sparse:
                frozen_node(storage, site.path).deactivate_all()
            for name, site in places.items():
                if (name in names or sparse.intersection(site.path)) and has_values(then[name]):
                    elements.copy_values(then[name], now[name])
