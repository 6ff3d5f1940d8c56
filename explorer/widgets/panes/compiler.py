"""The compiler's listings side by side, and what all of its panes share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.errors import counted
from explorer.inspection import HOST, MACHINES, Compilation
from explorer.views import (
    ListingRow,
    Listings,
    forms,
    live_listing,
    loop_place,
)
from explorer.views.drawing import Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane

SEARCH = tag(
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
            controls.bar(choices, SEARCH, legend, controls.quiet(off))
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
