"""What is selected by picking a byte: the element that is there or, failing that, the byte."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from explorer.layouts import (
    Allocation,
    BaseLayout,
    Span,
    TreeLayout,
    element_in,
    node_key,
    span_at,
)
from explorer.widgets.selections import Selection

_PREFIX = "byte:"


class Block(BaseLayout):
    """One block or chunk as a layout by itself, so that its maps name its own elements."""

    def __init__(self, layout: TreeLayout, allocation: Allocation) -> None:
        self.layout, self.allocation, self.tree = layout, allocation, layout.tree
        self.region = layout.blocks[allocation.site.key]

    @property
    def size(self) -> int:
        return self.region.length // 8

    def identify(self, span: Span) -> tuple[str, tuple[int, ...], str]:
        if span.region.children or span.region.kind == "padding":
            return span.region.label, (), span.region.label or "padding"
        found = self.layout.at(*divmod(span.start, 8), self.allocation)
        return found.name, found.index, found.text


class Byte(NamedTuple):
    """A byte of a layout's buffer or of one `block`, and the `span` that is picked in it."""

    within: BaseLayout
    block: Allocation | None
    offset: int
    span: Span


def pick(
    layout: BaseLayout,
    offset: int,
    keys: Sequence[str] = (),
    block: str | None = None,
    cells: Sequence[int] | None = None,
) -> Selection:
    """The selection for a byte. Where bit-fields share it, `keys` say which of them is meant."""
    byte = _byte(layout, keys, offset, block, cells)
    if element := element_in(byte.within, byte.span):
        site, index = element
        return Selection((site.key,), site.label, index)
    where = json.dumps([layout.rules, offset, block, cells], separators=(",", ":"))
    return Selection((node_key(layout, byte.span.region.key), _PREFIX + where))


def has_byte(selection: Selection) -> bool:
    return any(key.startswith(_PREFIX) for key in selection.keys)


def picked(layout: BaseLayout, selection: Selection) -> Byte | None:
    """The byte that is selected, unless it was picked under other rules."""
    for key in selection.keys:
        if key.startswith(_PREFIX):
            rules, *where = json.loads(key.removeprefix(_PREFIX))
            return _byte(layout, selection.keys, *where) if rules == layout.rules else None
    return None


def _byte(
    layout: BaseLayout,
    keys: Sequence[str],
    offset: int,
    block: str | None,
    cells: Sequence[int] | None,
) -> Byte:
    within, allocation = layout, None
    if block and isinstance(layout, TreeLayout):
        site = layout.tree.sites[int(block[1:])]
        allocation = Allocation(site, tuple(cells or (0,) * len(site.path)))
        within = Block(layout, allocation)
    found = [span_at(within.region, offset, bit) for bit in range(8)]
    meant = (span for span in found if node_key(layout, span.region.key) in keys)
    return Byte(within, allocation, offset, next(meant, found[0]))
