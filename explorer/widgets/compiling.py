"""Keeps the workbench's compiled code up to date, without making the notebook wait for it.

Before a pane is drawn, whatever it needs compiled is started as the board's job. A quick one is
over before the pane is shown. A long one carries on in the background, and can be stopped.
"""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING

from explorer.inspection import Compilation
from explorer.widgets.model.experiment import Experiment
from explorer.widgets.model.statements import parts_of
from explorer.widgets.panes.compiler import CompilerPane, NotCompiledError
from explorer.widgets.runner import Run

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench


class Compiler:
    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.wants_load = False  # Whether the text is to be executed once nothing is running.
        self._job: tuple[Run, object] | None = None  # With the version of the code that it is for.
        self._stopped: object = None  # The version whose compile was stopped.
        self._finished: weakref.WeakSet[Compilation] = weakref.WeakSet()
        self._has_refused = False

    @property
    def was_stopped(self) -> bool:
        return self._stopped is self.bench.experiment.version

    def note_stop(self, is_stopped: bool) -> None:
        """A compile that has been stopped does not start again until it is asked to."""
        self._stopped = self.bench.experiment.version if is_stopped else None

    def catch_up(self) -> None:
        """Load the text and run the front end, which is all that the editor needs."""
        bench, experiment = self.bench, self.bench.experiment
        if self._job and (self.wants_load or self._job[1] is not experiment.version):
            self._job[0].stop()
        if self.wants_load and not bench.running:
            self._load(experiment)
        self.compile(in_full=False)
        if self._has_refused:
            self._has_refused = False
            for pane in bench.panes.values():
                if isinstance(pane, CompilerPane):
                    bench.redraw(pane)

    def compile(self, in_full: bool) -> None:
        bench, experiment = self.bench, self.bench.experiment
        # Until the workbench is shown nobody could press Stop, so its panes compile as they draw.
        if bench.comm is None or bench.running or bench.shows_struct or self.was_stopped:
            return
        if experiment.is_loaded and not self._is_ready(in_full):
            self._start(experiment, in_full)

    def _load(self, experiment: Experiment) -> None:
        def loaded(run: Run) -> None:
            self.bench.load_error, self.bench.last_run = run.error, None
            self.bench.changed("kernel", "values")

        self.wants_load = False
        if parts_of(experiment.text).head_only_defines and not experiment.is_loaded:
            self.bench.run(experiment.load, loaded)

    def _is_ready(self, in_full: bool) -> bool:
        """Whether the front end is done and, if it is wanted `in_full`, the rest too."""
        experiment = self.bench.experiment
        if experiment.inspected is None or experiment.awaits_launch:
            return True
        found = experiment.compiled.get(experiment.inspected)
        if in_full and isinstance(found, Compilation):
            return found in self._finished
        return found is not None

    def _start(self, experiment: Experiment, in_full: bool) -> None:
        version, kernel, compiled = experiment.version, experiment.inspected, experiment.compiled

        def job() -> None:
            if (compilation := experiment.compilation()) and in_full:
                _ = compilation.loops, compilation.assembly  # It keeps what it works out.
                self._finished.add(compilation)

        def done(run: Run) -> None:
            self._job = None
            if isinstance(run.error, KeyboardInterrupt):
                self._stopped = version
            elif kernel and run.error:
                compiled[kernel] = run.error

        self.bench.run(job, done)
        if run := self.bench.running:
            run.only_compiles = True
            self._job = run, version

    def compilation(self, in_full: bool) -> Compilation | None:
        """The kernel as compiled. If there is none to show just now, this raises to say why."""
        bench = self.bench
        is_loaded, is_idle = bench.experiment.is_loaded, not (bench.running or self.was_stopped)
        if is_loaded and bench.experiment.awaits_launch:
            raise NotCompiledError(
                f"`{bench.inspected_name}` is compiled for the fields or arrays that it is given. "
                "Press Run to see it as it is first launched."
            )
        if is_loaded and (is_idle or self._is_ready(in_full)):
            return bench.experiment.compilation()
        self._has_refused |= in_full
        if bench.running and bench.running.is_compiling:
            why = "Compiling…"
        elif bench.running:
            why = "The code will be shown when this run ends."
        elif is_loaded:
            why = "The compile was stopped."
        elif bench.load_error:
            why = "The text has a mistake, which the editor shows."
        else:
            why = "The text has changed. Run it to see it compiled."
        raise NotCompiledError(why)
