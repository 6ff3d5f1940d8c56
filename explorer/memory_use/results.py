"""What `memory` gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from explorer.display import Displayable
from explorer.trees import Tree


@dataclass(frozen=True)
class MemoryRow:
    """One field or array. Its `bytes` are its `payload`, `padding`, `bookkeeping` and `free`.

    `free` is its share of the blocks that wait to be used again, and `blocks` counts the live ones
    that hold its values. `full` is the fraction of its elements with memory that are in use, as
    told by `full_by`: "active", "listed" or "non-zero". `is_touched` is None if it is not known.
    A field that has never been used is not allocated, and has the bytes that it will take.
    """

    name: str
    element: str
    shape: tuple[int, ...]
    payload: int
    padding: int = 0
    bookkeeping: int = 0
    free: int = 0
    blocks: int | None = None
    full: float | None = None
    full_by: str = ""
    is_touched: bool | None = None
    is_allocated: bool = True
    note: str = ""
    # What other views know it by: the keys of its places, and the name that gives its colour.
    key: str = field(default="", repr=False)
    place: str = field(default="", repr=False)

    @property
    def bytes(self) -> int:
        """All that it takes."""
        return self.payload + self.padding + self.bookkeeping + self.free


@dataclass(frozen=True)
class SparseNode:
    """A pointer, bitmasked or dynamic node over some `fields`, with `active` of its `cells`.

    Those are the cells that it has room for now: the slots of a pointer's tables, the bits of a
    mask, or the cells in a list's chunks. Each of its `blocks`, and of those that are `waiting`,
    takes `block_bytes`.
    """

    name: str
    fields: tuple[str, ...]
    active: int
    cells: int
    blocks: int
    waiting: int
    block_bytes: int
    key: str = field(default="", repr=False)

    @property
    def full(self) -> float | None:
        """The fraction of its cells that are active, if it has any."""
        return self.active / self.cells if self.cells else None


@dataclass(frozen=True, eq=False, repr=False)
class MemoryUse(Displayable):
    """Where some memory goes: `rows`, largest first, and the sparse `nodes` that they are under.

    `others` is the bytes of the fields that share their trees, but were not asked about. If
    the step failed, that is its `error`, and no field is called untouched.
    """

    rows: Sequence[MemoryRow]
    nodes: Sequence[SparseNode]
    others: int
    trees: Sequence[Tree]
    error: BaseException | None = None

    @property
    def bytes(self) -> int:
        """The total of the rows."""
        return sum(row.bytes for row in self.rows)

    @property
    def untouched(self) -> list[MemoryRow]:
        """The fields that the step never touches. Python may still read them, or a window."""
        return [row for row in self.rows if row.is_touched is False]

    def to_pandas(self) -> Any:
        """A `DataFrame` of the rows. It needs pandas."""
        import pandas

        columns = ["name", "element", "shape", "bytes", "payload", "padding", "bookkeeping"]
        columns += ["free", "blocks", "full", "full_by", "is_touched", "is_allocated", "note"]
        rows = [[getattr(row, column) for column in columns] for row in self.rows]
        return pandas.DataFrame(rows, columns=columns)
