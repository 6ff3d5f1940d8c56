"""The cells of a trace by name: as a kernel writes them, and from what a user types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import ArgumentError, did_you_mean
from explorer.layouts import written
from explorer.tracing import Index, Moments, Subject

_NUMBERS = r"[-\d,\s]*|\s*None\s*"
_BARE_INDEX = re.compile(r"[\[(]?(-?\d[-\d,\s]*)[\])]?")
_CELL = re.compile(rf"(.+?)\s*\[({_NUMBERS})\](.*)|(.+)", re.DOTALL)
_LETTERS = {f".{letter}": n for letters in ("xyzw", "rgba") for n, letter in enumerate(letters)}
_HELP = "write a cell as a kernel would, such as `v[3, 4].y`, or only its index"


class Chosen(NamedTuple):
    """One cell of a subject."""

    subject: Subject
    cell: Index

    @property
    def name(self) -> str:
        return written(self.subject.selectors, self.cell)

    @property
    def exists(self) -> bool:
        subject = self.subject
        bounds = zip(self.cell, subject.origin, subject.shape, strict=False)
        is_inside = all(0 <= entry - low < size for entry, low, size in bounds)
        return is_inside and len(self.cell) == len(subject.shape)


def typed_cell(text: str, moments: Moments, step: int, chosen: Chosen | None) -> Chosen:
    """The cell that a text names. A bare index is of the `chosen` subject, or of the nearest."""
    text = text.strip().replace("−", "-")
    if bare := _BARE_INDEX.fullmatch(text):
        index = _index(bare[1])
        nearest = [*([chosen.subject] if chosen else []), *moments.nearest(step)]
        cells = [Chosen(subject, index) for subject in nearest]
    else:
        parts = _CELL.fullmatch(text)
        assert parts is not None
        name, entries, within = parts[1] or parts[4], parts[2], parts[3] or ""
        cells = [
            Chosen(each, moments.index_at(each, step) if entries is None else _index(entries))
            for each in _subjects(name, within.replace(" ", ""), list(moments.steps))
        ]
    for cell in cells:
        if cell.exists:
            return cell
    subject = cells[0].subject
    axes = zip(subject.origin, subject.shape, strict=True)
    reach = ", ".join(f"{low} to {low + size - 1}" for low, size in axes) or "None"
    raise ArgumentError(
        f"the trace has no cell `{text[:40]}`",
        help=f"`{subject.selectors[0]}` takes the indices [{reach}]",
    )


def _index(text: str) -> Index:
    words = text.replace("None", "").replace(",", " ").split()
    if not all(re.fullmatch(r"-?\d{1,18}", word) for word in words):
        raise ArgumentError(f"`{text[:40]}` is not an index", help=_HELP)
    return tuple(map(int, words))


def _subjects(name: str, within: str, subjects: Sequence[Subject]) -> list[Subject]:
    """The subjects that are the part `within` of the field `name`, or that are inside that."""
    spellings = [name + within]
    if (number := _LETTERS.get(spellings[0][-2:])) is not None:
        spellings.append(f"{spellings[0][:-2]}[{number}]")
    # An array's components, like places, are also known by number: `v_1`.
    spellings += [re.sub(r"\[(\d+)\]$", r"_\1", each) for each in spellings]
    for spelling in spellings:
        ways = (spelling, spelling.replace(" ", ""))
        found = [each for each in subjects if not set(ways).isdisjoint(_names(each))]
        if found:
            return sorted(found, key=lambda each: each.name != spelling)
    known = dict.fromkeys(name for each in subjects for name in _names(each))
    raise ArgumentError(
        f"the trace lists no access to `{spellings[0][:40]}`",
        help=did_you_mean(spellings[0], known) or _HELP,
    )


def _names(subject: Subject) -> list[str]:
    """Each name that a subject goes by, or that something around it does."""
    name, *within = subject.selectors
    parts = [name + "".join(within[:count]).replace(" ", "") for count in range(len(within) + 1)]
    return [*parts, subject.name, subject.field]
