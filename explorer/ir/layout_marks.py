"""A short mark for where a field lies, by which lowered IR says what layout it was made for."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence

from explorer.layouts import TreeLayout


def layout_mark(layouts: Sequence[TreeLayout], places: Iterable[tuple[int, int]]) -> str:
    """A checksum of all that decides the addresses of these places, each a tree and a site id."""
    facts: list[object] = []
    for tree, site in places:
        layout = layouts[tree]
        facts += [tree, site]
        for step in layout.tree.sites[site].path:
            at, node = layout[step], step.node
            facts += [step.kind, node.axes, node.shape, at.offset, at.cell_size, at.first_bit]
    return f"{zlib.crc32(repr(facts).encode()):08x}"
