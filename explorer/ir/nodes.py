"""What the kernel IR is made of: values, operations, regions, functions and programs.

Nothing here changes once built. A value is its own identity, so a pass that leaves an operation
alone shares it with the stage before.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, NamedTuple

from explorer.errors import ArgumentError, Span
from explorer.ir.arithmetic import fit
from explorer.ir.attributes import ArraySymbol, FieldSymbol, NodeSymbol
from explorer.typeir import Scalar


@dataclass(frozen=True, repr=False)
class _AddressType(Scalar):
    """The type of a machine address."""

    @property
    def name(self) -> str:
        return "ptr"


PTR = _AddressType(64)


class Value:
    """An SSA value: `lanes` scalars of one type. `name` is only for people."""

    __slots__ = ("lanes", "name", "type")

    def __init__(self, type: Scalar, name: str | None = None, lanes: int = 1) -> None:
        self.type = type
        self.name = name
        self.lanes = lanes

    def twin(self) -> Value:
        """A new value of the same type and name."""
        return Value(self.type, self.name, self.lanes)

    def __repr__(self) -> str:
        lanes = f" x {self.lanes}" if self.lanes > 1 else ""
        return f"<%{self.name or ''}: {self.type}{lanes}>"


class Const(Value):
    """A number known at compile time, or a tuple with one for each lane. `const` makes them."""

    __slots__ = ("value",)

    def __init__(self, type: Scalar, value: Any) -> None:
        super().__init__(type, None, len(value) if isinstance(value, tuple) else 1)
        self.value = value

    def __repr__(self) -> str:
        return f"<Const {self.value}: {self.type}>"


_shared: dict[tuple[Any, int], Const] = {}
_MAX_SHARED = 1 << 16


def _nearest(value: Any, type: Scalar) -> Any:
    """There is one constant NaN, whose bits do not depend on which was asked for first."""
    number = fit(value, type)
    return number if number == number else math.nan


def const(value: Any, type: Scalar) -> Const:
    """The constant nearest to `value` in `type`. Equal constants are nearly always one object."""
    # The text tells 0.0 from -0.0, which compare equal.
    is_plain = value.__class__ is int or (value.__class__ is float and value != 0)
    key = (value if is_plain else repr(value), id(type))
    found = _shared.get(key)
    if found is None:
        if not isinstance(type, Scalar):
            raise ArgumentError(f"a constant needs a scalar type such as `ex.i32`, not {type!r}")
        if len(_shared) > _MAX_SHARED:
            _shared.clear()
        if isinstance(value, tuple):
            fitted: Any = tuple(_nearest(lane, type) for lane in value)
        else:
            fitted = _nearest(value, type)
        canonical = (repr(fitted), id(type))
        found = _shared[key] = _shared.setdefault(canonical, Const(type, fitted))
    return found


@dataclass(frozen=True, eq=False, slots=True)
class OpDef:
    """One row of the op table.

    `signature` says whether an op's operands and results fit. `effect` is "pure", "read" (depends
    on memory), "write" (must stay, in order) or "nested" (that of the ops inside). `evaluate` takes
    the first operand's type, the result's type and the operands' numbers. `attribute` is the type
    of an op's `attr`, which also decides how the op is written as text.
    """

    name: str
    signature: Callable[[Op], bool]
    effect: str
    evaluate: Callable[..., Any] | None
    attribute: type | UnionType = NoneType

    def __repr__(self) -> str:
        return self.name


class Op(NamedTuple):
    """One operation. The type of `attr` is `kind.attribute`."""

    kind: OpDef
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    attr: Any
    regions: tuple[Region, ...]
    span: Span | None

    @property
    def result(self) -> Value:
        """The first result, which for most ops is the only one."""
        return self.results[0]


class Region(NamedTuple):
    """Operations that run in order. They receive `params` and hand back `yields`."""

    params: tuple[Value, ...]
    ops: tuple[Op, ...]
    yields: tuple[Value, ...]


class Function(NamedTuple):
    """A kernel, or a `real_func` that it calls."""

    name: str
    body: Region
    span: Span | None = None


class Program(NamedTuple):
    """A kernel with the functions it calls and the data it names. A symbol knows its position.

    `scalars_before` says, for each array, how many of the kernel's scalars are passed before it.
    Once access is lowered, the program is good only for `layouts`, which has a `layout_mark` for
    each symbol, and for up to so many `threads`. One that `is_handwritten` is not trusted.
    """

    kernel: Function
    functions: tuple[Function, ...] = ()
    symbols: tuple[FieldSymbol | NodeSymbol, ...] = ()
    arrays: tuple[ArraySymbol, ...] = ()
    scalars_before: tuple[int, ...] = ()
    layouts: tuple[str, ...] = ()
    threads: int | None = None
    is_handwritten: bool = False

    @property
    def parameters(self) -> list[Value | ArraySymbol]:
        """The kernel's scalars and arrays, in the order in which they are passed."""
        listed: list[Value | ArraySymbol] = list(self.kernel.body.params)
        places = self.scalars_before or [len(listed)] * len(self.arrays)
        for array, place in zip(self.arrays, places, strict=True):
            listed.insert(place + array.position, array)
        return listed

    @property
    def all_functions(self) -> tuple[Function, ...]:
        return (self.kernel, *self.functions)

    @property
    def callees(self) -> dict[str, Region]:
        """The body of each function that can be called, by name."""
        return {function.name: function.body for function in self.functions}

    def with_kernel_body(self, body: Region) -> Program:
        return self._replace(kernel=self.kernel._replace(body=body))

    def rewritten(self, rewrite: Callable[[Function], Region]) -> Program:
        """This program with a new body for every function."""
        kernel, *functions = (each._replace(body=rewrite(each)) for each in self.all_functions)
        return self._replace(kernel=kernel, functions=tuple(functions))


def walk(*regions: Region) -> Iterator[Op]:
    """Every op in the regions, at any depth, each before those inside it."""
    # Nested generators would hand each op up through every level that is around it.
    found: list[Op] = []
    _collect(regions, found)
    return iter(found)


def _collect(regions: tuple[Region, ...], found: list[Op]) -> None:
    for region in regions:
        for op in region.ops:
            found.append(op)
            if op.regions:
                _collect(op.regions, found)
