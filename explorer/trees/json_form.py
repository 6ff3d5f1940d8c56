"""Trees to and from JSON. This is a stored format: what an old version wrote must still load."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Any

from explorer.errors import LayoutError, TreeError, did_you_mean
from explorer.trees.checks import MAX_NODES, check_size
from explorer.trees.nodes import Node, Place
from explorer.trees.sites import Site
from explorer.typeir import SCALARS, brief, parse_json, scalar_named

VERSION = 1


def write(site: Site, extra: Callable[[Site], dict[str, Any]] | None = None) -> dict[str, Any]:
    """A site and all below it as a dict. `extra` supplies further keys for each."""
    node = site.node
    obj: dict[str, Any] = {"kind": node.kind}
    if isinstance(node, Place):
        obj |= {"name": node.name, "dtype": node.dtype.name}
        if node.offset:
            obj["offset"] = list(node.offset)
        if node.field is not None:
            obj["field"] = node.field
        if node.element_shape:
            obj |= {"component": node.component, "element_shape": list(node.element_shape)}
        if node.borrows_exponent:
            obj["borrows_exponent"] = True
    else:
        if node.kind == "root":
            obj["version"] = VERSION
        elif node.kind != "bit_struct":
            obj |= {"axes": node.axes, "shape": list(node.shape)}
        options = {"chunk_size": node.chunk_size, "bits": node.bits, "implicit": node.implicit}
        obj |= {key: value for key, value in options.items() if value}
        obj["children"] = [write(child, extra) for child in site.children]
    return obj | extra(site) if extra else obj


def read(obj: Any) -> Node:
    """The root that a dict or JSON text describes."""
    if isinstance(obj, str | bytes):
        obj = parse_json(obj)
    if not isinstance(obj, dict) or obj.get("kind") != "root":
        raise TreeError('a tree in JSON is an object like {"kind": "root", "children": [...]}')
    version = obj.get("version", VERSION)
    if not isinstance(version, int | float):
        raise TreeError(f"the tree's `version` must be a number, not {brief(version)}")
    if version != VERSION:
        raise TreeError(
            f"the tree is stored in version {version!r} of the format; this reads {VERSION}",
            help="upgrade IR Explorer",
        )
    _check_size(obj)
    root = _read_node(obj, "root")
    children = [
        Node("dense", children=(child,), implicit=True) if isinstance(child, Place) else child
        for child in root.children
    ]
    return Node("root", children=tuple(children))


def _check_size(root: dict[str, Any]) -> None:
    """Count the nodes level by level, which is far quicker than building too many."""
    level, depth, nodes = [root], 0, 1
    while level := list(islice(chain.from_iterable(map(_children, level)), MAX_NODES)):
        depth, nodes = depth + 1, nodes + len(level)
        check_size(nodes, depth)


def _children(obj: Any) -> Sequence[Any]:
    listed = obj.get("children") if isinstance(obj, dict) else None
    return listed if isinstance(listed, list | tuple) else ()


def _read_node(obj: Any, where: str) -> Node | Place:
    if not isinstance(obj, dict) or not isinstance(obj.get("kind"), str):
        raise TreeError(f"{where} must be an object with a `kind`")
    listed = obj.get("children", [])
    if not isinstance(listed, list | tuple):
        raise TreeError(f"the `children` of {where} must be a list")
    children = [
        _read_node(child, f"{where}.children[{position}]") for position, child in enumerate(listed)
    ]
    try:
        if obj["kind"] == "place":
            if children:
                raise TreeError("a place cannot have children")
            return _read_place(obj)
        return Node(
            obj["kind"],
            obj.get("axes", ""),
            obj.get("shape", ()),
            tuple(children),
            obj.get("chunk_size"),
            obj.get("implicit") or False,
            obj.get("bits"),
        )
    except (TreeError, LayoutError) as error:
        raise TreeError(f"{error.message} (at {where})", help=error.help) from None


def _read_place(obj: dict[str, Any]) -> Place:
    name = obj.get("dtype")
    if not isinstance(name, str):
        raise TreeError('a place needs a `dtype`, such as "f32"')
    dtype = scalar_named(name)
    if dtype is None:
        raise TreeError(
            f"there is no scalar type `{name}`",
            help=did_you_mean(name, SCALARS) or f"the types are {', '.join(SCALARS)}",
        )
    return Place(
        obj.get("name", ""),
        dtype,
        obj.get("offset") or (),
        obj.get("field"),
        obj.get("component", 0),
        obj.get("element_shape", ()),
        obj.get("borrows_exponent", False),
    )
