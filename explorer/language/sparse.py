"""The functions by which a kernel works with a tree's nodes: activity, lists and addresses."""

from __future__ import annotations

from typing import Any

from explorer.errors import KernelTypeError
from explorer.ir import Access, OpDef, Value, const, ops
from explorer.language.fields import (
    FieldBase,
    ListView,
    NodeBase,
    TreePart,
    index_values,
    need_rank,
)
from explorer.language.grid import Grid
from explorer.language.matrix import Vector
from explorer.language.scope import tracer
from explorer.language.traced import Traced, describe
from explorer.language.values import assign, scalars_of
from explorer.typeir import Scalar, i32, u1, u64


def _node(node: Any, function: str, *kinds: str) -> NodeBase:
    tracer(f"`{function}`")
    if isinstance(node, FieldBase) and kinds == ("dynamic",):
        node = node.parent()
    if not isinstance(node, NodeBase) or (kinds and node.kind not in kinds):
        given = f"a {node.kind} node" if isinstance(node, NodeBase) else describe(node)
        raise KernelTypeError.also(RuntimeError)(
            f"`{function}` takes a {' or '.join(kinds) or 'tree'} node, not {given}",
            help="the node that holds a field `x` is `x.parent()`",
        )
    return node


def _emit(kind: OpDef, node: NodeBase, index: list[Value], *types: Scalar) -> list[Traced]:
    need_rank(node.name, len(node.shape), len(index))
    b = tracer()
    results = b.emit(kind, index, [Value(type) for type in types], Access(b.symbol(node)))
    return [Traced(value) for value in results]


def _list(node: NodeBase, indices: Any, field: FieldBase | None = None) -> ListView:
    index = index_values(indices)
    if len(index) == len(node.shape):
        del index[node._list_axis]
    need_rank(node.name, len(node.shape) - 1, len(index))
    return ListView(node, index, field)


def activate(node: Any, indices: Any) -> None:
    """Switch on a cell of a node, and every cell above it. The index is the node's own."""
    _emit(ops.ACTIVATE, _node(node, "activate"), index_values(indices))


def deactivate(node: Any, indices: Any) -> None:
    """Switch off a cell and all that is in it, or empty a list. Dense cells stay as they are."""
    node = _node(node, "deactivate")
    if node.kind == "dynamic":
        _emit(ops.DEACTIVATE, node, _list(node, indices).index())
    elif node.kind in ("pointer", "bitmasked"):
        _emit(ops.DEACTIVATE, node, index_values(indices))


def is_active(node: Any, indices: Any) -> Any:
    """Whether a cell of a pointer or bitmasked node is active."""
    node = _node(node, "is_active", "pointer", "bitmasked")
    return _emit(ops.IS_ACTIVE, node, index_values(indices), u1)[0]


def length(node: Any, indices: Any) -> Any:
    """The length of one list of a dynamic node."""
    node = _node(node, "length", "dynamic")
    return _emit(ops.LENGTH, node, _list(node, indices).index(), i32)[0]


def append(node: Any, indices: Any, val: Any) -> Any:
    """Add a value to one list of a dynamic node, and return its position."""
    field = node if isinstance(node, FieldBase) else None
    view = _list(_node(node, "append", "dynamic"), indices, field)
    (position,) = _emit(ops.APPEND, view.node, view.index(), i32)
    index = view.index(position.load())
    if field is not None:
        assign(_at(field, index), val)
        return position
    places, scalars = view.node._fields(), scalars_of(val)
    if len(places) != len(scalars):
        raise KernelTypeError(
            f"a cell of `{view.node.name}` holds {len(places)} scalars, not {len(scalars)}"
        )
    assign([_at(place, index) for place in places], scalars)
    return position


def _at(field: FieldBase, index: list[Value]) -> Any:
    b = tracer()
    origin = b.symbol(field._first()).origin
    return field._element([b.plus(entry, low) for entry, low in zip(index, origin, strict=True)])


def list_method(view: ListView, name: str) -> Any:
    """`append`, `length` or `deactivate` of one list."""
    index = [Traced(value) for value in view.outer]
    if name == "append":
        return lambda value: append(view.field, index, value)
    if name not in ("length", "deactivate"):
        view._refuse()
    return lambda: (length if name == "length" else deactivate)(view.node, index)


def get_addr(f: Any, indices: Any) -> Any:
    """The address of a field's element as a u64, or 0 if it lies in a block that is inactive."""
    b = tracer("`get_addr`")
    if isinstance(f, NodeBase):
        f = f._placed() or f
    if not isinstance(f, FieldBase):
        raise KernelTypeError(f"`get_addr` takes a field, not {describe(f)}")
    symbol, index = b.symbol(f._first()), index_values(indices)
    need_rank(symbol.name, symbol.ndim, len(index))
    return Traced(b.value(ops.ADDRESS, (const(0, i32), *index), u64, Access(symbol)))


def rescale_index(a: Any, b: Any, I: Any) -> Any:  # noqa: E741
    """Turn an index of field or node `a` into the matching index of `b`."""
    for each in (a, b):
        if not isinstance(each, TreePart):
            raise KernelTypeError(f"`rescale_index` takes fields or nodes, not {describe(each)}")
    entries = list(I) if isinstance(I, Grid | list | tuple) else [I]
    for axis, (source, target) in enumerate(zip(a.shape[: len(entries)], b.shape, strict=False)):
        if source > target:
            entries[axis] //= source // target
        else:
            entries[axis] *= target // source
    return Vector(entries)
