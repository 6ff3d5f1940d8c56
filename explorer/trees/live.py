"""Read the tree of a running Taichi or Quadrants program, without importing either.

Their nodes tell nearly everything. A dynamic node's chunk size and a packed word's width are the
exceptions, and reading a tree that has one gives a warning.
"""

from __future__ import annotations

import itertools
import re
import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

from explorer.errors import TreeError
from explorer.trees.checks import check_size
from explorer.trees.nodes import AXES, PACKED_KINDS, WORD_BITS, Node, Place
from explorer.typeir import Quant, Scalar, scalar_named

_FIXED = re.compile(r"qfx\(d=q([iu])(\d+) c=\w+ s=([-+.\de]+)\)")
_FLOAT = re.compile(r"qfl\(d=q([iu])(\d+) e=qu(\d+) c=\w+\)")


def is_foreign(thing: object) -> bool:
    """Whether an object's class, or one that it derives from, is Taichi's or Quadrants'."""
    packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return bool(packages & {"taichi", "quadrants"})


def read(thing: Any) -> Node:
    """The whole tree that a foreign field, node, root or builder belongs to."""
    root = _handle(thing)
    while root.parent is not None:
        root = root.parent
    if not root.get_num_ch():
        raise TreeError(
            "this root holds no fields",
            help="Taichi starts a new `root` when its fields are first used; pass a field instead",
        )
    reader = _Reader()
    node = reader.node(root, {}, 0)
    for message in dict.fromkeys(reader.unknowns):
        warnings.warn(message, stacklevel=3)
    assert isinstance(node, Node)
    named = iter(_name_places(reader.places, thing))
    return node.with_places(lambda _: next(named))


def _handle(thing: Any) -> Any:
    try:
        handle = getattr(getattr(thing, "snode", thing), "ptr", None)
    except (AttributeError, RuntimeError):
        handle = None
    if not hasattr(handle, "get_num_ch"):
        raise TreeError(
            f"this `{type(thing).__name__}` is not in a field tree",
            help="give a field that has been placed, a node, `root` or a `FieldsBuilder`",
        )
    return handle


class _Reader:
    def __init__(self) -> None:
        self.count = itertools.count(1)
        self.places: list[tuple[Place, tuple[int, ...]]] = []
        self.unknowns: list[str] = []

    def node(self, handle: Any, above: dict[str, int], depth: int) -> Node | Place:
        check_size(next(self.count), depth)
        kind = handle.type.name
        positions = handle.get_physical_index_position()[: handle.num_active_indices()]
        extents = {AXES[at]: handle.get_shape_along_axis(k) for k, at in enumerate(positions)}
        if kind == "place":
            place = Place(handle.name() or "tmp0", _dtype(handle), tuple(handle.offset))
            self.places.append((place, tuple(extents.values())))
            return place
        # Taichi gives extents from the root down, so a node's own are what it multiplies them by.
        own = {a: n // above.get(a, 1) for a, n in sorted(extents.items()) if n != above.get(a)}
        children = tuple([self.node(child, extents, depth + 1) for child in _children(handle)])
        if kind == "dynamic":
            self.unknowns.append("chunk sizes cannot be read; each is shown as the list's extent")
        bits = self.word_bits(handle) if kind in PACKED_KINDS else None
        implicit = kind == "dense" and depth == 1 and not own and len(children) == 1
        return Node(kind, "".join(own), tuple(own.values()), children, None, implicit, bits)

    def word_bits(self, handle: Any) -> int:
        """The widest word that fits between this node's offset and whatever comes next."""
        cell_size, offset = handle.parent.cell_size_bytes, handle.offset_bytes_in_parent_cell
        if not cell_size:
            raise TreeError(
                "the width of a packed word cannot be read before its tree is materialised",
                help="use one of its fields, or call `finalize()` on its builder, first",
            )
        self.unknowns.append("a packed word's width cannot be read; it includes padding after it")
        starts = [child.offset_bytes_in_parent_cell for child in _children(handle.parent)]
        room = min([start for start in starts if start > offset], default=cell_size) - offset
        return max(b for b in WORD_BITS if b <= 8 * room and not (offset | cell_size) % (b // 8))


def _children(handle: Any) -> list[Any]:
    return [handle.get_ch(position) for position in range(handle.get_num_ch())]


def _dtype(handle: Any) -> Scalar:
    name = handle.data_type().to_string()
    if match := _FIXED.fullmatch(name):
        return Quant(int(match[2]), match[1] == "i", scale=float(match[3]))
    if match := _FLOAT.fullmatch(name):
        return Quant(int(match[2]) + int(match[3]), match[1] == "i", exponent=int(match[3]))
    if (dtype := scalar_named(name)) is None:
        raise TreeError(f"field `{handle.name()}` has the unknown type `{name}`")
    return dtype


def _name_places(places: list[tuple[Place, tuple[int, ...]]], thing: Any) -> list[Place]:
    """Alike places that share a name are one vector's components; "tmp7" is no name at all."""
    sizes = Counter(places)
    seen: Counter[tuple[Place, tuple[int, ...]]] = Counter()
    unnamed = itertools.count()
    taken: set[str] = set()
    named = []
    for entry in places:
        place, size = entry[0], sizes[entry]
        if re.fullmatch(r"tmp\d+", place.name):
            place = replace(place, name=f"field{next(unnamed)}")
        elif size > 1:
            shape: tuple[int, ...] = (size,)
            if getattr(thing, "ndim", None) == 2 and _handle(thing).name() == place.name:
                shape = (thing.n, thing.m) if thing.n * thing.m == size else shape
            name = f"{place.name}_{seen[entry]}"
            place = Place(name, place.dtype, place.offset, place.name, seen[entry], shape)
            seen[entry] += 1
        while place.name in taken:
            place = Place(place.name + "_", place.dtype, place.offset)
        taken.add(place.name)
        named.append(place)
    return named
