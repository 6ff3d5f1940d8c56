"""`Mirrors`: keeps the views of fields in step with a recording.

Nothing says when a view is written, so it is compared with how it was last seen, and whatever
differs becomes a write from Python. A view from before the step shows the user's own memory, which
is borrowed like any array: it is given the copy's values after each event, and its own at the end.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np

from explorer.fields import Leaf, elements
from explorer.runtime.diversions import Diversion, entered
from explorer.runtime.loans import Loan, current_loans
from explorer.runtime.memory import Array
from explorer.sandbox.checkpoints import Checkpoint
from explorer.sandbox.spots import array_spot


@dataclass
class _Mirror:
    """One component's view, as bits so that a NaN equals itself."""

    loan: Loan
    leaf: Leaf
    bits: Array
    seen: Array


class Mirrors:
    """The views that the code in one sandbox may use."""

    def __init__(self, sandbox: Diversion) -> None:
        self._sandbox = sandbox
        self._mirrors: dict[Hashable, _Mirror] = {}
        self._checkpoint: Checkpoint | None = None
        self._is_busy = False  # Reading or writing a field comes back here.

    def add(self, loan: Loan) -> None:
        for leaf, part in loan.parts:
            bits = part.view(f"u{part.itemsize}")
            key = array_spot(bits).key
            if key not in self._mirrors:
                self._mirrors[key] = _Mirror(loan, leaf, bits, bits.copy())

    def borrow_all(self, checkpoint: Checkpoint) -> None:
        """Watch the views that there are already, whether or not the step is seen to reach them."""
        for loan in current_loans():
            if loan.parts[0][0].here.storage is loan.storage:
                self.add(loan)
        for mirror in self._mirrors.values():
            self._checkpoint = checkpoint
            checkpoint.keep_array(mirror.bits)

    def _due(self, only: Collection[object] | None) -> list[_Mirror]:
        if not self._mirrors or self._is_busy or entered.get()[-1:] != (self._sandbox,):
            return []
        if self._checkpoint and any(each.reshapes for each in entered.get()):
            # The workbench runs beside the user, whose views it does not accept and must not touch.
            for key in self._mirrors:
                self._checkpoint.kept.pop(key, None)
            self._checkpoint, self._mirrors = None, {}
        self._mirrors = {key: each for key, each in self._mirrors.items() if each.loan.is_current}
        found = self._mirrors.values()
        return [each for each in found if only is None or any(each.leaf is one for one in only)]

    def take_in(self, only: Collection[object] | None = None) -> None:
        """Write to the fields what has been written to their views, or to those of some leaves."""
        changed = [each for each in self._due(only) if not np.array_equal(each.bits, each.seen)]
        if not changed:
            return
        self._is_busy = True
        try:
            for each in changed:
                where = np.array(each.bits != each.seen)
                elements.write_where(each.leaf, where, each.bits[where].view(each.leaf.dtype.numpy))
        finally:
            self._is_busy = False
        self.give_out([each.leaf for each in changed])

    def give_out(self, only: Collection[object] | None = None) -> None:
        """Make the views show what the fields hold."""
        for each in self._due(only):
            storage, _, site = each.leaf.placement(freeze=False)
            assert storage
            if storage is not each.loan.storage:
                values = storage.digits_view(site).view(each.bits.dtype)
                each.bits[...] = values.reshape(each.bits.shape)
            each.seen[...] = each.bits
