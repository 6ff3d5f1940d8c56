"""Replays a step's kernels instrumented, and hands their records to a listener in batches."""

from __future__ import annotations

import contextlib
import ctypes
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explorer.backend.interface import WORD, Context
from explorer.errors import RunError, Span
from explorer.fields import Storage
from explorer.ir import ArraySymbol, Op
from explorer.kernels import Executable, Launch, Plan, Translated, array_identity
from explorer.kernels.arguments import Call
from explorer.language import identity_of
from explorer.layouts import TreeLayout, selectors
from explorer.passes import PIPELINE
from explorer.passes.instrument import Instrumented, Nest, Probe, Word, instrument
from explorer.runtime.diversions import outside
from explorer.runtime.memory import Array
from explorer.sandbox import Launched, Replay
from explorer.trees import Place, Site
from explorer.typeir import Scalar, i32

# Passes that never change the order of accesses, as vectorising and splitting loops would.
_TIDYING = """promote_variables fold_constants relax_atomics simplify_indices hoist_invariants
    reuse_values remove_dead_code""".split()
SCALAR_PASSES = tuple(step for step in PIPELINE if step.required or step.name in _TIDYING)
_BATCH = 1 << 16  # Records: enough to hide the cost of a call to Python.


@dataclass(frozen=True, eq=False)
class Subject:
    """What is accessed: one scalar of a field or of an array, or a sparse node.

    `field` names the whole that it is part of. One in a tree has its `layout` and `site`; one in an
    array has the `address` of its first element, and its `offset` in an element. `owners`
    identifies the user's fields or array, since a name may be shared.
    """

    name: str
    field: str
    dtype: Scalar
    shape: tuple[int, ...]
    origin: tuple[int, ...]
    layout: TreeLayout | None = None
    site: Site | None = None
    address: int = 0
    offset: int = 0
    tree: int = 0  # The number of its storage.
    owners: frozenset[Hashable] = frozenset()

    @property
    def is_node(self) -> bool:
        return self.site is not None and self.site.kind != "place"

    @property
    def selectors(self) -> tuple[str, ...]:
        """Its name and, if it is part of a field's element, the steps to that part."""
        node = self.site.node if self.site else None
        if isinstance(node, Place) and node.name == self.name:
            return selectors(node)
        return (self.name,)

    @property
    def list_axis(self) -> int | None:
        """For a dynamic node, the axis along which its lists grow."""
        site = self.site
        return site.axes.index(site.node.axes) if site and site.kind == "dynamic" else None


class Point(NamedTuple):
    """A probe as it ran: what it did, to what, and from which line of the user's.

    Points of one launch can reach the same cell only if they have the same `memory`. `combine` and
    `loop` are the probe's.
    """

    kind: str
    subject: Subject
    kernel: str
    span: Span
    memory: Hashable
    combine: str | None
    loop: int | None

    @property
    def width(self) -> int:
        """The bytes that it touches."""
        subject = self.subject
        if subject.layout and subject.site and subject.site.word:
            return subject.layout[subject.site.word].container_size
        return 0 if subject.is_node else subject.dtype.width


class Loops(NamedTuple):
    """The loops around a point, and the place or node whose memory order the outermost follows.

    `number` is the same for all that are inside one outermost loop.
    """

    names: tuple[str, ...]
    parallel: int
    number: int
    over: Subject | None


class Notes(NamedTuple):
    """The `Note` records among a batch's accesses, and how many of those come `before` each."""

    rows: Array
    before: Array
    makers: Sequence[Op]
    kernel: str


class Batch(NamedTuple):
    """Records of one launch, a row each, good until the listener returns. See `Word`.

    A row's probe is a position in the recorder's `points`, and its nest in `loops`. The launch has
    only these `points`. `start` is the number of accesses that came before the batch.
    """

    rows: Array
    rank: int
    launch: int
    points: range
    start: int
    notes: Notes | None = None

    @property
    def indices(self) -> Array:
        return self.rows[:, Word.INDEX : Word.INDEX + self.rank]

    @property
    def counters(self) -> Array:
        return self.rows[:, Word.INDEX + self.rank :]


