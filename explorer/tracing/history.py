"""All that a trace saw happen to one element."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, overload

import numpy as np

from explorer.display import Displayable
from explorer.errors import ArgumentError, counted
from explorer.fields import Field, Ndarray, leaves_of
from explorer.kernels import array_identity
from explorer.language import identity_of
from explorer.layouts import indexed
from explorer.runtime.memory import Array
from explorer.tracing.access_recorder import Subject
from explorer.tracing.log import Event, Log


class History(Displayable, Sequence[Event]):
    """One element's events, in order. There may be millions, so each is made on demand."""

    def __init__(self, log: Log, steps: Array, cell: str, is_cut: bool) -> None:
        self.cell = cell
        self.is_cut = is_cut
        self.log = log
        self._steps = steps

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, at: int) -> Event: ...
    @overload
    def __getitem__(self, at: slice) -> list[Event]: ...
    def __getitem__(self, at: int | slice) -> Event | list[Event]:
        if isinstance(at, slice):
            return [self.log[step] for step in self._steps[at]]
        return self.log[self._steps[at]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History | list) and list(self) == list(other)


def history(log: Log, field: Any, index: Any, is_cut: bool) -> History:
    """The history of an element of a field or an array, or of what has this name in the log."""
    name, subjects = _subjects_of(log, field)
    found = []
    for subject in subjects:
        cell = _checked_index(subject, index)
        found.append(log.history(subject, cell))
    return History(log, np.unique(np.concatenate(found)), indexed(name, cell), is_cut)


def _subjects_of(log: Log, field: Any) -> tuple[str, list[Subject]]:
    owners: set[Hashable]
    if isinstance(field, Field):
        owners, what = {identity_of(leaf) for leaf in leaves_of(field)}, f"this `{field.name}`"
    elif isinstance(field, Ndarray | np.ndarray):
        owners, what = {array_identity(np.asarray(field))}, "this array"
    elif isinstance(field, str):
        return field, log.subjects_named(field)
    else:
        raise ArgumentError(
            f"`history` takes a field, an array or a name, not a `{type(field).__name__}`",
            help='a sparse node goes by its name in the trace, such as "x.parent(2)"',
        )
    subjects = [subject for subject in log.subjects if subject.owners & owners]
    if not subjects:
        raise ArgumentError(f"the step did not use {what}")
    return field.name if isinstance(field, Field) else subjects[0].field, subjects


def _checked_index(subject: Subject, index: Any) -> tuple[int, ...]:
    given = () if index is None else index if isinstance(index, Iterable) else (index,)
    try:
        cell = tuple(map(operator.index, given))
    except TypeError:
        raise ArgumentError(f"an index is whole numbers, not {index!r}") from None
    if len(cell) != len(subject.shape):
        raise ArgumentError(
            f"`{subject.name}` has {counted(len(subject.shape), 'axis', 'axes')}, "
            f"but is given {counted(len(cell), 'index', 'indices')}"
        )
    for axis, (at, low, size) in enumerate(zip(cell, subject.origin, subject.shape, strict=True)):
        if not low <= at < low + size:
            raise ArgumentError(
                f"there is no `{indexed(subject.name, cell)}`: "
                f"axis {axis} runs from {low} to {low + size - 1}"
            )
    return cell
