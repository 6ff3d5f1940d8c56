"""Runs a step's kernels instrumented, and hands their records to a listener in batches."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explorer.backend.interface import WORD, Context
from explorer.errors import RunError, Span, is_our_file
from explorer.ir import ArraySymbol
from explorer.layouts import TreeLayout
from explorer.passes import PIPELINE
from explorer.passes.instrument import Instrumented, Nest, Probe, Word, instrument
from explorer.runtime.code import compile_program
from explorer.runtime.kernels import Plan
from explorer.runtime.launch import Launch
from explorer.runtime.scratch import Scratch
from explorer.runtime.storage import Array, Storage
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
    array has the `address` of its first element. `owners` identifies the user's fields or array,
    since a name may be shared.
    """

    name: str
    field: str
    dtype: Scalar
    shape: tuple[int, ...]
    origin: tuple[int, ...]
    layout: TreeLayout | None = None
    site: Site | None = None
    address: int = 0
    owners: frozenset[Hashable] = frozenset()

    @property
    def is_node(self) -> bool:
        return self.site is not None and self.site.kind != "place"

    @property
    def list_axis(self) -> int | None:
        """For a dynamic node, the axis along which its lists grow."""
        site = self.site
        return site.axes.index(site.node.axes) if site and site.kind == "dynamic" else None


class Point(NamedTuple):
    """A probe as it ran: what it did, to what, and from which line of the user's."""

    kind: str
    subject: Subject
    kernel: str
    span: Span

    @property
    def width(self) -> int:
        """The bytes that it touches."""
        return 0 if self.subject.is_node else self.subject.dtype.width


class Loops(NamedTuple):
    """The loops around a point, and the place or node whose memory order the outermost follows.

    `number` is the same for all that are inside one outermost loop.
    """

    names: tuple[str, ...]
    parallel: int
    number: int
    over: Subject | None


class Batch(NamedTuple):
    """Records of one launch, a row each, good until the listener returns. See `Word`.

    A row's probe is a position in the recorder's `points`, and its nest in `loops`.
    """

    rows: Array
    rank: int
    launch: int

    @property
    def indices(self) -> Array:
        return self.rows[:, Word.INDEX : Word.INDEX + self.rank]

    @property
    def counters(self) -> Array:
        return self.rows[:, Word.INDEX + self.rank :]


class Recorder:
    """Inside its scratch run, the user's kernels report to `listener`."""

    def __init__(self, scratch: Scratch, listener: Callable[[Batch], None]) -> None:
        self.scratch = scratch
        self.listener = listener
        self.points: list[Point] = []
        self.widths = np.zeros(0, np.int64)  # Of each point.
        self.loops: list[Loops] = []
        self.launches = 0
        self.failure: RunError | None = None  # The latest error of a running kernel.
        self._subjects: dict[Hashable, Subject] = {}
        self._names: set[str] = set()
        self._firsts: dict[Hashable, tuple[int, int]] = {}

    def intercept(self, plan: Plan, storages: Sequence[Storage], plain: Launch) -> Launch:
        """The launch that stands in for a plain one. See `Scratch.interceptor`."""
        span = plan.program.kernel.span
        if span is None or is_our_file(span.source.filename):
            return plain  # It is how Python reaches a sparse field, not a kernel of the user's.
        return _TracedLaunch(self, instrument(*plan), storages, plain)

    def register(self, launch: _TracedLaunch) -> tuple[int, int]:
        """Where a launch's probes start in `points`, and its nests in `loops`."""
        arrays = [array for _, array in self.scratch.arrays] if launch.traced.program.arrays else []
        key = (launch.code.library, *launch.storages, *map(array_identity, arrays))
        if key not in self._firsts:
            self._firsts[key] = len(self.points), len(self.loops)
            self.points += [self._point(launch, probe, arrays) for probe in launch.traced.probes]
            self.loops += [self._loops(launch, nest) for nest in launch.traced.nests]
            new = [point.width for point in self.points[len(self.widths) :]]
            self.widths = np.concatenate([self.widths, np.array(new, np.int64)])
        return self._firsts[key]

    def _point(self, launch: _TracedLaunch, probe: Probe, arrays: list[Array]) -> Point:
        kernel = launch.traced.program.kernel
        if isinstance(probe.subject, ArraySymbol):
            subject = self._in_array(probe.subject, arrays[probe.subject.position], probe.component)
        else:
            subject = self._in_tree(launch.storages[probe.subject.tree], probe.subject.site)
        span = probe.span or kernel.span
        assert span
        return Point(probe.kind, subject, kernel.name, span.user_chain()[0])

    def _loops(self, launch: _TracedLaunch, nest: Nest) -> Loops:
        over = nest.over and self._in_tree(launch.storages[nest.over.tree], nest.over.site)
        return Loops(nest.names, nest.parallel, len(self.loops) + nest.number, over or None)

    def _in_tree(self, storage: Storage, number: int) -> Subject:
        if (storage, number) not in self._subjects:
            site = storage.tree.sites[number]
            if isinstance(site.node, Place):
                name, field, dtype = site.node.name, site.node.field_name, site.node.dtype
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
                owners=frozenset(leaf._identity() for leaf in storage.leaves if leaf.site is site),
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
                owners=frozenset([array_identity(array)]),
            )
        return self._subjects[key]

    def _unique(self, name: str) -> str:
        """Two trees may each have an `x`, and one parameter may be given many arrays."""
        found = name if name not in self._names else f"{name}#{len(self._names)}"
        self._names.add(found)
        return found


