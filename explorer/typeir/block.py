"""A block: types as a numbered list, operands first. It prints, and reduces in linear time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from explorer.display import Displayable
from explorer.typeir.coerce import type_of
from explorer.typeir.composites import Composite, Struct
from explorer.typeir.printer import line_text
from explorer.typeir.scalars import Type

ROOT_KEY = "m"


def member_key(parent_key: str, position: int) -> str:
    """The key by which every view knows a member: "m.2.0" is the third member's first."""
    return f"{parent_key}.{position}"


class Entry(NamedTuple):
    """One line of a block. `operands` are line numbers.

    `names` and `keys` say which members or tree nodes the line stands for: one each at first,
    and all that were merged into it after reduction.
    """

    type: Type
    operands: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The right-hand side of the line, such as `array<T4, 16>`."""
        return line_text(self.type, self.operands)


class Block(Displayable):
    """A list of types in which each refers to earlier ones. `str(block)` prints `T0 = ...`.

    A block made by `reduce` has the `source` it came from, and `old_to_new[i]` is the line that
    the source's line `i` became. `subject` is the tree or type that the block describes.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        subject: object = None,
        source: Block | None = None,
        old_to_new: Iterable[int] = (),
    ) -> None:
        self.entries = tuple(entries)
        self.subject = subject
        self.source = source
        self.old_to_new = tuple(old_to_new)

    @classmethod
    def of(cls, thing: object) -> Block:
        """The block that builds a type, with a fresh line for every use of an operand."""
        entries: list[Entry] = []

        def add(type: Type, name: str, key: str) -> int:
            if isinstance(type, Struct):
                operands = [
                    add(member.type, member.name, member_key(key, position))
                    for position, member in enumerate(type.members)
                ]
            else:
                inner = type.operands if isinstance(type, Composite) else ()
                operands = [add(operand, name, key) for operand in inner]
            entries.append(Entry(type, tuple(operands), (name,), (key,)))
            return len(entries) - 1

        type = type_of(thing)
        add(type, type.debug_name or "", ROOT_KEY)
        return cls(entries, type)

    def reduce(self) -> Block:
        """Keep the first of each set of types that differ only in names."""
        lines: dict[str, int] = {}
        merged: list[list[Entry]] = []
        old_to_new: list[int] = []
        for entry in self.entries:
            # Operands are already reduced, so comparing two lines' text compares their structure.
            entry = entry._replace(operands=tuple(old_to_new[old] for old in entry.operands))
            line = lines.setdefault(entry.text, len(lines))
            if line == len(merged):
                merged.append([])
            merged[line].append(entry)
            old_to_new.append(line)
        return Block(map(_merge, merged), self.subject, self, old_to_new)

    def __type_ir__(self) -> Type:
        return self.entries[-1].type

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Type]:
        return (entry.type for entry in self.entries)

    def __getitem__(self, line: int) -> Type:
        return self.entries[line].type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and self.entries == other.entries

    def __hash__(self) -> int:
        return hash(self.entries)

    def __str__(self) -> str:
        return "".join(f"T{line} = {entry.text}\n" for line, entry in enumerate(self.entries))


def _merge(entries: list[Entry]) -> Entry:
    return entries[0]._replace(
        names=tuple(dict.fromkeys(name for entry in entries for name in entry.names)),
        keys=tuple(dict.fromkeys(key for entry in entries for key in entry.keys)),
    )
