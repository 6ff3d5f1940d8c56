"""What a debugged call starts from. It is kept as it is, so that the call can start again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.fields import Storage, heap_blocks
from explorer.inspection import Compilation
from explorer.interpreter import copies_of
from explorer.ir.arithmetic import Number
from explorer.kernels import Translated
from explorer.runtime.memory import Array


class Origin(NamedTuple):
    """A kernel with its arguments, and copies of its data from just before the call.

    `declared` is the type of its result. It `is_trusted` if all of its IR is our compiler's work.
    """

    source: Translated
    compilation: Compilation
    storages: Sequence[Storage]
    arrays: Sequence[Array]
    numbers: Sequence[Number]
    random_state: int
    declared: Any
    is_trusted: bool

    def copies(self) -> tuple[list[Storage], list[Array]]:
        """Trees and arrays for one run to change."""
        return [_copy_of(storage) for storage in self.storages], copies_of(self.arrays)


def _copy_of(storage: Storage) -> Storage:
    copy = Storage(storage.layout, is_copy=True)
    for branch in storage.tree.sites[0].children:
        heap_blocks.copy_branch(storage, branch, copy, branch)
    return copy
