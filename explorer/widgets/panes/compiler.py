"""The compiler, followed: listings side by side, and a stepper through the passes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from explorer.errors import counted
from explorer.inspection import HOST, MACHINES, Compilation
from explorer.views import (
    ListingRow,
    Listings,
    difference,
    forms,
    live_listing,
    loop_place,
    stage_summary,
)
from explorer.views.drawing import Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane

_LLVM_PASSES = {
    "SROAPass": "Splits stack slots into plain values, where their addresses are not needed.",
    "InstCombinePass": "Rewrites small groups of instructions into cheaper or standard forms.",
    "SimplifyCFGPass": "Merges blocks, and removes branches that decide nothing.",
}
_SEARCH = tag(
    "input",
    type="search",
    data_search=True,
    placeholder="Find in the code",
    aria_label="Find in the code",
    spellcheck="false",
)


def listing_column(
    title: str, detail: str, rows: Sequence[ListingRow], **attributes: Any
) -> Markup:
    """A column of code, under buttons that go to the lines that are lit or found."""
    hops = (
        controls.tool(arrow, f"{word} marked line of {title}", data_hop=by)
        for arrow, word, by in (("▲", "Previous", -1), ("▼", "Next", 1))
    )
    hits = tag("span", controls.quiet(""), hops, class_="ex-hits", hidden=True)
    header = tag("div", tag("b", title), controls.quiet(detail), hits, class_="ex-about")
    return controls.column(header, live_listing(rows, f"{title} listing"), **attributes)


class NotCompiledError(Exception):
    """A board has no compiled code to show just now. The message says why."""


class CompilerPane(Pane[Any]):
    """A pane for any board that has `compilation()`, `switch_off(passes)` and `kernel_names`."""

    area, follows = "results", ("kernel", "inspected")
    needs_tree = True

    def is_slow(self) -> bool:
        return True

    def render(self) -> Markup:
        try:
            compilation = self.board.compilation()
        except NotCompiledError as why:
            return self._nothing(str(why))
        except Exception:  # The kernel editor shows the error, at its line.
            return self._nothing("The kernel does not compile for this tree.")
        if compilation is None:
            return controls.empty("Write a kernel, and press Shift-Enter, to see it compiled.")
        return self.about(compilation)

    def about(self, compilation: Compilation) -> Markup:
        raise NotImplementedError

    def _nothing(self, why: str) -> Markup:
        chooser = self.chooser()
        return (chooser and controls.bar(chooser)) + controls.empty(why)

    def chooser(self) -> Markup:
        """A menu of the board's kernels, if it has more than one."""
        if len(names := self.board.kernel_names) < 2:
            return Markup()
        return controls.select("Kernel to show", "inspect", names, self.board.inspected_name)

    def on_inspect(self, value: str) -> None:
        self.board.inspect(value)


class CodePane(CompilerPane):
    name, title = "code", "Code"

    machine = HOST

    def about(self, compilation: Compilation) -> Markup:
        # The workbench has the source in its editor, and less room.
        shut = ("Source", "LLVM") if self.board.kind == "workbench" else ()
        toggles, columns = [], []
        for title, rows in forms(compilation, self.machine).items():
            group = f"column {title}"
            toggles.append(
                controls.switch(group, "on", title, data_toggle=True, data_first=title not in shut)
            )
            detail = "" if title == "Source" else counted(len(rows), "line")
            shown = controls.when(group, "on")
            columns.append(listing_column(title, detail, rows, **shown, data_form=title))
        off = f"without {', '.join(sorted(compilation.off))}" if compilation.off else ""
        legend = controls.quiet("instructions: LLVM → assembly")
        machines = controls.select("Machine", "machine", list(MACHINES), self.machine)
        choices = self.chooser(), controls.joined(*toggles), machines
        return (
            controls.bar(choices, _SEARCH, legend, controls.quiet(off))
            + controls.columns(*columns, kind="ex-wrapping")
            + _verdicts(compilation)
        )

    def on_machine(self, value: str) -> None:
        self.machine = value


def _verdicts(compilation: Compilation) -> Markup:
    listings, lines = Listings(compilation), []
    for loop in compilation.loops:
        text, verdict = markup.code(markup.shortened(loop.text, 40)), markup.prose(loop.verdict)
        place, (key, callers) = loop_place(compilation, loop.span), listings.links(loop.span)
        links = {"data-k": key, "data-also": " ".join(callers) or None}
        lines.append(tag("div", controls.quiet(place), " ", text, " ", verdict, **links))
    return tag("div", lines, class_="ex-verdicts", tabindex=0) if lines else Markup()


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
            _SEARCH,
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
