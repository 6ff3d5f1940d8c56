"""The kernel's text, a control for each of its arguments, and the buttons that run it."""

from __future__ import annotations

import math
import traceback
from typing import TYPE_CHECKING, Any

from explorer.errors import ArgumentError, ExplorerError
from explorer.kernels.arguments import numbers_of
from explorer.language import Parameter
from explorer.views import Listings, tint
from explorer.views.drawing import Markup, fragment, tag
from explorer.widgets import controls
from explorer.widgets.model import arguments
from explorer.widgets.player import Transport

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench


class KernelEditor(Transport):
    name, title, follows = "kernel", "Kernel editor", ("kernel", "run")
    needs_tree = True
    board: Workbench

    def __init__(self, board: Workbench) -> None:
        super().__init__(board)
        self.reach: dict[str, tuple[float, float]] = {}  # The ends of each slider.

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.reach.clear()

    def render(self) -> Markup:
        bench, experiment = self.board, self.board.experiment
        error = bench.load_error or (bench.last_run.error if bench.last_run else None)
        lines: dict[int, tuple[str, str]] = {}
        try:
            if experiment.is_loaded and (compilation := bench.compilation()):
                lines = _linked_lines(Listings(compilation), experiment.filename)
        except Exception as found:  # Compiling runs the user's static code.
            error = error or found
        entries = list(experiment.functions)
        chooser = controls.select("Function to run", "entry", entries, experiment.entry)
        return fragment(
            controls.bar(self.buttons("Run"), chooser if entries[1:] else "", self.status()),
            controls.editor("Kernel text", experiment.text, _line_of(error), lines),
            controls.problem(error),
            _unseen_note(sorted(experiment.workspace.fields_copied)),
            tag("div", map(self._control, experiment.parameters()), class_="ex-arguments"),
            self.printed(),
        )

    def _control(self, parameter: Parameter) -> Markup:
        name, experiment = parameter.name, self.board.experiment
        if parameter.kind != "value":
            choices = list(experiment.choices(parameter))
            now = choices[0] if choices else ""
            html = controls.select(name, "choose", sorted(choices), now, name=name)
            return controls.labelled(name, html)
        value, usual = experiment.argument(parameter), arguments.first_value(parameter.type)
        if isinstance(usual, bool):
            return controls.checkbox(name, "argument", bool(value), name=name)
        shown = value.to_list() if hasattr(value, "to_list") else value
        html = controls.text_box(name, "argument", shown, 6, name=name)
        is_number = isinstance(usual, int | float) and isinstance(value, int | float)
        if is_number and math.isfinite(value):
            low, high = self._reach(name, value, isinstance(usual, int))
            step = 1 if isinstance(usual, int) else (high - low) / 200
            html += controls.slider(f"{name} slider", "argument", value, low, high, step, name=name)
        return controls.labelled(name, html)

    def _reach(self, name: str, value: float, is_whole: bool) -> tuple[float, float]:
        """Round ends that take in the value. They stay still while the slider is dragged."""
        low, high = self.reach.get(name, (1, 0))
        if not low <= value <= high:
            size = min(max(2 * abs(value), 10 if is_whole else 1e-30), 1e300) if value else 10
            power = 10 ** math.floor(math.log10(size))
            high = next(power * each for each in (1, 2, 5, 10) if power * each >= size)
            self.reach[name] = low, high = (-high if value < 0 else 0), high
        return low, high

    def on_argument(self, value: Any, name: str) -> None:
        parameter = next(p for p in self.board.experiment.parameters() if p.name == name)
        value = arguments.typed(value) if isinstance(value, str) else value
        if isinstance(value, str):
            raise ArgumentError(f"`{name}` takes numbers, not text")
        numbers_of(arguments.as_given(value, parameter.type), parameter.type, f"`{name}`")
        self.board.experiment.arguments[name] = value

    def on_choose(self, value: str, name: str) -> None:
        self.board.experiment.choose(name, value)
        self.board.changed("kernel")

    def on_entry(self, value: str) -> None:
        self.board.experiment.entry, self.board.last_run = value, None
        self.board.changed("kernel")

    def on_text(self, value: str) -> None:
        if value != self.board.experiment.text:
            self.board.stop()
            self.board.experiment.text = value
            self.board.load()

    def on_submit(self, value: str) -> None:
        self.board.stop()
        self.board.experiment.text = value
        self.board.step()


def _unseen_note(names: list[str]) -> Markup:
    note = f"Not in this tree, and run on copies that are not shown: {', '.join(names)}."
    return controls.quiet(note) if names else Markup()


def _linked_lines(listings: Listings, filename: str) -> dict[int, tuple[str, str]]:
    sources = listings.compilation.sources
    own = tuple(f"s{n}." for n, source in enumerate(sources) if source.filename == filename)
    rows = [row for row in listings.source() if row.key.startswith(own)]
    return {int(row.gutter): (row.key, tint(row.key)) for row in rows}


def _line_of(error: BaseException | None) -> int | None:
    """The line of the editor's text that an error is about."""
    if isinstance(error, ExplorerError) and error.span:
        places = [(span.source.filename, span.line) for span in error.span.chain()]
    elif isinstance(error, SyntaxError) and error.lineno:
        places = [(error.filename or "", error.lineno)]
    else:
        frames = traceback.extract_tb(error.__traceback__) if error else []
        places = [(frame.filename, frame.lineno or 0) for frame in reversed(frames)]
    return next((line for filename, line in places if filename.startswith("<kernel-")), None)