def array_identity(array: Array) -> Hashable:
    """It is equal for two views of the same elements."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


class _TracedLaunch(Launch):
    """Instrumented code fills `buffer` with records, and calls the listener when it is full."""

    def __init__(
        self, recorder: Recorder, traced: Instrumented, storages: Sequence[Storage], plain: Launch
    ) -> None:
        code = compile_program(traced.program, traced.target, SCALAR_PASSES)
        memories = [storage.memory for storage in storages]
        super().__init__(traced.program, code, memories, plain.declared_result)
        self.recorder = recorder
        self.traced = traced
        self.storages = storages
        self.firsts = (0, 0)
        self.buffer = np.empty((_BATCH, Word.INDEX + traced.rank + traced.depth), np.int64)
        self.cursor = (ctypes.c_uint64 * 2)()  # Where the next record goes, and the limit.
        # A launch keeps these two as attributes, so they are wrapped rather than overridden.
        self.printer, self.listener = self.listener, self._listen  # type: ignore[assignment]
        self.start, self.enter = self.enter, self._enter
        self.record.words[Context.LISTENER] = id(self.listener)
        self.record.words[Context.TRACE] = ctypes.addressof(self.cursor)
        self.record.words[Context.THREADS] = 1

    def _enter(self, frame: bytes) -> bytes | None:
        self.firsts = self.recorder.register(self)
        start = self.buffer.ctypes.data
        self.cursor[:] = [start, start + self.buffer.nbytes]
        report = self.start(frame)
        self._flush()
        self.recorder.launches += 1
        return report

    def _listen(self, site: int, words: bytes) -> None:
        if site < 0:  # The buffer is full. Any other site is a print.
            self._flush()
        else:
            self.printer(site, words)

    def _flush(self) -> None:
        start = self.buffer.ctypes.data
        rows = self.buffer[: (self.cursor[0] - start) // (WORD * self.buffer.shape[1])]
        self.cursor[0] = start
        for word, first in zip((Word.PROBE, Word.NEST), self.firsts, strict=True):
            if first:
                rows[:, word] += first
        if len(rows):
            with self.recorder.scratch.aside():
                self.recorder.listener(Batch(rows, self.traced.rank, self.recorder.launches))

    def outcome(self, report: bytes) -> Any:
        try:
            return super().outcome(report)
        except RunError as error:
            self.recorder.failure = error
            raise
