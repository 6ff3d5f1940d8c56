"""Where the workbench's memory goes, and what its step never touches."""

from __future__ import annotations

from explorer.memory_use import memory_of_named, touched_names
from explorer.sandbox import Recording
from explorer.views import memory_views
from explorer.views.drawing import Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.panes.measuring import Measuring

_WIDTH = 620


class MemoryPane(Measuring):
    name, title, area = "memory", "Memory", "layout"
    follows = ("tree", "values", "kernel", "arguments", "run")

    touched: set[str] | None = None  # Found only when asked, since that runs the step.

    def notice(self, topic: str) -> None:
        if topic in ("opened", "tree", "kernel", "arguments"):
            self.touched = None

    def is_slow(self) -> bool:
        return bool(self.board.experiment.data.heap)  # Every block is read.

    def render(self) -> Markup:
        if self.progress:
            return self.progress_html()
        use = memory_of_named(self.board.holders, self.touched)
        if not use.bytes:
            return controls.empty("The memory appears here once the tree has a field.")
        find = controls.button("Find untouched", "find", "Find what the step never touches")
        treemap = controls.picture(memory_views.figure(use, _WIDTH), "memory")
        return controls.bar(find, controls.quiet(memory_views.legend(use))) + controls.scrolling(
            markup.heading("Memory", memory_views.totals(use)),
            map(markup.paragraph, memory_views.findings(use)),
            tag("div", treemap, class_="ex-maps"),
            memory_views.table(use, is_exact=True).to_live("memory"),
            memory_views.nodes_table(use, is_exact=True).to_live("nodes") if use.nodes else "",
            map(markup.caption, memory_views.notes(use)),
        )

    def on_find(self) -> None:
        def job(step: Recording) -> set[str]:
            experiment = self.board.experiment
            return touched_names(experiment.arrays | experiment.data.fields, step)

        def keep(touched: set[str]) -> None:
            self.touched = touched

        self.start("Recording the step…", job, keep)
