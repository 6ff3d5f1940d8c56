"""`inspect`: every form that a kernel takes on its way to machine code. Nothing is run."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MethodType
from typing import Any, NamedTuple

from explorer.backend import Line, emit_module
from explorer.display import Displayable, as_widget, widget_of
from explorer.errors import ArgumentError, Source, did_you_mean
from explorer.handwritten import edit_stage
from explorer.inspection import machine_code
from explorer.inspection.control_flow import FunctionGraph, control_flow
from explorer.inspection.spills import Spills, count_spills
from explorer.inspection.verdicts import Loop, verdicts
from explorer.ir import Program, print_program, walk
from explorer.kernels import Kernel, Plan
from explorer.language import describe
from explorer.passes import Explanation, Pass, Target, explained, guarded, run_pipeline


@dataclass(frozen=True, eq=False, repr=False)
class Stage(Displayable):
    """The IR as a pass left it, which shows as a change from the stage before.

    The first stage is what the front end made.
    """

    name: str
    summary: str
    program: Program
    target: Target
    step: Pass | None = None
    enabled: bool = True
    before: Stage | None = None

    @property
    def required(self) -> bool:
        return self.step is None or self.step.required

    @cached_property
    def text(self) -> str:
        """The IR, which `parse_ir` reads back."""
        if self.before and self.program is self.before.program:
            return self.before.text
        return print_program(self.program)

    @property
    def changed(self) -> bool:
        """Whether its text differs from that of the stage before."""
        return self.before is None or self.text != self.before.text

    @cached_property
    def explanation(self) -> Explanation | None:
        """Each of the pass's `changes`, with its `rule` and `reason`. None if no pass ran."""
        if not (self.step and self.before and self.enabled):
            return None
        return explained(self.step, self.before.program, self.target)


class Edit(NamedTuple):
    """The `text` that stands for a `stage`'s `original` one, and the passes `before` it was."""

    stage: str
    original: str
    text: str
    before: tuple[Pass, ...]


