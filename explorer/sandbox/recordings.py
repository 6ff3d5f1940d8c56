"""`record`: runs a step's Python once, in a sandbox, and keeps all that it did to fields."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from inspect import getattr_static
from typing import Any, NamedTuple

import numpy as np

from explorer.display import Displayable
from explorer.errors import ArgumentError, RunError
from explorer.fields import Leaf, Storage
from explorer.kernels import Kernel, Launch, Source, Translated
from explorer.kernels.arguments import Call
from explorer.kernels.timings import PythonClock, off_the_clock, python_clock
from explorer.runtime.diversions import Chain, entered
from explorer.runtime.loans import Loan
from explorer.runtime.memory import Array
from explorer.sandbox.checkpoints import Checkpoint
from explorer.sandbox.copies import Args, Sandbox, T
from explorer.sandbox.mirrors import Mirrors
from explorer.sandbox.spots import Changes, Contents, array_spot
from explorer.trees import is_holder

# Whether Python is writing to a field. The kernels by which it does so are part of that write.
_writing = ContextVar("writing", default=False)


@dataclass(eq=False, repr=False)
class Launched:
    """One launch of a recorded step: its `kernel`, by name, and what that `reads` and `writes`."""

    source: Source
    call: Call
    outer: Chain  # The sandboxes that the step was in, apart from the recording's own.
    error: RunError | None = None
    python_seconds: float = 0.0  # Since the launch before and, for the last one, after it too.

    @property
    def kernel(self) -> str:
        """The name of the kernel."""
        return self.source.name

    @property
    def is_translated(self) -> bool:
        """Whether its IR is at hand, which that of a loaded module's kernel is not."""
        return isinstance(self.source, Translated)

    @property
    def numbers(self) -> list[int | float]:
        """The scalars of the arguments that were passed by value."""
        return self.call.numbers

    @property
    def reads(self) -> list[str]:
        """The fields, nodes and array parameters that its code may read."""
        return self.source.uses()[0]

    @property
    def writes(self) -> list[str]:
        """Those that it may write."""
        return self.source.uses()[1]

    def __repr__(self) -> str:
        return f"<launch of {self.kernel}>"


class Written(NamedTuple):
    """A write from Python, to a field or to an array, which `action` does again."""

    action: partial[None]
    outer: Chain


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Displayable):
    """What one run of a step did: each launch and each write from Python, and where it began.

    If a kernel's failure ended the step, that is its `error`.
    """

    events: Sequence[Launched | Written]
    error: RunError | None
    storages: Sequence[Storage]  # The user's own, in the order of first use.
    start: Mapping[Storage, Storage]  # Their first values, unless they still have those.
    first_arrays: Changes
    written_arrays: Sequence[Array]
    first_random_state: int
    is_frame: bool = False  # Whether its Python ran as part of a program, with no checkpoint.

    @property
    def launches(self) -> list[Launched]:
        """The launches, in order."""
        return [event for event in self.events if isinstance(event, Launched)]

    def to_pandas(self) -> Any:
        """A `DataFrame` with a row for each launch. It needs pandas."""
        import pandas

        rows = [(each.kernel, each.numbers, each.reads, each.writes) for each in self.launches]
        return pandas.DataFrame(rows, columns=["kernel", "numbers", "reads", "writes"])


class Tape(Sandbox):
    """The sandbox in which a step is recorded."""

    checks_bounds = True  # A wild index would reach past the copies.

    def __init__(self, checkpoint: Checkpoint | None) -> None:
        super().__init__(checkpoint=checkpoint)
        self.is_on = True
        self.mirrors = Mirrors(self)
        self.clock = PythonClock()
        self.forget()

    def run(self, function: Callable[[*Args], T], *args: *Args) -> T:
        def timed() -> T:
            python_clock.set(self.clock)
            self.clock.take()
            return function(*args)

        return super().run(timed)

    def stop_clock(self) -> None:
        """End a step. The Python since its last launch counts towards that one."""
        seconds = self.clock.take()
        if last := next((e for e in reversed(self.events) if isinstance(e, Launched)), None):
            last.python_seconds += seconds

    def close(self) -> None:
        self.is_on, self.mirrors = False, Mirrors(self)
        super().close()

    def forget(self) -> None:
        """Start an empty tape."""
        self.events: list[Launched | Written] = []
        self.first_arrays: Changes = []
        self.written_arrays: dict[Hashable, Array] = {}
        self._arrays: dict[Hashable, tuple[Array, Contents]] = {}  # Each as it was last seen.

    @property
    def is_writing(self) -> bool:
        return _writing.get()

    def lend(self, loan: Loan) -> None:
        if self.is_on:
            self.mirrors.add(loan)

    @off_the_clock
    def touch(self, leaf: Leaf) -> Leaf:
        if not _writing.get():
            self.mirrors.take_in([leaf])
        return super().touch(leaf)

    @off_the_clock
    def write(self, action: partial[None]) -> None:
        if _writing.get() or not self.is_on:
            action()
            return
        self.mirrors.take_in(action.args)
        token = _writing.set(True)
        try:
            action()
        finally:
            _writing.reset(token)
            self.mirrors.give_out(action.args)
        # The caller may go on to change an array that it has passed.
        args = [each.copy() if isinstance(each, np.ndarray) else each for each in action.args]
        self.events.append(Written(partial(action.func, *args), entered.get()[:-1]))

    @off_the_clock
    def launch(self, source: Source, launch: Launch, call: Call) -> Any:
        if source.is_ours or not self.is_on:
            return super().launch(source, launch, call)
        launch.frame(call)  # A call that is refused is no launch.
        self.mirrors.take_in()
        for _, array in call.arrays:
            self._notice_changes(array)
        event = Launched(source, call, entered.get()[:-1], python_seconds=self.clock.take())
        self.events.append(event)
        try:
            return super().launch(source, launch, call)
        except RunError as error:
            event.error = error
            raise
        finally:
            self.mirrors.give_out()
            for symbol, array in call.arrays:
                if symbol.position in launch.executable.written_arrays:
                    spot = array_spot(array)
                    self._arrays[spot.key] = array, spot.read()
                    self.written_arrays[spot.key] = array

    def _notice_changes(self, array: Array) -> None:
        """Python's writes to an array cannot be watched, but they show when it is next passed."""
        if not array.flags.writeable or not array.nbytes:
            return
        spot = array_spot(array)
        now, is_new = spot.read(), spot.key not in self._arrays
        if is_new:
            self.first_arrays.append((spot, now))
            # A new view of an array that is in use may show what Python did to that one.
            has_changed = any(np.may_share_memory(array, old) for old, _ in self._arrays.values())
        else:
            has_changed = now != self._arrays[spot.key][1]
        if has_changed:
            self.events.append(Written(partial(spot.write, now), ()))
        self._arrays[spot.key] = array, now


