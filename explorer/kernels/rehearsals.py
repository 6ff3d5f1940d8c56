"""A kernel's call with the machine code left out, so that a replay pays what a real call does."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from explorer.errors import ExplorerError
from explorer.kernels.arguments import Call
from explorer.kernels.dispatch import Kernel
from explorer.kernels.executables import Executable
from explorer.kernels.instances import Instance, Instances
from explorer.kernels.launch import Launch
from explorer.kernels.shortcuts import Shortcuts
from explorer.kernels.translated import Translated
from explorer.runtime.memory import Memory


class _Understudy(Kernel):
    """A kernel that checks its arguments and guards as another does, and never compiles or runs."""

    def __init__(self, kernel: Kernel, instance: Instance) -> None:
        vars(self).update(vars(kernel))
        self._instances, self._only = {}, instance
        self._shortcuts = Shortcuts(kernel.parameters)

    def _compile(self, instances: Instances, call: Call) -> tuple[Instance, list[Any]]:
        instances[call.key] = self._only
        return self._only, []


def rehearsal(
    source: Translated, executable: Executable, memories: Sequence[Memory]
) -> Callable[[Call], Callable[[], object]]:
    """Gives, for a call of `source`, a function that does all of it but enter the code."""
    assert isinstance(source.kernel, Kernel)
    launch = Launch(executable, memories)
    launch.enter = deque[bytes](maxlen=0).append  # A built-in that does nothing.
    # A guard on something that the step changed no longer holds, since that has been put back.
    guards = [guard for guard in source.guards if Instance(launch, [guard], []).is_current()]
    understudy = _Understudy(source.kernel, Instance(launch, guards, []))

    def of(call: Call) -> Callable[[], object]:
        rehearse = partial(understudy, *call.given)
        try:
            rehearse()
        except ExplorerError:  # The step has changed an argument since it passed it.
            return lambda: None
        return rehearse

    return of
