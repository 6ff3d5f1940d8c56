"""What a kernel sees of fields, tree nodes and array arguments. The runtime subclasses these.

A struct field's members may have any name, so the methods here start with an underscore. The front
end calls the functions at the end instead.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

from explorer.errors import (
    ExplorerError,
    KernelIndexError,
    KernelSyntaxError,
    KernelTypeError,
    UnsupportedError,
    counted,
)
from explorer.ir import ArrayAxis, ArraySymbol, FieldSymbol, NodeSymbol, Value, const, ops
from explorer.language.grid import Grid, Shape
from explorer.language.matrix import Matrix
from explorer.language.references import Element, index_value
from explorer.language.scope import tracer
from explorer.language.traced import Traced, emit
from explorer.typeir import Quant, i32

_RankError = KernelIndexError.also(RuntimeError)


def index_values(key: Any) -> list[Value]:
    """An index as people write it (None, scalars, vectors, or a mixture) as IR values."""
    if isinstance(key, slice):
        raise KernelSyntaxError("a field or an array cannot be sliced in a kernel")
    if isinstance(key, (Grid, list, tuple)):
        return [value for entry in key for value in index_values(entry)]
    return [] if key is None else [index_value(key)]


def need_rank(name: str, axes: int, given: int, error: type[ExplorerError] = _RankError) -> None:
    if given != axes:
        raise error(
            f"`{name}` has {counted(axes, 'axis', 'axes')}, "
            f"but is given {counted(given, 'index', 'indices')}",
            help="give one index for each axis" if axes else f"write `{name}[None]`",
        )


def element_of(symbol: Any, index: Sequence[Value]) -> Any:
    """References to the scalars of one element."""
    need_rank(symbol.name, symbol.ndim, len(index))
    references = Element(symbol, index).references(symbol.element_shape)
    return Matrix.of(references, symbol.element_shape) if symbol.element_shape else references[0]


class TreePart:
    """A field or a node: something that a kernel can index and loop over."""

    @property
    def name(self) -> str:
        """The name that errors and views use."""
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        raise NotImplementedError

    def _identity(self) -> Hashable:
        """Equal for two handles to the same thing."""
        raise NotImplementedError

    def _check_usable(self) -> None:
        """Raise if a kernel could not use this."""

    def _placements(self, freeze: bool) -> list[Any]:
        raise NotImplementedError


class NodeBase(TreePart):
    """A container in a field tree."""

    _description = "a tree node"
    kind: str

    @property
    def _list_axis(self) -> int:
        """The position of a dynamic node's own axis in its index."""
        raise NotImplementedError

    def _placed(self) -> FieldBase | None:
        """The scalar that this node is the place of, as `field.snode` is."""
        raise NotImplementedError

    def _fields(self) -> Sequence[FieldBase]:
        """The scalars placed directly on this node."""
        raise NotImplementedError


class FieldBase(TreePart):
    """A field. One that is not a struct also has `dtype`, `element_shape` and `origin`."""

    _description = "a field"

    def _need_values(self) -> None:
        dtype = getattr(self, "dtype", None)
        if isinstance(dtype, Quant) and not dtype.has_values:
            raise UnsupportedError(
                f"`{self.name}` is {dtype}, which can be laid out and drawn, but not used",
                help="a quantised float has at most a sign, 8 bits of exponent and 23 of fraction",
            )

    def parent(self, n: int = 1) -> Any:
        raise NotImplementedError

    def _first(self) -> FieldBase:
        """The field whose cells a loop over this one visits."""
        return self

    def _element(self, index: Sequence[Value]) -> Any:
        return element_of(tracer().symbol(self), index)

    def _in_kernel(self, key: Any) -> Any:
        """What `field[key]` means in a kernel."""
        index = index_values(key)
        axes = len(self.shape)
        if len(index) == axes - 1 and self.parent().kind == "dynamic":
            return ListView(self.parent(), index, self)
        need_rank(self.name, axes, len(index))
        return self._element(index)

    def _refuse(self) -> NoReturn:
        raise KernelTypeError(
            f"`{self.name}` is a whole field, where a value is needed",
            help=f"index it, as in `{self.name}[{'i' if self.shape else 'None'}]`; "
            f"for another name, write `a = ex.static({self.name})`",
        )


class ListView:
    """One list of a dynamic node, as in `x[i].append(1)`."""

    def __init__(self, node: NodeBase, index: Sequence[Value], field: FieldBase | None) -> None:
        self.node = node
        self.outer = index
        self.field = field

    def index(self, position: Value | None = None) -> list[Value]:
        axis = self.node._list_axis
        return [*self.outer[:axis], position or const(0, i32), *self.outer[axis:]]

    def _refuse(self) -> NoReturn:
        name = (self.field or self.node).name
        need_rank(name, len(self.node.shape), len(self.outer))
        raise KernelTypeError(f"a whole list of `{name}` is not a value")


class _ElementShape(tuple[int, ...]):
    """Python reads an array's `element_shape`, and Taichi's kernels call it, for a list."""

    def __call__(self) -> list[int]:
        return list(self)


class ArrayView:
    """An array argument inside a kernel."""

    _description = "an array"

    def __init__(self, symbol: ArraySymbol, clamps: bool = False) -> None:
        self.symbol = symbol
        self.clamps = clamps
        self.dtype = symbol.dtype
        self.element_shape = _ElementShape(symbol.element_shape)

    @property
    def shape(self) -> tuple[Traced, ...]:
        axes = (ArrayAxis(self.symbol, axis) for axis in range(self.symbol.ndim))
        return tuple(Traced(tracer().value(ops.SIZE, (), i32, axis)) for axis in axes)

    def __getitem__(self, key: Any) -> Any:
        index = index_values(key)
        if self.clamps and len(index) == self.symbol.ndim:
            lasts = [(size - 1).load() for size in self.shape]
            index = [
                emit(ops.MAX, emit(ops.MIN, i, tracer().cast(last, i.type)), const(0, i.type))
                for i, last in zip(index, lasts, strict=True)
            ]
        return element_of(self.symbol, index)

    def __iter__(self) -> NoReturn:
        raise KernelTypeError(f"the size of `{self.symbol.name}` is not known at compile time")


def identity_of(part: TreePart) -> Hashable:
    """A key that is equal for two handles to the same field or node."""
    return part._identity()


def placements_of(part: TreePart, freeze: bool = True) -> list[Any]:
    """The storage, layout and site of a node, or of each component of a field."""
    return part._placements(freeze)


def need_usable(part: TreePart) -> None:
    """Raise if a field or a node is unplaced, unfinished or freed."""
    part._check_usable()


def new_symbol(part: Any, position: int) -> FieldSymbol | NodeSymbol:
    """The symbol for a field or a node that a kernel is about to use."""
    part._check_usable()
    if isinstance(part, NodeBase):
        return NodeSymbol(position, part.name, part.shape)
    part._need_values()
    stored = part.dtype if isinstance(part.dtype, Quant) else None
    indexing = part.shape, part.origin, part.element_shape
    return FieldSymbol(position, part.name, part.dtype.computed, *indexing, stored)


def looped_over(part: TreePart) -> TreePart:
    """Whose cells a loop over a field or a node visits: for a struct field, its first member's."""
    return part._first() if isinstance(part, FieldBase) else part


def subscript(field: FieldBase, key: Any) -> Any:
    """What `field[key]` means in a kernel."""
    return field._in_kernel(key)


def refuse_container(value: Any) -> None:
    """Raise if a whole field, or a whole list of a dynamic node, is given as a value."""
    if isinstance(value, (FieldBase, ListView)):
        value._refuse()