class Stop(Exception):
    """Ends a run in the middle of a kernel, when a listener has heard enough."""


class _Traced(NamedTuple):
    """A kernel's plan, its instrumented form and code, and the storages that it runs on."""

    plan: Plan
    traced: Instrumented
    executable: Executable
    storages: Sequence[Storage]


class Recorder:
    """Replays a recording with its kernels instrumented. Their records go to `listener`."""

    def __init__(
        self, replay: Replay, listener: Callable[[Batch], None], with_notes: bool = False
    ) -> None:
        self.replay = replay
        self.listener = listener
        self.with_notes = with_notes
        self.points: list[Point] = []
        self.widths = np.zeros(0, np.int64)  # Of each point.
        self.loops: list[Loops] = []
        self.launches = self.accesses = 0
        self._kernels: dict[Hashable, _Traced] = {}
        self._subjects: dict[Hashable, Subject] = {}
        self._names: set[str] = set()
        self._firsts: dict[Hashable, tuple[int, int]] = {}

    def run(self) -> None:
        """Each run gives the same records, unless the listener raises `Stop`."""
        self.launches = self.accesses = 0
        with contextlib.suppress(Stop), self.replay:
            outside(self.replay.observe, self._instrumented)

    def plans(self) -> list[Plan]:
        """What each kernel is compiled from, whether or not a run got as far as it."""
        plans: dict[Hashable, Plan] = {}

        def note(event: Launched) -> Callable[[], None]:
            if isinstance(event.source, Translated) and (event.source, event.outer) not in plans:
                plans[event.source, event.outer], _ = event.source.plan()
            return lambda: None

        with self.replay:
            outside(self.replay.observe, note)
        return list(plans.values())

    def _instrumented(self, event: Launched) -> Callable[[], Any] | None:
        source, key = event.source, (event.source, event.outer)
        if not isinstance(source, Translated):
            self.launches += 1
            return None  # A loaded kernel is compiled already.
        if key not in self._kernels:
            plan, storages = source.plan()
            traced = instrument(*plan, self.with_notes)
            executable = source.compile(Plan(traced.program, traced.target), SCALAR_PASSES)
            self._kernels[key] = _Traced(plan, traced, executable, storages)
        kernel = self._kernels[key]
        buffer = _Buffer(self, kernel, self._register(kernel, [a for _, a in event.call.arrays]))
        return partial(buffer.run, event.call)

    def _register(self, launch: _Traced, arrays: list[Array]) -> tuple[int, int]:
        """Where a launch's probes start in `points`, and its nests in `loops`."""
        key = (launch.executable.library, *launch.storages, *map(array_identity, arrays))
        if key not in self._firsts:
            self._firsts[key] = len(self.points), len(self.loops)
            self.points += [self._point(launch, probe, arrays) for probe in launch.traced.probes]
            self.loops += [self._loops(launch, nest) for nest in launch.traced.nests]
            new = [point.width for point in self.points[len(self.widths) :]]
            self.widths = np.concatenate([self.widths, np.array(new, np.int64)])
        return self._firsts[key]

    def _point(self, launch: _Traced, probe: Probe, arrays: list[Array]) -> Point:
        kernel = launch.traced.program.kernel
        memory: Hashable
        if isinstance(symbol := probe.subject, ArraySymbol):
            subject = self._in_array(symbol, arrays[symbol.position], probe.component)
            memory = symbol.position if symbol.same_as is None else symbol.same_as
            if any(each.overlaps for each in launch.traced.program.arrays):
                memory = "any array"
        else:
            subject = self._in_tree(launch.storages[symbol.tree], symbol.site)
            memory = launch.storages[symbol.tree], subject.field
        span = probe.span or kernel.span
        assert span
        line = span.user_chain()[0]
        return Point(probe.kind, subject, kernel.name, line, memory, probe.combine, probe.loop)

    def _loops(self, launch: _Traced, nest: Nest) -> Loops:
        over = nest.over and self._in_tree(launch.storages[nest.over.tree], nest.over.site)
        return Loops(nest.names, nest.parallel, len(self.loops) + nest.number, over or None)

    def _in_tree(self, storage: Storage, number: int) -> Subject:
        if (storage, number) not in self._subjects:
            site = storage.tree.sites[number]
            if isinstance(site.node, Place):
                name, field, dtype = site.node.name, site.node.field_name, site.node.dtype.computed
            else:
                place = next(each for each in storage.tree.places.values() if site in each.path)
                assert isinstance(place.node, Place)
                up = len(place.path) - len(site.path)
                name = f"{place.node.field_name}.parent({up if up > 1 else ''})"
                field, dtype = name, i32
            self._subjects[storage, number] = Subject(
                self._unique(name),
                field,
                dtype,
                site.shape,
                site.origin,
                storage.layout,
                site,
                tree=storage.number,
                owners=frozenset(
                    identity_of(leaf)
                    for original in self.replay.sandbox.copies[storage]
                    for leaf in original.leaves
                    if leaf.site and leaf.site.label == site.label
                ),
            )
        return self._subjects[storage, number]

    def _in_array(self, symbol: ArraySymbol, array: Array, component: int) -> Subject:
        key = (array_identity(array), symbol.ndim, component)
        if key not in self._subjects:
            within = np.unravel_index(component, symbol.element_shape or 1)
            offset = sum(
                int(i) * s for i, s in zip(within, array.strides[symbol.ndim :], strict=False)
            )
            is_part = math.prod(symbol.element_shape) > 1
            self._subjects[key] = Subject(
                self._unique(symbol.name + f"_{component}" * is_part),
                symbol.name,
                symbol.dtype,
                array.shape[: symbol.ndim],
                (0,) * symbol.ndim,
                address=array.ctypes.data + offset,
                offset=offset,
                owners=frozenset([array_identity(array)]),
            )
        return self._subjects[key]

    def _unique(self, name: str) -> str:
        """Two trees may each have an `x`, and one parameter may be given many arrays."""
        found = name if name not in self._names else f"{name}#{len(self._names)}"
        self._names.add(found)
        return found


