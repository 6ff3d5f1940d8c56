"""The compiler, followed: listings side by side, a stepper through the passes, and graphs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from explorer.analysis.inspection import Compilation
from explorer.analysis.machine_code import HOST, MACHINES
from explorer.errors import counted
from explorer.views import ir_graphs, markup
from explorer.views.kernel_views import forms
from explorer.views.listings import Listings, Row, difference, listing_html
from explorer.widgets import controls
from explorer.widgets.pane import Pane
from explorer.widgets.panes.shapes import Folding

_LLVM_PASSES = {
    "SROAPass": "Splits stack slots into plain values, where their addresses are not needed.",
    "InstCombinePass": "Rewrites small groups of instructions into cheaper or standard forms.",
    "SimplifyCFGPass": "Merges blocks, and removes branches that decide nothing.",
}


class CompilerPane(Pane[Any]):
    """For any board that has `compilation()` and `switch_off(passes)`."""

    area, follows = "results", ("kernel",)

    def applies(self) -> bool:
        return not getattr(self.board, "shows_struct", False)

    def is_slow(self) -> bool:
        return True

    def render(self) -> str:
        try:
            compilation = self.board.compilation()
        except Exception:  # The kernel editor shows the error, at its line.
            return controls.empty("The kernel does not compile for this tree.")
        if compilation is None:
            return controls.empty("Write a kernel, and press Shift-Enter, to see it compiled.")
        return self.about(compilation)

    def about(self, compilation: Compilation) -> str:
        raise NotImplementedError


class CodePane(CompilerPane):
    name, title = "code", "Code"

    machine = HOST

    def about(self, compilation: Compilation) -> str:
        # The workbench has the source in its editor, and less room.
        shut = ("Source", "LLVM") if self.board.kind == "workbench" else ()
        toggles, columns = [], []
        for title, rows in forms(compilation, self.machine).items():
            group = f"column {title}"
            toggles.append(
                controls.switch(group, "on", title, data_toggle=True, data_first=title not in shut)
            )
            heading = markup.heading(title, counted(len(rows), "line"))
            columns.append(
                f'<div class="ex-column"{controls.when(group, "on")} data-form="{title}">'
                f"<header>{heading}</header>{controls.scrolling(listing_html(rows))}</div>"
            )
        listings = Listings(compilation)
        verdicts = [
            f'<div data-k="{listings.key(loop.span)}">'
            f"{markup.code(markup.shortened(loop.text, 40))} "
            f"{markup.prose(loop.verdict)}</div>"
            for loop in compilation.loops
        ]
        off = f"without {', '.join(sorted(compilation.off))}" if compilation.off else ""
        machines = controls.select("Machine", "machine", list(MACHINES), self.machine)
        return (
            controls.bar(controls.joined(*toggles), machines, controls.quiet(off))
            + f'<div class="ex-columns ex-wrapping">{"".join(columns)}</div>'
            + (
                f'<div class="ex-verdicts" tabindex="0">{"".join(verdicts)}</div>'
                if verdicts
                else ""
            )
        )

    def on_machine(self, value: str) -> None:
        self.machine = value


class PassesPane(CompilerPane):
    name, title = "passes", "Passes"

    shows_unchanged = False
    shows_llvm = False

    def about(self, compilation: Compilation) -> str:
        listings = Listings(compilation)
        items: list[str] = []
        pages: list[str] = []

        def add(name: str, summary: str, rows: Sequence[Row], box: str = "", id: str = "") -> None:
            came, went = (sum(row.change == sign for row in rows) for sign in "+-")
            counts = f'<span class="ex-quiet">+{came} −{went}</span>' if came or went else ""
            words = f"<span>{markup.escape(name)}</span>{counts}"
            button = controls.switch("pass", id or name, words, data_first=not items)
            items.append(f'<div class="ex-pass">{box or "<i></i>"}{button}</div>')
            pages.append(
                f'<div class="ex-column"{controls.when("pass", id or name)}>'
                f"<header>{markup.heading(name, summary)}</header>"
                f"{controls.scrolling(listing_html(rows))}</div>"
            )

        first, *stages = compilation.stages
        rows = listings.ir(first.program)
        add(first.name, first.summary, rows)
        for position, stage in enumerate(stages):
            before, rows = rows, listings.ir(stage.program) if stage.changed else rows
            if stage.changed or self.shows_unchanged or not stage.enabled:
                label = f"Run {stage.name}"
                box = controls.checkbox("", "enable", stage.enabled, label, name=stage.name)
                state = "" if stage.changed else "No change. " if stage.enabled else "Off. "
                shown = difference(before, rows)
                add(
                    stage.name,
                    state + stage.summary,
                    shown,
                    "" if stage.required else box,
                    str(position),
                )
        if self.shows_llvm:
            dumps = [(name, listings.machine(lines)) for name, lines in compilation.llvm_passes]
            add("to LLVM", "The module as LLVM reads it.", dumps[0][1])
            for number, ((_, old), (name, new)) in enumerate(itertools.pairwise(dumps)):
                summary = _LLVM_PASSES.get(name, "One of LLVM's own passes.")
                add(name, summary, difference(old, new), id=f"llvm{number}")

        idle = sum(stage.enabled and not stage.changed for stage in stages)
        arrows = [
            f'<button data-turn="pass" data-by="{by}" aria-label="{label}" title="{label}">'
            f"{sign}</button>"
            for sign, by, label in (("◀", -1, "Previous pass"), ("▶", 1, "Next pass"))
        ]
        size = len(compilation.stages[-1].text.splitlines())
        return controls.bar(
            controls.joined(*arrows),
            controls.checkbox(
                f"{idle} unchanged", "unchanged", self.shows_unchanged, "Show unchanged passes"
            ),
            controls.checkbox("LLVM's passes", "llvm", self.shows_llvm),
            controls.quiet(f"The IR ends at {counted(size, 'line')}."),
        ) + (
            f'<div class="ex-columns"><div class="ex-passes">{"".join(items)}</div>'
            f"{''.join(pages)}</div>"
        )

    def on_enable(self, value: bool, name: str) -> None:
        off = self.board.compilation().off
        self.board.switch_off(off - {name} if value else off | {name})

    def on_unchanged(self, value: bool) -> None:
        self.shows_unchanged = value

    def on_llvm(self, value: bool) -> None:
        self.shows_llvm = value


class GraphsPane(CompilerPane, Folding[Any]):
    name, title = "graphs", "Graphs"

    stage = ""

    def about(self, compilation: Compilation) -> str:
        listings = Listings(compilation)
        changed = [stage for stage in compilation.stages if stage.changed]
        stages = {f"{number}. {stage.name}": stage for number, stage in enumerate(changed, 1)}
        chosen = self.stage if self.stage in stages else next(iter(stages))
        stage = stages[chosen]
        graphs = {
            "IR graph": ir_graphs.data_flow_svg(stage.program, listings, self.folded),
            "Control-flow graph": ir_graphs.control_flow_svg(listings, self.folded),
        }
        details = [
            controls.labelled("after", controls.select("Stage", "stage", list(stages), chosen)),
            controls.quiet("of the LLVM"),
        ]
        columns = [
            f'<div class="ex-column"><header>{controls.bar(f"<b>{title}</b>", detail)}</header>'
            f"{controls.figure(svg, title, zooms=True)}</div>"
            for (title, svg), detail in zip(graphs.items(), details, strict=True)
        ]
        return f'<div class="ex-columns">{"".join(columns)}</div>'

    def on_stage(self, value: str) -> None:
        self.stage = value
        self.folded.clear()
