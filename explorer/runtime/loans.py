"""Knows which fields have lent their memory to another library, for as long as that has a view."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.runtime.diversions import in_experiment
from explorer.runtime.memory import Array, Memory

_loans: weakref.WeakSet[Loan] = weakref.WeakSet()


class Loan:
    """What a view of a field rests on, as do all slices and tensors that are made of that view.

    It holds the buffer, so they never dangle. `parts` has each component with its own view.
    """

    def __init__(self, name: str, whole: Array, parts: Sequence[tuple[Any, Array]], of: Any):
        self.name, self.whole, self.parts = name, whole, parts
        self.__array_interface__ = whole.__array_interface__
        self.storage, self.buffer = of, of.memory.buffer
        _loans.add(self)

    @property
    def is_current(self) -> bool:
        """Whether the field is still in this memory, and has not been freed or rearranged."""
        return not self.storage.fate and self.storage.memory.buffer is self.buffer


def current_loans() -> list[Loan]:
    return [loan for loan in list(_loans) if loan.is_current] if _loans else []


def loan_behind(array: Array) -> Loan | None:
    """The loan of a field whose memory an array may lie in."""
    return next((each for each in current_loans() if np.may_share_memory(array, each.whole)), None)


def check_argument(kernel: str, array: Array, memories: Sequence[weakref.ref[Memory]]) -> None:
    """Compiled code takes its arrays to lie apart from its fields, and so does a replay."""
    if not _loans or not (loan := loan_behind(array)):
        return
    if in_experiment():
        why = "which cannot follow the field onto the copies of an experiment"
    elif any(memory() is loan.storage.memory for memory in memories):
        why = "and also uses the tree that holds that field"
    else:
        return
    raise ArgumentError(
        f"`{kernel}` is given a view of `{loan.name}`, {why}",
        help="pass a copy, or pass the field itself to a parameter annotated `ex.template()`",
    )
