"""One frame of a program as it was taped, and the recording that is made of it.

A program's fields are copied only now and then. The values that a frame began with are those of the
last copy, after all that was taped between the two has been done again.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from explorer.errors import RunError
from explorer.fields import Storage, heap_blocks, live_storages
from explorer.kernels import Launch
from explorer.programs.swaps import Swapped
from explorer.runtime import memory
from explorer.runtime.diversions import entered
from explorer.runtime.state import runtime
from explorer.sandbox import (
    Changes,
    Checkpoint,
    Launched,
    Recording,
    Sandbox,
    Written,
    recording_of,
    with_start,
)

Event = Launched | Written


@dataclass
class Snapshot:
    """A program's values at some moment. A tree that has no copy here was made later."""

    copies: Mapping[Storage, Storage]
    random_state: int

    @staticmethod
    def now() -> Snapshot | None:
        """A copy of every tree, unless memory is short."""
        storages = live_storages()
        if not memory.is_available(4 * sum(s.layout.size + s.memory.reserved for s in storages)):
            return None
        copies = {storage: Storage(storage.layout, is_copy=True) for storage in storages}
        for storage, copy in copies.items():
            for top in storage.tree.sites[0].children:
                heap_blocks.copy_branch(storage, top, copy, top)
        return Snapshot(copies, runtime.random_state.value)

    def of_every_tree(self) -> dict[Storage, Storage]:
        return {s: self.copies.get(s) or Storage(s.layout, is_copy=True) for s in live_storages()}


@dataclass
class TapedFrame:
    """The frame's `events`, and those that led up to them from the `snapshot`."""

    events: Sequence[Event] = ()
    snapshot: Snapshot | None = None
    lead_in: Sequence[Event] = ()
    first_arrays: Changes = field(default_factory=list)
    swapped: Swapped | None = None
    earlier: Sequence[Sequence[Event]] = ()  # The events of up to two frames before it.
    is_overtaken: bool = False  # Whether the program went on part of the way through the next.
    failure: BaseException | None = None  # The error that ended the program in this frame.

    @property
    def launches(self) -> list[Launched]:
        return [event for event in self.events if isinstance(event, Launched)]

    def record(self) -> Recording:
        """Tape it again on copies, with every index checked, as any other step is."""
        if self.snapshot is None:
            raise RunError(
                "there was too little memory to keep the values that the program's step began with",
                help="run it at a smaller size, or give `ex.record` the function that makes a step",
            )
        if self.lead_in:
            return self._after_lead_in(self.snapshot).record()
        step = partial(_do_again, self.events, self.first_arrays, self.failure)
        start, random_state = self.snapshot.of_every_tree(), self.snapshot.random_state
        recording = recording_of(step, (), {}, "record", start, random_state)
        for again, first in zip(recording.launches, self.launches, strict=False):
            again.python_seconds = first.python_seconds
        return with_start(replace(recording, is_frame=True))

    def _after_lead_in(self, snapshot: Snapshot) -> TapedFrame:
        checkpoint = Checkpoint(is_temporary=True)
        sandbox = Sandbox(start=snapshot.of_every_tree(), checkpoint=checkpoint)
        sandbox.checks_bounds, sandbox.random_state.value = True, snapshot.random_state
        try:
            sandbox.run(_do_again, self.lead_in, self.first_arrays, None)
            arrays = [(spot, spot.read()) for spot, _ in self.first_arrays]
        finally:
            checkpoint.restore()
        copies = {**snapshot.copies, **{each: copy for copy, (each,) in sandbox.copies.items()}}
        later = Snapshot(copies, sandbox.random_state.value)
        return replace(self, snapshot=later, lead_in=(), first_arrays=arrays)


def _do_again(
    events: Sequence[Event], first_arrays: Changes, failure: BaseException | None
) -> None:
    sandbox, launches = entered.get()[-1], dict[Hashable, Launch]()
    assert isinstance(sandbox, Sandbox) and sandbox.checkpoint
    # The program's arrays are borrowed, and given what they had when they were first passed.
    sandbox.checkpoint.keep(*(spot for spot, _ in first_arrays))
    sandbox.checkpoint.apply(first_arrays[::-1])
    for event in events:
        if isinstance(event, Written):
            sandbox.write(event.action)
            continue
        if event.source not in launches:
            executable, storages = event.source.prepare()
            memories = [storage.memory for storage in storages]
            launches[event.source] = Launch(executable, memories, lambda site, words: None)
        try:
            sandbox.launch(event.source, launches[event.source], event.call)
        except RunError:
            was_caught = event.error is not None and event.error is not failure
            if not was_caught:
                raise
