"""Finds the smallest edit that gives the user's fields a layout, and declares the rest in full."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from explorer.fields import Storage
from explorer.fields.origins import Call, CallSite
from explorer.trees import Place, Tree
from explorer.tuning.arranging import without
from explorer.tuning.branches import branch_of, connected, gap_after, is_gap, moved
from explorer.tuning.edits.keywords import KeywordEdit, declared_keywords, keywords_for
from explorer.tuning.edits.patches import Patch, patches_of
from explorer.tuning.edits.placements import PlacementEdit, grouped
from explorer.tuning.edits.scalars import Proposal, Scalar, comprehension_around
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
        proposals = _agreeing(proposals, scalars, refused)

        patches, folder = patches_of(each for found in proposals for each in found.replacements)
        notes = [note for found in proposals for note in found.notes]
        notes += _side_effects(proposals)
        left, declarations = self._in_full(trees, [each for each in scalars if each in refused])
        reasons = tuple(dict.fromkeys(filter(None, refused.values())))
        return Edit(patches, folder, left, declarations, reasons, tuple(dict.fromkeys(notes)))

    def _scalars(self, number: int, tree: Tree) -> Iterator[Scalar]:
        for storage in self.groups[number]:
            leaves = {e.site.label: e for e in storage.leaves if e.site and e.family.declared}
            found = []
            for name, site in storage.tree.places.items():
                if name in tree.places and not is_gap(site.node):
                    assert isinstance(site.node, Place)
                    new, is_used, leaf = (
                        tree.places[name],
                        (number, name) in self.used,
                        leaves.get(name),
                    )
                    scalar = Scalar(number, site.node, "", site, new, None, None, is_used)
                    if leaf and leaf.first_site:
                        origin = {"declared": leaf.family.declared, "placed": leaf.placed}
                        scalar = scalar._replace(member=leaf.member, old=leaf.first_site, **origin)  # type: ignore[arg-type]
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
            yield (
                group,
                lambda here=here, group=group: KeywordEdit(self.sources, here, group).proposal(),
            )  # type: ignore[misc]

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
            names += whole_names([each.name for each in here], tree)
            texts.append(without(tree, others).to_python(alias))
        return tuple(names), "".join(texts)


def _agreeing(
    proposals: list[Proposal], scalars: list[Scalar], refused: dict[Scalar, str]
) -> list[Proposal]:
    """Those that suit every run of their lines. The scalars of the others become `refused`."""
    # A declaration in full takes in whole fields, and whole branches of the root.
    links = [*grouped(scalars, lambda each: each.old.path[0]).values()]
    links += grouped(scalars, lambda each: each.new.path[0]).values()
    links += grouped(scalars, lambda e: (e.tree, e.place.field_name.partition(".")[0])).values()
    wholes = connected(links) if proposals or refused else []
    placed = [each for each in scalars if each.by_shape or each.placed]
    while True:
        for whole in wholes:
            if not whole.isdisjoint(refused):
                refused |= dict.fromkeys(whole.difference(refused), "")
        for proposal in proposals:
            why = _objection(proposal, proposals, placed)
            if why or not refused.keys().isdisjoint(proposal.scalars):
                refused |= {each: refused.get(each) or why for each in proposal.scalars}
                proposals = [each for each in proposals if each is not proposal]
                break
        else:
            return proposals


def _objection(proposal: Proposal, proposals: list[Proposal], scalars: list[Scalar]) -> str:
    """Why a line that runs several times cannot be edited so, if it cannot."""
    alike = _calls_served(proposal, proposals)
    for site, where in proposal.sites.items():
        others = [each for each in scalars if each.call.site is site and each.call not in alike]
        is_contested = any(
            site in e.sites and e.replacements != proposal.replacements for e in proposals
        )
        if used := [each for each in others if each.is_used or is_contested]:
            return f"an edit of {where} would change `{used[0].place.field_name}` too"
        kinds = {
            (kind, shape if proposal.fit_one_shape else len(shape)) for kind, shape in site.made
        }
        if len(kinds) > 1 and _has_other_runs(site, alike):
            return f"{where} also makes fields of another type or shape"
    return ""


def _calls_served(proposal: Proposal, proposals: list[Proposal]) -> set[Call]:
    return {
        c for each in proposals if each.replacements == proposal.replacements for c in each.calls
    }


def _has_other_runs(site: CallSite, calls: set[Call]) -> bool:
    return site.runs > sum(call.site is site for call in calls)


def _side_effects(proposals: list[Proposal]) -> Iterator[str]:
    for proposal in proposals:
        calls = _calls_served(proposal, proposals)
        if lines := [
            where for site, where in proposal.sites.items() if _has_other_runs(site, calls)
        ]:
            yield f"The edit also changes fields from {lines[0]} that the step does not use."
