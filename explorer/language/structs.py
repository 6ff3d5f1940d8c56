"""`Struct`: named members, the same in Python and in a kernel."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from explorer.errors import (
    ExplorerError,
    KernelSyntaxError,
    KernelTypeError,
    MemberError,
    did_you_mean,
)
from explorer.language.grid import SEQUENCES, Grid
from explorer.language.matrix import Matrix
from explorer.language.references import Reference
from explorer.language.scope import host
from explorer.language.traced import NUMBERS, describe


def _member(value: Any) -> Any:
    """A value as a struct keeps it, sharing nothing with what it was made from."""
    if isinstance(value, SEQUENCES):
        return Matrix(value)
    if isinstance(value, Mapping):
        return Struct(value)
    return copy.copy(value) if isinstance(value, Grid | Struct) else value


def _assigned(member: Grid | Struct, value: Any) -> Grid | Struct:
    """What takes a member's place. The old one keeps its numbers, so `a, b = b, a` swaps."""
    if isinstance(member, Grid):
        grid = copy.copy(member)
        grid.on_write = member.on_write
        grid.fill(value)
        return grid
    struct = Struct.of(vars(member), member._type)
    struct._on_write = member._on_write
    if isinstance(value, NUMBERS):
        value = dict.fromkeys(vars(member), value)
    for name, part in members_for(vars(member), value, KernelTypeError, "this").items():
        setattr(struct, name, part)
    return struct


def _no_member(struct: Struct, name: str) -> MemberError:
    known = [*vars(struct), *(struct._type.attributes if struct._type else ())]
    return MemberError(f"this struct has no member `{name}`", help=did_you_mean(name, known))


def _plain(member: Any) -> Any:
    if isinstance(member, Struct):
        return Struct.to_dict(member)
    return member.to_list() if isinstance(member, Grid) else member


def members_for(names: Iterable[str], value: Any, error: type[ExplorerError], what: str) -> Any:
    """The members of a struct or dict that has exactly these. `what` is what needs them."""
    members = vars(value) if isinstance(value, Struct) else value
    if not isinstance(members, Mapping) or members.keys() != set(names):
        given = describe(value)
        if isinstance(members, Mapping):
            given += f" with {', '.join(map(str, members)) or 'none'}"
        raise error(f"{what} takes a struct with the members {', '.join(names)}, not {given}")
    return members


class Struct:
    """A value with named members, made from a dict or from keywords. Unless a member has the name,
    `keys`, `items`, `entries` and `methods` list what it holds.
    """

    # The members are the instance's own dictionary, so any name can be one.
    __slots__ = ("__dict__", "_on_write", "_type")
    _type: Any
    _on_write: Callable[[str, Any], None] | None
    _description = "a struct"

    def __init__(self, members: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        if not isinstance(members, Mapping | None):
            raise KernelSyntaxError("a struct is made from a dict or from keyword arguments")
        self._type = self._on_write = None
        vars(self).update({name: _member(v) for name, v in {**(members or {}), **more}.items()})

    @staticmethod
    def of(members: dict[str, Any], type: Any = None) -> Struct:
        struct: Struct = object.__new__(Struct if type is None else type._value_class)
        struct._type, struct._on_write = type, None
        vars(struct).update(members)
        return struct

    @staticmethod
    def field(members: Mapping[str, Any], methods: Any = None, *args: Any, **kwargs: Any) -> Any:
        """A field of structs, from a dict of member types. See `field` for the other arguments."""
        return host.make_struct_field(members, methods or {}, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name in Struct.__slots__:
            raise AttributeError(name)
        members = vars(self)
        # Taichi's ways of listing a struct. A member of the same name comes first.
        views = {
            "keys": [*members],
            "items": members.items(),
            "entries": members,
            "methods": self._type.methods if self._type else {},
        }
        if name not in views:
            raise _no_member(self, name)
        return views[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Struct.__slots__ or isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
            return
        if name not in vars(self):
            raise _no_member(self, name)
        current = vars(self)[name]
        if isinstance(current, Reference):
            current.store(value)
            return
        if self._on_write and not isinstance(current, Grid):  # A grid has an `on_write` of its own.
            self._on_write(name, value)
        has_parts = isinstance(current, Grid | Struct)
        vars(self)[name] = _assigned(current, value) if has_parts else _member(value)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    __setitem__ = __setattr__

    def __len__(self) -> int:
        return len(vars(self))

    def __iter__(self) -> Any:
        return iter(vars(self).values())

    def to_dict(self) -> dict[str, Any]:
        """The members as plain Python: nested dicts, lists and numbers."""
        return {name: _plain(member) for name, member in vars(self).items()}

    def __reduce__(self) -> Any:
        """A copy holds the numbers only, and is no longer tied to a field."""
        return Struct.of, ({k: _member(v) for k, v in vars(self).items()}, self._type)

    def __repr__(self) -> str:
        return str(Struct.to_dict(self))


def struct_type_of(struct: Struct) -> Any:
    """The `StructType` that made a struct, or None for one that was made from a dict."""
    return struct._type
