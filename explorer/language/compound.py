"""Vector, matrix and struct types: they make values and fields, and know their type IR."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

from explorer import typeir
from explorer.errors import KernelSyntaxError, KernelTypeError, MemberError, did_you_mean
from explorer.language import arithmetic
from explorer.language.grid import SEQUENCES, Grid, Shape, converted, shape_text, spread, unnest
from explorer.language.matrix import Matrix
from explorer.language.scope import host, scalar_type
from explorer.language.structs import Struct, members_for
from explorer.language.traced import NUMBERS, Traced
from explorer.typeir import Scalar


class CompoundType:
    """A type with parts. It compares, prints and is laid out as its type IR."""

    def __type_ir__(self) -> typeir.Type:
        raise NotImplementedError

    def convert(self, value: Any) -> Any:
        """A value of this type that holds the same numbers."""
        raise NotImplementedError

    def field(self, *args: Any, **kwargs: Any) -> Any:
        """A field of this type. The arguments are those of `field`."""
        return host.make_field_of_type(self, *args, **kwargs)

    def _key(self) -> Hashable:
        return self.__type_ir__()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CompoundType | typeir.Type):
            return NotImplemented
        return self._key() == (other._key() if isinstance(other, CompoundType) else other)

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return repr(self.__type_ir__())

    def _repr_html_(self) -> Any:
        return getattr(self._key(), "_repr_html_", lambda: None)()


def convert(value: Any, type: Any) -> Any:
    """A value as a scalar, vector, matrix or struct type has it."""
    if isinstance(type, CompoundType):
        return type.convert(value)
    return arithmetic.cast(spread(value, ())[0], scalar_type(type))


def filled(type: Any, scalar: Any) -> Any:
    """A value of a type with every scalar the same."""
    if isinstance(type, StructType):
        members = {name: filled(member, scalar) for name, member in type.value_members().items()}
        return Struct.of(members, type)
    return convert(scalar, type)


class MatrixType(CompoundType):
    """A vector type, or a matrix type stored row by row.

    In an annotation, `dtype` or a size may be None, which stands for any.
    """

    def __init__(self, shape: tuple[Any, ...], dtype: Any) -> None:
        self.shape = shape
        self._dtype = dtype
        self.n, self.m, self.ndim = shape[0], (*shape, 1)[1], len(shape)
        if not self.is_open:
            self.__type_ir__()  # This refuses what is no type.

    @property
    def dtype(self) -> Scalar:
        """The type of each scalar."""
        # Looked up each time, since `float` follows `init`.
        return scalar_type(self._dtype)

    @property
    def has_dtype(self) -> bool:
        return self._dtype is not None

    @property
    def is_open(self) -> bool:
        """Whether it leaves its `dtype` or a size to the argument."""
        return self._dtype is None or None in self.shape

    def admits(self, shape: Shape) -> bool:
        sizes = zip(self.shape, shape, strict=False)
        return len(shape) == self.ndim and all(own in (None, size) for own, size in sizes)

    def get_shape(self) -> Shape:
        """The length or the rows and columns, as a tuple."""
        return self.shape

    def _key(self) -> Hashable:
        return repr(self) if self.is_open else self.__type_ir__()

    def __repr__(self) -> str:
        if not self.is_open:
            return super().__repr__()
        parts = ", ".join(map(str, (*self.shape, self.dtype if self.has_dtype else None)))
        return f"{'vector' if self.ndim == 1 else 'matrix'}({parts})"

    def need_closed(self) -> None:
        if self.is_open:
            raise KernelTypeError(
                f"`{self}` leaves a size or the type of its entries open",
                help="only a `func` parameter or an array's element may; fill in each None",
            )

    def __type_ir__(self) -> typeir.Type:
        self.need_closed()
        if self.ndim == 1:
            return typeir.Vector(self.dtype, self.n)
        return typeir.Matrix(self.dtype, self.n, self.m, row_major=True)

    def __call__(self, *parts: Any) -> Matrix:
        """One scalar fills it. Otherwise scalars, lists and vectors are laid end to end."""
        self.need_closed()
        if not parts:
            raise KernelSyntaxError(f"{shape_text(self.shape)} needs a value", help="pass 0")
        entries: list[Any] = []
        for part in parts:
            entries += unnest(part)[0] if isinstance(part, (*SEQUENCES, Grid)) else [part]
        count = self.n * self.m
        if len(entries) == 1 and isinstance(parts[0], (Traced, *NUMBERS)):
            entries *= count
        if len(entries) != count:
            raise KernelTypeError.also(IndexError)(
                f"{shape_text(self.shape)} needs {count} scalars, but is given {len(entries)}"
            )
        return Matrix.of(
            [converted(entry, self.dtype) for entry in entries], self.shape, self.dtype
        )

    def convert(self, value: Any) -> Matrix:
        self.need_closed()
        return self(*spread(value, self.shape))

    def ndarray(self, shape: Any) -> Any:
        """An ndarray of this type."""
        return host.make_ndarray(self.dtype, self.shape, shape)


class StructType(CompoundType):
    """Named member types, and the class that gives its values their methods and constants."""

    _class: type
    _declared: dict[str, Any]
    name: str | None

    def __init__(
        self,
        members: Mapping[str, Any],
        methods: Mapping[str, Any] | None = None,
        name: str | None = None,
        cls: type | None = None,
    ) -> None:
        cls = cls or type("Methods", (), dict(methods or {}))
        vars(self).update(_declared=dict(members), _class=cls, name=name)
        self.members  # noqa: B018 (refuses what is no type)

    @property
    def members(self) -> dict[str, Any]:
        """The type of each member, by name."""
        # Looked up each time, since `float` follows `init`.
        return {
            name: member if isinstance(member, CompoundType | typeir.Type) else scalar_type(member)
            for name, member in self._declared.items()
        }

    @property
    def attributes(self) -> dict[str, Any]:
        """The methods and constants of its class, with those that it inherits."""
        classes = [cls for cls in reversed(self._class.__mro__) if cls is not object]
        found = {name: value for cls in classes for name, value in vars(cls).items()}
        return {k: v for k, v in found.items() if not k.startswith("__") or callable(v)}

    @property
    def methods(self) -> dict[str, Any]:
        return {name: each for name, each in self.attributes.items() if hasattr(each, "__get__")}

    @cached_property
    def _value_class(self) -> type:
        """The class of its values. Python itself then finds their methods, and `super()` works."""

        def initialise(value: Struct, /, *args: Any, **kwargs: Any) -> None:
            value._type, value._on_write = self, None
            vars(value).update(self._members_from(args, kwargs))

        body = {"__init__": initialise, "__module__": __name__}
        return type(self.name or "Struct", (self._class, Struct), body)

    def __type_ir__(self) -> typeir.Type:
        members = (typeir.Member(name, typeir.type_of(t)) for name, t in self.members.items())
        return typeir.Struct(tuple(members), debug_name=self.name)

    def value_members(self) -> dict[str, Any]:
        return {name: value_type(member) for name, member in self.members.items()}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Struct:
        """Members by position or by name; those left out are zero."""
        return Struct.of(self._members_from(args, kwargs), self)

    def _members_from(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        types = self.value_members()
        if len(args) > len(types):
            raise KernelTypeError(f"this struct has {len(types)} members, not {len(args)}")
        given = dict(zip(types, args, strict=False))
        for name in kwargs:
            if name in given:
                raise KernelTypeError(f"`{name}` is given twice")
            if name not in types:
                help = did_you_mean(name, types)
                raise KernelTypeError(f"`{name}` is not a member of this struct", help=help)
        given |= kwargs
        return {
            name: _member_from(given[name], type) if name in given else filled(type, 0)
            for name, type in types.items()
        }

    def convert(self, value: Any) -> Struct:
        if isinstance(value, (Traced, *NUMBERS)):
            return filled(self, value)  # type: ignore[no-any-return]
        given = members_for(self._declared, value, KernelTypeError, "this")
        return Struct.of({k: convert(given[k], t) for k, t in self.value_members().items()}, self)

    cast = filled_with_scalar = convert

    # Standing in for its class

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_class" not in vars(self) or name not in self.attributes:
            raise MemberError(f"this struct type has no attribute `{name}`")
        return getattr(self._value_class, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._class, name, value)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._class)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        """What `class Derived(this)` really derives from."""
        return (self._class,)

    def __deepcopy__(self, memo: Any) -> StructType:
        return self

    def __reduce__(self) -> Any:
        """A dataclass is pickled by name if its module has it, as a class is."""
        module, name = self._class.__module__, self._class.__qualname__
        if getattr(sys.modules.get(module), name, None) is self:
            import pkgutil

            return pkgutil.resolve_name, (f"{module}:{name}",)
        return StructType, (self._declared, self.attributes, self.name)


def _member_from(value: Any, type: Any) -> Any:
    """An argument of a struct type. What is not yet a struct is passed on to the member's type."""
    if isinstance(type, StructType) and not isinstance(value, Struct | Mapping):
        return type(value)
    if isinstance(type, MatrixType) and isinstance(value, SEQUENCES) and len(unnest(value)[1]) == 1:
        return type(value)
    return convert(value, type)


def value_type(type: Any) -> Any:
    """The scalar, `MatrixType` or `StructType` for an annotation or a node of the type IR."""
    if isinstance(type, CompoundType):
        return type
    if isinstance(type, typeir.Vector):
        return MatrixType((type.n,), type.element)
    if isinstance(type, typeir.Matrix):
        return MatrixType((type.rows, type.columns), type.element)
    if isinstance(type, typeir.Struct) and not type.union:
        return StructType({member.name: member.type for member in type.members})
    if isinstance(type, typeir.Composite):
        raise KernelTypeError(
            f"`{typeir.spell(type)}` can be laid out, but a value or field cannot have that type",
            help="values are scalars, vectors, matrices and structs of them",
        )
    return scalar_type(type)


def class_of(struct: StructType) -> type:
    """The class in which a struct type's methods and constants are written."""
    return struct._class
