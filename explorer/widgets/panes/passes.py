"""A stepper through the stages of a compilation, any of which can be explained or edited."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from explorer.errors import ExplorerError, counted
from explorer.inspection import Compilation, Stage
from explorer.ir import Program
from explorer.views import ListingRow, Listings, difference, overlays, stage_views, syntax_views
from explorer.views.drawing import Markup, fragment, tag
from explorer.widgets import controls
from explorer.widgets.panes.compiler import SEARCH, CompilerPane, listing_column
from explorer.widgets.panes.stage_editor import StageEditor

_CHANGES = "changes and reasons"
_LLVM_PASSES = {
    "SROAPass": "Splits stack slots into plain values, where their addresses are not needed.",
    "InstCombinePass": "Rewrites small groups of instructions into cheaper or standard forms.",
    "SimplifyCFGPass": "Merges blocks, and removes branches that decide nothing.",
}


class _Page(NamedTuple):
    """One step of the stepper. Those of our own IR have a `stage`."""

    name: str
    summary: str
    rows: Sequence[ListingRow]
    stage: Stage | None = None
    id: str = ""

    def item_html(self) -> Markup:
        came, went = (sum(row.change == sign for row in self.rows) for sign in "+-")
        counts = controls.quiet(f"+{came} −{went}") if came or went else ""
        words, is_first = (tag("span", self.name), counts), self.name == "front end"
        button = controls.switch("pass", self.id or self.name, words, data_first=is_first)
        box = tag("i")
        if self.stage and not self.stage.required:
            label = f"Run {self.name}"
            box = controls.checkbox("", "enable", self.stage.enabled, label, name=self.name)
        return tag("div", box, button, class_="ex-pass")


def _our_pages(compilation: Compilation, with_unchanged: bool, overlay: str) -> Iterator[_Page]:
    listings, listed = Listings(compilation), dict[int, list[ListingRow]]()

    def rows_of(program: Program) -> list[ListingRow]:
        if id(program) not in listed:  # Each is the new side of one diff and the old of the next.
            listed[id(program)] = listings.ir(program)
        return listed[id(program)]

    if rows := syntax_views.syntax_rows(compilation):
        yield _Page("syntax tree", syntax_views.SUMMARY, rows)
    for stage in compilation.stages:
        if not (stage.changed or with_unchanged or not stage.enabled):
            continue
        if overlay == _CHANGES:
            summary = stage_views.stage_summary(stage)
            rows = stage_views.explained_rows(stage, rows_of)
        else:
            draw, summary = overlays.OVERLAYS[overlay]
            rows = draw(stage.program, rows_of(stage.program))
        yield _Page(stage.name, summary, rows, stage)


def _llvm_pages(compilation: Compilation) -> Iterator[_Page]:
    listings = Listings(compilation)
    dumps = [(name, listings.machine(lines, "llvm")) for name, lines in compilation.llvm_passes]
    yield _Page("to LLVM", "The module as LLVM reads it.", dumps[0][1])
    for number, ((_, old), (name, new)) in enumerate(itertools.pairwise(dumps)):
        summary = _LLVM_PASSES.get(name, "One of LLVM's own passes.")
        yield _Page(name, summary, difference(old, new), id=f"llvm{number}")


class PassesPane(CompilerPane):
    """Its board also has an `ir_editor`, and `edit_ir`, which puts an edited compilation to use."""

    name, title = "passes", "Passes"

    shows_unchanged = False
    shows_llvm = False
    overlay = _CHANGES

    def __init__(self, board: Any) -> None:
        super().__init__(board)
        self.editor: StageEditor = board.ir_editor
        self._drawn: tuple[object, list[_Page]] = None, []

    def _pages(self, compilation: Compilation) -> list[_Page]:
        """They are kept, since typing in the editor changes none of them."""
        key = compilation, self.shows_unchanged, self.shows_llvm, self.overlay
        if self._drawn[0] != key:
            pages = list(_our_pages(compilation, self.shows_unchanged, self.overlay))
            self._drawn = key, [*pages, *(_llvm_pages(compilation) if self.shows_llvm else ())]
        return self._drawn[1]

    def about(self, compilation: Compilation) -> Markup:
        pages = self._pages(compilation)
        idle = sum(stage.enabled and not stage.changed for stage in compilation.stages[1:])
        arrows = [
            controls.tool("◀", "Previous pass", data_turn="pass", data_by=-1),
            controls.tool("▶", "Next pass", data_turn="pass", data_by=1),
        ]
        size = len(compilation.stages[-1].text.splitlines())
        label = f"Show the {idle} unchanged passes"
        menu = controls.select("Show", "overlay", [_CHANGES, *overlays.OVERLAYS], self.overlay)
        bar = controls.bar(
            self.chooser(),
            controls.joined(*arrows),
            controls.labelled("show", menu),
            controls.checkbox(f"{idle} unchanged", "unchanged", self.shows_unchanged, label),
            controls.checkbox("LLVM's passes", "llvm", self.shows_llvm),
            SEARCH,
            controls.quiet(f"The IR ends at {counted(size, 'line')}."),
            _edit_status(compilation),
        )
        items = tag("div", map(_Page.item_html, pages), class_="ex-passes")
        return bar + controls.columns(items, (self._column(compilation, each) for each in pages))

    def _column(self, compilation: Compilation, page: _Page) -> Markup:
        shown = controls.when("pass", page.id or page.name) | {"data-id": page.id or page.name}
        stage, kernel = page.stage, compilation.name
        if stage is None:
            return listing_column(page.name, page.summary, page.rows, **shown)
        if self.editor.is_open_on(kernel, stage):
            editor = self.editor.html(compilation, stage, self.board.kind == "workbench")
            return controls.column("", editor, **shown)
        # There is one edit at a time, so that it is plain what each stage has come from.
        can_edit = compilation.edit is None or compilation.edit.stage == stage.name
        label = f"Edit the IR after {stage.name}" if can_edit else "Undo your other edit first"
        button = controls.button("Edit", "edit", label, enabled=can_edit, stage=stage.name)
        folds = stage_views.chapter_html(stage), self.editor.outdated_html(kernel, stage)
        about = fragment(
            button, controls.quiet(page.summary), tag("div", folds, class_="ex-chapter")
        )
        return listing_column(page.name, about, page.rows, **shown)

    def on_enable(self, value: bool, name: str) -> None:
        off = self.board.compilation().off
        self.board.switch_off(off - {name} if value else off | {name})

    def on_unchanged(self, value: bool) -> None:
        self.shows_unchanged = value

    def on_llvm(self, value: bool) -> None:
        self.shows_llvm = value

    def on_overlay(self, value: str) -> None:
        self.overlay = value if value in overlays.OVERLAYS else _CHANGES

    def on_edit(self, stage: str) -> None:
        compilation = self.board.compilation()
        self.editor.begin(compilation.name, compilation.stage(stage))

    def on_close(self) -> None:
        self.editor.open = None

    def on_text(self, value: str) -> None:
        if self.editor.open and value != self.editor.open.text:
            self.editor.open.text, self.editor.mistake = value, None

    def on_submit(self, value: str) -> None:
        self.on_text(value)
        self.on_apply()

    def on_apply(self) -> None:
        if draft := self.editor.open:
            try:
                edited = Compilation.edited(self.board.compilation(), draft.stage, draft.text)
            except ExplorerError as mistake:
                self.editor.mistake = mistake
            else:
                self.editor.mistake = None
                self.board.edit_ir(edited)

    def on_undo(self) -> None:
        self.board.edit_ir(self.board.compilation().unedited())


def _edit_status(compilation: Compilation) -> Markup:
    if (edit := compilation.edit) is None:
        return Markup()
    words = f"The IR after `{edit.stage}` is edited."
    if compilation.stage(edit.stage).text != edit.original:
        words = f"Your edit is not in use: the IR after `{edit.stage}` has changed."
    return controls.group(controls.quiet(words), controls.button("Undo edit", "undo"))
