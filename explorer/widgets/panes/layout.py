"""The layout as byte maps and a table, beside the pinned one if there is one."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from explorer.errors import counted
from explorer.layouts import BaseLayout, Location, TreeLayout, diff
from explorer.layouts.addresses import Allocation, indexed
from explorer.layouts.regions import Span
from explorer.layouts.rows import CACHE_LINE
from explorer.trees import Site
from explorer.views.data import byte_maps, layout_views
from explorer.views.data.diff_views import diff_table
from explorer.views.drawing import Palette, markup
from explorer.widgets import controls
from explorer.widgets.pane import Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401


class LayoutPane(Pane["Workbench"]):
    name, title, area, follows = "layout", "Layout", "layout", ("tree", "pin", "element")

    def render(self) -> str:
        layout, palette = self.board.laid_out(), self.board.palette
        if not layout.size and not self.board.shows_struct:
            return controls.empty("The bytes appear here once the tree has a field.")
        above, below = self._figures(layout, palette)
        html = controls.scrolling(
            markup.heading(layout_views.title(layout), layout_views.totals(layout)),
            markup.warnings(layout.warnings),
            self._against_pinned(layout),
            *above,
            layout_views.layout_table(layout, palette).to_html(),
            *map(markup.caption, layout_views.notes(layout)),
            *below,
        )
        if self.board.shows_struct:
            return html
        # Rules for types know a tree's nodes as members. Give them the keys that other panes use.
        root = self.board.tree.sites[0]
        return re.sub(r'data-k="m((?:\.\d+)*)', lambda m: f'data-k="{_site_key(root, m[1])}', html)

    def _against_pinned(self, layout: BaseLayout) -> str:
        pinned = self.board.pinned
        if pinned is None:
            return "<div></div>"  # A stand-in, so that what follows keeps its place.
        both, palette = [layout, pinned], Palette(layout, pinned)
        titles = [
            f"{word}: {counted(each.size, 'byte')} under {each.rules}"
            for word, each in zip(("now", "pinned"), both, strict=True)
        ]
        # The pinned layout's keys are those of another tree, so the bands are not linked.
        bands = re.sub(r' data-k="[^"]*"', "", byte_maps.bands_svg(both, palette, titles=titles))
        table = diff_table(diff(*both), ["now", "pinned"], palette).to_html()
        return f'<div class="ex-pinned">{controls.figure(bands, "comparison")}{table}</div>'

    def _figures(self, layout: BaseLayout, palette: Palette) -> tuple[list[str], list[str]]:
        """The maps that go above the table, and those that go below it."""
        figures = layout_views.figures(layout, palette, with_blocks=False)
        whole = [_figure(svg, text) for text, svg in figures]
        if not isinstance(layout, TreeLayout):
            return whole, []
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
        in_blocks = bool(blocks) and (not layout.payload or bool(found and found.block))
        if in_blocks:
            # The values that matter are in the blocks, and the root's buffer has their addresses.
            above, below = inside, [markup.caption("The root's buffer"), *whole]
        else:
            # A band of one branch says little, so it gives way to the table.
            skip = len(whole) > 1 and len(layout.tree.root.children) == 1
            above, below = whole[skip:], whole[:skip] + inside
        if found and not found.block:
            if in_blocks or not any(_box_of(found) in each for each in above):
                caption = f"The cache line of `{indexed(place, found.index)}`"
                line = _figure(_cache_line(layout, found, palette), caption)
                return [_marked(line, found), *above], below
            above = [_marked(each, found) for each in above]
        return above, below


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


def _figure(svg: str, caption: str = "", **data: str) -> str:
    return f"<div>{markup.caption(caption)}{controls.figure(svg, 'byte map', False, **data)}</div>"


def _box_of(found: Location) -> str:
    return f'data-k="{found.steps[-1].site.key}" data-offset="{found.offset}"'


def _marked(html: str, found: Location) -> str:
    return html.replace(_box_of(found), f'{_box_of(found)} class="ex-chosen"')


def _cache_line(layout: BaseLayout, found: Location, palette: Palette) -> str:
    start = found.cache_line * CACHE_LINE
    return byte_maps.byte_map_svg(layout, start, min(start + CACHE_LINE, layout.size), palette)


def _block_figure(block: _Block, palette: Palette, found: Location | None) -> str:
    site, cells = block.allocation
    svg = byte_maps.summary_svg(block, palette)
    caption = f"The first {block.region.label} of `{site.label}`"
    if found and found.block == block.allocation:
        svg = _marked(svg if _box_of(found) in svg else _cache_line(block, found, palette), found)
        caption = f"In the {block.region.label} that holds `{indexed(found.field, found.index)}`"
    return _figure(svg, caption, block=site.key, cells=json.dumps(cells))


def _site_key(root: Site, members: str) -> str:
    site = root
    for position in map(int, filter(None, members.split("."))):
        site = site.children[position] if position < len(site.children) else site
    return site.key
