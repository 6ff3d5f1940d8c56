"""Every change that an op makes goes through a journal, which is how it can be taken back."""

from __future__ import annotations

from typing import Any

# A container, a key, and what was there before.
Change = tuple[Any, Any, Any]


class Journal:
    """The changes of the op that is running. The interpreter starts a new list for each op."""

    def __init__(self) -> None:
        self.changes: list[Change] = []

    def set(self, container: Any, key: Any, value: Any) -> None:
        # The note comes first, so that an interrupt between the two lines loses nothing.
        self.changes.append((container, key, container[key]))
        container[key] = value


def take_back(changes: list[Change]) -> None:
    for container, key, old in reversed(changes):
        container[key] = old
