"""What is selected in a board, and how Python or another board asks for a selection."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

from explorer.errors import ArgumentError, did_you_mean
from explorer.trees import Place, Site


class _Parts(NamedTuple):
    keys: tuple[str, ...] = ()
    place: str = ""
    at: tuple[int, ...] | None = None


class Selection(_Parts):
    """What is selected in every pane: some keys, and perhaps one element of one scalar place.

    Keys mean something only in their own board, which adds the names of their `fields`.
    """

    fields: tuple[str, ...] = ()


class Selectable(NamedTuple):
    """One scalar place of a board."""

    key: str
    site: Site

    @property
    def field(self) -> str:
        assert isinstance(self.site.node, Place)
        return self.site.node.field_name

    def has(self, at: tuple[int, ...]) -> bool:
        site = self.site
        return len(at) == len(site.shape) and all(
            first <= index < first + size
            for index, first, size in zip(at, site.origin, site.shape, strict=True)
        )


def named(selection: Selection, places: Mapping[str, Selectable]) -> Selection:
    """The selection, with its `fields` filled in."""
    result = Selection(*selection)
    fields = (each.field for each in places.values() if each.key in selection.keys)
    result.fields = tuple(dict.fromkeys(fields))
    return result


def asked_for(value: Any, places: Mapping[str, Selectable]) -> Selection:
    """What is meant by None, a field's name, a name with an index, or any board's selection."""
    if value is None:
        return Selection()
    if isinstance(value, Selection):
        return _translated(value, places)
    name, index = value if isinstance(value, tuple) and len(value) == 2 else (value, None)
    if not isinstance(name, str):
        raise ArgumentError(
            "a selection is the name of a field, a name with an index, or None",
            help='write `selection = "mass"` or `selection = "mass", (3, 4)`',
        )
    found = {n: each for n, each in places.items() if name in (n, each.field)}
    if not found:
        fields = [each.field for each in places.values()]
        raise ArgumentError(f"there is no field `{name}`", help=did_you_mean(name, fields))
    if index is None:
        return Selection(tuple(each.key for each in found.values()))
    place, first = next(iter(found.items()))
    at = tuple(map(operator.index, index if isinstance(index, tuple | list) else (index,)))
    if not first.has(at):
        raise ArgumentError(f"`{name}` has shape {first.site.shape}, and no element {list(at)}")
    return Selection((first.key,), place, at)


def _translated(other: Selection, places: Mapping[str, Selectable]) -> Selection:
    """As much of a selection as there is among these places."""
    here = places.get(other.place)
    if here and other.at is not None and here.has(other.at):
        return Selection((here.key,), other.place, other.at)
    if not other.fields and not other.place:
        return other
    return Selection(tuple(each.key for each in places.values() if each.field in other.fields))