def record(step: Callable[..., Any], /, *args: Any, **keywords: Any) -> Recording:
    """Run `step(*args, **keywords)` once, on copies, and keep its launches and its starting data.

    Afterwards fields, arrays and the step's variables are as they were. `trace`, `compare` and
    `tune` take the result in place of a step.
    """
    return with_start(recording_of(step, args, keywords, "record"))


def with_start(recording: Recording) -> Recording:
    """A recording with its own copy of the values that it starts from."""
    keeper = Sandbox(start=recording.start)
    for storage in recording.storages:
        keeper.copy(storage)
    start = {storage: copy for copy, (storage,) in keeper.copies.items()}
    return replace(recording, start=start)


def _step_of(holder: Any, caller: str) -> Any:
    """The method of a `data_oriented` object that is called `step`, or else its only kernel."""
    kind = type(holder)
    kernels = [name for name in dir(kind) if isinstance(getattr_static(kind, name), Kernel)]
    if callable(getattr(holder, "step", None)):
        return holder.step
    if len(kernels) == 1:
        return getattr(holder, kernels[0])
    raise ArgumentError(
        f"this `{kind.__name__}` has no method `step`, so say what to {caller}",
        help=f"pass one of its methods; its kernels are {', '.join(kernels) or 'none'}",
    )


def callable_step(step: Any, caller: str) -> Callable[..., Any]:
    found: Callable[..., Any] = (
        _step_of(step, caller) if is_holder(step) and not callable(step) else step
    )
    if not callable(found):
        raise ArgumentError(
            f"`{caller}` takes a kernel, or a function that launches kernels, "
            f"not a value of type `{type(step).__name__}`",
            help=f"write `ex.{caller}(step)`, not `ex.{caller}(step())`",
        )
    return found


def recording_of(
    step: Any,
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    caller: str,
    start: Mapping[Storage, Storage] | None = None,
    random_state: int | None = None,
) -> Recording:
    """A recording for `caller` to use at once, while the user's fields have their first values.

    It can be told to `start` from the values of other storages, and from another `random_state`.
    """
    if hasattr(type(step), "__recording__"):  # It is a `Program`.
        step = step.__recording__()
    if isinstance(step, Recording):
        if args or keywords:
            raise ArgumentError("a recording takes no arguments", help="give them to `ex.record`")
        return step
    step = callable_step(step, caller)
    checkpoint = Checkpoint(is_temporary=True)
    tape, error = Tape(checkpoint), None
    tape.start = start or {}
    if random_state is not None:
        tape.random_state.value = random_state
    first_random_state = tape.random_state.value
    try:
        tape.mirrors.borrow_all(checkpoint)
        tape.run(checkpoint.watching, partial(step, *args, **keywords))
        tape.stop_clock()
        tape.run(tape.mirrors.take_in)
    except RunError as raised:
        if not any(isinstance(each, Launched) and each.error is raised for each in tape.events):
            raise
        error = raised.with_traceback(None)
    finally:
        checkpoint.restore()
        storages = [storage for (storage,) in tape.copies.values()]
        tape.close()
    if not any(isinstance(event, Launched) for event in tape.events):
        raise ArgumentError(
            f"the step launched no kernel, so there is nothing to {caller}",
            help="is each kernel marked `@ex.kernel`, and called? One that is handed to a thread "
            "or process that was already running is no part of the step, and has run on your data",
        )
    arrays = list(tape.written_arrays.values())
    return Recording(
        tape.events, error, storages, tape.start, tape.first_arrays, arrays, first_random_state
    )
