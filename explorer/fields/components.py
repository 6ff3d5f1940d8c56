"""The scalars of fields, each of which points at a place in a storage."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

from explorer.errors import TreeError
from explorer.fields.origins import Declared, Placed
from explorer.fields.storage import Storage, refuse_copy
from explorer.language import FieldBase
from explorer.layouts import TreeLayout
from explorer.runtime.diversions import entered
from explorer.runtime.state import runtime
from explorer.trees import Place, Site
from explorer.typeir import Scalar

if TYPE_CHECKING:
    from explorer.fields.pending_trees import Branch


class Family:
    """What the scalars of one declared field share: its name and declaration, if it has them."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.declared: Declared | None = None


class Placement(NamedTuple):
    """Where a place or node is or, without a storage, where it would be if frozen now."""

    storage: Storage | None
    layout: TreeLayout
    site: Site


class Leaf(FieldBase):
    """One scalar of a field. It is unplaced, pending on a branch, or points into a storage.

    Pointing it at another storage is how a field changes layout under the kernels that use it. In
    a sandbox it stays where it points, and another stands in for it.
    """

    element_shape = ()
    __reduce__ = refuse_copy

    def __init__(
        self, family: Family, dtype: Scalar, member: str, component: int, of_shape: tuple[int, ...]
    ) -> None:
        self.family = family
        self._dtype = dtype
        self.member = member
        self.component = component
        self.of_shape = of_shape
        self.epoch = runtime.epoch
        self._token = Family(None)  # Stands for this leaf in caches, which hold it weakly.
        self._shape: tuple[int, ...] | None = None
        self.offset: tuple[int, ...] = ()
        self.borrows_exponent = False
        self.pending: Branch | None = None
        self.storage: Storage | None = None
        self.site: Site | None = None
        self.placed: Placed | None = None
        self.first_site: Site | None = None  # Where the source put it, however it has moved since.
        # The same bytes with the field's own indices, where one stride an axis can describe them.
        self.window: memoryview[Any] | None = None

    @property
    def here(self) -> Leaf:
        """What stands for this one in the sandboxes that the caller is in, or else itself."""
        found = self
        for sandbox in entered.get():
            found = sandbox.substitute(found)
        return found

    @property
    def dtype(self) -> Scalar:
        return self.here._dtype

    def place_named(self, family_name: str) -> Place:
        field = family_name + self.member
        if not self.of_shape:
            return Place(field, self._dtype, self.offset, borrows_exponent=self.borrows_exponent)
        name, within = f"{field}_{self.component}", (field, self.component, self.of_shape)
        return Place(name, self._dtype, self.offset, *within, self.borrows_exponent)

    @property
    def field_name(self) -> str:
        if self.family.name is None and (self.site or self.pending):
            node = self.home(freeze=False, alone=True).site.node
            assert isinstance(node, Place)
            return node.field_name
        return (self.family.name or "field") + self.member

    @property
    def name(self) -> str:
        return self.field_name + (f"_{self.component}" if self.of_shape else "")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.here._placed_shape()

    def _placed_shape(self) -> tuple[int, ...]:
        if self._shape is None:
            raise TreeError(
                f"`{self.name}` has not been placed, so it has no shape and no memory",
                help="give it `shape=`, or place it, as in "
                f"`ex.root.dense(ex.i, 8).place({self.family.name or 'x'})`",
            )
        return self._shape

    @property
    def origin(self) -> tuple[int, ...]:
        return self.here.offset or (0,) * len(self.shape)

    def _identity(self) -> Hashable:
        return self._token

    def _check_usable(self) -> None:
        self.here._check_own_storage()

    def _check_own_storage(self) -> None:
        fate = self.storage.fate if self.storage else ""
        if fate or self.epoch.is_over:
            raise TreeError(
                f"`{self.field_name}` {fate or 'was declared before `init` or `reset`'}",
                help="declare the field again",
            )
        self._placed_shape()
        if self.pending:
            self.pending.check_finished(self.field_name)

    def placement(self, freeze: bool = True, alone: bool = False) -> Placement:
        """Where its bytes are for the caller. To `freeze` is to mean to use them."""
        if not freeze:
            return self.here.home(freeze, alone)
        found = self
        for sandbox in entered.get():
            found = sandbox.touch(found)
        return found.home()

    def home(self, freeze: bool = True, alone: bool = False) -> Placement:
        """Where it points, whatever sandbox the caller is in."""
        if freeze:
            self._check_own_storage()
        if freeze and self.pending:  # Otherwise there is no need to wait for a compile to end.
            with runtime.lock:
                if self.pending:
                    self.pending.freeze()
        if self.storage and self.site:
            return Placement(self.storage, self.storage.layout, self.site)
        self._placed_shape()
        assert self.pending
        return self.pending.preview(self, alone)

    def _placements(self, freeze: bool) -> list[Placement]:
        return [self.placement(freeze)]

    def point_at(self, storage: Storage, site: Site) -> None:
        # The old storage lets go last, so that an interrupt cannot leave the leaf in neither.
        old = self.storage
        storage.leaves.add(self)
        if old and not old.is_copy:
            runtime.generation += 1
        self.storage, self.site, self.pending, self.window = storage, site, None, None
        self.first_site = self.first_site or site
        if old and old is not storage:
            old.leaves.discard(self)
        if site.is_strided and not any(site.origin):
            view = storage.digits_view(site)
            if view.shape == tuple(size for size in site.shape if size > 1):
                self.window = view.reshape(site.shape).data
