"""What can be placed on a node, and the checks that run before anything is."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from explorer.errors import TreeError
from explorer.language import FieldBase, describe
from explorer.trees import Node, Place, Tree


def as_tuple(value: Any, count: int) -> tuple[Any, ...]:
    """A sequence as it is, or one number `count` times."""
    return tuple(value) if isinstance(value, Iterable) else (value,) * count


class BitpackedFields:
    """Quantised fields that share one word. Place them in it, then place it like a field."""

    def __init__(self, max_num_bits: int) -> None:
        self._node = Node("bit_struct", bits=max_num_bits)
        self._members: list[Any] = []

    def place(self, *fields: Any, shared_exponent: bool = False) -> None:
        """Give these fields the word's next bits. Floats may share the exponent of the largest."""
        added = _scalars_of(fields)
        if shared_exponent and len(added) < 2:
            raise TreeError("it takes at least two floats to share an exponent")
        borrowers = [scalar._leaf for scalar in added[1:]] if shared_exponent else []
        if members := self._members + added:
            check_placing([self._node], members, None, borrowers)
        self._members = members
        for leaf in borrowers:
            leaf.borrows_exponent = True


def parts_of(things: Iterable[Any], path: Sequence[Node], offset: Any) -> list[Any]:
    """The scalars and packed words among `things`. Raises unless all can end `path`."""
    parts: list[Any] = []
    for thing in things:
        parts += [thing] if isinstance(thing, BitpackedFields) else _scalars_of([thing])
    words = [part for part in parts if isinstance(part, BitpackedFields)]
    if scalars := [part for part in parts if not isinstance(part, BitpackedFields)]:
        check_placing(path, scalars, offset)
    for word in words:
        if not word._members:
            raise TreeError("this `BitpackedFields` is empty", help="place fields in it first")
        check_placing([*path, word._node], word._members, offset)
    return parts


def _scalars_of(things: Iterable[Any]) -> list[Any]:
    scalars = []
    for thing in things:
        if isinstance(thing, list | tuple):
            scalars += _scalars_of(thing)
        elif isinstance(thing, FieldBase):
            scalars += thing._scalars()  # type: ignore[attr-defined]
        else:
            raise TreeError(f"only fields can be placed, not {describe(thing)}")
    return scalars


def check_placing(
    path: Sequence[Node], scalars: Sequence[Any], offset: Any, borrowers: Sequence[Any] = ()
) -> None:
    """Raise unless the scalars can go at the end of `path`. `borrowers` are to share exponents."""
    seen = set()
    for leaf in (scalar._leaf for scalar in scalars):
        if leaf.epoch.is_over:
            leaf._check_usable()
        if leaf._shape is not None or leaf in seen:
            raise TreeError(
                f"`{leaf.name}` is already placed, and a field can be in only one place",
                help="declare another field; one that was given `shape=` is placed from the start",
            )
        seen.add(leaf)
    rank = len({axis for node in path for axis in node.axes})
    leaf = scalars[0]._leaf
    node: Node | Place = Place(
        leaf.name, leaf.dtype, () if offset is None else as_tuple(offset, rank)
    )
    # The node refuses a mixture of plain and quantised fields, and a word that is too full.
    places = (
        Place(each.name, each.dtype, borrows_exponent=each.borrows_exponent or each in borrowers)
        for each in (scalar._leaf for scalar in scalars)
    )
    dataclasses.replace(path[-1], children=tuple(places))
    for above in reversed(path):
        node = dataclasses.replace(above, children=(node,))
    Tree(Node("root", children=(node,)))  # The tree refuses what is wrong with the whole path.
