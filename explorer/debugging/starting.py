"""`debug` makes the call in a sandbox, which catches the launch just before it would happen."""

from __future__ import annotations

from functools import partial
from types import MethodType
from typing import Any

from explorer.debugging.origins import Origin
from explorer.debugging.run import Run
from explorer.errors import ArgumentError
from explorer.inspection import Compilation
from explorer.interpreter import copies_of
from explorer.kernels import Kernel, Launch, Source, Translated
from explorer.kernels.arguments import Call
from explorer.language import describe
from explorer.passes import PIPELINE, check_bounds
from explorer.sandbox import Sandbox


class _Catcher(Sandbox):
    """A sandbox in which a kernel is not launched. Its `origin` is what it would have run on."""

    checks_bounds = True
    origin: Origin

    def launch(self, source: Source, launch: Launch, call: Call) -> None:
        assert isinstance(source, Translated)
        launch.frame(call)  # It refuses what a real call would.
        plan, storages = source.plan()
        compilation = Compilation(plan, source.passes)
        is_ours = all(step in PIPELINE for step in compilation.passes)
        self.origin = Origin(
            source,
            compilation,
            storages,
            copies_of([array for _, array in call.arrays]),
            call.numbers,
            self.random_state.value,
            launch.executable.declared,
            is_trusted=is_ours and any(step.run is check_bounds for step in source.passes),
        )


def debug(kernel: Any, /, *args: Any, **keywords: Any) -> Run:
    """Start a call of a kernel on copies of its data, and stop before its first op.

    `stage="vectorise"` picks the IR as that pass left it; the default is the front end's. All other
    arguments are the kernel's. It also takes a method, or what `inspect` or `parse_ir` gave.
    """
    if isinstance(kernel, Compilation):
        kernel = kernel.kernel
    inner = kernel.__func__ if isinstance(kernel, MethodType) else kernel
    if not isinstance(inner, Kernel):
        raise ArgumentError(
            f"`debug` takes a kernel, not {describe(kernel)}",
            help="give it a function that is marked `@ex.kernel`, and then that kernel's "
            "arguments; a `func` is stepped into from a kernel that calls it",
        )
    is_the_kernels = any(parameter.name == "stage" for parameter in inner.parameters)
    stage = "front end" if is_the_kernels else keywords.pop("stage", "front end")
    catcher = _Catcher()
    catcher.run(partial(kernel, *args, **keywords))
    return Run(catcher.origin, stage)
