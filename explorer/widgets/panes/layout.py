"""The layout as byte maps and a table, beside the pinned one if there is one."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from explorer.errors import counted
from explorer.layouts import (
    CACHE_LINE,
    Allocation,
    BaseLayout,
    Location,
    Span,
    TreeLayout,
    diff,
    indexed,
)
from explorer.views import byte_maps, diff_table, layout_views
from explorer.views.drawing import Figure, Markup, Palette, Table, markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401


class LayoutPane(Pane["Workbench"]):
    name, title, area, follows = "layout", "Layout", "layout", ("tree", "pin", "element")

    def render(self) -> Markup:
        layout, palette = self.board.laid_out(), self.board.palette
        if not layout.size and not self.board.shows_struct:
            return controls.empty("The bytes appear here once the tree has a field.")
        above, below = self._figures(layout, palette)
        return controls.scrolling(
            markup.heading(layout_views.title(layout), layout_views.totals(layout)),
            markup.warnings(layout.warnings),
            self._against_pinned(layout),
            above,
            self._table(layout_views.layout_table(layout, palette)),
            map(markup.caption, layout_views.notes(layout)),
            below,
        )

    def _key(self, key: str) -> str:
        """A key as the other panes have it. Rules for types know a tree's nodes as members."""
        members = re.match(r"m((?:\.\d+)*)", key)
        if self.board.shows_struct or not members:
            return key
        site = self.board.tree.sites[0]
        for position in map(int, members[1].split(".")[1:]):
            site = site.children[position] if position < len(site.children) else site
        return site.key + key[members.end() :]

    def _rekeyed(self, figure: Figure) -> Figure:
        return figure.with_groups(lambda group: group._replace(key=self._key(group.key or "")))

    def _table(self, table: Table) -> Markup:
        rows = [row._replace(key=self._key(row.key)) for row in table.rows]
        return table._replace(rows=rows).to_html()

    def _against_pinned(self, layout: BaseLayout) -> Markup:
        pinned = self.board.pinned
        if pinned is None:
            return tag("div")  # A stand-in, so that what follows keeps its place.
        both, palette = [layout, pinned], Palette(layout, pinned)
        titles = [
            f"{word}: {counted(each.size, 'byte')} under {each.rules}"
            for word, each in zip(("now", "pinned"), both, strict=True)
        ]
        # The pinned layout's keys are those of another tree, so the bands are not linked.
        bands = byte_maps.band_map(both, palette, titles=titles)
        svg = bands.with_groups(lambda group: group._replace(key=None)).to_svg()
        table = self._table(diff_table(diff(*both), ["now", "pinned"], palette))
        return tag("div", controls.figure(svg, "comparison"), table, class_="ex-pinned")

    def _figures(self, layout: BaseLayout, palette: Palette) -> tuple[list[Markup], list[Markup]]:
        """The maps that go above the table, and those that go below it."""
        whole = list(layout_views.figures(layout, palette, with_blocks=False))
        if not isinstance(layout, TreeLayout):
            return [_captioned(text, self._rekeyed(figure)) for text, figure in whole], []
        _, place, at = self.board.selection
        found = layout.locate(place, at) if place in layout.tree.places and at is not None else None
        blocks = [
            Allocation(site, (0,) * len(site.path))
            for site in layout.tree.sites
            if site.key in layout.blocks and any(each.kind != "pointer" for each in site.children)
        ]
        if found and found.block:
            blocks = [found.block, *(each for each in blocks if each.site is not found.block.site)]
        shown = blocks[: layout_views.MAX_BLOCKS]
        inside = [_block_figure(_Block(layout, each), palette, found) for each in shown]
        in_root = found if found and not found.block else None
        if blocks and (not layout.payload or (found and found.block)):
            # The values that matter are in the blocks, and the root's buffer has their addresses.
            top, above = [], inside
            below = [markup.caption("The root's buffer"), *(_captioned(*each) for each in whole)]
        else:
            # A band of one branch says little, so it gives way to the table.
            bands = 1 if len(whole) > 1 and len(layout.tree.root.children) == 1 else 0
            top, above = whole[bands:], []
            below = [*(_captioned(*each) for each in whole[:bands]), *inside]
        if in_root and not any(_shows(figure, in_root) for _, figure in top):
            caption = f"The cache line of `{indexed(place, in_root.index)}`"
            top.insert(0, (caption, _cache_line(layout, in_root, palette)))
        return [*(_captioned(text, figure, in_root) for text, figure in top), *above], below


class _Block(BaseLayout):
    """One block or chunk as a layout by itself, so that its maps name its own elements."""

    def __init__(self, layout: TreeLayout, allocation: Allocation) -> None:
        self.layout, self.allocation = layout, allocation
        self.region = layout.blocks[allocation.site.key]

    @property
    def size(self) -> int:
        return self.region.length // 8

    def identify(self, span: Span) -> tuple[str, tuple[int, ...], str]:
        if span.region.kind != "field":
            return span.region.label, (), span.region.label or "padding"
        found = self.layout.at(*divmod(span.start, 8), self.allocation)
        return found.name, found.index, found.text


def _captioned(caption: str, figure: Figure, found: Location | None = None, **data: str) -> Markup:
    """A byte map under its caption, with the box of the element that was `found` marked."""
    if found:
        box = _box_of(found)
        figure = figure.with_groups(lambda g: g._replace(is_chosen=(g.key, g.offset) == box))
    framed = controls.figure(figure.to_svg(), "byte map", False, **data)
    return tag("div", markup.caption(caption), framed)


def _box_of(found: Location) -> tuple[str, int]:
    return found.steps[-1].site.key, found.offset


def _shows(figure: Figure, found: Location) -> bool:
    return any((group.key, group.offset) == _box_of(found) for group in figure.groups)


def _cache_line(layout: BaseLayout, found: Location, palette: Palette) -> Figure:
    start = found.cache_line * CACHE_LINE
    return byte_maps.byte_map(layout, start, min(start + CACHE_LINE, layout.size), palette)


def _block_figure(block: _Block, palette: Palette, found: Location | None) -> Markup:
    site, cells = block.allocation
    figure = byte_maps.summary_map(block, palette)
    caption = f"The first {block.region.label} of `{site.label}`"
    found = found if found and found.block == block.allocation else None
    if found:
        figure = figure if _shows(figure, found) else _cache_line(block, found, palette)
        caption = f"In the {block.region.label} that holds `{indexed(found.field, found.index)}`"
    return _captioned(caption, figure, found, data_block=site.key, data_cells=json.dumps(cells))
