"""The layout as byte maps and a table, beside the pinned one if there is one."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from explorer.errors import counted
from explorer.layouts import BaseLayout, TreeLayout, diff
from explorer.trees import Site
from explorer.views import byte_maps, layout_views, markup
from explorer.views.diff_views import diff_table
from explorer.views.palette import Palette
from explorer.widgets import controls
from explorer.widgets.pane import Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401

_AROUND = 64


class LayoutPane(Pane["Workbench"]):
    name, title, area, follows = "layout", "Layout", "layout", ("tree", "pin")
    _element: object = None

    def notice(self, topic: str) -> None:
        element = self.board.selection[1:]
        if topic == "selection" and element != self._element:
            self._element = element
            self.board.redraw(self)

    def render(self) -> str:
        layout, palette = self.board.laid_out(), self.board.palette
        if not layout.size and not self.board.shows_struct:
            return controls.empty("The bytes appear here once the tree has a field.")
        html = controls.scrolling(
            markup.heading(layout_views.title(layout), layout_views.totals(layout)),
            markup.warnings(layout.warnings),
            self._against_pinned(layout),
            *self._figures(layout, palette),
            layout_views.layout_table(layout, palette).to_html(),
            *map(markup.caption, layout_views.notes(layout)),
        )
        if self.board.shows_struct:
            return html
        # Rules for types know a tree's nodes as members. Give them the keys that other panes use.
        root = self.board.tree.sites[0]
        return re.sub(r'data-k="m((?:\.\d+)*)', lambda m: f'data-k="{_site_key(root, m[1])}', html)

    def _against_pinned(self, layout: BaseLayout) -> str:
        pinned = self.board.pinned
        if pinned is None:
            return "<div></div>"
        both, palette = [layout, pinned], Palette(layout, pinned)
        titles = [
            f"{word}: {counted(each.size, 'byte')} under {each.rules}"
            for word, each in zip(("now", "pinned"), both, strict=True)
        ]
        # The pinned layout's keys are those of another tree, so the bands are not linked.
        bands = re.sub(r' data-k="[^"]*"', "", byte_maps.bands_svg(both, palette, titles=titles))
        table = diff_table(diff(*both), ["now", "pinned"], palette).to_html()
        return f'<div class="ex-pinned">{controls.figure(bands, "comparison")}{table}</div>'

    def _figures(self, layout: BaseLayout, palette: Palette) -> list[str]:
        _, place, at = self.board.selection
        chosen, home = "", ""
        figures = list(layout_views.figures(layout, palette))
        found = None
        if isinstance(layout, TreeLayout) and place in layout.tree.places and at is not None:
            found = layout.locate(place, at)
            chosen = f'data-k="{layout.tree.places[place].key}" data-offset="{found.offset}"'
            home = found.block.site.key if found.block else ""

        parts, blocks = [], iter(layout.blocks if isinstance(layout, TreeLayout) else ())
        is_marked = False
        for text, svg in figures:
            block, cells = next(blocks, "") if text.startswith("The first") else "", None
            if found and found.block and block == home:
                # Every block has one shape, so this picture serves for the chosen element's.
                text = f"The block that holds {place}{list(at or ())}"
                cells = json.dumps(found.block.cells)
            if chosen and block == home and chosen in svg:
                svg, is_marked = svg.replace(chosen, f'{chosen} class="ex-chosen"'), True
            figure = controls.figure(svg, "byte map", block=block or None, cells=cells)
            parts.append(f"<div>{markup.caption(text) if text else ''}{figure}</div>")
        if found and not found.block and not is_marked:
            start = found.offset - found.offset % _AROUND
            svg = byte_maps.byte_map_svg(layout, start, min(start + _AROUND, layout.size), palette)
            svg = svg.replace(chosen, f'{chosen} class="ex-chosen"')
            caption = markup.caption(f"The cache line of {place}{list(at or ())}")
            parts.insert(0, f"<div>{caption}{controls.figure(svg, 'cache line')}</div>")
        return parts


def _site_key(root: Site, members: str) -> str:
    site = root
    for position in map(int, filter(None, members.split("."))):
        site = site.children[position] if position < len(site.children) else site
    return site.key