class _Buffer:
    """One launch of instrumented code, which fills `rows` and prints from site -1 when full."""

    def __init__(self, recorder: Recorder, kernel: _Traced, firsts: tuple[int, int]) -> None:
        self.recorder = recorder
        self.traced = kernel.traced
        self.firsts = firsts
        self.rows = np.empty((_BATCH, Word.INDEX + self.traced.rank + self.traced.depth), np.int64)
        start = self.rows.ctypes.data
        # Where the next record goes, and the limit.
        self.cursor = (ctypes.c_uint64 * 2)(start, start + self.rows.nbytes)
        words = {Context.TRACE: ctypes.addressof(self.cursor), Context.THREADS: 1}
        memories = [storage.memory for storage in kernel.storages]
        self.launch: Launch | None = Launch(kernel.executable, memories, self._listen, words)

    def run(self, call: Call) -> None:
        launch, self.launch = self.launch, None  # It refers back to us, and `rows` is large.
        assert launch
        try:
            launch.run(launch.frame(call), call)
        except RunError:
            self._finish()
            raise
        self._finish()

    def _finish(self) -> None:
        self._flush()
        self.recorder.launches += 1

    def _listen(self, site: int, words: bytes) -> None:
        if site < 0:
            self._flush()

    def _flush(self) -> None:
        start = self.rows.ctypes.data
        rows = self.rows[: (self.cursor[0] - start) // (WORD * self.rows.shape[1])]
        self.cursor[0] = start
        recorder, traced, (first_point, first_nest) = self.recorder, self.traced, self.firsts
        if not len(rows):
            return
        if first_nest:
            rows[:, Word.NEST] += first_nest
        notes = None
        if recorder.with_notes and len(at := np.flatnonzero(rows[:, Word.PROBE] < 0)):
            notes = Notes(
                rows[at], at - np.arange(len(at)), traced.makers, traced.program.kernel.name
            )
            rows = np.delete(rows, at, axis=0)
        if first_point:
            rows[:, Word.PROBE] += first_point
        points = range(first_point, first_point + len(traced.probes))
        batch = Batch(rows, traced.rank, recorder.launches, points, recorder.accesses, notes)
        recorder.accesses += len(rows)
        recorder.listener(batch)
