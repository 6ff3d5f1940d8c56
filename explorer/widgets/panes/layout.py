"""The layout as byte maps and a table, beside the pinned one if there is one."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from explorer.errors import ArgumentError, counted
from explorer.layouts import (
    CACHE_LINE,
    Allocation,
    BaseLayout,
    TreeLayout,
    diff,
    element_name,
    location_in,
    node_key,
    spans,
    tree_in,
)
from explorer.views import byte_maps, changes_table, layout_views
from explorer.views.drawing import Figure, Group, Markup, Palette, markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane
from explorer.widgets.picking import Block, has_byte, pick, picked

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench


class _Mark(NamedTuple):
    """The selected element or byte, to be marked in a map. What holds it is at `start`."""

    key: str
    start: int
    offset: int
    block: Allocation | None
    name: str


class LayoutPane(Pane["Workbench"]):
    name, title, area, follows = "layout", "Layout", "layout", ("tree", "pin", "element")

    def __init__(self, board: Workbench) -> None:
        super().__init__(board)
        # Where folds have been opened in the map of each block, and at "" of the root's buffer.
        self.opened: dict[str, set[int]] = defaultdict(set)
        self.shows_byte = False

    def notice(self, topic: str) -> None:
        if topic == "tree":
            self.opened.clear()
        elif topic == "selection" and (self.shows_byte or has_byte(self.board.selection)):
            self.board.redraw(self)

    def render(self) -> Markup:
        layout, palette = self.board.laid_out(), self.board.palette
        self.shows_byte = has_byte(self.board.selection)
        if not layout.size and not self.board.shows_struct:
            return controls.empty("The bytes appear here once the tree has a field.")
        table = layout_views.layout_table(layout, palette, with_padding=True)
        above, below = self._figures(layout, palette)
        finder = tag(
            "input",
            type="search",
            data_filter="layout",
            placeholder="Find a field",
            aria_label="Find a field",
            spellcheck="false",
        )
        byte = controls.labelled("byte", controls.text_box("Go to a byte", "byte", "", 7))
        found = tag("span", class_="ex-quiet", data_found="layout", role="status")
        # A box with a new name starts at its top, which is where a comparison is.
        name = f"against {id(layout)}" if self.board.pinned else None
        return controls.bar(finder, found, controls.SPRING, byte) + controls.scrolling(
            markup.heading(layout_views.title(layout), layout_views.totals(layout)),
            markup.warnings(layout.warnings),
            tag("div", self._against_pinned(layout), above, class_="ex-maps"),
            table.to_live("layout"),
            map(markup.caption, layout_views.notes(layout)),
            tag("div", below, class_="ex-maps"),
            data_id=name,
        )

    def on_byte(self, value: str) -> None:
        if not value.strip():
            return
        try:
            text = value.replace(",", "").strip().lower()
            offset = int(text, 16 if text.startswith("0x") else 10)
        except ValueError:
            raise ArgumentError(
                f"`{value[:40]}` is not a byte's offset", help="write 1024 or 0x400"
            ) from None
        self.board.select(pick(self.board.laid_out(), offset))

    def on_unfold(self, offset: int, block: str = "") -> None:
        self.opened[block].add(offset)

    def _against_pinned(self, layout: BaseLayout) -> Markup:
        pinned = self.board.pinned
        if pinned is None:
            return tag("div")  # A stand-in, so that what follows keeps its place.
        both, palette = [pinned, layout], Palette(layout, pinned)
        titles = [
            f"{word}: {counted(each.size, 'byte')} under {each.rules}"
            for word, each in zip(("pinned", "now"), both, strict=True)
        ]
        # The pinned layout's keys are those of another tree, so the bands are not linked.
        bands = byte_maps.band_map(both, palette, titles=titles)
        bands = bands.with_groups(lambda group: group._replace(key=None))
        table = changes_table(diff(*both), palette).to_live("changes")
        return tag("div", controls.picture(bands, "comparison"), table, class_="ex-pinned")

    def _mark(self, layout: BaseLayout) -> _Mark | None:
        selection, tree = self.board.selection, tree_in(layout)
        if byte := picked(layout, selection):
            key = node_key(layout, byte.span.region.key)
            drawn = spans(byte.within.region, byte.span.start, byte.span.end, lambda r: not r.whole)
            start = next(drawn).start // 8
            return _Mark(key, start, byte.offset, byte.block, f"byte {byte.offset:,}")
        if tree is None or selection.place not in tree.places or selection.at is None:
            return None
        found = location_in(layout, selection.place, selection.at)
        name = element_name(tree.places[selection.place], selection.at)
        key = found.steps[-1].site.key
        return _Mark(key, found.offset, found.offset, found.block, f"`{name}`")

    def _figures(self, layout: BaseLayout, palette: Palette) -> tuple[list[Markup], list[Markup]]:
        """The maps that go above the table, and those that go below it."""
        whole = list(layout_views.figures(layout, palette, False, self.opened[""]))
        mark = self._mark(layout)
        in_root = mark if mark and not mark.block else None
        inside = self._block_figures(layout, palette, mark)
        band = whole[:1] if layout.size > byte_maps.MAX_UNFOLDED else []
        grids, tree = whole[len(band) :], tree_in(layout)
        top: list[tuple[str, Figure]]
        if inside and (not layout.payload or (mark and mark.block)):
            # The values that matter are in the blocks, and the root's buffer has their addresses.
            band, top, above = [], [], inside
            below = [markup.caption("The root's buffer"), *_captioned(whole, None)]
        elif band and len(layout.rows) > layout_views.SHORT_TABLE:
            # Most of a large layout's bytes are folded, so the table says more than they do.
            top, above, below = [], [], [*_captioned(grids, in_root), *inside]
        elif tree and len(tree.root.children) == 1:
            # A band of one branch says little, so it gives way to the table.
            band, top, above, below = [], grids, [], [*_captioned(band, None), *inside]
        else:
            top, above, below = grids, [], inside
        if in_root and not any(_box(figure, in_root) for _, figure in top):
            top.insert(0, (f"The cache line of {in_root.name}", _line(layout, in_root, palette)))
        return [*_captioned(band, None), *_captioned(top, in_root), *above], below

    def _block_figures(
        self, layout: BaseLayout, palette: Palette, mark: _Mark | None
    ) -> list[Markup]:
        """A map of the block that is marked, then of the first block of each other node."""
        if not isinstance(layout, TreeLayout):
            return []
        blocks = [
            Allocation(site, (0,) * len(site.path))
            for site in layout.tree.sites
            if site.key in layout.blocks and any(each.kind != "pointer" for each in site.children)
        ]
        if mark and mark.block:
            blocks = [mark.block, *(each for each in blocks if each.site is not mark.block.site)]
        maps = [self._block_figure(Block(layout, each), palette, mark) for each in blocks]
        return [markup.first_few(maps, "block", layout_views.MAX_BLOCKS)] if maps else []

    def _block_figure(self, block: Block, palette: Palette, mark: _Mark | None) -> Markup:
        site, cells = block.allocation
        figure = byte_maps.summary_map(block, palette, opened=self.opened[site.key])
        caption = f"The first {block.region.label} of `{site.label}`"
        mark = mark if mark and mark.block == block.allocation else None
        if mark:
            figure = figure if _box(figure, mark) else _line(block, mark, palette)
            caption = f"In the {block.region.label} that holds {mark.name}"
        where = {"data_block": site.key, "data_cells": json.dumps(cells)}
        return _captioned([(caption, figure)], mark, **where)[0]


def _captioned(
    figures: Sequence[tuple[str, Figure]], mark: _Mark | None, **data: str
) -> list[Markup]:
    """Byte maps under their captions, with a box round what is marked."""
    return [
        tag(
            "div",
            markup.caption(caption),
            controls.picture(_marked(figure, mark), "byte map", False, **data),
        )
        for caption, figure in figures
    ]


def _marked(figure: Figure, mark: _Mark | None) -> Figure:
    box = _box(figure, mark) if mark else None
    return figure.with_groups(lambda group: group._replace(is_chosen=group is box))


def _box(figure: Figure, mark: _Mark) -> Group | None:
    """The box that has what is marked. A gap or a table may be cut into one for each row."""
    boxes = [g for g in figure.groups if g.key == mark.key and g.offset is not None]
    reach = range(max(mark.start, mark.offset - byte_maps.WIDEST_ROW + 1), mark.offset + 1)
    return next((box for box in reversed(boxes) if box.offset in reach), None)


def _line(layout: BaseLayout, mark: _Mark, palette: Palette) -> Figure:
    start = mark.offset // CACHE_LINE * CACHE_LINE
    return byte_maps.byte_map(layout, start, min(start + CACHE_LINE, layout.size), palette)
