"""`inspect`: every form that a kernel takes on its way to machine code. Nothing is run."""

from __future__ import annotations

import importlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MethodType
from typing import Any, NamedTuple

from explorer.analysis import machine_code
from explorer.backend.emit import emit_module
from explorer.backend.writer import Line
from explorer.display import Displayable
from explorer.errors import ArgumentError, Source, Span, did_you_mean
from explorer.ir import Op, Program, Region, ops, print_program, walk
from explorer.language.traced import describe
from explorer.passes import Pass, run_pipeline
from explorer.runtime.kernels import Kernel, Plan


@dataclass(frozen=True, repr=False)
class Stage(Displayable):
    """The IR as a pass left it, which shows as a change from the stage before.

    The first stage is what the front end made.
    """

    name: str
    summary: str
    program: Program
    text: str
    changed: bool
    required: bool = True
    enabled: bool = True
    before: Program | None = None


class Loop(NamedTuple):
    """What became of one loop of the source. `verdict` says so in words."""

    span: Span
    parallel: bool
    lanes: int
    verdict: str

    @property
    def line(self) -> int:
        """The number of the loop's first line."""
        return self.span.line

    @property
    def text(self) -> str:
        """The loop's first line."""
        return self.span.source.line(self.span.line).strip()

    @property
    def vectorised(self) -> bool:
        """Whether it runs several iterations at a time, in `lanes`."""
        return self.lanes > 1


class Compilation(Displayable):
    """A kernel's stages, LLVM, assembly and loops, each worked out when it is first asked for."""

    def __init__(self, plan: Plan, passes: Sequence[Pass], off: Collection[str] = ()) -> None:
        self.plan = plan
        self.passes = tuple(passes)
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
        return Compilation(self.plan, self.passes, names)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The IR from the front end, then after each pass."""
        program, target = self.plan
        summary = "The Python source as typed operations. Fields are still read by index."
        stages = [Stage("front end", summary, program, print_program(program), changed=True)]
        running = [step for step in self.passes if step.name not in self.off]
        results = run_pipeline(program, target, running, verify_each=False)
        for step in self.passes:
            before, enabled = stages[-1], step.name not in self.off
            program = next(results).program if enabled else before.program
            text = before.text if program is before.program else print_program(program)
            stages.append(
                Stage(
                    step.name,
                    step.summary,
                    program,
                    text,
                    changed=text != before.text,
                    required=step.required,
                    enabled=enabled,
                    before=before.program,
                )
            )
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
        """The assembly for "x86-64" or "aarch64", each line with its source span and its role."""
        if machine not in self._assemblies:
            self._assemblies[machine] = machine_code.assembly(self.llvm_lines, machine)
        return self._assemblies[machine]

    def assembly_for(self, machine: str) -> str:
        """The assembly for "x86-64" or "aarch64", whichever the host is."""
        return "\n".join(line.text for line in self.assembly_lines(machine)) + "\n"

    @property
    def assembly(self) -> str:
        """The assembly for this machine."""
        return self.assembly_for(machine_code.HOST)

    @cached_property
    def loops(self) -> tuple[Loop, ...]:
        """A verdict for each loop in the source that is still a loop at run time."""
        made: dict[Span | None, list[tuple[Op, Op | None]]] = {}
        for function in self.stages[-1].program.all_functions:
            for op, chunks in _loops_in(function.body, None):
                made.setdefault(op.span, []).append((op, chunks))
        written = walk(*(function.body for function in self.plan.program.all_functions))
        by_span = {op.span: op for op in written if op.kind in (ops.FOR, ops.EACH, ops.WHILE)}
        return tuple(_judged(op, span, made.get(span, [])) for span, op in by_span.items() if span)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one file that needs no server, with the linked listings and the pass stepper."""
        self._widget().save_html(path)

    def _widget(self) -> Any:
        return importlib.import_module("explorer.widgets.inspector").Inspector(self)

    def _ipython_display_(self) -> None:
        self._widget()._ipython_display_()

    def _display_(self) -> Any:
        """What marimo shows."""
        return self._widget()


def _loops_in(region: Region, chunks: Op | None) -> Iterator[tuple[Op, Op | None]]:
    """Each loop, with the op that shares it between threads if there is one."""
    for op in region.ops:
        if op.kind in (ops.FOR, ops.WHILE):
            yield op, chunks
        for inner in op.regions:
            yield from _loops_in(inner, op if op.kind is ops.CHUNKS else chunks)


def _judged(written: Op, span: Span, made: Sequence[tuple[Op, Op | None]]) -> Loop:
    """One loop of the source may have become several: a level of a tree each, or a remainder."""
    own = [chunks for _, chunks in made if chunks and chunks.span == span]
    parallel = any(not chunks.attr.serial_because for chunks in own)
    if not made:
        return Loop(span, False, 1, "No loop is left: it was unrolled, or its work is not needed.")
    if parallel:
        threads = "Parallel: threads take chunks of it."
    elif own:
        threads = f"Not parallel: {own[0].attr.serial_because}."
    elif written.kind is ops.WHILE:
        threads = "Not parallel: each turn of a `while` decides whether there is another."
    elif any(chunks for _, chunks in made):
        threads = "Not parallel: it is inside the loop that is shared out."
    else:
        threads = "Not parallel: only an outermost loop that is not serialised is shared out."
    counted = [op.attr for op, _ in made if op.kind is ops.FOR]
    widest = max(reversed(counted), key=lambda a: (a.lanes, bool(a.verdict)), default=None)
    lanes, said = (widest.lanes, widest.verdict) if widest else (1, "")
    said = said or (f"vectorised, {lanes} lanes wide" if lanes > 1 else "not vectorised")
    return Loop(span, parallel, lanes, f"{threads} {said[0].upper()}{said[1:].rstrip('.')}.")


def inspect(kernel: Any, *args: Any, **kwargs: Any) -> Compilation:
    """Compile a kernel without running it, and keep every stage.

    Pass its template and array arguments; numbers may be left out. With no arguments, a kernel
    that needs some is shown as it was last compiled.
    """
    given = bool(args or kwargs)
    if isinstance(kernel, MethodType):
        kernel, args = kernel.__func__, (kernel.__self__, *args)
    if not isinstance(kernel, Kernel):
        raise ArgumentError(
            f"`inspect` takes a kernel, not {describe(kernel)}",
            help="give it one function that is marked `@ex.kernel` and has its source; a `func` is "
            "shown inside a kernel that calls it, and `ex.explore` opens a plain function",
        )
    lacking = any(parameter.kind != "value" for parameter in kernel.parameters[len(args) :])
    if lacking and not given and kernel.latest:
        return Compilation(kernel.latest, kernel.passes)
    return Compilation(kernel.plan(*args, **kwargs), kernel.passes)