class Compilation(Displayable):
    """A kernel's stages, LLVM, assembly and loops, each worked out when it is first asked for."""

    def __init__(
        self,
        plan: Plan,
        passes: Sequence[Pass],
        off: Collection[str] = (),
        origin: Kernel | MethodType | None = None,
        edit: Edit | None = None,
    ) -> None:
        self.plan, self.origin, self.edit = plan, origin, edit
        self.passes = tuple(guarded(plan.program, passes))
        self.off = frozenset(off)
        self.name = plan.program.kernel.name
        self._assemblies: dict[str, list[Line]] = {}

    def without(self, *names: str) -> Compilation:
        """The same kernel compiled with exactly these passes switched off."""
        optional = [step.name for step in self.passes if not step.required]
        for name in names:
            if name not in optional:
                raise ArgumentError(
                    f"`{name}` is not a pass that can be switched off",
                    help=did_you_mean(str(name), optional) or f"those are {', '.join(optional)}",
                )
        return Compilation(self.plan, self.passes, names, self.origin, self.edit)

    def edited(self, stage: str, text: str) -> Compilation:
        """The same with other text for one stage, in place of any earlier edit."""
        plain = self.unedited()
        old = plain.stage(stage)
        passes = edit_stage(plain.passes, stage, old.program, old.target, text).passes
        edit = Edit(stage, old.text, text, plain.passes)
        return Compilation(self.plan, passes, self.off, self.origin, edit)

    def unedited(self) -> Compilation:
        return (
            Compilation(self.plan, self.edit.before, self.off, self.origin) if self.edit else self
        )

    @property
    def running_passes(self) -> list[Pass]:
        return [step for step in self.passes if step.name not in self.off]

    @cached_property
    def kernel(self) -> Kernel | MethodType:
        """A copy of the kernel that is compiled as this is, with its passes off and its edit."""
        if self.origin is None:
            raise ArgumentError(
                "this compilation is only for looking at", help="use `ex.inspect` on the kernel"
            )
        if isinstance(self.origin, MethodType):
            kernel: Any = self.origin.__func__
            return MethodType(kernel.with_passes(self.running_passes), self.origin.__self__)
        return self.origin.with_passes(self.running_passes)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run that copy of the kernel, on the kernel's own fields."""
        return self.kernel(*args, **kwargs)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The IR from the front end, then after each pass."""
        program, target = self.plan
        summary = "The Python source as typed operations. Fields are still read by index."
        stages = [Stage("front end", summary, program, target)]
        results = run_pipeline(program, target, self.running_passes, verify_each=False)
        for step in self.passes:
            before, enabled = stages[-1], step.name not in self.off
            program = next(results).program if enabled else before.program
            stages.append(Stage(step.name, step.summary, program, target, step, enabled, before))
        return tuple(stages)

    def stage(self, name: str) -> Stage:
        """The stage of the pass with this name, or of the "front end"."""
        names = [stage.name for stage in self.stages]
        if name not in names:
            help = did_you_mean(str(name), names) or f"the stages are {', '.join(names)}"
            raise ArgumentError(f"there is no stage `{name}`", help=help)
        return self.stages[names.index(name)]

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """The text of the kernel, and of each of the user's functions that it calls."""
        functions = self.plan.program.all_functions
        spans = [functions[0].span, *(op.span for op in walk(*(f.body for f in functions)))]
        chains = (reversed(span.user_chain()) for span in dict.fromkeys(spans) if span)
        return tuple(dict.fromkeys(span.source for chain in chains for span in chain))

    @cached_property
    def llvm_lines(self) -> tuple[Line, ...]:
        """The LLVM module, each line with its source span and its role."""
        return emit_module(self.stages[-1].program, self.plan.target.fast_math).lines

    @property
    def llvm(self) -> str:
        """The module that LLVM is given."""
        return "\n".join(line.text for line in self.llvm_lines) + "\n"

    @cached_property
    def llvm_passes(self) -> list[tuple[str, list[Line]]]:
        """The name and result of each of LLVM's own passes that changed the module."""
        return machine_code.llvm_passes(self.llvm_lines)

    def assembly_lines(self, machine: str = machine_code.HOST) -> list[Line]:
        """The assembly for "x86-64", "aarch64" or "riscv64". Each line has its span and role."""
        if machine not in self._assemblies:
            self._assemblies[machine] = machine_code.assembly(self.llvm_lines, machine)
        return self._assemblies[machine]

    def assembly_for(self, machine: str) -> str:
        """The assembly for "x86-64", "aarch64" or "riscv64", whichever the host is."""
        return "\n".join(line.text for line in self.assembly_lines(machine)) + "\n"

    @property
    def assembly(self) -> str:
        """The assembly for this machine."""
        return self.assembly_for(machine_code.HOST)

    def spills(self, machine: str = machine_code.HOST) -> Spills:
        """How many `spills` and `reloads` there are in the assembly for a machine."""
        return count_spills(self.assembly_lines(machine))

    @cached_property
    def control_flow(self) -> dict[str, FunctionGraph]:
        """The control-flow graph of each function of the LLVM, with its dominators and phis."""
        return control_flow(self.llvm_lines)

    @cached_property
    def loops(self) -> tuple[Loop, ...]:
        """A verdict for each loop in the source that is still a loop at run time."""
        return verdicts(self.plan.program, self.stages[-1].program, self.plan.target)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one file that needs no server, with the linked listings and the pass stepper."""
        widget_of(self).save_html(path)

    def _ipython_display_(self) -> None:
        widget_of(self)._ipython_display_()

    def _display_(self) -> Any:
        """What marimo shows."""
        return widget_of(self)


def inspect(kernel: Any, *args: Any, **kwargs: Any) -> Compilation:
    """Compile a kernel without running it, and keep every stage.

    Pass its template and array arguments; numbers may be left out. With no arguments, a kernel
    that needs some is shown as it was last compiled.
    """
    given, origin = bool(args or kwargs), kernel
    if isinstance(kernel, MethodType):
        kernel, args = kernel.__func__, (kernel.__self__, *args)
    if not isinstance(kernel, Kernel):
        raise ArgumentError(
            f"`inspect` takes a kernel, not {describe(kernel)}",
            help="give it one function that is marked `@ex.kernel` and has its source; a `func` is "
            "shown inside a kernel that calls it, and `ex.explore` opens a plain function",
        )
    lacking = any(parameter.kind != "value" for parameter in kernel.parameters[len(args) :])
    latest = kernel.latest if lacking and not given else None
    plan = latest or kernel.plan(*args, **kwargs)
    return as_widget(Compilation(plan, kernel.passes, origin=origin))
