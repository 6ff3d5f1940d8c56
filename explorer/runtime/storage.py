"""A frozen tree with its bytes, and the scalar places that point into one."""

from __future__ import annotations

import weakref
from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

import numpy as np

from explorer.errors import TreeError
from explorer.language.fields import FieldBase
from explorer.layouts import TreeLayout
from explorer.runtime.memory import Memory
from explorer.runtime.state import runtime
from explorer.trees import Place, Site, Tree
from explorer.typeir import Scalar

Array = np.ndarray[Any, Any]
_storages: weakref.WeakSet[Storage] = weakref.WeakSet()


def live_storages() -> list[Storage]:
    return sorted((each for each in _storages if each._memory), key=lambda each: each.number)


def runnable_layout(tree: Tree) -> TreeLayout:
    """The tree under the rules that `init` chose."""
    layout = TreeLayout(tree, runtime.options.layout)
    for site in tree.sites if layout.rules == "spirv" else ():
        if site.kind in ("pointer", "dynamic"):
            raise TreeError(
                f"the `spirv` layout has no way to allocate the cells of a {site.kind} node",
                help='use a bitmasked node, or `ex.init(layout="cpu")`',
            )
    return layout


class Storage:
    """A tree, its layout and its memory. It is freed when nothing refers to it."""

    _count = 0

    def __init__(self, layout: TreeLayout, under_root: bool = False) -> None:
        self.layout = layout
        self.tree = layout.tree
        self.under_root = under_root
        has_blocks = any(node.alloc_size for node in layout.nodes)
        names = list(dict.fromkeys(place.field_name for place in places_of(self.tree)))
        what = (
            "the tree of " + ", ".join(f"`{name}`" for name in names[:3]) + " …" * (len(names) > 3)
        )
        self._memory: Memory | None = Memory(layout.size, len(layout.nodes) * has_blocks, what)
        self.leaves: weakref.WeakSet[Leaf] = weakref.WeakSet()
        self.fate = ""
        self.number = Storage._count = Storage._count + 1
        _storages.add(self)

    @property
    def memory(self) -> Memory:
        if self._memory is None:
            raise TreeError(f"this tree {self.fate}", help="declare it again")
        return self._memory

    def release(self, fate: str) -> None:
        runtime.refuse_in_scratch("destroy a tree")
        self._memory, self.fate = None, fate
        for leaf in self.leaves:
            leaf.window = None
        runtime.generation += 1

    def digits_view(self, site: Site) -> Array:
        """A dense place as a NumPy view with an axis for each digit, in the order of its index."""
        digits = sorted(
            (
                digit.position,
                -digit.divisor,
                digit.extent,
                digit.stride * self.layout[level.site].cell_size,
            )
            for level in site.levels
            for digit in level.digits
            if digit.extent > 1
        )
        assert isinstance(site.node, Place)
        offset = sum(self.layout[step].offset for step in site.path)
        shape, strides = [digit[2] for digit in digits], [digit[3] for digit in digits]
        return np.ndarray(shape, site.node.dtype.numpy, self.memory.buffer, offset, strides)


def places_of(tree: Tree) -> list[Place]:
    return [site.node for site in tree.sites if isinstance(site.node, Place)]


def _release_all() -> None:
    for storage in list(_storages):
        storage.release("was freed by `init` or `reset`")


runtime.on_reset.append(_release_all)


class Family:
    """What the scalars of one declared field share: its name, if it has one."""

    def __init__(self, name: str | None) -> None:
        self.name = name


class Placement(NamedTuple):
    """Where a place or node is or, without a storage, where it would be if frozen now."""

    storage: Storage | None
    layout: TreeLayout
    site: Site


class Pending(Protocol):
    """The unfrozen branch that a leaf hangs on."""

    def check_finished(self, name: str) -> None: ...
    def freeze(self) -> None: ...
    def preview(self, leaf: Leaf, alone: bool) -> tuple[TreeLayout, Site]: ...


class Leaf(FieldBase):
    """One scalar of a field. It is unplaced, pending on a branch, or points into a storage.

    Pointing it at another storage is how a field changes layout under the kernels that use it.
    """

    element_shape = ()

    def __init__(
        self, family: Family, dtype: Scalar, member: str, component: int, of_shape: tuple[int, ...]
    ) -> None:
        self.family = family
        self.dtype = dtype
        self.member = member
        self.component = component
        self.of_shape = of_shape
        self.epoch = runtime.epoch
        self._token = Family(None)  # Stands for this leaf in caches, which hold it weakly.
        self._shape: tuple[int, ...] | None = None
        self.offset: tuple[int, ...] = ()
        self.pending: Pending | None = None
        self.storage: Storage | None = None
        self.site: Site | None = None
        # The same bytes with the field's own indices, where one stride an axis can describe them.
        self.window: memoryview[Any] | None = None

    def place_named(self, family_name: str) -> Place:
        field = family_name + self.member
        if not self.of_shape:
            return Place(field, self.dtype, self.offset)
        name = f"{field}_{self.component}"
        return Place(name, self.dtype, self.offset, field, self.component, self.of_shape)

    @property
    def field_name(self) -> str:
        if self.family.name is None and (self.site or self.pending):
            node = self.placement(freeze=False, alone=True).site.node
            assert isinstance(node, Place)
            return node.field_name
        return (self.family.name or "field") + self.member

    @property
    def name(self) -> str:
        return self.field_name + (f"_{self.component}" if self.of_shape else "")

    @property
    def shape(self) -> tuple[int, ...]:
        if self._shape is None:
            raise TreeError(
                f"`{self.name}` has not been placed, so it has no shape and no memory",
                help="give it `shape=`, or place it, as in "
                f"`ex.root.dense(ex.i, 8).place({self.family.name or 'x'})`",
            )
        return self._shape

    @property
    def origin(self) -> tuple[int, ...]:
        return self.offset or (0,) * len(self.shape)

    def _identity(self) -> Hashable:
        return self._token

    def _check_usable(self) -> None:
        fate = self.storage.fate if self.storage else ""
        if fate or self.epoch != runtime.epoch:
            raise TreeError(
                f"`{self.field_name}` {fate or 'was declared before `init` or `reset`'}",
                help="declare the field again",
            )
        self.shape  # noqa: B018 (raises if the field is not placed)
        if self.pending:
            self.pending.check_finished(self.field_name)

    def placement(self, freeze: bool = True, alone: bool = False) -> Placement:
        if freeze:
            self._check_usable()
            with runtime.lock:
                if self.pending:
                    self.pending.freeze()
                if runtime.scratch:
                    runtime.scratch.touch(self)
        if self.storage and self.site:
            return Placement(self.storage, self.storage.layout, self.site)
        self.shape  # noqa: B018
        assert self.pending
        return Placement(None, *self.pending.preview(self, alone))

    def _placements(self, freeze: bool) -> list[Placement]:
        return [self.placement(freeze)]

    def point_at(self, storage: Storage, site: Site) -> None:
        # The old storage lets go last, so that an interrupt cannot leave the leaf in neither.
        old = self.storage
        storage.leaves.add(self)
        runtime.generation += old is not None
        self.storage, self.site, self.pending, self.window = storage, site, None, None
        if old and old is not storage:
            old.leaves.discard(self)
        if not site.is_sparse and not any(site.origin) and self.dtype.name[0] != "q":
            view = storage.digits_view(site)
            if view.shape == tuple(size for size in site.shape if size > 1):
                self.window = view.reshape(site.shape).data
