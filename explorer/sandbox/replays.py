"""`Replay`: does a recording again, on copies of its own, with none of the user's Python."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Self

from explorer.errors import RunError, TreeError
from explorer.fields import Storage
from explorer.kernels import Executable, Launch
from explorer.runtime.diversions import Chain, context_for
from explorer.runtime.state import runtime
from explorer.sandbox.checkpoints import Checkpoint
from explorer.sandbox.copies import Arrangement, Sandbox
from explorer.sandbox.recordings import Launched, Recording, Written

Action = Callable[[], Any]
# It may give something to run in place of a launch. It is called in the replay's sandbox.
Observer = Callable[[Launched], Action | None]


def _ignore_print(site: int, words: bytes) -> None:
    """What the step prints was shown when it was recorded."""


class Replay:
    """A recording on one arrangement of its fields.

    It runs only inside `with`, which starts it from the first values. The user's arrays are
    borrowed for that long, since kernels may rely on how they overlap.
    """

    def __init__(self, recording: Recording, arrangement: Arrangement | None = None) -> None:
        for storage in recording.storages:
            if storage.fate or storage.tree != recording.start.get(storage, storage).tree:
                raise TreeError(
                    f"a tree of this recording {storage.fate or 'has been rearranged'} since",
                    help="record the step again",
                )
        self.recording = recording
        self.sandbox = Sandbox(arrangement, recording.start)
        self._compiled: dict[Hashable, tuple[Executable, list[Storage]]] = {}
        self._launches: dict[Hashable, Launch] = {}
        self._actions: list[Action] = []
        self._borrowed: Checkpoint | None = None
        self._memories: list[object] = []

    def __enter__(self) -> Self:
        with runtime.lock:
            self.sandbox.rewind()
            for storage in self.recording.storages:
                self.sandbox.copy(storage)
            self._memories = [copy.memory for copy in self.sandbox.copies]
        self._launches, self._actions = {}, []
        self._borrowed = Checkpoint(is_temporary=True)
        try:
            self._borrowed.keep(*(spot for spot, _ in self.recording.first_arrays))
            self._rewind_the_rest()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        assert self._borrowed
        self._borrowed.restore()
        self._launches, self._actions, self._memories = {}, [], []

    def close(self) -> None:
        """Free the copies now. A result or a traceback may hold on to this object for long."""
        self.sandbox.close()

    def rewind(self) -> None:
        """Give the fields, the arrays and the random state their first values again."""
        self.sandbox.rewind()
        self._rewind_the_rest()

    def _rewind_the_rest(self) -> None:
        assert self._borrowed
        # Where arrays overlap, the one that was seen first has the first values.
        self._borrowed.apply(self.recording.first_arrays[::-1])
        self.sandbox.random_state.value = self.recording.first_random_state

    def run(self) -> list[Any]:
        """Do it all once, from the present values, and give the result of each event."""
        if not self._actions:
            self._actions = self.actions()
        return [action() for action in self._actions]

    def actions(self, observer: Observer | None = None) -> list[Action]:
        """What does each event. They can be called again and again, until the `with` ends."""
        return [self._action(event, observer) for event in self.recording.events]

    def observe(self, observer: Observer) -> None:
        """Do it all once, asking `observer` about each launch as it is reached."""
        for event in self.recording.events:
            self._action(event, observer)()

    def _action(self, event: Launched | Written, observer: Observer | None) -> Action:
        chain: Chain = (*event.outer, self.sandbox)
        if isinstance(event, Written):
            return partial(context_for(chain).run, event.action)
        context = context_for(chain)
        action = context.run(observer, event) if observer else None
        action = action or context.run(self._plain, event)
        was_caught = event.error is not None and event.error is not self.recording.error
        return partial(_despite_failure, action) if was_caught else action

    def _plain(self, event: Launched) -> Action:
        key = (event.source, event.outer)
        if key not in self._compiled:
            self._compiled[key] = event.source.prepare()
        if key not in self._launches:
            executable, storages = self._compiled[key]
            memories = [storage.memory for storage in storages]
            self._launches[key] = Launch(executable, memories, _ignore_print)
        launch = self._launches[key]
        return partial(launch.run, launch.frame(event.call), event.call)


def _despite_failure(action: Action) -> None:
    with contextlib.suppress(RunError):
        action()
