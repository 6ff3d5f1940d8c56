"""A field tree as type IR, the way Taichi's compiler translates it.

Masks, locks and list lengths are absent, and a dynamic node is an array of its full extent.
"""

from __future__ import annotations

from explorer.trees.nodes import Place
from explorer.trees.sites import Site
from explorer.typeir import SCALARS, Array, Entry, Member, Pointer, Struct, Type


def entries(root: Site) -> list[Entry]:
    """The lines of the tree's block: children first, in declaration order."""
    lines: list[Entry] = []
    _translate(root, lines)
    return lines


def _translate(site: Site, lines: list[Entry]) -> int:
    """Append the types of one container, and return the line of the last."""

    def add(type: Type, *operands: int) -> int:
        lines.append(Entry(type, operands, (site.label,), (site.key,)))
        return len(lines) - 1

    node = site.node
    if isinstance(node, Place):
        return add(SCALARS["i32"] if node.dtype.bits == 1 else node.dtype)
    if node.bits:
        return add(SCALARS[f"u{node.bits}"])
    operands = [_translate(child, lines) for child in site.children]
    members = zip(member_names(site), operands, strict=True)
    line = add(Struct(tuple(Member(name, lines[at].type) for name, at in members)), *operands)
    if node.kind == "pointer":
        line = add(Pointer(lines[line].type), line)
    if node.cells > 1:
        line = add(Array(lines[line].type, node.cells), line)
    return line


def member_names(site: Site) -> list[str]:
    """A place keeps its name; a container is named by its kind and number, as in "dense3"."""
    taken = {child.label for child in site.children if child.kind == "place"}
    names = []
    for child in site.children:
        name = child.label if child.kind == "place" else f"{child.kind}{child.id}"
        while child.kind != "place" and name in taken:
            name += "_"
        names.append(name)
    return names
