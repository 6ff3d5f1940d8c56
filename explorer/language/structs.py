"""`Struct`: named members, the same in Python and in a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import MethodType
from typing import Any

from explorer.errors import ExplorerError, KernelSyntaxError, MemberError, did_you_mean
from explorer.language.grid import SEQUENCES, Grid
from explorer.language.matrix import Matrix
from explorer.language.references import Reference
from explorer.language.scope import host
from explorer.language.traced import describe


def _member(value: Any) -> Any:
    if isinstance(value, SEQUENCES):
        return Matrix(value)
    return Struct(value) if isinstance(value, Mapping) else value


def _no_member(struct: Struct, name: str) -> MemberError:
    known = [*vars(struct), *(struct._type.methods if struct._type else ())]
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
        struct = Struct()
        struct._type = type
        vars(struct).update(members)
        return struct

    @staticmethod
    def field(members: Mapping[str, Any], methods: Any = None, *args: Any, **kwargs: Any) -> Any:
        """A field of structs, from a dict of member types. See `field` for the other arguments."""
        return host.make_struct_field(members, methods or {}, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name in Struct.__slots__:
            raise AttributeError(name)
        methods = self._type.methods if self._type else {}
        if name in methods:
            method = methods[name]
            return method.__get__(self) if hasattr(method, "__get__") else MethodType(method, self)
        members = vars(self)
        # Taichi's ways of listing a struct. A member of the same name comes first.
        views = {
            "keys": [*members],
            "items": members.items(),
            "entries": members,
            "methods": methods,
        }
        if name not in views:
            raise _no_member(self, name)
        return views[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Struct.__slots__:
            object.__setattr__(self, name, value)
            return
        if name not in vars(self):
            raise _no_member(self, name)
        current = vars(self)[name]
        if isinstance(current, Reference):
            current.store(value)
        elif isinstance(current, Grid):
            current.fill(value)
        else:
            if self._on_write:
                self._on_write(name, value)
            vars(self)[name] = _member(value)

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
        return Struct.of, (dict(vars(self)), self._type)

    def __repr__(self) -> str:
        return str(Struct.to_dict(self))
