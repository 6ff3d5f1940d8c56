"""One frame of a program as it was taped, and the recording that is made of it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from explorer.fields import Storage, heap_blocks, live_storages
from explorer.kernels import Launch
from explorer.programs.swaps import Swaps
from explorer.runtime import memory
from explorer.runtime.diversions import entered
from explorer.runtime.state import runtime
from explorer.sandbox import Changes, Launched, Recording, Tape, Written, recording_of, with_start

Event = Launched | Written


@dataclass
class Beginning:
    """The values that a frame began with. A tree that has no copy here was made during it."""

    copies: Mapping[Storage, Storage]
    random_state: int

    @staticmethod
    def now() -> Beginning | None:
        """A copy of every tree, unless memory is short."""
        storages = live_storages()
        if not memory.is_available(4 * sum(s.layout.size + s.memory.reserved for s in storages)):
            return None
        copies = {storage: Storage(storage.layout, is_copy=True) for storage in storages}
        for storage, copy in copies.items():
            for top in storage.tree.sites[0].children:
                heap_blocks.copy_branch(storage, top, copy, top)
        return Beginning(copies, runtime.random_state.value)


@dataclass
class TapedFrame:
    """Without a `beginning`, it can only be done again from the values that the fields have now."""

    events: Sequence[Event] = ()
    beginning: Beginning | None = None
    first_arrays: Changes = field(default_factory=list)
    swaps: Swaps | None = None
    before: list[Event] = field(default_factory=list)  # The events of the frame before it.

    @property
    def launches(self) -> list[Launched]:
        return [event for event in self.events if isinstance(event, Launched)]

    def record(self) -> Recording:
        """Tape it again on copies, with every index checked, as any other step is."""
        start: dict[Storage, Storage] = {}
        if self.beginning:
            copies = self.beginning.copies
            start = {s: copies.get(s) or Storage(s.layout, is_copy=True) for s in live_storages()}
        random_state = self.beginning.random_state if self.beginning else None
        return with_start(recording_of(self._again, (), {}, "record", start, random_state))

    def _again(self) -> None:
        tape, launches = entered.get()[-1], dict[Hashable, Launch]()
        assert isinstance(tape, Tape) and tape.checkpoint
        # The program's arrays are borrowed, and given what they had when they were first passed.
        tape.checkpoint.keep(*(spot for spot, _ in self.first_arrays))
        tape.checkpoint.apply(self.first_arrays[::-1])
        for event in self.events:
            if isinstance(event, Written):
                tape.write(event.action)
                continue
            if event.source not in launches:
                executable, storages = event.source.prepare()
                memories = [storage.memory for storage in storages]
                launches[event.source] = Launch(executable, memories, lambda site, words: None)
            tape.launch(event.source, launches[event.source], event.call)
