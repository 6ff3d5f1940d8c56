"""A stepper through the passes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.errors import counted
from explorer.inspection import Compilation
from explorer.views import (
    ListingRow,
    Listings,
    difference,
    stage_summary,
)
from explorer.views.drawing import Markup, tag
from explorer.widgets import controls
from explorer.widgets.panes.compiler import SEARCH, CompilerPane, listing_column

_LLVM_PASSES = {
    "SROAPass": "Splits stack slots into plain values, where their addresses are not needed.",
    "InstCombinePass": "Rewrites small groups of instructions into cheaper or standard forms.",
    "SimplifyCFGPass": "Merges blocks, and removes branches that decide nothing.",
}


class _Page(NamedTuple):
    """One step of the stepper. `checkbox` switches its pass on or off, if that can be done."""

    id: str
    name: str
    summary: str
    rows: Sequence[ListingRow]
    checkbox: Markup | None = None

    def item_html(self, is_first: bool) -> Markup:
        came, went = (sum(row.change == sign for row in self.rows) for sign in "+-")
        counts = controls.quiet(f"+{came} −{went}") if came or went else ""
        words = tag("span", self.name), counts
        button = controls.switch("pass", self.id, words, data_first=is_first)
        return tag("div", self.checkbox or tag("i"), button, class_="ex-pass")

    def html(self) -> Markup:
        return listing_column(self.name, self.summary, self.rows, **controls.when("pass", self.id))


def _our_pages(compilation: Compilation, with_unchanged: bool) -> Iterator[_Page]:
    listings, (first, *stages) = Listings(compilation), compilation.stages
    rows = listings.ir(first.program)
    yield _Page(first.name, first.name, first.summary, rows)
    for position, stage in enumerate(stages):
        before, rows = rows, listings.ir(stage.program) if stage.changed else rows
        if stage.changed or with_unchanged or not stage.enabled:
            name, changes = stage.name, difference(before, rows)
            box = controls.checkbox("", "enable", stage.enabled, f"Run {name}", name=name)
            page = _Page(str(position), name, stage_summary(stage), changes)
            yield page if stage.required else page._replace(checkbox=box)


def _llvm_pages(compilation: Compilation) -> Iterator[_Page]:
    listings = Listings(compilation)
    dumps = [(name, listings.machine(lines, "llvm")) for name, lines in compilation.llvm_passes]
    yield _Page("llvm", "to LLVM", "The module as LLVM reads it.", dumps[0][1])
    for number, ((_, old), (name, new)) in enumerate(itertools.pairwise(dumps)):
        summary = _LLVM_PASSES.get(name, "One of LLVM's own passes.")
        yield _Page(f"llvm{number}", name, summary, difference(old, new))


class PassesPane(CompilerPane):
    name, title = "passes", "Passes"

    shows_unchanged = False
    shows_llvm = False

    def about(self, compilation: Compilation) -> Markup:
        pages = list(_our_pages(compilation, self.shows_unchanged))
        if self.shows_llvm:
            pages += _llvm_pages(compilation)
        items = [page.item_html(page is pages[0]) for page in pages]
        idle = sum(stage.enabled and not stage.changed for stage in compilation.stages[1:])
        arrows = [
            controls.tool("◀", "Previous pass", data_turn="pass", data_by=-1),
            controls.tool("▶", "Next pass", data_turn="pass", data_by=1),
        ]
        size = len(compilation.stages[-1].text.splitlines())
        label = f"Show the {idle} unchanged passes"
        bar = controls.bar(
            self.chooser(),
            controls.joined(*arrows),
            controls.checkbox(f"{idle} unchanged", "unchanged", self.shows_unchanged, label),
            controls.checkbox("LLVM's passes", "llvm", self.shows_llvm),
            SEARCH,
            controls.quiet(f"The IR ends at {counted(size, 'line')}."),
        )
        return bar + controls.columns(tag("div", items, class_="ex-passes"), map(_Page.html, pages))

    def on_enable(self, value: bool, name: str) -> None:
        off = self.board.compilation().off
        self.board.switch_off(off - {name} if value else off | {name})

    def on_unchanged(self, value: bool) -> None:
        self.shows_unchanged = value

    def on_llvm(self, value: bool) -> None:
        self.shows_llvm = value
