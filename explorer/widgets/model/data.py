"""A tree that can be edited and undone, with fields of its own whose values carry over."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from explorer.errors import TreeError
from explorer.fields import Field, Leaf, Storage, elements, fields_of, leaves_of
from explorer.runtime.memory import Array
from explorer.trees import Node
from explorer.widgets.model import tree_edits
from explorer.widgets.model.carrying import carry, has_values
from explorer.widgets.model.inputs import Start

MAX_HISTORY = 100
# Undo keeps the values of a tree that is no larger than this.
_MAX_KEPT_BYTES = 4 << 20


class _Step(NamedTuple):
    """What undo goes back to. `renamed` maps the names in use afterwards to this draft's."""

    draft: Node
    leaves: dict[str, Leaf]
    renamed: dict[str, str]


class Data:
    """Every change makes new fields, and then calls `changed` with any old and new names."""

    def __init__(self, start: Start, changed: Callable[[Mapping[str, str]], None]) -> None:
        self.past: list[_Step] = []
        self.future: list[_Step] = []
        self.renamed: dict[str, str] = {}  # The first name of each field that now has another.
        self._changed = changed
        self._places = WeakKeyDictionary(start.places)
        self._allocate(start.tree.root, start.values)
        # The first copy is set aside for `reset`, and the user's values are let go.
        self._first, start.values = self.leaves, {}
        self._allocate(self.draft, self._first)

    def _allocate(self, draft: Node, sources: Mapping[str, Leaf]) -> None:
        """Nothing changes unless the whole of this succeeds."""
        tree = tree_edits.tree_of(draft)
        fields = fields_of(tree)
        leaves = {leaf.name: leaf for field in fields.values() for leaf in leaves_of(field)}
        carry((sources[name], leaf) for name, leaf in leaves.items() if name in sources)
        self.draft, self.tree, self.fields, self.leaves = draft, tree, fields, leaves
        self.rows = tree_edits.rows(draft)
        self._places |= {leaf: name for name, leaf in leaves.items()}

    @property
    def storage(self) -> Storage | None:
        return next((leaf.storage for leaf in self.leaves.values()), None)

    @property
    def heap(self) -> int:
        """The bytes that the blocks of its sparse nodes take."""
        storage = self.storage
        return storage.memory.reserved if storage and not storage.fate else 0

    def revive(self) -> bool:
        """Make the fields again if `init` has freed them, and say whether it had."""
        is_dead = bool(self.storage and self.storage.fate)
        if is_dead:
            self._allocate(self.draft, {})
            self._changed({})
        return is_dead

    def edit(self, draft: Node, renamed: Mapping[str, str] | None = None) -> None:
        """Change the tree, carrying values over. `renamed` maps old names of fields to new."""
        if draft != self.draft:
            self._go(_Step(draft, {}, dict(renamed or {})), self.past)
            self.future.clear()

    def undo(self) -> None:
        if self.past:
            self._go(self.past[-1], self.future)
            self.past.pop()

    def redo(self) -> None:
        if self.future:
            self._go(self.future[-1], self.past)
            self.future.pop()

    def _go(self, step: _Step, history: list[_Step]) -> None:
        """Take a step, and add the way back to `history`."""
        is_small = self.storage and self.storage.layout.size <= _MAX_KEPT_BYTES
        back = {new: old for old, new in step.renamed.items()}
        here = _Step(self.draft, self.leaves if is_small else {}, back)
        names = {
            name: step.renamed[leaf.field_name] + name.removeprefix(leaf.field_name)
            for name, leaf in self.leaves.items()
            if leaf.field_name in step.renamed
        }
        sources = {names.get(name, name): leaf for name, leaf in self.leaves.items()}
        # Where the last edit removed, resized or retyped a field, its kept values are better.
        for name, kept in step.leaves.items():
            now = sources.get(name)
            if has_values(kept) and (not now or (now.shape, now.dtype) != (kept.shape, kept.dtype)):
                sources[name] = kept
        # Every earlier form of the tree is in this, so it is gone through only for a new name.
        earlier = dict(self._places) if names else {}
        self._allocate(step.draft, sources)
        history[:] = [*history, here][-MAX_HISTORY:]
        self._first = {names.get(name, name): leaf for name, leaf in self._first.items()}
        self._places |= {leaf: names.get(name, name) for leaf, name in earlier.items()}
        stayed = {now: first for now, first in self.renamed.items() if now not in step.renamed}
        moved = {new: self.renamed.get(old, old) for old, new in step.renamed.items()}
        self.renamed = {now: first for now, first in (stayed | moved).items() if now != first}
        self._changed(step.renamed)

    def renaming_to(self, renamed: Mapping[str, str]) -> dict[str, str]:
        """What an edit must rename, from old names to new, for `self.renamed` to be this."""
        now, then = ({first: n for n, first in each.items()} for each in (self.renamed, renamed))
        return {now.get(first, first): then.get(first, first) for first in now | then}

    def reset(self) -> None:
        """Go back to the first values, in the tree as it is now."""
        self._allocate(self.draft, self._first)
        self._changed({})

    def stand_in(self, leaf: Leaf) -> Leaf | None:
        """What stands here for a component of the user's, or of an earlier form of this tree."""
        if leaf not in self._places:
            return None
        if self._places[leaf] not in self.leaves:
            raise TreeError(
                f"`{leaf.name}` is not in this tree any more",
                help="undo the edit that took it out, or change the code that uses it",
            )
        return self.leaves[self._places[leaf]]

    def place_of(self, leaf: Leaf) -> str:
        """The name that a component's place has now, or had last. Without one it is empty."""
        return self._places.get(leaf, "")

    def first_values(self, place: str) -> Array | None:
        """What a dense place started with, if it still has that shape."""
        first, now = self._first.get(place), self.leaves[place]
        if not (first and first.site and now.site and has_values(first) and has_values(now)):
            return None
        if first.site.is_sparse or now.site.is_sparse or first.shape != now.shape:
            return None
        values = elements.new_array(place, first.shape, first.dtype)
        elements.read_all(first, values)
        return elements.saturated(values, now.dtype).astype(now.dtype.numpy)

    def counterpart(self, value: Any) -> Any:
        """The field here for a whole field of the user's, if there is one, or else the value."""
        if not isinstance(value, Field):
            return value
        places = [self._places.get(leaf) for leaf in leaves_of(value)]
        alike = (e for e in self.fields.values() if [leaf.name for leaf in leaves_of(e)] == places)
        return next(alike, value)
