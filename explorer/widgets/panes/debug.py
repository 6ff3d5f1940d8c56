"""A debugger: of one `Run` by itself, or of the workbench's kernel."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from explorer.debugging import Lanes, Run, debug
from explorer.errors import ArgumentError, ExplorerError
from explorer.views import ListingRow, debug_views
from explorer.views.drawing import Content, Markup, markup, tag
from explorer.widgets import controls, runner
from explorer.widgets.model import arguments
from explorer.widgets.pane import Pane
from explorer.widgets.panes.compiler import listing_column
from explorer.widgets.panes.debug_state import state_html

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench

_STOPPED = ExplorerError("Stopped. The run can go on from here, or go back.")
_MOVES: dict[str, Callable[[Run], object]] = {
    "start": lambda run: run.seek(0),
    "run back": Run.run_back,
    "run": Run.run,
    **{by: partial(Run.step, by=by) for by in ("op", "line", "over", "out", "iteration")},
    **{f"{by} back": partial(Run.back, by=by) for by in ("op", "line", "iteration")},
}
# Buttons that belong together. Each has its text, its move, what it does and its key.
_BUTTONS = (
    (
        ("|◂", "start", "Go to the start", "Home"),
        ("◂◂", "run back", "Back to a breakpoint", "Shift-c"),
        ("Continue ▸▸", "run", "Continue to a breakpoint or the end", "c"),
    ),
    (
        ("◂", "line back", "Previous line", "Shift-s"),
        ("Line ▸", "line", "Next line, going into funcs", "s"),
        ("Over", "over", "Step over the funcs of this line", "n"),
        ("Out", "out", "Step out of this func", "r"),
    ),
    (("◂", "op back", "Previous op", "Shift-o"), ("Op ▸", "op", "Next op", "o")),
    (
        ("◂", "iteration back", "Previous iteration", "Shift-i"),
        ("Iteration ▸", "iteration", "Next iteration", "i"),
    ),
)


def _marked(row: ListingRow, is_marked: bool) -> ListingRow:
    """The style sheet gives a dot to a row that has this among its keys."""
    return row._replace(fields=f"{row.fields} breakpoint") if is_marked else row


def _first_lane(run: Run) -> list[int]:
    return [each[0] if isinstance(each, Lanes) else each for each in run.iteration]


class RunPane(Pane[Any]):
    """The source and the IR side by side, over the state at the next op."""

    name, title = "debug", "Debug"
    follows: ClassVar[tuple[str, ...]] = ("run",)

    def __init__(self, board: Any) -> None:
        super().__init__(board)
        self.run: Run | None = None
        self.is_moving = False
        self._code: debug_views.Code | None = None
        self._shown_variables: dict[Any, str] = {}
        self._drawn: tuple[Any, Markup, Markup] = None, Markup(), Markup()

    def open(self, run: Run) -> None:
        self.run, self._code, self._shown_variables = run, debug_views.Code(run), {}

    # Drawing

    def _moment(self) -> Any:
        run = self.run
        return run and (run, run.clock, run.error, set(run.breakpoints), set(run.ir_breakpoints))

    @property
    def is_behind(self) -> bool:
        """Whether the run has moved since it was drawn."""
        return not self.is_moving and self._drawn[0] != self._moment()

    def render(self) -> Markup:
        return self.run_html()

    def run_html(self, lead: Content = "") -> Markup:
        """While the run is on the move it cannot be looked at, so the last drawing stays."""
        assert self.run
        if self.is_behind:
            run = self.run
            body = self._listings(run) + state_html(run, self._shown_variables)
            status = tag("div", markup.prose(debug_views.status(run)), class_="ex-debug-status")
            self._drawn = (
                self._moment(),
                self._go_to(run),
                status + controls.problem(run.error) + body,
            )
        _, go_to, body = self._drawn
        stages = [each.name for each in self.run.compilation.stages if each.changed]
        stages = list(dict.fromkeys([*stages, self.run.stage.name]))
        chooser = controls.select("Stage to debug", "stage", stages, self.run.stage.name)
        groups = [controls.joined(*(self._button(*each) for each in group)) for group in _BUTTONS]
        return controls.bar(lead, chooser, groups, go_to) + body

    def _button(self, text: str, move: str, label: str, key: str) -> Markup:
        if self.is_moving and move == "run":
            return controls.button("■ Stop", "stop", "Stop the run", primary=True)
        # debugger.js finds a key's button by the end of its title.
        return controls.button(text, "move", f"{label} ({key})", primary=move == "run", move=move)

    def _go_to(self, run: Run) -> Markup:
        index = debug_views.index_text(_first_lane(run))
        box = controls.text_box("Iteration to go to", "iteration", index, 8)
        return controls.labelled("go to", box)

    def _listings(self, run: Run) -> Markup:
        code = self._code
        assert code
        marked = set(map(run.navigator.line, run.breakpoints))
        source = [
            _marked(row, at in marked)
            for row, at in zip(code.source, code.line_of_row, strict=False)
        ]
        ir = [_marked(row, number in run.ir_breakpoints) for number, row in enumerate(code.ir, 1)]
        in_source, in_ir = code.now(run)

        def column(title: str, detail: str, rows: list[ListingRow], now: list[Any]) -> Markup:
            rows_now = [each for each in now if each is not None] or [-9]
            style = f"--now:{rows_now[0]};--caller:{rows_now[-1]}"
            marks = {"data-debug": title, "data-now": f"{rows_now[0]} {run.clock}", "style": style}
            return listing_column(title, detail, rows, **marks)

        return controls.columns(
            column("Source", "click a number for a breakpoint", source, in_source),
            column("IR", run.stage.name, ir, [in_ir]),
            kind="ex-debug-code" + (" ex-failed" if run.error else ""),
        )

    # Acting

    def start_job(self, job: Callable[[], Run | None]) -> None:
        """A job may take long, so it can be stopped. If it gives a run, that one is opened."""

        def done(ended: runner.Run) -> None:
            self.is_moving = False
            self.error = _STOPPED if isinstance(ended.error, KeyboardInterrupt) else ended.error
            if ended.result is not None and ended.result is not self.run:
                self.open(ended.result)

        self.board.on_halt()
        self.is_moving = True
        self.board.run(job, done)

    def on_move(self, move: str) -> None:
        if self.run and not self.is_moving:
            self.start_job(partial(_MOVES[move], self.run))  # type: ignore[arg-type]

    def on_iteration(self, value: str) -> None:
        entries = [each for each in re.split(r"[\s,()\[\]]+", value) if each]
        if not all(re.fullmatch(r"-?\d{1,10}", each) for each in entries):
            raise ArgumentError("an iteration is an index for each loop, as in `400, 300`")
        if self.run and entries:
            self.start_job(partial(self.run.run, iteration=list(map(int, entries))))

    def on_stage(self, value: str) -> None:
        """Open another stage, at the same iteration if it has that."""
        old = self.run
        assert old
        self.board.on_halt()
        index = _first_lane(old)

        def job() -> Run:
            run = old.at_stage(value)
            with contextlib.suppress(ArgumentError):
                run.run(iteration=index)
            return run

        self.start_job(job)

    def on_break(self, listing: str, row: int) -> None:
        """Set or clear the breakpoint of a row."""
        run, code = self.run, self._code
        assert run and code
        if listing == "IR":
            if row in code.row_of_op.values():
                run.ir_breakpoints ^= {row + 1}
        elif 0 <= row < len(code.line_of_row) and (line := code.line_of_row[row]):
            source, number = line
            own = {each for each in run.breakpoints if run.navigator.line(each) == line}
            where = number if run.navigator.line(number) == line else (source.function, number)
            if not own:
                run.navigator.line_with_ops(where)  # It says so if nothing could stop there.
            run.breakpoints ^= own or {where}

    def on_stop(self) -> None:
        self.board.on_halt()


class DebugPane(RunPane):
    """One call of the workbench's kernel, on a copy of the values that it had when asked."""

    area, needs_tree = "results", True
    follows = ("run", "tree", "kernel", "inspected", "arguments", "values")
    board: Workbench

    is_old = False

    def render(self) -> Markup:
        names, chooser = self.board.kernel_names, Markup()
        if len(names) > 1:
            chooser = controls.select(
                "Kernel to debug", "inspect", names, self.board.inspected_name
            )
        if self.run is None:
            button = controls.button("Debug", "debug", "Debug one call", primary=True)
            if self.is_moving:
                button = controls.button("■ Stop", "stop", "Stop", primary=True)
            hint = (
                "Step through one call of the kernel, forwards and back. Values stay as they are."
            )
            return controls.bar(chooser, button) + controls.empty(hint)
        note = controls.quiet("The code, tree or values have changed since this run began. ")
        again = controls.button("Debug again", "debug")
        footnote = tag("div", note, again, class_="ex-footnote") if self.is_old else ""
        return self.run_html(chooser) + footnote

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.run = None
        elif topic in self.follows and topic != "run":
            self.is_old = True

    def on_inspect(self, value: str) -> None:
        self.board.inspect(value)
        if self.run:
            self.on_debug()

    def on_debug(self) -> None:
        old, experiment = self.run, self.board.experiment

        def job() -> Run:
            experiment.load()
            run = experiment.workspace.call(self._call())
            if old and old.compilation.name == run.compilation.name:
                if old.stage.name in (each.name for each in run.compilation.stages):
                    run = run.at_stage(old.stage.name)
                for where in old.breakpoints:
                    with contextlib.suppress(ArgumentError):  # The line may have gone.
                        run.navigator.line_with_ops(where)
                        run.breakpoints.add(where)
            self.is_old = False
            return run

        self.start_job(job)

    def _call(self) -> Callable[[], Run]:
        """A kernel that other code launches gets the arguments that it was first given."""
        experiment = self.board.experiment
        kernel = experiment.inspected
        if kernel is None:
            raise ArgumentError("there is no kernel to debug", help="write one under `@ex.kernel`")
        if experiment.awaits_launch:
            raise ArgumentError(
                f"`{kernel.name}` gets its fields or arrays from the code that calls it",
                help="press Run once, and it will be debugged with those",
            )
        is_run = kernel is experiment.functions.get(experiment.entry)
        first_call = experiment.workspace.first_calls.get(kernel)
        if first_call and (experiment.parts.ending_calls or not is_run):
            return partial(debug, kernel, *first_call.given)
        given = [] if (receiver := experiment.receiver(kernel)) is None else [receiver]
        for each in experiment.parameters(kernel):
            value = experiment.argument(each)
            given.append(arguments.as_given(value, each.type) if each.kind == "value" else value)
        return partial(debug, kernel, *given)
