"""`kernel`: a function that is compiled when it is called, and again if its world changes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import ArgumentError, ExplorerError, KernelSyntaxError
from explorer.frontend import kernel_parameters, result_type, too_deep, translate
from explorer.ir import Program
from explorer.language import CompoundType, Marked, Parameter
from explorer.language.scope import active
from explorer.passes import (
    PIPELINE,
    Pass,
    Rule,
    Target,
    checked_pipeline,
    depends_on_stack,
    with_rule,
)
from explorer.runtime import arguments, stack
from explorer.runtime.code import compile_program
from explorer.runtime.instances import Instance, Instances, remember, revived
from explorer.runtime.launch import Launch, bind
from explorer.runtime.order_warnings import Warned, warn_of_order
from explorer.runtime.state import runtime
from explorer.typeir import u1

_RECOMPILES_BEFORE_WARNING = 5
_tracer = active.get


class Plan(NamedTuple):
    """A kernel's unlowered IR, and what it is to be compiled for."""

    program: Program
    target: Target


class Kernel(Marked, Displayable):
    """A compiled function. Its outermost loops run in parallel."""

    def __init__(self, function: Callable[..., Any] | str) -> None:
        super().__init__(function)
        self._passes: tuple[Pass, ...] = PIPELINE
        self.latest: Plan | None = None  # What was compiled last, for display.
        self._instances: Instances = {}
        self._recompiles: dict[str, int] = {}
        self._warned_of_order: Warned = set()
        self.parameters: Sequence[Parameter] = kernel_parameters(self)
        # If every argument is a number that `struct` can check, there is only one instance.
        is_plain = all(
            kind == "value" and not isinstance(type, CompoundType) and type not in (u1, bool)
            for _, kind, type in self.parameters
        )
        self._plain_key = () if is_plain else None
        self._sorter = arguments.Sorter(self.name, self.parameters)

    @property
    def passes(self) -> tuple[Pass, ...]:
        """The passes that compile this kernel. Setting them takes effect on the next call."""
        return self._passes

    @passes.setter
    def passes(self, passes: Iterable[Pass]) -> None:
        self._passes = checked_pipeline(passes)
        self._instances.clear()

    def add_pass(self, rule: Rule, after: str = "fold_constants") -> None:
        """Run `rule(op, builder)` on every op, as a pass after the one named.

        The rule returns None to keep the op, or the values that stand for its results. It replaces
        an earlier rule of the same name, so that a cell can be run again.
        """
        self.passes = with_rule(self.passes, rule, after)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # This is written out flat because it is most of the time that a small kernel takes.
        try:
            try:
                instance = self._instances[self._plain_key]
                held = instance.hold()
                if held is None or kwargs or instance.generation != runtime.generation or _tracer():
                    raise LookupError
                for read, expected, guard in instance.guards:
                    if read() is not expected() and not guard.holds():
                        raise LookupError
                launch = instance.launch
                frame = launch.pack(*args)
            except Exception:
                frame = None  # The general path compiles, or says what is wrong.
            if frame is None:
                return self._run(args, kwargs)
            report = launch.enter(frame)
            return report and launch.outcome(report)
        except (ExplorerError, KeyboardInterrupt) as error:
            # A bare `raise` adds no frame, so the traceback ends at the user's call.
            error.__traceback__ = None
            raise

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _tracer():
            raise KernelSyntaxError(
                f"`{self.name}` is a kernel, and a kernel cannot call another",
                help="mark it `@ex.func` instead",
            )
        is_in_order = not kwargs and len(args) == len(self.parameters)
        call = self._sorter.sort(args if is_in_order else self.bind(args, kwargs).values())
        instance = self._instances.get(call.key)
        held = instance.hold() if instance else None
        if not instance or held is None or not instance.is_current():
            instance, held = revived(self._instances, call.key) or self._compile(call)
        launch, words = instance.launch, call.numbers
        if runtime.scratch:
            runtime.scratch.passing(call.arrays, launch)
        for symbol, array in call.arrays:
            if symbol.position in launch.written_arrays and not array.flags.writeable:
                raise ArgumentError(
                    f"`{self.name}` writes to `{symbol.name}`, but the array is read-only",
                    help="pass a copy",
                )
            words += arguments.array_words(symbol, array)
        report = launch.enter(launch.pack(*words))
        return report and launch.outcome(report)

    def _compile(self, call: arguments.Call) -> tuple[Instance, list[Any]]:
        self._need_data_oriented(call.fixed)
        with runtime.lock:
            translation = translate(self, self.parameters, call.fixed)
            self._note_recompile(call.key)
            target, storages = bind(translation.targets)
            guards = translation.guards
            if depends_on_stack(translation.program):
                target = target._replace(stack_bytes=stack.budget())
                guards += (stack.guard(),)
            memories = [storage.memory for storage in storages]
            try:
                code = compile_program(translation.program, target, self.passes)
            except RecursionError:
                raise too_deep(self) from None
            warn_of_order(code.dependent_loops, self._warned_of_order)
            launch = Launch(translation.program, code, memories, result_type(self))
            plan = Plan(translation.program, target)
            if runtime.scratch:
                launch = runtime.scratch.compiled(self, plan, storages, launch)
            self.latest = plan
            anchors = (*call.anchors, *translation.anchors)
            return remember(self._instances, call.key, launch, guards, anchors), memories

    def _need_data_oriented(self, fixed: dict[str, Any]) -> None:
        if self.is_method and "self" in fixed and not hasattr(fixed["self"], "_data_oriented"):
            name = type(fixed["self"]).__name__
            raise KernelSyntaxError(
                f"`{self.name}` is a kernel, so its class must be marked as having some",
                help=f"put `@ex.data_oriented` above `class {name}`",
            )

    def _note_recompile(self, key: Hashable) -> None:
        """Warn, once for each name, about a captured number that keeps changing."""
        before = self._instances.get(key)
        for name in before.changed_names() if before else ():
            count = self._recompiles[name] = self._recompiles.get(name, 0) + 1
            if count == _RECOMPILES_BEFORE_WARNING:
                warnings.warn(
                    f"`{self.name}` has been recompiled {count} times because `{name}` keeps "
                    "changing; pass it as an argument instead",
                    stacklevel=5,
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
        call = self._sorter.sort([bound.get(p.name) for p in self.parameters], with_numbers=False)
        translation = translate(self, self.parameters, call.fixed)
        return Plan(translation.program, bind(translation.targets, freeze=False)[0])


def kernel(function: Callable[..., Any] | str) -> Kernel:
    """Compile a function, or the text of one, for the CPU. Its outermost loops run in parallel."""
    return Kernel(function)
