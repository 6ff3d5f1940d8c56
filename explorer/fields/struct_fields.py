"""Fields of structs: a field for each member."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from explorer.errors import ArgumentError, MemberError, did_you_mean
from explorer.fields.components import Leaf
from explorer.fields.handles import Field, ScalarField
from explorer.ir import Value
from explorer.language import NUMBERS, FieldBase, Shape, Struct, StructType, members_for


class StructField(Field):
    """A field of structs. Each member is a field too, reached as an attribute."""

    _description = "a struct field"
    _members: dict[str, Field]
    _type: StructType
    _depth: int  # How many structs this one is a member of.

    def __init__(self, members: Mapping[str, Field], type: StructType, depth: int = 0) -> None:
        # A member that is named like one of our attributes is left to `get_member_field`.
        vars(self).update({k: v for k, v in members.items() if not hasattr(StructField, k)})
        vars(self).update(_members=dict(members), _type=type, _depth=depth)

    def __setattr__(self, name: str, value: Any) -> None:
        member = self._members.get(name)
        if member is not None:
            raise MemberError(
                f"`{member.name}` is a whole field, so it cannot be assigned to",
                help="use its `fill`, `from_numpy` or `copy_from`",
            )
        super().__setattr__(name, value)

    @property
    def name(self) -> str:
        leaf = self._leaves[0].here
        family = leaf.field_name.removesuffix(leaf.member)
        return ".".join([family, *leaf.member.split(".")[1 : 1 + self._depth]])

    @property
    def keys(self) -> list[str]:
        """The names of the members."""
        return list(self._members)

    @property
    def field_dict(self) -> dict[str, Field]:
        """The members, as fields by name."""
        return dict(self._members)

    def get_member_field(self, key: str) -> Field:
        """One member as a field of its own, which shares this one's memory."""
        if key not in self._members:
            help = did_you_mean(str(key), self._members)
            raise ArgumentError(f"`{self.name}` has no member `{key}`", help=help)
        return self._members[key]

    def _scalars(self) -> Sequence[ScalarField]:
        return [scalar for member in self._members.values() for scalar in member._scalars()]

    def _first(self) -> FieldBase:
        return next(iter(self._members.values()))._first()

    def _element(self, index: Sequence[Value]) -> Struct:
        return Struct.of({k: m._element(index) for k, m in self._members.items()}, self._type)

    def _read(self, index: Shape) -> Struct:
        element = Struct.of({k: m._read(index) for k, m in self._members.items()}, self._type)
        element._on_write = lambda name, value: self._members[name]._write(index, value)
        return element

    def _by_member(self, value: Any) -> list[tuple[Any, Any]]:
        given = members_for(self._members, value, ArgumentError, f"`{self.name}`")
        return [(member, given[name]) for name, member in self._members.items()]

    def _numbers(self, value: Any) -> list[Any]:
        if isinstance(value, NUMBERS):
            return [value] * len(self._scalars())
        return [
            number for member, part in self._by_member(value) for number in member._numbers(part)
        ]

    def _sources_in(self, other: Field) -> list[Leaf]:
        if not isinstance(other, StructField) or other._members.keys() != self._members.keys():
            raise ArgumentError(
                f"`{self.name}` has the members {', '.join(self._members)}, "
                f"but `{other.name}` does not have just these"
            )
        members = self._by_member(other._members)
        return [leaf for member, source in members for leaf in member._sources_in(source)]

    def to_numpy(self, *, copy: bool = True) -> dict[str, Any]:
        """A dict with an array for each member."""
        return {name: member.to_numpy(copy=copy) for name, member in self._members.items()}

    def _checked(self, arrays: Any) -> Any:
        for member, array in self._by_member(arrays):
            member._checked(array)
        return arrays

    def from_numpy(self, array_dict: Any) -> None:
        """Take the values of a dict with an array for each member."""
        for member, part in self._by_member(self._checked(array_dict)):
            member.from_numpy(part)
