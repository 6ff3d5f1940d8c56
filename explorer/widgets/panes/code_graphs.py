"""A kernel's data flow beside its control flow, each a page at a time.

When the control flow shows its dominators, words about the chosen block take the data flow's place.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.inspection import Compilation
from explorer.views import Listings, flow_views, ir_graphs
from explorer.views.drawing import Markup, tag
from explorer.widgets import controls
from explorer.widgets.panes.compiler import CompilerPane
from explorer.widgets.selections import Selection

DATA, CONTROL = "IR graph", "Control-flow graph"
VIEWS = (ir_graphs.INSTRUCTIONS, ir_graphs.DOMINATORS, ir_graphs.DOMINATOR_TREE)


class GraphsPane(CompilerPane):
    name, title = "graphs", "Graphs"

    def __init__(self, board: Any) -> None:
        super().__init__(board)
        self.stage = ""
        self.view = ir_graphs.INSTRUCTIONS
        self.block = ""  # The key of the chosen block. It stays when the selection has none.
        self.toggled: set[str] = set()
        self.shown = {DATA: 0, CONTROL: 0}
        self.pages: dict[str, Sequence[ir_graphs.Page]] = {}

    def notice(self, topic: str) -> None:
        if topic in self.follows:
            self.toggled, self.pages = set(), {}
        elif topic == "selection":
            if self._turn_to_selection() or self.view != ir_graphs.INSTRUCTIONS:
                self.board.redraw(self)

    def _turn_to_selection(self) -> bool:
        """Turn each graph to a page that has the selected line. Says whether any had to be."""
        before = dict(self.shown)
        for title, pages in self.pages.items():
            having = [n for n, page in enumerate(pages) if page.keys & {*self.board.selection.keys}]
            if having and self.shown[title] not in having:
                self.shown[title] = having[0]
        return self.shown != before

    def about(self, compilation: Compilation) -> Markup:
        listings = Listings(compilation)
        if self.view != ir_graphs.INSTRUCTIONS:
            return self._dominators(listings)
        changed = [stage for stage in compilation.stages if stage.changed]
        stages = {f"{number}. {stage.name}": stage for number, stage in enumerate(changed, 1)}
        chosen = self.stage if self.stage in stages else next(iter(stages))
        data = ir_graphs.data_flow(stages[chosen].program, listings, self.toggled, self.shown[DATA])
        control = ir_graphs.control_flow(listings, self.toggled, self.shown[CONTROL])
        is_new, self.pages = not self.pages, {DATA: data.pages, CONTROL: control.pages}
        self.shown = {DATA: data.shown, CONTROL: control.shown}
        if is_new and self._turn_to_selection():
            return self.about(compilation)
        menu = controls.select("After stage", "stage", list(stages), chosen)
        return controls.columns(
            _column(DATA, controls.labelled("after", menu), data, chosen),
            _column(CONTROL, self._views() + self.chooser(), control),
        )

    def _views(self) -> Markup:
        return controls.select("What the control-flow graph shows", "view", VIEWS, self.view)

    def _dominators(self, listings: Listings) -> Markup:
        blocks = flow_views.basic_blocks(listings.compilation)
        # A box of instructions has the keys of its lines as well as its own, which says more.
        keys = sorted(self.board.selection.keys, key=lambda key: not key.startswith("block:"))
        chosen = flow_views.block_for([*keys, self.block], blocks, listings)
        own, page = [each for each in blocks if each.graph is chosen.graph], self.shown[CONTROL]
        if chosen.key != self.block or not self.pages:
            self.block, page = chosen.key, own.index(chosen) // ir_graphs.BLOCKS_PER_PAGE
        control = ir_graphs.control_flow(listings, (), page, self.view, chosen)
        self.pages, self.shown[CONTROL] = {CONTROL: control.pages}, control.shown
        entries = {each.key: each.graph.name for each in blocks if each.label == each.graph.entry}
        menus = (
            controls.select("Block", "block", {each.key: each.label for each in own}, chosen.key),
            controls.quiet("of"),
            controls.select("Function", "block", entries, own[0].key),
        )
        words = controls.column(
            controls.bar(menus, self.chooser()),
            controls.scrolling(flow_views.explanation(chosen), data_id=chosen.key),
        )
        return controls.columns(words, _column(CONTROL, self._views(), control, self.view))

    def on_view(self, value: str) -> None:
        self.view, self.pages, self.shown[CONTROL] = value, {}, 0

    def on_block(self, value: str) -> None:
        self.board.select(Selection((value,)))

    def on_stage(self, value: str) -> None:
        self.stage, self.shown[DATA] = value, 0
        self.toggled, self.pages = set(), {}

    def on_page(self, graph: str, value: str) -> None:
        self.shown[graph] = int(value)

    def on_fold(self, key: str) -> None:
        self.toggled ^= {key}


def _column(title: str, detail: Markup, graph: ir_graphs.CodeGraph, stage: str = "") -> Markup:
    header = [controls.bar(tag("b", title), detail)]
    if len(graph.pages) > 1:
        now, last = graph.shown, len(graph.pages) - 1
        titles = {str(n): f"{n + 1}: {page.title}" for n, page in enumerate(graph.pages)}
        turns = (
            controls.button(sign, "page", f"{word} page", enabled=can, graph=title, value=to)
            for sign, word, can, to in (
                ("◀", "Previous", now > 0, now - 1),
                ("▶", "Next", now < last, now + 1),
            )
        )
        menu = controls.select(f"Page of the {title}", "page", titles, str(now), graph=title)
        header.append(controls.bar(controls.joined(*turns), menu))
    figure = controls.graph(graph.svg, title, data_page=f"{stage} {graph.shown}")
    return controls.column(header, figure)
