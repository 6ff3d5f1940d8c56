"""`kernel`: a function that is compiled when it is called, and again if its world changes."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

from explorer.display import Displayable
from explorer.errors import ArgumentError, ExplorerError, KernelSyntaxError
from explorer.frontend import Translation, kernel_parameters, translate
from explorer.kernels import arguments, timings
from explorer.kernels.code import collector_paused
from explorer.kernels.instances import Instance, Instances, instances_here, remember, revived
from explorer.kernels.launch import Launch
from explorer.kernels.shortcuts import Shortcuts
from explorer.kernels.translated import Plan, Translated
from explorer.language import Marked, Parameter, user_frame, worlds
from explorer.language.scope import diverted
from explorer.passes import PIPELINE, Pass, Rule, checked_pipeline, depends_on_stack, with_rule
from explorer.runtime import stack
from explorer.runtime.diversions import in_experiment
from explorer.runtime.state import runtime

_RECOMPILES_BEFORE_WARNING = 5
_is_diverted = diverted.get
_python_clock = timings.python_clock.get


class Kernel(Marked, Displayable):
    """A compiled function. Its outermost loops run in parallel."""

    def __init__(self, function: Callable[..., Any] | str) -> None:
        super().__init__(function)
        self._passes: tuple[Pass, ...] = PIPELINE
        self.latest: Plan | None = None  # What was compiled last, for display.
        self._instances: Instances = {}
        self._recompiles: dict[str, int] = {}
        self.parameters: Sequence[Parameter] = kernel_parameters(self)
        self._keywords: list[Any] = [
            None if each.kind is each.POSITIONAL_ONLY else name
            for name, each in self.signature.parameters.items()
        ]
        self._shortcuts = Shortcuts(self.parameters)
        self._sorter = arguments.Sorter(self.name, self.parameters)

    @property
    def passes(self) -> tuple[Pass, ...]:
        """The passes that compile this kernel. Setting them takes effect on the next call."""
        return self._passes

    @passes.setter
    def passes(self, passes: Iterable[Pass]) -> None:
        self._passes = self._checked(passes)
        self._instances.clear()
        self._shortcuts.known.clear()

    def _checked(self, passes: Iterable[Pass]) -> tuple[Pass, ...]:
        return checked_pipeline(passes)

    def with_passes(self, passes: Iterable[Pass]) -> Self:
        """A copy of this kernel that is compiled by other passes."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), latest=None, _instances={}, _recompiles={})
        twin._shortcuts = Shortcuts(self.parameters)
        twin.passes = passes
        return twin

    def add_pass(self, rule: Rule, after: str = "fold_constants") -> None:
        """Add `rule(op, builder)` or `whole_pass(program)` after a pass, or the "front end".

        A rule is run on every op, and returns None to keep it or the values that stand for its
        results. Either replaces an earlier one of the same name, so that a cell can be run again.
        """
        self.passes = with_rule(self.passes, rule, after)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if self.world and self.world is not worlds.visited.get():
                return worlds.call_in(self.world, partial(Kernel.__call__, self, *args, **kwargs))
            if kwargs and kwargs.keys() == set(names := self._keywords[len(args) :]):
                args, kwargs = (*args, *map(kwargs.get, names)), {}
            if kwargs or _is_diverted():
                return self._run(args, kwargs)
            frame, split = None, self._shortcuts.split
            try:
                key, numbers = split(*args) if split else ((), args)
                for instance, array_words, _ in self._shortcuts.known.get(key, ()):
                    # This is `is_current`, written out to spare a tenth of a small kernel's time.
                    for read, expected, guard in instance.guards:
                        if read() is not expected() and not guard.holds():
                            break
                    else:
                        launch, held = instance.launch, instance.hold()
                        if held is not None and instance.generation == runtime.generation:
                            frame = launch.pack(*numbers + array_words)
                            break
            except Exception:
                pass  # The long way says what is wrong.
            if frame is None:
                return self._run(args, kwargs)
            report = launch.enter(frame)
            return None if report is None else launch.outcome(report)
        except (ExplorerError, KeyboardInterrupt) as error:
            # A bare `raise` adds no frame, so the traceback ends at the user's call.
            error.__traceback__ = None
            raise

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The long way: check the arguments, then find or compile an instance for them."""
        if clock := _python_clock():  # A `with` would slow the calls that no clock is timing.
            clock.pause()
        try:
            call = self._sorter.take(self.signature, args, kwargs)
            instances = instances_here(self._instances, (self, self._passes))
            instance = instances.get(call.key)
            held = instance.hold() if instance else None
            if not instance or held is None or not instance.is_current():
                instance, held = revived(instances, call.key) or self._compile(instances, call)
            if kwargs or _is_diverted():
                return instance.run(call)
            launch = instance.launch
            array_words = launch.words_of_arrays(call)  # This makes the last of the checks.
            self._shortcuts.add(args, call, instance, array_words)
            return launch.run(launch.pack(*call.numbers, *array_words), call)
        finally:
            if clock:
                clock.resume()

    def _compile(self, instances: Instances, call: arguments.Call) -> tuple[Instance, list[Any]]:
        """A new instance, and what keeps its memory alive."""
        self._need_data_oriented(call.fixed)
        with runtime.lock, collector_paused():
            with timings.compiling(self.name, "front end"):
                source, translation = self._translate(call)
            self._note_recompile(instances.get(call.key))
            plan, storages = source.plan()
            guards = translation.guards
            if depends_on_stack(plan.program, plan.target):
                guards += (stack.guard(),)
            memories = [storage.memory for storage in storages]
            with timings.compiling(self.name, "back end"):
                launch = Launch(source.compile(plan), memories)
            if not in_experiment():
                self.latest = plan
                if runtime.options.kernel_profiler and not source.is_ours:
                    launch.enter = timings.timed(launch.enter, self.name)
            anchors = (*call.anchors, *translation.anchors)
            forget = None if _is_diverted() else self._shortcuts.known.clear
            instance = remember(instances, call.key, source, launch, guards, anchors, forget)
            return instance, memories

    def _translate(self, call: arguments.Call) -> tuple[Translated, Translation]:
        start = time.perf_counter()
        translation = translate(self, self.parameters, call.fixed)
        source = Translated(self, translation.program, translation.targets, self.passes)
        source.seconds, source.guards = time.perf_counter() - start, translation.guards
        return source, translation

    def _need_data_oriented(self, fixed: dict[str, Any]) -> None:
        if self.is_method and "self" in fixed and not hasattr(fixed["self"], "_data_oriented"):
            name = type(fixed["self"]).__name__
            raise KernelSyntaxError(
                f"`{self.name}` is a kernel, so its class must be marked as having some",
                help=f"put `@ex.data_oriented` above `class {name}`",
            )

    def _note_recompile(self, before: Instance | None) -> None:
        """Warn, once for each name, about a captured number that keeps changing."""
        for name in before.changed_names() if before else ():
            count = self._recompiles[name] = self._recompiles.get(name, 0) + 1
            if count == _RECOMPILES_BEFORE_WARNING:
                caller = user_frame()
                warnings.warn_explicit(
                    f"`{self.name}` has been recompiled {count} times because `{name}` keeps "
                    "changing; pass it as an argument instead",
                    UserWarning,
                    caller.f_code.co_filename,
                    caller.f_lineno,
                    caller.f_globals.get("__name__", "<string>"),
                )

    def plan(self, *args: Any, **kwargs: Any) -> Plan:
        """Translate without running or freezing anything. Trailing numbers may be left out."""
        try:
            bound = self.signature.bind_partial(*args, **kwargs).arguments
        except TypeError:
            bound = self.bind(args, kwargs)  # This says what is wrong.
        for name, kind, _ in self.parameters:
            if kind != "value" and name not in bound:
                raise ArgumentError(
                    f"`{self.name}` is compiled for each `{name}` that it is given, so pass one"
                )
        given = [bound.get(p.name) for p in self.parameters]
        sort = partial(self._sorter.sort, given, with_numbers=False)
        return self.plan_of(worlds.call_in(self.world, sort))

    def plan_of(self, call: arguments.Call) -> Plan:
        """The same, for the arguments of an earlier launch."""
        source, _ = worlds.call_in(self.world, self._translate, call)
        return source.plan(freeze=False)[0]


def kernel(function: Callable[..., Any] | str) -> Kernel:
    """Compile a function, or the text of one, for the CPU. Its outermost loops run in parallel."""
    return Kernel(function)
