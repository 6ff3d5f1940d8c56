"""Finds the smallest edit that gives the user's fields a layout, and declares the rest in full."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from explorer.fields import Storage
from explorer.fields.origins import Declared
from explorer.trees import Place, Tree
from explorer.tuning.arranging import without
from explorer.tuning.branches import branch_of, connected, gap_after, is_gap, moved
from explorer.tuning.edits.agreement import agreeing, side_effects
from explorer.tuning.edits.expressions import assigned_to
from explorer.tuning.edits.keywords import KeywordEdit, Keywords, declared_keywords, keywords_for
from explorer.tuning.edits.patches import Patch, patches_of
from explorer.tuning.edits.placements import PlacementEdit
from explorer.tuning.edits.scalars import Proposal, Scalar, comprehension_around, grouped
from explorer.tuning.edits.sources import CannotEdit, Sources
from explorer.tuning.names import listed, whole_names


class Edit(NamedTuple):
    """The `patches` to the user's sources, whose names start from `folder`.

    The fields that are `left` need `declarations` instead, for these `reasons`.
    """

    patches: tuple[Patch, ...] = ()
    folder: Path | None = None
    left: tuple[str, ...] = ()
    declarations: str = ""
    reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        """The lines to be written by hand, and then those that the patches touch."""
        hunks = (hunk for patch in self.patches for hunk in patch.hunks)
        return self.declarations.count("\n"), sum(max(len(e.removed), len(e.added)) for e in hunks)

    @property
    def where_to_apply(self) -> str:
        """A sentence on the folder, unless it is the working one."""
        return f"Apply it in `{self.folder}`." if self.folder not in (None, Path.cwd()) else ""

    @property
    def why_left(self) -> str:
        """A sentence on the fields that no patch could move."""
        if not self.left:
            return ""
        names = listed([f"`{name}`" for name in self.left], 6)
        return f"Declare {names} as below, by hand: {'; '.join(self.reasons)}."


class Editor:
    """Edits for groups of storages, each of which becomes one tree. The step uses some places."""

    def __init__(
        self, groups: Sequence[Sequence[Storage]], used: Collection[tuple[int, str]]
    ) -> None:
        self.groups, self.used = groups, used
        self.sources = Sources()
        self._labels = [dict(self._labels_in(group)) for group in groups]

    def _labels_in(self, group: Sequence[Storage]) -> Iterator[tuple[str, str]]:
        """What the source calls each field that has only a number, such as one in a list."""
        taken = {name.partition(".")[0] for storage in group for name in storage.tree.places}
        families = {
            leaf.field_name.partition(".")[0]: leaf.family.declared
            for storage in group
            for leaf in storage.leaves
            if leaf.family.name is None
        }
        for name, declared in sorted(families.items()):
            with contextlib.suppress(CannotEdit):
                if declared:
                    found = self.sources.find(declared.call.site, "field")
                    label = assigned_to(*found, declared).rpartition(".")[2]
                    if label and "-" not in label and not _clashes(label, taken):
                        taken.add(label)
                        yield name, label

    def labelled(self, trees: Sequence[Tree]) -> list[Tree]:
        """The trees, with their fields called what the source calls them."""
        return [tree.with_places(partial(self._labelled, n)) for n, tree in enumerate(trees)]

    def _labelled(self, number: int, place: Place) -> Place:
        name = place.field_name.partition(".")[0]
        label = self._labels[number].get(name, name)
        field = place.field and place.field.replace(name, label, 1)
        return dataclasses.replace(place, name=place.name.replace(name, label, 1), field=field)

    def edit(self, trees: Sequence[Tree]) -> Edit:
        scalars = [each for n, tree in enumerate(trees) for each in self._scalars(n, tree)]
        changed: set[Scalar] = set()
        for here in grouped(scalars, lambda each: each.tree).values():
            names = set(moved({e.name: e.old for e in here}, {e.name: e.new for e in here}))
            changed |= {each for each in here if each.name in names}

        proposals: list[Proposal] = []
        refused: dict[Scalar, str] = {}
        for group, propose in self._jobs(scalars, changed):
            try:
                proposals.append(propose())
            except CannotEdit as why:
                refused |= dict.fromkeys(group, str(why))
        proposals = agreeing(proposals, scalars, refused)

        try:
            patches, folder = patches_of(e for found in proposals for e in found.replacements)
        except CannotEdit as why:
            refused |= dict.fromkeys(changed.difference(refused), str(why))
            proposals, patches, folder = agreeing([], scalars, refused), (), None
        notes = [note for found in proposals for note in found.notes]
        notes += side_effects(proposals)
        left, declarations = self._in_full(trees, [each for each in scalars if each in refused])
        reasons = tuple(dict.fromkeys(filter(None, refused.values())))
        return Edit(patches, folder, left, declarations, reasons, tuple(dict.fromkeys(notes)))

    def _scalars(self, number: int, tree: Tree) -> Iterator[Scalar]:
        for storage in self.groups[number]:
            leaves = {e.site.label: e for e in storage.leaves if e.site and e.family.declared}
            found = []
            for name, site in storage.tree.places.items():
                if name in tree.places and isinstance(site.node, Place) and not is_gap(site.node):
                    leaf = leaves.get(name)
                    scalar = Scalar(
                        tree=number,
                        place=site.node,
                        label=self._labelled(number, site.node).field_name,
                        member=leaf.member if leaf else "",
                        old=leaf.first_site if leaf and leaf.first_site else site,
                        new=tree.places[name],
                        declared=leaf.family.declared if leaf else None,
                        placed=leaf.placed if leaf else None,
                        is_used=(number, name) in self.used,
                    )
                    found.append(scalar)
            yield from sorted(found, key=lambda each: each.old.id)

    def _jobs(
        self, scalars: list[Scalar], changed: set[Scalar]
    ) -> Iterator[tuple[list[Scalar], Callable[[], Proposal]]]:
        """Each set of scalars that one edit must move, and what proposes that edit."""
        fields = grouped((each for each in scalars if each.by_shape), lambda each: each.declared)
        wishes = {declared: keywords_for(field) for declared, field in fields.items() if declared}
        by_keywords = {e for d, wish in wishes.items() if wish for e in fields[d] if e in changed}

        # Without its `shape`, a call leaves all its fields to be placed.
        links = [*fields.values(), *grouped(scalars, self._comprehension).values()]
        links += grouped(scalars, lambda each: branch_of(each.old)).values()
        links += grouped(scalars, lambda each: branch_of(each.new)).values()
        for together in connected(links):
            if together & changed - by_keywords:
                by_keywords -= together
                group = [each for each in scalars if each in together]
                yield group, partial(self._placement, group)

        keyworded = (each for each in scalars if each in by_keywords)
        for site, group in grouped(keyworded, lambda each: each.call.site).items():
            here = {
                declared: wish
                if wish and fields[declared][0] in group
                else declared_keywords(declared)
                for declared, wish in wishes.items()
                if declared.call.site is site
            }
            yield group, partial(self._keywords, here, group)

    def _keywords(self, wishes: dict[Declared, Keywords], scalars: list[Scalar]) -> Proposal:
        return KeywordEdit(self.sources, wishes, scalars).proposal()

    def _placement(self, scalars: list[Scalar]) -> Proposal:
        return PlacementEdit(self.sources, scalars).proposal()

    def _comprehension(self, scalar: Scalar) -> Hashable:
        """The same for the scalars of all the fields that one run of a comprehension placed."""
        if scalar.by_shape and (site := scalar.call.site).runs > 1:
            with contextlib.suppress(CannotEdit):
                if around := comprehension_around(*self.sources.find(site, "field"), site):
                    return site, scalar.call.run // around.size
        return scalar

    def _in_full(self, trees: Sequence[Tree], scalars: list[Scalar]) -> tuple[tuple[str, ...], str]:
        """The names of some scalars' fields, and the source that declares just those."""
        names, texts = [], []
        texts_of = (each.declared.call.site.text for each in scalars if each.declared)
        alias = next((alias for text in texts_of for alias in text.aliases), "ex")
        for number, here in grouped(scalars, lambda each: each.tree).items():
            tree, tops = trees[number], {each.new.path[0] for each in here}
            gaps = {gap_after(top) for top in tops}
            others = [
                name
                for name, site in tree.places.items()
                if site.path[0] not in tops and site.path[0].node not in gaps
            ]
            part = without(tree, others).with_places(partial(self._labelled, number))
            names += whole_names(
                [n for n, site in part.places.items() if not is_gap(site.node)], part
            )
            texts.append(part.to_python(alias))
        return tuple(names), "".join(texts)


def _clashes(label: str, names: Collection[str]) -> bool:
    """Whether a field of this name, or a component of it, might be taken for one of these."""
    stem, *others = (re.sub(r"(_\d+)+$", "", name) for name in (label, *names))
    return stem in others
