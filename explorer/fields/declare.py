"""Makes fields: from a type and perhaps a shape, or from a frozen tree."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from explorer.errors import KernelSyntaxError, TreeError, counted
from explorer.fields import origins
from explorer.fields.builders import root
from explorer.fields.components import Family, Leaf
from explorer.fields.handles import Field, MatrixField, ScalarField
from explorer.fields.placing import as_tuple, check_placing
from explorer.fields.rebinding import leaves_in
from explorer.fields.storage import Storage, runnable_layout
from explorer.fields.struct_fields import StructField
from explorer.language import MatrixType, Shape, StructType, value_type
from explorer.language.scope import host, in_kernel, scalar_type
from explorer.runtime.naming import assigned_name
from explorer.trees import AXES, Node, Tree


class Layout(Enum):
    """Whether the components of a field share cells (AOS) or have an array each (SOA)."""

    AOS = 1
    SOA = 2


def field(
    dtype: Any,
    shape: Any = None,
    order: str | None = None,
    name: str = "",
    offset: Any = None,
    needs_grad: bool = False,
    needs_dual: bool = False,
    layout: Layout = Layout.AOS,
) -> Any:
    """Declare a field of any value type. Without a `shape`, it waits to be placed in a tree.

    `order` names the axes from the outermost in, `offset` is the lowest index, and `name` is taken
    from the variable if it is left out. A `TensorSpec` gives the type, the shape and the name.
    """
    if in_kernel():
        raise TreeError("a kernel cannot declare a field", help="declare it before the kernel runs")
    if not isinstance(name, str) or not isinstance(layout, Layout):
        raise TreeError("`name` is text, and `layout` is `ex.Layout.AOS` or `ex.Layout.SOA`")
    if hasattr(dtype, "__tensor__"):
        if shape is not None:
            raise TreeError("a tensor spec has its own shape", help="leave out `shape`")
        dtype, shape, own_name = dtype.__tensor__()
        # A dot in a field's name would make it a member of a struct.
        name = name or own_name.replace(".", "_")
    family = Family(name or assigned_name())
    made = _of_type(value_type(dtype), family, "")
    scalars = made._scalars()
    kind, is_soa = (type(made).__name__, len(scalars)), layout is Layout.SOA
    if shape is None:
        if offset is not None or order is not None:
            raise KernelSyntaxError(
                "`offset` and `order` need a `shape`", help="or pass `offset` to `place`"
            )
        family.declared = origins.declaration(kind, (), None, None, is_soa)
        return made

    chain = _chain(as_tuple(shape, 1), order)
    rank = sum(len(node.axes) for node in chain)
    if offset is not None and len(as_tuple(offset, 1)) != rank:
        raise KernelSyntaxError(
            f"the field has {counted(rank, 'axis', 'axes')}, so `offset` cannot be {offset!r}",
            help="give the lowest index of each axis",
        )
    check_placing(chain, scalars, offset)
    apart = list(made._members.values()) if isinstance(made, StructField) else scalars
    for part in apart if is_soa else [made]:
        parent: Any = root
        for node in chain:
            parent = parent._add(node)
        parent.place(part, offset=offset)
    family.declared = origins.declaration(kind, parent._declared_shape, shape, order, is_soa)
    return made


def _chain(shape: Shape, order: str | None) -> list[Node]:
    """The dense nodes that `shape=` and `order=` stand for, outermost first."""
    if len(shape) > len(AXES):
        raise TreeError(f"a field has at most {len(AXES)} axes, not {len(shape)}")
    letters = AXES[: len(shape)]
    whole = Node("dense", letters, shape)
    if order is None or order == letters == "":
        return [whole]
    if not isinstance(order, str) or sorted(order) != list(letters):
        raise KernelSyntaxError(
            f"the field has {counted(len(shape), 'axis', 'axes')}, so `order` cannot be {order!r}",
            help=f'write each letter of "{letters}" once, the outermost first',
        )
    return [Node("dense", axis, (whole.shape[letters.index(axis)],)) for axis in order]


def _of_type(type: Any, family: Family, member: str) -> Field:
    if isinstance(type, StructType):
        if not type.members:
            raise TreeError("a field of structs needs at least one member")
        members = {k: _of_type(t, family, f"{member}.{k}") for k, t in type.value_members().items()}
        return StructField(members, type, member.count("."))
    if isinstance(type, MatrixType):
        type.need_closed()
        count = range(math.prod(type.shape))
        return MatrixField(
            [Leaf(family, type.dtype, member, n, type.shape) for n in count], type.shape
        )
    return ScalarField(Leaf(family, scalar_type(type), member, 0, ()))


def _matrix_field(dtype: Any, element_shape: Shape, *args: Any, **kwargs: Any) -> Any:
    return field(MatrixType(element_shape, dtype), *args, **kwargs)


def _struct_field(
    members: Mapping[str, Any], methods: Mapping[str, Any], shape: Any = None, **kwargs: Any
) -> Any:
    return field(StructType(members, methods), shape, **kwargs)


host.make_field, host.make_struct_field = _matrix_field, _struct_field
host.make_field_of_type = field


def fields_of(tree: Tree) -> dict[str, Field]:
    """New zeroed fields in a storage of their own that has exactly this tree, by name."""
    groups: dict[str, list[Leaf]] = {}
    for leaf in leaves_in(Storage(runnable_layout(tree))).values():
        groups.setdefault(leaf.field_name, []).append(leaf)
    flat: dict[str, Field] = {}
    for name, group in groups.items():
        shape = group[0].of_shape
        if shape and len(group) == math.prod(shape) and len({leaf.dtype for leaf in group}) == 1:
            flat[name] = MatrixField(sorted(group, key=lambda leaf: leaf.component), shape)
        else:
            flat |= {leaf.name: ScalarField(leaf) for leaf in group}
    return _gathered([(name.split("."), each) for name, each in flat.items()], 0)


def _gathered(named: Sequence[tuple[list[str], Field]], depth: int) -> dict[str, Field]:
    """Fields named "s.a" and "s.b" become the members of a struct field "s"."""
    groups: dict[str, list[tuple[list[str], Field]]] = {}
    for path, each in named:
        groups.setdefault(path[depth], []).append((path, each))
    found: dict[str, Field] = {}
    for name, group in groups.items():
        if any(len(path) == depth + 1 for path, _ in group):
            found |= {".".join(path[depth:]): each for path, each in group}
        else:
            members = _gathered(group, depth + 1)
            type = StructType({key: _element_type(member) for key, member in members.items()})
            found[name] = StructField(members, type, depth)
    return found


def _element_type(member: Any) -> Any:
    if isinstance(member, StructField):
        return member._type
    return MatrixType(member.element_shape, member.dtype) if member.element_shape else member.dtype
