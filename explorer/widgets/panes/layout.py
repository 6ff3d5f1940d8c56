"""The layout as a table, under the maps that say most about it, and beside any pinned one."""

from __future__ import annotations

from explorer.errors import counted
from explorer.layouts import BaseLayout, diff, tree_in
from explorer.views import byte_maps, changes_table, layout_views
from explorer.views.drawing import Markup, Palette, markup, tag
from explorer.widgets import controls
from explorer.widgets.panes.byte_maps import BytesPane, captioned, with_line


class LayoutPane(BytesPane):
    name, title, follows = "layout", "Layout", ("tree", "pin", "element")

    def about(self, layout: BaseLayout, palette: Palette) -> Markup:
        table = layout_views.layout_table(layout, palette, with_padding=True)
        finder = tag(
            "input",
            type="search",
            data_filter="layout",
            placeholder="Find a field",
            aria_label="Find a field",
            spellcheck="false",
        )
        found = tag("span", class_="ex-quiet", data_found="layout", role="status")
        # A box with a new name starts at its top, which is where a comparison is.
        name = f"against {id(layout)}" if self.board.pinned else None
        return self.bar(finder, found) + controls.scrolling(
            markup.heading(layout_views.title(layout), layout_views.totals(layout)),
            markup.warnings(layout.warnings),
            tag("div", self._against_pinned(layout), self._maps(layout, palette), class_="ex-maps"),
            table.to_live("layout"),
            map(markup.caption, layout_views.notes(layout)),
            data_id=name,
        )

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

    def _maps(self, layout: BaseLayout, palette: Palette) -> list[Markup]:
        """Those that go above the table. The Bytes pane has them all."""
        mark = self.mark(layout)
        # The values that matter may be in blocks, with only their addresses in the root's buffer.
        if (mark and mark.block) or not layout.payload:
            if inside := self.block_figures(layout, palette, mark):
                return inside
        figures = layout_views.figures(layout, palette, False, self.opened[""])
        band = [next(figures)] if layout.size > byte_maps.MAX_UNFOLDED else []
        # Most of a large layout's bytes are folded, so a long table says more than they do.
        grids = [] if band and len(layout.rows) > layout_views.SHORT_TABLE else list(figures)
        tree = tree_in(layout)
        if grids and tree and len(tree.root.children) == 1:
            band = []  # A band of one branch says little.
        return [*captioned(band, None), *captioned(with_line(grids, layout, mark, palette), mark)]
