"""What a step leaves behind, in a form that is the same for every layout."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.fields import Leaf, accessors, elements, rebinding
from explorer.language.values import scalars_of
from explorer.layouts import indexed
from explorer.runtime.diversions import outside
from explorer.runtime.memory import Array
from explorer.sandbox import Launched, Recording, Replay
from explorer.tuning.names import listed

# By the bytes of a float. Another order of a loop rounds a sum differently.
_TOLERANCES = {2: 2e-2, 4: 1e-3, 8: 1e-9}
_SECOND_LOOKS = 3


class Values(NamedTuple):
    """All the values of one scalar or, if it is sparse, those at `indices`, counted from zero.

    Only a field has an `origin`. The `name` of anything else is a phrase, such as "the result".
    """

    name: str
    values: Array
    origin: tuple[int, ...] | None = None
    indices: Array | None = None
    tolerance: float | None = None  # If it is not the usual one for the values' type.

    @property
    def label(self) -> str:
        return self.name if self.origin is None else f"`{self.name}`"


Results = dict[Hashable, Values]


def results_of(replay: Replay) -> Results:
    """Replay a step once, and read its kernels' results and every field and array that it used."""
    with replay:
        found = _returned(replay.recording, replay.run())
        for number, array in enumerate(replay.recording.written_arrays):
            found[number] = Values("an array argument", array.copy())
        for copy, originals in replay.sandbox.copies.items():
            leaves = rebinding.leaves_in(copy)
            for original in originals:
                for name in original.tree.places.keys() & leaves.keys():
                    if all(type.has_values for type in copy.tree.places[name].group_types):
                        found[original, name] = outside(_read, name, leaves[name])
        return found


def _returned(recording: Recording, answers: Sequence[Any]) -> Results:
    """All the numbers that each kernel returned, together, since rounding goes by their size."""
    numbers: dict[str, list[Any]] = {}
    for event, answer in zip(recording.events, answers, strict=True):
        if isinstance(event, Launched) and answer is not None:
            numbers.setdefault(event.kernel, []).extend(scalars_of(answer))
    found: Results = {}
    for kernel, values in numbers.items():
        array = np.array(values)
        name = "the result" if len(numbers) == 1 else f"the result of `{kernel}`"
        # A Python float may well have been summed in 32 bits.
        found[kernel] = Values(name, array, tolerance=_TOLERANCES[4])
    return found


def _read(name: str, leaf: Leaf) -> Values:
    if not leaf.placement().site.is_sparse:
        values = elements.new_array(name, leaf.shape, leaf.dtype)
        elements.read_all(leaf, values)
        return Values(name, values, leaf.origin)
    indices = accessors.active_indices(leaf)
    values = np.zeros(len(indices), leaf.dtype.numpy)
    accessors.read_cells(leaf, indices, values)
    return Values(name, values, leaf.origin, indices - np.array(leaf.origin, np.int32))


def differences(expected: Results, found: Results) -> dict[Hashable, str]:
    """A sentence for each thing whose values differ by more than rounding."""
    sentences = {key: _difference(expected[key], found[key]) for key in expected if key in found}
    return {key: sentence for key, sentence in sentences.items() if sentence}


def _difference(expected: Values, found: Values) -> str:
    cells, ours, theirs = _side_by_side(expected, found)
    if ours.shape != theirs.shape:
        return f"{expected.label} has shape {theirs.shape}, not {ours.shape}"
    wrong = np.asarray(ours != theirs)
    if wrong.any() and ours.dtype.kind == "f":
        sizes = np.abs(ours[np.isfinite(ours)])
        tolerance = expected.tolerance or _TOLERANCES.get(ours.itemsize, 0)
        typical = float(sizes.mean(dtype=np.float64)) if sizes.size else 0
        wrong = np.asarray(
            ~np.isclose(theirs, ours, rtol=tolerance, atol=tolerance * typical, equal_nan=True)
        )
    if not wrong.any():
        return ""
    at = np.unravel_index(wrong.argmax(), wrong.shape)
    where = expected.name
    if expected.origin is not None:
        index = np.add(at if cells is None else cells[at], expected.origin).astype(int).tolist()
        where = f"`{indexed(expected.name, index)}`"
    others = int(wrong.sum()) - 1
    more = f", and {others:,} more differ" if others else ""
    return f"{where} is {theirs[at]!s}, not {ours[at]!s}{more}"


def _side_by_side(left: Values, right: Values) -> tuple[Array | None, Array, Array]:
    """Both sets of values at the same cells. An inactive cell counts as zero."""
    if left.indices is None and right.indices is None:
        return None, left.values, right.values
    (left_cells, left_values), (right_cells, right_values) = _listed(left), _listed(right)
    if np.array_equal(left_cells, right_cells):
        return left_cells, left_values, right_values
    cells, rows = np.unique(np.concatenate([left_cells, right_cells]), return_inverse=True, axis=0)
    left_rows, right_rows = np.split(rows.ravel(), [len(left_cells)])
    both = np.zeros((2, len(cells)), left.values.dtype)
    both[0, left_rows], both[1, right_rows] = left_values, right_values
    return cells, both[0], both[1]


def _listed(scalar: Values) -> tuple[Array, Array]:
    """The cells that are active or, if it is dense, not zero, and their values."""
    if scalar.indices is None:
        return np.argwhere(scalar.values), scalar.values[scalar.values != 0]
    return scalar.indices, scalar.values


class Reference:
    """The results on the user's own layout, less any that change from one run to the next."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.expected = results_of(replay)
        self.unsteady: list[str] = []

    def check(self, replay: Replay) -> str:
        """How the results on another layout differ, or nothing."""
        first = results_of(replay)
        found = differences(self.expected, first)
        for _ in range(_SECOND_LOOKS):
            if not found:
                break
            # A race may go the same way twice, or show only on the other layout.
            again = differences(self.expected, results_of(self.replay))
            for key in again.keys() | (differences(first, results_of(replay)).keys() & found):
                self.unsteady.append(self.expected.pop(key).label)
                found.pop(key, None)
        return min(found.values(), default="")

    @property
    def notes(self) -> list[str]:
        """A sentence on what could not be compared, if anything."""
        if not (labels := sorted(set(self.unsteady))):
            return []
        names = listed(labels, 6)
        change, they = ("change", "they were") if labels[1:] else ("changes", "it was")
        return [
            f"{names[0].upper()}{names[1:]} {change} from run to run on one layout, "
            f"so {they} not compared."
        ]
