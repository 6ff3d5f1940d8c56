"""`Backup`: a sandbox turned inside out. Code runs on the user's data, and the copy is for undo."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from explorer.fields import Leaf, Storage, frozen_node, rebinding
from explorer.runtime.diversions import outside
from explorer.runtime.memory import Array
from explorer.runtime.state import runtime
from explorer.sandbox.checkpoints import snapshot
from explorer.sandbox.copies import Sandbox
from explorer.sandbox.spots import Contents, Spot, array_spot, write_all
from explorer.trees import SPARSE_KINDS

T = TypeVar("T")


class Backup(Sandbox):
    """Keeps the first values of each field that is touched in it, and of each variable changed."""

    is_experiment = False

    def __init__(self) -> None:
        super().__init__()
        self.random_state, self._first_random = runtime.random_state, runtime.random_state.value
        self._touched: dict[Storage, set[str]] = {}
        self._undo: dict[Hashable, tuple[Spot, Contents]] = {}
        self._has_stepped = False

    def substitute(self, leaf: Leaf) -> Leaf:
        return leaf

    def touch(self, leaf: Leaf) -> Leaf:
        storage, _, site = leaf.home()
        assert storage
        self.copy(storage)
        self._touched.setdefault(storage, set()).add(site.label)
        return leaf

    def keep_array(self, array: Array) -> None:
        spot = array_spot(array)
        self._undo.setdefault(spot.key, (spot, spot.read()))

    def step(self, function: Callable[[], T]) -> T:
        """Call a function, noting what it changes. What changes between steps is not undone."""
        self.checkpoint = checkpoint = snapshot([function], without=self._undo.keys())
        # Watching also keeps a step's temporaries, which would pile up if every step were watched.
        is_first, self._has_stepped = not self._has_stepped, True
        try:
            return self.run(checkpoint.watching, function) if is_first else self.run(function)
        finally:
            self.checkpoint, checkpoint.is_open = None, False
            for spot, first in checkpoint.changes():
                self._undo.setdefault(spot.key, (spot, first))

    def restore(self) -> None:
        """Put it all back. Other fields are left alone, unless they share a sparse node."""
        write_all(reversed(self._undo.values()))
        runtime.random_state.value = self._first_random
        for copy, (storage,) in self.copies.items():
            if not storage.fate and not copy.fate:
                outside(_copy_back, copy, storage, self._touched.get(storage, set()))
        self.close()


def _copy_back(copy: Storage, storage: Storage, names: set[str]) -> None:
    then, now, places = rebinding.leaves_in(copy), rebinding.leaves_in(storage), storage.tree.places
    sparse = {site for name in names for site in places[name].path if site.kind in SPARSE_KINDS}
    for site in sparse:
        frozen_node(storage, site.path).deactivate_all()
    for name, site in places.items():
        is_touched = any(each.label in names for each in site.group)
        if (is_touched or not sparse.isdisjoint(site.path)) and name in then:
            rebinding.copy_place(then[name], now[name])
