"""Where the time of the workbench's step goes: its loops, and its lines beside their code."""

from __future__ import annotations

from explorer.profiling import KernelTime, Profile, profile
from explorer.views import profile_views
from explorer.views.drawing import Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.panes.compiler import listing_column
from explorer.widgets.panes.measuring import Measuring

_VIEWS, _FORMS = ("Loops", "Lines"), ("IR", "Assembly")


def _switches(group: str, names: tuple[str, ...]) -> Markup:
    return controls.joined(*(controls.switch(group, n, n, data_first=n == names[0]) for n in names))


class TimePane(Measuring):
    """A profile of one run, made when asked. A line that is selected is lit in its code."""

    name, title = "profile", "Time"
    area = "results"
    follows = ("run", "tree", "kernel", "inspected", "arguments", "values")

    found: Profile | None = None
    is_old = False
    _lines: tuple[KernelTime, Markup] | None = None  # Its assembly is slow to list, so it is kept.

    def is_slow(self) -> bool:
        return self.found is not None

    def render(self) -> Markup:
        if self.progress:
            return self.progress_html()
        if not self.found:
            hint = "Measure one run to see where its time goes. Values stay as they are."
            button = controls.button("Measure", "measure", "Measure one run", primary=True)
            return controls.bar(button) + controls.empty(hint)
        on_loops, on_lines = (controls.when("time view", name) for name in _VIEWS)
        again = controls.button("Measure again", "measure", primary=self.is_old)
        of_lines = controls.group(self._menu(), _switches("time code", _FORMS), **on_lines)
        bar = controls.bar(again, _switches("time view", _VIEWS), of_lines)
        loops = controls.scrolling(profile_views.loops_html(self.found), **on_loops)
        note = controls.quiet("The code, tree or values have changed since this was measured.")
        footnote = tag("div", note, class_="ex-footnote") if self.is_old else ""
        return markup.fragment(bar, loops, self._lines_html(self.found), footnote)

    def _menu(self) -> Markup:
        if len(names := self.board.kernel_names) < 2:
            return Markup()
        return controls.select("Kernel to show", "inspect", names, self.board.inspected_name)

    def _lines_html(self, found: Profile) -> Markup:
        """Of the kernel that the other panes show, since they share its lines' keys."""
        shown = controls.when("time view", "Lines")
        name = self.board.inspected_name
        kernel = next((each for each in found.kernels if each.name == name), None)
        if not kernel or not kernel.compilation:
            return tag("div", controls.empty("The step did not launch this kernel."), **shown)
        if not self._lines or self._lines[0] is not kernel:
            heat = controls.scrolling(profile_views.heat_map(kernel, found.seconds))
            about = tag("div", tag("b", "Source"), controls.quiet("estimated"), class_="ex-about")
            columns = [controls.column(about, heat, style="flex-grow:1.6")]
            for title, rows in profile_views.code_forms(kernel.compilation).items():
                columns.append(listing_column(title, "", rows, **controls.when("time code", title)))
            self._lines = kernel, controls.columns(*columns, kind="ex-wrapping")
        return tag("div", self._lines[1], style="display:contents", **shown)

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.found = self._lines = None
        elif topic in ("tree", "kernel", "arguments", "values"):
            self.is_old = True

    def on_inspect(self, value: str) -> None:
        self.board.inspect(value)

    def on_measure(self) -> None:
        def show(found: Profile) -> None:
            self.found, self.is_old = found, False

        self.start("Measuring…", profile, show)
