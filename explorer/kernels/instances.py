"""The compiled forms of one kernel, and how long each of them stays good."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from explorer.frontend.captures import Guard, Handle
from explorer.kernels.arguments import Call
from explorer.kernels.executables import Source
from explorer.kernels.launch import Launch
from explorer.runtime.diversions import entered
from explorer.runtime.state import runtime

_MAX_INSTANCES = 256
_MAX_EARLIER = 3
Instances = dict[Hashable, "Instance"]


class Instance:
    """A kernel as compiled for one choice of template arguments and kinds of array."""

    __slots__ = ("earlier", "generation", "guards", "hold", "launch", "source", "watchers")

    def __init__(self, launch: Launch, guards: Sequence[Guard], watchers: list[Any]) -> None:
        self.launch = launch
        self.source: Source | None = None  # It holds fields, so only a sandbox's instance has it.
        self.generation = launch.generation
        self.guards = [(guard.read, guard.expected, guard) for guard in guards]
        self.watchers = watchers
        # What this one replaced. Fields that are swapped each frame come back to those.
        self.earlier: list[Instance] = []
        # Gives what keeps the kernel's memory alive, or None if some of it is gone.
        memories = launch.memories
        self.hold = memories[0] if len(memories) == 1 else partial(_all_alive, memories)

    def is_current(self) -> bool:
        try:
            for read, expected, guard in self.guards:
                if read() is not expected() and not guard.holds():
                    return False
        except Exception:
            return False  # A captured name is gone, and compiling will say which.
        return self.generation == runtime.generation

    def run(self, call: Call) -> Any:
        """Launch it, through the innermost sandbox if there is one."""
        if self.source:
            return entered.get()[-1].launch(self.source, self.launch, call)
        return self.launch.run(self.launch.frame(call), call)

    def changed_names(self) -> list[str]:
        return [guard.name for _, _, guard in self.guards if not guard.holds()]


def _all_alive(references: Sequence[Handle]) -> list[Any] | None:
    held = [reference() for reference in references]
    return None if None in held else held


def instances_here(usual: Instances, kernel: Hashable) -> Instances:
    """A kernel has other instances in each sandbox, so that entering one costs it none."""
    chain = entered.get()
    return chain[-1].instances((kernel, chain[:-1])) if chain else usual


def remember(
    instances: Instances,
    key: Hashable,
    source: Source,
    launch: Launch,
    guards: Sequence[Guard] = (),
    anchors: Sequence[Handle] = (),
    forget: Callable[[], None] | None = None,
) -> Instance:
    """Add an instance. `forget` is called whenever that, or a death, may have pushed one out."""

    def drop(_: Handle) -> None:
        if forget:
            forget()
        instances.pop(key, None)

    # Keys hold ids, so an instance must go when any object that it was compiled for does.
    watchers: list[Any] = [
        weakref.ref(anchor(), drop)
        if isinstance(anchor, weakref.ref) and anchor() is not None
        else anchor
        for anchor in anchors
    ]
    replaced = instances.get(key)
    instance = instances[key] = Instance(launch, guards, watchers)
    if entered.get():
        instance.source = source
    if replaced and replaced.generation == runtime.generation:
        instance.earlier = [replaced, *replaced.earlier][:_MAX_EARLIER]
        replaced.earlier = []
    if len(instances) > _MAX_INSTANCES:
        del instances[next(iter(instances))]
    if forget:
        forget()
    return instance


def revived(instances: Instances, key: Hashable) -> tuple[Instance, Any] | None:
    """An earlier instance whose captured values have all come back, and a hold on its memory."""
    latest = instances.get(key)
    for each in latest.earlier if latest else ():
        held = each.hold()
        is_whole = held is not None and all(anchor() is not None for anchor in each.watchers)
        if latest and is_whole and each.is_current():
            others = [other for other in latest.earlier if other is not each]
            each.earlier, latest.earlier = [latest, *others], []
            instances[key] = each
            return each, held
    return None
