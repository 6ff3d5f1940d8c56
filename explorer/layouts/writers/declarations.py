"""Reduction once more, now that types have offsets: each distinct declaration is written once.

It nearly always agrees with `Block.reduce`. Two reduced types merge here if the language spells
them alike, as a truth value and a `uint32_t`; one splits if its uses were laid out differently.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# In a draft, this stands for the name that the declaration will be given.
SELF = "%?"
_MOST_NOTES = 4


class SourceLine(NamedTuple):
    """A line of source, and the keys of the fields and types that it is about.

    `within` has the keys of the type whose declaration it is a part of.
    A `role` other than "code" names a run of lines that a listing may fold away.
    """

    text: str
    keys: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    role: str = "code"


@dataclass
class Draft:
    """A line of a declaration. Its `notes`, such as a member's name, do not tell types apart."""

    text: str
    keys: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def distinct_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.keys))

    def finished(self, head: Draft, comment_column: int = 0) -> SourceLine:
        """The line, with its notes as a comment. `head` is the first line of its declaration."""
        notes = list(dict.fromkeys(map(readable, filter(None, self.notes))))
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES - 1 :] = [f"and {len(notes) - _MOST_NOTES + 1:,} more"]
        text = f"{self.text.ljust(comment_column)}  ; {', '.join(notes)}" if notes else self.text
        return SourceLine(text, self.distinct_keys, head.distinct_keys)


class Declarations:
    """Declarations by name, each after those that it uses."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.drafts: dict[str, list[Draft]] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._reserved = set(reserved)
        self._times_wanted: Counter[str] = Counter()

    def declare(self, wanted: str, drafts: Sequence[Draft]) -> str:
        """The name of the declaration with these lines. If there is none yet, it is added."""
        shape = tuple(draft.text for draft in drafts)
        if shape not in self._names:
            name = self._names[shape] = self._fresh(wanted)
            self.drafts[name] = [Draft(text.replace(SELF, name)) for text in shape]
        name = self._names[shape]
        for kept, draft in zip(self.drafts[name], drafts, strict=True):
            kept.keys += draft.keys
            kept.notes += draft.notes
        return name

    def _fresh(self, wanted: str) -> str:
        while True:
            self._times_wanted[wanted] += 1
            number = self._times_wanted[wanted]
            name = wanted if number == 1 else f"{wanted}_{number}"
            if name not in self._reserved:
                return f"%{name}"


def readable(name: str) -> str:
    """A user's name with nothing in it that could end a comment or a string."""
    return re.sub(r"[^\w.\[\] ]", "_", name[:200])
