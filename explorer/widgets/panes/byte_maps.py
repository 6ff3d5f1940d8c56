"""The layout as maps of its bytes, with the selected element or byte marked."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from explorer.errors import ArgumentError
from explorer.layouts import (
    CACHE_LINE,
    Allocation,
    BaseLayout,
    TreeLayout,
    element_name,
    location_in,
    node_key,
    spans,
    tree_in,
)
from explorer.views import byte_maps, layout_views
from explorer.views.drawing import Content, Figure, Group, Markup, Palette, markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane
from explorer.widgets.picking import Block, has_byte, pick, picked

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench


class Mark(NamedTuple):
    """The selected element or byte, to be marked in a map. What holds it is at `start`."""

    key: str
    start: int
    offset: int
    block: Allocation | None
    name: str


class BytesPane(Pane["Workbench"]):
    name, title, area = "bytes", "Bytes", "layout"
    follows: ClassVar[tuple[str, ...]] = ("tree", "element")

    def __init__(self, board: Workbench) -> None:
        super().__init__(board)
        # Where folds have been opened in the map of each block, and at "" of the root's buffer.
        self.opened: dict[str, set[int]] = defaultdict(set)
        self.shows_byte, self.heap = False, 0

    def notice(self, topic: str) -> None:
        if topic == "tree":
            self.opened.clear()
        elif topic == "selection" and (self.shows_byte or has_byte(self.board.selection)):
            self.board.redraw(self)
        elif topic == "values" and self.heap != self.board.experiment.data.heap:
            self.board.redraw(self)  # The headline has it.

    def render(self) -> Markup:
        layout, self.heap = self.board.laid_out(), self.board.experiment.data.heap
        self.shows_byte = has_byte(self.board.selection)
        if not layout.size and not self.board.shows_struct:
            return controls.empty("The bytes appear here once the tree has a field.")
        return self.about(layout, self.board.palette)

    def about(self, layout: BaseLayout, palette: Palette) -> Markup:
        maps = list(layout_views.figures(layout, palette, False, self.opened[""]))
        mark = self.mark(layout)
        in_root = mark if mark and not mark.block else None
        root = captioned(with_line(maps, layout, in_root, palette), in_root)
        inside = self.block_figures(layout, palette, mark)
        shown = (inside, root) if mark and mark.block else (root, inside)
        hint = controls.quiet("Click a byte to see what it holds, or a fold to open it.")
        return self.bar(hint) + controls.scrolling(
            markup.heading(layout_views.title(layout), layout_views.totals(layout)),
            tag("div", shown, class_="ex-maps"),
        )

    def bar(self, *lead: Content) -> Markup:
        byte = controls.labelled("byte", controls.text_box("Go to a byte", "byte", "", 7))
        return controls.bar(lead, controls.SPRING, byte)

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

    def mark(self, layout: BaseLayout) -> Mark | None:
        selection, tree = self.board.selection, tree_in(layout)
        if byte := picked(layout, selection):
            key = node_key(layout, byte.span.region.key)
            drawn = spans(byte.within.region, byte.span.start, byte.span.end, lambda r: not r.whole)
            start = next(drawn).start // 8
            return Mark(key, start, byte.offset, byte.block, f"byte {byte.offset:,}")
        if tree is None or selection.place not in tree.places or selection.at is None:
            return None
        found = location_in(layout, selection.place, selection.at)
        name = element_name(tree.places[selection.place], selection.at)
        key = found.steps[-1].site.key
        return Mark(key, found.offset, found.offset, found.block, f"`{name}`")

    def block_figures(
        self, layout: BaseLayout, palette: Palette, mark: Mark | None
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

    def _block_figure(self, block: Block, palette: Palette, mark: Mark | None) -> Markup:
        site, cells = block.allocation
        figure = byte_maps.summary_map(block, palette, opened=self.opened[site.key])
        caption = f"The first {block.region.label} of `{site.label}`"
        mark = mark if mark and mark.block == block.allocation else None
        if mark:
            figure = figure if _box(figure, mark) else _line(block, mark, palette)
            caption = f"In the {block.region.label} that holds {mark.name}"
        where = {"data_block": site.key, "data_cells": json.dumps(cells)}
        return captioned([(caption, figure)], mark, **where)[0]


def with_line(
    figures: list[tuple[str, Figure]], layout: BaseLayout, mark: Mark | None, palette: Palette
) -> list[tuple[str, Figure]]:
    """The figures, after one of the marked cache line if none of them has it."""
    if mark is None or any(_box(figure, mark) for _, figure in figures):
        return figures
    return [(f"The cache line of {mark.name}", _line(layout, mark, palette)), *figures]


def captioned(
    figures: Sequence[tuple[str, Figure]], mark: Mark | None, **data: str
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


def _marked(figure: Figure, mark: Mark | None) -> Figure:
    box = _box(figure, mark) if mark else None
    return figure.with_groups(lambda group: group._replace(is_chosen=group is box))


def _box(figure: Figure, mark: Mark) -> Group | None:
    """The box that has what is marked. A gap or a table may be cut into one for each row."""
    boxes = [g for g in figure.groups if g.key == mark.key and g.offset is not None]
    reach = range(max(mark.start, mark.offset - byte_maps.WIDEST_ROW + 1), mark.offset + 1)
    return next((box for box in reversed(boxes) if box.offset in reach), None)


def _line(layout: BaseLayout, mark: Mark, palette: Palette) -> Figure:
    start = mark.offset // CACHE_LINE * CACHE_LINE
    return byte_maps.byte_map(layout, start, min(start + CACHE_LINE, layout.size), palette)
